/** The admission of one call to a tool of a gated server, with its client's part in an approval. */

import { createHash } from "node:crypto";
import { denial } from "../../errors.js";
import { native } from "../../native.js";
import type { Attempt, Run } from "../../run.js";
import type { RunningCall } from "../../running-call.js";
import { runAsync } from "../../steps.js";
import type { Decision } from "../../types.js";
import { isPlainObject } from "../../values.js";
import { controlFlowOf } from "./compat.js";
import type { Reply, Request } from "./requests.js";
import { takeRound } from "./rounds.js";

const NOT_ASKED = "its client answered a question that is not open";

class Waits {
  constructor(readonly ask: Decision) {}
}

/** Equal calls share one ask. A client that cannot be asked learns its ask's id, so such asks are kept apart. */
export function callIdOf(run: Run, request: Request, tool: string, given: unknown): string {
  const call = JSON.stringify([run.id, tool, given, request.canElicit], withSortedKeys);
  return `mcp-${createHash("sha256").update(call).digest("hex")}`;
}

/** Throws a denial if the call may not run now. */
export async function admit(run: Run, request: Request, call: Attempt & { callId: string }): Promise<RunningCall> {
  const { canElicit, signal } = request;
  const attempt = { ...call, signal, controlFlow: controlFlowOf, pause };
  const earlier = takeRound(run.gate, call.callId, request.context);
  const resumed = earlier && (await runAsync(run.carryOn(earlier, attempt)));
  if (resumed) return resumed;
  request.question = undefined;
  for (let reply = canElicit ? request.reply : undefined; ; ) {
    let ask: Decision;
    try {
      return await runAsync(run.admit(await withReply(run, attempt, reply)));
    } catch (thrown) {
      if (!(thrown instanceof Waits)) throw thrown;
      ask = thrown.ask;
    }
    const isDismissed = reply?.ask === ask.id;
    // A yes from the client is the caller's own word, so an ask that says who approves is not put to it.
    reply = canElicit && !isDismissed && ask.awaits.length === 0 ? await request.elicit(ask) : undefined;
    if (reply) continue;
    const wayOn = `It waits for approval as ask ${ask.id}. Make the same call again once that is approved.`;
    throw denial(ask, `${native.NOT_RUN}${ask.reason} ${wayOn}`);
  }
}

/** A reply counts only for the ask that is open for this very call. */
async function withReply(run: Run, attempt: Attempt, reply: Reply | undefined): Promise<Attempt> {
  if (reply?.approved === undefined || attempt.fault !== undefined) return attempt;
  const ask = await run.ask(attempt);
  if (ask?.id === reply.ask && ask.awaits.length === 0) return { ...attempt, answer: reply.approved, askId: ask.id };
  return reply.approved ? attempt : { ...attempt, fault: NOT_ASKED };
}

function pause(ask: Decision): never {
  throw new Waits(ask);
}

function withSortedKeys(_: string, part: unknown): unknown {
  return isPlainObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part;
}
