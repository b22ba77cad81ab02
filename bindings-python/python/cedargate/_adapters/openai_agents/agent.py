"""Gates an agent of the OpenAI Agents SDK, which has no seam that covers all of an agent's tools."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import inspect
import itertools
from collections.abc import Iterable
from typing import Any, TypeVar

try:
    from agents import Agent, FunctionTool, Handoff, RunContextWrapper, UserError
except ImportError as error:
    raise ImportError("`cedargate.openai_agents` needs the SDK: run `pip install 'openai-agents>=0.25'`") from error

from ..._calls import Refused
from ..._gate import Gate
from ..._guard import Guard, OnAsk, PrincipalSource, SessionSource, inherited
from ..nesting import refuse_start
from . import compat
from .calls import GatedTool, history_fault
from .catalog import handoffs_of, is_hosted, parsed
from .runs import Guards, RunRecorder, note_call, open_runs, tools_in

_A = TypeVar("_A", bound=Agent[Any])
_Copies = dict[tuple[int, Guards], tuple[Any, Any]]


def gate_agent(
    agent: _A,
    gate: Gate,
    *,
    principal: PrincipalSource,
    session: SessionSource = None,
    on_ask: OnAsk = None,
    hide_tools: bool = False,
    trusted: Iterable[str] = (),
) -> _A:
    """A copy of `agent`, and of those that it reaches, whose tools run only if the gate allows the call.

    `principal` and `session` are values, or functions of a `RunContextWrapper`. With no principal every call is
    denied. With no `session`, the conversation is the run's `conversation_id`, or else the run. `trusted` names the
    agents, the tools that start them, and the local tools other than function tools, which may run with no gate.
    """
    install()
    gated: _A = _gated(agent, (Guard(gate, principal, session, on_ask, hide_tools, trusted),), {})
    return gated


def install() -> None:
    compat.install(_agent_to_run)


def _agent_to_run(agent: Any, resumed: Any) -> Any:
    """An agent that starts inside a gated call gets that call's gate."""
    gates = [guard.gate for guard in getattr(resumed or agent, "_guards", ())]
    if resumed is not None:
        # A saved run holds its agent's tools already, so a gated copy would come too late.
        refuse_start(resumed.name, gates, "restore its `RunState` from a gated agent")
    elif guards := inherited(agent.name, gates):
        return _gated(agent, tuple(guards), {})
    return agent


class _Gated:
    """Mixed into an agent's class, which `clone` keeps. An agent's fields may change, so each turn gates them."""

    _guards: Guards
    _copies: _Copies

    async def get_all_tools(self: Any, run_context: RunContextWrapper[Any]) -> list[Any]:
        _gate_fields(self)
        tools = await super().get_all_tools(run_context)  # type: ignore[misc]
        _refuse_local(tools, self._guards)
        runs = await open_runs(self._guards, run_context) if any(each.hides_tools for each in self._guards) else []
        shown = []
        tools_in(run_context).clear()
        for tool in tools:
            if not isinstance(tool, FunctionTool):
                if tool.name not in self._guards[-1].trusted:
                    self._guards[-1].report_unseen(f"`{tool.name}`, which is no function tool")
                shown.append(tool)
                continue
            gated = GatedTool(tool, self._guards)
            if not any(run.hides(gated.name_in(run)) for run in runs):
                tools_in(run_context)[tool.name] = gated
                shown.append(gated.copy())
        return shown


