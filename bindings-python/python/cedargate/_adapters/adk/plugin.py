"""Gates the agents of a Google ADK app."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, NoReturn
from urllib.parse import quote

try:
    from google.adk.plugins import BasePlugin
except ImportError as error:
    raise ImportError("`cedargate.adk` needs Google ADK: run `pip install 'google-adk>=2.17.1'`") from error
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.agent_tool import AgentTool, _TaskAgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext
from google.adk.workflow import _llm_agent_wrapper
from google.genai import types

from ..._calls import NOT_RUN, Answer, Approvals, OnAsk, Refused, Running
from ..._gate import Gate
from ..._guard import Guard, PrincipalSource, SessionSource, Visit
from .tools import OUTPUT_TOOLS, Body, Converted, agents_under, converted, definition, intercept

_Start = Callable[[Any, types.FunctionCall, Any], Awaitable[Any]]

# A plugin that returns a value from one of these keeps it from the plugins after it.
_TEXT_CALLBACKS = ("on_user_message_callback", "after_model_callback")


class GatePlugin(BasePlugin):
    """Runs a tool only if the gate allows the call, and otherwise gives the model the reason as `{"error": ...}`.

    `principal` and `session` are values, or functions of a `ReadonlyContext`. With no principal every call is denied.
    With no `session`, the conversation is ADK's session: its app, user and id.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        principal: PrincipalSource,
        session: SessionSource = None,
        on_ask: OnAsk = None,
        hide_tools: bool = False,
    ) -> None:
        super().__init__("cedargate")
        self._guard = Guard(gate, principal, session, on_ask, hide_tools)

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> None:
        if any(part.text or not part.function_response for part in user_message.parts or ()):
            await _rewrite((await self._visit(invocation_context)).prompt, user_message)
        if any(part.function_response for part in user_message.parts or ()):
            await _rewrite_results((await self._visit(invocation_context)).late_result, user_message)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        self._report(invocation_context)
        visit = await self._visit(invocation_context)
        events = invocation_context.session.events
        await visit.adopt(_past_calls(events))
        await visit.earlier_replies(_text_of(each.content) for each in events if each.content and each.author != "user")
        for index, event in enumerate(events):
            is_new = index == len(events) - 1 and event.invocation_id == invocation_context.invocation_id
            if event.content and not is_new:
                await _rewrite_results(visit.earlier_result, content := event.content.model_copy())
                if event.author == "user":
                    await _rewrite(visit.earlier_prompt, content)
                if content.parts is not event.content.parts:
                    events[index] = event.model_copy(update={"content": content})

    async def before_agent_callback(self, *, agent: Any, callback_context: ToolContext) -> None:
        self._report_agents(agent)  # A workflow's run does not show its agents at the start.

    async def before_model_callback(self, *, callback_context: ToolContext, llm_request: LlmRequest) -> None:
        groups = [group for group in llm_request.config.tools or () if isinstance(group, types.Tool)]
        for name in (name for group in groups for name, value in group if value is not None):
            if name != "function_declarations":
                self._guard.report_unseen(f"`{name}`, which the model's provider runs")
        if not self._guard.hides_tools:
            return
        visit = await self._visit(callback_context.get_invocation_context())
        tools = [tool for tool in llm_request.tools_dict.values() if not isinstance(tool, OUTPUT_TOOLS)]
        hidden = {tool.name for tool in tools if visit.hides(self._name_of(tool))}
        for group in groups:
            shown = [each for each in group.function_declarations or () if each.name not in hidden]
            group.function_declarations = shown or None
        llm_request.config.tools = [group for group in llm_request.config.tools or () if group != types.Tool()]

    async def after_model_callback(self, *, callback_context: ToolContext, llm_response: LlmResponse) -> None:
        if llm_response.content and not llm_response.partial:
            invocation, parts = callback_context.get_invocation_context(), llm_response.content.parts or []
            visit = await self._visit(invocation)
            for index, part in enumerate(parts):
                if (call := part.function_call) and _is_reply(call, invocation.agent):
                    if isinstance(kept := await visit.reply(call.args), str):
                        parts[index] = types.Part(text=kept)
                    else:
                        call.args = kept
            await _rewrite(visit.reply, llm_response.content)

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> dict[str, Any] | None:
        if isinstance(tool, (*OUTPUT_TOOLS, _TaskAgentTool)):  # A task is checked where it starts, in `_delegate`.
            return None
        if not await self._ends_early(tool, tool_args, tool_context):
            intercept(tool, tool_context, functools.partial(self._run, tool, tool_context))
            return None
        try:
            await (await self._admit(tool, tool_args, tool_context)).release()
        except Refused as stop:
            return {"error": str(stop)}
        intercept(tool, tool_context, functools.partial(self._run, tool, tool_context))
        return None

    async def _ends_early(self, tool: BaseTool, given: dict[str, Any], context: ToolContext) -> bool:
        """Whether ADK would answer the call before its body, though the gate has something to say."""
        if type(tool) is BaseTool:  # an unknown tool
            return True
        if context.tool_confirmation is not None:
            return not context.tool_confirmation.confirmed and _answer(context) is not None
        if self._guard.on_ask or await tool.check_require_confirmation(given, context) is not True:
            return False
        # ADK asks once for a call, so the gate's ask has to stand for the tool's too.
        visit = await self._visit(context.get_invocation_context())
        return not await visit.session.apeek(self._name_of(tool), converted(tool, given))

    async def _run(self, tool: BaseTool, context: ToolContext, args: dict[str, Any], body: Body) -> Any:
        try:
            running = await self._admit(tool, args, context)
            is_converted = isinstance(tool, FunctionTool) and isinstance(running.args, dict)
            async with running:
                result = await body(Converted(running.args) if is_converted else running.args_or(args))
        except Refused as stop:
            return {"error": str(stop)}
        if context.actions.requested_tool_confirmations or context.actions.requested_auth_configs:
            await running.pause()
            return result
        failed = isinstance(result, dict) and bool(result.get("error"))
        content = (await running.record(result, failed)).content
        # A result that reads as a refusal would be left out when the history is adopted.
        return {"result": content} if _is_refusal(content) else content

    async def _delegate(self, start: _Start, agent: Any, call: types.FunctionCall, context: Any) -> Any:
        """Start a task's agent, or go on with it. That agent talks to the user, so it is not a nested one."""
        visit = await self._visit(context.get_invocation_context().model_copy(update={"agent": agent}))
        tool = next(tool for tool in agent.tools if isinstance(tool, _TaskAgentTool) and tool.name == call.name)
        try:
            running = await visit.admit(self._name_of(tool), call.args or {})
        except Refused as stop:
            return {"error": str(stop)}
        try:
            result = await start(agent, call.model_copy(update={"args": running.args_or(call.args or {})}), context)
        except BaseException as error:
            await running.fail(error)
            raise
        content = (await running.record(result)).content
        return {"result": content} if _is_refusal(content) else content

    async def _admit(self, tool: BaseTool, given: dict[str, Any], context: ToolContext) -> Running:
        invocation, name = context.get_invocation_context(), self._name_of(tool)

        def pause(ask: dict[str, Any]) -> NoReturn:
            context.request_confirmation(hint=ask["reason"], payload=ask)
            context.actions.skip_summarization = True
            raise Refused("It waits for approval.")

        # ADK pauses a call once at most, and cannot resume one inside an `AgentTool`.
        is_nested = getattr(invocation, "_parent_invocation_id", None) is not None
        can_pause = context.function_call_id and context.tool_confirmation is None and not is_nested
        approvals = Approvals(pause if can_pause else None, _answer(context))
        visit = await self._visit(invocation)
        if not isinstance(tool, FunctionTool) and type(tool) is not BaseTool:
            await visit.require_schema(name, given, definition(tool))
        return await visit.admit(name, converted(tool, given), approvals)

    async def _visit(self, invocation: InvocationContext) -> Visit:
        session = invocation.session
        above: list[tuple[Guard, object]] = []
        agent: Any = invocation.agent
        while (agent := getattr(agent, "parent_agent", None)) is not None:
            above.insert(0, (self._guard, ReadonlyContext(invocation.model_copy(update={"agent": agent}))))
        # Two users may have sessions of the same id.
        conversation = "/".join(quote(part, safe="") for part in (session.app_name, session.user_id, session.id))
        return await self._guard.visit(ReadonlyContext(invocation), conversation, above=above)

    def _name_of(self, tool: BaseTool) -> str:
        name = self._guard.name_of(tool, tool.name)
        return self._guard.name_of(getattr(tool, "func", tool), name) if name == tool.name else name

    def _report(self, invocation: InvocationContext) -> None:
        report, plugins = self._guard.report_unseen, invocation.plugin_manager.plugins
        for plugin in plugins[: plugins.index(self)]:
            if any(getattr(type(plugin), name) is not getattr(BasePlugin, name) for name in _TEXT_CALLBACKS):
                report(f"the prompts and replies that the plugin `{plugin.name}` replaces: list the gate before it")
        self._report_agents(invocation.agent)

    def _report_agents(self, root: Any) -> None:
        report = self._guard.report_unseen
        for agent in agents_under(root):
            if getattr(agent, "code_executor", None):
                report(f"the code that the agent `{agent.name}` executes")
            if any(cls.__name__ == "RemoteA2aAgent" for cls in type(agent).__mro__):
                report(f"the tools of the remote agent `{agent.name}`")
            for tool in getattr(agent, "tools", ()):
                if isinstance(tool, AgentTool) and not tool.include_plugins:
                    report(f"the tools of the agent `{tool.name}`, which has `include_plugins=False`")


