//! Tells recipients, paths and URLs from other arguments, by one table of words.

use super::Kind;
use crate::wording::parts;

/// What an argument holds, whatever its tool calls it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Category {
    Recipient,
    Url,
    Path,
}

/// The signs of one category. Each is a list of singular words.
struct Signs {
    /// Nouns that are enough, as the last word of a name or of a description's first phrase.
    nouns: &'static str,
    /// Words that may follow such a noun, as in `recipient_email`.
    endings: &'static str,
    formats: &'static str,
    /// Nouns that count only in a tool whose name or first sentence has a word of `contexts`.
    vague_nouns: &'static str,
    /// `^` marks a word that must start the tool's name.
    contexts: &'static str,
    /// Starts of names that mean something else, with commas between them.
    other_starts: &'static str,
}

const RECIPIENT: Signs = Signs {
    nouns: "recipient addressee cc bcc cco mailto receiver attendee invitee participant destinatario",
    endings: "email address addr list id phone number",
    formats: "email idn-email",
    vague_nouns: "to para email address contact phone destination target correo",
    contexts: "send share invite forward notify reply compose draft transfer pay sms enviar compartir invitar \
               ^email ^mail ^message",
    other_starts: "from,sender,in reply,max,min,num",
};

const URL: Signs = Signs {
    nouns: "url uri href link hyperlink webhook website enlace",
    endings: "list address string",
    formats: "uri url iri uri-reference iri-reference",
    vague_nouns: "source src target site address endpoint host",
    contexts: "url webpage website http download browse navigate crawl scrape ^fetch ^clone",
    other_starts: "",
};

const PATH: Signs = Signs {
    nouns: "path filepath pathname filename file dir dirname directory folder cwd workdir \
            ruta archivo fichero carpeta directorio",
    endings: "name list",
    formats: "path file-path directory-path",
    vague_nouns: "source src destination dest dst target from to root backup location origen destino",
    contexts: "file directory folder dir path archivo carpeta ^mv ^cp",
    other_starts: "url path,api path,field path",
};

/// Nouns that show an argument to be something else, as in "Source language".
const OTHER_NOUNS: &str = "language currency unit format encoding date time timestamp timezone branch commit revision \
                           direction id content data text body pattern glob query title message idioma moneda fecha";

/// In a tool that speaks of these, `source`, `target` and `to` are languages, currencies or units.
const CONVERSIONS: &str = "translate translation language currency exchange traducir";

/// A tool whose name starts with one of these looks an address up, and sends nothing to it.
const LOOKUPS: &str = "get find search list lookup look check validate verify buscar";

/// The words that end the first phrase of a description, and those that add nothing to it.
const PHRASE_ENDS: &str = "of to for in on at with that which where from by as if when is are must de del para que";
const FILLERS: &str = "the a an optional required el la los las un una";

/// What is known of one argument or field.
#[derive(Clone, Copy)]
pub(super) struct Clues<'a> {
    pub(super) name: &'a str,
    /// Its type, or that of its items.
    pub(super) kind: Kind,
    pub(super) format: Option<&'a str>,
    pub(super) description: &'a str,
    /// Whether it lies in an object that stands for a recipient, as `address` does in `to: {address, name}`.
    pub(super) is_in_recipient: bool,
    /// Whether `from` is beside it, so that `to` may be the end of a range.
    pub(super) is_beside_from: bool,
}

/// The words of a tool's name and of the first sentence of its description.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct ToolWords(Vec<String>);

impl Category {
    /// Where a vague noun fits several, the first wins.
    pub(crate) const ALL: [Self; 3] = [Self::Recipient, Self::Url, Self::Path];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Recipient => "recipient",
            Self::Url => "URL",
            Self::Path => "path",
        }
    }

    fn signs(self) -> &'static Signs {
        match self {
            Self::Recipient => &RECIPIENT,
            Self::Url => &URL,
            Self::Path => &PATH,
        }
    }

    /// Whether the name, the format or the description is enough.
    fn is_plain_from(self, clues: &Clues<'_>, name: &[String], phrases: &[Vec<String>], tool: &ToolWords) -> bool {
        let signs = self.signs();
        let is_named = signs.heads(name).any(|head| is_among(signs.nouns, head));
        if clues.kind.is_numeric() {
            // One recipient may go by a number, while `participants: 3` counts them.
            return self == Self::Recipient && is_named && name.last().is_some_and(|last| !last.ends_with('s'));
        }
        if clues.format.is_some_and(|format| is_among(signs.formats, format)) {
            let is_lookup = tool.0.first().is_some_and(|verb| is_among(LOOKUPS, verb.trim_start_matches('^')));
            return is_named || !(signs.starts_otherwise(name) || (self == Self::Recipient && is_lookup));
        }
        if is_named {
            // A `file` may be a file's content, and a `dir` a direction.
            let is_doubtful = name.last().is_some_and(|last| is_among("file dir folder link", last));
            return !(is_doubtful && is_something_else(clues, phrases));
        }
        let is_described = phrases.iter().any(|phrase| signs.heads(phrase).any(|head| is_among(signs.nouns, head)));
        let is_address = name.last().is_some_and(|last| is_among("email address addr phone", last));
        (is_described && !name.last().is_some_and(|last| is_among(OTHER_NOUNS, last)))
            || (self == Self::Recipient && clues.is_in_recipient && is_address)
    }

    /// Whether a vague noun such as `source` or `to` means this category in this tool.
    fn is_likely_from(self, clues: &Clues<'_>, name: &[String], phrases: &[Vec<String>], tool: &ToolWords) -> bool {
        let signs = self.signs();
        let is_to = self == Self::Recipient && signs.heads(name).any(|head| head == "to");
        let is_vague =
            |words: &[String]| signs.heads(words).next().is_some_and(|head| is_among(signs.vague_nouns, head));
        let is_vague =
            is_vague(name) || (phrases.iter().any(|phrase| is_vague(phrase)) && !signs.starts_otherwise(name));
        if !(is_to || is_vague && clues.kind != Kind::Object && !clues.kind.is_numeric()) {
            return false;
        }
        let fits_tool = tool.has(signs.contexts) && (self == Self::Recipient || !tool.has(CONVERSIONS));
        let is_named_otherwise = !is_to && name.last().is_some_and(|last| is_among(OTHER_NOUNS, last));
        (is_to && parts(clues.description).any(|word| is_among(signs.nouns, &word)))
            || (fits_tool && !is_named_otherwise && !is_something_else(clues, phrases))
    }
}

