"""The OpenAI Agents SDK's tools and handoffs: their definitions, and the arguments that their bodies get."""

from __future__ import annotations

import inspect
import json
from dataclasses import dataclass
from typing import Any

import agents
from agents import Agent, FunctionTool, Handoff, ModelBehaviorError, handoff

from ..._calls import unless_undeclared
from ..._pydantic import with_decimals_as_numbers
from ..._values import Unreadable
from ..patching import once_per_function
from ..read_only import annotated
from .compat import agent_of, annotations_of, prepare_arguments, target_of

_REST = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_HOSTED = (
    agents.CodeInterpreterTool,
    agents.FileSearchTool,
    agents.HostedMCPTool,
    agents.ImageGenerationTool,
    agents.ProgrammaticToolCallingTool,
    agents.ToolSearchTool,
    agents.WebSearchTool,
)


def is_hosted(tool: object) -> bool:
    """Whether the provider runs a tool. A kind that a later SDK adds counts as local."""
    return isinstance(tool, _HOSTED) or (isinstance(tool, agents.ShellTool) and tool.executor is None)


def definition(tool: FunctionTool | Handoff[Any, Any]) -> dict[str, Any]:
    if isinstance(tool, Handoff):
        return {"name": tool.tool_name, "description": tool.tool_description, "inputSchema": tool.input_json_schema}
    is_validated = getattr(tool, "__wrapped__", None) is not None
    schema = with_decimals_as_numbers(tool.params_json_schema) if is_validated else tool.params_json_schema
    return annotated({"name": tool.name, "description": tool.description, "inputSchema": schema}, annotations_of(tool))


def tools_of(root: Agent[Any]) -> list[object]:
    """The tools and handoffs of an agent and of those that it reaches, but for those of MCP servers."""
    tools: list[Any] = []
    found = [root]
    for agent in found:
        functions, handoffs = [t for t in agent.tools if isinstance(t, FunctionTool)], handoffs_of(agent)
        tools += [*functions, *handoffs]
        for reached in (*(agent_of(tool) for tool in functions), *map(target_of, handoffs)):
            if reached is not None and not any(reached is known for known in found):
                found.append(reached)
    # Agents may share a tool. Two that differ under one name are both kept, for the catalog to refuse.
    return list({repr(definition(tool)): tool for tool in tools}.values())


def handoffs_of(agent: Agent[Any]) -> list[Handoff[Any, Any]]:
    return [each if isinstance(each, Handoff) else handoff(each) for each in agent.handoffs]


def parsed(text: str) -> Any:
    """Arguments as JSON. A repeated key is refused, because parsers differ on which one counts."""
    try:
        return json.loads(text or "{}", object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        return Unreadable(f"they are not JSON: {error}")


def _without_repeats(entries: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(entries)) < len(entries):
        raise ValueError("a key is repeated")
    return found


@dataclass
class Arguments:
    """What the gate judges. `prepared` has the SDK's validated values, if the tool has a validator."""

    named: Any
    prepared: Any = None

    @classmethod
    def of(cls, tool: FunctionTool, text: str) -> Arguments:
        given = parsed(text)
        if not isinstance(given, dict) or _takes_rest(getattr(tool, "__wrapped__", None)):
            return cls(given)
        try:
            prepared = prepare_arguments(tool, text)
        except ModelBehaviorError as error:
            return cls(Unreadable(str(error)))
        if prepared is None:
            return cls(given)
        keys, values = tool.params_json_schema.get("properties", {}), [*prepared.args, *prepared.kwargs.values()]
        if len(keys) != len(values):
            return cls(Unreadable("the tool's schema does not list its function's parameters"))
        return cls(unless_undeclared(dict(zip(keys, values, strict=True)), given, keys), prepared)

    def prepared_with(self, judged: object) -> Any:
        if self.prepared is not None and isinstance(judged, dict):
            values, count = list(judged.values()), len(self.prepared.args)
            self.prepared.args = values[:count]
            self.prepared.kwargs = dict(zip(self.prepared.kwargs, values[count:], strict=True))
        return self.prepared


@once_per_function
def _takes_rest(function: Any) -> bool:
    return function is not None and any(p.kind in _REST for p in inspect.signature(function).parameters.values())
