//! Where the folders lie that a line names without spelling them out, such as `$PWD` and the repository's root.

use super::word::{ANY, BELOW, HOME, ROOT, START, STRAY, TEMP, Word, could_be, is_anchor};
use crate::content::disk::Disk;
use crate::principal::Principal;
use crate::text::paths::Resolved;

/// One path that a word may stand for.
pub(super) struct Placed {
    pub(super) path: Word,
    /// Whether it starts at the root only because a value is missing.
    is_stray: bool,
}

impl Placed {
    /// Whether it is there by accident and names nothing, as `"$TMPDIR/build"` where `TMPDIR` is not set.
    pub(super) fn is_nothing(&self, agent: &Principal, disk: &Disk) -> bool {
        let first = self.path.text().split('/').find(|part| !part.is_empty()).filter(|_| self.is_stray);
        let first = first.filter(|name| !name.starts_with('.') && !name.contains(ANY) && is_local(agent));
        let is_own = |name: &str| {
            let folders = ["cwd", "home"].into_iter().filter_map(|folder| Resolved::absolute(agent.attribute(folder)?));
            folders.into_iter().any(|folder| folder.parts().first().is_some_and(|top| could_be(name, top)))
        };
        let is_absent = |name: &str| {
            // Some file systems ignore letter case.
            let fits = |top: &String| could_be(&name.to_lowercase(), &top.to_lowercase());
            disk.names_at_root().is_some_and(|names| !names.iter().any(fits))
        };
        first.is_some_and(|name| !self.path.text().contains("..") && !is_own(name) && is_absent(name))
    }
}

pub(super) fn is_local(agent: &Principal) -> bool {
    agent.attribute("filesystem") != Some("remote")
}

/// The anchor that a path starts at, and the rest of it.
pub(super) fn anchor_of(path: &Word) -> Option<(char, &str)> {
    let mut chars = path.text().strip_prefix('/')?.chars();
    Some((chars.next().filter(|c| is_anchor(*c))?, chars.as_str()))
}

/// What a path from the agent's `cwd` may be. One that cannot be placed starts with a hole.
pub(super) fn placed(path: &Word, agent: &Principal, disk: &Disk) -> Vec<Placed> {
    let (anchor, rest) = anchor_of(path).map_or((None, path.text()), |(anchor, rest)| (Some(anchor), rest));
    let is_whole = rest.is_empty() || rest.starts_with('/');
    let cwd = agent.attribute("cwd");
    let starts: Vec<String> = match anchor {
        None | Some(STRAY) => vec![String::new()],
        Some(TEMP) => vec!["/tmp".to_owned()],
        Some(START) => cwd.into_iter().map(str::to_owned).collect(),
        Some(HOME) if is_whole => vec!["~".to_owned()],
        Some(ROOT) => match cwd.filter(|_| is_local(agent)).and_then(|cwd| disk.repository_of(cwd)) {
            Some(root) => vec![root],
            // Outside a repository `git` prints nothing, and a `cd` to that stays where it is.
            None => cwd
                .into_iter()
                .flat_map(|cwd| [agent.attribute("project").unwrap_or(cwd), cwd, ""])
                .map(str::to_owned)
                .collect(),
        },
        Some(_) => Vec::new(),
    };
    let rest = rest.replace(|c| c == BELOW || is_anchor(c), &ANY.to_string());
    if starts.is_empty() {
        return vec![Placed { path: Word::any(), is_stray: false }];
    }
    let starts = starts.iter().filter(|start| !start.is_empty() || !rest.is_empty());
    let place = |start: &String| Placed {
        path: path.with_text(&format!("{start}{rest}")),
        is_stray: anchor.is_some() && start.is_empty(),
    };
    starts.map(place).collect()
}
