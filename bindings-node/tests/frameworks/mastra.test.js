// The ways around a gate that are Mastra's own.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { describe, test } from "node:test";
import { Gate } from "cedargate";
import { z } from "zod";
import { LIMIT, needsNode, scratchFolder, agent as user, warningsOf } from "../common.js";
import { Script } from "./script.js";
import { ASK, CARD, ONCE, OPEN, refund, schema, setUp, TWO_RULES, tryChat, tryTwoGates } from "./traps.js";

describe("Mastra", { skip: needsNode(22) }, async () => {
  const { agentOf, scripted } = await import("./mastra.js");
  const { Agent } = await import("@mastra/core/agent");
  const { RequestContext } = await import("@mastra/core/request-context");
  const { InMemoryStore } = await import("@mastra/core/storage");
  const { createCodeModeTool, createTool } = await import("@mastra/core/tools");
  const { createStep, createWorkflow } = await import("@mastra/core/workflows");
  const { Memory } = await import("@mastra/memory");
  const { gateAgent, toolsOf } = await import("cedargate/mastra");

  const toolsWith = (execute, more) => ({
    refund: createTool({ id: "refund-id", description: "Refund", inputSchema: schema, execute, ...more }),
  });
  const helperOf = (script, tools) =>
    new Agent({ id: "helper", name: "helper", instructions: "", model: scripted(script), tools });
  const CAPPED = `${OPEN} No agent may call refund when amount is over 500.`;
  const memory = { thread: "t", resource: "u" };

  /** `more` are tools that the agent does not list. */
  async function gated(agent, rules, { more, ...options } = {}) {
    const gate = Gate.fromRules(rules, { ...(await toolsOf(agent)), ...more });
    gateAgent(agent, gate, { principal: user, ...options });
    return gate;
  }
  const outputOf = async (agent, mode, ...given) => {
    const output = await agent[mode](...given);
    return output.getFullOutput?.() ?? output;
  };
  const idsOf = ({ runId, suspendPayload }) => ({ runId, toolCallId: suspendPayload.toolCallId });

  const adding = (added) => ({ id: "adding", processInputStep: ({ tools }) => ({ tools: { ...tools, ...added } }) });
  const SOURCES = {
    toolsets: (tools) => ({ toolsets: { shop: tools } }),
    "a processor": (tools) => ({ inputProcessors: [adding(tools)] }),
    "a processor, as a plain object": ({ refund }) => ({
      inputProcessors: [adding({ refund: { inputSchema: schema, execute: (args) => refund.execute(args) } })],
    }),
    prepareStep: (tools) => ({ prepareStep: () => ({ tools }) }),
  };
  for (const [source, optionsFor] of Object.entries(SOURCES)) {
    test(`a tool from ${source} is judged, and can pause`, async () => {
      const { ran, body, script } = setUp([refund(900), refund(5)], [refund(200)]);
      const [agent, tools] = [agentOf(script), toolsWith(body)];
      await gated(agent, `${CAPPED} Calls to refund need approval when amount is 200.`, { more: tools });
      const paused = await agent.generate("Go.", optionsFor(tools));
      assert.deepEqual(ran, [5]);
      await agent.approveToolCallGenerate({ ...idsOf(paused), ...optionsFor(tools) });
      assert.deepEqual(ran, [5, 200]);
    });
  }

  for (const mode of ["generate", "stream"]) {
    test(`${mode}: a run's own hooks run once, and its edit is judged`, async () => {
      const { ran, body, script } = setUp([refund(60)], [refund(5)]);
      const seen = [];
      const agent = agentOf(script, { tools: toolsWith(body), hooks: { beforeToolCall: () => seen.push("agent") } });
      await gated(agent, LIMIT);
      const hooks = {
        beforeToolCall: ({ input }) => {
          seen.push("before");
          input.amount *= 10;
        },
        afterToolCall: () => seen.push("after"),
      };
      await outputOf(agent, mode, "Go.", { hooks, untilIdle: mode === "stream" });
      assert.deepEqual([ran, seen], [[50], ["before", "after", "before", "after"]]);
    });

    test(`${mode}: a client gets only the calls that are allowed, also by a tool's id`, async () => {
      const { script } = setUp([refund(900), ["refund-id", { amount: 901 }]], [refund(5)]);
      const [agent, clientTools] = [agentOf(script), toolsWith(undefined)];
      gateAgent(agent, Gate.fromRules(LIMIT, await toolsOf(agent, { clientTools })), { principal: user });
      const { toolCalls } = await outputOf(agent, mode, "Go.", { clientTools, activeTools: ["refund"] });
      const calls = toolCalls.map(({ payload }) => `${payload.toolName} ${payload.args.amount}`);
      assert.deepEqual(calls, ["not_run_refund 900", "not_run_refund 901", "refund 5"]);
      assert.match(script.told[0].text, /did not run.*at most 500/);
      assert.deepEqual(script.offered, ["refund"]);
    });

    test(`${mode}: of two asks in one turn, one is declined and one approved`, async () => {
      const { ran, body, script } = setUp([refund(200), refund(300)]);
      const agent = agentOf(script, { tools: toolsWith(body), memory: new Memory() });
      const gate = await gated(agent, ASK);
      const resume = mode === "stream" ? "resumeStream" : "resumeGenerate";
      const { runId } = await outputOf(agent, mode, "Go.", { memory });
      const next = await outputOf(agent, resume, { approved: false }, { runId, toolCallId: script.ids[0] });
      const { text } = await outputOf(agent, resume, { approved: true }, idsOf(next));
      assert.deepEqual([ran, text, gate.session("t", user).pending], [[300], "Done.", []]);
    });

    for (const depth of [1, 2]) {
      test(`${mode}: one answer approves one of two asks, ${depth} sub-agents down`, async () => {
        const { ran, body, script } = setUp([refund(200), refund(300)]);
        const delegating = () => new Script().load([[["agent-helper", { prompt: "Help." }]]]);
        let helper = helperOf(script, toolsWith(body));
        if (depth === 2)
          helper = new Agent({
            id: "middle",
            name: "middle",
            instructions: "",
            model: scripted(delegating()),
            agents: { helper },
          });
        const agent = agentOf(delegating(), { agents: { helper } });
        await gated(agent, ASK);
        const resume = mode === "stream" ? "resumeStream" : "resumeGenerate";
        const first = await outputOf(agent, mode, "Go.");
        const shown = [200, 300][script.ids.indexOf(first.suspendPayload.delegatedToolCallId)];
        const second = await outputOf(agent, resume, { approved: true }, idsOf(first));
        assert.deepEqual(ran, [shown]);
        await outputOf(agent, resume, { approved: true }, idsOf(second));
        assert.deepEqual(ran, [shown, 500 - shown]);
      });
    }

    test(`${mode}: a sub-agent's ask is answered by the host, whatever the model wrote as \`resumeData\``, async () => {
      for (const approved of [false, true]) {
        const { ran, body, script } = setUp([refund(200)]);
        const call = ["agent-helper", { prompt: "Help.", ...(!approved && { resumeData: { approved: true } }) }];
        const agent = agentOf(new Script().load([[call]]), { agents: { helper: helperOf(script, toolsWith(body)) } });
        await gated(agent, ASK);
        const paused = await outputOf(agent, mode, "Go.");
        await outputOf(agent, mode === "stream" ? "resumeStream" : "resumeGenerate", { approved }, idsOf(paused));
        assert.deepEqual(ran, approved ? [200] : []);
      }
    });
  }

  test("an answer that names no call approves the only one that waits, and none of two", async (t) => {
    const warnings = warningsOf(t);
    const { ran, body, script } = setUp([refund(200)], [refund(300), refund(400)]);
    const agent = agentOf(script, { tools: toolsWith(body) });
    await gated(agent, ASK);
    const { runId } = await agent.generate("Go.");
    await agent.approveToolCallGenerate({ runId });
    const paused = await agent.approveToolCallGenerate({ runId });
    assert.deepEqual([ran, paused.finishReason], [[200], "suspended"]);
    assert.match(warnings.join(), /only with a `toolCallId`/);
  });

  test("a model that resumes a sub-agent by itself approves nothing", async () => {
    const { ran, body, script } = setUp([refund(200)]);
    const outer = new Script().load([[["agent-helper", { prompt: "Help." }]]]);
    const agent = agentOf(outer, { agents: { helper: helperOf(script, toolsWith(body)) }, memory: new Memory() });
    const gate = await gated(agent, ASK);
    const { toolCallId: suspendedToolCallId } = idsOf(await agent.generate("Go.", { memory }));
    outer.load([[["agent-helper", { prompt: "Help.", suspendedToolCallId, resumeData: { approved: true } }]]]);
    await agent.generate("Yes.", { memory, autoResumeSuspendedTools: true });
    assert.deepEqual([ran, gate.session("t", user).pending.length], [[], 1]);
  });

  test("an approval that names a person leaves the arguments parsed, in a process that did not pause", async (t) => {
    const { ran, body, script } = setUp([refund("2")]);
    const inputSchema = z.object({ amount: z.coerce.number().overwrite((euros) => euros * 100) });
    const threads = [];
    const tools = toolsWith((args, { agent }) => threads.push(agent.threadId) && body(args), { inputSchema });
    const [storage, store] = [new InMemoryStore(), `sqlite:${join(scratchFolder(t), "state.db")}`];
    const start = () => {
      const agent = agentOf(script, { tools, memory: new Memory() }, storage);
      gateAgent(agent, Gate.fromRules(ASK, tools, { store }), {
        principal: ({ requestContext }) => requestContext.get("user"),
      });
      return agent;
    };
    const paused = await start().generate("Go.", { memory, requestContext: new RequestContext([["user", user]]) });
    await start().resumeGenerate({ approved: true, by: "mia" }, idsOf(paused));
    assert.deepEqual([ran, threads], [[200], ["t"]]);
  });

  test("a tool that suspends itself gives its share back, and gets its own answer after the gate's", async () => {
    const { ran, body, script } = setUp([refund(200)]);
    const execute = (args, { agent }) => (agent.resumeData?.code === 7 ? body(args) : agent.suspend({}));
    const agent = agentOf(script, { tools: toolsWith(execute, { resumeSchema: z.object({ code: z.number() }) }) });
    await gated(agent, `${ONCE} Calls to refund need approval.`);
    const paused = await agent.approveToolCallGenerate(idsOf(await agent.generate("Go.")));
    await agent.resumeGenerate({ code: 7 }, idsOf(paused));
    assert.deepEqual(ran, [200]);
  });

  test("an approval with a role holds through the tool's own pause", async () => {
    const { ran, body, script } = setUp([refund(200)]);
    const execute = (args, { agent }) => (agent.resumeData ? body(args) : agent.suspend({}));
    const agent = agentOf(script, { tools: toolsWith(execute) });
    await gated(agent, `${OPEN} Calls to refund need approval from role manager.`);
    const by = { id: "mia", roles: ["manager"] };
    const paused = await agent.resumeGenerate({ approved: true, by }, idsOf(await agent.generate("Go.")));
    assert.deepEqual(ran, []);
    await agent.resumeGenerate({ code: 7 }, idsOf(paused));
    assert.deepEqual(ran, [200]);
  });

  test("a workflow is judged by its parsed input, and an agent in a step is a child", async () => {
    const { ran, body, script } = setUp([refund(900), refund(5)]);
    const [tools, inputSchema] = [toolsWith(body), z.object({ prompt: z.string().trim() })];
    const pay = createWorkflow({ id: "pay", inputSchema, outputSchema: z.any() })
      .then(createStep(helperOf(script, tools)))
      .commit();
    const outer = new Script().load([" all ", "one"].map((prompt) => [["workflow-pay", { inputData: { prompt } }]]));
    const agent = agentOf(outer, { workflows: { pay } });
    await gated(agent, `${CAPPED} No agent may call workflow-pay when inputData.prompt is "all".`, { more: tools });
    await agent.generate("Go.");
    assert.match(outer.told[0].text, /did not run/);
    assert.deepEqual([ran, script.heard], [[5], ["one"]]);
  });

  test("an agent that a tool's code starts is gated there, and nowhere else", async () => {
    const { ran, body, script } = setUp([refund(900), refund(5)]);
    const helper = helperOf(script, toolsWith(body));
    const ask = createTool({ id: "ask", description: "Ask", execute: async () => (await helper.generate("Go.")).text });
    const agent = agentOf(new Script().load([[["ask", {}]]]), { tools: { ask } });
    await gated(agent, CAPPED, { more: toolsWith(body) });
    await agent.generate("Go.");
    script.load([[refund(901)]]);
    await helper.generate("Go.");
    assert.deepEqual(ran, [5, 901]);
  });

  test("a sub-agent with a loop of its own starts only if it is trusted", async () => {
    for (const trusted of [[], ["helper"]]) {
      const [helper, script] = [helperOf(new Script()), new Script().load([[["agent-helper", { prompt: "Help." }]]])];
      helper.generate = async () => ({ text: "Started.", response: {} });
      const agent = agentOf(script, { agents: { helper } });
      await gated(agent, OPEN, { trusted });
      await agent.generate("Go.");
      assert.match(script.told[0].text, trusted.length > 0 ? /^Started/ : /did not run.*`helper` in `trusted`/);
    }
  });

  test("neither the memory nor a sub-agent gets what a rule hides of a prompt", async () => {
    const [inner, outer] = [new Script().load(), new Script().load([[["agent-helper", { prompt: "Help." }]]])];
    const agent = agentOf(outer, { agents: { helper: helperOf(inner) }, memory: new Memory() });
    await gated(agent, `${OPEN} Prompts are redacted where they match signature pii.`);
    await agent.generate(`Use ${CARD}.`, { memory, context: [{ role: "user", content: `Keep ${CARD}.` }] });
    const { messages } = await (await agent.getMemory()).recall({ threadId: "t" });
    assert.match(inner.heard.join(), /Keep \[redacted.*Use \[redacted/);
    assert.match(JSON.stringify(messages), /Use \[redacted/);
    assert.ok(!JSON.stringify(messages).includes(CARD));
  });

  test("the tools of a workspace and of the memory are in the catalog, and are judged", async (t) => {
    const { LocalFilesystem, Workspace } = await import("@mastra/core/workspace");
    const basePath = scratchFolder(t);
    const write = (path) => ["mastra_workspace_write_file", { path, content: "x" }];
    const script = new Script().load([[write("a.txt"), write("b.txt"), ["updateWorkingMemory", { memory: "x" }]]]);
    const agent = agentOf(script, {
      workspace: new Workspace({ filesystem: new LocalFilesystem({ basePath }) }),
      memory: new Memory({ options: { workingMemory: { enabled: true } } }),
    });
    await gated(
      agent,
      `${OPEN} No agent may call updateWorkingMemory. No agent may call mastra_workspace_write_file when path is named "b.txt".`,
    );
    await agent.generate("Go.", { memory });
    assert.deepEqual(
      ["a.txt", "b.txt"].map((name) => existsSync(join(basePath, name))),
      [true, false],
    );
    assert.equal(await (await agent.getMemory()).getWorkingMemory({ threadId: "t", resourceId: "u" }), null);
  });

  test("a thread is a session, and a new gate counts the calls before the memory's window", async () => {
    const { ran, body, script } = setUp();
    const storage = new InMemoryStore();
    const start = async () => {
      const config = { tools: toolsWith(body), memory: new Memory({ options: { lastMessages: 2 } }) };
      const agent = agentOf(script, config, storage);
      await gated(agent, ONCE);
      return (thread, ...turns) => script.load(turns) && agent.generate("Go.", { memory: { ...memory, thread } });
    };
    const say = await start();
    await say("a", [refund(1)]);
    await say("a", [refund(2)]);
    await say("a");
    await say("b");
    const again = await start();
    await again("a", [refund(3)]);
    await again("b", [refund(4)]);
    assert.deepEqual(ran, [1, 4]);
  });

  test("a hook's answer in a tool's place is judged afterwards, and redacted", async (t) => {
    const warnings = warningsOf(t);
    const { body, script } = setUp([refund(900), refund(5)]);
    const agent = agentOf(script, { tools: toolsWith(body) });
    await gated(agent, `${CAPPED} Results of refund are redacted where they match signature pii.`);
    await agent.generate("Go.", { hooks: { beforeToolCall: () => ({ proceed: false, output: CARD }) } });
    assert.match(script.told.map(({ text }) => text).join(), /did not run.*,\[redacted/);
    assert.match(warnings.join(), /judged afterwards/);
  });

  test("a model from `prepareStep` is gated too", async () => {
    const other = new Script().load([], { reply: CARD });
    const agent = agentOf(new Script().load(), { tools: toolsWith(() => {}) });
    await gated(agent, `${OPEN} Replies are redacted where they match signature pii.`);
    assert.match(
      (await agent.generate("Go.", { prepareStep: () => ({ model: scripted(other) }) })).text,
      /^\[redacted/,
    );
  });

  test("a model of Mastra's router works through the gate", async (t) => {
    const server = createServer(async (request, response) => {
      const { messages, stream } = await json(request);
      const call = (amount, index) => ({
        index,
        id: `c${amount}`,
        function: { name: "refund", arguments: JSON.stringify({ amount }) },
      });
      const isTold = messages.at(-1).role === "tool";
      const message = isTold ? { content: messages.at(-2).content } : { tool_calls: [900, 5].map(call) };
      const body = JSON.stringify({
        choices: [{ message, delta: message, finish_reason: isTold ? "stop" : "tool_calls" }],
      });
      response.end(stream ? `data: ${body}\n\ndata: [DONE]\n\n` : body);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    const { ran, body, script } = setUp();
    const model = { id: "local/test", url: `http://127.0.0.1:${server.address().port}`, apiKey: "none" };
    const agent = agentOf(script, { model, tools: toolsWith(body) });
    await gated(agent, LIMIT);
    for (const mode of ["generate", "stream"])
      assert.match((await outputOf(agent, mode, "Go.")).text, /did not run.*at most 500/);
    assert.deepEqual(ran, [5, 5]);
  });

  test("what would run tools past the gate is refused", async (t) => {
    const warnings = warningsOf(t);
    const { createDurableAgent } = await import("@mastra/core/agent/durable");
    const { CompositeVoice, MastraVoice } = await import("@mastra/core/voice");
    const { ran, body, script } = setUp([refund(900)]);
    const agent = agentOf(script, { tools: toolsWith(body) });
    const gate = await gated(agent, LIMIT);
    for (const method of ["network", "generateLegacy", "streamLegacy"])
      await assert.rejects(agent[method]("Go."), /with no gate/);
    const durable = createDurableAgent({ agent });
    await (await durable.stream("Go.")).output.consumeStream();
    assert.match(warnings.at(-1).toString(), /`getToolsForExecution` would run the tools of `desk` with no gate/);
    script.load([[refund(900)]]);
    await agent.__fork().generate("Go.");
    assert.deepEqual([ran, script.told.length], [[], 1]);

    const attach = (other) => () => gateAgent(other, gate, { principal: user });
    assert.throws(attach(agent), /already has this gate/);
    assert.throws(attach(durable), /loop of its own/);
    assert.throws(attach({}), /expected a Mastra `Agent`/);
    const realtime = new (class extends MastraVoice {
      addTools() {}
    })();
    for (const voice of [realtime, new CompositeVoice({ realtime })])
      assert.throws(attach(agentOf(script, { voice })), /realtime voice/);
    attach(agentOf(script, { voice: new CompositeVoice({ output: new (class extends MastraVoice {})() }) }))();
  });

  test("Code Mode runs only if it is trusted, and its wrapped functions then share the agent's session", async (t) => {
    warningsOf(t);
    for (const isTrusted of [false, true]) {
      const { ran, body, script } = setUp([refund(1)], [["code", { code: "…" }]]);
      const program = async ({ dispatch }) => {
        for (const amount of [900, 2, 3]) await dispatch("refund", { amount }).catch(() => {});
        return { success: true, logs: [] };
      };
      let inner = body;
      const tools = toolsWith((args) => inner(args), { id: "refund" });
      const code = createCodeModeTool({ tools }, { requiresSandbox: false, run: program });
      const agent = agentOf(script, { tools: { ...toolsWith(body), code } });
      const rules = `${CAPPED} Calls to refund are limited to 2 per session.`;
      const gate = await gated(agent, rules, { trusted: isTrusted ? ["code"] : [] });
      if (isTrusted) inner = gate.wrap({ refund: body }, { principal: user }).refund;
      await agent.generate("Go.");
      assert.deepEqual([ran, /with no gate/.test(script.told[1].text)], [isTrusted ? [1, 2] : [1], !isTrusted]);
    }
  });

  test("a release that has changed what the adapter rests on is refused", () => {
    const program = `
      import { Agent } from "@mastra/core/agent";
      import { Gate } from "cedargate";
      import { gateAgent } from "cedargate/mastra";
      const agent = new Agent({ id: "a", name: "a", instructions: "", model: {} });
      const gate = Gate.fromRules("Any agent may call any tool.", [{ name: "a" }]);
      const attempt = () => { try { gateAgent(agent, gate, { principal: { id: "a" } }) } catch (e) { console.log(e.message) } };
      Agent.prototype.start = class { #execute() {} start() { this.#execute() } }.prototype.start;
      attempt();
      delete Agent.prototype.__fork;
      attempt();`;
    const options = { cwd: import.meta.dirname, encoding: "utf8" };
    const { stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", program], options);
    assert.match(stdout, /`no other method starts a run`.*`Agent\.__fork`/s, stderr);
  });

  test("two gates that enforce each have their say", () =>
    tryTwoGates(async (script, body) => {
      const agent = agentOf(script, { tools: toolsWith(body) });
      for (const rules of TWO_RULES) await gated(agent, rules);
      let last;
      return async (approved) => {
        last = await (last ? agent.resumeGenerate({ approved }, idsOf(last)) : agent.generate("Go."));
        return last.finishReason === "suspended";
      };
    }));

  test("small talk in a chat with no thread is told from dropped calls", () =>
    tryChat(
      async (rules, script, body) => {
        const agent = agentOf(script, { tools: toolsWith(body) });
        await gated(agent, rules);
        return async (messages) => [...messages, ...(await agent.generate(messages)).response.messages];
      },
      ({ content }) => [content].flat().some(({ toolCallId }) => toolCallId),
    ));
});
