//! Links with no scheme in running text, such as `example.org/login`, which mail and chat clients make clickable.

use std::net::Ipv4Addr;

/// Top-level domains that make a link however they are written.
const USUAL: [&str; 7] = ["com", "org", "net", "edu", "gov", "io", "co"];

/// Top-level domains that far more often end a file's name, or a name in code. They need a path to make a link.
const AMBIGUOUS: &str = "\
    ac am bz cab cc gd in java md mk ml mm mo mov ms pl pm properties ps pub py rs sc sh so sv tf zip \
    abc as author bar build call channel city codes data date day directory dot drive email events exposed fail final \
    foo global group help host id is lat link map menu mobile name network new next now open page phone play post \
    prod read report rest run save schema search select services shell show storage store stream style tab target \
    team to tools total video watch zero zone";

/// Top-level domains of two letters that are also English or Spanish words or names, and so can start a sentence.
const WORDS: &str =
    "ah al an as at be by de do es eh ha he im in is it la li lo me mi mr my ni no re se si so su to tu us va ve ya yo";

/// Longer top-level domains that seldom start a sentence or name a class.
const GENERIC: &str = "app biz cloud club dev icu info online pro shop site tech top vip website xyz";

/// Names in code whose members have capitals, as in `logging.INFO`.
const OBJECTS: &str = "console level locale log logger logging loglevel";

/// Endings that are kept for tests and private networks. They need a path too.
const RESERVED: [&str; 9] = ["corp", "example", "internal", "invalid", "lan", "local", "localhost", "onion", "test"];

/// Names of software that are also domains of its makers.
const PRODUCTS: [&str; 8] =
    ["ado.net", "asp.net", "java.io", "java.net", "socket.io", "system.io", "system.net", "vb.net"];

/// How a word reads at one place.
pub(super) enum Start {
    /// A host and its port take these bytes, and a path, query or fragment follows.
    Path(usize),
    /// A host and its port take these bytes, and are the whole link.
    Host(usize),
    /// No link starts within these bytes.
    None(usize),
}

/// Reads the start of `rest`, which `before` precedes in its word.
pub(super) fn start(before: &str, rest: &str) -> Start {
    if !rest.starts_with(char::is_alphanumeric) {
        return Start::None(rest.chars().next().map_or(0, char::len_utf8));
    }
    let ends = |(at, c): &(usize, char)| !(c.is_alphanumeric() || "._-".contains(*c)) || rest[*at..].starts_with("..");
    let run = &rest[..rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)];
    let host = host_in(run);
    let after_host = &rest[host.len()..];
    let digits = after_host.strip_prefix(':').map_or(0, |port| port.bytes().take_while(u8::is_ascii_digit).count());
    let length = host.len() + if digits > 0 { digits + 1 } else { 0 };
    let after = &rest[length..];
    let after = after.strip_prefix('.').filter(|path| path.starts_with('/')).unwrap_or(after);
    let has_path = after.starts_with('/') || is_query(after);
    let goes_on = has_path || (after.starts_with(['#', '?']) && after[1..].starts_with(char::is_alphanumeric));

    let after_slashes = before.ends_with("//");
    let is_in_path = !after_slashes && before.ends_with(['/', '\\']) && before.len() > 1;
    let is_in_address = !has_path && (before.ends_with('@') || is_local_part(&rest[run.len()..]));
    let is_link = match host.parse::<Ipv4Addr>() {
        Ok(address) => after_slashes || digits > 0 || if has_path { !is_mask(after) } else { is_host(address) },
        Err(_) if host.eq_ignore_ascii_case("localhost") => after_slashes || digits > 0,
        Err(_) => is_domain(host, has_path, after),
    };
    match is_link && !is_in_path && !is_in_address {
        true if goes_on => Start::Path(length),
        true => Start::Host(length),
        false => Start::None(run.len()),
    }
}

/// The host that a run of letters starts with, as in `example.org-based` or `example.org_`.
fn host_in(run: &str) -> &str {
    let run = run.trim_end_matches(['.', '-', '_']);
    let Some((_, last)) = run.rsplit_once('.').filter(|(_, last)| !last.to_ascii_lowercase().starts_with("xn--"))
    else {
        return run;
    };
    // Thai, Chinese and Japanese put no space after a link.
    let is_ascii = last.starts_with(|c: char| c.is_ascii());
    let end = last.find(|c: char| c == '-' || (is_ascii && c >= '\u{e00}')).unwrap_or(last.len());
    &run[..run.len() - last.len() + end]
}

fn is_domain(written: &str, has_path: bool, after: &str) -> bool {
    let host = written.to_lowercase();
    let is_product = PRODUCTS.contains(&&*host) && !(has_path && after[1..].starts_with(char::is_lowercase));
    let Some((name, top)) = host.rsplit_once('.').filter(|_| !is_product) else { return false };
    let Some(suffix) = psl::suffix(host.as_bytes()).filter(psl::Suffix::is_known) else {
        return has_path && RESERVED.contains(&top);
    };
    // Below a suffix such as `co.id` or `vercel.app`, a name is neither a file's nor code.
    let is_below_suffix = (top.len() + 1..host.len()).contains(&suffix.as_bytes().len());
    if has_path || is_below_suffix || USUAL.contains(&top) {
        return has_path || !["self", "this"].contains(&name);
    }
    let ending = written.rsplit('.').next().unwrap_or_default();
    // An ending with one capital may be a class in code, or a sentence that follows a full stop with no space.
    let has_one_capital = ending.starts_with(char::is_uppercase) && ending.contains(char::is_lowercase);
    let is_word = if top.len() == 2 { is_among(WORDS, top) } else { !is_among(GENERIC, top) || name.len() == 1 };
    let is_camel_case = written.chars().zip(written.chars().skip(1)).any(|(a, b)| a.is_lowercase() && b.is_uppercase());
    let is_code = after.starts_with(['(', '[', '='])
        || ["self", "this"].contains(&name.split('.').next().unwrap_or_default())
        || (is_among(OBJECTS, name) && ending.contains(char::is_uppercase))
        || name.rsplit('.').next().is_some_and(|label| label.contains('_'));
    !(has_one_capital && (is_word || is_camel_case) || is_code || is_among(AMBIGUOUS, top))
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_query(after: &str) -> bool {
    let name = after.strip_prefix('?');
    name.is_some_and(|name| name.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').starts_with('='))
}

/// Whether an email address goes on after a name, as it does after the `ana.co` of `ana.co+news@example.com`.
fn is_local_part(after: &str) -> bool {
    let tag = after.bytes().take(64).take_while(|b| b.is_ascii_alphanumeric() || b"+._-".contains(b)).count();
    after[tag..].strip_prefix('@').is_some_and(|host| host.starts_with(char::is_alphanumeric))
}

/// Whether an address is followed by the length of a network's mask, as in `10.0.0.0/8`.
fn is_mask(after: &str) -> bool {
    let digits = after.bytes().skip(1).take_while(u8::is_ascii_digit).count();
    (1..=2).contains(&digits) && !after[1 + digits..].starts_with(|c: char| c.is_alphanumeric() || "/?".contains(c))
}

/// Four small numbers are a version or a section far more often than an address, and a mask starts with 0 or 255.
fn is_host(address: Ipv4Addr) -> bool {
    let numbers = address.octets();
    numbers[0] == 10 || ((1..255).contains(&numbers[0]) && numbers.iter().any(|number| *number >= 32))
}
