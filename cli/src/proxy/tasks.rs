//! Calls that the server runs as tasks, whose results come in answer to later requests.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cedargate::Value;

use super::results::Call;
use super::{Failure, Proxy, apart};
use crate::jsonrpc::{INTERNAL_ERROR, Message, key_of, replaced};
use crate::upstream::locked;

/// The call behind each task, by the task's id.
#[derive(Default)]
pub(super) struct Tasks(Mutex<HashMap<String, Arc<Call>>>);

impl Tasks {
    pub(super) fn insert(&self, id: &str, call: Arc<Call>) {
        locked(&self.0).insert(id.to_owned(), call);
    }

    fn call_of(&self, task: &Value) -> Option<Arc<Call>> {
        locked(&self.0).get(task.get("taskId")?.as_text()?).cloned()
    }
}

impl Proxy {
    /// Answers any of the methods under `tasks/`.
    pub(super) async fn ask_about_task(&self, request: Message) -> Result<Message, Failure> {
        if request.method() == Some("tasks/list") {
            return self.list_tasks(request).await;
        }
        // With no call to it, nothing says which rules screen its result.
        let call = self.tasks.call_of(request.params());
        let call =
            call.ok_or_else(|| Failure::invalid("no call through this run of the proxy has started that task"))?;
        let wants_result = request.method() == Some("tasks/result");
        let response = self.server.request(request)?.await?;
        let screen = move || match response.error() {
            _ if wants_result => Ok(call.ended(response)),
            Some(error) => call.partial(error).map(|shown| response.with("error", shown)),
            None => call.progress(response.result()).map(|shown| response.with("result", shown)),
        };
        apart(screen).await?.map_err(|notice| Failure::Error(INTERNAL_ERROR, key_of(&notice)))
    }

    async fn list_tasks(&self, request: Message) -> Result<Message, Failure> {
        let response = self.server.request(request)?.await?;
        let Some(listed) = response.result().get("tasks").and_then(Value::as_list) else { return Ok(response) };
        let own: Vec<_> = listed.iter().filter_map(|task| Some((self.tasks.call_of(task)?, task.clone()))).collect();
        let shown = apart(move || own.iter().filter_map(|(call, task)| call.progress(task).ok()).collect()).await?;
        let result = replaced(response.result().clone(), "tasks", Some(Value::List(shown)));
        Ok(response.with("result", result))
    }

    /// A notice that cannot be shown is dropped. The client learns the same by asking.
    pub(super) async fn pass_task_notice(self: Arc<Self>, notice: Message) {
        let Some(call) = self.tasks.call_of(notice.params()) else { return };
        let screen = move || call.progress(notice.params()).map(|shown| notice.with("params", shown));
        if let Ok(Ok(notice)) = apart(screen).await {
            self.client.send(&notice);
        }
    }
}
