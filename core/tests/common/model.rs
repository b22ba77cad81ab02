//! Generated tests of clocks, dates, terms, sums and the order of calls, with a model that reads each from the whole history.
//!
//! It follows the docs, and shares no code with the crate.
#![allow(dead_code, reason = "each test program uses a part")]

use cedargate::{Catalog, Decision, Gate, Options, Principal};
use fastrand::Rng;
use serde_json::json;

use crate::common::Clock;

/// Monday 2027-01-04 at 00:00 UTC, in Unix seconds. The model's times count from it.
const MONDAY: i64 = 1_799_020_800;
const DAY: i64 = 86_400;
const DAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const ZONES: [(&str, i64); 3] = [("UTC", 0), ("UTC-5", -18_000), ("Asia/Kolkata", 19_800)];
const LENGTHS: [(&str, i64); 4] = [("30 seconds", 30), ("5 minutes", 300), ("2 days", 2 * DAY), ("1 week", 7 * DAY)];
/// Each agent's id, tenant and limit.
const AGENTS: [[&str; 3]; 3] = [["a", "x", "1.5"], ["b", "x", "none"], ["c", "y", "0.5"]];
const KEYS: [&[&str]; 4] = [&[], &["guest"], &["booking"], &["guest", "booking"]];
/// Numbers are in ten-thousandths, in which two percentages of a tenth are exact.
const ONE: i64 = 10_000;
const TENTH: i64 = ONE / 10;

pub(crate) const SHARED_RULES: &str = "Any agent may call charge or look.
    Results of look are labelled vip when guest is \"g\".\n";

pub(crate) fn catalog() -> Catalog {
    let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
    let item = json!({"type": "object", "properties": {"kind": text, "price": number}, "required": ["kind", "price"]});
    let properties = json!({
        "guest": text, "booking": text, "amount": number, "fee": number, "due": text, "card": text, "address": text,
        "items": {"type": "array", "items": item},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["guest", "booking", "amount", "card", "items"]});
    let tools = ["pay", "charge", "look", "banned"].map(|name| json!({"name": name, "inputSchema": schema}));
    Catalog::from_value(json!(tools)).unwrap()
}

fn pick<T: Copy>(random: &mut Rng, among: &[T]) -> T {
    among[random.usize(..among.len())]
}

fn decimal(units: i64) -> f64 {
    units as f64 / ONE as f64
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum End {
    Running,
    Denied,
    Released,
    /// At which step.
    Failed(usize),
    Succeeded(usize),
}

#[derive(Debug, Clone)]
pub(crate) struct Call {
    id: String,
    tool: &'static str,
    session: usize,
    agent: usize,
    at: i64,
    ended_at: i64,
    step: usize,
    end: End,
    guest: &'static str,
    booking: &'static str,
    amount: i64,
    fee: Option<i64>,
    /// `None` is sent as text that is no date.
    due: Option<i64>,
    card: &'static str,
    /// The second part of an address that starts with 10. `None` is sent as a name.
    subnet: Option<u8>,
    items: Vec<(&'static str, i64)>,
}

impl Call {
    fn counts(&self) -> bool {
        !matches!(self.end, End::Denied | End::Released)
    }

    fn has_succeeded(&self) -> bool {
        matches!(self.end, End::Succeeded(_))
    }

    fn amount(&self) -> Option<i64> {
        (self.amount >= 0).then_some(self.amount)
    }

    fn args(&self) -> serde_json::Value {
        let due = self.due.map(|due| jiff::Timestamp::from_second(MONDAY + due).unwrap().to_string());
        let items = self.items.iter().map(|(kind, price)| json!({"kind": kind, "price": decimal(*price)}));
        let mut args = json!({
            "guest": self.guest, "booking": self.booking, "amount": decimal(self.amount), "card": self.card,
            "due": due.as_deref().unwrap_or("soon"), "items": items.collect::<Vec<_>>(),
            "address": self.subnet.map_or("intranet".to_owned(), |subnet| format!("10.{subnet}.0.1")),
        });
        self.fee.into_iter().for_each(|fee| args["fee"] = decimal(fee).into());
        args
    }
}

/// A call to `pay`, and all before it.
pub(crate) struct Asked<'a> {
    pub(crate) call: &'a Call,
    earlier: &'a [Call],
}

impl Asked<'_> {
    fn in_session(&self) -> impl Iterator<Item = &Call> {
        self.earlier.iter().filter(|call| call.session == self.call.session && call.counts())
    }
}

