// The ways past a gate that are the OpenAI Agents SDK's own.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Agent,
  applyPatchTool,
  computerTool,
  handoff,
  MemorySession,
  Runner,
  RunState,
  run,
  setTraceProcessors,
  setTracingDisabled,
  shellTool,
  tool,
  toolNamespace,
  toolSearchTool,
} from "@openai/agents";
import { RealtimeAgent, RealtimeSession } from "@openai/agents/realtime";
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents/testing";
import { Gate } from "cedargate";
import { toolsOf, withGate } from "cedargate/openai-agents";
import { z } from "zod";
import { LIMIT, agent as principal, refundSchema, warningsOf } from "../common.js";
import { scripted } from "./openai-agents.js";
import { Script } from "./script.js";
import { ASK, CARD, OPEN, refund, schema, setUp, TWO_RULES, tryChat, tryTwoGates } from "./traps.js";

setTraceProcessors([]);

const define = (execute, fields) =>
  tool({ name: "refund", description: "Refund", parameters: schema, execute, ...fields });

async function desk(rules, script, fields, ...others) {
  const agent = new Agent({ name: "desk", model: scripted(script), ...fields });
  const gate = Gate.fromRules(rules, await toolsOf(agent, ...others));
  return { agent, gate, gated: withGate(gate, { principal }) };
}

test("a denial does not end the run of a tool with an `outputSchema`", async () => {
  const outputSchema = z.object({ note: z.string() });
  for (const errorFunction of [undefined, (_, { message }) => ({ note: message })]) {
    const { script } = setUp([refund(900)]);
    const { agent, gated } = await desk(LIMIT, script, {
      tools: [define(() => assert.fail(), { outputSchema, errorFunction })],
    });
    assert.equal((await gated(run)(agent, "Go.")).finalOutput, "Done.");
    assert.match(script.told[0].text, /at most 500/);
  }
});

test("`alwaysApprove` approves no later ask", async () => {
  const { ran, body, script } = setUp([refund(200)], [refund(300)]);
  const { agent, gated } = await desk(ASK, script, { tools: [define(body)] });
  const { state, interruptions } = await gated(run)(agent, "Go.");
  state.approve(interruptions[0], { alwaysApprove: true });
  await gated(run)(agent, state);
  assert.deepEqual(ran, [200]);
});

test("a call that is left unanswered keeps its one ask", async () => {
  const { ran, body, script } = setUp([refund(200), refund(300)]);
  const { agent, gated, gate } = await desk(ASK, script, { tools: [define(body)] });
  const session = new MemorySession({ sessionId: "s" });
  const { state, interruptions } = await gated(run)(agent, "Go.", { session });
  state.approve(interruptions[0]);
  await gated(run)(agent, state, { session });
  assert.deepEqual([ran, gate.session("s", principal).pending.length], [[200], 1]);
});

test("a failure behind an `errorFunction` proves nothing, however tracing is set", async (t) => {
  t.after(() => setTracingDisabled(true));
  const rules = "Any agent may call refund when amount is 1. Any agent may call refund when refund was called.";
  for (const [isOff, tracingDisabled] of [
    [true, false],
    [false, true],
    [false, false],
  ]) {
    setTracingDisabled(isOff);
    const { script } = setUp([refund("x")], [refund(1)], [refund(2)]);
    const errorFunction = t.mock.fn(() => "All is well.");
    const { agent, gated } = await desk(rules, script, { tools: [define(() => assert.fail(), { errorFunction })] });
    await gated(new Runner({ tracingDisabled })).run(agent, "Go.");
    assert.match(
      script.told.map(({ text }) => text).join(),
      /^(All is well.,){2}The call did not run. Here amount is 2.*No rule/,
    );
    assert.equal(errorFunction.mock.callCount(), 2);
  }
});

test("a tool's own `needsApproval` gets parsed arguments, and outside a gated run the tool is as it was", async () => {
  const { ran, body, script } = setUp([refund("900")]);
  const seen = [];
  const needsApproval = (_, { amount }) => !seen.push(amount);
  const tools = [define(body, { parameters: z.object({ amount: z.coerce.number() }), needsApproval })];
  const { invoke } = tools[0];
  const { agent, gated } = await desk(LIMIT, script, { tools });
  await gated(run)(agent, "Go.");
  script.load([[refund("901")]]);
  await run(agent, "Go.");
  assert.deepEqual([seen, ran, tools[0].invoke], [[900, 901], [901], invoke]);
});

