"""Python values beyond JSON's own: how the gate sees them, and how a call gets its own copy of them."""

from __future__ import annotations

import copy
import dataclasses
import datetime
import enum
import functools
import ipaddress
import json
import pathlib
import uuid
from collections import deque
from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from typing import Any

_MOST_LEVELS = 64
_SCALARS = frozenset({str, int, float, bool, type(None)})
_TIMES = (datetime.date, datetime.time)
_TEXTS = (
    pathlib.PurePath,
    uuid.UUID,
    ipaddress.IPv4Address,
    ipaddress.IPv6Address,
    ipaddress.IPv4Network,
    ipaddress.IPv6Network,
)
_NUMPY_SCALARS = {("numpy", "number"), ("numpy", "bool"), ("numpy", "bool_")}
_PYDANTIC_TEXTS = {("pydantic", "_BaseUrl"), ("pydantic", "_BaseMultiHostUrl"), ("pydantic_core", "Url")}


class Unreadable(Exception):
    """Stands in for the arguments of a call that does not fit its tool. The gate denies it with this cause."""


def lineage(cls: type) -> frozenset[tuple[str, str]]:
    """The package and name of a class and of each of its bases, which tell a library's class without importing it."""
    return _names_of(cls.__mro__)


@functools.lru_cache(maxsize=256)
def _names_of(classes: tuple[type, ...]) -> frozenset[tuple[str, str]]:
    return frozenset((str(cls.__module__).partition(".")[0], cls.__name__) for cls in classes)


def simplify(value: Any) -> object:
    """One step towards JSON, or `value` itself where there is none. The native module calls this."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value.items())
    if isinstance(value, list | tuple | deque):
        return list(value)
    if isinstance(value, AbstractSet):
        return sorted(value, key=repr)
    if is_text(type(value)):
        return value.isoformat() if isinstance(value, _TIMES) else str(value)
    if not _NUMPY_SCALARS.isdisjoint(lineage(type(value))) and type(item := value.item()) in _SCALARS:
        return item
    if is_root_model(type(value)):
        return value.root
    if (keys := record_keys(type(value))) is not None:
        return {**_extras(value), **{key: getattr(value, field) for field, key in keys.items()}}
    return value


def as_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, default=str)


def is_text(cls: type) -> bool:
    """Whether JSON holds values of this class as strings."""
    return issubclass(cls, _TIMES + _TEXTS) or not _PYDANTIC_TEXTS.isdisjoint(lineage(cls))


def is_root_model(cls: type) -> bool:
    return bool(getattr(cls, "__pydantic_root_model__", False))


def record_keys(cls: Any) -> dict[str, str] | None:
    """Each field of a pydantic model or dataclass, and its key in the JSON Schema. `None` for other classes."""
    if (fields := getattr(cls, "__pydantic_fields__", None)) is not None:
        return {name: _published_key(name, field.validation_alias) for name, field in fields.items()}
    if dataclasses.is_dataclass(cls):
        return {field.name: field.name for field in dataclasses.fields(cls) if field.init}
    if ("pydantic", "BaseModel") in lineage(cls):  # pydantic 1
        return {name: field.alias for name, field in cls.__fields__.items()}
    return None


def _published_key(name: str, alias: object) -> str:
    if alias is None:
        return name
    return next((choice for choice in getattr(alias, "choices", [alias]) if isinstance(choice, str)), name)


def _extras(record: object) -> dict[str, object]:
    return getattr(record, "__pydantic_extra__", None) or {}


def snapshot(args: Mapping[str, Any]) -> dict[str, Any]:
    """A copy that nobody else holds, so that nothing changes between the check and the body.

    What the gate cannot look into, such as a connection, is passed on as it is.
    """
    own = dict(args.items())
    return own if _SCALARS.issuperset(map(type, own.values())) else _deep_copy(own)


def _deep_copy(args: dict[str, Any]) -> dict[str, Any]:
    copies: dict[int, tuple[object, object]] = {}

    def copied(value: Any, levels: int) -> Any:
        # The gate denies what is deeper, a cycle included.
        if type(value) in _SCALARS or levels == 0:
            return value
        if id(value) not in copies:
            copies[id(value)] = (value, rebuilt(value, levels - 1))
        return copies[id(value)][1]

    def rebuilt(value: Any, levels: int) -> object:
        if isinstance(value, enum.Enum):
            return value
        if isinstance(value, Mapping):
            return {key: copied(item, levels) for key, item in value.items()}
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(copied(item, levels) for item in value)
        if isinstance(value, list | deque):
            return (list if isinstance(value, list) else deque)(copied(item, levels) for item in value)
        if isinstance(value, AbstractSet):
            return value if isinstance(value, frozenset) else set(value)
        if (keys := record_keys(type(value))) is None:
            return value
        record = copy.copy(value)
        for field in keys:
            object.__setattr__(record, field, copied(getattr(value, field), levels))
        _extras(record).update(copied(_extras(value), levels))
        return record

    return {name: copied(value, _MOST_LEVELS) for name, value in args.items()}
