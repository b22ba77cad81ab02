"""A call whose body is running. The core decides and records; this module keeps the context and the exceptions."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Collection, Coroutine, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias, TypeVar

from ._approvers import approvers_in
from ._callbacks import before_body
from ._native import Decision, Principal
from ._session import Recorded, Session, recorded
from ._shown import clean_error, error_texts
from ._values import Unreadable, lineage

# What an exception means that is no failure of the body. Its class is given itself, or by its package and name.
Signals: TypeAlias = Mapping[type | tuple[str, str], Literal["paused", "returned", "deferred"]]

_T = TypeVar("_T")
_running: contextvars.ContextVar[RunningCall | None] = contextvars.ContextVar("cedargate", default=None)


class Refused(Exception):
    """The body must not run. The text is for the model, and each adapter returns it as its framework's tool error."""


class Answer(NamedTuple):
    """What a person said, as the framework brings it back. `ask` is the id of the ask, where that is kept."""

    approved: bool
    by: tuple[Principal, ...] = ()
    ask: str | None = None
    # Set where the answer may be to a question of the tool's own, which came before the gate could ask.
    may_ask_again: bool = False
    # Which of the call's pauses it answers, where the framework keeps answers and gives them again.
    turn: int | None = None

    @classmethod
    def of(cls, approved: object, details: object, ask: str | None = None, may_ask_again: bool = False) -> Answer:
        by = details.get("by") if isinstance(details, Mapping) else None
        return cls(approved is True, approvers_in(by), ask, may_ask_again)

    @classmethod
    def of_on_ask(cls, said: object, ask: str) -> Answer:
        """Only `True` or principals approve. A text such as "no" must not pass for a name."""
        people = said if isinstance(said, list | tuple) else [said]
        are_people = bool(people) and all(isinstance(person, Principal) for person in people)
        return cls(said is True or are_people, approvers_in(people) if are_people else (), ask)


class Approvals(NamedTuple):
    """A framework's own way to ask. `pause` gets what to show, and raises; it is `None` where the run cannot pause."""

    pause: Callable[[dict[str, Any]], NoReturn] | None = None
    answer: Answer | None = None
    why_not: str = "No one can be asked here."


def run_sync(step: Coroutine[Any, Any, _T]) -> _T:
    """Run a step of a run that is not async, in which no step suspends."""
    try:
        step.send(None)
    except StopIteration as done:
        result: _T = done.value
        return result
    step.close()
    raise RuntimeError("a step that is not async tried to wait")


def open_calls() -> Iterator[RunningCall]:
    """The calls whose bodies are running here, the innermost first."""
    call = _running.get()
    while call:
        if call.is_open:
            yield call
        call = call.outer


def enclosing_call(gate: object) -> RunningCall | None:
    """The innermost of those that this gate admitted."""
    call = _running.get()
    while call and not (call.is_open and call.guard.gate is gate):
        call = call.outer
    return call


def unless_undeclared(args: _T, given: Iterable[object], declared: Collection[str]) -> _T | Unreadable:
    """A key that validation dropped may have been an alias, which the model was never shown."""
    for key in given:
        if key not in declared:
            return Unreadable(f"the tool has no argument `{str(key)[:80]}`")
    return args


def signal_of(error: BaseException, signals: Signals) -> str | None:
    kinds = {*type(error).__mro__, *lineage(type(error))}
    return next((signal for kind, signal in signals.items() if kind in kinds), None)


@dataclass(eq=False)
class RunningCall:
    """An allowed call. Its body runs within `with` or `async with`, which records an exception."""

    # The `Guard` that admitted it, which calls inside its body look for.
    guard: Any
    session: Session
    is_async: bool
    decision: Decision
    args: Any
    # Whether this is a second layer around a body, for a call that the outer layer has admitted and will end.
    is_inner: bool = False
    has_inner: bool = False
    is_open: bool = True

    def __post_init__(self) -> None:
        self.outer = _running.get()

    def args_or(self, unjudged: dict[str, Any]) -> dict[str, Any]:
        """The arguments that were judged. Monitor mode also runs a call whose arguments could not be read."""
        return self.args if isinstance(self.args, dict) else unjudged

    def __enter__(self) -> None:
        for prepare in () if self.guard.wraps else before_body:
            prepare()
        self._token = _running.set(self)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _running.reset(self._token)
        if error is not None:
            run_sync(self.fail(error))

    async def __aenter__(self) -> None:
        self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _running.reset(self._token)
        if error is not None:
            await self.fail(error)

    async def finish(self, result: object, failed: bool = False) -> Recorded:
        """End the call. `content` is what goes on, and is `result` itself unless the gate changed it."""
        return await self._end("failed" if failed else "returned", result)

    async def screen_partial(self, value: object) -> Recorded:
        """What goes on in the place of something that the body shows while it runs, such as a value that it yields."""
        step = partial(self.session._core.screen_partial, self.decision.tool, value)
        return recorded(value, await self.session._steps.run(step) if self.is_async else step())

    async def fail(self, error: BaseException) -> None:
        """End a call whose body raised. Raises another exception if any text of this one must not go on."""
        signal = signal_of(error, self.guard.signals)
        if isinstance(error, Refused):
            # Another layer stopped the call. If a layer had admitted it before, the body ran that time.
            await self._end("failed" if self.has_inner else "never_ran")
        elif signal in ("paused", "returned"):
            await self._end(signal)
        elif signal or not isinstance(error, Exception):
            self.defer()
        else:
            texts = error_texts(error, self.session._core.scans_results(self.decision.tool))
            if (kept := (await self._end("failed", texts)).content) is not texts:
                clean = clean_error(error, kept)
                try:
                    raise clean from None
                finally:
                    # `from None` only hides the original, and `raise` has just attached it.
                    clean.__context__ = None

    async def release(self) -> None:
        """Give back the share of a call whose body never ran."""
        await self._end("never_ran")

    async def pause(self) -> None:
        """End a call that the framework will start again. It is checked again then, and keeps its approval."""
        await self._end("paused")

    def defer(self) -> None:
        """Leave a call that goes on elsewhere. It keeps its share, and its outcome stays unknown."""
        self.is_open = False

    async def _end(self, ending: str, result: object = None) -> Recorded:
        was_open, self.is_open = self.is_open, False
        if self.is_inner or not was_open:
            return recorded(result, None)
        step = partial(self.session._core.finish, self.decision, ending, result)
        return recorded(result, await self.session._steps.run(step) if self.is_async else step())
