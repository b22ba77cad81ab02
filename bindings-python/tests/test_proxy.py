"""`cedargate proxy`, as the package's command, between the official MCP client and real servers."""

import asyncio
import json
import os
import re
import shlex
import shutil
import signal
import socket
import sys
import threading
from contextlib import contextmanager
from typing import Annotated

import pytest
import uvicorn
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

from support import ROOT, python

FILESYSTEM = ROOT / "bindings-node/tests/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
YES = types.ElicitResult(action="accept", content={"approve": True})


def proxied(folder, rules, source, **options):
    (folder / "rules.txt").write_text(rules)
    env = {**os.environ, "PYTHONPATH": str(ROOT / "bindings-python/python")}
    args = ["-c", 'exec "$@" 2>stderr', "sh", sys.executable, "-m", "cedargate", "proxy"]
    args += ["--rules", "rules.txt", "--state", "state", *map(str, source)]
    server = StdioServerParameters(command="sh", args=args, env=env, cwd=folder)
    return Client(server, read_timeout_seconds=120, **options)


@contextmanager
def served(shop):
    server = uvicorn.Server(uvicorn.Config(shop.streamable_http_app(), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()


@pytest.mark.skipif(
    not (os.environ.get("CI") or (shutil.which("node") and FILESYSTEM.exists())), reason="run scripts/setup-node"
)
def test_the_official_client_calls_the_filesystem_server(tmp_path):
    files = tmp_path.resolve() / "files"
    notes = files / "notes"
    notes.mkdir(parents=True)
    rules = f"""
        Any agent may call write_file when path is inside {json.dumps(str(notes))}.
        Calls to write_file are limited to 5 per session.
        Any agent may call create_directory with approval."""
    source = ["--log", "audit.jsonl", "--", "sh", "-c", 'echo $$ > pid; exec node "$@"', "sh", FILESYSTEM, files]

    async def work():
        async with proxied(tmp_path, rules, source) as client:

            def write(path):
                return client.call_tool("write_file", {"path": str(path), "content": "x"})

            denied = await write(notes / "../outside.txt")
            assert denied.is_error
            assert "inside" in denied.content[0].text

            results = await asyncio.gather(*(write(notes / str(n)) for n in range(20)))
            assert sum(not result.is_error for result in results) == len(list(notes.iterdir())) == 5

            made = {"path": str(files / "approved")}
            waits = await client.call_tool("create_directory", made)
            assert waits.is_error
            assert [path.name for path in files.iterdir()] == ["notes"]
            approve = shlex.split(re.search("to approve it: (.*)", (tmp_path / "stderr").read_text())[1])
            assert python("-m", *approve).returncode == 0
            assert '"NAME"' in (tmp_path / "audit.jsonl").read_text()
            assert not (await client.call_tool("create_directory", made)).is_error
            assert (files / "approved").is_dir()
            assert (await client.call_tool("create_directory", made)).is_error

            assert python("-m", "cedargate", "suspend", "--agent", "agent", *approve[2:4]).returncode == 0
            assert "suspended" in (await client.call_tool("create_directory", made)).content[0].text

            os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
            with pytest.raises(MCPError, match="the MCP server behind cedargate failed: it ended"):
                await write(notes / "late")

    asyncio.run(work())


@pytest.mark.parametrize("mode", ["legacy", "auto", "2026-07-28"])
def test_a_server_over_http_is_gated_in_each_version_of_the_protocol(tmp_path, mode):
    shop, ran = MCPServer("shop"), []
    has_started, was_cancelled = threading.Event(), threading.Event()

    @shop.tool()
    def refund(amount: int, region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        ran.append(amount)
        return "Sent to ann@corp.example.com"

    @shop.tool()
    def close_account(context: Context) -> str | types.InputRequiredResult:
        if context.request_state is None:
            return types.InputRequiredResult(request_state="asked")
        return "closed"

    @shop.tool()
    async def wait() -> None:
        has_started.set()
        try:
            await asyncio.Event().wait()
        finally:
            was_cancelled.set()

    @shop.prompt()
    def greet() -> str:
        return "Hello"

    rules = """
        Any agent may call wait.
        Any agent may call refund when amount is at most 100.
        Any agent may call refund with approval when amount is at most 500.
        Any agent may call close_account with approval.
        Calls to close_account are limited to 1 per session.
        Results of refund are redacted where they match signature pii."""
    answers = [types.ElicitResult(action="decline"), YES, YES]

    async def elicit(context, params):
        return answers.pop(0)

    async def work(url):
        async with proxied(tmp_path, rules, ["--url", url], mode=mode, elicitation_callback=elicit) as client:
            assert (client.protocol_version == "2026-07-28") == (mode != "legacy")
            results = [await client.call_tool("refund", {"amount": n, "region": "eu"}) for n in (900, 50, 200, 300)]
            assert [result.is_error for result in results] == [True, False, True, False]
            assert ran == [50, 300]
            assert results[1].structured_content == {"result": "Sent to [redacted: pii]"}
            assert (await client.get_prompt("greet")).messages[0].content.text == "Hello"
            if mode != "legacy":
                assert (await client.call_tool("close_account")).content[0].text == "closed"

            waiting = asyncio.create_task(client.call_tool("wait"))
            assert await asyncio.to_thread(has_started.wait, 120)
            waiting.cancel()
            assert await asyncio.to_thread(was_cancelled.wait, 120)

    with served(shop) as url:
        asyncio.run(work(url))
