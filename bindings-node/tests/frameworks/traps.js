// What the tests of each framework's own traps share.

import assert from "node:assert/strict";
import { z } from "zod";
import { Script } from "./script.js";

export const OPEN = "Any agent may call any tool.";
export const ASK = `${OPEN} Calls to refund need approval when amount is over 100.`;
export const PAID_FIRST = `Any agent may call refund when amount is 1.
  Any agent may call refund when the status returned by refund is "paid".`;
export const ONCE = `${OPEN} Calls to refund are limited to 1 per session.`;
export const CARD = "4111 1111 1111 1111";
/** The second call is denied if the first one's result was seen. */
export const SCREENED = `${OPEN} Results of refund are redacted where they match signature pii.
  Results of refund are labelled paid. No agent may call refund when the session is labelled paid.`;
export const schema = z.object({ amount: z.number() });
export const refund = (amount) => ["refund", { amount }];

/** A script of these turns, and a body that notes the amounts that it runs with. */
export function setUp(...turns) {
  const ran = [];
  const body = async ({ amount }) => {
    ran.push(amount);
    return "Refunded.";
  };
  return { ran, body, script: new Script().load(turns) };
}

/** Two gates that enforce. Each denies what the other allows, and both ask about a refund of 400. */
export const TWO_RULES = [
  `${OPEN} No agent may call refund when amount is 1. Calls to refund need approval when amount is 200 or 400.`,
  `${OPEN} No agent may call refund when amount is 2. Calls to refund need approval when amount is 300 or 400.`,
];

/** `start(script, body)` gives a function that runs the agent, or answers its pause, and says whether it has paused. */
export async function tryTwoGates(start, { hasOnePause = false } = {}) {
  const outcomes = [];
  for (const [amount, answers] of [[1], [2], [3], [200], [300], [400], [400, [false]], [400, [true, false]]]) {
    const { ran, body, script } = setUp([refund(amount)]);
    const step = await start(script, body);
    let [isPaused, pauses] = [await step(), 0];
    for (; isPaused && pauses < 3; pauses++) isPaused = await step(answers?.[pauses] ?? true);
    outcomes.push(`${amount}: ${pauses} pauses, ${ran.length} runs`);
  }
  assert.deepEqual(outcomes, [
    "1: 0 pauses, 0 runs",
    "2: 0 pauses, 0 runs",
    "3: 0 pauses, 1 runs",
    "200: 1 pauses, 1 runs",
    "300: 1 pauses, 1 runs",
    hasOnePause ? "400: 1 pauses, 1 runs" : "400: 2 pauses, 1 runs",
    "400: 1 pauses, 0 runs",
    hasOnePause ? "400: 1 pauses, 1 runs" : "400: 2 pauses, 0 runs",
  ]);
}

/**
 * A chat with no conversation id. `turn(messages)` gives the new messages, and `hasCall` tells those that show a call.
 * Small talk must not count as turns whose calls are unknown, and a history whose calls were dropped must.
 */
export async function tryChat(start, hasCall) {
  const rules = `${OPEN} Results of refund are labelled paid. No agent may call refund when the session is labelled paid.`;
  const { ran, body, script } = setUp();
  const turn = await start(rules, script, body);
  let history = [];
  const say = async (...turns) => {
    script.load(turns);
    history = await turn([...history, { role: "user", content: "Go." }]);
  };
  await say();
  await say();
  await say([refund(1)]);
  assert.deepEqual(ran, [1]);
  history = history.filter((message) => !hasCall(message));
  await say();
  await say([refund(2)]);
  assert.deepEqual(ran, [1]);
}
