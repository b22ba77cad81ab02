"""The private names of the OpenAI Agents SDK that the adapter uses, and its patches. No patch is made on import."""

# ruff: noqa: E402
from __future__ import annotations

import contextlib
import contextvars
import copy
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..patching import patch, require

require(
    "openai-agents",
    "agents._tool_identity:get_function_tool_lookup_key_for_tool",
    "agents.agent_tool_state:get_agent_tool_state_scope",
    "agents.agent_tool_state:peek_agent_tool_run_result",
    "agents.handoffs:Handoff._agent_ref",
    "agents.handoffs:Handoff.failure_error_function",
    "agents.mcp.util:MCPUtil._extract_custom_data",
    "agents.run:AgentRunner.run",
    "agents.run:AgentRunner.run_streamed",
    "agents.run_context:RunContextWrapper._approvals",
    "agents.run_context:_ApprovalRecord",
    "agents.run_state:RunState._context",
    "agents.run_state:RunState._current_agent",
    "agents.tool:FunctionTool._agent_instance",
    "agents.tool:FunctionTool._tool_namespace",
    "agents.tool:_DEFAULT_FAILURE_HANDLED_ATTR",
    "agents.tool:_FailureHandlingFunctionToolInvoker._invoke_tool_impl",
    "agents.tool:_FailureHandlingFunctionToolInvoker._on_handled_error",
    "agents.tool:_FailureHandlingFunctionToolInvoker.prepare_arguments",
    "agents.tool_context:ToolContext._function_tool_arguments",
    "agents.util._approvals:evaluate_function_tool_approval",
    "agents.util._approvals:parse_function_tool_arguments",
)
from agents import FunctionTool, Handoff, RunState, ToolApprovalItem
from agents._tool_identity import get_function_tool_lookup_key_for_tool
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.mcp.util import MCPUtil
from agents.run import AgentRunner
from agents.run_context import _ApprovalRecord
from agents.tool import _DEFAULT_FAILURE_HANDLED_ATTR, _FailureHandlingFunctionToolInvoker
from agents.util._approvals import evaluate_function_tool_approval, parse_function_tool_arguments


class Origin(NamedTuple):
    """Where a run's history comes from. No hook is shown the options that say so."""

    # Whether it is from an SDK `Session` alone, which keeps every tool call.
    is_whole_session: bool = False
    previous_response_id: str | None = None
    conversation_id: str | None = None


_NOTES = "cedargate notes"
_APPROVERS = "cedargate approvers"

origin = contextvars.ContextVar("cedargate_origin", default=Origin())  # noqa: B039
# Those of the outermost state that resumes, which also serve the agents that it uses as tools.
resumed_approvers: contextvars.ContextVar[dict[str, str]] = contextvars.ContextVar("cedargate_approvers")
_mcp_errors: contextvars.ContextVar[list[bool]] = contextvars.ContextVar("cedargate_mcp_errors")


def install(agent_to_run: Callable[[Any, Any], Any]) -> None:
    """`agent_to_run` gets the agent that a run starts with, and the one that it resumes with or `None`."""

    @contextlib.contextmanager
    def starting(agent: Any, given: Any, options: dict[str, Any]) -> Iterator[Any]:
        is_prompt = isinstance(given, str) or (isinstance(given, list) and all(map(_is_prompt, given)))
        is_whole = is_prompt and _keeps_all(options.get("session"), options.get("run_config"))
        token = origin.set(Origin(is_whole, options.get("previous_response_id"), options.get("conversation_id")))
        # They are taken out of the state, or a later pause would save them and renew their approvals.
        own = _take_approvers(given) if isinstance(given, RunState) else {}
        named = resumed_approvers.set(resumed_approvers.get({}) | own)
        try:
            yield agent_to_run(agent, given._current_agent if isinstance(given, RunState) else None)
        finally:
            resumed_approvers.reset(named)
            origin.reset(token)

    async def run(original: Any, runner: Any, starting_agent: Any, input: Any, **options: Any) -> Any:
        with starting(starting_agent, input, options) as agent:
            return await original(runner, agent, input, **options)

    def run_streamed(original: Any, runner: Any, starting_agent: Any, input: Any, **options: Any) -> Any:
        with starting(starting_agent, input, options) as agent:
            return original(runner, agent, input, **options)

    def note_error(original: Any, *_: Any, **call: Any) -> Any:
        # This is the only place where the SDK shows an MCP result's error flag.
        flag = "is_error" if hasattr(call["result"], "is_error") else "isError"
        _mcp_errors.get([]).append(getattr(call["result"], flag, False) is True)
        return original(**call)

    patch(AgentRunner, "run", run)
    patch(AgentRunner, "run_streamed", run_streamed)
    patch(MCPUtil, "_extract_custom_data", note_error)


def _keeps_all(session: Any, config: Any) -> bool:
    """Whether a `Session` gives the run all of its items. A limit or a callback may leave calls out."""

    def option(holder: Any, name: str) -> Any:
        return holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)

    has_limit = any(option(option(each, "session_settings"), "limit") is not None for each in (session, config))
    return session is not None and not (has_limit or option(config, "session_input_callback"))


