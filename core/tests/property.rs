//! Generated rules and calls: the gate agrees with an evaluator that shares no code with the crate.
//!
//! Each rule is generated as words and as a closure at once, so the parser and the facts are under test too.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod common;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use cedargate::{Gate, Options, Principal};
use fastrand::Rng;
use serde_json::{Value, json};

/// Kleene's values, so that `and` is `min`, `or` is `max` and `not` is a minus.
type Truth = i8;
const TRUE: Truth = 1;
const UNKNOWN: Truth = 0;
const FALSE: Truth = -1;

struct Call {
    args: Value,
    agent: Principal,
}

type Meaning = Rc<dyn Fn(&Call) -> Truth>;

/// The arguments that one sentence compares with zero. It is complete only once the whole sentence is generated.
type Signed = Rc<RefCell<BTreeSet<&'static str>>>;

/// Texts, each with its URL host, its address host and its path, where it has them.
const TEXTS: [(&str, [Option<&str>; 3]); 14] = [
    ("a", [Some("a"), None, None]),
    ("b a", [None, None, None]),
    ("https://A.example.com/a", [Some("a.example.com"), None, None]),
    ("notexample.com:80", [Some("notexample.com"), None, None]),
    ("a@example.com", [None, Some("example.com"), None]),
    ("B <b@example.net>", [None, Some("example.net"), None]),
    ("/srv/x/../a", [None, None, Some("/srv/a")]),
    ("/srv/../srva", [None, None, Some("/srva")]),
    ("", [None, None, None]),
    ("A", [Some("a"), None, None]),
    ("\u{a0}ａ ", [None, None, None]),
    ("b A b", [None, None, None]),
    (" ", [None, None, None]),
    ("/SRV/b", [None, None, Some("/SRV/b")]),
];
const ROLES: [&str; 3] = ["desk", "lead", "guest"];

fn truth(holds: bool) -> Truth {
    if holds { TRUE } else { FALSE }
}

/// What a text of this file shares with its near matches.
fn loosely(text: &str) -> String {
    text.trim().replace('ａ', "a").to_lowercase()
}

struct Generator {
    random: Rng,
    signed: Signed,
    spanish: bool,
}

type OfText = fn(&str) -> Option<bool>;
type Effect = Box<dyn Fn(&Call) -> Effects>;

type Holds = dyn Fn(&Value) -> Option<bool>;

struct Predicate {
    words: String,
    holds: Box<Holds>,
    /// The lower number, if it is a bound.
    bound: Option<f64>,
    /// Whether it is false of a left-out value, and not unknown.
    searches: bool,
}

