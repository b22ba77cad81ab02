"""Finds the adapter for a tool object, without importing a framework that the program does not use."""

from __future__ import annotations

import functools
import importlib
from typing import TYPE_CHECKING, Any, Protocol, cast

from ._errors import CatalogError

if TYPE_CHECKING:
    from ._guard import Guard

# Each framework's classes of tools, by package and name, and the module that adapts them.
_ADAPTERS = {
    ("langchain_core", "BaseTool"): "._adapters.langchain.tools",
    ("strands", "AgentTool"): "._adapters.strands.intervention",
    ("google", "BaseTool"): "._adapters.adk.tools",
    ("agents", "FunctionTool"): "._adapters.openai_agents.tools",
    ("agents", "Handoff"): "._adapters.openai_agents.tools",
    ("pydantic_ai", "Tool"): "._adapters.pydantic_ai.capability",
    ("pydantic_ai", "ToolDefinition"): "._adapters.pydantic_ai.capability",
}
# The same for what holds tools. The module's `tools_of` lists them.
_HOLDERS = {
    ("google", "BaseAgent"): "._adapters.adk.tools",
    ("google", "Workflow"): "._adapters.adk.tools",
    ("strands", "Agent"): "._adapters.strands.intervention",
    ("agents", "Agent"): "._adapters.openai_agents.tools",
    ("pydantic_ai", "AbstractAgent"): "._adapters.pydantic_ai.capability",
    ("pydantic_ai", "FunctionToolset"): "._adapters.pydantic_ai.capability",
}


class Adapter(Protocol):
    """A module that knows one kind of tool."""

    def definition(self, tool: Any) -> dict[str, Any]:
        """The tool's entry in a catalog."""


def lineage(cls: type) -> set[tuple[str, str]]:
    """The package and name of a class and of each of its bases."""
    return {(base.__module__.partition(".")[0], base.__name__) for base in cls.__mro__}


def adapter_for(tool: object) -> Adapter | None:
    module = _module_for(cast(Any, type(tool)))
    if module is None and callable(tool) and not isinstance(tool, type):
        module = "._adapters.functions"
    return cast(Adapter, importlib.import_module(module, __package__)) if module else None


@functools.lru_cache(maxsize=256)
def _module_for(cls: type, holds: bool = False) -> str | None:
    modules = _HOLDERS if holds else _ADAPTERS
    return next((modules[base] for base in lineage(cls) if base in modules), None)


def tools_held_by(holder: object) -> list[object] | None:
    """The tools of an agent or a toolset, or `None` for anything else."""
    module = _module_for(cast(Any, type(holder)), holds=True)
    return importlib.import_module(module, __package__).tools_of(holder) if module else None


def gated(tool: object, guard: Guard) -> Any:
    """A tool of the same use, whose body runs only as the guard allows."""
    wrap = getattr(adapter_for(tool), "gated", None)
    if wrap is None:
        raise CatalogError(
            f"only functions and LangChain tools can be wrapped, not {type(tool).__name__}: "
            "other frameworks each have a module, such as `cedargate.strands`"
        )
    return wrap(tool, guard)
