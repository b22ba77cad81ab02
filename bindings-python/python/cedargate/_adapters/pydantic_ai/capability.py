"""Gates a Pydantic AI agent."""

from __future__ import annotations

import copy
import dataclasses
import inspect
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

try:
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
except ImportError as error:
    raise ImportError(
        "`cedargate.pydantic_ai` needs Pydantic AI: run `pip install 'pydantic-ai-slim>=2.80'`"
    ) from error
from pydantic_ai import AgentRunResult, ApprovalRequired, CallDeferred, RunContext, ToolFailed, UserError
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AbstractToolset

from ..._calls import Signals
from ..._gate import Gate
from ..._guard import Guard, Kind, Message, OnAsk, PrincipalSource, SessionSource
from ..history import CALL_FREE, catch_up, is_call_free, rewrite, was_call_free
from ..nesting import inherited_by
from . import compat
from .calls import GatedToolset, execute
from .messages import NOT_RUN_OUTCOMES, history, roles_of, set_text, text_of, unanswered

_SIGNALS: Signals = {ApprovalRequired: "paused", CallDeferred: "deferred"}


class GateCapability(AbstractCapability[Any]):
    """Runs a tool only if the gate allows the call, and otherwise gives the model the reason as a failed result.

    `principal` and `session` are values, or functions of a `RunContext`. With no principal every call is denied.
    With no `session`, the conversation is the run's `conversation_id`. `trusted` names the agents, or the tools that
    start them, which may run with no gate.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        principal: PrincipalSource,
        session: SessionSource = None,
        on_ask: OnAsk = None,
        hide_tools: bool = False,
        trusted: Iterable[str] = (),
    ) -> None:
        super().__init__()
        self._guard = Guard(gate, principal, session, on_ask, hide_tools, trusted, signals=_SIGNALS)
        # The ids of a run's calls whose results the gate has had. The host hands in any other.
        self._screened: set[str | None] = set()
        # The texts that the run's tools have put in the conversation as a user's.
        self._enqueued: set[str] = set()
        self._is_call_free = False
        install()

    # The base is a dataclass, to which all gates would be equal.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> GateCapability:
        if ctx.realtime:
            raise UserError(
                "`GateCapability` cannot gate a realtime session, which shows no hook its prompts or replies. "
                "To check its calls alone, give it functions from `gate.wrap`"
            )
        own = copy.copy(self)
        own._screened, own._enqueued = set(), set()
        return own

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return GatedToolset(toolset, self._guard, self._screened, self._enqueued)

    async def before_run(self, ctx: RunContext[Any]) -> None:
        for function in _output_functions(ctx.agent and ctx.agent.output_type):
            self._guard.report_unseen(f"the output function `{function.__name__}`")
        run, entries = await self._guard.open(ctx, ctx.conversation_id), list(history(ctx.messages))
        roles = roles_of(ctx.messages)
        self._is_call_free = is_call_free(roles)
        await catch_up(run, entries, is_complete=was_call_free(roles))
        self._screened.update(p.tool_call_id for p in unanswered(ctx.messages) if isinstance(p, ToolReturnPart))

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        parts, parameters = unanswered(request_context.messages), request_context.model_request_parameters
        if not all(map(self._is_screened, parts)):
            await self._screen_request(ctx, request_context, parts)
        for native in parameters.native_tools:
            self._guard.report_unseen(f"`{native.kind}`, which the model's provider runs")
        if self._guard.hides_tools:
            run = await self._guard.open(ctx, ctx.conversation_id)
            shown = [tool for tool in parameters.function_tools if not run.hides(tool.name)]
            request_context.model_request_parameters = dataclasses.replace(parameters, function_tools=shown)
        return request_context

    def _is_screened(self, part: object) -> bool:
        return isinstance(part, ToolReturnPart) and part.outcome != "denied" and part.tool_call_id in self._screened

    async def _screen_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext, parts: list[Any]
    ) -> None:
        run = await self._guard.open(ctx, ctx.conversation_id)
        results = [part for part in parts if isinstance(part, ToolReturnPart)]
        if any(result.outcome == "denied" for result in results):
            await run.adopt([each for each, _ in history(request_context.messages)], is_complete=True)
        ran = [each for each in results if each.outcome not in NOT_RUN_OUTCOMES]
        late = [each for each in ran if each.tool_call_id not in self._screened]
        self._screened.update(result.tool_call_id for result in late)
        await rewrite(run, [(Message("late_result", each.content), partial(setattr, each, "content")) for each in late])
        for part in parts:
            # What a tool returns beside its value is sent as a user's part too, and nothing comes from the user by it.
            if isinstance(part, UserPromptPart):
                is_users = part.content == ctx.prompt or not (results or text_of(part) in self._enqueued)
                kind: Kind = "prompt" if is_users else "earlier_prompt"
                await rewrite(run, [(Message(kind, text_of(part)), partial(set_text, part))])

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        outputs = {tool.name for tool in request_context.model_request_parameters.output_tools}
        if not all(isinstance(part, ToolCallPart) and part.tool_name not in outputs for part in response.parts):
            await self._screen_response(ctx, response, outputs)
        self._is_call_free &= not response.tool_calls
        return response

    async def _screen_response(self, ctx: RunContext[Any], response: ModelResponse, outputs: set[str]) -> None:
        run, parts = await self._guard.open(ctx, ctx.conversation_id), list(response.parts)
        for index, part in enumerate(parts):
            if isinstance(part, TextPart) and part.content:
                part.content = (await run.screen("reply", part.content)).content
            elif isinstance(part, ToolCallPart) and part.tool_name in outputs and part.args:
                recorded = await run.screen("reply", part.args)
                if recorded.withheld:
                    # `run_stream` reads its output from the original part, whatever takes that part's place.
                    parts[index], part.args = TextPart(recorded.content), None
                else:
                    part.args = recorded.content
        response.parts = parts

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        self._mark_if_call_free(result.new_messages())
        return result

    def _mark_if_call_free(self, messages: list[Any]) -> None:
        for message in messages if self._is_call_free else ():
            if isinstance(message, ModelResponse):
                message.metadata = {**(message.metadata or {}), CALL_FREE: True}


def install() -> None:
    compat.install(_gates_in, _execute, _inherited_capabilities)


def _gates_in(*capabilities: Any) -> list[GateCapability]:
    found: list[Any] = []
    for capability in capabilities:
        if isinstance(capability, AbstractCapability):
            capability.apply(found.append)
    gates = [each for each in found if isinstance(each, GateCapability)]
    wrapped = [each.wrapped for each in found if hasattr(each, "wrapped")]
    return list(dict.fromkeys(gates + (_gates_in(*wrapped) if wrapped else [])))


def _inherited_capabilities(agent: Any, capabilities: list[Any]) -> list[Any]:
    return inherited_by(agent.name, _gates_in(*capabilities), GateCapability, _SIGNALS)


async def _execute(original: Any, manager: Any, validated: Any, **options: Any) -> Any:
    body, gates = partial(original, manager, validated, **options), _gates_in(manager.root_capability)
    if not (gates and validated.args_valid) or validated.tool.tool_def.kind == "output":
        return await body()
    try:
        return await execute({gate._guard: gate._screened for gate in gates}, body, validated)
    except ToolFailed as error:
        if options.get("wrap_validation_errors", True):
            raise compat.as_result(error, validated.call) from None
        raise


def _output_functions(spec: object) -> Iterator[Any]:
    if inspect.isroutine(spec):
        yield spec
    elif isinstance(spec, list | tuple):
        for each in spec:
            yield from _output_functions(each)
    elif dataclasses.is_dataclass(spec) and not isinstance(spec, type):
        yield from _output_functions([getattr(spec, name, None) for name in ("output", "outputs", "output_function")])
