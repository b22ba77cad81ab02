"""Finds the module that reads a tool object, without importing a framework that the program does not use."""

from __future__ import annotations

import functools
import importlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from ._errors import CatalogError
from ._values import lineage

# Each framework's classes of tools, by package and name, and the adapter whose `catalog.definition` reads them.
_TOOLS = {
    ("langchain_core", "BaseTool"): "langchain",
    ("strands", "AgentTool"): "strands",
    ("google", "BaseTool"): "adk",
    ("agents", "FunctionTool"): "openai_agents",
    ("agents", "Handoff"): "openai_agents",
    ("pydantic_ai", "Tool"): "pydantic_ai",
    ("pydantic_ai", "ToolDefinition"): "pydantic_ai",
    ("agent_framework", "FunctionTool"): "agent_framework",
    ("crewai", "BaseTool"): "crewai",
}
# The same for what holds tools, which the adapter's `catalog.tools_of` lists.
_HOLDERS = {
    ("langgraph", "Pregel"): "langchain",
    ("google", "BaseAgent"): "adk",
    ("google", "Workflow"): "adk",
    ("strands", "Agent"): "strands",
    ("agents", "Agent"): "openai_agents",
    ("pydantic_ai", "AbstractAgent"): "pydantic_ai",
    ("pydantic_ai", "FunctionToolset"): "pydantic_ai",
    ("pydantic_ai", "ExternalToolset"): "pydantic_ai",
    ("mcp", "MCPServer"): "mcp",
    ("mcp", "Server"): "mcp",
    ("fastmcp", "FastMCP"): "mcp",
    ("agent_framework", "RawAgent"): "agent_framework",
    ("agent_framework", "MCPTool"): "agent_framework",
    ("crewai", "BaseAgent"): "crewai",
    ("crewai", "Crew"): "crewai",
}
# Frameworks with no adapter, by package: each one's name, and how it makes a tool of a wrapped function.
_BY_FUNCTION = {
    "llama_index": ("LlamaIndex", "FunctionTool.from_defaults"),
    "smolagents": ("smolagents", "tool"),
    "agno": ("Agno", "tool"),
}


def adapter_of(tool: object) -> str | None:
    """The name of the adapter for a tool, or `None` for anything else."""
    is_function = callable(tool) and not isinstance(tool, type)
    return _adapter(cast(Any, type(tool))) or ("functions" if is_function else None)


def adapter_holding(holder: object) -> str | None:
    """The name of the adapter for an agent or a toolset, or `None` for anything else."""
    return _adapter(cast(Any, type(holder)), holds=True)


def refuse_unreadable(tool: object) -> None:
    """Some of these objects are callable, but their frameworks reach the body by other ways too."""
    for package in _BY_FUNCTION.keys() & {package for package, _ in lineage(type(tool))}:
        framework, make = _BY_FUNCTION[package]
        raise CatalogError(
            f"the gate cannot take {framework}'s `{type(tool).__name__}`: give the gate each tool's plain function, "
            f"and the agent `{make}(gate.wrap(function, principal=...))`"
        )


def reader_for(tool: object) -> ModuleType | None:
    return _reader(adapter_of(tool))


def tools_held_by(holder: object) -> list[object] | None:
    """The tools of an agent or a toolset, or `None` for anything else."""
    reader = _reader("strands" if _is_strands_module(holder) else adapter_holding(holder))
    return reader.tools_of(holder) if reader else None


def _is_strands_module(holder: object) -> bool:
    """Strands takes a module of tools as itself, by its path or by its name. To load one runs its code."""
    if "strands" not in sys.modules:
        return False
    if isinstance(holder, Mapping):
        return "path" in holder and holder.keys() <= {"name", "path"}
    if isinstance(holder, str) and re.fullmatch(r"\w+(\.\w+)*(:\w+)?", holder) and not holder.endswith(".py"):
        return not (holder.endswith(".json") or Path(holder).exists())
    return isinstance(holder, ModuleType) or (isinstance(holder, str) and holder.endswith(".py"))


@functools.lru_cache(maxsize=256)
def _adapter(cls: type, holds: bool = False) -> str | None:
    adapters = _HOLDERS if holds else _TOOLS
    return next((adapters[base] for base in lineage(cls) if base in adapters), None)


def _reader(adapter: str | None) -> ModuleType | None:
    return importlib.import_module(f"._adapters.{adapter}.catalog", __package__) if adapter else None
