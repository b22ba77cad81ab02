//! All that it takes to decide calls, worked out once: for each tool, and for a session's prompts and replies.

mod access;
mod answers;
mod changes;
mod check_reads;
mod decide;
mod measure;
mod reads;
mod screen;
mod state;
mod trial;

use std::collections::HashMap;
use std::sync::Arc;

use cedar_policy::{Policy, PolicyId, PolicySet};

pub use access::Access;
use answers::Answers;
pub(crate) use changes::Changed;
pub(crate) use check_reads::{CheckReads, Read, ToolReads};
pub(crate) use decide::Ruling;
pub(crate) use measure::{Kind, Measure};
pub(crate) use screen::Screened;
pub(crate) use state::{SessionPlan, StatePlan};

use crate::catalog::{Catalog, Tool};
use crate::cedar::context::Layout;
use crate::cedar::needs::Needs;
use crate::content::{Inspector, Outside};
use crate::expr::Expr;
use crate::lang::Rules;
use crate::lang::ir::{Claim, Condition, Effect, Environment, Rule, Situation, Term};
use crate::principal::Principal;
use crate::value::Value;

/// A policy, with the rule that it enforces.
pub(crate) struct Explained {
    pub(crate) policy: Policy,
    /// When it applies, read back from its text. A policy of `custom.cedar` is not read back.
    pub(crate) when: Option<Expr>,
    /// Its rule's index in the file.
    pub(crate) rule: usize,
    pub(crate) effect: Effect,
    /// Its tool's index in the catalog, or `None` for a policy that serves every tool.
    pub(crate) tool: Option<usize>,
}

/// All that calls to one tool need.
#[derive(Debug)]
pub(crate) struct ToolPlan {
    pub(crate) tool: Arc<Tool>,
    /// What its policies read from a call.
    pub(crate) needs: Needs,
    /// The indexes of the rules that have a policy here, in file order.
    pub(crate) rules: Vec<usize>,
    pub(crate) has_approvals: bool,
    pub(crate) state: StatePlan,
    pub(crate) reads: reads::Reads,
    /// Whether its calls read nothing of a session but its labels, leave nothing there, and need no check or parser.
    pub(crate) is_stateless: bool,
    layout: Layout,
    policies: Arc<PolicySet>,
    /// `None` where Cedar is asked about every call, as for a tool with a policy of `custom.cedar`.
    answers: Option<Answers>,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) catalog: Catalog,
    pub(crate) rules: Rules,
    /// In the catalog's order.
    pub(crate) tools: Vec<ToolPlan>,
    pub(crate) session: SessionPlan,
    /// The seconds for which an approval serves, if a sentence says so.
    pub(crate) approvals_last: Option<u64>,
    /// The plan that decides the rules on trial. This one's `session` and each tool's `state` serve those rules too.
    pub(crate) trial: Option<Box<Plan>>,
    effects: HashMap<PolicyId, (usize, Effect)>,
    /// The stack that the deepest policy may take to evaluate.
    stack: usize,
}

impl Plan {
    /// `custom_depth` is how deep the policies of `custom.cedar` nest.
    pub(crate) fn new(
        catalog: Catalog,
        rules: Rules,
        needs: Vec<Needs>,
        policies: &[Explained],
        custom_depth: usize,
    ) -> Result<Self, String> {
        let mut own: Vec<Vec<&Explained>> = vec![Vec::new(); needs.len()];
        let mut bare = Vec::new();
        for explained in policies {
            explained.tool.map_or(&mut bare, |tool| &mut own[tool]).push(explained);
        }
        let set_of = |own: &[&Explained]| {
            let policies = bare.iter().chain(own).map(|explained| explained.policy.clone());
            PolicySet::from_policies(policies).map(Arc::new).map_err(|cause| cause.to_string())
        };
        let only_bare = set_of(&[])?;
        let takes_whole: Vec<_> = rules.rules.iter().map(takes_whole_context).collect();
        let (session, states) = state::plan(&rules, &catalog);
        let mut tools = Vec::with_capacity(needs.len());
        let tool_count = own.len();
        for (((tool, needs), own), state) in catalog.shared_tools().iter().zip(needs).zip(&own).zip(states) {
            let all = || bare.iter().chain(own);
            let deciding = in_file_order(all().map(|explained| explained.rule));
            let has_approvals = all().any(|explained| explained.effect.reads_approval());
            let layout = Layout::new(&needs, all().any(|explained| takes_whole[explained.rule]), has_approvals);
            let conditions = all().map(|explained| explained.when.as_ref()).collect::<Option<Vec<_>>>();
            let answers = conditions.and_then(|conditions| Answers::new(conditions, &layout, tool_count));
            let reads = reads::Reads::of(tool.full_name(), deciding.iter().map(|rule| &rules.rules[*rule]));
            let uses_state = !(state.keeps_nothing() && reads.is_empty() && state.checks.is_empty());
            tools.push(ToolPlan {
                is_stateless: answers.is_some() && !uses_state && !state.is_inspected,
                tool: tool.clone(),
                needs,
                reads,
                rules: deciding,
                has_approvals,
                state,
                policies: if own.is_empty() { only_bare.clone() } else { set_of(own)? },
                answers,
                layout,
            });
        }
        let effects = policies.iter().map(|it| (it.policy.id().clone(), (it.rule, it.effect))).collect();
        let clauses = rules.rules.iter().flat_map(Rule::clauses).flat_map(|clause| clause.expansions());
        let conditions = clauses.filter_map(|clause| clause.when.as_ref());
        let stack = stack_for(conditions.map(depth).fold(custom_depth, usize::max));
        Ok(Self { approvals_last: rules.approvals_last(), catalog, rules, tools, session, trial: None, effects, stack })
    }

