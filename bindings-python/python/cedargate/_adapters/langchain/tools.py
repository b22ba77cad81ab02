"""LangChain's tool objects. This needs `langchain_core` alone.

The check sits between a tool's own validation and its body: only there are the arguments final.
"""

from __future__ import annotations

import contextlib
import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForToolRun, CallbackManagerForToolRun
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, Tool
from langchain_core.tools.base import _get_runnable_config_param
from langchain_core.utils.pydantic import get_fields
from pydantic import Field

from ..._calls import Refused, Running, finish, unless_stray
from ..._errors import CatalogError
from ..._guard import Guard, Visit
from ..._pydantic import validated_schema
from ..._tools import lineage
from .graph import approvals, current_runtime, messages_of, thread_id

# What LangChain shows the model for a `Tool` that takes one string.
_ONE_STRING = {"type": "object", "properties": {"__arg1": {"type": "string"}}, "required": ["__arg1"]}
_ENTRY_POINTS = ("invoke", "ainvoke", "run", "arun")


def definition(tool: BaseTool) -> dict[str, Any]:
    schema = _schema(tool)
    schema = schema if isinstance(schema, dict) else validated_schema(tool.name, schema)
    return {"name": tool.name, "description": tool.description, "inputSchema": schema}


@dataclass
class Seat:
    """What the middleware knows of one call. `held` is its admission, if that came before its tool."""

    visit: Visit
    state: object
    held: Running | None = None


def gated(tool: BaseTool, guard: Guard, seat: Seat | None = None) -> BaseTool:
    for cls in type(tool).__mro__:
        if cls is not GatedTool and not cls.__module__.startswith("langchain_core."):
            for method in vars(cls).keys() & _ENTRY_POINTS:
                raise CatalogError(
                    f"`{tool.name}` overrides `{method}`, so the gate cannot see what its body gets: "
                    "move that code to `_run` or `_arun`"
                )
    name = tool.gate_name if isinstance(tool, GatedTool) else guard.name_of(tool, tool.name)
    if not isinstance(tool.args_schema, type):
        # Nothing fills in defaults before the check, so the proven ones have to be the tool's.
        guard.check_schema(name, definition(tool))
    shared = {field: getattr(tool, field) for field in BaseTool.model_fields}
    return GatedTool.model_construct(**shared, inner=tool, guard=guard, gate_name=name, seat=seat)


def refusal_message(reason: object, name: str, tool_call_id: str) -> ToolMessage:
    return ToolMessage(str(reason), name=name, tool_call_id=tool_call_id, status="error")


async def record_output(running: Running, output: Any, call_id: str | None) -> Any:
    """Record what a tool gives the model, which may be in a message or a command. Returns what goes on."""
    if isinstance(output, list) and output and all(_holds_message(each) for each in output):
        outputs = output
    elif _holds_message(output):
        outputs = [output]
    else:
        return (await running.record(output)).content
    messages = [message for each in outputs for message in _messages_in(each)]
    own = next((message for message in messages if call_id in (None, _field(message, "tool_call_id"))), None)
    said = _field(own, "content")
    recorded = await running.record(said, failed=_field(own, "status") == "error")
    if recorded.content is not said:
        content = recorded.content if isinstance(recorded.content, str | list) else str(recorded.content)
        if isinstance(own, dict):
            own.update(content=content, artifact=None)
        elif own is not None:
            own.content, own.artifact = content, None
    return output


def _holds_message(output: object) -> bool:
    return isinstance(output, ToolMessage) or ("langgraph", "Command") in lineage(type(output))


def _messages_in(output: Any) -> list[Any]:
    messages = [output] if isinstance(output, ToolMessage) else messages_of(output.update)
    return [message for message in messages if _field(message, "tool_call_id")]


def _field(message: object, name: str) -> Any:
    return message.get(name) if isinstance(message, dict) else getattr(message, name, None)


@dataclass
class _Call:
    """A call after the tool's own validation."""

    named: dict[str, Any]
    is_positional: bool
    injected: dict[str, Any]
    dropped: list[str]
    id: str | None


