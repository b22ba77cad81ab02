//! The mark under a passage of prose that may be a rule and has no sentence.

use crate::error::Diagnostic;
use crate::lang::SourceText;

/// Starts a comment that the drafter warns of, so that it is seen on every load until a person removes it.
pub(crate) const UNENFORCED: &str = "# NOT ENFORCED:";

pub(crate) fn warnings(source: &SourceText) -> Vec<Diagnostic> {
    let (mut warnings, mut above, mut start) = (Vec::new(), 0, 0);
    for line in source.text().split('\n') {
        let mark = start + line.len() - line.trim_start().len();
        if line.trim_start().starts_with(UNENFORCED) && warnings.len() < crate::limits::PASSAGES {
            let warning = Diagnostic::warning("this passage may be a rule, and nothing enforces it")
                .with_help("write its sentence, or accept that it has none; then delete the `NOT ENFORCED` line");
            warnings.push(source.locate(warning, &(above..start + line.len()), &(mark..mark + UNENFORCED.len())));
        }
        (above, start) = (start, start + line.len() + 1);
    }
    warnings
}
