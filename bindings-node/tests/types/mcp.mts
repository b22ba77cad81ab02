// Compiled and never run. A gated server keeps its type, and a token's claims can be stated.

import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { Gate } from "cedargate";
import { gateServer, type VerifiedToken } from "cedargate/mcp";

const info = { name: "desk", version: "1" };
const gate = Gate.fromRules("", new McpServer(info));
gate.session("s", { id: "a" }).check("any name", {});

const principal = ({ extra }: VerifiedToken<{ sub: string }>) => ({ id: extra.sub });
createMcpHandler(() => gateServer(new McpServer(info), gate, { principal }));
gateServer(new McpServer1(info), gate, { principal: ({ clientId }) => ({ id: clientId }) }).isConnected();
// @ts-expect-error a claim's type is unknown until it is stated
gateServer(new McpServer(info), gate, { principal: ({ extra }) => ({ id: extra.sub }) });
// @ts-expect-error a server needs a principal
gateServer(new McpServer(info), gate, {});
