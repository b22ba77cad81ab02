// Runs every `js` block of the docs, in the real frameworks with scripted models. tests/docs runs the other blocks.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Gate } from "cedargate";
import { z } from "zod";
import { LIMIT, needsNode, refundTools, root, scratchFolder, agent as user } from "./common.js";
import { Script } from "./frameworks/script.js";

// No test reaches the network, whatever the environment asks for.
for (const name of Object.keys(process.env)) if (/^(LANGSMITH|LANGCHAIN|OTEL)_/.test(name)) delete process.env[name];

const AsyncFunction = (async () => {}).constructor;
const rules = `${LIMIT}\nAgents with role support may call refund with approval when amount is between 501 and 1,000.`;
const [name, description, schema] = ["refund", "Refund an amount", z.object({ amount: z.number() })];

/** A model that refunds 120, then 9,000, which is denied, then 900, which needs approval. `ran` has what ran. */
async function desk(framework, amounts = [120, 9000, 900]) {
  const ran = [];
  const execute = async ({ amount }) => `Refund ${ran.push(amount)}`;
  const script = new Script().load(amounts.map((amount) => [[name, { invoice: "i1", amount }]]));
  const { scripted } = await import(`./frameworks/${framework}.js`);
  return { ran, execute, script, model: scripted(script) };
}

/** For each page, a function that sets its scene, runs its blocks and asserts what came of them. */
const READERS = {
  async "docs/node.md"(run) {
    const { ran, execute, script, model } = await desk("ai", [120, 9000]);
    const { gate, tools } = await run("withGate(", { model });
    assert.equal(script.told[0].text, "Refunded 120.");
    assert.match(script.told[1].text, /at most 500/);

    const { gated } = await run("gate.wrap(", { gate, tools });
    const refund = (amount) => gated.refund.execute({ invoice: "i1", amount }, { context: { user, chatId: "c" } });
    assert.equal(await refund(120), "Refunded 120.");
    await assert.rejects(refund(9000), /at most 500/);

    const { told } = await run("session.check(", { args: { invoice: "i1", amount: 30 }, refund: execute });
    assert.deepEqual([told, ran], ["Refund 1", [30]]);
  },

  async "docs/checks.md"(run) {
    const rules = "Any agent may call get_invoice. Any agent may call refund when the call passes check was_paid.";
    const { gate } = await run("reads:", { rules, tools: join(root, "tests/catalogs/support.json") });
    const session = gate.session("s", user);
    const refund = (amount) => session.check("refund", { invoice_id: "i1", amount, currency: "USD" });
    assert.match(refund(50).reason, /Look the invoice up first/);
    session.record(session.check("get_invoice", { invoice_id: "i1" }), { payments: [20, 30] });
    assert.match(refund(60).reason, /Only 50 was paid/);
    assert.ok(refund(50).allowed);

    const medical = `${LIMIT}\nClass medical is "health".\nNo agent may call refund when invoice_id is classified as medical.`;
    const fetch = async (_, { body }) => Response.json(JSON.parse(body).text === "surgery" ? ["medical"] : []);
    const classified = (await run("classifier:", { rules: medical, fetch, endpoint: "" })).gate.session("s", user);
    const verdict = async (invoice_id) =>
      (await classified.checkAsync(name, { invoice_id, amount: 1, currency: "USD" })).verdict;
    assert.deepEqual([await verdict("surgery"), await verdict("books")], ["deny", "allow"]);
  },

  async "docs/prose.md"(run, t) {
    const path = join(scratchFolder(t), "handbook.md");
    writeFileSync(path, "Support can refund up to 500.");
    const names = await run("translateAsync", {
      meta: { url: pathToFileURL(path) },
      tools: refundTools,
      model: () => LIMIT,
    });
    assert.deepEqual([names.rules.includes(LIMIT), names.passages[0].status], [true, "translated"]);
  },

  async "docs/hooks.md"(run, t) {
    process.env.HOME = scratchFolder(t);
    delete process.env.XDG_STATE_HOME;
    const { options } = await run("gateHooks", { project: scratchFolder(t) });
    const call = { session_id: "s", tool_name: "Bash", tool_input: { command: "git push --force" } };
    const answer = await options.hooks.PreToolUse[0].hooks[0]({ ...call, hook_event_name: "PreToolUse" });
    assert.equal(answer.hookSpecificOutput.permissionDecision, "deny");
  },

  async "docs/mcp-servers.md"(run) {
    const { desk, withClient } = await import("./frameworks/gated-servers.js");
    const ran = [];
    const { gatedServer } = await run("gateServer(", { buildServer: () => desk("2", ran) });
    const authInfo = { token: "t", clientId: "app", scopes: [], extra: { sub: "bo", roles: ["support"] } };
    await withClient(gatedServer, { protocol: "newest", authInfo }, async (client) => {
      for (const amount of [120, 9000]) await client.callTool({ name, arguments: { amount } });
    });
    assert.deepEqual(ran, [120]);
  },

  async "docs/node/ai.md"(run) {
    const { generateText, tool } = await import("ai");
    const { ran, execute, script, model } = await desk("ai");
    script.load([[120, 9000, 900].map((amount) => [name, { amount }])]);
    const tools = { refund: tool({ inputSchema: schema, execute }) };
    const { result } = await run("withGate(", { generateText, model, tools });
    assert.deepEqual(ran, [120]);
    const request = result.content.find(({ type }) => type === "tool-approval-request");
    await run("approvalId", { request, messages: [{ role: "user", content: "Go." }] });
    assert.deepEqual(ran, [120, 900]);
  },

  async "docs/node/langchain.md"(run) {
    const { AIMessage, createAgent, tool } = await import("langchain");
    const { Command, MemorySaver } = await import("@langchain/langgraph");
    const { ToolNode } = await import("@langchain/langgraph/prebuilt");
    const { ran, execute, script, model } = await desk("langchain", [120, 9000]);
    const tools = [tool(execute, { name, description, schema })];
    const saving = (options) => createAgent({ ...options, checkpointer: new MemorySaver() });
    await run("gateMiddleware(", { createAgent: saving, model, tools, messages: "Go.", thread_id: "t" });
    assert.deepEqual(ran, [120]);

    script.load([[[name, { amount: 900 }]]]);
    const config = { context: { user }, configurable: { thread_id: "t" } };
    await run("__interrupt__", { Command, config, input: { messages: "More." } });
    assert.deepEqual(ran, [120, 900]);

    const { node } = await run("ToolNode", { ToolNode, principal: user });
    const tool_calls = [9000, 30].map((amount) => ({ id: `${amount}`, name, args: { amount } }));
    await node.invoke([new AIMessage({ content: "", tool_calls })]);
    assert.deepEqual(ran, [120, 900, 30]);
  },

  async "docs/node/openai-agents.md"(run) {
    const sdk = await import("@openai/agents");
    const { ran, execute, model } = await desk("openai-agents");
    const tools = [sdk.tool({ name, description, parameters: schema, execute })];
    await run("withGate(", { run: sdk.run, agent: new sdk.Agent({ name: "desk", model, tools }) });
    assert.deepEqual(ran, [120]);
    await run("interruptions");
    assert.deepEqual(ran, [120, 900]);
  },

  async "docs/node/strands.md"(run) {
    const { Agent, InterruptResponseContent, tool } = await import("@strands-agents/sdk");
    const { ran, execute, script, model } = await desk("strands", [120, 9000]);
    const tools = [tool({ name, description, inputSchema: schema, callback: execute })];
    await run("GateIntervention(", { Agent, model, tools });
    assert.deepEqual(ran, [120]);
    script.load([[[name, { amount: 900 }]]]);
    await run("interrupts", { InterruptResponseContent, invocationState: { user } });
    assert.deepEqual(ran, [120, 900]);
  },

  async "docs/node/mastra.md"(run) {
    const { RequestContext } = await import("@mastra/core/request-context");
    const { createTool } = await import("@mastra/core/tools");
    const { agentOf } = await import("./frameworks/mastra.js");
    const { ran, execute, script } = await desk("mastra");
    const tools = { refund: createTool({ id: name, description, inputSchema: schema, execute }) };
    await run("gateAgent(", { RequestContext, agent: agentOf(script, { tools }) });
    assert.deepEqual(ran, [120]);
    await run("suspendPayload");
    assert.deepEqual(ran, [120, 900]);
  },

  async "docs/node/adk.md"(run) {
    const { FunctionTool, getFunctionCalls, InMemoryRunner, LlmAgent } = await import("@google/adk");
    const { ran, execute, model } = await desk("adk");
    const tools = [new FunctionTool({ name, description, parameters: schema, execute })];
    const agent = new LlmAgent({ name: "desk", model, tools });
    const { runner } = await run("GatePlugin(", { InMemoryRunner, agent, users: new Map([["u", user]]) });
    const [key, calls] = [{ userId: "u", sessionId: "s" }, []];
    await runner.sessionService.createSession({ appName: runner.appName, ...key });
    for await (const event of runner.runAsync({ ...key, newMessage: { role: "user", parts: [{ text: "Go." }] } }))
      calls.push(...getFunctionCalls(event));
    assert.deepEqual(ran, [120]);
    await run("confirmed", { ...key, request: calls.at(-1), show() {} });
    assert.deepEqual(ran, [120, 900]);
  },
};

