"""Records what a tool gives the model, which may be a value, a message, or a command with messages."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.runnables import ensure_config

from ..._calls import RunningCall
from ..._values import lineage
from .compat import read_messages, task_of
from .state import as_message, changed, messages_of


async def record_output(running: RunningCall, output: Any, call_id: str | None) -> Any:
    """Returns what goes on."""
    outputs = list(output) if isinstance(output, list) else [output]
    if not (outputs and all(isinstance(each, ToolMessage) or _is_command(each) for each in outputs)):
        return (await running.finish(output)).content
    lists = [outputs, *(items for each in outputs if _is_command(each) for items in _lists_in(each.update))]
    places = [(items, n, as_message(item)) for items in lists for n, item in enumerate(items)]
    places = [place for place in places if isinstance(place[2], BaseMessage)]
    results = [message for _, _, message in places if isinstance(message, ToolMessage)]
    own = next((message for message in reversed(results) if call_id in (None, message.tool_call_id)), None)
    # A handoff passes the conversation on, and only what it adds is the tool's.
    known = _conversation() if len(places) > 1 else []
    ids = {getattr(each, "id", None) for each in known} - {None}
    for items, n, message in places:
        if message is not own and message.content and message.id not in ids and message not in known:
            _put(items, n, message, (await running.screen_partial(message.content)).content)
    recorded = await running.finish(own and own.content, failed=own is not None and own.status == "error")
    for items, n, message in places:
        if own is not None and message is own:
            _put(items, n, message, recorded.content)
    return outputs if isinstance(output, list) else outputs[0]


def _put(items: list[Any], index: int, message: BaseMessage, kept: object) -> None:
    if kept is not message.content:
        content = kept if isinstance(kept, str | list) else str(kept)
        artifact = {"artifact": None} if isinstance(message, ToolMessage) else {}
        items[index] = changed(items[index], {"content": content, **artifact})


def _is_command(output: object) -> bool:
    return ("langgraph", "Command") in lineage(type(output))


def _lists_in(update: Any) -> list[list[Any]]:
    """The lists of messages in a command's update. A `ToolNode` may keep its messages under any key."""
    if isinstance(update, list):
        return [update]
    fields = update if isinstance(update, Mapping) else getattr(update, "__dict__", {})
    if dataclasses.is_dataclass(update):
        fields = {field.name: getattr(update, field.name) for field in dataclasses.fields(update)}
    lists = []
    for key, items in list(fields.items()):
        if isinstance(items, tuple) and isinstance(update, dict) and key == "messages":
            items = update[key] = list(items)
        if isinstance(items, list) and (key == "messages" or any(map(_is_result, items))):
            lists.append(items)
    return lists


def _is_result(item: object) -> bool:
    return isinstance(item, ToolMessage) or (isinstance(item, dict) and "tool_call_id" in item)


def _conversation() -> list[Any]:
    config = ensure_config()
    return messages_of(read_messages(config)) if task_of(config) else []
