"""Gates a LangChain agent, or the `ToolNode` of a graph of your own."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Annotated, Any, TypeAlias

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
except ImportError as error:
    raise ImportError("`cedargate.langchain` needs LangChain: run `pip install 'langchain>=1.4'`") from error
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command
from typing_extensions import NotRequired

from ..._calls import Refused, run_sync
from ..._errors import CedarGateError
from ..._gate import Gate
from ..._guard import UNREAD, Guard, OnAsk, PrincipalSource, Run, SessionSource
from ..._values import as_json
from . import history, nested
from .compat import has_checkpointer, resume_values, task_of
from .graph import SIGNALS, take_approvals, thread_id
from .outputs import record_output
from .state import messages_of, update_for, with_text
from .tools import CallContext, Scope, gated, refusal_message, scope, within

_Result: TypeAlias = ToolMessage | Command[Any]
_Update: TypeAlias = dict[str, Any] | None


class _State(AgentState[Any]):
    # Each middleware's id for the run, which is its session if there is no other. A caller's input cannot set it.
    cedargate_runs: NotRequired[Annotated[dict[str, str], PrivateStateAttr]]


class GateMiddleware(AgentMiddleware[Any, Any]):
    """Runs a tool only if the gate allows the call, and otherwise gives the model the reason as a tool error.

    `principal` and `session` are values, or functions of a `ToolRuntime`. With no principal every call is denied.
    With no `session`, the conversation is LangGraph's `thread_id`, or else the run.
    An agent that a tool starts is gated too, unless `trusted` has its name or that tool's.
    """

    state_schema = _State

    def __init__(
        self,
        gate: Gate,
        *,
        principal: PrincipalSource,
        session: SessionSource = None,
        on_ask: OnAsk = None,
        hide_tools: bool = False,
        trusted: Iterable[str] = (),
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._guard = Guard(gate, principal, session, on_ask, hide_tools, trusted, signals=SIGNALS)
        self._name = name or type(self).__name__ + ("_monitor" if self._guard.monitors else "")
        nested.install()

    @property
    def name(self) -> str:
        """LangChain refuses two middleware of one name. It names a graph's nodes, so each process must agree on it."""
        return self._name

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> _Update:
        return run_sync(self._start(state, runtime, is_async=False))

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> _Update:
        return await self._start(state, runtime, is_async=True)

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        run_sync(self._end(state, runtime, is_async=False))

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        await self._end(state, runtime, is_async=True)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        run = run_sync(self._open(request.state, request.runtime, is_async=False))
        return run_sync(_record_reply(run, request.state, handler(self._shown(run, request))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        run = await self._open(request.state, request.runtime, is_async=True)
        return await _record_reply(run, request.state, await handler(self._shown(run, request)))

    def record_reply(self, state: Any, runtime: Runtime[Any]) -> _Update:
        """A node for a graph of your own, after the model's. It records the reply, and redacts or withholds it."""
        run, messages = run_sync(self._open(state, runtime, is_async=False)), messages_of(state)
        content = run_sync(_reply_content(run, messages[-1]))
        fields = history.mark_for(messages) | ({} if content is messages[-1].content else {"content": content})
        return update_for(state, get_config(), {len(messages) - 1: fields}) if fields else None

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        try:
            request, here = run_sync(self._gated(request, is_async=False))
            held = here.contexts[-1].held
            with within(here), held or contextlib.nullcontext():
                output = handler(request)
            return run_sync(_recorded(here.contexts[-1], request, output))
        except Refused as stop:
            return refusal_message(stop, request.tool_call["name"], request.tool_call["id"] or "")

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        try:
            request, here = await self._gated(request, is_async=True)
            held = here.contexts[-1].held
            async with held or contextlib.nullcontext():
                with within(here):
                    output = await handler(request)
            return await _recorded(here.contexts[-1], request, output)
        except Refused as stop:
            return refusal_message(stop, request.tool_call["name"], request.tool_call["id"] or "")

    async def _open(self, state: Any, runtime: Any, *, is_async: bool, run_id: str | None = None) -> Run:
        if not isinstance(runtime, ToolRuntime):
            # The host's functions get one type, whichever hook calls them.
            shared = ("context", "store", "stream_writer", "execution_info", "server_info")
            parts = {name: getattr(runtime, name) for name in shared}
            runtime = ToolRuntime(state=state, config=get_config(), tool_call_id=None, **parts)
        conversation = thread_id(runtime.config)
        own_id = (run_id or _runs_in(state).get(self.name)) if conversation is None else None
        run = await self._guard.open(runtime, own_id or conversation, is_async=is_async, is_made_up=bool(own_id))
        runtime.config.get("configurable", {}).get(nested.RUNS, {})[self.name] = run
        return run

    async def _start(self, state: Any, runtime: Runtime[Any], *, is_async: bool) -> _Update:
        config, runs = get_config(), _runs_in(state)
        # A graph of the user's own does not keep the run's id, so its prompts go to the session that its calls get.
        is_agent = config["metadata"]["langgraph_node"] == f"{self.name}.before_agent"
        run_id = uuid.uuid4().hex if is_agent else None
        run = await self._open(state, runtime, is_async=is_async, run_id=run_id)
        # On a thread's first run, any earlier turns came from the caller.
        is_complete = has_checkpointer(config) and (self.name in runs or not is_agent)
        changes = await history.screened(run, messages_of(state), is_complete=is_complete)
        update = {"cedargate_runs": {**runs, self.name: run_id}} if is_agent else {}
        return update | update_for(state, config, changes)

    async def _end(self, state: Any, runtime: Runtime[Any], *, is_async: bool) -> None:
        if thread_id(get_config()) is None:
            await (await self._open(state, runtime, is_async=is_async)).end()

    def _shown(self, run: Run, request: ModelRequest[Any]) -> ModelRequest[Any]:
        for tool in request.tools:
            if isinstance(tool, dict) and tool.get("type", "function") != "function":
                self._guard.report_unseen(f"`{tool.get('name', tool['type'])}`, if the model's provider runs it")
            elif isinstance(tool, dict) and not tool.keys() & {"function", "name", "title"}:
                self._guard.report_unseen(f"`{', '.join(tool)}`, if the model's provider runs it")
        if not self._guard.hides_tools:
            return request

        def is_hidden(tool: object) -> bool:
            return isinstance(tool, BaseTool) and run.hides(self._guard.name_of(tool, tool.name))

        return request.override(tools=[tool for tool in request.tools if not is_hidden(tool)])

    async def _gated(self, request: ToolCallRequest, *, is_async: bool) -> tuple[ToolCallRequest, Scope]:
        call, config, state = request.tool_call, request.runtime.config, request.state
        run = await self._open(state, request.runtime, is_async=is_async)
        context, outer = CallContext(run, state), scope.get()
        before = outer.contexts if outer.task == task_of(config) else ()
        # A resumed run and a graph of the user's own may come here with no `before_agent`.
        resumed = call["id"] if resume_values(config) else None
        labels = resumed is not None or self.name not in _runs_in(state)
        try:
            await history.adopt(run, messages_of(state), resumed, is_complete=has_checkpointer(config), labels=labels)
        except CedarGateError:
            context.fault = UNREAD
        if request.tool is not None:
            request = request.override(tool=gated(request.tool, self._guard, context))
        else:
            # There is no body to stand in front of, but a later middleware may act on the call itself.
            context.approvals = before[-1].approvals if before else None
            context.approvals = context.approvals or await take_approvals(run, call["name"], config, state)
            asking = None if self._guard.monitors else context.approvals
            context.held = await run.admit(call["name"], call["args"], asking, call_id=call["id"], fault=context.fault)
            request = request.override(tool_call={**call, "args": context.held.args_or(call["args"])})
        return request, Scope(task_of(config), (*before, context))


async def _recorded(context: CallContext, request: ToolCallRequest, output: _Result) -> _Result:
    """Record an output that did not come from a gated body, such as one from a later middleware's cache."""
    call, running = request.tool_call, context.held
    if not (running or context.was_judged or getattr(output, "status", None) == "error"):
        running = await context.run.admit(context.run.guard.name_of(request.tool, call["name"]), call["args"])
    return await record_output(running, output, call["id"]) if running else output


def _runs_in(state: object) -> dict[str, str]:
    return (state.get("cedargate_runs") if isinstance(state, Mapping) else None) or {}


async def _record_reply(run: Run, state: Any, response: ModelResponse[Any]) -> ModelResponse[Any]:
    output = response.structured_response
    # With a `ToolStrategy` the reply is a call's arguments, which the message that answers it repeats.
    is_call = output is not None and any(isinstance(message, ToolMessage) for message in response.result)
    if is_call and (kept := (await run.screen("reply", output)).content) is not output:
        return ModelResponse([AIMessage(kept if isinstance(kept, str) else as_json(kept))])
    for message in response.result:
        if (content := await _reply_content(run, message)) is not message.content:
            message.content, response.structured_response = content, None
    if response.result and (mark := history.mark_for([*messages_of(state), *response.result])):
        response.result = [*response.result[:-1], response.result[-1].model_copy(update=mark)]
    return response


async def _reply_content(run: Run, message: BaseMessage) -> Any:
    """Record a message of the model's, and give the content that goes on."""
    text = str(message.text) if isinstance(message, AIMessage) else ""
    kept = (await run.screen("reply", text)).content if text else text
    return message.content if kept is text else with_text(message, kept)
