//! `cedargate catalog`

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cedargate::{Catalog, Error, ErrorKind, Result, Value, limits};
use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientJsonRpcMessage, ClientRequest, CustomResult, Implementation,
    ListToolsRequest, PaginatedRequestParams, ProtocolVersion, ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, serve_client_with_lifecycle};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient, ServiceError};
use tokio::sync::{Mutex, mpsc};

use super::Exit;
use crate::console::{Console, counted, inline};
use crate::jsonrpc::{Message, object};
use crate::upstream::{self, Heard, Pages, Sender, Source, Stderr};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The server's name in rules. Without it, `--catalog SERVER=FILE` can give one later
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// The file to write, in the place of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How long the server has to give all its pages
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    source: Source,
}

pub(super) fn run(arguments: &Arguments, console: &mut Console) -> Result<Exit> {
    let refused = |cause| Error::new(ErrorKind::Catalog, cause);
    let tools = upstream::block_on(tools_of(arguments)).map_err(|cause| arguments.source.without_token(&cause));
    let tools = tools.map_err(|cause| refused(format!("cannot list the server's tools: {cause}")))?;

    let listed = object([("tools", Value::List(tools))]);
    let file = arguments.server.iter().fold(listed, |listed, name| object([("servers", object([(&**name, listed)]))]));
    let count = counted(Catalog::from_value(file.clone())?.tools().len(), "tool");
    let Some(path) = &arguments.out else {
        console.json(&file);
        return Ok(Exit::Success);
    };
    let name = inline(path.display());
    let text = serde_json::to_string_pretty(&file).map_err(|cause| refused(cause.to_string()))?;
    let text = if text.len() < limits::CATALOG_BYTES { text } else { file.to_string() };
    std::fs::write(path, text + "\n").map_err(|cause| refused(format!("cannot write `{name}`: {cause}")))?;
    console.say(format_args!("Wrote {count} to {name}"));
    Ok(Exit::Success)
}

async fn tools_of(arguments: &Arguments) -> Result<Vec<Value>, String> {
    let interrupted = upstream::interruption()?;
    let (server, heard) = arguments.source.open(Stderr::Kept)?;
    let wire = Wire { sender: server.sender.clone(), heard: Arc::new(Mutex::new(heard)), failure: Arc::default() };
    let tools = tokio::select! {
        tools = list(&wire) => tools.map_err(|cause| wire.failure.get().cloned().unwrap_or(cause)),
        () = interrupted => Err("interrupted".to_owned()),
        () = tokio::time::sleep(Duration::from_secs(arguments.timeout.into())) => {
            Err(format!("it did not finish in {}; `--timeout` gives it more", counted(arguments.timeout as usize, "second")))
        }
    };
    drop(wire);
    let ending = server.stop().await;
    tools.map_err(|cause| cause + &ending)
}

async fn list(wire: &Wire) -> Result<Vec<Value>, String> {
    let config = ClientConfig::new(ClientCapabilities::default(), Implementation::new("cedargate", cedargate::VERSION));
    let config = config.with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let connect = |lifecycle| serve_client_with_lifecycle(config.clone(), wire.clone(), lifecycle);
    let in_words = |cause| match cause {
        ClientInitializeError::JsonRpcError(error) => answered(&error),
        cause => cause.to_string(),
    };
    // The handshake comes first, as some older servers end on a method that they do not know.
    let client = match connect(ClientLifecycleMode::Initialize).await {
        Err(ClientInitializeError::JsonRpcError(first)) => {
            let client = connect(ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] });
            client
                .await
                .map_err(|cause| format!("{}; and without a handshake, {}", answered(&first), in_words(cause)))?
        }
        client => client.map_err(in_words)?,
    };

    let (mut pages, mut cursor) = (Pages::default(), None);
    loop {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        let page = match client.send_request(ClientRequest::ListToolsRequest(request)).await {
            Ok(ServerResult::CustomResult(CustomResult(serde_json::Value::String(page)))) => page,
            Ok(_) => return Err("its answer has no list of tools".to_owned()),
            Err(ServiceError::McpError(error)) => return Err(answered(&error)),
            Err(cause) => return Err(cause.to_string()),
        };
        cursor = pages.add(&Value::from_json(&page).map_err(|cause| cause.to_string())?, page.len())?;
        if cursor.is_none() {
            return Ok(pages.tools);
        }
    }
}

fn answered(error: &ErrorData) -> String {
    format!("it answered \"{:.300}\"", error.message)
}

/// The server as `rmcp`'s client sees it. A page of tools reaches that as text, so that schemas keep every digit.
#[derive(Clone)]
struct Wire {
    sender: Sender,
    heard: Arc<Mutex<mpsc::Receiver<Heard>>>,
    /// Why it closed.
    failure: Arc<OnceLock<String>>,
}

impl Transport<RoleClient> for Wire {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let read = |text: String| Message::read(&text).map_err(|unreadable| io::Error::other(unreadable.cause));
        let message = serde_json::to_string(&message).map_err(io::Error::from).and_then(read);
        std::future::ready(message.map(|message| self.sender.send(message)))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let cause = loop {
            let message = match self.heard.lock().await.recv().await? {
                Heard::Message(message) => message,
                Heard::Noise(_) => continue,
                Heard::Lost(_, cause) | Heard::Ended(cause) => break cause,
            };
            let page = message.result().get("tools").and(message.id()).map(|id| serde_json::from_str(&id.to_string()));
            let typed = match page {
                Some(id) => id.map(|id| {
                    let page = CustomResult(message.result().to_string().into());
                    ServerJsonRpcMessage::response(ServerResult::CustomResult(page), id)
                }),
                None => serde_json::from_str(message.text()),
            };
            match typed {
                Ok(typed) => return Some(typed),
                Err(_) if message.method().is_some() => {}
                Err(_) => break format!("it answered {:.300}", message.text()),
            }
        };
        let _ = self.failure.set(cause);
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
