//! An MCP server in front of another. It passes each message on as it came, but for those about tools.

mod asks;
mod calls;
pub(crate) mod known;
mod peers;
pub(crate) mod pins;
mod results;
mod schema;
mod tasks;
mod tools;

use std::collections::HashMap;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cedargate::{Options, Principal, Prover, Signatures, Value};
use futures::FutureExt;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use crate::jsonrpc::{self, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, Message, Unreadable, folded, key_of};
use crate::upstream::{self, Heard, Source, Stderr, locked};
use peers::{Client, Server, log, no_answer};

/// How long calls that are under way may take once the client has closed the proxy's input.
const LAST_CALLS: Duration = Duration::from_secs(5);

const CANCELLED: &str = "notifications/cancelled";

/// What a proxy is given.
pub(crate) struct Setup {
    pub(crate) rules: String,
    /// Their file, if changes to it are to be followed.
    pub(crate) watched: Option<PathBuf>,
    pub(crate) signatures: Signatures,
    /// The server's name in rules.
    pub(crate) server: String,
    pub(crate) principal: Principal,
    pub(crate) session: Option<String>,
    pub(crate) options: Options,
    pub(crate) prover: Prover,
    /// The start of the command that answers an ask, if another process can.
    pub(crate) approvals: Option<String>,
    pub(crate) state: PathBuf,
}

struct Proxy {
    setup: Arc<Setup>,
    client: Client,
    server: Server,
    tools: tools::Tools,
    asks: asks::Asks,
    paused: calls::Paused,
    tasks: tasks::Tasks,
    /// The client's requests that the proxy is working on, each with what cancels it.
    working: Mutex<HashMap<String, watch::Sender<bool>>>,
}

/// Why a request of the client's has no result.
enum Failure {
    Cancelled,
    /// The server's own error.
    Answered(Message),
    Error(i64, String),
}

/// Whether the client has cancelled a request.
struct Cancellation(watch::Receiver<bool>);

/// Serves until the client closes standard input. It is an error if the server ended before that.
pub(crate) async fn serve(setup: Setup, source: &Source) -> Result<(), String> {
    let mut interrupted = pin!(upstream::interruption()?.fuse());
    let (upstream, mut heard) = source.open(Stderr::Shown)?;
    log(format_args!("the proxy's state is in {}", setup.state.display()));
    let proxy = Arc::new(Proxy::new(setup, Server::new(upstream.sender.clone())));
    let (read, mut lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || jsonrpc::lines(std::io::stdin()).try_for_each(|line| read.send(line)).is_ok());

    let (mut upstream, mut work, mut outcome) = (Some(upstream), JoinSet::new(), Ok(()));
    let (mut is_open, mut last_calls) = (true, pin!(tokio::time::sleep(LAST_CALLS)));
    while is_open || !work.is_empty() {
        tokio::select! {
            line = lines.recv(), if is_open => match line {
                Some(Ok(line)) => Message::all_in(&line).into_iter().for_each(|it| proxy.hear_client(it, &mut work)),
                end => {
                    outcome = outcome.and(end.transpose().map(drop).map_err(|cause| format!("the client's input: {cause}")));
                    is_open = false;
                    locked(&proxy.client.asked).clear();
                    last_calls.as_mut().reset(tokio::time::Instant::now() + LAST_CALLS);
                }
            },
            Some(heard) = heard.recv() => if let Some(cause) = proxy.hear_server(heard, &mut work)
                && let Some(upstream) = upstream.take()
            {
                let ending = no_answer(&(cause + &upstream.stop().await));
                log(&ending);
                proxy.server.end(ending.clone(), &proxy.client);
                outcome = Err(ending);
            },
            Some(_) = work.join_next() => {}
            () = &mut last_calls, if !is_open => break,
            () = &mut interrupted => break,
        }
    }

    // A server may still answer while it ends.
    let mut stopped = pin!(futures::future::OptionFuture::from(upstream.map(|upstream| upstream.stop())));
    loop {
        tokio::select! {
            biased;
            Some(heard) = heard.recv() => drop(proxy.hear_server(heard, &mut work)),
            _ = &mut stopped => break,
        }
    }
    locked(&proxy.client.asked).clear();
    proxy.server.end(no_answer("the proxy is ending"), &proxy.client);
    let _ = tokio::time::timeout(LAST_CALLS, work.join_all()).await;
    outcome
}

impl Proxy {
    fn new(setup: Setup, server: Server) -> Self {
        let (client, tools, asks, paused, tasks, working) = Default::default();
        Self { setup: Arc::new(setup), client, server, tools, asks, paused, tasks, working }
    }

