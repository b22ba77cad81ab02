"""Strands' messages and results, as the gate reads and replaces them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from ..._guard import Kind, Message, PastCall
from ..._values import as_json
from ..history import CALL_FREE, Entry, Role, is_call_free, reply_role


def history(earlier: list[list[Any]], new: list[Any], *, is_users: bool) -> Iterator[Entry]:
    """The prompts at the end of `new` are the user's own words, if `is_users`."""
    start = max((n + 1 for n, message in enumerate(new) if not _is_prompt(message)), default=0)
    calls: dict[str, Any] = {}
    for messages in (*earlier, new):
        for index, message in enumerate(messages):
            for place, block in enumerate(message["content"]):
                if use := block.get("toolUse"):
                    calls[use["toolUseId"]] = use
                elif result := block.get("toolResult"):
                    use = calls.pop(call_id := result["toolUseId"], {})
                    call = PastCall(use.get("name", ""), use.get("input"), call_id, said_by(result))
                    yield call, partial(_set_result, messages, index, place)
            if text := text_of(message["content"]):
                kind: Kind = "prompt" if is_users and messages is new and index >= start else "earlier_prompt"
                kind = kind if message["role"] == "user" else "earlier_reply"
                yield Message(kind, text), partial(_set_text, messages, index)


def role_of(message: Any) -> Role:
    if any("toolUse" in block or "toolResult" in block for block in message["content"]):
        return "call"
    return "prompt" if message["role"] == "user" else reply_role(message.get("metadata", {}).get("custom"))


def mark_if_call_free(reply: Any, earlier: list[Any]) -> None:
    if role_of(reply) != "call" and is_call_free(map(role_of, earlier)):
        reply.setdefault("metadata", {}).setdefault("custom", {})[CALL_FREE] = True


def said_by(result: Any) -> Any:
    parts = [block.get("text", block.get("json", block)) for block in result["content"]]
    if result.get("structuredContent") is None:
        return parts[0] if len(parts) == 1 else parts
    texts = [{"type": "text", "text": part} for part in parts if isinstance(part, str)]
    return {"content": texts, "structuredContent": result["structuredContent"]}


def saying(result: Any, content: object) -> Any:
    text = content if isinstance(content, str) else as_json(content)
    return {"toolUseId": result["toolUseId"], "status": result.get("status", "success"), "content": [{"text": text}]}


def text_of(blocks: list[Any]) -> str:
    return "\n".join(text for text in map(_text_in, blocks) if text is not None)


def with_text(blocks: list[Any], text: str) -> list[Any]:
    blocks = [{"text": text}, *(block for block in blocks if _text_in(block) is None)]
    # Providers want results and reasoning before text.
    return sorted(blocks, key=lambda block: block.keys().isdisjoint({"toolResult", "reasoningContent"}))


def _text_in(block: Any) -> str | None:
    text: str | None = block.get("guardContent", {}).get("text", block).get("text")
    return text


def _is_prompt(message: Any) -> bool:
    """A message of results may have the user's next words too."""
    blocks = message["content"]
    return message["role"] == "user" and bool(text_of(blocks) or not any("toolResult" in block for block in blocks))


def _set_text(messages: list[Any], index: int, text: str) -> None:
    messages[index] = {**messages[index], "content": with_text(messages[index]["content"], text)}


def _set_result(messages: list[Any], index: int, place: int, kept: object) -> None:
    blocks = list(messages[index]["content"])
    blocks[place] = {"toolResult": saying(blocks[place]["toolResult"], kept)}
    messages[index] = {**messages[index], "content": blocks}
