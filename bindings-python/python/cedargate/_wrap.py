"""What `gate.wrap` does with each kind of tool."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._adapters.functions import wrapper
from ._errors import CatalogError
from ._guard import Guard
from ._tools import adapter_holding, adapter_of, refuse_unreadable


def wrapped(tools: Any, guard: Guard) -> Any:
    refuse_unreadable(tools)
    # A pydantic model is iterable, and many tools and agents are such models.
    is_one = adapter_of(tools) or adapter_holding(tools) or isinstance(tools, str | dict)
    if isinstance(tools, Iterable) and not is_one:
        return [_gated(tool, guard) for tool in tools]
    return _gated(tools, guard)


def _gated(tool: Any, guard: Guard) -> Any:
    refuse_unreadable(tool)
    if adapter_of(tool) == "functions" and not adapter_holding(tool):
        return wrapper.gated(tool, guard)
    if adapter_of(tool) == "langchain":
        from ._adapters.langchain.tools import wrapped

        return wrapped(tool, guard)
    adapter = adapter_holding(tool) or adapter_of(tool)
    remedy = (
        f"use `cedargate.{adapter}`" if adapter else "other frameworks each have a module, such as `cedargate.strands`"
    )
    raise CatalogError(f"only functions and LangChain tools can be wrapped, not {type(tool).__name__}: {remedy}")
