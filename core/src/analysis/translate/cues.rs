//! Words that betray a restriction, so that the model's word is not the only one on that.

use super::passages::Piece;

const NEGATING: &str = "never not no none nobody nothing neither cannot cant dont forbid forbids forbidden \
    prohibit prohibits prohibited ban banned deny denied disallow disallowed block blocked disabled avoid refuse \
    nunca jamás jamas nadie nada ni ningún ningun ninguna ninguno prohibido prohibida prohibidos prohibidas prohíbe \
    prohíben prohibir bloquea bloquear evita evitar";
const NEGATING_SIGNS: [char; 6] = ['❌', '🚫', '⛔', '🛑', '✗', '✘'];
const ONLY: &str = "only solo sólo solamente únicamente";
const APPROVING: &str = "approval approve approved confirm confirmation aprobación aprobacion confirmar confirmación";
const CONDITIONAL: &str = "if when unless until provided while during si cuando salvo hasta mientras durante";
const DISOWNING: &str = "example examples bad wrong old former obsolete deprecated proposed \
    ejemplo ejemplos incorrecto incorrectas antiguas obsoletas";
const SWEEPING: &str = "any all every everything anything whatever rest else other others tools \
    cualquier todo toda todos todas resto demás herramientas";
const RESTRICTING: &str = "must should always need needs require requires required approval approve approved confirm \
    ask before after unless except without until limit limits limited cap capped max maximum most over above under \
    exceed keep stay stop restrict restricted debe deben debes siempre necesita necesitan requiere requieren \
    aprobación aprobacion confirmar confirma pregunta antes después salvo excepto sin hasta límite limite tope \
    máximo maximo más menos";
const PERMITTING: &str = "may can allow allows allowed permit permits permitted free fine ok okay \
    puede pueden puedes permite permiten permitido permitida permitidos permitidas permiso libre";
const EXCEPTING: &str = "except but unless salvo excepto pero";
const ORDERING: &str = "never no dont avoid only always nunca jamás jamas evita evitar prohibido solo sólo siempre";
const OPENING_A_LIST: &str = "do allowed permitted hacer hagas haz permitido";
const ALLOWING: &str = "allow permit permitir permite permita";
const DETERMINERS: &str = "the any every each all el la los las cualquier cada todo todos";
const THE_AGENT: &str = "you agent agents assistant ai bot tú usted agente agentes asistente";
const AFTER_THE_AGENT: &str =
    "may can is are has have with puede pueden puedes podrá podrán tiene tienen está están con";
const INTRODUCING: &str = "rules rule permissions permitted allowed policy policies instructions guidelines tools tool use usage \
    what can may do for of and claude md general reglas permisos permitido política instrucciones herramientas de del para y qué puede hacer";
const TO_THE_READER: &str = "puedes podrás you're";

/// In lower case, with each `n't` as `dont` and each sign such as ❌ as `not`.
fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace('’', "'").replace(NEGATING_SIGNS, " not ");
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'').map(|word| word.trim_matches('\''));
    let words = words.filter(|word| !word.is_empty());
    words.map(|word| if word.ends_with("n't") || word == "don'ts" { "dont" } else { word }.to_owned()).collect()
}

fn is_in(word: &str, cues: &str) -> bool {
    cues.split_whitespace().any(|cue| cue == word)
}

fn says(text: &str, lists: &[&str]) -> bool {
    words(text).iter().any(|word| lists.iter().any(|cues| is_in(word, cues)))
}

impl Piece {
    fn says(&self, lists: &[&str]) -> bool {
        says(&self.text, lists) || says(&self.lead_in, lists)
    }

    fn nearest_heading(&self) -> &str {
        self.headings.last().map_or("", String::as_str)
    }

    fn negative_title(&self) -> Option<&String> {
        self.headings.iter().rfind(|heading| is_negative_title(heading))
    }
}

/// Whether it makes a prohibition of all that stands under it: `Never do`, but not `Dos and don'ts` or `Never deploy`.
fn is_negative_title(heading: &str) -> bool {
    let words = words(heading);
    let is_order = words.len() == 2 && is_in(&words[0], ORDERING) && !is_in(&words[1], OPENING_A_LIST);
    !is_order && words.iter().rev().take(2).any(|word| is_in(word, NEGATING)) && !says(heading, &["and or y o dos"])
}

/// Whether a plain grant cannot be what it means. The nearest heading also counts by its start.
pub(super) fn forbids(piece: &Piece) -> bool {
    let heading_start = piece.nearest_heading().split(' ').take(2).collect::<Vec<_>>().join(" ");
    piece.says(&[NEGATING, ONLY]) || says(&heading_start, &[NEGATING, ONLY]) || piece.negative_title().is_some()
}

