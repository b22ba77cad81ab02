"""What a typed function says of itself, as a tool."""

from __future__ import annotations

import functools
import inspect
import types
import typing
from collections.abc import Callable
from inspect import Parameter
from typing import Any

from ..._errors import CatalogError
from ..._hints import arguments_schema, pydantic_default
from ..._values import lineage
from .compat import CONTEXTS, INJECTED


def definition(function: Callable[..., Any]) -> dict[str, Any]:
    tool = Function(function)
    fields = {
        name: (
            tool.hints.get(name, Any),
            pydantic_default(field) if (field := tool.fields[name]) else parameter.default,
        )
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


class Function:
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
        self.injected = {name for name, hint in self.hints.items() if _is_marked(hint, INJECTED)}
        if "tool_context" in self.signature.parameters.keys() - self.hints.keys():  # as ADK finds its context
            self.injected.add("tool_context")
        self.context = next((name for name, hint in self.hints.items() if _is_marked(hint, CONTEXTS)), None)
        self.fields = {name: self._field(parameter) for name, parameter in self.signature.parameters.items()}
        takes_keywords = kinds.keys() <= {Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY}
        self._keywords = tuple(self.signature.parameters) if takes_keywords and not self.injected else None
        self._positions = sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in self.signature.parameters.values())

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

    def bind_whole(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], int] | None:
        """The arguments of a call that gives each parameter a value, and how many go by position. `bind` is slower."""
        names = self._keywords
        if names is None or len(args) > self._positions or len(args) + len(kwargs) != len(names):
            return None
        given = dict(zip(names, args, strict=False))
        for name in names[len(args) :]:
            if name not in kwargs:
                return None
            given[name] = kwargs[name]
        return None if any(map(_is_field, given.values())) else (given, self._positions)

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        """Every argument of a call, with the default of each that is left out. Raises `TypeError`."""
        bound = self.signature.bind_partial(*args, **kwargs)
        given = bound.arguments
        for name, parameter in self.signature.parameters.items():
            # A caller that applies the signature's defaults passes the `Field` itself.
            if name == self.rest or (name in given and not _is_field(given[name])):
                continue
            field = self.fields.get(name)
            if (pydantic_default(field) if field else parameter.default) is Parameter.empty:
                raise TypeError(f"missing a required argument: {name!r}")
            given[name] = _value_of(field, given) if field else parameter.default
        bound.apply_defaults()
        return bound

    def _field(self, parameter: Parameter) -> Any:
        """The pydantic `Field` that gives a parameter its default, in the default's place or in `Annotated`."""
        if parameter.default is not Parameter.empty:
            return parameter.default if _is_field(parameter.default) else None
        marks = getattr(self.hints.get(parameter.name), "__metadata__", ())
        return next((mark for mark in reversed(marks) if _is_field(mark) and not mark.is_required()), None)


def _is_field(value: object) -> bool:
    return ("pydantic", "FieldInfo") in lineage(type(value)) and hasattr(value, "is_required")


def _value_of(field: Any, earlier: dict[str, Any]) -> object:
    """A field's default. Its factory may take the arguments before it."""
    extra = {"validated_data": earlier} if getattr(field, "default_factory_takes_validated_data", False) else {}
    return field.get_default(call_default_factory=True, **extra)


def _is_marked(hint: Any, marks: set[tuple[str, str]]) -> bool:
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(_is_marked(branch, marks) for branch in args)
    parts = [typing.get_origin(args[0]) or args[0], *args[1:]] if origin is typing.Annotated else [origin or hint]
    return any(not marks.isdisjoint(lineage(part if isinstance(part, type) else type(part))) for part in parts)
