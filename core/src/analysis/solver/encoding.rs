//! One call to one tool, with its agent, arguments and facts left open, under one draft or two.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use cedar_policy::{EntityUid, Policy, RequestEnv, Schema};
use cedar_policy_symcc::term_type::TermType;
use cedar_policy_symcc::{CompiledPolicy, Env, SymEnv, term_factory};

use super::lemmas;
use super::linear::Comparisons;
use super::logic::{Answer, Asker, Formula, cause};
use super::texts::{self, Givers};
use crate::approver::Quorum;
use crate::catalog::{Argument, Tool};
use crate::cedar::approvers::APPROVERS;
use crate::cedar::facts::Fact;
use crate::cedar::forms::{self, Asked};
use crate::cedar::needs::{Declared, Needs, fits_cedar};
use crate::cedar::{policies, schema};
use crate::expr::{Expr, NAMESPACE, quoted};
use crate::lang::ir::Approved;
use crate::lang::ir::Arguments;
use crate::lang::ir::Effect;
use crate::lang::ir::{Claim, Condition, Custom, Predicate, Rule, Term, Test};
use crate::lang::ops::Bound;
use crate::plan::Plan;
use crate::prove::validate;
use crate::value::Number;

/// For each draft, the attributes that hold the labels which the session may have, and those that it surely has.
pub(super) const LABELS: [[&str; 2]; 2] = [["labels", "confirmed_labels"], ["labels_2", "confirmed_labels_2"]];

pub(super) const SURELY: Asked = Asked { holds: true, or_unknown: false };
pub(super) const MAYBE: Asked = Asked { holds: true, or_unknown: true };

/// A policy of the tool.
pub(super) struct Compiled {
    pub(super) rule: usize,
    pub(super) effect: Effect,
    /// Who must approve, if its sentence says so.
    pub(super) quorum: Option<Quorum>,
    /// Without the approval that it wants, and with it. The `table` stage shows that it reads no more of one.
    pub(super) matches: [Formula; 2],
    pub(super) errs: Formula,
}

impl Compiled {
    pub(super) fn permits(&self) -> bool {
        self.effect.permits()
    }
}

pub(super) struct Encoding<'a> {
    pub(super) plans: &'a [Arc<Plan>],
    pub(super) tool: &'a Tool,
    /// What the drafts and the added tests read, together.
    pub(super) needs: Needs,
    /// The tests of the tool's rules and the added ones, each with its draft's place.
    pub(super) tests: Vec<(usize, Test)>,
    /// For each draft. One that lacks the tool has none.
    pub(super) policies: Vec<Vec<Compiled>>,
    /// What holds of every call in every session.
    lemmas: Formula,
    schema: Schema,
    request: RequestEnv,
    open: SymEnv,
    atoms: RefCell<HashMap<(usize, Expr), Formula>>,
}