impl Generator {
    fn say<'a>(&self, english: &'a str, spanish: &'a str) -> &'a str {
        if self.spanish { spanish } else { english }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// `rest` after `is` or `is not`.
    fn is(&self, negated: bool, english: &str, spanish: &str) -> String {
        format!(
            "{} {}",
            if negated { self.say("is not", "no es") } else { self.say("is", "es") },
            self.say(english, spanish)
        )
    }

    fn of_number(&mut self, negated: bool) -> Predicate {
        let (n, kind) = (f64::from(self.random.u8(0..4)), self.random.u8(..6));
        let (english, spanish, holds): (_, _, fn(f64, f64) -> bool) = match kind {
            0 => (format!("at most {n}"), format!("como máximo {n}"), |value, n| value <= n),
            1 => (format!("under {n}"), format!("menor que {n}"), |value, n| value < n),
            2 => (format!("at least {n}"), format!("al menos {n}"), |value, n| value >= n),
            3 => (format!("over {n}"), format!("mayor que {n}"), |value, n| value > n),
            4 => (format!("between {n} and 3"), format!("entre {n} y 3"), |value, n| n <= value && value <= 3.0),
            _ => (format!("one of {n}, 3"), format!("uno de {n} o 3"), |value, n| value == n || value == 3.0),
        };
        Predicate {
            words: self.is(negated, &english, &spanish),
            holds: Box::new(move |value| Some(holds(value.as_f64().unwrap(), n))),
            bound: (kind < 5).then_some(n),
            searches: false,
        }
    }

    fn of_text(&mut self, negated: bool) -> Predicate {
        fn read(text: &str, how: usize) -> Option<&'static str> {
            TEXTS.iter().find(|(known, _)| *known == text).unwrap().1[how]
        }
        fn is_at(host: &str) -> bool {
            host == "example.com" || host == "a.example.com"
        }
        let is_exact = self.random.u8(..4) == 0;
        let [exactly, exactamente] = if is_exact { ["exactly ", "exactamente "] } else { [""; 2] };
        let is = |english: &str, spanish: &str| {
            self.is(negated, &format!("{exactly}{english}"), &format!("{exactamente}{spanish}"))
        };
        let verb = |english, spanish| {
            let exactly = self.say(exactly, exactamente);
            format!(
                "{}{} {exactly}\"a\"",
                if negated { self.say("does not ", "no ") } else { "" },
                self.say(english, spanish)
            )
        };
        let tests: [(String, OfText); 7] = [
            (is("\"a\" or \"\"", "«a» o «»"), |text| Some(text == "a" || text.is_empty())),
            (verb("start with", "empieza por"), |text| Some(text.starts_with('a'))),
            (verb("end with", "termina en"), |text| Some(text.ends_with('a'))),
            (verb("contain", "contiene"), |text| Some(text.contains('a'))),
            (self.is(negated, "a URL at example.com", "una URL de example.com"), |text| read(text, 0).map(is_at)),
            (self.is(negated, "an address at example.com", "una dirección de example.com"), |text| {
                read(text, 1).map(is_at)
            }),
            (is("inside \"/srv\"", "dentro de \"/srv\""), |text| read(text, 2).map(|path| path == "/srv/a")),
        ];
        let kind = self.random.usize(..tests.len());
        let (words, holds) = tests[kind].clone();
        let is_near = move |text: &str| match kind {
            0..4 => holds(&loosely(text)) == Some(true),
            6 => text == "/SRV/b",
            _ => false,
        };
        let holds = move |value: &Value| {
            let text = value.as_str().unwrap();
            holds(text).filter(|holds| *holds || is_exact || !is_near(text))
        };
        Predicate { words, holds: Box::new(holds), bound: None, searches: kind == 3 }
    }

