"""Agent Framework's tools: their definitions, and the arguments that their bodies get."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from agent_framework import FunctionTool, RawAgent
from pydantic import BaseModel, ValidationError

from ..._calls import unless_undeclared
from ..._errors import CatalogError
from ..._pydantic import validated_schema
from ..._values import Unreadable, record_keys


def definition(tool: FunctionTool) -> dict[str, Any]:
    schema = validated_schema(tool.name, tool.input_model) if tool.input_model else tool.parameters()
    return {"name": tool.name, "description": tool.description, "inputSchema": schema}


def tools_of(holder: Any) -> list[object]:
    """The function tools of an agent, or of an MCP server. Those that the model's provider runs are left out."""
    if isinstance(holder, RawAgent):
        own = [tool for tool in holder.default_options.get("tools") or () if isinstance(tool, FunctionTool)]
        return [*own, *holder.mcp_tools]
    if not holder.functions:
        raise CatalogError(f"the MCP server `{holder.name}` has listed no tools: make the gate inside its `async with`")
    return list(holder.functions)


def received(tool: FunctionTool, arguments: object, sent: Mapping[str, Any]) -> object:
    """What the body will get, in the shape of the tool's schema. `sent` is what the model wrote.

    Middleware is shown validated arguments, and the framework validates them again only if one has changed them.
    """
    given = arguments.model_dump(exclude_unset=True) if isinstance(arguments, BaseModel) else arguments
    if not isinstance(given, Mapping):
        return Unreadable("they are not an object")
    if tool.input_model is None:
        return {**_defaults(tool, tool.parameters().get("properties", {}), given), **given}
    keys = record_keys(tool.input_model) or {}
    candidates = (_validated(tool.input_model, each) for each in (sent, given))
    model = next((each for each in candidates if each and each.model_dump(exclude_unset=True) == given), None)
    if model is None:
        return Unreadable("they do not fit the tool's parameters")
    args = {keys[name]: value for name, value in _defaults(tool, keys, given).items()}
    args |= model.model_dump(exclude_unset=True, by_alias=True)
    return args if model.model_extra is not None else unless_undeclared(args, sent, keys.values())


def _validated(model: type[BaseModel], args: Mapping[str, Any]) -> BaseModel | None:
    try:
        return model.model_validate(args)
    except (ValidationError, TypeError):
        return None


def _defaults(tool: FunctionTool, declared: Mapping[str, object], given: Mapping[str, Any]) -> dict[str, Any]:
    """An argument that is left out gets the function's own default, whatever the schema says."""
    parameters = inspect.signature(tool.func).parameters.values() if tool.func else ()
    return {
        each.name: each.default
        for each in parameters
        if each.name in declared and each.name not in given and each.default not in (None, each.empty)
    }