#[derive(Debug, Clone, Copy)]
enum Period {
    Session,
    /// A length, or none for `ever`; and whose calls share it: all, each agent's or each tenant's.
    Window(Option<usize>, u8),
}

impl Period {
    fn random(random: &mut Rng) -> Self {
        let length = Some(random.usize(..=LENGTHS.len())).filter(|length| *length < LENGTHS.len());
        if random.u8(..4) == 0 { Self::Session } else { Self::Window(length, random.u8(..3)) }
    }

    fn text(self) -> String {
        let Self::Window(length, scope) = self else { return "per session".to_owned() };
        let whose = ["", " for each agent", " for each value of the agent's tenant"][usize::from(scope)];
        length.map_or("ever".to_owned(), |length| format!("per {}", LENGTHS[length].0)) + whose
    }

    fn holds(self, earlier: &Call, from: i64, call: &Call) -> bool {
        let Self::Window(length, scope) = self else { return earlier.session == call.session };
        let owner = |call: &Call| ["", AGENTS[call.agent][0], AGENTS[call.agent][1]][usize::from(scope)];
        owner(earlier) == owner(call) && length.is_none_or(|length| call.at - from < LENGTHS[length].1)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Summed {
    Calls,
    Total,
    Different,
}

#[derive(Debug, Clone)]
enum Term {
    Constant(i64),
    Amount,
    Fee,
    Limit,
    Prices,
    Gifts,
    Balance { within: Option<usize> },
    Sum { of: Summed, tool: &'static str, same: &'static [&'static str], over: Option<i64>, per: Period },
    Denials(Period),
    Plus(Box<[Self; 2]>),
    Minus(Box<[Self; 2]>),
    Times(i64, Box<Self>),
    Percent(i64, Box<Self>),
}

impl Term {
    fn random(random: &mut Rng, depth: u8) -> Self {
        let inner = |random: &mut Rng| Self::random(random, depth - 1);
        match random.u8(..if depth == 0 { 8 } else { 14 }) {
            0 | 1 => Self::Amount,
            2 => Self::Fee,
            3 => Self::Limit,
            4 => Self::Prices,
            5 => Self::Gifts,
            6 => Self::Balance { within: random.bool().then(|| random.usize(..2)) },
            7 => Self::sum(random),
            8 | 9 => Self::Plus(Box::new([inner(random), inner(random)])),
            10 | 11 => Self::Minus(Box::new([inner(random), inner(random)])),
            12 => Self::Times(random.i64(2..4), Box::new(inner(random))),
            _ => Self::Percent(random.i64(1..10) * 10, Box::new(inner(random))),
        }
    }

    fn sum(random: &mut Rng) -> Self {
        Self::Sum {
            of: pick(random, &[Summed::Calls, Summed::Total, Summed::Different]),
            tool: pick(random, &["pay", "pay", "charge"]),
            same: pick(random, &KEYS),
            over: (random.u8(..3) == 0).then(|| random.i64(1..3) * ONE),
            per: Period::random(random),
        }
    }

    fn text(&self) -> String {
        let part = |term: &Self| match term {
            Self::Plus(_) | Self::Minus(_) | Self::Times(..) | Self::Percent(..) => format!("({})", term.text()),
            _ => term.text(),
        };
        match self {
            Self::Constant(units) => decimal(*units).to_string(),
            Self::Amount => "amount".to_owned(),
            Self::Fee => "fee".to_owned(),
            Self::Limit => "the agent's limit".to_owned(),
            Self::Prices => "the sum of items.price".to_owned(),
            Self::Gifts => "the number of items where (kind starts with \"gift\")".to_owned(),
            Self::Balance { within } => {
                let within = within.map(|length| format!(" in the last {}", LENGTHS[length].0));
                format!("the cards[card].balance returned by look{}", within.unwrap_or_default())
            }
            Self::Sum { of, tool, same, over, per } => {
                let what = ["number of", "total of amount in", "number of different card in"][*of as usize];
                format!("the {what} calls to {tool}{} {}", picking(same, *over), per.text())
            }
            Self::Denials(per) => format!("the number of denied calls {}", per.text()),
            Self::Plus(sides) => format!("{} plus {}", part(&sides[0]), part(&sides[1])),
            Self::Minus(sides) => format!("{} minus {}", part(&sides[0]), part(&sides[1])),
            Self::Times(factor, term) => format!("{factor} times {}", part(term)),
            Self::Percent(share, term) => format!("{share}% of {}", part(term)),
        }
    }

    /// What is in doubt counts where more `is_worse` for the call.
    fn value(&self, asked: &Asked<'_>, is_worse: bool) -> Option<i64> {
        let call = asked.call;
        Some(match self {
            Self::Constant(units) => *units,
            Self::Amount => call.amount()?,
            Self::Fee => call.fee?,
            Self::Limit => (AGENTS[call.agent][2].parse::<f64>().ok()? * ONE as f64) as i64,
            Self::Prices => call.items.iter().map(|(_, price)| price).sum(),
            Self::Gifts => {
                let is_gift = |kind: &str| kind == "gift" || (kind == "GIFT" && is_worse);
                call.items.iter().filter(|(kind, _)| is_gift(kind)).count() as i64 * ONE
            }
            Self::Balance { within } => {
                let end = |call: &Call| if let End::Succeeded(step) = call.end { Some(step) } else { None };
                let looks = asked.in_session().filter(|call| call.tool == "look" && call.has_succeeded());
                let look = looks.max_by_key(|call| end(call))?;
                let is_fresh = within.is_none_or(|length| call.at - look.at < LENGTHS[length].1);
                // Each result holds the card and the amount of its own call.
                (is_fresh && look.card == call.card).then_some(look.amount)?
            }
            Self::Sum { of, tool, same, over, per } => {
                let must_succeed = !is_worse && *tool != call.tool && *of != Summed::Calls;
                let earlier = asked.earlier.iter().filter(|it| it.counts() && (it.has_succeeded() || !must_succeed));
                let counted = earlier.chain([call]).filter(|it| {
                    it.tool == *tool
                        && per.holds(it, if must_succeed { it.ended_at } else { it.at }, call)
                        && same.iter().all(|key| {
                            is_same(key, it, call) && (!must_succeed || *key != "guest" || it.guest == call.guest)
                        })
                        && over.is_none_or(|least| it.amount().map_or(is_worse, |amount| amount > least))
                });
                match of {
                    Summed::Calls => counted.count() as i64 * ONE,
                    Summed::Total if *tool == call.tool && call.amount < 0 => return None,
                    Summed::Total => counted.filter_map(Call::amount).sum(),
                    Summed::Different => {
                        counted.map(|it| it.card).collect::<std::collections::HashSet<_>>().len() as i64 * ONE
                    }
                }
            }
            Self::Denials(per) => {
                asked.earlier.iter().filter(|it| it.end == End::Denied && per.holds(it, it.at, call)).count() as i64
                    * ONE
            }
            Self::Plus(sides) => sides[0].value(asked, is_worse)? + sides[1].value(asked, is_worse)?,
            Self::Minus(sides) => sides[0].value(asked, is_worse)? - sides[1].value(asked, !is_worse)?,
            Self::Times(factor, term) => factor * term.value(asked, is_worse)?,
            Self::Percent(share, term) => term.value(asked, is_worse)? * share / 100,
        })
    }

    /// The same, or with one part changed.
    fn near(&self, random: &mut Rng) -> Self {
        let mut near = self.clone();
        match (&mut near, random.u8(..4)) {
            (Self::Constant(units), _) => *units = (*units + pick(random, &[-ONE, 0, 0, ONE])).max(TENTH),
            (Self::Sum { per, .. } | Self::Denials(per), 0) => *per = Period::random(random),
            (Self::Sum { same, .. }, 1) => *same = pick(random, &KEYS),
            (Self::Sum { over, .. }, 2) => *over = pick(random, &[None, Some(ONE), Some(2 * ONE)]),
            (Self::Plus(sides) | Self::Minus(sides), 0) => return sides[random.usize(..2)].clone(),
            (Self::Plus(sides), 1) => sides.reverse(),
            (Self::Times(factor, _), _) => *factor = random.i64(2..4),
            (Self::Percent(share, _), _) => *share = random.i64(1..10) * 10,
            _ => {}
        }
        near
    }
}

fn is_same(key: &str, one: &Call, other: &Call) -> bool {
    if key == "guest" { one.guest.eq_ignore_ascii_case(other.guest) } else { one.booking == other.booking }
}

fn picking(same: &[&str], over: Option<i64>) -> String {
    let same = if same.is_empty() { String::new() } else { format!(" with the same {}", same.join(" and ")) };
    same + &over.map(|least| format!(" where (amount is over {})", decimal(least))).unwrap_or_default()
}

#[derive(Debug, Clone)]
enum Claim {
    Over(Term, Term),
    Hours { from: i64, to: i64, zone: usize },
    Days { first: i64, last: i64, zone: usize },
    Dates { first: i64, last: i64, zone: usize },
    Due { form: usize, length: usize },
    Pattern { is_anchored: bool },
    Network { bits: u8 },
    Called { same: bool, over: Option<i64>, since: bool },
    Previous(&'static str),
    Labelled,
}

/// How many kinds [`Test::random`] knows.
pub(crate) const KINDS: u8 = 16;

#[derive(Debug, Clone)]
pub(crate) struct Test {
    claim: Claim,
    is_negated: bool,
}

impl Test {
    pub(crate) fn random(random: &mut Rng, kind: u8) -> Self {
        let (zone, constant) = (random.usize(..ZONES.len()), Term::Constant(random.i64(1..4) * ONE));
        let (one, step) = (random.i64(..0).rem_euclid(24), random.i64(1..6));
        let claim = match kind {
            0 => Claim::Over(Term::random(random, 2), Term::random(random, 1)),
            1 => Claim::Over(Term::Plus(Box::new([Term::Amount, Term::random(random, 1)])), constant),
            2 => Claim::Over(Term::Amount, Term::random(random, 2)),
            3..=5 => Claim::Over(Term::sum(random), constant),
            6 => Claim::Over(Term::Denials(Period::random(random)), constant),
            7 => Claim::Hours { from: one, to: (one + 3 * step) % 24, zone },
            8 => Claim::Days { first: one % 7, last: (one + step) % 7, zone },
            9 => Claim::Dates { first: 4 + one % 5, last: 4 + one % 5 + step, zone },
            10 => Claim::Due { form: random.usize(..6), length: random.usize(..3) },
            11 => Claim::Pattern { is_anchored: random.bool() },
            12 => Claim::Network { bits: random.u8(14..=16) },
            13 => Claim::Called { same: random.bool(), over: random.bool().then_some(ONE), since: random.u8(..4) > 0 },
            14 => Claim::Previous(pick(random, &["pay", "charge", "look"])),
            _ => Claim::Labelled,
        };
        // The drafter refuses to compare a term with itself.
        if matches!(&claim, Claim::Over(left, right) if left.text() == right.text()) {
            return Self::random(random, kind);
        }
        Self { claim, is_negated: false }
    }

    pub(crate) fn negated(&self) -> Self {
        Self { claim: self.claim.clone(), is_negated: !self.is_negated }
    }

    /// A test that may or may not follow from this one.
    pub(crate) fn near(&self, random: &mut Rng) -> Self {
        let (mut near, step) = (self.clone(), random.i64(-1..=1));
        match &mut near.claim {
            Claim::Over(left, right) => (*left, *right) = (left.near(random), right.near(random)),
            Claim::Hours { zone, .. } | Claim::Days { zone, .. } if random.u8(..5) == 0 => *zone = random.usize(..3),
            Claim::Hours { to, .. } => *to = (*to + step).rem_euclid(24),
            Claim::Days { last, .. } => *last = (*last + step).rem_euclid(7),
            Claim::Dates { last, .. } => *last += step,
            Claim::Due { form, .. } if random.bool() => (*form, near.is_negated) = (random.usize(..6), random.bool()),
            Claim::Due { length, .. } => *length = random.usize(..3),
            Claim::Pattern { is_anchored } => *is_anchored = random.bool(),
            Claim::Network { bits } => *bits = random.u8(14..=16),
            Claim::Called { same, over, since } => match step {
                -1 => *same ^= true,
                0 => *over = over.xor(Some(ONE)),
                _ => *since ^= true,
            },
            Claim::Previous(tool) => (*tool, near.is_negated) = (pick(random, &["charge", "look"]), random.bool()),
            Claim::Labelled => near.claim = Claim::Called { same: false, over: None, since: false },
        }
        near
    }

    pub(crate) fn text(&self) -> String {
        let (not, zone) = (if self.is_negated { " not" } else { "" }, |zone: &usize| ZONES[*zone].0);
        match &self.claim {
            Claim::Over(left, right) => format!("{} is{not} over {}", left.text(), right.text()),
            Claim::Hours { from, to, zone: at } => {
                format!("the time is{not} between {from:02}:00 and {to:02}:00 {}", zone(at))
            }
            Claim::Days { first, last, zone: at } => {
                format!("the day is{not} between {} and {} {}", DAYS[*first as usize], DAYS[*last as usize], zone(at))
            }
            Claim::Dates { first, last, zone: at } => {
                format!("the date is{not} between 2027-01-{first:02} and 2027-01-{last:02} {}", zone(at))
            }
            Claim::Due { form, length } => {
                let forms = [
                    "in the past",
                    "in the future",
                    "within the last _",
                    "within the next _",
                    "at least _ ago",
                    "at least _ from now",
                ];
                format!("due is{not} {}", forms[*form].replace('_', LENGTHS[*length].0))
            }
            Claim::Pattern { is_anchored } => {
                let verb = if self.is_negated { "does not match" } else { "matches" };
                format!("card {verb} pattern \"{}\"", if *is_anchored { "^c[12]$" } else { "c[12]" })
            }
            Claim::Network { bits } => format!("address is{not} an IP address in 10.0.0.0/{bits}"),
            Claim::Called { same, over, since } => {
                let same: &[&str] = if *same { &["booking"] } else { &[] };
                let since = since.then(|| format!(" since the last call to charge{}", picking(same, None)));
                format!("look was{not} called{}{}", picking(same, *over), since.unwrap_or_default())
            }
            Claim::Previous(tool) => format!("the previous call was{not} {tool}"),
            Claim::Labelled => format!("the session is{not} labelled vip"),
        }
    }

    /// `None` is unknown. A true test `helps` the call in a grant, and not in a prohibition.
    pub(crate) fn value(&self, asked: &Asked<'_>, helps: bool) -> Option<bool> {
        let call = asked.call;
        let local = |zone: &usize| call.at + ZONES[*zone].1;
        let holds = match &self.claim {
            Claim::Over(left, right) => {
                let is_worse = helps == self.is_negated;
                left.value(asked, is_worse)? > right.value(asked, !is_worse)?
            }
            Claim::Hours { from, to, zone } => {
                (local(zone).div_euclid(3_600) - from).rem_euclid(24) < (to - from).rem_euclid(24)
            }
            Claim::Days { first, last, zone } => {
                (local(zone).div_euclid(DAY) - first).rem_euclid(7) <= (last - first).rem_euclid(7)
            }
            Claim::Dates { first, last, zone } => (*first..=*last).contains(&(4 + local(zone).div_euclid(DAY))),
            Claim::Due { form, length } => {
                let (ahead, length) = (call.due? - call.at, LENGTHS[*length].1);
                let (behind, near) = (-ahead, 0..=length);
                [ahead < 0, ahead > 0, near.contains(&behind), near.contains(&ahead), behind >= length, ahead >= length]
                    [*form]
            }
            Claim::Pattern { is_anchored } => match call.card {
                "C1" => return None,
                "c10" if !is_anchored => return None,
                card => card == "c1" || card == "c2",
            },
            Claim::Network { bits } => call.subnet? >> (16 - bits) == 0,
            Claim::Called { same, over, since } => was_called(asked, *same, *over, *since)?,
            Claim::Previous(tool) => match asked.in_session().last().filter(|last| last.tool == *tool) {
                Some(last) => last.has_succeeded().then_some(true)?,
                None => false,
            },
            Claim::Labelled => {
                let own = asked.earlier.iter().filter(|it| it.session == call.session && it.end != End::Denied);
                let looks: Vec<_> = own.filter(|it| it.tool == "look" && it.guest != "h").collect();
                (looks.is_empty() || looks.iter().any(|it| it.guest == "g" && it.has_succeeded()))
                    .then_some(!looks.is_empty())?
            }
        };
        Some(holds != self.is_negated)
    }
}

fn was_called(asked: &Asked<'_>, same: bool, over: Option<i64>, since: bool) -> Option<bool> {
    let to = |tool| asked.in_session().filter(move |it| it.tool == tool && (!same || it.booking == asked.call.booking));
    let charges: Vec<_> = to("charge").filter(|_| since).collect();
    let is_picked = |look: &Call| over.map_or(Some(true), |least| Some(look.amount()? > least));
    let is_sure = |look: &Call| {
        let has_ended = |it: &&Call| matches!(it.end, End::Failed(step) | End::Succeeded(step) if step < look.step);
        look.has_succeeded() && is_picked(look) == Some(true) && charges.iter().all(has_ended)
    };
    let is_possible = |look: &Call| {
        let end = if let End::Failed(step) | End::Succeeded(step) = look.end { step } else { usize::MAX };
        is_picked(look) != Some(false) && charges.iter().all(|it| !it.has_succeeded() || it.step < end)
    };
    (to("look").any(is_sure) || !to("look").any(is_possible)).then(|| to("look").any(is_sure))
}

/// Takes random steps on a gate, and shows each call to `pay` with its decision.
pub(crate) fn play(
    random: &mut Rng,
    rules: &str,
    options: Options,
    steps: usize,
    mut see: impl FnMut(&Asked<'_>, &Decision),
) {
    let clock = Clock::default();
    let gate = Gate::from_rules(rules, &catalog(), clock.drive(options)).unwrap_or_else(|error| panic!("{error}"));
    let (mut calls, mut at, mut newest) = (Vec::<Call>::new(), 0, 1);
    for step in 0..steps {
        at += pick(random, &[0, 0, 0, 1, 10, 29, 30, 60]) + if random.u8(..20) == 0 { 7 * 3_600 } else { 0 };
        clock.set_unix((MONDAY + at) as f64);
        newest += usize::from(random.u8(..40) == 0);
        let (number, agent) = (newest - usize::from(random.u8(..4) == 0), random.usize(..AGENTS.len()));
        let [id, tenant, limit] = AGENTS[agent];
        let principal =
            Principal::new(id).with_role("probe").with_attribute("tenant", tenant).with_attribute("limit", limit);
        let session = gate.session(number.to_string(), principal);
        let running: Vec<_> = calls.iter_mut().filter(|it| it.session == number && it.end == End::Running).collect();
        if let Some(call) = random.choice(running).filter(|_| random.u8(..3) > 0) {
            call.end = pick(random, &[End::Succeeded(step), End::Succeeded(step), End::Failed(step), End::Released]);
            call.ended_at = at;
            let result = json!({"cards": {call.card: {"balance": decimal(call.amount)}}});
            match call.end {
                End::Released => session.release(&call.id).unwrap(),
                _ => drop(session.record(&call.id, result, !call.has_succeeded()).unwrap()),
            }
            continue;
        }
        let distance = pick(random, &[0, 1, 29, 30, 31, 300, 301, DAY, 2 * DAY, 3 * DAY]) * pick(random, &[-1, 1]);
        let mut call = Call {
            id: String::new(),
            tool: pick(random, &["pay", "pay", "pay", "pay", "charge", "look", "look", "banned"]),
            session: number,
            agent,
            at,
            ended_at: at,
            step,
            end: End::Running,
            guest: pick(random, &["g", "g", "G", "h"]),
            booking: pick(random, &["b", "b", "c"]),
            amount: pick(random, &[-1, 0, 1, 5, 10, 10, 11, 15, 20, 21, 30]) * TENTH,
            fee: (random.u8(..8) > 0).then(|| random.i64(0..20) * TENTH),
            due: (random.u8(..8) > 0).then_some(at + distance),
            card: pick(random, &["c1", "c1", "c1", "c2", "c3", "C1", "c10"]),
            subnet: (random.u8(..8) > 0).then(|| random.u8(..6)),
            items: (0..random.u8(..4))
                .map(|_| (pick(random, &["gift", "GIFT", "card"]), random.i64(0..15) * TENTH))
                .collect(),
        };
        let decision = session.check(call.tool, call.args());
        assert_ne!(decision.code, cedargate::Code::Error, "{}", decision.reason);
        if call.tool == "pay" {
            see(&Asked { call: &call, earlier: &calls }, &decision);
        }
        (call.end, call.id) = (if decision.allowed { End::Running } else { End::Denied }, decision.id);
        calls.push(call);
    }
}
