//! Paths, resolved as text. What the disk makes of them is in `content::symlinks`.

use std::fmt;

use super::split_scheme;
use crate::principal::Principal;

/// An absolute path with `.` and `..` resolved.
#[derive(Debug, PartialEq)]
pub(crate) struct Resolved {
    /// `C:` or `//server/share` on Windows; empty elsewhere.
    root: String,
    parts: Vec<String>,
}

impl Resolved {
    /// Resolves a path against the agent's `cwd` and `home`.
    pub(crate) fn new(path: &str, agent: &Principal) -> Option<Self> {
        Self::from_base(path, agent, "cwd")
    }

    fn from_base(path: &str, agent: &Principal, base: &str) -> Option<Self> {
        if !is_plain(path) {
            return None;
        }
        if let Some(absolute) = Self::absolute(path) {
            // On Windows a leading slash means the root of some drive.
            let on_windows = agent.attribute("cwd").and_then(split_windows_root).is_some();
            return (absolute.is_windows() || !on_windows).then_some(absolute);
        }
        let (base, rest) = match path.strip_prefix('~') {
            Some("") => ("home", ""),
            Some(rest) => {
                ("home", rest.strip_prefix(['/', '\\']).filter(|_| !rest.starts_with('\\') || is_windows_home(agent))?)
            }
            None if path.starts_with(['/', '\\']) || has_scheme(path) => return None,
            None => (base, path),
        };
        Self::absolute(agent.attribute(base)?)?.joined(rest)
    }

    /// A path that needs no agent to resolve it.
    pub(crate) fn absolute(path: &str) -> Option<Self> {
        let (root, rest) = split_windows_root(path).or_else(|| Some((String::new(), path.strip_prefix('/')?)))?;
        Self { root, parts: Vec::new() }.joined(rest)
    }

    /// A folder that a rule names. A relative one starts at the agent's `project`, so that `cd` cannot move it.
    pub(crate) fn of_folder(folder: &str, agent: &Principal) -> Option<Self> {
        let relative =
            || Self::from_base(folder, agent, if agent.attribute("project").is_some() { "project" } else { "cwd" });
        Self::absolute(folder).filter(|_| folder.trim() == folder).or_else(relative)
    }

    pub(crate) fn parts(&self) -> &[String] {
        &self.parts
    }

    /// The folders above it, from the root down.
    pub(crate) fn ancestors(&self) -> Vec<String> {
        (0..self.parts.len()).map(|depth| format!("{}/{}", self.root, self.parts[..depth].join("/"))).collect()
    }

    pub(crate) fn is_windows(&self) -> bool {
        !self.root.is_empty()
    }

    /// Whether this is `folder` or below it.
    pub(crate) fn is_inside(&self, folder: &Self) -> Option<bool> {
        if self.is_windows() != folder.is_windows() {
            return None;
        }
        if self.root == folder.root && self.parts.starts_with(&folder.parts) {
            return Some(true);
        }
        // Windows may ignore letter case, and `PROGRA~1` may be any long name.
        let may_be =
            |(ours, theirs): (&String, &String)| ours.to_lowercase() == theirs.to_lowercase() || ours.contains('~');
        let may_be_inside = self.is_windows()
            && self.root.eq_ignore_ascii_case(&folder.root)
            && self.parts.len() >= folder.parts.len()
            && self.parts.iter().zip(&folder.parts).all(may_be);
        (!may_be_inside).then_some(false)
    }

    fn joined(mut self, path: &str) -> Option<Self> {
        if path.contains('\\') && !self.is_windows() {
            return None;
        }
        for part in path.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." => drop(self.parts.pop()),
                // Windows drops a trailing dot or space, and reads a colon as a stream's name.
                _ if self.is_windows() && (part.ends_with(['.', ' ']) || part.contains(':')) => return None,
                // macOS, and tools that look for a name's other encoding, take both for one file.
                _ => self.parts.push(super::composed(part)),
            }
        }
        Some(self)
    }
}

impl fmt::Display for Resolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.root, self.parts.join("/"))
    }
}

/// A path as an absolute one, with its `.` and `..` and the encoding of its accents as they are.
pub(crate) fn unresolved(path: &str, agent: &Principal) -> Option<String> {
    Resolved::new(path, agent)?;
    let (base, rest) = path.strip_prefix('~').map_or(("cwd", path), |rest| ("home", rest));
    let is_absolute = path.starts_with('/') || split_windows_root(path).is_some();
    Some(if is_absolute { path.to_owned() } else { format!("{}/{rest}", agent.attribute(base)?) })
}

/// Whether a path starts at some working folder.
pub(crate) fn is_relative(path: &str) -> bool {
    is_plain(path) && !path.starts_with(['/', '\\', '~']) && !has_scheme(path)
}

