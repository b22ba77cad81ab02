//! Clauses as Cedar: the policies, their schema, and the request for one call.

pub(crate) mod approvers;
pub(crate) mod comparisons;
pub(crate) mod context;
pub(crate) mod facts;
pub(crate) mod forms;
pub(crate) mod needs;
pub(crate) mod policies;
mod readable;
pub(crate) mod readback;
pub(crate) mod request;
pub(crate) mod schema;
