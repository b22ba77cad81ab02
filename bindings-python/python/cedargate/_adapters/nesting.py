"""What the adapters do with an agent that starts inside a gated call, and has no gate of its own."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from .._guard import Guard, inherited


def with_guard(adapter: Callable[..., Any], guard: Guard) -> Any:
    """A plugin, capability or intervention that works with an inherited guard."""
    made = adapter(guard.gate, principal=None)
    made._guard = guard
    return made


def refuse_start(agent: str, gates: Collection[object], remedy: str) -> None:
    """Fail the tool's body, for an agent that cannot be given the gates that it lacks."""
    for guard in inherited(agent, gates):
        if not guard.monitors:
            raise PermissionError(guard.ungated_fault(agent, remedy=remedy))
