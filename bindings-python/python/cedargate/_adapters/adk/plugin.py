"""Gates the agents of a Google ADK app."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import partial
from typing import Any, NoReturn
from urllib.parse import quote

try:
    from google.adk.plugins import BasePlugin
except ImportError as error:
    raise ImportError("`cedargate.adk` needs Google ADK: run `pip install 'google-adk>=2.10'`") from error
from google.adk.agents import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from ..._calls import Answer, Approvals, Refused, RunningCall, Signals
from ..._gate import Gate
from ..._guard import Guard, OnAsk, PrincipalSource, Run, SessionSource
from ..._native import NOT_RUN
from ..._values import lineage
from ..history import catch_up, screen_supplied
from ..nesting import inherited_by
from . import compat
from .catalog import converted, definition, is_output
from .messages import LiveInput, history, screen, transcript_of

# A plugin that returns a value from one of these keeps it from the plugins after it.
_TEXT_CALLBACKS = ("on_user_message_callback", "after_model_callback")
# These run their tools in another process or framework, where no plugin is called.
_OUTSIDE = {("google", name) for name in ("RemoteA2aAgent", "LangGraphAgent", "ManagedAgent", "AntigravityAgent")}
_SIGNALS: Signals = {compat.NodeInterruptedError: "paused"}


class GatePlugin(BasePlugin):
    """Runs a tool only if the gate allows the call, and otherwise gives the model the reason as `{"error": ...}`.

    `principal` and `session` are values, or functions of a `ReadonlyContext`. With no principal every call is denied.
    With no `session`, the conversation is ADK's session: its app, user and id. `trusted` names the agents, or the
    tools that start them, which may run with no gate.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        principal: PrincipalSource,
        session: SessionSource = None,
        on_ask: OnAsk = None,
        hide_tools: bool = False,
        trusted: Iterable[str] = (),
    ) -> None:
        super().__init__(f"cedargate-{id(gate):x}")
        self._guard = Guard(gate, principal, session, on_ask, hide_tools, trusted, signals=_SIGNALS)
        self._outside: set[str] = set()
        install()

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> None:
        run = await self._open(invocation_context)
        await catch_up(run, history(invocation_context.session.events), is_complete=True)
        vars(invocation_context).setdefault("_cedargate_caught_up", []).append(self)
        await screen(run, "prompt", user_message)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        invocation, plugins = invocation_context, invocation_context.plugin_manager.plugins
        callbacks = [*_TEXT_CALLBACKS, *["on_event_callback"] * bool(invocation.live_request_queue)]
        for plugin in plugins[: plugins.index(self)]:
            replaces = any(getattr(type(plugin), name) is not getattr(BasePlugin, name) for name in callbacks)
            if replaces and not isinstance(plugin, GatePlugin):
                what = f"the prompts and replies that the plugin `{plugin.name}` replaces: list the gate before it"
                self._guard.report_unseen(what)
        if self not in vars(invocation).get("_cedargate_caught_up", ()):
            await catch_up(await self._open(invocation), history(invocation.session.events), is_complete=True)
        if invocation.live_request_queue:
            invocation.live_request_queue = LiveInput(invocation.live_request_queue, partial(self._open, invocation))

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        if isinstance(live := invocation_context.live_request_queue, LiveInput) and live.failures:
            raise live.failures[0]

    async def before_agent_callback(self, *, agent: Any, callback_context: ToolContext) -> types.Content | None:
        if getattr(agent, "code_executor", None):
            self._guard.report_unseen(f"the code that the agent `{agent.name}` executes")
        if fault := self._start_fault(agent):
            try:
                await (await self._open(callback_context.get_invocation_context())).admit(agent.name, {}, fault=fault)
            except Refused as stop:
                return types.ModelContent(str(stop))
        if not _OUTSIDE.isdisjoint(lineage(type(agent))):
            self._outside.add(agent.name)
        return None

    async def before_model_callback(
        self, *, callback_context: ToolContext, llm_request: LlmRequest
    ) -> LlmResponse | None:
        live = compat.invocation_of(callback_context).live_request_queue
        if isinstance(live, LiveInput) and live.has_heard_hidden_text:
            # Any response makes ADK connect afresh, with the screened transcript in the place of the speech.
            live.has_heard_hidden_text = False
            return LlmResponse()
        groups = [group for group in llm_request.config.tools or () if isinstance(group, types.Tool)]
        for name in (name for group in groups for name, value in group if value is not None):
            if name != "function_declarations":
                self._guard.report_unseen(f"`{name}`, which the model's provider runs")
        if self._guard.hides_tools:
            run, tools = await self._open(callback_context.get_invocation_context()), llm_request.tools_dict.values()
            hidden = {tool.name for tool in tools if not is_output(tool) and run.hides(self._name_of(tool))}
            for group in groups:
                shown = [each for each in group.function_declarations or () if each.name not in hidden]
                group.function_declarations = shown or None
            llm_request.config.tools = [group for group in llm_request.config.tools or () if group != types.Tool()]
        return None

    async def after_model_callback(self, *, callback_context: ToolContext, llm_response: LlmResponse) -> None:
        content, agent = llm_response.content, compat.invocation_of(callback_context).agent
        if content and not llm_response.partial and not all(_is_bare_call(part, agent) for part in content.parts or ()):
            await self._screen_reply(callback_context.get_invocation_context(), content)

    async def on_event_callback(self, *, invocation_context: InvocationContext, event: Event) -> None:
        """A live model, and an agent that runs elsewhere, answer without `after_model_callback`."""
        live = invocation_context.live_request_queue
        if event.partial or not (isinstance(live, LiveInput) or event.author in self._outside):
            return
        if spoken := transcript_of(event):
            run, is_users, said = await self._open(invocation_context), event.author == "user", spoken.text
            spoken.text = (await run.screen("prompt" if is_users else "reply", said)).content
            if isinstance(live, LiveInput) and is_users and spoken.finished and spoken.text != said:
                live.has_heard_hidden_text = True
        elif event.content and event.author != "user" and not event.get_function_responses():
            await self._screen_reply(invocation_context, event.content)

    async def _screen_reply(self, invocation: InvocationContext, content: types.Content) -> None:
        run, parts = await self._open(invocation), content.parts or []
        for index, part in enumerate(parts):
            if (call := part.function_call) and call.args and _is_reply(call, invocation.agent):
                if isinstance(kept := (await run.screen("reply", call.args)).content, str):
                    parts[index] = types.Part(text=kept)
                else:
                    call.args = kept
        await screen(run, "reply", content)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        gates, denial = _gates_of(compat.invocation_of(tool_context)), None
        if not _is_call(tool) or self is not gates[0]:  # The first plugin acts for all gates, so that each hears a no.
            return None
        for gate in gates:
            try:
                if await gate._ends_early(tool, tool_args, tool_context):
                    await (await gate._admit(tool, tool_args, tool_context)).pause()
            except Refused as stop:
                denial = denial or {"error": str(stop)}
        if denial:
            vars(tool_context)["_cedargate_judged"] = True
            return denial
        compat.intercept(tool, tool_context, partial(_run_gated, tool, tool_context))
        return None

    async def after_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext, result: Any
    ) -> dict[str, Any] | None:
        """Screen a result that a callback gave in the place of the body's. One plugin does so for all gates."""
        if "_cedargate_judged" in (marks := vars(tool_context)) or not _is_call(tool):
            return None
        invocation = tool_context.get_invocation_context()
        # In a live run ADK itself answers the start of a stream, whose body comes later, and the call that stops one.
        is_stream = tool.name == "stop_streaming" or inspect.isasyncgenfunction(getattr(tool, "func", None))
        if tool_context.actions.requested_tool_confirmations or (is_stream and invocation.live_request_queue):
            return None
        marks["_cedargate_judged"], kept = True, result
        try:
            for gate in _gates_of(invocation):
                run = await gate._open(invocation)
                kept = await screen_supplied(run, gate._name_of(tool), converted(tool, tool_args), kept)
        except Refused as stop:
            return {"error": str(stop)}
        return None if kept is result else kept if isinstance(kept, dict) else {"result": kept}

    async def _ends_early(self, tool: BaseTool, given: dict[str, Any], context: ToolContext) -> bool:
        """Whether ADK would answer the call before its body, though the gate has something to say."""
        if type(tool) is BaseTool:  # an unknown tool
            return True
        if context.tool_confirmation is not None:
            return not context.tool_confirmation.confirmed and _answer(context) is not None
        if self._guard.on_ask or await tool.check_require_confirmation(given, context) is not True:
            return False
        # ADK asks once for a call, so the gate's ask has to stand for the tool's too.
        run = await self._open(context.get_invocation_context())
        return not await run.session.apeek(self._name_of(tool), converted(tool, given))

    async def _run(self, tool: BaseTool, context: ToolContext, body: compat.Body, args: dict[str, Any]) -> Any:
        call = await self._admit(tool, args, context)
        is_converted = isinstance(tool, FunctionTool) and isinstance(call.args, dict)
        async with call:
            result = await body(compat.Converted(call.args) if is_converted else call.args_or(args))
        if context.actions.requested_tool_confirmations or context.actions.requested_auth_configs:
            await call.pause()
            return result
        if inspect.isasyncgen(result):
            return _streamed(call, result)
        return (await call.finish(result, failed=isinstance(result, dict) and bool(result.get("error")))).content

    async def _delegate(self, start: Callable[..., Any], agent: Any, task: types.FunctionCall, context: Any) -> Any:
        """Start a task's agent, or go on with it. That agent talks to the user, so it is not a nested one."""
        run = await self._open(context.get_invocation_context().model_copy(update={"agent": agent}))
        tool = next(tool for tool in agent.tools if isinstance(tool, compat.TaskAgentTool) and tool.name == task.name)
        args = task.args or {}
        call = await run.admit(self._name_of(tool), args, call_id=task.id, fault=self._start_fault(tool.agent))
        try:
            result = await start(agent, task.model_copy(update={"args": call.args_or(args)}), context)
        except BaseException as error:
            await call.fail(error)
            raise
        return (await call.finish(result)).content

    async def _admit(self, tool: BaseTool, given: dict[str, Any], context: ToolContext) -> RunningCall:
        invocation, name, call_id = context.get_invocation_context(), self._name_of(tool), context.function_call_id

        def pause(ask: dict[str, Any]) -> NoReturn:
            context.request_confirmation(hint=ask["reason"], payload=ask)
            context.actions.skip_summarization = True
            raise Refused(f"{NOT_RUN}It waits for approval.")

        # ADK pauses a call once at most, and can resume none in a live run or inside another tool.
        can_resume = not (compat.is_inside_a_tool(invocation) or invocation.live_request_queue)
        can_pause = can_resume and call_id and context.tool_confirmation is None
        approvals = Approvals(pause if can_pause else None, _answer(context))
        fault = self._start_fault(_agent_started_by(tool, given, invocation.agent))
        if not isinstance(tool, FunctionTool) and type(tool) is not BaseTool:
            fault = fault or self._guard.schema_fault(name, definition(tool))
        run = await self._open(invocation)
        return await run.admit(name, converted(tool, given), approvals, call_id=call_id, fault=fault)

    async def _open(self, invocation: InvocationContext) -> Run:
        session = invocation.session
        above: list[tuple[Guard, object]] = []
        agent: Any = invocation.agent
        while (agent := getattr(agent, "parent_agent", None)) is not None:
            above.insert(0, (self._guard, ReadonlyContext(invocation.model_copy(update={"agent": agent}))))
        # Two users may have sessions of the same id.
        conversation = "/".join(quote(part, safe="") for part in (session.app_name, session.user_id, session.id))
        return await self._guard.open(ReadonlyContext(invocation), conversation, above=above)

    def _name_of(self, tool: BaseTool) -> str:
        name = self._guard.name_of(tool, tool.name)
        return self._guard.name_of(getattr(tool, "func", tool), name) if name == tool.name else name

    def _start_fault(self, agent: Any) -> str | None:
        if _OUTSIDE.isdisjoint(lineage(type(agent))):
            return None
        return self._guard.ungated_fault(agent.name, remedy="gate it where it runs")


