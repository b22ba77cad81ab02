"""One call to a tool of a gated server, whichever kind of server that is."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from typing import Any, NoReturn

from mcp.server import ServerRequestContext
from mcp.server.context import CallNext, HandlerResult

from ..._calls import Answer, Approvals, Refused, RunningCall, Signals, open_calls
from ..._guard import GateParts, Guard, PrincipalSource, Run, SessionSource
from ..._native import NOT_RUN
from ..._session import Session
from . import requests, results
from .catalog import Definition
from .defaults import filled
from .requests import Reply, Request
from .results import Result
from .rounds import Rounds

_NOT_ASKED = "its client answered a question that is not open"


class ServerGuard(Guard):
    """A gate in front of one server. The context of the host's functions is the verified token."""

    serves = True

    def __init__(
        self, gate: GateParts, principal: PrincipalSource, session: SessionSource, name: str | None, signals: Signals
    ) -> None:
        super().__init__(gate, principal, session, None, signals=signals, wraps=True)
        self.rounds = Rounds()
        self.prefix = "" if name is None else f"{name}."
        if callable(principal):
            self._principal = _needing_token(self._principal)
        if callable(session):
            self._session = _needing_token(self._session)

    async def middleware(self, context: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        """Carries a question to the client and its reply back, and judges a call that other middleware answered."""
        if context.method != "tools/call":
            return await call_next(context)
        request, params = Request.of(context), context.params or {}
        reset = requests.current.set(request)
        try:
            result = await call_next(request.context)
            if not any(call.guard is self for call in request.calls):
                call = Call(self, str(params.get("name")), params.get("arguments") or {}, requests.verified_token())
                result = await call.end(results.wire_form(result)) or result
        finally:
            requests.current.reset(reset)
        # Only here is the tool's state as the client will send it back, since the SDK seals it on the way.
        if not request.question and results.asks_for_input(wire := results.wire_form(result)):
            for call in request.calls:
                call.expect_round(wire)
        return request.question or result


class _Waits(Exception):
    """The call needs approval. This holds what a pause shows of its ask."""


class Call:
    def __init__(self, guard: ServerGuard, name: str, given: dict[str, Any], token: object) -> None:
        self.guard = guard
        self.name = name
        self.tool = guard.prefix + name
        self.given = given
        self.definition: Definition | None = None
        self.running: RunningCall | None = None
        self._token = token
        # Middleware or the body may change `given`.
        self._sent = json.dumps([self.tool, given], sort_keys=True, default=repr)
        request = requests.current.get()
        # A call that a tool's body makes has no request of its own, and so no client to ask.
        self._request = request if request and request.enclosing is next(open_calls(), None) else None
        if self._request:
            self._request.calls.append(self)
        self._can_elicit = self._request is not None and self._request.can_elicit

    async def admit(self, args: object, fault: str | None = None) -> RunningCall:
        """Judge the arguments that the body will get, and ask the client if need be. Raises `Refused`."""
        if self.running:
            # Middleware runs the body once more, and each run counts.
            await self.running.finish(None, failed=True)
        if self.definition:
            fault = fault or self.guard.schema_fault(self.tool, self.definition)
        run = await self.guard.open(self._token)
        if self._request and not fault:
            earlier = self.guard.rounds.take(self._id(run.session), self._request.context.params or {})
            if earlier is not None and (running := await run.carry_on(earlier, self.tool, args)):
                self.running = running
                return running
        client = self._request if self._can_elicit else None
        if client:
            client.question = None
        reply = client.reply if client else None
        while True:
            try:
                self.running = await self._attempt(run, args, reply, fault)
                return self.running
            except _Waits as waits:
                [ask] = waits.args
            is_dismissed = reply is not None and reply.ask == ask["ask"]
            # A yes from the client is the caller's own word, so an ask that says who approves is not put to it.
            reply = await client.elicit(ask) if client and not is_dismissed and "awaits" not in ask else None
            if reply is None:
                raise Refused(
                    f"{NOT_RUN}{ask['reason']} It waits for approval as ask {ask['ask']}. "
                    "Make the same call again once that is approved."
                )

    async def end(self, result: Result) -> Result | None:
        """What goes on in the place of the result, if that is something else."""
        schema = (self.definition or {}).get("outputSchema")
        if self.running:
            return await results.end(self.running, result, schema)
        if result.get("isError") is True:
            return None
        # Other code answered, as a cache does. The caller must not get what the rules deny it.
        try:
            running = await self.admit(self.given)
        except Refused as stop:
            return results.tool_error(stop)
        return await results.end(running, result, schema, has_run=False)

    def with_defaults(self, args: dict[str, Any]) -> dict[str, Any]:
        """The gate takes a missing argument for its schema's default, so a body that reads raw arguments gets that."""
        schema = None if self.guard.monitors else (self.definition or {}).get("inputSchema")
        return dict(filled(args, schema, schema))

    def expect_round(self, result: Result) -> None:
        if self.running and not self.running.is_inner:
            self.guard.rounds.expect(self._id(self.running.session), self.running.decision, result)

    def _id(self, session: Session) -> str:
        """Equal calls share one ask. A client that cannot be asked learns its ask's id, so such asks are kept apart."""
        call = json.dumps([session.id, session.principal.id, self._sent, self._can_elicit])
        return f"mcp-{hashlib.sha256(call.encode()).hexdigest()}"

    async def _attempt(self, run: Run, args: object, reply: Reply | None, fault: str | None) -> RunningCall:
        """A reply counts only for the ask that is open for this very call. Raises `Refused` or `_Waits`."""
        call_id, answer = self._id(run.session), None
        if self._request and reply and reply.approved is not None and not fault:
            ask = await run.ask(self.tool, args, call_id=call_id)
            if ask is not None and ask.id == reply.ask and not ask.awaits:
                answer, self._request.reply = Answer(reply.approved, ask=ask.id), None
            elif not reply.approved:
                fault = _NOT_ASKED
        return await run.admit(self.tool, args, Approvals(_wait, answer), call_id=call_id, fault=fault)


def _wait(ask: dict[str, Any]) -> NoReturn:
    raise _Waits(ask)


def _needing_token(read: Callable[[object], object]) -> Callable[[object], object]:
    return lambda token: None if token is None else read(token)
