//! `cedargate mcp`

mod drafts;
mod resources;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;

use cedargate::{Prover, Result, limits};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListResourceTemplatesResult,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use super::{Exit, usage};
use drafts::Drafts;

/// The largest catalog and rules, with room for JSON's escapes.
const MESSAGE_BYTES: usize = 2 * (limits::CATALOG_BYTES + limits::RULES_BYTES);

const INSTRUCTIONS: &str = "Write and check rules for an agent's tool calls. Read cedargate://guide first. Then call \
    draft_policy, repair the errors and warnings that it returns, and check each rule's reading, as explain_policy \
    shows it. Call prove_policy, and try calls that must pass and calls that must not with gate_call. A person reviews a draft before it is enforced.";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder that holds the drafts. Nothing is written outside it
    #[arg(long, value_name = "DIR", default_value = ".")]
    dir: PathBuf,
}

pub(super) fn run(arguments: &Arguments, prover: &Prover) -> Result<Exit> {
    let server = Server(Arc::new(Drafts::open(&arguments.dir, prover.clone())?));
    let failed = |cause: &dyn std::fmt::Display| usage(format!("the MCP server stopped: {cause}"));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(|cause| failed(&cause))?;
    let served = runtime.block_on(async {
        let (input, output) = rmcp::transport::stdio();
        match server.serve(AsyncRwTransport::new_server(input, output).with_max_line_length(MESSAGE_BYTES)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|cause| failed(&cause)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(failed(&cause)),
        }
    });
    // Nobody is left to read a proof that is still running.
    runtime.shutdown_background();
    served.map(|()| Exit::Success)
}

struct Server(Arc<Drafts>);

impl Server {
    /// Each request has a thread, so that a slow proof holds up no other.
    async fn apart<T: Send + 'static>(&self, work: impl FnOnce(&Drafts) -> T + Send + 'static) -> Result<T, ErrorData> {
        let drafts = self.0.clone();
        let done = tokio::task::spawn_blocking(move || work(&drafts)).await;
        done.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
            .with_server_info(Implementation::new("cedargate", cedargate::VERSION))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name.clone(), request.arguments.unwrap_or_default());
        let result = match self.apart(move |drafts| tools::call(drafts, &name, arguments.into())).await? {
            Some(Ok(answer)) => CallToolResult::structured(answer),
            Some(Err(error)) => CallToolResult::structured_error(
                json!({"kind": error.kind(), "message": error.to_string(), "diagnostics": error.diagnostics()}),
            ),
            None => return Err(ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None)),
        };
        Ok(result.into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.apart(resources::list).await.map(ListResourcesResult::with_all_items)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(resources::templates()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let contents = self.apart(move |drafts| resources::read(drafts, &request.uri)).await?;
        let contents = contents.map_err(|error| ErrorData::resource_not_found(error.summary(), None))?;
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}
