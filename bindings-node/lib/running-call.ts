/** A call that has been allowed, until its result is recorded. */

import { AsyncLocalStorage } from "node:async_hooks";
import { CedarGateError, denial, warn } from "./errors.js";
import { errorTextsOf } from "./results.js";
import type { GateState, SessionSteps } from "./session-steps.js";
import { host, isPromise, runAsync, runNow, type Steps } from "./steps.js";
import type { Decision, Recorded } from "./types.js";

/** What a call, and an agent that starts inside it, need of the run that made the call. */
export interface Caller {
  readonly id: string;
  readonly guard: object;
  readonly gate: GateState;
  readonly isBrief: boolean;
  session(): Steps<SessionSteps>;
  trusts(name: string | undefined): boolean;
}

/** Tells a framework's errors that are no failures: the call will start again, or it has ended with no result. */
export type ControlFlow = (thrown: unknown) => "paused" | "returned" | undefined;

interface Details {
  /** The tool's name as the adapter gave it. */
  name: string;
  args: unknown;
  controlFlow?: ControlFlow | undefined;
  /** Set for the second layer of a gate around one body. The first layer records the call. */
  isSecondLayer?: boolean;
}

type Method = "next" | "throw" | "return";

/** How a generator ended. */
interface Followed {
  returned?: unknown;
  /** The last value that it yielded, as it was and as it was passed on. */
  last?: unknown;
  lastShown?: unknown;
}

const current = new AsyncLocalStorage<RunningCall>();

/** The innermost call whose body started the code that runs here, even if that call is over. */
export function enclosingCall(): RunningCall | undefined {
  return current.getStore();
}

/** The innermost running call of each gate. A timer or a server that a finished tool started has none. */
export function runningCalls(fits: (call: RunningCall) => unknown = () => true): RunningCall[] {
  const calls: RunningCall[] = [];
  for (let call = current.getStore(); call; call = call.outer) {
    const { gate, isOver } = call;
    if (!isOver && fits(call) && !calls.some((inner) => inner.gate === gate)) calls.push(call);
  }
  return calls;
}

export class RunningCall {
  readonly run: Caller;
  readonly gate: GateState;
  readonly decision: Decision;
  /** What was judged, for the body. */
  readonly args: unknown;
  readonly outer = current.getStore();
  isOver = false;
  #hasSecondLayer = false;
  /** Ends the wait for the body, if there is one. */
  #stopWaiting: ((error: Error) => void) | undefined;
  readonly #session: SessionSteps;
  readonly #details: Details;

  constructor(run: Caller, session: SessionSteps, decision: Decision, details: Details) {
    this.run = run;
    this.gate = session.gate;
    this.decision = decision;
    this.args = details.args;
    this.#session = session;
    this.#details = details;
  }

