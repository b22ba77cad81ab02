//! An MCP server over streamable HTTP. `rmcp` keeps its session, sets the headers and resumes the streams.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cedargate::Value;
use futures::FutureExt;
use futures::future::BoxFuture;
use futures::stream::{FuturesUnordered, StreamExt};
use rmcp::model::{ClientJsonRpcMessage, ClientResult, CustomResult, GetExtensions, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use tokio::sync::mpsc::{Sender, UnboundedReceiver};
use tokio::task::JoinHandle;

use super::Heard;
use super::requests::{AsSent, Requests};
use crate::jsonrpc::{Message, key_of, object};

/// With no end to them, a call to a server that has gone would never fail.
const RECONNECTIONS: usize = 3;
const INITIALIZED: &str = "notifications/initialized";
const GOODBYE: Duration = Duration::from_secs(2);
const PARALLEL_REQUESTS: usize = 256;

struct Remote {
    requests: Requests,
    config: StreamableHttpClientTransportConfig,
    hear: Sender<Heard>,
    /// There is none before the first message, nor after a failure that `rmcp` does not outlive.
    transport: Option<StreamableHttpClientTransport<Requests>>,
    /// Each gives a request's id and the cause, if the request could not be sent.
    sending: FuturesUnordered<BoxFuture<'static, Option<(Value, String)>>>,
    unanswered: HashMap<String, Value>,
    /// The id of an `initialize` that is unanswered.
    handshake: Option<String>,
    /// Whether the last message was `initialize`.
    has_just_greeted: bool,
}

pub(super) fn start(
    url: &str,
    token: Option<String>,
    mut unsent: UnboundedReceiver<Option<Message>>,
    hear: Sender<Heard>,
) -> Result<JoinHandle<()>, String> {
    let requests = Requests::new(url, token.is_some(), hear.clone())?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url).max_concurrent_requests(PARALLEL_REQUESTS);
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(RECONNECTIONS);
    (config.auth_header, config.retry_config) = (token, Arc::new(retries));
    let (transport, sending, unanswered, handshake, has_just_greeted) = Default::default();
    let mut remote = Remote { requests, config, hear, transport, sending, unanswered, handshake, has_just_greeted };
    Ok(tokio::spawn(async move {
        loop {
            tokio::select! {
                // A request that could not be sent must fail with its own cause, before the transport's end is seen.
                biased;
                Some(sent) = remote.sending.next() => if let Some((id, cause)) = sent {
                    remote.lose(&id, cause).await;
                },
                received = receive(&mut remote.transport) => remote.pass_on(received).await,
                message = unsent.recv() => match message.flatten() {
                    Some(message) => remote.send(message).await,
                    None => break,
                },
            }
        }
        remote.close().await;
    }))
}

async fn receive(transport: &mut Option<StreamableHttpClientTransport<Requests>>) -> Option<ServerJsonRpcMessage> {
    match transport {
        Some(transport) => transport.receive().await,
        None => std::future::pending().await,
    }
}

impl Remote {
    async fn send(&mut self, message: Message) {
        let greets = message.method() == Some("initialize");
        let follows_greeting = std::mem::replace(&mut self.has_just_greeted, greets);
        if greets {
            self.close().await;
            self.handshake = message.id().map(key_of);
        } else if follows_greeting && message.method() != Some(INITIALIZED) {
            // A client may ping first, but `rmcp` takes the next message for the end of the handshake.
            self.post(&Message::notification(INITIALIZED, object([])));
        }
        if self.transport.is_none() {
            self.transport =
                Some(StreamableHttpClientTransport::with_client(self.requests.clone(), self.config.clone()));
            // `rmcp` sends nothing more until its first request is answered, which a subscription never is.
            if !matches!(message.method(), Some("initialize" | "server/discover")) {
                let params = object(message.params().get("_meta").map(|meta| ("_meta", meta.clone())));
                self.post(&Message::request("cedargate-discover".into(), "server/discover", params));
            }
        }
        self.post(&message);
    }

    fn post(&mut self, message: &Message) {
        let Some(transport) = &mut self.transport else { return };
        let id = message.id().filter(|_| message.method().is_some()).cloned();
        self.unanswered.extend(id.clone().map(|id| (key_of(&id), id)));
        let sent = typed(message).map(|message| transport.send(message));
        let sent = async { sent.map_err(|cause| cause.to_string())?.await.map_err(in_words) };
        self.sending.push(sent.map(|sent: Result<(), String>| id.zip(sent.err())).boxed());
    }

    async fn pass_on(&mut self, received: Option<ServerJsonRpcMessage>) {
        let (id, cause) = match received {
            Some(ServerJsonRpcMessage::Response(response)) => (Some(response.id), None),
            Some(ServerJsonRpcMessage::Error(error)) => (error.id, Some(error.error.message.into_owned())),
            Some(_) => return,
            None => return self.close().await,
        };
        let Some(key) = id.map(|id| id.to_string()) else { return };
        let has_no_session = cause.is_some() && self.handshake.as_ref() == Some(&key);
        self.handshake.take_if(|handshake| *handshake == key);
        match (self.unanswered.remove(&key), self.requests.take_response(&key)) {
            (Some(_), Some(response)) => drop(self.hear.send(response).await),
            (Some(id), None) => drop(self.hear.send(Heard::Lost(id, cause.unwrap_or_default())).await),
            (None, _) => {}
        }
        if has_no_session {
            // `rmcp` now waits for the rest of the handshake, and would not close.
            self.transport = None;
            self.close().await;
        }
    }

    async fn lose(&mut self, id: &Value, cause: String) {
        if let Some(id) = self.unanswered.remove(&key_of(id)) {
            let _ = self.hear.send(Heard::Lost(id, cause)).await;
        }
    }

    async fn close(&mut self) {
        if let Some(mut transport) = self.transport.take() {
            let _ = tokio::time::timeout(GOODBYE, transport.close()).await;
        }
        let cause = self.requests.take_failure().unwrap_or_else(|| "the connection ended without an answer".to_owned());
        self.sending.clear();
        for (_, id) in std::mem::take(&mut self.unanswered) {
            let _ = self.hear.send(Heard::Lost(id, cause.clone())).await;
        }
    }
}

/// The message as `rmcp` reads it, which carries the text to send.
fn typed(message: &Message) -> serde_json::Result<ClientJsonRpcMessage> {
    let (mut typed, text) = (serde_json::from_str(message.text())?, AsSent(message.text().to_owned()));
    match &mut typed {
        ClientJsonRpcMessage::Request(it) => drop(it.request.extensions_mut().insert(text)),
        ClientJsonRpcMessage::Notification(it) => drop(it.notification.extensions_mut().insert(text)),
        ClientJsonRpcMessage::Response(it) => {
            it.result = ClientResult::CustomResult(CustomResult(serde_json::from_str(&message.result().to_string())?));
        }
        ClientJsonRpcMessage::Error(_) => {}
    }
    Ok(typed)
}

fn in_words(cause: StreamableHttpError<std::io::Error>) -> String {
    match cause {
        StreamableHttpError::Client(cause) | StreamableHttpError::Io(cause) => cause.to_string(),
        cause => cause.to_string(),
    }
}
