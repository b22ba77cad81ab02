"""The private names of ADK that the adapter uses, and its patches. No patch is made on import."""

# ruff: noqa: E402
from __future__ import annotations

import copy
import functools
from collections.abc import Awaitable, Callable
from typing import Any

from ..._calls import open_calls
from ..patching import patch, require

require(
    "google-adk",
    "google.adk.agents.llm.task._finish_task_tool:FinishTaskTool",
    "google.adk.agents.readonly_context:ReadonlyContext._invocation_context",
    "google.adk.runners:Runner._new_invocation_context",
    "google.adk.tools._node_tool:NodeTool",
    "google.adk.tools.agent_tool:_TaskAgentTool",
    "google.adk.tools.base_tool:BaseTool._get_declaration",
    "google.adk.tools.function_tool:FunctionTool._preprocess_args_with_validation",
    "google.adk.tools.function_tool:FunctionTool._spec",
    "google.adk.workflow._errors:NodeInterruptedError",
    "google.adk.workflow._llm_agent_wrapper:_dispatch_task_fc",
)
from google.adk.agents.llm.task._finish_task_tool import FinishTaskTool
from google.adk.runners import Runner
from google.adk.tools._node_tool import NodeTool
from google.adk.tools.agent_tool import _TaskAgentTool as TaskAgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import _llm_agent_wrapper
from google.adk.workflow._errors import NodeInterruptedError

__all__ = ["FinishTaskTool", "NodeInterruptedError", "NodeTool", "TaskAgentTool"]

Body = Callable[[dict[str, Any]], Awaitable[Any]]


class Converted(dict[str, Any]):
    """Arguments that a `FunctionTool` has converted already. A validator that ran twice could change them."""


def install(start_task: Callable[..., Any], more_plugins: Callable[[Any, list[Any]], list[Any]]) -> None:
    """ADK starts a task without calling any plugin, and a runner inside a tool knows nothing of the outer one's."""

    def new_context(original: Callable[..., Any], runner: Runner, *args: Any, **kwargs: Any) -> Any:
        context = original(runner, *args, **kwargs)
        if not hasattr(context, "_parent_invocation_id"):
            # Before 2.15, ADK does not mark the run that an `AgentTool` starts.
            context._parent_invocation_id = "" if any(open_calls()) else None
        if more := more_plugins(runner.agent, context.plugin_manager.plugins):
            context.plugin_manager = copy.copy(context.plugin_manager)
            context.plugin_manager.plugins = [*more, *context.plugin_manager.plugins]
            context._parent_invocation_id = context._parent_invocation_id or ""
        return context

    patch(_llm_agent_wrapper, "_dispatch_task_fc", start_task)
    patch(Runner, "_new_invocation_context", new_context)


def intercept(tool: BaseTool, context: Any, around: Callable[[dict[str, Any], Body], Awaitable[Any]]) -> None:
    """Send the call that has this context through `around`, just before the tool's body.

    No callback is last: other plugins and the agent's own callbacks may change a call after any plugin.
    """
    vars(context)["_cedargate_call"] = (tool, around)
    if "run_async" in vars(tool):
        patch(tool, "run_async", lambda own, **call: _run(lambda _, **call: own(**call), tool, **call))
    else:
        patch(type(tool), "run_async", _run)
    if isinstance(tool, FunctionTool):
        patch(type(tool), "_preprocess_args_with_validation", _convert)


async def _run(original: Callable[..., Any], tool: BaseTool, *given: Any, **call: Any) -> Any:
    context = call.get("tool_context")
    if getattr(context, "__dict__", {}).get("_cedargate_call", [None])[0] is not tool:
        return await original(tool, *given, **call)
    _, around = vars(context).pop("_cedargate_call")
    body = functools.partial(original, tool, tool_context=context)
    return await around(call["args"], lambda judged: body(args=judged))


def _convert(original: Callable[..., Any], tool: FunctionTool, args: dict[str, Any]) -> Any:
    return (dict(args), []) if isinstance(args, Converted) else original(tool, args)


def validate(tool: FunctionTool, given: dict[str, Any]) -> tuple[dict[str, Any], list[str], Any]:
    """The converted arguments, their errors, and the function's parameters if it has a signature."""
    parameters = tool._spec.signature.parameters if tool._spec.has_signature else None
    return *tool._preprocess_args_with_validation(given), parameters


def declaration_of(tool: BaseTool) -> Any:
    return tool._get_declaration()


def invocation_of(context: Any) -> Any:
    """The invocation itself, to read from. `get_invocation_context` makes a copy each time."""
    return context._invocation_context


def is_inside_a_tool(invocation: Any) -> bool:
    return getattr(invocation, "_parent_invocation_id", None) is not None
