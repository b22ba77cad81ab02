//! A program's arguments, split as `getopt` splits them.

use super::word::Word;

/// The options of a program that take a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Valued {
    pub(super) short: &'static str,
    /// Those whose value can only be attached, as in `-i.bak`.
    pub(super) attached: &'static str,
    /// Without their dashes, and parted by spaces.
    pub(super) long: &'static str,
}

pub(super) const fn valued(short: &'static str, long: &'static str) -> Valued {
    Valued { short, attached: "", long }
}

/// Whether an option takes a value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Nothing,
    /// Attached, or else the next word.
    Value,
    Attached,
}

/// What splitting must know of a program's options. Names come without their dashes.
pub(super) trait Syntax {
    fn takes(&self, name: &str, is_long: bool) -> Takes;

    /// Whether these letters after one dash are no bundle, as in `-auto-approve`.
    fn is_one_option(&self, _letters: &str) -> bool {
        false
    }
}

impl Syntax for Valued {
    fn takes(&self, name: &str, is_long: bool) -> Takes {
        match is_long {
            true if self.long.split(' ').any(|known| known == name) => Takes::Value,
            false if self.short.contains(name) => Takes::Value,
            false if self.attached.contains(name) => Takes::Attached,
            _ => Takes::Nothing,
        }
    }
}

#[derive(Default)]
pub(super) struct Options<'a> {
    pub(super) given: Vec<Given<'a>>,
    pub(super) operands: Vec<&'a Word>,
}

/// One option of a command.
pub(super) struct Given<'a> {
    /// Without its dashes.
    pub(super) name: &'a str,
    pub(super) is_long: bool,
    pub(super) value: Option<Word>,
    /// The index of its word.
    pub(super) at: usize,
    /// Whether its value is the next word.
    pub(super) is_value_apart: bool,
}

impl Given<'_> {
    pub(super) fn spelling(&self) -> String {
        format!("{}{}", if self.is_long { "--" } else { "-" }, self.name)
    }
}

impl<'a> Options<'a> {
    /// Options may follow operands.
    pub(super) fn anywhere(words: &'a [Word], syntax: impl Syntax) -> Self {
        Self::split(words, &syntax, false)
    }

    /// The first operand ends the options.
    pub(super) fn leading(words: &'a [Word], syntax: impl Syntax) -> Self {
        Self::split(words, &syntax, true)
    }

    fn split(words: &'a [Word], syntax: &dyn Syntax, stops: bool) -> Self {
        let (mut options, mut words) = (Self::default(), words.iter().enumerate());
        while let Some((at, word)) = words.next().filter(|(_, word)| word.text() != "--") {
            let Some(letters) = word.text().strip_prefix('-').filter(|letters| !letters.is_empty()) else {
                options.operands.push(word);
                if stops {
                    break;
                }
                continue;
            };
            let mut give = |name: &'a str, is_long: bool, attached: Option<&str>| {
                let takes_next = attached.is_none() && syntax.takes(name, is_long) == Takes::Value;
                let next = takes_next.then(|| words.next()).flatten().map(|(_, next)| next.clone());
                let is_value_apart = next.is_some();
                let value = attached.map(|value| word.with_text(value)).or(next);
                options.given.push(Given { name, is_long, value, at, is_value_apart });
            };
            let (name, attached) = letters.split_once('=').map_or((letters, None), |(name, value)| (name, Some(value)));
            if let Some(long) = name.strip_prefix('-') {
                give(long, true, attached);
            } else if syntax.is_one_option(name) {
                give(name, false, attached);
            } else {
                for (start, letter) in letters.char_indices() {
                    let (name, rest) = letters[start..].split_at(letter.len_utf8());
                    let takes = syntax.takes(name, false);
                    let is_attached = takes == Takes::Attached || (takes == Takes::Value && !rest.is_empty());
                    give(name, false, is_attached.then_some(rest));
                    if is_attached {
                        break;
                    }
                }
            }
        }
        options.operands.extend(words.map(|(_, word)| word));
        options
    }

    /// `names` are parted by spaces.
    pub(super) fn has(&self, names: &str) -> bool {
        self.given.iter().any(|given| names.split(' ').any(|name| name == given.name))
    }

    pub(super) fn values(&self, names: &str) -> Vec<Word> {
        let named = self.given.iter().filter(|given| names.split(' ').any(|name| name == given.name));
        named.filter_map(|given| given.value.clone()).collect()
    }

    pub(super) fn all_values(&self) -> impl Iterator<Item = &Word> {
        self.given.iter().filter_map(|given| given.value.as_ref())
    }
}
