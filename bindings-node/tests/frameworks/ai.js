// The conformance suite's agent in the AI SDK.

import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport } from "@ai-sdk/mcp/mcp-stdio";
import * as ai7 from "ai";
import { withGate } from "cedargate/ai";
import { z } from "zod";
import { asText, helper, isZod, STREAMED } from "./script.js";

const ONCE =
  "The SDK pauses a call once. It is stopped, its ask stays pending, and the model's retry pauses for the rest.";
export const lacks = { handoffs: "The AI SDK has no handoffs." };
export const limits = {
  pauses_for_each_approver: ONCE,
  approver_lapses: ONCE,
  ask_in_a_sub_agent:
    "Your tool runs the sub-agent, and gets its approval requests to deal with. `onAsk` needs no such code.",
  streamed_replies: STREAMED,
};

export function scripted(script, specificationVersion = "v4") {
  const turn = ({ prompt, tools = [] }) => {
    const parts = (wanted) => prompt.flatMap(({ role, content }) => (role === wanted ? content : []));
    const result = ({ toolCallId, output }) => [
      toolCallId,
      asText(output.value ?? output),
      output.type.startsWith("e"),
    ];
    const calls = script.next({
      heard: parts("user").map(({ text }) => text),
      replies: parts("assistant").map(({ text }) => text),
      request: prompt,
      results: parts("tool")
        .filter(({ output }) => output)
        .map(result),
      offered: tools.map(({ name }) => name),
    });
    const content = calls.map(({ id, name, args }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: JSON.stringify(args),
    }));
    const end = {
      finishReason: { unified: calls.length ? "tool-calls" : "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
    };
    return { content: calls.length ? content : [{ type: "text", text: script.reply }], warnings: [], ...end };
  };
  const deltas = ({ text }) =>
    ["start", "delta", "end"].map((step) => ({ type: `text-${step}`, id: "t", delta: text }));
  const doStream = async (options) => {
    const { content, finishReason, usage } = turn(options);
    const chunks = content.flatMap((part) => (part.type === "text" ? deltas(part) : part));
    return { stream: ai7.simulateReadableStream({ chunks: [...chunks, { type: "finish", finishReason, usage }] }) };
  };
  return {
    specificationVersion,
    provider: "test",
    modelId: "test",
    supportedUrls: {},
    doGenerate: async (options) => turn(options),
    doStream,
  };
}

export async function build(spec, ai = ai7, version = "v4") {
  const define = (tools) =>
    Object.fromEntries(
      tools.map(({ name, schema, run, needsApproval }) => {
        const onInputAvailable = ({ input }) => spec.edit?.(input);
        return [
          name,
          ai.tool({
            inputSchema: isZod(schema) ? schema : ai.jsonSchema(schema),
            execute: run,
            needsApproval,
            onInputAvailable,
          }),
        ];
      }),
    );
  const stopWhen = ai.stepCountIs(9);
  const tools = define(spec.tools);
  const inner = define(spec.sub?.tools ?? []);
  if (spec.sub) {
    const execute = async ({ input }) => {
      const generate = spec.sub.isBare
        ? ai.generateText
        : withGate(gate, { principal: helper, ...spec.sub.options })(ai.generateText);
      return (await generate({ model: scripted(spec.sub.script, version), tools: inner, prompt: input, stopWhen }))
        .text;
    };
    tools.helper = ai.tool({ inputSchema: z.object({ input: z.string() }), execute });
  }
  if (spec.mcp) {
    const client = await createMCPClient({ transport: new Experimental_StdioMCPTransport(spec.mcp) });
    spec.after(() => client.close());
    Object.assign(tools, await client.tools());
  }
  const gate = await spec.gate({ ...inner, ...tools });
  if (spec.hosted)
    tools.web_search = {
      type: "provider",
      id: "test.search",
      args: {},
      isProviderExecuted: true,
      inputSchema: z.object({}),
    };

  const options = spec.options(({ options }) => options);
  const bare = new ai.ToolLoopAgent({ model: scripted(spec.script, version), tools, stopWhen });
  const agent = spec.gates().reduceRight((inner, each) => withGate(each, options)(inner), bare);

  return async ({ prompt, earlier, answer, by, saved = [], stream, host }) => {
    const requests = (messages) =>
      messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool-approval-request");
    const responses = () =>
      requests(saved.slice(saved.findLastIndex(({ role }) => role === "assistant"))).map(({ approvalId }) => ({
        type: "tool-approval-response",
        approvalId,
        approved: answer,
        by,
      }));
    const messages = [
      ...saved,
      ...earlier,
      prompt ? { role: "user", content: prompt } : { role: "tool", content: responses() },
    ];
    const result = await agent[stream ? "stream" : "generate"]({ messages, options: host, onError() {} });
    for await (const part of stream ? result.fullStream : []) if (part.type === "error") throw part.error;
    const added = (await result.responseMessages) ?? (await result.response).messages;
    return { reply: await result.text, asks: requests(added).length, saved: [...messages, ...added] };
  };
}
