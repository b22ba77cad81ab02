"""Gates a Strands agent.

An intervention comes before later hooks, middleware and the tool's validation, which may all change a call. So a
call is checked behind the agent's last middleware.
"""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import AsyncIterator, Iterable, Mapping
from functools import partial
from typing import Any, NoReturn

try:
    from strands.interventions import InterventionHandler, Proceed
except ImportError as error:
    raise ImportError("`cedargate.strands` needs Strands: run `pip install 'strands-agents>=1.63'`") from error
from strands.hooks import AfterModelCallEvent, BeforeInvocationEvent, BeforeToolCallEvent
from strands.interrupt import InterruptException
from strands.interventions.actions import default_evaluate
from strands.middleware.stages import ExecuteToolContext, ExecuteToolStage, InvokeModelContext, InvokeModelStage
from strands.tools.decorator import DecoratedFunctionTool

from ..._calls import Answer, Approvals, Refused, RunningCall, Signals, unless_undeclared
from ..._gate import Gate
from ..._guard import Guard, OnAsk, PrincipalSource, Run, SessionSource, inherited
from ..._native import NOT_RUN
from ..._values import Unreadable, record_keys
from ..history import catch_up, screen_supplied, was_call_free
from ..nesting import inherited_by, refuse_start
from . import compat
from .catalog import definition
from .compat import ToolInterruptEvent, ToolResultEvent
from .messages import history, mark_if_call_free, role_of, said_by, saying, text_of, with_text

_NAME = "cedargate"
_HOSTED = ("anthropic_tools", "gemini_tools", "built_in_tools")
_SIGNALS: Signals = {InterruptException: "paused"}


