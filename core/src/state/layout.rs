//! The names under which one set of rules keeps state, and how those of a later set correspond to them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::catalog::words;
use crate::error::Diagnostic;
use crate::lang::ir::{Aggregated, Period, Scope};
use crate::plan::{Kind, Measure, Plan, ToolPlan};
use crate::seal::Digest;
use crate::wording;

/// Pairs of an earlier name and a later one.
pub(super) type Pairs = BTreeSet<(String, String)>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Layout {
    /// By `server.tool`.
    tools: BTreeMap<String, ToolLayout>,
    message_labels: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct ToolLayout {
    /// Its name without its server's.
    name: String,
    /// A digest of its arguments' names, if it has any.
    arguments: Option<Digest>,
    keeps_state: bool,
    labels: BTreeSet<String>,
    keyed: BTreeSet<Keyed>,
    /// What is kept for rules on trial. It may change freely, and does not start from nothing once it is enforced.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    tried: BTreeSet<Keyed>,
}

/// State that cannot be worked out again under another period or argument.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Keyed {
    Sum {
        /// What is added up, in words.
        of: String,
        is_total: bool,
        seconds: Option<u64>,
        /// All else that its records are kept apart by, in words.
        by: Vec<String>,
    },
    /// Which calls were made. It holds their `with the same` and their `where`, in words.
    CallsWhere(String),
    /// Something of a tool's results, with what it is kept apart by, both in words.
    Results {
        of: String,
        by: String,
    },
    LabelsOn(String),
}

impl Layout {
    pub(super) fn of(plan: &Plan) -> Self {
        let tools = plan.tools.iter().map(|it| (it.tool.full_name().to_owned(), ToolLayout::of(it))).collect();
        Self { tools, message_labels: plan.session.message_labels.clone() }
    }

    pub(super) fn keeps_state(&self) -> bool {
        !self.message_labels.is_empty() || self.tools.values().any(|tool| tool.keeps_state)
    }

    pub(super) fn has_tool(&self, name: &str) -> bool {
        self.tools.contains_key(name)
    }

    pub(super) fn labels(&self) -> BTreeSet<&String> {
        self.tools.values().flat_map(|tool| &tool.labels).chain(&self.message_labels).collect()
    }

    /// How many hundredths of the tools that matter here `next` still has, under any name.
    pub(super) fn share_in(&self, next: &Self) -> usize {
        let any_keeps_state = self.tools.values().any(|tool| tool.keeps_state);
        let ours: Vec<_> = self.tools.iter().filter(|(_, tool)| tool.keeps_state || !any_keeps_state).collect();
        let is_there =
            |(name, _): &&(&String, _)| next.has_tool(name) || !self.successors(name, next, false).is_empty();
        100 * ours.iter().filter(is_there).count() / ours.len().max(1)
    }

    /// The tools whose state `next` has under another name.
    pub(super) fn renamed_tools(&self, next: &Self) -> Pairs {
        let gone = self.tools.iter().filter(|(name, tool)| tool.keeps_state && !next.has_tool(name));
        let pairs = |(old, _): (&String, _)| -> Vec<_> {
            self.successors(old, next, true).into_iter().map(|new| (old.clone(), new.clone())).collect()
        };
        gone.flat_map(pairs).collect()
    }

    /// The labels that `next` no longer gives, each with those that may stand for it.
    pub(super) fn renamed_labels(&self, next: &Self, tools: &Pairs) -> Pairs {
        let (ours, theirs) = (self.labels(), next.labels());
        let mut pairs = Pairs::new();
        for old in ours.difference(&theirs) {
            // A label that the same texts get in its place is the likeliest.
            let givers = self.continued(next, tools).filter(|(_, tool, _)| tool.labels.contains(*old));
            let mut new: BTreeSet<_> =
                givers.flat_map(|(_, tool, later)| later.labels.difference(&tool.labels)).collect();
            if self.message_labels.contains(*old) {
                new.extend(next.message_labels.difference(&self.message_labels));
            }
            if new.is_empty() {
                new.extend(theirs.difference(&ours));
            }
            pairs.extend(new.into_iter().map(|new| ((*old).clone(), new.clone())));
        }
        pairs
    }

    /// An error for each limit or record that `next` replaces by one which would start from nothing.
    pub(super) fn resets(&self, next: &Self, tools: &Pairs) -> Vec<Diagnostic> {
        let mut replaced = BTreeMap::new();
        for (name, tool, later) in self.continued(next, tools) {
            for old in tool.keyed.difference(&later.keyed) {
                let new = later.keyed.difference(&tool.keyed).find(|new| new.is_like(old) && !tool.tried.contains(new));
                replaced.extend(new.map(|new| ((old, new), name)));
            }
        }
        let help = "keep the old sentence beside the new one, and remove it in a later change. To start afresh, remove \
                    it before you add the new one, or give this gate a `namespace` of its own";
        let error = |((old, new), tool)| {
            let message = format!(
                "for `{tool}`, the earlier rules on this store keep {old}, and these keep {new} in its place, which \
                 would start from nothing"
            );
            Diagnostic::error(message).with_help(help)
        };
        replaced.into_iter().map(error).collect()
    }

