"""A catalog keeps `readOnlyHint` from each framework's MCP tools, so that their calls make no result stale."""

import pytest
from mcp.types import Tool as McpTool
from mcp.types import ToolAnnotations

from cedargate import Gate, Principal

RULES = """Any agent may call any tool.
No agent may call cancel unless the cabin returned by get_booking with the same id is "business"."""
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}


def from_mcp(tool):
    return tool


def from_langchain(tool):
    from langchain_core.tools import StructuredTool

    metadata = {"mcp": {"tool": {"annotations": tool.annotations.model_dump(exclude_none=True)}}}
    return StructuredTool(name=tool.name, description="", args_schema=SCHEMA, func=print, metadata=metadata)


def from_pydantic_ai(tool):
    from pydantic_ai import ToolDefinition

    metadata = {"annotations": tool.annotations.model_dump(by_alias=True)}
    return ToolDefinition(name=tool.name, parameters_json_schema=SCHEMA, metadata=metadata)


def from_strands(tool):
    from strands.tools.mcp import MCPAgentTool

    return MCPAgentTool(tool, None)


def from_adk(tool):
    from google.adk.tools.mcp_tool import McpTool as AdkTool

    return AdkTool(mcp_tool=tool, mcp_session_manager=None)


def from_openai_agents(tool):
    from agents.mcp import MCPServerStdio
    from agents.mcp.util import MCPUtil

    return MCPUtil.to_function_tool(tool, MCPServerStdio({"command": "unused"}), False)


@pytest.mark.parametrize(
    "convert", [from_mcp, from_langchain, from_pydantic_ai, from_strands, from_adk, from_openai_agents]
)
@pytest.mark.parametrize("only_reads", [True, False])
def test_the_annotation_decides_whether_a_call_makes_a_field_stale(convert, only_reads):
    price = McpTool(name="price", inputSchema=SCHEMA, annotations=ToolAnnotations(readOnlyHint=only_reads))
    others = [{"name": name, "inputSchema": SCHEMA} for name in ("get_booking", "cancel")]
    session = Gate.from_rules(RULES, [convert(price), *others]).session("s", Principal("desk"))
    session.record(session.check("get_booking", {"id": "R"}), {"cabin": "business"})
    session.record(session.check("price", {"id": "R"}), 100)
    assert session.check("cancel", {"id": "R"}).allowed is only_reads
