"""The private names of Pydantic AI that the adapter uses, and its patches. No patch is made on import."""

# ruff: noqa: E402
from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..patching import patch, require

require(
    "pydantic-ai-slim",
    "pydantic_ai._function_schema:FunctionSchema.parameter_fields",
    "pydantic_ai._function_schema:FunctionSchema.parameter_names",
    "pydantic_ai._function_schema:FunctionSchema.single_arg_name",
    "pydantic_ai.capabilities:AbstractCapability._handles_deferred_tool_calls",
    "pydantic_ai.result:AgentStream._run_ctx",
    "pydantic_ai.result:StreamedRunResult._marked_completed",
    "pydantic_ai.result:StreamedRunResult._stream_response",
    "pydantic_ai.tool_manager:ToolManager._wrap_error_as_failed",
    "pydantic_ai.tool_manager:ToolManager.validate_tool_call",
    "pydantic_ai.tool_manager:ToolManager.execute_tool_call",
    "pydantic_ai.tool_manager:ToolManager.for_run_step",
    "pydantic_ai.tool_manager:ValidatedToolCall.deferral",
    "pydantic_ai.tools:RunContext._output_submitter",
    "pydantic_ai.toolsets.combined:_CombinedToolsetTool.source_tool",
    "pydantic_ai.toolsets.function:FunctionToolsetTool.call_func",
)
from pydantic_ai import Agent, CallDeferred, ToolFailed
from pydantic_ai.result import StreamedRunResult
from pydantic_ai.tool_manager import ToolManager


def install(
    gates_in: Callable[[Any], list[Any]], execute: Callable[..., Any], inherited: Callable[[Any, list[Any]], list[Any]]
) -> None:
    """No hook sees every way in which a call is handed to the host, or an agent that a tool's body runs."""

    async def for_run_step(original: Any, manager: Any, ctx: Any) -> Any:
        """An external call is handed over without being executed. As a function's that defers, it is executed."""
        manager = await original(manager, ctx)
        for name, tool in (manager.tools or {}).items():
            if tool.tool_def.kind == "external" and gates_in(manager.root_capability):
                vars(manager).setdefault("_cedargate_external", set()).add(name)
                manager.tools[name] = replace(tool, tool_def=replace(tool.tool_def, kind="function"))
        return manager

    async def validate(original: Any, manager: Any, call: Any, **options: Any) -> Any:
        validated = await original(manager, call, **options)
        if call.tool_name in vars(manager).get("_cedargate_external", ()) and validated.args_valid:
            validated.deferral = validated.deferral or CallDeferred()
        elif isinstance(validated.deferral, CallDeferred) and gates_in(manager.root_capability):
            # A tool that needs approval would not be executed either. So it waits for that, and then defers again.
            waits = validated.tool.tool_def.kind == "unapproved" and not options.get("approved")
            validated.deferral = None if waits else validated.deferral
        return validated

    def start(original: Any, agent: Any, *args: Any, **options: Any) -> Any:
        given = list(options.get("capabilities") or ())
        if more := inherited(agent, [agent.root_capability, *given]):
            options["capabilities"] = [*given, *more]
        return original(agent, *args, **options)

    async def complete(original: Any, result: Any, *args: Any, **options: Any) -> None:
        """`run_stream` keeps a copy of the last response, which no hook is shown."""
        await original(result, *args, **options)
        for gate in gates_in(result._stream_response._run_ctx.root_capability) if result._stream_response else ():
            gate._mark_if_call_free(result.new_messages())

    patch(StreamedRunResult, "_marked_completed", complete)
    patch(ToolManager, "for_run_step", for_run_step)
    patch(ToolManager, "validate_tool_call", validate)
    patch(ToolManager, "execute_tool_call", execute)
    patch(Agent, "iter", start)


def as_result(error: ToolFailed, call: Any) -> Exception:
    """The exception by which a tool manager gives the model a failed result."""
    return ToolManager._wrap_error_as_failed(call.tool_name, call, error)


def can_pause(ctx: Any) -> bool:
    """Without a way to defer, to ask would end the run with an error."""
    if ctx._output_submitter is not None and ctx._output_submitter.ctx.deps.output_schema.allows_deferred_tools:
        return True
    return bool(ctx.root_capability and ctx.root_capability._handles_deferred_tool_calls(ctx))


def source_of(tool: Any) -> Any:
    return source_of(tool.source_tool) if hasattr(tool, "source_tool") else tool


def function_of(tool: Any) -> Any:
    """The `FunctionSchema` of a function tool, or `None` for another kind."""
    return getattr(getattr(source_of(tool), "call_func", None), "__self__", None)


def with_function(tool: Any, call: Callable[..., Any]) -> Any:
    if hasattr(tool, "source_tool"):
        return replace(tool, source_tool=with_function(tool.source_tool, call))
    return replace(tool, call_func=call)
