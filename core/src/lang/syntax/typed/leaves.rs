//! The kinds of single word that a typed phrase can ask for, such as `{a_figure}`.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::calendar::Moment;
use crate::lang::syntax::language::Language;
use crate::lang::syntax::lexer::{Token, TokenKind, fold};
use crate::wording::lists;

/// The nouns that name a role with no word such as `role` beside them, in the singular.
const ROLE_NOUNS: [&str; 2] = [
    "admin administrator sysadmin superuser manager supervisor director lead owner maintainer developer engineer \
     operator analyst auditor accountant bookkeeper controller treasurer cashier teller clerk intern trainee \
     apprentice contractor freelancer consultant vendor guest visitor viewer reader editor author writer reviewer \
     approver moderator contributor collaborator member employee volunteer assistant secretary receptionist \
     recruiter dba sre devops ops support finance billing sales marketing legal compliance security hr payroll \
     accounting engineering procurement qa tester designer architect researcher scientist doctor physician nurse \
     pharmacist clinician therapist surgeon teacher instructor professor student tutor principal librarian parent \
     child kid adult resident tenant landlord trader broker advisor adviser banker underwriter adjuster dispatcher \
     driver courier technician planner coordinator officer lawyer attorney paralegal counsel executive founder ceo \
     cfo cto ciso vp partner rep representative salesperson buyer merchant seller customer client patient caregiver \
     concierge publisher curator on-call oncall responder steward temp marketer copywriter picker packer counselor \
     registrar aide stylist paramedic trainer coach investigator inspector mechanic producer waiter reporter \
     journalist leasing caseworker organizer scheduler",
    "admin administrador administradora gerente supervisor supervisora director directora jefe jefa líder dueño \
     dueña propietario responsable encargado encargada coordinador coordinadora mantenedor desarrollador programador \
     ingeniero operador operario analista auditor contador contadora contable tesorero cajero becario pasante \
     practicante aprendiz contratista consultor proveedor invitado visitante lector editor autor revisor moderador \
     colaborador miembro empleado voluntario asistente auxiliar secretario recepcionista reclutador soporte finanzas \
     facturación ventas marketing legal cumplimiento seguridad rrhh contabilidad tesorería compras médico doctor \
     enfermero enfermera farmacéutico profesor docente maestro alumno estudiante tutor padre niño adulto residente \
     inquilino corredor asesor ejecutivo perito repartidor conductor técnico abogado socio vendedor comercial \
     comprador cliente paciente dba sre administrativo externo gestor liquidador bodeguero despachador mozo cocinero \
     redactor oficial",
];

/// The words that make another role of a role noun, as in `compliance officer`.
const RANKS: &str = "privacy senior junior team shift tech compliance finance security sales support risk account \
    project product store warehouse hr office release billing claims portfolio data site";

const FIGURES: [&str; 2] = [
    "zero=0 one=1 two=2 three=3 four=4 five=5 six=6 seven=7 eight=8 nine=9 ten=10 eleven=11 twelve=12 fifteen=15 \
     twenty=20 thirty=30 forty=40 fifty=50 sixty=60 ninety=90",
    "cero=0 uno=1 dos=2 tres=3 cuatro=4 cinco=5 seis=6 siete=7 ocho=8 nueve=9 diez=10 doce=12 quince=15 veinte=20 \
     treinta=30 cuarenta=40 cincuenta=50 sesenta=60 noventa=90 cien=100 quinientos=500 mil=1000",
];

/// Words that count only in some phrases, as `once` and the Spanish `un` do.
const OTHER_FIGURES: &str = "once=1 twice=2 thrice=3 un=1 una=1";

const DAYS: [&str; 7] = [
    "monday mondays mon lunes",
    "tuesday tuesdays tue tues martes",
    "wednesday wednesdays wed miercoles",
    "thursday thursdays thu thur thurs jueves",
    "friday fridays fri viernes",
    "saturday saturdays sat sabado sabados",
    "sunday sundays sun domingo domingos",
];

const MONTHS: [&str; 12] = [
    "january jan enero",
    "february feb febrero",
    "march mar marzo",
    "april apr abril",
    "may mayo",
    "june jun junio",
    "july jul julio",
    "august aug agosto",
    "september sep sept septiembre",
    "october oct octubre",
    "november nov noviembre",
    "december dec diciembre",
];

/// Words that never name a role or an agent, though they can stand where one does.
const SMALL_WORDS: &str = "a an the any all no not is are be has have with for to of in on by if when and or may can \
    must only user users their its his her my your that this same new el la los las un una de del con para por si y \
    o es sea no que puede pueden solo";

