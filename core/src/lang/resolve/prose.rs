//! The valid sentences nearest to one of ordinary prose, written with the catalog's names.
//!
//! These are offered and never applied, so a wrong guess costs the reader a moment and no more.

use super::file::is_sentence;
use crate::catalog::{Argument, Catalog, Kind, Tool};
use crate::lang::syntax::{Language, Token, fold, numerals, parts, written_name, written_text};
use crate::value::{Number, Value};

const SPANISH: &str = "el la los las de del que un una por para con sin nunca nadie solo puede pueden debe \
    deben se es mas y al en nada todo prohibido permitir antes";
const ENGLISH: &str =
    "the of to an for with without never only may can must should be is are more than and not don't do";
const PROHIBITING: &str = "never not no don't cannot can't mustn't shouldn't nobody block deny forbid forbidden \
    prohibit prevent avoid stop nunca nadie jamas ningun ninguna prohibido prohibir bloquear \
    bloquea evita evitar";
const APPROVING: &str = "approval approve approved approves confirm confirmation ask human sign-off review \
    careful permission aprobacion aprobar aprobarse aprobada aprobadas aprobado aprobados \
    confirmar confirmacion pregunta preguntar humano permiso cuidado";
const CAPPING: &str =
    "under below less up most max maximum cap capped limit limited within hasta menos menor maximo limite tope";
const COUNTING: &str = "times calls once twice veces llamadas vez";
const ORDERING: &str = "before after first antes despues primero";
const PERIODS: [(&str, &str, &str); 4] = [
    ("session conversation total sesion conversacion", "session", "sesión"),
    ("minute minuto", "minute", "minuto"),
    ("hour hourly hora", "hour", "hora"),
    ("day daily dia diario", "day", "día"),
];

const PATHS: &str = "path paths file source dir directory";
const EXCLUDING: &str = "only solo solamente";
/// Tools are mostly named in English, whatever the language of the rules. These are the starts of Spanish words.
const GLOSSARY: [(&str, &str); 24] = [
    ("reembols devol", "refund"),
    ("envi mand", "send"),
    ("correo", "email"),
    ("mensaje", "message"),
    ("borr elimin", "delete"),
    ("despleg desplieg", "deploy"),
    ("busc", "search"),
    ("consult", "get"),
    ("client", "customer"),
    ("factura", "invoice"),
    ("credito", "credit"),
    ("lee lect", "read"),
    ("escrib escrit", "write"),
    ("archivo fichero", "file"),
    ("carpeta", "directory"),
    ("ejecut", "run"),
    ("comando", "command"),
    ("descarg", "fetch"),
    ("pedido", "order"),
    ("reserv", "reservation"),
    ("pag", "payment"),
    ("fusion", "merge"),
    ("crea", "create"),
    ("actualiz modific", "update"),
];

/// Help for words that fit no form.
pub(super) fn nearest_forms(tokens: &[Token<'_>], catalog: &Catalog) -> String {
    let prose = Prose::new(&tokens[..tokens.len().min(80)], catalog);
    let mut forms = prose.forms();
    forms.retain(|form| is_sentence(form, catalog));
    forms.truncate(3);
    if forms.is_empty() {
        return "a rule names a tool of the catalog, and this catalog has none".to_owned();
    }
    format!("the nearest valid forms are:\n  {}\nstart a line with `#` to keep it as a comment", forms.join("\n  "))
}

struct Prose<'a> {
    tokens: &'a [Token<'a>],
    catalog: &'a Catalog,
    language: Language,
    /// The tools that the words bring to mind, likeliest first.
    tools: Vec<&'a Tool>,
}

impl<'a> Prose<'a> {
    fn new(tokens: &'a [Token<'a>], catalog: &'a Catalog) -> Self {
        let count = |cues: &str| tokens.iter().filter(|token| is_among(&token.folded, cues)).count();
        let language = if count(SPANISH) > count(ENGLISH) { Language::Spanish } else { Language::English };
        let words: Vec<_> = tokens
            .iter()
            .flat_map(|token| parts(token.text))
            .filter(|word| !is_among(word, ENGLISH) && !is_among(word, SPANISH))
            .flat_map(|word| in_english(&word, language).map(str::to_owned).into_iter().chain([word]))
            .collect();
        let mut scored: Vec<_> = catalog.tools().map(|tool| (relevance(tool, &words, tokens), tool)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let likely = scored.iter().take(2).enumerate().filter(|(rank, (score, _))| {
            // An argument's name alone may stand for the first tool, as in "no amount over 500".
            *score >= if *rank == 0 { 0.1 } else { 1.0 }
        });
        Self { tokens, catalog, language, tools: likely.map(|(_, (_, tool))| *tool).collect() }
    }

