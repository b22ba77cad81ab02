"""Checks a call of Agent Framework, as the last of its function middleware."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

from agent_framework import (
    Content,
    FunctionInvocationContext,
    FunctionMiddleware,
    MiddlewareTermination,
    RawAgent,
    WorkflowAgent,
)
from agent_framework.exceptions import UserInputRequiredException

from ..._calls import Answer, Approvals, Refused, RunningCall, Signals
from ..._guard import Run
from . import compat
from .catalog import definition, received
from .messages import arguments_of, as_text, media_in, text_in


class _Paused(Exception):
    """Carries an approval request out through the other gates of the agent."""


SIGNALS: Signals = {_Paused: "paused", UserInputRequiredException: "paused"}


class CallCheck(FunctionMiddleware):
    """The check of one run. `asks` is kept in the session, and has the ask that each paused call waits for."""

    def __init__(self, run: Run, asks: dict[str, str]) -> None:
        self._run, self._asks = run, asks
        # By their ids: the model's calls, those whose results the gate has had, and those that it stopped.
        self.sent: dict[str | None, Content] = {}
        self.screened: set[str | None] = set()
        self.stopped: set[str | None] = set()

    async def process(self, context: FunctionInvocationContext, call_next: Callable[[], Awaitable[None]]) -> None:
        is_outermost = context.metadata.setdefault("cedargate", self) is self
        call_id = context.metadata.get("call_id")
        self.screened.add(call_id)
        termination = None
        try:
            call = await self._admit(context, call_id)
            async with call:
                try:
                    await call_next()
                except MiddlewareTermination as raised:
                    # This ends the run with a result, as a handoff does.
                    termination = raised
                    context.result = raised.result if context.result is None else context.result
        except (Refused, _Paused) as stop:
            if not is_outermost:
                raise
            # An exception would reach the model without its reason, and three in a row would take its tools away.
            context.result = stop.args[0]
            self.stopped.add(call_id)
            return
        context.result = await _finished(call, context.result)
        if termination:
            raise termination

    async def _admit(self, context: FunctionInvocationContext, call_id: str | None) -> RunningCall:
        tool, guard, response = context.function, self._run.guard, context.metadata.get("approval_response")
        sent = response.function_call if response else self.sent.get(call_id)
        name = guard.name_of(tool, tool.name)
        if sent is None:
            return await self._run.admit(name, {}, fault="the model did not make this call in this run")
        key = sent.id or str(call_id)

        def pause(ask: dict[str, Any]) -> NoReturn:
            self._asks[key] = ask["ask"]
            raise _Paused(Content.from_function_approval_request(key, sent, additional_properties={"cedargate": ask}))

        # The framework also writes approvals of its own, for the calls beside one that waits. Those answer no ask.
        ask = self._asks.pop(key, None)
        answer = Answer.of(response.approved, response.additional_properties, ask) if response and ask else None
        fault = None if tool.input_model else guard.schema_fault(name, definition(tool))
        if (agent := compat.agent_of(tool)) is not None and not isinstance(agent, RawAgent | WorkflowAgent):
            fault = (
                guard.ungated_fault(agent.name or tool.name, tool.name, remedy="use an `Agent` or a workflow") or fault
            )
        args = received(tool, context.arguments, arguments_of(sent))
        return await self._run.admit(name, args, Approvals(pause, answer), call_id=call_id, fault=fault)


async def _finished(call: RunningCall, result: Any) -> Any:
    if not (isinstance(result, list) and all(isinstance(each, Content) for each in result)):
        return (await call.finish(result)).content
    recorded = await call.finish(said := text_in(result))
    if recorded.content is said:
        return result
    return [Content.from_text(as_text(recorded.content)), *([] if recorded.withheld else media_in(result))]
