//! Prose to rules, a question at a time. `lib/translate.ts` asks the model.

use cedargate::Signatures;
use napi::Result;
use napi_derive::napi;

use crate::drafting::Catalog;
use crate::wire::{self, thrown};

/// One translation under way.
#[napi]
pub struct Translator(cedargate::Translator);

#[napi]
impl Translator {
    /// Cuts the prose into passages, and keeps those that are sentences already.
    #[napi(constructor, catch_unwind)]
    pub fn new(prose: String, catalog: &Catalog, repairs: Option<i64>) -> Result<Self> {
        let repairs = repairs.map_or(cedargate::Translator::REPAIRS, |given| given.try_into().unwrap_or(usize::MAX));
        cedargate::Translator::new(&prose, &catalog.0, &Signatures::default(), repairs).map(Self).map_err(thrown)
    }

    /// What to ask the model next, if anything.
    #[napi(catch_unwind)]
    pub fn prompt(&self) -> Option<String> {
        self.0.prompt()
    }

    /// Takes the model's answer.
    #[napi(catch_unwind)]
    pub fn answer(&mut self, text: String) {
        self.0.answer(&text);
    }

    /// Marks what is left as not enforced, as there is no model.
    #[napi(catch_unwind)]
    pub fn skip_rest(&mut self) {
        self.0.skip_rest();
    }

    /// The translation, as JSON.
    #[napi(catch_unwind)]
    pub fn finish(&self) -> Result<String> {
        wire::written(serde_json::to_string(&self.0.finish().map_err(thrown)?))
    }
}
