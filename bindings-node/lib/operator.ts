/** What a person who runs agents does across all sessions: answer asks, and stop calls. */

import { CedarGateError } from "./errors.js";
import { checkOptions, isText } from "./inputs.js";
import type { Operation } from "./native.js";
import { type AnswerOptions, byWhom } from "./session.js";
import { askFrom, type GateState, idOf, nativeStep, personOf, type StoredAsk } from "./session-steps.js";
import { runAsync, runNow, type Steps } from "./steps.js";
import type { Decision } from "./types.js";

/** Whose calls: an agent's or a session's, by its id, or with neither all calls. */
export interface ResumeOptions {
  agent?: string;
  session?: string;
  /** Who gives the order, for the log. */
  by?: string | undefined;
}

export interface SuspendOptions extends ResumeOptions {
  /** Why, for the log and for other operators. The model is not told. */
  reason?: string | undefined;
}

/** An order to stop calls. With neither `agent` nor `session` it stops everything. */
export interface Suspension {
  readonly agent: string | null;
  readonly session: string | null;
  readonly by: string | null;
  readonly reason: string | null;
  /** Milliseconds, as `Date.now` gives them. */
  readonly time: number;
}

/** The methods of a `Gate` that reach every process on its store and namespace. */
export class Operator {
  readonly #gate: GateState;

  /** @internal */
  constructor(gate: GateState) {
    this.#gate = gate;
  }

  /** The asks that wait in all sessions, the oldest first. */
  pending(): Decision[] {
    return runNow(this.#pending());
  }

  pendingAsync(): Promise<Decision[]> {
    return runAsync(this.#pending());
  }

  /** `session.approve`, for an ask of any session. */
  approve(decision: Decision | string, options: AnswerOptions = {}): boolean {
    return runNow(this.#answer("Approve", decision, options));
  }

  approveAsync(decision: Decision | string, options: AnswerOptions = {}): Promise<boolean> {
    return runAsync(this.#answer("Approve", decision, options));
  }

  /** `session.refuse`, for an ask of any session. */
  refuse(decision: Decision | string, options: AnswerOptions = {}): void {
    runNow(this.#answer("Refuse", decision, options));
  }

  async refuseAsync(decision: Decision | string, options: AnswerOptions = {}): Promise<void> {
    await runAsync(this.#answer("Refuse", decision, options));
  }

  /** Denies the calls of an agent or a session, or with neither all calls, from the next one on. */
  suspend(options: SuspendOptions = {}): void {
    runNow(this.#order("Suspend", options));
  }

  async suspendAsync(options: SuspendOptions = {}): Promise<void> {
    await runAsync(this.#order("Suspend", options));
  }

  /** Ends the suspension with this very target, and says whether there was one. The others stay. */
  resume(options: ResumeOptions = {}): boolean {
    return runNow(this.#order("Resume", options));
  }

  resumeAsync(options: ResumeOptions = {}): Promise<boolean> {
    return runAsync(this.#order("Resume", options));
  }

  /** The suspensions in force, the oldest first. */
  suspensions(): Suspension[] {
    return runNow(this.#run<Suspension[]>({ step: "Suspensions" }));
  }

  suspensionsAsync(): Promise<Suspension[]> {
    return runAsync(this.#run<Suspension[]>({ step: "Suspensions" }));
  }

  *#pending(): Steps<Decision[]> {
    return (yield* this.#run<StoredAsk[]>({ step: "Pending" })).map(askFrom);
  }

  *#answer(step: "Approve" | "Refuse", decision: Decision | string, options: AnswerOptions): Steps<boolean> {
    return yield* this.#run<boolean>({ step, id: idOf(decision), by: personOf(byWhom(options)) });
  }

  *#order(step: "Suspend" | "Resume", options: SuspendOptions): Steps<boolean> {
    checkOptions(options, ["agent", "session", "by", ...(step === "Suspend" ? ["reason"] : [])]);
    for (const [name, value] of Object.entries(options)) {
      // An id that is undefined by mistake must not stand for everything.
      const mayBeAbsent = name === "by" || name === "reason";
      if (!(isText(value) || (mayBeAbsent && value === undefined)))
        throw new CedarGateError(`\`${name}\` must be text`);
    }
    const { agent, session, by, reason } = options;
    return yield* this.#run<boolean>({ step, agent, session, by, reason });
  }

  *#run<T>(operation: Operation): Steps<T> {
    const { native } = this.#gate;
    const json = yield* nativeStep(
      this.#gate,
      (inputs) => native.operate(operation, inputs),
      (inputs) => native.operateAsync(operation, inputs),
    );
    return JSON.parse(json);
  }
}
