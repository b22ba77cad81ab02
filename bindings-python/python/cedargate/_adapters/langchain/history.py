"""LangChain's messages, as the core's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from ..._guard import Message, PastCall, Run
from ..._native import NOT_RUN
from ..history import CALL_FREE, Role, is_call_free, reply_role, was_call_free
from .state import Changes, with_text

_KINDS: dict[type, str] = {HumanMessage: "prompt", AIMessage: "reply", ToolMessage: "result"}


async def screened(run: Run, messages: list[Any], *, is_complete: bool) -> Changes:
    """Bring the session up to date at the start of a run, and say how its messages must change."""
    start = max((n + 1 for n, each in enumerate(messages) if isinstance(each, AIMessage | ToolMessage)), default=0)
    entries = list(_entries(messages, start))
    is_complete = is_complete or was_call_free(_roles(messages))
    kept = await run.catch_up([entry for _, entry in entries], is_complete=is_complete)
    changes: Changes = {}
    for (index, entry), recorded in zip(entries, kept, strict=True):
        if isinstance(entry, PastCall) and recorded.content is not entry.result:
            changes[index] = {"content": recorded.content, "artifact": None}
        elif isinstance(entry, Message) and recorded.content is not entry.content:
            changes[index] = {"content": with_text(messages[index], recorded.content)}
    return changes


async def adopt(run: Run, messages: list[Any], resumed: str | None, *, is_complete: bool, labels: bool) -> None:
    """Bring the session up to date before a call. With `labels`, prompts and replies set theirs too."""
    waiting: dict[object, Any] = {}
    entries = [entry for _, entry in _entries(messages, len(messages), waiting)]
    # No result changes here, so the core gets only those that are denials.
    entries = [each if isinstance(each, Message) or _is_denial(each.result) else _ran(each) for each in entries]
    # The calls beside one that resumes may have run, though the state shows their results only after this step.
    beside = [PastCall(call["name"], call["args"], call["id"]) for call in waiting.values() if resumed]
    entries += [_ran(call) for call in beside if call.call_id != resumed]
    await run.adopt(entries, is_complete=is_complete or was_call_free(_roles(messages)), screen=labels)


def mark_for(messages: list[Any]) -> dict[str, Any]:
    """The change that marks the last message, if it is a reply and the conversation has made no call."""
    *earlier, last = messages
    is_due = isinstance(last, AIMessage) and not last.tool_calls and is_call_free(_roles(earlier))
    return {"response_metadata": {**last.response_metadata, CALL_FREE: True}} if is_due else {}


def _entries(
    messages: list[Any], start: int, calls: dict[object, Any] | None = None
) -> Iterator[tuple[int, Message | PastCall]]:
    """Each comes with its place. Prompts from `start` on are new. `calls` is left with those that have no result."""
    calls = {} if calls is None else calls
    for index, message in enumerate(messages):
        kind = _kind_of(message)
        if kind == "prompt":
            yield index, Message("earlier_prompt" if index < start else "prompt", _text_of(message))
        elif kind == "reply":
            calls |= {call["id"]: call for call in getattr(message, "tool_calls", ())}
            if text := _text_of(message):
                yield index, Message("earlier_reply", text)
        elif kind == "result":
            call, result = calls.pop(message.tool_call_id, {}), message.content
            # The gate's own denials are errors.
            if message.status != "error" and _text_of(message).startswith(NOT_RUN):
                result = f"The tool said: {message.text}"
            yield index, PastCall(call.get("name", message.name or ""), call.get("args"), call.get("id"), result)


def _roles(messages: list[Any]) -> list[Role]:
    roles: list[Role] = []
    for message in messages:
        kind = _kind_of(message)
        if isinstance(message, ToolMessage) or getattr(message, "tool_calls", None):
            roles.append("call")
        elif kind:
            roles.append("prompt" if kind == "prompt" else reply_role(getattr(message, "response_metadata", None)))
    return roles


def _kind_of(message: Any) -> str | None:
    # The class alone is tried first, because pydantic is slow to find that an attribute is missing.
    kind = _KINDS.get(type(message))
    if kind and "role" not in (message.__pydantic_extra__ or ()):
        return kind
    role = getattr(message, "role", None)
    if isinstance(message, HumanMessage) or role in ("user", "human"):
        return "prompt"
    if isinstance(message, AIMessage) or role in ("assistant", "ai"):
        return "reply"
    return "result" if isinstance(message, ToolMessage) else None


def _text_of(message: Any) -> str:
    if type(message) in _KINDS and type(message.content) is str:
        return message.content
    return str(message.text) if isinstance(message, BaseMessage) else str(message.content)


def _is_denial(result: object) -> bool:
    return isinstance(result, str) and result.startswith(NOT_RUN)


def _ran(call: PastCall) -> PastCall:
    return PastCall(call.tool, call.args, call.call_id, has_result=False)
