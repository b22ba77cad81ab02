"""A tool's result as it goes over the wire, and what a redacted one must still fit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from mcp_types import CallToolResult, InputRequiredResult
from pydantic import BaseModel
from referencing import Registry

from ..._calls import RunningCall
from ..._shown import REDACTION

Result = dict[str, Any]

_UNFIT = "The result is withheld because it no longer fits the tool's output schema once it is redacted."
_LATER = "The result is withheld because a rule reads it, and it would come later, where the gate cannot see it."


def wire_form(result: Any) -> Result:
    if isinstance(result, BaseModel):
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)
    return dict(result or {})


def model_of(result: Result) -> CallToolResult | InputRequiredResult:
    return (InputRequiredResult if asks_for_input(result) else CallToolResult).model_validate(result)


def asks_for_input(result: Result) -> bool:
    return _kind(result) == "input_required"


def tool_error(text: object) -> Result:
    return {"content": [{"type": "text", "text": str(text)}], "isError": True, "resultType": "complete"}


async def end(call: RunningCall, result: Result, output_schema: object, *, has_run: bool = True) -> Result | None:
    """End a call, and give what goes on in the place of its result, if that is something else."""
    if asks_for_input(result) or not call.is_open:
        kept = await call.screen_partial(result)
        call.defer()
    else:
        kept = await call.finish(result, failed=result.get("isError") is True or not has_run)
        is_scanned = call.session._core.scans_results(call.decision.tool) and not call.guard.monitors
        if _kind(result) != "complete" and is_scanned:
            return tool_error(_LATER)
    if kept.content is result:
        return None
    if kept.withheld:
        return tool_error(kept.content)
    redacted: Result = kept.content
    return redacted if _fits(redacted, result, output_schema) else tool_error(_UNFIT)


def _kind(result: Mapping[str, Any]) -> str:
    return str(result.get("resultType", "complete"))


def _fits(redacted: Result, original: Result, schema: Any) -> bool:
    try:
        model_of(redacted)
        if redacted.keys() != original.keys():
            return False
        if schema and redacted.get("structuredContent") != original.get("structuredContent"):
            dialect = validators.validator_for(schema, default=Draft202012Validator)
            # With an empty registry, no `$ref` is fetched.
            validator = validators.extend(dialect, {"format": _format})(schema, registry=Registry())
            validator.validate(redacted["structuredContent"])
    except Exception:
        return False
    return True


def _format(validator: object, name: str, value: object, schema: object) -> Iterator[ValidationError]:
    """Some clients check formats, such as `email`, and a redacted text has none."""
    if isinstance(value, str) and REDACTION in value:
        yield ValidationError(f"a redacted text is no {name}")
