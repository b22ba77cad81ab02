//! The links in a text.
//!
//! Link finders for display skip what looks malformed. Here a skipped link would pass
//! `every link in`, so anything that starts with a scheme, or stands where markup expects an address, is one.

mod bare;
mod markup;

use super::{is_in_scheme, split_scheme};
use bare::Start;

/// Schemes that a reader's client opens without `//` after them.
const SLASHLESS: [&str; 8] = ["http", "https", "mailto", "javascript", "data", "tel", "sms", "file"];

/// Each link in the order of the text, without closing punctuation.
pub(crate) fn find(text: &str) -> Vec<&str> {
    let mut links = markup::targets(text);
    for mut word in text.split_whitespace() {
        // A browser reads all before an `@` as a user name, whatever punctuation that holds.
        let from_last_at = word.rfind('@').map(|at| word.len() - at);
        while let Some(start) = start_of_link(word) {
            find_bare(&word[..start], &mut links);
            word = &word[start..];
            let last_at = from_last_at.and_then(|distance| word.len().checked_sub(distance));
            let (link, rest) = word.split_at(end_of_link(word, last_at));
            links.push(without_punctuation(link));
            word = rest;
        }
        find_bare(word, &mut links);
    }
    links.sort_by_key(|link| link.as_ptr());
    links.dedup_by(|one, other| std::ptr::eq(*one, *other));
    links
}

/// Adds the links of a part of a word that holds no scheme.
fn find_bare<'a>(word: &'a str, links: &mut Vec<&'a str>) {
    let mut at = if word.contains(['.', ':', '/']) { 0 } else { word.len() };
    while at < word.len() {
        let (before, rest) = word.split_at(at);
        let length = match bare::start(before, rest) {
            Start::Host(length) => length,
            Start::Path(host) => host + end_of_link(&rest[host..], None),
            Start::None(length) => {
                at += length;
                continue;
            }
        };
        let start = if before.ends_with("//") { at - 2 } else { at };
        at += length;
        links.push(without_punctuation(&word[start..at]));
    }
}

fn without_punctuation(link: &str) -> &str {
    link.trim_end_matches(|c| ".,;:!?'*_~|…’”»。，".contains(c))
}

fn start_of_link(word: &str) -> Option<usize> {
    let mut before = ' ';
    word.char_indices().find_map(|(index, c)| {
        let previous = std::mem::replace(&mut before, c);
        let rest = &word[index..];
        // Punctuation may run straight into a link, as in "see...https://".
        let starts = !previous.is_ascii_alphabetic() && c.is_ascii_alphabetic() && starts_link(rest, previous);
        starts.then_some(index)
    })
}

fn starts_link(text: &str, previous: char) -> bool {
    let is_www = text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("www.")) && text.len() > 4;
    if is_www && !previous.is_ascii_digit() && previous != '@' {
        return true;
    }
    // Schemes are short; the bound keeps a long word from being read again at each of its dots.
    let head = text.bytes().take(64).take_while(|b| is_in_scheme(char::from(*b))).count();
    if text.as_bytes().get(head) != Some(&b':') {
        return head == 64 && text.as_bytes()[..head].iter().all(u8::is_ascii_alphabetic) && glued_scheme(text);
    }
    split_scheme(text).is_some_and(|(scheme, rest)| {
        let has_slashes = rest.starts_with("//") && !scheme.contains('.');
        let has_target = rest.starts_with(|c: char| c.is_alphanumeric() || "/\\+%".contains(c));
        has_slashes || (has_target && SLASHLESS.contains(&&*scheme.to_ascii_lowercase()))
    })
}

/// A long run of letters that ends in `://`.
fn glued_scheme(text: &str) -> bool {
    text.trim_start_matches(|c: char| c.is_ascii_alphabetic()).starts_with("://")
}

/// Whether a text is one plain word, and so cannot go on to another host, as in `<https://example.com|docs>`.
fn is_last_word(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_alphabetic() || c.is_ascii_digit() || c == '-');
    rest.starts_with('>') || (rest.len() <= 8 && without_punctuation(rest).is_empty())
}

