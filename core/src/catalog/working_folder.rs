//! The argument that says where a call's relative paths start, such as `cwd` or `repo_path`.

use super::{Argument, Item, Kind, Tool};
use crate::value::Value;
use crate::wording::parts;

/// Names, with their words run together, at which all of a call's other paths start.
const FOR_ALL: &str = "cwd workdir workingdir workingdirectory workingfolder workdirectory currentdir currentdirectory \
    currentworkingdirectory chdir repopath repodir reporoot repositorypath repositoryroot basedir basepath basedirectory \
    rootdir rootpath rootdirectory projectdir projectpath projectroot workspacedir workspacepath workspaceroot \
    directoriodetrabajo";

/// Names that may be just one more path, and the arguments that surely start there.
const FOR_SOME: &str = "dir dirpath directory folder directorio carpeta";
const SOME: &str = "command filename filenames";

/// A tool's arguments that name such a folder, each with its default.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct WorkingFolders(Vec<(String, Option<Value>)>);

impl WorkingFolders {
    pub(super) fn of(tool: &Tool) -> Self {
        let names = tool.fields().names().filter(|name| is_among(FOR_ALL, name) || is_among(FOR_SOME, name));
        let texts = names.filter_map(|name| Argument::resolve(tool, name, false).ok());
        let texts = texts.filter(|argument| matches!(argument.end.kind, Kind::Text | Kind::Any));
        Self(texts.map(|argument| (argument.path.clone(), argument.default().cloned())).collect())
    }

    /// The folder at which a call starts the relative paths of an argument. It is unknown if the call gives several.
    pub(crate) fn of_argument<'a>(&'a self, argument: &str, args: &'a Value) -> Item<'a> {
        if self.0.is_empty() || is_among(FOR_ALL, argument) {
            return Item::Missing;
        }
        let own = self.0.iter().filter(|(name, _)| is_among(FOR_ALL, name) || is_among(SOME, argument));
        let given = own.filter_map(|(name, default)| args.get(name).or(default.as_ref()));
        let mut given = given.filter(|folder| **folder != Value::Null && folder.as_text() != Some(""));
        match given.next() {
            None => Item::Missing,
            Some(first) if given.all(|other| other == first) => Item::Given(first),
            Some(_) => Item::Unknown,
        }
    }
}

fn is_among(list: &str, name: &str) -> bool {
    let name: String = parts(name).collect();
    list.split(' ').any(|listed| listed == name)
}
