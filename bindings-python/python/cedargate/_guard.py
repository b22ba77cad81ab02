"""What every adapter shares: who calls, in which conversation, and the core's steps as a run takes them.

Each step is written once, as a coroutine. For a caller that is not async it never suspends, and `run_sync` runs it.
"""

from __future__ import annotations

import contextlib
import copy
import inspect
import logging
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from . import _native
from ._approvers import payload_of
from ._calls import Answer, Approvals, Refused, RunningCall, Signals, enclosing_call, open_calls, signal_of
from ._catalog import Catalog
from ._errors import CatalogError, CedarGateError
from ._native import Decision, Principal
from ._session import Recorded, Session, Steps, recorded
from ._values import Unreadable, snapshot

PrincipalSource: TypeAlias = Principal | Callable[[Any], Principal | None] | Callable[[], Principal | None] | None
SessionSource: TypeAlias = str | Callable[[Any], str | None] | Callable[[], str | None] | None
OnAsk: TypeAlias = Callable[[Decision], object] | Literal["wait"] | None
Kind: TypeAlias = Literal["prompt", "reply", "earlier_prompt", "earlier_reply", "late_result"]

CANNOT_WAIT = "It cannot wait for an answer, as its session ends with this run: the host must give `session`."
# The fault of a call that comes after a history that could not be adopted.
UNREAD = "the conversation's state cannot be read"

_ID_TYPES = (str, int, uuid.UUID)
_NO_APPROVALS = Approvals()

_T = TypeVar("_T")
_log = logging.getLogger("cedargate")


class Message(NamedTuple):
    kind: Kind
    content: Any


class PastCall(NamedTuple):
    """A call of a history. `refused` is set where the framework says that a person refused it, or skipped it."""

    tool: str
    args: object
    call_id: str | None = None
    result: Any = None
    has_result: bool = True
    refused: bool = False


class GateParts(Protocol):
    """What a guard uses of a `Gate`, which itself makes guards."""

    _core: _native.Gate
    _catalog: Catalog | None
    _steps: Steps


class Guard:
    """A gate with an adapter's options."""

    # Whether it stands in front of an MCP server, whose tools may be wrapped functions or another server's.
    serves = False

    def __init__(
        self,
        gate: GateParts,
        principal: PrincipalSource,
        session: SessionSource,
        on_ask: OnAsk,
        hide_tools: bool = False,
        trusted: Iterable[str] = (),
        *,
        signals: Signals | None = None,
        wraps: bool = False,
    ) -> None:
        if not (principal is None or isinstance(principal, Principal) or callable(principal)):
            raise TypeError(f"`principal` is a Principal or a function that gives one, not {type(principal).__name__}")
        if not (session is None or isinstance(session, str) or callable(session)):
            raise TypeError(
                f"`session` is a conversation's id or a function that gives it, not {type(session).__name__}"
            )
        if not (on_ask is None or on_ask == "wait" or callable(on_ask)):
            raise TypeError(f'`on_ask` is a function of a Decision, or "wait", not {type(on_ask).__name__}')
        self.trusted = frozenset(trusted)
        if isinstance(trusted, str) or not all(isinstance(name, str) for name in self.trusted):
            raise TypeError("`trusted` is a list of the names of agents, or of the tools that start them")
        self.gate = gate
        self.on_ask = on_ask
        self.signals = signals or {}
        # Whether it stands in front of tools, and not of an agent.
        self.wraps = wraps
        self.monitors = gate._core.monitors
        self.hides_tools = hide_tools and not self.monitors
        self.names_conversations = session is not None
        self._principal = _reader(principal)
        self._session = _reader(session)
        self._reported: set[str] = set()

    def __deepcopy__(self, memo: object) -> Guard:
        # A copy of an agent or a tool answers to the same guard.
        return self

    def name_of(self, tool: object, own_name: str) -> str:
        """The name under which the gate knows a tool object."""
        catalog = self.gate._catalog
        return catalog.name_of(tool, own_name) if catalog else own_name

    def schema_fault(self, name: str, definition: Mapping[str, Any]) -> str | None:
        """Why a tool's schema is not the proven one where a rule reads it."""
        server = name.removesuffix(definition["name"]).removesuffix(".") or "local"
        catalog = _native.Catalog()
        try:
            catalog.add(server, [definition])
            self.gate._core.check_tools(catalog)
        except CatalogError as error:
            return error.diagnostics[0].message
        return None

    def ungated_fault(self, *names: str, remedy: str) -> str | None:
        """Why an agent that cannot be gated must not start. `names` are the agent's, and that of its tool."""
        if not self.trusted.isdisjoint(names):
            return None
        return f"the gate cannot see the calls of the agent `{names[0]}`: {remedy}, or list `{names[0]}` in `trusted`"

    def report_unseen(self, what: str) -> None:
        """Warn, once, of something that goes past the gate."""
        if what not in self._reported:
            self._reported.add(what)
            _log.warning("the gate cannot see %s", what)

    async def open(
        self,
        context: object,
        conversation: object = None,
        *,
        is_async: bool = True,
        above: Sequence[tuple[Guard, object]] = (),
        is_made_up: bool = False,
    ) -> Run:
        """Open the session of a run or a call. Within a gated call of the same gate, that is a child of its session.

        `context` goes to the host's functions. `conversation` is the framework's own id for it, if it has one.
        `is_made_up` says that this id is the run's alone, so that no later run will have it.
        `above` has the agents that handed over to this one, the first first, each with its guard and context.
        """
        principals = [guard._principal_of(each) for guard, each in above] if above else []
        principals.append(self._principal_of(context))
        parent = enclosing_call(self.gate)
        first, first_context = above[0] if above else (self, context)
        session = parent.session if parent else first._session_of(first_context, conversation, principals.pop(0))
        ends_with_run = session._ends_with_run if parent else is_made_up and not first.names_conversations
        for principal in principals:
            if principal != session.principal:
                session = await session.achild(principal) if is_async else session.child(principal)
        session._ends_with_run = ends_with_run
        return Run(self, session, is_async, parent is not None, conversation is not None)

    def _principal_of(self, context: object) -> Principal | None:
        try:
            principal = self._principal(context)
            if principal is None or isinstance(principal, Principal):
                return principal
            raise TypeError(f"the `principal` function gave {type(principal).__name__}, not a Principal")
        except Exception:
            # The cause may hold the host's secrets, so it goes to the log and not to the model.
            _log.exception("cannot tell who calls, so calls are denied")
            return None

    def _session_of(self, context: object, conversation: object, principal: Principal | None) -> Session:
        core = self.gate._core
        try:
            if self.names_conversations:
                conversation = self._session(context)
                if not isinstance(conversation, _ID_TYPES):
                    raise TypeError(f"the `session` function gave {type(conversation).__name__}, not an id")
            session = core.session(None if conversation is None else str(conversation), principal)
        except Exception:
            _log.exception("cannot tell the conversation, so calls are denied")
            session = core.session(None, None)
        return Session(self.gate._steps, session)