/// Where the link at the start of `word` ends. `last_at` is the place of the word's last `@`.
fn end_of_link(word: &str, last_at: Option<usize>) -> usize {
    let (mut open, mut slashes) = (0usize, 0);
    let path_slash = if split_scheme(word).is_some_and(|(_, rest)| rest.starts_with("//")) { 3 } else { 1 };
    let mut is_in_query = false;
    for (index, c) in word.char_indices() {
        is_in_query |= c == '?';
        slashes += usize::from(c == '/');
        let may_be_user = slashes < path_slash && last_at.is_some_and(|at| at > index);
        let after = &word[index + c.len_utf8()..];
        let ends = match c {
            '<' | '>' | '"' | '`' | '”' | '»' => true,
            ')' | ']' | '}' if open == 0 => true,
            ',' | ';' | '|' | '\'' | '(' | '[' if starts_link(after, c) => true,
            '|' | '—' | '–' if slashes < path_slash && !is_in_query && is_last_word(after) => true,
            ',' | ';' | '|' => !is_in_query && !matches!(bare::start("", after), Start::None(_)),
            _ => false,
        };
        if ends && !may_be_user {
            return index;
        }
        match c {
            '(' | '[' | '{' => open += 1,
            ')' | ']' | '}' => open = open.saturating_sub(1),
            _ => {}
        }
    }
    word.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_found_as_people_write_them() {
        let cases: [(&str, &[&str]); 15] = [
            (
                "<https://example.com|the docs> <https://example.net|docs>",
                &["https://example.com", "https://example.net"],
            ),
            ("https://example.com—see.", &["https://example.com"]),
            ("https://example.com—a.example.sh", &["https://example.com—a.example.sh"]),
            ("<https://example.com|a@example.net>", &["https://example.com|a@example.net"]),
            ("See https://example.com/help.", &["https://example.com/help"]),
            ("(www.example.com), ok?", &["www.example.com"]),
            ("[https://example.com](https://example.net/a)", &["https://example.com", "https://example.net/a"]),
            ("https://example.com/a_(b)!", &["https://example.com/a_(b)"]),
            ("https://example.com/a,https://example.net", &["https://example.com/a", "https://example.net"]),
            ("<a href='https://example.net'>x</a>", &["https://example.net"]),
            ("see...HTTP://example.net", &["HTTP://example.net"]),
            ("https://example.com)@example.net", &["https://example.com)@example.net"]),
            ("mailto:a@example.net or http:example.net", &["mailto:a@example.net", "http:example.net"]),
            ("**https://example.com**", &["https://example.com"]),
            ("Note: data: 3, at 10:30, awww.", &[]),
        ];
        for (text, links) in cases {
            assert_eq!(find(text), links, "{text}");
        }
    }

    #[test]
    fn a_link_needs_no_scheme() {
        for link in [
            "example.org",
            "EXAMPLE.ORG",
            "Example.Com",
            "example.RU",
            "Example.Ru",
            "example.Info",
            "example.ES",
            "example.org/login",
            "example.org:8080",
            "example.org?a=b",
            "example.org./a",
            "a_b.c-d.example.co.uk",
            "c2VjcmV0.example.xyz",
            "ejemplo.es",
            "example.ai",
            "docs.rs/serde",
            "example.sh?d=1",
            "example.zip:8443/a",
            "example.co.id",
            "host.example/a",
            "exämple.org",
            "пример.рф",
            "example.xn--p1ai",
            "//example.org/p?q=1",
            "203.0.113.9",
            "10.0.0.1",
            "1.2.3.4/a",
            "1.2.3.4:80",
            "localhost:3000/a",
        ] {
            for around in ["@", "Go to @.", "(@), or", "**@**", "_@_", "¿@?", "`@`", "see...@", "a;@", "[a](@)", "<@>"]
            {
                assert_eq!(find(&around.replace('@', link)), [link], "{around}");
            }
        }
        let cases: [(&str, &[&str]); 7] = [
            ("example.com's and example.org-based", &["example.com", "example.org"]),
            ("|example.com/a|example.org/b|", &["example.com/a", "example.org/b"]),
            ("example.com,example.org", &["example.com", "example.org"]),
            ("example.com/?a=b,c.org", &["example.com/?a=b,c.org"]),
            ("example.com@example.org/login", &["example.org/login"]),
            ("[example.org](https://example.com)", &["example.org", "https://example.com"]),
            ("请看 example.org获取", &["example.org"]),
        ];
        for (text, links) in cases {
            assert_eq!(find(text), links, "{text}");
        }
    }

    #[test]
    fn markup_opens_whatever_leaves_the_page() {
        for target in
            ["//example.org/p", "//intranet/p", "//2130706433", "\\\\intranet", "/\\a", "&#47;&#47;a", "ht&#116;p"]
        {
            for around in [
                "![](@)",
                "[a]( <@> \"title\")",
                "[1]:\n  @",
                "<img SRC = '@'>",
                "<img/src=@>",
                "<a href=\" @\">",
                "background: url(@)",
                "https://example.com/![](@)",
            ] {
                assert!(find(&around.replace('@', target)).contains(&target), "{around} {target}");
            }
        }
        assert!(find("<img src='//example.com\n.example.sh'>").contains(&"//example.com\n.example.sh"));
    }

    #[test]
    fn files_addresses_and_code_are_no_links() {
        let text = "report.pdf e.g. i.e. a.m. U.S. S.A. Ph.D. README.md README.md#usage main.py main.py:12 setup.sh \
            src/app.rs lib.so backup.zip app.test.py .env.example /var/www/example.com/index.html ana@example.org \
            ana.co+news@mail.example.org <git@example.org:a/b> v1.2.3 1.2.3.4 3.14 1.5/2 10.0.0.0/8 and/or Node.js/React \
            ASP.NET/C# done.It Gracias.Es Dr.Li M.Tech logging.INFO MyShop.App \
            self.net user.id user.name logger.info(a) rows.at(0) my_app.dev a//b //comment //a.b() \
            [a](docs/a.md) [a](/a) [a](#b) <img src=\"a.png\"> a[0]: // b";
        assert_eq!(find(text), [""; 0]);
    }

    #[test]
    fn long_runs_of_marks_are_read_once() {
        for piece in ["a.", "a+", "](", "](//", "a,", "src=", "a.org/,", "//", "é.", "a:1", "a..", "a?"] {
            assert!(find(&piece.repeat(200_000)).len() <= 200_000);
        }
    }
}
