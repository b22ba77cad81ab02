//! Looks into a call's arguments before its session is locked, as that may take long.

use std::collections::{BTreeMap, BTreeSet};

use super::session::Step;
use crate::content::Inspector;
use crate::lang::ir::{Claim, Environment, Held};
use crate::lang::ops;
use crate::plan::Plan;
use crate::value::Value;

impl Step<'_> {
    /// Leaves `inspector` with the answer to each test of content, and the links of each path, that needs no earlier result.
    pub(super) fn inspect(&self, tool: usize, args: &Value, inspector: &Inspector<'_>) {
        let plan = &*self.enforced.plan;
        // The rules on trial come second, so that they use up no limit of the others and change no question of theirs.
        std::iter::once(plan)
            .chain(plan.trial.as_deref())
            .for_each(|plan| self.inspect_for(plan, tool, args, inspector));
    }

    fn inspect_for(&self, plan: &Plan, tool: usize, args: &Value, inspector: &Inspector<'_>) {
        if !plan.tools[tool].state.is_inspected {
            return;
        }
        let (environment, name) = (Environment::of_content(inspector), plan.tools[tool].tool.full_name());
        let of_filters = plan.tools[tool].state.filters().flat_map(|filter| filter.tests_on(name));
        let mut asked = Vec::new();
        for test in plan.rules_of(tool).flat_map(|rule| rule.tests_on(name)).chain(of_filters) {
            let Claim::Value { quantifier, subject, predicate } = &test.claim else { continue };
            for agent in self.session.agents.iter().filter(|_| predicate.op.follows_links()) {
                let call = plan.situation(tool, args, agent, environment);
                let (values, operands) =
                    (self.with_stack(|| call.values(quantifier.is_some(), subject)), call.operands(predicate));
                values.iter().filter_map(Held::given).for_each(|path| drop(call.beyond_text(subject, path, &operands)));
            }
            for agent in self.session.agents.iter().filter(|_| predicate.op.inspects()) {
                let call = plan.situation(tool, args, agent, environment);
                let values = self.with_stack(|| call.values(quantifier.is_some(), subject));
                asked.extend(
                    call.operands(predicate)
                        .question()
                        .map(|question| (question, ops::in_working_folder(&call), values)),
                );
            }
        }

        // The classifier is asked once for each text, about all its classes.
        let mut classes: BTreeMap<&str, BTreeSet<&String>> = BTreeMap::new();
        for (question, _, values) in asked.iter().filter(|(question, ..)| question.asks_classifier()) {
            for text in values.iter().filter_map(|held| held.given()?.as_text()) {
                classes.entry(text).or_default().extend(question.classes());
            }
        }
        classes.iter().for_each(|(text, classes)| inspector.classify(text, classes));

        self.with_stack(|| {
            for (question, agent, values) in &asked {
                for text in values.iter().filter_map(|held| held.given()?.as_text()) {
                    inspector.test(question, text, agent);
                }
            }
        });
    }
}