class GatedTool(BaseTool):
    """Looks like `inner`, validates as it does, and reaches its body only through the guard."""

    inner: BaseTool = Field(exclude=True, repr=False)
    guard: Guard = Field(exclude=True, repr=False)
    gate_name: str = Field(exclude=True, repr=False)
    seat: Any = Field(exclude=True, repr=False)

    @property
    def args(self) -> dict[str, Any]:
        return self.inner.args

    @property
    def tool_call_schema(self) -> Any:
        return _schema(self.inner)

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return self.inner.get_input_schema(config)

    @property
    def _injected_args_keys(self) -> frozenset[str]:
        return self.inner._injected_args_keys

    @property
    def func(self) -> Callable[..., Any] | None:
        """LangGraph reads what to inject from this function's hints. Calling it goes through the gate."""
        original = getattr(self.inner, "func", None) or getattr(self.inner, "coroutine", None)
        if original is None:
            return None

        def func(**kwargs: Any) -> Any:
            return self.invoke(kwargs)

        func.__annotations__ = typing.get_type_hints(original, include_extras=True)
        return func

    def run(self, *args: Any, tool_call_id: str | None = None, **kwargs: Any) -> Any:
        try:
            return super().run(*args, tool_call_id=tool_call_id, **kwargs)
        except Refused as refusal:
            return str(refusal) if tool_call_id is None else refusal_message(refusal, self.name, tool_call_id)

    async def arun(self, *args: Any, tool_call_id: str | None = None, **kwargs: Any) -> Any:
        try:
            return await super().arun(*args, tool_call_id=tool_call_id, **kwargs)
        except Refused as refusal:
            return str(refusal) if tool_call_id is None else refusal_message(refusal, self.name, tool_call_id)

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        body = self._body()
        args, kwargs = body._to_args_and_kwargs(tool_input, tool_call_id)
        schema = _schema(body)
        declared = list(schema.get("properties", ()) if isinstance(schema, dict) else get_fields(schema))
        fields = get_fields(body.args_schema) if isinstance(body.args_schema, type) else ()
        hidden = {*body._injected_args_keys, *fields}.difference(declared)
        named = dict(zip(declared, args, strict=False)) | {k: v for k, v in kwargs.items() if k not in hidden}
        given = tool_input if isinstance(tool_input, dict) and schema is not _ONE_STRING else ()
        dropped = [str(key) for key in given if key not in named and key not in hidden]
        if args and len(args) != len(named):
            dropped.append("one without a name")
        return (_Call(named, bool(args), {k: v for k, v in kwargs.items() if k in hidden}, dropped, tool_call_id),), {}

    def _run(self, call: _Call, config: RunnableConfig, run_manager: CallbackManagerForToolRun | None = None) -> Any:
        body = self._body()
        with contextlib.ExitStack() as layers:
            calls, args, kwargs = finish(self._admit(call, body._run, config, run_manager, layers))
            output = body._run(*args, **kwargs)
        return finish(self._record(calls, output, call.id))

    async def _arun(
        self, call: _Call, config: RunnableConfig, run_manager: AsyncCallbackManagerForToolRun | None = None
    ) -> Any:
        body = self._body()
        method = body._run if type(body)._arun is BaseTool._arun else body._arun
        async with contextlib.AsyncExitStack() as layers:
            calls, args, kwargs = await self._admit(call, method, config, run_manager, layers)
            output = await body._arun(*args, **kwargs)
        return await self._record(calls, output, call.id)

    def _body(self) -> BaseTool:
        return self.inner._body() if isinstance(self.inner, GatedTool) else self.inner

    async def _admit(
        self,
        call: _Call,
        method: Callable[..., Any],
        config: RunnableConfig,
        run_manager: object,
        layers: contextlib.ExitStack | contextlib.AsyncExitStack,
    ) -> tuple[list[Running], tuple[Any, ...], dict[str, Any]]:
        """Enter the call of each layer's guard, and give those calls with the arguments for the body's `method`."""
        supplied: dict[str, Any] = {}
        if "run_manager" in inspect.signature(method).parameters:
            supplied["run_manager"] = run_manager
        if config_name := _get_runnable_config_param(method):
            supplied[config_name] = config
        # LangChain puts these in the place of any argument of the same name, so the body never gets that one.
        named = {key: value for key, value in call.named.items() if call.is_positional or key not in supplied}
        calls = []
        layer: BaseTool = self
        while isinstance(layer, GatedTool):
            is_async = isinstance(layers, contextlib.AsyncExitStack)
            seat = layer.seat or Seat(
                await layer.guard.visit(current_runtime(), thread_id(config), is_async=is_async), None
            )
            judged = unless_stray(named, call.dropped, ())
            running = await seat.visit.admit(layer.gate_name, judged, approvals(config, seat.state), held=seat.held)
            if isinstance(layers, contextlib.AsyncExitStack):
                await layers.enter_async_context(running)
            else:
                layers.enter_context(running)
            calls.append(running)
            named, layer = running.args_or(named), layer.inner
        if call.is_positional:
            return calls, tuple(named.values()), call.injected | supplied
        return calls, (), named | call.injected | supplied

    async def _record(self, calls: list[Running], output: Any, call_id: str | None) -> Any:
        has_artifact = self.response_format == "content_and_artifact" and isinstance(output, tuple) and len(output) == 2
        for running in reversed(calls):
            if has_artifact:
                content = await record_output(running, output[0], call_id)
                output = output if content is output[0] else (content, None)
            else:
                output = await record_output(running, output, call_id)
        return output


def _schema(tool: BaseTool) -> Any:
    return _ONE_STRING if isinstance(tool, Tool) and not tool.args_schema else tool.tool_call_schema