async def _start_task(agent: Any, call: types.FunctionCall, context: Any) -> Any:
    start: _Start = _adks_start
    for plugin in context.get_invocation_context().plugin_manager.plugins:
        if isinstance(plugin, GatePlugin):
            start = functools.partial(plugin._delegate, start)
    return await start(agent, call, context)


# ADK starts a sub-agent with `mode="task"` straight from the model's message, and calls no plugin.
_adks_start = _llm_agent_wrapper._dispatch_task_fc
vars(_llm_agent_wrapper)["_dispatch_task_fc"] = _start_task


def _is_reply(call: types.FunctionCall, agent: Any) -> bool:
    """The end of a task that a call started is that call's result."""
    is_own_task = getattr(agent, "mode", None) == "task" and agent.parent_agent is None
    return call.name == "set_model_response" or (call.name == "finish_task" and is_own_task)


def _answer(context: ToolContext) -> Answer | None:
    """The confirmation with which a call resumes, if it is the gate that asked. The ask's id is from the session."""
    if (said := context.tool_confirmation) is None:
        return None
    for event in reversed(context.session.events):
        if asked := event.actions.requested_tool_confirmations.get(context.function_call_id or ""):
            ask = asked.payload.get("ask") if isinstance(asked.payload, dict) else None
            return Answer.of(said.confirmed, said.payload, ask) if ask else None
    return None


