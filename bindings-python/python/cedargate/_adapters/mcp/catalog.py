"""The tools of an MCP server, as it lists them."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

from mcp.server import MCPServer, Server, ServerRequestContext
from mcp_types import LATEST_PROTOCOL_VERSION, ListToolsResult

from ..._errors import CatalogError
from ..._pydantic import with_decimals_as_numbers

Definition = dict[str, Any]


def tools_of(server: Any) -> list[Definition]:
    if isinstance(server, MCPServer):
        return _wait_for(_high_level_tools(server))
    return _wait_for(listed_by(server, _no_request()) if isinstance(server, Server) else _fastmcp_tools(server))


def definition_of(tool: Any, *, is_validated: bool) -> Definition:
    """A registered tool of either high-level server. `is_validated` says that pydantic has read what is judged."""
    hints = tool.annotations.model_dump(by_alias=True, exclude_none=True) if tool.annotations else {}
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": with_decimals_as_numbers(tool.parameters) if is_validated else tool.parameters,
        "outputSchema": tool.output_schema,
        "annotations": hints,
    }


async def listed_by(server: Server[Any], context: ServerRequestContext[Any]) -> list[Definition]:
    """Every page of a low-level server's list."""
    entry = server.get_request_handler("tools/list")
    tools: list[Definition] = []
    cursors: list[str | None] = [None]
    while entry:
        result = await entry.handler(context, entry.params_type.model_validate({"cursor": cursors[-1]}))
        page = ListToolsResult.model_validate(result)
        tools += [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in page.tools]
        if page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return tools


async def _high_level_tools(server: MCPServer[Any]) -> list[Definition]:
    # A subclass may list tools that are not registered, or hide some that are.
    tools = {tool.name: tool.model_dump(mode="json", by_alias=True) for tool in await server.list_tools()}
    tools |= {tool.name: definition_of(tool, is_validated=True) for tool in server._tool_manager.list_tools()}
    return list(tools.values())


async def _fastmcp_tools(server: Any) -> list[Definition]:
    from fastmcp.server.providers import Provider
    from fastmcp.utilities.versions import version_sort_key

    # The server's own list lacks the tools that are disabled or need a token, and the provider's lacks injected ones.
    tools = [*await Provider.list_tools(server), *await server.list_tools(run_middleware=False)]
    newest = {tool.name: tool for tool in sorted(tools, key=version_sort_key)}
    return [definition_of(tool, is_validated=True) for tool in newest.values()]


def _no_request() -> ServerRequestContext[Any]:
    # A real request would start the server's lifespan, which may open its databases.
    return ServerRequestContext(
        session=cast(Any, None), lifespan_context={}, protocol_version=LATEST_PROTOCOL_VERSION, method="tools/list"
    )


def _wait_for(listing: Coroutine[Any, Any, list[Definition]]) -> list[Definition]:
    """The listing runs on a thread of its own, because this one may be running a loop."""
    try:
        with ThreadPoolExecutor(1, "cedargate") as thread:
            return thread.submit(asyncio.run, listing).result()
    except Exception as error:
        raise CatalogError(
            f"the server cannot list its tools outside a request ({error!r}): give the list of its tools in its place"
        ) from error