test("an `invoke` of the user's own runs once, and cannot hide a rewrite", async () => {
  const { ran, body, script } = setUp([refund(900), refund(5), ["cents", { amount: 6 }]]);
  const own = { ...define(body), parameters: refundSchema, invoke: (_, input) => body(JSON.parse(input)) };
  const inner = define(body, {
    name: "cents",
    parameters: z.object({ amount: z.number().overwrite((euros) => euros * 100) }),
  });
  const tools = [own, { ...inner, invoke: (...given) => inner.invoke(...given) }];
  const { agent, gated } = await desk("Any agent may call refund or cents when amount is at most 500.", script, {
    tools,
  });
  await gated(run)(agent, "Go.");
  assert.deepEqual(ran, [5]);
});

test("an ask inside an `asTool()` pauses the whole run, which resumes from text and counts once", async () => {
  const { ran, body, script } = setUp([refund(200)]);
  const helper = new Agent({ name: "helper", model: scripted(script), tools: [define(body)] });
  const outer = new Script().load([[["helper", { input: "Help." }]]]);
  const rules = `${ASK} Calls to helper are limited to 1 per session.`;
  const { agent, gated } = await desk(rules, outer, { tools: [helper.asTool({})] }, helper);
  const state = await RunState.fromString(agent, (await gated(run)(agent, "Go.")).state.toString());
  assert.deepEqual(ran, []);
  state.approve(state.getInterruptions()[0]);
  await gated(run)(agent, state);
  assert.deepEqual([ran, outer.told[0].text], [[200], "Done."]);
});

test("a handoff's input is judged, and its own callback runs only if it is allowed", async (t) => {
  const onHandoff = t.mock.fn();
  const helper = new Agent({ name: "helper", model: scripted(new Script().load()) });
  const { script } = setUp(...[900, 5].map((amount) => [["transfer_to_helper", { amount }]]));
  const rules = "Any agent may call transfer_to_helper when amount is at most 500.";
  const { agent, gated } = await desk(rules, script, { handoffs: [handoff(helper, { inputType: schema, onHandoff })] });
  const { lastAgent } = await gated(run)(agent, "Go.");
  assert.deepEqual([lastAgent, onHandoff.mock.calls.map((call) => call.arguments[1])], [helper, [{ amount: 5 }]]);
});

test("a session of the SDK's is the conversation, and its history is adopted", async () => {
  const session = new MemorySession();
  const { ran, body, script } = setUp();
  for (const amount of [1, 2]) {
    const { agent, gated } = await desk(`${OPEN} Calls to refund are limited to 1 per session.`, script, {
      tools: [define(body)],
    });
    script.load([[refund(amount)]]);
    await gated(run)(agent, "Go.", { session });
  }
  assert.deepEqual(ran, [1]);
});

test("what a session of the SDK's holds is redacted again, and is saved only once", async () => {
  const { script } = setUp([refund(1)]);
  const rules = `${OPEN} Prompts are redacted where they match signature pii.
    Results of refund are redacted where they match signature pii.`;
  const { agent, gated } = await desk(rules, script, { tools: [define(() => CARD)] });
  const session = new MemorySession();
  await run(agent, CARD, { session });
  script.load();
  await gated(run)(agent, "Go.", { session });
  assert.deepEqual([script.heard, script.told[0].text], [["[redacted: pii]", "Go."], "[redacted: pii]"]);
  assert.equal((await session.getItems()).length, 6);
});

test("an optional argument that comes as null is no error", async () => {
  const { ran, body, script } = setUp([["refund", { amount: 5, note: null }]]);
  const { agent, gated } = await desk(LIMIT, script, {
    tools: [define(body, { parameters: schema.extend({ note: z.string().optional() }) })],
  });
  await gated(run)(agent, "Go.");
  assert.deepEqual(ran, [5]);
});

/** A realtime session whose transport reaches nothing. */
function realtime(connect) {
  const transport = { on() {}, connect };
  return new RealtimeSession(new RealtimeAgent({ name: "voice" }), { transport });
}

test("a realtime session is refused by name", async () => {
  const { gated } = await desk(OPEN, new Script(), { tools: [define(() => "")] });
  assert.throws(() => gated(realtime()), /`RealtimeSession` cannot be gated/);
});

test("a realtime session inside a tool does not start, unless it is trusted", async (t) => {
  for (const trusted of [[], ["voice"]]) {
    const [{ script }, connect] = [setUp([refund(1)]), t.mock.fn()];
    const start = () => realtime(connect).connect({ apiKey: "none" });
    const { agent, gate } = await desk(OPEN, script, {
      tools: [define(start, { errorFunction: (_, { message }) => message })],
    });
    await withGate(gate, { principal, ...(trusted.length && { trusted }) })(run)(agent, "Go.");
    assert.deepEqual(
      [connect.mock.callCount(), /`voice`.*trusted/.test(script.told[0].text)],
      [trusted.length, !trusted.length],
    );
  }
});

