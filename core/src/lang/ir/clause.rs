//! A clause is one effect on some calls. Each sentence that decides calls is a few of them.

use super::expansion::Expansions;
use super::{Claim, Condition, Test, Tools};
use crate::approver::Quorum;
use crate::principal::Principal;
use crate::text::near::folded;

/// When an agent that `who` takes in calls one of `tools`, and `when` holds, the effect applies.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Clause {
    pub(crate) kind: ClauseKind,
    pub(crate) effect: Effect,
    pub(crate) who: Who,
    pub(crate) tools: Tools,
    pub(crate) when: Option<Condition>,
    /// Who must approve, where the effect reads an approval and not anyone's will do.
    pub(crate) quorum: Option<Quorum>,
    pub(super) expansions: Expansions,
}

/// The part of a sentence that a clause comes from. It names the clause's policies, and decides nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClauseKind {
    Grant,
    OnlyWhen,
    OnlyRoles,
    Prohibition,
    Approval,
    Limit,
    Scope,
}

/// What a clause, or a custom policy, does to a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Permit,
    PermitOnceApproved,
    RequireApproval,
    Forbid,
}

/// The agents that a clause is about.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Who {
    Anyone,
    /// Those with one of these roles.
    WithRole(Vec<String>),
    /// Those with none of them.
    WithoutRole(Vec<String>),
    /// Those on this task, whenever they call a tool other than these.
    OnTask {
        task: String,
        except: Tools,
    },
}

impl Clause {
    pub(crate) fn grant(who: Who, tools: Tools, with_approval: bool, when: Option<Condition>) -> Self {
        let effect = if with_approval { Effect::PermitOnceApproved } else { Effect::Permit };
        Self { kind: ClauseKind::Grant, effect, who, tools, when, quorum: None, expansions: Expansions::default() }
    }

    pub(crate) fn prohibition(who: Who, tools: Tools, when: Option<Condition>) -> Self {
        Self {
            kind: ClauseKind::Prohibition,
            effect: Effect::Forbid,
            who,
            tools,
            when,
            quorum: None,
            expansions: Expansions::default(),
        }
    }

    pub(crate) fn approval(tools: Tools, when: Option<Condition>) -> Self {
        Self {
            kind: ClauseKind::Approval,
            effect: Effect::RequireApproval,
            ..Self::prohibition(Who::Anyone, tools, when)
        }
    }

    /// The same clause, for an approval from these people.
    pub(crate) fn with_quorum(self, quorum: Option<Quorum>) -> Self {
        Self { quorum: quorum.filter(|_| self.effect.reads_approval()), ..self }
    }

    /// Whether both grant once approved, and the other takes every approval that this one does, and more.
    pub(crate) fn wants_more_than(&self, other: &Self) -> bool {
        let is_stricter =
            |own: &Quorum| other.quorum.as_ref().is_none_or(|theirs| own != theirs && own.implies(theirs));
        [self.effect, other.effect] == [Effect::PermitOnceApproved; 2] && self.quorum.as_ref().is_some_and(is_stricter)
    }

    /// Forbids the call that would make `is_over` true.
    pub(crate) fn limit(tools: Tools, is_over: Condition) -> Self {
        Self { kind: ClauseKind::Limit, ..Self::prohibition(Who::Anyone, tools, Some(is_over)) }
    }

    /// Confines the agents on a task to some tools.
    pub(crate) fn scope(task: String, tools: Tools) -> Self {
        Self { kind: ClauseKind::Scope, ..Self::prohibition(Who::OnTask { task, except: tools }, Tools::Any, None) }
    }

    /// What `only when` adds to this grant: its agents may make no call that fails the condition.
    pub(crate) fn only_when(&self, required: Condition) -> Self {
        let fails = Some(Condition::Not(Box::new(required)));
        Self { kind: ClauseKind::OnlyWhen, ..Self::prohibition(self.who.clone(), self.tools.clone(), fails) }
    }

    /// What `Only agents with role` adds to this grant: no other agent may call its tools.
    pub(crate) fn only_roles(&self) -> Self {
        let others = Who::WithoutRole(self.who.roles().to_vec());
        Self { kind: ClauseKind::OnlyRoles, ..Self::prohibition(others, self.tools.clone(), None) }
    }

