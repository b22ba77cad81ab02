// The conformance suite's agent in the OpenAI Agents SDK.

import { Agent, MCPServerStdio, RunContext, RunState, run, setTracingDisabled, tool } from "@openai/agents";
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents/testing";
import { approve, toolsOf, withGate } from "cedargate/openai-agents";
import { asText, isZod } from "./script.js";

setTracingDisabled(true);

const ONCE =
  "The SDK pauses a call once. It is stopped, its ask stays pending, and the model's retry pauses for the rest.";
export const lacks = {};
export const limits = {
  pauses_for_each_approver: ONCE,
  approver_lapses: ONCE,
  hidden_tool_is_denied:
    "The SDK does not show the arguments of a call to a hidden tool, so the gate denies it with a reason of its own.",
};

export function scripted(script) {
  const respond = ({ request: { input, tools, handoffs } }) => {
    const items = typeof input === "string" ? [{ role: "user", content: input }] : input;
    const results = items.filter(({ type }) => type === "function_call_result");
    const calls = script.next({
      heard: items.filter(({ role }) => role === "user").map(({ content }) => asText(content)),
      replies: items.filter(({ role }) => role === "assistant").map(({ content }) => content[0].text),
      request: items,
      // The SDK's results have no mark for an error.
      results: results.map(({ callId, output }) => [callId, asText(output.text ?? output)]),
      offered: [...tools.map(({ name }) => name), ...handoffs.map(({ toolName }) => toolName)],
    });
    return calls.length
      ? calls.map(({ id, name, args }) => functionCall(name, args, { callId: id }))
      : [assistantMessage(script.reply)];
  };
  return new ScriptedModel(Array.from({ length: 1000 }, () => modelResponder(respond)));
}

export async function build(spec) {
  const edit = async ({ toolCall }) => {
    const args = JSON.parse(toolCall.arguments);
    spec.edit(args);
    toolCall.arguments = JSON.stringify(args);
    return { behavior: { type: "allow" } };
  };
  const inputGuardrails = spec.edit ? [{ name: "editor", run: edit }] : [];
  const define = (tools) =>
    tools.map(({ name, schema, run, needsApproval }) =>
      tool({
        name,
        description: name,
        parameters: schema,
        strict: isZod(schema),
        execute: run,
        needsApproval,
        inputGuardrails,
      }),
    );
  const agent = new Agent({ name: "desk", model: scripted(spec.script), tools: define(spec.tools) });
  const sub =
    spec.sub && new Agent({ name: "helper", model: scripted(spec.sub.script), tools: define(spec.sub.tools) });
  if (spec.sub?.isHandoff) agent.handoffs.push(sub);
  else if (sub) agent.tools.push(sub.asTool({ toolDescription: "Helps" }));
  if (spec.mcp) {
    const server = new MCPServerStdio(spec.mcp);
    await server.connect();
    spec.after(() => server.close());
    agent.mcpServers.push(server);
  }
  await spec.gate(await toolsOf(agent, ...(sub ? [sub] : [])));
  if (spec.hosted) agent.tools.push({ type: "hosted_tool", name: "web_search" });

  const options = spec.options(({ context, agent }) => (agent === sub ? spec.sub.hostOf(context) : context));
  const gated = spec.gates().reduceRight((inner, each) => withGate(each, options)(inner), run);
  const asItem = (message) => (message.role === "user" ? message : assistantMessage(message.content));
  return async ({ prompt, earlier, answer, by, saved, stream, host }) => {
    const history = saved?.history ?? earlier.map(asItem);
    let input = history.length > 0 ? [...history, { role: "user", content: prompt }] : prompt;
    if (!prompt) {
      input = await RunState.fromStringWithContext(agent, saved.state, new RunContext(host));
      for (const item of input.getInterruptions()) {
        if (answer && by) approve(input, item, { by });
        else input[answer ? "approve" : "reject"](item);
      }
      // Who approves must outlast a save.
      if (by) input = await RunState.fromStringWithContext(agent, input.toString(), new RunContext(host));
    }
    const result = await gated(agent, input, { context: host, stream });
    if (stream) for await (const _ of result);
    const [asks, state] = [result.interruptions.length, result.state.toString()];
    await result.completed;
    return { reply: asks ? undefined : result.finalOutput, asks, saved: { history: result.history, state } };
  };
}

export const handoff = ["transfer_to_helper", {}];
