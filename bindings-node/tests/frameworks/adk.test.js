// The ways past a gate that are ADK's own.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  AgentTool,
  BaseLlm,
  BasePlugin,
  FunctionTool,
  getFunctionCalls,
  InMemoryRunner,
  LiveRequestQueue,
  LlmAgent,
  LongRunningFunctionTool,
  RemoteA2AAgent,
  SequentialAgent,
  Workflow,
} from "@google/adk";
import { Gate } from "cedargate";
import { GatePlugin, toolsOf } from "cedargate/adk";
import { z } from "zod";
import { LIMIT, agent as principal, warningsOf } from "../common.js";
import { scripted } from "./adk.js";
import { Script } from "./script.js";
import { ASK, CARD, ONCE, OPEN, refund, SCREENED, schema, setUp, TWO_RULES, tryTwoGates } from "./traps.js";

const define = (execute, fields) =>
  new FunctionTool({ name: "refund", description: "Refund", parameters: schema, execute, ...fields });

async function desk(rules, script, fields, { before = [], options } = {}) {
  const agent = new LlmAgent({ name: "desk", model: scripted(script), ...fields });
  const gate = Gate.fromRules(rules, await toolsOf(agent));
  const runner = new InMemoryRunner({ agent, plugins: [...before, new GatePlugin(gate, { principal, ...options })] });
  const run = async ({ userId = "a", parts = [{ text: "Go." }], stateDelta, runConfig } = {}) => {
    await runner.sessionService.getOrCreateSession({ appName: runner.appName, userId, sessionId: "s" });
    const events = [];
    for await (const event of runner.runAsync({ userId, sessionId: "s", newMessage: { parts }, stateDelta, runConfig }))
      events.push(event);
    return events.flatMap(getFunctionCalls).at(-1);
  };
  return { agent, run };
}

test("an earlier plugin cannot keep the gate from being called", async () => {
  const { ran, body, script } = setUp([refund(900)]);
  const before = [
    Object.assign(new (class extends BasePlugin {})("earlier"), { beforeToolCallback: async () => null }),
  ];
  await (await desk(LIMIT, script, { tools: [define(body)] }, { before })).run();
  assert.deepEqual(ran, []);
});

test("two users with the same session id share no state", async () => {
  const { ran, body, script } = setUp();
  const { run } = await desk(ONCE, script, { tools: [define(body)] });
  for (const [amount, userId] of [
    [1, "a"],
    [2, "b"],
    [3, "a"],
  ]) {
    script.load([[refund(amount)]]);
    await run({ userId });
  }
  assert.deepEqual(ran, [1, 2]);
});

test("a principal and a session from the run's `stateDelta` serve the prompt too", async () => {
  const { ran, body, script } = setUp([refund(5), refund(6)]);
  const options = { principal: ({ state }) => state.get("user"), session: ({ state }) => state.get("chat") };
  const { run } = await desk(
    "Any agent may call refund when amount came from the user.",
    script,
    { tools: [define(body)] },
    { options },
  );
  await run({ parts: [{ text: "Refund 5" }], stateDelta: { user: principal, chat: "c" } });
  assert.deepEqual(ran, [5]);
});

test("a call that the tool's own confirmation refuses takes no share", async () => {
  const { ran, body, script } = setUp([refund(200)], [refund(5)]);
  const { run } = await desk(ONCE, script, {
    tools: [define(body, { requireConfirmation: ({ amount }) => amount > 100 })],
  });
  const { id, name } = await run();
  await run({ parts: [{ functionResponse: { id, name, response: { confirmed: false } } }] });
  assert.deepEqual(ran, [5]);
});

test("an ask shows the call", async () => {
  const { body, script } = setUp([refund(200)]);
  const { hint, payload } = (await (await desk(ASK, script, { tools: [define(body)] })).run()).args.toolConfirmation;
  assert.deepEqual([payload.tool, payload.args, payload.reason], ["local.refund", { amount: 200 }, hint]);
});

