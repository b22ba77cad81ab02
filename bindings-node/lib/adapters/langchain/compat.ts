/** All that rests on LangChain's private names. `gate.wrap` loads this, so it imports nothing from LangChain. */

import { fieldsOf, isBody } from "../../catalog.js";
import { baseWith } from "../../compat.js";
import type { Body } from "../../functions.js";
import type { ControlFlow } from "../../running-call.js";

export interface Message {
  id?: string | undefined;
  type?: string;
  content: unknown;
  status?: string | undefined;
  tool_call_id?: string;
  tool_calls?: { id?: string | undefined; name: string; args: unknown }[] | undefined;
  response_metadata?: Record<string, unknown>;
  lc_kwargs?: object;
}

export interface Config {
  configurable?: Record<string, unknown> | undefined;
  metadata?: Record<string, unknown> | undefined;
  interrupt?: ((value: unknown) => unknown) | undefined;
  signal?: AbortSignal | undefined;
  state?: { messages?: unknown };
  toolCall?: { id?: string | undefined };
}

export interface Tool {
  name: string;
  schema?: { parseAsync?(args: unknown): Promise<unknown> };
  responseFormat?: string;
  metadata?: Record<string, unknown>;
  invoke: Body;
  _call?: Body;
}

export type AroundBody = (parsed: unknown, config: Config, body: (args: unknown) => unknown) => Promise<unknown>;
type AroundStart = (tool: Tool, config: Config, start: (tool: Tool) => Promise<unknown>) => Promise<unknown>;

const patched = new WeakSet<object>();

export function isLangChainTool(tool: unknown): boolean {
  const { lc_runnable, invoke, schema } = fieldsOf(tool);
  return lc_runnable === true && isBody(invoke) && schema !== undefined;
}

export const controlFlowOf: ControlFlow = (thrown) => {
  const { name, is_bubble_up } = Object(thrown);
  if (name === "GraphInterrupt" || name === "NodeInterrupt") return "paused";
  return is_bubble_up === true ? "returned" : undefined;
};

export function hasCheckpointer({ configurable }: Config): boolean {
  return Boolean(configurable?.__pregel_checkpointer);
}

/** Whether the graph has started this step again, with an answer to its pause. */
export function isResuming({ configurable }: Config): boolean {
  const { resume, nullResume } = Object(configurable?.__pregel_scratchpad);
  return resume?.length > 0 || nullResume !== undefined;
}

/** Which step of which graph runs a tool, for which call of which agent. */
export function originOf({ metadata, toolCall }: Config) {
  const agent = metadata?.lc_agent_name as string | undefined;
  return { step: metadata?.langgraph_checkpoint_ns, agent, callId: toolCall?.id };
}

/** Runs `work` as a task of the graph. When the step starts again after a pause, it gets the saved result. */
export function runOnce<T>({ configurable }: Config, work: () => Promise<T>): Promise<T> {
  const { __pregel_call: call, __pregel_scratchpad: scratchpad } = Object(configurable);
  const task = () => {
    // An answer with no id is given to both the task and its step. While the task still runs, it is the task's.
    delete scratchpad.nullResume;
    return work();
  };
  return call(task, "cedargate", [], {});
}

/** The body of a headless tool pauses the run, and the host runs the call. */
export function isHeadless({ metadata }: Tool): boolean {
  return metadata?.headlessTool === true;
}

/** The agent on a server that a call would start, for the tool by which Deep Agents does that. */
export function remoteAgentOf(tool: string, args: unknown): string | undefined {
  return tool === "start_async_task" ? String(Object(args).agentName) : undefined;
}

/** A tool may give a message, or a command that holds one. For any other result this is undefined. */
export function messagesIn(output: unknown): Message[] | undefined {
  const { lg_name, lc_direct_tool_output, update } = fieldsOf(output);
  if (lg_name === "Command") return [fieldsOf(update).messages ?? []].flat() as Message[];
  return lc_direct_tool_output === true ? [output as Message] : undefined;
}

export function setMessages(command: unknown, messages: Message[]): void {
  fieldsOf(fieldsOf(command).update).messages = messages;
}

/** A message is saved from its constructor's arguments. */
export function update(message: Message, fields: Partial<Message>): void {
  Object.assign(message, fields, message.lc_kwargs && { lc_kwargs: { ...message.lc_kwargs, ...fields } });
}

/** A copy with `around` in the place of `_call`, which LangChain calls last, with the arguments that it has parsed. */
export function withBody(tool: Tool, around: AroundBody): Tool {
  const { _call: body } = tool;
  if (body) {
    const value = (parsed: unknown, manager: unknown, config: Config = {}) =>
      around(parsed, config, (args) => body.call(tool, args, manager, config));
    return Object.create(tool, { _call: { value } });
  }
  // A runnable's `asTool()` parses a tool call, and takes anything else as it is.
  const value = async (input: Record<string, unknown>, config: Config = {}) => {
    const isCall = input?.type === "tool_call";
    const parsed = isCall ? await (tool.schema?.parseAsync?.(input.args) ?? input.args) : input;
    return around(parsed, { ...config, ...(isCall && { toolCall: input }) }, (args) => tool.invoke(args, config));
  };
  return Object.create(tool, { invoke: { value } });
}

/** Patches the base class of this tool, so that `around` can replace any tool of that class as it starts. */
export function patchStarts(sample: Tool, around: AroundStart): void {
  const key = sample._call ? "call" : "invoke";
  // A runnable's `asTool()` shares its base class with every runnable, so only its own class is patched.
  const base = sample._call ? baseWith(Object.getPrototypeOf(sample), key) : sample.constructor.prototype;
  const method = base[key];
  if (!method || patched.has(base)) return;
  patched.add(base);
  base[key] = function (this: Tool, input: Record<string, unknown>, config?: Config, ...rest: unknown[]) {
    const start = (tool: Tool) =>
      (tool === this || tool._call ? method : tool.invoke).call(tool, input, config, ...rest);
    return around(this, { ...config, ...(input?.type === "tool_call" && { toolCall: input }) }, start);
  };
}

/** Patches `RemoteGraph`, so that `before` can stop a run. Each way to start one goes through one of two methods. */
export function patchRemoteGraphs(prototype: object, before: (name: string) => Promise<void>): void {
  if (patched.has(prototype)) return;
  patched.add(prototype);
  const { _streamIterator: stream, _streamEventsV3: streamEvents } = Object(prototype);
  Object.assign(prototype, {
    async *_streamIterator(this: { graphId: string }, ...given: unknown[]) {
      await before(this.graphId);
      return yield* stream.apply(this, given);
    },
    async _streamEventsV3(this: { graphId: string }, ...given: unknown[]) {
      await before(this.graphId);
      return streamEvents.apply(this, given);
    },
  });
}

/** The self-test, for objects that the caller has made with LangChain. */
export function probesOf(made: Record<"tool" | "headless" | "message" | "command" | "interrupt" | "remote", object>) {
  const { _streamIterator, _streamEventsV3 } = Object(made.remote);
  return {
    "StructuredTool._call": () => isLangChainTool(made.tool) && isBody((made.tool as Tool)._call),
    "metadata.headlessTool": () => isHeadless(made.headless as Tool),
    "ToolMessage.lc_kwargs": () => messagesIn(made.message)?.[0]?.lc_kwargs !== undefined,
    "Command.lg_name": () => messagesIn(made.command) !== undefined,
    "GraphInterrupt.name": () => controlFlowOf(made.interrupt) === "paused",
    "RemoteGraph._streamIterator": () => isBody(_streamIterator) && isBody(_streamEventsV3),
  };
}