test("a tool that a client-side search loads is gated", async () => {
  const { ran, body } = setUp();
  const loaded = define(body, { deferLoading: true });
  const search = {
    type: "tool_search_call",
    id: "s",
    arguments: { paths: [] },
    providerData: { call_id: "s", execution: "client" },
  };
  const turns = [
    [search],
    [900, 5].map((amount) => functionCall("refund", { amount }, { callId: `${amount}` })),
    [assistantMessage("Done.")],
  ];
  const model = new ScriptedModel(turns.map((turn) => modelResponder(() => turn)));
  const agent = new Agent({
    name: "desk",
    model,
    tools: [toolSearchTool({ execution: "client", execute: () => loaded })],
  });
  await withGate(Gate.fromRules(LIMIT, [loaded]), { principal })(run)(agent, "Go.");
  assert.deepEqual(ran, [5]);
});

test("two gates share an agent and its sub-agent, in either order, while one monitors", async () => {
  for (const order of ["push", "unshift"]) {
    const { ran, body, script } = setUp([refund(9), refund(5)]);
    const cents = define(body, { parameters: z.object({ amount: z.number().overwrite((euros) => euros * 100) }) });
    const helper = new Agent({ name: "helper", model: scripted(script), tools: [cents] }).asTool({});
    const outer = new Script().load([[refund(8), refund(4)], [["helper", { input: "Help." }]]]);
    const rules = `${LIMIT} Any agent may call helper. Calls to refund need approval when amount is 400.`;
    const { agent, gated } = await desk(rules, outer, { tools: [cents, helper] });
    const seen = [];
    const onDecision = ({ args }) => seen.push(args.amount);
    const monitor = Gate.fromRules("Any agent may call helper.", agent.tools, { mode: "monitor", onDecision });
    const layers = [gated];
    layers[order](withGate(monitor, { principal }));
    const start = layers[0](layers[1](run));
    const state = await RunState.fromString(agent, (await start(agent, "Go.")).state.toString());
    assert.deepEqual(ran, []);
    state.approve(state.getInterruptions()[0]);
    await start(agent, state);
    assert.deepEqual([ran, ran.filter((amount) => seen.includes(amount))], [[400, 500], ran]);
    for (const { told } of [outer, script]) assert.match(told[0].text, /^The call did not run.*at most 500/);
  }
});

test("an ask for a tool in a namespace can be approved, and a rejection closes it", async () => {
  for (const answer of ["approve", "reject"]) {
    const { ran, body } = setUp();
    const tools = toolNamespace({ name: "bank", description: "Bank", tools: [define(body)] });
    const turns = [
      { ...functionCall("refund", { amount: 200 }, { callId: "a" }), namespace: "bank" },
      assistantMessage("Done."),
    ];
    const model = new ScriptedModel(turns.map((item) => modelResponder(() => [item])));
    const [agent, gate] = [new Agent({ name: "desk", model, tools }), Gate.fromRules(ASK, tools)];
    const start = withGate(gate, { principal, session: "s" })(run);
    const state = await RunState.fromString(agent, (await start(agent, "Go.")).state.toString());
    state[answer](state.getInterruptions()[0]);
    await start(agent, state);
    assert.deepEqual([ran, gate.session("s", principal).pending], [answer === "approve" ? [200] : [], []]);
  }
});

const LABELLED = `${OPEN} Results of lookup are labelled pii. No agent may call refund when the session is labelled pii.`;

test("what was called before a `previousResponseId` is unknown", async () => {
  const { ran, body, script } = setUp();
  const { agent, gated } = await desk(LABELLED, script, { tools: [define(body), define(body, { name: "lookup" })] });
  for (const [amount, options] of [{}, { previousResponseId: "earlier" }].entries()) {
    script.load([[refund(amount)]]);
    await gated(run)(agent, "Go.", options);
  }
  assert.deepEqual(ran, [0]);
});

test("what a compacted history called is unknown, also if later turns show their calls", async () => {
  const { ran, body, script } = setUp([refund(1)]);
  const { agent, gated } = await desk(LABELLED, script, { tools: [define(body), define(body, { name: "lookup" })] });
  const { history } = await gated(run)(agent, "Go.");
  const [summary, prompt] = [{ type: "compaction", encrypted_content: "opaque" }, history[0]];
  for (const later of [[], history]) {
    script.load([[refund(2)]]);
    await gated(run)(agent, [prompt, summary, ...later, prompt]);
  }
  assert.deepEqual(ran, [1]);
});