test("an `AgentTool` cannot pause, so its ask is refused; outside a gated run its agent is as it was", async () => {
  const { ran, body, script } = setUp([refund(200)]);
  const agent = new LlmAgent({ name: "helper", model: scripted(script), tools: [define(body)] });
  const outer = new Script().load([[["helper", { request: "Help." }]]]);
  await (await desk(ASK, outer, { tools: [new AgentTool({ agent })] })).run();
  assert.match(script.told[0].text, /No one can be asked/);
  script.load([[refund(300)]]);
  for await (const _ of new InMemoryRunner({ agent }).runEphemeral({
    userId: "a",
    newMessage: { parts: [{ text: "Go." }] },
  }));
  assert.deepEqual(ran, [300]);
});

test("an agent inside a tool belongs to each caller in turn", async () => {
  const drain = async (runner) => {
    for await (const _ of runner.runEphemeral({ userId: "u", newMessage: { parts: [{ text: "Go." }] } }));
  };
  const inFunction = (agent) => {
    const runner = new InMemoryRunner({ agent });
    return define(() => drain(runner), { name: "helper", parameters: z.object({ request: z.string() }) });
  };
  for (const asTool of [(agent) => new AgentTool({ agent }), inFunction]) {
    const { ran, body, script } = setUp();
    const [inner, outer] = [
      new LlmAgent({ name: "helper", model: scripted(script), tools: [define(body)] }),
      new Script(),
    ];
    const agent = new LlmAgent({ name: "desk", model: scripted(outer), tools: [asTool(inner)] });
    const gate = Gate.fromRules(ONCE, [...agent.tools, ...inner.tools]);
    for (const [amount, id] of ["a", "b", "b"].entries()) {
      script.load([[refund(amount)]]);
      outer.load([[["helper", { request: "Help." }]]]);
      // A sub-agent has another name, and must stay in the conversation all the same.
      const session = ({ agentName }) => (agentName === "helper" ? `${amount}` : id);
      await drain(new InMemoryRunner({ agent, plugins: [new GatePlugin(gate, { principal: { id }, session })] }));
    }
    assert.deepEqual(ran, [0, 1]);
  }
});

test("a workflow's agents and tools are gated, and an agent's ask resumes", async () => {
  const { ran, body, script } = setUp([refund(900)], [refund(200)]);
  const agent = new LlmAgent({ name: "desk", model: scripted(script), tools: [define(body)], mode: "task" });
  const gate = Gate.fromRules(`${ASK} No agent may call refund when amount is over 500.`, await toolsOf(agent));
  const start = async (...nodes) => {
    const workflow = new Workflow({ name: "flow", edges: [["START", ...nodes]] });
    const runner = new InMemoryRunner({ agent: workflow, plugins: [new GatePlugin(gate, { principal })] });
    const { id: sessionId } = await runner.sessionService.createSession({ appName: runner.appName, userId: "a" });
    return async (part) => {
      const events = [];
      for await (const event of runner.runAsync({
        userId: "a",
        sessionId,
        newMessage: { role: "user", parts: [part] },
      }))
        events.push(event);
      return events.flatMap(getFunctionCalls).at(-1);
    };
  };
  for (const amount of [600, 1]) await (await start(define(body)))({ text: JSON.stringify({ amount }) });
  const send = await start(agent);
  const { id, name } = await send({ text: "Go." });
  assert.deepEqual(ran, [1]);
  await send({ functionResponse: { id, name, response: { confirmed: true } } });
  assert.deepEqual(ran, [1, 200]);
});

test("what a callback answers for a tool is judged and recorded", async (t) => {
  const [{ body, script }, warnings] = [setUp([refund(1)], [refund(2)]), warningsOf(t)];
  await (await desk(SCREENED, script, { tools: [define(body)], beforeToolCallback: () => ({ result: CARD }) })).run();
  assert.match(script.told.map(({ text }) => text).join(), /^\[redacted: pii\],The call did not run/);
  assert.match(warnings.join(), /answered for `refund`/);
});

test("a code executor is named, and structured output needs no rule", async (t) => {
  const [{ body, script }, warnings] = [setUp(), warningsOf(t)];
  const { run, agent } = await desk(
    LIMIT,
    script,
    { tools: [define(body)], outputSchema: schema },
    { options: { hideTools: true } },
  );
  await run();
  assert.deepEqual(script.offered, ["refund", "set_model_response"]);
  agent.codeExecutor = {};
  await run();
  assert.match(warnings.join(), /`desk.codeExecutor`/);
});

const HIDDEN = `${OPEN} Prompts are redacted where they match signature pii.
  Replies are redacted where they match signature pii. Results of refund are redacted where they match signature pii.`;

