"""Checks a call of CrewAI in its tool hooks.

CrewAI ignores a hook that raises, and goes on. So each hook here turns any failure into a stop.
"""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from crewai.hooks import ToolCallHookContext
from crewai.hooks.dispatch import InterceptionPoint, get_scoped_hooks
from crewai.tools.agent_tools.base_agent_tools import BaseAgentTool
from crewai.tools.agent_tools.deferred_tool_result_reader import DeferredToolResultReader
from crewai.tools.mcp_native_tool import MCPNativeTool
from crewai.tools.tool_failure import ToolFailure

from ..._calls import Refused, RunningCall, run_sync
from ..._guard import Run
from ..._values import record_keys
from . import compat
from .catalog import definition, name_coworker, received
from .scopes import scopes_for
from .turns import start

_FAILED = "The call did not run. The gate failed, and its log has the cause."
_WITHHELD = "The result is withheld because it could not be recorded."

_log = logging.getLogger("cedargate")
_current: contextvars.ContextVar[_Call | None] = contextvars.ContextVar("cedargate_crewai_call", default=None)


class _Call:
    """What the hook before a call leaves for the one after it."""

    def __init__(self, context: ToolCallHookContext) -> None:
        self.context, self.outer = context, _current.get()
        self.stop: str | None = _FAILED
        self.runs: list[Run] = []
        self.admitted: list[RunningCall] = []
        self.entered = contextlib.ExitStack()
        # The keywords that were judged, until a body has run with them.
        self.keywords: object = None
        # Whether CrewAI's own limit was reached before the call. A result's text alone could be anyone's.
        self.is_used_up = False

    def admit(self, args: object, fault: str | None = None) -> list[RunningCall]:
        """Put the call to each gate. Raises `Refused`."""
        name, tool, admitted = self.context.tool_name, self.context.tool, list[RunningCall]()
        is_remote = isinstance(_owner_of(tool), MCPNativeTool)
        # Each is admitted within the one before, so that a body finds them all. A refusal releases those.
        with contextlib.ExitStack() as entered:
            for run in self.runs:
                own = fault or (run.guard.schema_fault(name, definition(tool)) if is_remote else None)
                admitted.append(run_sync(run.admit(name, args, fault=own)))
                entered.enter_context(admitted[-1])
        return admitted


def before_call(context: ToolCallHookContext) -> bool | None:
    try:
        call = _Call(context)
        _current.set(call)
        _admit(call)
    except Refused as stop:
        call.stop = str(stop)
        return False
    except Exception:
        _log.exception("the gate failed, so the call is stopped")
        return False
    call.stop = None
    return None


def after_call(context: ToolCallHookContext) -> str | None:
    try:
        call = _current.get()
        if call is None or call.context.tool_input is not context.tool_input:
            # An earlier hook blocked the call, and may have given a result in its place.
            text = context.tool_result
            for scope in scopes_for(context.agent):
                text = run_sync(scope.open(context.agent).screen("late_result", text)).content
            return text
        _current.set(call.outer)
        call.entered.close()
        return call.stop or _shown(call, context)
    except Exception:
        _log.exception("the gate failed, so the result is withheld")
        return _WITHHELD


def _admit(call: _Call) -> None:
    context, fault = call.context, None
    tool, owner = context.tool, _owner_of(context.tool)
    if isinstance(owner, DeferredToolResultReader):
        # CrewAI adds this tool by itself, to page through a long result that the gate has already had.
        return
    for scope in scopes_for(context.agent):
        call.runs.append(scope.open(context.agent))
        start(scope, call.runs[-1])
    if get_scoped_hooks(InterceptionPoint.PRE_TOOL_CALL)[-1] is not before_call:
        fault = "a hook that was registered during the kickoff could change it after its check"
    elif tool is None:
        fault = "the agent has no such tool"
    elif call.runs and isinstance(owner, BaseAgentTool):
        fault = name_coworker(owner, context.tool_input)
    args, call.keywords = received(tool and tool.args_schema, context.tool_input)
    call.admitted = call.admit(args, fault)
    for each in call.admitted:
        call.entered.enter_context(each)
    call.is_used_up = compat.is_used_up(tool) or compat.is_used_up(owner)
    if not all(run.guard.monitors for run in call.runs):
        compat.forget_cached(context)
    if tool is not None and not isinstance(tool.func, _Body):
        tool.func = _Body(tool, tool.func)


def _shown(call: _Call, context: ToolCallHookContext) -> str | None:
    raw, text = context.raw_tool_result, context.tool_result
    if call.is_used_up and compat.says_used_up(context):
        _release(call.admitted)
    if any(each.is_open for each in call.admitted):
        if (kept := _finish(call.admitted, raw, compat.is_error(raw))) is not raw:
            return _text(kept)
        if text == _text(raw):
            return None
    # The model gets another text than the result's own, as after a hook that has rewritten it.
    for each in reversed(call.admitted):
        text = run_sync(each.screen_partial(text)).content
    return text


class _Body:
    """Stands around a tool's function for models with no native calls.

    There CrewAI runs a body that raises up to six times between the two hooks, and each of those is a call.
    """

    def __init__(self, tool: Any, function: Callable[..., Any]) -> None:
        self.tool, self.function = tool, function

    def __call__(self, **keywords: Any) -> Any:
        call = _current.get()
        if call is None or call.context.tool is not self.tool:
            return self.function(**keywords)
        admitted, judged, call.keywords = call.admitted, call.keywords, None
        with contextlib.ExitStack() as entered:
            if keywords != judged:
                _release(admitted)
                keys = record_keys(self.tool.args_schema) or {}
                try:
                    admitted = call.admit({keys.get(name, name): value for name, value in keywords.items()})
                except Refused as stop:
                    call.stop = str(stop)
                    return ToolFailure(message=call.stop)
            for each in admitted:
                if admitted is call.admitted:
                    # The hook has entered this one, and will leave it.
                    entered.push(partial(_record_error, each))
                else:
                    entered.enter_context(each)
            result = self.function(**keywords)
            result = asyncio.run(result) if inspect.iscoroutine(result) else result
        return _finish(admitted, result)


def _record_error(call: RunningCall, kind: object, error: BaseException | None, traceback: object) -> None:
    if error is not None:
        run_sync(call.fail(error))


def _owner_of(tool: Any) -> object:
    """The `BaseTool` of which CrewAI made this structured tool."""
    function = getattr(tool, "func", None)
    return getattr(function.function if isinstance(function, _Body) else function, "__self__", None)


def _finish(admitted: list[RunningCall], result: object, failed: bool = False) -> object:
    kept = said = result.as_agent_message() if isinstance(result, ToolFailure) else result
    for each in reversed(admitted):
        kept = run_sync(each.finish(kept, failed or isinstance(result, ToolFailure))).content
    if kept is said:
        return result
    return ToolFailure(message=str(kept)) if isinstance(result, ToolFailure) else kept


def _text(result: object) -> str:
    return result.as_agent_message() if isinstance(result, ToolFailure) else str(result)


def _release(admitted: list[RunningCall]) -> None:
    for each in admitted:
        run_sync(each.release())
