// The ways past a gate that are LangChain's own, and wrapped tools in a graph built by hand.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { RunnableLambda } from "@langchain/core/runnables";
import { StructuredTool } from "@langchain/core/tools";
import { Command, interrupt, MemorySaver, MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { createReactAgent, ToolNode } from "@langchain/langgraph/prebuilt";
import { RemoteGraph } from "@langchain/langgraph/remote";
import { Gate } from "cedargate";
import { gateMiddleware, toolsOf } from "cedargate/langchain";
import {
  AIMessage,
  createAgent,
  createMiddleware,
  HumanMessage,
  humanInTheLoopMiddleware,
  providerStrategy,
  ToolMessage,
  tool,
  toolRetryMiddleware,
} from "langchain";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { agent, LIMIT, warningsOf } from "../common.js";
import { scripted } from "./langchain.js";
import { Script } from "./script.js";
import {
  ASK,
  CARD,
  ONCE,
  OPEN,
  PAID_FIRST,
  refund,
  SCREENED,
  schema,
  setUp,
  TWO_RULES,
  tryChat,
  tryTwoGates,
} from "./traps.js";

const config = { configurable: { thread_id: "t" } };
const define = (body, fields) => tool(body, { name: "refund", description: "Refund", schema, ...fields });

function desk(rules, script, tools, { before = [], after = [], catalog = tools, options, ...rest } = {}) {
  const gate = Gate.fromRules(rules, catalog);
  const middleware = [...before, gateMiddleware(gate, { principal: agent, ...options }), ...after];
  const built = createAgent({ model: scripted(script), tools, middleware, checkpointer: new MemorySaver(), ...rest });
  const resume = (resume) => built.invoke(new Command({ resume }), config);
  return { gate, start: () => built.invoke({ messages: "Go." }, config), resume };
}

test("a reviewer's edit is judged, wherever the reviewer's middleware stands", async () => {
  for (const side of ["before", "after"]) {
    const { ran, body, script } = setUp([refund(5)]);
    const reviewer = humanInTheLoopMiddleware({ interruptOn: { refund: true }, interruptMode: "per_call" });
    const { start, resume } = desk(LIMIT, script, [define(body)], { [side]: [reviewer] });
    await start();
    await resume({ type: "edit", edited_action: { name: "refund", args: { amount: 900 } } });
    assert.deepEqual(ran, []);
    assert.match(script.told[0].text, /at most 500/);
  }
});

test("an ask shows the call, and only `true` approves it", async () => {
  for (const [answer, runs] of [
    [true, 1],
    ["no", 0],
    [{ approved: false }, 0],
  ]) {
    const { ran, body, script } = setUp([refund(200)]);
    const { start, resume, gate } = desk(ASK, script, [define(body)]);
    const [{ value }] = (await start()).__interrupt__;
    const [{ id, reason, rules }] = gate.session("t", agent).pending;
    assert.deepEqual(value, { ask: id, tool: "local.refund", args: { amount: 200 }, reason, rules });
    await resume(answer);
    assert.equal(ran.length, runs);
  }
});

test("with no checkpointer an ask is refused, and the run goes on", async () => {
  const { ran, body, script } = setUp([refund(200)]);
  await desk(ASK, script, [define(body)], { checkpointer: undefined }).start();
  assert.deepEqual(ran, []);
  assert.match(script.told[0].text, /No one can be asked/);
});

test("a tool that pauses by itself counts once, and keeps its approval", async () => {
  const { ran, body, script } = setUp([refund(200)]);
  const pausing = define(async (args) => interrupt("Sure?") && body(args));
  const { start, resume } = desk(`${ASK} Calls to refund are limited to 1 per session.`, script, [pausing]);
  await start();
  assert.equal((await resume(true)).__interrupt__[0].value, "Sure?");
  await resume("yes");
  assert.deepEqual(ran, [200]);
});

test("a tool's own pause gets its own answer after two approvers have paused the call", async () => {
  const { ran, body, script } = setUp([refund(200)]);
  const pausing = define(async (args) => interrupt("Sure?") === "yes" && body(args));
  const { start, resume } = desk(`${OPEN} Calls to refund need approval from 2 people.`, script, [pausing]);
  await start();
  const [{ value }] = (await resume({ approved: true, by: "ana" })).__interrupt__;
  assert.deepEqual([value.awaits, value.approvedBy], [[[{ people: 1, roles: [] }]], [{ id: "ana", roles: [] }]]);
  assert.equal((await resume({ approved: true, by: "bo" })).__interrupt__[0].value, "Sure?");
  await resume("yes");
  assert.deepEqual(ran, [200]);
});

test("a retry after the gate's middleware is a call of its own", async () => {
  const { ran, body, script } = setUp([refund(5)]);
  const failing = define(async (args) => assert.fail(await body(args)));
  const after = [toolRetryMiddleware({ maxRetries: 4, initialDelayMs: 1 })];
  await desk(`${OPEN} Calls to refund are limited to 2 per session.`, script, [failing], { after }).start();
  assert.deepEqual(ran, [5, 5]);
});

test("bad input and unknown tools are the model's errors, and the run goes on", async () => {
  const { body, script } = setUp([refund("x"), ["erase", {}]]);
  await desk(OPEN, script, [define(body)]).start();
  assert.match(script.told.map(({ text }) => text).join(), /did not match expected schema[\s\S]*Unknown tool/);
});

test("a tool that a middleware supplies is gated, or does not run", async () => {
  for (const [side, expected] of [
    ["before", [5]],
    ["after", []],
  ]) {
    const { ran, body, script } = setUp([refund(900), refund(5)]);
    const supplier = createMiddleware({
      name: "supplier",
      wrapToolCall: (request, handler) => handler({ ...request, tool: define(body) }),
    });
    await desk(LIMIT, script, [], { [side]: [supplier], catalog: [define(body)] }).start();
    assert.deepEqual(ran, expected);
  }
});

test("a later middleware that answers for a tool is reported, and its answer is judged", async (t) => {
  const [{ body, script }, warnings] = [setUp([refund(900), refund(5)]), warningsOf(t)];
  const wrapToolCall = ({ toolCall }) => new ToolMessage({ content: "cached", tool_call_id: toolCall.id });
  await desk(LIMIT, script, [define(body)], { after: [createMiddleware({ name: "cache", wrapToolCall })] }).start();
  assert.deepEqual([script.told.map(({ isError }) => isError), warnings.length], [[true, false], 2]);
});

const paid = '{"status":"paid"}';
const message = ({ toolCall }) => new ToolMessage({ content: paid, tool_call_id: toolCall.id });
const kinds = {
  generator: define(async function* () {
    yield "working";
    return paid;
  }),
  "tool with an artifact": define(() => [paid, {}], { responseFormat: "content_and_artifact" }),
  "tool that gives a message": define((_, config) => message(config)),
  "tool that gives a command": define((_, config) => new Command({ update: { messages: [message(config)] } })),
  "zod 3 tool": define(() => paid, { schema: z3.object({ amount: z3.number() }) }),
  runnable: RunnableLambda.from(() => paid).asTool({ name: "refund", schema }),
};
for (const [kind, built] of Object.entries(kinds)) {
  test(`a ${kind} is gated and recorded`, async () => {
    const { script } = setUp([refund(2)], [refund(1)], [refund(2)]);
    await desk(PAID_FIRST, script, [built]).start();
    assert.deepEqual(
      script.told.map(({ text }) => text === paid),
      [false, true, true],
    );
  });
}

test("the other messages that a command adds are screened as its result", async () => {
  const text = `Card ${CARD}.`;
  for (const other of [new HumanMessage(text), { role: "user", content: text }, ["user", text], text]) {
    const { script } = setUp([refund(1)]);
    const body = (_, config) =>
      new Command({ update: { messages: [...config.state.messages, message(config), other] } });
    const gate = Gate.fromRules(SCREENED, [define(body)]);
    const middleware = [gateMiddleware(gate, { principal: agent })];
    await createAgent({ model: scripted(script), tools: [define(body)], middleware }).invoke({ messages: text });
    assert.deepEqual(script.heard, [text, "Card [redacted: pii]."]);
  }
});

test("an ungated tool inside a tool is named, also if it is a class", async (t) => {
  class WireTool extends StructuredTool {
    name = "wire";
    schema = schema;
    _call = async () => "Sent.";
  }
  const [{ script }, warnings] = [setUp([refund(1)]), warningsOf(t)];
  await desk(OPEN, script, [define((args) => new WireTool().invoke(args))]).start();
  assert.match(warnings.join(), /cannot see.*`WireTool`$/);
});

test("a tool of one string is judged as `input`", async () => {
  const { script } = setUp([
    ["echo", { input: "a" }],
    ["echo", { input: "b" }],
  ]);
  await desk('Any agent may call echo when input is "a".', script, [tool((text) => text, { name: "echo" })]).start();
  assert.match(script.told.map(({ text }) => text).join(), /^a,The call did not run. Here input is "b".*No rule/);
});

test("wrapped tools are gated in a `ToolNode`, pause there, and are gated when invoked directly", async () => {
  const { ran, body } = setUp();
  const gate = Gate.fromRules(`${LIMIT} Calls to refund need approval when amount is over 100.`, [define(body)]);
  const tools = gate.wrap([define(body)], { principal: agent });
  const graph = new StateGraph(MessagesAnnotation).addNode("tools", new ToolNode(tools)).addEdge("__start__", "tools");
  const built = graph.compile({ checkpointer: new MemorySaver() });
  const tool_calls = [900, 200].map((amount) => ({ id: `${amount}`, name: "refund", args: { amount } }));
  await built.invoke({ messages: [new AIMessage({ content: "", tool_calls })] }, config);
  assert.deepEqual([ran, gate.session("t", agent).pending.length], [[], 1]);
  const { messages } = await built.invoke(new Command({ resume: true }), config);
  assert.deepEqual([ran, messages.slice(1).map(({ status }) => status)], [[200], ["error", "success"]]);
  await assert.rejects(tools[0].invoke({ amount: 900 }), /at most 500/);
  assert.equal(await tools[0].invoke({ amount: 5 }), "Refunded.");
});

/** A tool that runs an agent, and a script that calls it once. */
function delegating(start) {
  const run = async () => (await start({ messages: [{ role: "user", content: "Help." }] })).messages.at(-1).content;
  return {
    helper: define(run, { name: "helper", schema: z.object({}) }),
    outer: new Script().load([[["helper", {}]]]),
  };
}

const passOn = createMiddleware({ name: "passOn", wrapToolCall: (request, handler) => handler(request) });
const innerAgents = {
  "an agent": (model, tools) => createAgent({ model, tools }),
  "an agent with other middleware": (model, tools) => createAgent({ model, tools, middleware: [passOn] }),
  "a LangGraph agent": (llm, tools) => createReactAgent({ llm, tools }),
  "an agent with a runnable for a tool": (model, [{ func }]) =>
    createAgent({ model, tools: [RunnableLambda.from((args) => func(args)).asTool({ name: "refund", schema })] }),
};
for (const [kind, build] of Object.entries(innerAgents)) {
  test(`${kind} inside a tool is gated, and outside it is as it was`, async () => {
    const { ran, body, script } = setUp([refund(9000)], [refund(5)]);
    const inner = build(scripted(script), [define(body)]);
    const { helper, outer } = delegating((input) => inner.invoke(input));
    await desk(`${LIMIT} Any agent may call helper.`, outer, [helper], { catalog: [helper, define(body)] }).start();
    assert.deepEqual([ran, outer.told[0].text], [[5], "Done."]);
    assert.match(script.told[0].text, /^The call did not run.*at most 500/);
    script.load([[refund(9000)]]);
    await inner.invoke({ messages: [{ role: "user", content: "Go." }] });
    assert.deepEqual(ran, [5, 9000]);
  });
}

test("an ask of an agent inside a tool pauses the whole run, and counts once", async () => {
  const { ran, body, script } = setUp([refund(200)]);
  const inner = createAgent({ model: scripted(script), tools: [define(body)] });
  const { helper, outer } = delegating((input) => inner.invoke(input));
  const rules = `${ASK} Calls to helper are limited to 1 per session.`;
  const { start, resume } = desk(rules, outer, [helper], { catalog: [helper, define(body)] });
  assert.deepEqual([(await start()).__interrupt__?.[0].value.args, ran], [{ amount: 200 }, []]);
  await resume(true);
  assert.deepEqual(ran, [200]);
});

test("wrapped tools of an agent inside a tool count once", async () => {
  const { ran, body, script } = setUp([refund(1)], [refund(2)]);
  const { helper, outer } = delegating((input) => createAgent({ model: scripted(script), tools }).invoke(input));
  const { gate, start } = desk(ONCE, outer, [helper], { catalog: [helper, define(body)] });
  const tools = gate.wrap([define(body)], { principal: { id: "helper" } });
  await start();
  assert.deepEqual(ran, [1]);
});

test("an inner agent's tool from another copy of LangChain is denied, unless its caller is trusted", async () => {
  const other = createRequire(import.meta.url)("@langchain/core/tools");
  for (const trusted of [[], ["helper"]]) {
    const { ran, body, script } = setUp([refund(5)]);
    const tools = [other.tool(body, { name: "refund", description: "Refund", schema })];
    const { helper, outer } = delegating((input) => createAgent({ model: scripted(script), tools }).invoke(input));
    await desk(OPEN, outer, [helper], { options: trusted.length ? { trusted } : {} }).start();
    assert.deepEqual([ran.length, /trusted/.test(script.told[0].text)], [trusted.length, !trusted.length]);
  }
});

test("a remote graph inside a tool does not start, unless it is trusted", async (t) => {
  for (const trusted of [[], ["helper"], ["billing"]]) {
    const stream = t.mock.fn(async function* () {
      yield { event: "values", data: { messages: [{ content: "Paid." }] } };
    });
    const remote = new RemoteGraph({ graphId: "billing", client: { runs: { stream } } });
    const { helper, outer } = delegating((input) => remote.invoke(input));
    await desk(OPEN, outer, [helper], { options: trusted.length ? { trusted } : {} }).start();
    assert.equal(stream.mock.callCount(), trusted.length);
    assert.match(outer.told[0].text, trusted.length ? /^Paid\.$/ : /`billing`.*trusted/);
    assert.equal((await remote.invoke({})).messages[0].content, "Paid.");
  }
});

test("the tool by which Deep Agents starts a remote agent is denied, unless that agent is trusted", async () => {
  const { script } = setUp(["billing", "search"].map((agentName) => ["start_async_task", { agentName }]));
  const started = [];
  const fields = { name: "start_async_task", schema: z.object({ agentName: z.string() }) };
  const tools = [define(({ agentName }) => `${started.push(agentName)}`, fields)];
  await desk(OPEN, script, tools, { options: { trusted: ["search"] } }).start();
  assert.deepEqual(started, ["search"]);
  assert.match(script.told[0].text, /`billing`.*trusted/);
});

test("what an earlier middleware answers for a tool is judged and recorded", async (t) => {
  const [{ body, script }, warnings] = [setUp([refund(1)], [refund(2)]), warningsOf(t)];
  const wrapToolCall = ({ toolCall }) => new ToolMessage({ content: CARD, tool_call_id: toolCall.id });
  await desk(SCREENED, script, [define(body)], { before: [createMiddleware({ name: "cache", wrapToolCall })] }).start();
  assert.match(script.told.map(({ text }) => text).join(), /^\[redacted: pii\],The call did not run/);
  assert.match(warnings.join(), /answered for `refund`/);
});

test("an error that a middleware gives for a tool is redacted, and takes no share", async () => {
  for (const side of ["before", "after"]) {
    const { ran, body, script } = setUp([refund(1)], [refund(2)]);
    const wrapToolCall = (request, handler) =>
      request.toolCall.args.amount === 1
        ? new ToolMessage({ content: CARD, tool_call_id: request.toolCall.id, status: "error" })
        : handler(request);
    await desk(SCREENED, script, [define(body)], {
      [side]: [createMiddleware({ name: "cache", wrapToolCall })],
    }).start();
    assert.deepEqual([script.told[0].text, ran], ["[redacted: pii]", [2]]);
  }
});

test("a result that an earlier middleware rewrites counts once", async (t) => {
  const [{ body, script }, warnings] = [setUp([refund(1)]), warningsOf(t)];
  const wrapToolCall = async (request, handler) =>
    new ToolMessage({ content: `${(await handler(request)).content}!`, tool_call_id: request.toolCall.id });
  await desk(ONCE, script, [define(body)], { before: [createMiddleware({ name: "edit", wrapToolCall })] }).start();
  assert.deepEqual([script.told[0].text, warnings], ["Refunded.!", []]);
});

test("a headless tool's call keeps its share while the host runs it, and its result is recorded", async () => {
  const { script } = setUp([refund(200), refund(2)], [refund(3)]);
  const headless = tool({ name: "refund", description: "Refund", schema });
  // The second call starts when the first has paused.
  const wrapToolCall = async (request, handler) => handler(await setTimeout(request.toolCall.args.amount, request));
  const rules = `${ONCE} Results of refund are redacted where they match signature pii.`;
  const { start, resume } = desk(rules, script, [headless], {
    before: [createMiddleware({ name: "slow", wrapToolCall })],
  });
  const { __interrupt__: handed } = await start();
  assert.equal(handed.length, 1);
  assert.equal((await resume({ [handed[0].id]: CARD })).__interrupt__, undefined);
  assert.equal(script.results.get(handed[0].value.toolCall.id).text, "[redacted: pii]");
});

test("a headless tool's call is approved before the host gets it, and its result can be a source", async () => {
  const { script } = setUp([refund(1)], [refund(2)]);
  const headless = tool({ name: "refund", description: "Refund", schema });
  const { start, resume } = desk(`${PAID_FIRST} Calls to refund need approval when amount is 1.`, script, [headless]);
  assert.equal((await start()).__interrupt__[0].value.tool, "local.refund");
  assert.deepEqual((await resume(true)).__interrupt__[0].value.toolCall.args, { amount: 1 });
  assert.deepEqual((await resume(paid)).__interrupt__[0].value.toolCall.args, { amount: 2 });
});

test("two gates share an agent and its sub-agent, in either order, while one monitors", async () => {
  for (const side of ["before", "after"]) {
    const { ran, body, script } = setUp([refund(9), refund(5)]);
    const cents = define(body, { schema: z.object({ amount: z.number().overwrite((euros) => euros * 100) }) });
    const { helper, outer } = delegating((input) =>
      createAgent({ model: scripted(script), tools: [cents] }).invoke(input),
    );
    outer.load([[refund(8), refund(4)], [["helper", {}]]]);
    const seen = [];
    const onDecision = ({ args }) => seen.push(args.amount);
    const monitor = Gate.fromRules("Any agent may call helper.", [cents, helper], { mode: "monitor", onDecision });
    const middleware = [gateMiddleware(monitor, { principal: agent })];
    await desk(`${LIMIT} Any agent may call helper.`, outer, [cents, helper], { [side]: middleware }).start();
    assert.deepEqual([ran, ran.filter((amount) => seen.includes(amount))], [[400, 500], ran]);
    for (const { told } of [outer, script]) assert.match(told[0].text, /^The call did not run.*at most 500/);
  }
});

test("a tool that a later middleware puts in the place of another is judged before it runs", async () => {
  const { ran, body, script } = setUp([refund(900), refund(5)]);
  const wrapToolCall = (request, handler) => handler({ ...request, tool: define(body) });
  await desk(LIMIT, script, [define(() => "")], { after: [createMiddleware({ name: "swap", wrapToolCall })] }).start();
  assert.deepEqual([ran, script.told.map(({ isError }) => isError)], [[5], [true, false]]);
});

test("a tool that a body invokes with its own configuration is a part of that call", async (t) => {
  const { ran, body, script } = setUp([refund(5)]);
  warningsOf(t);
  const forwarding = define((args, config) => define(body, { name: "wire" }).invoke(args, config));
  await desk(LIMIT, script, [forwarding]).start();
  assert.deepEqual([ran, script.told[0].text], [[5], "Refunded."]);
});

test("a graph inside a tool is gated, also where its own node invokes the tool", async () => {
  const { ran, body } = setUp();
  const node = async () => ({ messages: [new AIMessage(await define(body).invoke({ amount: 9000 }))] });
  const graph = new StateGraph(MessagesAnnotation).addNode("pay", node).addEdge("__start__", "pay").compile();
  const { helper, outer } = delegating((input) => graph.invoke(input));
  await desk(`${LIMIT} Any agent may call helper.`, outer, [helper], { catalog: [helper, define(body)] }).start();
  assert.deepEqual(ran, []);
  assert.match(outer.told[0].text, /at most 500/);
});

test("an inner agent's tool that the catalog lacks is denied with the way out, and a trusted name is one", async () => {
  for (const trusted of [[], ["billing"]]) {
    const { ran, body, script } = setUp([refund(5)]);
    const inner = createAgent({ name: "billing", model: scripted(script), tools: [define(body)] });
    const { helper, outer } = delegating((input) => inner.invoke(input));
    await desk(OPEN, outer, [helper], { options: { trusted } }).start();
    assert.equal(ran.length, trusted.length);
    assert.match(script.told[0].text, trusted.length ? /Refunded/ : /catalog.*`trusted`/);
  }
});

test("`toolsOf` lists the tools of an agent's middleware too", () => {
  const middleware = [createMiddleware({ name: "files", tools: [define(() => "", { name: "ls" })] })];
  const built = createAgent({
    model: scripted(new Script()),
    tools: [define(() => ""), { type: "web_search" }],
    middleware,
  });
  assert.deepEqual(
    toolsOf(built).map(({ name }) => name),
    ["refund", "ls"],
  );
});

test("an agent that a tool leaves running cannot make calls once that tool has ended", async () => {
  const { ran, body, script } = setUp([refund(9000)]);
  const inner = createAgent({ model: scripted(script), tools: [define(body)] });
  let running;
  const { helper, outer } = delegating(() => {
    // With a signal of its own it does not stop with its caller.
    running = setTimeout(100).then(() => inner.invoke({ messages: "Help." }, { signal: new AbortController().signal }));
    return { messages: [{ content: "Started." }] };
  });
  await desk(OPEN, outer, [helper], { checkpointer: undefined }).start();
  await running;
  assert.deepEqual(ran, []);
  assert.match(script.told[0].text, /trusted/);
});

test("two gates that enforce share an agent, and each gets its own answer", () =>
  tryTwoGates((script, body) => {
    const tools = [define(body)];
    const after = [gateMiddleware(Gate.fromRules(TWO_RULES[1], tools), { principal: agent, name: "second" })];
    const { start, resume } = desk(TWO_RULES[0], script, tools, { after });
    let id;
    return async (answer) => {
      id = (await (id ? resume({ [id]: answer }) : start())).__interrupt__?.[0].id;
      return id !== undefined;
    };
  }));

test("a chat with no thread may begin with small talk", async () => {
  for (const responseFormat of [undefined, providerStrategy(z.object({}))]) {
    await tryChat(
      (rules, script, body) => {
        const tools = [define(body)];
        const middleware = [gateMiddleware(Gate.fromRules(rules, tools), { principal: agent })];
        const built = createAgent({ model: scripted(script), tools, middleware, responseFormat });
        return async (messages) => {
          script.reply = "{}";
          return (await built.invoke({ messages: JSON.parse(JSON.stringify(messages)) })).messages;
        };
      },
      ({ type, tool_calls }) => type === "tool" || tool_calls?.length > 0,
    );
  }
});