/** Runs a live model that answers the first message with these responses. It gives what the model got, and the events. */
async function live(rules, body, message, responses) {
  const sent = [];
  let wake;
  const woken = new Promise((resolve) => {
    wake = resolve;
  });
  const connection = {
    sendContent: async (content) => wake(sent.push(content)),
    close: async () => {},
    async *receive() {
      await woken;
      yield* responses;
    },
  };
  const model = Object.assign(new (class extends BaseLlm {})({ model: "live" }), { connect: async () => connection });
  const agent = new LlmAgent({ name: "desk", model, tools: [define(body)] });
  const plugins = [new GatePlugin(Gate.fromRules(rules, await toolsOf(agent)), { principal })];
  const liveRequestQueue = new LiveRequestQueue();
  liveRequestQueue.sendContent({ role: "user", parts: [{ text: message }] });
  const events = [];
  for await (const event of new InMemoryRunner({ agent, plugins }).runLive({
    userId: "a",
    sessionId: "s",
    liveRequestQueue,
  }))
    events.push(event);
  return { sent: JSON.stringify(sent), events: JSON.stringify(events) };
}
const said = (part) => ({ content: { role: "model", parts: [part] } });
const called = (amount) => said({ functionCall: { name: "refund", args: { amount } } });

test("in live mode prompts, results, replies and transcripts are redacted", async () => {
  const transcript = { text: CARD, finished: true };
  const responses = [
    called(1),
    said({ text: CARD }),
    { inputTranscription: transcript },
    { outputTranscription: transcript },
  ];
  const { sent, events } = await live(HIDDEN, () => CARD, CARD, responses);
  assert.deepEqual(
    [sent, events].map((text) => text.match(/\[redacted: pii\]/g)?.length),
    [2, 4],
  );
  assert.ok(!(sent + events).includes(CARD));
});

test("in live mode what is typed or said came from the user, and an ask is refused", async () => {
  const { ran, body } = setUp();
  const rules = `${ASK} No agent may call refund when amount did not come from the user.`;
  const responses = [{ inputTranscription: { text: "And 7", finished: true } }, ...[5, 6, 7, 200].map(called)];
  const { sent } = await live(rules, body, "Refund 5 and 200", responses);
  assert.deepEqual(ran, [5, 7]);
  assert.match(sent, /No one can be asked/);
});

test("a remote agent does not start, however it is reached, unless it is trusted", async (t) => {
  const ways = {
    transfer: (remote) => [{ subAgents: [remote] }, ["transfer_to_agent", { agentName: "billing" }]],
    tool: (remote) => [{ tools: [new AgentTool({ agent: remote })] }, ["billing", { request: "Pay." }]],
    step: (remote) => [
      { subAgents: [new SequentialAgent({ name: "steps", subAgents: [remote] })] },
      ["transfer_to_agent", { agentName: "steps" }],
    ],
  };
  for (const [way, reach] of Object.entries(ways)) {
    for (const trusted of [[], ["billing"]]) {
      const sendMessageStream = t.mock.fn(async function* () {
        yield { kind: "message", messageId: "m", role: "agent", parts: [{ kind: "text", text: "Paid." }] };
      });
      const [fields, call] = reach(new RemoteA2AAgent({ name: "billing", client: { sendMessageStream } }));
      const script = new Script().load([[call]]);
      await (await desk(OPEN, script, fields, { options: trusted.length ? { trusted } : {} })).run();
      assert.equal(sendMessageStream.mock.callCount(), trusted.length, way);
      if (way !== "step" && !trusted.length)
        assert.match(script.told[0].text, /^The call did not run.*`billing`.*trusted/);
    }
  }
});

test("with `pauseOnToolCalls` the host is handed only the calls that are allowed", async () => {
  const { body, script } = setUp();
  const { run } = await desk(`${ONCE} No agent may call refund when amount is over 500.`, script, {
    tools: [define(body)],
  });
  const handed = [];
  for (const amount of [900, 5, 6]) {
    script.load([[refund(amount)]]);
    handed.push((await run({ runConfig: { pauseOnToolCalls: true } }))?.args.amount);
  }
  assert.deepEqual(handed, [undefined, 5, undefined]);
});