    fn says(&self, cues: &str) -> bool {
        self.tokens.iter().any(|token| is_among(&token.folded, cues))
    }

    fn forms(&self) -> Vec<String> {
        let tool = self.tools.first();
        let name =
            tool.map_or(self.language.pick("any tool", "cualquier herramienta").to_owned(), |tool| self.name(tool));
        let limit = tool.and_then(|tool| self.limit(tool));
        let (wanted, unwanted) = tool.filter(|tool| !self.counts(tool)).and_then(|tool| self.tests(tool)).unzip();
        let clause = |opener: &str, test: &Option<String>| {
            test.as_ref().map(|test| format!(" {opener} {test}")).unwrap_or_default()
        };
        let (when, only_when) = self.language.pick(("when", "only when"), ("cuando", "solo cuando"));
        let (unwanted, wanted) = (clause(when, &unwanted), clause(only_when, &wanted));
        let role = self.role();
        let (who, who_not) = self.who(role.as_deref());
        let [grant, prohibition, approval, only_this] = self.language.pick(
            [
                format!("{who} call {name}{wanted}."),
                format!("{who_not} call {name}{unwanted}."),
                format!("Calls to {name} need approval{unwanted}."),
                format!("{who_not} call any tool except {name}."),
            ],
            [
                format!("{who} llamar a {name}{wanted}."),
                format!("{who_not} llamar a {}{unwanted}.", if tool.is_some() { &name } else { "ninguna herramienta" }),
                format!("Las llamadas a {name} requieren aprobación{unwanted}."),
                format!("{who_not} llamar a ninguna herramienta excepto {name}."),
            ],
        );
        // In "agents may only read", `only` is about the tools.
        let confines = self.says(EXCLUDING) && !self.starts_with_only() && wanted.is_empty();
        let by_cue = if self.says(APPROVING) {
            [approval, prohibition, grant]
        } else if self.says(PROHIBITING) && !self.says(CAPPING) {
            [prohibition, approval, grant]
        } else {
            [grant, prohibition, approval]
        };
        let reserved = self.lacked_role().map(|role| {
            self.language.pick(
                format!("Only agents with role {role} may call {name}."),
                format!("Solo los agentes con rol {role} pueden llamar a {name}."),
            )
        });
        reserved
            .into_iter()
            .chain(limit)
            .chain(self.order())
            .chain(confines.then_some(only_this))
            .chain(by_cue)
            .collect()
    }

    fn name(&self, tool: &Tool) -> String {
        written_name(self.catalog.short_name(tool))
    }

    fn starts_with_only(&self) -> bool {
        self.tokens.first().is_some_and(|first| is_among(&first.folded, EXCLUDING))
    }

    /// The role in "agents without role admin may not …".
    fn lacked_role(&self) -> Option<String> {
        let mut after = self.tokens.iter().skip_while(|token| !is_among(&token.folded, "without sin")).skip(1);
        after.find(|token| !is_among(&token.folded, "the el")).filter(|token| is_among(&token.folded, "role rol"))?;
        after.next().filter(|role| role.is_name()).map(|role| written_name(role.text))
    }

    /// The role that the words seem to start with.
    fn role(&self) -> Option<String> {
        let skipped =
            "the los las el la a an agent agents agente agentes any all cualquier con with without sin role rol de se";
        let verbs = "may can cannot can't puede pueden";
        let verb = self.tokens.iter().position(|token| is_among(&token.folded, verbs)).filter(|verb| *verb <= 5)?;
        let is_other =
            |word: &str| word.is_empty() || [skipped, EXCLUDING, PROHIBITING].iter().any(|cues| is_among(word, cues));
        let role = self.tokens[..verb].iter().find(|token| !is_other(&token.folded))?;
        Some(written_name(&role.text.to_lowercase()))
    }

