"""Gates a Strands agent.

An intervention comes before later hooks, middleware and the tool's validation, which may all change a call. So it
only installs the last middleware, and the check is there.
"""

from __future__ import annotations

import contextlib
import copy
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from typing import Any, NoReturn

try:
    from strands.interventions import InterventionHandler, Proceed
except ImportError as error:
    raise ImportError("`cedargate.strands` needs Strands: run `pip install 'strands-agents>=1.70'`") from error
from strands.hooks import AfterModelCallEvent, BeforeInvocationEvent, BeforeToolCallEvent
from strands.interventions.actions import default_evaluate
from strands.middleware.stages import ExecuteToolContext, ExecuteToolStage, InvokeModelContext, InvokeModelStage
from strands.tools.decorator import DecoratedFunctionTool
from strands.types._events import ToolInterruptEvent, ToolResultEvent
from strands.types.tools import AgentTool

from ..._calls import NOT_RUN, Answer, Approvals, OnAsk, Refused, Running, unless_stray
from ..._gate import Gate
from ..._guard import Guard, PrincipalSource, SessionSource, Visit
from ..._pydantic import validated_schema
from ..._values import Unreadable, as_json, record_keys

_NAME = "cedargate"
_HOSTED = ("anthropic_tools", "gemini_tools", "built_in_tools")


