"""Checks a call of a function tool or a handoff, in the place of its invoker."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from agents import Agent, FunctionTool, RunContextWrapper
from agents.tool import DEFAULT_APPROVAL_REJECTION_MESSAGE
from agents.tool_context import ToolContext

from ..._calls import Answer, Approvals, Refused, RunningCall
from ..._errors import CedarGateError
from ..._guard import UNREAD, Run
from . import compat
from .approvers import approvers_for
from .catalog import Arguments, definition
from .runs import Guards, adopt_notes, note_call, open_runs


async def history_fault(run: Run, context: RunContextWrapper[Any]) -> str | None:
    try:
        await adopt_notes(run, context)
    except CedarGateError:
        return UNREAD
    return None


class GatedTool:
    """The check comes after the tool's guardrails and hooks."""

    def __init__(self, tool: FunctionTool, guards: Guards) -> None:
        self._tool = tool
        self._guards = guards

    def name_in(self, run: Run) -> str:
        return run.guard.name_of(vars(self._tool).get("_cedargate_original", self._tool), self._tool.name)

    def copy(self) -> FunctionTool:
        tool = compat.with_invoker(self._tool, self._invoke)
        if tool.needs_approval is not False or not all(guard.on_ask or guard.monitors for guard in self._guards):
            tool.needs_approval = lambda context, given, call_id: self._must_pause(context, json.dumps(given), call_id)
        return tool

    async def before_approval(self, context: RunContextWrapper[Any], agent: Agent[Any], call: Any) -> None:
        """Give the answer of `needs_approval` where the SDK would not ask for it."""
        is_skipped = compat.skips_needs_approval(self._tool, call)
        if is_skipped and not await self._must_pause(context, call.arguments, call.call_id):
            context.approve_tool(compat.approval_item(self._tool, agent, call))

    async def _must_pause(self, context: RunContextWrapper[Any], text: str, call_id: str) -> bool:
        """The SDK can pause only here, before the check that counts."""
        may_pause = self._tool.needs_approval is not False
        pauses = may_pause and await compat.needs_own_approval(self._tool, context, text, call_id)
        for run in await open_runs(self._guards, context):
            if not (run.guard.on_ask or run.guard.monitors or await history_fault(run, context)):
                ask = await run.ask(self.name_in(run), Arguments.of(self._tool, text).named, call_id=call_id)
                pauses = pauses or ask is not None
        return pauses

    async def _invoke(self, context: ToolContext[Any], text: str) -> Any:
        args, failed = Arguments.of(self._tool, text), False

        async def body(judged: Any) -> Any:
            nonlocal failed
            note_call(context, context.tool_call_id, self._tool.name, text)
            result, failed = await compat.run_body(self._tool, context, text, args.prepared_with(judged))
            # A history in which a tool said this would show the call as refused.
            is_rejection = isinstance(result, str) and result == DEFAULT_APPROVAL_REJECTION_MESSAGE
            return f"The tool said: {result}" if is_rejection else result

        async def gated(run: Run, inner: Callable[[Any], Awaitable[Any]], named: Any) -> Any:
            call = await self._admit(run, context, named, is_validated=args.prepared is not None)
            async with call:
                result = await inner(call.args)
            if compat.has_paused_agent(context):
                await call.pause()
                return result
            # The core reads a list of text blocks as an MCP result, and the SDK hands a single block on bare.
            said = [result] if isinstance(result, dict) and result.get("type") == "text" else result
            if (content := (await call.finish(said, failed)).content) is said:
                return result
            compat.skip_output_schema(context)
            return content

        chain: Any = body
        for run in reversed(await open_runs(self._guards, context)):
            chain = partial(gated, run, chain)
        try:
            return await chain(args.named)
        except Refused as stop:
            compat.skip_output_schema(context)
            return str(stop)

    async def _admit(self, run: Run, context: ToolContext[Any], args: Any, *, is_validated: bool) -> RunningCall:
        name, fault = self.name_in(run), await history_fault(run, context)
        fault = fault or (None if is_validated else run.guard.schema_fault(name, definition(self._tool)))
        approvals = Approvals(
            answer=Answer(True, approvers_for(context.tool_call_id)) if self._is_approved(context) else None
        )
        # A run that resumes here may be in a store that has not had its prompts.
        is_new = approvals.answer is None
        return await run.admit(name, args, approvals, call_id=context.tool_call_id, fault=fault, sees_messages=is_new)

    def _is_approved(self, context: ToolContext[Any]) -> bool:
        if context.tool_call is None or not (isinstance(context.agent, Agent) and compat.has_answers(context)):
            return False
        item = compat.approval_item(self._tool, context.agent, context.tool_call)
        where: dict[str, Any] = {"tool_namespace": item.tool_namespace, "tool_lookup_key": item.tool_lookup_key}
        status = context.get_approval_status(self._tool.name, context.tool_call_id, current_invocation=item, **where)
        return status is True
