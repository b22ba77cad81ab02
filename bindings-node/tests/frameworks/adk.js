// The conformance suite's agent in Google's ADK.

import { randomUUID } from "node:crypto";
import {
  AgentTool,
  BaseLlm,
  FunctionTool,
  GOOGLE_SEARCH,
  getFunctionCalls,
  InMemoryRunner,
  LlmAgent,
  LogLevel,
  MCPToolset,
  setLogLevel,
} from "@google/adk";
import { GatePlugin, toolsOf } from "cedargate/adk";
import { z } from "zod";
import { asText, isZod } from "./script.js";

setLogLevel(LogLevel.ERROR);

const SESSION = "Every run has an ADK session, which is the conversation and holds its history.";

const ONCE = "ADK pauses a call once. It is stopped, its ask stays pending, and the model's retry pauses for the rest.";
export const lacks = { client_history: SESSION };
export const limits = {
  pauses_for_each_approver: ONCE,
  approver_lapses: ONCE,
  run_is_a_session: SESSION,
  ask_in_a_sub_agent: "ADK cannot resume a call inside an `AgentTool`, so an ask there needs `onAsk`.",
};

export function scripted(script) {
  return new (class extends BaseLlm {
    async *generateContentAsync({ contents, config }, stream) {
      const parts = contents.flatMap(({ role, parts }) => (role === "user" ? parts : []));
      const result = ({ id, response }) => [
        id,
        asText(response.error ?? response.result ?? response),
        "error" in response,
      ];
      const calls = script.next({
        heard: parts.flatMap(({ text }) => text ?? []),
        replies: contents.flatMap(({ role, parts }) => (role === "model" ? parts : [])).map(({ text }) => text),
        request: contents,
        results: parts.flatMap(({ functionResponse }) => functionResponse ?? []).map(result),
        offered: (config?.tools ?? []).flatMap(({ functionDeclarations = [] }) =>
          functionDeclarations.map(({ name }) => name),
        ),
      });
      const content = () => ({
        role: "model",
        parts: calls.length ? calls.map((functionCall) => ({ functionCall })) : [{ text: script.reply }],
      });
      if (stream && !calls.length) yield { content: content(), partial: true };
      yield { content: content() };
    }
  })({ model: "gemini-2.5-scripted" });
}

const inGemini = (schema) =>
  JSON.parse(JSON.stringify(schema), (key, value) => (key === "type" ? value.toUpperCase() : value));

export async function build(spec) {
  const define = (tools) =>
    tools.map(
      ({ name, schema, run, needsApproval }) =>
        new FunctionTool({
          name,
          description: name,
          parameters: isZod(schema) ? schema : inGemini(schema),
          execute: run,
          requireConfirmation: needsApproval,
        }),
    );
  const tools = define(spec.tools);
  const inputSchema = spec.sub?.isHandoff ? undefined : z.object({ input: z.string() });
  const sub =
    spec.sub &&
    new LlmAgent({ name: "helper", model: scripted(spec.sub.script), tools: define(spec.sub.tools), inputSchema });
  if (sub && !spec.sub.isHandoff) tools.push(new AgentTool({ agent: sub }));
  if (spec.mcp) tools.push(new MCPToolset({ type: "StdioConnectionParams", serverParams: spec.mcp }));
  const beforeToolCallback = ({ args }) => void spec.edit?.(args);
  const agent = new LlmAgent({
    name: "desk",
    model: scripted(spec.script),
    tools,
    subAgents: spec.sub?.isHandoff ? [sub] : [],
    beforeToolCallback,
  });
  await spec.gate(await toolsOf(agent));
  if (spec.hosted) agent.tools.push(GOOGLE_SEARCH);

  const options = spec.options(({ agentName, state }) => {
    const host = { chat: state.get("chat"), user: state.get("user") };
    return agentName === "helper" ? spec.sub.hostOf(host) : host;
  });
  const runner = new InMemoryRunner({
    agent,
    appName: "desk",
    plugins: spec.gates().map((each) => new GatePlugin(each, options)),
  });

  return async ({ prompt, answer, by, saved, stream, host }) => {
    const key = { appName: "desk", userId: "user", sessionId: saved?.id ?? randomUUID() };
    await runner.sessionService.deleteSession(key);
    const session = await runner.sessionService.createSession({ ...key, state: host });
    for (const event of saved?.events ?? []) await runner.sessionService.appendEvent({ session, event });
    const parts = prompt
      ? [{ text: prompt }]
      : saved.asks.map(({ id, name }) => ({
          functionResponse: { id, name, response: { confirmed: answer, ...(by && { payload: { by } }) } },
        }));
    const events = [];
    const runConfig = stream ? { streamingMode: "sse" } : {};
    for await (const event of runner.runAsync({ ...key, newMessage: { role: "user", parts }, runConfig }))
      events.push(event);
    const failure = events.find(({ errorMessage }) => errorMessage);
    if (failure) throw new Error(failure.errorMessage);
    const asks = events.flatMap(getFunctionCalls).filter(({ name }) => name === "adk_request_confirmation");
    const kept = await runner.sessionService.getSession(key);
    return {
      reply: events.at(-1).content?.parts[0].text,
      asks: asks.length,
      saved: { id: kept.id, events: kept.events, asks },
    };
  };
}

export const handoff = ["transfer_to_agent", { agentName: "helper" }];
