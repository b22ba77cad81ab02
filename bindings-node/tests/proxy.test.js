// `cedargate proxy`, as the package's command, between the official MCP clients and real servers.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Client as Client2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Transport2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { here, readJson, root, scratchFolder } from "./common.js";

const cli = join(root, readJson(join(root, "package.json")).bin.cedargate);
const filesystem = join(here, "node_modules", "@modelcontextprotocol", "server-filesystem", "dist", "index.js");
const SDKS = {
  1: { Kind: Client, Transport: StdioClientTransport, elicit: ElicitRequestSchema, roots: ListRootsRequestSchema },
  2: {
    Kind: Client2,
    Transport: Transport2,
    elicit: "elicitation/create",
    roots: "roots/list",
    options: { versionNegotiation: { mode: "auto" } },
  },
};

function signal() {
  const given = {};
  given.promise = new Promise((resolve) => {
    given.resolve = resolve;
  });
  return given;
}

const textOf = (result) => result.content[0].text;

async function proxied(t, sdk, rules, source, { capabilities = {}, handlers = [], env = {} } = {}) {
  const client = new sdk.Kind({ name: "test", version: "1.0.0" }, { capabilities, ...sdk.options });
  // The proxy must end before its folder is removed.
  t.after(() => client.close());
  const folder = scratchFolder(t);
  writeFileSync(join(folder, "rules.txt"), rules);
  for (const [method, handler] of handlers) client.setRequestHandler(method, handler);
  const args = [cli, "proxy", "--rules", "rules.txt", "--state", "state", ...source];
  await client.connect(new sdk.Transport({ command: process.execPath, args, cwd: folder, env, stderr: "ignore" }));
  return client;
}

for (const [version, sdk] of Object.entries(SDKS)) {
  test(`the official client ${version} calls the filesystem server through the proxy`, async (t) => {
    const files = realpathSync(scratchFolder(t));
    const [notes, pid] = [join(files, "notes"), join(scratchFolder(t), "pid")];
    mkdirSync(notes);
    writeFileSync(join(files, "people.txt"), "Write to ann@corp.example.com.");
    const rules = `
      Any agent may call read_text_file and list_allowed_directories.
      Any agent may call write_file when path is inside ${JSON.stringify(notes)}.
      Calls to write_file are limited to 5 per session.
      Any agent may call create_directory with approval.
      Results of read_text_file are redacted where they match signature pii.`;
    const answers = [{ action: "decline" }, { action: "accept", content: { approve: true } }];
    const rootsAsked = signal();
    const roots = () => rootsAsked.resolve() ?? { roots: [{ uri: pathToFileURL(files).href }] };
    const tellPid = `data:text/javascript,import fs from "node:fs"; fs.writeFileSync(process.env.PID, String(process.pid))`;
    const client = await proxied(t, sdk, rules, ["--", process.execPath, "--import", tellPid, filesystem, files], {
      capabilities: { elicitation: {}, roots: {} },
      handlers: [
        [sdk.elicit, () => answers.shift()],
        [sdk.roots, roots],
      ],
      env: { PID: pid },
    });
    const call = (name, args) => client.callTool({ name, arguments: args });
    await rootsAsked.promise;
    // From here on the client checks each result against its tool's output schema.
    assert.ok((await client.listTools()).tools.some(({ name, outputSchema }) => name === "write_file" && outputSchema));

    const denied = await call("write_file", { path: join(notes, "..", "outside.txt"), content: "x" });
    assert.equal(denied.isError, true);
    assert.match(textOf(denied), /^The call did not run\..*inside/s);

    const writes = Array.from({ length: 20 }, (_, n) =>
      call("write_file", { path: join(notes, `${n}`), content: "x" }),
    );
    assert.equal((await Promise.all(writes)).filter(({ isError }) => !isError).length, 5);
    assert.equal(readdirSync(notes).length, 5);

    const read = await call("read_text_file", { path: join(files, "people.txt") });
    assert.deepEqual([textOf(read), read.structuredContent.content], Array(2).fill("Write to [redacted: pii]."));

    assert.match(textOf(await call("create_directory", { path: join(files, "refused") })), /was refused/);
    assert.ok(!(await call("create_directory", { path: join(files, "approved") })).isError);
    assert.deepEqual(readdirSync(files).sort(), ["approved", "notes", "people.txt"]);

    process.kill(Number(readFileSync(pid, "utf8")), "SIGKILL");
    await assert.rejects(call("list_allowed_directories", {}), /the MCP server behind cedargate failed: it ended/);
  });
}

for (const enableJsonResponse of [false, true]) {
  test(`the proxy gates a server over HTTP, as ${enableJsonResponse ? "JSON" : "events"}`, async (t) => {
    const [ran, tokens, started, progressed] = [[], new Set(), signal(), signal()];
    const shop = new McpServer({ name: "shop", version: "1.0.0" });
    shop.registerTool("refund", { inputSchema: { amount: z.number() } }, async ({ amount }, extra) => {
      ran.push(amount);
      const { progressToken } = extra._meta ?? {};
      const progress = { method: "notifications/progress", params: { progressToken, progress: 1 } };
      // A JSON response has no room for a notification.
      if (progressToken !== undefined && !enableJsonResponse) {
        await Promise.all([extra.sendNotification(progress), progressed.promise]);
      }
      return { content: [{ type: "text", text: "done" }], note: "kept" };
    });
    shop.registerTool("wait", {}, () => started.resolve() ?? new Promise(() => {}));
    shop.registerResource("terms", "shop://terms", {}, ({ href }) => ({ contents: [{ uri: href, text: "30 days" }] }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse });
    await shop.connect(transport);
    const server = createServer((request, response) => {
      tokens.add(request.headers.authorization);
      transport.handleRequest(request, response);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());

    const rules = `Any agent may call wait. Any agent may call refund when amount is at most 500.
      Calls to refund are limited to 6 per session.`;
    const source = ["--url", `http://127.0.0.1:${server.address().port}/mcp`, "--token-env", "TOKEN"];
    const client = await proxied(t, SDKS[1], rules, source, { env: { TOKEN: "token-0123456789" } });
    const refund = (amount, options) => client.callTool({ name: "refund", arguments: { amount } }, undefined, options);

    assert.equal((await client.readResource({ uri: "shop://terms" })).contents[0].text, "30 days");
    assert.equal((await refund(900)).isError, true);
    assert.equal((await refund(2, { onprogress: progressed.resolve })).note, "kept");
    await Promise.all(Array.from({ length: 20 }, () => refund(1)));
    assert.deepEqual(ran, [2, 1, 1, 1, 1, 1]);
    assert.deepEqual([...tokens], ["Bearer token-0123456789"]);

    const waiting = client.callTool({ name: "wait" });
    await started.promise;
    server.close().closeAllConnections();
    await assert.rejects(waiting, /the MCP server behind cedargate failed/);
    await assert.rejects(refund(1), /the MCP server behind cedargate failed/);
  });
}
