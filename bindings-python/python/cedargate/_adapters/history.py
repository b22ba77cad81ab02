"""Writes what the gate makes of messages back into a framework's own objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import dropwhile
from typing import Any, Literal, TypeAlias

from .._guard import Message, PastCall, Run

# A message, and the function that puts other content in its place. A call with no result needs none.
Entry: TypeAlias = tuple[Message | PastCall, Callable[[Any], object] | None]
# What a framework's message is to the conversation. A call's result counts as a call.
Role: TypeAlias = Literal["prompt", "reply", "marked_reply", "call"]

# Marks a reply that came before a conversation's first call, to tell small talk from turns that lost their calls.
CALL_FREE = "cedargate_call_free"


def reply_role(metadata: Any) -> Role:
    return "marked_reply" if isinstance(metadata, dict) and metadata.get(CALL_FREE) is True else "reply"


def is_call_free(roles: Iterable[Role]) -> bool:
    """Whether it is known that no call was made. A greeting before the user's first words needs no mark."""
    return {*dropwhile(lambda role: role == "reply", roles)} <= {"prompt", "marked_reply"}


def was_call_free(roles: Sequence[Role]) -> bool:
    """The same up to the first call of the turn that is under way."""
    start = max((n for n, role in enumerate(roles) if role == "prompt"), default=0)
    return is_call_free(roles[: roles.index("call", start)] if "call" in roles[start:] else roles)


async def catch_up(run: Run, history: Iterable[Entry], *, is_complete: bool) -> None:
    entries = list(history)
    screened = await run.catch_up([message for message, _ in entries], is_complete=is_complete)
    for (message, replace), recorded in zip(entries, screened, strict=True):
        if replace and recorded.content is not (message.content if isinstance(message, Message) else message.result):
            replace(recorded.content)


def lacks_calls(messages: Sequence[Message | PastCall]) -> bool:
    """Whether there are earlier turns, and they show no calls. A greeting before the user's first words is no turn."""
    kinds = [_kind_of(each) for each in messages]
    return "call" not in kinds and "earlier_reply" in dropwhile(lambda kind: kind != "earlier_prompt", kinds)


async def adopt_unseen(run: Run) -> None:
    """Tell a store of such turns alone. Beside a paused run's calls, they would pass for turns that called nothing."""
    await run.adopt([Message("earlier_prompt", ""), Message("earlier_reply", "")], is_complete=False)


def _kind_of(message: Message | PastCall) -> str:
    return message.kind if isinstance(message, Message) else "call"


async def rewrite(run: Run, entries: Iterable[Entry]) -> None:
    """The same for messages that come while a run is under way."""
    for message, replace in entries:
        if isinstance(message, Message) and replace:
            kept = (await run.screen(*message)).content
            if kept is not message.content:
                replace(kept)


async def screen_supplied(run: Run, tool: str, args: Any, result: Any) -> Any:
    """Screen a result that the host's hook gave in the place of the body's, as a cache does. It costs no share.

    Raises `Refused` if the rules deny the call, since the model must then not get its result by this way either.
    """
    if not run.guard.monitors and (await run.session.apeek(tool, args)).verdict == "deny":
        await (await run.admit(tool, args)).release()
    return (await run.screen("late_result", result)).content
