//! The tools that a sentence is about.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::catalog::{Catalog, Tool};

/// A set of the catalog's tools.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) enum Tools {
    #[default]
    Any,
    /// Each as `server.tool`.
    Listed(Arc<BTreeSet<String>>),
}

impl Tools {
    pub(crate) fn contains(&self, full_name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Listed(names) => names.contains(full_name),
        }
    }

    /// The indexes of the tools in the catalog.
    pub(crate) fn indexes(&self, catalog: &Catalog) -> Vec<usize> {
        match self {
            Self::Any => (0..catalog.tools().len()).collect(),
            Self::Listed(names) => names.iter().filter_map(|name| catalog.index_of(name)).collect(),
        }
    }

    pub(crate) fn members<'a>(&self, catalog: &'a Catalog) -> impl Iterator<Item = &'a Tool> + use<'a> {
        self.indexes(catalog).into_iter().map(|index| catalog.tool(index))
    }
}
