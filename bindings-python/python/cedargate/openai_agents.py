"""Gates an agent of the OpenAI Agents SDK."""

from ._adapters.openai_agents.agent import gate_agent
from ._adapters.openai_agents.approvers import approve

__all__ = ["approve", "gate_agent"]
