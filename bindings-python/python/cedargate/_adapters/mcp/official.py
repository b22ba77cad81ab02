"""The two servers of the official SDK. A call is admitted before the handler of `tools/call`, whichever that is."""

from __future__ import annotations

import contextvars
import copy
import functools
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from mcp import MCPError, UrlElicitationRequiredError
from mcp.server import MCPServer, Server, ServerRequestContext
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from mcp_types import ErrorData

from ..._calls import Refused, RunningCall
from ..._values import record_keys
from ..patching import require
from .calls import Call, ServerGuard
from .catalog import definition_of, listed_by
from .requests import verified_token
from .results import model_of, tool_error, wire_form


@dataclass
class _Admitted:
    """A call on its way from the handler to its body."""

    call: Call
    # What the handler was given, the registered tool, and a copy of that which runs with what was judged.
    given: dict[str, Any]
    tool: Tool | None
    judged: Tool | None
    context: ServerRequestContext[Any]
    # The handlers that have had it. Each may have it once.
    handlers: list[object]
    is_taken: bool = False


_admitted: contextvars.ContextVar[_Admitted | None] = contextvars.ContextVar("cedargate.mcp.admitted", default=None)


def gate_low_level(server: Server[Any], guard: ServerGuard, high: MCPServer[Any] | None = None) -> None:
    require("mcp", "mcp.server:Server.get_request_handler", "mcp.server:Server.middleware")
    find = server.get_request_handler

    async def handle(handler: Callable[..., Awaitable[Any]], context: ServerRequestContext[Any], params: Any) -> Any:
        name, given = params.name, params.arguments or {}
        outer = _waiting(guard, name)
        if outer and outer.given == given and outer.context is context and handler not in outer.handlers:
            # This handler was taken from the gated server, and the one that took its place calls it.
            outer.handlers.append(handler)
            return await handler(context, params)
        call = Call(guard, name, given, verified_token())
        tool = high._tool_manager.get_tool(name) if high else None
        judged = None
        try:
            if tool:
                running, judged = await _admit_validated(call, tool, context)
            else:
                fault = await _look_up(call, server, context)
                running = await call.admit(call.with_defaults(given), fault)
                given = running.args_or(given)
                params = params.model_copy(update={"arguments": given})
        except (Refused, ToolError) as stop:
            return tool_error(stop)
        reset = _admitted.set(_Admitted(call, copy.deepcopy(given), tool, judged, context, [handler]))
        try:
            async with running:
                result = await handler(context, params)
                if isinstance(result, ErrorData):
                    raise MCPError.from_error_data(result)
                wire = wire_form(result)
        except UrlElicitationRequiredError as error:
            # It pauses the call, so no rule has read it as a failure.
            said = wire_form(error.error)
            kept = await running.screen_partial(said)
            if kept.content is said:
                raise
            if kept.withheld:
                return tool_error(kept.content)
            raise MCPError.from_error_data(ErrorData.model_validate(kept.content)) from None
        finally:
            _admitted.reset(reset)
        return await call.end(wire) or result

    def get_request_handler(method: str) -> Any:
        entry = find(method)
        if entry is None or method != "tools/call":
            return entry
        return replace(entry, handler=functools.partial(handle, entry.handler))

    vars(server)["get_request_handler"] = get_request_handler


def gate_high_level(server: MCPServer[Any], guard: ServerGuard) -> None:
    require(
        "mcp",
        "mcp.server:MCPServer._tool_manager",
        "mcp.server.mcpserver.tools:ToolManager.call_tool",
        "mcp.server.mcpserver.utilities.func_metadata:FuncMetadata.validate_arguments",
    )
    manager = server._tool_manager

    async def call_tool(name: str, arguments: dict[str, Any], context: Any, convert_result: bool = False) -> Any:
        tool, outer = manager.get_tool(name), _waiting(guard, name)
        if tool is None:
            raise ToolError(f"Unknown tool: {name}")
        if outer and (admitted := outer.call.running):
            outer.is_taken = True
            if outer.judged and outer.tool is tool and outer.given == arguments:
                return await outer.judged.run(arguments, context, convert_result)
            # The call was changed on its way here, so it is judged anew.
            await admitted.pause()
        call = Call(guard, name, arguments, verified_token())
        try:
            running, judged = await _admit_validated(call, tool, context)
        except Refused as stop:
            raise ToolError(str(stop)) from None
        async with running:
            result = await judged.run(arguments, context, convert_result=True)
        other = await call.end(wire_form(result))
        return model_of(other) if other else result

    vars(manager)["call_tool"] = call_tool
    gate_low_level(server._lowlevel_server, guard, server)


def _waiting(guard: ServerGuard, name: str) -> _Admitted | None:
    found = _admitted.get()
    is_own = found and found.call.guard is guard and found.call.name == name and not found.is_taken
    return found if found and is_own and found.call.running and found.call.running.is_open else None


async def _admit_validated(call: Call, tool: Tool, context: Any) -> tuple[RunningCall, Tool]:
    """Also gives a copy of the tool that runs with what was judged. Raises `Refused`, or the SDK's `ToolError`."""
    call.definition = definition_of(tool, is_validated=True)
    try:
        args = tool.fn_metadata.validate_arguments(call.given)
    except Exception as error:
        await _validating(tool, functools.partial(_raise, error)).run(call.given, context)
        raise
    # A parameter may have one name in the function and another in the schema.
    model = tool.fn_metadata.arg_model
    listed = {model.model_fields[field].alias or field: key for field, key in (record_keys(model) or {}).items()}
    running = await call.admit({listed.get(name, name): value for name, value in args.items()})
    return running, _validating(tool, lambda _: args)


def _raise(error: Exception, arguments: object) -> None:
    raise error


def _validating(tool: Tool, validate: Callable[[dict[str, Any]], object]) -> Tool:
    """A copy that does not validate again, since a validator or a default's factory may then give another value."""
    metadata = copy.copy(tool.fn_metadata)
    vars(metadata)["validate_arguments"] = validate
    return tool.model_copy(update={"fn_metadata": metadata})


async def _look_up(call: Call, server: Server[Any], context: ServerRequestContext[Any]) -> str | None:
    """Find the tool's schemas as they are now, and give the call's fault if they cannot be had."""
    try:
        tools = await listed_by(server, replace(context, method="tools/list", params=None))
    except Exception:
        logging.getLogger("cedargate").exception("the server cannot list its tools, so calls are denied")
        return "the server cannot list its tools"
    call.definition = next((tool for tool in tools if tool["name"] == call.name), None)
    return None
