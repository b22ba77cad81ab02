"""ADK's tool objects: their definitions, and the place just before their bodies.

No callback is last: other plugins and the agent's own callbacks may change a call after any plugin, and may end
the chain before it sees the result. So the gate stands in for the tool's `run_async`.
"""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from google.adk.agents.llm.task._finish_task_tool import FinishTaskTool
from google.adk.tools._node_tool import NodeTool
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.set_model_response_tool import SetModelResponseTool
from google.adk.tools.transfer_to_agent_tool import TransferToAgentTool

from ..._calls import unless_stray
from ..._values import Unreadable

Body = Callable[[dict[str, Any]], Awaitable[Any]]
# These carry an agent's answer, and do nothing.
OUTPUT_TOOLS = (SetModelResponseTool, FinishTaskTool)


def definition(tool: BaseTool) -> dict[str, Any]:
    declaration = tool._get_declaration()
    schema = declaration and declaration.parameters_json_schema
    if not schema and declaration and declaration.parameters:
        schema = declaration.parameters.json_schema.model_dump(mode="json", by_alias=True, exclude_none=True)
    return {"name": tool.name, "description": tool.description, "inputSchema": schema or {"type": "object"}}


def tools_of(root: Any) -> list[object]:
    """The tools of an agent and of those below it, but for toolsets, which are listed by awaiting `get_tools`."""
    agents = list(agents_under(root))
    tools = [
        tool for agent in agents for tool in own_tools(agent) if not isinstance(tool, (BaseToolset, *OUTPUT_TOOLS))
    ]
    tools = [tool if isinstance(tool, BaseTool) else FunctionTool(tool) for tool in tools]
    if any(getattr(agent, "sub_agents", ()) for agent in agents):
        tools.append(TransferToAgentTool(agent_names=list(dict.fromkeys(agent.name for agent in agents))))
    # Agents may share a tool. Two that differ under one name are both kept, for the catalog to refuse.
    return list({repr(definition(tool)): tool for tool in tools}.values())


def own_tools(node: Any) -> list[Any]:
    """Those of an agent, or the one that a workflow's node calls."""
    return [node.tool] if isinstance(getattr(node, "tool", None), BaseTool) else list(getattr(node, "tools", ()))


def agents_under(agent: Any) -> Iterator[Any]:
    """An agent or a workflow, and each agent and node that it can start."""
    waiting, seen = [agent], set()
    while waiting:
        if id(agent := waiting.pop(0)) not in seen:
            seen.add(id(agent))
            yield agent
            waiting += getattr(agent, "sub_agents", ())
            waiting += getattr(getattr(agent, "graph", None), "nodes", ())
            waiting += [tool.agent for tool in own_tools(agent) if isinstance(tool, AgentTool)]
            waiting += [tool.node for tool in own_tools(agent) if isinstance(tool, NodeTool)]


class Converted(dict[str, Any]):
    """Arguments that a `FunctionTool` has converted already. A validator that ran twice could change them."""


def converted(tool: BaseTool, given: dict[str, Any]) -> dict[str, Any] | Unreadable:
    """What the tool's body would get."""
    if not isinstance(tool, FunctionTool):
        return given
    args, errors = tool._preprocess_args_with_validation(given)
    if errors:
        return Unreadable(errors[0])
    if not tool._spec.has_signature:
        return args
    declared = definition(tool)["inputSchema"].get("properties", {})
    parameters = {name: p for name, p in tool._spec.signature.parameters.items() if name in declared}
    defaults = {name: p.default for name, p in parameters.items() if p.default is not inspect.Parameter.empty}
    return unless_stray(defaults | args, given, parameters)


def intercept(tool: BaseTool, tool_context: Any, around: Callable[[dict[str, Any], Body], Awaitable[Any]]) -> None:
    """Send the call that has this context through `around`. Other uses of the tool stay as they were."""
    vars(tool_context).setdefault("_cedargate", []).append((tool, around))
    if getattr(vars(tool).get("run_async"), "owner", None) is not tool:
        vars(tool)["run_async"] = _Entry(tool)
        if isinstance(tool, FunctionTool):
            vars(tool)["_preprocess_args_with_validation"] = _Conversion(tool)


class _Entry:
    def __init__(self, tool: BaseTool) -> None:
        self.owner = tool
        # A copy of a tool has the entry of its original, which is not its own way to run.
        own = vars(tool).get("run_async")
        self._own: Any = own._own if isinstance(own, _Entry) else own

    async def __call__(self, *, args: dict[str, Any], tool_context: Any) -> Any:
        waiting = getattr(tool_context, "_cedargate", [])
        for index, (tool, around) in enumerate(waiting):
            if tool is self.owner:
                del waiting[index]
                return await around(args, lambda judged: self(args=judged, tool_context=tool_context))
        if self._own:
            return await self._own(args=args, tool_context=tool_context)
        return await type(self.owner).run_async(self.owner, args=args, tool_context=tool_context)


class _Conversion:
    def __init__(self, tool: FunctionTool) -> None:
        self._tool = tool

    def __call__(self, args: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        if isinstance(args, Converted):
            return dict(args), []
        return type(self._tool)._preprocess_args_with_validation(self._tool, args)