/** Runs a module's code among `names`, and adds to them the constants that it declares. */
async function evaluate(code, names) {
  const body = code
    .replace(/^import (.*) from (".*");$/gm, "const $1 = await load($2);")
    .replaceAll("import.meta", "meta");
  const declared = [...body.matchAll(/^const (.*?) =/gm)].flatMap(([, pattern]) => pattern.match(/\w+/g));
  const program = new AsyncFunction("load", ...Object.keys(names), `{${body}\nreturn { ${declared} };}`);
  return Object.assign(names, await program((specifier) => import(specifier), ...Object.values(names)));
}

const within = (folder) => readdirSync(join(root, folder), { recursive: true }).map((path) => join(folder, path));
const pages = [...readdirSync(root), ...within("docs"), ...within("skills")].filter((path) => path.endsWith(".md"));

for (const page of new Set([...pages, ...Object.keys(READERS)])) {
  const text = readFileSync(join(root, page), "utf8");
  const left = new Set([...text.matchAll(/^ *(```+|~~~+)js\n(.*?)^ *\1$/gms)].map(([, , code]) => code));
  if (left.size === 0 && !READERS[page]) continue;

  test(`every js block of ${page} is run`, { skip: needsNode(22) }, async (t) => {
    const names = { Gate, rules, user, prompt: "Go." };
    // A block is named by words that it alone holds, and sees the names of the blocks before it.
    const run = (words, given) => {
      const found = [...left].filter((code) => code.includes(words));
      assert.equal(found.length, 1, `${found.length} blocks hold \`${words}\``);
      left.delete(found[0]);
      return evaluate(found[0], Object.assign(names, given));
    };
    await READERS[page]?.(run, t);
    assert.deepEqual([...left], [], "nothing runs these blocks: add a reader");
  });
}
