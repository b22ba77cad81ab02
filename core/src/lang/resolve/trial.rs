//! Which sentences can be put on trial: those whose only effect is to deny a call, or to ask about it.

use super::{Resolved, Resolver, Statement};
use crate::lang::ir::{Clause, ClauseKind, Meaning, Screening, Span};
use crate::lang::syntax::{self, Fault, Language, Sentence, Token, TokenKind};
use crate::lang::typed::Reader;

type Statements = Vec<(Statement, Span)>;

impl Resolver<'_> {
    /// What a sentence with `Trial:` before it says, or why it cannot be tried.
    pub(super) fn tried(&self, sentence: &Sentence, said: Resolved<Statements>) -> Resolved<Statements> {
        let (first, mark) = (&self.tokens[sentence.body], sentence.tokens.start..sentence.body);
        let at_mark = |message: &str| Fault::new(syntax::span_of(self.tokens, &mark), message);
        // Above a list, the mark would seem to cover every item, and all but the first would be enforced.
        if first.starts_line {
            return Err(at_mark("this is about one sentence, which must start on the same line")
                .help("write it before each sentence that is to be tried"));
        }
        if first.kind == TokenKind::Id {
            return Err(at_mark("a rule's `[name]` goes before this"));
        }
        let mut statements = said?;
        // Whoever marks the first of several rules may believe that the others are still enforced.
        let sets_apart = |pair: &&[Token<'_>]| {
            (pair[0].kind == TokenKind::Word && pair[0].text.ends_with(';') && pair[1].kind != TokenKind::FullStop)
                || (pair[0].kind == TokenKind::Comma && pair[1].starts_line && statements.len() > 1)
        };
        if let Some(pair) = self.tokens[sentence.body..sentence.tokens.end].windows(2).find(sets_apart) {
            let message = "another rule seems to start here, and it is not clear whether that one is on trial too";
            return Err(Fault::new(pair[1].span.clone(), message)
                .help("end each rule with a full stop, and mark each one that is to be tried"));
        }
        for (statement, _) in &mut statements {
            if let Some(cause) = why_not_tried(statement) {
                let whole = syntax::span_of(self.tokens, &sentence.tokens);
                let fault = Fault::new(whole, format!("only a restriction on calls can be on trial, and {cause}"));
                return Err(fault.help(help(statement.wording.language)));
            }
            statement.wording.is_on_trial = true;
        }
        Ok(statements)
    }

    /// Whether the word before the colon names a tool, as in `trial: days must be at most 14` beside `start_trial`.
    ///
    /// If it is not the exact name and the rest also reads alone, nobody can tell whether the rule is enforced.
    pub(super) fn mark_names_a_tool(&self, reader: &Reader<'_>, sentence: &Sentence) -> Resolved<bool> {
        let reads_from = |start: usize| reader.readings(&self.tokens[start..sentence.tokens.end]).is_ok();
        if !sentence.has_mark() || !reads_from(sentence.tokens.start) {
            return Ok(false);
        }
        let is_its_name = self.catalog.get(self.tokens[sentence.tokens.start].text).is_some();
        if is_its_name || !reads_from(sentence.body) {
            return Ok(true);
        }
        let mark = syntax::span_of(self.tokens, &(sentence.tokens.start..sentence.body));
        Err(Fault::new(mark, "this could put the sentence on trial, or be a word of the catalog").help(
            "to try the sentence, write the rest of it in the fixed grammar; to enforce it, name the tool exactly",
        ))
    }
}

fn why_not_tried(statement: &Statement) -> Option<&'static str> {
    let grants = |clause: &Clause| clause.kind == ClauseKind::Grant;
    Some(match &statement.meaning {
        _ if statement.is_guarantee => "a guarantee stops no call anyway",
        Meaning::Clauses(clauses) if !clauses.iter().any(grants) => return None,
        Meaning::Clauses(clauses) if clauses.len() > 1 => "this grants too, as `only` with `may` does",
        Meaning::Clauses(_) | Meaning::Custom(_) => "this grants calls",
        Meaning::Label { .. } | Meaning::Carry { .. } | Meaning::Screen { effect: Screening::Label(_), .. } => {
            "this gives labels, which other rules act on"
        }
        Meaning::Screen { .. } => "this changes texts, which no decision could show",
        Meaning::ApprovalsLast(_) => "this sets how long the approvals of other rules last",
        Meaning::Group { .. } | Meaning::Class { .. } | Meaning::Synonym { .. } | Meaning::Zone(_) => {
            "this defines something for other sentences"
        }
    })
}

fn help(language: Language) -> &'static str {
    language.pick(
        "take out `Trial:`, or write `No agent may call …`, `Calls to … need approval`, a limit or a task's scope",
        "take out `Prueba:`, or write `Ningún agente puede llamar a …`, `Las llamadas a … requieren aprobación`, a \
         limit or a task's scope",
    )
}