def install() -> None:
    compat.install(_start_task, _inherited_plugins)


def _inherited_plugins(agent: Any, plugins: list[Any]) -> list[Any]:
    return inherited_by(agent.name, [each for each in plugins if isinstance(each, GatePlugin)], GatePlugin, _SIGNALS)


def _gates_of(invocation: InvocationContext) -> list[GatePlugin]:
    return [plugin for plugin in invocation.plugin_manager.plugins if isinstance(plugin, GatePlugin)]


async def _run_gated(tool: BaseTool, context: ToolContext, args: dict[str, Any], body: compat.Body) -> Any:
    vars(context)["_cedargate_judged"] = True
    for gate in reversed(_gates_of(compat.invocation_of(context))):
        body = partial(gate._run, tool, context, body)
    return await _or_denial(body(args))


async def _start_task(start: Callable[..., Any], agent: Any, task: types.FunctionCall, context: Any) -> Any:
    for gate in reversed(_gates_of(context.get_invocation_context())):
        start = partial(gate._delegate, start)
    return await _or_denial(start(agent, task, context))


async def _or_denial(call: Awaitable[Any]) -> Any:
    try:
        return await call
    except Refused as stop:
        return {"error": str(stop)}


async def _streamed(call: RunningCall, pieces: Any) -> AsyncIterator[Any]:
    """The model gets each piece as it comes, so each is screened. The last is the call's result."""
    last, end = None, object()
    async with contextlib.aclosing(pieces):
        while True:
            async with call:
                piece = await anext(pieces, end)
            if piece is end:
                break
            # An event is a message to the user, which `on_event_callback` screens.
            yield piece if isinstance(piece, Event) else (await call.screen_partial(last := piece)).content
    await call.finish(last)


