//! The changes to a call that may make a test come out the other way. The plainest come first.

use super::goal::Obstacle;
use super::scene::Scene;
use super::search::Search;
use crate::analysis::simulation::examples;
use crate::catalog::{Argument, Kind};
use crate::content::Question;
use crate::lang::ir::{Claim, Clock, ClockPart, OperandType, Predicate, Term, Test, Who};
use crate::prove::cells;
use crate::time::Time;
use crate::value::{Number, Value};

/// Of a longer list in a rule, only the first values are tried.
pub(super) const MOST_VALUES: usize = 4;
const MOST_CELLS: usize = 64;
const LONGEST_VALUE: usize = 20_000;

const HOUR: i64 = 60 * 60;
const DAY: i64 = 24 * HOUR;

impl Search<'_> {
    pub(super) fn changes(&self, scene: &Scene, obstacle: Obstacle<'_>) -> Vec<Scene> {
        let test = match obstacle {
            Obstacle::Agent(who) => return of_agent(scene, who),
            Obstacle::Test(test) => test,
        };
        let scene = &self.with_what_it_reads(scene, test);
        let mut all = self.of_history(scene, test);
        match &test.claim {
            Claim::Passes(check) => {
                let answered = |passes| scene.with(|scene| scene.call.checks.extend([(check.clone(), passes)]));
                all.extend([true, false].map(answered));
            }
            Claim::Value { subject: Term::Clock(clock), predicate, .. } => {
                all.extend(of_clock(scene, clock, predicate))
            }
            Claim::Value { subject, predicate, .. } => {
                all.extend(self.of_arguments(scene, test, subject, predicate));
                all.extend(self.of_cells(scene, test));
            }
            Claim::Labelled(_) | Claim::Called { .. } => {}
        }
        all.push(scene.clone());
        all
    }

    fn arguments_of(&self, scene: &Scene, test: &Test) -> Vec<&Argument> {
        let (read, arguments) = (test.claim.arguments(&scene.call.tool), &self.plan.tools[scene.tool].needs.arguments);
        read.into_iter().filter_map(|(path, each)| arguments.get(path, each)).collect()
    }

    /// Gives the call the keys that a test goes by, and the agent the attributes.
    fn with_what_it_reads(&self, scene: &Scene, test: &Test) -> Scene {
        let (mut scene, arguments) = (scene.clone(), &self.plan.tools[scene.tool].needs.arguments);
        let summed = test.claim.terms().filter_map(|term| term.aggregate()?.summed());
        for path in test.claim.calls().into_iter().flat_map(|calls| &calls.same).map(String::as_str).chain(summed) {
            if let (Some(key), None) = (arguments.get(path, false), arguments.given(path, &scene.call.args)) {
                scene.put(self.plan, key, &[key.end.example()]);
            }
        }
        let mut sample = scene.sample(self.plan);
        for attribute in test.claim.terms().filter_map(|term| term.aggregate()?.per.attribute()) {
            if attribute.of(&sample.agent).is_none() {
                sample.set_attribute(attribute, Some("text"));
            }
        }
        let texts = || test.claim.terms().filter_map(Term::text);
        let takes_paths = test.claim.predicate().is_some_and(|predicate| {
            let writes =
                matches!(predicate.op.blank_question(), Some(Question::WritesInside(_) | Question::DeletesOutside(_)));
            writes || predicate.op.operands().contains(&OperandType::Folders)
        });
        if let Some(text) = texts().find(|text| takes_paths && !text.starts_with('/')) {
            let (name, folder) = if text.starts_with('~') { ("home", "/home/user") } else { ("cwd", "/project") };
            sample.agent.attributes.entry(name.to_owned()).or_insert_with(|| folder.to_owned());
        }
        scene.call.agent = sample.agent;
        scene
    }

    /// Round numbers, lengths and real texts. The prover's cells have finer numbers, and only suppose the other two.
    fn of_arguments(&self, scene: &Scene, test: &Test, subject: &Term, predicate: &Predicate) -> Vec<Scene> {
        let read = self.arguments_of(scene, test);
        let given = read.iter().filter_map(|argument| scene.call.args.get(&argument.path)?.as_number());
        let bounds = predicate.operands().take(MOST_VALUES).filter_map(Term::number).chain(given);
        let mut numbers: Vec<_> = bounds.flat_map(around).collect();
        if test.claim.terms().any(|term| matches!(term, Term::Arithmetic(..))) {
            numbers.extend([0, 100, 10_000, 1_000_000].map(Number::from));
        }
        let mut all = Vec::new();
        for argument in read {
            let with = |values: &[Value]| scene.with(|scene| scene.put(self.plan, argument, values));
            let sizes = numbers.iter().filter_map(|number| usize::try_from(number.as_i64()?).ok());
            let sizes = sizes.filter(|size| *size <= LONGEST_VALUE);
            match (subject, argument.end.kind) {
                (Term::Length(_), Kind::Text) => all.extend(sizes.map(|size| with(&["a".repeat(size).into()]))),
                (Term::Length(_), Kind::List) => {
                    let item = scene.call.args.get(&argument.path).and_then(|list| list.as_list()?.first().cloned());
                    let item = item.unwrap_or_else(|| "text".into());
                    all.extend(sizes.map(|size| with(&[Value::List(vec![item.clone(); size])])));
                }
                (Term::Matching { filter, .. }, _) => {
                    let inner = filter.when().tests().into_iter().flat_map(|test| test.claim.terms());
                    for value in inner.filter_map(Term::constant).take(MOST_VALUES) {
                        all.extend(sizes.clone().map(|size| with(&vec![value.clone(); size])));
                    }
                }
                (_, Kind::Integer | Kind::Number) => {
                    all.extend(numbers.iter().map(|number| with(&[Value::Number(number.clone())])));
                }
                _ if predicate.op.inspects() => {
                    all.extend(examples::of_test(predicate, self.plan).into_iter().map(|text| with(&[text.into()])));
                }
                (Term::Argument(_) | Term::Found { .. }, _) => {
                    all.extend(plain_texts(predicate).into_iter().map(|text| with(&[text.into()])));
                }
                _ => {}
            }
        }
        all
    }

    /// The prover's samples of the test, with an earlier call for each field of a result that they suppose.
    fn of_cells(&self, scene: &Scene, test: &Test) -> Vec<Scene> {
        let (tool, arguments) = (self.plan.catalog.tool(scene.tool), &self.plan.tools[scene.tool].needs.arguments);
        let mut cells = cells::of_test(test, tool, arguments, &scene.sample(self.plan));
        cells.dedup_by(|a, b| (&a.args, &a.agent, &a.past.returned) == (&b.args, &b.agent, &b.past.returned));
        let real = cells.into_iter().take(MOST_CELLS).filter_map(|cell| {
            let changed = scene.with(|scene| (scene.call.args, scene.call.agent) = (cell.args, cell.agent));
            let mut returned = cell.past.returned.iter();
            returned.try_fold(changed, |scene, (field, value)| self.having_returned(&scene, field, value))
        });
        real.collect()
    }
}

