//! Earlier calls: which ones a sentence means, over what period, and what it reads of them.

use super::{Resolved, Resolver};
use crate::catalog::Argument;
use crate::lang::ir::{
    Aggregate, Aggregated, Attribute, Calls, Claim, EVER, Filter, Period, Pick, Recency, Returned, Scope, Term, Tools,
};
use crate::lang::negatives;
use crate::lang::syntax::{Fault, Form, Node, written_name};

impl Resolver<'_> {
    /// A test of `was called` or of `the previous call`.
    pub(super) fn called(&mut self, node: &Node, tools: &Tools) -> Resolved<Claim> {
        let [item, same, filter, recency] = node.parts();
        let called = self.tool_item(item, node.negated)?;
        let calls = self.calls(called, same, filter, tools)?;
        let recency = match (node.form, recency.form) {
            (Form::Previous, _) => Some(Recency::Previous),
            (_, Form::Absent) => None,
            (_, Form::Since) => {
                let start = |node| self.span_between(node, node).start;
                if filter.present().is_some_and(|filter| start(filter) > start(recency)) {
                    return Err(self.fault(filter, "this `where` is about the calls after `since`").far_fetched());
                }
                let [item, same, filter] = recency.parts();
                let others = self.tool_item(item, false)?;
                let since = self.calls(others, same, filter, tools)?;
                if since == calls {
                    return Err(self.fault(recency, "no call comes after the last of its own kind"));
                }
                Some(Recency::Since(since))
            }
            _ => Some(Recency::Within(self.seconds(recency)?)),
        };
        Ok(Claim::Called { calls, recency })
    }

    /// A count or a total in a condition on calls to `tools`.
    pub(super) fn aggregate(&mut self, node: &Node, tools: &Tools) -> Resolved<Aggregate> {
        if node.form == Form::Denials {
            return Ok(Aggregate::new(Aggregated::Denials, Calls::default(), self.period(node.child(0))?));
        }
        let first = usize::from(node.form != Form::Count);
        let [item, same, filter, per] = std::array::from_fn(|index| node.child(first + index));
        let counted = item.present().map_or(Ok(tools.clone()), |item| self.tool_item(item, false))?;
        let calls = self.calls(counted, same, filter, tools)?;
        let of = match node.form {
            Form::Count => Aggregated::Calls,
            Form::Total => self.total_of(node.child(0), &calls, tools)?,
            _ => self.different_of(node.child(0), &calls, tools)?,
        };
        Ok(Aggregate::new(of, calls, self.period(per)?))
    }

    pub(super) fn total_of(&mut self, name: &Node, calls: &Calls, decided: &Tools) -> Resolved<Aggregated> {
        for (tool, argument) in self.arguments(name, &calls.tools, false)? {
            self.require_one(
                name,
                tool,
                &argument,
                argument.end.kind.is_numeric(),
                "a total is of one number in each call",
            )?;
            self.check_given(name, tool.full_name(), &argument, calls, decided)?;
        }
        Ok(Aggregated::Total(name.text.clone()))
    }

    pub(super) fn different_of(&mut self, name: &Node, calls: &Calls, decided: &Tools) -> Resolved<Aggregated> {
        for (tool, argument) in self.arguments(name, &calls.tools, true)? {
            if !argument.end.kind.is_scalar() {
                let why = "only texts, numbers and truth values are told apart";
                return Err(self.wrong_type(name, tool, argument.end.kind.described(), why));
            }
            if !argument.is_many() {
                self.check_given(name, tool.full_name(), &argument, calls, decided)?;
            }
        }
        Ok(Aggregated::Different(name.text.clone()))
    }

    /// A rule can stop its own tools' calls that leave out what is added up. Another tool's would go uncounted.
    fn check_given(
        &self,
        name: &Node,
        tool: &str,
        argument: &Argument,
        calls: &Calls,
        decided: &Tools,
    ) -> Resolved<()> {
        let is_tested = |filter: &Filter| filter.arguments(tool).iter().any(|(path, _)| *path == argument.path);
        if decided.contains(tool) || !argument.can_be_missing() || calls.filter.as_ref().is_some_and(is_tested) {
            return Ok(());
        }
        let (path, message) =
            (written_name(&argument.path), format!("a call to `{tool}` that leaves this out would add nothing"));
        let filter = self.language.pick(format!("where {path} is present"), format!("donde {path} está presente"));
        Err(self
            .fault(name, message)
            .help(format!("write `{filter}` before the period, and prohibit such calls if they matter")))
    }

    pub(super) fn period(&self, node: &Node) -> Resolved<Period> {
        let (length, whose) =
            if node.form == Form::Ever { (node, node.child(0)) } else { (node.child(0), node.child(1)) };
        let seconds = match (length.form, whose.present()) {
            (Form::Ever, _) => EVER,
            (Form::Seconds(seconds), _) => seconds,
            (Form::Duration, _) => self.seconds(length)?,
            (_, None) => return Ok(Period::Session),
            (_, Some(whose)) => {
                let cause = "a session's agents share its counts, so leave these words out or name a length of time";
                return Err(self.fault(whose, cause));
            }
        };
        let scope = match whose.form {
            Form::Absent => Scope::AllAgents,
            Form::EachAgent => Scope::EachAgent,
            _ => match self.attribute(whose.child(0))? {
                Attribute::Id => Scope::EachAgent,
                Attribute::Role => {
                    let help = "give the agents an attribute with one value, and name that";
                    return Err(self.fault(whose, "an agent can have several roles, or none").help(help));
                }
                attribute => Scope::EachValue(attribute),
            },
        };
        Ok(Period::Window { seconds, scope })
    }

    pub(super) fn seconds(&self, duration: &Node) -> Resolved<u64> {
        let [count, unit] = duration.parts();
        let count = count.present().map_or(Ok(1), |count| self.whole_number(count, "a number"))?;
        let seconds = if let Form::Seconds(unit) = unit.form { count.unsigned_abs().checked_mul(unit) } else { None };
        let seconds = seconds.filter(|seconds| (1..=u64::from(u32::MAX)).contains(seconds));
        seconds.ok_or_else(|| self.fault(duration, "this time must be between a second and a century"))
    }

    /// A field of a result, or the entry that arguments pick from one.
    pub(super) fn returned_term(&mut self, node: &Node, tools: &Tools) -> Resolved<Term> {
        let [name, as_last, calls, within] = node.parts();
        let mut pieces = self.name(name)?.split('[');
        let (field, mut picks) = (pieces.next().unwrap_or_default(), Vec::new());
        let malformed =
            self.fault(name, "a field is names joined by single dots, and an argument in brackets picks an entry");
        let is_path = |path: &str| !path.split('.').any(str::is_empty);
        for piece in pieces {
            let (argument, rest) = piece.split_once(']').ok_or_else(|| malformed.clone())?;
            let field = rest.strip_prefix('.').filter(|rest| is_path(rest)).or(rest.is_empty().then_some(""));
            picks.push(Pick {
                argument: self.picking(name, argument, tools)?,
                field: field.ok_or_else(|| malformed.clone())?.to_owned(),
            });
        }
        if !is_path(field) {
            return Err(malformed);
        }
        let within_seconds = within.present().map(|duration| self.seconds(duration)).transpose()?;
        // The key of the earlier call is the whole call's, even in the `where` of a list.
        let list = self.list.take();
        let by = self.earlier_calls(calls, tools);
        self.list = list;
        let of = Returned { field: field.to_owned(), by: by?, as_last: as_last.form == Form::AsLast, within_seconds };
        Ok(if picks.is_empty() { Term::Returned(of) } else { Term::Entry { of, picks } })
    }

    /// The path of an argument that picks an entry.
    fn picking(&mut self, field: &Node, written: &str, tools: &Tools) -> Resolved<String> {
        let name = Node { text: written.to_owned(), ..field.clone() };
        for (tool, argument) in self.arguments(&name, tools, false)? {
            self.require_one(&name, tool, &argument, argument.end.kind.is_scalar(), "an entry is picked by one value")?;
        }
        self.path(&name, tools)
    }

    /// The field in which `came from` looks for a value.
    pub(super) fn source_field(&mut self, node: &Node, tools: &Tools) -> Resolved<Returned> {
        if let Some(words) = node.child(1).present().or(node.child(3).present()) {
            let fault = self.fault(words, "a value is looked for in all results, and none of them goes stale");
            return Err(fault.help("leave these words out"));
        }
        match self.returned_term(node, tools)? {
            Term::Returned(returned) => Ok(returned),
            _ => Err(self
                .fault(node.child(0), "a value is looked for in a whole field")
                .help("compare it with the entry by `is`")),
        }
    }

    pub(super) fn earlier_calls(&mut self, node: &Node, tools: &Tools) -> Resolved<Calls> {
        let earlier = self.tool_item(node.child(0), false)?;
        self.calls(earlier, node.child(1), node.child(2), tools)
    }

    /// The calls to `earlier` that share the arguments `same` with a call to `tools`, and that meet `filter`.
    pub(super) fn calls(&mut self, earlier: Tools, same: &Node, filter: &Node, tools: &Tools) -> Resolved<Calls> {
        let names = if matches!(same.form, Form::ExactlySame | Form::AnyValue) { same.child(0) } else { same };
        let mut shared =
            names.items().map(|name| self.shared_argument(name, tools, &earlier)).collect::<Resolved<Vec<_>>>()?;
        shared.retain(|_| same.form != Form::AnyValue);
        shared.sort();
        shared.dedup();
        let filter = filter.present().map(|filter| self.filter_of_calls(filter, &earlier)).transpose()?;
        Ok(Calls { tools: earlier, same: shared, is_exact: same.form == Form::ExactlySame, filter })
    }

    /// A condition that picks calls to `tools`. It is judged once, as each is made, so it reads that call alone.
    pub(super) fn filter_of_calls(&mut self, node: &Node, tools: &Tools) -> Resolved<Filter> {
        let list = self.list.take();
        let when = self.condition(node.child(0), tools);
        self.list = list;
        let mut when = when?;
        let is_beyond = |term: &Term| {
            term.calls().is_some()
                || matches!(term, Term::Agent(_) | Term::AgentNumber(_) | Term::Clock(_) | Term::Source(_))
        };
        if let Some(test) =
            when.tests().into_iter().find(|it| it.claim.subject().is_none() || it.claim.terms().any(is_beyond))
        {
            let help = "to test the agent, the clock or the session, write a prohibition with a `when` of its own";
            let fault = Fault::new(test.span.clone(), "calls are picked by their own arguments, and this reads more");
            return Err(fault.help(help).far_fetched());
        }
        negatives::mark_alone(&mut when);
        Ok(Filter::new(when, tools, self.catalog))
    }

    /// An argument of which calls to both sets of tools could have the same value.
    pub(super) fn shared_argument(&mut self, name: &Node, tools: &Tools, others: &Tools) -> Resolved<String> {
        let mut arguments = self.arguments(name, tools, false)?;
        arguments.extend(self.arguments(name, others, false)?);
        for (tool, argument) in &arguments {
            let (kind, (first_tool, first)) = (argument.end.kind, &arguments[0]);
            let why = "calls are matched by one text, number or truth value";
            self.require_one(name, tool, argument, kind.is_scalar(), why)?;
            if kind != first.end.kind && !(kind.is_numeric() && first.end.kind.is_numeric()) {
                let (first_tool, first_kind) = (first_tool.full_name(), first.end.kind.described());
                let why = format!("in `{first_tool}` it is {first_kind}, so the two are never the same");
                return Err(self.wrong_type(name, tool, kind.described(), &why));
            }
        }
        Ok(name.text.clone())
    }
}
