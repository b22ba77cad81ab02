//! A document, in Markdown or plain text, cut into the sentences that are translated one by one.

use super::cues;
use super::sentences::Purpose;
use crate::wording::shortened_to;

/// A sentence, table row or block of code, and what stands around it.
#[derive(Debug, Clone, Default)]
pub(super) struct Piece {
    pub(super) text: String,
    /// Where it starts, from 1.
    pub(super) line: usize,
    /// The headings that it stands under, the nearest last.
    pub(super) headings: Vec<String>,
    /// What introduces its list, or heads its table.
    pub(super) lead_in: String,
    /// Its paragraph or list item, if that has other sentences too.
    pub(super) paragraph: String,
    /// For a heading, its level.
    pub(super) level: Option<usize>,
    /// For a list item, one more than its indentation.
    pub(super) depth: usize,
    /// Whether it is commented out or struck through.
    pub(super) is_withdrawn: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// With its level.
    Heading(usize),
    /// With its indentation, as is an item.
    Paragraph(usize),
    Item(usize),
    Row,
    Code,
    Comment,
}

struct Block<'a> {
    kind: Kind,
    /// Each with its number.
    lines: Vec<(usize, &'a str)>,
}

/// The level of a line in bold that stands alone, below those of `#`.
const BOLD: usize = 7;

/// Every word of `text`, whose lines end in `\n`, is in some piece. `role` is that of words that are a valid sentence.
pub(super) fn cut(text: &str, role: impl Fn(&str) -> Option<Purpose>) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut headings: Vec<(usize, String)> = Vec::new();
    // Each is open until a block that is indented no deeper.
    let mut lead_ins: Vec<(Option<usize>, String)> = Vec::new();
    // Where in `lead_ins` the last piece is, while it takes in its list of conditions.
    let mut gathering = None;
    let mut previous = Kind::Code;
    for Block { kind, lines } in blocks(text) {
        let whole = joined(&lines, if kind == Kind::Code { "\n" } else { " " });
        match kind {
            Kind::Heading(_) | Kind::Paragraph(0) => lead_ins.clear(),
            Kind::Item(depth) | Kind::Paragraph(depth) => lead_ins.retain(|(own, _)| *own < Some(depth)),
            Kind::Row | Kind::Code | Kind::Comment => {}
        }
        gathering = gathering.filter(|at| *at < lead_ins.len() && matches!(kind, Kind::Item(_)));
        if let (Some(_), None, Some(open)) = (gathering, gathering.and_then(|_| role(&whole)), pieces.last_mut()) {
            open.text.extend(["\n- ", &whole]);
            continue;
        }
        let level = if let Kind::Heading(level) = kind { Some(level) } else { None };
        headings.retain(|(own, _)| level.is_none_or(|level| *own < level));
        let mut around = Piece {
            headings: headings.iter().map(|(_, text)| text.clone()).collect(),
            lead_in: lead_ins.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join(" "),
            level,
            depth: if let Kind::Item(depth) = kind { depth + 1 } else { 0 },
            is_withdrawn: kind == Kind::Comment || whole.starts_with("~~"),
            ..Piece::default()
        };
        let is_cut = matches!(kind, Kind::Paragraph(_) | Kind::Item(_));
        let parts = if is_cut { sentences(&lines, &role) } else { vec![(lines[0].0, whole.clone())] };
        if parts.len() > 1 {
            around.paragraph = shortened_to(&whole, 2_000);
        }
        let (outer, mut last) = (around.lead_in.clone(), String::new());
        for (line, text) in parts {
            if introduces(&last) {
                around.lead_in = format!("{outer} {last}").trim_start().to_owned();
            }
            last = shortened_to(&text, 400);
            // Its end is what says whether it introduces.
            if introduces(&text) && !introduces(&last) {
                last.push(':');
            }
            pieces.push(Piece { text, line, ..around.clone() });
        }
        gathering = (is_cut && introduces(&last) && cues::opens_conditions(&last)).then_some(lead_ins.len());
        match kind {
            Kind::Heading(level) => headings.push((level, last)),
            Kind::Paragraph(0) if is_bold_title(&whole) => {
                headings.retain(|(own, _)| *own < BOLD);
                headings.push((BOLD, last));
            }
            Kind::Paragraph(depth) if introduces(&last) => lead_ins.push((depth.checked_sub(1), last)),
            Kind::Item(depth) if introduces(&last) => lead_ins.push((Some(depth), last)),
            Kind::Row if previous != Kind::Row => lead_ins.push((Some(usize::MAX), last)),
            _ => {}
        }
        previous = kind;
        if pieces.len() > crate::limits::PASSAGES {
            break;
        }
    }
    pieces
}

fn introduces(text: &str) -> bool {
    text.trim_end().trim_end_matches(['*', '_']).ends_with(':')
}

fn is_bold_title(text: &str) -> bool {
    let title = text.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    title.is_some_and(|title| !title.contains("**") && !title.ends_with(['.', '!', ':']))
        && !cues::is_more_than_a_title(text)
}

fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block<'_>> = Vec::new();
    let (mut is_open, mut in_comment, mut fence) = (false, false, None);
    for (raw, number) in text.split('\n').zip(1..) {
        let line = raw.trim();
        let info = line.trim_start_matches(['`', '~']);
        let marks = &line[..line.len() - info.len()];
        let is_fence = match fence {
            Some(opener) => info.is_empty() && marks.starts_with(opener),
            None => !in_comment && marks.len() >= 3 && !info.trim().contains([' ', '`']),
        };
        if is_fence {
            (is_open, fence) = (false, fence.xor(Some(marks)));
            continue;
        }
        // Rulers and the line under a table's head say nothing, but make a title of one line just above them.
        if line.chars().all(|c| "-=*_|:># ".contains(c)) && !(in_comment && line.contains("-->")) {
            let level = ['=', '-'].iter().position(|mark| line.len() > 1 && line.chars().all(|c| c == *mark));
            if let (true, Some(level), Some(open)) = (is_open, level, blocks.last_mut()) {
                let is_title = matches!(open.lines[..], [(_, words)] if !words.contains(['.', ':']));
                if is_title && matches!(open.kind, Kind::Paragraph(_)) {
                    open.kind = Kind::Heading(level + 1);
                }
            }
            is_open = false;
            continue;
        }
        let (kind, words) = match fence {
            Some(_) => (Kind::Code, line),
            None if in_comment || line.starts_with("<!--") => (Kind::Comment, line),
            None => kind_of(raw),
        };
        in_comment = kind == Kind::Comment && !line.contains("-->");
        let goes_on = matches!(kind, Kind::Paragraph(_) | Kind::Code);
        match blocks.last_mut() {
            Some(open) if is_open && (goes_on || (kind, open.kind) == (Kind::Comment, Kind::Comment)) => {
                open.lines.push((number, words));
            }
            _ => blocks.push(Block { kind, lines: vec![(number, words)] }),
        }
        is_open = in_comment || !matches!(kind, Kind::Heading(_) | Kind::Row | Kind::Comment);
    }
    blocks
}

fn kind_of(raw: &str) -> (Kind, &str) {
    let line = raw.trim();
    let depth = raw.len() - raw.trim_start().len();
    // `> 500` may be a wrapped comparison, and no quotation.
    let line = line.strip_prefix("> ").filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(line);
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_marker = match line.len() - after_digits.len() {
        0 => line.strip_prefix(['-', '*', '+', '•', '–', '—']),
        1 | 2 => after_digits.strip_prefix(['.', ')']),
        _ => None,
    };
    if let Some(item) = after_marker.filter(|rest| rest.starts_with(char::is_whitespace)) {
        (Kind::Item(depth), item.trim())
    } else if line.starts_with('#') && line.trim_start_matches('#').starts_with(' ') {
        let title = line.trim_start_matches('#');
        (Kind::Heading(line.len() - title.len()), title.trim())
    } else if line.starts_with('|') {
        (Kind::Row, line)
    } else {
        (Kind::Paragraph(depth), line)
    }
}

fn joined(lines: &[(usize, &str)], between: &str) -> String {
    lines.iter().map(|(_, words)| *words).collect::<Vec<_>>().join(between)
}

/// Each sentence with its line. A valid one needs no full stop where the next starts a line, but a wrapped sentence
/// is never cut so that a part of it stands alone as a grant.
fn sentences(lines: &[(usize, &str)], role: impl Fn(&str) -> Option<Purpose>) -> Vec<(usize, String)> {
    let mut found: Vec<(usize, String)> = Vec::new();
    for (number, line) in lines {
        let mut closer = None;
        for (index, word) in line.split_inclusive(char::is_whitespace).enumerate() {
            let opens = word.starts_with(|c: char| c.is_uppercase() || "[¿¡*".contains(c));
            let starts = |last: &str| {
                let has_ended = last.trim_end().trim_end_matches(['*', '_', ')']).ends_with(['.', '!', '?']);
                let has_ended = has_ended && !is_abbreviation(last);
                let before = || (last.len() < 2_000).then(|| role(last)).flatten();
                let stands_alone = || match role(line) {
                    Some(_) => opens || has_ended || introduces(last) || before().is_some(),
                    None => opens && before().is_some_and(|role| !role.grants()),
                };
                closer.is_none() && ((has_ended && opens) || (index == 0 && stands_alone()))
            };
            match found.last_mut() {
                Some((_, last)) if !starts(last) => last.extend([if index == 0 { " " } else { "" }, word]),
                _ => found.push((*number, word.to_owned())),
            }
            closer = word.chars().fold(closer, still_quoted);
        }
    }
    found.into_iter().map(|(line, text)| (line, text.trim_end().to_owned())).collect()
}

fn is_abbreviation(text: &str) -> bool {
    let word = text.trim_end().rsplit(|c: char| c.is_whitespace() || c == '(').next().unwrap_or_default();
    ["e.g.", "i.e.", "vs.", "ej.", "Mr.", "Ms.", "Dr.", "Sr.", "Sra."].contains(&word)
}

/// The quote that is awaited after `c`.
fn still_quoted(closer: Option<char>, c: char) -> Option<char> {
    match (closer, c) {
        (Some(closer), _) => Some(closer).filter(|closer| *closer != c),
        (None, '"' | '`') => Some(c),
        (None, '“') => Some('”'),
        (None, '«') => Some('»'),
        (None, _) => None,
    }
}
