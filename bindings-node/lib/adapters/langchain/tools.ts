/** LangChain's tools and messages, for `gate.wrap` and `cedargate/langchain`. */

import { fieldsOf, isBody } from "../../catalog.js";
import { type Body, isAsyncGenerator } from "../../functions.js";
import type { Guard, Place } from "../../guard.js";
import type { CallMessage } from "../../messages.js";
import { type Attempt, payloadOf, type Run } from "../../run.js";
import type { ControlFlow, RunningCall } from "../../running-call.js";
import { runAsync } from "../../steps.js";
import type { Decision } from "../../types.js";

interface Message {
  content: unknown;
  status?: string;
  tool_call_id?: string;
  tool_calls?: { id?: string; name: string; args: unknown }[];
  lc_kwargs?: { content?: unknown };
}

export interface Config {
  configurable?: Record<string, unknown> | undefined;
  interrupt?: ((value: unknown) => unknown) | undefined;
  signal?: AbortSignal | undefined;
  state?: { messages?: unknown };
}

interface Tool {
  name: string;
  schema?: { parseAsync?(args: unknown): Promise<unknown> };
  responseFormat?: string;
  metadata?: object;
  invoke: Body;
  _call?: Body;
}

/** Marks a gated tool in the metadata that callbacks get. */
export const GATED = "cedargate";

export function isLangChainTool(tool: unknown): boolean {
  const { lc_runnable, invoke, schema } = fieldsOf(tool);
  return lc_runnable === true && isBody(invoke) && schema !== undefined;
}

export function placeOf({ configurable }: Config, messages: unknown): Place {
  const thread = configurable?.thread_id;
  return { conversation: thread == null ? undefined : String(thread), history: () => historyOf(messages) };
}

function historyOf(messages: unknown): CallMessage[] {
  const open = new Map<unknown, CallMessage>();
  return (Array.isArray(messages) ? (messages as Message[]) : []).flatMap((message) => {
    for (const { id, name, args } of message.tool_calls ?? [])
      open.set(id, { kind: "Call", tool: name, args, callId: id });
    const call = message.tool_call_id !== undefined && open.get(message.tool_call_id);
    return call ? { ...call, content: message.status === "error" ? message.content : null } : [];
  });
}

export const controlFlowOf: ControlFlow = (thrown) => {
  const { name, is_bubble_up } = Object(thrown);
  if (name === "GraphInterrupt" || name === "NodeInterrupt") return "paused";
  return is_bubble_up === true ? "returned" : undefined;
};

export function wrapLangChainTool<Context>(guard: Guard<Context>, name: string, tool: object): object {
  const runFor = (config: Config) => guard.open(config as Context, placeOf(config, config.state?.messages));
  return gatedLangChainTool(tool, (args) => ({ tool: name, args }), runFor);
}

/** A copy whose `_call` is gated: LangChain calls that last, with the arguments that it has parsed. */
export function gatedLangChainTool(
  given: object,
  describe: (args: unknown) => Attempt,
  runFor: (config: Config) => Run,
): object {
  const tool = given as Tool;
  const gated = async (parsed: unknown, config: Config = {}, body: (args: unknown) => unknown) => {
    // A tool of one string declares `{ input }`, and gets the string.
    const isBare = typeof parsed !== "object";
    const canPause = config.interrupt && config.configurable?.__pregel_checkpointer;
    const interrupt = canPause ? (ask: Decision) => config.interrupt?.(payloadOf(ask)) === true : undefined;
    const attempt = {
      ...describe(isBare ? { input: parsed } : parsed),
      interrupt,
      controlFlow: controlFlowOf,
      signal: config.signal,
    };
    const call = await runAsync(runFor(config).admit(attempt));
    const output = await call.perform(() => body(isBare ? parsed : call.args));
    const hasArtifact = tool.responseFormat === "content_and_artifact";
    if (!isAsyncGenerator(output)) return settled(call, output, hasArtifact);
    return (async function* () {
      return await settled(call, (yield* call.follow(output)).returned, hasArtifact);
    })();
  };
  const { _call: body } = tool;
  if (body) {
    const value = (parsed: unknown, manager: unknown, config: Config) =>
      gated(parsed, config, (args) => body.call(tool, args, manager, config));
    return Object.create(tool, { _call: { value }, metadata: { value: { ...tool.metadata, [GATED]: true } } });
  }
  // A runnable's `asTool()` parses a tool call, and takes anything else as it is.
  const value = async (input: Record<string, unknown>, config: Config) => {
    const isCall = input?.type === "tool_call";
    const parsed = isCall ? await (tool.schema?.parseAsync?.(input.args) ?? input.args) : input;
    return gated(parsed, config, (args) => tool.invoke(args, config));
  };
  return Object.create(tool, { invoke: { value } });
}

/** A tool may give its result, that and an artifact, a message, or a command that holds one. */
export async function settled(call: RunningCall, output: unknown, hasArtifact = false): Promise<unknown> {
  if (hasArtifact && Array.isArray(output) && output.length === 2) return [await settled(call, output[0]), output[1]];
  const { lg_name, lc_direct_tool_output, update } = fieldsOf(output);
  if (lg_name !== "Command" && lc_direct_tool_output !== true) return runAsync(call.result(output));

  const listed = lg_name === "Command" ? [fieldsOf(update).messages ?? []].flat() : [output];
  const message = (listed as Message[]).findLast((one) => one?.tool_call_id !== undefined);
  const { content, withheld } = await runAsync(call.finish(message?.content, message?.status === "error"));
  if (message && content !== message.content) setContent(message, content);
  if (message && withheld) message.status = "error";
  return output;
}

/** A message is saved from its constructor's arguments. */
export function setContent(message: Message, content: unknown): void {
  message.content = content;
  if (message.lc_kwargs) message.lc_kwargs = { ...message.lc_kwargs, content };
}
