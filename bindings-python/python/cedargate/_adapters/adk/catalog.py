"""ADK's tools and agents: their definitions, and the arguments that their bodies get."""

from __future__ import annotations

import inspect
from typing import Any

from google.adk.agents import SequentialAgent
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.set_model_response_tool import SetModelResponseTool
from google.adk.tools.transfer_to_agent_tool import TransferToAgentTool
from google.adk.workflow import Workflow

from ..._calls import unless_undeclared
from ..._values import Unreadable
from ..read_only import annotated
from .compat import FinishTaskTool, NodeTool, declaration_of, validate


def is_output(tool: object) -> bool:
    """Whether a tool only carries an agent's answer, or ends its turn in a live sequence."""
    is_end_of_turn = getattr(getattr(tool, "func", tool), "__module__", None) == SequentialAgent.__module__
    return is_end_of_turn or isinstance(tool, SetModelResponseTool | FinishTaskTool)


def definition(tool: BaseTool) -> dict[str, Any]:
    declaration = declaration_of(tool)
    schema = declaration and declaration.parameters_json_schema
    if not schema and declaration and declaration.parameters:
        schema = declaration.parameters.json_schema.model_dump(mode="json", by_alias=True, exclude_none=True)
    plain = {"name": tool.name, "description": tool.description, "inputSchema": schema or {"type": "object"}}
    return annotated(plain, getattr(getattr(tool, "raw_mcp_tool", None), "annotations", None))


def tools_of(root: Any) -> list[object]:
    """The tools of an agent and of those below it, but for toolsets, which are listed by awaiting `get_tools`."""
    agents = _agents_under(root)
    tools = [t for agent in agents for t in _own_tools(agent) if not (isinstance(t, BaseToolset) or is_output(t))]
    tools = [tool if isinstance(tool, BaseTool) else FunctionTool(tool) for tool in tools]
    if any(getattr(agent, "sub_agents", ()) for agent in agents):
        tools.append(TransferToAgentTool(agent_names=list(dict.fromkeys(agent.name for agent in agents))))
    # Agents may share a tool. Two that differ under one name are both kept, for the catalog to refuse.
    return list({repr(definition(tool)): tool for tool in tools}.values())


def _own_tools(node: Any) -> list[Any]:
    """Those of an agent, or the one that a workflow's node calls."""
    return [node.tool] if isinstance(getattr(node, "tool", None), BaseTool) else list(getattr(node, "tools", ()))


def _agents_under(root: Any) -> list[Any]:
    """An agent or a workflow, and each agent and node that it can start."""
    found = [root]
    for agent in found:
        below = [*getattr(agent, "sub_agents", ())]
        below += agent.graph.nodes if isinstance(agent, Workflow) and agent.graph else ()
        below += [tool.agent for tool in _own_tools(agent) if isinstance(tool, AgentTool)]
        below += [tool.node for tool in _own_tools(agent) if isinstance(tool, NodeTool)]
        found += [each for each in below if not any(each is known for known in found)]
    return found


def converted(tool: BaseTool, given: dict[str, Any]) -> dict[str, Any] | Unreadable:
    """What the tool's body would get."""
    if not isinstance(tool, FunctionTool):
        return given
    args, errors, parameters = validate(tool, given)
    if errors or parameters is None:
        return Unreadable(errors[0]) if errors else args
    properties = definition(tool)["inputSchema"].get("properties", {})
    declared = {name: p for name, p in parameters.items() if name in properties}
    defaults = {name: p.default for name, p in declared.items() if p.default is not inspect.Parameter.empty}
    return unless_undeclared(defaults | args, given, declared)
