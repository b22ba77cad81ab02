//! One draft or two, a solver, and the encoding of each tool.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::encoding::Encoding;
use super::logic::{Answer, Asker};
use crate::plan::Plan;

pub(super) struct Context<'a> {
    pub(super) plans: &'a [Arc<Plan>],
    pub(super) asker: &'a Asker,
    encodings: RefCell<HashMap<String, Answer<Rc<Encoding<'a>>>>>,
}

impl<'a> Context<'a> {
    pub(super) fn new(plans: &'a [Arc<Plan>], asker: &'a Asker) -> Self {
        Self { plans, asker, encodings: RefCell::default() }
    }

    /// The first draft. Only a diff has a second.
    pub(super) fn plan(&self) -> &'a Plan {
        &self.plans[0]
    }

    pub(super) fn encoding(&self, tool: &str) -> Answer<Rc<Encoding<'a>>> {
        let mut encodings = self.encodings.borrow_mut();
        encodings.entry(tool.to_owned()).or_insert_with(|| Encoding::new(self.plans, tool, &[]).map(Rc::new)).clone()
    }
}
