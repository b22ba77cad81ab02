// A Mastra agent whose model tries two refunds. The model is scripted, so this needs no key.

import { Agent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { createTool } from "@mastra/core/tools";
import { MockLanguageModelV4 } from "ai/test";
import { Gate } from "cedargate"; // gate
import { gateAgent, toolsOf } from "cedargate/mastra"; // gate
import { calls, description, principal, prompt, refund, rules, schema } from "./desk.js";

process.env.MASTRA_TELEMETRY_DISABLED = "1";

const tools = { refund: createTool({ id: "refund", description, inputSchema: schema, execute: refund }) };
const model = scriptedModel();
const agent = new Agent({ id: "desk", name: "Desk", instructions: "Help with refunds.", model, tools });
const mastra = new Mastra({ agents: { agent }, logger: false });

gateAgent(agent, Gate.fromRules(rules, await toolsOf(agent)), { principal }); // gate
await mastra.getAgent("agent").generate(prompt);

for (const { output } of model.doGenerateCalls[1].prompt.at(-1).content) console.log(`Told: ${output.value}`);

function scriptedModel() {
  const usage = { inputTokens: {}, outputTokens: {} };
  const turn = (content, unified) => ({ content, finishReason: { unified }, usage, warnings: [] });
  const call = (args) => ({
    type: "tool-call",
    toolCallId: args.invoice,
    toolName: "refund",
    input: JSON.stringify(args),
  });
  const doGenerate = [turn(calls.map(call), "tool-calls"), turn([{ type: "text", text: "Done." }], "stop")];
  return new MockLanguageModelV4({ doGenerate });
}
