"""FastMCP. A function is judged once its arguments are validated, and any other tool before it starts."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import inspect
import logging
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import pydantic
from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError, ValidationError
from fastmcp.server.dependencies import get_access_token
from fastmcp.server.providers.addressing import parse_hashed_backend_name
from fastmcp.server.providers.fastmcp_provider import FastMCPProviderTool
from fastmcp.tools import FunctionTool, Tool, ToolResult, function_tool
from fastmcp.tools.base import InputRequiredToolResult
from fastmcp.tools.tool_transform import TransformedTool
from fastmcp.utilities.versions import VersionSpec
from mcp_types import InputRequiredResult
from pydantic_core import SchemaValidator

from ..._calls import Refused
from ..patching import patch, require
from .calls import Call, ServerGuard
from .catalog import definition_of
from .results import Result, model_of, wire_form

_T = TypeVar("_T")
_Args = dict[str, Any]

_WAY_TO_BODY = ("_run", "run", "_run_body")
_RUN_USES = inspect.unwrap(FunctionTool.run).__code__.co_names
_TASK = "its tool may run as a background task, where the gate cannot see it"


class _Function(NamedTuple):
    """The function tool at which a call will arrive, and how its arguments there map to those that the server lists."""

    name: str
    as_listed: Callable[[_Args], _Args]


# The call that is passing through a server's middleware, and the calls that wait for their function's arguments.
_passing: contextvars.ContextVar[tuple[Call, str] | None] = contextvars.ContextVar("cedargate.passing", default=None)
_waiting: contextvars.ContextVar[tuple[tuple[Call, _Function], ...]] = contextvars.ContextVar(
    "cedargate.waiting", default=()
)


def gate_fastmcp(server: FastMCP[Any], guard: ServerGuard) -> None:
    require(
        "fastmcp",
        "fastmcp.tools.function_tool:FunctionTool._run_body",
        "fastmcp.server.providers.fastmcp_provider:FastMCPProviderTool._original_name",
    )
    patch(FunctionTool, "_run_body", _run_body)
    original = server.call_tool

    async def call_tool(
        name: str, arguments: _Args | None = None, *, version: VersionSpec | None = None, run_middleware: bool = True
    ) -> Any:
        given, passing = arguments or {}, _passing.get()
        # FastMCP calls this method again from behind its last middleware.
        if passing and passing[0].guard is guard and passing[1] == name and not run_middleware:
            return await dispatch(passing[0], name, given, version)
        tool = await _find(server, name, version)
        call = Call(guard, tool.name if tool else name, given, get_access_token())
        try:
            if not run_middleware:
                result = await dispatch(call, name, given, version)
            else:
                # Middleware may run a tool that the server lacks, and an extension may hand a task to a worker.
                if tool is None or tool.task_config.supports_tasks():
                    await _admit(call, given, _TASK if tool else None)
                with _set(_passing, (call, name)):
                    result = await original(name, given, version=version)
            wire = _wire_form(result)
        except BaseException as error:
            if call.running and call.running.is_open:
                await call.running.fail(error)
            raise
        other = await call.end(wire)
        return _replaced(result, other) if other else result

    async def dispatch(call: Call, name: str, given: _Args, version: VersionSpec | None) -> Any:
        tool = await _find(server, name, version)
        function = await _function_behind(tool)
        call.definition = definition_of(tool, is_validated=True) if tool else None
        with _set(_passing, None):
            if function:
                with _set(_waiting, (*_waiting.get(), (call, function))):
                    return await original(name, given, version=version, run_middleware=False)
            running = call.running if tool is None else None
            running = running or await _admit(call, call.with_defaults(given))
            async with running:
                return await original(name, running.args_or(given), version=version, run_middleware=False)

    vars(server)["call_tool"] = call_tool


async def _run_body(original: Any, tool: Tool, adapter: Any, is_async: bool, arguments: _Args, **options: Any) -> Any:
    waiting = _waiting.get()
    if not waiting:
        return await original(tool, adapter, is_async, arguments, **options)
    validator, body, aliases = _parts_of(adapter)
    try:
        validated = _validate(validator, arguments, **options)
    except pydantic.ValidationError as error:
        raise ValidationError(str(error), log_level=logging.WARNING) from error
    args = {aliases.get(name, name): value for name, value in validated.items()}
    try:
        async with contextlib.AsyncExitStack() as calls:
            for call, function in waiting:
                fault = None if function.name == tool.name else f"it leads to another tool, `{tool.name}`"
                await calls.enter_async_context(await call.admit(function.as_listed(args), fault))
            with _set(_waiting, ()), _set(_passing, None):
                return await original(tool, _Validated(body), is_async, validated, strict=None)
    except Refused as stop:
        raise _denial(stop) from None


def _validate(validator: Any, arguments: _Args, **options: Any) -> Any:
    """As FastMCP does. Its first releases of version 4 have no function of their own for it."""
    own = getattr(function_tool, "_validate_input", None)
    return own(validator, arguments, **options) if own else validator.validate_python(arguments, **options)


class _Validated(NamedTuple):
    """Stands for the adapter that validates arguments and calls the function, where they are validated already."""

    body: Callable[..., Any]

    def validate_python(self, validated: _Args, strict: object = None) -> Any:
        return self.body(**validated)


@functools.lru_cache(maxsize=4096)
def _parts_of(adapter: pydantic.TypeAdapter[Any]) -> tuple[Any, Callable[..., Any], dict[str, str]]:
    """A function's adapter, taken apart: what validates its arguments, the function, and its parameters' aliases."""
    schema: Any = adapter.core_schema
    call = schema["schema"] if schema["type"] == "definitions" else schema
    collecting: Any = {"type": "call", "arguments_schema": call["arguments_schema"], "function": dict}
    collecting["function_name"] = call["function"].__name__
    parameters = call["arguments_schema"]["arguments_schema"]
    aliases = {each["name"]: alias for each in parameters if (alias := _published(each.get("alias")))}
    return SchemaValidator(collecting if call is schema else schema | {"schema": collecting}), call["function"], aliases


def _published(alias: Any) -> str | None:
    """Of several aliases, a JSON Schema shows the first that is one key."""
    paths = [[alias]] if isinstance(alias, str) else alias or ()
    return next((path[0] for path in paths if isinstance(path, list) and len(path) == 1), None)


async def _find(server: FastMCP[Any], name: str, version: VersionSpec | None) -> Tool | None:
    async with Context(fastmcp=server):
        tool = await server.get_tool(name, version=version)
        hashed = None if tool else parse_hashed_backend_name(name)
        versioned: dict[str, Any] = {"version": version} if version else {}
        return await server.get_tool_by_hash(*hashed, **versioned) if hashed else tool


async def _function_behind(tool: Any) -> _Function | None:
    """Follows mounts and renamings. Any other tool may act on its arguments as they come."""
    if type(tool) is FastMCPProviderTool:
        version = VersionSpec(eq=tool.version) if tool.version else None
        return await _function_behind(await _find(tool._server, tool._original_name or "", version))
    if type(tool) is TransformedTool and tool.fn is tool.forwarding_fn:
        inner = await _function_behind(tool.parent_tool)
        return inner and inner._replace(as_listed=lambda args: _renamed(inner.as_listed(args), tool.transform_args))
    # A subclass that replaces one of these may run its body and never come to `_run_body`.
    is_function = all(getattr(type(tool), name, None) is getattr(FunctionTool, name) for name in _WAY_TO_BODY)
    return _Function(tool.name, dict) if is_function and "_run_body" in _RUN_USES else None


def _renamed(args: _Args, transforms: dict[str, Any]) -> _Args:
    names = {old: each.name for old, each in transforms.items() if isinstance(each.name, str)}
    hidden = {old for old, each in transforms.items() if each.hide}
    return {names.get(name, name): value for name, value in args.items() if name not in hidden}


async def _admit(call: Call, args: _Args, fault: str | None = None) -> Any:
    try:
        return await call.admit(args, fault)
    except Refused as stop:
        raise _denial(stop) from None


def _denial(stop: Refused) -> ToolError:
    return ToolError(str(stop), log_level=logging.INFO)


def _wire_form(result: Any) -> Result:
    if isinstance(result, InputRequiredToolResult):
        return wire_form(result.input_required)
    if not isinstance(result, ToolResult):
        return wire_form(result)
    parts = {"structuredContent": result.structured_content, "_meta": result.meta}
    wire = {"content": [wire_form(block) for block in result.content], "isError": result.is_error}
    return wire | {key: part for key, part in parts.items() if part is not None}


def _replaced(result: Any, other: Result) -> ToolResult:
    model = model_of(other)
    if isinstance(model, InputRequiredResult):
        return InputRequiredToolResult(model)
    if model.is_error:
        return ToolResult(model.content, meta=model.meta, is_error=True)
    changes = {"content": model.content, "structured_content": model.structured_content, "meta": model.meta}
    copied: ToolResult = result.model_copy(update=changes)
    return copied


@contextlib.contextmanager
def _set(variable: contextvars.ContextVar[_T], value: _T) -> Iterator[None]:
    reset = variable.set(value)
    try:
        yield
    finally:
        variable.reset(reset)
