//! Valid sentences that cannot be what their passage means. The checks go by words, so they catch only plain cases.

use super::cues;
use super::passages::Piece;
use super::sentences::{Purpose, Sentence};

/// Why the model's sentences are refused, in words for the model.
pub(super) fn fault(piece: &Piece, sentences: &[Sentence]) -> Option<&'static str> {
    let has = |role| sentences.iter().any(|sentence| sentence.purpose == role);
    let grants = sentences.iter().any(|sentence| sentence.purpose.grants());
    let restricts = has(Purpose::Restricts) || has(Purpose::GrantsSome);
    let text = sentences.iter().map(|sentence| &*sentence.text).collect::<Vec<_>>().join("\n");
    let is_negative = cues::forbids(piece) || cues::asks_for_approval(piece);
    Some(if sentences.is_empty() || has(Purpose::EnforcesNothing) {
        "this enforces nothing: write a prohibition, an approval rule or a limit"
    } else if sentences.iter().any(is_description) {
        "these words say what somebody can do, and grant nothing: write a grant as the language has it"
    } else if cues::forbids(piece) && !restricts {
        "the passage forbids something, and these sentences forbid nothing"
    } else if grants && (piece.is_withdrawn || (is_negative && !cues::may_permit(piece))) {
        "the passage gives no permission: leave out the grant"
    } else if grants && !restricts && cues::is_narrower_than(piece, &text) {
        "the passage has a condition or a number, and these sentences have none"
    } else if sentences.iter().any(|sentence| sentence.grants_every_tool) && !cues::may_mean_every_tool(piece) {
        "the passage does not speak of every tool: name those that it permits"
    } else if text.split(|c: char| !c.is_alphabetic()).any(|word| mixes_alphabets(word) && !piece.text.contains(word)) {
        "a word mixes alphabets, so it is not the word that it looks like"
    } else {
        return None;
    })
}

/// Whether it reads as a grant, and may only describe, as `Customers can request refunds` does.
pub(super) fn is_description(sentence: &Sentence) -> bool {
    sentence.purpose.grants() && sentence.typed.as_deref().is_some_and(|words| !cues::addresses_the_agent(words))
}

/// Latin letters with Greek or Cyrillic ones.
fn mixes_alphabets(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii()) && word.contains(|c| ('\u{370}'..='\u{52f}').contains(&c))
}

/// Why a passage that is a valid grant as it stands is not kept.
pub(super) fn doubt(piece: &Piece, sentences: &[Sentence]) -> Option<String> {
    if !sentences.iter().any(|sentence| sentence.purpose.grants()) {
        return None;
    }
    if piece.is_withdrawn {
        return Some("it is a valid grant, but is commented out or struck through".to_owned());
    }
    cues::doubt(piece).map(|words| format!("it is a valid grant, but what stands above may limit it: {words}"))
}
