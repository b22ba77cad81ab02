//! Tells a person's email address from a login, a file's name, code, or a credit in a source file.

use std::collections::HashSet;

use super::bytes::{after, before, is_among, is_in_word, line_before, lower, run_end};
use super::records::Field;
use super::{Place, made_up};

/// Endings that are in no public list, and that mail has all the same.
const PRIVATE_ENDINGS: &str = "example test invalid local localhost localdomain internal intranet corp lan home";
/// What follows `@` in a product of matrices.
const OPERANDS: &str = "self this cls np numpy torch tf jnp";
/// SSH's algorithms are named at these.
const ALGORITHM_DOMAINS: &str = "openssh.com libssh.org ssh.com lysator.liu.se";
const NOBODY: &str = "git noreply no-reply donotreply do-not-reply mailer-daemon user username";
const ROLES: &str = "info support sales admin contact help hello security abuse team dev root postmaster billing";
const CREDITS: &str = "author authors maintainer maintainers contributor contributors committer credits";
/// The keys that stand between such a word and its addresses.
const CREDIT_FIELDS: &str =
    "name email e-mail url web homepage role username github githubusername twitter date http https mailto";
const LONGEST_CREDIT: usize = 400;
/// So many addresses are a list of people, and no stray ones.
const SHORTEST_LIST: usize = 5;
/// The same for addresses with nothing beside them, since `git log --format=%ae` prints a team's so.
const SHORTEST_BARE_LIST: usize = 20;

/// The address around a match, which is its `@` and its domain.
pub(super) fn personal(text: &[u8], domain: Place) -> Option<Place> {
    let place = start_of_mailbox(text, domain.start)?..domain.end;
    let sign = if text[domain.start] == b'@' { 1 } else { "%40".len() };
    let (mailbox, host) = (lower(&text[place.start..domain.start]), lower(&text[domain.start + sign..domain.end]));
    // A sentence may follow with no space.
    let host =
        host.rsplit_once('.').filter(|(start, _)| !is_domain(&host) && is_usual(start)).map_or(&*host, |it| it.0);
    let is_nobody = is_among(&mailbox, NOBODY) || host.split('.').any(|label| label == "noreply");
    let is_call = after(text, place.end, 1) == b"(" && !is_usual(host);
    if is_nobody || is_call || !is_domain(host) || is_among(host, ALGORITHM_DOMAINS) {
        return None;
    }
    let line = lower(line_before(text, place.start, 500));
    // An ordinary `npm install` prints maintainers' addresses in these notices.
    let is_notice = line.contains("npm warn deprecated ");
    (!is_notice && !is_login(&line, after(text, place.end, 2)) && !is_credit(text, &place, &line)).then_some(place)
}

/// The addresses of a text that has enough real ones. `Name <address>` is how commits and mail name their writers.
pub(super) fn list(text: &[u8], domains: impl Iterator<Item = Place>) -> Vec<Place> {
    let is_listed = |place: &Place| before(text, place.start, 1) != b"<" && is_real(&text[place.clone()]);
    let (mut found, mut last_developer) = (Vec::new(), None);
    for domain in domains {
        if is_developers(text, &domain, last_developer) {
            last_developer = Some(domain.end);
        } else {
            found.extend(personal(text, domain).filter(is_listed));
        }
    }
    let distinct: HashSet<_> = found.iter().map(|place| lower(&text[place.clone()])).collect();
    let is_short = distinct.len() < SHORTEST_LIST;
    let may_be_authors = || distinct.len() < SHORTEST_BARE_LIST || lower(text).contains("@users.noreply.");
    if is_short || (is_bare(text, &found) && may_be_authors()) { Vec::new() } else { found }
}

/// Whether each address is alone on its line, or after the count of `uniq -c`, under no heading that names them.
fn is_bare(text: &[u8], addresses: &[Place]) -> bool {
    let Some((first, others)) = addresses.split_first() else { return false };
    let is_alone = |place: &Place| {
        let start = line_before(text, place.start, 20);
        start.first().is_none_or(|byte| *byte == b' ')
            && start.iter().all(|byte| byte.is_ascii_digit() || *byte == b' ')
            && matches!(after(text, place.end, 1), [] | [b'\n' | b'\r'])
    };
    // A result's key may stand before the first.
    let heading = lower(before(text, first.start, 200));
    others.iter().all(is_alone) && !heading.contains("mail") && !heading.contains("\n\n")
}

