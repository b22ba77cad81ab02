//! One form, ready for Cedar to evaluate on many calls. On each, Cedar also checks the gate's own comparisons.

use std::collections::HashMap;
use std::sync::Arc;

use cedar_policy::{EvalResult, EvaluationError, Expression};
use parking_lot::Mutex;

use super::POLICY_DEPTH;
use crate::cedar::comparisons::{self, Compared, Comparison, Compiler};
use crate::cedar::context::Layout;
use crate::cedar::needs::Needs;
use crate::cedar::request::Caller;
use crate::expr::Expr;
use crate::lang::ir::{Approved, Situation};
use crate::wording;

const LONGEST_KEPT: usize = 1_024;
const MOST_KEPT: usize = 4_096;

pub(super) struct Form {
    whole: Arc<Parsed>,
    layout: Layout,
    /// Each with its own text, unless it is the whole form.
    pub(super) comparisons: Vec<(Comparison, Option<Arc<Parsed>>)>,
}

pub(super) struct Parsed {
    text: String,
    expression: Expression,
}

/// Parses with Cedar, and each short text once, as the same guards and comparisons come up in many policies.
#[derive(Default)]
pub(super) struct Parser(Mutex<HashMap<String, Arc<Parsed>>>);

impl Form {
    pub(super) fn new(form: &Expr, needs: &Needs, parser: &Parser) -> Result<Self, String> {
        let layout = Layout::whole(needs);
        let (compiler, mut compiled) = (Compiler::new(&layout), Vec::new());
        // A tool with a comparison that does not compile has no table, and so nothing to check.
        for (own, part) in comparisons::within([form]).into_iter().filter_map(|it| Some((compiler.compile(it)?, it))) {
            compiled.push((own, (part != form).then(|| parser.parse(part)).transpose()?));
        }
        Ok(Self { whole: parser.parse(form)?, comparisons: compiled, layout })
    }

    pub(super) fn text(&self) -> String {
        wording::shortened_to(&self.whole.text, 200)
    }

    /// What Cedar says of the form. It is an error if the gate would take one of its comparisons otherwise.
    pub(super) fn on(&self, call: &Situation<'_>, caller: &Caller, approved: Approved<'_>) -> Result<Compared, String> {
        let context = self.layout.read(call, approved)?;
        let (request, entities) = (caller.request(call.tool, &context)?, caller.entities()?);
        let by_cedar = |parsed: &Parsed| match cedar_policy::eval_expression(&request, entities, &parsed.expression) {
            Ok(EvalResult::Bool(true)) => Ok(Compared::True),
            Ok(EvalResult::Bool(false)) => Ok(Compared::False),
            Err(EvaluationError::RecordAttrDoesNotExist(_) | EvaluationError::EntityAttrDoesNotExist(_)) => {
                Ok(Compared::Fails)
            }
            other => Err(format!("`{}` gives {other:?}", wording::shortened_to(&parsed.text, 200))),
        };
        let whole = by_cedar(&self.whole)?;
        for (comparison, part) in &self.comparisons {
            let expected = part.as_deref().map_or(Ok(whole), by_cedar)?;
            if let Some(own) = comparison.on(context.slots(), &caller.agent).filter(|own| *own != expected) {
                let text = wording::shortened_to(&part.as_ref().unwrap_or(&self.whole).text, 200);
                return Err(format!("the gate takes `{text}` for {own:?} where Cedar says {expected:?}"));
            }
        }
        Ok(whole)
    }
}

impl Parser {
    fn parse(&self, expr: &Expr) -> Result<Arc<Parsed>, String> {
        let text = expr.written(0);
        if let Some(known) = self.0.lock().get(&text) {
            return Ok(known.clone());
        }
        let expression = Expression::parse_with_depth_limit(&text, POLICY_DEPTH).map_err(|cause| cause.to_string())?;
        let (parsed, mut known) = (Arc::new(Parsed { text, expression }), self.0.lock());
        if parsed.text.len() <= LONGEST_KEPT && known.len() < MOST_KEPT {
            known.insert(parsed.text.clone(), parsed.clone());
        }
        Ok(parsed)
    }
}
