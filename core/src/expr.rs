//! The part of Cedar's expression language that drafts use, and how it is written.

use std::fmt::Write;

/// Cedar nests `a || b || c` to the left, so longer chains are written as balanced groups.
const LONGEST_CHAIN: usize = 8;
const WIDTH: usize = 96;

pub(crate) const NAMESPACE: &str = "CedarGate";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Bool(bool),
    Long(i64),
    Text(String),
    Decimal(String),
    /// A type of [`NAMESPACE`], and an id.
    Entity(String, String),
    Variable(&'static str),
    Get(Box<Expr>, String),
    Has(Box<Expr>, String),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    If(Box<[Expr; 3]>),
    /// An operator such as `<=`, between its two sides.
    Infix(&'static str, Box<[Expr; 2]>),
    /// A method such as `contains`, with its receiver and its argument.
    Method(&'static str, Box<[Expr; 2]>),
    /// The pieces of a pattern, with a wildcard between each two.
    Like(Box<Expr>, Vec<String>),
    Set(Vec<Expr>),
}

/// Pairs of comparisons, each the negation of the other.
const OPPOSITES: [(&str, &str); 5] =
    [("==", "!="), ("<=", ">"), ("<", ">="), ("lessThanOrEqual", "greaterThan"), ("lessThan", "greaterThanOrEqual")];

impl Expr {
    pub(crate) fn context(name: &str) -> Self {
        Self::Variable("context").get(name)
    }

    pub(crate) fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub(crate) fn entity(kind: &str, id: &str) -> Self {
        Self::Entity(kind.to_owned(), id.to_owned())
    }

    /// `principal in` one of these roles.
    pub(crate) fn has_role<S: AsRef<str>>(roles: impl IntoIterator<Item = S>) -> Self {
        let roles = roles.into_iter().map(|role| Self::entity("Role", role.as_ref())).collect();
        Self::Variable("principal").infix("in", joined(roles, Self::Set))
    }

    pub(crate) fn get(self, name: &str) -> Self {
        Self::Get(Box::new(self), name.to_owned())
    }

    pub(crate) fn has(self, name: &str) -> Self {
        Self::Has(Box::new(self), name.to_owned())
    }

    pub(crate) fn infix(self, operator: &'static str, other: Self) -> Self {
        Self::Infix(operator, Box::new([self, other]))
    }

    pub(crate) fn method(self, name: &'static str, argument: Self) -> Self {
        Self::Method(name, Box::new([self, argument]))
    }

    /// That this equals one of the listed values.
    pub(crate) fn one_of(self, mut listed: Vec<Self>) -> Self {
        if listed.len() == 1 { self.infix("==", listed.remove(0)) } else { Self::Set(listed).method("contains", self) }
    }

    /// That this set holds one of the listed values.
    pub(crate) fn has_any(self, mut listed: Vec<Self>) -> Self {
        match listed.len() {
            1 => self.method("contains", listed.remove(0)),
            _ => self.method("containsAny", Self::Set(listed)),
        }
    }

    pub(crate) fn like(self, pieces: &[&str]) -> Self {
        Self::Like(Box::new(self), pieces.iter().map(|piece| (*piece).to_owned()).collect())
    }

    pub(crate) fn and(parts: Vec<Self>) -> Self {
        if parts.is_empty() { Self::Bool(true) } else { joined(parts, Self::And) }
    }

    pub(crate) fn or(parts: Vec<Self>) -> Self {
        if parts.is_empty() { Self::Bool(false) } else { joined(parts, Self::Or) }
    }

    pub(crate) fn negated(self) -> Self {
        let opposite = |operator| {
            OPPOSITES.iter().flat_map(|(a, b)| [(*a, *b), (*b, *a)]).find(|(a, _)| *a == operator).map(|(_, b)| b)
        };
        match self {
            Self::Bool(flag) => Self::Bool(!flag),
            Self::Not(inner) => *inner,
            Self::Infix(operator, sides) => match opposite(operator) {
                Some(opposite) => Self::Infix(opposite, sides),
                None => Self::Not(Box::new(Self::Infix(operator, sides))),
            },
            Self::Method(name, sides) => match opposite(name) {
                Some(opposite) => Self::Method(opposite, sides),
                None => Self::Not(Box::new(Self::Method(name, sides))),
            },
            other => Self::Not(Box::new(other)),
        }
    }

    /// The expression as Cedar text, wrapped for a place `indent` spaces in.
    pub(crate) fn written(&self, indent: usize) -> String {
        let pad = " ".repeat(indent);
        match self {
            Self::And(parts) => chain(parts, "&&", indent),
            Self::Or(parts) => chain(parts, "||", indent),
            Self::If(parts) => {
                let [guard, then, otherwise] = parts.each_ref().map(|part| part.nested(Binding::Chain, indent + 2));
                let line = format!("if {guard} then {then} else {otherwise}");
                if fits(&line, indent) { line } else { format!("if {guard}\n{pad}then {then}\n{pad}else {otherwise}") }
            }
            Self::Bool(flag) => flag.to_string(),
            Self::Long(whole) => whole.to_string(),
            Self::Text(text) => quoted(text),
            Self::Decimal(digits) => format!("decimal({})", quoted(digits)),
            Self::Entity(kind, id) => format!("{NAMESPACE}::{kind}::{}", quoted(id)),
            Self::Variable(name) => (*name).to_owned(),
            Self::Get(holder, name) if is_identifier(name) => format!("{}.{name}", holder.operand(indent)),
            Self::Get(holder, name) => format!("{}[{}]", holder.operand(indent), quoted(name)),
            Self::Has(holder, name) if is_identifier(name) => format!("{} has {name}", holder.operand(indent)),
            Self::Has(holder, name) => format!("{} has {}", holder.operand(indent), quoted(name)),
            Self::Not(inner) => format!("!{}", inner.operand(indent)),
            Self::Infix(operator, sides) => {
                format!("{} {operator} {}", sides[0].operand(indent), sides[1].operand(indent))
            }
            Self::Method(name, sides) => format!("{}.{name}({})", sides[0].operand(indent), sides[1].written(indent)),
            Self::Like(text, pieces) => {
                let pieces: Vec<_> = pieces.iter().map(|piece| escaped(piece).replace('*', "\\*")).collect();
                format!("{} like \"{}\"", text.operand(indent), pieces.join("*"))
            }
            Self::Set(items) => {
                let items: Vec<_> = items.iter().map(|item| item.written(indent + 2)).collect();
                let line = format!("[{}]", items.join(", "));
                if fits(&line, indent) {
                    line
                } else {
                    format!("[\n{pad}  {}\n{pad}]", items.join(&format!(",\n{pad}  ")))
                }
            }
        }
    }

    fn operand(&self, indent: usize) -> String {
        self.nested(Binding::Member, indent)
    }

    /// In parentheses, unless it binds at least as tightly as its place needs.
    fn nested(&self, needed: Binding, indent: usize) -> String {
        let binding = match self {
            Self::If(_) => Binding::If,
            Self::And(_) | Self::Or(_) => Binding::Chain,
            Self::Has(..) | Self::Infix(..) | Self::Like(..) | Self::Not(_) => Binding::Relation,
            _ => Binding::Member,
        };
        if binding >= needed { self.written(indent) } else { format!("({})", self.written(indent + 1)) }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    If,
    Chain,
    Relation,
    Member,
}

fn joined(mut parts: Vec<Expr>, join: fn(Vec<Expr>) -> Expr) -> Expr {
    if parts.len() == 1 { parts.remove(0) } else { join(parts) }
}

fn chain(parts: &[Expr], operator: &str, indent: usize) -> String {
    let term = |group: &[Expr]| match group {
        [only] => only.nested(Binding::Relation, indent),
        _ => format!("({})", chain(group, operator, indent + 1)),
    };
    let terms: Vec<_> = parts.chunks(parts.len().div_ceil(LONGEST_CHAIN).max(1)).map(term).collect();
    let line = terms.join(&format!(" {operator} "));
    if fits(&line, indent) { line } else { terms.join(&format!(" {operator}\n{}", " ".repeat(indent))) }
}

fn fits(line: &str, indent: usize) -> bool {
    indent + line.len() <= WIDTH && !line.contains('\n')
}

fn is_identifier(name: &str) -> bool {
    const RESERVED: [&str; 9] = ["true", "false", "if", "then", "else", "in", "is", "like", "has"];
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED.contains(&name)
}

/// Text as a Cedar string literal.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}

fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if c == '\'' {
            out.push(c);
        } else {
            // Cedar reads Rust's escapes.
            let _ = write!(out, "{}", c.escape_debug());
        }
    }
    out
}

/// A number of ten-thousandths as the argument of Cedar's `decimal`.
pub(crate) fn decimal_digits(ten_thousandths: i64) -> String {
    let (sign, size) = (if ten_thousandths < 0 { "-" } else { "" }, ten_thousandths.unsigned_abs());
    let fraction = format!("{:04}", size % 10_000);
    format!("{sign}{}.{}", size / 10_000, &fraction[..fraction.trim_end_matches('0').len().max(1)])
}