def inherited(agent: str | None, gates: Collection[object], signals: Signals | None = None) -> list[Guard]:
    """The guards for an agent that starts inside gated calls, but for the `gates` that it has and those that trust it.

    Each has its call's principal, because the agent's context may lack what the host's function reads.
    """
    guards, seen = [], [*gates]
    for call in open_calls():
        if call.guard.wraps or call.guard.gate in seen:
            continue
        seen.append(call.guard.gate)
        if call.guard.trusted.isdisjoint({agent, call.decision.tool, call.decision.tool.rpartition(".")[2]}):
            guard = copy.copy(call.guard)
            guard._principal, guard.signals = _reader(call.session.principal), {**guard.signals, **(signals or {})}
            guards.append(guard)
    return guards


@dataclass
class Run:
    """A session, as one run or call uses it.

    One that is nested belongs to a sub-agent. Its prompt was written by a model and its reply is a tool's result,
    so neither is recorded as the user's conversation, and its history is not adopted.
    """

    guard: Guard
    session: Session
    is_async: bool
    is_nested: bool
    has_conversation: bool

    async def admit(
        self,
        tool: str,
        args: object,
        approvals: Approvals | None = None,
        *,
        call_id: str | None = None,
        fault: str | None = None,
        held: RunningCall | None = None,
        sees_messages: bool = True,
    ) -> RunningCall:
        """Check a call just before its body, which must get the result's `args_or`. Raises `Refused`.

        A call with a `fault` is denied. `held` is an earlier admission of this call, made before it was final.
        """
        core, guard, approvals = self.session._core, self.guard, approvals or _NO_APPROVALS
        try:
            args = snapshot(args) if isinstance(args, (dict, Mapping)) else args
        except Exception as error:
            args = Unreadable(f"they cannot be copied: {type(error).__name__}")
        # A wrapped tool in a gated agent meets the gate twice, and is one call.
        outer = held or (enclosing_call(guard.gate) if guard.wraps else None)
        is_first_layer = outer and (not outer.guard.wraps or (outer.guard.serves and outer.guard is not guard))
        is_waiting = outer and outer.is_open and not outer.has_inner and (held or is_first_layer)
        if outer and is_waiting and not fault and core.is_same_call(outer.decision, tool, args):
            outer.has_inner = True
            return RunningCall(guard, self.session, self.is_async, outer.decision, args, is_inner=True)
        if held and not held.has_inner:
            await held.release()

        sees_messages = sees_messages and not guard.wraps
        waits = guard.on_ask == "wait" and not self.session._ends_with_run
        why_not = None if guard.on_ask or approvals.pause else approvals.why_not
        if guard.on_ask == "wait" and not waits:
            why_not = CANNOT_WAIT

        attempt = partial(core.admit, tool, args, call_id, approvals.answer, why_not, fault, sees_messages, waits)
        decision, stop = await self._step(attempt, self._give_back, decides=True)
        if not (decision or stop) and callable(guard.on_ask):
            answer, why_not = await self._answer(guard.on_ask, decision), "It was asked for once."
            attempt = partial(core.admit, tool, args, call_id, answer, why_not, fault, sees_messages, waits)
            decision, stop = await self._step(attempt, self._give_back, decides=True)
        if not (decision or stop) and approvals.pause:
            approvals.pause(payload_of(decision))
        if stop or not decision:
            raise Refused(stop)
        return RunningCall(guard, self.session, self.is_async, decision, args)

    def _give_back(self, admitted: tuple[Decision, str | None]) -> None:
        """Undo the admission of a call that was cancelled meanwhile."""
        if admitted[0]:
            self.session._core.finish(admitted[0], "never_ran", None)

    async def carry_on(self, decision: Decision, tool: str, args: object) -> RunningCall | None:
        """The next round of a running call, if this is that very call. It takes no second share."""
        if not self.session._core.is_same_call(decision, tool, args):
            return None
        # A client decides when a round comes, so a suspension must stop it.
        now = await self._step(lambda: self.session.peek(tool, args), decides=True)
        is_stopped = now.code in ("suspended", "error")
        return None if is_stopped else RunningCall(self.guard, self.session, self.is_async, decision, args)

    async def ask(self, tool: str, args: object, *, call_id: str | None = None) -> Decision | None:
        """Open an ask if the call needs one, for a framework that must know beforehand whether to pause."""
        return await self._step(lambda: self.session._core.ask(tool, args, call_id), decides=True)

    async def screen(self, kind: Kind, content: object) -> Recorded:
        """What goes on in the place of one message. An error must stop the run."""
        if self.is_nested and kind != "late_result":
            return recorded(content, None)
        return recorded(content, await self._step(lambda: self.session._core.screen((kind, content))))

    async def catch_up(self, messages: Sequence[Message | PastCall], *, is_complete: bool) -> list[Recorded]:
        """Adopt a history, and give what goes on in the place of each message. An error must stop the run."""
        originals = [each.result if isinstance(each, PastCall) else each.content for each in messages]
        if self.is_nested:
            return [recorded(original, None) for original in originals]
        changes = await self._step(lambda: self.session._core.catch_up(messages, is_complete, True))
        return [recorded(*pair) for pair in zip(originals, changes, strict=True)]

    async def adopt(self, messages: Sequence[Message | PastCall], *, is_complete: bool, screen: bool = False) -> None:
        """Adopt a history whose messages stay as they are. With `screen`, they still set their labels."""
        if not self.is_nested:
            await self._step(partial(self.session._core.catch_up, messages, is_complete, screen))

    async def end(self) -> None:
        """Forget a session that was made for one run. If that fails, it expires."""
        if self.has_conversation and not (self.is_nested or self.guard.names_conversations):
            with contextlib.suppress(CedarGateError):
                await self._step(self.session.end)

    def hides(self, tool: str) -> bool:
        return self.guard.hides_tools and not self.session._core.can_ever_call(tool)

    async def _step(
        self, step: Callable[[], _T], undo: Callable[[_T], object] | None = None, *, decides: bool = False
    ) -> _T:
        return await self.session._steps.run(step, undo, decides=decides) if self.is_async else step()

    async def _answer(self, on_ask: Callable[[Decision], Any], ask: Decision) -> Answer:
        from ._threads import awaited, in_thread

        def call() -> object:
            said = on_ask(ask)
            return awaited(said) if inspect.isawaitable(said) else said

        try:
            if not self.is_async:
                return Answer.of_on_ask(call(), ask.id)
            said = await (on_ask(ask) if inspect.iscoroutinefunction(on_ask) else in_thread(call))
            return Answer.of_on_ask(said, ask.id)
        except BaseException as error:
            if isinstance(error, Exception) and signal_of(error, self.guard.signals) != "paused":
                _log.exception("`on_ask` failed, so the call is refused")
                return Answer(False, ask=ask.id)
            # No answer will come for this ask. If the run goes on, the call asks anew.
            with contextlib.suppress(CedarGateError):
                await self._step(lambda: self.session.refuse(ask))
            raise


def _reader(source: object) -> Callable[[object], object]:
    """A value, a function of nothing, or a function of the framework's context, as the last of these."""
    if not callable(source):
        return lambda _: source
    if inspect.iscoroutinefunction(source):
        raise TypeError("a `principal` or `session` function cannot be async")
    try:
        has_parameters = bool(inspect.signature(source).parameters)
    except ValueError:  # a built-in, such as `ContextVar.get`
        has_parameters = False
    return source if has_parameters and not inspect.isbuiltin(source) else lambda _: source()
