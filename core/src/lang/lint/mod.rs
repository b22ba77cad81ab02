//! Sentences that look like protection and may give none.

mod logic;
mod suspect;
pub(super) mod unenforced;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::ir::{Calls, Claim, Clause, ClauseKind, Condition, Effect, Rule, Span, Term, Test, Tools};
use super::syntax::fold;
use super::{SourceText, ops, written_name};
use crate::catalog::{Argument, Catalog, Tool};
use crate::error::Diagnostic;
use crate::truth::Truth;
use crate::wording;

/// The errors among `rules`, and their warnings if the file `is_whole`.
pub(super) fn check(rules: &[Rule], source: &SourceText, catalog: &Catalog, is_whole: bool) -> Vec<Diagnostic> {
    let mut lint = Lint { source, catalog, grants: vec![Vec::new(); catalog.tools().len()], found: Vec::new() };
    let grants =
        rules.iter().filter_map(|rule| Some(Granted { rule, grant: rule.grant()?, tested: tested_arguments(rule) }));
    let grants: Vec<_> = grants.collect();
    for granted in &grants {
        for tool in granted.grant.tools.indexes(catalog) {
            lint.grants[tool].push(granted);
        }
    }
    for granted in &grants {
        lint.covered_grant(granted);
    }
    if is_whole {
        grants.iter().for_each(|granted| lint.alternative_grants(granted));
        grants.iter().for_each(|granted| lint.idle_grant(granted));
        rules.iter().for_each(|rule| lint.warn_of(rule));
        lint.roles_spelt_twice(rules);
        if grants.is_empty() {
            lint.nothing_granted(rules);
        }
    }
    lint.found
}

/// The warnings about guarantees that promise less than they seem to.
pub(super) fn check_guarantees(guarantees: &[Rule], source: &SourceText, catalog: &Catalog) -> Vec<Diagnostic> {
    let mut lint = Lint { source, catalog, grants: Vec::new(), found: Vec::new() };
    for rule in guarantees {
        for Clause { tools, when, .. } in rule.clauses() {
            let Some(when) = when else { continue };
            lint.escaped_by_omission(rule, tools, when);
            let mut found = Vec::new();
            logic::check(when, true, &mut found);
            found.into_iter().for_each(|(warning, mark)| lint.report(warning, rule, mark));
            for test in when.tests() {
                if let Some(warning) = suspect::check(test, tools, catalog) {
                    lint.report(warning, rule, &test.span);
                }
            }
        }
    }
    lint.found
}

struct Granted<'a> {
    rule: &'a Rule,
    grant: &'a Clause,
    tested: BTreeSet<&'a str>,
}

struct Lint<'a> {
    source: &'a SourceText,
    catalog: &'a Catalog,
    /// For each tool, in file order.
    grants: Vec<Vec<&'a Granted<'a>>>,
    found: Vec<Diagnostic>,
}

impl<'a> Lint<'a> {
    fn report(&mut self, diagnostic: Diagnostic, rule: &Rule, mark: &Span) {
        self.found.push(self.source.locate(diagnostic.about(&rule.id), &rule.span, mark));
    }

