/** What the adapter needs of Mastra beyond its documented options: the wrappers on `Agent`, and a few unlisted names. */

// A named import that an old release lacks would fail before the check of its version.
import * as mastraTools from "@mastra/core/tools";
import * as mastraUtils from "@mastra/core/utils";
import { baseWith, selfTest } from "../../compat.js";
import { messageOf } from "../../errors.js";
import type { Loose } from "../ai/compat.js";
import type { AnyAgent } from "./types.mjs";

/** The methods that start or resume the agent loop, with the place of their options among their arguments. */
const STARTS = { generate: 1, stream: 1, resumeGenerate: 1, resumeStream: 1, recoverResume: 0 };

/** These run tools in loops of their own, or hand them to one, and no option of a run reaches those. */
const OTHER_LOOPS = ["network", "resumeNetwork", "generateLegacy", "streamLegacy", "getToolsForExecution"];

export interface Start {
  options: Loose;
  isResume: boolean;
  /** What the run is resumed with. */
  answer: unknown;
  proceed(options: Loose): Promise<Loose>;
}

export interface Wrappers {
  /** The others are called only for an agent of which this is true. */
  isGated(agent: AnyAgent): boolean;
  start(agent: AnyAgent, start: Start): Promise<unknown>;
  refuse(agent: AnyAgent, method: string): Promise<void>;
  tools(tools: Loose): Loose;
  forked(agent: AnyAgent, fork: AnyAgent): void;
}

type Method = (this: AnyAgent, ...args: unknown[]) => Promise<Loose>;

/** The method that each wrapper stands for. */
const originals = new WeakMap<object, Method>();

/** Each is a detail whose change would let calls go past the gate with no error. */
function probesOf(base: Loose): Record<string, () => boolean> {
  const needed = [...Object.keys(STARTS), "listTools", "getToolsForExecution", "getConfiguredToolHooks", "__fork"];
  const onInputStart = () => {};
  const tool = mastraTools.createTool({
    id: "probe",
    description: "A probe.",
    onInputStart,
    execute: async () => ({}),
  });
  const built = (): Loose => mastraUtils.makeCoreTool(tool as never, { name: "probe" } as never);
  const entersLoop = ([name, { value }]: [string, PropertyDescriptor]) =>
    name !== "constructor" && /this\.#(execute|resumeStream)\(/.test(String(value));
  return {
    ...Object.fromEntries(needed.map((name) => [`Agent.${name}`, () => typeof base[name] === "function"])),
    "no other method starts a run": () =>
      Object.entries(Object.getOwnPropertyDescriptors(base))
        .filter(entersLoop)
        .every(([name]) => name in STARTS),
    "a tool has Mastra's mark": () => isUnbuilt(tool),
    "a built tool has validateInput": () => typeof built().validateInput === "function",
    "a built tool keeps onInputStart": () => built().onInputStart === onInputStart,
  };
}

/** Any option that is set on an agent can be replaced by a run's, so the gate goes in as each run starts. */
export function wrapAgents(sample: AnyAgent, wrappers: Wrappers): void {
  const base: Loose = baseWith(sample, "getToolsForExecution");
  if (originals.has(base.generate)) return;
  selfTest("@mastra/core", probesOf(base));

  const wrap = (name: string, gated: (agent: AnyAgent, original: Method, args: unknown[]) => unknown) => {
    const original: Method | undefined = base[name];
    if (!original) return;
    base[name] = function (this: AnyAgent, ...args: unknown[]) {
      return wrappers.isGated(this) ? gated(this, original, args) : original.apply(this, args);
    };
    originals.set(base[name], original);
  };
  for (const [name, place] of Object.entries(STARTS)) {
    wrap(name, (agent, original, args) => {
      const before = place === 0 ? [] : [args[0]];
      const isResume = name !== "generate" && name !== "stream";
      const proceed = (options: Loose) => {
        const started = original.call(agent, ...before, options);
        return isResume ? orStillPaused(agent, options.runId, started) : started;
      };
      return wrappers.start(agent, { options: args[place] ?? {}, isResume, answer: isResume && before[0], proceed });
    });
  }
  for (const name of OTHER_LOOPS) {
    wrap(name, (agent, original, args) => wrappers.refuse(agent, name).then(() => original.apply(agent, args)));
  }
  wrap("listTools", (agent, original, args) => original.apply(agent, args).then(wrappers.tools));
  // Mastra's editor serves a stored version of an agent as a new object, which would have no gate.
  wrap("__fork", (agent, original, args) => {
    const fork = original.apply(agent, args);
    wrappers.forked(agent, fork as never);
    return fork;
  });
}

