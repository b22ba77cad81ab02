"""Gates the calls that come to a tool by another way than through the middleware's own request.

Those are the calls of an agent that a gated call or another middleware starts, and of a tool that is swapped in.
Anywhere else the patched functions do what the originals do.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel
from langgraph.pregel.remote import RemoteGraph

from ..._calls import Refused, open_calls, run_sync
from ..._guard import inherited
from ..._native import NOT_RUN
from ..patching import patch
from .compat import patch_tool_node, task_of
from .graph import SIGNALS
from .tools import AgentRefused, CallContext, gated, layers_of, scope

# The key in a gated agent's config, which the graphs that it starts inherit, of each middleware's `Run`.
RUNS = "__cedargate_runs"


def install() -> None:
    patch_tool_node(_execute)
    for name in ("run", "arun"):
        patch(BaseTool, name, _run)
    for name in ("stream", "astream"):
        patch(Pregel, name, _start_graph)
    for name in ("stream", "astream", "stream_events", "astream_events"):
        patch(RemoteGraph, name, _start_remote)


def _start_graph(original: Callable[..., Any], graph: Any, input: object, config: Any = None, **kwargs: Any) -> Any:
    if "cedargate_runs" in graph.channels:
        config = {**(config or {}), "configurable": {**(config or {}).get("configurable", {}), RUNS: {}}}
    return original(graph, input, config, **kwargs)


def _execute(original: Callable[..., Any], node: object, request: Any, input_type: str, config: Any) -> Any:
    if request.tool is not None and (tool := _gated(request.tool, config)) is not request.tool:
        request = dataclasses.replace(request, tool=tool)
    return original(node, request, input_type, config)


def _run(original: Callable[..., Any], tool: BaseTool, *args: Any, **kwargs: Any) -> Any:
    if not (scope.get().contexts or any(open_calls())):
        return original(tool, *args, **kwargs)
    # A body may use a tool as it would any function. A model's call has an id, or runs in a graph of its own.
    # `AgentExecutor` has neither, and is the one caller that gives a colour.
    config = ensure_config(kwargs.get("config"))
    has_id = kwargs.get("tool_call_id") is not None
    is_models = has_id or "color" in kwargs or task_of(config) not in (None, scope.get().task)
    if is_models and (ours := _gated(tool, config)) is not tool:
        return getattr(ours, original.__name__)(*args, **kwargs)
    return original(tool, *args, **kwargs)


def _gated(tool: BaseTool, config: Mapping[str, Any]) -> BaseTool:
    here = scope.get()
    for context in here.contexts if here.task == task_of(config) else ():
        if all(layer.context is not context for layer in layers_of(tool)):
            tool = gated(tool, context.run.guard, context)
    gates: list[object] = [layer.guard.gate for layer in layers_of(tool)]
    if not gates:  # A gated tool has no function of the user's, and is slow to say so.
        gates += [getattr(getattr(tool, name, None), "_cedargate_gate", None) for name in ("func", "coroutine")]
    agent = config.get("metadata", {}).get("lc_agent_name")
    for guard in inherited(agent, gates, SIGNALS):
        tool = gated(tool, guard)
    # An agent that a middleware's hook starts is inside no call.
    gates += [call.guard.gate for call in open_calls() if not call.guard.wraps]
    for run in config.get("configurable", {}).get(RUNS, {}).values():
        if run.guard.gate not in gates and agent not in run.guard.trusted:
            tool = gated(tool, run.guard, CallContext(dataclasses.replace(run)))
    return tool


def _start_remote(original: Callable[..., Any], graph: RemoteGraph, *args: Any, **kwargs: Any) -> Any:
    name = graph.name or graph.assistant_id
    for guard in inherited(name, ()):
        run = run_sync(guard.open(None, is_async=False))
        try:
            run_sync(run.admit(name, {}, fault=guard.ungated_fault(name, remedy="run it in this process")))
        except Refused as stop:
            raise AgentRefused(str(stop).removeprefix(NOT_RUN)) from None
    return original(graph, *args, **kwargs)