pub(in crate::lang::syntax) type Test = fn(&Token<'_>, Language) -> bool;

/// What a word must be like to stand for the leaf of this name.
pub(in crate::lang::syntax) fn test(leaf: &str) -> Option<Test> {
    Some(match leaf {
        "a_word_in_quotes" => |token, _| token.kind == TokenKind::Quoted,
        "a_percentage" => |token, _| token.folded.ends_with('%'),
        "a_figure" => {
            |token, language| is_digits(&token.folded) || value_in(FIGURES[language as usize], &token.folded).is_some()
        }
        "a_repetition" => |token, _| ["once", "twice", "thrice"].contains(&&*token.folded),
        "a_one" => |token, _| ["un", "una"].contains(&&*token.folded),
        "an_hour" => |token, _| token.folded.parse().is_ok_and(|hour: u8| hour <= 24),
        "a_time" => |token, _| time(&token.folded).is_some(),
        "a_day" => |token, _| day(&token.folded).is_some(),
        "a_month" => |token, _| month(&token.folded).is_some(),
        "a_date" => |token, _| token.folded.len() == 10 && matches!(Moment::parse(token.text), Some(Moment::Day(_))),
        "a_zone" => |token, _| is_zone(token),
        "a_role_noun" => |token, language| role(token.text, language).is_some(),
        "a_rank" => |token, _| lists(RANKS, &token.folded),
        "a_participle" => {
            |token, _| token.folded.ends_with("ed") || ["sent", "written", "paid"].contains(&&*token.folded)
        }
        "a_gerund" => |token, _| token.folded.ends_with("ing"),
        "a_word" => |token, language| {
            let is_free = || !super::is_grammar(&token.folded, language) || role(token.text, language).is_some();
            token.kind == TokenKind::Quoted || (is_open_word(token) && is_free())
        },
        "a_proper_name" => |token, _| {
            let has_mark = token.text.contains(|c: char| c.is_ascii_digit() || "-.@".contains(c));
            token.kind == TokenKind::Quoted || (is_open_word(token) && has_mark)
        },
        _ => return None,
    })
}

fn is_open_word(token: &Token<'_>) -> bool {
    token.folded.starts_with(char::is_alphabetic) && !lists(SMALL_WORDS, &token.folded)
}

fn is_digits(word: &str) -> bool {
    let digits = word.trim_start_matches(['-', '−']);
    digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_digit() || ",.".contains(c))
        && (digits.matches('.').count() < 2 || digits.split('.').skip(1).all(|group| group.len() == 3))
}

fn value_in(table: &'static str, word: &str) -> Option<&'static str> {
    table.contains(word).then(|| table.split(' ').find_map(|entry| entry.strip_prefix(word)?.strip_prefix('=')))?
}

/// Whether a word is a number, a day, a month, a time or a role.
pub(crate) fn is_leaf(word: &str, language: Language) -> bool {
    figure(word, language).is_some()
        || day(word).or(month(word)).is_some()
        || time(word).is_some()
        || role(word, language).is_some()
}

/// The digits of a number that is written as a word.
pub(crate) fn figure(word: &str, language: Language) -> Option<&'static str> {
    value_in(FIGURES[language as usize], word).or_else(|| value_in(OTHER_FIGURES, word))
}

/// The hour and minute of `9:30` or `noon`.
pub(crate) fn time(word: &str) -> Option<(u8, u8)> {
    match word {
        "noon" | "midday" | "mediodia" => Some((12, 0)),
        "midnight" | "medianoche" => Some((0, 0)),
        _ => {
            let (hour, minute) = word.split_once([':', 'h']).filter(|(_, minute)| minute.len() == 2)?;
            Some((hour.parse().ok()?, minute.parse().ok()?))
        }
    }
}

/// The place of a day from Monday on.
pub(crate) fn day(word: &str) -> Option<usize> {
    DAYS.iter().position(|names| lists(names, word))
}

/// The number of a month.
pub(crate) fn month(word: &str) -> Option<usize> {
    MONTHS.iter().position(|names| lists(names, word)).map(|index| index + 1)
}

/// Abbreviations count too, so that the error for one says what to write.
fn is_zone(token: &Token<'_>) -> bool {
    let is_place = ["america/", "europe/", "asia/", "africa/", "australia/", "pacific/", "atlantic/", "utc", "gmt"];
    is_place.iter().any(|start| token.folded.starts_with(start))
        || ["EST", "EDT", "PST", "PDT", "CST", "CET", "CEST", "BST", "IST", "ET", "PT"].contains(&token.text)
}

/// The role that a noun names: `Managers` is `manager`.
pub(crate) fn role(noun: &str, language: Language) -> Option<&'static str> {
    static ROLES: LazyLock<[HashMap<String, &str>; 2]> = LazyLock::new(|| {
        let forms = |role| ["es", "s", ""].map(|ending| (fold(role) + ending, role));
        ROLE_NOUNS.map(|roles| roles.split(' ').flat_map(forms).chain([("children".to_owned(), "child")]).collect())
    });
    ROLES[language as usize].get(&fold(noun)).copied()
}
