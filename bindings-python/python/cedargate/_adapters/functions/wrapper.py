"""Gated copies of functions."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Awaitable, Callable
from inspect import Parameter
from typing import Any

from ..._calls import Refused, RunningCall, run_sync
from ..._errors import CatalogError
from ..._guard import Guard
from ..._values import Unreadable
from .catalog import Function
from .served import refuse_served, tool_error_class


def gated(function: Callable[..., Any], guard: Guard) -> Callable[..., Any]:
    tool = Function(function)
    if inspect.isgeneratorfunction(tool.source) or inspect.isasyncgenfunction(tool.source):
        raise CatalogError(f"`{tool.name}` is a generator, and only a function that returns its result can be wrapped")
    refuse_served(function, tool.name)
    name = guard.name_of(function, tool.name)
    error: type[Exception] | None = None

    def denied(stop: Refused) -> str:
        nonlocal error
        if error := error or tool_error_class(wrapper, tool.name):
            raise error(str(stop)) from None
        return str(stop)

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            running, args, kwargs = run_sync(_admit(tool, guard, name, args, kwargs, is_async=False))
            with running:
                result = function(*args, **kwargs)
        except Refused as stop:
            return denied(stop)
        return (
            finish_later(running, result) if inspect.iscoroutine(result) else run_sync(running.finish(result)).content
        )

    async def acall(*args: Any, **kwargs: Any) -> Any:
        try:
            running, args, kwargs = await _admit(tool, guard, name, args, kwargs, is_async=True)
        except Refused as stop:
            return denied(stop)

        async def body() -> Any:
            return await function(*args, **kwargs)

        return await finish_later(running, body())

    async def finish_later(running: RunningCall, body: Awaitable[Any]) -> Any:
        running.is_async = True
        try:
            async with running:
                result = await body
        except Refused as stop:
            return denied(stop)
        return (await running.finish(result)).content

    wrapper: Any = acall if inspect.iscoroutinefunction(tool.source) else call
    # No `__wrapped__`: a framework that follows it would call the body past the gate.
    wrapper.__name__ = wrapper.__qualname__ = tool.name
    wrapper.__doc__, wrapper.__module__ = tool.source.__doc__, tool.source.__module__
    # By this an adapter knows that a tool made of the function needs no second layer of the gate.
    wrapper._cedargate_gate = guard.gate
    wrapper.__annotations__ = tool.hints
    wrapper.__signature__ = tool.signature.replace(
        parameters=[p.replace(annotation=tool.hints.get(p.name, p.empty)) for p in tool.signature.parameters.values()],
        return_annotation=tool.hints.get("return", Parameter.empty),
    )
    return typing.cast(Callable[..., Any], wrapper)


async def _admit(
    tool: Function, guard: Guard, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], *, is_async: bool
) -> tuple[RunningCall, tuple[Any, ...], dict[str, Any]]:
    """The call, with its defaults filled in and the values that the gate judged. Raises `Refused`."""
    if whole := tool.bind_whole(args, kwargs):
        named, positions = whole
        running = await (await guard.open(None, is_async=is_async)).admit(name, named)
        judged = running.args_or(named)
        return running, tuple(judged.values())[:positions], dict(tuple(judged.items())[positions:])
    try:
        bound = tool.bind(args, kwargs)
    except TypeError as error:
        run = await guard.open(kwargs.get(tool.context or ""), is_async=is_async)
        return await run.admit(name, Unreadable(error)), args, kwargs
    given = bound.arguments
    named = {key: value for key, value in given.items() if key not in tool.injected and key != tool.rest}
    extras = given[tool.rest] if tool.rest else {}
    twice = named.keys() & extras.keys()  # A positional-only parameter's name may also be a keyword.
    run = await guard.open(given.get(tool.context or ""), is_async=is_async)
    running = await run.admit(name, Unreadable(f"`{min(twice)}` is given twice") if twice else named | extras)
    given.update({key: running.args_or(named)[key] for key in named})
    extras.update({key: running.args_or(extras)[key] for key in extras})
    return running, bound.args, bound.kwargs