class GateIntervention(InterventionHandler):
    """Runs a tool only if the gate allows the call, and otherwise gives the model the reason as a tool error.

    `principal` and `session` are values, or functions of the `invocation_state`. With no principal every call is
    denied. With no `session`, the conversation is the session manager's, or else the agent's list of messages.
    `trusted` names the agents, or the tools that start them, which may run with no gate.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        principal: PrincipalSource,
        session: SessionSource = None,
        on_ask: OnAsk = None,
        hide_tools: bool = False,
        trusted: Iterable[str] = (),
    ) -> None:
        self._guard = Guard(gate, principal, session, on_ask, hide_tools, trusted, signals=_SIGNALS)
        install()

    @property
    def name(self) -> str:
        return f"{_NAME}-{id(self._guard.gate):x}"

    def register_hooks(self, registry: object, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "`GateIntervention` goes in an Agent's `interventions`, not in `hooks`. A BidiAgent takes none: "
            "to check its calls alone, give it functions from `gate.wrap`"
        )

    async def before_invocation(self, event: BeforeInvocationEvent, **kwargs: Any) -> Proceed:
        agent, new = event.agent, list[Any](event.messages or ())
        if event.invocation_context is None:
            if self._guard.monitors:
                self._guard.report_unseen("the prompt and the reply of `Agent.structured_output`")
                return Proceed()
            raise TypeError(
                "`Agent.structured_output` shows the gate neither its prompt nor its reply: "
                "call `agent(prompt, structured_output_model=...)`"
            )
        self._join(agent)
        config = agent.model.get_config()
        for key in _HOSTED:
            if isinstance(config, Mapping) and config.get(key):
                self._guard.report_unseen(f"the model's `{key}`, which its provider runs")
        own_id, run = agent.state.get(_NAME), await self._open(agent, event.invocation_state)
        if run.is_nested:
            return Proceed()
        notes = compat.notes_of(event.invocation_context)
        if own_id and not agent.messages and own_id != notes.get("conversation"):
            await run.end()  # The agent object starts a new conversation.
            own_id = None
        # The agents of a `Swarm` or a `Graph` share a conversation, and the input of all but the first is a model's.
        if agent.state.get(_NAME):
            agent.state.set(_NAME, notes.setdefault("conversation", own_id or uuid.uuid4().hex))
        notes.setdefault("agents", set()).add(id(agent))
        # An agent that is called with no input answers the prompts at the end of its messages.
        lists = [agent.messages, compat.paused_turn(agent), new] if new or compat.is_paused(agent) else [agent.messages]
        entries = history(lists[:-1], lists[-1], is_users=len(notes["agents"]) == 1)
        is_complete = compat.managed_session(agent) is not None and len(new) <= 1
        is_complete = is_complete or was_call_free([role_of(each) for each in (*agent.messages, *new)])
        await catch_up(await self._open(agent, event.invocation_state), entries, is_complete=is_complete)
        if new and new != event.messages:
            event.messages = new
        return Proceed()

    def before_tool_call(self, event: BeforeToolCallEvent, **kwargs: Any) -> Proceed:
        self._join(event.agent)
        return Proceed()

    async def after_model_call(self, event: AfterModelCallEvent, **kwargs: Any) -> Proceed:
        if not event.stop_response:
            return Proceed()
        mark_if_call_free(message := event.stop_response.message, event.agent.messages)
        if text := text_of(message["content"]):
            run = await self._open(event.agent, event.invocation_state)
            if (kept := (await run.screen("reply", text)).content) is not text:
                message["content"] = with_text(message["content"], kept)
        return Proceed()

    def _join(self, agent: Any) -> None:
        """Note the gate on its agent, whose own list may hold it inside a handler of the host's."""
        vars(agent).setdefault("_cedargate", {})[self] = None

    async def _open(self, agent: Any, invocation_state: Mapping[str, Any]) -> Run:
        conversation = compat.managed_session(agent)
        if conversation is None and not self._guard.names_conversations:
            # Without a manager, `session_id` is too short to be unique in a shared store.
            conversation = agent.state.get(_NAME)
            if not conversation and self in _gates_of(agent):
                agent.state.set(_NAME, conversation := uuid.uuid4().hex)
        swarm = compat.swarm_of(agent)
        earlier = dict.fromkeys(node.executor for node in swarm.state.node_history) if swarm else {}
        above = [
            (gate._guard, {**invocation_state, "agent": each})
            for each in earlier
            for gate in _gates_of(each)
            if gate._guard.gate is self._guard.gate
        ]
        return await self._guard.open({**invocation_state, "agent": agent}, conversation, above=above)

    async def _open_for(self, context: ExecuteToolContext) -> tuple[Run, str]:
        # In `agent.tool.name(...)` the arguments are the invocation state too, and must not say who calls.
        run = await self._open(context.agent, {} if context.invocation_context is None else context.invocation_state)
        tool = context.tool
        return run, self._guard.name_of(tool, tool.tool_name) if tool else context.tool_use["name"]

    async def _hide(self, proceed: Any, context: InvokeModelContext) -> AsyncIterator[Any]:
        run, tools = await self._open(context.agent, context.invocation_state), context.agent.tool_registry.registry
        hidden = {name for name, tool in tools.items() if run.hides(self._guard.name_of(tool, name))}
        context = context.replace(tool_specs=[spec for spec in context.tool_specs if spec["name"] not in hidden])
        async with contextlib.aclosing(proceed(context)) as events:
            async for event in events:
                yield event

    async def _execute(self, interrupt: str, proceed: Any, context: ExecuteToolContext) -> AsyncIterator[Any]:
        if context.tool and context.tool.tool_type == "structured_output":
            async for event in proceed(await self._screen_output(context)):
                yield event
            return
        call, context = await self._admit(context, interrupt)
        async with contextlib.aclosing(proceed(context)) as events:
            while True:
                # Not around the `yield`, where the consumer's own calls would become children.
                async with call:
                    event = await anext(events, None)
                if event is None:
                    return
                if isinstance(event, ToolInterruptEvent):
                    await call.pause()
                elif isinstance(event, ToolResultEvent):
                    said = said_by(result := event.tool_result)
                    kept = (await call.finish(said, failed=result["status"] == "error")).content
                    event = event if kept is said else ToolResultEvent(saying(result, kept))
                yield event

    async def _screen_output(self, context: ExecuteToolContext) -> ExecuteToolContext:
        """Structured output is a reply. The model's message, which the run's result shows, is changed too."""
        run, use = await self._open(context.agent, context.invocation_state), context.tool_use
        if (kept := (await run.screen("reply", use["input"])).content) is use["input"]:
            return context
        for block in (block for message in context.agent.messages[-1:] for block in message["content"]):
            if "toolUse" in block and block["toolUse"]["toolUseId"] == use["toolUseId"]:
                block["toolUse"]["input"] = {} if isinstance(kept, str) else kept
        if isinstance(kept, str):
            raise Refused(kept)
        return context.replace(tool_use={**use, "input": kept})

    async def _admit(self, context: ExecuteToolContext, interrupt: str) -> tuple[RunningCall, ExecuteToolContext]:
        (run, name), tool, given = await self._open_for(context), context.tool, context.tool_use["input"]
        can_pause = type(context) is ExecuteToolContext and context.invocation_context is not None
        approvals = _approvals(context, interrupt) if can_pause and not self._guard.monitors else None
        admit = partial(run.admit, name, approvals=approvals, call_id=context.tool_use["toolUseId"])
        if not isinstance(tool, DecoratedFunctionTool):
            call = await admit(given, fault=self._guard.schema_fault(name, definition(tool)) if tool else None)
            return call, context.replace(tool_use={**context.tool_use, "input": call.args_or(given)})
        keys = record_keys(compat.metadata_of(tool).input_model) or {}
        try:
            valid = compat.metadata_of(tool).validate_input(given)
        except ValueError as error:
            return await admit(Unreadable(error)), context
        shown = {keys.get(field, field): value for field, value in valid.items()}
        fault = self._handoff_fault(context.agent, shown) if tool.tool_name == "handoff_to_agent" else None
        call = await admit(unless_undeclared(shown, given, shown), fault=fault)
        judged = {field: call.args_or(shown)[keys.get(field, field)] for field in valid}
        return call, context.replace(tool=compat.with_fixed_input(tool, judged))

    def _handoff_fault(self, agent: Any, args: dict[str, Any]) -> str | None:
        swarm = compat.swarm_of(agent)
        node = swarm.nodes.get(args["agent_name"]) if swarm else None
        if node is None or any(gate._guard.gate is self._guard.gate for gate in _gates_of(node.executor)):
            return None
        return self._guard.ungated_fault(node.node_id, remedy="give it a `GateIntervention` with this gate")


