// The conformance suite's agent in LangChain.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { Command, MemorySaver } from "@langchain/langgraph";
import { MultiServerMCPClient } from "@langchain/mcp-adapters";
import { gateMiddleware } from "cedargate/langchain";
import { AIMessage, createAgent, createMiddleware, humanInTheLoopMiddleware, tool } from "langchain";
import { z } from "zod";
import { asText, helper } from "./script.js";

const NO_THREAD = "LangGraph pauses only with a `thread_id`, so an ask in a run without one is refused.";

export const lacks = { handoffs: "A handoff is a jump in your graph, and the gate does not see which agent made it." };
export const limits = { run_keeps_its_session: NO_THREAD, paused_history_without_calls: NO_THREAD };

export function scripted(script) {
  let offered = [];
  return new (class extends BaseChatModel {
    _llmType() {
      return "scripted";
    }
    bindTools(tools) {
      offered = tools.map(({ name, type }) => name ?? type);
      return this;
    }
    async _generate(messages) {
      const of = (type) => messages.filter((message) => message.type === type);
      const results = of("tool").map(({ tool_call_id, content, status }) => [
        tool_call_id,
        asText(content),
        status === "error",
      ]);
      const tool_calls = script.next({
        heard: of("human").map(({ text }) => text),
        replies: of("ai").map(({ text }) => text),
        results,
        offered,
        request: messages.map(({ type, content, tool_calls }) => ({ type, content, tool_calls })),
      });
      return {
        generations: [
          { text: "", message: new AIMessage({ content: tool_calls.length ? "" : script.reply, tool_calls }) },
        ],
      };
    }
  })({});
}

const decode = (_, value) => (value instanceof Uint8Array ? { bytes: Buffer.from(value).toString() } : value);
const encode = (_, value) => (typeof value?.bytes === "string" ? new TextEncoder().encode(value.bytes) : value);

export async function build(spec) {
  const define = (tools) => tools.map(({ name, schema, run }) => tool(run, { name, description: name, schema }));
  const [tools, inner] = [define(spec.tools), define(spec.sub?.tools ?? [])];
  if (spec.sub) {
    const run = async ({ input }) => {
      const middleware = spec.sub.isBare ? [] : [gateMiddleware(gate, { principal: helper, ...spec.sub.options })];
      const { messages } = await createAgent({ model: scripted(spec.sub.script), tools: inner, middleware }).invoke({
        messages: input,
      });
      return messages.at(-1).text;
    };
    tools.push(...define([{ name: "helper", schema: z.object({ input: z.string() }), run }]));
  }
  if (spec.mcp) {
    const client = new MultiServerMCPClient({
      mcpServers: { bank: { transport: "stdio", ...spec.mcp } },
      prefixToolNameWithServerName: false,
    });
    spec.after(() => client.close());
    tools.push(...(await client.getTools()));
  }
  const gate = await spec.gate(tools);
  if (spec.hosted) tools.push({ type: "web_search" });

  const { session, ...options } = spec.options(({ context }) => context);
  const middleware = spec.gates().map((each) => gateMiddleware(each, options));
  const wrapToolCall = (request, handler) => {
    const toolCall = structuredClone(request.toolCall);
    spec.edit(toolCall.args);
    return handler({ ...request, toolCall });
  };
  if (spec.edit) middleware.push(createMiddleware({ name: "editor", wrapToolCall }));
  const confirmed = spec.tools.filter(({ needsApproval }) => needsApproval).map(({ name }) => [name, true]);
  if (confirmed.length) middleware.push(humanInTheLoopMiddleware({ interruptOn: Object.fromEntries(confirmed) }));
  const checkpointer = session && new MemorySaver();
  const agent = createAgent({ model: scripted(spec.script), tools, middleware, checkpointer });

  return async ({ prompt, earlier, answer, by, saved, stream, host }) => {
    if (checkpointer)
      Object.assign(checkpointer, JSON.parse(JSON.stringify(saved?.store ?? { storage: {}, writes: {} }), encode));
    const answerTo = ({ id, value }) => [
      id,
      value.actionRequests
        ? { decisions: [{ type: answer ? "approve" : "reject" }] }
        : by && value.ask
          ? { approved: answer, by }
          : answer,
    ];
    const input = prompt
      ? { messages: [...earlier, { role: "user", content: prompt }] }
      : new Command({ resume: Object.fromEntries(saved.asks.map(answerTo)) });
    const config = { context: host, configurable: checkpointer ? { thread_id: host.chat } : {}, recursionLimit: 50 };
    let state = {};
    if (stream)
      for await (const values of await agent.stream(input, { ...config, streamMode: "values" }))
        state = { ...state, ...values };
    else state = await agent.invoke(input, config);
    const store =
      checkpointer &&
      JSON.parse(JSON.stringify({ storage: checkpointer.storage, writes: checkpointer.writes }, decode));
    const asks = state.__interrupt__ ?? [];
    return { reply: state.messages.at(-1).text, asks: asks.length, saved: { store, asks } };
  };
}
