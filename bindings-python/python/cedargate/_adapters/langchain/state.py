"""Reads and changes the messages of a graph's state, which may be dicts or pairs too, under any reducer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages

from .compat import reducer_of_messages

# The new values of some fields of a message, by the message's place in the state.
Changes = dict[int, dict[str, Any]]


def messages_of(state: Any) -> list[Any]:
    return [as_message(each) for each in stored_messages(state)]


def as_message(given: Any) -> Any:
    """What a chat model makes of one item. An item that it would refuse stays as it is."""
    try:
        return given if isinstance(given, BaseMessage) else convert_to_messages([given])[0]
    except (ValueError, TypeError, KeyError, NotImplementedError):
        return given


def changed(given: Any, fields: dict[str, Any]) -> Any:
    """A copy of an item in its own form. Only a message object has a place for more than its content."""
    if hasattr(given, "model_copy"):
        return given.model_copy(update=fields)
    if "content" not in fields:
        return given
    if isinstance(given, Mapping):
        return {**given, **{name: value for name, value in fields.items() if name == "content" or name in given}}
    return fields["content"] if isinstance(given, str) else (given[0], fields["content"])


def update_for(state: Any, config: Mapping[str, Any], changes: Changes) -> dict[str, Any]:
    """The update that puts changed messages in the place of their originals."""
    from langgraph.graph import add_messages
    from langgraph.types import Overwrite

    if not changes:
        return {}
    messages, reducer = stored_messages(state), reducer_of_messages(config)
    for index, fields in changes.items():
        messages[index] = changed(messages[index], fields)
    if reducer is add_messages and all(getattr(messages[index], "id", None) for index in changes):
        return {"messages": [messages[index] for index in changes]}
    # Another reducer, such as `operator.add`, would keep each original beside its copy.
    return {"messages": Overwrite(messages) if reducer else messages}


def with_text(message: Any, text: str) -> Any:
    """The message's content, with `text` where its own began. A provider may need reasoning to stay before it."""
    if isinstance(message.content, str):
        return text
    is_text = [isinstance(block, str) or block.get("type") == "text" for block in message.content]
    others = [block for block, drops in zip(message.content, is_text, strict=True) if not drops]
    place = [*is_text, True].index(True)
    return [*others[:place], {"type": "text", "text": text}, *others[place:]]


def stored_messages(state: Any) -> list[Any]:
    if not isinstance(state, list):
        state = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
    return [state] if isinstance(state, str | BaseMessage) else list(state or ())
