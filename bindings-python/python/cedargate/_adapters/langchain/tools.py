"""LangChain's tool objects. This needs `langchain_core` alone.

The check sits between a tool's own validation and its body: only there are the arguments final.
"""

# Annotations are not postponed here, because LangChain would evaluate those of `_run` anew on each call.
import contextlib
import contextvars
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from langchain_core.callbacks import AsyncCallbackManagerForToolRun, CallbackManagerForToolRun
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.utils.pydantic import get_fields
from pydantic import Field

from ..._calls import Approvals, Refused, RunningCall, run_sync, unless_undeclared
from ..._errors import CatalogError
from ..._guard import Guard, Run
from .catalog import ONE_STRING, definition, schema_of
from .compat import REMOTE_START, ParsingTool, supplied_parameters, task_of, validated
from .graph import current_runtime, take_approvals, thread_id
from .outputs import record_output
from .state import stored_messages

_ENTRY_POINTS = ("invoke", "ainvoke", "run", "arun")
_SHARED_FIELDS = tuple(BaseTool.model_fields)


class AgentRefused(Exception):
    """A body tried to start an agent that cannot be gated. The body itself has run, so this is its failure."""


@dataclass(eq=False)
class CallContext:
    """What the middleware knows of one call. `held` is its admission, if that came before its tool."""

    run: Run
    state: object = None
    fault: str | None = None
    held: RunningCall | None = None
    approvals: Approvals | None = None
    was_judged: bool = False


class Scope(NamedTuple):
    """The graph's task in which a gated call runs, and the middleware that it has passed on the way to its body."""

    task: str | None = None
    contexts: tuple[CallContext, ...] = ()


scope = contextvars.ContextVar("cedargate_scope", default=Scope())  # noqa: B039


@contextlib.contextmanager
def within(here: Scope) -> Iterator[None]:
    token = scope.set(here)
    try:
        yield
    finally:
        scope.reset(token)


def wrapped(tool: BaseTool, guard: Guard) -> BaseTool:
    ours = gated(tool, guard)
    if fault := _skips_validation(tool) or getattr(ours, "fault", None):
        raise CatalogError(fault)
    return ours


def gated(tool: BaseTool, guard: Guard, context: CallContext | None = None) -> BaseTool:
    """The tool behind one more layer. If the gate could not tell what its body gets, its calls are denied."""
    body = _body_of(tool)
    name, fault = guard.name_of(body, tool.name), _skips_validation(body)
    if fault and guard.monitors:
        # A layer would skip the tool's own method, and monitor mode must change nothing.
        guard.report_unseen(f"`{tool.name}`: {fault}")
        return tool
    if not (fault or isinstance(tool.args_schema, type)):
        # Nothing fills in defaults before the check, so the proven ones have to be the tool's.
        fault = guard.schema_fault(name, definition(tool))
    shared = {field: getattr(tool, field) for field in _SHARED_FIELDS}
    return GatedTool.model_construct(**shared, inner=tool, guard=guard, gate_name=name, context=context, fault=fault)


def layers_of(tool: BaseTool) -> list["GatedTool"]:
    """The gated tools around a body, the outermost first."""
    return [tool, *layers_of(tool.inner)] if isinstance(tool, GatedTool) else []


def _body_of(tool: BaseTool) -> BaseTool:
    return _body_of(tool.inner) if isinstance(tool, GatedTool) else tool


def _skips_validation(tool: BaseTool) -> str | None:
    for cls in type(_body_of(tool)).__mro__:
        for method in () if cls.__module__.startswith("langchain_core.") else vars(cls).keys() & _ENTRY_POINTS:
            return (
                f"`{tool.name}` overrides `{method}`, so the gate cannot see what its body gets: "
                "move that code to `_run` or `_arun`"
            )
    return None


def _remote_fault(guard: Guard, body: BaseTool, args: dict[str, Any]) -> str | None:
    if (getattr(getattr(body, "func", None), "__module__", None), body.name) != REMOTE_START:
        return None
    return guard.ungated_fault(str(args.get("subagent_type")), body.name, remedy="run it in this process")


def refusal_message(reason: object, name: str, tool_call_id: str) -> ToolMessage:
    return ToolMessage(str(reason), name=name, tool_call_id=tool_call_id, status="error")


@dataclass
class _Call:
    """A call after the tool's own validation."""

    named: dict[str, Any]
    is_positional: bool
    injected: dict[str, Any]
    dropped: list[str]
    id: str | None


