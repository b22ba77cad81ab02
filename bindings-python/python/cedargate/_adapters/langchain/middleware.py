"""Gates a LangChain agent, or the `ToolNode` of a graph of your own."""

from __future__ import annotations

import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, TypeAlias

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
except ImportError as error:
    raise ImportError("`cedargate.langchain` needs LangChain: run `pip install 'langchain>=1.7.1'`") from error
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.runtime import Runtime
from langgraph.types import Command
from typing_extensions import NotRequired

from ..._calls import NOT_RUN, UNREAD, OnAsk, Refused, finish
from ..._errors import CatalogError, CedarGateError
from ..._gate import Gate
from ..._guard import Guard, PrincipalSource, SessionSource, Visit
from ..._values import as_json
from .graph import approvals, is_resumed, messages_of, thread_id
from .tools import GatedTool, Seat, gated, record_output, refusal_message

_Result: TypeAlias = ToolMessage | Command[Any]
_Update: TypeAlias = dict[str, Any] | None


class _State(AgentState[Any]):
    # The session of a run that has no conversation id. It is private, so a caller's input cannot set it.
    cedargate_run: NotRequired[Annotated[str, PrivateStateAttr]]


class GateMiddleware(AgentMiddleware[Any, Any]):
    """Runs a tool only if the gate allows the call, and otherwise gives the model the reason as a tool error.

    `principal` and `session` are values, or functions of a `ToolRuntime`. With no principal every call is denied.
    With no `session`, the conversation is LangGraph's `thread_id`, or else the run.
    """

    state_schema = _State

    def __init__(
        self,
        gate: Gate,
        *,
        principal: PrincipalSource,
        session: SessionSource = None,
        on_ask: OnAsk = None,
        hide_tools: bool = False,
    ) -> None:
        super().__init__()
        self._guard = Guard(gate, principal, session, on_ask, hide_tools)

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> _Update:
        return finish(self._start(state, runtime, is_async=False))

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> _Update:
        return await self._start(state, runtime, is_async=True)

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        finish(self._end(state, runtime, is_async=False))

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        await self._end(state, runtime, is_async=True)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        visit = finish(self._visit(request.state, request.runtime, is_async=False))
        return finish(_record_reply(visit, handler(self._shown(visit, request))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        visit = await self._visit(request.state, request.runtime, is_async=True)
        return await _record_reply(visit, await handler(self._shown(visit, request)))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        try:
            ours = finish(self._gated(request, is_async=False))
            if (held := ours.seat.held) is None:
                return handler(ours)
            with held:
                output = handler(ours)
            return finish(record_output(held, output, request.tool_call["id"]))  # type: ignore[no-any-return]
        except Refused as stop:
            return refusal_message(stop, request.tool_call["name"], request.tool_call["id"] or "")

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        try:
            ours = await self._gated(request, is_async=True)
            if (held := ours.seat.held) is None:
                return await handler(ours)
            async with held:
                output = await handler(ours)
            return await record_output(held, output, request.tool_call["id"])  # type: ignore[no-any-return]
        except Refused as stop:
            return refusal_message(stop, request.tool_call["name"], request.tool_call["id"] or "")

    async def _visit(self, state: Any, runtime: Any, *, is_async: bool, run: str | None = None) -> Visit:
        if not isinstance(runtime, ToolRuntime):
            # The host's functions get one type, whichever hook calls them.
            shared = ("context", "store", "stream_writer", "execution_info", "server_info")
            parts = {name: getattr(runtime, name) for name in shared}
            runtime = ToolRuntime(state=state, config=get_config(), tool_call_id=None, **parts)
        conversation = thread_id(runtime.config)
        if conversation is None:
            conversation = run or (state.get("cedargate_run") if isinstance(state, Mapping) else None)
        return await self._guard.visit(runtime, conversation, is_async=is_async)

    async def _start(self, state: Any, runtime: Runtime[Any], *, is_async: bool) -> _Update:
        run, messages = uuid.uuid4().hex, messages_of(state)
        visit = await self._visit(state, runtime, is_async=is_async, run=run)
        await visit.adopt(_past_calls(messages))
        new = max((n + 1 for n, message in enumerate(messages) if message.type in ("ai", "tool")), default=0)
        changed = [*await _screen_history(visit, messages[:new]), *await _changed_prompts(visit.prompt, messages[new:])]
        return {"cedargate_run": run, "messages": changed} if changed else {"cedargate_run": run}

    async def _end(self, state: Any, runtime: Runtime[Any], *, is_async: bool) -> None:
        if thread_id(get_config()) is None:
            visit = await self._visit(state, runtime, is_async=is_async)
            await visit.end_run()

    def _shown(self, visit: Visit, request: ModelRequest[Any]) -> ModelRequest[Any]:
        for tool in request.tools:
            if isinstance(tool, dict) and tool.get("type", "function") != "function":
                self._guard.report_unseen(f"`{tool.get('name', tool['type'])}`, if the model's provider runs it")
            elif isinstance(tool, dict) and not tool.keys() & {"function", "name", "title"}:
                self._guard.report_unseen(f"`{', '.join(tool)}`, if the model's provider runs it")
        if not self._guard.hides_tools:
            return request

        def is_hidden(tool: object) -> bool:
            return isinstance(tool, BaseTool) and visit.hides(self._guard.name_of(tool, tool.name))

        return request.override(tools=[tool for tool in request.tools if not is_hidden(tool)])

    async def _gated(self, request: ToolCallRequest, *, is_async: bool) -> _GatedRequest:
        seat = Seat(await self._visit(request.state, request.runtime, is_async=is_async), request.state)
        try:
            # A resumed run and a plain `ToolNode` come here with no `before_agent`.
            resumed = request.tool_call["id"] if is_resumed(request.runtime.config) else None
            await seat.visit.adopt(_past_calls(messages_of(request.state), resumed))
            if resumed:
                await _screen_history(seat.visit, messages_of(request.state))
        except CedarGateError:
            await seat.visit.deny(request.tool_call["name"], request.tool_call["args"], UNREAD)
        if request.tool is None:
            # No body to stand in front of, but a later middleware may act on the call itself.
            call = request.tool_call
            seat.held = await seat.visit.admit(
                call["name"], call["args"], approvals(request.runtime.config, seat.state)
            )
            request = request.override(tool_call={**call, "args": seat.held.args_or(call["args"])})
        parts = {field.name: getattr(request, field.name) for field in fields(ToolCallRequest)}
        return _GatedRequest(**parts, seat=seat)


@dataclass
class _GatedRequest(ToolCallRequest):
    """A request whose tool is gated, whichever one a later middleware or a reviewer's edit puts there."""

    seat: Seat

    def __post_init__(self) -> None:
        tool, guard = self.tool, self.seat.visit.guard
        if tool is None or (isinstance(tool, GatedTool) and tool.seat is self.seat):
            return
        try:
            object.__setattr__(self, "tool", gated(tool, guard, self.seat))
        except CatalogError as error:
            # `override` cannot wait, so this one step is taken in place. It touches no store.
            decision = self.seat.visit.session._core.deny(
                tool.name, self.tool_call["args"], error.diagnostics[0].message
            )
            if not decision:
                raise Refused(decision.reason) from error
            guard.report_unseen(f"`{tool.name}`: {error.diagnostics[0].message}")

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "tool" and hasattr(self, "seat"):
            self.__post_init__()


async def _record_reply(visit: Visit, response: ModelResponse[Any]) -> ModelResponse[Any]:
    output = response.structured_response
    # With a `ToolStrategy` the reply is a call's arguments, which the message that answers it repeats.
    is_call = output is not None and any(isinstance(message, ToolMessage) for message in response.result)
    if is_call and (kept := await visit.reply(output)) is not output:
        return ModelResponse([AIMessage(kept if isinstance(kept, str) else as_json(kept))])
    for message in response.result:
        if isinstance(message, AIMessage) and (content := await _through(visit.reply, message)) is not message.content:
            message.content, response.structured_response = content, None
    return response


async def _screen_history(visit: Visit, messages: list[Any]) -> list[BaseMessage]:
    await visit.earlier_replies(str(message.text) for message in messages if isinstance(message, AIMessage))
    changed = await _changed_prompts(visit.earlier_prompt, messages)
    for message, call in _results(messages):
        content = await visit.earlier_result(call["name"] if call else "", message.content)
        if content is not message.content:
            changed += _replacing(message, content=content, artifact=None)
    return changed


def _replacing(message: BaseMessage, **changes: Any) -> list[BaseMessage]:
    """The update that puts other values in a message."""
    if message.id is not None:
        return [message.model_copy(update=changes)]
    # A state that gives messages no ids would keep the original beside a copy.
    vars(message).update(changes)
    return []


async def _changed_prompts(record: Callable[[str], Awaitable[str]], messages: list[Any]) -> list[BaseMessage]:
    """A copy of each of the user's messages whose text `record` changes."""
    changed = []
    for message in messages:
        is_users = isinstance(message, HumanMessage) or getattr(message, "role", None) in ("user", "human")
        if is_users and (content := await _through(record, message)) is not message.content:
            changed += _replacing(message, content=content)
    return changed


async def _through(record: Callable[[str], Awaitable[str]], message: BaseMessage) -> Any:
    """The message's content, with its text as `record` returns it."""
    text = str(message.text)
    if (kept := await record(text)) is text:
        return message.content
    if isinstance(message.content, str):
        return kept
    others = [block for block in message.content if isinstance(block, dict) and block.get("type") != "text"]
    return [{"type": "text", "text": kept}, *others]


def _results(messages: list[Any], calls: dict[object, Any] | None = None) -> Iterator[tuple[ToolMessage, Any]]:
    """Each result that is no refusal, with its call if that is there. `calls` is left with the unanswered ones."""
    calls = {} if calls is None else calls
    for message in messages:
        if isinstance(message, AIMessage):
            calls |= {call["id"]: call for call in message.tool_calls}
        elif isinstance(message, ToolMessage):
            call = calls.pop(message.tool_call_id, None)
            if not (message.status == "error" and message.text.startswith(NOT_RUN)):
                yield message, call


def _past_calls(messages: list[Any], resumed: str | None = None) -> Iterator[tuple[str, object]]:
    calls: dict[object, Any] = {}
    yield from ((call["name"], call["args"]) for _, call in _results(messages, calls) if call)
    # The calls beside one that resumes may have run, though the state shows their results only after this step.
    if resumed:
        yield from ((call["name"], call["args"]) for id, call in calls.items() if id != resumed)
