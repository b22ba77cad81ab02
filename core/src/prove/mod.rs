//! The structural stages of a proof. They tie a draft's Cedar to its clauses, or refuse it.

pub(crate) mod approvers;
pub(crate) mod calls;
pub(crate) mod cells;
mod custom;
mod form;
mod ids;
pub(crate) mod oracle;
pub(crate) mod prover;
pub(crate) mod sample;
mod table;
#[cfg(test)]
mod tests;
mod trial;
pub(crate) mod validate;

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use crate::cedar::policies;
use crate::draft::Draft;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::lang::ir::Rule;
use crate::lang::{self, Rules};
use crate::plan::{Access, Plan};
use crate::principal::Principal;
use crate::safety;
use crate::wording::counted;

/// Deeper than any policy of a sentence within the nesting limit.
const POLICY_DEPTH: usize = 4_096;

/// More errors than this in one stage say nothing new.
const MOST_ERRORS: usize = 20;

const STAGES: [&str; 8] = ["intent", "link", "validate", "ids", "table", "gate", "solver", "cedar-cli"];

/// What the prover found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Proof {
    /// Whether no stage failed.
    pub accepted: bool,
    /// Each stage, in the order in which they run.
    pub stages: Vec<Stage>,
    /// Warnings. They never refuse a draft.
    pub findings: Vec<Diagnostic>,
    /// Why the draft was refused.
    pub errors: Vec<Diagnostic>,
    /// The draft's guarantees, in file order.
    pub guarantees: Vec<Guarantee>,
    /// Whether the solver looked for findings in every rule.
    #[serde(skip)]
    pub(crate) is_searched: bool,
    #[serde(skip)]
    proven: Option<Proven>,
    /// A new `proof.json`, if the draft needs one.
    #[serde(skip)]
    pub(crate) record: Option<String>,
}

/// What became of one `Guarantee:` sentence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Guarantee {
    /// Its `[name]`, or else `rule-N`.
    pub id: String,
    /// Its words, on one line.
    pub sentence: String,
    /// Whether it holds.
    pub status: GuaranteeStatus,
    /// For one that is broken, the steps that break it, a line each.
    pub example: Vec<String>,
}

/// Whether a [`Guarantee`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GuaranteeStatus {
    /// The rules imply it.
    Proved,
    /// A gate allowed calls that break it.
    Broken,
    /// Neither was shown.
    NotProved,
}

/// One stage of a [`Proof`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// `intent`, `link`, `validate`, `ids`, `table`, `gate` or `solver`, and on request `cedar-cli`.
    pub name: &'static str,
    /// How it ended.
    pub status: StageStatus,
    /// What it covered, or why it did not pass.
    pub detail: String,
}

/// How a [`Stage`] ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StageStatus {
    /// It ran and found nothing wrong.
    Passed,
    /// It refused the draft.
    Failed,
    /// It did not run.
    Skipped,
}

/// Rules that the prover has accepted. Nothing else makes one, and a gate enforces nothing else.
#[derive(Debug, Clone)]
pub struct Proven {
    pub(crate) plan: Arc<Plan>,
    pub(crate) origin: Origin,
}

/// What is kept of the draft that rules were proved from.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    pub(crate) findings: Vec<Diagnostic>,
    pub(crate) digest: String,
    /// The draft's `custom.cedar` and `proof.json`, which a reload keeps.
    pub(crate) custom: Option<String>,
    pub(crate) record: Option<String>,
}

impl Proven {
    /// What an agent with these roles and this task may do with `tool`. It needs no solver, so a condition that is
    /// always or never met still counts as a condition.
    pub fn access(&self, agent: &Principal, tool: &str) -> Access {
        let index = self.plan.catalog.index_of(tool);
        index.map_or(Access::Never, |index| self.plan.access(&agent.clone().composed(), index))
    }

    /// The names of the host's checks that these rules call for, sorted.
    pub fn checks(&self) -> Vec<String> {
        self.plan.checks().into_iter().cloned().collect()
    }
}

impl Proof {
    /// A proof in which no stage has run.
    pub(crate) fn unrun(errors: &[Diagnostic]) -> Self {
        Self {
            accepted: false,
            stages: Vec::new(),
            findings: Vec::new(),
            errors: errors.to_vec(),
            guarantees: Vec::new(),
            is_searched: false,
            proven: None,
            record: None,
        }
    }

    /// Runs the structural stages and then `later`, which runs the solver and, if `has_cedar_cli`, Cedar's command.
    pub(crate) fn of(
        draft: &Draft,
        has_cedar_cli: bool,
        later: impl FnOnce(&Arc<Plan>, &mut Self) -> Result<()> + Send,
    ) -> Self {
        let mut proof = Self::unrun(&[]);
        let run = || {
            let plan = Arc::new(proof.run(draft)?);
            later(&plan, &mut proof).map(|()| plan)
        };
        match safety::on_large_stack(ErrorKind::Proof, run) {
            Ok(plan) => {
                proof.accepted = true;
                let origin = Origin {
                    findings: proof.findings.clone(),
                    digest: draft.digest(),
                    custom: draft.custom.clone(),
                    record: proof.record.clone().or_else(|| draft.record.clone()),
                };
                proof.proven = Some(Proven { plan, origin });
            }
            Err(error) => {
                proof.errors = error.diagnostics().to_vec();
                proof.record = None;
                proof.close_stage(
                    StageStatus::Failed,
                    proof.errors.first().map(|first| first.message.clone()).unwrap_or_default(),
                );
                while proof.stages.len() < STAGES.len() - usize::from(!has_cedar_cli) {
                    proof.close_stage(StageStatus::Skipped, "an earlier stage failed".to_owned());
                }
            }
        }
        proof
    }

