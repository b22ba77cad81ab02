"""What `gate.wrap` does with each kind of tool."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ._adapters.functions import wrapper
from ._errors import CatalogError
from ._guard import Guard
from ._tools import adapter_of


def wrapped(tools: Any, guard: Guard) -> Any:
    if adapter_of(tools) is None and isinstance(tools, Iterable) and not isinstance(tools, str | dict):
        return [_gated(tool, guard) for tool in tools]
    return _gated(tools, guard)


def _gated(tool: Any, guard: Guard) -> Any:
    if adapter_of(tool) == "functions":
        return wrapper.gated(tool, guard)
    if adapter_of(tool) == "langchain":
        from ._adapters.langchain.tools import wrapped

        return wrapped(tool, guard)
    raise CatalogError(
        f"only functions and LangChain tools can be wrapped, not {type(tool).__name__}: "
        "other frameworks each have a module, such as `cedargate.strands`"
    )