class GatedTool(ParsingTool):
    """Looks like `inner`, validates as it does, and reaches its body only through the guard."""

    inner: BaseTool = Field(exclude=True, repr=False)
    guard: Guard = Field(exclude=True, repr=False)
    gate_name: str = Field(exclude=True, repr=False)
    context: Any = Field(exclude=True, repr=False)
    fault: str | None = Field(exclude=True, repr=False)

    @property
    def args(self) -> dict[str, Any]:
        return self.inner.args

    @property
    def tool_call_schema(self) -> Any:
        return schema_of(self.inner)

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return self.inner.get_input_schema(config)

    @property
    def func(self) -> Callable[..., Any] | None:
        """LangGraph reads what to inject from this function's hints. Calling it goes through the gate."""
        original = getattr(self.inner, "func", None) or getattr(self.inner, "coroutine", None)
        if original is None:
            return None

        def func(**kwargs: Any) -> Any:
            return self.invoke(kwargs)

        func.__annotations__ = typing.get_type_hints(original, include_extras=True)
        return func

    def run(self, *args: Any, tool_call_id: str | None = None, **kwargs: Any) -> Any:
        try:
            return super().run(*args, tool_call_id=tool_call_id, **kwargs)
        except (Refused, AgentRefused) as refusal:
            return str(refusal) if tool_call_id is None else refusal_message(refusal, self.name, tool_call_id)

    async def arun(self, *args: Any, tool_call_id: str | None = None, **kwargs: Any) -> Any:
        try:
            return await super().arun(*args, tool_call_id=tool_call_id, **kwargs)
        except (Refused, AgentRefused) as refusal:
            return str(refusal) if tool_call_id is None else refusal_message(refusal, self.name, tool_call_id)

    def parse(self, tool_input: Any, tool_call_id: str | None) -> _Call:
        body = _body_of(self)
        args, kwargs, injected = validated(body, tool_input, tool_call_id)
        schema = schema_of(body)
        declared = list(schema.get("properties", ()) if isinstance(schema, dict) else get_fields(schema))
        fields = get_fields(body.args_schema) if isinstance(body.args_schema, type) else ()
        hidden = {*injected, *fields}.difference(declared)
        named = dict(zip(declared, args, strict=False)) | {k: v for k, v in kwargs.items() if k not in hidden}
        given = tool_input if isinstance(tool_input, dict) and schema is not ONE_STRING else ()
        dropped = [str(key) for key in given if key not in named and key not in hidden]
        if args and len(args) != len(named):
            dropped.append("one without a name")
        return _Call(named, bool(args), {k: v for k, v in kwargs.items() if k in hidden}, dropped, tool_call_id)

    def _run(self, call: _Call, config: RunnableConfig, run_manager: CallbackManagerForToolRun | None = None) -> Any:
        body = _body_of(self)
        with contextlib.ExitStack() as layers:
            calls, args, kwargs = run_sync(self._admit(call, body._run, config, run_manager, layers))
            output = body._run(*args, **kwargs)
        return run_sync(self._record(calls, output, call.id))

    async def _arun(
        self, call: _Call, config: RunnableConfig, run_manager: AsyncCallbackManagerForToolRun | None = None
    ) -> Any:
        body = _body_of(self)
        method = body._run if type(body)._arun is BaseTool._arun else body._arun
        async with contextlib.AsyncExitStack() as layers:
            calls, args, kwargs = await self._admit(call, method, config, run_manager, layers)
            output = await body._arun(*args, **kwargs)
        return await self._record(calls, output, call.id)

    async def _admit(
        self,
        call: _Call,
        method: Callable[..., Any],
        config: RunnableConfig,
        run_manager: object,
        layers: contextlib.ExitStack | contextlib.AsyncExitStack,
    ) -> tuple[list[RunningCall], tuple[Any, ...], dict[str, Any]]:
        """Enter the call of each layer's guard, and give those calls with the arguments for the body's `method`."""
        takes_manager, config_name = supplied_parameters(method)
        supplied: dict[str, Any] = {"run_manager": run_manager} if takes_manager else {}
        if config_name:
            supplied[config_name] = config
        # LangChain puts these in the place of any argument of the same name, so the body never gets that one.
        named = {key: value for key, value in call.named.items() if call.is_positional or key not in supplied}
        calls, gates, config = [], layers_of(self), config or {}
        is_async = isinstance(layers, contextlib.AsyncExitStack)
        approvals = next((layer.context.approvals for layer in gates if layer.context), None)
        for layer in gates:
            guard = layer.guard
            context = layer.context or CallContext(
                await guard.open(current_runtime(), thread_id(config), is_async=is_async)
            )
            context.was_judged, context.run.is_async = True, is_async
            # A gate that monitors never asks, and a no must reach the gate that did.
            asks = not guard.monitors or len(gates) == 1
            if not (approvals or layer.context or guard.wraps) and task_of(config) == scope.get().task:
                # A body makes this call in a loop of its own, and would run again from its start after a pause.
                approvals = Approvals()
            if asks and not approvals:
                approvals = await take_approvals(context.run, layer.gate_name, config, context.state)
            if (
                approvals
                and approvals.answer
                and len({each.guard.gate for each in gates if not each.guard.monitors}) > 1
            ):
                # The answer may be to another gate's ask.
                approvals = approvals._replace(answer=approvals.answer._replace(may_ask_again=True))
            running = await context.run.admit(
                layer.gate_name,
                unless_undeclared(named, call.dropped, ()),
                approvals if asks else None,
                call_id=call.id,
                fault=context.fault or layer.fault or _remote_fault(guard, _body_of(self), named),
                held=context.held,
                sees_messages=context.state is None or bool(stored_messages(context.state)),
            )
            if isinstance(layers, contextlib.AsyncExitStack):
                await layers.enter_async_context(running)
            else:
                layers.enter_context(running)
            calls.append(running)
            named = running.args_or(named)
        layers.enter_context(within(Scope(task_of(config))))
        if call.is_positional:
            return calls, tuple(named.values()), call.injected | supplied
        return calls, (), named | call.injected | supplied

    async def _record(self, calls: list[RunningCall], output: Any, call_id: str | None) -> Any:
        has_artifact = self.response_format == "content_and_artifact" and isinstance(output, tuple) and len(output) == 2
        for running in reversed(calls):
            if has_artifact:
                content = await record_output(running, output[0], call_id)
                output = output if content is output[0] else (content, None)
            else:
                output = await record_output(running, output, call_id)
        return output
