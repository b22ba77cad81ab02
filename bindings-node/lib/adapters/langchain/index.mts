/** The gate as middleware for LangChain's `createAgent`. */

import "./version.js";
import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { mergeConfigs } from "@langchain/core/runnables";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { getConfig, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware, ToolInvocationError } from "langchain";
import { z } from "zod/v4";
import { hostedName } from "../../declarations.js";
import { CedarGateError } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { type AdapterOptions, Guard, runToken, type Unstated } from "../../guard.js";
import type { Run } from "../../run.js";
import type { RunningCall } from "../../running-call.js";
import { zodConverters } from "../../schemas.js";
import { runAsync } from "../../steps.js";
import { savedName } from "../gates.js";
import { CALL_FREE, catchUp, screenAnswer, screenEach } from "../history.js";
import * as compat from "./compat.js";
import { isLangChainTool, type Message, type Tool } from "./compat.js";
import { entriesOf, isCallFree, mark, placeOf, setResult, textsOf } from "./history.js";
import { patchLangChain, Watcher } from "./inner-agents.mjs";
import { awaitingLayers, gatedTool, isNotice } from "./tools.js";

zodConverters.push(toJsonSchema);

/** The run's configuration, with the `context` and `configurable` that were given to `invoke`. */
export type RunConfig<Context = Unstated> = Omit<LangGraphRunnableConfig, "context"> & { context: Context };

/** The tools of an agent and of its middleware, such as those that Deep Agents adds, for `Gate.fromRules`. */
export function toolsOf(
  ...agents: { options: { tools?: readonly unknown[]; middleware?: readonly object[] } }[]
): object[] {
  const owners = agents.flatMap(({ options }) => [options, ...(options.middleware ?? [])]);
  const tools: Tool[] = owners.flatMap((owner) => Object(owner).tools ?? []).filter(isLangChainTool);
  return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
}

export interface MiddlewareOptions<Context = Unstated> extends AdapterOptions<RunConfig<Context>> {
  /** For a second gate of the same mode on one agent. Checkpoints hold it, so it must be the same in every process. */
  name?: string | undefined;
}