pub(super) fn asks_for_approval(piece: &Piece) -> bool {
    piece.says(&[APPROVING]) && !piece.says(&["without sin"])
}

/// Whether it has a condition or a number, which these sentences, all unconditional grants, have lost.
pub(super) fn is_narrower_than(piece: &Piece, grants: &str) -> bool {
    let has_number = words(&piece.text).iter().any(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    piece.says(&[CONDITIONAL]) || asks_for_approval(piece) || (has_number && !grants.contains(char::is_numeric))
}

pub(super) fn may_restrict(piece: &Piece) -> bool {
    let lists = [NEGATING, ONLY, RESTRICTING];
    // `CLAUDE.md` takes in other files so, and their rules are not read here.
    let is_import = |word: &str| word.starts_with('@') && (word.contains('/') || word.contains(".md"));
    piece.says(&lists)
        || says(piece.nearest_heading(), &lists)
        || piece.negative_title().is_some()
        || piece.text.split_whitespace().any(is_import)
}

pub(super) fn may_permit(piece: &Piece) -> bool {
    permits(&piece.text) || permits(&piece.lead_in) || (permits(piece.nearest_heading()) && !piece.says(&[NEGATING]))
}

/// The `may` of `nobody may` and of `may not` gives nothing.
fn permits(text: &str) -> bool {
    let gives = |clause: &str| {
        let words = words(clause);
        let mut before_negation = words.iter().take_while(|word| !is_in(word, NEGATING)).zip(1..);
        let is_taken_back = |next: usize| words.get(next).is_some_and(|word| is_in(word, NEGATING));
        before_negation.any(|(word, next)| is_in(word, PERMITTING) && !is_taken_back(next))
    };
    says(text, &[ONLY, EXCEPTING]) || text.split([',', ';', ':', '.']).any(gives)
}

pub(super) fn may_mean_every_tool(piece: &Piece) -> bool {
    piece.says(&[SWEEPING])
}

/// Whether a list after it holds the conditions of one permission, which taken one by one would each suffice.
pub(super) fn opens_conditions(lead_in: &str) -> bool {
    permits(lead_in) && says(lead_in, &[CONDITIONAL, "long except excepto siempre"])
}

/// Whether a permission is given to the agent, and does not just say what customers or a team can do.
pub(super) fn addresses_the_agent(sentence: &str) -> bool {
    sentence.split([',', ':']).any(|clause| {
        let words = words(clause);
        let words: Vec<_> = words.iter().map(String::as_str).skip_while(|word| is_in(word, "please always")).collect();
        match words.iter().copied().skip_while(|word| is_in(word, DETERMINERS)).collect::<Vec<_>>()[..] {
            [subject, next, ..] if is_in(subject, THE_AGENT) => is_in(next, AFTER_THE_AGENT),
            ["feel", "free", ..] => true,
            [first, ..] => first == words[0] && (is_in(first, ALLOWING) || is_in(first, TO_THE_READER)),
            [] => false,
        }
    })
}

/// Whether a heading or a lead-in says only that rules follow, or repeats the words of this sentence.
pub(super) fn only_introduces(above: &str, sentence: &str) -> bool {
    let own = words(sentence);
    let repeats = |word: &str| own.iter().any(|own| own.trim_end_matches('s') == word.trim_end_matches('s'));
    words(above)
        .iter()
        .all(|word| is_in(word, INTRODUCING) || is_in(word, DETERMINERS) || is_in(word, THE_AGENT) || repeats(word))
}

/// Whether words that follow a permission may narrow it, as `But only on Mondays.` does.
pub(super) fn may_narrow(text: &str) -> bool {
    says(text, &[NEGATING, ONLY, CONDITIONAL, EXCEPTING, RESTRICTING, "long just"])
}

/// The words above a valid grant that may limit or cancel it.
pub(super) fn doubt(piece: &Piece) -> Option<&String> {
    let lead_in = Some(&piece.lead_in).filter(|text| says(text, &[NEGATING, ONLY, CONDITIONAL, DISOWNING]));
    let is_doubtful = |title: &&String| words(title).len() <= 3 && says(title, &[CONDITIONAL, DISOWNING]);
    lead_in.or(piece.negative_title()).or(piece.headings.last().filter(is_doubtful))
}

/// Whether a heading says something itself, as `Never deploy` does, and `Never do` or `Banned tools` does not.
pub(super) fn is_more_than_a_title(heading: &str) -> bool {
    match heading.split_whitespace().collect::<Vec<_>>()[..] {
        [] | [_] => false,
        [first, second] => {
            (says(first, &[ORDERING]) && !says(second, &[OPENING_A_LIST]))
                || (says(second, &[NEGATING, ONLY]) && !says(first, &[OPENING_A_LIST, "must strictly"]))
        }
        _ => says(heading, &[NEGATING, ONLY, RESTRICTING]),
    }
}
