"""Gates a Strands agent."""

from ._adapters.strands.intervention import GateIntervention

__all__ = ["GateIntervention"]
