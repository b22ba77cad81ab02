//! `Guarantee:` sentences.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::lexer::TokenKind;
use super::parser::{Fault, Parsed, Parser};
use super::vocabulary::Keyword as K;
use crate::lang::ir::*;

impl Parser<'_> {
    /// Reads a guarantee, if one starts here, as the rules that it says would stop no call.
    pub(super) fn guarantee(&mut self) -> Parsed<Option<Vec<Clause>>> {
        let Some(tongue) = self.opener() else { return Ok(None) };
        self.tongue = tongue;
        if !self.takes(K::Guarantee) {
            return Ok(None);
        }
        if !self.takes_mark(&TokenKind::Colon) {
            return Err(self.expected("a colon"));
        }
        let start = self.position;
        if self.takes(K::NoSessionSends) {
            return self.trifecta(start).map(Some);
        }
        let help = tongue.pick(
            "write `No agent may call …`, `Calls to … need approval`, a limit, or\n`no session sends private data \
             from TOOLS through TOOLS after untrusted text from TOOLS without approval`",
            "write `Ningún agente puede llamar a …`, `Las llamadas a … requieren aprobación`, a limit, or\n`ninguna \
             sesión envía datos privados de TOOLS mediante TOOLS tras texto no confiable de TOOLS sin aprobación`",
        );
        if self.opener().is_none() || self.sees(K::Guarantee) {
            return Err(self.expected("what is guaranteed").help(help));
        }
        match self.sentence()? {
            Meaning::Clauses(clauses) if !matches!(clauses[0].kind, ClauseKind::Grant | ClauseKind::Scope) => {
                Ok(Some(clauses))
            }
            _ => {
                // The next sentence starts after the full stop, which is left for the caller to find.
                self.position -= usize::from(self.tokens[self.position - 1].kind == TokenKind::FullStop);
                Err(Fault::new(self.since(start), "a guarantee says what cannot happen, and this does not").help(help))
            }
        }
    }

    /// No call that sends comes after one that brought untrusted text and one that read private data.
    fn trifecta(&mut self, start: usize) -> Parsed<Vec<Clause>> {
        let private = self.tools(true)?.tools;
        self.expect(K::Through)?;
        let sending = self.tools(true)?.tools;
        self.expect(K::AfterUntrusted)?;
        let untrusted = self.tools(true)?.tools;
        let unless_approved = self.takes(K::WithoutApproval);
        let span = self.since(start);
        self.end_of_sentence()?;

        let called = |tools: &Tools| {
            let claim = Claim::Called { calls: Calls { tools: tools.clone(), same: None }, within_seconds: None };
            Condition::Test(Arc::new(Test { claim, negated: false, span: span.clone() }))
        };
        // A tool such as a shell reads and sends in one call, so it needs no earlier read.
        let (reading, others): (BTreeSet<_>, _) = sending
            .members(self.catalog)
            .map(|tool| tool.full_name().to_owned())
            .partition(|name| private.contains(name));
        let parts =
            [(reading, called(&untrusted)), (others, Condition::And(vec![called(&untrusted), called(&private)]))];
        let intent = |(names, when)| {
            let (tools, when) = (Tools::Listed(Arc::new(names)), Some(when));
            if unless_approved { Clause::approval(tools, when) } else { Clause::prohibition(Who::Anyone, tools, when) }
        };
        Ok(parts.into_iter().filter(|(names, _)| !names.is_empty()).map(intent).collect())
    }
}
