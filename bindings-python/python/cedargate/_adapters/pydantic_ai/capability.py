"""Gates a Pydantic AI agent."""

from __future__ import annotations

import copy
import dataclasses
import inspect
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, NoReturn

try:
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
except ImportError as error:
    raise ImportError(
        "`cedargate.pydantic_ai` needs Pydantic AI: run `pip install 'pydantic-ai-slim>=2.82'`"
    ) from error
from pydantic_ai import ApprovalRequired, CallDeferred, RunContext, Tool, ToolDefinition, ToolFailed
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset

from ..._calls import NOT_RUN, Answer, Approvals, OnAsk, Refused, Running
from ..._gate import Gate
from ..._guard import Guard, PrincipalSource, SessionSource, Visit
from ..._pydantic import with_decimals_as_numbers
from ..._values import simplify


class GateCapability(AbstractCapability[Any]):
    """Runs a tool only if the gate allows the call, and otherwise gives the model the reason as a failed result.

    `principal` and `session` are values, or functions of a `RunContext`. With no principal every call is denied.
    With no `session`, the conversation is the run's `conversation_id`.
    """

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
        # The ids of a run's calls whose results the gate has had. The host hands in any other.
        self._screened: set[str | None] = set()

    # The base is a dataclass, to which all gates would be equal.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> GateCapability:
        own = copy.copy(self)
        own._screened = set()
        return own

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GatedToolset(toolset, self._guard, self._screened)

    async def before_run(self, ctx: RunContext[Any]) -> None:
        for function in _output_functions(ctx.agent and ctx.agent.output_type):
            self._guard.report_unseen(f"the output function `{function.__name__}`")
        visit, start = await self._guard.visit(ctx, ctx.conversation_id), _start_of_turn(ctx.messages)
        await visit.adopt(_past_calls(ctx.messages))
        for index, message in enumerate(ctx.messages):
            if isinstance(message, ModelResponse):
                await visit.earlier_replies(part.content for part in message.parts if isinstance(part, TextPart))
                continue
            # Copies, as the history is the caller's.
            parts = [copy.copy(part) for part in message.parts]
            for part in parts:
                if isinstance(part, UserPromptPart) and index < start:
                    await _rewrite(visit.earlier_prompt, part)
                elif isinstance(part, ToolReturnPart) and _ran(part):
                    part.content = await visit.earlier_result(part.tool_name, part.content)
                    self._screened.update([part.tool_call_id] if index >= start else ())
            if parts != list(message.parts):
                ctx.messages[index] = dataclasses.replace(message, parts=parts)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        visit, messages = await self._guard.visit(ctx, ctx.conversation_id), request_context.messages
        parts = [part for message in messages[_start_of_turn(messages) :] for part in message.parts]
        results = [part for part in parts if isinstance(part, ToolReturnPart)]
        await visit.decline([result.tool_name for result in results if result.outcome == "denied"])
        await self._record_late(visit, results)
        for part in parts:
            # What a tool returns beside its value is sent as a user's part too, and nothing comes from the user by it.
            if isinstance(part, UserPromptPart):
                is_users = not results or part.content == ctx.prompt
                await _rewrite(visit.prompt if is_users else visit.earlier_prompt, part)
        parameters = request_context.model_request_parameters
        for native in parameters.native_tools:
            self._guard.report_unseen(f"`{native.kind}`, which the model's provider runs")
        if self._guard.hides_tools:
            shown = [tool for tool in parameters.function_tools if not visit.hides(tool.name)]
            request_context.model_request_parameters = dataclasses.replace(parameters, function_tools=shown)
        return request_context

    async def _record_late(self, visit: Visit, results: list[ToolReturnPart]) -> None:
        for result in results:
            if _ran(result) and result.tool_call_id not in self._screened:
                result.content = await visit.late_result(result.tool_name, result.content)
                self._screened.add(result.tool_call_id)

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        visit = await self._guard.visit(ctx, ctx.conversation_id)
        outputs = {tool.name for tool in request_context.model_request_parameters.output_tools}
        parts = list(response.parts)
        for index, part in enumerate(parts):
            if isinstance(part, TextPart):
                part.content = await visit.reply(part.content)
            elif isinstance(part, ToolCallPart) and part.tool_name in outputs and part.args:
                recorded = await visit.recorded_reply(part.args)
                if recorded.withheld:
                    parts[index] = TextPart(recorded.content)
                else:
                    part.args = recorded.content
        response.parts = parts
        return response


@dataclasses.dataclass
class _GatedToolset(WrapperToolset[Any]):
    """The last seam of a capability: after validation and every hook."""

    guard: Guard
    screened: set[str | None]

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        for name, tool in tools.items():
            if tool.tool_def.kind == "external":
                self.guard.report_unseen(f"the external tool `{name}`")
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        self.screened.add(ctx.tool_call_id)
        if tool.tool_def.kind == "output":
            return await super().call_tool(name, tool_args, ctx, tool)
        visit, source = await self.guard.visit(ctx, ctx.conversation_id), _source_of(tool)
        function = getattr(getattr(source, "call_func", None), "__self__", None)
        gate_name = self.guard.name_of(_tool_object(source), name)

        async def call_function(final: dict[str, Any], context: RunContext[Any]) -> Any:
            # A wrapper among the agent's own toolsets comes after this one, and may have changed the arguments.
            again = await visit.admit(gate_name, _published(function, final), held=running)
            async with again:
                result = await source.call_func(_by_parameter(function, again, final), context)
            return await _recorded(again, result)

        try:
            if not _validates(function):
                await visit.require_schema(gate_name, tool_args, definition(tool.tool_def))
            running = await visit.admit(gate_name, _published(function, tool_args), _approvals(ctx, tool))
            if function is not None:
                tool = _with_function(tool, call_function)
            async with running:
                result = await super().call_tool(name, _by_parameter(function, running, tool_args), ctx, tool)
        except Refused as stop:
            raise ToolFailed(str(stop)) from None
        except CallDeferred:
            self.screened.discard(ctx.tool_call_id)
            raise
        return await _recorded(running, result)


