"""Gates an MCP server of the official SDK, high-level or low-level, or of FastMCP."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

try:
    from mcp import UrlElicitationRequiredError
    from mcp.server import MCPServer, Server
except ImportError as error:
    raise ImportError("`cedargate.mcp` needs version 2 of the SDK: run `pip install 'cedargate[mcp]'`") from error

from ._adapters.mcp.calls import ServerGuard
from ._adapters.mcp.official import gate_high_level, gate_low_level
from ._calls import Signals
from ._gate import Gate
from ._native import Principal
from ._values import lineage

__all__ = ["gate_server"]

_Server = TypeVar("_Server")


def gate_server(
    server: _Server,
    gate: Gate,
    *,
    principal: Principal | Callable[[Any], Principal | None] | None,
    session: str | Callable[[Any], str | None] | None = None,
    name: str | None = None,
) -> _Server:
    """Put the gate in front of every tool that the server has or will have. It changes `server`, and returns it.

    `principal` and `session` are values, or functions of the request's verified `AccessToken`. With a function, a call
    that has no token is denied. With no `session`, each principal has one. `name` is the server's name in a catalog
    of several.
    """
    if not isinstance(gate, Gate):
        raise TypeError(f"`gate` is a Gate, not {type(gate).__name__}")
    given: Any = server
    is_fastmcp = ("fastmcp", "FastMCP") in lineage(type(server))
    if not (is_fastmcp or isinstance(server, MCPServer | Server)):
        raise TypeError(f"`server` is an MCPServer, a low-level Server or a FastMCP, not {type(server).__name__}")
    low = given._mcp_server if is_fastmcp else given._lowlevel_server if isinstance(server, MCPServer) else given
    if any(isinstance(getattr(each, "__self__", None), ServerGuard) for each in low.middleware):
        raise ValueError("this server has a gate already: to change its rules, call `gate.reload`")
    # The official servers have the client open a URL and call again. FastMCP reports that as any other failure.
    signals: Signals = {} if is_fastmcp else {UrlElicitationRequiredError: "paused"}
    guard = ServerGuard(gate, principal, session, name, signals)
    if is_fastmcp:
        from ._adapters.mcp.fastmcp import gate_fastmcp

        gate_fastmcp(given, guard)
    elif isinstance(server, MCPServer):
        gate_high_level(server, guard)
    else:
        gate_low_level(low, guard)
    low.middleware.insert(0, guard.middleware)
    return server
