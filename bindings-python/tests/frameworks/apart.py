"""What the support table says of the frameworks in environments of their own. Each one's driver inherits it."""

from typing import ClassVar

from .base import Agent


class CrewAIColumn(Agent):
    title = "CrewAI"
    modes = ("sync", "async")
    _NO_PAUSE = "CrewAI cannot pause at a call, so an ask is refused. Use `on_ask`."
    lacks: ClassVar = {
        "pauses": _NO_PAUSE,
        "handoffs": "CrewAI has no handoffs. Delegation is a call, and the coworker is a sub-agent.",
        "streams": "Only a crew streams, and the scenarios are played on one agent.",
        "model_calls": "CrewAI's hooks cannot change which tools it offers.",
    }
    limits: ClassVar = {"pause": _NO_PAUSE}
