"""The private names of Strands that the adapter uses, and its patches. No patch is made on import."""

# ruff: noqa: E402
from __future__ import annotations

import copy
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..patching import patch, require

require(
    "strands-agents",
    "strands.agent.agent:Agent._interrupt_state",
    "strands.agent.agent:Agent._intervention_registry",
    "strands.agent.agent:Agent._session_manager",
    "strands.agent.invocation_context:InvocationContext._parent",
    "strands.interrupt:_InterruptState.activated",
    "strands.interrupt:_InterruptState.pending_tool_execution",
    "strands.middleware._registry:MiddlewareRegistry.invoke",
    "strands.middleware.stages:ExecuteToolContext._interrupt_id",
    "strands.middleware.stages:ExecuteToolContext._interrupt_state",
    "strands.multiagent:Swarm._initial_node",
    "strands.tools.decorator:DecoratedFunctionTool._metadata",
    "strands.tools.decorator:DecoratedFunctionTool._tool_func",
    "strands.types._events:ToolInterruptEvent",
    "strands.types._events:ToolResultEvent",
)
from strands.middleware._registry import MiddlewareRegistry
from strands.multiagent import MultiAgentBase, Swarm
from strands.multiagent.graph import Graph
from strands.types._events import ToolInterruptEvent, ToolResultEvent

__all__ = ["ToolInterruptEvent", "ToolResultEvent"]


def install(
    run_stage: Callable[..., Any], before_team: Callable[[Any], None], before_remote: Callable[[Any], None]
) -> None:
    """`run_stage` stands around an agent's middleware, so that it can put the check behind all of it."""

    def stream(check: Callable[[Any], None], original: Any, agent: Any, /, *args: Any, **kwargs: Any) -> Any:
        check(agent)
        return original(agent, *args, **kwargs)

    patch(MiddlewareRegistry, "invoke", run_stage)
    for team in (Graph, Swarm):
        patch(team, "stream_async", partial(stream, before_team))
    # This module needs an extra. A program that has not imported it has no remote agent.
    if remote := sys.modules.get("strands.agent.a2a_agent"):
        patch(remote.A2AAgent, "stream_async", partial(stream, before_remote))


def members_of(team: Graph | Swarm) -> Iterator[tuple[Any, bool]]:
    """The node of each agent at any depth, and whether it starts with no handoff that a gate could judge."""
    for node in team.nodes.values():
        if isinstance(node.executor, Graph | Swarm):
            yield from members_of(node.executor)
        elif not isinstance(node.executor, MultiAgentBase):
            yield node, isinstance(team, Graph) or node is team._initial_node()


def interventions_of(agent: Any) -> list[Any]:
    return list(agent._intervention_registry.handlers) if hasattr(agent, "_intervention_registry") else []


def managed_session(agent: Any) -> str | None:
    return getattr(agent._session_manager, "session_id", None)


def notes_of(invocation: Any) -> dict[str, Any]:
    """The gate's notes on one run, which the agents of a `Swarm` or a `Graph` share."""
    if invocation._parent is not None:
        return notes_of(invocation._parent)
    notes: dict[str, Any] = vars(invocation).setdefault("_cedargate", {})
    return notes


def swarm_of(agent: Any) -> Swarm | None:
    """Only the tool that a swarm gives its agents refers to the swarm."""
    function = getattr(agent.tool_registry.registry.get("handoff_to_agent"), "_tool_func", None)
    if not inspect.isfunction(function):
        return None
    held = inspect.getclosurevars(function).nonlocals.values()
    return next((each for each in held if isinstance(each, Swarm)), None)


def interrupt_of(context: Any, name: str) -> Any:
    interrupts = context._interrupt_state.interrupts
    return interrupts.get(context._interrupt_id(name)) if interrupts else None


def is_paused(agent: Any) -> bool:
    return bool(agent._interrupt_state.activated)


def paused_turn(agent: Any) -> list[Any]:
    """The calls that ended beside one that paused are not among the agent's messages yet."""
    if (turn := agent._interrupt_state.pending_tool_execution) is None:
        return []
    results = [{"toolResult": result} for result in turn.completed_tool_results]
    return [dict(turn.assistant_message), {"role": "user", "content": results}]


def metadata_of(tool: Any) -> Any:
    return tool._metadata


def with_fixed_input(tool: Any, values: dict[str, Any]) -> Any:
    """A copy that does not validate again, since a validator or a default factory could give another value."""
    tool = copy.copy(tool)
    tool._metadata = copy.copy(tool._metadata)
    tool._metadata.validate_input = lambda _: values
    return tool
