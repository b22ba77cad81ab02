//! The words of each tongue. The grammar knows only the keywords.
//!
//! A phrase is words in lower case without accents. `a|b` is either word, and `?a` may be left out.
//! A Spanish phrase that ends in `a` or `de` may end in `al` or `del`, which hold the next article.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tongue {
    English,
    Spanish,
}

impl Tongue {
    pub(super) const ALL: [Self; 2] = [Self::English, Self::Spanish];

    pub(super) fn pick<T>(self, english: T, spanish: T) -> T {
        match self {
            Self::English => english,
            Self::Spanish => spanish,
        }
    }
}

macro_rules! keywords {
    ($($name:ident: $english:expr, $spanish:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub(super) enum Keyword { $($name),* }

        impl Keyword {
            pub(super) fn phrases(self, tongue: Tongue) -> &'static [&'static str] {
                match self { $(Self::$name => tongue.pick(&$english, &$spanish)),* }
            }
        }
    };
}

keywords! {
    Agents: ["any|every|each|the|an agent", "?all ?the agents"],
        ["cualquier|todo|toda|cada|el|la|un|una agente", "?todos|todas ?los|las agentes"];
    NoAgent: ["no agent|agents"], ["ningun|ninguna agente"];
    OnlyAgents: ["only ?the|an agents|agent"], ["solo|solamente|unicamente ?los|las|el|la|un|una agentes|agente"];
    WithRole: ["with ?the role|roles"], ["con ?el|los rol|roles"];
    May: ["may|can"], ["puede|pueden|podra|podran"];
    MayNot: ["may|must|can|should|shall not|never", "cannot|can't|mustn't|shouldn't"],
        ["no|nunca puede|pueden|podra|podran|debe|deben"];
    Call: ["call|use"], ["llamar a", "usar|utilizar|llamar"];
    RepeatedTo: [], ["a"];
    WithApproval: ["with approval"], ["con aprobacion"];
    CallsTo: ["?the|all calls to", "a|any|every|each call to"], ["?todas ?las|la|cada|toda llamadas|llamada a"];
    NeedApproval: ["need|needs|require|requires approval"], ["requieren|requiere|necesitan|necesita aprobacion"];
    Task: ["?the task"], ["?la tarea"];
    LimitedTo: ["is|are limited to"], ["se limita|limitan a", "esta|estan limitado|limitada|limitados|limitadas a"];
    Times: ["calls|call|times|time"], ["llamadas|llamada|veces|vez"];
    TotalOf: ["the total of"], ["el total de"];
    InCallsTo: ["in ?the calls to"], ["en ?las llamadas a"];
    Group: ["?the group"], ["?el grupo"];
    ResultsOf: ["?the results|result of"], ["?los|el resultados|resultado de"];
    Prompts: ["?the prompts"], ["?los mensajes del usuario"];
    Replies: ["?the replies"], ["?las respuestas"];
    AreLabelled: ["are|is labelled|labeled"], ["llevan|lleva|tienen|tiene la etiqueta"];
    LabelsFollow: ["?the labels follow"], ["?las etiquetas se propagan por"];
    CarriedFrom: ["from"], ["desde"];
    CarriedTo: ["to"], ["hasta"];

    Guarantee: ["guarantee"], ["garantia"];
    NoSessionSends: ["no session sends private data from", "no session may|can send private data from"],
        ["ninguna sesion envia datos privados de", "ninguna sesion puede enviar datos privados de"];
    Through: ["through"], ["mediante"];
    AfterUntrusted: ["after untrusted text from"],
        ["tras texto no confiable|fiable de", "despues de texto no confiable|fiable de"];
    WithoutApproval: ["without approval"], ["sin aprobacion"];

    AnyTool: ["any|every tool", "all tools"], ["cualquier|toda herramienta", "todas las herramientas"];
    NoTool: [], ["ninguna herramienta"];
    OnServer: ["on|of ?the server"], ["del servidor", "en el servidor"];
    InGroup: ["in|of ?the group"], ["del grupo", "en el grupo"];
    Except: ["except ?for"], ["excepto|salvo"];

    When: ["when|if"], ["cuando|si"];
    OnlyWhen: ["only when|if"], ["solo|solamente|unicamente cuando|si"];
    Unless: ["unless", "except when|if"], ["salvo|excepto si|que|cuando", "a menos que"];
    And: ["and"], ["y|e"];
    Or: ["or"], ["o|u"];
    Nor: ["nor"], ["ni"];

    Article: ["the"], ["el|la|los|las"];
    Every: ["every|each"], ["cada"];
    Some: ["some"], ["algun|alguna|alguno"];
    LinkIn: ["link in"], ["enlace de|en"];
    LengthOf: ["the length of"], ["la longitud de"];
    AgentsBefore: ["the agent's"], [];
    AgentsAfter: [], ["del agente", "de la agente"];
    IdAttribute: ["id"], ["id"];
    TaskAttribute: ["task"], ["tarea|task"];
    RoleAttribute: ["role|roles"], ["rol|roles|role"];
    ReturnedBy: ["returned by"], ["devuelto|devuelta|devueltos|devueltas por"];
    WithTheSame: ["with the same"], ["con el|la|los|las mismo|misma|mismos|mismas"];
    NumberOfCalls: ["the number of calls"], ["el numero de llamadas"];
    To: ["to"], ["a"];
    Per: ["per|a|an|each"], ["por|al|cada", "por cada", "a la"];
    Session: ["session"], ["sesion"];
    Second: ["seconds|second"], ["segundos|segundo"];
    Minute: ["minute|minutes"], ["minuto|minutos"];
    Hour: ["hour|hours"], ["hora|horas"];
    Day: ["day|days"], ["dia|dias"];

    Is: ["is|are"], ["es|sea|son|sean|esta|este|estan|esten"];
    IsNot: ["is|are not", "isn't|aren't"], ["no es|sea|son|sean|esta|este|estan|esten"];
    DoesNot: ["does|do|did not", "doesn't|don't|didn't"], ["no"];
    AtMost: ["at most", "no more than", "up to", "less than or equal to"],
        ["como maximo", "a lo sumo", "hasta", "menor|menores o igual|iguales que|a"];
    NotExceeding: [], ["no supera|supere|superan|superen"];
    Exceeds: ["exceeds|exceed"], ["supera|supere|superan|superen"];
    Under: ["under|below", "less|fewer than"], ["menor|menores que|a|de", "menos de", "inferior|inferiores a"];
    AtLeast: ["at least", "no less than", "greater than or equal to"],
        ["al menos", "como minimo", "por lo menos", "mayor|mayores o igual|iguales que|a"];
    Over: ["over|above", "more|greater than"], ["mayor|mayores que|a|de", "mas de", "superior|superiores a"];
    Between: ["between"], ["entre"];
    OneOf: ["one of"], ["uno|una de"];
    EqualTo: ["equal to"], ["igual|iguales a"];
    Present: ["present"], ["presente|presentes"];
    Missing: ["missing"], ["ausente|ausentes"];
    Lacks: [], ["falta|falte|faltan|falten"];
    StartsWith: ["starts|start|begins|begin with"],
        ["empieza|empiece|empiezan|empiecen|comienza|comience|comienzan|comiencen por|con"];
    EndsWith: ["ends|end with|in"], ["termina|termine|terminan|terminen|acaba|acabe|acaban|acaben en|con"];
    Contains: ["contains|contain"], ["contiene|contenga|contienen|contengan"];
    Inside: ["inside"], ["dentro de"];
    Named: ["named"], [];
    HasName: [], ["tiene|tenga|tienen|tengan el nombre"];
    UrlAt: ["a|an url at", "urls at"], ["una|un url de", "url|urls de"];
    AddressAt: ["an ?email address at", "addresses at"],
        ["una direccion de", "una direccion de correo de", "direcciones de"];
    CameFrom: ["came|come|comes from"], ["proviene|provenga|provienen|provengan"];
    SourceFrom: ["from"], ["de"];
    User: ["user"], ["usuario|usuaria"];
    True: ["true"], ["verdadero|verdadera|true"];
    False: ["false"], ["falso|falsa|false"];

    SessionLabelled: ["the session is labelled|labeled"], ["la sesion tiene|tenga|lleva|lleve la etiqueta"];
    SessionNotLabelled: ["the session is not labelled|labeled", "the session isn't labelled|labeled"],
        ["la sesion no tiene|tenga|lleva|lleve la etiqueta"];
    WasCalled: ["was called", "has been called"], [];
    WasNotCalled: ["was not|never called", "wasn't called", "has not been called"], [];
    CalledBefore: [], ["se llamo a", "se ha|haya llamado a"];
    InTheLast: ["in|within the last|past"], ["en los|las|el|la ultimos|ultimas|ultimo|ultima"];
    PassesCheck: ["the call passes ?the check"], ["la llamada pasa|pase la comprobacion"];
    FailsCheck: ["the call does not pass ?the check", "the call doesn't pass ?the check"],
        ["la llamada no pasa|pase la comprobacion"];

    Class: ["?the class"], ["?la clase"];
    AreWithheld: ["are|is withheld"], ["se bloquean|bloquea"];
    AreRedacted: ["are|is redacted"], ["se enmascaran|enmascara"];
    Where: ["where|when"], ["donde|cuando"];
    They: ["they|it"], [];
    MatchesSignature: ["matches|match ?the signature|signatures"],
        ["coincide|coincida|coinciden|coincidan con la|las firma|firmas"];
    ClassifiedAs: ["classified as"], ["clasificado|clasificada|clasificados|clasificadas como"];
    ClassifiedVerb: [], ["se clasifica|clasifique|clasifican|clasifiquen como"];
    ReadOnlySql: ["read-only sql", "read only sql"], ["sql de solo lectura"];
    DestructiveSql: ["destructive sql"], ["sql destructivo"];
    Runs: ["runs|run"], ["ejecuta|ejecute|ejecutan|ejecuten"];
    RunsOnly: ["runs|run only", "only runs|run"],
        ["solo|solamente ejecuta|ejecute|ejecutan|ejecuten", "ejecuta|ejecute|ejecutan|ejecuten solo|solamente"];
    RunsScript: ["runs|run a script that matches ?the signature"],
        ["ejecuta|ejecute|ejecutan|ejecuten un script que coincide|coincida con la firma"];
    RunsDestructiveSql: ["runs|run destructive sql"], ["ejecuta|ejecute|ejecutan|ejecuten sql destructivo"];
    WithFlag: ["with"], ["con"];
    Pipes: ["pipes|pipe"], ["canaliza|canalice|canalizan|canalicen"];
    Into: ["into|to"], ["hacia|a"];
    WritesInside: ["writes|write inside"], ["escribe|escriba|escriben|escriban dentro de"];
    DeletesOutside: ["deletes|delete outside"], ["borra|borre|borran|borren fuera de"];
}

