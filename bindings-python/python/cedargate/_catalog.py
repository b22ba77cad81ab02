"""Turns the ways in which Python holds tools into the JSON forms that the core reads."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from os import PathLike
from types import MethodType
from typing import Any

from . import _native
from ._errors import CatalogError
from ._tools import reader_for, refuse_unreadable, tools_held_by

_MOST_LEVELS = 64


class Catalog:
    """Tools, gathered from JSON, files, framework objects and functions."""

    def __init__(self, tools: object) -> None:
        self.core = _native.Catalog()
        # A tool object does not know its server. Each is kept, so that no other object takes its id.
        self._full_names: dict[Hashable, tuple[object, set[str]]] = {}
        self._add(None, tools, _MOST_LEVELS)

    def name_of(self, tool: object, own_name: str) -> str:
        """`server.tool` for an object that was given under one server, and otherwise its own name."""
        if (known := self._full_names.get(_identity(tool))) is None:
            return own_name
        # A framework may offer one function under another name.
        names = [name for name in known[1] if name.endswith(f".{own_name}")]
        return names[0] if len(names) == 1 else own_name

    def _add(self, server: str | None, tools: object, levels: int) -> None:
        if levels == 0:
            raise CatalogError(f"the catalog's nesting is over the limit of {_MOST_LEVELS} levels")
        tools = _as_json(tools)
        if (definition := self._definition(server, tools)) is not None:
            self.core.add(server, [definition])
        elif isinstance(tools, str) and tools.lstrip().startswith(("{", "[")):
            self.core.add_json(server, tools)
        elif isinstance(tools, str | PathLike):
            self.core.add_file(server, tools)
        elif isinstance(tools, Mapping):
            self._add_mapping(server, tools, levels - 1)
        elif isinstance(tools, Iterable) and not isinstance(tools, bytes | bytearray):
            self._add_each(server, tools, levels - 1)
        else:
            raise CatalogError(
                f"found {type(tools).__name__} in the place of tools: "
                "give tool definitions, the path of a JSON file, a framework's tools or typed functions"
            )

    def _add_mapping(self, server: str | None, tools: Mapping[Any, Any], levels: int) -> None:
        servers = tools.get("servers")
        if server is None and isinstance(servers, Mapping) and "tools" not in tools:
            for name, listed in servers.items():
                if not isinstance(name, str):
                    raise CatalogError(f"a server's name must be a str, not {type(name).__name__}")
                self._add(name, listed, levels)
        elif tools.keys() == {"tools"} and isinstance(tools["tools"], list | tuple):
            self._add_each(server, tools["tools"], levels)
        else:
            self.core.add(server, tools)

    def _add_each(self, server: str | None, items: Iterable[object], levels: int) -> None:
        # Neighbours go in together, because the core copies its catalog on each addition.
        definitions: list[object] = []
        for item in map(_as_json, items):
            if (definition := self._definition(server, item)) is not None:
                definitions.append(definition)
                continue
            self.core.add(server, definitions)
            definitions = []
            self._add(server, item, levels)
        self.core.add(server, definitions)

    def _definition(self, server: str | None, tool: object) -> object:
        """The definition of one tool, or `None` for anything else."""
        if isinstance(tool, Mapping):
            return tool if tool.keys().isdisjoint({"servers", "tools", "result", "error"}) else None
        reader = reader_for(tool)
        if reader is None:
            return None
        definition = reader.definition(tool)
        _, names = self._full_names.setdefault(_identity(tool), (tool, set()))
        names.add(f"{server or 'local'}.{definition['name']}")
        return definition


def _as_json(tools: Any) -> object:
    """An agent stands for its tools. The MCP SDK holds tools and results as pydantic models."""
    refuse_unreadable(tools)
    if (held := tools_held_by(tools)) is not None:
        return held
    if hasattr(type(tools), "model_dump") and reader_for(tools) is None:
        return tools.model_dump(mode="json", by_alias=True)
    return tools


def _identity(tool: object) -> Hashable:
    # Each `shop.refund` is a new object.
    return (id(tool.__self__), id(tool.__func__)) if isinstance(tool, MethodType) else id(tool)
