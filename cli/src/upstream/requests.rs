//! The HTTP requests of `rmcp`'s transport, made with `ureq`.
//!
//! `rmcp` is shown each response, and drops the fields that it does not know. So the text is kept here and goes on in
//! its place.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cedargate::Value;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};
use tokio::sync::{mpsc, oneshot};
use ureq::Agent;
use ureq::http::{HeaderName, HeaderValue, Request, StatusCode, response};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};

use super::droppable::{Droppable, WANTED};
use super::{Heard, locked};
use crate::http;
use crate::jsonrpc::{self, INTERNAL_ERROR, MESSAGE_BYTES, Message, key_of};

const EVENTS: &str = "text/event-stream";
const CONNECTING: Duration = Duration::from_secs(30);

type Headers = HashMap<HeaderName, HeaderValue>;
type Failure = StreamableHttpError<io::Error>;

/// A message's own text.
#[derive(Clone)]
pub(super) struct AsSent(pub(super) String);

#[derive(Clone)]
pub(super) struct Requests {
    agent: Agent,
    hear: mpsc::Sender<Heard>,
    /// By their ids, until `rmcp` has seen them too.
    responses: Arc<Mutex<HashMap<String, Heard>>>,
    /// Why the latest request failed, if it did.
    failure: Arc<Mutex<Option<String>>>,
}

struct Response {
    head: response::Parts,
    body: BoxStream<'static, io::Result<Vec<u8>>>,
}

impl Requests {
    pub(super) fn new(url: &str, sends_secret: bool, hear: mpsc::Sender<Heard>) -> Result<Self, String> {
        let config = http::agent(url, sends_secret)?.config().clone();
        let agent = Agent::with_parts(config, DefaultConnector::new().chain(Droppable(())), DefaultResolver::default());
        Ok(Self { agent, hear, responses: Arc::default(), failure: Arc::default() })
    }

    pub(super) fn take_response(&self, key: &str) -> Option<Heard> {
        locked(&self.responses).remove(key)
    }

    pub(super) fn take_failure(&self) -> Option<String> {
        locked(&self.failure).take()
    }

    /// Makes a request on a thread of its own. Dropping the future or the body closes the connection.
    async fn fetch(
        &self,
        request: ureq::http::request::Builder,
        (session, token, headers): (Option<Arc<str>>, Option<String>, Headers),
        body: Option<String>,
    ) -> io::Result<Response> {
        let mut request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        request = session.iter().fold(request, |request, session| request.header("Mcp-Session-Id", &**session));
        request =
            token.iter().fold(request, |request, token| request.header("Authorization", format!("Bearer {token}")));
        let ((give_head, head), (give, mut chunks)) = (oneshot::channel(), mpsc::channel(4));
        let (agent, wanted) = (self.agent.clone(), Arc::new(()));
        let is_wanted = Arc::downgrade(&wanted);
        std::thread::Builder::new().spawn(move || {
            WANTED.set(is_wanted);
            let response = match body {
                Some(body) => run(&agent, request, body),
                None => run(&agent, request, ()),
            };
            let (head, body) = match response {
                Ok(response) => response.into_parts(),
                Err(cause) => return drop(give_head.send(Err(cause.into_io()))),
            };
            let _ = give_head.send(Ok(head));
            let (mut body, mut chunk) = (body.into_reader(), vec![0; 1 << 16]);
            loop {
                match body.read(&mut chunk) {
                    Ok(length @ 1..) if give.blocking_send(Ok(chunk[..length].to_vec())).is_ok() => {}
                    Ok(_) => return,
                    Err(cause) => return drop(give.blocking_send(Err(cause))),
                }
            }
        })?;
        let head = head.await.map_err(io::Error::other)??;
        let body = stream::poll_fn(move |context| {
            let _still = &wanted;
            chunks.poll_recv(context)
        });
        Ok(Response { head, body: body.boxed() })
    }

    /// Keeps a response, and gives it for `rmcp` to see. Any other message is passed on at once.
    async fn hear(&self, text: &str) -> Option<ServerJsonRpcMessage> {
        let mut shown = None;
        for heard in Heard::all_in(text) {
            let (id, typed) = match &heard {
                Heard::Message(it) if it.method().is_none() => (it.id(), serde_json::from_str(it.text()).ok()),
                Heard::Lost(id, _) => (Some(id), None),
                _ => (None, None),
            };
            let Some(id) = id.cloned() else {
                let _ = self.hear.send(heard).await;
                continue;
            };
            let stand_in = || serde_json::from_str(Message::failure(id.clone(), INTERNAL_ERROR, "").text()).ok();
            shown = typed.or_else(stand_in);
            locked(&self.responses).insert(key_of(&id), heard);
        }
        shown
    }

