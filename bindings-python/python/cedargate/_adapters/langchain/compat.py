"""The private names of LangChain and LangGraph that the adapter uses. A program may have `langchain_core` alone."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.tools import BaseTool, base

from ..patching import once_per_function, patch, require

require(
    "langchain-core",
    "langchain_core.tools.base:_get_runnable_config_param",
    "langchain_core.tools:BaseTool._injected_args_keys",
    "langchain_core.tools:BaseTool._to_args_and_kwargs",
)

# The module of the `deepagents` tool that starts an agent on a server, and that tool's name.
REMOTE_START = ("deepagents.middleware.async_subagents", "start_async_task")


class ParsingTool(BaseTool):
    """A tool that gives its body whatever its `parse` makes of the input."""

    inner: BaseTool

    def parse(self, tool_input: Any, tool_call_id: str | None) -> object:
        raise NotImplementedError

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        return (self.parse(tool_input, tool_call_id),), {}

    @property
    def _injected_args_keys(self) -> frozenset[str]:
        return self.inner._injected_args_keys


def validated(tool: BaseTool, given: Any, call_id: str | None) -> tuple[Any, dict[str, Any], frozenset[str]]:
    """The arguments and keywords that a tool's body would get, and the names of those that are injected."""
    return *tool._to_args_and_kwargs(given, call_id), tool._injected_args_keys


@once_per_function
def supplied_parameters(method: Callable[..., Any]) -> tuple[bool, str | None]:
    """Whether a tool's method takes a `run_manager`, and the name under which it takes the config."""
    return "run_manager" in inspect.signature(method).parameters, base._get_runnable_config_param(method)


@functools.cache
def _keys() -> Any:
    """LangGraph's keys in a task's config."""
    keys = ("CONFIG_KEY_SCRATCHPAD", "CONFIG_KEY_CHECKPOINTER", "CONFIG_KEY_READ", "PUSH")
    require(
        "langgraph",
        *(f"langgraph._internal._constants:{key}" for key in keys),
        "langgraph._internal._scratchpad:PregelScratchpad.resume",
        "langgraph._internal._scratchpad:PregelScratchpad.get_null_resume",
        "langgraph.channels:BinaryOperatorAggregate.operator",
        "langgraph.prebuilt:ToolNode._execute_tool_sync",
        "langgraph.prebuilt:ToolNode._execute_tool_async",
    )
    from langgraph._internal import _constants

    return _constants


def patch_tool_node(execute: Callable[..., Any]) -> None:
    """Send to `execute` each call that a `ToolNode` is about to run, after all middleware."""
    from langgraph.prebuilt import ToolNode

    _keys()
    for name in ("_execute_tool_sync", "_execute_tool_async"):
        patch(ToolNode, name, execute)


def task_of(config: Mapping[str, Any]) -> str | None:
    """What tells one run of a graph's node from every other. It is `None` outside a graph."""
    task: str | None = config.get("metadata", {}).get("langgraph_checkpoint_ns")
    return task


def has_checkpointer(config: Mapping[str, Any]) -> bool:
    return task_of(config) is not None and bool(config["configurable"].get(_keys().CONFIG_KEY_CHECKPOINTER))


def resume_values(config: Mapping[str, Any]) -> list[Any]:
    """What `interrupt` would give in this task, in turn. Looking takes none of them."""
    scratchpad = config.get("configurable", {}).get(_keys().CONFIG_KEY_SCRATCHPAD)
    waiting = scratchpad.get_null_resume(False) if scratchpad else None
    return [*(scratchpad.resume if scratchpad else ()), *([] if waiting is None else [waiting])]


def is_own_task(config: Mapping[str, Any]) -> bool:
    """Whether the call was sent to a task of its own, as `create_agent` sends each."""
    return bool(config["metadata"].get("langgraph_path", ("",))[0] == _keys().PUSH)


def read_messages(config: Mapping[str, Any]) -> object:
    read = config["configurable"][_keys().CONFIG_KEY_READ]
    try:
        return read(["messages"], False)
    except KeyError:  # The graph's state has no messages.
        return None


def reducer_of_messages(config: Mapping[str, Any]) -> object:
    """The function that merges an update into the state's `messages`, or `None` if an update replaces them."""
    _, channels, *_ = config["configurable"][_keys().CONFIG_KEY_READ].args
    return getattr(channels["messages"], "operator", None) or getattr(channels["messages"], "reducer", None)
