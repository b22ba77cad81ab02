//! How often one session calls each tool.

use std::collections::{BTreeMap, HashMap};

use crate::log::{Entry, Event};

#[derive(Default)]
pub(super) struct Usage {
    pub(super) sessions: usize,
    pub(super) most: usize,
}

#[derive(Default)]
struct Counts {
    called: BTreeMap<String, usize>,
    /// By the names that the history gave, which may lack the server.
    adopted: BTreeMap<String, usize>,
}

#[derive(Default)]
pub(super) struct Sessions {
    /// By namespace and id.
    open: HashMap<(String, String), Counts>,
    usage: BTreeMap<String, Usage>,
}

impl Sessions {
    /// Counts all that a limit would: in monitor mode, a call with invalid arguments too.
    pub(super) fn add(&mut self, entry: &Entry) {
        let id = (entry.namespace.clone(), entry.session.clone());
        match &entry.event {
            Event::Call(call) if call.allowed => {
                *self.open.entry(id).or_default().called.entry(call.tool.clone()).or_default() += 1;
            }
            Event::Adoption(history) => {
                let adopted = &mut self.open.entry(id).or_default().adopted;
                history.calls.iter().for_each(|call| *adopted.entry(call.tool.clone()).or_default() += 1);
            }
            Event::End {} if entry.ancestors.is_empty() => {
                let counts = self.open.remove(&id).unwrap_or_default();
                self.close(&counts);
            }
            _ => {}
        }
    }

    pub(super) fn finish(mut self) -> BTreeMap<String, Usage> {
        std::mem::take(&mut self.open).values().for_each(|counts| self.close(counts));
        self.usage
    }

    fn close(&mut self, Counts { called, adopted }: &Counts) {
        for (tool, count) in called {
            let names = std::iter::once(tool.as_str()).chain(tool.match_indices('.').map(|(dot, _)| &tool[dot + 1..]));
            let usage = self.usage.entry(tool.clone()).or_default();
            usage.sessions += 1;
            usage.most = usage.most.max(count + names.filter_map(|name| adopted.get(name)).sum::<usize>());
        }
    }
}
