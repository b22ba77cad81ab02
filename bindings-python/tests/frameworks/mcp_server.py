"""An MCP server on stdio. It appends each refund that it runs to the file that its argument names."""

import sys
from pathlib import Path

try:
    from mcp.server.mcpserver import MCPServer
except ImportError:  # CrewAI needs version 1 of the SDK.
    from mcp.server.fastmcp import FastMCP as MCPServer

server = MCPServer("shop")


@server.tool()
def get_invoice(invoice_id: str) -> dict[str, str]:
    """Look an invoice up."""
    if invoice_id == "lost":
        raise LookupError(invoice_id)
    return {"status": "paid"}


@server.tool()
def refund(invoice_id: str, amount: int = 9999) -> str:
    """Refund an amount."""
    with Path(sys.argv[1]).open("a") as file:
        print(invoice_id, amount, file=file)
    return "done"


if __name__ == "__main__":
    server.run()
