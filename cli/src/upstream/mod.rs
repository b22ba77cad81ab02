//! The way to an MCP server, for `catalog` and `proxy`. Its errors are words for the user.

mod child;
mod droppable;
mod loose;
mod pages;
mod remote;
mod requests;

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cedargate::Value;
use tokio::sync::mpsc;

use crate::http;
use crate::jsonrpc::{Message, Unreadable};
pub(crate) use pages::Pages;

/// How many of a server's messages may wait to be read before the server must wait too.
const BACKLOG: usize = 16;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub(crate) struct Source {
    /// The address of a server that speaks streamable HTTP
    #[arg(long, value_name = "URL", group = "source")]
    url: Option<String>,
    /// The environment variable that holds its bearer token
    #[arg(long, value_name = "VARIABLE", conflicts_with = "command")]
    token_env: Option<String>,
    /// The command that starts a server on standard input and output
    #[arg(last = true, value_name = "COMMAND", group = "source")]
    command: Vec<OsString>,
}

/// Where a command's standard error goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stderr {
    Shown,
    /// Its end is part of what [`Upstream::stop`] says.
    Kept,
}

/// What comes from a server.
pub(crate) enum Heard {
    Message(Message),
    /// Output that is no message, such as a banner, and why it is none.
    Noise(String),
    /// The request with this id will get no answer, and why.
    Lost(Value, String),
    /// Nothing more will come, and why.
    Ended(String),
}

/// Sends to a server, in order. `None` closes its input.
#[derive(Clone)]
pub(crate) struct Sender(mpsc::UnboundedSender<Option<Message>>);

/// A server that is running or connected.
pub(crate) struct Upstream {
    pub(crate) sender: Sender,
    kind: Kind,
}

enum Kind {
    Child(child::Child),
    Remote(tokio::task::JoinHandle<()>),
}

impl Source {
    /// It must be called inside [`block_on`].
    pub(crate) fn open(&self, stderr: Stderr) -> Result<(Upstream, mpsc::Receiver<Heard>), String> {
        let ((sender, unsent), (hear, heard)) = (mpsc::unbounded_channel(), mpsc::channel(BACKLOG));
        let kind = match &self.url {
            Some(url) => Kind::Remote(remote::start(url, self.token()?, unsent, hear)?),
            None => Kind::Child(child::Child::start(&self.command, stderr, unsent, hear)?),
        };
        Ok((Upstream { sender: Sender(sender), kind }, heard))
    }

    pub(crate) fn without_token(&self, text: &str) -> String {
        http::without_secret(text, self.token().ok().flatten().as_deref())
    }

    fn token(&self) -> Result<Option<String>, String> {
        // The name is not shown, as it may be the token itself, given by mistake.
        let token = |name| http::secret(name)?.ok_or("the variable that `--token-env` names is not set".to_owned());
        self.token_env.as_deref().map(token).transpose()
    }
}

impl Sender {
    pub(crate) fn send(&self, message: Message) {
        // A server that no longer reads shows as one that has ended.
        let _ = self.0.send(Some(message));
    }
}

impl Upstream {
    /// Ends the process or the session, and gives what there is to say of its end, to follow a cause.
    pub(crate) async fn stop(self) -> String {
        let _ = self.sender.0.send(None);
        match self.kind {
            Kind::Child(child) => tokio::task::spawn_blocking(|| child.ending()).await.unwrap_or_default(),
            Kind::Remote(task) => task.await.map(|()| String::new()).unwrap_or_default(),
        }
    }
}

impl Heard {
    fn all_in(text: &str) -> impl Iterator<Item = Self> + use<> {
        let mut all = Message::all_in(text);
        if all.iter().any(Result::is_err) {
            all = Message::all_in(&loose::as_json(text));
        }
        all.into_iter().map(|read| match read {
            Ok(message) => Self::Message(message),
            Err(Unreadable { id: Some(id), is_response: true, cause }) => {
                Self::Lost(id, format!("its answer cannot be read: {cause}"))
            }
            Err(Unreadable { cause, .. }) => Self::Noise(cause),
        })
    }
}

/// Runs `work` on this thread. It does not wait for threads that are still blocked afterwards.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|cause| cause.to_string())?;
    let done = runtime.block_on(work);
    runtime.shutdown_background();
    done
}

/// Catches the signals that end a process from now on, so that a server can be ended first, and waits for one.
pub(crate) fn interruption() -> Result<impl Future<Output = ()>, String> {
    let is_interrupted = Arc::<AtomicBool>::default();
    #[cfg(unix)]
    for signal in [signal_hook::consts::SIGHUP, signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&is_interrupted)).map_err(|cause| cause.to_string())?;
    }
    Ok(async move {
        while !is_interrupted.load(Ordering::Relaxed) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    })
}

/// Each change under these locks is one step, so a panic elsewhere leaves the data whole.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
