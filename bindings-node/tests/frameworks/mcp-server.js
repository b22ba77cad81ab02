// An MCP server on stdio. It appends each refund that it runs to the file that is its argument.

import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "bank", version: "1.0.0" });
const text = (value) => [{ type: "text", text: JSON.stringify(value) }];
const invoice_id = z.string();
server.registerTool("get_invoice", { description: "Look up", inputSchema: { invoice_id } }, ({ invoice_id }) => ({
  content: text({ status: "paid" }),
  isError: invoice_id === "lost",
}));
const inputSchema = { invoice_id, amount: z.coerce.number().int().default(9999) };
server.registerTool("refund", { description: "Refund", inputSchema }, ({ invoice_id, amount }) => {
  appendFileSync(process.argv[2], `${invoice_id} ${amount}\n`);
  return { content: text("done") };
});
await server.connect(new StdioServerTransport());
