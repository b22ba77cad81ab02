"""`cedargate mcp` and `cedargate catalog`, as the package's command, with the official MCP SDK at the other end."""

import asyncio
import json
import os
import socket
import sys
import threading

import pytest
import uvicorn
from mcp import Client, StdioServerParameters, types
from mcp.server import Server

from cedargate import Gate
from support import LIMIT, ME, ROOT, SUPPORT, needs_solver, python, refund_of

CATALOG = json.loads(SUPPORT.read_bytes())
CONFIGURED = json.loads((ROOT / "examples/authoring/mcp.json").read_bytes())["mcpServers"]["cedargate"]["args"]


def with_client(folder, work, args=("mcp",), mode="auto"):
    async def run():
        env = {**os.environ, "PYTHONPATH": str(ROOT / "bindings-python/python")}
        server = StdioServerParameters(command=sys.executable, args=["-m", "cedargate", *args], env=env, cwd=folder)
        async with Client(server, mode=mode, read_timeout_seconds=120) as client:
            await work(client)

    asyncio.run(run())


async def answer(client, name, /, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_drafts_repairs_proves_and_gates(tmp_path, mode):
    async def work(client):
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["draft_policy", "prove_policy", "gate_call", "diff_policy", "explain_policy"]
        assert "No agent may call" in (await client.read_resource("cedargate://guide")).contents[0].text

        slip = {"name": "desk", "rules": LIMIT.replace("amount", "amout"), "catalog": CATALOG}
        refused = await client.call_tool("draft_policy", slip)
        assert refused.is_error
        assert refused.structured_content["diagnostics"][0]["help"] == "did you mean `amount`?"
        assert (await client.call_tool("draft_policy", {**slip, "name": "../desk", "rules": LIMIT})).is_error
        assert not any(tmp_path.rglob("*.json"))

        await answer(client, "draft_policy", name="desk", rules=LIMIT, catalog=CATALOG)
        assert (await answer(client, "prove_policy", name="desk"))["accepted"] is True
        for roles, amount, verdict in [(["support"], 500, "allow"), (["support"], 500.01, "deny"), ([], 5, "deny")]:
            call = {"agent": "a", "roles": roles, "tool": "refund", "args": refund_of(amount)}
            assert (await answer(client, "gate_call", name="desk", **call))["verdict"] == verdict

        resources = (await client.list_resources()).resources
        assert len(resources) == 1 + len((await client.list_resource_templates()).resource_templates) == 7
        for resource in resources:
            assert (await client.read_resource(resource.uri)).contents[0].text

    with_client(tmp_path, work, CONFIGURED, mode)
    assert Gate.load(tmp_path / "policy-drafts/desk").session("s", ME).check("refund", refund_of(5)).allowed


@needs_solver
def test_the_server_has_the_packages_solver_and_saves_in_the_working_directory(tmp_path):
    async def work(client):
        await answer(client, "draft_policy", name="old", rules=LIMIT, catalog=CATALOG)
        await answer(client, "draft_policy", name="new", rules=LIMIT.replace("500", "600"), catalog=CATALOG)
        assert (await answer(client, "diff_policy", old="old", new="new"))["may_widen"] is True

        broken = f"{LIMIT} Guarantee: No agent may call refund when amount is over 400."
        await answer(client, "draft_policy", name="new", rules=broken, catalog=CATALOG)
        assert (await answer(client, "prove_policy", name="new"))["accepted"] is False
        call = {"name": "new", "agent": "a", "roles": ["support"], "tool": "refund", "args": refund_of(5)}
        refused = await client.call_tool("gate_call", call)
        assert (refused.is_error, refused.structured_content["kind"]) == (True, "proof")

    with_client(tmp_path, work)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "old"]


@pytest.mark.parametrize("options", [{}, {"json_response": True, "stateless_http": True}], ids=["events", "stateless"])
def test_a_catalog_follows_the_pages_of_the_official_server_over_http(options):
    async def list_tools(context, params):
        page = int(params.cursor) if params and params.cursor else 0
        tool = types.Tool(name=f"tool_{page}", input_schema={"type": "object"})
        return types.ListToolsResult(tools=[tool], next_cursor=str(page + 1) if page < 2 else None)

    app = Server("paged", on_list_tools=list_tools).streamable_http_app(**options)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            ran = python("-m", "cedargate", "catalog", "--url", url)
        finally:
            server.should_exit = True
            thread.join()
    assert ran.returncode == 0, ran.stderr
    assert [tool["name"] for tool in json.loads(ran.stdout)["tools"]] == ["tool_0", "tool_1", "tool_2"]
