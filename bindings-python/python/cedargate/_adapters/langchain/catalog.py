"""LangChain's tools, as entries of a catalog."""

from __future__ import annotations

from typing import Any

from langchain_core.tools import BaseTool, Tool

from ..._pydantic import validated_schema
from ..read_only import annotated, at

# What LangChain shows the model for a `Tool` that takes one string.
ONE_STRING = {"type": "object", "properties": {"__arg1": {"type": "string"}}, "required": ["__arg1"]}


def definition(tool: BaseTool) -> dict[str, Any]:
    schema = schema_of(tool)
    schema = schema if isinstance(schema, dict) else validated_schema(tool.name, schema)
    # LangChain nests an MCP tool's annotations in its metadata, and `langchain-mcp-adapters` puts them at the top.
    annotations = at(tool.metadata, "mcp", "tool", "annotations") or tool.metadata
    return annotated({"name": tool.name, "description": tool.description, "inputSchema": schema}, annotations)


def tools_of(graph: Any) -> list[object]:
    """The tools of a compiled graph's `ToolNode`s. An agent's include those of its middleware."""
    return [tool for node in graph.nodes.values() for tool in getattr(node.bound, "tools_by_name", {}).values()]


def schema_of(tool: BaseTool) -> Any:
    return ONE_STRING if isinstance(tool, Tool) and not tool.args_schema else tool.tool_call_schema
