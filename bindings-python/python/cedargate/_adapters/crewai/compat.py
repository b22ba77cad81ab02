"""What the adapter needs of CrewAI beyond its documented hooks: the texts of two outcomes, and its cache's keys."""

from __future__ import annotations

import inspect
import json
from typing import Any

from crewai.agents.agent_executor import AgentExecutor
from crewai.hooks import ToolCallHookContext
from crewai.utilities.agent_utils import execute_single_native_tool_call

from ..patching import require

_ERROR = "Error executing tool: "

require(
    "crewai",
    "crewai.agents.agent_executor:AgentExecutor._execute_single_native_tool_call",
    "crewai.agents.tools_handler:ToolsHandler.cache",
    "crewai.tools.base_tool:BaseTool.current_usage_count",
)
for _runner in (AgentExecutor._execute_single_native_tool_call, execute_single_native_tool_call):
    # With another text, a call that raised would meet a precondition.
    if _ERROR not in inspect.unwrap(_runner).__code__.co_consts:
        raise ImportError(
            f"cedargate cannot tell a failed call in CrewAI's `{_runner.__name__}`: "
            "upgrade cedargate, or install a release that its support table lists"
        )


def is_error(result: object) -> bool:
    """For a native call that raised, a hook gets only this text."""
    return isinstance(result, str) and result.startswith(_ERROR)


def is_used_up(tool: Any) -> bool:
    limit = getattr(tool, "max_usage_count", None)
    return limit is not None and tool.current_usage_count >= limit


def says_used_up(context: ToolCallHookContext) -> bool:
    result = context.raw_tool_result
    return isinstance(result, str) and result.startswith(f"Tool '{context.tool_name}' has reached its")


def forget_cached(context: ToolCallHookContext) -> None:
    """Make the call miss the tool cache. No hook is told of a hit, so rules would read an old result as a new one."""
    cache = getattr(getattr(context.agent, "tools_handler", None), "cache", None)
    key = json.dumps(context.tool_input) if cache and context.tool_input else ""
    if cache and cache.read(tool=context.tool_name, input=key) is not None:
        cache.add(tool=context.tool_name, input=key, output=None)
