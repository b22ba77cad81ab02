"""Gates a CrewAI crew or agent."""

from ._adapters.crewai.entry import gate_crew

__all__ = ["gate_crew"]