    /// Who may and who may not, each with its verb.
    fn who(&self, role: Option<&str>) -> (String, String) {
        let (anyone, nobody) =
            self.language.pick(("Any agent may", "No agent may"), ("Cualquier agente puede", "Ningún agente puede"));
        let Some(role) = role else {
            return (anyone.to_owned(), nobody.to_owned());
        };
        if self.starts_with_only() {
            let only = [format!("Only agents with role {role} may"), format!("Solo los agentes con rol {role} pueden")];
            return (self.language.pick(&only[0], &only[1]).clone(), nobody.to_owned());
        }
        self.language.pick(
            (format!("Agents with role {role} may"), format!("Agents with role {role} may not")),
            (format!("Los agentes con rol {role} pueden"), format!("Los agentes con rol {role} no pueden")),
        )
    }

    /// Whether the number counts calls, as in "3 refunds". In "500 a day" it is more likely an amount.
    fn counts(&self, tool: &Tool) -> bool {
        let noun = self.tokens.iter().skip_while(|token| !numerals::looks_numeric(token.text)).nth(1);
        noun.is_some_and(|noun| {
            let word = in_english(&noun.folded, self.language).unwrap_or(&noun.folded);
            is_among(word, COUNTING) || parts(tool.name()).any(|part| is_like(word, &part))
        }) || self.says("once twice vez")
    }

    /// The first number, without its unit. A mark before three digits is taken for thousands.
    fn number(&self) -> Option<Number> {
        let word = self.tokens.iter().find(|token| numerals::looks_numeric(token.text))?.text;
        let digits = word.trim_matches(|c: char| !c.is_ascii_digit());
        let groups = digits.split(['.', ',']).enumerate();
        let text: String = groups
            .map(|(index, group)| if index == 0 || group.len() == 3 { group.to_owned() } else { format!(".{group}") })
            .collect();
        Number::parse(&text).filter(|number| number.decimal_places() < 3 && number.ten_thousandths().is_some())
    }

    /// The argument that fits, preferring one that the words name, and then one that is required.
    fn argument(&self, tool: &Tool, fits: impl Fn(&Argument) -> bool) -> Option<Argument> {
        let arguments = tool.fields().names().filter_map(|name| Argument::resolve(tool, name, true).ok());
        let is_named =
            |argument: &Argument| self.tokens.iter().any(|token| is_like(&token.folded, &fold(&argument.path)));
        arguments.filter(fits).min_by_key(|argument| (!is_named(argument), argument.can_be_missing()))
    }

    fn numeric_argument(&self, tool: &Tool, number: &Number) -> Option<String> {
        let fits = |argument: &Argument| {
            argument.end.kind == Kind::Number || (argument.end.kind == Kind::Integer && number.is_whole())
        };
        self.argument(tool, |argument| fits(argument) && !argument.is_many())
            .map(|argument| written_name(&argument.path))
    }

    /// A test that the wanted calls pass, and one that the others do.
    fn tests(&self, tool: &Tool) -> Option<(String, String)> {
        let pick = |english, spanish| self.language.pick(english, spanish);
        if let Some((name, number)) =
            self.number().and_then(|number| Some((self.numeric_argument(tool, &number)?, number)))
        {
            let (at_most, over) = (pick("is at most", "es como máximo"), pick("is over", "es mayor que"));
            return Some((format!("{name} {at_most} {number}"), format!("{name} {over} {number}")));
        }
        let (argument, is, test) = self.tokens.iter().find_map(|token| {
            let text = token.text.trim_start_matches('@');
            let called = |hints: &str| {
                self.argument(tool, |argument| {
                    argument.end.kind == Kind::Text && parts(&argument.path).any(|part| is_among(&part, hints))
                })
            };
            let listing = self.argument(tool, |argument| {
                argument.end.choices.iter().flatten().any(|choice| *choice == Value::from(text))
            });
            // In "never merge", the word is the tool and not its `merge_method`.
            if let Some(argument) = listing.filter(|_| !parts(tool.name()).any(|part| part == token.folded)) {
                Some((argument, pick("is", "es"), written_text(text)?))
            } else if text.starts_with(['/', '~']) && !text.contains('*') && crate::text::paths::is_folder(text) {
                let test = format!("{} {}", pick("inside", "dentro de"), written_text(text)?);
                Some((called(PATHS)?, pick("is", "está"), test))
            } else if text.starts_with(['.', '*']) && text.len() > 2 && !text.contains('/') {
                let pattern = written_text(&format!("*{}", text.trim_start_matches('*')))?;
                Some((called(PATHS)?, pick("is", "tiene"), format!("{} {pattern}", pick("named", "el nombre"))))
            } else {
                let host = crate::text::hosts::of_url(text)
                    .filter(|host| host.contains('.') && self.catalog.get(text).is_none())?;
                let url = called("url uri link").map(|argument| (argument, pick("a URL at", "una URL de")));
                let (argument, test) = url.or_else(|| {
                    Some((called("to recipient recipients email")?, pick("an address at", "una dirección de")))
                })?;
                Some((argument, pick("is", "es"), format!("{test} {host}")))
            }
        })?;
        let name = written_name(&argument.path);
        let (every, some) =
            if argument.is_many() { (pick("every ", "cada "), pick("some ", "algún ")) } else { ("", "") };
        let is_not = self.language.pick(format!("{is} not"), format!("no {is}"));
        let names_the_unwanted = (self.says(PROHIBITING) || self.says(APPROVING))
            && !self.says("only outside except unless solo fuera salvo excepto");
        let (wanted, unwanted) = if names_the_unwanted { (is_not.as_str(), is) } else { (is, is_not.as_str()) };
        Some((format!("{every}{name} {wanted} {test}"), format!("{some}{name} {unwanted} {test}")))
    }