    fn test(&mut self) -> (String, Meaning) {
        let negated = self.random.u8(..3) == 0;
        let sign = if negated { -1 } else { 1 };
        let judged = move |holds: Option<bool>| holds.map_or(UNKNOWN, truth) * sign;
        let is_number = self.random.bool();
        let Predicate { words, holds, bound, searches } =
            if is_number { self.of_number(negated) } else { self.of_text(negated) };
        let missing = if searches && !negated { FALSE } else { UNKNOWN };
        // Says of one argument whether a value is negative where the sentence gives no sign of expecting that.
        let signed = self.signed.clone();
        let doubter = move |path: &'static str| {
            signed.borrow_mut().extend((bound == Some(0.0)).then_some(path));
            move |value: &Value| bound.is_some() && value.as_f64().unwrap() < 0.0 && !signed.borrow().contains(path)
        };
        match (self.random.u8(..8), is_number) {
            (0..4, _) => {
                let path = self.pick(if is_number {
                    &["price", "quantity", "address.floor"]
                } else {
                    &["note", "site", "address.country"]
                });
                let pointer = format!("/{}", path.replace('.', "/"));
                let is_doubted = doubter(path);
                let meaning = move |call: &Call| {
                    call.args
                        .pointer(&pointer)
                        .filter(|value| !value.is_null())
                        .map_or(missing, |value| judged(holds(value).filter(|_| !is_doubted(value))))
                };
                (format!("{path} {words}"), Rc::new(meaning))
            }
            (4 | 5, _) => {
                let (list, every) = (if is_number { "sizes" } else { "tags" }, self.random.bool());
                let is_doubted = doubter(list);
                let meaning = move |call: &Call| {
                    let items = call.args[list].as_array().into_iter().flatten();
                    let items = items.map(|item| judged(holds(item).filter(|_| !is_doubted(item))));
                    if every { items.min().unwrap_or(TRUE) } else { items.max().unwrap_or(FALSE) }
                };
                let quantifier = if every {
                    self.say("every single", "absolutamente cada")
                } else {
                    self.say("at least one", "al menos un")
                };
                (format!("{quantifier} {list} {words}"), Rc::new(meaning))
            }
            (6, true) => {
                let meaning =
                    move |call: &Call| judged(holds(&json!(call.args["tags"].as_array().map_or(0, Vec::len))));
                (format!("{} tags {words}", self.say("the length of", "la longitud de")), Rc::new(meaning))
            }
            (6, false) => {
                let meaning =
                    move |call: &Call| judged(call.agent.attributes.get("team").and_then(|team| holds(&json!(team))));
                (format!("{} {words}", self.say("the agent's team", "el team del agente")), Rc::new(meaning))
            }
            (_, true) if self.random.bool() => {
                let flag = self.random.bool();
                let meaning = move |call: &Call| {
                    judged(call.args["gift"].as_bool().map(|gift| gift == flag).or(flag.then_some(false)))
                };
                let (english, spanish) = if flag { ("true", "verdadero") } else { ("false", "falso") };
                (format!("gift {}", self.is(negated, english, spanish)), Rc::new(meaning))
            }
            (_, true) => {
                let meaning = move |call: &Call| match call.args.get("priority") {
                    None => judged(Some(true)),
                    Some(priority) => judged(priority.as_i64().map(|priority| priority == 2)),
                };
                (format!("priority {}", self.is(negated, "2", "2")), Rc::new(meaning))
            }
            (_, false) => {
                let meaning = move |call: &Call| judged(Some(!call.args["note"].is_null()));
                (format!("note {}", self.is(negated, "present", "presente")), Rc::new(meaning))
            }
        }
    }

    fn condition(&mut self, depth: u8) -> (String, Meaning) {
        if depth == 0 || self.random.bool() {
            return self.test();
        }
        let is_and = self.random.bool();
        let (words, parts): (Vec<_>, Vec<_>) = (0..self.random.u8(2..4)).map(|_| self.condition(depth - 1)).unzip();
        let meaning = move |call: &Call| {
            let parts = parts.iter().map(|part| part(call));
            if is_and { parts.min() } else { parts.max() }.unwrap()
        };
        let joiner = if is_and { self.say(" and ", " y ") } else { self.say(" or ", " o ") };
        (format!("({})", words.join(joiner)), Rc::new(meaning))
    }

    /// A sentence about `order`, and what it does to a call.
    fn rule(&mut self, is_grant: bool) -> (String, Effect) {
        (self.spanish, self.signed) = (self.random.bool(), Signed::default());
        let count = self.random.usize(..3);
        let roles = self.random.choose_multiple(ROLES, count);
        let who = if roles.is_empty() {
            self.say("Any agent", "Cualquier agente").to_owned()
        } else {
            format!("{} {}", self.say("Agents with role", "Los agentes con rol"), roles.join(self.say(" or ", " o ")))
        };
        let (when_words, when) = self.condition(2);
        let has_unless = self.random.u8(..3) == 0;
        let (unless_words, unless): (_, Meaning) =
            if has_unless { self.condition(1) } else { (String::new(), Rc::new(|_| FALSE)) };
        let unless_words =
            if has_unless { format!(" {} {unless_words}", self.say("unless", "salvo si")) } else { String::new() };
        let tail = format!("{} {when_words}{unless_words}.", self.say("when", "cuando"));
        let kind = if is_grant { 0 } else { self.random.u8(..4) };
        let [with_approval, only_when, only_roles] = [4, 6, 8].map(|odds| self.random.u8(..odds) == 0);
        let only_roles = only_roles && !roles.is_empty();
        let word = |is_said: bool, english, spanish| if is_said { self.say(english, spanish) } else { "" };
        let words = match kind {
            0 => format!(
                "{}{who} {} order {}{}{tail}",
                word(only_roles, "Only ", "Solo "),
                self.say("may call", "pueden llamar a"),
                word(with_approval, "with approval ", "con aprobación "),
                word(only_when, "only ", "solo "),
            ),
            1 => format!("{who} {} {tail}", self.say("may not call order", "no pueden llamar a order")),
            2 => format!(
                "{} {tail}",
                self.say("Calls to order need approval", "Las llamadas a order requieren aprobación")
            ),
            _ => self.say("Task audit is limited to read_file.", "La tarea audit se limita a read_file.").to_owned(),
        };
        let effects = move |call: &Call| {
            let is_about = roles.is_empty() || call.agent.roles.iter().any(|role| roles.contains(&&**role));
            let whole = when(call).min(-unless(call));
            let may_be_about = is_about || call.agent.roles.iter().any(|role| roles.contains(&&*loosely(role)));
            let covers = kind == 0 && is_about && whole == TRUE;
            Effects {
                grants: covers && !with_approval,
                grants_if_approved: covers && with_approval,
                asks: kind == 2 && whole != FALSE,
                prohibits: match kind {
                    0 => (only_roles && !is_about) || (only_when && may_be_about && when(call) != TRUE),
                    1 => may_be_about && whole != FALSE,
                    2 => false,
                    _ => call.agent.task.as_ref().is_some_and(|task| loosely(task) == "audit"),
                },
            }
        };
        (words, Box::new(effects))
    }

    fn call(&mut self) -> Call {
        let texts = TEXTS.map(|(text, _)| json!(text));
        let numbers = [json!(-0.00001), json!(0), json!(0.99999), json!(1), json!(2.00001), json!(3), json!(3.5)];
        let (tags, sizes) = (self.random.usize(..4), self.random.usize(..3));
        let mut args = json!({
            "price": self.pick(&numbers),
            "quantity": self.random.i8(-1..5),
            "priority": self.random.u8(1..4),
            "gift": self.random.bool(),
            "note": self.pick(&texts),
            "site": self.pick(&texts),
            "tags": (0..tags).map(|_| self.pick(&texts)).collect::<Vec<_>>(),
            "sizes": (0..sizes).map(|_| self.pick(&numbers)).collect::<Vec<_>>(),
            "address": {"country": self.pick(&texts), "floor": self.pick(&[json!(1), json!(3), Value::Null])},
        });
        args.as_object_mut().unwrap().retain(|_, value| {
            if self.random.u8(..10) == 0 {
                *value = Value::Null;
            }
            self.random.u8(..6) != 0
        });
        let mut agent = Principal::new("a");
        agent.roles = ROLES.into_iter().filter(|_| self.random.bool()).map(str::to_owned).collect();
        agent.roles.iter_mut().filter(|_| self.random.u8(..4) == 0).for_each(|role| role.make_ascii_uppercase());
        agent.task = (self.random.u8(..5) == 0).then(|| self.pick(&["audit", "Audit", "audits"]).to_owned());
        agent.attributes.extend(self.random.bool().then(|| ("team".to_owned(), self.pick(&TEXTS).0.to_owned())));
        Call { args, agent }
    }
}

