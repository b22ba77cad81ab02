//! The host of a URL or a mail address.
//!
//! A lenient parser such as a browser's repairs odd input, and the tool's own parser may repair
//! it otherwise. So only what all of them read alike has a host here.

use std::net::Ipv4Addr;

use super::split_scheme;

/// A bare host name in lower case, without its trailing dot.
pub(crate) fn host_name(text: &str) -> Option<String> {
    let host = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
    let is_label =
        |label: &str| !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    // `2130706433` and `0x7f.1` are 127.0.0.1 to a resolver.
    let last = host.rsplit('.').next()?;
    let is_numeric = match last.strip_prefix("0x") {
        Some(digits) => digits.bytes().all(|b| b.is_ascii_hexdigit()),
        None => last.bytes().all(|b| b.is_ascii_digit()),
    };
    (host.split('.').all(is_label) && (!is_numeric || host.parse::<Ipv4Addr>().is_ok())).then_some(host)
}

/// Whether `host` is `domain` or below it.
pub(crate) fn is_at(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The host of an `http`, `https` or scheme-less URL.
pub(crate) fn of_url(url: &str) -> Option<String> {
    if url.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\') {
        return None;
    }
    let after_scheme = match split_scheme(url) {
        Some((scheme, rest)) if ["http", "https"].contains(&&*scheme.to_ascii_lowercase()) => {
            rest.strip_prefix("//")?
        }
        Some((_, rest)) if !rest.starts_with(|c: char| c.is_ascii_digit()) => return None,
        _ => url.strip_prefix("//").unwrap_or(url),
    };
    let authority = after_scheme.split(['/', '?', '#']).next()?;
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    port.bytes().all(|b| b.is_ascii_digit()).then(|| host_name(host))?
}

/// The host of exactly one `local@host` or `Name <local@host>`.
pub(crate) fn of_address(text: &str) -> Option<String> {
    if text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
        return None;
    }
    let text = text.trim_matches(' ');
    let address = match text.strip_suffix('>').and_then(|rest| rest.split_once('<')) {
        Some((name, address)) => is_display_name(name.trim()).then_some(address)?,
        None => text,
    };
    let (local, host) = address.split_once('@')?;
    // `%` and `!` ask old relays to pass the mail on to another host.
    let is_plain = !local.is_empty() && !local.contains(|c: char| c.is_whitespace() || "<>,;:\"()[]\\%!".contains(c));
    is_plain.then(|| host_name(host))?
}

/// The host of the one address that a `mailto:` link writes to. Other fields than these two can name more.
pub(crate) fn of_mailto(link: &str) -> Option<String> {
    let (_, rest) = split_scheme(link).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("mailto"))?;
    let (address, query) = rest.split_once('?').unwrap_or((rest, "body="));
    let is_text = |field: &str| field.starts_with("subject=") || field.starts_with("body=");
    let adds_header = |field: &str| field.starts_with("subject=") && field.contains("%0");
    query.split('&').all(|field| is_text(field) && !adds_header(field)).then(|| of_address(address))?
}

fn is_display_name(name: &str) -> bool {
    match name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => !quoted.contains(['@', '<', '>', '"', '\\']),
        None => !name.contains(['@', '<', '>', '"', '\\', ',', ';', ':']),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_that_every_parser_reads_alike_have_a_host() {
        for (url, host) in [
            ("HTTPS://Docs.Example.com./a?b=@c#d", "docs.example.com"),
            ("example.com:8080/a", "example.com"),
            ("//example.com", "example.com"),
            ("example.com?next=https://example.net", "example.com"),
            ("http://127.0.0.1:80", "127.0.0.1"),
        ] {
            assert_eq!(of_url(url).as_deref(), Some(host), "{url}");
        }
    }

    #[test]
    fn other_urls_have_none() {
        for url in [
            "",
            "/a",
            "ftp://example.com",
            "http:example.com",
            "http:///example.com",
            "http://a@example.com",
            "example.com:80@example.net",
            "http://example.com\\@example.net",
            " http://example.com",
            "http://example.com..",
            "http://ex%61mple.com",
            "http://exämple.com",
            "http://2130706433",
            "http://0x7f.1",
            "http://127.0.0.01",
            "http://[::1]/",
            "mailto:a@example.com",
        ] {
            assert_eq!(of_url(url), None, "{url}");
        }
    }

    #[test]
    fn one_address_has_a_host() {
        for text in ["o'hara+x@Example.com.", "Bo <b@example.com>", "\"Li, Bo\" <b@example.com>", "<b@example.com>"] {
            assert_eq!(of_address(text).as_deref(), Some("example.com"), "{text}");
        }
        for text in [
            "a@example.net,b@example.com",
            "a@example.net <b@example.com>",
            "root, Bo <b@example.com>",
            "a@example.com\nBcc: b@example.net",
            "@example.com",
            "a%example.net@example.com",
            "Bo b@example.com",
        ] {
            assert_eq!(of_address(text), None, "{text}");
        }
    }
}