    /// A grant that seems to narrow what another already gives outright.
    fn covered_grant(&mut self, Granted { rule, grant, .. }: &Granted<'_>) {
        let Some(narrowing) = &rule.wording.narrowing else {
            return;
        };
        let tools = grant.tools.indexes(self.catalog);
        let wider = |tool: &usize| {
            let covers = |other: &&&Granted<'_>| {
                other.grant.is_outright_grant() && covers_roles(other.grant.who.roles(), grant.who.roles())
            };
            self.grants[*tool].iter().filter(covers).copied().collect::<Vec<_>>()
        };
        let covers_all = |other: &&Granted<'_>| {
            tools.iter().all(|tool| other.grant.tools.contains(self.catalog.tool(*tool).full_name()))
        };
        let meant = if grant.effect == Effect::PermitOnceApproved {
            "to ask first, write `Calls to … need approval` (`Las llamadas a … requieren aprobación`)"
        } else if rule.clause(ClauseKind::OnlyRoles).is_some() {
            "to keep other agents from these calls alone, \
             write `No agent may call … when … unless the agent's role is \"R\"`"
        } else if rule.clause(ClauseKind::OnlyWhen).is_some() {
            "to prohibit, write `No agent may call … when …` (`Ningún agente puede llamar a … cuando …`)"
        } else {
            "to prohibit the rest, write `only when` (`solo cuando`), or a sentence `No agent may call … when …`"
        };
        let help = format!("grants are alternatives, so one never narrows another;\n{meant}");
        let diagnostic = if let Some(other) = tools.first().and_then(|tool| wider(tool).into_iter().find(covers_all)) {
            let id = &other.rule.id;
            Diagnostic::error(format!("this restricts nothing: `{id}` already grants these calls outright")).about(id)
        } else {
            // Under `any tool`, a few tools that are open anyway are what the author expects.
            let open = tools.iter().filter_map(|tool| Some((*tool, *wider(tool).first()?)));
            let open: Vec<_> = if rule.wording.names_its_tools { open.take(1).collect() } else { open.collect() };
            let Some((tool, other)) =
                open.first().filter(|_| rule.wording.names_its_tools || open.len() == tools.len())
            else {
                return;
            };
            let (tool, id) = (self.catalog.tool(*tool).full_name(), &other.rule.id);
            Diagnostic::warning(format!("this does not restrict `{tool}`: `{id}` already grants it outright")).about(id)
        };
        self.report(diagnostic.with_help(help), rule, narrowing);
    }

    /// An outright grant that seems to keep some agents to some tools, under one that gives them more.
    fn idle_grant(&mut self, Granted { rule, grant, .. }: &Granted<'_>) {
        if !grant.is_outright_grant()
            || rule.clause(ClauseKind::OnlyRoles).is_some()
            || (grant.who.roles().is_empty() && rule.wording.names_its_tools)
        {
            return;
        }
        let tools = grant.tools.indexes(self.catalog);
        let is_wider = |other: &&&Granted<'_>| {
            let (roles, theirs) = (other.grant.who.roles(), &other.grant.tools);
            other.grant.is_outright_grant()
                && covers_roles(roles, grant.who.roles())
                && (*theirs != grant.tools || !covers_roles(grant.who.roles(), roles))
                && tools.iter().all(|tool| theirs.contains(self.catalog.tool(*tool).full_name()))
        };
        if let Some(other) = tools.first().and_then(|tool| self.grants[*tool].iter().find(is_wider)) {
            let id = &other.rule.id;
            let warning = Diagnostic::warning(format!("this keeps nobody from anything: `{id}` already grants more"))
                .with_help("to prohibit, write `Only agents with role R may call …`, or `… may not call …`");
            self.report(warning.about(id), rule, &rule.span);
        }
    }

    /// A prohibition about `Intern` does not stop `intern`.
    fn roles_spelt_twice(&mut self, rules: &[Rule]) {
        let (mut first, mut told) = (HashMap::new(), HashSet::new());
        for rule in rules {
            for role in rule.clauses().iter().flat_map(|clause| clause.who.roles()) {
                let other = *first.entry(fold(role)).or_insert(role);
                if other != role && told.insert(role) {
                    let warning = Diagnostic::warning(format!("`{role}` and `{other}` are two different roles"))
                        .with_help("names compare exactly, case and accents included");
                    self.report(warning, rule, &rule.span);
                }
            }
        }
    }

    fn nothing_granted(&mut self, rules: &[Rule]) {
        // An approval rule has said so already.
        let has_approval = rules.iter().any(|rule| rule.clause(ClauseKind::Approval).is_some());
        if let Some(rule) = rules.first().filter(|_| !has_approval) {
            let warning = Diagnostic::warning("no sentence grants a call, so every call is denied")
                .with_help("to allow all that is not prohibited, add `Any agent may call any tool.`");
            self.report(warning, rule, &rule.span);
        }
    }

    /// Two grants that read as one with both conditions.
    fn alternative_grants(&mut self, later: &Granted<'_>) {
        let is_plain = |granted: &Granted<'_>| {
            !granted.tested.is_empty()
                && granted.grant.effect == Effect::Permit
                && granted.rule.clause(ClauseKind::OnlyWhen).is_none()
        };
        if !is_plain(later) {
            return;
        }
        let same_agents = |a: &[String], b: &[String]| covers_roles(a, b) && covers_roles(b, a);
        let rival = later.grant.tools.indexes(self.catalog).into_iter().find_map(|tool| {
            let mut earlier = self.grants[tool].iter().take_while(|other| other.rule.id != later.rule.id);
            let found = earlier.find(|other| {
                is_plain(other)
                    && same_agents(other.grant.who.roles(), later.grant.who.roles())
                    && other.tested != later.tested
            });
            Some((self.catalog.tool(tool).full_name(), *found?))
        });
        if let Some((tool, other)) = rival {
            let (id, theirs, ours) = (&other.rule.id, wording::listed(&other.tested), wording::listed(&later.tested));
            let message = format!(
                "either grant alone lets a call to `{tool}` through: `{id}` tests {theirs}, and this one {ours}"
            );
            let help = "if both conditions must hold, join them with `and` in one sentence";
            self.report(Diagnostic::warning(message).with_help(help).about(id), later.rule, &later.rule.span);
        }
    }

    fn warn_of(&mut self, rule: &Rule) {
        let Some(Clause { kind, effect, tools, when, .. }) = rule.clauses().first() else {
            return;
        };
        let when = when.as_ref();
        let stopping = if effect.permits() { when.and_then(unless_part) } else { when };
        if let Some(stopping) = stopping {
            self.escaped_by_omission(rule, tools, stopping);
        }
        if let Some(when) = when {
            let mut found = Vec::new();
            logic::check(when, !effect.permits(), &mut found);
            found.into_iter().for_each(|(warning, mark)| self.report(warning, rule, mark));
            self.condition_after_except(rule);
            self.field_of_one_form(rule, tools);
        }
        if *kind == ClauseKind::Approval {
            self.approval_without_grant(rule, tools);
        }
        for test in rule.tests() {
            self.unrelated_calls(rule, tools, test);
            if let Some(warning) = suspect::check(test, tools, self.catalog) {
                self.report(warning, rule, &test.span);
            }
        }
    }

    fn escaped_by_omission(&mut self, rule: &Rule, tools: &Tools, when: &Condition) {
        for tool in tools.members(self.catalog) {
            let tests = when.tests();
            let is_optional =
                |path: &&str| Argument::resolve(tool, path, false).is_ok_and(|argument| argument.can_be_missing());
            let mut optional: BTreeSet<_> =
                tests.iter().filter_map(|test| compared_argument(test)).filter(is_optional).collect();
            // An author who asks whether it is present has decided what leaving it out means.
            optional.retain(|path| !tests.iter().any(|test| asks_for_presence(test, path)));
            let alone = optional.iter().map(|path| BTreeSet::from([*path]));
            let Some(omitted) = alone
                .chain([optional.clone()])
                .find(|omitted| !omitted.is_empty() && when.truth(&|test| without(test, omitted)) == Truth::False)
            else {
                continue;
            };
            let (names, tool) = (wording::listed(&omitted), tool.full_name());
            let name = omitted.first().map(|name| written_name(name)).unwrap_or_default();
            let help =
                format!("if that is not safe, add `or {name} is missing` (`o falta {name}`), or test with `is not`");
            let warning = Diagnostic::warning(format!("a call to `{tool}` that leaves out {names} escapes this rule"))
                .with_help(help);
            let test = tests.iter().find(|test| compared_argument(test).is_some_and(|path| omitted.contains(path)));
            return self.report(warning, rule, test.map_or(&rule.span, |test| &test.span));
        }
    }

    /// In "… except read_file when path is inside …", the condition seems to be about the exception.
    fn condition_after_except(&mut self, rule: &Rule) {
        if let Some(except) = rule.wording.except_when.as_ref().filter(|_| !tested_arguments(rule).is_empty()) {
            let warning = Diagnostic::warning("the tools after `except` escape this rule, whatever its condition says")
                .with_help("the condition narrows the rule on the other tools; give the exception its own sentence");
            self.report(warning, rule, except);
        }
    }

    /// A field that one form of a union has, which a call in another form may give to no effect.
    fn field_of_one_form(&mut self, rule: &Rule, tools: &Tools) {
        let paths = tested_arguments(rule);
        let found = tools.members(self.catalog).find_map(|tool| {
            let read: Vec<_> = paths.iter().filter_map(|path| Argument::resolve(tool, path, true).ok()).collect();
            let tells_form = read.iter().any(|argument| argument.end.choices.is_some() && !argument.is_partial());
            Some((tool.full_name(), read.into_iter().find(|argument| argument.is_partial() && !tells_form)?.path))
        });
        if let Some((tool, path)) = found {
            let message = format!("only some forms of a call to `{tool}` have `{path}`, and the others may ignore it");
            let help = "also test the field that tells the forms apart";
            self.report(Diagnostic::warning(message).with_help(help), rule, &rule.span);
        }
    }

    fn approval_without_grant(&mut self, rule: &Rule, tools: &Tools) {
        let all = tools.indexes(self.catalog);
        let ungranted: Vec<_> = all.iter().filter(|tool| self.grants[**tool].is_empty()).collect();
        if ungranted.is_empty() || (*tools == Tools::Any && ungranted.len() < all.len()) {
            return;
        }
        let names = wording::listed(ungranted.iter().map(|tool| self.catalog.tool(**tool).full_name()));
        let warning = Diagnostic::warning(format!("nothing grants {names}, so calls are denied and nobody is asked"))
            .with_help("approval never stands in for a grant; add one, or write `may call … with approval`");
        self.report(warning, rule, &rule.span);
    }

    /// A call about one customer that satisfies a rule about another.
    fn unrelated_calls(&mut self, rule: &Rule, tools: &Tools, test: &Test) {
        let mut looked_at: Vec<&Calls> = test.claim.returned().into_iter().map(|returned| &returned.by).collect();
        if let Claim::Called { calls, .. } = &test.claim {
            looked_at.push(calls);
        }
        let catalog = self.catalog;
        let shared = looked_at.iter().filter(|calls| calls.same.is_none()).find_map(|calls| {
            let both: Vec<&Tool> = tools.members(catalog).chain(calls.tools.members(catalog)).collect();
            let first = both.first()?.fields();
            let ties = |tool: &Tool, name| {
                tool.fields().requires(name)
                    && Argument::resolve(tool, name, false).is_ok_and(|argument| argument.end.kind.is_scalar())
            };
            let shared = first.names().filter(|name| both.iter().all(|tool| ties(tool, name)));
            shared.min_by_key(|name| !name.to_lowercase().ends_with("id")).map(written_name)
        });
        if let Some(name) = shared {
            let warning = Diagnostic::warning(format!("an earlier call with any other `{name}` counts here too"))
                .with_help(format!("to tie the two calls, add `with the same {name}` (`con el mismo {name}`)"));
            self.report(warning, rule, &test.span);
        }
    }
}

