//! The commands that GNU `parallel` makes of a template and its inputs.

use super::fields::finished;
use super::flags::Reading;
use super::word::{ANY, Word, is_hole};
use super::wrappers::read;
use super::{Command, Input, Line, Parsed, grammar};

/// More inputs than this are taken for one that could be anything.
const MOST_INPUTS: usize = 64;

pub(super) fn unwrap(outer: &Command, line: &mut Line) -> Parsed {
    let reading = Reading::new(outer, None);
    if reading.is_idle() {
        return Ok(());
    }
    let words: Vec<_> = reading.operands.iter().copied().cloned().collect();
    let is_separator = |word: &Word| word.text().starts_with(":::");
    let (template, sources) = words.split_at(words.iter().position(is_separator).unwrap_or(words.len()));
    let piped = || {
        let lines = line.piped(&outer.input).patterns().filter(|lines| sources.is_empty() && !lines.is_empty())?;
        (!reading.has("-d --pipe")).then(|| lines.iter().map(|text| Word::new(&finished(text))).collect())
    };
    let inputs = inputs(sources).or_else(piped).filter(|_| !reading.has("-a -C")).unwrap_or_else(|| vec![Word::any()]);
    let first = line.commands.len();
    if template.is_empty() {
        return inputs.iter().try_for_each(|input| read(input, outer, line));
    }
    let quote =
        |word: &Word| if reading.has("-q") { word.with_text(&quoted(word.text(), "{}/")) } else { word.clone() };
    let mut template = Word::joined(&template.iter().map(quote).collect::<Vec<_>>()).text().to_owned();
    if let Some(mark) = reading.values("MARK").pop().filter(|mark| !mark.text().is_empty()) {
        template = template.replace(mark.text(), "{}");
    }
    for input in &inputs {
        line.spend(template.matches('{').count().saturating_mul(input.text().len()))?;
        let code = filled(&template, input.text(), reading.has("--pipe"));
        grammar::parse(&code, line, outer.folders.clone(), outer.depth + 1)?;
    }
    if !reading.has("--pipe") {
        line.feed(first, &Input::File(Word::new("/dev/null")));
    }
    Ok(())
}

/// `None` unless they are all in one list on the line itself.
fn inputs(sources: &[Word]) -> Option<Vec<Word>> {
    let (first, listed) = sources.split_first()?;
    let is_one_list = first.text() == ":::" && !listed.iter().any(|word| word.text().starts_with(":::"));
    (is_one_list && listed.len() <= MOST_INPUTS).then(|| listed.to_vec())
}

/// The template with the input in each of its marks, or at its end if it has none and the input is no stream.
fn filled(template: &str, input: &str, is_stream: bool) -> String {
    let (folder, name) = input.rsplit_once('/').unwrap_or((".", input));
    let extension = name.rfind('.').map_or(0, |dot| name.len() - dot);
    let any = ANY.to_string();
    let value = |mark: &str| match mark.trim_start_matches(|c: char| c.is_ascii_digit()) {
        "#" | "%" => Some("1"),
        "" | "." | "/" | "//" | "/." if input.starts_with(ANY) => Some(&*any),
        "" => Some(input),
        "." => Some(&input[..input.len() - extension]),
        "/" => Some(name),
        "//" => Some(folder),
        "/." => Some(&name[..name.len() - extension]),
        code if code.starts_with('=') => Some(&*any),
        _ => None,
    };
    let mut pieces = template.split('{');
    let (mut code, mut has_mark) = (pieces.next().unwrap_or_default().to_owned(), false);
    for piece in pieces {
        let replaced = piece.split_once('}').and_then(|(mark, rest)| Some(quoted(value(mark)?, "") + rest));
        has_mark |= replaced.is_some();
        code += &replaced.unwrap_or_else(|| format!("{{{piece}"));
    }
    if has_mark || is_stream { code } else { format!("{code} {}", quoted(input, "")) }
}

/// As one word of a shell line, in which holes, the home folder and the `kept` marks stay what they are.
fn quoted(text: &str, kept: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || is_hole(c) || "~/.-_".contains(c) || kept.contains(c);
    text.chars().flat_map(|c| (!is_plain(c)).then_some('\\').into_iter().chain([c])).collect()
}
