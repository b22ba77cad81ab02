"""Screens what goes to the model of an Agent Framework run, and what comes from it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from agent_framework import ChatContext, ChatMiddleware, ChatResponse, Content, FunctionTool, Message, ResponseStream

from ..._calls import Refused
from ..._guard import PastCall, Run
from ..history import CALL_FREE, adopt_unseen, catch_up, is_call_free, screen_supplied, was_call_free
from . import compat
from .calls import CallCheck
from .messages import Replacements, arguments_of, contents_of, history, roles_of, said_by, text_of


class TurnCheck(ChatMiddleware):
    """The conversation of one run."""

    def __init__(self, run: Run, calls: CallCheck) -> None:
        self._run, self._calls, self.kept = run, calls, Replacements()
        self._is_call_free = False

    async def start(self, messages: Sequence[Message], inputs: Sequence[Message], *, is_on_server: bool) -> None:
        roles = roles_of(messages)
        if is_on_server:
            await adopt_unseen(self._run)
        await catch_up(self._run, history(messages, inputs, self.kept), is_complete=was_call_free(roles))
        self._is_call_free = is_call_free(roles)
        self._calls.sent |= {each.call_id: each for each in contents_of(messages, "function_call")}
        self._calls.screened |= {each.call_id for each in contents_of(messages, "function_result")}

    async def process(self, context: ChatContext, call_next: Callable[[], Awaitable[None]]) -> None:
        options = context.options or {}
        tools = list(options.get("tools") or ())
        configuration = getattr(context.client, "function_invocation_configuration", {})
        self._check_tools(tools, configuration.get("additional_tools") or ())
        await self._screen_results(context.messages)
        context.messages = [self.kept.apply(each) for each in context.messages]
        if self._run.guard.hides_tools:
            context.options = {**options, "tools": [each for each in tools if not self._hides(each)] or None}
        await call_next()
        if isinstance(context.result, ResponseStream):
            # On the stream itself, this comes before the hook that saves each of the model's turns.
            context.result.with_result_hook(self._read)
        elif isinstance(context.result, ChatResponse):
            await self._read(context.result)

    async def end(self, messages: list[Message]) -> None:
        """A streamed response is put together anew from its pieces, so what was replaced is replaced again."""
        await self._screen_results(messages)
        await self._screen_replies(messages)
        for message in messages if self._is_call_free else ():
            message.additional_properties[CALL_FREE] = True

    async def _read(self, response: ChatResponse[Any]) -> ChatResponse[Any]:
        calls = {each.call_id: each for each in contents_of(response.messages, "function_call")}
        self._calls.sent |= calls
        # Some providers use an id again in a later turn.
        self._calls.screened -= calls.keys()
        self._calls.stopped -= calls.keys()
        self._is_call_free &= not calls
        await self._screen_replies(response.messages)
        return response

    async def _screen_replies(self, messages: list[Message]) -> None:
        for message in messages:
            if message.role == "assistant" and (text := text_of(message)) and not self.kept.has("reply", text):
                kept = (await self._run.screen("reply", text)).content
                self.kept.add("assistant", text, kept)
                self.kept.add("reply", text, kept)
                self.kept.add("reply", kept, kept)
        messages[:] = map(self.kept.apply, messages)

    async def _screen_results(self, messages: Sequence[Message]) -> None:
        """Read the results that no check has had: a person's refusals, and those that other middleware gave."""
        for result in contents_of(messages, "function_result"):
            if result.call_id in self._calls.stopped:
                result.exception = result.exception or "The gate stopped the call."
            if result.call_id in self._calls.screened:
                continue
            said, call = said_by(result), self._calls.sent.get(result.call_id) or Content("function_call")
            name, args = call.name or "", arguments_of(call)
            if compat.was_refused(result):
                refused = PastCall(name, args, result.call_id, said, refused=True)
                await self._run.adopt([refused], is_complete=True)
            else:
                try:
                    self.kept.add(result.call_id, said, await screen_supplied(self._run, name, args, said))
                except Refused as stop:
                    self.kept.add(result.call_id, said, str(stop))
            self._calls.screened.add(result.call_id)

    def _check_tools(self, tools: Sequence[object], additional: Sequence[FunctionTool]) -> None:
        guard = self._run.guard
        for tool in tools:
            if not isinstance(tool, FunctionTool):
                kind = tool.get("type", next(iter(tool), "")) if isinstance(tool, Mapping) else type(tool).__name__
                guard.report_unseen(f"`{kind}`, which the model's provider runs")
        for tool in (
            *additional,
            *(each for each in tools if isinstance(each, FunctionTool) and each.declaration_only),
        ):
            if not (guard.monitors or tool.name in guard.trusted):
                raise PermissionError(
                    f"the gate cannot stop `{tool.name}`, whose calls are handed to your code past all middleware: "
                    "give it a function, or list it in `trusted`"
                )

    def _hides(self, tool: object) -> bool:
        return isinstance(tool, FunctionTool) and self._run.hides(self._run.guard.name_of(tool, tool.name))