    /// Each tool that `next` still has: its name there, and its layout here and there.
    fn continued<'a>(
        &'a self,
        next: &'a Self,
        renamed: &'a Pairs,
    ) -> impl Iterator<Item = (&'a String, &'a ToolLayout, &'a ToolLayout)> {
        let names = self.tools.keys().map(|name| (name, name)).chain(renamed.iter().map(|(old, new)| (old, new)));
        names.filter_map(|(old, new)| Some((new, self.tools.get(old)?, next.tools.get(new)?)))
    }

    /// The new tools of `next` that are most like one of ours. With `may_guess`, one that is kept alike will do.
    fn successors<'n>(&self, name: &str, next: &'n Self, may_guess: bool) -> Vec<&'n String> {
        let Some(old) = self.tools.get(name) else { return Vec::new() };
        let likeness = |new: &ToolLayout| {
            let takes_the_same = old.arguments.is_some() && old.arguments == new.arguments;
            let is_kept_alike = new.keeps_state && (!old.is_counted() || new.is_counted());
            let shared_words = || words(&new.name).iter().filter(|word| words(&old.name).contains(word)).count();
            match () {
                () if old.name == new.name => Some((3, 0)),
                () if takes_the_same && old.keeps_state == new.keeps_state => Some((2, shared_words())),
                () => (may_guess && is_kept_alike).then(|| (1, shared_words())),
            }
        };
        let new = next.tools.iter().filter(|(name, _)| !self.has_tool(name));
        let ranked: Vec<_> = new.filter_map(|(name, tool)| Some((likeness(tool)?, name))).collect();
        let best = ranked.iter().map(|(rank, _)| *rank).max();
        ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, name)| name).collect()
    }
}

impl ToolLayout {
    fn of(ToolPlan { tool, state, .. }: &ToolPlan) -> Self {
        let measured = state.enforced().filter_map(Keyed::of);
        let arguments: Vec<_> = tool.fields().names().map(str::as_bytes).collect();
        let labels: BTreeSet<_> = state.all_labels().cloned().collect();
        Self {
            name: tool.name().to_owned(),
            arguments: (!arguments.is_empty()).then(|| Digest::of(&arguments)),
            keeps_state: !(state.enforced().next().is_none() && state.leaves.is_empty() && labels.is_empty()),
            keyed: measured.chain(state.leaves.iter().cloned().map(Keyed::LabelsOn)).collect(),
            tried: state.tried.iter().filter(|measure| !measure.is_apart).filter_map(Keyed::of).collect(),
            labels,
        }
    }

    /// Whether its calls add to a sum or leave labels on a value.
    fn is_counted(&self) -> bool {
        self.keyed.iter().any(|keyed| matches!(keyed, Keyed::Sum { .. } | Keyed::LabelsOn(_)))
    }
}

impl Keyed {
    fn of(measure: &Measure) -> Option<Self> {
        let by = same(measure).into_iter().chain(measure.narrowing()).collect::<Vec<_>>().join(" ");
        let of = match &measure.kind {
            Kind::Sum { .. } => return Self::of_sum(measure),
            Kind::Called => return Some(Self::CallsWhere(by)),
            Kind::Prompts => return None,
            Kind::Returned(field) => format!("the latest `{field}`"),
            Kind::Text(Some(field)) => format!("each `{field}`"),
            Kind::Text(None) => "the results".to_owned(),
        };
        Some(Self::Results { of, by })
    }

    fn of_sum(measure: &Measure) -> Option<Self> {
        let of = match measure.aggregated()? {
            Aggregated::Calls | Aggregated::Denials => "the number of calls".to_owned(),
            Aggregated::Total(path) => format!("the total of `{path}`"),
            Aggregated::Different(path) => format!("the number of different `{path}`"),
        };
        // Other sums keep an agent's own window in both of these scopes.
        let scope = match (measure.scope(), measure.aggregated()) {
            (Some(Scope::EachValue(attribute)), _) => Some(format!("for each value of {attribute}")),
            (Some(Scope::EachAgent), Some(Aggregated::Different(_))) => Some("for each agent".to_owned()),
            _ => None,
        };
        let (is_total, by) =
            (matches!(measure.aggregated(), Some(Aggregated::Total(_))), [same(measure), measure.narrowing(), scope]);
        Some(Self::Sum { of, is_total, seconds: measure.window(), by: by.into_iter().flatten().collect() })
    }

    /// Whether both are counts, both totals, or both of another kind.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Sum { is_total: ours, .. }, Self::Sum { is_total: theirs, .. }) => ours == theirs,
            (Self::Results { of: ours, .. }, Self::Results { of: theirs, .. }) => ours == theirs,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

fn same(measure: &Measure) -> Option<String> {
    let exactly = if measure.is_exact() { "exactly " } else { "" };
    (!measure.same.is_empty()).then(|| format!("with {exactly}the same {}", wording::listed(&measure.same)))
}

impl fmt::Display for Keyed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LabelsOn(argument) => write!(f, "the labels that follow `{argument}`"),
            Self::CallsWhere(by) if by.is_empty() => f.write_str("all its calls"),
            Self::CallsWhere(by) => write!(f, "the calls {by}"),
            Self::Results { of, by } if by.is_empty() => write!(f, "{of} of all its calls"),
            Self::Results { of, by } => write!(f, "{of} of the calls {by}"),
            Self::Sum { of, seconds, by, .. } => {
                let per =
                    seconds.map_or(Period::Session, |seconds| Period::Window { seconds, scope: Scope::AllAgents });
                write!(f, "{} {per}", std::iter::once(of).chain(by).cloned().collect::<Vec<_>>().join(" "))
            }
        }
    }
}
