/** For an agent that several gates guard at once, such as one that enforces and one that monitors. */

import type { CedarGateError } from "../errors.js";
import type { Attempt, Run } from "../run.js";
import { type RunningCall, runningCalls } from "../running-call.js";
import type { GateState } from "../session-steps.js";
import { runAsync, type Steps } from "../steps.js";
import type { Recorded } from "../types.js";

/** Follows the denial of a tool that the catalog lacks, for an agent that is gated because a tool started it. */
export const INNER_WAY_OUT = "Add this agent's tools to the catalog, or list the agent in `trusted`.";

/** A name for what a gate saves with a paused run. It depends only on the agent's gates, so every process has the same. */
export function savedName({ isMonitor }: GateState, earlierGates: GateState[] = []): string {
  const earlier = earlierGates.filter((gate) => gate.isMonitor === isMonitor).length;
  return `cedargate${isMonitor ? "_monitor" : ""}${earlier > 0 ? `_${earlier + 1}` : ""}`;
}

let pluginCount = 0;

/** Strands and ADK refuse two plugins of one name, and save no plugin's name. */
export function pluginName(): string {
  return ++pluginCount === 1 ? "cedargate" : `cedargate_${pluginCount}`;
}

/** For each gate, what is noted of its nearest call that is running here, unless that call trusts the agent. */
export function callersOf<T>(agent: string | undefined, notedOf: (call: RunningCall) => T | undefined): T[] {
  return runningCalls(notedOf).flatMap((call) => (call.trusts(agent) ? [] : [notedOf(call) as T]));
}

/** One call, as each of the gates has admitted it. */
export class CallGroup {
  /** The innermost first. */
  readonly calls: RunningCall[] = [];
  /** What was judged, for the body. */
  args: unknown;

  /** If one gate denies the call or pauses it, the others give its share back. */
  static async admit(runs: Run[], attemptFor: (run: Run) => Attempt): Promise<CallGroup | CedarGateError> {
    const group = new CallGroup();
    for (const run of runs) {
      const admit = () => run.tryAdmit({ ...attemptFor(run), wayOut: run.isInsideTool ? INNER_WAY_OUT : undefined });
      const admitting = group.calls[0]?.within(admit) ?? admit();
      let call: RunningCall | CedarGateError;
      try {
        call = await admitting;
      } catch (thrown) {
        await group.giveBack("pause");
        throw thrown;
      }
      if (call instanceof Error) return group.giveBack("release").then(() => call);
      group.calls.unshift(call);
      group.args = call.args;
    }
    return group;
  }

  async perform<T>(body: () => T | Promise<T>): Promise<T> {
    return await this.calls.reduce((inner, call) => () => call.perform(inner), body)();
  }

  finish(result: unknown, failed = false): Promise<Recorded> {
    return runAsync(this.#passThrough(result, (call, content) => call.finish(content, failed)));
  }

  partial(value: unknown): Promise<Recorded> {
    return runAsync(this.#passThrough(value, (call, content) => call.partial(content)));
  }

  async giveBack(how: "pause" | "release"): Promise<void> {
    for (const call of this.calls) await runAsync(call[how]());
  }

  *#passThrough(content: unknown, step: (call: RunningCall, content: unknown) => Steps<Recorded>): Steps<Recorded> {
    let recorded: Recorded = { content, withheld: false };
    for (const call of this.calls) {
      const next = yield* step(call, recorded.content);
      recorded = { content: next.content, withheld: recorded.withheld || next.withheld };
    }
    return recorded;
  }
}