impl<'a> Encoding<'a> {
    /// `added` are tests that no rule of the first draft need have.
    pub(super) fn new(plans: &'a [Arc<Plan>], name: &str, added: &[&Test]) -> Answer<Self> {
        let (catalog, index) = plans
            .iter()
            .find_map(|plan| Some((&plan.catalog, plan.catalog.index_of(name)?)))
            .ok_or("there is no such tool")?;
        let tool = catalog.tool(index);
        let needs = joint_needs(plans, tool, added)?;
        let [may_have, has] = LABELS[1];
        let approved = "\n      approved: Bool,";
        let fragment = schema::fragment_of([(tool.action(), &needs)])
            .replace(approved, &format!("{approved} {may_have}: Set<String>, {has}: Set<String>,"));
        let fragment = format!("{}{}}}", fragment.trim_end().trim_end_matches('}'), other_actions(plans, tool));
        let schema = validate::linked(&fragment).map_err(|cause| cause.message)?;
        let type_name = |name| format!("{NAMESPACE}::{name}").parse().map_err(|_| "a type has no valid name");
        let action = EntityUid::from_type_name_and_id(type_name("Action")?, cedar_policy::EntityId::new(tool.action()));
        let request = RequestEnv::new(type_name("Agent")?, action, type_name("Server")?);
        let open = SymEnv::new(&schema, &request).map_err(cause)?;

        let mut encoding = Self {
            plans,
            tool,
            needs,
            tests: added.iter().map(|test| (0, (*test).clone())).collect(),
            policies: Vec::new(),
            lemmas: Formula::constant(true),
            schema,
            request,
            open,
            atoms: RefCell::default(),
        };
        for (side, plan) in plans.iter().enumerate() {
            let tests = encoding.rules(side).flat_map(|rule| rule.tests_on(name));
            let tests: Vec<_> = tests.map(|test| (side, test.clone())).collect();
            encoding.tests.extend(tests);
            if encoding.customs().next().is_some() {
                let labelled = |label: &str| (side, test(Claim::Labelled(vec![label.to_owned()])));
                encoding.tests.extend(Givers::of(plan).labels().map(labelled));
            }
            let policies = encoding.compile_policies(side)?;
            encoding.policies.push(policies);
        }
        if let [old, new] = plans {
            let of = |side| encoding.tests.iter().filter(move |(own, _)| *own == side).map(|(_, test)| test);
            if let Some(cause) = texts::change_under(&of(0).collect::<Vec<_>>(), &of(1).collect::<Vec<_>>(), [old, new])
            {
                return Err(cause);
            }
        }
        encoding.lemmas = lemmas::of(&encoding)?;
        Ok(encoding)
    }

    /// The rules of one draft that decide the tool.
    pub(super) fn rules(&self, side: usize) -> impl Iterator<Item = &'a Rule> + use<'a> {
        let plan = &self.plans[side];
        let tool_plan = plan.catalog.index_of(self.tool.full_name()).map(|index| &plan.tools[index]);
        tool_plan.into_iter().flat_map(|tool_plan| &tool_plan.rules).map(|rule| plan.rule(*rule))
    }

    /// The roles that the tool's rules, or any guarantee, name.
    pub(super) fn roles(&self) -> BTreeSet<&str> {
        let rules = (0..self.plans.len()).flat_map(|side| self.rules(side));
        let named = rules.chain(&self.plans[0].rules.guarantees).flat_map(Rule::roles);
        named.chain(self.tests.iter().flat_map(|(_, test)| test.roles())).collect()
    }