def definition(tool: Tool[Any] | ToolDefinition) -> dict[str, Any]:
    known = tool.tool_def if isinstance(tool, Tool) else tool
    function = tool.function_schema if isinstance(tool, Tool) else None
    schema = (
        with_decimals_as_numbers(known.parameters_json_schema) if _validates(function) else known.parameters_json_schema
    )
    return {"name": known.name, "description": known.description, "inputSchema": schema}


def tools_of(holder: Any) -> list[object]:
    """The function tools of an agent or a toolset. Other toolsets are listed by awaiting them."""
    toolsets = [holder] if isinstance(holder, FunctionToolset) else holder.toolsets
    return [tool for toolset in toolsets if isinstance(toolset, FunctionToolset) for tool in toolset.tools.values()]


def _validates(function: object) -> bool:
    return bool(getattr(function, "parameter_fields", None) or getattr(function, "single_arg_name", None))


def _source_of(tool: Any) -> Any:
    return _source_of(tool.source_tool) if hasattr(tool, "source_tool") else tool


def _tool_object(source: Any) -> object:
    return getattr(source.toolset, "tools", {}).get(source.tool_def.name) if hasattr(source, "call_func") else None


def _with_function(tool: Any, call: Callable[..., Any]) -> Any:
    if hasattr(tool, "source_tool"):
        return dataclasses.replace(tool, source_tool=_with_function(tool.source_tool, call))
    return dataclasses.replace(tool, call_func=call)


def _published(function: Any, args: dict[str, Any]) -> object:
    """Validated arguments in the shape of the tool's schema, which has aliases and opens a sole model parameter."""
    if function is None:
        return args
    if function.single_arg_name is not None:
        return simplify(args.get(function.single_arg_name))
    aliases = {name: alias for alias, name in function.parameter_names.items()}
    return {aliases.get(name, name): value for name, value in args.items()}


def _by_parameter(function: Any, running: Running, given: dict[str, Any]) -> dict[str, Any]:
    """What was judged, as the function takes it."""
    if not isinstance(running.args, dict) or (function and function.single_arg_name is not None):
        return given
    names: dict[str, str] = function.parameter_names if function else {}
    judged: dict[str, Any] = running.args
    return {names.get(key, key): value for key, value in judged.items()}


def _approvals(ctx: RunContext[Any], tool: ToolsetTool[Any]) -> Approvals:
    def pause(ask: dict[str, Any]) -> NoReturn:
        raise ApprovalRequired(ask)

    # Without one of these, to ask would end the run with an error.
    submitter: Any = ctx._output_submitter
    can_pause = submitter is not None and submitter.ctx.deps.output_schema.allows_deferred_tools
    can_pause = can_pause or (ctx.root_capability and ctx.root_capability._handles_deferred_tool_calls(ctx))
    answer = Answer.of(True, ctx.tool_call_metadata) if ctx.tool_call_approved else None
    return Approvals(pause if can_pause else None, answer, may_be_the_tools=tool.tool_def.kind == "unapproved")


async def _recorded(running: Running, result: Any) -> Any:
    said = result
    if isinstance(result, ToolReturn):
        said = result.return_value if result.content is None else [result.return_value, result.content]
    content = (await running.record(said)).content
    if content is said:
        return result
    return dataclasses.replace(result, return_value=content, content=None) if said is not result else content


def _start_of_turn(messages: list[ModelMessage]) -> int:
    """Where the requests start that the model has not answered."""
    return max((n + 1 for n, message in enumerate(messages) if isinstance(message, ModelResponse)), default=0)


async def _rewrite(record: Callable[[str], Awaitable[str]], part: UserPromptPart) -> None:
    items: list[Any] = [part.content] if isinstance(part.content, str) else list(part.content)
    items = [item.content if isinstance(item, TextContent) else item for item in items]
    text = "\n".join(item for item in items if isinstance(item, str))
    if (kept := await record(text)) is not text:
        others = [item for item in items if not isinstance(item, str)]
        part.content = [kept, *others] if others else kept


def _output_functions(spec: object) -> Iterator[Any]:
    if inspect.isroutine(spec):
        yield spec
    elif isinstance(spec, list | tuple):
        for each in spec:
            yield from _output_functions(each)
    elif dataclasses.is_dataclass(spec) and not isinstance(spec, type):
        yield from _output_functions([getattr(spec, name, None) for name in ("output", "outputs", "output_function")])


def _past_calls(messages: list[ModelMessage]) -> Iterator[tuple[str, object]]:
    calls = {}
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolCallPart):
            calls[part.tool_call_id] = part
        elif isinstance(part, ToolReturnPart) and (call := calls.pop(part.tool_call_id, None)) and _ran(part):
            yield call.tool_name, call.args_as_dict()


def _ran(result: ToolReturnPart) -> bool:
    is_refusal = result.outcome == "failed" and str(result.content).startswith(NOT_RUN)
    return not is_refusal and result.outcome not in ("denied", "skipped")