async def _rewrite(record: Callable[[str], Awaitable[str]], content: types.Content) -> None:
    """Change the text in place: to return other content would keep it from the plugins after this one."""
    parts, text = content.parts or [], _text_of(content)
    if (kept := await record(text)) is not text:
        content.parts = [types.Part(text=kept), *(part for part in parts if not part.text or part.thought)]


async def _rewrite_results(screen: Callable[[str, Any], Awaitable[Any]], content: types.Content) -> None:
    for index, part in enumerate(content.parts or ()):
        if not (result := part.function_response) or not result.response or _is_refusal(result.response):
            continue
        # ADK's own questions are answered in the same form.
        if (name := result.name or "").startswith("adk_request_"):
            continue
        if (kept := await screen(name, result.response)) is not result.response:
            result = result.model_copy(update={"response": kept if isinstance(kept, dict) else {"result": kept}})
            content.parts = list(content.parts or ())
            content.parts[index] = part.model_copy(update={"function_response": result})


def _text_of(content: types.Content) -> str:
    return "\n".join(part.text for part in content.parts or () if part.text and not part.thought)


def _is_refusal(response: object) -> bool:
    return isinstance(response, dict) and str(response.get("error")).startswith(NOT_RUN)


def _past_calls(events: list[Any]) -> Iterator[tuple[str, object]]:
    calls: dict[object, tuple[str, object]] = {}
    for event in events:
        calls |= {call.id: (call.name, call.args or {}) for call in event.get_function_calls()}
        for result in event.get_function_responses():
            waits = result.id in event.actions.requested_tool_confirmations
            if not waits and (call := calls.pop(result.id, None)) and not _is_refusal(result.response):
                yield call
