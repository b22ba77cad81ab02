//! The rules on trial have a plan of their own, so that no policy, fact or argument of theirs bears on a verdict.

use super::{Plan, in_file_order};
use crate::cedar::policies;
use crate::cedar::request::Caller;
use crate::lang::ir::{Approved, Situation};
use crate::value::Value;

impl Plan {
    /// Takes on the plan of this one's rules on trial.
    pub(crate) fn with_trial(mut self, mut trial: Self) -> Self {
        // One call is recorded for both kinds of rule, and that takes the arguments which either reads.
        for (own, tried) in self.tools.iter().zip(&mut trial.tools) {
            own.needs
                .arguments
                .iter()
                .for_each(|(argument, each)| tried.needs.arguments.insert(argument.clone(), each));
        }
        trial.session.clone_from(&self.session);
        self.stack = self.stack.max(trial.stack);
        self.trial = Some(Box::new(trial));
        self
    }

    /// In a plan of rules on trial, the indexes of those whose policies Cedar finds to stop a valid call.
    pub(crate) fn stopping(
        &self,
        tool: usize,
        call: &Situation<'_>,
        caller: &Caller,
        approved: Approved<'_>,
    ) -> Result<Vec<usize>, String> {
        let tool_plan = &self.tools[tool];
        // Each of these policies is a `forbid`, and Cedar names all that apply.
        let answer = self.ask(tool_plan, caller, &tool_plan.layout.read(call, approved)?)?;
        Ok(in_file_order(answer.deciding.iter().map(|(rule, _)| *rule)))
    }

    /// The indexes of the rules that read an argument which this call gives wrongly, and so make it invalid.
    pub(crate) fn invalidating(&self, tool: usize, args: &Value) -> Vec<usize> {
        let refuses = |index: &usize| {
            policies::arguments_read(self.rule(*index), &self.catalog, tool).is_ok_and(|read| read.check(args).is_err())
        };
        (0..self.rules.rules.len()).filter(refuses).collect()
    }
}