def _is_prompt(item: object) -> bool:
    return isinstance(item, dict) and item.get("role") in ("user", "system", "developer")


async def run_body(tool: FunctionTool, context: Any, text: str, prepared: Any) -> tuple[Any, bool]:
    """The tool's result and whether it is an MCP error. The SDK would turn an exception into a result."""
    context._function_tool_arguments = prepared
    token = _mcp_errors.set(errors := list[bool]())
    try:
        return await getattr(tool.on_invoke_tool, "_invoke_tool_impl", tool.on_invoke_tool)(context, text), any(errors)
    finally:
        _mcp_errors.reset(token)


def with_invoker(tool: FunctionTool, invoke: Any) -> FunctionTool:
    """A copy of a tool that runs `invoke` inside the SDK's handling of exceptions."""
    # The SDK's own copy rebuilds the schema, which is too slow to do for every tool on every turn.
    if type(tool) is FunctionTool:
        other = object.__new__(FunctionTool)
        vars(other).update(vars(tool))
    else:
        other = copy.copy(tool)
    own = tool.on_invoke_tool
    is_handled = isinstance(own, _FailureHandlingFunctionToolInvoker)
    other.on_invoke_tool = type(own)(invoke, own._on_handled_error, function_tool=other) if is_handled else invoke  # type: ignore
    return other


def prepare_arguments(tool: FunctionTool, text: str) -> Any:
    """The SDK's validated values, or `None` if the tool has no validator."""
    prepare = getattr(tool.on_invoke_tool, "prepare_arguments", None)
    if prepare is None:
        return None
    marks = getattr(getattr(tool.on_invoke_tool, "_invoke_tool_impl", None), "__dict__", {})
    if "_cedargate_validate" not in marks:
        # That is made for approvals, and is empty where validation has code of the user's. Its owner is not.
        if (probe := prepare(text, tool.name)) is None:
            return None
        marks["_cedargate_validate"] = probe.owner
    return marks["_cedargate_validate"](text, tool.name)


def skip_output_schema(context: Any) -> None:
    setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, True)


def has_paused_agent(context: Any) -> bool:
    scope = get_agent_tool_state_scope(context)
    nested = context.tool_call and peek_agent_tool_run_result(context.tool_call, scope_id=scope)
    return bool(nested and nested.interruptions)


async def needs_own_approval(tool: FunctionTool, context: Any, text: str, call_id: str) -> bool:
    return (await evaluate_function_tool_approval(tool, context, text, call_id)).outcome != "invoke"


def skips_needs_approval(tool: FunctionTool, call: Any) -> bool:
    """For empty or malformed arguments the SDK pauses without asking the tool."""
    is_ours = getattr(call, "namespace", None) == tool._tool_namespace
    return is_ours and parse_function_tool_arguments(call.arguments) is None


def approval_item(tool: FunctionTool, agent: Any, call: Any) -> ToolApprovalItem:
    key, namespace = get_function_tool_lookup_key_for_tool(tool), getattr(call, "namespace", None)
    return ToolApprovalItem(agent, call, tool_name=tool.name, tool_namespace=namespace, tool_lookup_key=key)


def notes_of(context: Any) -> dict[str, str]:
    """The gate's notes on a run, which are empty before its first turn and after its end.

    A run's approvals reach every hook and tool, and are all that a `RunState` restores whatever context it is given.
    So the notes are an entry there, which decides nothing. No tool has a space in its name.
    """
    if _NOTES not in context._approvals:
        context._approvals[_NOTES] = _ApprovalRecord()
    notes: dict[str, str] = context._approvals[_NOTES].rejection_messages
    return notes


def has_answers(context: Any) -> bool:
    """Whether any call of the run has been approved or rejected."""
    return bool(context._approvals.keys() - {_NOTES})


def approvers_of(state: Any) -> dict[str, str]:
    """The people who approve each call, as JSON by the call's id. They are kept as the notes are."""
    people: dict[str, str] = state._context._approvals.setdefault(_APPROVERS, _ApprovalRecord()).rejection_messages
    return people


def _take_approvers(state: Any) -> dict[str, str]:
    record = state._context._approvals.pop(_APPROVERS, None) if state._context else None
    return record.rejection_messages if record else {}


def annotations_of(tool: FunctionTool) -> object:
    """The annotations of an MCP server's tool, where the SDK keeps them."""
    return getattr(tool, "_mcp_annotations", None)


def agent_of(tool: object) -> Any:
    return getattr(tool, "_agent_instance", None)


def target_of(handoff: Handoff[Any, Any]) -> Any:
    return handoff._agent_ref() if handoff._agent_ref else None


def point_at(holder: FunctionTool | Handoff[Any, Any], agent: Any) -> None:
    """A saved run finds its agents again by these references."""
    if isinstance(holder, Handoff):
        holder._agent_ref = weakref.ref(agent)
    else:
        holder._agent_instance = agent