    fn events(&self, response: Response) -> BoxStream<'static, Result<Sse, SseError>> {
        let (requests, unparsed) = (self.clone(), Arc::new(AtomicUsize::new(0)));
        let counted = Arc::clone(&unparsed);
        let chunks = response.body.map(move |chunk| match chunk? {
            chunk if counted.fetch_add(chunk.len(), Ordering::Relaxed) > MESSAGE_BYTES => Err(jsonrpc::too_large()),
            chunk => Ok(Cursor::new(chunk)),
        });
        let events = SseStream::from_bytes_stream(chunks).and_then(move |mut event| {
            unparsed.store(0, Ordering::Relaxed);
            let requests = requests.clone();
            async move {
                let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
                if let Some(data) = event.data.take().filter(|data| is_message && !data.trim().is_empty()) {
                    event.data = requests.hear(&data).await.and_then(|shown| serde_json::to_string(&shown).ok());
                }
                Ok(event)
            }
        });
        events.boxed()
    }

    async fn answer(&self, id: Option<Value>, response: Response) -> io::Result<StreamableHttpPostResponse> {
        let (status, session) = (response.head.status, response.header("Mcp-Session-Id").map(str::to_owned));
        let Some(id) = id else {
            return if status.is_success() { Ok(StreamableHttpPostResponse::Accepted) } else { Err(refusal(status)) };
        };
        let text = match status.as_u16() {
            202 => return Ok(StreamableHttpPostResponse::Accepted),
            200..300 if response.is_stream() => {
                return Ok(StreamableHttpPostResponse::Sse(self.events(response), session));
            }
            300..=399 | 401 | 403 => return Err(refusal(status)),
            _ => response.text().await?,
        };
        // A server that refuses a request before it has read it answers with no id, or with one of its own.
        let error = Message::read(&text).ok().filter(|message| message.error().is_some());
        let text = match error {
            Some(error) => error.with("id", id.clone()).text().to_owned(),
            None if status.is_success() => text,
            None => return Err(refusal(status)),
        };
        let shown = self.hear(&text).await.filter(|_| locked(&self.responses).contains_key(&key_of(&id)));
        let shown = shown.ok_or_else(|| io::Error::other("its answer is no JSON-RPC response to the request"))?;
        Ok(StreamableHttpPostResponse::Json(shown, session))
    }
}

impl StreamableHttpClient for Requests {
    type Error = io::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let (id, as_sent) = match &message {
            ClientJsonRpcMessage::Request(it) => (Some(serde_json::to_value(&it.id)?), it.request.extensions().get()),
            ClientJsonRpcMessage::Notification(it) => (None, it.notification.extensions().get()),
            _ => (None, None),
        };
        let text = as_sent.map_or_else(|| serde_json::to_string(&message), |AsSent(text)| Ok(text.clone()))?;
        let request = Request::post(&*uri).header("Content-Type", "application/json");
        let request = request.header("Accept", format!("application/json, {EVENTS}"));
        let has_session = session.is_some();
        let answer = match self.fetch(request, (session, token, headers), Some(text)).await {
            Ok(response) if has_session && response.head.status == StatusCode::NOT_FOUND => {
                return Err(Failure::SessionExpired);
            }
            Ok(response) => self.answer(id.map(Value::from), response).await,
            Err(cause) => Err(cause),
        };
        *locked(&self.failure) = answer.as_ref().err().map(ToString::to_string);
        Ok(answer?)
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        self.fetch(Request::delete(&*uri), (Some(session), token, headers), None).await?;
        Ok(())
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Failure> {
        let request = Request::get(&*uri).header("Accept", EVENTS);
        let request = last_event.iter().fold(request, |request, id| request.header("Last-Event-ID", id));
        let has_session = session.is_some();
        let response = self.fetch(request, (session, token, headers), None).await?;
        match response.head.status.as_u16() {
            200 if response.is_stream() => Ok(self.events(response)),
            404 if has_session => Err(Failure::SessionExpired),
            500.. => Err(refusal(response.head.status).into()),
            _ => Err(Failure::ServerDoesNotSupportSse),
        }
    }
}

impl Response {
    fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    fn is_stream(&self) -> bool {
        self.header("Content-Type").is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENTS))
    }

    async fn text(mut self) -> io::Result<String> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.body.try_next().await? {
            bytes.extend(chunk);
            if bytes.len() > MESSAGE_BYTES {
                return Err(jsonrpc::too_large());
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

fn run(
    agent: &Agent,
    request: ureq::http::request::Builder,
    body: impl ureq::AsSendBody,
) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
    agent.run(agent.configure_request(request.body(body)?).timeout_connect(Some(CONNECTING)).build())
}

fn refusal(status: StatusCode) -> io::Error {
    io::Error::other(match status.as_u16() {
        401 | 403 => format!("it answered {status}; `--token-env` names the variable of a bearer token"),
        300..=399 => format!("it answered {status}; give the address that it redirects to"),
        429 | 500.. => format!("it answered {status}"),
        _ => format!("it answered {status}; the address must be that of a streamable HTTP endpoint"),
    })
}
