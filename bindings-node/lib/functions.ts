/** A gated function. The check sits next to the body, so it sees the arguments after every default and transform. */

import { isDeepStrictEqual, types } from "node:util";
import { isAsyncIterable, type RunningCall } from "./running-call.js";
import { isPromise, runAsync, runNow, type Steps } from "./steps.js";

export type Body = (...args: unknown[]) => unknown;

/** Decides a call from its arguments and its context, which is the function's second argument. */
export type Admit = (args: unknown, context: unknown) => Steps<RunningCall>;

/** A copy of the same kind as `body`: only an async one can wait for a store or a person without blocking. */
export function gatedFunction(admit: Admit, body: Body, owner: unknown, isStream: IsStream = isAsyncGenerator): Body {
  function* call(args: unknown, rest: unknown[]): Steps<unknown> {
    const running = yield* admit(args, rest[0]);
    return yield* start(running, () => body.call(owner, running.args, ...rest), isStream);
  }
  const kinds = {
    plain: (args, ...rest) => runNow(call(args, rest)),
    async: async (args, ...rest) => await runAsync(call(args, rest)),
    // A generator is judged when it starts, so one that never does takes no share.
    *generator(args, ...rest) {
      return yield* runNow(call(args, rest)) as Generator;
    },
    async *asyncGenerator(args, ...rest) {
      return yield* (await runAsync(call(args, rest))) as AsyncGenerator;
    },
  } satisfies Record<string, Body>;
  const [isAsync, isGenerator] = [types.isAsyncFunction(body), types.isGeneratorFunction(body)];
  const copy = kinds[isGenerator ? (isAsync ? "asyncGenerator" : "generator") : isAsync ? "async" : "plain"];
  return Object.defineProperty(copy, "name", { value: body.name });
}

type IsStream = (value: unknown) => value is AsyncIterable<unknown>;

/** By its kind and not its methods: a stream or a client that a function returns must keep its type. */
export function isAsyncGenerator(value: unknown): value is AsyncGenerator {
  return types.isGeneratorObject(value) && isAsyncIterable(value);
}

/** Runs the body, and records what it gives once that is complete. */
function* start(call: RunningCall, body: () => unknown, isStream: IsStream): Steps<unknown> {
  let value: unknown;
  try {
    value = call.within(body);
  } catch (thrown) {
    return yield* call.fail(thrown);
  }
  if (isPromise(value)) {
    const finish = (result: unknown) => {
      if (!types.isGeneratorObject(result)) return runAsync(call.result(result));
      return isAsyncIterable(result) ? stream(call, result) : iterate(call, result);
    };
    return call.perform(() => value).then(finish);
  }
  if (isStream(value)) return stream(call, value);
  return types.isGeneratorObject(value) ? iterate(call, value) : yield* call.result(value);
}

/** The result is what is returned, or else the last value, which is yielded again if recording changes it. */
async function* stream(call: RunningCall, values: AsyncIterable<unknown>): AsyncGenerator {
  const { returned, last, lastShown } = yield* call.follow(values);
  if (returned !== undefined) return await runAsync(call.result(returned));
  const content = await runAsync(call.result(last));
  if (!isDeepStrictEqual(content, lastShown)) yield content;
}

function* iterate(call: RunningCall, values: Generator): Generator {
  const { returned, last, lastShown } = yield* call.followNow(values);
  if (returned !== undefined) return runNow(call.result(returned));
  const content = runNow(call.result(last));
  if (!isDeepStrictEqual(content, lastShown)) yield content;
}

export function signalOf(context: unknown): AbortSignal | undefined {
  const { abortSignal, signal } = Object(context);
  return [abortSignal, signal].find((found) => found instanceof AbortSignal);
}
