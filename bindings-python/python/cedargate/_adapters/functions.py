"""Typed functions as tools."""

from __future__ import annotations

import functools
import inspect
import types
import typing
from collections.abc import Awaitable, Callable
from inspect import Parameter
from typing import Any

from .._calls import Refused, Running, finish
from .._errors import CatalogError
from .._guard import Guard
from .._hints import arguments_schema
from .._tools import lineage
from .._values import Unreadable

# Types and marks of the parameters that a framework fills in, and that the model never sees.
_CONTEXTS = {
    ("langchain_core", "_DirectlyInjectedToolArg"),
    ("strands", "ToolContext"),
    ("google", "ReadonlyContext"),
    ("agents", "RunContextWrapper"),
    ("pydantic_ai", "RunContext"),
}
_INJECTED = _CONTEXTS | {("langchain_core", "InjectedToolArg"), ("langchain_core", "RunnableConfig")}


def definition(function: Callable[..., Any]) -> dict[str, Any]:
    tool = _Function(function)
    fields = {
        name: (tool.hints.get(name, Any), parameter.default)
        for name, parameter in tool.signature.parameters.items()
        if name not in tool.injected and name != tool.rest
    }
    try:
        schema = arguments_schema(fields)
    except NameError as error:
        raise CatalogError(f"the type hints of `{tool.name}` cannot be read: {error}") from error
    if tool.rest:
        schema["additionalProperties"] = True
    return {"name": tool.name, "description": inspect.getdoc(tool.source), "inputSchema": schema}


def gated(function: Callable[..., Any], guard: Guard) -> Callable[..., Any]:
    tool = _Function(function)
    if inspect.isgeneratorfunction(tool.source) or inspect.isasyncgenfunction(tool.source):
        raise CatalogError(f"`{tool.name}` is a generator, and only a function that returns its result can be wrapped")
    name = guard.name_of(function, tool.name)

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            running, args, kwargs = finish(tool.admit(guard, name, args, kwargs, is_async=False))
            with running:
                result = function(*args, **kwargs)
        except Refused as stop:
            return str(stop)
        return record_later(running, result) if inspect.iscoroutine(result) else finish(running.record(result)).content

    async def acall(*args: Any, **kwargs: Any) -> Any:
        try:
            running, args, kwargs = await tool.admit(guard, name, args, kwargs, is_async=True)
        except Refused as stop:
            return str(stop)

        async def body() -> Any:
            return await function(*args, **kwargs)

        return await record_later(running, body())

    async def record_later(running: Running, body: Awaitable[Any]) -> Any:
        running.visit.is_async = True
        try:
            async with running:
                result = await body
        except Refused as stop:
            return str(stop)
        return (await running.record(result)).content

    wrapper: Any = acall if inspect.iscoroutinefunction(tool.source) else call
    # No `__wrapped__`: a framework that follows it would call the body past the gate.
    wrapper.__name__ = wrapper.__qualname__ = tool.name
    wrapper.__doc__, wrapper.__module__ = tool.source.__doc__, tool.source.__module__
    wrapper.__annotations__ = tool.hints
    wrapper.__signature__ = tool.signature.replace(
        parameters=[p.replace(annotation=tool.hints.get(p.name, p.empty)) for p in tool.signature.parameters.values()],
        return_annotation=tool.hints.get("return", Parameter.empty),
    )
    return typing.cast(Callable[..., Any], wrapper)


class _Function:
    """What a function, method, partial or callable object says of itself."""

    def __init__(self, function: Callable[..., Any]) -> None:
        named: Any = function
        while isinstance(named, functools.partial):
            named = named.func
        self.name: str = getattr(function, "__name__", None) or getattr(named, "__name__", type(named).__name__)
        self.source = named if inspect.isroutine(named) else named.__call__
        try:
            self.signature = inspect.signature(function)
            self.hints = self._hints()
        except (NameError, TypeError, ValueError) as error:
            raise CatalogError(f"the type hints of `{self.name}` cannot be read: {error}") from error
        kinds = {parameter.kind: name for name, parameter in self.signature.parameters.items()}
        if Parameter.VAR_POSITIONAL in kinds:
            raise CatalogError(f"`{self.name}` takes `*{kinds[Parameter.VAR_POSITIONAL]}`, but arguments need names")
        self.rest = kinds.get(Parameter.VAR_KEYWORD)
        self.injected = {name for name, hint in self.hints.items() if _is_marked(hint, _INJECTED)}
        if "tool_context" in self.signature.parameters.keys() - self.hints.keys():  # as ADK finds its context
            self.injected.add("tool_context")
        self._context = next((name for name, hint in self.hints.items() if _is_marked(hint, _CONTEXTS)), None)

    def _hints(self) -> dict[str, Any]:
        names = getattr(inspect.unwrap(self.source), "__globals__", {})

        def resolved(annotations: dict[str, Any]) -> dict[str, Any]:
            holder = types.SimpleNamespace(__annotations__=annotations)
            return typing.get_type_hints(holder, names, include_extras=True)

        parameters = self.signature.parameters.values()
        hints = resolved({p.name: p.annotation for p in parameters if p.annotation is not p.empty})
        if self.signature.return_annotation is not Parameter.empty:
            try:
                hints |= resolved({"return": self.signature.return_annotation})
            except NameError:  # imported for the type checker alone; no rule reads it
                hints["return"] = Any
        return hints

    async def admit(
        self, guard: Guard, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], *, is_async: bool
    ) -> tuple[Running, tuple[Any, ...], dict[str, Any]]:
        """The call, with its defaults filled in and the values that the gate judged. Raises `Refused`."""
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            visit = await guard.visit(kwargs.get(self._context or ""), is_async=is_async)
            return await visit.admit(name, Unreadable(error)), args, kwargs
        bound.apply_defaults()
        given = bound.arguments
        named = {key: value for key, value in given.items() if key not in self.injected and key != self.rest}
        extras = given[self.rest] if self.rest else {}
        twice = named.keys() & extras.keys()  # possible for a positional-only parameter
        whole = Unreadable(f"`{min(twice)}` is given twice") if twice else named | extras
        visit = await guard.visit(given.get(self._context or ""), is_async=is_async)
        running = await visit.admit(name, whole)
        given.update({key: running.args_or(named)[key] for key in named})
        extras.update({key: running.args_or(extras)[key] for key in extras})
        return running, bound.args, bound.kwargs


def _is_marked(hint: Any, marks: set[tuple[str, str]]) -> bool:
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(_is_marked(branch, marks) for branch in args)
    parts = [typing.get_origin(args[0]) or args[0], *args[1:]] if origin is typing.Annotated else [origin or hint]
    return any(not marks.isdisjoint(lineage(part if isinstance(part, type) else type(part))) for part in parts)
