//! What is inside a text: SQL, shell commands, signatures and classes, and where a path leads.

#[cfg(feature = "content")]
mod code;
#[cfg(feature = "content")]
mod disk;
mod document;
mod finding;
mod inspector;
mod question;
#[cfg(feature = "content")]
mod shell;
#[cfg(feature = "content")]
mod sql;
mod symlinks;

pub(crate) use document::{Document, REDACTION};
pub(crate) use finding::Finding;
pub(crate) use inspector::{Answers, Classifier, Inspector, Outside};
pub(crate) use question::{Dialect, Question, Scan};
pub use symlinks::real_path;
pub(crate) use symlinks::{LastLink, Symlinks, Targets};

/// Without the feature, the drafter refuses every sentence that would get here.
#[cfg(not(feature = "content"))]
mod code {
    use super::{Finding, Inspector, Question};
    use crate::principal::Principal;

    #[derive(Default)]
    pub(super) struct Code {}

    impl Code {
        pub(super) fn test(&self, _: &str, _: &Question, _: &Principal, _: &Inspector) -> (Finding, bool) {
            (Finding::unknown(crate::signatures::NOT_BUILT), false)
        }
    }
}
