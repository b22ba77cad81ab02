// One desk as each kind of TypeScript MCP server, and the official clients for them.

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client, InMemoryTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { createMcpHandler, McpServer, Server } from "@modelcontextprotocol/server";
import { Gate } from "cedargate";
import { z } from "zod";
import { root } from "../common.js";

export const RULES = pathToFileURL(join(root, "tests/mcp/rules.txt"));
export const YES = { action: "accept", content: { approve: true } };
export const INFO = { name: "desk", version: "1" };

export const said = (text) => ({ content: [{ type: "text", text }] });

function toolsOf(ran) {
  const customer = async ({ secret_in: part }) => {
    if (part === "error") return { ...said("No SECRET here."), isError: true };
    const secrets = { note: "a SECRET word", code: "SECRET", email: "SECRET@example.com" };
    const data = {
      note: "plain",
      code: "A",
      email: "a@example.com",
      ...(part in secrets && { [part]: secrets[part] }),
    };
    return { ...said(JSON.stringify(data)), structuredContent: data };
  };
  const refund = async ({ amount }) => {
    ran.push(amount);
    await new Promise(setImmediate);
    return said(`Refunded ${amount}.`);
  };
  const outputSchema = { note: z.string(), code: z.string().regex(/^[A-Z]+$/), email: z.email() };
  return {
    refund: [{ inputSchema: { amount: z.number().default(100) } }, refund],
    customer: [{ inputSchema: { secret_in: z.string() }, outputSchema }, customer],
    status: [{}, async () => said("open")],
  };
}

/** The schemas of a low-level server, which is no catalog itself. */
export const LISTED = Object.entries(toolsOf([])).map(([name, [{ inputSchema = {}, outputSchema }]]) => ({
  name,
  inputSchema: z.toJSONSchema(z.object(inputSchema), { io: "input" }),
  ...(outputSchema && { outputSchema: z.toJSONSchema(z.object(outputSchema)) }),
}));

export function empty(kind, options) {
  return kind === "1" ? new McpServer1(INFO, options) : new McpServer(INFO, options);
}

/** `kind` is the SDK's major version, or `low`. `ran` gets the amount of each refund whose body runs. */
export function desk(kind, ran) {
  const tools = toolsOf(ran);
  if (kind !== "low") {
    const server = empty(kind);
    for (const [name, tool] of Object.entries(tools)) server.registerTool(name, ...tool);
    return server;
  }
  const server = new Server(INFO, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", ({ params }) => {
    const page = Number(params?.cursor ?? 0);
    return { tools: [LISTED[page]], ...(LISTED[page + 1] && { nextCursor: `${page + 1}` }) };
  });
  server.setRequestHandler("tools/call", ({ params }) => tools[params.name][1](params.arguments));
  return server;
}

export function gateFor(tools, rules = RULES, options = {}) {
  return Gate.fromRules(rules, tools, { signatures: join(root, "tests/conformance/mark.yar"), ...options });
}

/** With an `answer`, the client has elicitation. `asked` gets each question. */
export function clientOf({ protocol, answer, asked = [], ...more }) {
  const versionNegotiation = { mode: protocol === "legacy" ? "legacy" : { pin: "2026-07-28" } };
  const client = new Client(INFO, { capabilities: answer ? { elicitation: {} } : {}, versionNegotiation, ...more });
  if (answer) client.setRequestHandler("elicitation/create", ({ params }) => asked.push(params.message) && answer);
  return client;
}

/** Runs `work` with a client. `make` gives a server for the connection or, under the newest protocol, for each request. */
export async function withClient(make, { protocol = "legacy", authInfo, ...options }, work) {
  const client = clientOf({ protocol, ...options });
  if (protocol === "legacy") {
    const [near, far] = InMemoryTransport.createLinkedPair();
    const send = near.send.bind(near);
    near.send = (message, given) => send(message, { ...given, authInfo });
    await make().connect(far);
    await client.connect(near);
  } else {
    const handler = createMcpHandler(make);
    const fetch = (url, init) => handler.fetch(new Request(url, init), { authInfo });
    await client.connect(new StreamableHTTPClientTransport(new URL("http://127.0.0.1/mcp"), { fetch }));
  }
  try {
    // The client checks results against the output schemas that it has seen.
    await client.listTools();
    return await work(client);
  } finally {
    await client.close();
  }
}
