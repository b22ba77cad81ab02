"""Which gates are at work in the current kickoff. A context variable keeps two crews in one process apart."""

from __future__ import annotations

import contextvars
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from crewai import Agent
from crewai.execution import get_execution_uuid

from ..._calls import RunningCall, open_calls, run_sync
from ..._guard import Guard, Run

active: contextvars.ContextVar[tuple[Scope, ...]] = contextvars.ContextVar("cedargate_crewai", default=())


@dataclass(eq=False)
class Scope:
    """One gate over one kickoff. `given` is what the caller passed: messages, or a crew's inputs."""

    guard: Guard
    # The agent that last spoke, which stands for the caller of a step that has none.
    agent: Any
    given: list[Any]
    # Whether it takes up an earlier kickoff, whose calls it is not shown.
    is_resumed: bool = False
    is_started: bool = False
    is_over: bool = False
    # What goes on in the place of each text that has been screened, and the tasks that have been recorded.
    kept: dict[str, str] = field(default_factory=dict)
    replies: list[str] = field(default_factory=list)
    tasks: set[object] = field(default_factory=set)
    # The runs by their sessions' ids, so that each can be ended.
    runs: dict[str, Run] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)

    def __post_init__(self) -> None:
        self.within = self._enclosing()
        # The scopes of the same gate around this one, such as a crew's around its agent's.
        self.above = [each for each in active.get() if each.guard.gate is self.guard.gate]
        # A kickoff within a flow or a crew has that one's conversation, which goes on afterwards.
        self.owns_conversation = get_execution_uuid() is None
        self.conversation: str | None = None

    def open(self, agent: Any) -> Run:
        self.conversation = self.conversation or get_execution_uuid() or uuid.uuid4().hex
        if not self.is_in_a_tool():
            self.agent = agent or self.agent
        agent = agent or self.agent
        above = [(each.guard, agent) for each in self.above if each.within is self.within]
        run = run_sync(
            self.guard.open(agent, self.conversation, is_async=False, above=above, is_made_up=self.owns_conversation)
        )
        if not run.is_nested:
            self.runs[run.session.id] = run
        return run

    def is_in_a_tool(self) -> bool:
        return self._enclosing() is not self.within

    def trusts(self, agent: Any) -> bool:
        """Whether this agent was started by a tool, and may run unchecked."""
        call = self._enclosing()
        names = {getattr(agent, "role", "").strip(), call and call.decision.tool.rpartition(".")[2]}
        return self.is_in_a_tool() and not self.guard.trusted.isdisjoint(names)

    def _enclosing(self) -> RunningCall | None:
        return next((call for call in open_calls() if call.guard.gate is self.guard.gate), None)


def scopes_for(agent: Any) -> Iterator[Scope]:
    """The innermost scope of each gate."""
    innermost = {id(each.guard.gate): each for each in active.get()}
    return (each for each in innermost.values() if not each.trusts(agent))


def ungated_fault(guard: Guard, agent: Any) -> str | None:
    """Why an agent must not start: one from another framework runs no hooks, and A2A hands its work to a server."""
    if guard.monitors or (isinstance(agent, Agent) and not agent.a2a):
        return None
    return guard.ungated_fault(agent.role.strip(), remedy="use a plain `crewai.Agent` with no `a2a`")