  /** Where an adapter's tool has a wrapped function as its body, the inner check reuses this call, once. */
  secondLayer(run: Caller, session: SessionSteps, tool: string, args: unknown): RunningCall | undefined {
    if (this.#hasSecondLayer || run.guard === this.run.guard || !session.isSameCall(this.decision, tool, args)) return;
    this.#hasSecondLayer = true;
    return new RunningCall(this.run, session, this.decision, { ...this.#details, isSecondLayer: true });
  }

  /** Whether the option `trusted` names this call's tool, or that agent. */
  trusts(agent?: string): boolean {
    return [this.#details.name, this.decision.tool, agent].some((name) => this.run.trusts(name));
  }

  /** Denies, and logs, what an agent that cannot be gated does inside this call. Undefined means that it may go on. */
  async stopUngated(found: { agent?: string | undefined; tool: string; args?: unknown; wayOut: string }) {
    const { agent, tool, args = {}, wayOut } = found;
    if (this.trusts(agent)) return undefined;
    const [who, name] = [agent ? `the agent \`${agent}\`` : "an agent", this.#details.name];
    const fault = `${who} runs inside \`${name}\` with no gate. ${wayOut}, or list \`${agent ?? name}\` in \`trusted\``;
    warn(fault);
    const { decision, stop } = await runAsync(this.#session.admit(tool, args, { fault, seesMessages: true }));
    return stop === null ? undefined : denial(decision, stop);
  }

  /** An agent that `work` starts on the same gate runs as a child session. */
  within<T>(work: () => T): T {
    return current.run(this, work);
  }

  /** Runs the body, and records its error if it has one. */
  async perform<T>(body: () => T): Promise<Awaited<T>> {
    try {
      return await this.#waitFor(this.within(body));
    } catch (thrown) {
      return runAsync(this.fail(thrown));
    }
  }

  /** Fails the call with this error, without waiting for its body to end. */
  abandon(error: Error): void {
    this.#stopWaiting?.(error);
  }

  /** What goes on in the place of the result. */
  *finish<T>(result: T, failed = false): Steps<Recorded<T>> {
    if (!this.#close()) return { content: result, withheld: false };
    // Frameworks take an MCP result's only block out of its list.
    const { type, text } = Object(result);
    const given = type === "text" && typeof text === "string" ? [result] : result;
    const finish = (data: unknown) => this.#session.finish(this.decision, failed ? "Failed" : "Returned", data);
    const { content, withheld } = yield* this.#session.screenResult(this.decision.tool, given, finish);
    return { content: given !== result && Array.isArray(content) ? content[0] : content, withheld } as Recorded<T>;
  }

  /** The same, where the caller expects a result of the tool's own type: a notice is thrown. */
  *result<T>(value: T): Steps<T> {
    const { content, withheld } = yield* this.finish(value);
    if (withheld) throw new CedarGateError(String(content), { decision: this.decision });
    return content as T;
  }

  /** What goes on in the place of something that the tool shows before its result. */
  *partial<T>(value: T): Steps<Recorded<T>> {
    const [session, { tool }] = [this.#session, this.decision];
    if (this.#details.isSecondLayer || !session.scansResults(tool)) return { content: value, withheld: false };
    return yield* session.screenResult(tool, value, (content) => session.screen({ kind: "Partial", tool, content }));
  }

  /** Throws the tool's own error. If a rule hides any part of it, it throws one that has only its screened name and message. */
  *fail(thrown: unknown): Steps<never> {
    const flow = this.#flowOf(thrown);
    if (flow === "paused") yield* this.pause();
    else if (flow === "returned") yield* this.finish(null);
    else if (!this.#details.isSecondLayer) {
      const texts = errorTextsOf(thrown);
      const isWhole = Object.is((yield* this.partial(thrown)).content, thrown);
      const { content } = yield* this.finish(texts, true);
      if (!isWhole || content !== texts) {
        const [message, , name = CedarGateError.name] = [content].flat();
        throw Object.assign(new CedarGateError(String(message), { decision: this.decision }), { name });
      }
    }
    this.isOver = true;
    throw thrown;
  }

  /** For a call that will be judged again when it restarts. It gives its share back, and keeps its approval. */
  *pause(): Steps<void> {
    if (this.#close()) yield* this.#session.finish(this.decision, "Paused", null);
  }

  /** For a call whose body never started. */
  *release(): Steps<void> {
    if (this.#close()) yield* this.#session.finish(this.decision, "NeverRan", null);
  }

  /** Runs a generator inside this call, and screens what it yields. A `yield*` of this gives how it ended. */
  follow<T>(values: AsyncIterable<T>, screen?: (value: T) => Promise<T>): AsyncIterable<T, Followed> {
    return { [Symbol.asyncIterator]: () => this.#iterator(values[Symbol.asyncIterator](), runAsync, screen) as never };
  }

  followNow(values: Generator): Iterable<unknown, Followed> {
    return { [Symbol.iterator]: () => this.#iterator(values, runNow) as never };
  }

  #iterator<T>(
    values: Iterator<T> | AsyncIterator<T>,
    run: (steps: Steps<unknown>) => unknown,
    screen?: (value: T) => Promise<T>,
  ): object {
    const seen: Followed = {};
    function* step(call: RunningCall, method: Method, sent: unknown): Steps<IteratorResult<unknown>> {
      let next: IteratorResult<T> | undefined;
      try {
        next = yield* host(() => call.#waitFor(call.within(() => values[method]?.(sent))));
        if (!next && method === "throw") throw sent;
      } catch (thrown) {
        return yield* call.fail(thrown);
      }
      if (next && !next.done) {
        const { value } = next;
        seen.last = value;
        seen.lastShown = screen ? yield* host(() => screen(value)) : (yield* call.partial(value)).content;
        return { done: false, value: seen.lastShown };
      }
      if (method !== "return") return { done: true, value: { ...seen, returned: next?.value } };
      // A generator that is left early has failed.
      if (!call.isOver) yield* call.finish(seen.last, true);
      return next ?? { done: true, value: sent };
    }
    const method = (name: Method) => (sent: unknown) => run(step(this, name, sent));
    return { next: method("next"), throw: method("throw"), return: method("return") };
  }

  #waitFor<T>(value: T): T {
    if (!isPromise(value)) return value;
    return new Promise((resolve, reject) => {
      this.#stopWaiting = reject;
      value.then(resolve, reject);
    }) as T;
  }

  /** Marks the call as over, and says whether this layer must record that. */
  #close(): boolean {
    this.isOver = true;
    return !this.#details.isSecondLayer;
  }

  /** A framework's pause also passes through the wrapped functions that its tool calls. */
  #flowOf(thrown: unknown): ReturnType<ControlFlow> {
    return this.#details.controlFlow?.(thrown) ?? (this.outer ? this.outer.#flowOf(thrown) : undefined);
  }
}

export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return Symbol.asyncIterator in Object(value);
}
