"""A Microsoft Agent Framework agent asks for two refunds. One runs; the other is denied, and the model is told why.

The model is scripted, so this needs no key and no network.
"""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Any

from agent_framework import (
    Agent,
    BaseChatClient,
    ChatMiddlewareLayer,
    ChatResponse,
    Content,
    FunctionInvocationLayer,
    Message,
    tool,
)

from cedargate import Gate, Principal
from cedargate.agent_framework import GateProvider

RULES = "Agents with role support may call refund when amount is at most 500."
REQUESTS = [{"invoice_id": "INV-1", "amount": 120}, {"invoice_id": "INV-2", "amount": 9000}]

refunded: list[tuple[str, float]] = []


@tool
def refund(invoice_id: str, amount: float) -> str:
    """Refund an amount of an invoice."""
    refunded.append((invoice_id, amount))
    return f"Refunded {amount:.2f} of {invoice_id}."


class Scripted(FunctionInvocationLayer[Any], ChatMiddlewareLayer[Any], BaseChatClient[Any]):
    """Stands in for your chat client."""

    def _inner_get_response(self, *, messages: Sequence[Message], **options: Any) -> Awaitable[ChatResponse]:
        return self._respond(messages[-1])

    async def _respond(self, last: Message) -> ChatResponse:
        told = [f"I was told: {each.result}" for each in last.contents if each.type == "function_result"]
        calls = [Content.from_function_call(f"call-{n}", "refund", arguments=args) for n, args in enumerate(REQUESTS)]
        return ChatResponse(messages=[Message("assistant", ["\n".join(told)] if told else calls)])


async def main() -> None:
    gate = Gate.from_rules(RULES, [refund])
    me = Principal("desk-1", roles=["support"])
    agent = Agent(Scripted(), tools=[refund], context_providers=[GateProvider(gate, principal=me)])

    print((await agent.run("Refund INV-1 and INV-2.")).text)
    print(f"Refunds that ran: {refunded}")
    if refunded != [("INV-1", 120)]:
        raise SystemExit("Only the first refund should have run.")


if __name__ == "__main__":
    asyncio.run(main())
