//! Made-up steps of a session, what rules read from them, and what real gates say of them. It needs no solver.

pub(crate) mod examples;
pub(crate) mod full_history;
pub(crate) mod replay;
pub(crate) mod texts;
pub(crate) mod trace;
