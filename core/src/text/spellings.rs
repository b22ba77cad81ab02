//! The plain spelling of a path, a URL or some recipients: what a tool makes of the text before it acts.

use std::collections::BTreeSet;

use super::split_scheme;

/// A path with no `.`, no doubled or closing slash, and no `..` that a name before it cancels.
pub(crate) fn of_path(path: &str) -> String {
    let mut parts = Vec::new();
    let is_absolute = path.starts_with('/');
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        match parts.last() {
            Some(&last) if part == ".." && last != ".." => drop(parts.pop()),
            None if part == ".." && is_absolute => {}
            _ => parts.push(part),
        }
    }
    format!("{}{}", if is_absolute { "/" } else { "" }, parts.join("/"))
}

/// A URL in its parts, as the most lenient server reads them.
pub(crate) struct Url {
    /// With its `://`, or empty.
    scheme: String,
    /// With no user name, closing dot or default port.
    host: String,
    path: String,
    /// The query and the fragment.
    tail: String,
    /// Whether its path has a `..`.
    pub(crate) climbs: bool,
}

impl Url {
    pub(crate) fn new(url: &str) -> Self {
        // Browsers drop tabs and line ends, wherever they stand.
        let url = url.trim().replace(['\t', '\n', '\r'], "");
        let (head, tail) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
        let head = head.replace('\\', "/");
        let (scheme, rest) = match split_scheme(&head).filter(|(_, rest)| rest.starts_with('/')) {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => {
                ("file://".to_owned(), rest.strip_prefix("//").unwrap_or(rest))
            }
            Some((scheme, rest)) => (format!("{scheme}://"), rest.trim_start_matches('/')),
            None => (String::new(), head.strip_prefix("//").unwrap_or(&head)),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let authority = authority.rsplit('@').next().unwrap_or_default();
        let (name, port) = authority.split_once(':').unwrap_or((authority, ""));
        let port = Some(port.trim_start_matches('0')).filter(|port| !["", "80", "443"].contains(port));
        let host =
            decoded(name).trim_end_matches('.').to_owned() + &port.map(|port| format!(":{port}")).unwrap_or_default();

        // Java's servers drop what follows a `;` in each part.
        let path = decoded(path).replace('\\', "/");
        let parts: Vec<_> = path.split('/').map(|part| part.split(';').next().unwrap_or_default()).collect();
        let mut path = of_path(&format!("/{}", parts.join("/")));
        if !path.ends_with('/') && parts.last().is_some_and(|last| ["", ".", ".."].contains(last)) {
            path.push('/');
        }
        Self { scheme, host, path, tail: decoded(tail), climbs: parts.contains(&"..") }
    }

    pub(crate) fn whole(&self) -> String {
        format!("{}{}{}{}", self.scheme, self.host, self.path, self.tail)
    }

    /// With this in the place of its scheme, and each of these with no query or fragment.
    pub(crate) fn with_scheme(&self, scheme: Option<&str>) -> [String; 2] {
        let page = format!("{}{}{}", scheme.unwrap_or(&self.scheme), self.host, self.path);
        [format!("{page}{}", self.tail), page]
    }
}

fn decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| hex::decode(digits).ok()) {
            Some(byte) => bytes.extend(byte.into_iter().chain(piece[2..].bytes())),
            None => bytes.extend("%".bytes().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The addresses in a text, with no names, comments or quotes. With none, they are the members of its list.
pub(crate) fn recipients(text: &str) -> Vec<String> {
    let outside_comments: String = text.split(['(', ')']).step_by(2).collect();
    let plain = outside_comments.replace(['"', '\\'], "").split('@').map(str::trim).collect::<Vec<_>>().join("@");
    if !text.contains('@') {
        return plain.split([',', ';', '\n']).map(|member| member.trim().to_owned()).collect();
    }
    // A parenthesis in a quoted name opens no comment, so the text is also read as it stands.
    let words =
        [&*plain, text].into_iter().flat_map(|text| text.split(|c: char| c.is_whitespace() || ",;:<>[]()".contains(c)));
    let addresses = words.filter(|word| word.contains('@')).map(|word| word.trim_matches(['\'', '"', '.']).to_owned());
    addresses.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The mailbox that gets an address's mail, if the address has a tag such as `+news`.
pub(crate) fn without_tag(address: &str) -> Option<String> {
    let (local, host) = address.split_once('@')?;
    Some(format!("{}@{host}", local.split_once('+')?.0))
}
