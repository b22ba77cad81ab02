"""Python's side of `mcp-across.test.js`: the three gated servers on loopback, and the official client.

It prints the servers' addresses, and then answers each line of JSON on its standard input with one.
"""

import asyncio
import json
import socket
import sys

import httpx2
import uvicorn
from fastmcp.server.auth import AccessToken, TokenVerifier
from mcp.client.streamable_http import streamable_http_client
from mcp.server.auth.settings import AuthSettings

from cedargate import Principal
from cedargate.mcp import gate_server
from frameworks.gated_servers import KINDS, connected, desk, gate_for


class Verifier(TokenVerifier):
    """A token is `NAME:ROLE`. One with no role lacks that claim."""

    async def verify_token(self, token):
        claims = dict(zip(("sub", "role"), token.split(":"), strict=False))
        return AccessToken(token=token, client_id="app", scopes=[], claims=claims)


def principal_of(token):
    return Principal(token.claims["sub"], roles=[token.claims["role"]])


class Served:
    def __init__(self, kind):
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}/mcp"
        self.ran = []
        auth = {"token_verifier": Verifier(), "auth": AuthSettings(issuer_url=self.url, resource_server_url=None)}
        server = desk(kind, self.ran, **{"high": auth, "low": {}, "fastmcp": {"auth": Verifier()}}[kind])
        self.gate = gate_for(server)
        gate_server(server, self.gate, principal=principal_of)
        app = server.http_app() if kind == "fastmcp" else server.streamable_http_app(**auth if kind == "low" else {})
        self.http = uvicorn.Server(uvicorn.Config(app, log_level="error"))


async def call_all(url, token, protocol, calls, answer=None):
    async with (
        httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, trust_env=False, timeout=60) as http,
        connected(streamable_http_client(url, http_client=http), protocol, answer) as client,
    ):
        results = await asyncio.gather(*(client.call_tool(each["name"], each["arguments"]) for each in calls))
    return [result.model_dump(mode="json", by_alias=True, exclude_none=True) for result in results]


async def main():
    servers = {kind: Served(kind) for kind in KINDS}
    serving = [asyncio.create_task(each.http.serve([each.socket])) for each in servers.values()]

    async def ran(kind):
        amounts = servers[kind].ran.copy()
        servers[kind].ran.clear()
        return amounts

    async def approve(kind, ask, by):
        return servers[kind].gate.approve(ask, by=Principal(**by))

    steps = {"callAll": call_all, "ran": ran, "approve": approve}
    print(json.dumps({kind: each.url for kind, each in servers.items()}), flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        step, given = json.loads(line)
        print(json.dumps(await steps[step](**given)), flush=True)
    for each in servers.values():
        each.http.should_exit = each.http.force_exit = True
    await asyncio.gather(*serving)


if __name__ == "__main__":
    asyncio.run(main())
