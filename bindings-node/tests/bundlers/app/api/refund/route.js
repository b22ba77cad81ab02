// A route whose scripted model tries two refunds. The gate is built as the module loads, and so in `next build` too.

import { generateText, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { Gate, RuleError } from "cedargate";
import { withGate } from "cedargate/ai";
// zod 3 has no JSON Schema of its own, so the gate needs the AI SDK's converter from inside the bundle.
import { z } from "zod/v3";

const ran = [];
const execute = async ({ amount }) => ran.push(amount);
const tools = { refund: tool({ inputSchema: z.object({ amount: z.number() }), execute }) };
const gate = Gate.fromRules(new URL("./rules.txt", import.meta.url), tools, { store: process.env.STORE });
const gated = withGate(gate, { principal: { id: "desk-1" } });

export async function POST() {
  gate.reload();
  const content = [120, 9000].map((amount) => ({
    type: "tool-call",
    toolCallId: String(amount),
    toolName: "refund",
    input: JSON.stringify({ amount }),
  }));
  const usage = { inputTokens: {}, outputTokens: {} };
  const doGenerate = { content, finishReason: { unified: "tool-calls" }, usage, warnings: [] };
  const result = await gated(generateText)({ model: new MockLanguageModelV4({ doGenerate }), tools, prompt: "Go." });
  const { error } = result.content.find(({ type }) => type === "tool-error");
  return Response.json({ ran, told: error.message, name: new RuleError("").name });
}
