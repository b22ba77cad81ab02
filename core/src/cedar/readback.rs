//! A policy, as Cedar parsed it, in the drafter's small expression language.
//! Whatever that language lacks reads as `None`, and is refused.

use cedar_policy::Policy;
use cedar_policy::pst::{
    self, ActionConstraint, BinaryOp, Clause, EntityOrSlot, Literal, PatternElem, PrincipalConstraint,
    ResourceConstraint, UnaryOp, Var,
};

use crate::expr::{Expr, NAMESPACE};

/// All that must hold for the policy to apply: its scope, then its conditions.
pub(crate) fn applies_when(policy: &Policy) -> Option<Expr> {
    let parsed = policy.to_pst().ok()?;
    let body = parsed.body();
    let mut parts = Vec::new();
    match &body.action {
        ActionConstraint::Any => {}
        ActionConstraint::Eq(action) => parts.push(Expr::Variable("action").infix("==", entity(action)?)),
        ActionConstraint::In(_) => return None,
    }
    match &body.principal {
        PrincipalConstraint::Any => {}
        PrincipalConstraint::In(EntityOrSlot::Entity(role)) => {
            parts.push(Expr::Variable("principal").infix("in", entity(role)?))
        }
        _ => return None,
    }
    if body.resource != ResourceConstraint::Any {
        return None;
    }
    for clause in body.clauses() {
        parts.push(match clause {
            Clause::When(condition) => expression(condition)?,
            Clause::Unless(condition) => Expr::Not(Box::new(expression(condition)?)),
        });
    }
    Some(flattened(Expr::And(parts)))
}

/// Without the grouping of `&&` within `&&` and `||` within `||`, which changes no meaning.
pub(crate) fn flattened(expr: Expr) -> Expr {
    fn gather(parts: Vec<Expr>, is_and: bool, into: &mut Vec<Expr>) {
        for part in parts {
            match (part, is_and) {
                (Expr::And(inner), true) | (Expr::Or(inner), false) => gather(inner, is_and, into),
                (other, _) => into.push(flattened(other)),
            }
        }
    }
    let mut flat = Vec::new();
    match expr {
        Expr::And(parts) => {
            gather(parts, true, &mut flat);
            Expr::and(flat)
        }
        Expr::Or(parts) => {
            gather(parts, false, &mut flat);
            Expr::or(flat)
        }
        Expr::Not(inner) => Expr::Not(Box::new(flattened(*inner))),
        Expr::If(parts) => Expr::If(Box::new(parts.map(flattened))),
        other => other,
    }
}

fn expression(parsed: &pst::Expr) -> Option<Expr> {
    Some(match parsed {
        pst::Expr::Literal(Literal::Bool(flag)) => Expr::Bool(*flag),
        pst::Expr::Literal(Literal::Long(whole)) => Expr::Long(*whole),
        pst::Expr::Literal(Literal::String(text)) => Expr::text(text),
        pst::Expr::Literal(Literal::EntityUID(uid)) => entity(uid)?,
        pst::Expr::Var(Var::Principal) => Expr::Variable("principal"),
        pst::Expr::Var(Var::Action) => Expr::Variable("action"),
        pst::Expr::Var(Var::Context) => Expr::Variable("context"),
        pst::Expr::UnaryOp { op, expr } => match (op, expression(expr)?) {
            (UnaryOp::Not, inner) => Expr::Not(Box::new(inner)),
            (UnaryOp::Decimal, Expr::Text(digits)) => Expr::Decimal(digits),
            _ => return None,
        },
        pst::Expr::BinaryOp { op, left, right } => binary(*op, expression(left)?, expression(right)?)?,
        pst::Expr::GetAttr { expr, attr } => expression(expr)?.get(attr),
        pst::Expr::HasAttr { expr, attrs } if attrs.len() == 1 => expression(expr)?.has(attrs.first()),
        pst::Expr::Like { expr, pattern } => {
            let text = |piece: &[PatternElem]| {
                piece
                    .iter()
                    .filter_map(|element| if let PatternElem::Char(c) = element { Some(*c) } else { None })
                    .collect()
            };
            Expr::Like(
                Box::new(expression(expr)?),
                pattern.split(|element| *element == PatternElem::Wildcard).map(text).collect(),
            )
        }
        pst::Expr::IfThenElse { cond, then_expr, else_expr } => {
            Expr::If(Box::new([expression(cond)?, expression(then_expr)?, expression(else_expr)?]))
        }
        pst::Expr::Set(items) => Expr::Set(items.iter().map(|item| expression(item)).collect::<Option<_>>()?),
        _ => return None,
    })
}

fn binary(operator: BinaryOp, left: Expr, right: Expr) -> Option<Expr> {
    Some(match operator {
        BinaryOp::And => Expr::And(vec![left, right]),
        BinaryOp::Or => Expr::Or(vec![left, right]),
        BinaryOp::Eq => left.infix("==", right),
        BinaryOp::NotEq => left.infix("!=", right),
        BinaryOp::Less => left.infix("<", right),
        BinaryOp::LessEq => left.infix("<=", right),
        BinaryOp::Greater => left.infix(">", right),
        BinaryOp::GreaterEq => left.infix(">=", right),
        BinaryOp::In => left.infix("in", right),
        BinaryOp::Contains => left.method("contains", right),
        BinaryOp::ContainsAll => left.method("containsAll", right),
        BinaryOp::ContainsAny => left.method("containsAny", right),
        BinaryOp::GetTag => left.method("getTag", right),
        BinaryOp::HasTag => left.method("hasTag", right),
        BinaryOp::DecimalLessThan => left.method("lessThan", right),
        BinaryOp::DecimalLessEq => left.method("lessThanOrEqual", right),
        BinaryOp::DecimalGreater => left.method("greaterThan", right),
        BinaryOp::DecimalGreaterEq => left.method("greaterThanOrEqual", right),
        _ => return None,
    })
}

fn entity(uid: &pst::EntityUID) -> Option<Expr> {
    let name = &uid.ty.0;
    matches!(name.namespace.as_slice(), [only] if only.as_str() == NAMESPACE)
        .then(|| Expr::entity(name.id.as_str(), &uid.eid))
}
