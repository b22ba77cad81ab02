//! Finds the tables' phrases among a statement's pieces.
//!
//! A phrase is parts with spaces between them. A part is words or marks with `/` between them, of which any will do.
//! `NAME` stands for any name, `VALUE` for a name, a text or a number, and `(…)` for brackets with all that they hold.

use super::lexer::{Kind, Piece};

/// The longest `(…)`, in pieces, so that unclosed brackets take linear time.
const LONGEST_GROUP: usize = 200;

impl Piece {
    /// Whether it is outside quotes, and is one of these words or marks, which have spaces between them.
    pub(super) fn is_among(&self, list: &str) -> bool {
        self.is_code() && list.split_ascii_whitespace().any(|known| known == self.text)
    }

    pub(super) fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Name | Kind::Bracketed)
    }

    fn is_code(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Mark)
    }
}

/// How many pieces the phrase takes, if they start with it.
pub(super) fn length(phrase: &str, pieces: &[Piece]) -> Option<usize> {
    phrase.split(' ').try_fold(0, |at, part| {
        let piece = pieces.get(at)?;
        let fits = match part {
            "(…)" => return Some(at + group_length(&pieces[at..])?),
            "NAME" => piece.is_name(),
            "VALUE" => piece.kind != Kind::Mark,
            _ => piece.is_code() && part.split('/').any(|known| known == piece.text),
        };
        fits.then_some(at + 1)
    })
}

pub(super) fn starts(phrases: &[&str], pieces: &[Piece]) -> bool {
    phrases.iter().any(|phrase| length(phrase, pieces).is_some())
}

/// Whether one of the phrases starts at a word, anywhere.
pub(super) fn holds(phrases: &[&str], pieces: &[Piece]) -> bool {
    (0..pieces.len()).any(|at| pieces[at].kind == Kind::Word && starts(phrases, &pieces[at..]))
}

fn group_length(pieces: &[Piece]) -> Option<usize> {
    pieces.first().filter(|first| first.is_among("("))?;
    let mut depth = 0_usize;
    let closes = |piece: &Piece| {
        depth = depth + usize::from(piece.is_among("(")) - usize::from(piece.is_among(")"));
        depth == 0
    };
    Some(pieces.iter().take(LONGEST_GROUP).position(closes)? + 1)
}
