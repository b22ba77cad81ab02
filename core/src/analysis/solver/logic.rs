//! Formulas over one symbolic call, and the two questions that the solver answers about them.

use std::cell::RefCell;
use std::ops::Not;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use cedar_policy_symcc::err::Error as SymccError;
use cedar_policy_symcc::solver::SolverError;
use cedar_policy_symcc::term::Term;
use cedar_policy_symcc::{
    CedarSymCompiler, CompiledPolicy, Env, SymEnv, WellFormedAsserts, always_matches_asserts, never_errors_asserts,
    never_matches_asserts, term_factory,
};

use super::process::Cvc5;

/// An answer, or why there is none. No error is ever read as a proof.
pub(super) type Answer<T> = Result<T, String>;

/// SymCC's asserts for a policy include that the entities are well formed, so the two sides are kept apart: negating
/// one would negate that too.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Formula {
    pub(super) holds: Term,
    fails: Term,
}

impl Formula {
    pub(super) fn constant(holds: bool) -> Self {
        Self { holds: holds.into(), fails: (!holds).into() }
    }

    /// That the policy applies.
    pub(super) fn matches(policy: &CompiledPolicy) -> Self {
        Self { holds: joined(&never_matches_asserts(policy)), fails: joined(&always_matches_asserts(policy)) }
    }

    /// That evaluating the policy is an error.
    pub(super) fn errs(policy: &CompiledPolicy) -> Self {
        let holds = joined(&never_errors_asserts(policy));
        Self { fails: term_factory::not(holds.clone()), holds }
    }

    pub(super) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let (holds, fails): (Vec<_>, Vec<_>) = parts.into_iter().map(|part| (part.holds, part.fails)).unzip();
        Self { holds: balanced(&holds, term_factory::and, true), fails: balanced(&fails, term_factory::or, false) }
    }

    pub(super) fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        !Self::all(parts.into_iter().map(Self::not))
    }

    pub(super) fn and(&self, other: &Self) -> Self {
        Self::all([self.clone(), other.clone()])
    }

    pub(super) fn without(&self, other: &Self) -> Self {
        if self == other { Self::constant(false) } else { self.and(&!other.clone()) }
    }

    pub(super) fn implies(&self, other: &Self) -> Self {
        !self.without(other)
    }

    pub(super) fn iff(&self, other: &Self) -> Self {
        self.implies(other).and(&other.implies(self))
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }
}

fn joined(asserts: &WellFormedAsserts<'_>) -> Term {
    balanced(asserts.asserts(), term_factory::and, true)
}

fn balanced(terms: &[Term], join: fn(Term, Term) -> Term, of_none: bool) -> Term {
    match terms {
        [] => of_none.into(),
        [only] => only.clone(),
        _ => {
            let (left, right) = terms.split_at(terms.len() / 2);
            join(balanced(left, join, of_none), balanced(right, join, of_none))
        }
    }
}

/// A running solver.
pub(super) struct Asker(RefCell<CedarSymCompiler<Cvc5>>);

impl Asker {
    pub(super) fn new(solver: Cvc5) -> Answer<Self> {
        CedarSymCompiler::new(solver).map(RefCell::new).map(Self).map_err(cause)
    }

    pub(super) fn name(&self) -> String {
        self.0.borrow().solver().name.clone()
    }

    pub(super) fn failure(&self) -> Option<String> {
        self.0.borrow().solver().failure().map(str::to_owned)
    }

    pub(super) fn is_possible(&self, formula: &Formula, env: &SymEnv) -> Answer<bool> {
        let mut symcc = self.0.borrow_mut();
        symcc.solver_mut().discard_script();
        now(symcc.check_unsat_raw(Arc::new(vec![formula.holds.clone()]), env)).map(|is_unsat| !is_unsat)
    }

    /// A request to which the policy applies.
    pub(super) fn model(&self, policy: &CompiledPolicy) -> Answer<Option<Env>> {
        let mut symcc = self.0.borrow_mut();
        symcc.solver_mut().discard_script();
        now(symcc.check_never_matches_with_counterexample_opt(policy))
    }
}

/// SymCC's calls are async, but [`Cvc5`] blocks, so they are done when first polled and need no runtime.
fn now<T>(work: impl Future<Output = Result<T, SymccError>>) -> Answer<T> {
    match std::pin::pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(answer) => answer.map_err(cause),
        Poll::Pending => Err("the question was left unfinished".to_owned()),
    }
}

pub(super) fn cause(error: SymccError) -> String {
    match error {
        SymccError::SolverError(SolverError::Solver(cause)) => cause,
        other => {
            let inner = std::error::Error::source(&other).map(|inner| format!(": {inner}")).unwrap_or_default();
            crate::wording::shortened_to(&format!("{other}{inner}"), 300)
        }
    }
}
