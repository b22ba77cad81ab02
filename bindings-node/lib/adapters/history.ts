/** Passes a framework's messages through the core, and writes back those that change. */

import type { Message } from "../messages.js";
import type { Attempt, Run } from "../run.js";
import type { Recorded } from "../types.js";

/** A message, and how to put in the framework's own form what goes on in its place. */
export type Entry = Message & { replace?(recorded: Recorded): void };

export type TextKind = "Prompt" | "Reply" | "EarlierPrompt" | "EarlierReply";

/**
 * Marks a reply that was written before its conversation had made any call. Without it, a history of small talk looks
 * like one whose calls a client has dropped, and its labels would be unknown.
 */
export const CALL_FREE = "cedargateCallFree";

/** For the start of a run. If it fails, the run must stop. */
export async function catchUp(run: Run, entries: Entry[]): Promise<void> {
  const all = await run.catchUp(entries);
  for (const [index, entry] of entries.entries()) writeBack(entry, all[index] as Recorded);
}

export async function screenEach(run: Run, entries: Entry[]): Promise<void> {
  for (const entry of entries) writeBack(entry, run.recall(entry) ?? (await run.screen(entry)));
}

/** What stands for an answer that a hook gave in a tool's place. An error is only screened, as its call did not run. */
export function screenAnswer(run: Run, attempt: Attempt, content: unknown, isError: boolean): Promise<Recorded> {
  return isError ? run.screen({ kind: "Call", tool: attempt.tool, content }) : run.answered(attempt, content);
}

function writeBack(entry: Entry, recorded: Recorded): void {
  if (recorded.content !== entry.content) entry.replace?.(recorded);
}
