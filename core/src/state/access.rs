//! The records that one call touches. They follow from the call alone, so all are locked at once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::carried::Carrier;
use super::window::Window;
use crate::lang::ir::Tools;
use crate::plan::ToolPlan;
use crate::plan::{Kind, Measure, StatePlan};
use crate::principal::Principal;
use crate::seal::Digest;
use crate::value::{Number, Value};

/// The digest of each argument that `with the same` compares.
pub(super) type Sames = BTreeMap<String, Digest>;

pub(crate) struct StateAccess<'a> {
    pub(super) tool: &'a str,
    pub(super) plan: &'a StatePlan,
    pub(super) sames: Sames,
    /// What it adds to sums of the session.
    pub(super) shares: Vec<(Digest, Number)>,
    pub(super) window_shares: Vec<(Window, Number)>,
    pub(super) leaves: Vec<Carrier>,
    pub(super) takes: Vec<(Carrier, &'a Tools)>,
    windows_read: Vec<Window>,
}

impl Measure {
    /// The key of its record for a call, unless the call lacks the argument that it goes by.
    pub(super) fn key_for(&self, sames: &Sames) -> Option<Digest> {
        match &self.same {
            Some(argument) => Some(self.key(Some(*sames.get(argument)?))),
            None => Some(self.key(None)),
        }
    }
}

impl<'a> StateAccess<'a> {
    /// `agents` are the caller and then its ancestors, in all of whose windows the call counts.
    pub(crate) fn new(
        ToolPlan { tool, needs, state: plan, .. }: &'a ToolPlan,
        args: &Value,
        namespace: &str,
        agents: &[Arc<Principal>],
    ) -> Self {
        let arguments = &needs.arguments;
        let compared = plan.kept.iter().chain(&plan.windows_read).filter_map(|measure| measure.same.as_ref());
        let sames: Sames =
            compared.filter_map(|path| Some((path.clone(), Digest::of_value(arguments.given(path, args)?)))).collect();
        let windows = |key: Digest, seconds: u64| -> BTreeSet<_> {
            agents.iter().map(|agent| Window::new(namespace, &agent.id, key, seconds)).collect()
        };

        let (mut shares, mut window_shares) = (Vec::new(), Vec::new());
        for measure in &plan.kept {
            let Kind::Sum { of, window } = &measure.kind else { continue };
            let share =
                of.as_ref().map_or(Some(1.into()), |path| arguments.share(path, args).or_else(|| spelt(path, args)));
            match (measure.key_for(&sames).zip(share), window) {
                (Some(share), None) => shares.push(share),
                (Some((key, share)), Some(seconds)) => {
                    window_shares.extend(windows(key, *seconds).into_iter().map(|window| (window, share.clone())));
                }
                (None, _) => {}
            }
        }
        let read = plan.windows_read.iter();
        let windows_read =
            read.filter_map(|measure| Some(windows(measure.key_for(&sames)?, measure.window()?))).flatten().collect();

        let carrier = |path: &str| Carrier::new(namespace, path, arguments.given(path, args), &agents[0]);
        Self {
            tool: tool.full_name(),
            plan,
            leaves: plan.leaves.iter().map(|path| carrier(path)).collect(),
            takes: plan.takes.iter().map(|(path, from)| (carrier(path), from)).collect(),
            sames,
            shares,
            window_shares,
            windows_read,
        }
    }

    /// The partitions beside the session's own.
    pub(crate) fn partitions(&self) -> Vec<Digest> {
        let windows = self.window_shares.iter().map(|(window, _)| window).chain(&self.windows_read);
        let carriers = self.takes.iter().map(|(carrier, _)| carrier).chain(&self.leaves);
        windows.map(|window| window.partition).chain(carriers.map(|carrier| carrier.partition)).collect()
    }
}

/// An adopted call is as the model wrote it, and its framework may have run `"500"` as 500.
fn spelt(path: &str, args: &Value) -> Option<Number> {
    let value = args.get(path).or_else(|| path.split('.').try_fold(args, Value::get))?;
    Some(Number::parse(value.as_text()?.trim())?.max(0.into()))
}
