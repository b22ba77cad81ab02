/** The host's checks, which JavaScript asks before the core decides. */

import { messageOf } from "./errors.js";
import { isText } from "./inputs.js";
import type { CheckAnswer } from "./native.js";
import { hostWithin, type Steps } from "./steps.js";
import type { Call, CheckOutcome } from "./types.js";

/** Answers `the call passes check NAME`. Anything but a boolean or an outcome makes the test unknown. */
export type Check = (
  call: Call,
  options: { signal: AbortSignal },
) => boolean | CheckOutcome | PromiseLike<boolean | CheckOutcome>;

/** A check that reads earlier results. */
export interface ReadingCheck {
  /** Each is `TOOL`, or `TOOL with the same ARG`. */
  readonly reads: readonly string[];
  readonly check: Check;
}

export function isCheck(value: unknown): boolean {
  if (typeof value === "function") return true;
  const { reads, check } = Object(value);
  return typeof check === "function" && Array.isArray(reads) && reads.every(isText);
}

/** It never throws: a check that fails gives its cause in the place of `passed`. */
export function* answerOf(
  check: Check | undefined,
  call: Call,
  timeout: number,
): Steps<Pick<CheckAnswer, "passed" | "reason">> {
  try {
    const said: unknown = yield* hostWithin(timeout, (signal) => check?.(call, { signal }));
    if (typeof said === "boolean") return { passed: said };
    const { passed, reason } = Object(said);
    if (typeof passed !== "boolean") return { passed: "it gave neither true nor false" };
    if (typeof (reason ?? "") !== "string") return { passed: "it gave a reason that is not text" };
    return { passed, reason: reason ?? undefined };
  } catch (thrown) {
    return { passed: messageOf(thrown) };
  }
}
