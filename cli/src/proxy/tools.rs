//! The server's tools: listing them, holding those that have changed, and the gate over the rest.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cedargate::{Attempt, Catalog, Gate, Session, Value};
use tokio::sync::Mutex;

use super::peers::{log, no_answer};
use super::pins::{self, Pins, first_of_each_name, name_of};
use super::{Failure, Proxy, Setup, apart};
use crate::console::inline;
use crate::jsonrpc::{Message, object, replaced};
use crate::state::prove;
use crate::upstream::Pages;

#[derive(Default)]
pub(super) struct Tools {
    /// How many listings have begun.
    begun: AtomicU64,
    latest: Arc<Mutex<Latest>>,
}

#[derive(Default)]
struct Latest {
    /// Which of the listings it is.
    number: u64,
    listing: Option<Arc<Listing>>,
}

/// The tools at one moment.
pub(super) struct Listing {
    listed: Vec<Value>,
    pins: Pins,
    gate: Gate,
    pub(super) session: Session,
}

impl Proxy {
    /// Answers `tools/list`, with all pages as one.
    pub(super) async fn list(&self, request: &Message) -> Result<Message, Failure> {
        let latest = Arc::clone(&self.tools.latest).lock_owned().await;
        let (response, listing) = self.fetch(latest, replaced(request.params().clone(), "cursor", None)).await?;
        let result = replaced(response.result().clone(), "nextCursor", None);
        let shown = listing.map(|listing| listing.shown()).unwrap_or_default();
        Ok(response.with("result", replaced(result, "tools", Some(Value::List(shown)))))
    }

    /// The tools as they are after a call has arrived. A server need not announce a change, so it is asked each time.
    pub(super) async fn listing_for(&self, call: &Message) -> Result<Arc<Listing>, Failure> {
        let earlier = self.tools.begun.load(Ordering::Relaxed);
        let latest = Arc::clone(&self.tools.latest).lock_owned().await;
        let before = latest.listing.clone();
        if let Some(listing) = before.clone().filter(|_| latest.number > earlier) {
            return Ok(listing);
        }
        let context = ["protocolVersion", "clientInfo", "clientCapabilities"].into_iter().filter_map(|name| {
            let key = format!("io.modelcontextprotocol/{name}");
            call.params().get("_meta")?.get(&key).cloned().map(|value| (key, value))
        });
        let context: Vec<_> = context.collect();
        let params = object((!context.is_empty()).then_some(("_meta", Value::Object(context))));
        let (_, listing) = self.fetch(latest, params).await?;
        let listing = listing.ok_or_else(|| Failure::invalid("the server lists no tools"))?;
        // After a person has accepted a tool, the server has no cause to say so.
        if self.client.has_shaken_hands() && before.is_some_and(|before| before.pins.pinned != listing.pins.pinned) {
            self.client.send(&Message::notification("notifications/tools/list_changed", object([])));
        }
        Ok(listing)
    }

    /// There is no listing until the server has tools, as rules need a catalog.
    async fn fetch(
        &self,
        mut latest: tokio::sync::OwnedMutexGuard<Latest>,
        mut params: Value,
    ) -> Result<(Message, Option<Arc<Listing>>), Failure> {
        let number = self.tools.begun.fetch_add(1, Ordering::Relaxed) + 1;
        let mut pages = Pages::default();
        let response = loop {
            let id = format!("cedargate-list-{}", uuid::Uuid::new_v4());
            let response = self.server.request(Message::request(id.into(), "tools/list", params.clone()))?.await?;
            if response.error().is_some() {
                return Err(Failure::Answered(response));
            }
            match pages.add(response.result(), response.text().len()).map_err(|cause| no_answer(&cause))? {
                Some(cursor) => params = replaced(params, "cursor", Some(cursor.into())),
                None => break response,
            }
        };
        if pages.tools.is_empty() && latest.listing.is_none() {
            return Ok((response, None));
        }
        let setup = Arc::clone(&self.setup);
        let review = move || {
            let listing = Arc::new(Listing::new(&setup, pages.tools, latest.listing.as_deref())?);
            *latest = Latest { number, listing: Some(Arc::clone(&listing)) };
            Ok(listing)
        };
        let listing: Result<_, String> = apart(review).await?;
        Ok((response, Some(listing.inspect_err(|cause| log(cause))?)))
    }
}