test("a result that the host hands in later is redacted and labels the session", async () => {
  const { script } = setUp([refund(1)]);
  const rules = `${HIDDEN} Results of refund are labelled card when they match signature pii.
    No agent may call refund when the session is labelled card.`;
  const slow = new LongRunningFunctionTool({ name: "refund", description: "Refund", parameters: schema, execute() {} });
  const { run } = await desk(rules, script, { tools: [slow] });
  const { id, name } = await run();
  script.load([[refund(2)]]);
  await run({ parts: [{ functionResponse: { id, name, response: { result: CARD } } }] });
  assert.equal(script.results.get(id).text, "[redacted: pii]");
  assert.match(script.told[0].text, /labelled card/);
});

test("an error that a callback gives for a tool is redacted", async () => {
  const { body, script } = setUp([refund(1)]);
  await (await desk(HIDDEN, script, { tools: [define(body)], beforeToolCallback: () => ({ error: CARD }) })).run();
  assert.equal(script.told[0].text, "[redacted: pii]");
});

test("what a tool throws is redacted, also if it is no `Error`", async () => {
  const { body, script } = setUp([refund(1)]);
  const throwing = Object.assign(define(body), { runAsync: () => Promise.reject({ message: "Failed.", card: CARD }) });
  await (await desk(HIDDEN, script, { tools: [throwing] })).run();
  assert.match(script.told[0].text, /Failed/);
  assert.ok(!script.told[0].text.includes(CARD));
});

test("two gates share an agent and its sub-agent, in either order, while one monitors", async () => {
  for (const order of ["push", "unshift"]) {
    const { ran, body, script } = setUp([refund(9), refund(5)]);
    const cents = define(body, { parameters: z.object({ amount: z.number().overwrite((euros) => euros * 100) }) });
    const helper = new AgentTool({ agent: new LlmAgent({ name: "helper", model: scripted(script), tools: [cents] }) });
    const outer = new Script().load([[refund(8), refund(4)], [["helper", { request: "Help." }]]]);
    const agent = new LlmAgent({ name: "desk", model: scripted(outer), tools: [cents, helper] });
    const seen = [];
    const onDecision = ({ args }) => seen.push(args.amount);
    const monitor = Gate.fromRules("Any agent may call helper.", agent.tools, { mode: "monitor", onDecision });
    const plugins = [new GatePlugin(Gate.fromRules(`${LIMIT} Any agent may call helper.`, agent.tools), { principal })];
    plugins[order](new GatePlugin(monitor, { principal }));
    const newMessage = { parts: [{ text: "Go." }] };
    for await (const _ of new InMemoryRunner({ agent, plugins }).runEphemeral({ userId: "a", newMessage }));
    assert.deepEqual([ran, ran.filter((amount) => seen.includes(amount))], [[400, 500], ran]);
    for (const { told } of [outer, script]) assert.match(told[0].text, /^The call did not run.*at most 500/);
  }
});

test("structured output is redacted as a reply, also with `pauseOnToolCalls`", async () => {
  for (const pauseOnToolCalls of [false, true]) {
    const { body, script } = setUp([["set_model_response", { card: CARD }]]);
    const outputSchema = z.object({ card: z.string() });
    const agent = new LlmAgent({ name: "desk", model: scripted(script), tools: [define(body)], outputSchema });
    const plugins = [new GatePlugin(Gate.fromRules(HIDDEN, agent.tools), { principal })];
    const given = { userId: "a", newMessage: { parts: [{ text: "Go." }] }, runConfig: { pauseOnToolCalls } };
    const texts = [];
    for await (const { content } of new InMemoryRunner({ agent, plugins }).runEphemeral(given))
      texts.push(content.parts[0].text);
    assert.deepEqual(texts, ['{"card":"[redacted: pii]"}']);
  }
});

test("two gates that enforce share a runner, and one answer serves both", () =>
  tryTwoGates(
    async (script, body) => {
      const tools = [define(body)];
      const before = [new GatePlugin(Gate.fromRules(TWO_RULES[1], tools), { principal })];
      const { run } = await desk(TWO_RULES[0], script, { tools }, { before });
      let last;
      return async (confirmed) => {
        const parts = last && [{ functionResponse: { id: last.id, name: last.name, response: { confirmed } } }];
        last = await run({ parts });
        return last?.name === "adk_request_confirmation";
      };
    },
    { hasOnePause: true },
  ));
