//! A rules file with each sentence in ordinary words replaced by its reading.

use std::ops::Range;
use std::path::Path;

use crate::catalog::Catalog;
use crate::cedar::policies;
use crate::draft::manifest::Manifest;
use crate::draft::readings::{Reading, in_file_order, is_typed};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang::{self, Rules};
use crate::signatures::Signatures;
use crate::{files, limits, safety};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What ends a line, as the drafter has it.
const LINE_ENDS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

/// Markdown's marks for bold and italics.
const EMPHASIS: [char; 2] = ['*', '_'];

/// The rules in the fixed grammar, with each sentence that was replaced as a comment above its reading.
///
/// All else stays as it is, and so does each rule's id. It is an error if the new text would draft to other policies.
pub fn rewrite(rules: &str, catalog: &Catalog, signatures: &Signatures) -> Result<String> {
    safety::on_large_stack(ErrorKind::Rule, || {
        let before = lang::read(rules, catalog, signatures)?;
        let text = edited(rules, before.source.text(), &edits(&before, catalog));
        let refused = |cause: String| {
            let error = Diagnostic::error(format!("the rules cannot be rewritten, as the new text {cause}"));
            Error::new(ErrorKind::Rule, error.with_help("copy the readings that you want into the file by hand"))
        };
        let after =
            lang::read(&text, catalog, signatures).map_err(|it| refused(format!("is refused: {}", it.summary())))?;
        if essence(before, catalog)? != essence(after, catalog)? {
            return Err(refused("would draft to other policies".to_owned()));
        }
        Ok(text)
    })
}

