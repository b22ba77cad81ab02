// The conformance suite's agent as a loop of one's own, over plain functions.

import { inspect } from "node:util";
import { z } from "zod";
import { asText, helper } from "./script.js";

const NO_PAUSE = "Functions have no way to pause, so an ask is refused. Use `onAsk`.";
const YOUR_LOOP =
  "The loop is yours, and the gate sees only calls and results. Use the session's methods for the rest.";
const NO_PROMPT = "The gate sees no prompt until you record one, so a call whose rules read prompts is denied.";
const NO_PARSING = "A function has no schema that converts arguments, so the gate judges them as they are given.";

export const lacks = {
  pauses: NO_PAUSE,
  messages: YOUR_LOOP,
  handoffs: YOUR_LOOP,
  sub_agents: YOUR_LOOP,
  parsing: NO_PARSING,
};
export const limits = {
  coercion: NO_PARSING,
  pause: NO_PAUSE,
  prompts: NO_PROMPT,
  unseen_messages: NO_PROMPT,
  run_is_a_session: "A function does not show a run. With no `session`, the calls of one principal share one session.",
  ungated_sub_agent:
    "The gate does not see a function that is not wrapped, so its calls run. Wrap the sub-agent's too.",
};
export const modes = ["async"];

/** All of a result or an error that a loop of one's own might show to the model. */
async function inFull(value) {
  if (typeof value?.next !== "function") return `${inspect(value, { depth: null })} ${JSON.stringify(value)}`;
  const texts = [];
  for await (const each of value) texts.push(await inFull(each));
  return texts.join();
}

async function loop(script, functions, host, { edit, showsAll } = {}) {
  const results = [];
  const call = async ({ id, name, args }) => {
    edit?.(args);
    try {
      return [id, await (showsAll ? inFull : asText)(await functions[name](args, host)), false];
    } catch (error) {
      return [id, showsAll ? await inFull(error) : error.message, true];
    }
  };
  // The gate never sees this loop's prompt, so only the results are its business.
  const turn = () => script.next({ heard: [], results, request: results });
  for (let calls = turn(); calls.length > 0; calls = turn()) results.push(...(await Promise.all(calls.map(call))));
  return script.reply;
}

export async function build(spec) {
  const define = (tools) => Object.fromEntries(tools.map(({ name, run }) => [name, run]));
  const tools = [...spec.tools];
  if (spec.sub) {
    const inner = define(spec.sub.tools);
    const run = async () =>
      loop(spec.sub.script, spec.sub.isBare ? inner : gate.wrap(inner, { principal: helper, ...spec.sub.options }));
    tools.push({ name: "helper", schema: z.object({ input: z.string() }), run });
  }
  const gate = await spec.gate(tools.map(({ name, schema }) => ({ name, inputSchema: schema })));
  // There is no list of tools for `wrap` to change.
  const { hideTools: _, ...options } = spec.options((host) => host);
  const functions = spec.gates().reduceRight((inner, each) => each.wrap(inner, options), define(tools));
  return async ({ host }) => ({ reply: await loop(spec.script, functions, host, spec), asks: 0 });
}
