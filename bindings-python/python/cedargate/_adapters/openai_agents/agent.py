"""Gates an agent of the OpenAI Agents SDK, which has no seam that covers all of an agent's tools."""

from __future__ import annotations

import contextvars
import copy
import dataclasses
import inspect
import json
import weakref
from typing import Any, TypeVar

try:
    from agents import Agent, FunctionTool, Handoff, RunContextWrapper, ToolApprovalItem
except ImportError as error:
    raise ImportError("`cedargate.openai_agents` needs the SDK: run `pip install 'openai-agents>=0.28'`") from error
from agents._tool_identity import get_function_tool_lookup_key_for_tool
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.tool import _DEFAULT_FAILURE_HANDLED_ATTR, _FailureHandlingFunctionToolInvoker
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval, parse_function_tool_arguments

from ..._calls import UNREAD, Answer, Approvals, OnAsk, Refused, Running
from ..._errors import CedarGateError
from ..._gate import Gate
from ..._guard import Guard, PrincipalSource, SessionSource, Visit
from .runs import Notes, RunRecorder, is_refusal, tools_in, visit
from .tools import Arguments, definition, handoffs_of, parsed, target_of

_A = TypeVar("_A", bound=Agent[Any])
_Guards = tuple[Guard, ...]

# The SDK shows an MCP result's `isError` only to the server's extractor, which notes it here for the call.
_mcp_errors: contextvars.ContextVar[list[bool]] = contextvars.ContextVar("cedargate_mcp_errors")


def gate_agent(
    agent: _A,
    gate: Gate,
    *,
    principal: PrincipalSource,
    session: SessionSource = None,
    on_ask: OnAsk = None,
    hide_tools: bool = False,
) -> _A:
    """A copy of `agent`, and of those that it hands off to, whose tools run only if the gate allows the call.

    `principal` and `session` are values, or functions of a `RunContextWrapper`. With no principal every call is
    denied. With no `session`, the conversation is the run.
    """
    gated: _A = _gated(agent, (Guard(gate, principal, session, on_ask, hide_tools),), {})
    return gated


class _Gated:
    """Mixed into an agent's class, which `clone` keeps. An agent's fields may change, so each turn gates them."""

    _guards: _Guards
    _copies: dict[tuple[int, _Guards], tuple[Any, Any]]

    async def get_all_tools(self: Any, run_context: RunContextWrapper[Any]) -> list[Any]:
        _close(self)
        guard, tools = self._guards[-1], await super().get_all_tools(run_context)  # type: ignore[misc]
        for server in self.mcp_servers:
            if not isinstance(server.custom_data_extractor, _ErrorNoter):
                server.custom_data_extractor = _ErrorNoter(server.custom_data_extractor)
        session = await visit(self._guards, run_context) if guard.hides_tools else None
        shown = []
        tools_in(run_context).clear()
        for tool in tools:
            if not isinstance(tool, FunctionTool):
                guard.report_unseen(f"`{tool.name}`, which is no function tool")
                shown.append(tool)
            elif not (session and session.hides(guard.name_of(tool, tool.name))):
                if tool._agent_instance is not None and not isinstance(tool._agent_instance, _Gated):
                    guard.report_unseen(f"the tools of the agent `{tool.name}`: gate it before `as_tool`")
                gated = tools_in(run_context)[tool.name] = _GatedTool(tool, self._guards)
                shown.append(gated.copy())
        return shown


def _gated(agent: Any, guards: _Guards, copies: dict[tuple[int, _Guards], tuple[Any, Any]]) -> Any:
    """`copies` has those made so far, each beside its original, so that handoffs may form a cycle."""
    base = type(agent)
    if isinstance(agent, _Gated):
        guards, base = guards + tuple(each for each in agent._guards if each not in guards), base.__bases__[1]
    if (id(agent), guards) not in copies:
        gated: Any = object.__new__(type(base.__name__, (_Gated, base), {"_guards": guards, "_copies": copies}))
        vars(gated).update(vars(agent), tools=list(agent.tools))
        copies[id(agent), guards] = (agent, gated)
        _close(gated)
    return copies[id(agent), guards][1]


