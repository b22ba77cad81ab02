// `cedargate mcp` and `cedargate catalog`, as the package's command, with the official MCP SDKs at the other end.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createListener } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { Client as Client2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Transport2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { Gate } from "cedargate";
import { agent, here, LIMIT, readJson, refundTools, root, scratchFolder } from "./common.js";
import { pagedServer } from "./paged-server.js";

const cli = join(root, readJson(join(root, "package.json")).bin.cedargate);
const command = (...args) => promisify(execFile)(process.execPath, [cli, ...args]);
const namesIn = ({ tools }) => tools.map(({ name }) => name);
const PAGED = ["tool_0", "tool_1", "tool_2"];

async function connected(t, args, cwd, [Kind, Transport] = [Client, StdioClientTransport]) {
  const client = new Kind({ name: "test", version: "1.0.0" });
  await client.connect(new Transport({ command: process.execPath, args, cwd }));
  t.after(() => client.close());
  return client;
}

for (const [version, sdk] of [
  [1, [Client, StdioClientTransport]],
  [2, [Client2, Transport2]],
]) {
  test(`the official client ${version} drafts, repairs, proves and gates`, async (t) => {
    const folder = scratchFolder(t);
    const { args } = readJson(join(root, "examples", "authoring", "mcp.json")).mcpServers.cedargate;
    const client = await connected(t, [cli, ...args], folder, sdk);
    const call = (name, given) => client.callTool({ name, arguments: { name: "desk", ...given } });
    const names = ["draft_policy", "prove_policy", "gate_call", "diff_policy", "explain_policy"];
    assert.deepEqual(namesIn(await client.listTools()), names);
    assert.match((await client.readResource({ uri: "cedargate://guide" })).contents[0].text, /No agent may call/);

    const refused = await call("draft_policy", { rules: LIMIT.replace("amount", "amout"), catalog: refundTools });
    assert.equal(refused.isError, true);
    assert.equal(refused.structuredContent.diagnostics[0].help, "did you mean `amount`?");
    assert.equal((await call("draft_policy", { rules: LIMIT, catalog: refundTools })).isError, false);
    assert.equal((await call("prove_policy")).structuredContent.accepted, true);
    for (const [amount, verdict] of [
      [500, "allow"],
      [500.01, "deny"],
    ]) {
      const decided = await call("gate_call", { agent: "a", roles: ["support"], tool: "refund", args: { amount } });
      assert.equal(decided.structuredContent.verdict, verdict);
    }
    const gate = Gate.load(join(folder, "policy-drafts", "desk"));
    assert.equal(gate.session("s", agent).check("refund", { amount: 5 }).allowed, true);
  });
}

test("the filesystem server's catalog is what the official client lists, and rules gate it", async (t) => {
  const folder = scratchFolder(t);
  const server = [join(here, "node_modules", "@modelcontextprotocol", "server-filesystem", "dist", "index.js"), folder];
  const path = join(folder, "tools.json");
  const { stdout } = await command("catalog", "--server", "files", "--out", path, "--", process.execPath, ...server);
  const { tools } = await (await connected(t, server)).listTools();
  assert.match(stdout, new RegExp(`^Wrote ${tools.length} tools`));
  assert.deepEqual(readJson(path).servers.files.tools, tools);

  const gate = Gate.fromRules('Any agent may call files.write_file when path is inside "/srv/app".', path);
  const verdict = (path) => gate.session("s", agent).check("write_file", { path, content: "" }).verdict;
  assert.deepEqual(["/srv/app/a", "/srv/app/../b"].map(verdict), ["allow", "deny"]);
});

test("a catalog follows pages over stdio", async () => {
  const { stdout } = await command("catalog", "--", process.execPath, join(here, "paged-server.js"));
  assert.deepEqual(namesIn(JSON.parse(stdout)), PAGED);
});

for (const enableJsonResponse of [false, true]) {
  test(`a catalog follows pages over HTTP, as ${enableJsonResponse ? "JSON" : "events"}, and ends its session`, async (t) => {
    const onsessionclosed = t.mock.fn();
    const options = { sessionIdGenerator: randomUUID, enableJsonResponse, onsessionclosed };
    const transport = new StreamableHTTPServerTransport(options);
    await pagedServer().connect(transport);
    const server = createServer((request, response) => transport.handleRequest(request, response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    const { stdout } = await command("catalog", "--url", `http://127.0.0.1:${server.address().port}/mcp`);
    assert.deepEqual(namesIn(JSON.parse(stdout)), PAGED);
    assert.equal(onsessionclosed.mock.callCount(), 1);
  });
}

for (const signal of ["SIGINT", "SIGTERM"]) {
  const options = { skip: process.platform === "win32" && "skipped: it needs signals", timeout: 60_000 };
  test(`${signal} ends the listing and its server`, options, async (t) => {
    // The server never answers. Its connection shows when it starts and when it ends.
    const listener = createListener();
    await once(listener.listen(0, "127.0.0.1"), "listening");
    const silent = `net.connect(${listener.address().port}, "127.0.0.1")`;
    const running = command("catalog", "--", process.execPath, "-e", silent);
    const [socket] = await once(listener, "connection");
    t.after(() => {
      running.child.kill("SIGKILL");
      socket.destroy();
      listener.close();
    });
    running.child.kill(signal);
    await Promise.all([assert.rejects(running, /interrupted/), once(socket.resume(), "close")]);
  });
}