/// Whether every agent that `narrower` is about is one that `wider` is about.
fn covers_roles(wider: &[String], narrower: &[String]) -> bool {
    if wider.is_empty() || narrower.is_empty() {
        return wider.is_empty();
    }
    match (wider, narrower) {
        (_, [role]) => wider.contains(role),
        _ => narrower.iter().collect::<HashSet<_>>().is_subset(&wider.iter().collect()),
    }
}

fn tested_arguments(rule: &Rule) -> BTreeSet<&str> {
    let tests = rule.tests().into_iter();
    tests.flat_map(|test| test.claim.arguments()).map(|(path, _)| path).collect()
}

/// What follows the `unless` of a sentence.
fn unless_part(whole: &Condition) -> Option<&Condition> {
    match whole {
        Condition::Not(unless) => Some(unless),
        Condition::And(parts) => parts.last().and_then(unless_part),
        _ => None,
    }
}

/// The single argument whose value a test compares.
fn compared_argument(test: &Test) -> Option<&str> {
    match &test.claim {
        Claim::Value { predicate, .. } if predicate.op == ops::PRESENT => None,
        Claim::Value { quantifier: None, subject: Term::Argument(path), .. } => Some(path),
        _ => None,
    }
}

fn asks_for_presence(test: &Test, path: &str) -> bool {
    matches!(&test.claim, Claim::Value { predicate, subject, .. } if predicate.op == ops::PRESENT && subject.argument() == Some(path))
}

/// What a test comes to when these arguments are left out.
fn without(test: &Test, omitted: &BTreeSet<&str>) -> Truth {
    match &test.claim {
        Claim::Value { quantifier: None, subject: Term::Argument(path), predicate }
            if omitted.contains(path.as_str()) =>
        {
            predicate.op.without_value(&super::ir::Held::Missing, predicate).truth(test.negated)
        }
        _ => Truth::Unknown,
    }
}
