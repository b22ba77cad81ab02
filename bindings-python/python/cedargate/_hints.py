"""Type hints as JSON Schemas, which describe values as `_values.simplify` shows them to the gate."""

from __future__ import annotations

import dataclasses
import enum
import json
import types
import typing
from collections import abc
from decimal import Decimal
from inspect import Parameter
from typing import Any

from ._values import is_root_model, is_text, record_keys, simplify

Schema = dict[str, Any]

_SCALARS = {bool: "boolean", int: "integer", float: "number", Decimal: "number", str: "string", type(None): "null"}

# The default of a field that may be left out, but whose value is not known beforehand.
_UNKNOWN = object()


def arguments_schema(fields: abc.Mapping[str, tuple[Any, Any]]) -> Schema:
    """The schema of an object, from each field's hint and default (`Parameter.empty` where it is required)."""
    writer = _Writer()
    schema = writer.fields(fields)
    return {**schema, "$defs": writer.definitions} if writer.definitions else schema


class _Writer:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self._names: dict[type, str] = {}

    def fields(self, fields: abc.Mapping[str, tuple[Any, Any]]) -> Schema:
        properties = {name: self._hint(hint) | _default(default) for name, (hint, default) in fields.items()}
        required = [name for name, (_, default) in fields.items() if default is Parameter.empty]
        return {"type": "object", "properties": properties, "required": required}

    def _hint(self, hint: Any) -> Schema:
        """A hint that says nothing of JSON gives the empty schema, which no rule can read."""
        origin, args = typing.get_origin(hint), typing.get_args(hint)
        if origin is typing.Annotated or getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
            return self._hint(args[0])
        if origin is typing.Literal:
            return {"enum": list(args)}
        if origin in (typing.Union, types.UnionType):
            return {"anyOf": [self._hint(branch) for branch in args]}
        if isinstance(hint, typing.NewType):
            return self._hint(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":
            return self._defined(hint, lambda: self._hint(hint.__value__))
        cls = origin or hint
        return self._class(cls, args) if isinstance(cls, type) else {}

    def _class(self, cls: Any, args: tuple[Any, ...]) -> Schema:
        if issubclass(cls, enum.Enum):
            return {"enum": [member.value for member in cls]}
        for scalar, name in _SCALARS.items():
            if issubclass(cls, scalar):
                return {"type": name}
        if is_text(cls):
            return {"type": "string"}
        if is_root_model(cls):
            return self._defined(cls, lambda: self._hint(cls.model_fields["root"].annotation))
        if (fields := _record_fields(cls)) is not None:
            return self._defined(cls, lambda: self.fields(fields))
        if issubclass(cls, abc.Mapping):
            return {"type": "object"}
        if issubclass(cls, abc.Iterable) and not issubclass(cls, bytes | bytearray):
            items = [self._hint(item) for item in args if item is not ...]
            return {"type": "array", "items": {"anyOf": items} if items else {}}
        return {}

    def _defined(self, named: Any, write: abc.Callable[[], Schema]) -> Schema:
        """Writes a named type once, so that it may hold itself."""
        if named not in self._names:
            name = self._names[named] = f"type{len(self._names) + 1}"
            self.definitions[name] = write()
        return {"$ref": f"#/$defs/{self._names[named]}"}


def _record_fields(cls: Any) -> dict[str, tuple[Any, Any]] | None:
    if hasattr(cls, "__required_keys__"):  # a TypedDict
        hints = typing.get_type_hints(cls, include_extras=True)
        return {key: (hint, _typed_dict_default(cls, key, hint)) for key, hint in hints.items()}
    keys = record_keys(cls)
    if keys is None:
        return None
    if hasattr(cls, "__pydantic_fields__"):
        return {keys[name]: (f.annotation, pydantic_default(f)) for name, f in cls.__pydantic_fields__.items()}
    if dataclasses.is_dataclass(cls):
        hints = typing.get_type_hints(cls)
        return {f.name: (hints[f.name], _dataclass_default(f)) for f in dataclasses.fields(cls) if f.init}
    return {f.alias: (f.annotation, Parameter.empty if f.required else f.default) for f in cls.__fields__.values()}


def _typed_dict_default(cls: Any, key: str, hint: Any) -> object:
    # `__required_keys__` misses these marks where annotations are strings.
    mark = getattr(typing.get_origin(hint), "_name", None)
    is_required = mark == "Required" or (mark != "NotRequired" and key in cls.__required_keys__)
    return Parameter.empty if is_required else _UNKNOWN


def pydantic_default(field: Any) -> object:
    return Parameter.empty if field.is_required() else field.default


def _dataclass_default(field: dataclasses.Field[Any]) -> object:
    if field.default is not dataclasses.MISSING:
        return field.default
    return Parameter.empty if field.default_factory is dataclasses.MISSING else _UNKNOWN


def _default(value: object) -> Schema:
    try:
        json.dumps(value, default=_nearer_json, allow_nan=False)
    except (TypeError, ValueError):
        return {}
    return {"default": value}


def _nearer_json(value: object) -> object:
    simpler = float(value) if isinstance(value, Decimal) else simplify(value)
    if simpler is value:
        raise TypeError
    return simpler
