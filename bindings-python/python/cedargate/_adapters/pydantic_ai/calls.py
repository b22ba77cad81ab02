"""Checks a call of Pydantic AI: just before its body, or as it is handed to the host."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, NoReturn

from pydantic_ai import ApprovalRequired, CallDeferred, RunContext, ToolFailed, ToolReturn
from pydantic_ai.messages import UserPromptPart
from pydantic_ai.toolsets import ToolsetTool, WrapperToolset

from ..._calls import Answer, Approvals, Refused, RunningCall
from ..._guard import Guard, Run
from ..history import screen_supplied
from . import compat
from .catalog import by_parameter, definition, published, validates
from .messages import set_text, text_of

# The guards that have admitted the call which is being executed.
_admitted_by: contextvars.ContextVar[list[Guard]] = contextvars.ContextVar("cedargate_admitted_by")


class _Denial(ToolFailed, Refused):
    """A failed result to Pydantic AI, and a call that never ran to another gate around this one."""


@dataclasses.dataclass
class GatedToolset(WrapperToolset[Any]):
    """The last seam of a capability: after validation and every hook."""

    guard: Guard
    screened: set[str | None]
    enqueued: set[str]

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        self.screened.add(ctx.tool_call_id)
        if tool.tool_def.kind == "output":
            return await super().call_tool(name, tool_args, ctx, tool)
        run, function = await self.guard.open(ctx, ctx.conversation_id), compat.function_of(tool)

        async def call_function(final: dict[str, Any], context: RunContext[Any]) -> Any:
            # A wrapper among the agent's own toolsets comes after this one, and may have changed the arguments.
            again = await run.admit(_name_of(run, name, tool), published(function, final), held=call)
            async with again, self._screening_enqueued(again, context):
                result = await compat.source_of(tool).call_func(by_parameter(function, again.args, final), context)
            return await _finished(again, result)

        # Another gate inside this one finds the function's schema here, as on a bound method.
        vars(call_function)["__self__"] = function
        try:
            call = await _admit(run, name, tool_args, ctx, tool)
            _admitted_by.get([]).append(self.guard)
            inner = tool if function is None else compat.with_function(tool, call_function)
            async with call:
                result = await super().call_tool(name, by_parameter(function, call.args, tool_args), ctx, inner)
        except Refused as stop:
            raise _Denial(str(stop)) from None
        except ApprovalRequired:
            self.screened.discard(ctx.tool_call_id)
            raise
        return await _finished(call, result)

    @contextlib.asynccontextmanager
    async def _screening_enqueued(self, call: RunningCall, context: RunContext[Any]) -> AsyncIterator[None]:
        """What a body gives the model through `enqueue` is screened as its result is."""
        original, ids = context.enqueue, []

        def enqueue(*content: Any, **options: Any) -> str | None:
            ids.append(id := original(*content, **options))
            return id

        vars(context)["enqueue"] = enqueue
        try:
            yield
        finally:
            queued = [each for each in context.pending_messages or () if each.enqueue_id in ids] if ids else []
            for part in (part for each in queued for message in each.messages for part in message.parts):
                has_text = isinstance(part, UserPromptPart) or isinstance(getattr(part, "content", None), str)
                if has_text and (text := text_of(part)):
                    kept = (await call.screen_partial(text)).content
                    if kept is not text:
                        set_text(part, kept)
                    self.enqueued.add(kept)


async def execute(guards: Mapping[Guard, set[str | None]], body: Callable[[], Any], validated: Any) -> Any:
    """Judge a call that a validator or a hook defers or answers, so that it never comes to the toolset.

    Each guard comes with the ids of the calls whose results it has screened.
    """
    ctx, name, args, tool = validated.ctx, validated.call.tool_name, validated.validated_args, validated.tool
    token = _admitted_by.set(admitted := list[Guard]())

    async def others() -> list[Run]:
        return [await guard.open(ctx, ctx.conversation_id) for guard in guards if guard not in admitted]

    def note_screened() -> None:
        for screened in guards.values():
            screened.add(ctx.tool_call_id)

    try:
        try:
            result = await body()
        except CallDeferred:
            for screened in guards.values():
                screened.discard(ctx.tool_call_id)
            async with contextlib.AsyncExitStack() as stack:
                for run in await others():
                    await stack.enter_async_context(await _admit(run, name, args, ctx, tool))
                raise
        for run in await others():
            said = _said(result)
            kept = await screen_supplied(
                run, _name_of(run, name, tool), published(compat.function_of(tool), args), said
            )
            result = _saying(result, said, kept)
        note_screened()
        return result
    except Refused as stop:
        note_screened()
        raise _Denial(str(stop)) from None
    finally:
        _admitted_by.reset(token)


async def _admit(run: Run, name: str, args: dict[str, Any], ctx: RunContext[Any], tool: Any) -> RunningCall:
    def pause(ask: dict[str, Any]) -> NoReturn:
        raise ApprovalRequired(ask)

    name, function = _name_of(run, name, tool), compat.function_of(tool)
    asks_itself = tool.tool_def.kind == "unapproved"
    answer = Answer.of(True, ctx.tool_call_metadata, may_ask_again=asks_itself) if ctx.tool_call_approved else None
    approvals = Approvals(pause if compat.can_pause(ctx) else None, answer)
    fault = None if validates(function) else run.guard.schema_fault(name, definition(tool.tool_def))
    return await run.admit(name, published(function, args), approvals, call_id=ctx.tool_call_id, fault=fault)


def _name_of(run: Run, name: str, tool: Any) -> str:
    source = compat.source_of(tool)
    own = getattr(source.toolset, "tools", {}).get(source.tool_def.name) if compat.function_of(tool) else None
    return run.guard.name_of(own, name)


async def _finished(call: RunningCall, result: Any) -> Any:
    return _saying(result, said := _said(result), (await call.finish(said)).content)


def _said(result: Any) -> Any:
    if not isinstance(result, ToolReturn):
        return result
    return result.return_value if result.content is None else [result.return_value, result.content]


def _saying(result: Any, said: object, kept: object) -> Any:
    if kept is said:
        return result
    return dataclasses.replace(result, return_value=kept, content=None) if isinstance(result, ToolReturn) else kept
