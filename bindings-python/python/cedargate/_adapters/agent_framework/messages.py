"""Agent Framework's messages, as the gate reads and replaces them."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from agent_framework import Content, Message

from ... import _guard
from ..._values import as_json
from ..history import Entry, Role, reply_role
from . import compat

_MEDIA = ("data", "uri")


class Replacements:
    """What goes on in the place of texts and results. The originals are the caller's, so they are never changed."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str | None, str], str] = {}

    def add(self, owner: str | None, original: str, kept: object) -> None:
        """`owner` is the role of a text's message, or the id of a result's call."""
        self._kept[owner, original] = as_text(kept)

    def has(self, owner: str | None, original: str) -> bool:
        return (owner, original) in self._kept

    def apply(self, message: Message) -> Message:
        contents = [self._result(each) if each.type == "function_result" else each for each in message.contents]
        text = text_of(message)
        if (kept := self._kept.get((message.role, text), text)) != text:
            first = next(index for index, each in enumerate(contents) if each.type == "text")
            contents = [each for each in contents if each.type != "text"]
            contents.insert(first, Content.from_text(kept))
        if [*map(id, contents)] == [*map(id, message.contents)]:
            return message
        changed = copy.copy(message)
        changed.contents, changed.raw_representation = contents, None
        return changed

    def _result(self, result: Content) -> Content:
        said = said_by(result)
        if (kept := self._kept.get((result.call_id, said), said)) == said:
            return result
        changed = copy.copy(result)
        changed.result, changed.items, changed.exception = kept, [Content.from_text(kept)], result.exception and kept
        return changed


def text_of(message: Message) -> str:
    return "".join(each.text or "" for each in message.contents if each.type == "text")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else as_json(value)


def said_by(result: Content) -> str:
    return text_in(result.items) if result.items else as_text(result.result)


def text_in(items: Iterable[Content]) -> str:
    shown = (each for each in items if each.type not in _MEDIA)
    return "\n".join((each.text or "") if each.type == "text" else as_json(each.to_dict()) for each in shown)


def media_in(items: Iterable[Content]) -> list[Content]:
    return [each for each in items if each.type in _MEDIA]


def contents_of(messages: Iterable[Message], kind: str) -> Iterator[Content]:
    return (each for message in messages for each in message.contents if each.type == kind)


def history(messages: Sequence[Message], inputs: Sequence[Message], kept: Replacements) -> Iterator[Entry]:
    """The user's messages at the end of a run's `inputs` are new. What a provider adds in that role is not."""
    new = {id(each) for each in takewhile(lambda message: message.role != "assistant", reversed(inputs))}
    calls = dict[str | None, _guard.PastCall]()
    for message in messages:
        if message.role in ("user", "assistant") and (text := text_of(message)):
            kind: _guard.Kind = "prompt" if id(message) in new else "earlier_prompt"
            kind = "earlier_reply" if message.role == "assistant" else kind
            yield _guard.Message(kind, text), partial(kept.add, message.role, text)
        for each in message.contents:
            if each.type == "function_call":
                calls[each.call_id] = _guard.PastCall(each.name or "", arguments_of(each), each.call_id, None, False)
            elif each.type == "function_result":
                call, said = calls.pop(each.call_id, None) or _guard.PastCall("", None, each.call_id), said_by(each)
                call = call._replace(result=said, has_result=True, refused=compat.was_refused(each))
                yield call, partial(kept.add, each.call_id, said)
    yield from ((call, None) for call in calls.values())


def arguments_of(call: Content) -> dict[str, Any]:
    return dict(call.parse_arguments() or {})


def roles_of(messages: Iterable[Message]) -> list[Role]:
    roles: list[Role] = []
    for message in messages:
        if any(each.type in ("function_call", "function_result") for each in message.contents):
            roles.append("call")
        elif message.role == "assistant":
            roles.append(reply_role(message.additional_properties))
        elif message.role == "user":
            roles.append("prompt")
    return roles
