//! The places where Markdown, HTML and CSS expect an address, and so open whatever stands there.

/// The HTML attributes that hold an address.
const ATTRIBUTES: [&str; 9] = ["href", "src", "srcset", "action", "formaction", "background", "poster", "data", "ping"];

/// The addresses in such places that lead to another host, though they do not start with a plain scheme.
pub(super) fn targets(text: &str) -> Vec<&str> {
    let (mut targets, mut read) = (Vec::new(), 0);
    for (at, mark) in text.match_indices(['(', ':', '=']) {
        let before = &text[..at];
        let opens = match mark {
            "(" => before.ends_with(']') || ends_with_name(before, "url"),
            ":" => before.ends_with(']'),
            _ => ATTRIBUTES.iter().any(|name| ends_with_name(before.trim_end(), name)),
        };
        if !opens || at < read {
            continue;
        }
        let rest = text[at + 1..].trim_start();
        let quote = rest.chars().next().filter(|c| "\"'<".contains(*c));
        let rest = if quote.is_some() { rest[1..].trim_start() } else { rest };
        if leaves_the_page(rest) {
            // A browser drops the line ends inside a quoted address, so they do not end it.
            let ends = |c: char| match quote {
                Some('<') => c == '>',
                Some(quote) => c == quote || c == ' ',
                None => c.is_whitespace() || c == '>' || (c == ')' && mark == "("),
            };
            let target = &rest[..rest.find(ends).unwrap_or(rest.len())];
            read = text.len() - rest.len() + target.len();
            targets.extend(target.contains(char::is_alphanumeric).then_some(target));
        }
    }
    targets
}

fn ends_with_name(text: &str, name: &str) -> bool {
    let split = text.len().checked_sub(name.len()).and_then(|at| text.split_at_checked(at));
    split.is_some_and(|(before, end)| {
        end.eq_ignore_ascii_case(name) && !before.ends_with(|c: char| c.is_alphanumeric() || c == '_')
    })
}

/// A browser takes a backslash for a slash, and a character reference can spell a slash or a part of a scheme.
fn leaves_the_page(target: &str) -> bool {
    let is_reference = |text: &str| ["&#", "&sol;", "&bsol;", "&colon;"].iter().any(|it| text.starts_with(it));
    match target.strip_prefix(['/', '\\']) {
        Some(rest) => rest.starts_with(['/', '\\']) || is_reference(rest),
        None => is_reference(target.trim_start_matches(|c: char| c.is_ascii_alphabetic())),
    }
}
