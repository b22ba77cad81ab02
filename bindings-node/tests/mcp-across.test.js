// The clients of both official SDKs call every kind of gated server, over HTTP on loopback and with tokens.
// One Python process has its servers and its client.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { after, before, describe, test } from "node:test";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { gateServer } from "cedargate/mcp";
import { root } from "./common.js";
import { clientOf, desk, gateFor, YES } from "./frameworks/gated-servers.js";

const PYTHON = join(root, ".venv/bin/python");
const skip = !process.env.CI && !existsSync(PYTHON) && "skipped: scripts/setup-python has not been run";
const MANAGER = { id: "boss", roles: ["manager"] };

async function startPython() {
  const PYTHONPATH = ["python", "tests"].map((folder) => join(root, "bindings-python", folder)).join(delimiter);
  const child = spawn(PYTHON, ["-m", "frameworks.mcp_peer"], { env: { PYTHONPATH } });
  let complaints = "";
  child.stderr.on("data", (data) => {
    complaints += data;
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value ?? assert.fail(complaints.slice(-4000)));
  const ask = (step, given) => {
    child.stdin.write(`${JSON.stringify([step, given])}\n`);
    return next();
  };
  return { urls: await next(), ask, stop: () => child.kill("SIGKILL") };
}

/** A token is `NAME:ROLE`. An older client gets a transport session, in which the server can ask it. */
async function startTypeScript() {
  const ran = [];
  const gate = gateFor(desk("2", []));
  const principal = ({ extra }) => ({ id: extra.sub, roles: [extra.role.toString()] });
  const make = () => gateServer(desk("2", ran), gate, { principal });
  const [newest, sessions] = [createMcpHandler(make), new Map()];
  async function respond(request) {
    const token = request.headers.get("authorization").slice("Bearer ".length);
    const [sub, role] = token.split(":");
    const options = { authInfo: { token, clientId: "app", scopes: [], extra: { sub, role } } };
    if (!(await isLegacyRequest(request))) return newest.fetch(request, options);
    const id = request.headers.get("mcp-session-id") ?? randomUUID();
    if (!sessions.has(id)) {
      sessions.set(id, new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => id }));
      await make().connect(sessions.get(id));
    }
    return sessions.get(id).handleRequest(request, options);
  }
  const http = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const body = method === "POST" ? Buffer.concat(await incoming.toArray()) : undefined;
    const response = await respond(new Request(url, { method, headers, body }));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
    // A client ends a stream by hanging up.
    await pipeline(response.body ? Readable.fromWeb(response.body) : [], outgoing).catch(() => {});
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${http.address().port}/mcp`;
  const approve = ({ ask, by }) => gate.approve(ask, { by });
  const stop = () => {
    http.close().closeAllConnections();
    return Promise.all([newest, ...sessions.values()].map((each) => each.close()));
  };
  return { url, ran: () => ran.splice(0), approve, stop };
}

async function callAllInTypeScript({ url, token, protocol, calls, answer }) {
  const client = clientOf({ protocol, answer });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  try {
    await client.listTools();
    return await Promise.all(calls.map((call) => client.callTool(call)));
  } finally {
    await client.close();
  }
}

describe("both official clients", { skip }, () => {
  let python;
  let typescript;
  before(async () => {
    typescript = await startTypeScript();
    python = await startPython();
  });
  after(() => Promise.all([python?.stop(), typescript?.stop()]));

  const clients = { Python: (given) => python.ask("callAll", given), TypeScript: callAllInTypeScript };
  const serverOf = (kind) =>
    kind === "TypeScript"
      ? typescript
      : {
          url: python.urls[kind],
          ran: () => python.ask("ran", { kind }),
          approve: (given) => python.ask("approve", { kind, ...given }),
        };

  for (const [language, callAll] of Object.entries(clients)) {
    for (const kind of ["high", "low", "fastmcp", "TypeScript"]) {
      for (const protocol of ["legacy", "2026-07-28"]) {
        test(`${language} calls the ${kind} server, ${protocol} protocol`, async () => {
          const { url, ran, approve } = serverOf(kind);
          const [ana, bo, cy] = ["ana", "bo", "cy"].map((name) => `${name}-${language}-${protocol}`);
          const refunds = async (token, amounts, answer) => {
            const calls = amounts.map((amount) => ({ name: "refund", arguments: { amount } }));
            const results = await callAll({ url, token, protocol, calls, answer });
            return results.map(({ isError, content }) => (isError ? content[0].text : "ran"));
          };

          // The claims pick the principal, and a token that lacks one is denied.
          const denials = [await refunds(`${ana}:guest`, [1]), await refunds(ana, [2])];
          const [allowed, denied] = await refunds(`${ana}:support`, [200, 9000]);
          for (const text of [...denials.flat(), denied]) assert.match(text, /^The call did not run\. /);
          assert.deepEqual([allowed, await ran()], ["ran", [200]]);

          // Each principal has one budget, over all of its connections.
          await refunds(`${ana}:support`, Array(20).fill(200));
          assert.deepEqual(await ran(), Array(9).fill(200));

          assert.deepEqual(await refunds(`${bo}:support`, [600], YES), ["ran"]);
          assert.match((await refunds(`${bo}:support`, [601], { action: "decline" }))[0], /was refused/);
          for (const [amount, answer] of [[602], [900, YES]]) {
            const [, ask] = (await refunds(`${cy}:support`, [amount], answer))[0].match(/as ask (\w+)\./);
            await approve({ ask, by: MANAGER });
            assert.deepEqual(await refunds(`${cy}:support`, [amount], answer), ["ran"]);
          }
          assert.deepEqual(await ran(), [600, 602, 900]);

          const calls = ["note", "email"].map((part) => ({ name: "customer", arguments: { secret_in: part } }));
          const [redacted, withheld] = await callAll({ url, token: `${bo}:support`, protocol, calls });
          assert.deepEqual([redacted.structuredContent.note, withheld.isError], ["a [redacted: mark] word", true]);
          assert.doesNotMatch(JSON.stringify([redacted, withheld]), /SECRET/);
        });
      }
    }
  }
});