struct Effects {
    grants: bool,
    grants_if_approved: bool,
    asks: bool,
    prohibits: bool,
}

/// The table of "What they mean together".
fn verdict(effects: &[Effects]) -> (&'static str, Vec<String>) {
    let ids = |applies: &dyn Fn(&Effects) -> bool| -> Vec<_> {
        (1..).zip(effects).filter(|(_, rule)| applies(rule)).map(|(number, _)| format!("rule-{number}")).collect()
    };
    let (prohibitions, grants) = (ids(&|rule| rule.prohibits), ids(&|rule| rule.grants));
    let asking = ids(&|rule| rule.asks || (grants.is_empty() && rule.grants_if_approved));
    if !prohibitions.is_empty() {
        ("forbidden", prohibitions)
    } else if !effects.iter().any(|rule| rule.grants || rule.grants_if_approved) {
        ("no_grant", Vec::new())
    } else if asking.is_empty() {
        ("permitted", grants)
    } else {
        ("needs_approval", asking)
    }
}

#[test]
fn the_gate_agrees_with_an_independent_evaluator() {
    let seeds = std::env::var("CEDARGATE_SEEDS").map_or(80, |seeds| seeds.parse().unwrap());
    let (catalog, mut seen) = (common::catalog("workshop").unwrap(), BTreeMap::new());
    for seed in 0..seeds {
        let mut generator = Generator { random: Rng::with_seed(seed), signed: Signed::default(), spanish: false };
        let (rules, meanings, gate) = loop {
            let (sentences, meanings): (Vec<_>, Vec<_>) = (0..4).map(|index| generator.rule(index < 2)).unzip();
            let rules = sentences.join("\n");
            match Gate::from_rules(&rules, &catalog, Options::default()) {
                Ok(gate) => break (rules, meanings, gate),
                Err(error) => assert!(common::are_mistakes_of_logic(&error), "{error}"),
            }
        };
        for _ in 0..50 {
            let call = generator.call();
            let expected = verdict(&meanings.iter().map(|meaning| meaning(&call)).collect::<Vec<_>>());
            let decision = gate.session("main", call.agent.clone()).check("order", &call.args);
            let got = (decision.code.as_str(), decision.rules);
            assert_eq!(got, expected, "seed {seed}\n{rules}\n{}\n{:?}\n{}", call.args, call.agent, decision.reason);
            *seen.entry(expected.0).or_insert(0) += 1;
        }
    }
    assert!(seen.len() == 4 && seen.values().all(|count| *count >= seeds), "{seen:?}");
}

