//! Fixed words that several patterns share, and what errors call a symbol.

use super::productions::Patterns;

/// A phrase's name, and its English and Spanish patterns.
#[rustfmt::skip]
pub(super) const PHRASES: &[(&str, Patterns, Patterns)] = &[
    // A line that starts with one of these can start a sentence, though the line above has no full stop.
    ("Opener", OPENERS, OPENERS),
    // A line that starts with two or more words of these never gives a name to the sentence above.
    ("Who", WHO, WHO),
    ("FullStop", &["."], &["."]),
    ("Name", &["{a_name}"], &["{a_name}"]),

    ("Agents",
        &["Any|every|each|the|an agent", "?all ?the Agents"],
        &["Cualquier|todo|toda|cada|el|la|un|una agente", "?todos|todas +Los|las agentes"]),
    ("NoAgent", &["No agent|agents"], &["Ningún|ninguna agente"]),
    ("OnlyAgents",
        &["Only ?the|an agents|agent"], &["Solo|solamente|únicamente +los|las|el|la|un|una agentes|agente"]),
    ("CallsTo",
        &["?the|all Calls to", "a|any|every|each call to"], &["?todas +Las|la|cada|toda llamadas|llamada a"]),
    ("Task", &["?the Task"], &["+La tarea"]),
    ("TotalOf", &["The total of"], &["El total de"]),
    ("NumberOfDifferent", &["The number of <Different> ?values ?of"], &["El número de valores <Different> de"]),
    ("NumberOf", &["the number of"], &["el número de"]),
    ("Different", &["different|distinct|unique"], &["distintos|distintas|diferentes"]),
    ("InCallsTo", &["in ?the calls to"], &["en +las llamadas a"]),
    ("TimesAreIn", &["?all Times are in", "the time zone is"], &["+Las horas están|son en|de", "la zona horaria es"]),
    ("Group", &["?the Group"], &["+El grupo"]),
    ("Class", &["?the Class"], &["+La clase"]),
    ("ResultsOf", &["?the Results|result of"], &["+Los|el resultados|resultado de"]),
    ("TextsOpener",
        &["<ResultsOf>", "?the prompts|replies"], &["<ResultsOf>", "?los mensajes del usuario", "?las respuestas"]),
    ("LabelsFollow", &["?the Labels follow"], &["+Las etiquetas se propagan por"]),
    ("ApprovalsLast", &["Approvals last", "an approval lasts"], &["+Las aprobaciones duran", "la|una aprobación dura"]),
    ("Guarantee", &["Guarantee"], &["Garantía"]),

    ("May", &["may|can"], &["puede|podrá", "pueden|podrán"]),
    ("MayNot",
        &["may|must|can|should|shall not|never", "cannot|can't|mustn't|shouldn't"],
        &["no|nunca pueden|puede|podrá|podrán|debe|deben"]),
    ("Call", &["call|use"], &["llamar a", "llamar !<To>", "usar|utilizar"]),
    ("To", &["to"], &["a"]),
    ("LimitedTo",
        &["is limited to", "are limited to"],
        &["se limita a", "se limitan a", "está|están limitado|limitada|limitados|limitadas a"]),
    ("AreLabelled", &["are|is labelled|labeled"], &["llevan|lleva|tienen|tiene la etiqueta"]),
    ("Sends", &["sends", "may|can send"], &["envía", "puede enviar"]),
    ("After", &["after"], &["tras", "después de"]),
    ("AnyTool", &["any|every tool", "all tools"], &["cualquier|toda herramienta", "todas las herramientas"]),

    ("If", &["when|if"], &["cuando|si"]),
    ("OnlyIf", &["only when|if"], &["solo|solamente|únicamente cuando|si"]),
    ("ExceptIf", &["unless", "except when|if"], &["salvo|excepto si|que|cuando", "a menos que"]),
    ("Whereby", &["where"], &["donde", "en las|los|la|el que"]),
    ("Open", &["("], &["("]),
    ("And", &["and"], &["y|e"]),
    ("Or", &["or"], &["o|u"]),

    ("Is", &["is|are"], &["es|sea|son|sean", "está|esté|están|estén"]),
    ("IsNot", &["is|are not", "isn't|aren't"], &["no es|sea|son|sean", "no está|esté|están|estén"]),
    ("DoesNot", &["does|do|did not", "doesn't|don't|didn't"], &["no"]),
    ("WasCalled", &["was called", "has been called"], &["se llamó a", "se ha|haya llamado a"]),
    ("WasNotCalled", &["was not|never called", "wasn't called", "has not been called"], &[]),
    ("Per", &["per|a|an|each|every"], &["por|al|cada", "por cada", "a la"]),
    ("AtLeast", &["at least"], &["al menos"]),
    ("Someone", &["someone|somebody", "a person", "<SomeoneElse>"], &["alguien", "una persona", "<SomeoneElse>"]),
    ("SomeoneElse", &["someone|somebody else", "another person"], &["otra persona", "alguien más"]),
    ("Recipient", &["recipient"], &["destinatario"]),
    ("TheUser", &["the user"], &["el|la|los|las usuario|usuaria"]),

    // These are parsed as names or values, since the catalog may give them another meaning.
    ("True", &["true"], &["verdadero|verdadera|true"]),
    ("False", &["false"], &["falso|falsa|false"]),
    ("IdAttribute", &["id"], &["id"]),
    ("TaskAttribute", &["task"], &["tarea|task"]),
    ("RoleAttribute", &["role|roles"], &["rol|roles|role"]),
];

const WHO: Patterns = &["<Agents>", "<NoAgent>", "<OnlyAgents>", "<CallsTo>"];
const OPENERS: Patterns = &[
    "<Who>",
    "<Task>",
    "<TotalOf>",
    "<NumberOf>",
    "<TimesAreIn>",
    "<Group>",
    "<Class>",
    "<TextsOpener>",
    "<LabelsFollow>",
    "<ApprovalsLast>",
    "<Guarantee>",
];

const PERIODS: [&str; 2] = [
    "`per session`, `per day`, `per 5 minutes`, `ever` or the like",
    "`por sesión`, `por día`, `cada 5 minutos`, `para siempre` or the like",
];

/// What an error says was expected where one of these symbols does not start, for English and Spanish.
pub(super) const DESCRIPTIONS: &[(&str, [&str; 2])] = &[
    ("Guaranteed", ["what is guaranteed"; 2]),
    ("FullStop", ["a full stop"; 2]),
    ("Tools", ["a tool"; 2]),
    ("Item", ["a tool"; 2]),
    ("Part", ["an argument"; 2]),
    ("Subject", ["an argument"; 2]),
    ("Many", ["an argument"; 2]),
    ("Reference", ["an argument"; 2]),
    ("Predicate", ["a test"; 2]),
    ("Operand", ["a value"; 2]),
    ("Factor", ["a number"; 2]),
    ("Source", ["a tool"; 2]),
    ("Headcount", ["a number of people"; 2]),
    ("Lasting", ["a length of time, such as `15 minutes`", "a length of time, such as `15 minutos`"]),
    ("Period", PERIODS),
    ("Window", PERIODS),
    (
        "Unit",
        ["`seconds`, `minutes`, `hours`, `days` or `weeks`", "`segundos`, `minutos`, `horas`, `días` or `semanas`"],
    ),
    (
        "Scan",
        [
            "`they match signature S` or `they are classified as K`",
            "`coinciden con la firma S` or `se clasifican como K`",
        ],
    ),
];