def _gated(agent: Any, guards: Guards, copies: _Copies) -> Any:
    """`copies` has those made so far, each beside its original, so that agents may form a cycle."""
    base = type(agent)
    if not isinstance(agent, Agent):
        raise TypeError(
            f"`gate_agent` takes an Agent, not {base.__name__}. A realtime session shows no hook its prompts or "
            "replies: to check its calls alone, give it functions from `gate.wrap`"
        )
    if isinstance(agent, _Gated):
        guards, base = guards + tuple(each for each in agent._guards if each not in guards), base.__bases__[1]
    if (id(agent), guards) not in copies:
        gated: Any = object.__new__(type(base.__name__, (_Gated, base), {"_guards": guards, "_copies": copies}))
        copies[id(agent), guards] = (agent, gated)
        vars(gated).update(vars(agent))
        _refuse_local(agent.tools, guards)
        gated.tools = [_with_gated_agent(tool, guards, copies) for tool in agent.tools]
        _gate_fields(gated)
    return copies[id(agent), guards][1]


def _refuse_local(tools: list[Any], guards: Guards) -> None:
    """The gate judges only function tools, so any other that runs in this process must be trusted."""
    for tool, guard in itertools.product(tools, guards):
        if not (isinstance(tool, FunctionTool) or is_hosted(tool) or tool.name in guard.trusted or guard.monitors):
            raise UserError(
                f"the gate cannot judge the calls of the {type(tool).__name__} `{tool.name}`, which run in this "
                f"process: offer its actions as function tools, or list `{tool.name}` in `trusted`"
            )


def _gate_fields(agent: Any) -> None:
    guards, hooks = agent._guards, agent.hooks
    if not (isinstance(hooks, RunRecorder) and hooks.guards is guards):
        agent.hooks = RunRecorder(guards, hooks.own if isinstance(hooks, RunRecorder) else hooks)
    agent.handoffs = [_gated_handoff(each, agent) for each in handoffs_of(agent)]


def _with_gated_agent(tool: Any, guards: Guards, copies: _Copies) -> Any:
    """A run that paused inside an `as_tool` agent must find a gated one when it is restored."""
    if (agent := compat.agent_of(tool)) is None:
        return tool
    own = [guard.gate for guard in getattr(agent, "_guards", ())]
    lacking = tuple(each for each in guards if each.gate not in own and not {agent.name, tool.name} & set(each.trusted))
    if not lacking:
        return tool
    other = copy.copy(tool)
    vars(other).setdefault("_cedargate_original", tool)
    compat.point_at(other, _gated(agent, lacking, copies))
    return other


def _gated_handoff(given: Handoff[Any, Any], source: Any) -> Handoff[Any, Any]:
    guards = source._guards
    own_guards, original = getattr(given.on_invoke_handoff, "gated", (None, given))
    if own_guards is guards:
        return given

    async def invoke(context: RunContextWrapper[Any], text: str) -> Any:
        calls = []
        async with contextlib.AsyncExitStack() as stack:
            for run in await open_runs(guards, context):
                name, fault = run.guard.name_of(original, original.tool_name), await history_fault(run, context)
                calls.append(await run.admit(name, parsed(text), fault=fault))
                await stack.enter_async_context(calls[-1])
            note_call(context, None, original.tool_name, text)
            target = await original.on_invoke_handoff(context, text)
        for call in calls:
            await call.finish(None)
        return _gated(target, guards, source._copies)

    def explain(context: RunContextWrapper[Any], error: Exception) -> Any:
        if isinstance(error, Refused):
            return str(error)
        if original.failure_error_function is None:
            raise error
        return original.failure_error_function(context, error)

    async def is_enabled(context: RunContextWrapper[Any], agent: Any) -> bool:
        runs = await open_runs(guards, context) if any(guard.hides_tools for guard in guards) else []
        if any(run.hides(run.guard.name_of(original, original.tool_name)) for run in runs):
            return False
        enabled = original.is_enabled(context, agent) if callable(original.is_enabled) else original.is_enabled
        return bool(await enabled if inspect.isawaitable(enabled) else enabled)

    vars(invoke)["gated"] = (guards, original)
    gated = dataclasses.replace(
        original, on_invoke_handoff=invoke, failure_error_function=explain, is_enabled=is_enabled
    )
    if (target := compat.target_of(original)) is not None:
        compat.point_at(gated, _gated(target, guards, source._copies))
    return gated
