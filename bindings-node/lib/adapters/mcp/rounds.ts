/**
 * Calls whose tool has asked its client for input, and that go on in a later request.
 *
 * Such a call keeps its share, since its body may have acted already. Its next round is the same call, and is not
 * counted again. A round that this process does not expect is judged as a new call.
 */

import type { GateState } from "../../session-steps.js";
import type { Decision } from "../../types.js";
import type { Context, Fields } from "./compat.js";

const MILLISECONDS = 600_000;
const MOST = 10_000;

/** They are kept with the gate, as each request may have a server of its own. */
const byGate = new WeakMap<GateState, Map<string, { decision: Decision; questions: string[]; until: number }>>();

export function expectRound(gate: GateState, call: string, decision: Decision, result: Fields): void {
  const expected = byGate.get(gate) ?? new Map();
  byGate.set(gate, expected);
  const questions = Object.keys(result.inputRequests ?? {});
  expected.set(keyOf(call, result.requestState), { decision, questions, until: performance.now() + MILLISECONDS });
  if (expected.size > MOST) expected.delete(expected.keys().next().value);
}

/** The decision that a request carries on. It must bring back the tool's state, and answer each question. */
export function takeRound(gate: GateState, call: string, { mcpReq }: Context): Decision | undefined {
  const key = keyOf(call, mcpReq?.requestState?.());
  const found = byGate.get(gate)?.get(key);
  byGate.get(gate)?.delete(key);
  const isAnswered = found?.questions.every((question) => Object.hasOwn(mcpReq?.inputResponses ?? {}, question));
  return found && isAnswered && performance.now() < found.until ? found.decision : undefined;
}

function keyOf(call: string, state: unknown): string {
  return JSON.stringify([call, state ?? null]);
}
