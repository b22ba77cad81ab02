"""Results and errors, as a model may be shown them.

A framework shows an object as its JSON, its `str` or its `repr`, so a rule that scans one has to get all three.
"""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import functools
import inspect
import re
from collections import UserString
from collections.abc import AsyncIterable, Awaitable, Collection, Iterable, Iterator, Mapping
from typing import Any

from ._values import is_root_model, lineage, record_keys, simplify

# The key under which a record's own texts are scanned. It is removed from a redacted copy.
_TEXTS_KEY = "(shown as)"
# No collection of more items fits within the gate's limit of 32 MB.
_MOST_ITEMS = 2**24
_ESCAPE = re.compile(r"\\(?:[nrt]|x[0-9a-f]{2}|u[0-9a-f]{4})")
REDACTION = "[redacted: "


class _Texts(list[object]):
    """The texts of an object that has no data. `_best_text` chooses between the first two."""


def shown(value: Any, is_scanned: bool) -> object:
    """One step from a result towards JSON, or `value` itself where there is none. The native module calls this.

    A table or any other object may be large, and is read only if a rule scans it.
    """
    if isinstance(value, datetime.timedelta | UserString):
        return str(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if (names := _column_names(value)) is not None:
        simple: Any = _row(names, value)
    elif (simple := simplify(value)) is value:
        return _other(value) if is_scanned else value
    elif record_keys(type(value)) is not None and not is_root_model(type(value)):
        simple |= {name: getattr(value, name) for name in _derived_fields(value)}
    if is_scanned and isinstance(simple, dict | list) and (texts := _own_texts(value)):
        return {**simple, _TEXTS_KEY: texts} if isinstance(simple, dict) else _Texts([*_texts(value), *texts, simple])
    return simple


def restored(original: Any, copied: Any, is_scanned: bool) -> object:
    """The redacted copy of `original`, without what was only there to be scanned and with its rows' field names."""
    if not isinstance(copied, dict | list):
        return copied
    simple = shown(original, is_scanned)
    if isinstance(simple, _Texts):
        return _best_text(list(copied))
    if is_root_model(type(original)) or (simple is not original and not isinstance(simple, dict | list)):
        return restored(simple, copied, is_scanned)
    if isinstance(copied, list) and isinstance(simple, list) and len(copied) == len(simple):
        return [restored(item, kept, is_scanned) for item, kept in zip(simple, copied, strict=True)]
    if not (isinstance(copied, dict) and isinstance(simple, dict) and len(copied) == len(simple)):
        return copied
    # Entries are paired by position, since a key may have been redacted.
    hidden, pairs = _hidden_keys(type(original)), zip(simple.items(), copied.items(), strict=True)
    fields = {name: restored(item, kept, is_scanned) for (key, item), (name, kept) in pairs if key not in hidden}
    return original._make(fields.values()) if isinstance(original, tuple) and hasattr(original, "_make") else fields


def error_texts(error: BaseException, is_scanned: bool) -> object:
    """Every text of an error and of those that it holds, or only its message if no rule scans it."""
    return [text for text in _texts(error) if isinstance(text, str)] if is_scanned else _text(str, error)


def clean_error(error: Exception, texts: object) -> Exception:
    """An error with only the message from the redacted `texts`. Its class is the nearest that takes one."""
    text = _best_text(texts) if isinstance(texts, list) else str(texts)
    for cls in type(error).__mro__:
        with contextlib.suppress(Exception):
            if isinstance(other := cls(text), Exception) and (other.args == (text,) or str(other) == text):
                return other
    return Exception(text)


def _other(value: Any) -> object:
    """What is no record or plain container. A lazy value stays opaque, and a rule that scans then replaces it."""
    kinds = lineage(type(value))
    if not kinds.isdisjoint({("pandas", "DataFrame"), ("pandas", "Series")}):
        is_numbered = value.index.name is None and type(value.index).__name__ == "RangeIndex"
        table = value.to_frame() if value.ndim == 1 else value
        if table.empty:
            return _Texts([str(table), ""])
        table = table if is_numbered else table.reset_index(allow_duplicates=True)
        return value if table.size > _MOST_ITEMS else [_row(table.columns, row) for row in table.to_numpy(object)]
    if ("numpy", "ndarray") in kinds:
        return value[()] if value.ndim == 0 else list(value) if value.dtype.names else value.tolist()
    if isinstance(value, Collection) and len(value) <= _MOST_ITEMS:
        # Its text may hold more than its items, as that of an email does.
        return list(value) if type(value).__module__ == "builtins" else _Texts([*_texts(value), list(value)])
    is_lazy = isinstance(value, Iterable | AsyncIterable | Awaitable) or hasattr(value, "add_done_callback")
    return value if is_lazy or (callable(value) and not isinstance(value, type)) else _Texts(_texts(value))


def _texts(root: object) -> Iterator[object]:
    """The texts of an object and of its attributes. Only errors and containers are looked into further."""
    text = _text(str, root)
    # In a `repr`, the `n` of `\n` would join the next word and keep a signature from matching it.
    yield from (text, spaced if (spaced := _ESCAPE.sub(" ", text)) != text else "")
    waiting: list[tuple[str, Any]] = [("", root)]
    seen, given = {}, {text, spaced}
    while waiting:
        label, value = waiting.pop()
        if isinstance(value, bytes | bytearray):
            value = value.decode(errors="replace")
        if isinstance(value, str | int | float | None):
            texts = [_text(str, value)]
        elif id(value) in seen:
            continue
        else:
            seen[id(value)], texts = value, []
            if isinstance(value, Iterator) and value is not root:
                yield value
            if isinstance(value, Mapping):
                waiting += [(f"{_text(str, key)}: ", item) for key, item in value.items()]
            elif isinstance(value, list | tuple | set | frozenset):
                waiting += [(label, item) for item in value]
            else:
                texts = [_text(str, value), written := _text(repr, value), _ESCAPE.sub(" ", written)]
            if value is root or isinstance(value, BaseException):
                waiting += _attributes(value)
        for each in texts:
            if label + each not in given:
                given.add(label + each)
                yield label + each


def _attributes(value: object) -> Iterator[tuple[str, object]]:
    """The stored attributes. An object's private ones are shown only through its texts, and a property may act."""
    is_error = isinstance(value, BaseException)
    slots = [name for cls in type(value).__mro__ for name, it in vars(cls).items() if inspect.ismemberdescriptor(it)]
    links = ("args", "__cause__", "__context__") if is_error else ()
    for name in () if isinstance(value, type) else (*getattr(value, "__dict__", ()), *slots, *links):
        if (is_error or not name.startswith("_")) and (item := getattr(value, name, None)) is not None:
            yield "" if name in links else f"{name}: ", item


def _text(form: Any, value: object) -> str:
    try:
        return str(form(value))
    except Exception:  # A text that cannot be made is not shown either.
        return ""


def _best_text(texts: list[Any]) -> str:
    """An object's redacted `str`, or that without its escapes if they hid a match."""
    return max(map(str, texts[:2]), key=lambda text: text.count(REDACTION))


def _own_texts(record: Any) -> list[object]:
    """The forms of a record that its author wrote, which may show what is in none of its fields."""
    texts: list[object] = []
    cls: Any = type(record)
    for form in (str, repr):
        method = inspect.unwrap(getattr(cls, f"__{form.__name__}__"))
        is_generated = getattr(getattr(method, "__code__", None), "co_filename", "<string>") == "<string>"
        if not is_generated and not str(method.__module__).startswith(("pydantic.", "collections")):
            texts += {text := _text(form, record), _ESCAPE.sub(" ", text)}
    if "'serialization'" in _core_schema(cls):
        texts.append(_text(cls.model_dump_json, record))
    return texts


@functools.lru_cache(maxsize=256)
def _core_schema(cls: Any) -> str:
    return str(cls.__pydantic_core_schema__) if hasattr(cls, "model_dump_json") else ""


def _column_names(value: Any) -> Iterable[object] | None:
    kinds = lineage(type(value))
    if ("sqlite3", "Row") in kinds:
        return list(value.keys())
    if ("numpy", "void") in kinds:
        return value.dtype.names  # type: ignore[no-any-return]
    return getattr(value, "_fields", None) if isinstance(value, Collection) else None


def _row(names: Iterable[object], values: Iterable[object]) -> dict[str, object]:
    """A query may give two columns one name, and each of them has to be scanned."""
    row: dict[str, object] = {}
    for name, value in zip(map(str, names), values, strict=True):
        while name in row:
            name += "_"
        row[name] = value
    return row


def _derived_fields(record: Any) -> list[str]:
    """The fields that no caller gives. A framework shows those to the model too."""
    names = [*getattr(type(record), "model_computed_fields", ())]
    if dataclasses.is_dataclass(record):
        names += [field.name for field in dataclasses.fields(record) if not field.init and hasattr(record, field.name)]
    return names


def _hidden_keys(cls: Any) -> set[str]:
    """The keys of the fields that a class keeps out of its JSON or its text."""
    fields = {field.name: field for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
    fields |= getattr(cls, "__pydantic_fields__", {}) | getattr(cls, "model_computed_fields", {})
    keys = record_keys(cls) or {}
    hidden = [name for name, field in fields.items() if getattr(field, "exclude", None) or not field.repr]
    return {_TEXTS_KEY, *(keys.get(name, name) for name in hidden)}
