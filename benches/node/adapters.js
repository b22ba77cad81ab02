// What each adapter adds to a call. It runs the conformance suite's agents, with and without a gate.

import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { Gate } from "../../bindings-node/dist/index.mjs";
import { Script } from "../../bindings-node/tests/frameworks/script.js";
import { microseconds } from "./timing.js";

const { z } = createRequire(new URL("../../bindings-node/tests/", import.meta.url))("zod");

// A trace would be sent to a server, and be timed with the call.
for (const name of Object.keys(process.env)) if (/^(LANGSMITH|LANGCHAIN|OTEL)_/.test(name)) delete process.env[name];

const CALLS = 4;
const RUNS = 25;
const rules = "Any agent may call any tool. The total of amount in calls to refund is limited to 100 per session.";
const turns = Array.from({ length: CALLS }, (_, amount) => [["refund", { amount }]]);

async function workFor(name, isGated) {
  const { build } = await import(`../../bindings-node/tests/frameworks/${name}.js`);
  const [script, ran, gates] = [new Script(), [], []];
  const refund = async ({ amount }) => ran.push(amount) && "Refunded.";
  const run = await build({
    script,
    tools: [{ name: "refund", schema: z.object({ amount: z.number() }), run: refund }],
    gate: (catalog) => {
      if (isGated) gates.push(Gate.fromRules(rules, catalog));
      return gates[0];
    },
    gates: () => gates,
    options: (hostOf) => ({ principal: { id: "desk-1" }, session: (context) => hostOf(context).chat }),
  });
  return async () => {
    ran.length = 0;
    for (let count = 0; count < RUNS; count++) {
      script.load(turns);
      await run({ prompt: "Go.", earlier: [], host: { chat: randomUUID() } });
    }
    if (ran.length !== RUNS * CALLS) throw new Error(`${name} ran ${ran.length} calls of ${RUNS * CALLS}`);
  };
}

console.log("\n| µs a turn of one call | No gate | Gated | Added |\n|---|--:|--:|--:|");
for (const name of ["ai", "langchain", "openai-agents", "strands", "adk", "functions"]) {
  const works = [await workFor(name, false), await workFor(name, true)];
  const [bare, gated] = (await microseconds(works)).map((took) => Math.round(took / RUNS / CALLS));
  console.log(`| ${name} | ${bare} | ${gated} | ${gated - bare} |`);
}