    pub(super) fn customs(&self) -> impl Iterator<Item = &'a Custom> {
        let rules = (0..self.plans.len()).flat_map(|side| self.rules(side));
        rules.filter_map(Rule::custom)
    }

    /// That some policy of this kind applies.
    pub(super) fn some<'p>(
        &self,
        side: usize,
        approved: impl Into<Approved<'p>>,
        is_meant: impl Fn(&Compiled) -> bool,
    ) -> Formula {
        let approved = approved.into();
        let meant = self.policies[side].iter().filter(|policy| is_meant(policy));
        Formula::any(meant.map(|policy| policy.matches[usize::from(approved.meets(policy.quorum.as_ref()))].clone()))
    }

    pub(super) fn allows<'p>(&self, side: usize, approved: impl Into<Approved<'p>>) -> Formula {
        let approved = approved.into();
        self.some(side, approved, Compiled::permits).without(&self.some(side, approved, |policy| !policy.permits()))
    }

    /// That the call can run, with an approval or without.
    pub(super) fn runs(&self, side: usize) -> Formula {
        Formula::any([false, true].map(|approved| self.allows(side, approved)))
    }

    pub(super) fn expr(&self, side: usize, expr: Expr) -> Answer<Formula> {
        let key = (side, expr);
        if let Some(known) = self.atoms.borrow().get(&key) {
            return Ok(known.clone());
        }
        let policy = permit_when(&key.1.written(0))?;
        let formula = Formula::matches(&self.compile(&policy, side, false.into())?);
        self.atoms.borrow_mut().insert(key, formula.clone());
        Ok(formula)
    }

    /// A test's Cedar form. It may read nothing that the encoding lacks, as `has` would take that for absent.
    pub(super) fn form(&self, test: &Test, asked: Asked) -> Answer<Expr> {
        let mut needs = Needs::default();
        let form = forms::form_without_links(test, asked, self.tool, &mut needs).map_err(|cause| cause.message)?;
        let has_facts = needs
            .facts
            .iter()
            .all(|(name, declared)| self.needs.facts.get(name).is_some_and(|known| known.fact == declared.fact));
        let has_arguments = needs.arguments.iter().all(|(argument, _)| covers(&self.needs.arguments, argument));
        if has_facts && has_arguments { Ok(form) } else { Err("a test reads what no rule does".to_owned()) }
    }

    pub(super) fn test(&self, side: usize, test: &Test, asked: Asked) -> Answer<Formula> {
        self.expr(side, self.form(test, asked)?)
    }

    /// That a claim is true.
    pub(super) fn surely(&self, claim: Claim) -> Answer<Formula> {
        self.test(0, &test(claim), SURELY)
    }

    /// That a claim is false.
    pub(super) fn surely_not(&self, claim: Claim) -> Answer<Formula> {
        self.test(0, &Test { negated: true, ..test(claim) }, SURELY)
    }

    /// That a claim is true or unknown.
    pub(super) fn maybe(&self, claim: Claim) -> Answer<Formula> {
        self.test(0, &test(claim), MAYBE)
    }

    /// That no test of the rule is unknown for a negative value.
    pub(super) fn has_no_negatives(&self, rule: &Rule) -> Formula {
        let doubted =
            rule.tests().into_iter().flat_map(|test| test.doubted(self.tool.full_name(), &self.needs.arguments));
        let below_zero =
            doubted.map(|argument| bounded(&Term::Argument(argument.path.clone()), Bound::Under, &0.into()));
        // The items of a list have no such form.
        !Formula::any(below_zero.filter_map(|claim| self.surely(claim).ok()))
    }

    /// That a condition may have this value. A test that `is_unknown` may have either.
    pub(super) fn may_be(
        &self,
        condition: &Condition,
        holds: bool,
        is_unknown: &dyn Fn(&Test) -> bool,
    ) -> Answer<Formula> {
        let each = |parts: &[Condition]| -> Answer<Vec<_>> {
            parts.iter().map(|part| self.may_be(part, holds, is_unknown)).collect()
        };
        match (condition, holds) {
            (Condition::And(parts), true) | (Condition::Or(parts), false) => each(parts).map(Formula::all),
            (Condition::Or(parts), true) | (Condition::And(parts), false) => each(parts).map(Formula::any),
            (Condition::Not(inner), _) => self.may_be(inner, !holds, is_unknown),
            (Condition::Test(test), _) if is_unknown(test) => Ok(Formula::constant(true)),
            (Condition::Test(test), _) => self.test(0, test, Asked { holds, or_unknown: true }),
        }
    }

    /// Whether a draft's gate refuses a call in which this argument is not of its type.
    pub(super) fn is_checked(&self, side: usize, argument: &Argument) -> bool {
        let plan = &self.plans[side];
        let index = plan.catalog.index_of(self.tool.full_name());
        index.is_some_and(|index| covers(&plan.tools[index].needs.arguments, argument))
    }

    pub(super) fn comparisons(&self) -> Comparisons<'_> {
        Comparisons::among(
            &self.tests.iter().map(|(_, test)| test).collect::<Vec<_>>(),
            &self.needs.arguments,
            self.plans,
        )
    }

    /// The numbers that the tool's rules name.
    pub(super) fn numbers(&self) -> Vec<Number> {
        let operands = self.tests.iter().flat_map(|(_, test)| test.claim.terms());
        let choices = self.needs.arguments.iter().flat_map(|(argument, _)| argument.end.choices.iter().flatten());
        let named = operands.filter_map(Term::constant).chain(choices).filter_map(|value| value.as_number());
        let mut numbers: Vec<_> = named.chain(self.customs().flat_map(|custom| &custom.numbers)).cloned().collect();
        numbers.retain(|number| number.decimal_places() <= 3);
        numbers.sort();
        numbers.dedup();
        numbers
    }

    pub(super) fn is_possible(&self, asker: &Asker, formula: &Formula) -> Answer<bool> {
        // The lemmas hold of some call, so they cannot be what rules out a formula that always holds.
        if *formula == Formula::constant(true) {
            return Ok(true);
        }
        asker.is_possible(&formula.and(&self.lemmas), &self.open)
    }

    pub(super) fn is_possible_without_lemmas(&self, asker: &Asker, formula: &Formula) -> Answer<bool> {
        asker.is_possible(formula, &self.open)
    }

    /// A request of which the formula holds.
    pub(super) fn model(&self, asker: &Asker, formula: &Formula) -> Answer<Option<Env>> {
        // SymCC gives models for policies alone, so the formula stands in for `approved`, which no formula reads.
        // It keeps the roles of an entity only if the policy asks for one, in a test that is no constant.
        let probe = permit_when(&format!("context.approved && !(principal in {NAMESPACE}::Role::\"\")"))?;
        asker.model(&self.compile(&probe, 0, formula.and(&self.lemmas).holds)?)
    }

    fn compile_policies(&self, side: usize) -> Answer<Vec<Compiled>> {
        let plan = &self.plans[side];
        let index = plan.catalog.index_of(self.tool.full_name());
        let compiled = |(policy, rule, effect): (&Policy, usize, Effect)| {
            let plain = self.compile(policy, side, false.into())?;
            let reads_approval = effect.reads_approval();
            let approved = reads_approval.then(|| self.compile(policy, side, true.into())).transpose()?;
            let both = [&plain, approved.as_ref().unwrap_or(&plain)];
            Ok(Compiled {
                rule,
                effect,
                quorum: plan.rule(rule).quorum().filter(|_| reads_approval).cloned(),
                matches: both.map(Formula::matches),
                errs: Formula::any(both.map(Formula::errs)),
            })
        };
        index.into_iter().flat_map(|index| plan.policies(index)).map(compiled).collect()
    }

    /// Compiles with one draft's labels, and with `approved` as given. If that holds, so does every quorum.
    fn compile(
        &self,
        policy: &Policy,
        side: usize,
        approved: cedar_policy_symcc::term::Term,
    ) -> Answer<CompiledPolicy> {
        let mut env = self.open.clone();
        let context = &self.open.request.context;
        let TermType::Record { rty } = context.type_of() else { return Err("the context is no record".to_owned()) };
        let attribute = |name: &str| match LABELS[0].iter().position(|own| *own == name) {
            Some(which) => term_factory::record_get(context.clone(), &LABELS[side][which].into()),
            None if name == "approved" => approved.clone(),
            None if name == APPROVERS => {
                let all = i64::try_from(Approved::ByAll.count(&[])).unwrap_or(i64::MAX);
                let count = term_factory::ite(approved.clone(), all.into(), 0_i64.into());
                term_factory::record_of(self.needs.approvers.keys().map(|name| (name.as_str().into(), count.clone())))
            }
            None => term_factory::record_get(context.clone(), &name.into()),
        };
        env.request.context = term_factory::record_of(rty.keys().map(|name| (name.clone(), attribute(name))));
        CompiledPolicy::compile_with_custom_symenv(policy, &self.request, &self.schema, env).map_err(cause)
    }
}