def _is_call(tool: BaseTool) -> bool:
    """A task is checked where it starts, in `_delegate`."""
    return not (is_output(tool) or isinstance(tool, compat.TaskAgentTool))


def _agent_started_by(tool: BaseTool, args: dict[str, Any], caller: Any) -> Any:
    if tool.name == "transfer_to_agent" and caller is not None:
        return caller.root_agent.find_agent(args.get("agent_name"))
    return tool.agent if isinstance(tool, AgentTool) else None


def _is_reply(call: types.FunctionCall, agent: Any) -> bool:
    """The end of a task that a call started is that call's result."""
    is_own_task = getattr(agent, "mode", None) == "task" and agent.parent_agent is None
    return call.name == "set_model_response" or (call.name == "finish_task" and is_own_task)


def _is_bare_call(part: types.Part, agent: Any) -> bool:
    """Whether a part of a model's response is a call with nothing for the user in it."""
    call = part.function_call
    return call is not None and not (part.text or part.function_response or _is_reply(call, agent))


def _answer(context: ToolContext) -> Answer | None:
    """The confirmation with which a call resumes, if it is the gate that asked. The ask's id is from the session."""
    if (said := context.tool_confirmation) is None:
        return None
    for event in reversed(context.session.events):
        if asked := event.actions.requested_tool_confirmations.get(context.function_call_id or ""):
            ask = asked.payload.get("ask") if isinstance(asked.payload, dict) else None
            return Answer.of(said.confirmed, said.payload, ask) if ask else None
    return None
