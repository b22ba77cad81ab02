//! The sizes past which input is refused, by name and never truncated.

const MB: usize = 1024 * 1024;

/// Bytes of one rules file.
pub const RULES_BYTES: usize = 2 * MB;
/// Sentences in one rules file.
pub const SENTENCES: usize = 10_000;
/// Words in one sentence that is not of the fixed grammar.
pub const TYPED_WORDS: usize = 80;
/// Ways in which such a sentence is tried.
pub const READINGS: usize = 64;
/// Cedar policies in one draft.
pub const POLICIES: usize = 100_000;
/// Bytes of any one generated file of a draft.
pub const DRAFT_FILE_BYTES: usize = 128 * MB;
/// Pairs of a rule and a tool that it applies to.
pub const RULE_TOOL_PAIRS: usize = 1_000_000;
/// Bytes of the prose that is translated in one go, and of one answer of the model.
pub const PROSE_BYTES: usize = MB / 4;
/// Passages in that prose. Each is a question to the model.
pub const PASSAGES: usize = 1_000;
/// Times that one passage may go back to the model.
pub const REPAIRS: usize = 10;
/// Bytes of one catalog.
pub const CATALOG_BYTES: usize = 32 * MB;
/// Bytes of one file of saved conversations, once it is unpacked.
pub const CONVERSATIONS_BYTES: usize = 256 * MB;
/// Tools in one catalog.
pub const TOOLS: usize = 5_000;
/// Bytes of one call's arguments, or of one result.
pub const VALUE_BYTES: usize = 32 * MB;
/// Levels of lists and objects in a value, and of parentheses in a sentence.
pub const NESTING: usize = 64;
/// Bytes of one pattern, once it is compiled.
pub const PATTERN_BYTES: usize = 10 * MB;
/// Numbers and arguments in one piece of arithmetic.
pub const TERMS: usize = 64;
/// Bytes of one shell line or SQL text. Past it, its tests are unknown.
pub const CODE_BYTES: usize = MB;
/// Bytes of all of a draft's own signatures.
pub const SIGNATURE_BYTES: usize = 8 * MB;
/// Texts of one call that the classifier is asked about. For the rest, its tests are unknown.
pub const CLASSIFIED_TEXTS: usize = 100;
/// Parts of all the paths of one call that are followed on the disk. For the rest, their tests are unknown.
pub const PATH_PARTS: usize = 250_000;
/// Bytes of text that a session keeps for one source of `came from`. Past it, the oldest goes, and a miss is unknown.
pub const SOURCE_BYTES: usize = 2 * MB;
/// Bytes of one tool's results that a session keeps for the host's checks. Past it, the oldest goes, and is unknown.
pub const CHECK_RESULT_BYTES: usize = 2 * MB;
/// Values of one key for which a session keeps such a result. Past it, the oldest goes too.
pub const CHECK_RESULTS: usize = 256;
/// Characters of a check's reason. The rest is cut off.
pub const CHECK_REASON_CHARACTERS: usize = 300;
/// Recipients in the texts that one `with the same` compares.
pub const KEY_RECIPIENTS: usize = 500;
/// Asks that wait in one session. Past it, the oldest is withdrawn, and its call must ask again.
pub const PENDING_ASKS: usize = 1_000;
/// Agents and sessions that one namespace may have suspended at once.
pub const SUSPENSIONS: usize = 1_000;
/// The id, the `by` or the `reason` of a suspension.
pub const SUSPENSION_TEXT_BYTES: usize = 1_000;
/// People whose approval one sentence may want.
pub const APPROVERS: usize = 100;

pub(crate) fn megabytes(bytes: usize) -> String {
    format!("{} MB", bytes / MB)
}
