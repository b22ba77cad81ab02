"""What a check of the host's is given, and what it may answer."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from types import SimpleNamespace
from typing import Any, Literal

from ._native import Principal


class EarlierResult(SimpleNamespace):
    """The latest result of a tool that a check reads. `value` is None unless `status` is `fresh` or `error`."""

    status: Literal["fresh", "error", "none", "stale", "withheld", "unknown"]
    value: Any


class Call(SimpleNamespace):
    """A call with valid arguments, as a function in `checks` gets it. `tool` is `server.tool`."""

    tool: str
    args: dict[str, Any]
    session: str
    principal: Principal
    results: dict[str, EarlierResult]


class CheckOutcome:
    """A check's answer with its reason, which the model is told where the answer stands in the call's way."""

    passed: bool
    reason: str | None

    def __init__(self, passed: bool, reason: str | None = None) -> None:
        self.passed, self.reason = passed, reason

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"CheckOutcome({self.passed!r}, {self.reason!r})"


class Check:
    """A check that reads earlier results. Each of `reads` is `TOOL`, or `TOOL with the same ARG`."""

    reads: list[str]

    def __init__(
        self, check: Callable[[Call], bool | CheckOutcome | Awaitable[bool | CheckOutcome]], *, reads: Iterable[str]
    ) -> None:
        self._check, self.reads = check, [reads] if isinstance(reads, str) else list(reads)
        if not (callable(check) and all(isinstance(read, str) for read in self.reads)):
            raise TypeError("`Check` takes a function of a call, and `reads` as a list of the names of tools")

    def __call__(self, call: Call) -> bool | CheckOutcome | Awaitable[bool | CheckOutcome]:
        return self._check(call)
