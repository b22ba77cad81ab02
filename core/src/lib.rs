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

// Each module imports only those above it.
pub mod limits;
mod wording;

mod error;

mod files;
mod safety;

mod principal;
mod time;
mod timeout;
mod value;

mod decision;
mod seal;

mod catalog;
mod signatures;
mod text;

mod rules;

mod content;

mod facts;

mod draft;

mod store;

mod engine;

mod prove;

pub mod log;
mod state;

mod gate;
mod suggest;
mod translate;

// An exception: the prover's last stage is here, as it plays its examples on a gate.
#[cfg(feature = "solver")]
mod solver;

// The prover calls this too, for its `cedar-cli` stage.
mod export;
mod report;

pub use catalog::{Catalog, Tool};
pub use decision::{Code, Decision, Mode, Verdict};
pub use draft::{Draft, draft, draft_with};
pub use error::{Diagnostic, Error, ErrorKind, Result, Severity};
pub use export::{AgentCore, Export};
pub use gate::{
    Admission, Answer, Attempt, Call, Difference, Ending, Gate, History, Message, NOT_RUN, OnAsk, Options, PastCall,
    Question, Recorded, Replay, Session,
};
pub use principal::Principal;
pub use prove::{Access, Guarantee, GuaranteeStatus, Proof, Proven, Prover, Stage, StageStatus, prove};
pub use report::Report;
pub use signatures::Signatures;
#[cfg(feature = "solver")]
pub use solver::{Change, Diff, TextDiff, ToolDiff};
pub use suggest::suggest;
pub use translate::{Passage, PassageStatus, Translation, Translator};
pub use value::{Number, Value};

/// The version of this crate, and of the packages that are built from it.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Reads a rules file, within [`limits::RULES_BYTES`].
pub fn read_rules(path: impl AsRef<std::path::Path>) -> Result<String> {
    files::read_text(path.as_ref(), limits::RULES_BYTES, ErrorKind::Rule)
}