    /// The proven rules, or else why they were refused.
    pub fn into_proven(self) -> Result<Proven> {
        self.proven.ok_or(Error::all(ErrorKind::Proof, self.errors))
    }

    fn run(&mut self, draft: &Draft) -> Result<Plan> {
        let (catalog, rules) = draft.reread()?;
        let needs = policies::write(&rules, &catalog)?.needs;
        self.findings.clone_from(&rules.warnings);
        if draft.is_upgraded {
            self.findings.extend(crate::draft::stricter::notices(&rules, &catalog));
        }
        let open = |Rule { id, sentence, .. }: &Rule| Guarantee {
            id: id.clone(),
            sentence: sentence.clone(),
            status: GuaranteeStatus::NotProved,
            example: Vec::new(),
        };
        self.guarantees = rules.guarantees.iter().map(open).collect();
        self.pass(format!(
            "{} over {}",
            counted(rules.rules.len() + rules.guarantees.len() + rules.trials.len(), "sentence", "sentences"),
            counted(needs.len(), "tool", "tools")
        ));

        let refused = |errors: Vec<Diagnostic>| {
            Error::all(ErrorKind::Proof, located(errors.into_iter().take(MOST_ERRORS).collect(), &rules))
        };
        let schema = validate::link(&draft.schema, &catalog, &needs).map_err(|cause| refused(vec![cause]))?;
        self.pass("the fragment is the catalog's, and links to a complete schema".to_owned());

        let policies = validate::parse(&draft.policies, "policies.cedar").map_err(|cause| refused(vec![cause]))?;
        self.findings
            .extend(located(validate::validate(&policies, schema, &catalog, &needs).map_err(refused)?, &rules));
        let own = draft.custom.as_ref().map(|text| custom::read(text, &rules, &catalog, &needs));
        let own = own.transpose().map_err(|errors| Error::all(ErrorKind::Proof, errors))?;
        self.findings.extend(own.iter().flat_map(|own| own.findings.iter().cloned()));
        let grants_in_cedar = own.iter().flat_map(|own| &own.rules).any(Rule::permits);
        match lang::missing_grant(&rules, &catalog).filter(|_| !grants_in_cedar) {
            Some(error) if draft.may_lack_grant => self.findings.push(error.into_warning()),
            Some(error) => return Err(Error::new(ErrorKind::Proof, error)),
            None => {}
        }
        let count = policies.num_of_policies() + own.as_ref().map_or(0, |own| own.rules.len());
        self.pass(format!("{}, in strict mode", counted(count, "policy", "policies")));

        let explained = ids::explain(&policies, &rules.rules, &catalog).map_err(refused)?;
        self.pass("each rule has its policies, and each policy its rule".to_owned());

        let tables = table::check(&explained, &rules.rules, &catalog);
        let explained: Vec<_> = explained.into_iter().map(|(policy, _)| policy).collect();
        self.pass(format!(
            "each policy has its sentence's form; {}",
            counted(summed(tables).map_err(refused)?, "cell agrees", "cells agree")
        ));

        let plan =
            Plan::new(catalog, rules, needs, &explained, 0).map_err(|cause| Error::new(ErrorKind::Proof, cause))?;
        let calls = summed(calls::check(&plan)).map_err(|errors| Error::all(ErrorKind::Proof, errors))?;
        let plan = match own {
            Some(own) => own.join(plan, explained).map_err(|cause| Error::new(ErrorKind::Proof, cause))?,
            None => plan,
        };
        let decided = format!("{} decided as the sentences say", counted(calls, "sample call", "sample calls"));
        let Some(on_trial) = plan.rules.on_trial() else {
            self.pass(decided);
            return Ok(plan);
        };
        let tried = trial::prove(on_trial, &plan.catalog)
            .map_err(|errors| Error::all(ErrorKind::Proof, located(errors, &plan.rules)))?;
        self.findings.extend(located(tried.findings, &plan.rules));
        let policies = counted(tried.policies, "policy", "policies");
        self.pass(format!("{decided}; {policies} on trial passed these stages too"));
        Ok(plan.with_trial(tried.plan))
    }

    pub(crate) fn pass(&mut self, detail: String) {
        self.close_stage(StageStatus::Passed, detail);
    }

    pub(crate) fn close_stage(&mut self, status: StageStatus, detail: String) {
        if let Some(name) = STAGES.get(self.stages.len()) {
            self.stages.push(Stage { name, status, detail });
        }
    }
}

fn summed(results: impl Iterator<Item = Result<usize, Diagnostic>>) -> Result<usize, Vec<Diagnostic>> {
    let mut sum = 0;
    let errors: Vec<_> =
        results.filter_map(|result| result.map(|count| sum += count).err()).take(MOST_ERRORS).collect();
    if errors.is_empty() { Ok(sum) } else { Err(errors) }
}

/// Shows each diagnostic that is about a rule at that rule's sentence.
pub(crate) fn located(diagnostics: Vec<Diagnostic>, rules: &Rules) -> Vec<Diagnostic> {
    let sentences = rules.rules.iter().chain(&rules.trials).filter(|rule| rule.custom().is_none());
    let guarantees = rules.guarantees.iter().map(|guarantee| (&guarantee.id, &guarantee.span));
    let spans: HashMap<_, _> = sentences.map(|rule| (&rule.id, &rule.span)).chain(guarantees).collect();
    let locate = |diagnostic: Diagnostic| match diagnostic.rules.first().and_then(|id| spans.get(id)) {
        Some(span) => rules.source.locate(diagnostic, span, span),
        None => diagnostic,
    };
    diagnostics.into_iter().map(locate).collect()
}
