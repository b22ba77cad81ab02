//! Errors and warnings, in one shape for every language.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;

/// The result of anything in this crate that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something was refused. It displays as a compiler's errors do.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .diagnostics.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n"))]
pub struct Error {
    kind: ErrorKind,
    diagnostics: Vec<Diagnostic>,
}

/// What an [`Error`] is about. The bindings raise one class for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The sentences.
    Rule,
    /// The tool definitions.
    Catalog,
    /// A draft that cannot be read or proved.
    Proof,
    /// The store of sessions, or the log.
    Store,
    /// Anything else that the caller passed or asked for.
    Usage,
}

impl Error {
    /// An error with one diagnostic.
    pub fn new(kind: ErrorKind, diagnostic: impl Into<Diagnostic>) -> Self {
        Self::all(kind, vec![diagnostic.into()])
    }

    pub(crate) fn all(kind: ErrorKind, diagnostics: Vec<Diagnostic>) -> Self {
        Self { kind, diagnostics }
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Each thing that is wrong, in file order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The messages alone, on one line.
    pub fn summary(&self) -> String {
        let messages: Vec<_> = self.diagnostics.iter().map(|d| &*d.message).collect();
        messages.join("; ")
    }
}

/// Whether a [`Diagnostic`] refuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The input is refused.
    Error,
    /// The input is accepted, but may not mean what its author did.
    Warning,
}

/// One error or warning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it refuses.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// What to write or do instead.
    pub help: Option<String>,
    /// The line of the rules file, from 1.
    pub line: Option<usize>,
    /// The character in that line, from 1.
    pub column: Option<usize>,
    /// The ids of the rules involved.
    pub rules: Vec<String>,
    #[serde(skip)]
    excerpt: Option<Box<Excerpt>>,
}

/// The lines of a sentence, with the words at fault.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub(crate) text: String,
    pub(crate) first_line: usize,
    pub(crate) mark: Range<usize>,
}

impl Diagnostic {
    /// An error with this cause.
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            help: None,
            line: None,
            column: None,
            rules: Vec::new(),
            excerpt: None,
        }
    }

    /// A warning with this cause.
    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Adds what to write or do instead.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub(crate) fn about(mut self, rule: &str) -> Self {
        self.rules.push(rule.to_owned());
        self
    }

    /// The lines of the sentence that it is about.
    pub(crate) fn excerpt_text(&self) -> Option<&str> {
        self.excerpt.as_ref().map(|excerpt| excerpt.text.as_str())
    }

    pub(crate) fn at(mut self, line: usize, column: usize, excerpt: Excerpt) -> Self {
        self.line = Some(line);
        self.column = Some(column);
        self.excerpt = Some(Box::new(excerpt));
        self
    }
}

impl From<String> for Diagnostic {
    fn from(message: String) -> Self {
        Self::error(message)
    }
}

impl From<&str> for Diagnostic {
    fn from(message: &str) -> Self {
        Self::error(message)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(excerpt) = &self.excerpt {
            let snippet = Snippet::source(&excerpt.text)
                .line_start(excerpt.first_line)
                .fold(false)
                .annotation(AnnotationKind::Primary.span(excerpt.mark.clone()));
            group = group.element(snippet);
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        f.write_str(&Renderer::plain().term_width(400).render(&[group]))
    }
}
