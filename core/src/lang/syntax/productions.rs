//! The grammar: for each symbol, the forms that it can take and their patterns in English and Spanish.
//!
//! [`super::pattern`] has the notation. The printer uses the first pattern that fits a node. A form's children are in
//! the order of the slots of its row's first pattern; the row's other patterns may reorder slots or leave them out.

use super::tree::Form::{self, *};

pub(super) type Patterns = &'static [&'static str];
pub(super) type Production = (&'static str, Form, Patterns, Patterns);

#[rustfmt::skip]
pub(super) const SENTENCES: &[Production] = &[
    ("Statement", Inner, &["{Sentence}"], &["{Sentence}"]),
    ("Statement", Guarantee, &["Guarantee|garantía : {Guaranteed}"], &["Garantía|guarantee : {Guaranteed}"]),
    ("Guaranteed", Inner, &["{Sentence}"], &["{Sentence}"]),
    ("Guaranteed", NoLeak,
        &["no session <Sends> private data from {Tools} through {Tools} after untrusted text from {Tools} \
           {?WithoutApproval}"],
        &["ninguna sesión <Sends> datos privados de {Tools} mediante {Tools} <After> texto no confiable|fiable de \
           {Tools} {?WithoutApproval}"]),

    ("Sentence", Grant, GRANT, GRANT),
    ("Sentence", ExclusiveGrant, EXCLUSIVE_GRANT, EXCLUSIVE_GRANT),
    ("Sentence", Prohibition, PROHIBITION, PROHIBITION),
    ("Sentence", Approval,
        &["<CallsTo> {Tools} need|needs|require|requires approval {?Approvers} {?When} {?Unless}"],
        &["<CallsTo> {Tools} requieren|requiere|necesitan|necesita ?la aprobación {?Approvers} {?When} {?Unless}"]),
    ("Sentence", ApprovalsLast, &["<ApprovalsLast> ?for {Lasting}"], &["<ApprovalsLast> {Lasting}"]),
    ("Sentence", CallLimit,
        &["<CallsTo> {Tools} {?Same} {?LimitWhere} <LimitedTo:2> {a_number} ?calls|call|times|time {Period}",
          "<CallsTo> {Tools} {LimitWhere} {Same} <LimitedTo:2> {a_number} ?calls|call|times|time {Period}"],
        &["<CallsTo> {Tools} {?Same} {?LimitWhere} <LimitedTo:2> {a_number} ?llamadas|llamada|veces|vez {Period}"]),
    ("Sentence", TotalLimit,
        &["<TotalOf> {an_argument} <InCallsTo> {Tools} {?Same} {?LimitWhere} <LimitedTo> {a_number} {Period}"],
        &["<TotalOf> {an_argument} <InCallsTo> {Tools} {?Same} {?LimitWhere} <LimitedTo> {a_number} {Period}"]),
    ("Sentence", DifferentLimit,
        &["<NumberOfDifferent> {an_argument} <InCallsTo> {Tools} {?Same} {?LimitWhere} <LimitedTo> {a_number} {Period}"],
        &["<NumberOfDifferent> {an_argument} <InCallsTo> {Tools} {?Same} {?LimitWhere} <LimitedTo> {a_number} {Period}",
          "el número de {an_argument} <Different> <InCallsTo> {Tools} {?Same} {?LimitWhere} <LimitedTo> {a_number} \
           {Period}"]),
    ("Sentence", Zone, &["<TimesAreIn> {a_time_zone}"], &["<TimesAreIn> {a_time_zone}"]),
    ("Sentence", Scope,
        &["<Task> {the_task's_name} <LimitedTo> {Tools}"], &["<Task> {the_task's_name} <LimitedTo> {Tools}"]),
    ("Sentence", Group, &["<Group> {the_group's_name} <Is> {Tools}"], &["<Group> {the_group's_name} <Is> {Tools}"]),
    ("Sentence", Class,
        &["<Class> {the_class's_name} <Is> {a_description_in_quotes}"],
        &["<Class> {the_class's_name} <Is> {a_description_in_quotes}"]),
    ("Sentence", Synonym, &["{a_word_in_quotes} means {a_name}"], &["{a_word_in_quotes} significa {a_name}"]),
    ("Sentence", Carry,
        &["<LabelsFollow> {an_argument} from {Tools} to {Tools}"],
        &["<LabelsFollow> {an_argument} desde {Tools} hasta {Tools}"]),
    ("Sentence", Label,
        &["{Texts} <AreLabelled> {a_label} {?LabelWhen}"], &["{Texts} <AreLabelled> {a_label} {?LabelWhen}"]),
    ("Sentence", Withhold, &["{Texts} are|is withheld {WhenScan}"], &["{Texts} se bloquean|bloquea {WhenScan}"]),
    ("Sentence", Redact,
        &["{Texts} are|is redacted where|when {Scan}"], &["{Texts} se enmascaran|enmascara donde|cuando {Scan}"]),

    ("Roles", Inner, &["with ?the role|roles {a_role,RoleOr}"], &["con ?el|los rol|roles {a_role,RoleOr}"]),
    ("WithApproval", WithApproval, &["with approval {?Approvers}"], &["con ?la aprobación {?Approvers}"]),
    ("WithoutApproval", WithoutApproval, &["without approval {?Approvers}"], &["sin ?la aprobación {?Approvers}"]),
    ("Approvers", Approvers,
        &["from <?AtLeast> {Headcount} ?different|other people|person with {ApproverRoles}",
          "from <?AtLeast> {Headcount} ?different|other people|person",
          "from {ApproverRoles}", "from <Someone> with {ApproverRoles}", "from <SomeoneElse>"],
        &["de <?AtLeast> {Headcount} personas|persona ?distintas|diferentes con {ApproverRoles}",
          "de <?AtLeast> {Headcount} personas|persona ?distintas|diferentes",
          "de {ApproverRoles}", "de <Someone> con {ApproverRoles}", "de <SomeoneElse>"]),
    ("Headcount", Inner, &["!<Someone> {a_number}"], &["!<Someone> {a_number}"]),
    ("ApproverRoles", Inner,
        &["?the role|roles {a_role,ApproverOr}"], &["+el|los rol|roles {a_role,ApproverOr}"]),
    ("Lasting", Duration, &["{Count} {Unit}", "a|an|one {Unit}"], &["{Count} {Unit}", "un|una {Unit}"]),
    ("When", When, &["<If> {Condition}"], &["<If> {Condition}"]),
    ("GrantWhen", When, &["<If> {Condition}"], &["<If> {Condition}"]),
    ("GrantWhen", OnlyWhen, &["<OnlyIf> {Condition}"], &["<OnlyIf> {Condition}"]),
    ("Unless", Unless, &["<ExceptIf> {Condition}"], &["<ExceptIf> {Condition}"]),
    ("AskIfUnsure", AskIfUnsure, &["+, but ask if|when unsure"], &["+, pero pregunta|pregunte en caso de duda"]),

    ("Texts", Results, &["<ResultsOf> {Tools}"], &["<ResultsOf> {Tools}"]),
    ("Texts", Prompts, &["?the Prompts"], &["+Los mensajes del usuario"]),
    ("Texts", Replies, &["?the Replies"], &["+Las respuestas"]),
    ("LabelWhen", Inner, &["{WhenScan}", "{When}"], &["{WhenScan}", "{When}"]),
    ("WhenScan", Inner, &["<If> {Scan}"], &["<If> {Scan}"]),
    ("Scan", Operator("matches signature"),
        &["+they|it match|matches ?the signature|signatures {a_signature,ListOr}"],
        &["coinciden|coincidan|coincide|coincida con la|las firma|firmas {a_signature,ListOr}"]),
    ("Scan", Operator("is classified as"),
        &["+they|it are|is classified as {a_class,ListOr}"],
        &["se clasifican|clasifiquen|clasifica|clasifique como {a_class,ListOr}",
          "<Is> clasificado|clasificada|clasificados|clasificadas como {a_class,ListOr}"]),
];

const GRANT: Patterns = &[
    "<Agents:2> {Roles} <May:2> <Call> {Tools} {?WithApproval} {?GrantWhen} {?Unless}",
    "<Agents> <May> <Call> {Tools} {?WithApproval} {?GrantWhen} {?Unless}",
];
const EXCLUSIVE_GRANT: Patterns =
    &["<OnlyAgents> {Roles} <May:2> <Call> {Tools} {?WithApproval} {?GrantWhen} {?Unless}"];
const PROHIBITION: Patterns = &[
    "<Agents:2> {Roles} <MayNot> <Call> {Tools} {?When} {?Unless} {?AskIfUnsure}",
    "<NoAgent> {?Roles} <May> <Call> {Tools} {?When} {?Unless} {?AskIfUnsure}",
    "<Agents> <MayNot> <Call> {Tools} {?When} {?Unless} {?AskIfUnsure}",
];

#[rustfmt::skip]
pub(super) const TOOLS: &[Production] = &[
    ("Tools", Tools, TOOL_LIST, TOOL_LIST),
    ("Except", Except, 
        &["!<ExceptIf> except ?for {Item,ToolAnd}"], &["!<ExceptIf> excepto|salvo ?a {Item,ToolAnd}"]),
    ("Item", AnyTool, &["<AnyTool> {?Among}"], &["<AnyTool> {?Among}"]),
    ("Item", NoTool, &[], &["ninguna herramienta {?Among}"]),
    ("Item", AnyOf, &["any of ( {Tools} )"], &["cualquiera de ( {Tools} )"]),
    ("Item", Inner, &["{a_tool}"], &["{a_tool}"]),
    ("Among", Server, &["on|of ?the server {a_server}"], &["del servidor {a_server}", "en el servidor {a_server}"]),
    ("Among", InGroup, &["in|of ?the group {a_group}"], &["del grupo {a_group}", "en el grupo {a_group}"]),
    ("Calls", Calls, &["{Item} {?Same}"], &["{Item} {?Same}"]),
    ("Same", Inner,
        &["with the same {an_argument,KeyAnd}"], &["con el|la|los|las mismo|misma|mismos|mismas {an_argument,KeyAnd}"]),
    ("Same", ExactlySame,
        &["with exactly the same {an_argument,KeyAnd}", "with the exact same {an_argument,KeyAnd}"],
        &["con exactamente el|la|los|las mismo|misma|mismos|mismas {an_argument,KeyAnd}",
          "exactamente con el|la|los|las mismo|misma|mismos|mismas {an_argument,KeyAnd}"]),
    ("Same", AnyValue, &["with any {an_argument}"], &["con cualquier {an_argument}"]),
    // Parentheses straight after the word say where the condition ends, so the printer always gives them.
    ("Where", Where, WHERE, WHERE),
    ("LimitWhere", Where, &["<Whereby> {Condition}"], &["<Whereby> {Condition}"]),
];

const WHERE: Patterns = &["<Whereby> ( {Condition} )", "<Whereby> !<Open> {Condition}"];
const TOOL_LIST: Patterns = &["{Item,ToolAnd} {?Except}", "{Item,ToolAnd} , {Except}"];

/// The plain predicates are in [`super::words`].
#[rustfmt::skip]
pub(super) const CONDITIONS: &[Production] = &[
    ("Condition", Inner, &["{Part,Joiner}"], &["{Part,Joiner}"]),
    ("Part", Inner, &["{Test}", "( {Condition} )"], &["{Test}", "( {Condition} )"]),

    ("Test", Test, &["{Subject} {Predicate}"], &["{Subject} {Predicate}"]),
    ("Test", Missing, &[], &["falta|falte|faltan|falten {Subject}", "NOT no falta|falte|faltan|falten {Subject}"]),
    ("Test", Labelled,
        &["the session is labelled|labeled {a_label,ListOr}",
          "NOT the session is not labelled|labeled {a_label,ListOr}",
          "NOT the session isn't labelled|labeled {a_label,ListOr}"],
        &["la sesión tiene|tenga|lleva|lleve la etiqueta {a_label,ListOr}",
          "NOT la sesión no tiene|tenga|lleva|lleve la etiqueta {a_label,ListOr}"]),
    ("Test", Passes,
        &["the call passes ?the check {the_check's_name}",
          "NOT the call does not pass ?the check {the_check's_name}",
          "NOT the call doesn't pass ?the check {the_check's_name}"],
        &["la llamada pasa|pase la comprobación {the_check's_name}",
          "NOT la llamada no pasa|pase la comprobación {the_check's_name}"]),
    ("Test", Called,
        &["{Item} <WasCalled> {?Same} {?Where} {?Recency}", "NOT {Item} <WasNotCalled> {?Same} {?Where} {?Recency}",
          "{Item} <WasCalled> {?Same} {Recency} {Where}", "NOT {Item} <WasNotCalled> {?Same} {Recency} {Where}",
          "{Item} <WasCalled> {Where} {Same} {?Recency}", "NOT {Item} <WasNotCalled> {Where} {Same} {?Recency}"],
        &["<WasCalled> {Item} {?Same} {?Where} {?Recency}", "NOT no <WasCalled> {Item} {?Same} {?Where} {?Recency}",
          "<WasCalled> {Item} {?Same} {Recency} {Where}", "NOT no <WasCalled> {Item} {?Same} {Recency} {Where}",
          "<WasCalled> {Item} {Where} {Same} {?Recency}", "NOT no <WasCalled> {Item} {Where} {Same} {?Recency}"]),
    ("Recency", Inner, &["{Within}"], &["{Within}"]),
    ("Recency", Since,
        &["since|after the last|latest call to {Item} {?Same} {?Where}"],
        &["desde|tras la última llamada a {Item} {?Same} {?Where}"]),
    ("Test", Previous,
        &["the previous|last call was ?to {Item} {?Same} {?Where}",
          "NOT the previous|last call was not ?to {Item} {?Same} {?Where}",
          "NOT the previous|last call wasn't ?to {Item} {?Same} {?Where}"],
        &["la llamada anterior fue|sea|fuera +a {Item} {?Same} {?Where}",
          "NOT la llamada anterior no fue|sea|fuera +a {Item} {?Same} {?Where}"]),
    ("Test", ClockTest, &["{Clock} {Predicate} {?Zone}"], &["{Clock} {Predicate} {?Zone}"]),

    ("Subject", Inner, &["{Reference}"], &["{Reference}"]),
    ("Subject", Every, &["every|each {Many}"], &["cada {Many}"]),
    ("Subject", Some, &["some {Many}"], &["algún|alguna|alguno {Many}"]),
    ("Subject", EverySingle, &["every single {Many}"], &["absolutamente cada {Many}"]),
    ("Subject", AtLeastOne, &["at least one {Many}"], &["al menos un|una {Many}"]),
    ("Subject", Inner, &["{Measure}", "{Arithmetic}"], &["{Measure}", "{Arithmetic}"]),
    ("Many", Inner, &["!<Recipient> {Reference}", "{Returned}"], &["!<Recipient> {Reference}", "{Returned}"]),
    ("Many", Category("recipient"), &["<Recipient>"], &["<Recipient>"]),
    ("Many", Category("path"), &["path argument"], &["argumento de ruta"]),
    ("Many", Category("URL"), &["URL argument"], &["argumento +de URL"]),
    ("Many", Links, &["link in ?the {an_argument}"], &["enlace de|en ?el|la|los|las {an_argument}"]),
    ("Reference", Inner,
        &["?the {an_argument}", "{Attribute}", "{Returned}"],
        &["?el|la|los|las {an_argument}", "{Attribute}", "{Returned}"]),
    ("Attribute", Attribute,
        &["the agent's {an_attribute}"],
        &["+el|la|los|las {an_attribute} del agente", "+el|la|los|las {an_attribute} de la agente"]),
    ("Returned", Returned,
        &["+the {a_field} {?AsLast} returned by {Calls} {?Within}"],
        &["+el|la|los|las {a_field} devuelto|devuelta|devueltos|devueltas {?AsLast} por {Calls} {?Within}"]),
    ("AsLast", AsLast, &["as last"], &["en su momento"]),

    ("Predicate", OneOf,
        &["<Is> one of {Operand,ListOr}", "NOT <IsNot> one of {Operand,ListOr}"],
        &["<Is> uno|una de {Operand,ListOr}", "NOT <IsNot> uno|una de {Operand,ListOr}"]),
    ("Predicate", Operator("is present"),
        &["NOT <Is> missing", "<IsNot> missing"], &["NOT <Is:2> ausente|ausentes", "<IsNot:2> ausente|ausentes"]),
    ("Predicate", Operator("is over"), &[], &["supera|supere|superan|superen {Operand}"]),
    // Unlike a negative, this is false for a value that is left out.
    ("Predicate", Operator("is at most"), &[], &["no supera|supere|superan|superen {Operand}"]),
    ("Operand", Inner, OPERAND, OPERAND),
    ("Operand", Argument, &["the {an_argument}"], &["el|la|los|las {an_argument}"]),
    ("Flags", Inner, &["with {Operand,ListOr}"], &["con {Operand,ListOr}"]),
    ("Source", User, &["<TheUser>"], &["<TheUser>"]),
    ("Source", Inner, &["{Returned}", "!<TheUser> ?the {Calls}"], &["{Returned}", "!<TheUser> ?el|la|los|las {Calls}"]),
];

const OPERAND: Patterns = &["{a_value}", "{Attribute}", "{Returned}", "{Measure}", "{Arithmetic}"];

/// Numbers that are worked out from others.
#[rustfmt::skip]
pub(super) const TERMS: &[Production] = &[
    ("Measure", Length, &["the length of {Reference}"], &["la longitud de {Reference}"]),
    ("Measure", Sum, &["the sum of {Reference}"], &["la suma de {Reference}"]),
    ("Measure", Count,
        &["the number of calls to {Item} {?Same} {?Where} {Period}", "the number of calls {?Same} {?Where} {Period}"],
        &["el número de llamadas a {Item} {?Same} {?Where} {Period}", "el número de llamadas {?Same} {?Where} {Period}"]),
    ("Measure", Total,
        &["the total of {an_argument} {?OfCalls} {?Same} {?Where} {Period}"],
        &["el total de {an_argument} {?OfCalls} {?Same} {?Where} {Period}"]),
    ("Measure", Different,
        &["the number of <Different> ?values ?of {an_argument} {?OfCalls} {?Same} {?Where} {Period}"],
        &["el número de valores <Different> de {an_argument} {?OfCalls} {?Same} {?Where} {Period}",
          "el número de {an_argument} <Different> {?OfCalls} {?Same} {?Where} {Period}"]),
    ("Measure", Denials,
        &["the number of denied calls {Period}"], &["el número de llamadas denegadas {Period}"]),
    ("Measure", Matching, &["the number of {a_list} {?Where}"], &["el número de {a_list} {?Where}"]),
    ("OfCalls", Inner, &["<InCallsTo> {Item}"], &["<InCallsTo> {Item}"]),

    ("Arithmetic", Arithmetic, ARITHMETIC, ARITHMETIC),
    ("Arithmetic", Inner, &["{Percentage}", "{Parenthesized}"], &["{Percentage}", "{Parenthesized}"]),
    ("Factor", Inner, &["{Percentage}", "{Primary}"], &["{Percentage}", "{Primary}"]),
    ("Percentage", PercentOf, &["{a_percentage} of {Primary}"], &["+el|un {a_percentage} de {Primary}"]),
    ("Percentage", PercentOf,
        &["{a_number} percent|% of {Primary}"],
        &["?el|un {a_number} % de {Primary}"]),
    ("Percentage", PercentOf, &[], &["?el|un {a_number} por ciento de {Primary}"]),
    ("Primary", Inner, PRIMARY, PRIMARY),
    ("Parenthesized", Parenthesized, &["( {Arithmetic} )"], &["( {Arithmetic} )"]),
    ("Operation", Plus, &["plus|+"], &["más|+"]),
    ("Operation", Minus, &["minus|-|−"], &["menos|-|−"]),
    ("Operation", Times, &["times|*|×", "multiplied by"], &["por|*|×", "multiplicado|multiplicada por", "veces"]),
];

const ARITHMETIC: Patterns = &["{Factor} {Operation} {Factor,Operation}"];
const PRIMARY: Patterns = &["{Reference}", "{Measure}", "{Parenthesized}"];

/// The clock, and lengths of time.
#[rustfmt::skip]
pub(super) const TIMES: &[Production] = &[
    ("Clock", Clock("time"), &["the +current time", "the time of day"], &["la hora +actual"]),
    ("Clock", Clock("day"), &["the +current day|weekday", "the day of the week"], &["el día +actual", "el día de la semana"]),
    ("Clock", Clock("date"), &["the +current date", "today's date"], &["la fecha +actual", "la fecha de hoy"]),
    ("Zone", Inner, &["+in {a_time_zone}", "( {a_time_zone} )"], &["+en {a_time_zone}", "( {a_time_zone} )"]),

    // This row and the next make the article agree in print.
    ("Within", Duration, &[], &["en las últimas {Count} {Hours}"]),
    ("Hours", Seconds(3_600), &[], &["horas"]),
    ("Hours", Seconds(604_800), &[], &["semanas"]),
    ("Within", Duration,
        &["in|within the last|past {?Count} {Unit}"],
        &["en los|las|el|la últimos|últimas|último|última {?Count} {Unit}"]),
    ("Length", Duration, &["{?Count} {Unit}"], &["{?Count} {Unit}"]),
    ("Count", Inner, &["!<Unit> {a_number}"], &["!<Unit> {a_number}"]),

    ("Period", Period, &["<Per> {Window} {?Whose}"], &["<Per> {Window} {?Whose}"]),
    ("Period", Ever, &["ever {?Whose}"], &["para siempre {?Whose}", "en todo el historial {?Whose}"]),
    ("Whose", EachAgent,
        &["for each agent", "per agent"], &["para cada agente", "por cada agente", "?y por agente"]),
    ("Whose", EachValue,
        &["for each value of {Attribute}"], &["para|por cada valor de {Attribute}"]),
    ("Window", Session, &["session"], &["sesión"]),
    ("Window", Seconds(1), &["second"], &["segundo"]),
    ("Window", Seconds(60), &["minute|minutes"], &["minuto|minutos"]),
    ("Window", Seconds(3_600), &["hour|hours"], &["hora|horas"]),
    ("Window", Seconds(86_400), &["day|days"], &["día|días"]),
    ("Window", Seconds(604_800), &["week|weeks"], &["semana|semanas"]),
    ("Window", Duration, &["{Count} {Unit}"], &["{Count} {Unit}"]),
    ("Unit", Seconds(1), &["seconds|second"], &["segundos|segundo"]),
    ("Unit", Seconds(60), &["minutes|minute"], &["minutos|minuto"]),
    ("Unit", Seconds(3_600), &["hours|hour"], &["horas|hora"]),
    ("Unit", Seconds(86_400), &["days|day"], &["días|día"]),
    ("Unit", Seconds(604_800), &["weeks|week"], &["semanas|semana"]),
];

/// What stands between the items of a list.
#[rustfmt::skip]
pub(super) const SEPARATORS: &[Production] = &[
    ("Joiner", And, &["<And>"], &["<And>"]),
    ("Joiner", Or, &["<Or>"], &["<Or>"]),
    ("KeyAnd", Comma, &[","], &[","]),
    ("KeyAnd", And, &["?, <And>", "<And> the same"], &["?, <And>", "<And> el|la|los|las mismo|misma|mismos|mismas"]),
    ("RoleOr", Comma, &[","], &[","]),
    ("RoleOr", Or, &["?, <Or>"], &["?, <Or>"]),
    ("ApproverOr", Comma, &[","], &[","]),
    ("ApproverOr", Or, &["?, <Or>"], &["?, <Or>"]),
    ("ListOr", Comma, &[","], &[","]),
    ("ListOr", Or, &["?, <Or>"], &["?, <Or>"]),
    ("ListOr", Nor, &["?, nor"], &["?, ni"]),
    ("ToolAnd", Comma, &[","], &[", ?a"]),
    ("ToolAnd", And, &["?, <And>"], &["?, <And> ?a"]),
    ("ToolAnd", Or, &["?, <Or>"], &["?, <Or> ?a"]),
    ("ToolAnd", Nor, &["?, nor"], &["?, ni ?a"]),
    ("OrFrom", Comma, &[", from"], &[", de"]),
    ("OrFrom", Or, &["?, <Or> from"], &["?, <Or> de"]),
    ("OrFrom", Nor, &["?, nor from"], &["?, ni de"]),
];
