//! Catalogs, drafts and proofs.

use napi::bindgen_prelude::Object;
use napi::{Env, Result};
use napi_derive::napi;

use crate::threads;
use crate::wire::{self, Wire, thrown};

/// The tools that rules may name.
#[napi]
#[derive(Default)]
pub struct Catalog(pub(crate) cedargate::Catalog);

#[napi]
impl Catalog {
    /// A catalog with no tools.
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds tools in any JSON form.
    #[napi(catch_unwind)]
    pub fn add(&mut self, server: Option<String>, tools: Wire) -> Result<()> {
        self.0.add(server.as_deref(), wire::value(tools)).map_err(thrown)
    }

    /// Adds the tools of a JSON file.
    #[napi(catch_unwind)]
    pub fn add_file(&mut self, server: Option<String>, path: String) -> Result<()> {
        self.0.add_file(server.as_deref(), path).map_err(thrown)
    }
}

/// Cedar policies that are not yet proved.
#[napi]
pub struct Draft(cedargate::Draft);

#[napi]
impl Draft {
    /// Drafts policies from sentences.
    #[napi(factory, catch_unwind)]
    pub fn from_rules(rules: String, catalog: &Catalog, signatures: Option<String>) -> Result<Self> {
        let signatures = signatures.map(cedargate::Signatures::from_path).transpose().map_err(thrown)?;
        cedargate::draft_with(&rules, &catalog.0, &signatures.unwrap_or_default()).map(Self).map_err(thrown)
    }

    /// Reads a draft's folder.
    #[napi(factory, catch_unwind)]
    pub fn load(folder: String) -> Result<Self> {
        cedargate::Draft::load(folder).map(Self).map_err(thrown)
    }

    /// Writes the draft's folder.
    #[napi(catch_unwind)]
    pub fn save(&self, folder: String) -> Result<()> {
        self.0.save(folder).map_err(thrown)
    }

    /// The text of `policies.cedar`.
    #[napi(catch_unwind)]
    pub fn policies(&self) -> &str {
        self.0.policies()
    }

    /// Each rule's id, sentence and reading, as JSON.
    #[napi(catch_unwind)]
    pub fn rules(&self) -> Result<String> {
        wire::written(serde_json::to_string(&self.0.readings().map_err(thrown)?))
    }

    /// The drafter's warnings, as JSON.
    #[napi(catch_unwind)]
    pub fn findings(&self) -> Result<String> {
        wire::findings(self.0.findings())
    }

    /// The proof, as JSON. With a folder, it also writes `proof.json` there.
    #[napi(catch_unwind)]
    pub fn prove(&self, folder: Option<String>) -> Result<String> {
        proof(&self.0, folder)
    }

    /// The same, on another thread.
    #[napi(catch_unwind)]
    pub fn prove_async<'env>(&self, env: &'env Env, folder: Option<String>) -> Result<Object<'env>> {
        let draft = self.0.clone();
        threads::promise(env, move || proof(&draft, folder))
    }
}

fn proof(draft: &cedargate::Draft, folder: Option<String>) -> Result<String> {
    let proof = cedargate::prove(draft);
    folder.map_or(Ok(()), |folder| proof.save(folder)).map_err(thrown)?;
    wire::written(serde_json::to_string(&proof))
}

/// Reads a rules file.
#[napi(catch_unwind)]
pub fn read_rules(path: String) -> Result<String> {
    cedargate::read_rules(path).map_err(thrown)
}