def _close(agent: Any) -> None:
    guards, hooks = agent._guards, agent.hooks
    if not (isinstance(hooks, RunRecorder) and hooks.guards is guards):
        agent.hooks = RunRecorder(guards, hooks.own if isinstance(hooks, RunRecorder) else hooks)
    agent.handoffs = [_gated_handoff(each, agent) for each in handoffs_of(agent)]


def _gated_handoff(given: Handoff[Any, Any], source: Any) -> Handoff[Any, Any]:
    guards = source._guards
    own_guards, original = getattr(given.on_invoke_handoff, "gated", (None, given))
    if own_guards is guards:
        return given
    name = guards[-1].name_of(original, original.tool_name)

    async def invoke(context: RunContextWrapper[Any], text: str) -> Any:
        args = parsed(text)
        running = await (await _caught_up(guards, context, name, args)).admit(name, args)
        Notes(context).add_call(original.tool_name, text)
        async with running:
            target = await original.on_invoke_handoff(context, text)
        await running.record(None)
        return _gated(target, guards, source._copies)

    def explain(context: RunContextWrapper[Any], error: Exception) -> Any:
        if isinstance(error, Refused):
            return str(error)
        if original.failure_error_function is None:
            raise error
        return original.failure_error_function(context, error)

    async def is_enabled(context: RunContextWrapper[Any], agent: Any) -> bool:
        if guards[-1].hides_tools and (await visit(guards, context)).hides(name):
            return False
        enabled = original.is_enabled(context, agent) if callable(original.is_enabled) else original.is_enabled
        return bool(await enabled if inspect.isawaitable(enabled) else enabled)

    vars(invoke)["gated"] = (guards, original)
    gated = dataclasses.replace(
        original, on_invoke_handoff=invoke, failure_error_function=explain, is_enabled=is_enabled
    )
    if (target := target_of(original)) is not None:
        # A saved run finds its agent again by this reference.
        gated._agent_ref = weakref.ref(_gated(target, guards, source._copies))
    return gated


async def _caught_up(guards: _Guards, context: RunContextWrapper[Any], tool: str, args: object) -> Visit:
    """A resumed run comes to its tools before any hook, and perhaps in a process that has not seen it."""
    session = await visit(guards, context)
    try:
        await session.adopt(Notes(context).calls)
    except CedarGateError:
        await session.deny(tool, args, UNREAD)
    return session