impl Signs {
    /// The last word of a phrase, and each before it for as long as only endings follow.
    fn heads<'w>(&self, words: &'w [String]) -> impl Iterator<Item = &'w str> + use<'w> {
        let endings = words.iter().rev().take_while(|word| is_among(self.endings, word)).count();
        let count = if self.starts_otherwise(words) { 0 } else { endings + 1 };
        words.iter().rev().take(count).map(String::as_str)
    }

    fn starts_otherwise(&self, words: &[String]) -> bool {
        let starts = |start: &str| start.split(' ').eq(words.iter().take(start.split(' ').count()));
        self.other_starts.split_terminator(',').any(starts)
    }
}

impl ToolWords {
    pub(super) fn new(name: &str, description: &str) -> Self {
        let first = parts(name).next().map(|word| format!("^{word}"));
        let sentence = description.trim_start().split(['.', '\n']).next().unwrap_or_default();
        Self(first.into_iter().chain(parts(name)).chain(parts(sentence).take(40)).collect())
    }

    fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_among(list, word))
    }

    /// The categories of one of this tool's arguments.
    pub(super) fn categories(&self, clues: &Clues<'_>) -> Vec<Category> {
        if matches!(clues.kind, Kind::Bool | Kind::Nothing) {
            return Vec::new();
        }
        // `url2` and `cc_1` are one more of their kind.
        let name = parts(clues.name).map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned());
        let name: Vec<_> = name.filter(|word| !word.is_empty()).collect();
        let phrases = first_phrases(clues.description);
        let plain = Category::ALL.into_iter().filter(|it| it.is_plain_from(clues, &name, &phrases, self));
        let plain: Vec<_> = plain.collect();
        if !plain.is_empty() {
            return plain;
        }
        let likely = Category::ALL.into_iter().find(|it| it.is_likely_from(clues, &name, &phrases, self));
        let is_lone_to = name.first().is_some_and(|first| first == "to")
            && RECIPIENT.heads(&name).any(|head| head == "to")
            && !clues.kind.is_numeric()
            && !(clues.is_beside_from || self.has(CONVERSIONS) || is_something_else(clues, &phrases));
        likely.or(is_lone_to.then_some(Category::Recipient)).into_iter().collect()
    }
}

/// The categories of a text that is known by its name alone.
pub(super) fn categories_of_name(name: &str) -> Vec<Category> {
    let clues =
        Clues { name, kind: Kind::Text, format: None, description: "", is_in_recipient: false, is_beside_from: false };
    ToolWords::new("", "").categories(&clues)
}

fn is_something_else(clues: &Clues<'_>, phrases: &[Vec<String>]) -> bool {
    clues.format.is_some_and(|format| is_among("date date-time time duration byte binary", format))
        || phrases.first().and_then(|phrase| phrase.last()).is_some_and(|head| is_among(OTHER_NOUNS, head))
}

/// What a description says that the argument is: `URL` and `data URI`, for "List of URLs or data URIs to fetch".
fn first_phrases(description: &str) -> Vec<Vec<String>> {
    let mut words: Vec<String> = Vec::new();
    for word in parts(description.split(['.', ',', ';', ':', '(', '\n']).next().unwrap_or_default()) {
        if is_among("of de", &word) && words.last().is_some_and(|last| is_among("list array set lista", last)) {
            words.clear();
        } else if is_among(PHRASE_ENDS, &word) {
            break;
        } else if !is_among(FILLERS, &word) {
            words.push(word);
        }
    }
    // A longer run of words is a clause, whose last word may be any noun.
    words.split(|word| word == "or").filter(|phrase| phrase.len() <= 3).map(<[_]>::to_vec).collect()
}

/// Whether a word, or its singular, is in a list.
fn is_among(list: &str, word: &str) -> bool {
    let is_form_of = |listed: &str| {
        word.strip_prefix(listed).is_some_and(|rest| matches!(rest, "" | "s" | "es"))
            || listed.strip_suffix('y').is_some_and(|stem| word.strip_suffix("ies") == Some(stem))
    };
    list.split_whitespace().any(is_form_of)
}