impl Keyword {
    /// How many of `words` the longest phrase of this keyword takes, if one matches.
    pub(super) fn matched<'a>(self, tongue: Tongue, words: &(impl Iterator<Item = &'a str> + Clone)) -> Option<usize> {
        self.phrases(tongue).iter().filter_map(|phrase| matched(phrase, tongue, words.clone())).max()
    }

    /// The keyword as a message shows it.
    pub(super) fn shown(self, tongue: Tongue) -> String {
        let phrase = self.phrases(tongue).first().copied().unwrap_or_default();
        let words = phrase.split(' ').filter(|word| !word.starts_with('?'));
        let shown = words.filter_map(|word| word.split('|').next()).collect::<Vec<_>>().join(" ");
        shown.replace("cion", "ción")
    }
}

fn matched<'a>(phrase: &str, tongue: Tongue, words: impl Iterator<Item = &'a str>) -> Option<usize> {
    let (mut words, mut parts, mut taken) = (words.peekable(), phrase.split(' ').peekable(), 0);
    while let Some(part) = parts.next() {
        let choices = part.trim_start_matches('?');
        let contracts = tongue == Tongue::Spanish && parts.peek().is_none();
        let fits = |choice: &str, word: &str| {
            choice == word || (contracts && matches!((choice, word), ("a", "al") | ("de", "del")))
        };
        if words.next_if(|word| choices.split('|').any(|choice| fits(choice, word))).is_some() {
            taken += 1;
        } else if choices.len() == part.len() {
            return None;
        }
    }
    Some(taken)
}