class GateIntervention(InterventionHandler):
    """Runs a tool only if the gate allows the call, and otherwise gives the model the reason as a tool error.

    `principal` and `session` are values, or functions of the `invocation_state`. With no principal every call is
    denied. With no `session`, the conversation is the session manager's, or else the agent's list of messages.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        principal: PrincipalSource,
        session: SessionSource = None,
        on_ask: OnAsk = None,
        hide_tools: bool = False,
    ) -> None:
        self._guard = Guard(gate, principal, session, on_ask, hide_tools)

    @property
    def name(self) -> str:
        return _NAME

    async def before_invocation(self, event: BeforeInvocationEvent, **kwargs: Any) -> Proceed:
        agent, new = event.agent, list[Any](event.messages or ())
        self._install(agent)
        self._report(agent)
        if not agent.messages and agent.state.get(_NAME):
            # The agent object starts a new conversation.
            await (await self._visit(agent, event.invocation_state)).end_run()
            agent.state.delete(_NAME)
        visit = await self._visit(agent, event.invocation_state)
        await visit.adopt(_past_calls([*agent.messages, *_paused_turn(agent), *new]))
        start = max((n + 1 for n, message in enumerate(new) if not _is_prompt(message)), default=0)
        replies = [message for message in [*agent.messages, *new] if message["role"] == "assistant"]
        await visit.earlier_replies(_text_of(message["content"]) for message in replies)
        await _screen_results(visit, agent.messages, new)
        await _rewrite_prompts(visit.earlier_prompt, agent.messages, range(len(agent.messages)))
        await _rewrite_prompts(visit.earlier_prompt, new, range(start))
        await _rewrite_prompts(visit.prompt, new, range(start, len(new)))
        if new and new != event.messages:
            event.messages = new
        return Proceed()

    def before_tool_call(self, event: BeforeToolCallEvent, **kwargs: Any) -> Proceed:
        self._install(event.agent)
        return Proceed()

    async def after_model_call(self, event: AfterModelCallEvent, **kwargs: Any) -> Proceed:
        if event.stop_response:
            visit, message = await self._visit(event.agent, event.invocation_state), event.stop_response.message
            message["content"] = await _through(visit.reply, message["content"])
        return Proceed()

    def _install(self, agent: Any) -> None:
        """Add the middleware, or move it behind any that has been added since."""
        for stage, handler in ((ExecuteToolStage, self._execute), (InvokeModelStage, self._hide)):
            handlers = agent._middleware_registry._handlers.get(stage, [])
            handlers[:] = [each for each in handlers if each.handler != handler]
            agent.add_middleware(stage, handler)

    def _report(self, agent: Any) -> None:
        config = agent.model.get_config()
        for key in _HOSTED:
            if isinstance(config, Mapping) and config.get(key):
                self._guard.report_unseen(f"the model's `{key}`, which its provider runs")
        for name, tool in agent.tool_registry.registry.items():
            registry = getattr(getattr(tool, "_agent", None), "_intervention_registry", None)
            if registry and not any(isinstance(handler, GateIntervention) for handler in registry.handlers):
                self._guard.report_unseen(f"the tools of the agent `{name}`, which has no `GateIntervention`")

    async def _visit(self, agent: Any, invocation_state: Mapping[str, Any]) -> Visit:
        conversation = getattr(agent._session_manager, "session_id", None)
        if conversation is None and not self._guard.names_conversations:
            # Without a manager, `session_id` is too short to be unique in a shared store.
            if not agent.state.get(_NAME):
                agent.state.set(_NAME, uuid.uuid4().hex)
            conversation = agent.state.get(_NAME)
        return await self._guard.visit({**invocation_state, "agent": agent}, conversation)

    async def _hide(self, context: InvokeModelContext, proceed: Any) -> AsyncIterator[Any]:
        if self._guard.hides_tools:
            visit = await self._visit(context.agent, context.invocation_state)
            tools = context.agent.tool_registry.registry
            hidden = {name for name, tool in tools.items() if visit.hides(self._guard.name_of(tool, name))}
            context = context.replace(tool_specs=[spec for spec in context.tool_specs if spec["name"] not in hidden])
        async for event in proceed(context):
            yield event

    async def _execute(self, context: ExecuteToolContext, proceed: Any) -> AsyncIterator[Any]:
        if context.tool and context.tool.tool_type == "structured_output":  # the form of the reply
            visit, given = await self._visit(context.agent, context.invocation_state), context.tool_use["input"]
            if isinstance(kept := await visit.reply(given), str) and kept is not given:
                _forget_input(context, {})
                yield ToolResultEvent(_error(context, kept))
                return
            if kept is not given:
                _forget_input(context, kept)
            async for event in proceed(context.replace(tool_use={**context.tool_use, "input": kept})):
                yield event
            return
        try:
            running, context = await self._admit(context)
        except Refused as stop:
            yield ToolResultEvent(_error(context, stop))
            return
        async with contextlib.aclosing(proceed(context)) as events:
            while True:
                try:
                    # Not around the `yield`, where the consumer's own calls would become children.
                    async with running:
                        event = await anext(events, None)
                except Refused as stop:
                    yield ToolResultEvent(_error(context, stop))
                    return
                if event is None:
                    return
                if isinstance(event, ToolInterruptEvent):
                    await running.pause()
                yield await _recorded(running, event) if isinstance(event, ToolResultEvent) else event

    async def _admit(self, context: ExecuteToolContext) -> tuple[Running, ExecuteToolContext]:
        tool, given = context.tool, context.tool_use["input"]
        # In `agent.tool.name(...)` the arguments are the invocation state too, and must not say who calls.
        is_direct = context.invocation_context is None
        visit = await self._visit(context.agent, {} if is_direct else context.invocation_state)
        approvals = _approvals(context) if type(context) is ExecuteToolContext and not is_direct else None
        name = self._guard.name_of(tool, tool.tool_name) if tool else context.tool_use["name"]
        if not isinstance(tool, DecoratedFunctionTool):
            if tool:
                await visit.require_schema(name, given, definition(tool))
            running = await visit.admit(name, given, approvals)
            return running, context.replace(tool_use={**context.tool_use, "input": running.args_or(given)})

        keys = record_keys(tool._metadata.input_model) or {}
        try:
            valid = tool._metadata.validate_input(given)
        except ValueError as error:
            return await visit.admit(name, Unreadable(error)), context
        shown = {keys.get(field, field): value for field, value in valid.items()}
        running = await visit.admit(name, unless_stray(shown, given, shown), approvals)
        judged = running.args_or(shown)
        # A copy that does not validate again: a validator or a default factory could give another value.
        tool = copy.copy(tool)
        metadata: Any = copy.copy(tool._metadata)
        metadata.validate_input = lambda _: {field: judged[keys.get(field, field)] for field in valid}
        tool._metadata = metadata
        return running, context.replace(tool=tool)


def definition(tool: AgentTool) -> dict[str, Any]:
    spec = tool.tool_spec
    schema = spec["inputSchema"].get("json", spec["inputSchema"])
    if isinstance(tool, DecoratedFunctionTool):  # whose published schema does not say what may be null
        schema = validated_schema(tool.tool_name, tool._metadata.input_model)
    return {"name": tool.tool_name, "description": spec.get("description"), "inputSchema": schema}


def tools_of(agent: Any) -> list[object]:
    """An agent's tools, with those that its MCP clients and plugins gave it."""
    return list(agent.tool_registry.registry.values())