    /// The indexes of the rules on trial follow those of the others.
    pub(crate) fn rule(&self, index: usize) -> &Rule {
        self.rules.rules.get(index).unwrap_or_else(|| &self.rules.trials[index - self.rules.rules.len()])
    }

    /// The rules that decide calls to the tool with this index, in file order.
    pub(crate) fn rules_of(&self, tool: usize) -> impl Iterator<Item = &Rule> + Clone {
        self.tools[tool].rules.iter().map(|rule| self.rule(*rule))
    }

    /// The policies of the tool with this index, in file order, each with its rule's index and its effect.
    pub(crate) fn policies(&self, tool: usize) -> Vec<(&Policy, usize, Effect)> {
        let policies = self.tools[tool].policies.policies();
        let mut policies: Vec<_> = policies.map(|policy| (policy, self.effects[policy.id()])).collect();
        policies.sort_by_key(|(policy, (rule, _))| (*rule, policy.annotation("id")));
        policies.into_iter().map(|(policy, (rule, effect))| (policy, rule, effect)).collect()
    }

    /// Says why these are no valid arguments for the tool with this index.
    pub(crate) fn check_arguments(&self, tool: usize, args: &Value) -> Result<(), String> {
        let ToolPlan { tool, needs, .. } = &self.tools[tool];
        args.check_readable()?;
        tool.fields().check(args)?;
        needs.arguments.check(args)
    }

    pub(crate) fn situation<'a>(
        &'a self,
        tool: usize,
        args: &'a Value,
        agent: &'a Principal,
        environment: impl Into<Environment<'a>>,
    ) -> Situation<'a> {
        let ToolPlan { tool, needs, .. } = &self.tools[tool];
        Situation::new(tool, &needs.arguments, args, agent, environment)
    }

    /// An inspector that knows these rules' signatures and classes.
    pub(crate) fn inspector<'a>(&'a self, outside: Outside<'a>) -> Inspector<'a> {
        Inspector::new(&self.rules.signatures, &self.rules.classes, outside)
    }

    /// The names of the host's checks that the rules call for, sorted.
    pub(crate) fn checks(&self) -> std::collections::BTreeSet<&String> {
        self.tools.iter().flat_map(|tool| &tool.state.checks).collect()
    }

    /// Runs `work` with enough stack to decide a call.
    pub(crate) fn with_stack<T>(&self, work: impl FnOnce() -> T) -> T {
        stacker::maybe_grow(self.stack, self.stack * 2, work)
    }
}

/// Whether a rule reads labels, or is a custom one and may read anything.
fn takes_whole_context(rule: &Rule) -> bool {
    rule.custom().is_some() || rule.tests().iter().any(|test| matches!(test.claim, Claim::Labelled(_)))
}

/// About how deep Cedar nests a condition: a chain takes a level for each of its terms, up to a group's eight.
fn depth(condition: &Condition) -> usize {
    match condition {
        Condition::And(parts) | Condition::Or(parts) => {
            let chain = parts.len().min(8) * (parts.len().max(1).ilog(8) as usize + 1);
            chain + parts.iter().map(depth).max().unwrap_or(0)
        }
        Condition::Not(inner) => depth(inner),
        Condition::Test(test) => {
            let depth: usize =
                test.claim.terms().filter_map(Term::argument).map(|path| path.matches('.').count()).sum();
            let depth = depth + test.doubted.len();
            let listed = test.claim.predicate().map_or(0, |predicate| predicate.operands().count());
            8 + 2 * depth + (2 * listed).min(48)
        }
    }
}

/// Cedar gives up, and the call is denied, with less than about 100 KB left. Unoptimised, its evaluator takes tens
/// of kilobytes for each level, and then those of a policy's scope count too.
fn stack_for(depth: usize) -> usize {
    let kilobytes = if cfg!(debug_assertions) { (depth + 8) * 96 } else { depth * 16 };
    (256 + kilobytes) * 1024
}

fn in_file_order(rules: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut rules: Vec<_> = rules.collect();
    rules.sort_unstable();
    rules.dedup();
    rules
}
