//! Asks the host's checks. They run under no lock, so what they read is read again before their answers count.

use std::collections::BTreeMap;

use super::Call;
use super::session::{Session, Step};
use crate::checks::EarlierResults;
use crate::decision::Decision;
use crate::error::Result;
use crate::log::CheckAnswer;
use crate::safety;
use crate::state::Ledger;
use crate::value::Value;

/// How often the checks are asked about one call, while what they read keeps changing.
const MOST_ROUNDS: usize = 3;

const CHANGED: &str = "a result that it reads kept changing while it ran";

/// What the host's checks have said of one call.
#[derive(Default)]
pub(super) struct HostChecks {
    /// For each agent of the session, in their order.
    pub(super) answers: Vec<Vec<CheckAnswer>>,
    /// Whether they must be asked again.
    pub(super) are_outdated: bool,
    /// What they were shown, by the name of each that reads results.
    shown: BTreeMap<String, EarlierResults>,
    rounds: usize,
}

impl HostChecks {
    /// Runs before any lock is taken: a check may be slow, or may use the gate itself.
    pub(super) fn ask(&mut self, step: &Step<'_>, tool: usize, call: &Decision) -> Result<()> {
        let names = &step.enforced.plan.tools[tool].state.checks;
        (self.answers, self.are_outdated, self.rounds) = (Vec::new(), false, self.rounds + 1);
        self.shown = step.results_for_checks(tool, &call.args)?;
        let nothing = EarlierResults::new();
        for principal in step.session.agents.iter().filter(|_| !names.is_empty()) {
            let answer = |name: &String| {
                let results = self.shown.get(name).unwrap_or(&nothing);
                let call = Call { tool: &call.tool, args: &call.args, session: step.session_id(), principal, results };
                let outcome = safety::catching(|| (step.gate.options.checks[name].answer)(&call)).flatten();
                CheckAnswer {
                    check: name.clone(),
                    agent: principal.id.clone(),
                    passed: outcome.as_ref().ok().map(|outcome| outcome.passed),
                    reason: outcome.as_ref().ok().and_then(|outcome| outcome.plain_reason()),
                    failure: outcome.err(),
                }
            };
            self.answers.push(names.iter().map(answer).collect());
        }
        Ok(())
    }

    /// Whether the call can be decided under this lock. After the last round, an answer about an old result is no answer.
    pub(super) fn confirm(
        &mut self,
        step: &Step<'_>,
        ledger: &mut Ledger<'_>,
        tool: usize,
        args: &Value,
    ) -> Result<bool> {
        if self.shown.is_empty() {
            return Ok(true);
        }
        let present = step.read_for_checks(ledger, tool, args)?;
        self.are_outdated = present != self.shown && self.rounds < MOST_ROUNDS;
        for answer in self.answers.iter_mut().flatten() {
            if present.get(&answer.check) != self.shown.get(&answer.check) {
                (answer.passed, answer.reason, answer.failure) = (None, None, Some(CHANGED.to_owned()));
            }
        }
        Ok(!self.are_outdated)
    }
}

impl Session {
    /// What each check that reads results would be shown for this call now, by the check's name.
    ///
    /// A host that must await its checks answers them from these. Such an answer holds only if the [`Call`] that the
    /// gate then asks about has the same `results`.
    pub fn results_for_checks(&self, tool: &str, args: &Value) -> Result<BTreeMap<String, EarlierResults>> {
        self.step("results", |step| match step.enforced.plan.catalog.index_of(tool) {
            Some(tool) => step.results_for_checks(tool, args),
            None => Ok(BTreeMap::new()),
        })
    }
}

impl Step<'_> {
    fn results_for_checks(&self, tool: usize, args: &Value) -> Result<BTreeMap<String, EarlierResults>> {
        let names = &self.enforced.plan.tools[tool].state.checks;
        if !names.iter().any(|name| self.enforced.reads.by_check.contains_key(name)) {
            return Ok(BTreeMap::new());
        }
        self.with_stack(|| self.read_for_checks(&mut self.open(Vec::new())?, tool, args))
    }

    fn read_for_checks(
        &self,
        ledger: &mut Ledger<'_>,
        tool: usize,
        args: &Value,
    ) -> Result<BTreeMap<String, EarlierResults>> {
        let plan = &self.enforced.plan.tools[tool];
        let mut all = BTreeMap::<_, EarlierResults>::new();
        for (check, reads) in
            self.enforced.reads.by_check.iter().filter(|(check, _)| plan.state.checks.contains(*check))
        {
            for (name, read) in reads {
                let result = ledger.result_for_check(read, &plan.tool, args)?;
                all.entry(check.clone()).or_default().insert(name.clone(), result);
            }
        }
        Ok(all)
    }

    /// Notes an allowed call, if a check reads its result or it may change what a check reads.
    pub(super) fn start_for_checks(&self, ledger: &mut Ledger<'_>, call: &Decision) -> Result<()> {
        let (catalog, by_tool) = (&self.enforced.plan.catalog, &self.enforced.reads.by_tool);
        let tool = (!by_tool.is_empty()).then(|| catalog.index_of(&call.tool)).flatten();
        match tool.and_then(|tool| by_tool.get_key_value(&tool)) {
            Some((tool, reads)) => ledger.start_for_checks(&call.id, reads, catalog.tool(*tool), &call.args),
            None => Ok(()),
        }
    }
}
