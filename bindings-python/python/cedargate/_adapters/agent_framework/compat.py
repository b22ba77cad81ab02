"""The private names of Agent Framework that the adapter reads."""

from __future__ import annotations

from typing import Any

from agent_framework import Content, FunctionTool

from ..._values import lineage
from ..patching import require

require("agent-framework-core", "agent_framework._types:_APPROVAL_REJECTION_RESULT_KEY")
if "_wrapped_agent" not in FunctionTool._SHALLOW_COPY_FIELDS:
    raise ImportError("cedargate needs `FunctionTool._wrapped_agent`: install a release that its support table lists")

from agent_framework._types import _APPROVAL_REJECTION_RESULT_KEY  # noqa: E402


def agent_of(tool: FunctionTool) -> Any:
    """The agent whose `as_tool` made this tool, or `None`."""
    return getattr(tool, "_wrapped_agent", None)


def answers_handoffs(provider: object) -> bool:
    """Whether this is the provider that a handoff workflow puts last. It changes no call, and adds no message."""
    return ("agent_framework_orchestrations", "_AutoHandoffContextProvider") in lineage(type(provider))


def was_refused(result: Content) -> bool:
    return result.additional_properties.get(_APPROVAL_REJECTION_RESULT_KEY) is True