/**
 * When one of several paused calls is answered, Mastra rejects the output of a run that has in fact paused again. The
 * gate's asks make that usual, so this gives the output of a pause in its place.
 */
async function orStillPaused(agent: AnyAgent, runId: string, started: Promise<Loose>): Promise<Loose> {
  const recover = async (thrown: unknown) => {
    if (!messageOf(thrown).includes("not resolved or rejected when stream finished")) throw thrown;
    const [suspendPayload] = await pausedCallsOf(agent, runId);
    if (!suspendPayload) throw thrown;
    const nothing = { text: "", steps: [], toolCalls: [], toolResults: [], messages: [], response: { messages: [] } };
    return { ...nothing, finishReason: "suspended", runId, suspendPayload };
  };
  const output: Loose = await started.catch(recover);
  const { getFullOutput } = output;
  if (getFullOutput) output.getFullOutput = () => getFullOutput.call(output).catch(recover);
  return output;
}

export async function pausedCallsOf(agent: AnyAgent, runId: string): Promise<Loose[]> {
  const { runs } = await agent.listSuspendedRuns();
  return runs.find((run) => run.runId === runId)?.toolCalls ?? [];
}

/** False for a remote or a durable agent, and any other that has a loop of its own. */
export function hasUsualLoop(agent: object): boolean {
  return Object.keys(STARTS).every((name) => originals.has(Object(agent)[name]));
}

/** An agent's tools from every source, as its loop runs them. */
export function builtToolsOf(agent: AnyAgent, options: Loose): Promise<Loose> {
  const method = agent.getToolsForExecution as Method;
  return (originals.get(method) ?? method).call(agent, options);
}

/** A run's hook takes the place of the agent's, and Mastra has this method so that the two can be joined. */
export function hooksOf(agent: AnyAgent): Loose | undefined {
  return agent.getConfiguredToolHooks();
}

/** What a built tool's function will get, where Mastra parses its arguments. */
export function parsedBy(tool: Loose, input: unknown): unknown {
  return tool.validateInput?.(structuredClone(input))?.data ?? input;
}

/** Whether it is from `createTool`, and Mastra has yet to build it. */
export function isUnbuilt(tool: Loose): boolean {
  return Symbol.for("mastra.core.tool.Tool") in tool;
}

let codeMode: Loose | undefined;

/** Code Mode's tool keeps its own tools to itself, and calls them for a program that the model writes. */
export function isCodeMode({ description, inputSchema }: Loose): boolean {
  codeMode ??= mastraTools.createCodeModeTool({ tools: {} }) as Loose;
  return description === codeMode.description || inputSchema === codeMode.inputSchema;
}

/** A realtime voice is handed the agent's tools, and runs them itself. */
export function hasRealtimeVoice(agent: AnyAgent): boolean {
  let voice: Loose;
  try {
    voice = agent.voice;
  } catch {
    // Mastra hands no tools to a voice that a function makes.
    return false;
  }
  // A voice that combines others has `addTools` whether or not one of them is realtime.
  const speaker = "speakProvider" in voice || "realtimeProvider" in voice ? voice.realtimeProvider : voice;
  return Boolean(speaker) && speaker.addTools !== baseWith(speaker, "addTools").addTools;
}

/** The options of `suspend` that make a pause an approval, which Mastra's clients then offer to approve or decline. */
export const AS_APPROVAL = { requireToolApproval: true };

/** The ids of a message's calls that Mastra has paused. */
export function pausedIn(metadata: Loose = {}): string[] {
  return Object.keys({ ...metadata.pendingToolApprovals, ...metadata.suspendedTools });
}
