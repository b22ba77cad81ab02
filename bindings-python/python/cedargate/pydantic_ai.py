"""Gates a Pydantic AI agent."""

from ._adapters.pydantic_ai.capability import GateCapability

__all__ = ["GateCapability"]