/// Applies [`rewrite`] to a file, which is replaced at once or not at all. Says whether there was anything to change.
pub fn rewrite_file(path: impl AsRef<Path>, catalog: &Catalog, signatures: &Signatures) -> Result<bool> {
    let path = path.as_ref();
    let mark = if files::starts_with(path, BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
    let before = mark.to_owned() + &files::read_text(path, limits::RULES_BYTES, ErrorKind::Rule)?;
    let after = rewrite(&before, catalog, signatures)?;
    if after != before {
        let failed = |cause| Error::new(ErrorKind::Usage, format!("cannot write `{}`: {cause}", path.display()));
        files::replace_text(path, &after).map_err(failed)?;
    }
    Ok(after != before)
}

/// The ids, readings and policies of some rules, without the words of their sentences.
fn essence(mut rules: Rules, catalog: &Catalog) -> Result<(Manifest, String)> {
    rules.rules.iter_mut().chain(&mut rules.guarantees).chain(&mut rules.trials).for_each(|rule| rule.sentence.clear());
    Ok((Manifest::new(&rules, catalog), policies::write(&rules, catalog)?.text))
}

/// What becomes of one sentence.
struct Edit {
    /// Its bytes in the text as the drafter has it.
    span: Range<usize>,
    /// The `[id]` and a space, where its place in the file no longer gives it that id.
    name: String,
    /// The lines that replace it, if any do.
    readings: Vec<String>,
}

fn edits(rules: &Rules, catalog: &Catalog) -> Vec<Edit> {
    let (text, mut all) = (rules.source.text(), in_file_order(rules));
    all.retain(|(rule, _)| rules.source.inclusion(rule.span.start).is_none());
    let (mut edits, mut has_shifted) = (Vec::<Edit>::new(), false);
    for sentence in all.chunk_by(|(a, _), (b, _)| rules.source.origin(&a.span) == rules.source.origin(&b.span)) {
        let (first, mut span) = (sentence[0].0, rules.source.origin(&sentence[0].0.span));
        let gap = &text[edits.last().map_or(0, |edit| edit.span.end.min(span.start))..span.start];
        let is_named = !first.id.starts_with("rule-") || gap.lines().any(|line| names(line, &first.id));
        let name = if has_shifted && !is_named { format!("[{}] ", first.id) } else { String::new() };
        let mut readings = Vec::new();
        for (place, (rule, role)) in sentence.iter().enumerate().filter(|_| is_typed(first, rules)) {
            let read = Reading::of(rule, *role, rules, catalog);
            if place > 0 {
                readings.push(format!("[{}] {}", read.id, read.reading));
            } else if sentence.len() > 1 || read.reading != read.sentence {
                readings.push(read.reading);
            }
        }
        if !readings.is_empty() {
            span.start -= gap.len() - without_opening_marks(gap).len();
            span.end = text.len() - text[span.end..].trim_start_matches(EMPHASIS).len();
        }
        has_shifted |= readings.len() > 1;
        edits.push(Edit { span, name, readings });
    }
    edits
}

/// Whether a line gives this name, outside a comment.
fn names(line: &str, id: &str) -> bool {
    !line.trim_start().starts_with("# ")
        && line.split('[').skip(1).any(|rest| rest.split(']').next().map(str::trim) == Some(id))
}

/// Marks that touch the sentence's first word belong to it, unless they close the sentence before it.
fn without_opening_marks(gap: &str) -> &str {
    let rest = gap.trim_end_matches(EMPHASIS);
    if rest.is_empty() || rest.ends_with(char::is_whitespace) { rest } else { gap }
}

/// Applies the edits to `raw`. They are places in `text`, which has the same lines, with accents composed and plain ends.
fn edited(raw: &str, text: &str, edits: &[Edit]) -> String {
    let body = raw.trim_start_matches(BYTE_ORDER_MARK);
    let lines = lines_with_ends(body);
    let starts: Vec<_> = std::iter::once(0).chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
    let line_of = |byte: usize| starts.partition_point(|start| *start <= byte) - 1;
    let usual_end = lines.first().map(|(_, end)| *end).filter(|end| !end.is_empty()).unwrap_or("\n");
    let copied = |range: Range<usize>| lines[range].iter().flat_map(|(line, end)| [*line, *end]);

    let (mut out, mut next) = (raw[..raw.len() - body.len()].to_owned(), 0);
    // Sentences that share a line are written together, under the comments of them all.
    for block in edits.chunk_by(|a, b| line_of(a.span.end) == line_of(b.span.start)) {
        if block.iter().all(|edit| edit.name.is_empty() && edit.readings.is_empty()) {
            continue;
        }
        let (first, last) = (line_of(block[0].span.start), line_of(block[block.len() - 1].span.end));
        let end = starts.get(last + 1).map_or(text.len(), |next| next - 1);
        let line_end = Some(lines[first].1).filter(|end| !end.is_empty()).unwrap_or(usual_end);
        out.extend(copied(next..first));
        out += &block_text(text, starts[first]..end, block).replace('\n', line_end);
        out += lines[last].1;
        next = last + 1;
    }
    out.extend(copied(next..lines.len()));
    out
}

/// The new text of some whole lines, with no end to the last.
fn block_text(text: &str, lines: Range<usize>, edits: &[Edit]) -> String {
    let whole = &text[lines.clone()];
    let indent = &whole[..whole.len() - whole.trim_start_matches([' ', '\t']).len()];
    let (mut comments, mut body, mut done) = (String::new(), String::new(), lines.start);
    for Edit { span, name, readings } in edits {
        let original = &text[span.start.max(done)..span.end];
        body.extend([&text[done..span.start.max(done)], name]);
        if readings.is_empty() {
            body += original;
        } else {
            comments.extend(original.lines().flat_map(|line| [indent, "# ", line.trim(), "\n"]));
            body += &readings.join(&format!("\n{indent}"));
        }
        done = span.end;
    }
    comments + &body + &text[done..lines.end]
}

/// Each line, and what ends it. The last has no end, and may be empty.
fn lines_with_ends(mut rest: &str) -> Vec<(&str, &str)> {
    let mut lines = Vec::new();
    while let Some((at, end)) = rest.match_indices(LINE_ENDS).next() {
        let after = at + if rest[at..].starts_with("\r\n") { 2 } else { end.len() };
        lines.push((&rest[..at], &rest[at..after]));
        rest = &rest[after..];
    }
    lines.push((rest, ""));
    lines
}
