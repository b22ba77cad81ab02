// An MCP server behind the gate. Its client is in this process.

import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { McpServer } from "@modelcontextprotocol/server";
import { Gate } from "cedargate"; // gate
import { gateServer } from "cedargate/mcp"; // gate
import { calls, description, principal, refund, rules, schema } from "./desk.js";

const server = new McpServer({ name: "billing", version: "1.0.0" });
server.registerTool("refund", { description, inputSchema: schema }, async (args) => ({
  content: [{ type: "text", text: await refund(args) }],
}));
gateServer(server, Gate.fromRules(rules, server), { principal }); // gate

const client = new Client({ name: "desk", version: "1.0.0" });
const [near, far] = InMemoryTransport.createLinkedPair();
await Promise.all([server.connect(far), client.connect(near)]);
for (const args of calls) {
  const { content } = await client.callTool({ name: "refund", arguments: args });
  console.log(`Told: ${content[0].text}`);
}
await client.close();
