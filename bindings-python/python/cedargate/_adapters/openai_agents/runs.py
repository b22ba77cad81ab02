"""What the session is told of a run of the OpenAI Agents SDK: its history, prompts, replies and end."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any

from agents import AgentHooks, ModelResponse, RunContextWrapper
from agents.handoffs import get_conversation_history_wrappers
from agents.tool import DEFAULT_APPROVAL_REJECTION_MESSAGE

from ..._guard import Guard, Message, PastCall, Run
from ..._native import NOT_RUN
from ..history import CALL_FREE, Role, adopt_unseen, catch_up, lacks_calls, reply_role, rewrite, was_call_free
from .compat import notes_of, origin

Guards = tuple[Guard, ...]
# The note that a run began with earlier turns which showed no calls.
_UNSEEN = "unseen"
# The note that the run is a part of a conversation that the provider keeps, whose session outlives it.
_CONTINUES = "continues"


async def open_runs(guards: Guards, context: RunContextWrapper[Any]) -> list[Run]:
    """One for each gate. `guards` are those of the agents that handed over to this one, and then its own."""
    chains: dict[int, list[Guard]] = {}
    for guard in guards:
        chains.setdefault(id(guard.gate), []).append(guard)
    notes = notes_of(context)
    conversation = notes.get("id")
    is_made_up = conversation is not None and _CONTINUES not in notes
    return [
        await own.open(context, conversation, above=[(guard, context) for guard in above], is_made_up=is_made_up)
        for *above, own in chains.values()
    ]


def note_call(context: RunContextWrapper[Any], call_id: str | None, tool: str, args: str) -> None:
    """The SDK does not show a resumed run's history before its tools run, so the calls that ran are noted."""
    notes = notes_of(context)
    notes[f"call {len(notes)} {call_id}"] = f"{tool} {args}"


def noted_calls(context: RunContextWrapper[Any]) -> list[PastCall]:
    calls = []
    for key, text in notes_of(context).items():
        if len(words := key.split(" ", 2)) == 3:
            tool, _, args = text.partition(" ")
            calls.append(PastCall(tool, args, words[2], None, False))
    return calls


def _note_start(context: RunContextWrapper[Any], items: list[Any]) -> None:
    conversation = origin.get().conversation_id
    notes_of(context).update({"id": conversation, _CONTINUES: ""} if conversation else {"id": uuid.uuid4().hex})
    vars(context)["_cedargate_shown"] = {}
    messages = [message for message, _ in _messages(context, items, is_new=False)]
    for call in messages:
        if isinstance(call, PastCall) and call.args is not None and not _never_ran(call):
            note_call(context, call.call_id, call.tool, str(call.args))
    if _hides_calls(items) or (not _is_complete(items) and lacks_calls(messages)):
        notes_of(context)[_UNSEEN] = ""


def _hides_calls(items: list[Any]) -> bool:
    """Whether the first turns stay with the provider, or are there only as its summary."""
    kinds = (item["type"] for item in items if item.get("type") in ("compaction", "function_call"))
    return bool(origin.get().previous_response_id) or next(kinds, None) == "compaction"


def _is_complete(items: list[Any]) -> bool:
    roles: list[Role] = []
    for item in items:
        if item.get("type") in ("function_call", "function_call_output"):
            roles.append("call")
        elif item.get("role") in ("user", "assistant"):
            roles.append("prompt" if item["role"] == "user" else reply_role(item.get("provider_data")))
    return origin.get().is_whole_session or was_call_free(roles)


def _mark_if_call_free(context: RunContextWrapper[Any], output: list[Any]) -> None:
    """The SDK keeps `provider_data` in `to_input_list()`, and leaves it out of its requests."""
    has_calls = any(item.type == "function_call" for item in output) or noted_calls(context)
    if not (has_calls or origin.get().is_whole_session or _UNSEEN in notes_of(context)):
        for item in output:
            if item.type == "message":
                item.provider_data = {**(getattr(item, "provider_data", None) or {}), CALL_FREE: True}


async def adopt_notes(run: Run, context: RunContextWrapper[Any]) -> None:
    """A resumed run comes to its tools before any hook, and perhaps in a process that has not seen it."""
    if _UNSEEN in notes_of(context):
        await adopt_unseen(run)
    else:
        await run.adopt(noted_calls(context), is_complete=True)


def tools_in(context: RunContextWrapper[Any]) -> dict[str, Any]:
    """The gated tools of the run's current turn, by name."""
    tools: dict[str, Any] = vars(context).setdefault("_cedargate_tools", {})
    return tools


