"""Gates the agents of a Google ADK app."""

from ._adapters.adk.plugin import GatePlugin

__all__ = ["GatePlugin"]
