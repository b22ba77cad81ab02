//! The folders that rules know the agent by, and a tool's path as rules see it.

use std::path::{Component, Path, PathBuf};

/// The agent's folders, all absolute: as the host spells them, or else with links resolved.
#[derive(Clone)]
pub(super) struct Places {
    pub(super) cwd: PathBuf,
    pub(super) home: PathBuf,
    pub(super) project: PathBuf,
    pub(super) plans: PathBuf,
    pub(super) store: PathBuf,
    pub(super) follows_links: bool,
}

impl Places {
    pub(super) fn resolved(&self) -> Result<Self, String> {
        Ok(Self {
            cwd: resolve(&self.cwd)?,
            home: resolve(&self.home)?,
            project: resolve(&self.project)?,
            plans: resolve(&self.plans)?,
            store: resolve(&self.store)?,
            follows_links: true,
        })
    }

    pub(super) fn attributes(&self) -> [(&'static str, &Path); 5] {
        let Self { cwd, home, project, plans, store, .. } = self;
        [("cwd", cwd), ("home", home), ("project", project), ("plans", plans), ("store", store)]
    }

    /// A tool's path as rules see it.
    pub(super) fn place(&self, path: &str) -> Result<String, String> {
        // Some tools trim a path, drop its NULs or take it for a URL.
        if path.is_empty() || path.trim() != path || path.contains('\0') || path.starts_with("file:") {
            return Err(format!("`{}` is no plain path", path.escape_debug()));
        }
        let path = match Path::new(path).strip_prefix("~") {
            Ok(below) => self.home.join(below),
            Err(_) => self.cwd.join(path),
        };
        // The hosts take `..` as text, before any link.
        let mut plain = PathBuf::new();
        for part in path.components() {
            match part {
                Component::ParentDir => _ = plain.pop(),
                _ => plain.push(part),
            }
        }
        if !self.follows_links {
            return Ok(plain.to_string_lossy().into_owned());
        }
        let resolved = resolve(&plain)?;
        if plain != path && resolve(&path)? != resolved {
            return Err(format!("`{}` has `..` after a symbolic link, which reads two ways", path.display()));
        }
        Ok(resolved.to_string_lossy().into_owned())
    }
}

pub(super) fn resolve(path: &Path) -> Result<PathBuf, String> {
    let absolute = std::path::absolute(path).map_err(|cause| cause.to_string())?;
    cedargate::real_path(absolute).map_err(|cause| cause.summary())
}