/// A path's last part. A relative path needs no `cwd`, unless it ends in a folder that it does not name.
pub(crate) fn last_part(path: &str, agent: &Principal) -> Option<String> {
    if let Some(mut resolved) = Resolved::new(path, agent) {
        return Some(resolved.parts.pop().unwrap_or_default());
    }
    let on_windows = agent.attribute("cwd").and_then(split_windows_root).is_some();
    if !is_plain(path) || has_scheme(path) || on_windows {
        return None;
    }
    let below_home = path.strip_prefix('~').map(|rest| rest.split_once('/').map_or("", |(_, below)| below));
    Resolved::absolute("/")?.joined(below_home.unwrap_or(path))?.parts.pop()
}

/// Whether a rule's folder could resolve for some agent.
pub(crate) fn is_folder(folder: &str) -> bool {
    let agent = |root: &str| Principal::new("").with_attribute("cwd", root).with_attribute("home", root);
    ["/", "C:/"].into_iter().any(|root| Resolved::new(folder, &agent(root)).is_some())
}

/// Some tools trim a path, and C ends one at a NUL.
pub(crate) fn is_plain(path: &str) -> bool {
    !path.is_empty() && path.trim() == path && !path.contains('\0')
}

/// Whether a tool could take it for a URL or a drive. None takes a title such as `notes: draft.md` so.
fn has_scheme(path: &str) -> bool {
    split_scheme(path).is_some_and(|(scheme, rest)| {
        scheme.len() == 1 || scheme.eq_ignore_ascii_case("file") || !rest.starts_with(' ') || rest.contains('/')
    })
}

fn is_windows_home(agent: &Principal) -> bool {
    agent.attribute("home").and_then(split_windows_root).is_some()
}

fn split_windows_root(path: &str) -> Option<(String, &str)> {
    if let Some(unc) = path.strip_prefix("\\\\") {
        let mut parts = unc.splitn(3, ['/', '\\']);
        let (server, share) = (parts.next().filter(|server| !["", "?", "."].contains(server))?, parts.next()?);
        return Some((format!("//{server}/{share}"), parts.next().unwrap_or("")));
    }
    let (drive, rest) = split_scheme(path).filter(|(drive, _)| drive.len() == 1)?;
    Some((format!("{}:", drive.to_ascii_uppercase()), rest.strip_prefix(['/', '\\'])?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inside(path: &str, folder: &str, agent: &Principal) -> Option<bool> {
        Resolved::new(path, agent)?.is_inside(&Resolved::new(folder, agent)?)
    }

    #[test]
    fn inside_resolves_as_text() {
        let agent = Principal::new("a").with_attribute("cwd", "/srv/data").with_attribute("home", "/home/a");
        for (path, folder, expected) in [
            ("/srv/data", "/srv/data/", Some(true)),
            ("//srv/./data/a/../b", "/srv/data", Some(true)),
            ("/../../srv/data/x", "/srv/data", Some(true)),
            ("../database", "/srv/data", Some(false)),
            ("~/.ssh/key", "~/.ssh", Some(true)),
            ("src/a", "src", Some(true)),
            ("/srv/no\u{301}mina/a", "/srv/nómina", Some(true)),
            ("notes: draft.md", "/srv/data", Some(true)),
            ("file: a", "/srv/data", None),
            ("C: a", "/srv/data", None),
            ("~root/a", "/srv/data", None),
            ("file:///srv/data/a", "/srv/data", None),
            ("a\\..\\..\\b", "/srv/data", None),
            ("C:/srv/data", "/srv/data", None),
            (" /etc/hosts", "/srv/data", None),
            ("/etc/hosts\0/../../srv/data", "/srv/data", None),
            ("c:\\Data\\a", "C:/Data", Some(true)),
            ("C:\\data\\a", "C:\\Data", None),
            ("C:\\Data.\\a", "C:\\Data", None),
            ("D:\\Data", "C:\\Data", Some(false)),
        ] {
            assert_eq!(inside(path, folder, &agent), expected, "{path} in {folder}");
        }
        assert_eq!(inside("a", "/srv", &Principal::new("a")), None);
        assert_eq!(inside("~/a", "/srv", &Principal::new("a")), None);
    }

    #[test]
    fn the_last_part_needs_no_cwd() {
        let agent = Principal::new("a");
        for (path, expected) in [
            ("a/.env/", Some(".env")),
            ("/a/.env/b/..", Some(".env")),
            ("~/.env", Some(".env")),
            ("an\u{303}o.txt", Some("año.txt")),
            ("../.env", Some(".env")),
            ("C:\\a\\.env", Some(".env")),
            ("a\\.env", None),
            ("..", None),
            ("~", None),
            ("file:///.env", None),
        ] {
            assert_eq!(last_part(path, &agent).as_deref(), expected, "{path}");
        }
    }
}
