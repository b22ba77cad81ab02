//! Write what an agent may do in plain English or Spanish. cedargate drafts Cedar policies from
//! it, refuses a draft that it cannot prove, and gates each tool call in the agent's own process.
//!
//! ```
//! use cedargate::{Catalog, Gate, Options, Principal};
//! use serde_json::json;
//!
//! let tools = Catalog::from_value(json!([{
//!     "name": "refund",
//!     "inputSchema": {"properties": {"amount": {"type": "number"}}, "required": ["amount"]},
//! }]))?;
//! let rules = "Agents with role support may call refund when amount is at most 500.";
//! let gate = Gate::from_rules(rules, &tools, Options::default())?;
//!
//! let session = gate.session("conversation-1", Principal::new("desk-1").with_role("support"));
//! assert!(session.check("refund", json!({"amount": 500})).allowed);
//! assert!(!session.check("refund", json!({"amount": 500.01})).allowed);
//! # Ok::<(), cedargate::Error>(())
//! ```

#![cfg_attr(not(feature = "solver"), allow(dead_code, reason = "the solver alone reads some of the rules' parts"))]

// Each module imports only those above it. `tests/layers.rs` fails on any other import.
pub mod limits;
mod wording;

mod error;

mod files;
mod safety;

mod parallel;

mod expr;
mod principal;
mod time;
mod timeout;
mod truth;
mod value;

mod approver;
mod calendar;
mod checks;
mod decision;
mod seal;
mod suspension;

mod catalog;
mod signatures;
mod text;

mod content;

mod lang;

mod cedar;

mod draft;
mod plan;

mod prove;

mod store;

pub mod log;
mod state;

mod conversations;
mod gate;

mod analysis;

mod load;
#[cfg(test)]
mod published;

pub use analysis::explain::{Example, Explanation, explain, rewrite, rewrite_file};
pub use analysis::export::{AgentCore, Export};
pub use analysis::report::Report;
#[cfg(feature = "solver")]
pub use analysis::solver::{Change, Diff, TextDiff, ToolDiff};
pub use analysis::stages::prove;
pub use analysis::suggest::suggest;
pub use analysis::translate::{Passage, PassageStatus, Translation, Translator};
pub use approver::{Approver, Quorum};
pub use catalog::{Catalog, Tool};
pub use checks::{CheckOutcome, EarlierResult, EarlierResults};
pub use content::real_path;
pub use conversations::ConversationFields;
pub use decision::{Code, Decision, Mode, Verdict};
pub use draft::readings::Reading;
pub use draft::{Draft, draft, draft_for, draft_with};
pub use error::{Diagnostic, Error, ErrorKind, Result, Severity};
pub use gate::{
    Admission, Answer, Attempt, Call, Difference, Ending, Gate, History, Message, NOT_RUN, OnAsk, Options, PastCall,
    Question, Recorded, Replay, Session,
};
pub use gate::{ConversationReplay, HeldCall, HiddenText, MessagePlace, RuleTotal};
pub use gate::{LazyDecision, Operator, PendingAsk, TELEMETRY_SCOPE, Telemetry, WATCH_INTERVAL};
pub use lang::PACKS;
pub use plan::Access;
pub use principal::Principal;
pub use prove::prover::Prover;
pub use prove::{Guarantee, GuaranteeStatus, Proof, Proven, Stage, StageStatus};
pub use signatures::Signatures;
pub use suspension::{Suspension, Target};
pub use value::{Number, Value};

/// The version of this crate, and of the packages that are built from it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Reads a rules file, within [`limits::RULES_BYTES`].
pub fn read_rules(path: impl AsRef<std::path::Path>) -> Result<String> {
    files::read_text(path.as_ref(), limits::RULES_BYTES, ErrorKind::Rule)
}
