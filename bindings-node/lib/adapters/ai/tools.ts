/** Gated copies of the AI SDK's tools. */

import { types } from "node:util";
import { type Definition, isBody } from "../../catalog.js";
import { type Body, gatedFunction, signalOf } from "../../functions.js";
import type { Attempt, Run } from "../../run.js";
import { isAsyncIterable } from "../../running-call.js";
import type { GateState } from "../../session-steps.js";
import { runAsync } from "../../steps.js";
import { copyOfTool } from "./compat.js";
import { answersOf, type SdkMessage } from "./messages.js";

export interface ToolOptions {
  toolCallId?: string;
  messages?: SdkMessage[];
}

/** How the calls of one tool reach the gate. */
export interface Route {
  gate: GateState;
  /** The model's name for the tool. */
  key: string;
  attempt: Omit<Attempt, "args">;
  runFor(options: ToolOptions): Run | Promise<Run>;
  /** The same without waiting, if no step of a call can wait either. */
  runNowFor?: ((options: ToolOptions) => Run) | undefined;
  /** Told of each run in which a call is about to be judged. */
  onRun(run: Run): void;
}

/** The gates that each gated `execute` puts its calls to. */
export const gatesOf = new WeakMap<object, GateState[]>();

function attemptOf({ key, attempt }: Route, args: unknown, options: ToolOptions | undefined): Attempt {
  const { toolCallId: callId, messages } = options ?? {};
  const answer = answersOf(messages).find(({ call }) => call.toolCallId === callId && call.toolName === key);
  return { ...attempt, args, callId, answer: answer?.approved, by: answer?.by, signal: signalOf(options) };
}

/** The approval request that the gate needs for a call, if any. On resuming the SDK asks again, and must hear the same. */
export async function requestFor(
  route: Route,
  args: unknown,
  options: ToolOptions,
): Promise<{ reason?: string } | undefined> {
  const attempt = attemptOf(route, args, options);
  if (attempt.answer !== undefined) return {};
  const ask = await (await route.runFor(options)).ask(attempt);
  return ask && { reason: ask.reason };
}

export function gatedTool(route: Route, tool: Definition): Definition {
  const { needsApproval: own } = tool;
  const needsApproval = async (args: unknown, options: ToolOptions) => {
    const isAsked = isBody(own) ? await own.call(tool, args, options) : own;
    return (await requestFor(route, args, options)) !== undefined || Boolean(isAsked);
  };
  const execute = gatedExecute(route, tool, tool.execute as Body);
  return copyOfTool(tool, { execute, needsApproval }, (bound) => gatedTool(route, bound));
}

export function gatedExecute(route: Route, tool: Definition, body: Body): Body {
  const admit = (run: Run, args: unknown, options: unknown) => {
    route.onRun(run);
    return run.admit(attemptOf(route, args, options as ToolOptions));
  };
  const gatedIn = (run: Run, kind: Body) =>
    gatedFunction((args, options) => admit(run, args, options), kind, tool, isAsyncIterable);

  // The SDK streams only an iterable that it gets at once, and takes its last value for the result.
  async function* streaming(args: unknown, options: ToolOptions) {
    async function* values(...given: unknown[]) {
      yield* body.apply(tool, given) as AsyncIterable<unknown>;
    }
    yield* gatedIn(await route.runFor(options), values)(args, options) as AsyncGenerator;
  }
  async function waiting(args: unknown, options: ToolOptions) {
    const call = await runAsync(admit(await route.runFor(options), args, options));
    const result = await call.perform(async () => {
      let last = body.call(tool, call.args, options);
      if (isAsyncIterable(last)) for await (last of last as AsyncIterable<unknown>);
      return last;
    });
    return await runAsync(call.result(result));
  }
  const plain = (args: unknown, options: ToolOptions) =>
    route.runNowFor ? gatedIn(route.runNowFor(options), body)(args, options) : waiting(args, options);
  const execute = types.isAsyncFunction(body) ? (types.isGeneratorFunction(body) ? streaming : waiting) : plain;
  gatesOf.set(execute, [route.gate, ...(gatesOf.get(body) ?? [])]);
  return execute as Body;
}