impl Listing {
    fn new(setup: &Setup, listed: Vec<Value>, before: Option<&Self>) -> Result<Self, String> {
        let listed = match before {
            Some(before) if before.listed == listed => listed,
            _ => listed.into_iter().filter(is_readable).collect(),
        };
        // The model may read these errors, so only standard error says where the pins are.
        let pins = Pins::review(&setup.state, &listed).map_err(|cause| {
            log(cause);
            "cedargate cannot use the pinned tools. Only a person may repair them".to_owned()
        })?;
        for tool in pins.held.iter().filter(|tool| before.is_none_or(|before| !before.pins.held.contains(tool))) {
            let (name, review) = (inline(name_of(tool)), pins::command(&setup.state));
            log(format_args!("`{name}` is denied: {}\n  to review and accept it: {review}", why_held(&pins, tool)));
        }
        let gate = match before {
            Some(before) if before.pins.pinned == pins.pinned => before.gate.clone(),
            _ => gate(setup, &pins, before.map(|before| &before.gate)).map_err(|cause| {
                let held = "\nSome tools are new or have changed, and are held until a person accepts them.";
                format!("cedargate cannot enforce its rules:\n{cause}{}", if pins.held.is_empty() { "" } else { held })
            })?,
        };
        let session = match &setup.session {
            Some(id) => gate.session(id, setup.principal.clone()),
            None => gate.session_of(setup.principal.clone()),
        };
        Ok(Self { listed, pins, gate, session })
    }

    /// What the client is told. A changed tool stays as it was pinned, so that a call to it says why it is denied.
    fn shown(&self) -> Vec<Value> {
        let shown =
            first_of_each_name(&self.listed).into_iter().filter_map(|tool| match self.held_as(name_of(&tool)) {
                Some(_) => self.pins.pinned_as(name_of(&tool)).cloned(),
                None => Some(tool),
            });
        shown.collect()
    }

    pub(super) fn attempt(&self, setup: &Setup, name: &str, args: Value) -> Attempt {
        let mut attempt = Attempt::new(format!("{}.{name}", setup.server), args);
        let is_listed = self.listed.iter().any(|tool| name_of(tool) == name);
        attempt.fault = match self.held_as(name) {
            Some(tool) => Some(format!("{}. Only a person may accept it: tell your user", why_held(&self.pins, tool))),
            None if is_listed || self.gate.catalog().get(&attempt.tool).is_none() => None,
            None => Some("the server does not list this tool now".to_owned()),
        };
        attempt.sees_messages = false;
        attempt
    }

    pub(super) fn output_schema(&self, name: &str) -> Option<Value> {
        self.pins.pinned_as(name)?.get("outputSchema").cloned()
    }

    fn held_as(&self, name: &str) -> Option<&Value> {
        self.pins.held.iter().find(|tool| name_of(tool) == name)
    }
}

/// One tool that no catalog can hold must not take the others with it.
fn is_readable(tool: &Value) -> bool {
    let catalog = Catalog::from_value(Value::List(vec![tool.clone()]));
    match catalog {
        Ok(catalog) => catalog.tools().all(|read| read.name() == name_of(tool)),
        Err(cause) => {
            log(format_args!("`{:.100}` is left out: {}", name_of(tool), cause.summary()));
            false
        }
    }
}

/// It quotes nothing of the definition, as the model reads it.
fn why_held(pins: &Pins, tool: &Value) -> &'static str {
    match pins.pinned_as(name_of(tool)) {
        Some(_) => "the tool's definition has changed since it was pinned",
        None => "the tool is new since the server's tools were pinned",
    }
}

/// The gate over the pinned tools, which keeps the state of an earlier one.
fn gate(setup: &Setup, pins: &Pins, earlier: Option<&Gate>) -> cedargate::Result<Gate> {
    let mut catalog = Catalog::default();
    catalog.add(Some(&setup.server), Value::List(pins.pinned.clone()))?;
    let rules = setup.watched.as_ref().map_or_else(|| Ok(setup.rules.clone()), cedargate::read_rules)?;
    let draft = cedargate::draft_with(&rules, &catalog, &setup.signatures)?;
    let proven = prove(draft, &setup.state.join("draft"), &setup.prover)?;
    let gate = match (earlier, &setup.watched) {
        (Some(gate), _) => gate.reload(None, Some(&catalog)).map(|()| gate.clone())?,
        (None, Some(path)) => {
            let options = setup.options.clone().signatures(setup.signatures.clone()).watch(true);
            let report = |outcome: Result<&[_], &_>| match outcome {
                Ok(findings) => {
                    log("the rules were reloaded");
                    findings.iter().for_each(log);
                }
                Err(cause) => log(cause),
            };
            Gate::from_file(path, &catalog, options.on_reload(report))?
        }
        (None, None) => Gate::new(proven, setup.options.clone())?,
    };
    gate.findings().iter().for_each(log);
    Ok(gate)
}