/** List it after any middleware that supplies tools, and before any that handles their errors. */
export function gateMiddleware<Context = Unstated>(gate: Gate, options: MiddlewareOptions<Context>): AgentMiddleware {
  const guard = new Guard(gate, options, { ownOptions: ["name"] });
  const { name = savedName(guard.gate) } = options;
  if (typeof name !== "string" || !/^\w+$/.test(name))
    throw new CedarGateError("`name` must be letters, digits and `_`");
  patchLangChain();
  const tokenKey = `_${name}Run`;
  // A hook's own `runtime` lacks whatever context the middleware does not declare.
  const open = (
    state: { messages: Message[] },
    more: { callId?: string; token?: string; isHistoryComplete?: boolean } = {},
    config = getConfig(),
  ) =>
    guard.open(config as RunConfig<Context>, {
      ...placeOf(config, state.messages, more.callId),
      token: Object(state)[tokenKey],
      ...more,
    });

  /** The model's calls that this middleware has dealt with. Their results are marked too, for a later process. */
  const seen = new WeakSet<object>();
  const markSeen = (message: Message) => mark(message, name, message.tool_call_id);
  const judge = async (run: Run, message: Message, call: ToolCall, isTool = true) => {
    const attempt = { tool: call.name, args: call.args, callId: call.id };
    setResult(message, await screenAnswer(run, attempt, message.content, message.status === "error" || !isTool));
  };

  return createMiddleware({
    name,
    stateSchema: z.object({ [tokenKey]: z.string().optional() }),

    async beforeAgent(state) {
      const token = runToken();
      // A client may have sent the history of a thread that no run has passed through yet.
      const isHistoryComplete = Object(state)[tokenKey] !== undefined || isCallFree(state.messages);
      const run = open(state, { token, isHistoryComplete });
      // A message may be the host's own object. Its id makes a copy take its place.
      const copies: Message[] = state.messages.map((message) =>
        Object.create(Object.getPrototypeOf(message), Object.getOwnPropertyDescriptors(message)),
      );
      await catchUp(run, entriesOf(copies, copies.findLastIndex(({ type }) => type === "ai") + 1));
      for (const call of latestCalls(copies)) seen.add(call);
      const messages = copies.filter(({ content }, index) => content !== state.messages[index]?.content);
      return { [tokenKey]: token, messages } as never;
    },

    async wrapModelCall(request, handler) {
      const run = open(request.state);
      // An earlier middleware may have answered for a tool without passing the call on.
      for (const call of latestCalls(request.state.messages).filter((call) => !seen.has(call))) {
        const message = resultOf(call, request.messages);
        if (!message || message.response_metadata?.[name] === call.id) continue;
        const isTool = request.tools.some((tool) => tool.name === call.name);
        await judge(run, message, call, isTool);
        markSeen(message);
      }
      guard.warnUnseen(request.tools.filter((tool) => !isLangChainTool(tool)).map(hostedName));
      const tools = await run.offered(request.tools, (tool) => (isLangChainTool(tool) ? String(tool.name) : undefined));
      const reply = await screenedReply(run, await handler({ ...request, tools }));
      // A structured response comes with its messages.
      const [first] = Object(reply).messages ?? [reply];
      const isSmallTalk =
        AIMessage.isInstance(first) && !first.tool_calls?.length && isCallFree(request.state.messages);
      if (isSmallTalk && run.endsWithRun) mark(first, CALL_FREE, true);
      return reply;
    },

    async wrapToolCall(request, handler) {
      const { toolCall } = request;
      const callId = toolCall.id ?? "";
      const run = open(request.state, { callId });
      const error = (content: string) =>
        new ToolMessage({ content, name: toolCall.name, tool_call_id: callId, status: "error" });
      let admitted: RunningCall | undefined;
      const layer = { gate: guard.gate, callId, runFor: () => run, onAdmit: (call: RunningCall) => (admitted = call) };
      const attempt = async () => {
        if (!request.tool) return error(await whyMissing(run, toolCall));
        const gated = gatedTool(request.tool as Tool, layer);
        const value = mergeConfigs(Object(gated).defaultConfig, { callbacks: [new Watcher(guard, () => admitted)] });
        const passOn = () => handler({ ...request, tool: Object.create(gated, { defaultConfig: { value } }) });
        const others = awaitingLayers
          .getStore()
          ?.filter((other) => other.gate !== guard.gate && other.callId === callId);
        const output = await awaitingLayers.run([...(others ?? []), layer], passOn);
        const message = resultOf(toolCall, compat.messagesIn(output));
        if (message && !admitted) await judge(run, message, toolCall);
        return output;
      };
      const output = await attempt().catch((thrown) => {
        // A call whose result is withheld has run, and the model must not be told to try again.
        if (isNotice(thrown)) return error(thrown.message);
        if (compat.controlFlowOf(thrown) || request.runtime.signal?.aborted || ToolInvocationError.isInstance(thrown))
          throw thrown;
        // With any `wrapToolCall` in place LangChain would end the run. This is what it says without one.
        return error(`${thrown}\n Please fix your mistakes.`);
      });
      for (const call of latestCalls(request.state.messages)) if (call.id === toolCall.id) seen.add(call);
      const message = resultOf(toolCall, compat.messagesIn(output));
      if (message) markSeen(message);
      return output;
    },

    async afterAgent(state) {
      await open(state).end();
    },
  }) as AgentMiddleware;
}

type ToolCall = NonNullable<Message["tool_calls"]>[number];

function latestCalls(messages: Message[]): ToolCall[] {
  return messages.findLast(({ type }) => type === "ai")?.tool_calls ?? [];
}

function resultOf({ id }: ToolCall, messages: Message[] = []): Message | undefined {
  return messages.findLast((message) => id !== undefined && message?.tool_call_id === id);
}

/** The gate decides, for the log, a call to a tool that the agent lacks. No later middleware may supply it. */
async function whyMissing(run: Run, { name, args, id }: ToolCall): Promise<string> {
  await runAsync((await runAsync(run.admit({ tool: name, args, callId: id }))).release());
  return `Error: ${name} is not a valid tool. A middleware that supplies it must be listed before the gate's.`;
}

/** A structured response comes with the messages that it was read from, and is dropped if they change. */
async function screenedReply(run: Run, response: AIMessage): Promise<AIMessage> {
  const { structuredResponse, messages } = response as { structuredResponse?: unknown; messages?: BaseMessage[] };
  if (structuredResponse !== undefined && messages) {
    const text = JSON.stringify(structuredResponse);
    const content = await run.reply(text);
    return content === text ? response : new AIMessage(content);
  }
  if (AIMessage.isInstance(response)) await screenEach(run, textsOf(response, "Reply"));
  return response;
}
