/** One conversation's steps. Each has an async form, which leaves the event loop free while the step waits. */

import type { By } from "./approvers.js";
import { CedarGateError } from "./errors.js";
import { checkOptions } from "./inputs.js";
import type { SessionSteps } from "./session-steps.js";
import { runAsync, runNow } from "./steps.js";
import type { ToolName } from "./tool-names.js";
import type { Decision, PastCall, Principal, Recorded } from "./types.js";

interface RecordOptions {
  /** The call failed, and the result is its error. */
  failed?: boolean | undefined;
}

export interface AnswerOptions {
  /** Who answered: a principal, or a name, which has no role. */
  by?: By | undefined;
}

/** One conversation, as one principal takes part in it. */
export class Session<Names extends string = string> {
  readonly #steps: SessionSteps;

  /** @internal */
  constructor(steps: SessionSteps) {
    this.#steps = steps;
  }

  /** The conversation's id. */
  get id(): string {
    return this.#steps.id;
  }

  /** Who calls, as they were when the session was opened. */
  get principal(): Principal {
    return this.#steps.principal;
  }

  /** The session's labels, sorted. */
  get labels(): string[] {
    return runNow(this.#steps.labels());
  }

  labelsAsync(): Promise<string[]> {
    return runAsync(this.#steps.labels());
  }

  /** The asks that wait for an answer, the oldest first. */
  get pending(): Decision[] {
    return runNow(this.#steps.pending());
  }

  pendingAsync(): Promise<Decision[]> {
    return runAsync(this.#steps.pending());
  }

  /** A sub-agent's session. It shares this one's state, and its calls must pass for both principals. */
  child(principal: Principal | null | undefined): Session<Names> {
    return new Session(runNow(this.#steps.child(principal)));
  }

  async childAsync(principal: Principal | null | undefined): Promise<Session<Names>> {
    return new Session(await runAsync(this.#steps.child(principal)));
  }

  /** Decides a call to `tool`, named as in rules, and reserves its share. Every failure is a deny with a reason. */
  check<Args, Given extends string = string>(tool: ToolName<Names, Given>, args: Args): Decision<Args> {
    return this.#steps.checkNow("Check", tool, args);
  }

  async checkAsync<Args, Given extends string = string>(
    tool: ToolName<Names, Given>,
    args: Args,
  ): Promise<Decision<Args>> {
    return runAsync(this.#steps.check("Check", tool, args));
  }

  /** Says what `check` would. It reserves nothing, asks nothing and is not logged. */
  peek<Args, Given extends string = string>(tool: ToolName<Names, Given>, args: Args): Decision<Args> {
    return this.#steps.checkNow("Peek", tool, args);
  }

  async peekAsync<Args, Given extends string = string>(
    tool: ToolName<Names, Given>,
    args: Args,
  ): Promise<Decision<Args>> {
    return runAsync(this.#steps.check("Peek", tool, args));
  }

  /** Records how an allowed call ended. Pass on the `content` that it gives, and nothing if it throws. */
  record<T>(decision: Decision | string, result: T, options: RecordOptions = {}): Recorded<T> {
    return runNow(this.#steps.record(decision, result, hasFailed(options)));
  }

  async recordAsync<T>(decision: Decision | string, result: T, options: RecordOptions = {}): Promise<Recorded<T>> {
    return runAsync(this.#steps.record(decision, result, hasFailed(options)));
  }

  /** Records what the user wrote. */
  recordPrompt(text: string): Recorded<string> {
    return runNow(this.#steps.recordText("RecordPrompt", text));
  }

  async recordPromptAsync(text: string): Promise<Recorded<string>> {
    return runAsync(this.#steps.recordText("RecordPrompt", text));
  }

  /** Records what the model wrote to the user. */
  recordReply(text: string): Recorded<string> {
    return runNow(this.#steps.recordText("RecordReply", text));
  }

  async recordReplyAsync(text: string): Promise<Recorded<string>> {
    return runAsync(this.#steps.recordText("RecordReply", text));
  }

  /**
   * Approves a pending ask, and says whether it now has all the approvals that it wants. The same call then passes
   * once, if all else allows it. An answer that does not count throws, and the ask stays pending.
   */
  approve(decision: Decision | string, options: AnswerOptions = {}): boolean {
    return runNow(this.#steps.answer("Approve", decision, byWhom(options)));
  }

  async approveAsync(decision: Decision | string, options: AnswerOptions = {}): Promise<boolean> {
    return runAsync(this.#steps.answer("Approve", decision, byWhom(options)));
  }

  /** Refuses a pending ask, or takes back an approval that has not been used. */
  refuse(decision: Decision | string, options: AnswerOptions = {}): void {
    runNow(this.#steps.answer("Refuse", decision, byWhom(options)));
  }

  async refuseAsync(decision: Decision | string, options: AnswerOptions = {}): Promise<void> {
    await runAsync(this.#steps.answer("Refuse", decision, byWhom(options)));
  }

  /** Gives back the share of an allowed call that never ran. Its labels stay. */
  release(decision: Decision | string): void {
    runNow(this.#steps.release(decision));
  }

  async releaseAsync(decision: Decision | string): Promise<void> {
    return runAsync(this.#steps.release(decision));
  }

  /** Takes on a history's calls, unless the store knows the conversation. They label and count, and prove nothing. */
  adopt(calls: Iterable<PastCall>): void {
    runNow(this.#steps.adopt(calls));
  }

  async adoptAsync(calls: Iterable<PastCall>): Promise<void> {
    return runAsync(this.#steps.adopt(calls));
  }

  /** Logs something that happened to the conversation, such as a `compaction`. It clears nothing. */
  note(kind: string): void {
    runNow(this.#steps.note(kind));
  }

  async noteAsync(kind: string): Promise<void> {
    return runAsync(this.#steps.note(kind));
  }

  /** Forgets the session. Ending a child session forgets nothing. */
  end(): void {
    runNow(this.#steps.end());
  }

  async endAsync(): Promise<void> {
    return runAsync(this.#steps.end());
  }
}

function hasFailed(options: RecordOptions): boolean {
  checkOptions(options, ["failed"]);
  const { failed = false } = options;
  if (typeof failed !== "boolean") throw new CedarGateError("`failed` must be true or false");
  return failed;
}

/** @internal */
export function byWhom(options: AnswerOptions): By | undefined {
  checkOptions(options, ["by"]);
  return options.by;
}
