// The conformance suite's agent in Mastra.

import { Agent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { RequestContext } from "@mastra/core/request-context";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { gateAgent, toolsOf } from "cedargate/mastra";
import { scripted } from "./ai.js";
import { STREAMED } from "./script.js";

process.env.MASTRA_TELEMETRY_DISABLED = "1";

export { scripted };
export const lacks = { handoffs: "Mastra has no handoffs." };
export const limits = { streamed_replies: STREAMED };
/** Mastra names a sub-agent's tool and its argument itself. */
export const delegation = ({ input }) => ["agent-helper", { prompt: input }];

/** An agent that can pause, since it has a store for its runs. */
export function agentOf(script, config, storage = new InMemoryStore()) {
  const agent = new Agent({ id: "desk", name: "desk", instructions: "", model: scripted(script), ...config });
  new Mastra({ agents: { agent }, storage, logger: false });
  return agent;
}

export async function build(spec) {
  const define = (tools) =>
    Object.fromEntries(
      tools.map(({ name, schema, run, needsApproval }) => [
        name,
        createTool({ id: name, description: name, inputSchema: schema, execute: run, requireApproval: needsApproval }),
      ]),
    );
  const defaultOptions = { maxSteps: 9 };
  const tools = define(spec.tools);
  if (spec.mcp) {
    const { MCPClient } = await import("@mastra/mcp");
    const client = new MCPClient({ id: crypto.randomUUID(), servers: { shop: spec.mcp } });
    spec.after(() => client.disconnect());
    Object.assign(tools, (await client.listToolsets()).shop);
  }
  if (spec.hosted) tools.web_search = { type: "provider", id: "test.web_search", args: {} };
  const sub = spec.sub && { model: scripted(spec.sub.script), tools: define(spec.sub.tools), defaultOptions };
  const helper = sub && new Agent({ id: "helper", name: "helper", instructions: "", ...sub });
  const hooks = { beforeToolCall: ({ input }) => void spec.edit?.(input) };
  const storage = new InMemoryStore();
  const agent = agentOf(spec.script, { tools, agents: helper && { helper }, hooks, defaultOptions }, storage);

  const gate = await spec.gate(await toolsOf(agent));
  const hostOf = ({ requestContext }) => requestContext.get("host");
  for (const each of spec.gates()) gateAgent(agent, each, spec.options(hostOf));
  if (helper && !spec.sub.isBare) {
    gateAgent(
      helper,
      gate,
      spec.options((context) => spec.sub.hostOf(hostOf(context))),
    );
  }

  const workflows = await storage.getStore("workflows");
  return async ({ prompt, earlier, answer, by, saved = { messages: [] }, stream, host }) => {
    const requestContext = new RequestContext([["host", host]]);
    const finish = async (started) => {
      const output = await started;
      const result = stream ? await output.getFullOutput() : output;
      if (result.error) throw result.error;
      return result;
    };
    await workflows.dangerouslyClearAll();
    let result;
    if (prompt) {
      const messages = [...saved.messages, ...earlier, { role: "user", content: prompt }];
      result = await finish(agent[stream ? "stream" : "generate"](messages, { requestContext }));
    } else {
      for (const run of saved.runs) await workflows.persistWorkflowSnapshot(run);
      const resume = agent[stream ? "resumeStream" : "resumeGenerate"].bind(agent);
      for (const toolCallId of saved.asks) {
        const options = { runId: saved.runId, toolCallId, requestContext };
        result = await finish(resume({ approved: answer, ...(by && { by }) }, options));
      }
    }
    const { runId, messages, text } = result;
    const paused = (await agent.listSuspendedRuns()).runs.find((run) => run.runId === runId);
    const asks = paused?.toolCalls.map(({ toolCallId }) => toolCallId) ?? [];
    const runs = paused ? (await workflows.listWorkflowRuns()).runs : [];
    return { reply: text, asks: asks.length, saved: { messages, runId, asks, runs } };
  };
}
