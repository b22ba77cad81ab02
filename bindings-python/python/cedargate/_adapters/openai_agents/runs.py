"""What the session is told of a run of the OpenAI Agents SDK: its history, prompts, replies and end."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from agents import AgentHooks, ModelResponse, RunContextWrapper
from agents.handoffs import get_conversation_history_wrappers
from agents.run_context import _ApprovalRecord
from agents.tool import DEFAULT_APPROVAL_REJECTION_MESSAGE

from ..._calls import NOT_RUN
from ..._guard import Guard, Visit
from .tools import parsed

# No tool has a space in its name.
_KEY = "cedargate notes"


class Notes:
    """The gate's notes on a run, which are empty before its first turn and after its end.

    The SDK shows neither a run's id nor, on resume, its history. A run's approvals reach every hook and tool, and
    are all that a `RunState` restores whatever context it is given. So the notes are an entry there, which decides
    nothing.
    """

    def __init__(self, context: RunContextWrapper[Any]) -> None:
        self.texts = context._approvals.setdefault(_KEY, _ApprovalRecord()).rejection_messages

    @property
    def calls(self) -> list[tuple[str, object]]:
        """Those that ran."""
        texts = (text.partition(" ") for key, text in self.texts.items() if key.startswith("call "))
        return [(name, parsed(args)) for name, _, args in texts]

    def add_call(self, name: str, args: str) -> None:
        self.texts[f"call {len(self.texts)}"] = f"{name} {args}"


def tools_in(context: RunContextWrapper[Any]) -> dict[str, Any]:
    """The gated tools of the run's current turn, by name."""
    tools: dict[str, Any] = vars(context).setdefault("_cedargate_tools", {})
    return tools


async def visit(guards: Sequence[Guard], context: RunContextWrapper[Any]) -> Visit:
    """`guards` are those of the agents that handed over to this one, and then its own."""
    conversation = Notes(context).texts.get("id")
    return await guards[-1].visit(context, conversation, above=[(guard, context) for guard in guards[:-1]])


class RunRecorder(AgentHooks[Any]):
    """Records a run, and then calls the agent's own hooks."""

    def __init__(self, guards: Sequence[Guard], own: Any) -> None:
        self.guards = guards
        self.own = own or AgentHooks()
        for name in ("on_start", "on_handoff", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(self.own, name))

    async def on_llm_start(
        self, context: RunContextWrapper[Any], agent: Any, system_prompt: str | None, input_items: list[Any]
    ) -> None:
        notes = Notes(context)
        if is_new := "id" not in notes.texts:
            notes.texts["id"] = uuid.uuid4().hex
        session = await visit(self.guards, context)
        # What the model gets for each prompt. A run that resumes in another process screens them again.
        shown: dict[str, str] = vars(context).setdefault("_cedargate_prompts", {})
        if is_new:
            shown.clear()
            for name, args in _past_calls(input_items):
                notes.add_call(name, args)
            await session.adopt(notes.calls)
        if is_first := not shown:
            await session.earlier_replies(_text_of(item) for item in input_items if item.get("role") == "assistant")
        for text in map(_text_of, _last_prompts(input_items) if is_new else ()):
            shown[text] = await session.prompt(text)
        # The SDK builds each turn's input from the originals.
        await _screen_results(session, context, input_items, is_first=is_first)
        for index, item in enumerate(input_items):
            if _holds_prompts(item):
                if (text := _text_of(item)) not in shown:
                    shown[text] = await session.earlier_prompt(text)
                if shown[text] != text:
                    input_items[index] = _with_text(item, shown[text])
        await session.decline(_rejected_tools(context, input_items))
        await self.own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Any, response: ModelResponse) -> None:
        session = await visit(self.guards, context)
        for item in response.output:
            if item.type == "function_call" and (tool := tools_in(context).get(item.name)):
                await tool.before_approval(context, agent, item)
            for part in item.content if item.type == "message" else ():
                if part.type == "output_text":
                    part.text = await session.reply(part.text)
        await self.own.on_llm_end(context, agent, response)

    async def on_end(self, context: Any, agent: Any, output: Any) -> None:
        await self.own.on_end(context, agent, output)
        if "id" in (texts := Notes(context).texts):
            await (await visit(self.guards, context)).end_run()
            texts.clear()


async def _screen_results(session: Visit, context: RunContextWrapper[Any], items: list[Any], *, is_first: bool) -> None:
    """The results in a run's first input are the history's. Later ones were recorded."""
    names = {item["call_id"]: item["name"] for item in items if item.get("type") == "function_call"}
    changed: list[tuple[Any, Any]] = vars(context).setdefault("_cedargate_results", [])
    for index, item in enumerate(items):
        if item.get("type") != "function_call_output" or is_refusal(output := item["output"]):
            continue
        if is_first and (kept := await session.earlier_result(names.get(item["call_id"], ""), output)) is not output:
            changed.append(((item["call_id"], output), kept))
        for original, kept in changed:
            if original == (item["call_id"], output):
                items[index] = {**item, "output": kept}


def is_refusal(output: object) -> bool:
    """Whether a result says that its call did not run, in the gate's words or for a person in the SDK's."""
    return isinstance(output, str) and (output.startswith(NOT_RUN) or output == DEFAULT_APPROVAL_REJECTION_MESSAGE)


def _last_prompts(items: list[Any]) -> list[Any]:
    start = max((n + 1 for n, item in enumerate(items) if item.get("role", "assistant") == "assistant"), default=0)
    return [item for item in items[start:] if item["role"] == "user"]


def _holds_prompts(item: Any) -> bool:
    """`nest_handoff_history` quotes the original prompts in a message of the model's."""
    role = item.get("role")
    return bool(role == "user" or (role == "assistant" and get_conversation_history_wrappers()[0] in _text_of(item)))


def _text_of(item: Any) -> str:
    content = item.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


def _with_text(item: Any, text: str) -> Any:
    others = [] if isinstance(item["content"], str) else [part for part in item["content"] if "text" not in part]
    return {**item, "content": [{"type": "input_text", "text": text}, *others] if others else text}


def _answered_calls(items: list[Any]) -> Iterator[tuple[Any, Any]]:
    calls = {}
    for item in items:
        if item.get("type") == "function_call":
            calls[item["call_id"]] = item
        elif item.get("type") == "function_call_output" and (call := calls.pop(item["call_id"], None)):
            yield call, item["output"]


def _past_calls(items: list[Any]) -> Iterator[tuple[str, str]]:
    for call, output in _answered_calls(items):
        if not is_refusal(output):
            yield call["name"], call["arguments"]


def _rejected_tools(context: RunContextWrapper[Any], items: list[Any]) -> list[str]:
    calls = [call for call, _ in _answered_calls(items)]
    return [call["name"] for call in calls if context.is_tool_approved(call["name"], call["call_id"]) is False]
