// Times one decision from Node, beside cedar-wasm, on the rules of ../decide.py.

import { crc32 } from "node:zlib";
import cedar from "@cedar-policy/cedar-wasm/nodejs";
import { Gate } from "../../bindings-node/dist/index.mjs";
import { microseconds } from "./timing.js";

const CURRENCIES = ["USD", "EUR", "MXN", "GBP", "JPY"];
const CALLS = 2000;
const WARMING_CALLS = 50_000;
const inputSchema = {
  properties: { amount: { type: "integer" }, currency: { type: "string" } },
  required: ["amount", "currency"],
};

const grants = (tool) => CURRENCIES.slice(0, 4).map((currency, n) => [currency, 200 * (n + 1) - (crc32(tool) % 100)]);

function withCedargate(tools) {
  const sentences = tools.flatMap((tool) => [
    ...grants(tool).map(
      ([currency, limit]) =>
        `Agents with role support may call ${tool} when currency is "${currency}" and amount is at most ${limit}.`,
    ),
    `No agent may call ${tool} when amount is under 10.`,
  ]);
  const catalog = tools.map((name) => ({ name, inputSchema }));
  const session = Gate.fromRules(sentences.join("\n"), catalog).session("bench", { id: "desk-1", roles: ["support"] });
  return (tool, args) => session.check(tool, args).allowed;
}

function withWasm(tools, isSliced) {
  const policies = (tool) => {
    const scope = `action == Action::"${tool}", resource`;
    const permit = ([currency, limit]) =>
      `permit (principal in Role::"support", ${scope})
       when { context.currency == "${currency}" && context.amount <= ${limit} };`;
    return [...grants(tool).map(permit), `forbid (principal, ${scope}) when { context.amount < 10 };`];
  };
  // Parsed sets share one table in the process.
  const all = `all ${tools.length}`;
  for (const [id, covered] of isSliced ? tools.map((tool) => [tool, [tool]]) : [[all, tools]]) {
    cedar.preparsePolicySet(id, { staticPolicies: covered.flatMap(policies).join("\n") });
  }
  const principal = { type: "Agent", id: "desk-1" };
  const resource = { type: "Server", id: "local" };
  const entities = [{ uid: principal, attrs: {}, parents: [{ type: "Role", id: "support" }] }];
  return (tool, context) => {
    const action = { type: "Action", id: tool };
    const request = { principal, action, resource, context, entities, preparsedPolicySetId: isSliced ? tool : all };
    return cedar.statefulIsAuthorized(request).response.decision === "allow";
  };
}

/** `firstRound` is the time that the calls take while the gate has kept none of Cedar's answers. */
function worksFor(rules) {
  const tools = Array.from({ length: rules / 5 }, (_, n) => `tool_${n}`);
  // Steps that share no factor with the lengths, so that tools, amounts and currencies all vary.
  const callAt = (n) => [
    tools[(n * 7) % tools.length],
    { amount: (n * 37) % 797, currency: CURRENCIES[(n * 3 + (n >> 3)) % CURRENCIES.length] },
  ];
  const calls = Array.from({ length: CALLS }, (_, n) => callAt(n));
  const deciders = [withCedargate(tools), withWasm(tools, false), withWasm(tools, true)];
  const works = deciders.map((decide) => () => calls.map(([tool, args]) => decide(tool, args)));
  const started = performance.now();
  const ours = works[0]();
  const firstRound = (performance.now() - started) * 1e3;
  for (let n = CALLS; n < CALLS + WARMING_CALLS; n++) deciders[0](...callAt(n));
  const theirs = works.slice(1).map((work) => work());
  if ([works[0](), ...theirs].some((each) => `${each}` !== `${ours}`))
    throw new Error(`the deciders disagree at ${rules} rules`);
  if (new Set(ours).size < 2) throw new Error("every call got the same verdict");
  return { works, firstRound };
}

const sizes = [worksFor(10), worksFor(1000)];
const times = await microseconds(sizes.flatMap(({ works }) => works));
const [few, many] = sizes.map(({ firstRound }, n) => {
  const [ours, ...theirs] = times.slice(3 * n, 3 * n + 3);
  return [ours, firstRound, ...theirs].map((took) => took / CALLS);
});
const names = [
  "cedargate",
  "cedargate, first 2,000 calls",
  "cedar-wasm, pre-parsed",
  "cedar-wasm, pre-parsed and sliced by tool",
];
console.log(`cedar-wasm ${cedar.getCedarVersion()}, Node ${process.version}. All verdicts agree.\n`);
console.log("| µs a decision | 10 rules | 1,000 rules | Growth |\n|---|--:|--:|--:|");
names.forEach((name, n) => {
  console.log(`| ${name} | ${few[n].toFixed(1)} | ${many[n].toFixed(1)} | ${(many[n] / few[n]).toFixed(2)}x |`);
});
