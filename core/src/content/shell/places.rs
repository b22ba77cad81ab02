//! `writes inside` and `deletes outside`: where the paths that a line changes lie, as written and on the disk.

use super::Line;
use super::anchors::{Placed, is_local, placed};
use super::writes::{Write, finds_nothing, resolved, touches};
use crate::content::disk::Disk;
use crate::content::{Finding, Symlinks};
use crate::principal::Principal;
use crate::text::paths::Resolved;
use crate::truth::Truth;

const UNPLACED: &str = "a path that it changes cannot be placed for sure (it needs the agent's cwd, and no expansion)";
const LINKED: &str = "a symbolic link leads a path that it changes elsewhere; write the real path";

impl Line {
    pub(crate) fn writes_inside(&self, folders: &[&str], agent: &Principal, links: &Symlinks, disk: &Disk) -> Finding {
        self.any_path(self.writes(), folders, agent, (links, disk), false, |path, write, folders| {
            let reaches = |folder: &Resolved| match touches(path, write.reach, folder) {
                Truth::Unknown if !write.creates && is_local(agent) && finds_nothing(path, folder, disk) => {
                    Truth::False
                }
                truth => truth,
            };
            Truth::any(folders.iter().map(|folder| folder.as_ref().map_or(Truth::Unknown, reaches)))
        })
    }

    /// Whether it deletes a path that is not below one of `folders`. A folder is not below itself.
    pub(crate) fn deletes_outside(
        &self,
        folders: &[&str],
        agent: &Principal,
        links: &Symlinks,
        disk: &Disk,
    ) -> Finding {
        self.any_path(self.deletes(), folders, agent, (links, disk), true, |path, _, folders| {
            let is_below = |folder: &Resolved| if path == folder { Some(false) } else { path.is_inside(folder) };
            !Truth::any(folders.iter().map(|folder| folder.as_ref().and_then(is_below).into()))
        })
        .or(self.deletes_elsewhere(folders))
    }

    /// `test` judges one changed path against the rule's folders. A folder is `None` where it cannot be placed.
    fn any_path(
        &self,
        writes: impl Iterator<Item = Write>,
        named: &[&str],
        agent: &Principal,
        (links, disk): (&Symlinks, &Disk),
        is_deletion: bool,
        test: impl Fn(&Resolved, &Write, &[Option<Resolved>]) -> Truth,
    ) -> Finding {
        let mut writes = writes.peekable();
        let mut folders = Vec::new();
        for folder in named.iter().filter(|_| writes.peek().is_some()) {
            match links.of_folder(folder, agent) {
                Ok(places) => folders.extend(places.iter().map(|place| Resolved::absolute(place))),
                Err(cause) => return Finding::unknown(format!("a folder of the rule cannot be followed: {cause}")),
            }
            folders.push(Resolved::of_folder(folder, agent));
        }
        let (mut found, mut allowance) = (Finding::NO, self.allowance);
        for write in writes {
            let truth = |path: Option<Resolved>| path.map_or(Truth::Unknown, |path| test(&path, &write, &folders));
            let places = write.folders.paths(&write.path).into_iter().flat_map(|path| placed(&path, agent, disk));
            for Placed { path, .. } in places.filter(|place| !(is_deletion && place.is_nothing(agent, disk))) {
                let Some(left) = allowance.checked_sub(path.text().len() / 8) else {
                    return Finding::unknown("it names too many paths");
                };
                allowance = left;
                let written = truth(resolved(&path, agent));
                if written == Truth::Unknown {
                    found = found.or(Finding::unknown(UNPLACED));
                    continue;
                }
                found = found.or(match links.of_path(path.text(), agent, write.last_link) {
                    Ok(places) if places.iter().all(|place| truth(Resolved::absolute(place)) == written) => {
                        written.into()
                    }
                    Ok(_) => Finding::unknown(LINKED),
                    Err(cause) => Finding::unknown(format!("a path that it changes cannot be followed: {cause}")),
                });
            }
        }
        self.unless_more(found)
    }
}