/// Whether it is neither reserved for examples nor a team's.
fn is_real(address: &[u8]) -> bool {
    let address = lower(address).replace("%40", "@");
    let Some((mailbox, host)) = address.rsplit_once('@') else { return false };
    !made_up::is(Field::Email, address.as_bytes())
        && !is_among(mailbox, ROLES)
        && !host.ends_with("gserviceaccount.com")
}

/// Whether a package's metadata, a commit or a file of code owners names it. `last` is where the last such one ends.
fn is_developers(text: &[u8], domain: &Place, last: Option<usize>) -> bool {
    let last = last.filter(|end| domain.start.saturating_sub(*end) <= LONGEST_CREDIT);
    let line = lower(line_before(text, domain.start, LONGEST_CREDIT));
    let mut words = line.split([' ', '\t', '|', '\u{2192}', '"']).filter(|word| !word.is_empty());
    let first = words.find(|word| *word != "commit" && (word.len() > 6 || !word.bytes().all(|it| it.is_ascii_digit())));
    let first = first.unwrap_or_default();
    let is_hash = matches!(first.len(), 7..=12 | 40) && first.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_commit = is_hash && (last.is_some() || first.contains(char::is_alphabetic));
    let is_path = (first.starts_with(['*', '/']) || first.ends_with('/')) && !first.contains([':', ',']);
    let is_owned = is_path && first != "*" && words.all(|word| word.contains('@') || line.ends_with(word));
    if !line.ends_with(first) && (is_commit || is_owned) {
        return true;
    }
    let start = last.unwrap_or(domain.start.saturating_sub(LONGEST_CREDIT)).min(domain.start);
    let gap = lower(&text[start..domain.start]);
    let gap = gap.rsplit("\n\n").next().unwrap_or_default();
    let is_key = |key: &&str| key.starts_with(|c: char| c.is_alphabetic() || c == '_') && !key.contains(['.', '/']);
    let before_signs = gap.rsplit([':', '=', '>']).skip(1).map(|part| part.trim_end_matches(['"', '\'', ' ']));
    let keys =
        before_signs.filter_map(|part| part.rsplit(|c: char| !c.is_alphanumeric() && !"._-/".contains(c)).next());
    match keys.filter(is_key).find(|key| !is_among(key, CREDIT_FIELDS)) {
        Some(key) => {
            key.split(['_', '-']).any(|word| is_among(word, CREDITS) || is_among(word, "developer developers npmuser"))
        }
        None => last.is_some() && gap.len() >= domain.start - start,
    }
}

fn start_of_mailbox(text: &[u8], end: usize) -> Option<usize> {
    let mut start = end;
    while end - start < 64 {
        start -= match before(text, start, 2) {
            // A Latin letter with an accent.
            [0xc3..=0xc5, 0x80..=0xbf] => 2,
            [b'\\', b'n' | b't' | b'r'] => break,
            [b'o' | b'O' | b'd' | b'D', b'\''] if start < end => 1,
            [.., byte] if is_in_word(*byte) || b".%+-".contains(byte) => 1,
            _ => break,
        };
    }
    Some(run_end(text, start, end - start, |byte| b".%+-".contains(&byte))).filter(|start| *start < end)
}

fn is_usual(host: &str) -> bool {
    [".com", ".org", ".net", ".edu", ".gov"].iter().any(|end| host.ends_with(end))
}

fn is_domain(host: &str) -> bool {
    let (Some((first, rest)), Some((start, last))) = (host.split_once('.'), host.rsplit_once('.')) else {
        return false;
    };
    let is_number = |label: &str| !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_digit());
    let is_version = is_number(first.trim_start_matches('v')) && rest.starts_with(|it: char| it.is_ascii_digit());
    let is_scale = first.strip_suffix('x').is_some_and(is_number);
    // Paraguay's domains have three labels.
    let is_file = last == "py" && !start.contains('.');
    let is_known = psl::suffix(host.as_bytes()).is_some_and(|it| it.is_known()) || is_among(last, PRIVATE_ENDINGS);
    is_known && (is_usual(host) || !(is_version || is_scale || is_file || is_among(first, OPERANDS)))
}

