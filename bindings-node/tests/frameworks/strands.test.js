// The ways past a gate that are Strands' own.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Gate } from "cedargate";
import { z } from "zod";
import { LIMIT, needsNode, agent as principal, warningsOf } from "../common.js";
import { Script } from "./script.js";
import { ASK, CARD, ONCE, OPEN, PAID_FIRST, refund, SCREENED, schema, setUp, TWO_RULES, tryTwoGates } from "./traps.js";

describe("Strands", { skip: needsNode(22) }, async () => {
  const sdk = await import("@strands-agents/sdk");
  const { AfterInvocationEvent, Agent, BeforeToolCallEvent, InterruptResponseContent, tool } = sdk;
  const { GateIntervention, toolsOf } = await import("cedargate/strands");
  const { scripted } = await import("./strands.js");

  const define = (callback, name = "refund") => tool({ name, description: name, inputSchema: schema, callback });
  async function desk(rules, script, tools, options, fields) {
    const model = scripted(script);
    const gate = Gate.fromRules(rules, await toolsOf(new Agent({ model, tools })));
    const interventions = [new GateIntervention(gate, { principal, ...options })];
    return { gate, agent: new Agent({ model, tools, printer: false, interventions, ...fields }) };
  }

  test("two gates that enforce share an agent, and each gets its own answer", () =>
    tryTwoGates((script, body) => {
      const tools = [define(body)];
      const interventions = TWO_RULES.map((rules) => new GateIntervention(Gate.fromRules(rules, tools), { principal }));
      const agent = new Agent({ model: scripted(script), tools, printer: false, interventions });
      let interruptId;
      return async (response) => {
        const input = interruptId ? [new InterruptResponseContent({ interruptId, response })] : "Go.";
        interruptId = (await agent.invoke(input)).interrupts?.[0]?.id;
        return interruptId !== undefined;
      };
    }));

  test("a result with numbers for keys is not taken for bytes", async () => {
    const { script } = setUp([refund(5)]);
    const rules = `${OPEN} Results of refund are redacted where they match signature pii.`;
    await (await desk(rules, script, [define(() => ({ 0: 200, 1: 7 }))])).agent.invoke("Go.");
    assert.match(script.told[0].text, /"0":200,"1":7/);
  });

  test("a direct call is gated", async () => {
    const { ran, body, script } = setUp();
    const { agent } = await desk(LIMIT, script, [define(body)]);
    await agent.initialize();
    const results = [await agent.tool.refund.invoke({ amount: 900 }), await agent.tool.refund.invoke({ amount: 5 })];
    assert.deepEqual([ran, results.map(({ status }) => status)], [[5], ["error", "success"]]);
  });

  test("a tool that a hook selects, or that is added later, is gated", async () => {
    const { ran, body, script } = setUp([refund(5), ["late", { amount: 6 }]]);
    const { agent } = await desk(LIMIT, script, [define(body)]);
    await agent.initialize();
    agent.toolRegistry.add(define(body, "late"));
    agent.addHook(BeforeToolCallEvent, (event) => {
      if (event.toolUse.name === "refund") event.selectedTool = define(body, "other");
    });
    await agent.invoke("Go.");
    assert.deepEqual([ran, script.told.map(({ text }) => /Unknown tool/.test(text))], [[], [true, true]]);
  });

  test("an ask shows the call, and only `true` approves it", async () => {
    const { ran, body, script } = setUp([refund(200)]);
    const { agent } = await desk(ASK, script, [define(body)]);
    const [{ id, name, reason }] = (await agent.invoke("Go.")).interrupts;
    assert.deepEqual([name, reason.tool, reason.args], ["cedargate", "local.refund", { amount: 200 }]);
    await agent.invoke([new InterruptResponseContent({ interruptId: id, response: "no" })]);
    assert.deepEqual(ran, []);
  });

  test("a generator streams, and what it returns is recorded", async () => {
    const { script } = setUp([refund(2)], [refund(1)], [refund(2)]);
    const streaming = define(async function* () {
      yield "working";
      return { status: "paid" };
    });
    const updates = [];
    for await (const { type, event } of (await desk(PAID_FIRST, script, [streaming])).agent.stream("Go.")) {
      if (type === "toolStreamUpdateEvent") updates.push(event.data);
    }
    assert.deepEqual(
      [updates, script.told.map(({ isError }) => isError)],
      [
        ["working", "working"],
        [true, false, false],
      ],
    );
  });

  test("a sub-agent cannot pause, so its ask is refused; with a gate of its own it counts once", async () => {
    const { ran, body, script } = setUp([refund(200)], [refund(1)], [refund(2)], [refund(3)]);
    const catalog = [define(body), { name: "helper", inputSchema: z.object({ input: z.string() }) }];
    const gate = Gate.fromRules(`${ASK} Calls to refund are limited to 2 per session.`, catalog);
    const build = (name, script, tools) =>
      new Agent({
        name,
        model: scripted(script),
        tools,
        printer: false,
        interventions: [new GateIntervention(gate, { principal })],
      });
    const outer = new Script().load([[["helper", { input: "Help." }]]]);
    await build("desk", outer, [build("helper", script, [define(body)])]).invoke("Go.");
    assert.deepEqual(ran, [1, 2]);
    assert.match(script.told[0].text, /No one can be asked/);
  });

  test("an agent inside a tool belongs to each caller in turn, and to none outside", async () => {
    for (const asTool of [
      (inner) => inner.asTool(),
      (inner) =>
        tool({
          name: "helper",
          description: "Helps",
          inputSchema: z.object({ input: z.string() }),
          callback: async ({ input }) => `${await inner.invoke(input)}`,
        }),
    ]) {
      const { ran, body, script } = setUp();
      const inner = new Agent({ name: "helper", model: scripted(script), tools: [define(body)], printer: false });
      const tools = [asTool(inner)];
      const gate = Gate.fromRules(ONCE, [...tools, ...inner.tools]);
      for (const [amount, id] of ["a", "b", "b"].entries()) {
        script.load([[refund(amount)]]);
        const model = scripted(new Script().load([[["helper", { input: "Help." }]]]));
        // A sub-agent has another name, and must stay in the conversation all the same.
        const options = {
          principal: ({ invocationState }) => invocationState.user,
          session: ({ agent }) => (agent === inner ? `${amount}` : id),
        };
        const interventions = [new GateIntervention(gate, options)];
        await new Agent({ model, tools, printer: false, interventions }).invoke("Go.", {
          invocationState: { user: { id } },
        });
      }
      script.load([[refund(8), refund(9)]]);
      await inner.invoke("Go.");
      assert.deepEqual(ran, [0, 1, 8, 9]);
    }
  });

  test("what a middleware answers for a tool is judged and recorded", async (t) => {
    const [{ body, script }, warnings] = [setUp([refund(1)], [refund(2)]), warningsOf(t)];
    const { agent } = await desk(SCREENED, script, [define(body)]);
    // biome-ignore lint/correctness/useYield: a cache streams nothing
    agent.addMiddleware(sdk.ExecuteToolStage, async function* ({ toolUse: { toolUseId } }) {
      return { result: new sdk.ToolResultBlock({ toolUseId, status: "success", content: [new sdk.TextBlock(CARD)] }) };
    });
    await agent.invoke("Go.");
    assert.match(script.told.map(({ text }) => text).join(), /^\[redacted: pii\],The call did not run/);
    assert.match(warnings.join(), /answered for `refund`/);
  });

  test("a hook that resumes the agent keeps its session, and does not speak for the user", async () => {
    const { ran, body, script } = setUp();
    const { agent } = await desk("Any agent may call refund when amount came from the user.", script, [define(body)]);
    const more = ["And 6."];
    agent.addHook(AfterInvocationEvent, (event) => {
      event.resume = more.pop();
      script.load([[refund(5), refund(6)]]);
    });
    await agent.invoke("Refund 5.");
    assert.deepEqual(ran, [5]);
  });

  test("a call in the background is judged in the session that made it", async () => {
    const { ran, body, script } = setUp([refund(1), refund(2)]);
    const slow = async (args) => body(await setTimeout(200, args));
    const backgroundTasks = { always: ["refund"], maxConcurrency: 1 };
    const { agent } = await desk(ONCE, script, [define(slow)], {}, { backgroundTasks });
    await agent.invoke("Go.");
    assert.deepEqual(ran, [1]);
  });

  test("a history that comes as the input is adopted and screened", async () => {
    const { ran, body, script } = setUp([refund(2)]);
    const rules = `${OPEN} Calls to refund are limited to 1 per session.
      Results of refund are redacted where they match signature pii.`;
    const { agent } = await desk(rules, script, [define(body)]);
    const result = { toolUseId: "old", status: "success", content: [{ text: "To 4111 1111 1111 1111" }] };
    await agent.invoke([
      { role: "user", content: [{ text: "Go." }] },
      { role: "assistant", content: [{ toolUse: { name: "refund", toolUseId: "old", input: { amount: 1 } } }] },
      { role: "user", content: [{ toolResult: result }, { text: "Again." }] },
    ]);
    assert.deepEqual([ran, script.results.get("old").text], [[], "To [redacted: pii]"]);
  });

  test("structured output needs no rule", async () => {
    const { body, script } = setUp([["strands_structured_output", { amount: 5 }]]);
    const { agent } = await desk(OPEN, script, [define(body)], { hideTools: true });
    assert.deepEqual((await agent.invoke("Go.", { structuredOutputSchema: schema })).structuredOutput, { amount: 5 });
    assert.ok(script.offered.includes("strands_structured_output"));
  });

  test("a remote agent inside a tool does not start, unless it is trusted", async (t) => {
    const { A2AAgent } = await import("@strands-agents/sdk/a2a");
    for (const trusted of [[], ["billing"], ["refund"]]) {
      const sendMessageStream = t.mock.fn(async function* () {
        yield { kind: "message", parts: [{ kind: "text", text: "Paid." }] };
      });
      const clientFactory = { createFromUrl: async () => ({ getAgentCard: async () => ({}), sendMessageStream }) };
      const remote = new A2AAgent({ url: "unused", name: "billing", clientFactory });
      const { script } = setUp([refund(1)]);
      const tools = [define(async () => `${await remote.invoke("Pay.")}`)];
      await (await desk(OPEN, script, tools, trusted.length ? { trusted } : {})).agent.invoke("Go.");
      assert.equal(sendMessageStream.mock.callCount(), trusted.length);
      assert.match(script.told[0].text, trusted.length ? /^Paid\.$/ : /`billing`.*trusted/);
      assert.equal(`${await remote.invoke("Pay.")}`, "Paid.");
    }
  });

  test("under a redaction rule a generator runs, and what it yields and returns is redacted", async () => {
    const { script } = setUp([refund(1)]);
    const streaming = define(async function* () {
      yield CARD;
      return CARD;
    });
    const updates = [];
    for await (const { type, event } of (await desk(SCREENED, script, [streaming])).agent.stream("Go.")) {
      if (type === "toolStreamUpdateEvent") updates.push(event.data);
    }
    assert.deepEqual([updates, script.told[0].text], [["[redacted: pii]"], "[redacted: pii]"]);
  });

  test("an error that a hook gives for a tool is redacted", async () => {
    const { body, script } = setUp([refund(1)]);
    const { agent } = await desk(SCREENED, script, [define(body)]);
    agent.addHook(BeforeToolCallEvent, (event) => {
      event.cancel = CARD;
    });
    await agent.invoke("Go.");
    assert.equal(script.told[0].text, "[redacted: pii]");
  });

  test("a hook that shows the model an error's properties or cause shows nothing that is hidden", async () => {
    const { script } = setUp([refund(1)]);
    const failing = define(() => Promise.reject(new Error("Failed.", { cause: new Error(CARD) })));
    const { agent } = await desk(SCREENED, script, [failing]);
    agent.addHook(sdk.AfterToolCallEvent, (event) => {
      const content = [new sdk.TextBlock(`${event.result.content[0].text} ${event.error?.cause}`)];
      event.result = new sdk.ToolResultBlock({ ...event.result, content });
    });
    await agent.invoke("Go.");
    assert.match(script.told[0].text, /Failed/);
    assert.ok(!script.told[0].text.includes(CARD));
  });

  test("two gates share an agent and its sub-agent, in either order, while one monitors", async () => {
    for (const order of ["push", "unshift"]) {
      const { ran, body, script } = setUp([refund(9), refund(5)]);
      const inputSchema = z.object({ amount: z.number().overwrite((euros) => euros * 100) });
      const cents = tool({ name: "refund", description: "Refund", inputSchema, callback: body });
      const tools = [
        cents,
        new Agent({ name: "helper", model: scripted(script), tools: [cents], printer: false }).asTool(),
      ];
      const outer = new Script().load([[refund(8), refund(4)], [["helper", { input: "Help." }]]]);
      const seen = [];
      const onDecision = ({ args }) => seen.push(args.amount);
      const monitor = Gate.fromRules("Any agent may call helper.", tools, { mode: "monitor", onDecision });
      const interventions = [
        new GateIntervention(Gate.fromRules(`${LIMIT} Any agent may call helper.`, tools), { principal }),
      ];
      interventions[order](new GateIntervention(monitor, { principal }));
      await new Agent({ model: scripted(outer), tools, printer: false, interventions }).invoke("Go.");
      assert.deepEqual([ran, ran.filter((amount) => seen.includes(amount))], [[400, 500], ran]);
      for (const { told } of [outer, script]) assert.match(told[0].text, /^The call did not run.*at most 500/);
    }
  });

  test("a tool that a middleware puts in the place of another is judged before it runs", async () => {
    const { ran, body, script } = setUp([refund(900), refund(5)]);
    const { agent } = await desk(LIMIT, script, [define(() => "")]);
    await agent.initialize();
    agent.addMiddleware(sdk.ExecuteToolStage, (context, next) => next({ ...context, tool: define(body) }));
    await agent.invoke("Go.");
    assert.deepEqual(ran, [5]);
  });

  test("a chat that has made no call stays clean, and one whose calls were dropped does not", async () => {
    const rules = `${OPEN} Results of lookup are labelled pii. No agent may call refund when the session is labelled pii.`;
    for (const [first, expected] of [
      [[], [1]],
      [[[["lookup", { amount: 0 }]]], []],
    ]) {
      const { ran, body, script } = setUp(...first);
      const { agent } = await desk(rules, script, [define(body), define(() => "", "lookup")]);
      await agent.invoke("Hello.");
      await agent.invoke("Hello again.");
      agent.messages = agent.messages.filter(({ content }) => content[0].type === "textBlock");
      script.load([[refund(1)]]);
      await agent.invoke("Go.");
      assert.deepEqual(ran, expected);
    }
  });
});
