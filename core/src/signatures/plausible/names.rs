//! What a name says of its value: `DB_PASS` holds a password, and `nextPageToken` or `token_id` no secret.

use super::bytes::is_among;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A person may have chosen it, so it need not be random.
    Password,
    Token,
    /// An HTTP header, whose value may start with a scheme.
    Header,
}

const PASSWORDS: &str = "pass pwd pw dbpass sshpass storepass keypass requirepass bindpw rootpw contraseña contrasena";

/// After the word for a secret, these name something about it.
const ABOUT: &str = "id ids name names file path dir url uri endpoint type kind arn ref version address count length \
    size expires expiry expiration at time date updated changed fingerprint thumbprint digest checksum sha algorithm \
    alg prefix suffix format pattern regex regexp re chars env var header field label prompt error message policy hint mint \
    method mode provider domain host user username email uuid index class oid";

/// Before `token`, these name a place in a list, or something else that opens nothing.
const PUBLIC_TOKENS: &str = "page paging pagination next prev previous continuation continue cursor sync skip delta \
    resume start starting forward backward marker scroll after before offset batch idempotency idempotence \
    dedup deduplication cancellation publickey nextpage prevpage";

/// Before `key`, these make it a secret.
const SECRET_KEYS: &str = "api access secret private priv account encryption signing master license app application \
    auth client shared storage subscription hmac jwt service admin deploy role consumer";

/// Any other `…_KEY` in capitals is a secret, but for these.
const PUBLIC_KEYS: &str = "public pub publishable site cache idempotency partition sort primary foreign row object \
    gpg host routing project issue";

pub(super) fn kind_of(name: &[u8]) -> Option<Kind> {
    let words = words_of(name);
    let is_capitals = !name.iter().any(u8::is_ascii_lowercase);
    for (at, word) in words.iter().enumerate().rev() {
        let earlier = &words[..at];
        let previous = earlier.last().map_or("", String::as_str);
        // A name in one case may run its words together, as `PGPASSWORD` does.
        let qualifier = |end: &str| word.strip_suffix(end).map(|start| if start.is_empty() { previous } else { start });
        let is_password = ["password", "passwd", "passphrase", "passcode"].iter().any(|end| word.ends_with(end));
        if is_among(word, ABOUT) {
            return None;
        } else if is_password || is_among(word, PASSWORDS) {
            return Some(Kind::Password);
        } else if is_among(word, "authorization cookie") {
            return Some(Kind::Header);
        } else if let Some(qualifier) = qualifier("token") {
            let is_assembly = qualifier == "key" && earlier.iter().any(|word| word == "public");
            // Facebook's page token is a credential.
            let is_facebook = earlier.iter().any(|word| is_among(word, "fb facebook messenger"));
            // A setting such as `CURSOR_TOKEN` is named for its service.
            let public = if is_capitals { "page next continuation nextpage" } else { PUBLIC_TOKENS };
            let is_public = is_assembly || is_among(qualifier, public);
            return (is_facebook || !is_public).then_some(Kind::Token);
        } else if let Some(qualifier) = qualifier("key") {
            let is_setting = is_capitals && word == "key" && at > 0 && !is_among(qualifier, PUBLIC_KEYS);
            let is_joined = ["api", "secret", "access", "private"].iter().any(|end| qualifier.ends_with(end));
            let is_secret = is_setting || is_among(qualifier, SECRET_KEYS) || is_joined;
            let is_public = earlier.iter().any(|word| is_among(word, "publishable"));
            return (is_secret && !is_public).then_some(Kind::Token);
        } else if word.ends_with("secret") || is_among(word, "auth masterauth psk bearer credential credentials") {
            return Some(Kind::Token);
        }
    }
    None
}

/// Whether it can mean nothing else, unlike `passwordIcon` or a compiler's `pass`.
pub(super) fn is_only_password(name: &[u8]) -> bool {
    let small = name.to_ascii_lowercase();
    name.ends_with(b"_PASS") || ["password", "passwd", "passphrase"].iter().any(|end| small.ends_with(end.as_bytes()))
}

/// The words of a name in any of the usual cases, in small letters.
pub(super) fn words_of(name: &[u8]) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for letter in String::from_utf8_lossy(name).chars() {
        let starts_word = !previous.is_alphabetic() || (previous.is_lowercase() && letter.is_uppercase());
        match words.last_mut() {
            _ if !letter.is_alphabetic() => {}
            Some(word) if !starts_word => word.extend(letter.to_lowercase()),
            _ => words.push(letter.to_lowercase().collect()),
        }
        previous = letter;
    }
    words
}
