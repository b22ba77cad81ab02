"""The people who answer an ask, as a host names them and as a pause shows them."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from typing import Any

from ._native import Decision, Principal


def approvers_in(by: object) -> tuple[Principal, ...]:
    """Read the `by` of an answer: a name, a `Principal`, a dict with `id` and `roles`, or a list of those.

    Anything else names nobody. Its text could stand for the caller, and pass for someone else.
    """
    people = (_person(each) for each in (by if isinstance(by, list | tuple) else [by]))
    return tuple(person for person in people if person is not None)


def as_data(person: Principal) -> dict[str, Any]:
    return {"id": person.id, "roles": list(person.roles)}


def payload_of(ask: Decision) -> dict[str, Any]:
    """What a framework's pause carries."""
    shown = {"ask": ask.id, "tool": ask.tool, "args": ask.args, "reason": ask.reason, "rules": ask.rules}
    if ask.awaits:
        shown |= {"awaits": ask.awaits, "approved_by": [as_data(person) for person in ask.approved_by]}
    return shown


def _person(given: object) -> Principal | None:
    if isinstance(given, Principal):
        return given
    name, roles = (given.get("id"), given.get("roles")) if isinstance(given, Mapping) else (given, ())
    if isinstance(name, bool) or not isinstance(name, str | int | uuid.UUID):
        return None
    listed = roles if isinstance(roles, list | tuple | set | frozenset) else ()
    return Principal(str(name), [role for role in listed if isinstance(role, str)])