/// `line` is what stands before the address, and `next` what follows it.
fn is_login(line: &str, next: &[u8]) -> bool {
    let word = line.rsplit(|c: char| c.is_whitespace() || "\"'`(,".contains(c)).next().unwrap_or_default();
    // Only what stands before a URL's host is a login. An address in its path or query is someone's.
    let is_in_authority = word.rsplit_once("://").is_some_and(|(_, rest)| !rest.contains(['/', '?', '#']));
    if is_in_authority || next == b":/" || next == b":~" {
        return true;
    } else if !["sh", "scp", "rsync", "sftp"].iter().any(|program| line.contains(program)) {
        return false;
    }
    let words: Vec<_> = line.split([' ', '\t', '"', '\'', '`']).filter(|word| !word.is_empty()).collect();
    let is_copy = next.starts_with(b":") && words.iter().any(|word| is_among(word, "scp rsync sftp sshfs"));
    let has_only_options =
        |at: usize| (at + 1..words.len()).all(|it| words[it].starts_with('-') || words[it - 1].starts_with('-'));
    let is_target =
        words.iter().rposition(|word| is_among(word, "ssh sftp mosh ssh-copy-id")).is_some_and(has_only_options);
    is_copy || is_target
}

/// Whether a credit names this very address. The word `author` nearby is not enough, nor is a record's `author` field.
fn is_credit(text: &[u8], place: &Place, line: &str) -> bool {
    let is_bracketed = line.ends_with(['<', '(']);
    if !is_bracketed && !CREDITS.split(' ').any(|word| line.contains(word)) {
        return false;
    }
    match after_credit(line) {
        Some((rest, is_source)) => {
            let is_own_key = |word: &&str| is_source && is_among(word, "name email");
            let mut names =
                rest.split(|c: char| !c.is_alphabetic() && c != '@' && c != '.').filter(|it| !it.is_empty());
            let is_short =
                names.clone().filter(|word| !is_own_key(word)).count() <= 8 * (1 + rest.matches('@').count());
            let is_keyed = is_source && names.next_back().is_none_or(|word| word == "email");
            let has_other_key = rest.contains([':', ';']) || (!is_source && rest.contains('='));
            is_short && !has_other_key && (is_bracketed || is_keyed)
        }
        // A list of `Name <address>` may go on under its heading.
        None if is_bracketed && !line.contains(':') => {
            let is_entry = |line: &&[u8]| line.contains(&b'@') && line.contains(&b'<') && !line.contains(&b':');
            let mut earlier = before(text, place.start, 2048).rsplit(|byte| *byte == b'\n').skip(1).peekable();
            let first_entry = std::iter::from_fn(|| earlier.next_if(is_entry)).last();
            let is_heading = |line: &[u8]| {
                after_credit(&lower(line))
                    .is_some_and(|(rest, _)| rest.contains('<') || !rest.contains(char::is_alphabetic))
            };
            first_entry.into_iter().chain(earlier.next()).any(is_heading)
        }
        None => false,
    }
}

/// What follows the last label of a credit in a line, and whether only source files write that label.
fn after_credit(line: &str) -> Option<(&str, bool)> {
    let starts = line.char_indices().rev().map(|(at, _)| at).filter(|at| !line[..*at].ends_with(char::is_alphabetic));
    starts.map(|at| line.split_at(at)).find_map(|(earlier, label)| {
        let (word, rest) = label.split_at(label.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(label.len()));
        if is_among(word, CREDITS) {
            let rest = rest.strip_prefix("_email").or(rest.strip_prefix("-email")).unwrap_or(rest);
            let rest = rest.trim_start_matches(['_', '"', '\'', ' ', '\t']);
            let assigned = rest.strip_prefix('=').filter(|_| !earlier.ends_with(['?', '&']));
            let tagged = earlier.ends_with(['@', ':', '\\']).then(|| rest.trim_start_matches(':'));
            return assigned.or(tagged).map(|rest| (rest, true)).or(rest.strip_prefix(':').map(|rest| (rest, false)));
        }
        let is_trailer =
            ["signed-off-", "authored-", "reviewed-", "acked-", "tested-"].iter().any(|it| earlier.ends_with(it));
        let is_byline = ["written ", "contributed ", "maintained "].iter().any(|verb| earlier.ends_with(verb));
        if word == "by" && (is_trailer || is_byline) {
            return Some((rest.trim_start_matches(':'), false));
        }
        let notice = ["copyright", "(c)", "\u{a9}"].iter().find_map(|sign| label.strip_prefix(sign))?;
        let notice = notice.trim_start_matches([' ', ':']);
        let is_notice = notice.starts_with(['1', '2']) || (word.is_empty() && earlier.contains("copyright"));
        is_notice.then_some((notice, false))
    })
}