def install() -> None:
    compat.install(
        _run_stage, _check_team, lambda agent: refuse_start(agent.name or agent.endpoint, (), "gate it there")
    )


def _check_team(team: Any) -> None:
    """A `Graph` or `Swarm` with a gated agent must not start one that has no gate."""
    members = list(compat.members_of(team))
    guards = [gate._guard for node, _ in members for gate in _gates_of(node.executor) if not gate._guard.monitors]
    for node, starts_unjudged in members:
        name = getattr(node.executor, "name", None) or node.node_id
        # Inside a gated call, the agent gets that call's gate.
        inherits = any(not guard.monitors for guard in inherited(name, ()))
        if starts_unjudged and not (inherits or _gates_of(node.executor)):
            for guard in guards:
                if fault := guard.ungated_fault(node.node_id, name, remedy="give it a `GateIntervention`"):
                    raise PermissionError(fault)


def _gates_of(agent: Any) -> list[GateIntervention]:
    listed = [each for each in compat.interventions_of(agent) if isinstance(each, GateIntervention)]
    return list(dict.fromkeys([*listed, *getattr(agent, "_cedargate", ())]))


def _run_stage(original: Any, registry: Any, stage: Any, context: Any, terminal: Any) -> Any:
    gates = _gates_of(agent := getattr(context, "agent", None))
    if stage is InvokeModelStage:
        for gate in gates:
            if gate._guard.hides_tools:
                terminal = partial(gate._hide, terminal)
    elif stage is ExecuteToolStage:
        gates += inherited_by(getattr(agent, "name", None), gates, GateIntervention, _SIGNALS)
        if gates:
            return _run_tool(gates, partial(original, registry, stage), context, terminal)
    return original(registry, stage, context, terminal)


async def _run_tool(gates: list[GateIntervention], middleware: Any, context: Any, body: Any) -> AsyncIterator[Any]:
    for index, gate in reversed(list(enumerate(gates))):
        # Each gate that can ask has an interrupt of its own.
        before = sum(not each._guard.monitors for each in gates[:index])
        body = partial(gate._execute, f"{_NAME}-{before + 1}" if before else _NAME, body)
    is_checked = False

    async def checked(final: ExecuteToolContext) -> AsyncIterator[Any]:
        nonlocal is_checked
        is_checked = True
        try:
            async with contextlib.aclosing(body(final)) as events:
                async for event in events:
                    yield event
        except Refused as stop:
            yield _denial(final, stop)

    async with contextlib.aclosing(middleware(context, checked)) as events:
        async for event in events:
            is_supplied = isinstance(event, ToolResultEvent) and not is_checked
            yield await _supplied(gates, context, event) if is_supplied else event


async def _supplied(gates: list[GateIntervention], context: ExecuteToolContext, event: ToolResultEvent) -> Any:
    """A middleware has answered the call itself."""
    kept = said = said_by(event.tool_result)
    try:
        for gate in gates:
            kept = await screen_supplied(*await gate._open_for(context), context.tool_use["input"], kept)
    except Refused as stop:
        return _denial(context, stop)
    return event if kept is said else ToolResultEvent(saying(event.tool_result, kept))


def _denial(context: ExecuteToolContext, stop: Refused) -> ToolResultEvent:
    return ToolResultEvent(saying({"toolUseId": context.tool_use["toolUseId"], "status": "error"}, str(stop)))


def _approvals(context: ExecuteToolContext, interrupt: str) -> Approvals:
    def name(turn: int) -> str:
        return interrupt if turn == 1 else f"{interrupt}.{turn}"

    # An interrupt keeps its response, so an ask that awaits more people pauses under another name.
    turn, asked = 0, None
    while (later := compat.interrupt_of(context, name(turn + 1))) is not None and later.response is not None:
        turn, asked = turn + 1, later

    def pause(ask: dict[str, Any]) -> NoReturn:
        context.interrupt(name(turn + 1 if "awaits" in ask else 1), reason=ask)
        raise Refused(f"{NOT_RUN}It needs an approval of its own.")

    if asked is None:
        return Approvals(pause)
    said = asked.response
    approved = said.get("approved") if isinstance(said, Mapping) else default_evaluate(said)
    return Approvals(pause, Answer.of(approved, said, asked.reason["ask"])._replace(turn=turn))
