"""An MCP server behind the gate. One refund runs, one is denied, and one runs after the client's user approves it.

The client is in this process, so this needs no network. To serve others, call `server.run()`.
"""

import asyncio

from mcp import Client
from mcp.server import MCPServer
from mcp.types import ElicitRequestParams, ElicitResult, TextContent

from cedargate import Gate, Principal
from cedargate.mcp import gate_server

RULES = """
Agents with role support may call refund when amount is at most 1,000.
Calls to refund need approval when amount is over 500.
"""

server = MCPServer("billing", log_level="WARNING")
refunded: list[float] = []


@server.tool()
def refund(invoice_id: str, amount: float) -> str:
    """Refund an amount of an invoice."""
    refunded.append(amount)
    return f"Refunded {amount:.2f} of {invoice_id}."


gate_server(server, Gate.from_rules(RULES, server), principal=Principal("desk-1", roles=["support"]))


async def approve(context: object, params: ElicitRequestParams) -> ElicitResult:
    print(f"The user was asked: {params.message}")
    return ElicitResult(action="accept", content={"approve": True})


async def main() -> None:
    async with Client(server, elicitation_callback=approve) as client:
        for amount in (120, 9000, 900):
            result = await client.call_tool("refund", {"invoice_id": "INV-1", "amount": amount})
            print("The model was told:", *(block.text for block in result.content if isinstance(block, TextContent)))
    if refunded != [120, 900]:
        raise SystemExit("The second refund alone should have been stopped.")


if __name__ == "__main__":
    asyncio.run(main())
