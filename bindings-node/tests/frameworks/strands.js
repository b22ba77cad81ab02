// The conformance suite's agent in Strands.

import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { Agent, ExecuteToolStage, InterruptResponseContent, McpClient, Model, tool } from "@strands-agents/sdk";
import { GateIntervention, toolsOf } from "cedargate/strands";
import { asText } from "./script.js";

export const lacks = {
  handoffs: "The agents of a `Swarm` or `Graph` run side by side, and none is a child of another.",
};
export const limits = {
  ask_in_a_sub_agent: "Strands does not pass a sub-agent's pause on, so an ask there needs `onAsk`.",
};

export function scripted(script, config = {}) {
  return new (class extends Model {
    getConfig = () => config;
    updateConfig() {}
    async *stream(messages, { toolSpecs = [] }) {
      const blocks = (wanted) =>
        messages.flatMap(({ role, content }) => (role === "user" ? content : [])).filter(({ type }) => type === wanted);
      const result = ({ toolUseId, content: [block], status }) => [
        toolUseId,
        asText(block.text ?? block.json),
        status === "error",
      ];
      const calls = script.next({
        heard: blocks("textBlock").map(({ text }) => text),
        replies: messages.flatMap(({ role, content }) => (role === "assistant" ? content : [])).map(({ text }) => text),
        request: messages,
        results: blocks("toolResultBlock").map(result),
        offered: toolSpecs.map(({ name }) => name),
      });
      const uses = calls.map(({ id, name, args }) => [
        { type: "toolUseStart", name, toolUseId: id },
        { type: "toolUseInputDelta", input: JSON.stringify(args) },
      ]);
      yield { type: "modelMessageStartEvent", role: "assistant" };
      for (const [start, delta] of calls.length ? uses : [[undefined, { type: "textDelta", text: script.reply }]]) {
        yield { type: "modelContentBlockStartEvent", start };
        yield { type: "modelContentBlockDeltaEvent", delta };
        yield { type: "modelContentBlockStopEvent" };
      }
      yield { type: "modelMessageStopEvent", stopReason: calls.length ? "toolUse" : "endTurn" };
    }
  })();
}

export async function build(spec) {
  const confirming = (run) => (args, context) => (context.interrupt({ name: "own" }) === true ? run(args) : "Refused.");
  const define = (tools) =>
    tools.map(({ name, schema, run, needsApproval }) =>
      tool({ name, description: name, inputSchema: schema, callback: needsApproval ? confirming(run) : run }),
    );
  const tools = define(spec.tools);
  const sub =
    spec.sub &&
    new Agent({ name: "helper", model: scripted(spec.sub.script), tools: define(spec.sub.tools), printer: false });
  if (sub) tools.push(sub.asTool());
  if (spec.mcp) {
    const client = new McpClient({ transport: new StdioClientTransport(spec.mcp) });
    spec.after(() => client.disconnect());
    tools.push(client);
  }
  const model = scripted(spec.script, spec.hosted && { params: { tools: [{ type: "web_search" }] } });
  await spec.gate(await toolsOf(new Agent({ model, tools })));

  const options = spec.options(({ agent, invocationState }) =>
    agent === sub ? spec.sub.hostOf(invocationState) : invocationState,
  );
  const agent = new Agent({
    model,
    tools,
    printer: false,
    interventions: spec.gates().map((each) => new GateIntervention(each, options)),
  });
  await agent.initialize();
  agent.addMiddleware(ExecuteToolStage, (context, next) => {
    spec.edit?.(context.toolUse.input);
    return next(context);
  });
  const blank = agent.takeSnapshot({ preset: "session" });

  return async ({ prompt, earlier, answer, by, saved, stream, host }) => {
    agent.loadSnapshot(saved?.snapshot ?? blank);
    const messages = [...earlier, { role: "user", content: prompt }].map(({ role, content }) => ({
      role,
      content: [{ text: content }],
    }));
    const input =
      (earlier.length > 0 ? messages : prompt) ??
      saved.asks.map(
        ({ id, name }) =>
          new InterruptResponseContent({
            interruptId: id,
            response: by && name !== "own" ? { approved: answer, by } : answer,
          }),
      );
    let result;
    if (stream) for await (const event of agent.stream(input, { invocationState: host })) result = event.result;
    else result = await agent.invoke(input, { invocationState: host });
    const asks = (result.interrupts ?? []).map(({ id, name }) => ({ id, name }));
    return {
      reply: String(result),
      asks: asks.length,
      saved: { snapshot: agent.takeSnapshot({ preset: "session" }), asks },
    };
  };
}
