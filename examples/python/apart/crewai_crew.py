"""A CrewAI crew asks for two refunds. One runs; the other is denied, and the model is told why.

The model is scripted, so this needs no key and no network.
"""

import json
import os
from typing import Any

os.environ.update(CREWAI_DISABLE_TELEMETRY="true", CREWAI_DISABLE_VERSION_CHECK="true", CREWAI_TRACING_ENABLED="false")

from crewai import Agent, BaseLLM, Crew, Task
from crewai.tools import tool

from cedargate import Gate, Principal
from cedargate.crewai import gate_crew

RULES = "Agents with role support may call refund when amount is at most 500."
REQUESTS = [{"invoice_id": "INV-1", "amount": 120}, {"invoice_id": "INV-2", "amount": 9000}]

refunded: list[tuple[str, float]] = []


@tool
def refund(invoice_id: str, amount: float) -> str:
    """Refund an amount of an invoice."""
    refunded.append((invoice_id, amount))
    return f"Refunded {amount:.2f} of {invoice_id}."


class Scripted(BaseLLM):
    """Stands in for your model."""

    def supports_function_calling(self) -> bool:
        return True

    def call(self, messages: Any, *args: Any, **options: Any) -> Any:
        told = [f"I was told: {message['content']}" for message in messages if message["role"] == "tool"]
        calls = [{"name": "refund", "arguments": json.dumps(request)} for request in REQUESTS]
        return "\n".join(told) or [{"id": f"call-{n}", "function": call} for n, call in enumerate(calls)]


def main() -> None:
    desk = Agent(role="support", goal="Help.", backstory="A clerk.", llm=Scripted(model="scripted"), tools=[refund])
    crew = Crew(agents=[desk], tasks=[Task(description="Refund INV-1 and INV-2.", expected_output="News.", agent=desk)])

    gate = Gate.from_rules(RULES, crew)
    gate_crew(crew, gate, principal=lambda agent: Principal("desk-1", roles=[agent.role]))

    print(crew.kickoff())
    print(f"Refunds that ran: {refunded}")
    if refunded != [("INV-1", 120)]:
        raise SystemExit("Only the first refund should have run.")


if __name__ == "__main__":
    main()
