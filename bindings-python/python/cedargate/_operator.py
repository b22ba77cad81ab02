"""What a person who runs agents does across all sessions: answer asks, and stop calls."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from . import _native
from ._native import Decision, Principal
from ._session import Steps, id_of

# An id that is `None` by mistake must not stand for everything.
_UNNAMED: Any = ...


def _target(agent: str | None, session: str | None) -> tuple[str | None, str | None]:
    if (agent is None and session is _UNNAMED) or (session is None and agent is _UNNAMED):
        raise TypeError("`agent` or `session` is None: give an id, or leave both out for everything")
    return None if agent is _UNNAMED else agent, None if session is _UNNAMED else session


class Suspension(SimpleNamespace):
    """An order to stop calls. With neither `agent` nor `session` it stops everything. `time` is in Unix seconds."""

    agent: str | None
    session: str | None
    by: str | None
    reason: str | None
    time: float


class Operator:
    """The methods of a `Gate` that reach every process on its store and namespace."""

    _core: _native.Gate
    _steps: Steps

    def pending(self) -> list[Decision]:
        """The asks that wait in all sessions, the oldest first."""
        return self._core.pending()

    def approve(self, decision: Decision | str, by: Principal | str | None = None) -> bool:
        """`Session.approve`, for an ask of any session."""
        return self._core.approve(id_of(decision), by)

    def refuse(self, decision: Decision | str, by: Principal | str | None = None) -> None:
        """`Session.refuse`, for an ask of any session."""
        self._core.refuse(id_of(decision), by)

    def suspend(
        self,
        *,
        agent: str | None = _UNNAMED,
        session: str | None = _UNNAMED,
        by: str | None = None,
        reason: str | None = None,
    ) -> None:
        """Deny the calls of the agent or the session with this id, or with neither all calls, from the next one on."""
        self._core.suspend(*_target(agent, session), by, reason)

    def resume(self, *, agent: str | None = _UNNAMED, session: str | None = _UNNAMED, by: str | None = None) -> bool:
        """End the suspension with this very target, and say whether there was one. The others stay."""
        return self._core.resume(*_target(agent, session), by)

    def suspensions(self) -> list[Suspension]:
        """The suspensions in force, the oldest first."""
        return [
            Suspension(agent=agent, session=session, by=by, reason=reason, time=time)
            for agent, session, by, reason, time in self._core.suspensions()
        ]

    async def apending(self) -> list[Decision]:
        return await self._steps.run(self.pending)

    async def aapprove(self, decision: Decision | str, by: Principal | str | None = None) -> bool:
        return await self._steps.run(lambda: self.approve(decision, by))

    async def arefuse(self, decision: Decision | str, by: Principal | str | None = None) -> None:
        await self._steps.run(lambda: self.refuse(decision, by))

    async def asuspend(
        self,
        *,
        agent: str | None = _UNNAMED,
        session: str | None = _UNNAMED,
        by: str | None = None,
        reason: str | None = None,
    ) -> None:
        await self._steps.run(lambda: self.suspend(agent=agent, session=session, by=by, reason=reason))

    async def aresume(
        self, *, agent: str | None = _UNNAMED, session: str | None = _UNNAMED, by: str | None = None
    ) -> bool:
        return await self._steps.run(lambda: self.resume(agent=agent, session=session, by=by))

    async def asuspensions(self) -> list[Suspension]:
        return await self._steps.run(self.suspensions)