class RunRecorder(AgentHooks[Any]):
    """Records a run, and then calls the agent's own hooks."""

    def __init__(self, guards: Guards, own: Any) -> None:
        self.guards = guards
        self.own = own or AgentHooks()
        for name in ("on_start", "on_handoff", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(self.own, name))

    async def on_llm_start(
        self, context: RunContextWrapper[Any], agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        if is_new := "id" not in notes_of(context):
            _note_start(context, input_items)
        for run in await open_runs(self.guards, context):
            await _screen_input(run, context, input_items, is_new=is_new)
        await self.own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Any, response: ModelResponse) -> None:
        parts = [part for item in response.output if item.type == "message" for part in item.content]
        for run in await open_runs(self.guards, context) if parts else ():
            for part in parts:
                if part.type == "output_text" and part.text:
                    part.text = (await run.screen("reply", part.text)).content
        _mark_if_call_free(context, response.output)
        for item in response.output:
            if item.type == "function_call" and (tool := tools_in(context).get(item.name)):
                await tool.before_approval(context, agent, item)
        await self.own.on_llm_end(context, agent, response)

    async def on_end(self, context: Any, agent: Any, output: Any) -> None:
        await self.own.on_end(context, agent, output)
        if "id" in notes_of(context):
            for run in () if _CONTINUES in notes_of(context) else await open_runs(self.guards, context):
                await run.end()
            notes_of(context).clear()


async def _screen_input(run: Run, context: RunContextWrapper[Any], items: list[Any], *, is_new: bool) -> None:
    """The SDK builds each turn's input from the originals, so what the gate made of each is kept for later turns."""
    by_gate: dict[int, dict[str, Any]] = vars(context).setdefault("_cedargate_shown", {})
    is_first, shown = id(run.guard.gate) not in by_gate, by_gate.get(id(run.guard.gate), {})
    messages = [(message, index, _key_of(message)) for message, index in _messages(context, items, is_new=is_new)]
    if is_first:
        entries = [(message, partial(shown.__setitem__, key)) for message, _, key in messages]
        if _hides_calls(items) or (not is_new and _UNSEEN in notes_of(context)):
            await adopt_unseen(run)
        await catch_up(run, entries, is_complete=_is_complete(items))
    else:
        # Replies and results that have come since the first turn are recorded already.
        prompts = [(each, key) for each, _, key in messages if each[0] == "earlier_prompt" and key not in shown]
        await rewrite(run, [(prompt, partial(shown.__setitem__, key)) for prompt, key in prompts])
        if any(isinstance(message, PastCall) and message.refused for message, _, _ in messages):
            await run.adopt([message for message, _, _ in messages], is_complete=True)
    by_gate[id(run.guard.gate)] = shown
    for message, index, key in messages:
        if (kept := shown.setdefault(key, None)) is not None:
            is_result = isinstance(message, PastCall)
            items[index] = {**items[index], "output": kept} if is_result else _with_text(items[index], kept)


def _key_of(message: Message | PastCall) -> str:
    if isinstance(message, PastCall):
        return f"result {message.call_id} {message.result!r}"
    return f"{message.kind.removeprefix('earlier_')} {message.content}"


def _messages(context: RunContextWrapper[Any], items: list[Any], *, is_new: bool) -> Iterator[tuple[Any, int]]:
    """Each message of the model's input, with its place."""
    start = max((n + 1 for n, item in enumerate(items) if item.get("role", "assistant") == "assistant"), default=0)
    ran, calls = {call.call_id for call in noted_calls(context)}, dict[str, Any]()
    for index, item in enumerate(items):
        if item.get("type") == "function_call":
            calls[item["call_id"]] = item
        elif item.get("type") == "function_call_output":
            call, call_id, output = calls.get(item["call_id"], {}), item["call_id"], item["output"]
            is_rejected = call_id not in ran and context.is_tool_approved(call.get("name", ""), call_id) is False
            refused = is_rejected or output == DEFAULT_APPROVAL_REJECTION_MESSAGE
            yield PastCall(call.get("name", ""), call.get("arguments"), call_id, output, refused=refused), index
        elif item.get("role") == "user" and (text := _text_of(item)):
            yield Message("prompt" if is_new and index >= start else "earlier_prompt", text), index
        elif item.get("role") == "assistant" and (text := _text_of(item)):
            # `nest_handoff_history` quotes the original prompts in a message of the model's.
            quotes_prompts = get_conversation_history_wrappers()[0] in text
            yield Message("earlier_prompt" if quotes_prompts else "earlier_reply", text), index


def _never_ran(call: PastCall) -> bool:
    return call.refused or (isinstance(call.result, str) and call.result.startswith(NOT_RUN))


def _text_of(item: Any) -> str:
    content = item.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


def _with_text(item: Any, text: str) -> Any:
    if isinstance(item["content"], str):
        return {**item, "content": text}
    first, others = next(p for p in item["content"] if "text" in p), [p for p in item["content"] if "text" not in p]
    is_plain = item["role"] == "user" and not others
    return {**item, "content": text if is_plain else [{**first, "text": text}, *others]}
