/** The AI SDK's tools and messages, for `gate.wrap` and `cedargate/ai`. */

import { types } from "node:util";
import { type Definition, fieldsOf, isBody } from "../../catalog.js";
import { type Body, gatedFunction, signalOf } from "../../functions.js";
import { isRefusal } from "../../refusals.js";
import type { Attempt, Run } from "../../run.js";
import { isAsyncIterable } from "../../running.js";
import { runAsync } from "../../steps.js";
import type { PastCall } from "../../types.js";

/** Marks the AI SDK's `toolSearch()`, whose `execute` the SDK replaces with its own. */
const TOOL_SEARCH = Symbol.for("vercel.ai.toolSearch");

/** The fields of any kind of part that are read here. */
export interface Part {
  type: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  output?: { type: string; value?: unknown };
  approvalId?: string;
  approved?: boolean;
  isAutomatic?: boolean;
  providerOptions?: Record<string, Definition>;
}

export interface Message {
  role: string;
  content: string | Part[];
}

export interface ToolOptions {
  toolCallId?: string;
  messages?: Message[];
}

/** The `execute` of each gated tool. */
export const gatedBodies = new WeakSet<object>();

export function isRunElsewhere(tool: Definition): boolean {
  return tool.isProviderExecuted === true || TOOL_SEARCH in tool;
}

function partsOf(messages: Message[]): Part[] {
  return messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
}

export function historyOf(messages: Message[] = []): PastCall[] {
  const open = new Map<unknown, Part>();
  return partsOf(messages).flatMap((part) => {
    if (part.type === "tool-call") open.set(part.toolCallId, part);
    const { type, value } = part.output ?? {};
    const wasStopped = type === "execution-denied" || (type === "error-text" && isRefusal(value));
    const call = part.type === "tool-result" && !wasStopped && open.get(part.toolCallId);
    return call ? [{ tool: String(call.toolName), args: call.input }] : [];
  });
}

/** The messages since the model last spoke. */
export function latestOf(messages: Message[]): Message[] {
  return messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
}

/** The calls that a person has just answered, and that have not run. */
export function answersOf(messages: Message[] = []): { call: Part; approved: boolean }[] {
  const latest = partsOf(latestOf(messages));
  const responses = latest.filter(({ type }) => type === "tool-approval-response");
  const parts = responses.length > 0 ? partsOf(messages) : [];
  return responses.flatMap(({ approvalId, approved }) => {
    const request = parts.findLast((part) => part.type === "tool-approval-request" && part.approvalId === approvalId);
    const isFor = (type: string) => (part: Part) => part.type === type && part.toolCallId === request?.toolCallId;
    const call = request && !request.isAutomatic && parts.findLast(isFor("tool-call"));
    return call && !(approved && latest.some(isFor("tool-result"))) ? [{ call, approved: approved === true }] : [];
  });
}

function answerTo(tool: string, { toolCallId, messages }: ToolOptions = {}): boolean | undefined {
  const isIt = (call: Part) => call.toolCallId === toolCallId && call.toolName === tool;
  return answersOf(messages).find(({ call }) => isIt(call))?.approved;
}

/** Whether the SDK should pause for a call. On resuming it asks again, and must hear the same. */
export async function needsPause(run: Run, key: string, attempt: Attempt, options: ToolOptions): Promise<boolean> {
  return answerTo(key, options) !== undefined || (await run.ask(attempt)) !== undefined;
}

export interface Seam {
  runFor(options: ToolOptions): Run | Promise<Run>;
  /** The same without waiting, if no step of a call can wait either. */
  runNowFor: ((options: ToolOptions) => Run) | undefined;
  comparesSchemas: boolean;
}

/** `key` is the model's name for the tool, and `name` that of the rules. */
export function gatedAiTool(seam: Seam, key: string, name: string, tool: Definition): object {
  const [body, { needsApproval: own }] = [tool.execute as Body, tool];
  const attempt = (args: unknown): Attempt => ({
    tool: name,
    args,
    definition: seam.comparesSchemas ? tool : undefined,
  });
  const admit = (run: Run, args: unknown, options: unknown) =>
    run.admit({ ...attempt(args), answer: answerTo(key, Object(options)), signal: signalOf(options) });
  const gatedIn = (run: Run, kind: Body) =>
    gatedFunction((args, options) => admit(run, args, options), kind, tool, isAsyncIterable);

  // The SDK streams only an iterable that it gets at once, and takes its last value for the result.
  async function* streaming(args: unknown, options: ToolOptions) {
    async function* values(...given: unknown[]) {
      yield* body.apply(tool, given) as AsyncIterable<unknown>;
    }
    yield* gatedIn(await seam.runFor(options), values)(args, options) as AsyncGenerator;
  }
  async function waiting(args: unknown, options: ToolOptions) {
    const call = await runAsync(admit(await seam.runFor(options), args, options));
    const result = await call.perform(async () => {
      let last = body.call(tool, call.args, options);
      if (isAsyncIterable(last)) for await (last of last as AsyncIterable<unknown>);
      return last;
    });
    return runAsync(call.result(result));
  }
  const plain = (args: unknown, options: ToolOptions) =>
    seam.runNowFor ? gatedIn(seam.runNowFor(options), body)(args, options) : waiting(args, options);
  const isAsync = types.isAsyncFunction(body);
  const execute = isAsync ? (types.isGeneratorFunction(body) ? streaming : waiting) : plain;
  gatedBodies.add(execute);

  const needsApproval = async (args: unknown, options: ToolOptions) => {
    const isAsked = isBody(own) ? await own.call(tool, args, options) : own;
    return (await needsPause(await seam.runFor(options), key, attempt(args), options)) || Boolean(isAsked);
  };
  return copyOf(tool, { execute, needsApproval }, (bound) => gatedAiTool(seam, key, name, bound));
}

/** A copy with other functions. For code mode the AI SDK runs not the tool itself but the one that its `bind` makes. */
export function copyOf(tool: Definition, fields: Definition, gate: (bound: Definition) => object): object {
  const properties: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(tool);
  for (const [key, value] of Object.entries(fields)) {
    properties[key] = { value, enumerable: true, writable: true, configurable: true };
  }
  const caller = fieldsOf(tool.experimental_toolCaller);
  const { bind } = caller;
  if (isBody(bind)) {
    const gatedBind: Body = (...args) => gate(fieldsOf(bind.apply(caller, args)));
    properties.experimental_toolCaller = { value: { ...caller, bind: gatedBind } };
  }
  return Object.create(Object.getPrototypeOf(tool), properties);
}