class _GatedTool:
    """The check is in the place of the tool's invoker, after its guardrails and hooks."""

    def __init__(self, tool: FunctionTool, guards: _Guards) -> None:
        self._tool = tool
        self._guards = guards
        self._name = guards[-1].name_of(tool, tool.name)

    def copy(self) -> FunctionTool:
        tool, invoker = copy.copy(self._tool), self._tool.on_invoke_tool
        tool.on_invoke_tool = self._invoke
        if isinstance(invoker, _FailureHandlingFunctionToolInvoker):
            # Inside the SDK's handling of exceptions, which would make a failure look like a result.
            tool.on_invoke_tool = type(invoker)(self._invoke, invoker._on_handled_error, function_tool=tool)
        if tool.needs_approval is not False or not (self._guards[-1].on_ask or self._guards[-1].gate._core.monitors):
            tool.needs_approval = self._needs_approval
        return tool

    async def before_approval(self, context: RunContextWrapper[Any], agent: Agent[Any], call: Any) -> None:
        """For empty or malformed arguments the SDK skips `needs_approval` and pauses, so its answer is given here."""
        is_odd = parse_function_tool_arguments(call.arguments) is None
        is_ours = getattr(call, "namespace", None) == self._tool._tool_namespace
        if is_odd and is_ours and not await self._must_pause(context, call.arguments, call.call_id):
            context.approve_tool(_approval_item(self._tool, agent, call))

    async def _needs_approval(self, context: RunContextWrapper[Any], given: dict[str, Any], call_id: str) -> bool:
        return await self._must_pause(context, json.dumps(given), call_id)

    async def _must_pause(self, context: RunContextWrapper[Any], text: str, call_id: str) -> bool:
        own = await evaluate_function_tool_approval(self._tool, context, text, call_id)
        return (not self._guards[-1].on_ask and await self._asks(context, text, call_id)) or own.outcome != "invoke"

    async def _asks(self, context: RunContextWrapper[Any], text: str, call_id: str) -> bool:
        """Open an ask if the call needs one. The SDK can pause only here, before the check that counts."""
        caller = await visit(self._guards, context)
        try:
            await caller.adopt(Notes(context).calls)
        except CedarGateError:
            return False  # The check that counts denies it.
        session, args = caller.session, Arguments.of(self._tool, text).named
        expected = await session.apeek(self._name, args)
        if expected or expected.verdict != "ask":
            return False
        # A run that resumes with some calls unanswered comes here again for those.
        notes, key = Notes(context).texts, f"ask {call_id}"
        if key in notes and notes[key] in [ask.id for ask in await caller.quietly(session._core.pending) or ()]:
            return True
        if decision := await session.acheck(self._name, args):
            await caller.quietly(session.release, decision)
        notes[key] = decision.id
        return decision.verdict == "ask"

    async def _invoke(self, context: ToolContext[Any], text: str) -> Any:
        invoker, errors = self._tool.on_invoke_tool, list[bool]()
        token = _mcp_errors.set(errors)
        try:
            running = await self._admit(context, text)
            async with running:
                result = await getattr(invoker, "_invoke_tool_impl", invoker)(context, text)
        except Refused as stop:
            setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, True)  # An error need not fit the tool's output schema.
            return str(stop)
        finally:
            _mcp_errors.reset(token)
        scope = get_agent_tool_state_scope(context)
        nested = context.tool_call and peek_agent_tool_run_result(context.tool_call, scope_id=scope)
        if nested and nested.interruptions:
            await running.pause()
            return result
        return await _recorded(running, context, result, failed=any(errors))

    async def _admit(self, context: ToolContext[Any], text: str) -> Running:
        args = Arguments.of(self._tool, text)
        caller = await _caught_up(self._guards, context, self._name, args.named)
        if args.prepared is None:
            await caller.require_schema(self._name, args.named, definition(self._tool))
        approved = _is_approved(context, self._tool)
        ask = Notes(context).texts.get(f"ask {context.tool_call_id}")
        approvals = Approvals(answer=Answer(True, ask=ask) if approved else None)
        running = await caller.admit(self._name, args.named, approvals)
        Notes(context).add_call(self._tool.name, text)
        context._function_tool_arguments = args.prepared_with(running.args)
        return running


def _is_approved(context: ToolContext[Any], tool: FunctionTool) -> bool:
    if context.tool_call is None or not isinstance(context.agent, Agent):
        return False
    item = _approval_item(tool, context.agent, context.tool_call)
    where: dict[str, Any] = {"tool_namespace": item.tool_namespace, "tool_lookup_key": item.tool_lookup_key}
    return context.get_approval_status(tool.name, context.tool_call_id, current_invocation=item, **where) is True


def _approval_item(tool: FunctionTool, agent: Agent[Any], call: Any) -> ToolApprovalItem:
    key, namespace = get_function_tool_lookup_key_for_tool(tool), getattr(call, "namespace", None)
    return ToolApprovalItem(agent, call, tool_name=tool.name, tool_namespace=namespace, tool_lookup_key=key)


async def _recorded(running: Running, context: ToolContext[Any], result: Any, *, failed: bool) -> Any:
    # The core reads a list of text blocks as an MCP result, and the SDK hands a single block on bare.
    is_block = isinstance(result, dict) and result.get("type") == "text" and "text" in result
    said = [result] if is_block else result
    recorded = await running.record(said, failed)
    if recorded.content is not said:  # It need not fit the tool's output schema any more.
        setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, True)
    content = result if recorded.content is said else recorded.content
    # A result that reads as a refusal would be left out when the history is adopted.
    return f"The tool said: {content}" if is_refusal(content) else content


class _ErrorNoter:
    def __init__(self, own: Any) -> None:
        self._own = own

    def __call__(self, context: Any) -> Any:
        _mcp_errors.get([]).append(bool(context.is_error))
        return self._own(context) if self._own else None
