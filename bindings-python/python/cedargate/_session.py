"""One conversation. Each step that can wait on a store, the log or a check has an async form."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._native import Decision, Principal

if TYPE_CHECKING:
    from ._threads import Pool

_T = TypeVar("_T")


class Recorded(SimpleNamespace):
    """`content` goes on in the place of what was recorded. It is the same object unless the gate changed it."""

    content: Any
    withheld: bool


class Steps:
    """Runs the async steps of one gate. asyncio is imported only by a program that takes one."""

    def __init__(self, gate: _native.Gate, *, has_checks: bool, has_classifier: bool) -> None:
        self._gate = gate
        self._has_checks = has_checks
        self._has_classifier = has_classifier
        self._pool: Pool | None = None

    async def run(
        self, step: Callable[[], _T], undo: Callable[[_T], object] | None = None, *, decides: bool = False
    ) -> _T:
        if not self._gate.can_block:
            return step()
        from ._threads import Pool, in_thread

        # The host's code may be slow or may wait for another step, so it must not take up a thread of the pool.
        if self._has_classifier or (decides and self._has_checks):
            return await in_thread(step, undo)
        self._pool = self._pool or Pool(self._gate)
        return await self._pool.run(step, undo)


class Session:
    """One conversation, as one principal takes part in it. `gate.session` makes it."""

    __slots__ = ("_core", "_ends_with_run", "_steps")

    def __init__(self, steps: Steps, core: _native.Session, /) -> None:
        self._steps = steps
        self._core = core
        self._ends_with_run = False

    def __repr__(self) -> str:
        return f"<Session {self.id!r} of {self.principal.id!r}>"

    @property
    def id(self) -> str:
        return self._core.id

    @property
    def principal(self) -> Principal:
        return self._core.principal

    @property
    def labels(self) -> list[str]:
        """The session's labels, sorted."""
        return self._core.labels()

    @property
    def pending(self) -> list[Decision]:
        """The asks that wait for an answer, the oldest first."""
        return self._core.pending()

    def check(self, tool: str, args: object) -> Decision:
        """Decide a call to `tool`, named as in rules, and reserve its share. A bad call is denied; it never raises."""
        return self._core.check(tool, args)

    def peek(self, tool: str, args: object) -> Decision:
        """Say what `check` would, and reserve nothing."""
        return self._core.peek(tool, args)

    def record(self, decision: Decision | str, result: object, failed: bool = False) -> Recorded:
        """Record how an allowed call ended. If this raises, the result must not go on to the model."""
        tool = decision.tool if isinstance(decision, Decision) else ""  # An id could be of any tool's call.
        return recorded(result, self._core.record(id_of(decision), tool, result, bool(failed)))

    def record_prompt(self, text: object) -> Recorded:
        """Record what the user wrote."""
        return recorded(text, self._core.record_prompt(text))

    def record_reply(self, text: object) -> Recorded:
        """Record what the model wrote to the user."""
        return recorded(text, self._core.record_reply(text))

    def approve(self, decision: Decision | str, by: Principal | str | None = None) -> bool:
        """Approve a pending ask, and say whether it now has all the approvals that it wants.

        The same call then passes `check` once, if all else allows it. Where the rules say who approves, an answer
        that does not count raises, and the ask stays pending.
        """
        return self._core.approve(id_of(decision), by)

    def refuse(self, decision: Decision | str, by: Principal | str | None = None) -> None:
        """Refuse a pending ask, or take back an approval that has not been used."""
        self._core.refuse(id_of(decision), by)

    def release(self, decision: Decision | str) -> None:
        """Give back the share of an allowed call that never ran. Its labels stay."""
        self._core.release(id_of(decision))

    def child(self, principal: Principal | None) -> Session:
        """A sub-agent's session. It shares this one's state, and its calls must pass for both principals."""
        return Session(self._steps, self._core.child(principal))

    def adopt(self, calls: Iterable[tuple[str, object]]) -> None:
        """Take on a history's calls, each a tool and its arguments, unless the store knows the conversation."""
        self._core.adopt([_pair(call) for call in calls])

    def note(self, kind: str) -> None:
        """Log something that happened to the conversation, such as a `compaction`."""
        self._core.note(kind)

    def end(self) -> None:
        """Forget the session. Ending a child session forgets nothing."""
        self._core.end()

    async def acheck(self, tool: str, args: object) -> Decision:
        """If this is cancelled and the call was allowed, its share is given back."""
        return await self._steps.run(
            lambda: self.check(tool, args), lambda late: self.release(late) if late else None, decides=True
        )

    async def apeek(self, tool: str, args: object) -> Decision:
        return await self._steps.run(lambda: self.peek(tool, args), decides=True)

    async def arecord(self, decision: Decision | str, result: object, failed: bool = False) -> Recorded:
        return await self._step(self.record, decision, result, failed)

    async def arecord_prompt(self, text: object) -> Recorded:
        return await self._step(self.record_prompt, text)

    async def arecord_reply(self, text: object) -> Recorded:
        return await self._step(self.record_reply, text)

    async def aapprove(self, decision: Decision | str, by: Principal | str | None = None) -> bool:
        return await self._step(self.approve, decision, by)

    async def arefuse(self, decision: Decision | str, by: Principal | str | None = None) -> None:
        await self._step(self.refuse, decision, by)

    async def arelease(self, decision: Decision | str) -> None:
        await self._step(self.release, decision)

    async def alabels(self) -> list[str]:
        return await self._step(self._core.labels)

    async def apending(self) -> list[Decision]:
        return await self._step(self._core.pending)

    async def achild(self, principal: Principal | None) -> Session:
        return await self._step(self.child, principal)

    async def aadopt(self, calls: Iterable[tuple[str, object]]) -> None:
        await self._step(self.adopt, list(calls))

    async def anote(self, kind: str) -> None:
        await self._step(self.note, kind)

    async def aend(self) -> None:
        await self._step(self.end)

    async def _step(self, step: Callable[..., _T], *args: object) -> _T:
        return await self._steps.run(lambda: step(*args))


def id_of(decision: Decision | str) -> str:
    if not isinstance(decision, Decision | str):
        raise TypeError(f"give a Decision or its id, not {type(decision).__name__}")
    return decision if isinstance(decision, str) else decision.id


def _pair(call: object) -> tuple[str, object]:
    # A dict of two keys would unpack too, and its call would be lost.
    if not (isinstance(call, tuple | list) and len(call) == 2 and isinstance(call[0], str)):
        raise TypeError("each call is a pair of a tool's name and its arguments")
    return call[0], call[1]


def recorded(original: object, replacement: tuple[Any, bool] | None) -> Recorded:
    content, withheld = replacement or (original, False)
    return Recorded(content=content, withheld=withheld)
