"""Who approves a call. The SDK's own approval is a bare yes, so the people travel beside it in the `RunState`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from agents import RunState, ToolApprovalItem

from ..._approvers import approvers_in, as_data
from ..._native import Principal
from . import compat


def approve(state: RunState[Any], item: ToolApprovalItem, *, by: Principal | str | Sequence[Principal | str]) -> None:
    """As `state.approve(item)`, and names who approves. Call it for each person, or give a list."""
    people = approvers_in(by)
    if not people:
        raise TypeError("`by` is a Principal, a name, or a list of those")
    state.approve(item)
    noted, call_id = compat.approvers_of(state), item.call_id or ""
    noted[call_id] = json.dumps([*json.loads(noted.get(call_id, "[]")), *map(as_data, people)])


def approvers_for(call_id: str) -> tuple[Principal, ...]:
    """The people who were named for a call of the run that resumes."""
    return approvers_in(json.loads(compat.resumed_approvers.get({}).get(call_id, "[]")))
