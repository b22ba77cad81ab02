"""Pydantic AI's tools: their definitions, and their arguments in the shape that rules name."""

from __future__ import annotations

from typing import Any

from pydantic_ai import Tool, ToolDefinition
from pydantic_ai.toolsets import FunctionToolset

from ..._pydantic import with_decimals_as_numbers
from ..._values import simplify
from ..read_only import annotated, at


def definition(tool: Tool[Any] | ToolDefinition) -> dict[str, Any]:
    known, function = (tool.tool_def, tool.function_schema) if isinstance(tool, Tool) else (tool, None)
    schema = known.parameters_json_schema
    schema = with_decimals_as_numbers(schema) if validates(function) else schema
    annotations = at(known.metadata, "annotations")
    return annotated({"name": known.name, "description": known.description, "inputSchema": schema}, annotations)


def tools_of(holder: Any) -> list[object]:
    """The function tools and external tools of an agent or a toolset. Other toolsets are listed by awaiting them."""
    tools: list[object] = []
    for toolset in getattr(holder, "toolsets", [holder]):
        tools += toolset.tools.values() if isinstance(toolset, FunctionToolset) else getattr(toolset, "tool_defs", ())
    return tools


def validates(function: object) -> bool:
    return bool(getattr(function, "parameter_fields", None) or getattr(function, "single_arg_name", None))


def published(function: Any, args: dict[str, Any]) -> object:
    """Validated arguments in the shape of the tool's schema, which has aliases and opens a sole model parameter."""
    if function is None:
        return args
    if function.single_arg_name is not None:
        return simplify(args.get(function.single_arg_name))
    aliases = {name: alias for alias, name in function.parameter_names.items()}
    return {aliases.get(name, name): value for name, value in args.items()}


def by_parameter(function: Any, judged: object, given: dict[str, Any]) -> dict[str, Any]:
    """What was judged, as the function takes it."""
    if not isinstance(judged, dict) or (function and function.single_arg_name is not None):
        return given
    names: dict[Any, str] = function.parameter_names if function else {}
    return {str(names.get(key, key)): value for key, value in judged.items()}
