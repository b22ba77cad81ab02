"""Pydantic AI's messages, as the gate reads and replaces them."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    SpeechPart,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from ..._guard import Kind, Message, PastCall
from ..history import Entry, Role, reply_role

NOT_RUN_OUTCOMES = ("denied", "skipped")


def history(messages: list[Any]) -> Iterator[Entry]:
    """The prompts that the model has not answered are new, and are left to `before_model_request`."""
    calls, new = dict[str, PastCall](), [id(part) for part in unanswered(messages)]
    for index, message in enumerate(messages):
        for place, part in enumerate(message.parts):

            def change(setter: Any, kept: object, index: int = index, place: int = place) -> None:
                # Copies, as the history is the caller's.
                parts: list[Any] = [copy.copy(each) for each in messages[index].parts]
                setter(parts[place], kept)
                messages[index] = dataclasses.replace(messages[index], parts=parts)

            if isinstance(part, ToolCallPart):
                calls[part.tool_call_id] = PastCall(part.tool_name, part.args or {}, part.tool_call_id, None, False)
            elif isinstance(part, ToolReturnPart):
                call = calls.pop(part.tool_call_id, None) or PastCall(part.tool_name, None, part.tool_call_id)
                call = call._replace(result=part.content, has_result=True, refused=part.outcome in NOT_RUN_OUTCOMES)
                yield call, partial(change, lambda part, kept: setattr(part, "content", kept))
            elif isinstance(part, UserPromptPart | TextPart | SpeechPart) and (text := text_of(part)):
                kind: Kind = "earlier_reply" if isinstance(message, ModelResponse) else "earlier_prompt"
                if not (isinstance(part, UserPromptPart) and id(part) in new):
                    yield Message(kind, text), partial(change, set_text)
    # One of these may have been handed to the host, and have run there.
    yield from ((call, None) for call in calls.values())


def roles_of(messages: list[ModelMessage]) -> list[Role]:
    roles: list[Role] = []
    for message in messages:
        if any(isinstance(part, ToolCallPart | ToolReturnPart) for part in message.parts):
            roles.append("call")
        elif isinstance(message, ModelResponse):
            roles.append(reply_role(message.metadata))
        elif any(isinstance(part, UserPromptPart | SpeechPart) for part in message.parts):
            roles.append("prompt")
    return roles


def unanswered(messages: list[ModelMessage]) -> list[Any]:
    """The parts of the requests that the model has not answered."""
    start = len(messages)
    while start and not isinstance(messages[start - 1], ModelResponse):
        start -= 1
    return [part for message in messages[start:] for part in message.parts]


def _items_of(part: Any) -> list[Any]:
    content = (part.transcript or "") if isinstance(part, SpeechPart) else part.content
    items = [content] if isinstance(content, str) else content
    return [item.content if isinstance(item, TextContent) else item for item in items]


def text_of(part: Any) -> str:
    return "\n".join(item for item in _items_of(part) if isinstance(item, str))


def set_text(part: Any, text: str) -> None:
    others = [item for item in _items_of(part) if not isinstance(item, str)]
    if isinstance(part, SpeechPart):
        part.transcript, part.audio = text, None
    else:
        part.content = [text, *others] if others else text
