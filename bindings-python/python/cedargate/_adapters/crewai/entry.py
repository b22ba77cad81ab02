"""Makes each way of starting a crew or an agent run under the gate's hooks."""

from __future__ import annotations

import contextlib
import contextvars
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
from crewai.lite_agent import LiteAgent
from crewai.lite_agent_output import LiteAgentOutput
from crewai.state.checkpoint_config import CheckpointConfig
from pydantic import PrivateAttr

from ..._calls import run_sync
from ..._gate import Gate
from ..._guard import Guard, OnAsk, PrincipalSource, SessionSource, inherited
from ..._native import Principal
from ..patching import patch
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
# The gated crew or agent that is starting, whose gates go to what it restores from a checkpoint.
_starting: contextvars.ContextVar[Any] = contextvars.ContextVar("cedargate_crewai_starting", default=None)


class _CrewGuard(Guard):
    def _principal_of(self, context: object) -> Principal | None:
        """A role from a project's YAML ends in a line break, and a prohibition for that role would then miss it."""
        given = super()._principal_of(context)
        return given and Principal(
            given.id.strip(), [role.strip() for role in given.roles], given.task, given.attributes
        )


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
    guard = _CrewGuard(gate, principal, session, on_ask, trusted=trusted)
    guard.trusted = frozenset(name.strip() for name in guard.trusted)
    _set_guards(crew, [*(each for each in getattr(crew, "_cedargate", ()) if each.gate is not gate), guard])
    return crew


def install() -> None:
    """Give an agent the gates of the calls that it starts in. A crew does all of its work through its agents."""
    for kind, names in ((Agent, _STARTS[Agent]), (LiteAgent, ("kickoff",))):
        for name in names:
            patch(kind, name, _start_inside_a_call)


def _start_inside_a_call(original: Callable[..., Any], agent: Any, *args: Any, **kwargs: Any) -> Any:
    guards = inherited(agent.role.strip(), [each.guard.gate for each in active.get() if not each.is_over])
    return (_gated(original, guards) if guards else original)(agent, *args, **kwargs)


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

    def from_checkpoint(config: CheckpointConfig) -> Any:
        # CrewAI looks in a checkpoint for an object of the class that it is asked on, and finds only the plain one.
        return _gated_like(_starting.get(), base.from_checkpoint(config))

    def gated(name: str) -> Callable[..., Any]:
        # The base's method is looked up on each start, since it may be patched after this class is made.
        def method(target: Any, *args: Any, **kwargs: Any) -> Any:
            return _gated(getattr(base, name), target._cedargate)(target, *args, **kwargs)

        async def amethod(target: Any, *args: Any, **kwargs: Any) -> Any:
            return await method(target, *args, **kwargs)

        original = getattr(base, name)
        return functools.wraps(original)(amethod if inspect.iscoroutinefunction(original) else method)

    members = {name: gated(name) for name in _STARTS[Crew if issubclass(base, Crew) else Agent]}
    members |= {"copy": copy, "from_checkpoint": staticmethod(from_checkpoint)}
    private = {"__module__": base.__module__, "_cedargate": PrivateAttr(default=())}
    return type(base)(base.__name__, (base,), members | private)


def _gated_like(original: Any, restored: Any) -> Any:
    if original is None:
        return restored
    guards = {each.role: each._cedargate for each in agents_of(original) if hasattr(each, "_cedargate")}
    for agent in agents_of(restored):
        if agent.role in guards:
            _set_guards(agent, guards[agent.role])
    return _set_guards(restored, original._cedargate)


def _gated(method: Callable[..., Any], guards: Iterable[Guard]) -> Callable[..., Any]:
    is_replay = method.__name__ == "replay"

    def start(target: Any, *args: Any, **kwargs: Any) -> Any:
        with _scopes(target, guards, args, kwargs, is_replay) as scopes:
            output = None
            try:
                output = method(target, *args, **kwargs)
            finally:
                output = run_sync(_end(scopes, output, is_async=False))
        return output

    async def astart(target: Any, *args: Any, **kwargs: Any) -> Any:
        with _scopes(target, guards, args, kwargs, is_replay) as scopes:
            output = None
            try:
                output = await method(target, *args, **kwargs)
            finally:
                output = await _end(scopes, output, is_async=True)
        return output

    return astart if inspect.iscoroutinefunction(method) else start


@contextlib.contextmanager
def _scopes(
    target: Any, guards: Iterable[Guard], args: tuple[Any, ...], kwargs: Mapping[str, Any], is_replay: bool
) -> Iterator[list[Scope]]:
    # A replay takes a task's id before its inputs.
    given = next(iter(args[1:] if is_replay else args), kwargs.get("inputs", kwargs.get("messages")))
    is_restored = any(isinstance(each, CheckpointConfig) and each.restore_from for each in (*args, *kwargs.values()))
    agents = agents_of(target)
    around = [each for each in active.get() if not each.is_over]
    running = [each.guard for each in around if not each.is_in_a_tool()]
    scopes = []
    for guard in (each for each in guards if each not in running):
        if fault := next(filter(None, (ungated_fault(guard, agent) for agent in agents)), None):
            raise PermissionError(fault)
        scopes.append(Scope(guard, next(iter(agents), None), _messages(target, given), is_replay or is_restored))
    # The gate's hooks go last, after the global ones too, so that they judge what the others have changed.
    hooks = {point: get_scoped_hooks(point) for point in InterceptionPoint}
    hooks |= {point: [*(each for each in hooks[point] if each is not own), own] for point, own in _HOOKS.items()}
    token, starting = active.set((*around, *scopes)), _starting.set(target if is_restored else None)
    try:
        with scoped_hooks(hooks):
            yield scopes
    finally:
        active.reset(token)
        _starting.reset(starting)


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