/// A number, and those one above and one below it.
pub(super) fn around(number: &Number) -> [Number; 3] {
    [number.clone(), number.plus(&1.into()), number.minus(&1.into())]
}

/// Texts that a reader takes in at a glance, to each side of a test of paths, URLs or addresses.
fn plain_texts(predicate: &Predicate) -> Vec<String> {
    let first = predicate.operands().find_map(Term::text).unwrap_or_default();
    match predicate.op.derivation() {
        _ if predicate.op.follows_links() => {
            let inside = first.contains('/').then(|| format!("{}/notes.txt", first.trim_end_matches('/')));
            inside.into_iter().chain(["/elsewhere/notes.txt".to_owned()]).collect()
        }
        Some(derivation) => [first, "elsewhere.example"].map(derivation.example).into(),
        None => vec![first.to_owned(), "other".to_owned()],
    }
}

fn of_agent(scene: &Scene, who: &Who) -> Vec<Scene> {
    if let Who::OnTask { task, .. } = who {
        return [Some(task.clone()), None].map(|task| scene.with(|scene| scene.call.agent.task = task)).into();
    }
    let roles = || who.roles().iter().take(MOST_VALUES);
    let alone = roles().map(|role| scene.with(|scene| scene.call.agent.roles = vec![role.clone()]));
    let added = roles().map(|role| scene.with(|scene| scene.call.agent.roles.push(role.clone())));
    let without = scene.with(|scene| scene.call.agent.roles.retain(|role| !who.roles().contains(role)));
    alone.chain(added).chain([without]).collect()
}

/// The same call at each time that the test names and an hour or a day to each side, or on each day of the week.
fn of_clock(scene: &Scene, clock: &Clock, predicate: &Predicate) -> Vec<Scene> {
    let Some(now) = clock.zone.local(Time::default().plus(scene.at)) else { return Vec::new() };
    let named = predicate.operands().take(MOST_VALUES).filter_map(Term::text);
    let shifts: Vec<_> = match clock.part {
        ClockPart::Day => (1..7).map(|days| days * DAY).collect(),
        ClockPart::Time => {
            let shifts = named.filter_map(|time| Some(now.time().duration_until(time.parse().ok()?).as_secs()));
            shifts.flat_map(|shift| [shift, shift - HOUR, shift + HOUR]).collect()
        }
        ClockPart::Date => {
            let shifts = named.filter_map(|date| Some(now.date().duration_until(date.parse().ok()?).as_secs()));
            shifts.flat_map(|shift| [shift, shift - DAY, shift + DAY]).collect()
        }
    };
    let times = shifts.into_iter().filter_map(|shift| scene.at.checked_add_signed(shift));
    times.map(|at| scene.with(|scene| scene.at = at)).collect()
}
