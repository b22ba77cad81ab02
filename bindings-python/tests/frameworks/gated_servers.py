"""One desk as each kind of Python MCP server, and the official client for them."""

import json
from contextlib import asynccontextmanager
from typing import Annotated

import anyio
import mcp_types as types
from fastmcp import FastMCP
from mcp import Client
from mcp.server import MCPServer, Server
from pydantic import BaseModel, Field, TypeAdapter

from cedargate import Gate
from support import ROOT

RULES = ROOT / "tests/mcp/rules.txt"
SIGNATURES = ROOT / "tests/conformance/mark.yar"
KINDS = ["high", "low", "fastmcp"]
PROTOCOLS = ["legacy", "auto"]
YES = {"action": "accept", "content": {"approve": True}}


class Customer(BaseModel):
    note: str
    code: Annotated[str, Field(pattern="^[A-Z]+$")]
    email: Annotated[str, Field(json_schema_extra={"format": "email"})]


def desk(kind, ran, **options):
    """`ran` gets the amount of each refund whose body runs."""

    async def refund(amount: int = 100) -> str:
        ran.append(amount)
        await anyio.sleep(0)
        return f"Refunded {amount}."

    async def customer(secret_in: str) -> Customer:
        if secret_in == "error":
            raise error_class(kind)("No SECRET here.")
        plain = {"note": "plain", "code": "A", "email": "a@example.com"}
        secrets = {"note": "a SECRET word", "code": "SECRET", "email": "SECRET@example.com"}
        return Customer(**plain | {key: text for key, text in secrets.items() if key == secret_in})

    async def status() -> str:
        return "open"

    if kind == "low":
        return low_level([refund, customer, status])
    server = MCPServer("desk", **options) if kind == "high" else FastMCP("desk", **options)
    for function in (refund, customer, status):
        server.tool()(function)
    return server


def error_class(kind):
    from fastmcp.exceptions import ToolError as FastMCPError
    from mcp.server.mcpserver.exceptions import ToolError

    return {"high": ToolError, "fastmcp": FastMCPError, "low": ValueError}[kind]


def low_level(functions):
    """It lists one tool on each page."""

    async def list_tools(context, params):
        page = int(params.cursor or 0)
        function = functions[page]
        output = Customer.model_json_schema() if function.__name__ == "customer" else None
        schema = TypeAdapter(function).json_schema()
        tool = types.Tool(name=function.__name__, input_schema=schema, output_schema=output)
        return types.ListToolsResult(tools=[tool], next_cursor=str(page + 1) if functions[page + 1 :] else None)

    async def call_tool(context, params):
        try:
            result = await {each.__name__: each for each in functions}[params.name](**params.arguments or {})
        except ValueError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        data = result.model_dump() if isinstance(result, BaseModel) else None
        text = json.dumps(data) if data else result
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=data)

    return Server("desk", on_list_tools=list_tools, on_call_tool=call_tool)


def gate_for(server, rules=RULES, **options):
    return Gate.from_rules(rules, server, signatures=SIGNATURES, **options)


@asynccontextmanager
async def connected(server, protocol="auto", answer=None, asked=None):
    """With an `answer`, the client has elicitation. `asked` gets each question."""

    async def elicit(context, params):
        if asked is not None:
            asked.append(params.message)
        return types.ElicitResult.model_validate(answer(params) if callable(answer) else answer)

    target = server._mcp_server if isinstance(server, FastMCP) else server
    async with Client(target, mode=protocol, elicitation_callback=elicit if answer else None) as client:
        yield client
