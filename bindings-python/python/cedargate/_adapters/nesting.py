"""What the adapters do with an agent that starts inside a gated call, and has no gate of its own."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import Any

from .._calls import Signals
from .._guard import inherited


def inherited_by(agent: str | None, own: Iterable[Any], adapter: Callable[..., Any], signals: Signals) -> list[Any]:
    """The plugins, capabilities or interventions that an agent gets beside its `own`."""
    guards = inherited(agent, [each._guard.gate for each in own], signals)
    adapters = [adapter(guard.gate, principal=None) for guard in guards]
    for each, guard in zip(adapters, guards, strict=True):
        each._guard = guard
    return adapters


def refuse_start(agent: str, gates: Collection[object], remedy: str) -> None:
    """Fail the tool's body, for an agent that cannot be given the gates that it lacks."""
    for guard in inherited(agent, gates):
        if not guard.monitors:
            raise PermissionError(guard.ungated_fault(agent, remedy=remedy))
