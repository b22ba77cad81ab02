/**
 * Puts the gates around a tool's function.
 *
 * Mastra builds each tool into one that parses its arguments and then calls the function. The host's own tools are
 * copied before that, so that a call is judged between the two. Mastra's own tools exist only as built ones.
 */

import { AsyncLocalStorage } from "node:async_hooks";
import { answerOfResume } from "../../approvers.js";
import { isBody } from "../../catalog.js";
import { CedarGateError, warn } from "../../errors.js";
import type { Attempt, Run } from "../../run.js";
import type { Decision } from "../../types.js";
import { copyOfTool, type Loose } from "../ai/compat.js";
import { CallGroup, savedName } from "../gates.js";
import { AS_APPROVAL, isCodeMode } from "./compat.mjs";
import { leaveNote, type Note, noteShown } from "./messages.mjs";

/** One call of a tool, before its arguments are parsed. */
export interface Call {
  runs: Run[];
  name: string;
  /** For a call that is resumed, how the gates have paused it, and what the host answered. */
  note?: Note | undefined;
  answer?: unknown;
  /** The sub-agent's call that the answer is about. */
  shown?: string | undefined;
  faultIn?: ((run: Run) => string | undefined) | undefined;
}

/** The call that a built tool is running, for the copy inside it. */
interface Slot {
  mark: unknown;
  call: Call;
  isReached: boolean;
}

const slots = new AsyncLocalStorage<Slot | undefined>();
/** The `execute` and the `onInputStart` of each copy. */
const ours = new WeakSet<object>();

/** Copies that are judged where a gated run calls them, and are like the originals anywhere else. */
export function copiesOf(tools: Loose): Loose {
  const copyOf = (tool: Loose) => {
    if (!isBody(tool?.execute) || ours.has(tool.execute)) return tool;
    // Mastra passes this callback on to the built tool, which is how that tool is known to hold a copy.
    const onInputStart = (event: unknown) => tool.onInputStart?.(event);
    const execute = (args: unknown, context: Loose) => {
      const slot = slots.getStore();
      if (slot?.mark !== onInputStart) return tool.execute(args, context);
      slot.isReached = true;
      return slots.run(undefined, () => runOwn(slot.call, tool, args, context));
    };
    ours.add(execute).add(onInputStart);
    return copyOfTool(tool, { execute, onInputStart }, (bound) => bound);
  };
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, copyOf(tool)]));
}

export function holdsCopy(built: Loose): boolean {
  return ours.has(built.onInputStart);
}

/** Runs a built tool that holds a copy. `onUnreached` gets an answer that did not come from the copy. */
export async function runCopy(
  call: Call,
  built: Loose,
  input: unknown,
  context: Loose,
  onUnreached: (answer: unknown) => unknown,
) {
  const slot = { mark: built.onInputStart, call, isReached: false };
  const output = await slots.run(slot, () => built.execute(input, context));
  return slot.isReached ? output : onUnreached(output);
}

/** Mastra knows by the context object that the arguments are parsed, so the tool gets that very object. */
export function runOwn(call: Call, tool: Loose, args: unknown, context: Loose): Promise<unknown> {
  const attempt = { args, definition: tool, signal: context.abortSignal };
  const checked = isCodeMode(tool) ? { ...call, faultIn: (run: Run) => codeModeFault(run, call.name) } : call;
  return runJudged(checked, attempt, context.agent ?? context, (judged) => tool.execute(judged, context));
}

function codeModeFault(run: Run, name: string): string | undefined {
  if (run.trusts(name)) return undefined;
  const wayOut = `Make its tools of functions from \`gate.wrap\`, and list \`${name}\` in \`trusted\``;
  const fault = `the program of \`${name}\` would call tools with no gate. ${wayOut}`;
  warn(fault);
  return fault;
}

/** Thrown through the gates, so that those that have admitted the call give its share back. */
const PAUSE = Symbol("pause");

/** `step` is the part of the tool's context that has the call's id, the messages and `suspend`. */
export async function runJudged(
  { runs, name, note, answer, faultIn }: Call,
  attempt: Omit<Attempt, "tool">,
  step: Loose,
  body: (args: unknown) => unknown,
): Promise<unknown> {
  const { toolCallId: callId, suspend } = step;
  const pauses = { ...note };
  const attemptFor = (run: Run): Attempt => {
    const gate = savedName(
      run.gate,
      runs.slice(0, runs.indexOf(run)).map((earlier) => earlier.gate),
    );
    const interrupt = ({ id }: Decision, turn: number) => {
      pauses[gate] = { ask: id, turn };
      throw PAUSE;
    };
    const common = { ...attempt, tool: name, callId, fault: faultIn?.(run), interrupt };
    const pause = pauses[gate];
    if (!pause || (!pause.isApproved && answer === undefined)) return common;
    const { approved, by } = answerOfResume(pause.isApproved || answer);
    pauses[gate] = { ...pause, isApproved: approved };
    return { ...common, answer: approved, by, askId: pause.ask, turn: pause.turn };
  };
  const group = await CallGroup.admit(runs, attemptFor).catch((thrown) =>
    thrown === PAUSE ? undefined : Promise.reject(thrown),
  );
  if (Object.keys(pauses).length > 0) leaveNote(step.getMessages(), callId, pauses);
  if (group instanceof Error) throw group;
  if (!group) {
    await suspend(undefined, AS_APPROVAL);
    return undefined;
  }

  let isSuspended = false;
  step.suspend = (payload: unknown, options: Loose | undefined) => {
    isSuspended = true;
    if (options?.delegatedToolCallId) noteShown(step.getMessages(), callId, options.delegatedToolCallId);
    return suspend(payload, options);
  };
  const result = await group.perform(() => body(group.args));
  if (isSuspended) {
    await group.giveBack("pause");
    return result;
  }
  const { content, withheld } = await group.finish(result);
  if (withheld) throw new CedarGateError(String(content));
  return content;
}
