//! Notes how a sentence was put, for the search for mistakes.

use super::{Resolved, Resolver};
use crate::lang::ir::Wording;
use crate::lang::syntax::{Form, Node};

impl Resolver<'_> {
    /// The wording of a sentence that has resolved.
    pub(super) fn wording(&mut self, tree: &Node) -> Resolved<Wording> {
        let part = |forms: &[Form]| tree.children.iter().find(|part| forms.contains(&part.form));
        let is_grant = matches!(tree.form, Form::Grant | Form::ExclusiveGrant);
        let tools = part(&[Form::Tools]);
        let except = tools.and_then(|tools| tools.child(1).present());
        let excepted = except.filter(|_| is_grant || tree.form == Form::Prohibition).map(|except| {
            // These tools were counted when the sentence was resolved.
            let pairs = std::mem::take(&mut self.pairs);
            let excepted = self.tools(except, !is_grant);
            self.pairs = pairs;
            excepted.map(|excepted| (self.span(except), excepted))
        });
        let except = excepted.transpose()?;
        let starts = |forms: &[Form]| {
            let mut found = Vec::new();
            forms.iter().for_each(|form| tree.find(*form, &mut found));
            found.into_iter().map(|node| self.span(node).start).collect()
        };
        let narrowing = part(&[Form::WithApproval, Form::When, Form::Unless]).filter(|_| is_grant);
        Ok(Wording {
            language: self.language,
            conditions: part(&[Form::When, Form::OnlyWhen, Form::Unless]).map(|part| self.span(part).start),
            narrowing: narrowing.map(|part| self.span_between(part, tree)),
            names_its_tools: tools
                .is_some_and(|it| it.child(1).present().is_none() && it.child(0).items().all(Node::is_leaf)),
            except,
            stressed_quantifiers: starts(&[Form::EverySingle, Form::AtLeastOne]),
            any_values: starts(&[Form::AnyValue]),
            is_typed: false,
            role_nouns: Vec::new(),
            is_on_trial: false,
        })
    }
}
