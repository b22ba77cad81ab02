"""Functions that an MCP server has as its tools. The SDKs keep no list of those, so they are looked for in memory."""

from __future__ import annotations

import gc
import inspect
import sys
from collections.abc import Callable
from typing import Any

from ..._errors import CatalogError


def refuse_served(function: Callable[..., Any], name: str) -> None:
    """A server keeps the function that it was given, so a gated copy would guard nothing."""
    if hasattr(function, "__fastmcp__") or _is_tool_of_sdk(function, name):
        raise CatalogError(
            f"`{name}` is a tool of an MCP server already, which would go on calling it with no gate: "
            "use `cedargate.mcp.gate_server`. To gate it for another caller, wrap it before the server gets it"
        )


def tool_error_class(wrapper: Callable[..., Any], name: str) -> type[Exception] | None:
    """What a gated function must raise if it is an MCP server's tool, where a returned text would read as a success."""
    if _is_tool_of_sdk(wrapper, name):
        return _loaded("mcp.server.mcpserver.exceptions", "ToolError")  # type: ignore[no-any-return]
    request = _loaded("fastmcp.server.context", "_current_context")
    if request and request.get() and _has_tool(_loaded("fastmcp.tools.function_tool", "FunctionTool"), wrapper):
        return _loaded("fastmcp.exceptions", "ToolError")  # type: ignore[no-any-return]
    return None


def _is_tool_of_sdk(function: Callable[..., Any], name: str) -> bool:
    # The SDK names a class after each tool's function, which spares all other functions the search.
    base = _loaded("mcp.server.mcpserver.utilities.func_metadata", "ArgModelBase")
    is_named = base and any(model.__name__ == f"{name}Arguments" for model in base.__subclasses__())
    return bool(is_named) and _has_tool(_loaded("mcp.server.mcpserver.tools.base", "Tool"), function)


def _has_tool(cls: type, function: Callable[..., Any]) -> bool:
    classes = [cls]
    for each in classes:
        classes += each.__subclasses__()
    # An object refers to its class, and this search runs no Python code for the objects that do not.
    bodies = (vars(each).get("fn") for each in gc.get_referrers(*classes) if type(each) in classes)
    return any(inspect.unwrap(body, stop=lambda inner: inner == function) == function for body in bodies if body)


def _loaded(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, None)
