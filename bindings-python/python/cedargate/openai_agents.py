"""Gates an agent of the OpenAI Agents SDK."""

from ._adapters.openai_agents.agent import gate_agent

__all__ = ["gate_agent"]
