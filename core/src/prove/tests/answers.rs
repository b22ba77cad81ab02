//! The answers that a gate keeps are Cedar's, on generated rules and calls.
//!
//! `CEDARGATE_TEST_CALLS` sets the number of calls, and `CEDARGATE_TEST_SEED` the seed.

use super::*;
use crate::lang::ir::Approved;
use crate::prove::form::Form;

const CALLS_PER_FILE: usize = 100_000;

fn setting(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

/// A few sentences of every form, with other numbers in the place of theirs.
fn rules(random: &mut fastrand::Rng) -> String {
    let count = random.usize(2..6);
    let chosen = random.choose_multiple(RULES[1..].iter().copied(), count).join("\n");
    let number = regex::Regex::new(r"\b(500|9\.5)\b").unwrap();
    number
        .replace_all(&chosen, |_: &regex::Captures<'_>| {
            random.choice(["1", "9.5", "12.125", "500", "7000000"]).unwrap()
        })
        .into_owned()
}

/// Calls at the edges of each test, and some others.
fn samples(random: &mut fastrand::Rng, plan: &Plan) -> Vec<Sample> {
    let (tool, arguments) = (plan.catalog.tool(0), &plan.tools[0].needs.arguments);
    let mut all: Vec<_> = (0..40).map(|_| random_sample(random, plan)).collect();
    for test in plan.rules_of(0).flat_map(|rule| rule.tests_on(tool.full_name())) {
        all.extend(cells::of_test(test, tool, arguments, &random_sample(random, plan)));
    }
    all
}

/// Gives a call one argument of another.
fn mix(random: &mut fastrand::Rng, args: &mut Value, other: &Value) {
    let (Value::Object(own), Some(other)) = (args, other.as_object()) else { return };
    let (name, value) = &other[random.usize(..other.len())];
    own.retain(|(key, _)| key != name);
    own.push((name.clone(), value.clone()));
}

#[test]
fn kept_answers_are_those_that_cedar_gives() {
    let wanted = setting("CEDARGATE_TEST_CALLS", 10_000);
    let mut random = fastrand::Rng::with_seed(setting("CEDARGATE_TEST_SEED", 17) as u64);
    let people = [("a", "lead"), ("b", "boss"), ("c", "lead")]
        .map(|(id, role)| crate::Approver { id: id.to_owned(), roles: vec![role.to_owned()] });
    let (mut calls, mut recalled, mut allowed) = (0, 0, 0);
    while calls < wanted {
        let rules = rules(&mut random);
        let Ok(Proven { plan, .. }) = draft(&rules, &catalog()).and_then(|draft| Proven::new(&draft)) else { continue };
        let samples = samples(&mut random, &plan);
        let callers: Vec<_> = samples.iter().map(|sample| Caller::new(sample.agent.clone())).collect();
        let mut args = samples[0].args.clone();
        for _ in 0..(wanted / 50).min(CALLS_PER_FILE) {
            let [given, agent, past] = [(); 3].map(|()| random.usize(..samples.len()));
            mix(&mut random, &mut args, &samples[given].args);
            if random.u8(..16) == 0 || plan.check_arguments(0, &args).is_err() {
                args = samples[given].args.clone();
            }
            let approved = random.choice([Approved::No, Approved::ByAll, Approved::By(&people[..past % 4])]).unwrap();
            let call = plan.situation(0, &args, &samples[agent].agent, &samples[past].past);
            // A past that was made up for one test may be of no use to another.
            let Some((kept, asked)) = plan.with_stack(|| plan.both_answers(0, &call, &callers[agent], approved)) else {
                continue;
            };
            if let Some(kept) = &kept {
                assert_eq!(
                    Some(&**kept),
                    asked.as_ref(),
                    "{rules}\n{args}\n{:?}\n{:?}",
                    call.agent,
                    samples[past].past
                );
            }
            calls += 1;
            recalled += usize::from(kept.is_some());
            allowed += usize::from(asked.is_some_and(|answer| answer.allows));
        }
    }
    println!("{calls} calls, {recalled} of them answered from the table, {allowed} allowed");
    assert!(recalled > calls / 2 && allowed > calls / 50, "{recalled} and {allowed} of {calls}");
}

#[test]
fn every_form_has_a_table() {
    for rule in RULES {
        let Ok(draft) = draft(&format!("{rule} Agents with role other may call pay."), &catalog()) else { continue };
        assert!(Proven::new(&draft).unwrap().plan.tools.iter().all(|tool| tool.keeps_answers()), "{rule}");
    }
}

#[test]
fn a_comparison_that_differs_from_cedars_is_refused() {
    let (catalog, asked) = (catalog(), Asked { holds: true, or_unknown: false });
    let tool = catalog.tool(0);
    let parsed = |condition| {
        let mut needs = Needs::default();
        let form = forms::form(&only_test(condition), asked, tool, &mut needs).unwrap();
        (Form::new(&form, &needs, &Default::default()).unwrap(), needs)
    };
    let ((mut form, needs), (other, _)) = (parsed("amount is at most 500"), parsed("amount is under 500"));
    let mut sample = Sample::plain(tool, &needs.arguments);
    sample.put(&needs.arguments.get("amount", false).unwrap().segments, &[500.into()]);
    let (call, caller) = (sample.situation(tool, &needs.arguments), Caller::new(sample.agent.clone()));
    let on =
        |form: &Form| crate::safety::on_large_stack(ErrorKind::Proof, || Ok(form.on(&call, &caller, Approved::No)));
    assert!(on(&form).unwrap().is_ok());
    form.comparisons.iter_mut().zip(other.comparisons).for_each(|(own, other)| own.0 = other.0);
    assert!(on(&form).unwrap().unwrap_err().contains("where Cedar says True"));
}
