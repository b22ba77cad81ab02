//! No random sequence of calls breaks a proved guarantee. `CEDARGATE_SEEDS` sets how many rule sets are tried.
//!
//! Guarantees are read here from the whole history, with no code of the crate's.

mod approvers;

use std::collections::BTreeMap;

use cedargate::{Gate, GuaranteeStatus, Options, Principal, Prover, Verdict};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::common::{self, Clock};
use crate::{catalog, drafted};

type Tools = &'static [&'static str];

const PAYING: [Tools; 5] = [&["pay"], &["pay"], &["tip"], &["pay", "tip"], &["pay", "credit"]];
const OTHERS: [Tools; 4] = [&["look"], &["read"], &["browse"], &["pay"]];
const PERIODS: [(&str, Option<u64>); 5] = [
    ("session", None),
    ("minute", Some(60)),
    ("hour", Some(3_600)),
    ("minute for each agent", Some(60)),
    ("hour for each agent", Some(3_600)),
];
const LABELS: [&str; 2] = ["red", "blue"];

#[derive(Debug, Clone, Copy)]
enum Test {
    Over(i64),
    AtMost(i64),
    Role(&'static str),
    Key { is: &'static str, exactly: bool },
    Count { of: Option<&'static str>, same: bool, period: usize, over: i64 },
    Total { period: usize, over: i64 },
    Called { tool: &'static str, same: bool, within: Option<u64> },
    Labelled(&'static str),
}

/// A prohibition or an approval rule. Each test has whether it stands under `unless`.
#[derive(Debug, Clone)]
struct Sentence {
    tools: Tools,
    is_approval: bool,
    tests: Vec<(Test, bool)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum End {
    Running,
    Failed,
    Released,
    Succeeded,
}

#[derive(Debug, Clone)]
struct Call {
    id: String,
    session: usize,
    /// The caller, and then its parent if it has one.
    agents: Vec<Principal>,
    tool: &'static str,
    args: Json,
    at: u64,
    end: End,
    /// Whether its result held a card number.
    has_card: bool,
}

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

impl Test {
    fn random(random: &mut Rng, tools: Tools) -> Self {
        let (pays, same, period) = (
            tools.iter().all(|tool| ["pay", "tip", "credit"].contains(tool)),
            random.u8(..4) == 0,
            random.usize(..PERIODS.len()),
        );
        match random.u8(if pays { 0..11 } else { 4..11 }) {
            0 => Self::Over(pick(random, &[-1, 2, 5])),
            1 => Self::AtMost(pick(random, &[0, 2, 5])),
            2 | 3 => Self::Total { period, over: pick(random, &[0, 4, 5, 6, 10, 15]) },
            4 => Self::Role(pick(random, &["desk", "lead"])),
            5 => Self::Count {
                of: random.bool().then(|| pick(random, &OTHERS)[0]),
                same,
                period,
                over: random.i64(0..4),
            },
            6 | 7 => Self::Called {
                tool: pick(random, &OTHERS)[0],
                same,
                within: pick(random, &[None, None, Some(30), Some(90)]),
            },
            8 => Self::Key { is: pick(random, &["k", "K", "l"]), exactly: random.bool() },
            _ => Self::Labelled(pick(random, &LABELS)),
        }
    }

    /// A test that a lemma may wrongly take to follow from this one.
    fn near(self, random: &mut Rng, labels: &[(&'static str, &'static str)]) -> Self {
        let (step, period_now) =
            (
                pick(random, &[-1, 0, 0, 1]),
                |random: &mut Rng, own| if random.bool() { own } else { random.usize(..PERIODS.len()) },
            );
        let called = |tool, random: &mut Rng| Self::Called {
            tool,
            same: random.u8(..4) == 0,
            within: pick(random, &[None, None, Some(30), Some(90)]),
        };
        match (self, random.bool()) {
            (Self::Over(most), _) => Self::Over(most + step),
            (Self::Role(role), true) => Self::Role(if role == "desk" { "Desk" } else { role }),
            (Self::Key { .. }, exactly) => Self::Key { is: pick(random, &["k", "K", "l", "L"]), exactly },
            (Self::Count { of, same, period, over }, true) => Self::Count {
                of,
                same: same ^ (random.u8(..3) == 0),
                period: period_now(random, period),
                over: (over + step).max(0),
            },
            (Self::Count { of: Some(tool), .. }, false) | (Self::Called { tool, .. }, true) => called(tool, random),
            (Self::Total { period, over }, true) => {
                Self::Total { period: period_now(random, period), over: (over + step).max(0) }
            }
            (Self::Total { over, .. }, false) => Self::Over(over + step),
            (Self::Called { tool, same, .. }, false) => match labels.iter().find(|(giver, _)| *giver == tool) {
                Some((_, label)) if random.bool() => Self::Labelled(label),
                _ => Self::Count { of: Some(tool), same, period: period_now(random, 0), over: 0 },
            },
            (Self::Labelled(label), _) => {
                match labels.iter().find(|(giver, given)| *given == label && *giver != "prompt") {
                    Some((tool, _)) => called(tool, random),
                    None => self,
                }
            }
            _ => self,
        }
    }

    fn text(self) -> String {
        let same = |same| if same { " with the same key" } else { "" };
        match self {
            Self::Over(most) => format!("amount is over {most}"),
            Self::AtMost(most) => format!("amount is at most {most}"),
            Self::Role(role) => format!("the agent's role is \"{role}\""),
            Self::Key { is, exactly } => format!("key is {}\"{is}\"", if exactly { "exactly " } else { "" }),
            Self::Count { of, same: tied, period, over } => {
                let of = of.map(|tool| format!(" to {tool}")).unwrap_or_default();
                format!("the number of calls{of}{} per {} is over {over}", same(tied), PERIODS[period].0)
            }
            Self::Total { period, over } => format!("the total of amount per {} is over {over}", PERIODS[period].0),
            Self::Called { tool, same: tied, within } => {
                let within = within.map(|seconds| format!(" in the last {seconds} seconds")).unwrap_or_default();
                format!("{tool} was called{}{within}", same(tied))
            }
            Self::Labelled(label) => format!("the session is labelled {label}"),
        }
    }

    /// `None` is unknown.
    fn value(self, world: &World, tools: Tools, call: &Call, agent: &Principal) -> Option<bool> {
        let in_session = || world.calls.iter().filter(|earlier| earlier.session == call.session);
        let counted = |tools: Vec<&str>, period: usize| -> Vec<&Call> {
            let is_in = |earlier: &&Call| match PERIODS[period].1 {
                Some(seconds) => {
                    let is_shared = !PERIODS[period].0.ends_with("each agent");
                    call.at - earlier.at < seconds && (is_shared || earlier.agents.iter().any(|it| it.id == agent.id))
                }
                None => earlier.session == call.session,
            };
            let all = world.calls.iter().filter(is_in).chain([call]);
            all.filter(|it| it.end != End::Released && tools.contains(&it.tool)).collect()
        };
        let key = |same: bool| if same { call.args["key"].as_str().map(Some) } else { Some(None) };
        let shares = |it: &&Call, key: Option<&str>| {
            key.is_none_or(|key| it.args["key"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(key)))
        };
        let seen = |calls: Vec<&Call>| {
            calls.iter().any(|it| it.end == End::Succeeded).then_some(true).or(calls.is_empty().then_some(false))
        };
        let compared = |one: &str, other: &str| Some(one == other).filter(|is| *is || !one.eq_ignore_ascii_case(other));
        let rank = |truth: &Option<bool>| truth.map_or(1, |truth| 2 * u8::from(truth));
        match self {
            Self::Over(most) => Some(amount(call)?? > most * 100_000),
            Self::AtMost(most) => Some(amount(call)?? <= most * 100_000),
            Self::Role(role) => {
                agent.roles.iter().map(|own| compared(own, role)).max_by_key(rank).unwrap_or(Some(false))
            }
            Self::Key { is, exactly } => compared(call.args["key"].as_str()?, is).or(exactly.then_some(false)),
            Self::Count { of, same, period, over } => {
                let (key, calls) = (key(same)?, counted(of.map_or(tools.to_vec(), |tool| vec![tool]), period));
                Some(calls.iter().filter(|it| shares(it, key)).count() as i64 > over)
            }
            Self::Total { period, over } => {
                amount(call)??;
                let each = counted(tools.to_vec(), period).into_iter().filter_map(|it| amount(it)?);
                Some(each.map(|amount| amount.max(0)).sum::<i64>() > over * 100_000)
            }
            Self::Called { tool, same, within } => {
                let key = key(same)?;
                let is_it = |it: &&Call| it.tool == tool && it.end != End::Released && shares(it, key);
                let near = || in_session().filter(is_it).filter(|it| within.is_none_or(|age| call.at - it.at < age));
                let exact = seen(near().filter(|it| key.is_none_or(|key| it.args["key"] == key)).collect());
                exact.filter(|was_called| *was_called || near().next().is_none())
            }
            Self::Labelled(label)
                if world.labels.contains(&("prompt", label)) && world.prompted.contains(&call.session) =>
            {
                Some(true)
            }
            Self::Labelled(label) => {
                let gives = |it: &&Call| {
                    world.labels.contains(&(it.tool, label)) || (it.has_card && world.scan == Some((it.tool, label)))
                };
                seen(in_session().filter(gives).collect())
            }
        }
    }
}

/// In hundred-thousandths. The outer `None` is unknown, and the inner one missing.
fn amount(call: &Call) -> Option<Option<i64>> {
    match (call.args.get("amount"), call.tool) {
        (None, "credit") => Some(Some(500_000)),
        (None | Some(Json::Null), "tip") => Some(None),
        (Some(Json::Number(number)), tool) if tool == "pay" || number.is_i64() => {
            Some(Some((number.as_f64().unwrap() * 100_000.0).round() as i64))
        }
        _ => None,
    }
}

impl Sentence {
    fn text(&self) -> String {
        let joined = |unless: bool, word: &str, join: &str| {
            let tests: Vec<_> =
                self.tests.iter().filter(|(_, it)| *it == unless).map(|(test, _)| test.text()).collect();
            if tests.is_empty() { String::new() } else { format!(" {word} {}", tests.join(join)) }
        };
        let (tools, tests) =
            (self.tools.join(" or "), joined(false, "when", " and ") + &joined(true, "unless", " or "));
        if self.is_approval {
            format!("Calls to {tools} need approval{tests}.")
        } else {
            format!("No agent may call {tools}{tests}.")
        }
    }

    /// Unknown counts against the call, and the sentence must pass for each of its agents.
    fn is_broken_by(&self, world: &World, call: &Call, approved: bool) -> bool {
        let applies =
            |agent| self.tests.iter().all(|(test, unless)| test.value(world, self.tools, call, agent) != Some(*unless));
        self.tools.contains(&call.tool) && !(self.is_approval && approved) && call.agents.iter().any(applies)
    }
}

#[derive(Default)]
struct World {
    /// Each giver, a tool or `prompt`, with its label.
    labels: Vec<(&'static str, &'static str)>,
    /// A tool whose results give a label only where they hold a card number.
    scan: Option<(&'static str, &'static str)>,
    calls: Vec<Call>,
    prompted: Vec<usize>,
}

/// Rules, and guarantees that are at or just past what they give.
fn generate(random: &mut Rng, world: &mut World) -> (String, Vec<Sentence>) {
    let givers = ["look", "read", "browse", "pay", "look", "prompt"];
    world.labels =
        LABELS.iter().chain(&LABELS[..random.usize(..2)]).map(|label| (pick(random, &givers), *label)).collect();
    let mut text = "Any agent may call look, read, browse or send.\n".to_owned();
    for (giver, label) in &world.labels {
        let texts = if *giver == "prompt" { "Prompts".to_owned() } else { format!("Results of {giver}") };
        text += &format!("{texts} are labelled {label}.\n");
    }
    world.scan = random.bool().then(|| (pick(random, &OTHERS)[0], pick(random, &LABELS)));
    if let Some((giver, label)) = world.scan {
        text += &format!("Results of {giver} are labelled {label} when they match signature pii.\n");
    }
    let givers: Vec<_> = world.scan.into_iter().chain(world.labels.iter().copied()).collect();
    let (mut rules, mut promises) = (Vec::new(), Vec::new());
    let bound = pick(random, &[2, 5]);
    for tool in ["pay", "tip", "credit"] {
        text += &match random.u8(..8) {
            0 => String::new(),
            1 => format!("Any agent may call {tool}.\n"),
            2 => format!("Any agent may call {tool} unless amount is over {bound}.\n"),
            3 => format!(
                "Any agent may call {tool} when amount is at most {bound}. Agents with role lead may call {tool} with approval when amount is under 7.\n"
            ),
            _ => format!("Any agent may call {tool} when amount is at most {bound}.\n"),
        };
    }
    for _ in 0..random.usize(1..3) {
        let (tools, period, most) = (pick(random, &PAYING), random.usize(..PERIODS.len()), random.i64(1..4));
        let mut tests = vec![(Test::Count { of: None, same: random.u8(..6) == 0, period, over: most }, false)];
        tests.extend((random.u8(..6) == 0).then_some((Test::Role("desk"), false)));
        rules.push(Sentence { tools, is_approval: random.u8(..8) == 0, tests });
        for over in [most * bound, most * bound - 1, most * bound * 2] {
            let period = if random.u8(..3) == 0 { random.usize(..PERIODS.len()) } else { period };
            let tools = if random.bool() { tools } else { pick(random, &PAYING) };
            promises.push(Sentence { tools, is_approval: false, tests: vec![(Test::Total { period, over }, false)] });
        }
    }
    for _ in 0..random.usize(2..5) {
        let tools = if random.bool() {
            pick(random, &PAYING)
        } else {
            pick(random, &[&["send"][..], &["send"], &["look"], &["read"], &["browse"]])
        };
        let tests = (0..pick(random, &[1, 1, 2])).map(|_| (Test::random(random, tools), random.u8(..3) == 0)).collect();
        rules.push(Sentence { tools, is_approval: random.u8(..4) == 0, tests });
    }
    for rule in rules.iter().chain(&rules) {
        let tests = rule.tests.iter().map(|(test, unless)| (test.near(random, &givers), *unless)).collect();
        let tools =
            if PAYING.contains(&rule.tools) && random.u8(..4) == 0 { pick(random, &PAYING) } else { rule.tools };
        promises.push(Sentence { tools, is_approval: rule.is_approval ^ (random.u8(..5) == 0), tests });
    }
    // Chains of preconditions, and tools that shut each other out.
    let called = |tool, unless| (Test::Called { tool, same: false, within: None }, unless);
    let on = |tools: Tools, tests| Sentence { tools, is_approval: false, tests };
    let extra = [
        on(&["read"], vec![called("browse", false)]),
        on(&["browse"], vec![called("read", false)]),
        on(&["send"], vec![called("look", true)]),
        on(&["look"], vec![called("read", true)]),
    ];
    rules.extend(extra.into_iter().filter(|_| random.u8(..5) < 2));
    promises.extend([
        on(&["send"], vec![called("read", false), called("browse", false)]),
        on(&["send"], vec![called("read", true)]),
    ]);
    // The drafter refuses a sentence whose tests contradict each other.
    let is_accepted = |sentence: &Sentence| cedargate::draft(&(text.clone() + &sentence.text()), &catalog()).is_ok();
    rules.retain(is_accepted);
    promises.retain(is_accepted);
    (rules.iter().fold(text, |text, rule| text + &rule.text() + "\n"), promises)
}

/// Plays random steps, and gives for each guarantee the first call that breaks it.
fn play(
    random: &mut Rng,
    world: &mut World,
    rules: &str,
    promises: &[Sentence],
    allowed: &mut usize,
) -> BTreeMap<usize, Call> {
    let clock = Clock::default();
    let gate = Gate::from_rules(rules, &catalog(), clock.drive(Options::default().store("memory"))).unwrap();
    let (mut broken, mut at, mut newest) = (BTreeMap::new(), 0, 1);
    for _ in 0..600 {
        at += pick(random, &[0, 0, 0, 0, 0, 1, 10, 29, 30, 60]) + if random.u8(..60) == 0 { 3_600 } else { 0 };
        clock.set(at as f64);
        newest += usize::from(random.u8(..25) == 0);
        let mut agent = |id: &str| {
            let roles = [pick(random, &["desk", "desk", "Desk"]), "lead"].into_iter().filter(|_| random.bool());
            roles.fold(Principal::new(id), Principal::with_role)
        };
        let mut agents = vec![agent("a"), agent("b")];
        agents.rotate_left(usize::from(random.u8(..4) == 0));
        agents.truncate(if random.u8(..5) == 0 { 2 } else { 1 });
        let number = newest - usize::from(random.u8(..4) == 0);
        let mut session = gate.session(number.to_string(), agents[agents.len() - 1].clone());
        if agents.len() == 2 {
            session = session.child(agents[0].clone());
        }
        let running: Vec<_> =
            world.calls.iter_mut().filter(|it| it.session == number && it.end == End::Running).collect();
        if random.u8(..4) == 0 && !running.is_empty() {
            let call = random.choice(running).unwrap();
            call.end = pick(random, &[End::Succeeded, End::Succeeded, End::Failed, End::Released]);
            call.has_card = call.end != End::Released && random.bool();
            let result = if call.has_card { "4111 1111 1111 1111" } else { "done" };
            match call.end {
                End::Released => session.release(&call.id).unwrap(),
                end => drop(session.record(&call.id, result, end == End::Failed).unwrap()),
            }
            continue;
        }
        if random.u8(..40) == 0 {
            let _ = session.record_prompt("hello").unwrap();
            world.prompted.push(number);
        }
        let tool = pick(random, &["pay", "pay", "pay", "tip", "credit", "look", "read", "browse", "send", "send"]);
        let mut args = json!({"key": pick(random, &["k", "k", "K", "L", "M"])});
        let amounts = json!([5, 5, 2, 2, 2, 6, 1, 0, -3, 4.99999, 5.00001, 2.00001, 0.00001, 16, "9999", null]);
        if ["pay", "tip", "credit"].contains(&tool) && random.u8(..10) > 0 {
            args["amount"] = amounts[random.usize(..16)].clone();
        } else if random.u8(..6) == 0 {
            args = json!({});
        }
        let mut decision = session.check(tool, &args);
        let approved = decision.verdict == Verdict::Ask;
        if approved {
            session.approve(&decision.id, None).unwrap();
            decision = session.check(tool, &args);
        }
        if decision.allowed {
            *allowed += 1;
            let call =
                Call { id: decision.id, session: number, agents, tool, args, at, end: End::Running, has_card: false };
            for (index, _) in promises.iter().enumerate().filter(|(_, it)| it.is_broken_by(world, &call, approved)) {
                broken.entry(index).or_insert_with(|| call.clone());
            }
            world.calls.push(call);
        }
    }
    broken
}

#[test]
fn no_sequence_breaks_a_proved_guarantee() {
    if !common::has_solver() {
        return;
    }
    let seeds: u64 = std::env::var("CEDARGATE_SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    let (mut proved, mut shown, mut open, mut caught, mut allowed) = (0, 0, 0, 0, 0);
    for seed in 0..seeds {
        let (mut random, mut world) = (Rng::with_seed(seed), World::default());
        let (rules, promises) = generate(&mut random, &mut world);
        let text =
            promises.iter().fold(rules.clone(), |text, promise| format!("{text}Guarantee: {}\n", promise.text()));
        let proof = Prover::default().findings(false).prove(&drafted(&text));
        let broken = play(&mut random, &mut world, &rules, &promises, &mut allowed);
        for (index, guarantee) in proof.guarantees.iter().enumerate() {
            match (guarantee.status, broken.get(&index)) {
                (GuaranteeStatus::Proved, Some(call)) => {
                    panic!("seed {seed}:\n{rules}{}\nis broken by {call:?}", guarantee.sentence)
                }
                (GuaranteeStatus::Proved, None) => proved += 1,
                (GuaranteeStatus::Broken, _) => shown += 1,
                (GuaranteeStatus::NotProved, call) => {
                    eprintln!("seed {seed}, broken: {}\n{rules}{}\n", call.is_some(), guarantee.sentence);
                    open += 1
                }
            }
            caught += u64::from(broken.contains_key(&index));
        }
    }
    let counts = format!("{proved} proved, {shown} broken, {open} not proved; {allowed} allowed calls broke {caught}");
    println!("{counts}");
    assert!(proved >= 4 * seeds && shown >= 4 * seeds && open * 8 <= shown, "{counts}");
    // The random steps find most false guarantees, so they would find one that was wrongly proved.
    assert!(caught * 2 >= shown, "{counts}");
}
