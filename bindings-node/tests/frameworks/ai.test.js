// The ways past a gate that are the AI SDK's own.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as ai7 from "ai";
import {
  createAgentUIStream,
  generateText,
  readUIMessageStream,
  stepCountIs,
  streamText,
  ToolLoopAgent,
  tool,
} from "ai";
import * as ai6 from "ai6";
import { Gate } from "cedargate";
import { withGate } from "cedargate/ai";
import { agent, freshStore, LIMIT, runNode, warningsOf } from "../common.js";
import { scripted } from "./ai.js";
import {
  ASK,
  CARD,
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

function desk(rules, turns, own, gateOptions) {
  const { ran, body, script } = setUp(...turns);
  const tools = { refund: tool({ inputSchema: schema, execute: body, ...own }) };
  const gate = Gate.fromRules(rules, tools, gateOptions);
  const settings = { model: scripted(script), tools, stopWhen: stepCountIs(5) };
  return { ran, script, gate, settings, gated: withGate(gate, { principal: agent }) };
}

test("the user's `toolApproval` can deny or ask, and cannot approve for the gate", async () => {
  for (const shape of [(status) => () => status, (status) => ({ refund: status })]) {
    for (const [status, amount, asks, runs] of [
      ["approved", 200, 1, 0],
      ["not-applicable", 200, 1, 0],
      ["denied", 200, 0, 0],
      ["user-approval", 5, 1, 0],
      ["approved", 5, 0, 1],
    ]) {
      const { ran, settings, gated } = desk(ASK, [[refund(amount)]]);
      const generate = (given) => gated(generateText)({ ...settings, toolApproval: shape(status), ...given });
      const { content, responseMessages } = await generate({ prompt: "Go." });
      const requests = content.filter(({ type, isAutomatic }) => type === "tool-approval-request" && !isAutomatic);
      assert.deepEqual([requests.length, ran.length], [asks, runs]);
      for (const { approvalId } of requests) {
        const answer = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
        await generate({ messages: [...responseMessages, answer] });
        assert.deepEqual(ran, [amount]);
      }
    }
  }
});

test("an agent's `prepareCall` cannot drop the gate, and a refined input is judged", async () => {
  const { ran, settings, gated } = desk(LIMIT, [[refund(6), refund(5)]]);
  const experimental_refineToolInput = { refund: ({ amount }) => ({ amount: amount * 100 }) };
  const prepareCall = ({ prompt }) => ({ ...settings, prompt, experimental_refineToolInput });
  await gated(new ToolLoopAgent({ model: settings.model, prepareCall })).generate({ prompt: "Go." });
  assert.deepEqual(ran, [500]);
});

test("the user's own callbacks still run, and a model from `prepareStep` is screened too", async (t) => {
  const { script, settings, gate } = desk(LIMIT, []);
  const onEnd = t.mock.fn();
  const gated = withGate(gate, { principal: { id: "guest" }, hideTools: true });
  await gated(generateText)({ ...settings, prompt: "Go.", onEnd, prepareStep: () => ({ model: scripted(script) }) });
  await gated(new ToolLoopAgent({ ...settings, onEnd })).generate({ prompt: "Go." });
  assert.deepEqual([script.offered, onEnd.mock.callCount()], [[], 2]);
});

test("a streaming tool still streams, and its last value is recorded", async (t) => {
  async function* execute() {
    yield "working";
    yield { status: "paid" };
  }
  const { script, settings, gated } = desk(
    PAID_FIRST,
    [[refund(2)], [refund(1)], [refund(2)]],
    { execute },
    freshStore(t, "SQLite"),
  );
  const early = [];
  for await (const part of gated(streamText)({ ...settings, prompt: "Go." }).fullStream) {
    if (part.preliminary) early.push(part.output);
  }
  assert.deepEqual([early[0], script.told.map(({ isError }) => isError)], ["working", [true, false, false]]);
});

test("a tool that the SDK rebuilds, as in code mode, and the tools that it calls are gated", async () => {
  const { ran, body, script } = setUp([["code", {}]]);
  const bind = (inner) => ({
    ...code,
    execute: async (_, options) =>
      (await Promise.allSettled([900, 5].map((amount) => inner.refund.execute({ amount }, options)))).length,
  });
  const code = tool({
    inputSchema: schema.partial(),
    execute: () => assert.fail(),
    experimental_toolCaller: { type: "local", bind },
  });
  const tools = { code, refund: tool({ inputSchema: schema, execute: body }) };
  const gated = withGate(Gate.fromRules(`${LIMIT} Any agent may call code.`, tools), { principal: agent });
  await gated(generateText)({
    model: scripted(script),
    tools,
    experimental_toolCallers: { refund: ["code"] },
    prompt: "Go.",
  });
  assert.deepEqual(ran, [5]);
});

test("a run that fails ends its session", async () => {
  const sessions = [];
  const rules = `${LIMIT} Calls to refund are limited to 1 per session.`;
  const { settings, gated, gate } = desk(
    rules,
    [[refund(5)]],
    {},
    { onDecision: ({ session }) => sessions.push(session) },
  );
  const prepareStep = ({ stepNumber }) => assert.equal(stepNumber, 0);
  await assert.rejects(gated(generateText)({ ...settings, prepareStep, prompt: "Go." }), assert.AssertionError);
  assert.ok(gate.session(sessions[0], agent).peek(...refund(5)).allowed);
});

test("a history is classified once, and redacting it again changes nothing", async (t) => {
  const classifier = t.mock.fn(async () => []);
  const rules = `${ASK} Class rude is "insults". Prompts are withheld when they are classified as rude.
    Prompts are redacted where they match signature secret or pii.`;
  const { script, settings, gated } = desk(rules, [], {}, { classifier });
  const messages = [];
  for (const content of ["password: [redacted: secret], email: [redacted: pii]", "Two", "Three"]) {
    messages.push({ role: "user", content });
    messages.push(...(await gated(generateText)({ ...settings, messages })).responseMessages);
  }
  assert.deepEqual([classifier.mock.callCount(), script.heard[0]], [3, messages[0].content]);
});

test("an approval comes back through a chat UI's messages", async () => {
  const { ran, settings, gated } = desk(ASK, [[refund(200)]]);
  const turn = async (message) => {
    const uiMessages = [{ id: "1", role: "user", parts: [{ type: "text", text: "Go." }] }].concat(message ?? []);
    const stream = await createAgentUIStream({ agent: gated(new ToolLoopAgent(settings)), uiMessages });
    return JSON.parse(JSON.stringify((await Array.fromAsync(readUIMessageStream({ message, stream }))).at(-1)));
  };
  const message = await turn();
  const part = message.parts.find(({ state }) => state === "approval-requested");
  Object.assign(part, { state: "approval-responded", approval: { ...part.approval, approved: true } });
  for (const _ of [1, 2]) await turn(structuredClone(message));
  assert.deepEqual(ran, [200]);
});

test("a result in several parts keeps its form when it is redacted", async (t) => {
  const toModelOutput = () => ({ type: "content", value: [{ type: "text", text: CARD }] });
  const { settings, gated } = desk(SCREENED, [[refund(1)]], { toModelOutput });
  const { mock } = t.mock.method(settings.model, "doGenerate");
  await gated(generateText)({ ...settings, prompt: "Go." });
  const { type, value } = mock.calls[1].arguments[0].prompt.at(-1).content[0].output;
  assert.deepEqual([type, value[0].text], ["content", "[redacted: pii]"]);
});

test("a wrapped tool inside a gated call is asked about and counted once", async () => {
  const rules = `${ASK} Calls to refund are limited to 1 per session.`;
  const { ran, gate, settings } = desk(rules, [[refund(200)]]);
  const options = { principal: agent, session: "chat" };
  const tools = gate.wrap(settings.tools, options);
  const generate = (given) => withGate(gate, options)(generateText)({ ...settings, tools, ...given });
  const { content, responseMessages } = await generate({ prompt: "Go." });
  const { approvalId } = content.find(({ type }) => type === "tool-approval-request");
  const answer = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
  await generate({ messages: [...responseMessages, answer] });
  assert.deepEqual([ran, gate.session("chat", agent).pending], [[200], []]);
});

const user = (content) => ({ role: "user", content });
const requestIn = ({ content }) => content.find(({ type }) => type === "tool-approval-request");

/** The history with which a paused call resumes. */
function answered(result, approved) {
  const answer = { type: "tool-approval-response", approvalId: requestIn(result).approvalId, approved };
  return [user("Go."), ...(result.responseMessages ?? result.response.messages), { role: "tool", content: [answer] }];
}

test("an approval request has the gate's reason, beside the user's own", async () => {
  for (const [toolApproval, expected] of [
    [undefined, /over 100/],
    [() => undefined, /over 100/],
    [{ refund: { type: "user-approval", reason: "Mine." } }, /over 100.* Mine\.$/],
  ]) {
    const { settings, gated } = desk(ASK, [[refund(200)]]);
    assert.match(requestIn(await gated(generateText)({ ...settings, toolApproval, prompt: "Go." })).reason, expected);
  }
});

test("a tool's own `needsApproval` still gets its context", async () => {
  const { ran, settings, gated } = desk(LIMIT, [[refund(5)]], { needsApproval: (_, { context }) => context.asks });
  const result = await gated(generateText)({ ...settings, toolsContext: { refund: { asks: true } }, prompt: "Go." });
  assert.deepEqual([requestIn(result).isAutomatic, ran], [undefined, []]);
});

test("importing the adapter, and gating an agent, change nothing until a gated tool runs", () => {
  const program = `import { hasSubscribers } from "node:diagnostics_channel";
    import { Gate } from "cedargate";
    import { withGate } from "cedargate/ai";
    withGate(Gate.fromRules("${OPEN}", [{ name: "a", inputSchema: {} }]), { principal: { id: "a" } });
    console.log(hasSubscribers("tracing:ai:telemetry:start"), globalThis.AI_SDK_TELEMETRY_INTEGRATIONS);`;
  assert.equal(runNode(["--input-type=module", "-e", program]).stdout, "false undefined\n");
});

test("a version of the SDK that differs fails a self-test by name", async () => {
  const { testSdk } = await import("../../dist/adapters/ai/compat.js");
  testSdk(ai6);
  assert.throws(() => testSdk({ ...ai7, AI_SDK_TELEMETRY_TRACING_CHANNEL: "other" }), /self-test `ai:telemetry`/);
  assert.throws(() => testSdk({ ...ai7, toolSearch: () => ({}) }), /self-test `vercel.ai.toolSearch`/);
  const { ran, settings, gated } = desk(LIMIT, [[refund(900)]]);
  const changed = { settings, generate: (call) => generateText({ ...settings, ...call }) };
  await assert.rejects(gated(changed).generate({ prompt: "Go." }), /self-test `generate reads settings`/);
  assert.deepEqual(ran, []);
});

for (const [version, ai, specification] of [
  [7, ai7, "v4"],
  [6, ai6, "v3"],
]) {
  const settingsOf = (script, tools) => ({
    model: scripted(script, specification),
    tools,
    stopWhen: ai.stepCountIs(5),
  });
  const loops = {
    generateText: (wrap, settings) => wrap(ai.generateText)(settings),
    async streamText(wrap, settings) {
      const result = wrap(ai.streamText)(settings);
      await result.consumeStream();
      const keys = ["content", "steps", "response", "responseMessages"];
      return Object.fromEntries(await Promise.all(keys.map(async (key) => [key, await result[key]])));
    },
    ToolLoopAgent: (wrap, { prompt, messages, ...settings }) =>
      wrap(new ai.ToolLoopAgent(settings)).generate(messages ? { messages } : { prompt }),
  };
  const bare = (target) => target;

  function bank(rules, turns, own) {
    const { ran, body, script } = setUp(...turns);
    const tools = { refund: ai.tool({ inputSchema: schema, execute: body, ...own }) };
    return { ran, script, tools, gate: Gate.fromRules(rules, tools), settings: settingsOf(script, tools) };
  }

  /** A gated agent whose tool `helper` starts an agent with no gate. */
  function nested(loop, { options, inner: innerSettings, own, change = bare } = {}) {
    const inner = bank(LIMIT, [[refund(900), refund(5)]], own);
    change(inner.tools.refund, inner.tools);
    const start = () => loop(bare, { ...inner.settings, ...innerSettings, prompt: "Go." });
    const tools = { helper: ai.tool({ inputSchema: schema.partial(), execute: () => start().then(() => "Done.") }) };
    const gate = Gate.fromRules(`${LIMIT} Any agent may call helper.`, { ...tools, ...inner.tools });
    const { script } = setUp([["helper", {}]]);
    const gated = withGate(gate, { principal: agent, ...options });
    const run = () => gated(ai.generateText)({ ...settingsOf(script, tools), prompt: "Go." });
    return { ...inner, outer: script, start, run };
  }

  describe(`AI SDK ${version}`, () => {
    for (const [name, loop] of Object.entries(loops)) {
      test(`a ${name} inside a gated tool is gated there, and nowhere else`, async () => {
        const { ran, script, run, start } = nested(loop);
        await run();
        assert.deepEqual(ran, [5]);
        assert.match(script.told[0].text, /at most 500/);
        script.load([[refund(900)]]);
        await start();
        assert.deepEqual(ran, [5, 900]);
      });

      test(`a ${name} chat with no session may begin with small talk`, () =>
        tryChat(
          (rules, script, execute) => {
            const tools = { refund: ai.tool({ inputSchema: schema, execute }) };
            const gated = withGate(Gate.fromRules(rules, tools), { principal: agent });
            return async (messages) => {
              const { response, responseMessages } = await loop(gated, { ...settingsOf(script, tools), messages });
              return [...messages, ...(responseMessages ?? response.messages)];
            };
          },
          ({ content }) => content[0].toolCallId !== undefined,
        ));

      test(`two gates share a ${name}, one of them monitoring`, async () => {
        for (const monitorsOutside of [true, false]) {
          const { ran, script, settings, tools, gate } = bank(
            `${LIMIT} Calls to refund need approval when amount is over 100.`,
            [],
          );
          const seen = [];
          const onDecision = ({ args }) => seen.push(args.amount);
          const monitor = Gate.fromRules("Any agent may call refund when amount is 1.", tools, {
            mode: "monitor",
            onDecision,
          });
          const [a, b] = [gate, monitor].map((one) => withGate(one, { principal: agent }));
          const both = (target) => (monitorsOutside ? b(a(target)) : a(b(target)));
          script.load([[refund(900), refund(5)]]);
          await loop(both, { ...settings, prompt: "Go." });
          script.load([[refund(200)]]);
          await loop(both, { ...settings, messages: answered(await loop(both, { ...settings, prompt: "Go." }), true) });
          assert.deepEqual(
            [ran, seen.filter((amount) => amount !== 900)],
            [
              [5, 200],
              [5, 200],
            ],
          );
        }
      });

      test(`${name} judges a call that the host runs before it hands it over`, async () => {
        const { script, settings, gate } = bank(LIMIT, [[refund(900)], [refund(5)]], { execute: undefined });
        const { steps } = await loop(withGate(gate, { principal: agent }), { ...settings, prompt: "Go." });
        const calls = steps.flatMap(({ toolCalls }) => toolCalls).map(({ toolName, invalid }) => [toolName, invalid]);
        assert.deepEqual(calls, [
          ["not_run_refund", true],
          ["refund", undefined],
        ]);
        assert.match(script.told[0].text, /The call did not run.*at most 500/);
      });
    }

    test("a chat's client is not given a denied call, and a restart does not count one", async () => {
      const rules = `${LIMIT} Calls to refund are limited to 1 per session.`;
      const { script, settings, gate } = bank(rules, [[refund(900)]], { execute: undefined });
      const gated = withGate(gate, { principal: agent });
      const result = gated(ai.streamText)({ ...settings, prompt: "Go." });
      const types = (await Array.fromAsync(result.toUIMessageStream())).map(({ type }) => type);
      assert.deepEqual([types.includes("tool-input-available"), types.includes("tool-input-error")], [false, true]);
      script.load([[refund(5)]]);
      const messages = [
        user("Go."),
        ...((await result.responseMessages) ?? (await result.response).messages),
        user("Less."),
      ];
      assert.equal((await gated(ai.generateText)({ ...settings, messages })).toolCalls[0].input.amount, 5);
    });

    test("the result of a call that the host ran is screened, and sets labels", async () => {
      const rules = `${OPEN} Results of refund are redacted where they match signature pii.
        Results of refund are labelled card when they match signature pii.
        No agent may call refund when the session is labelled card.`;
      const { script, settings, gate } = bank(rules, [[refund(5)], [refund(6)]], { execute: undefined });
      const generate = withGate(gate, { principal: agent, session: "s" })(ai.generateText);
      const { toolCalls, response } = await generate({ ...settings, prompt: "Go." });
      const result = { ...toolCalls[0], type: "tool-result", output: { type: "text", value: CARD } };
      await generate({
        ...settings,
        messages: [user("Go."), ...response.messages, { role: "tool", content: [result] }],
      });
      assert.equal(script.told[0].text, "[redacted: pii]");
      assert.match(script.told[1]?.text, /labelled card/);
    });

    test("an agent inside a wrapped function is gated, and a tool that the catalog lacks names the way out", async () => {
      const { ran, script, settings, tools } = bank(LIMIT, [[refund(900), refund(5), ["other", { amount: 1 }]]]);
      const gate = Gate.fromRules(`${LIMIT} Any agent may call helper.`, { ...tools, helper: tools.refund });
      const helper = async () =>
        (await ai.generateText({ ...settings, tools: { ...tools, other: { ...tools.refund } }, prompt: "Go." })).text;
      await gate.wrap({ helper }, { principal: agent }).helper({ amount: 1 });
      assert.deepEqual(ran, [5]);
      assert.match(script.told[2].text, /Unknown tool.*`trusted`/);
    });

    test("a frozen tool does not get past", async (t) => {
      warningsOf(t);
      const frozen = nested(loops.generateText, { change: Object.freeze });
      await frozen.run();
      assert.ok(!frozen.ran.includes(900));
    });

    test("a prompt that cannot be recorded ends a stream with its cause", async () => {
      const { script, settings, tools } = bank(LIMIT, []);
      const gated = withGate(Gate.fromRules(LIMIT, tools, { clock: () => Number.NaN }), { principal: agent });
      const errors = [];
      await gated(ai.streamText)({
        ...settings,
        prompt: "Go.",
        onError: ({ error }) => errors.push(error),
      }).consumeStream();
      assert.deepEqual(script.heard, []);
      assert.match(errors[0].message, /the clock failed/);
    });

    test("an agent inside a tool that is `trusted` runs with no gate", async () => {
      const { ran, run } = nested(loops.generateText, { options: { trusted: ["helper"] } });
      await run();
      assert.deepEqual(ran, [900, 5]);
    });

    test("an agent inside a tool cannot hand a denied call to that tool's code", async () => {
      const { outer, run } = nested(loops.generateText, { own: { execute: undefined } });
      await run();
      assert.match(outer.told[0].text, /at most 500/);
    });

    const freezeAll = (tool, tools) => [tool.execute, tool, tools].map(Object.freeze);
    const unreachable = [{ change: freezeAll }];
    if (version === 7) {
      unreachable.push(
        { change: Object.freeze, inner: { telemetry: { integrations: [] } } },
        { inner: { telemetry: { recordInputs: false } } },
        { inner: { telemetry: { recordInputs: false, integrations: [{}] } } },
      );
    }
    for (const [name, loop] of Object.entries(loops)) {
      test(`a ${name} whose tools cannot be reached is stopped, unless it is trusted`, async (t) => {
        warningsOf(t);
        for (const spec of unreachable) {
          const { ran, outer, script, run, start } = nested(loop, spec);
          await run();
          assert.deepEqual(ran, []);
          assert.match(outer.told[0].text, /`withGate`, or list `helper` in `trusted`/);
          script.load([[refund(900)]]);
          await start();
          const trusted = nested(loop, { ...spec, options: { trusted: ["helper"] } });
          await trusted.run();
          assert.deepEqual([ran, trusted.ran], [[900], [900, 5]]);
        }
      });
    }

    test("an agent with a frozen tool that has no `execute` does not reach its model", async (t) => {
      warningsOf(t);
      for (const loop of Object.values(loops)) {
        const { script, outer, run } = nested(loop, {
          change: freezeAll,
          own: { execute: undefined },
          inner: { onError() {} },
        });
        await run();
        assert.deepEqual(script.heard, []);
        assert.match(outer.told[0].text, /`withGate`, or list `helper` in `trusted`/);
      }
    });

    test("an agent that hides its tools and calls none goes on, with no warning", async (t) => {
      const warnings = warningsOf(t);
      const { script, outer, run } = nested(loops.generateText, { inner: { telemetry: { recordInputs: false } } });
      script.load([]);
      await run();
      assert.deepEqual([outer.told[0].text, warnings], ["Done.", []]);
    });

    test("two gates that enforce share a call, and one answer serves both", () =>
      tryTwoGates(
        (script, execute) => {
          const tools = { refund: ai.tool({ inputSchema: schema, execute }) };
          const layers = TWO_RULES.map((rules) => withGate(Gate.fromRules(rules, tools), { principal: agent }));
          const generate = layers[0](layers[1](ai.generateText));
          let result;
          return async (answer) => {
            const input = result ? { messages: answered(result, answer) } : { prompt: "Go." };
            result = await generate({ ...settingsOf(script, tools), ...input });
            return result.content.some(({ type }) => type === "tool-approval-request");
          };
        },
        { hasOnePause: true },
      ));

    for (const way of ["withGate", "wrap"]) {
      const generator = (gate, settings, options) => (given) =>
        way === "wrap"
          ? ai.generateText({ ...settings, tools: gate.wrap(settings.tools, options), ...given })
          : withGate(gate, options)(ai.generateText)({ ...settings, ...given });

      test(`with ${way}, a refusal takes back an approval that was given through the session`, async () => {
        for (const retriesAtOnce of [true, false]) {
          const { ran, script, settings, gate } = bank(ASK, [[refund(200)], ...(retriesAtOnce ? [[refund(200)]] : [])]);
          const [generate, session] = [
            generator(gate, settings, { principal: agent, session: "s" }),
            gate.session("s", agent),
          ];
          const messages = answered(await generate({ prompt: "Go." }), false);
          session.approve(session.pending[0]);
          let result = await generate({ messages });
          if (!retriesAtOnce) {
            script.load([[refund(200)]]);
            const added = result.responseMessages ?? result.response.messages;
            result = await generate({ messages: [...messages, ...added, user("Again.")] });
          }
          assert.deepEqual([ran, Boolean(requestIn(result))], [[], true]);
        }
      });

      test(`with ${way}, an approval that reaches another store names the cause`, async () => {
        const { ran, script, settings, tools, gate } = bank(ASK, [[refund(200)]]);
        const messages = answered(await generator(gate, settings, { principal: agent })({ prompt: "Go." }), true);
        await generator(Gate.fromRules(ASK, tools), settings, { principal: agent })({ messages });
        assert.deepEqual(ran, []);
        assert.match(script.told[0].text, /another process.*same `store`/);
      });

      test(`with ${way}, earlier turns without their tool calls may have set any label`, async () => {
        const rules = `${OPEN} Results of refund are labelled paid. No agent may call refund when the session is labelled paid.`;
        const greeting = { role: "assistant", content: "Hello." };
        for (const [messages, runs] of [
          [[user("Pay."), greeting, user("Again.")], []],
          [[greeting, user("Pay.")], [5]],
        ]) {
          const { ran, settings, gate } = bank(rules, [[refund(5)]]);
          await generator(gate, settings, { principal: agent })({ messages });
          assert.deepEqual(ran, runs);
        }
      });
    }
  });
}

test("wrapped tools with a `session` may be called after small talk", async () => {
  const rules = `${OPEN} Results of refund are labelled paid. No agent may call refund when the session is labelled paid.`;
  const messages = [user("Hello."), { role: "assistant", content: "Hello." }, user("Go.")];
  for (const [session, expected] of [
    ["s", [5]],
    [undefined, []],
  ]) {
    const { ran, body, script } = setUp([refund(5)]);
    const own = { refund: tool({ inputSchema: schema, execute: body }) };
    const tools = Gate.fromRules(rules, own).wrap(own, { principal: agent, session });
    await generateText({ model: scripted(script), tools, messages });
    assert.deepEqual(ran, expected);
  }
});
