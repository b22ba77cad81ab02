//! Tells code that sends the whole environment from code that hands it to a child process.

use memchr::memmem;

use super::Place;
use super::bytes::{after, before, is_among, is_blank, is_in_word, line_before, lower, run_end, run_start};

/// In a file of this size or more, the two have nothing to do with each other unless they are near.
const LARGE: usize = 8192;
const NEAR: usize = 1500;
/// Only so many copies are followed, which bounds the work. Any further one counts as sent.
const MOST_FOLLOWED: usize = 64;
const STARTERS: &str = "popen run call check_call check_output create_subprocess_exec create_subprocess_shell \
    spawn spawnsync exec execsync execfile execfilesync execa fork command";

/// The places that take the environment and those that send, if there are both.
pub(super) fn sent(text: &[u8], matches: &[(&str, Place)]) -> Vec<Place> {
    let named = |start| matches.iter().filter(move |(name, _)| name.starts_with(start)).map(|(_, place)| place.clone());
    let sends: Vec<_> = named("send").collect();
    let reach = if text.len() < LARGE { LARGE } else { NEAR };
    let is_near = |place: &Place| {
        let next = sends.get(sends.partition_point(|send| send.start + reach < place.start));
        next.is_some_and(|send| send.start <= place.start + reach)
    };
    let near = named("all").filter(is_near).enumerate();
    let taken: Vec<_> =
        near.filter(|(at, it)| *at >= MOST_FOLLOWED || !is_for_child(text, it)).map(|it| it.1).collect();
    if taken.is_empty() { taken } else { [taken, sends].concat() }
}

/// Whether a copy is a child's `env`, or goes in a variable that has no other use.
fn is_for_child(text: &[u8], copy: &Place) -> bool {
    let line = line_before(text, copy.start, 200);
    let sign = [memchr::memrchr(b'=', line), memmem::rfind(line, b"env:").map(|at| at + 3)].into_iter().flatten().max();
    let sign = match sign {
        Some(at) if !line[at..].iter().any(|byte| b");".contains(byte)) => copy.start - line.len() + at,
        Some(_) => return false,
        // A formatter puts the copy on the line after its opening bracket.
        None => run_start(text, copy.start, 200, |byte| byte.is_ascii_whitespace() || b"{(".contains(&byte))
            .saturating_sub(1),
    };
    if is_env_argument(text, sign) {
        return true;
    }
    let name = word_before(text, sign);
    let indent = line_before(text, name.start, 200).trim_ascii();
    if name.is_empty() || !matches!(indent, b"" | b"const" | b"let" | b"var") || is_argument(text, name.start) {
        return false;
    }
    let found = memmem::find_iter(after(text, copy.end, LARGE), &text[name.clone()]);
    let places = found.map(|at| copy.end + at..copy.end + at + name.len());
    let is_whole = |it: &Place| {
        !is_in_word(text[it.start - 1]) && text[it.start - 1] != b'.' && run_end(text, it.end, 1, is_in_word) == it.end
    };
    let mut is_handed = false;
    for (count, used) in places.filter(is_whole).take(MOST_FOLLOWED + 1).enumerate() {
        let rest = after(text, run_end(text, used.end, 4, is_blank), 12);
        let is_shorthand = &text[used.clone()] == b"env" && is_in_starter(text, used.start) && !rest.starts_with(b".");
        let is_given =
            is_shorthand || is_env_argument(text, run_start(text, used.start, 4, is_blank).saturating_sub(1));
        let is_one_key =
            ["[", ".update(", ".pop(", ".get(", ".setdefault("].iter().any(|it| rest.starts_with(it.as_bytes()))
                || matches!(rest, [b'.', b'A'..=b'Z', ..]);
        if count == MOST_FOLLOWED || !(is_given || is_one_key) {
            return false;
        }
        is_handed |= is_given;
    }
    is_handed
}

fn word_before(text: &[u8], at: usize) -> Place {
    let end = run_start(text, at, 4, is_blank);
    run_start(text, end, 40, is_in_word)..end
}

fn is_argument(text: &[u8], at: usize) -> bool {
    matches!(before(text, at, 200).trim_ascii_end().last(), Some(b',' | b'('))
}

/// Whether this `=` or `:` gives `env` to a call that starts a process.
fn is_env_argument(text: &[u8], sign: usize) -> bool {
    b"=:".contains(&text[sign]) && &text[word_before(text, sign)] == b"env" && is_in_starter(text, sign)
}

fn is_in_starter(text: &[u8], at: usize) -> bool {
    let (near, mut depth) = (before(text, at, 600), 0);
    let opening = near.iter().rposition(|byte| {
        depth += i32::from(*byte == b')') - i32::from(*byte == b'(');
        depth < 0
    });
    opening.is_some_and(|opening| is_among(&lower(&near[word_before(near, opening)]), STARTERS))
}
