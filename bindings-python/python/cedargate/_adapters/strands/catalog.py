"""The definitions of Strands' tools."""

from __future__ import annotations

from typing import Any

from strands import Agent
from strands.tools.decorator import DecoratedFunctionTool
from strands.tools.registry import ToolRegistry
from strands.types.tools import AgentTool

from ..._errors import CatalogError
from ..._pydantic import validated_schema
from ..read_only import annotated
from .compat import metadata_of


def definition(tool: AgentTool) -> dict[str, Any]:
    spec = tool.tool_spec
    schema = spec["inputSchema"].get("json", spec["inputSchema"])
    if isinstance(tool, DecoratedFunctionTool):  # whose published schema does not say what may be null
        schema = validated_schema(tool.tool_name, metadata_of(tool).input_model)
    plain = {"name": tool.tool_name, "description": spec.get("description"), "inputSchema": schema}
    return annotated(plain, spec.get("annotations"))


def tools_of(holder: Any) -> list[object]:
    """An agent's tools, with those of its MCP clients and plugins. Or those of a module, as Strands loads it."""
    if isinstance(holder, Agent):
        return list(holder.tool_registry.registry.values())
    try:
        (registry := ToolRegistry()).process_tools([holder])
    except ValueError as error:
        raise CatalogError(str(error)) from error
    return list(registry.registry.values())
