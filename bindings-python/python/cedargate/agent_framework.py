"""Gates an agent of Microsoft Agent Framework."""

from ._adapters.agent_framework.provider import GateProvider

__all__ = ["GateProvider"]
