"""Calls whose tool has asked its client for input, and that go on in a later request.

Such a call keeps its share, since its body may have acted already. Its next round is the same call, and is not
counted again. A round that this process does not expect is judged as a new call.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..._native import Decision

_SECONDS = 600
_MOST = 10_000


class _Expected(NamedTuple):
    decision: Decision
    questions: frozenset[str]
    until: float


class Rounds:
    def __init__(self) -> None:
        self._expected: dict[tuple[str, str], _Expected] = {}

    def expect(self, call: str, decision: Decision, result: Mapping[str, Any]) -> None:
        questions = frozenset(result.get("inputRequests") or ())
        self._expected[call, repr(result.get("requestState"))] = _Expected(
            decision, questions, time.monotonic() + _SECONDS
        )
        if len(self._expected) > _MOST:
            del self._expected[next(iter(self._expected))]

    def take(self, call: str, params: Mapping[str, Any]) -> Decision | None:
        """The decision that a request carries on. It must bring back the tool's state, and answer each question."""
        found = self._expected.pop((call, repr(params.get("requestState"))), None)
        is_answered = found and found.questions <= set(params.get("inputResponses") or ())
        return found.decision if found and is_answered and time.monotonic() < found.until else None