    /// What `but ask if unsure` makes of this prohibition: one whose tests must be sure, and an approval rule for
    /// every call that this one applies to. `None` if no test of it has a sure form.
    pub(crate) fn asking_if_unsure(&self) -> Option<[Self; 2]> {
        let mut sure = self.when.clone()?;
        sure.change_tests(false, &mut |test, is_negated| {
            if let (Claim::Value { predicate, .. }, true) = (&mut test.claim, is_negated == test.negated) {
                predicate.op = predicate.op.sure().unwrap_or(predicate.op);
            }
        });
        let asks = Self { kind: ClauseKind::Approval, effect: Effect::RequireApproval, ..self.clone() };
        (self.when.as_ref() != Some(&sure)).then(|| [self.with_condition(Some(sure)), asks])
    }

    /// The two parts of its condition, as a sentence has them.
    pub(crate) fn when_and_unless(&self) -> (Option<&Condition>, Option<&Condition>) {
        match &self.when {
            Some(Condition::Not(unless)) => (None, Some(unless)),
            Some(Condition::And(parts)) => match &parts[..] {
                [when, Condition::Not(unless)] => (Some(when), Some(unless)),
                _ => (self.when.as_ref(), None),
            },
            when => (when.as_ref(), None),
        }
    }

    /// The same clause with another condition.
    pub(crate) fn with_condition(&self, when: Option<Condition>) -> Self {
        Self { when, expansions: Expansions::default(), ..self.clone() }
    }

    /// Whether it permits all calls of its agents to its tools, and asks nobody.
    pub(crate) fn is_outright_grant(&self) -> bool {
        self.effect == Effect::Permit && self.when.is_none()
    }

    /// Whether it is about this agent's calls to `tool`, which is a full name.
    ///
    /// A near match of a role or task is enough to be restricted, and not enough to be granted or spared anything.
    pub(crate) fn is_about(&self, agent: &Principal, tool: &str) -> bool {
        let has_one = |roles: &[String]| roles.iter().any(|role| agent.roles.contains(role));
        let is_near = |own: &String, name: &String| own == name || folded(own) == folded(name);
        self.tools.contains(tool)
            && match &self.who {
                Who::Anyone => true,
                Who::WithRole(roles) if self.effect.permits() => has_one(roles),
                Who::WithRole(roles) => roles.iter().any(|role| agent.roles.iter().any(|own| is_near(own, role))),
                Who::WithoutRole(roles) => !has_one(roles),
                Who::OnTask { task, except } => {
                    agent.task.as_ref().is_some_and(|own| is_near(own, task)) && !except.contains(tool)
                }
            }
    }

    pub(crate) fn tests(&self) -> Vec<&Test> {
        self.when.as_ref().map(Condition::tests).unwrap_or_default()
    }
}

impl ClauseKind {
    /// Its part of a policy's `@id`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Grant => "grant",
            Self::OnlyWhen => "only-when",
            Self::OnlyRoles => "only-roles",
            Self::Prohibition => "prohibition",
            Self::Approval => "approval",
            Self::Limit => "limit",
            Self::Scope => "scope",
        }
    }
}

impl Effect {
    /// A clause that permits applies only where its condition is true. Any other applies where it is unknown too.
    pub(crate) fn permits(self) -> bool {
        matches!(self, Self::Permit | Self::PermitOnceApproved)
    }

    pub(crate) fn reads_approval(self) -> bool {
        matches!(self, Self::PermitOnceApproved | Self::RequireApproval)
    }
}

impl Who {
    /// The agents with one of these roles, or anyone if there are none.
    pub(crate) fn with_roles(roles: Vec<String>) -> Self {
        if roles.is_empty() { Self::Anyone } else { Self::WithRole(roles) }
    }

    /// The roles that it names.
    pub(crate) fn roles(&self) -> &[String] {
        match self {
            Self::WithRole(roles) | Self::WithoutRole(roles) => roles,
            Self::Anyone | Self::OnTask { .. } => &[],
        }
    }
}