    fn hear_client(self: &Arc<Self>, message: Result<Message, Unreadable>, work: &mut JoinSet<()>) {
        let message = match message {
            Ok(message) => message,
            Err(Unreadable { id, is_response, cause }) => {
                let cause = format!("cedargate cannot read the client's message: {cause}");
                let error = Message::failure(id.unwrap_or_default(), INVALID_REQUEST, &cause);
                return if is_response { self.hear_response(error) } else { self.client.send(&error) };
            }
        };
        match (message.method(), message.id().cloned()) {
            (None, _) => self.hear_response(message),
            (Some(method), None) if is_about_tools(method) => log("a request about tools has no id, and is dropped"),
            (Some(CANCELLED), None) => self.cancel(message),
            (Some(_), None) => self.server.sender.send(message),
            (Some(_), Some(id)) if self.server.has_request(&id) || locked(&self.working).contains_key(&key_of(&id)) => {
                self.client.send(&Message::failure(id, INVALID_REQUEST, "another request has this id"));
            }
            (Some(method), Some(id)) if is_about_tools(method) => {
                let (cancel, cancelled) = watch::channel(false);
                locked(&self.working).insert(key_of(&id), cancel);
                work.spawn(Arc::clone(self).respond(id, message, Cancellation(cancelled)));
            }
            (Some(method), Some(id)) => {
                if method == "initialize" {
                    let declared = message.params().get("capabilities").cloned();
                    *locked(&self.client.capabilities) = Some(declared.unwrap_or_default());
                }
                if let Err(cause) = self.server.pass(message) {
                    self.client.send(&Message::failure(id, INTERNAL_ERROR, &cause));
                }
            }
        }
    }

    fn hear_response(&self, response: Message) {
        match response.id().and_then(Value::as_text).filter(|id| id.starts_with(asks::PREFIX)) {
            Some(id) => {
                let reader = locked(&self.client.asked).remove(id);
                reader.into_iter().for_each(|reader| drop(reader.send(response.clone())));
            }
            None => self.server.sender.send(response),
        }
    }

    fn cancel(&self, notice: Message) {
        let id = notice.params().get("requestId").cloned().unwrap_or_default();
        let is_own = locked(&self.working).get(&key_of(&id)).map(|cancel| cancel.send(true)).is_some();
        if !is_own || self.server.has_request(&id) {
            self.server.sender.send(notice);
        }
    }

    /// Gives the cause if the server has ended.
    fn hear_server(self: &Arc<Self>, heard: Heard, work: &mut JoinSet<()>) -> Option<String> {
        match heard {
            Heard::Message(message) => match (message.method(), message.id().cloned()) {
                (Some(method), None) if method.starts_with("notifications/tasks") => {
                    work.spawn(Arc::clone(self).pass_task_notice(message));
                }
                (Some(_), _) => self.client.send(&message),
                (None, Some(id)) => self.server.answer(&id, Ok(message), &self.client),
                (None, None) => log(format_args!("the server sent an error about no request: {:.300}", message.text())),
            },
            Heard::Noise(cause) => log(format_args!("the server printed a line that is no message: {cause}")),
            Heard::Lost(id, cause) => self.server.answer(&id, Err(no_answer(&cause)), &self.client),
            Heard::Ended(cause) => return Some(cause),
        }
        None
    }

    async fn respond(self: Arc<Self>, id: Value, request: Message, mut cancelled: Cancellation) {
        let response = match request.method().unwrap_or_default() {
            "tools/call" => self.call(request, &mut cancelled).await,
            "tools/list" => cancelled.or(self.list(&request)).await,
            method if method.starts_with("tasks/") => cancelled.or(self.ask_about_task(request)).await,
            _ => Err(Failure::Error(INVALID_REQUEST, "the method's name is misspelt".to_owned())),
        };
        locked(&self.working).remove(&key_of(&id));
        match response {
            Ok(response) | Err(Failure::Answered(response)) => self.client.send(&response.with("id", id)),
            Err(Failure::Error(code, cause)) => self.client.send(&Message::failure(id, code, &cause)),
            Err(Failure::Cancelled) => {}
        }
    }
}

/// Whether a server could take it for a method that lists tools, runs one, or gives a result.
fn is_about_tools(method: &str) -> bool {
    let method = folded(method);
    method == "tools/call" || method == "tools/list" || method.starts_with("tasks/")
}

impl Cancellation {
    fn has_come(&self) -> bool {
        *self.0.borrow()
    }

    async fn or<T, E: Into<Failure>>(&mut self, work: impl Future<Output = Result<T, E>>) -> Result<T, Failure> {
        tokio::select! {
            biased;
            _ = self.0.wait_for(|is_cancelled| *is_cancelled) => Err(Failure::Cancelled),
            done = work => done.map_err(Into::into),
        }
    }
}

impl Failure {
    fn invalid(cause: &str) -> Self {
        Self::Error(INVALID_PARAMS, cause.to_owned())
    }
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self::Error(INTERNAL_ERROR, cause)
    }
}

/// Runs a step that may wait on the store, the solver or a classifier, so that it holds up no other message.
async fn apart<T: Send + 'static>(step: impl FnOnce() -> T + Send + 'static) -> Result<T, String> {
    tokio::task::spawn_blocking(step).await.map_err(|_| "cedargate failed".to_owned())
}

/// One word of a shell's command.
pub(crate) fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-:".contains(c));
    if is_plain && !word.is_empty() { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
