//! The text of a rules file, and places in it.

use std::collections::{BTreeMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use super::Span;
use crate::error::{Diagnostic, Excerpt};

/// How much of a very long sentence is shown on either side of the words at fault.
const CONTEXT_BYTES: usize = 600;

#[derive(Debug, Clone)]
pub(crate) struct SourceText {
    text: String,
    /// Where the text includes packs: the same bytes with those sentences blanked, and then the packs' rules.
    expanded: Option<String>,
    /// The bytes of each included rule, and of the sentence that includes it.
    included: Vec<(Span, Span)>,
    /// All the rules of each included pack, by its name.
    pub(crate) packs: BTreeMap<String, Vec<String>>,
    line_starts: Vec<usize>,
    /// The words of each Markdown heading from the second level on, and the heading that it stands under.
    headings: Vec<(Span, Option<usize>)>,
    /// The readings of typed sentences in the fixed grammar. Their bytes are counted on from the end of the rules.
    readings: String,
    /// The byte at which each reading starts, and the sentence that it is a reading of.
    origins: Vec<(usize, Span)>,
}

/// A sentence that includes a pack, and the rules that it brings in.
pub(crate) struct Included {
    pub(crate) line: Span,
    pub(crate) rules: Vec<String>,
}

impl SourceText {
    /// Takes any line ends, so that no editor shows a rule on a line that a comment has swallowed.
    /// Accents are composed, so that a file reads the same however its editor encodes them.
    pub(crate) fn new(text: &str) -> Self {
        let other_ends = ['\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace(other_ends, "\n");
        let text: String = text.nfc().collect();
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        let headings = super::markdown::headings(&text);
        let (expanded, included, packs, readings, origins) = Default::default();
        Self { text, expanded, included, packs, line_starts, headings, readings, origins }
    }

    /// The file's own text.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The text whose sentences are read.
    pub(crate) fn expanded(&self) -> &str {
        self.expanded.as_deref().unwrap_or(&self.text)
    }

    /// The same text, with the rules of packs in the place of the sentences that include them.
    pub(crate) fn including(mut self, sentences: Vec<Included>, packs: BTreeMap<String, Vec<String>>) -> Self {
        for Included { line, rules } in sentences {
            let expanded = self.expanded.get_or_insert_with(|| self.text.clone());
            let blank = |byte: u8| if byte == b'\n' { '\n' } else { ' ' };
            // A bullet or the marks for bold go with their sentence.
            let start = self.text[..line.start].rfind('\n').map_or(0, |end| end + 1);
            let end = self.text.len() - self.text[line.end..].trim_start_matches(['*', '_']).len();
            expanded.replace_range(start..end, &self.text[start..end].bytes().map(blank).collect::<String>());
            for rule in rules {
                expanded.extend(["\n\n", &rule]);
                self.included.push((expanded.len() - rule.len()..expanded.len(), line.clone()));
            }
        }
        Self { packs, ..self }
    }

    /// If a byte is of a pack's rule: the bytes of that rule, and of the sentence that includes it.
    pub(crate) fn inclusion(&self, byte: usize) -> Option<&(Span, Span)> {
        self.included.iter().find(|(rule, _)| (rule.start..=rule.end).contains(&byte))
    }

    /// The bytes of the file that a span of a rule stands for.
    pub(crate) fn origin(&self, span: &Span) -> Span {
        match self.origins.partition_point(|(start, _)| *start <= span.start) {
            0 => span.clone(),
            after => self.origins[after - 1].1.clone(),
        }
    }

    /// The headings that a byte stands under, the nearest first.
    pub(crate) fn headings_above(&self, byte: usize) -> impl Iterator<Item = &str> {
        self.places_above(byte).map(|at| &self.text[self.headings[at].0.clone()])
    }

    /// The words of each heading under which none of these bytes stand.
    pub(crate) fn headings_above_none(&self, bytes: impl Iterator<Item = usize>) -> impl Iterator<Item = &Span> {
        let used: HashSet<_> = bytes.flat_map(|byte| self.places_above(byte)).collect();
        self.headings.iter().enumerate().filter(move |(at, _)| !used.contains(at)).map(|(_, (words, _))| words)
    }

    fn places_above(&self, byte: usize) -> impl Iterator<Item = usize> {
        let nearest = self.headings.partition_point(|(words, _)| words.start < byte).checked_sub(1);
        std::iter::successors(nearest, |at| self.headings[*at].1)
    }

    /// The byte at which the first reading starts.
    pub(crate) fn start_of_readings(&self) -> usize {
        self.expanded().len() + 1
    }

    /// The same text, with the words that the spans of typed sentences' rules are about.
    pub(crate) fn with_readings(self, readings: String, origins: Vec<(usize, Span)>) -> Self {
        Self { readings, origins, ..self }
    }

    /// The words of a span on one line, without comments or list markers.
    pub(crate) fn words(&self, span: &Span) -> String {
        super::lexer::on_one_line(match span.start.checked_sub(self.start_of_readings()) {
            Some(start) => &self.readings[start..start + span.len()],
            None => &self.expanded()[span.clone()],
        })
    }

    /// Puts a diagnostic at `mark`, showing the lines of `sentence`. One about a pack's rule goes where that is included.
    pub(crate) fn locate(&self, mut diagnostic: Diagnostic, sentence: &Span, mark: &Span) -> Diagnostic {
        let (sentence, mark) = (&self.origin(sentence), &self.origin(mark));
        if let Some((rule, line)) = self.inclusion(sentence.start) {
            let id = self.expanded()[rule.clone()].split_inclusive(']').next().unwrap_or_default();
            diagnostic.message = format!("in the included rule {id}: {}", diagnostic.message);
            return self.locate(diagnostic, line, line);
        }
        // The words that a last sentence lacks are looked for in the rules that follow it.
        let mark = if mark.end > self.text.len() { sentence } else { mark };
        let line_of = |offset: usize| self.line_starts.partition_point(|start| *start <= offset) - 1;
        let line = line_of(mark.start);
        let column = self.text[self.line_starts[line]..mark.start].chars().count() + 1;
        let mark = mark.start..self.boundary(mark.end.min(mark.start + CONTEXT_BYTES));
        let first = self.line_starts[line_of(sentence.start.min(mark.start))];
        let start = self.boundary(first.max(mark.start.saturating_sub(CONTEXT_BYTES)));
        let next_line = self.line_starts.get(line_of(sentence.end.max(mark.end)) + 1);
        let end = self.boundary(next_line.map_or(self.text.len(), |next| next - 1).min(mark.end + CONTEXT_BYTES));
        let excerpt = Excerpt {
            text: self.text[start..end].to_owned(),
            first_line: line_of(start) + 1,
            mark: mark.start - start..mark.end - start,
        };
        diagnostic.at(line + 1, column, excerpt)
    }

    fn boundary(&self, offset: usize) -> usize {
        (0..=offset).rev().find(|offset| self.text.is_char_boundary(*offset)).unwrap_or(0)
    }
}
