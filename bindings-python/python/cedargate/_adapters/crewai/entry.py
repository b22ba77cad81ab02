"""Makes each way of starting a crew or an agent run under the gate's hooks."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

try:
    from crewai import Agent, Crew
except ImportError as error:
    raise ImportError("`cedargate.crewai` needs CrewAI: run `pip install 'crewai>=1.15.44'`") from error
from crewai.crews.crew_output import CrewOutput
from crewai.hooks.dispatch import InterceptionPoint, get_scoped_hooks, scoped_hooks
from crewai.lite_agent_output import LiteAgentOutput
from pydantic import PrivateAttr

from ..._calls import run_sync
from ..._gate import Gate
from ..._guard import Guard, OnAsk, PrincipalSource, SessionSource
from .calls import after_call, before_call
from .catalog import agents_of
from .scopes import Scope, active, ungated_fault
from .turns import after_model, before_model, screen_reply

_Gated = TypeVar("_Gated", bound=Crew | Agent)

_HOOKS: dict[InterceptionPoint, Any] = {
    InterceptionPoint.PRE_TOOL_CALL: before_call,
    InterceptionPoint.POST_TOOL_CALL: after_call,
    InterceptionPoint.PRE_MODEL_CALL: before_model,
    InterceptionPoint.POST_MODEL_CALL: after_model,
}
# Every other way to start one leads to these, on the object itself or on its `copy`.
_STARTS = {
    Crew: ("kickoff", "kickoff_async", "akickoff", "replay"),
    Agent: ("kickoff", "kickoff_async", "execute_task", "aexecute_task"),
}


def gate_crew(
    crew: _Gated,
    gate: Gate,
    *,
    principal: PrincipalSource,
    session: SessionSource = None,
    on_ask: OnAsk = None,
    trusted: Iterable[str] = (),
) -> _Gated:
    """Gate a crew or a single agent in place, and return it. A call that is not allowed has the reason as its result.

    `principal` and `session` are values, or functions of the calling `Agent`. With no principal every call is denied.
    With no `session`, the conversation is one kickoff. `trusted` has the roles of the agents, or the names of the
    tools that start them, which may run with no gate. To gate it again with the same gate replaces these options.
    """
    if not isinstance(crew, Crew | Agent):
        raise TypeError(f"`gate_crew` takes a `crewai.Crew` or a `crewai.Agent`, not {type(crew).__name__}")
    if isinstance(crew, Agent) and crew.a2a:
        raise TypeError(f"the gate cannot see the calls of the agent `{crew.role}`, which hands work to A2A servers")
    guard = Guard(gate, principal, session, on_ask, trusted=trusted)
    _set_guards(crew, [*(each for each in getattr(crew, "_cedargate", ()) if each.gate is not gate), guard])
    return crew


def _set_guards(target: Any, guards: Iterable[Guard]) -> Any:
    # Tasks and crews refer to the object itself, so a gated copy would leave them with the original.
    if not hasattr(target, "_cedargate"):
        object.__setattr__(target, "__class__", _gated_class(target.__class__))
    target._cedargate = tuple(guards)
    return target


@functools.cache
def _gated_class(base: Any) -> Any:
    def copy(self: Any) -> Any:
        return _set_guards(base.copy(self), self._cedargate)

    starts = {name: _gated(getattr(base, name)) for name in _STARTS[Crew if issubclass(base, Crew) else Agent]}
    members = {"__module__": base.__module__, "_cedargate": PrivateAttr(default=()), "copy": copy, **starts}
    return type(base)(base.__name__, (base,), members)


def _gated(method: Callable[..., Any]) -> Callable[..., Any]:
    def start(target: Any, *args: Any, **kwargs: Any) -> Any:
        with _scopes(target, args, kwargs) as scopes:
            output = None
            try:
                output = method(target, *args, **kwargs)
            finally:
                output = run_sync(_end(scopes, output, is_async=False))
        return output

    async def astart(target: Any, *args: Any, **kwargs: Any) -> Any:
        with _scopes(target, args, kwargs) as scopes:
            output = None
            try:
                output = await method(target, *args, **kwargs)
            finally:
                output = await _end(scopes, output, is_async=True)
        return output

    return functools.wraps(method)(astart if inspect.iscoroutinefunction(method) else start)


@contextlib.contextmanager
def _scopes(target: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Iterator[list[Scope]]:
    given = args[0] if args else kwargs.get("inputs", kwargs.get("messages"))
    agents = agents_of(target)
    around = [each for each in active.get() if not each.is_over]
    running = [each.guard for each in around if not each.is_in_a_tool()]
    scopes = []
    for guard in (each for each in target._cedargate if each not in running):
        if fault := next(filter(None, (ungated_fault(guard, agent) for agent in agents)), None):
            raise PermissionError(fault)
        scopes.append(Scope(guard, next(iter(agents), None), _messages(target, given)))
    # The gate's hooks go last, after the global ones too, so that they judge what the others have changed.
    hooks = {point: get_scoped_hooks(point) for point in InterceptionPoint}
    hooks |= {point: [*(each for each in hooks[point] if each is not own), own] for point, own in _HOOKS.items()}
    token = active.set((*around, *scopes))
    try:
        with scoped_hooks(hooks):
            yield scopes
    finally:
        active.reset(token)


def _messages(target: object, given: object) -> list[Any]:
    if isinstance(target, Crew):
        values = given.values() if isinstance(given, Mapping) else ()
        return [{"role": "user", "content": str(value)} for value in values]
    return [{"role": "user", "content": given}] if isinstance(given, str) else given if isinstance(given, list) else []


async def _end(scopes: list[Scope], output: Any, *, is_async: bool) -> Any:
    for scope in reversed(scopes):
        scope.is_over = True
        runs = list(scope.runs.values())
        for run in runs:
            run.is_async = is_async
        # No hook is shown some answers, such as the one that CrewAI forces after too many turns.
        text = output.raw if isinstance(output, CrewOutput | LiteAgentOutput) else output
        is_new = isinstance(text, str) and not any(text in reply for reply in scope.replies)
        if runs and is_new and (kept := await screen_reply(scope, runs[-1], text)) is not text:
            output = _saying(output, kept)
        for run in runs if scope.owns_conversation else ():
            await run.end()
    return output


def _saying(output: Any, text: str) -> Any:
    if isinstance(output, str):
        return text
    tasks = [each for each in getattr(output, "tasks_output", ()) if each.raw == output.raw]
    for each in (output, *tasks):
        each.raw, each.pydantic = text, None
        if hasattr(each, "json_dict"):
            each.json_dict = None
    return output