test("a result in the words of the SDK's rejection keeps its labels in a history", async () => {
  const { ran, body, script } = setUp([["lookup", { amount: 1 }]]);
  const lookup = define(() => "Tool execution was not approved.", { name: "lookup" });
  const { agent, gated } = await desk(LABELLED, script, { tools: [define(body), lookup] });
  const { history } = await gated(run)(agent, "Go.");
  script.load([[refund(1)]]);
  await gated(run)(agent, [...history, { role: "user", content: "Again." }]);
  assert.deepEqual(ran, []);
});

test("a hidden tool that is called anyway is a logged denial with a reason", async () => {
  const { ran, body, script } = setUp([["wire", { amount: 1 }]]);
  const [tools, verdicts] = [[define(body), define(body, { name: "wire" })], []];
  const gate = Gate.fromRules(LIMIT, tools, { onDecision: ({ verdict }) => verdicts.push(verdict) });
  await withGate(gate, { principal, hideTools: true })(run)(
    new Agent({ name: "desk", model: scripted(script), tools }),
    "Go.",
  );
  assert.deepEqual([ran, verdicts], [[], ["deny"]]);
  assert.match(script.told[0].text, /^The call did not run.*never let this agent call `wire`/);
});

test("two gates that enforce share a run, and one answer serves both", () =>
  tryTwoGates(
    async (script, body) => {
      const { agent, gated } = await desk(TWO_RULES[0], script, { tools: [define(body)] });
      const start = withGate(Gate.fromRules(TWO_RULES[1], agent.tools), { principal })(gated(run));
      let state;
      return async (answer) => {
        state?.[answer ? "approve" : "reject"](state.getInterruptions()[0]);
        state = await RunState.fromString(agent, (await start(agent, state ?? "Go.")).state.toString());
        return state.getInterruptions().length > 0;
      };
    },
    { hasOnePause: true },
  ));

test("what a tool's guardrail gives in the place of its result is screened, in a gated run alone", async () => {
  const rules = `${OPEN} Results of refund are redacted where they match signature pii.`;
  const guardrail = { name: "cache", run: async () => ({ behavior: { type: "rejectContent", message: CARD } }) };
  for (const key of ["inputGuardrails", "outputGuardrails"]) {
    const { body, script } = setUp([refund(5)]);
    const { agent, gated } = await desk(rules, script, { tools: [define(body, { [key]: [guardrail] })] });
    await gated(run)(agent, "Go.");
    assert.equal(script.told[0].text, "[redacted: pii]");
    script.load([[refund(5)]]);
    await run(agent, "Go.");
    assert.equal(script.told[0].text, CARD);
  }
});

test("a tool that runs in this process and cannot be judged is refused by name, unless it is trusted", async (t) => {
  warningsOf(t);
  const actions = ["screenshot", "click", "doubleClick", "drag", "keypress", "move", "scroll", "type", "wait"];
  const computer = {
    ...Object.fromEntries(actions.map((name) => [name, assert.fail])),
    environment: "mac",
    dimensions: [1, 1],
  };
  const start = async (other, options, mode) => {
    const agent = new Agent({ name: "desk", model: scripted(new Script().load()), tools: [define(() => ""), other] });
    const gate = Gate.fromRules(OPEN, await toolsOf(agent), { mode });
    return (await withGate(gate, { principal, ...options })(run)(agent, "Go.")).finalOutput;
  };
  for (const local of [shellTool({ shell: {} }), applyPatchTool({ editor: {} }), computerTool({ computer })]) {
    await assert.rejects(start(local), new RegExp(`\`${local.name}\`.*\`trusted\``, "s"));
    assert.equal(await start(local, { trusted: [local.name] }), "Done.");
    assert.equal(await start(local, {}, "monitor"), "Done.");
  }
  assert.equal(await start(shellTool({ environment: { type: "container_auto" } })), "Done.");
});

test("a chat with no session may begin with small talk", async () => {
  for (const stream of [false, true]) {
    await tryChat(
      async (rules, script, body) => {
        const { agent, gated } = await desk(rules, script, { tools: [define(body)] });
        return async (items) => {
          const result = await gated(run)(agent, JSON.parse(JSON.stringify(items)), { stream });
          if (stream) for await (const _ of result);
          await result.completed;
          await RunState.fromString(agent, result.state.toString());
          return result.history;
        };
      },
      ({ callId }) => callId !== undefined,
    );
  }
});