#[test]
fn sentences_on_trial_change_no_verdict_and_are_named_where_they_apply() {
    let seeds = std::env::var("CEDARGATE_SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
    let (catalog, mut seen) = (common::catalog("workshop").unwrap(), BTreeSet::new());
    for seed in 0..seeds {
        let mut generator = Generator { random: Rng::with_seed(seed), signed: Signed::default(), spanish: false };
        let (rules, meanings, gate) = loop {
            let (mut sentences, meanings): (Vec<_>, Vec<_>) = (0..5).map(|index| generator.rule(index < 2)).unzip();
            sentences[3].insert_str(0, "Trial: ");
            sentences[4].insert_str(0, "Prueba: ");
            let rules = sentences.join("\n");
            match Gate::from_rules(&rules, &catalog, Options::default()) {
                Ok(gate) => break (rules, meanings, gate),
                Err(error) if error.to_string().contains("can be on trial, and this grants") => {}
                Err(error) => assert!(common::are_mistakes_of_logic(&error), "{error}"),
            }
        };
        for _ in 0..50 {
            let call = generator.call();
            let effects: Vec<_> = meanings.iter().map(|meaning| meaning(&call)).collect();
            let (code, ids) = verdict(&effects[..3]);
            let stops =
                |rule: &Effects| rule.prohibits || (rule.asks && ["permitted", "needs_approval"].contains(&code));
            let tried = (4..).zip(&effects[3..]).filter(|(_, rule)| stops(rule));
            let tried: Vec<_> = tried.map(|(number, _)| format!("rule-{number}")).collect();
            seen.insert((code, tried.is_empty()));
            let decision = gate.session("main", call.agent.clone()).check("order", &call.args);
            let got = (decision.code.as_str(), decision.rules, decision.trial);
            assert_eq!(got, (code, ids, tried), "seed {seed}\n{rules}\n{}\n{:?}", call.args, call.agent);
        }
    }
    assert_eq!(seen.len(), 8, "{seen:?}");
}