/// Declares the other tools that this one's policies name, as a task's scope does. They apply to no request.
fn other_actions(plans: &[Arc<Plan>], tool: &Tool) -> String {
    let places = plans.iter().filter_map(|plan| Some((plan, plan.catalog.index_of(tool.full_name())?)));
    let named = places.flat_map(|(plan, index)| plan.policies(index)).flat_map(|it| it.0.entity_literals());
    let actions = named.filter(|uid| uid.type_name().basename() == "Action");
    let mut ids: BTreeSet<_> = actions.map(|uid| uid.id().unescaped().to_owned()).collect();
    ids.remove(&tool.action());
    ids.iter().map(|id| format!("  action {};\n", quoted(id))).collect()
}

/// Every argument that fits is passed to Cedar, so that lemmas can speak of it.
fn joint_needs(plans: &[Arc<Plan>], tool: &Tool, added: &[&Test]) -> Answer<Needs> {
    let places = || plans.iter().filter_map(|plan| Some((plan, plan.catalog.index_of(tool.full_name())?)));
    let mut needs = Needs::default();
    for (plan, index) in places() {
        let own = &plan.tools[index].needs;
        own.arguments.iter().for_each(|(argument, each)| needs.arguments.insert(argument.clone(), each));
        needs.approvers.extend(own.approvers.clone());
        for (name, declared) in &own.facts {
            if needs.facts.insert(name.clone(), declared.clone()).is_some_and(|other| other.fact != declared.fact) {
                return Err(format!("two different tests both read as `{name}`"));
            }
        }
    }
    let is_found = |declared: &Declared| matches!(declared.fact, Fact::Outcomes { subject: Term::Found { .. }, .. });
    if needs.facts.values().any(is_found)
        && places().any(|(plan, index)| plan.catalog.tool(index).outline() != tool.outline())
    {
        return Err("its definition has changed, and with it which values are recipients, paths or URLs".to_owned());
    }
    for test in added {
        forms::form_without_links(test, SURELY, tool, &mut needs).map_err(|cause| cause.message)?;
    }
    for (argument, each) in needs.arguments.clone().iter() {
        let is_alike = |tool| Argument::resolve(tool, &argument.path, each).is_ok_and(|own| own.reads_like(argument));
        if !places().all(|(plan, index)| is_alike(plan.catalog.tool(index))) {
            return Err(format!("its schema has changed at `{}`, which a rule reads", argument.path));
        }
        if fits_cedar(argument) {
            needs.pass_to_cedar(argument);
        }
    }
    // A policy asks a test whether it surely holds or whether it may, and the solver asks both.
    let own = places().flat_map(|(plan, index)| plan.rules_of(index)).flat_map(|rule| rule.tests_on(tool.full_name()));
    let tests: Vec<_> = added.iter().copied().chain(own).collect();
    let comparisons: Vec<_> = Comparisons::among(&tests, &needs.arguments, plans).claims().map(test).collect();
    for (test, asked) in tests.into_iter().chain(&comparisons).flat_map(|test| [(test, SURELY), (test, MAYBE)]) {
        forms::form_without_links(test, asked, tool, &mut needs).map_err(|cause| cause.message)?;
    }
    for clause in plans[0].rules.guarantees.iter().flat_map(Rule::clauses) {
        policies::is_about(clause, &plans[0].catalog, &mut needs).map_err(|cause| cause.message)?;
    }
    Ok(needs)
}

/// Whether checking these arguments checks that one too.
fn covers(arguments: &Arguments, wanted: &Argument) -> bool {
    arguments.iter().any(|(known, _)| {
        let mut pairs = known.segments.iter().zip(&wanted.segments);
        known.segments.len() >= wanted.segments.len()
            && pairs.all(|(known, wanted)| known.name == wanted.name && known.levels.len() >= wanted.levels.len())
    })
}

fn permit_when(condition: &str) -> Answer<Policy> {
    Policy::parse(None, format!("permit (principal, action, resource) when {{ {condition} }};"))
        .map_err(|cause| cause.to_string())
}

pub(super) fn test(claim: Claim) -> Test {
    Test::new(claim, false, 0..0)
}

pub(super) fn said(subject: &Term, predicate: Predicate) -> Claim {
    Claim::Value { quantifier: None, subject: subject.clone(), predicate }
}

pub(super) fn bounded(subject: &Term, bound: Bound, number: &Number) -> Claim {
    said(subject, bound.predicate(number.clone()))
}

/// The numbers that a test compares with.
pub(super) fn limits(test: &Test) -> impl Iterator<Item = &Number> {
    test.claim.terms().filter_map(|term| term.constant()?.as_number())
}