    fn limit(&self, tool: &Tool) -> Option<String> {
        let period = PERIODS
            .iter()
            .rev()
            .find(|(cues, ..)| self.says(cues))
            .or_else(|| PERIODS.first().filter(|_| self.says(COUNTING)))?;
        let (name, period) = (self.name(tool), self.language.pick(period.1, period.2));
        let number = self.number().or_else(|| self.says("once vez").then(|| 1.into()))?;
        match self.numeric_argument(tool, &number).filter(|_| !self.counts(tool)) {
            Some(argument) => Some(self.language.pick(
                format!("The total of {argument} in calls to {name} is limited to {number} per {period}."),
                format!("El total de {argument} en las llamadas a {name} se limita a {number} por {period}."),
            )),
            None => number.is_whole().then(|| {
                self.language.pick(
                    format!("Calls to {name} are limited to {number} per {period}."),
                    format!("Las llamadas a {name} se limitan a {number} por {period}."),
                )
            }),
        }
    }

    fn order(&self) -> Option<String> {
        let [a, b] = self.tools.as_slice() else {
            return None;
        };
        let reads = |tool: &Tool| {
            parts(tool.name()).any(|part| is_among(&part, "get read list find lookup search check verify"))
        };
        let (first, then) =
            if reads(b) && !reads(a) { (self.name(b), self.name(a)) } else { (self.name(a), self.name(b)) };
        self.says(ORDERING).then(|| {
            self.language.pick(
                format!("No agent may call {then} unless {first} was called."),
                format!("Ningún agente puede llamar a {then} salvo si se llamó a {first}."),
            )
        })
    }
}

fn in_english(word: &str, language: Language) -> Option<&'static str> {
    let entry = GLOSSARY.iter().find(|(starts, _)| starts.split(' ').any(|start| word.starts_with(start)));
    entry.filter(|_| language == Language::Spanish).map(|(_, english)| *english)
}

/// How strongly the words bring a tool to mind: by its name, then its arguments and description.
fn relevance(tool: &Tool, words: &[String], tokens: &[Token<'_>]) -> f64 {
    let hits = |text: &str| parts(text).filter(|part| words.iter().any(|word| is_like(word, part))).count() as f64;
    let is_named = tokens.iter().any(|token| token.text == tool.name() || token.text == tool.full_name());
    let in_name = hits(tool.name());
    let elsewhere = tool.fields().names().chain([tool.server()]).map(hits).sum::<f64>();
    let described = tool.description().map_or(0.0, |text| hits(&crate::wording::shortened_to(text, 200)));
    f64::from(u8::from(is_named)) * 10.0
        + in_name
        + in_name / parts(tool.name()).count().max(1) as f64
        + (elsewhere * 0.2 + described * 0.1).min(0.9)
}

/// Whether two words are one but for an ending, as "refunds" and "refund" or "deleting" and "delete".
fn is_like(a: &str, b: &str) -> bool {
    let shared = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    !a.is_empty()
        && (a == b
            || (shared >= 4 && shared + 1 >= a.len().min(b.len()) && a.len().abs_diff(b.len()) <= 4)
            || a.strip_suffix('s') == Some(b))
}

fn is_among(word: &str, cues: &str) -> bool {
    cues.split_whitespace().any(|cue| cue == word)
}