def _approvals(context: ExecuteToolContext) -> Approvals:
    def pause(ask: dict[str, Any]) -> NoReturn:
        context.interrupt(_NAME, reason=ask)
        raise Refused("It needs an approval of its own.")

    asked = context._interrupt_state.interrupts.get(context._interrupt_id(_NAME))
    if asked is None or asked.response is None:
        return Approvals(pause)
    said = asked.response
    approved = said.get("approved") if isinstance(said, Mapping) else default_evaluate(said)
    return Approvals(pause, Answer.of(approved, said, asked.reason["ask"]))


async def _recorded(running: Running, event: ToolResultEvent) -> ToolResultEvent:
    result: Any = event.tool_result
    said = _said(result)
    content = (await running.record(said, failed=result["status"] == "error")).content
    return event if content is said else ToolResultEvent(_saying(result, content))


def _said(result: Any) -> Any:
    parts = [block.get("text", block.get("json", block)) for block in result["content"]]
    said: Any = parts[0] if len(parts) == 1 else parts
    if result.get("structuredContent") is not None:
        texts = [{"type": "text", "text": part} for part in parts if isinstance(part, str)]
        said = {"content": texts, "structuredContent": result["structuredContent"]}
    return said


def _saying(result: Any, content: object) -> Any:
    text = content if isinstance(content, str) else as_json(content)
    return {"toolUseId": result["toolUseId"], "status": result.get("status", "success"), "content": [{"text": text}]}


async def _screen_results(visit: Visit, *histories: list[Any]) -> None:
    names: dict[str, str] = {}
    for messages in histories:
        for index, message in enumerate(messages):
            blocks = list(message["content"])
            for place, block in enumerate(blocks):
                if use := block.get("toolUse"):
                    names[use["toolUseId"]] = use["name"]
                elif (result := block.get("toolResult")) and not _is_refusal(result):
                    content = await visit.earlier_result(names.get(result["toolUseId"], ""), said := _said(result))
                    if content is not said:
                        blocks[place] = {"toolResult": _saying(result, content)}
                        messages[index] = {**message, "content": blocks}


def _is_refusal(result: Any) -> bool:
    text = result["content"][0].get("text", "") if result["content"] else ""
    return bool(result.get("status") == "error" and text.startswith(NOT_RUN))


def _error(context: ExecuteToolContext, text: object) -> Any:
    return {"toolUseId": context.tool_use["toolUseId"], "status": "error", "content": [{"text": str(text)}]}


async def _through(record: Callable[[str], Awaitable[str]], blocks: list[Any]) -> list[Any]:
    """The blocks, with their text as `record` returns it."""
    text = _text_of(blocks)
    if (kept := await record(text)) is text:
        return blocks
    return [{"text": kept}, *(block for block in blocks if _text_in(block) is None)]


def _text_of(blocks: list[Any]) -> str:
    return "\n".join(text for text in map(_text_in, blocks) if text is not None)


def _text_in(block: Any) -> str | None:
    text: str | None = block.get("guardContent", {}).get("text", block).get("text")
    return text


def _is_prompt(message: Any) -> bool:
    """A message of results may have the user's next words too."""
    blocks = message["content"]
    return message["role"] == "user" and bool(_text_of(blocks) or not any("toolResult" in block for block in blocks))


async def _rewrite_prompts(record: Callable[[str], Awaitable[str]], messages: list[Any], places: range) -> None:
    for index in places:
        message = messages[index]
        if _is_prompt(message) and (blocks := await _through(record, message["content"])) is not message["content"]:
            # Providers want results before text.
            messages[index] = {**message, "content": sorted(blocks, key=lambda block: "toolResult" not in block)}


def _forget_input(context: ExecuteToolContext, kept: object) -> None:
    """Put `kept` in the place of the call's arguments in the model's message, which the run's result shows."""
    for message in context.agent.messages[-1:]:
        for use in (block["toolUse"] for block in message["content"] if "toolUse" in block):
            if use["toolUseId"] == context.tool_use["toolUseId"]:
                use["input"] = kept


def _paused_turn(agent: Any) -> list[Any]:
    """The calls that ended beside one that paused are not among the agent's messages yet."""
    turn = agent._interrupt_state.pending_tool_execution
    if turn is None:
        return []
    return [turn.assistant_message, {"content": [{"toolResult": result} for result in turn.completed_tool_results]}]


def _past_calls(messages: list[Any]) -> Iterator[tuple[str, object]]:
    calls = {}
    for block in (block for message in messages for block in message["content"]):
        if use := block.get("toolUse"):
            calls[use["toolUseId"]] = (use["name"], use["input"])
        result = block.get("toolResult")
        if result and (call := calls.pop(result["toolUseId"], None)) and not _is_refusal(result):
            yield call
