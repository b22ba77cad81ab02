//! The proxy's two ends, and the requests that wait for an answer from each.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::Write;
use std::sync::{Mutex, OnceLock};

use cedargate::Value;
use tokio::sync::oneshot;

use crate::console::Console;
use crate::jsonrpc::{INTERNAL_ERROR, Message, key_of};
use crate::upstream::{Sender, locked};

#[derive(Default)]
pub(super) struct Client {
    /// What it declared in its handshake, in a version that has one.
    pub(super) capabilities: Mutex<Option<Value>>,
    /// The proxy's own requests to it.
    pub(super) asked: Mutex<HashMap<String, oneshot::Sender<Message>>>,
}

pub(super) struct Server {
    pub(super) sender: Sender,
    /// A cancelled request stays until it is answered, so that its result cannot pass for another's.
    waiting: Mutex<HashMap<String, Waiting>>,
    ending: OnceLock<String>,
}

struct Waiting {
    id: Value,
    /// Without it, the answer goes straight to the client.
    reader: Option<oneshot::Sender<Result<Message, String>>>,
}

impl Client {
    pub(super) fn send(&self, message: &Message) {
        let mut out = std::io::stdout().lock();
        // A client that no longer reads closes the proxy's input too.
        let _ = out.write_all(format!("{}\n", message.text()).as_bytes()).and_then(|()| out.flush());
    }

    pub(super) fn has_shaken_hands(&self) -> bool {
        locked(&self.capabilities).is_some()
    }
}

impl Server {
    pub(super) fn new(sender: Sender) -> Self {
        Self { sender, waiting: Mutex::default(), ending: OnceLock::new() }
    }

    pub(super) fn has_request(&self, id: &Value) -> bool {
        locked(&self.waiting).contains_key(&key_of(id))
    }

    /// Sends a request whose answer the client gets as it is.
    pub(super) fn pass(&self, request: Message) -> Result<(), String> {
        self.send(request, None)
    }

    /// Sends a request whose answer the proxy reads. After an error here, nothing was sent.
    pub(super) fn request(
        &self,
        request: Message,
    ) -> Result<impl Future<Output = Result<Message, String>> + use<>, String> {
        let (reader, answer) = oneshot::channel();
        self.send(request, Some(reader))?;
        Ok(async { answer.await.unwrap_or_else(|_| Err(no_answer("the proxy is ending"))) })
    }

    fn send(&self, request: Message, reader: Option<oneshot::Sender<Result<Message, String>>>) -> Result<(), String> {
        if let Some(ending) = self.ending.get() {
            return Err(ending.clone());
        }
        let id = request.id().cloned().unwrap_or_default();
        locked(&self.waiting).insert(key_of(&id), Waiting { id, reader });
        self.sender.send(request);
        Ok(())
    }

    /// Hands on the answer to a request, or why there is none. One that nobody waits for is dropped, unread.
    pub(super) fn answer(&self, id: &Value, answer: Result<Message, String>, client: &Client) {
        let waiting = locked(&self.waiting).remove(&key_of(id));
        match (waiting, answer) {
            (Some(Waiting { reader: Some(reader), .. }), answer) => drop(reader.send(answer)),
            (Some(Waiting { id, .. }), Ok(response)) => client.send(&response.with("id", id)),
            (Some(Waiting { id, .. }), Err(cause)) => client.send(&Message::failure(id, INTERNAL_ERROR, &cause)),
            (None, _) => {}
        }
    }

    /// Fails every request, from now on too.
    pub(super) fn end(&self, ending: String, client: &Client) {
        let ending = self.ending.get_or_init(|| ending);
        let ids: Vec<_> = locked(&self.waiting).values().map(|waiting| waiting.id.clone()).collect();
        ids.iter().for_each(|id| self.answer(id, Err(ending.clone()), client));
    }
}

pub(super) fn no_answer(cause: &str) -> String {
    format!("the MCP server behind cedargate failed: {cause}")
}

/// Tells the user, on standard error.
pub(super) fn log(text: impl Display) {
    Console::default().complain(format_args!("cedargate: {text}"));
}
