/**
 * All that rests on the OpenAI Agents SDK's private names, and its patches. The SDK has no hook for all of a run's tools,
 * hides the agent behind `asTool()`, and keeps a tool's parsed arguments and its failure inside the tool.
 */

// Older versions lack some names, and importing one by name would fail before the version is checked.
import * as sdk from "@openai/agents";
import {
  Agent,
  type FunctionTool,
  getCurrentSpan,
  getCurrentTrace,
  type Handoff,
  type MCPServer,
  NoopSpan,
  NoopTrace,
  RunContext,
  RunState,
  type RunToolApprovalItem,
  type Span,
  type Tool,
  tool,
} from "@openai/agents";
import { baseWith, selfTestAsync } from "../../compat.js";
import type { Any, AnyAgent } from "./types.mjs";

export type State = RunState<Any, AnyAgent>;
export type Invoke = FunctionTool["invoke"];
export type Details = Parameters<Invoke>[2];
export type GatedParts = Pick<FunctionTool, (typeof GATED_KEYS)[number]>;

/** What the SDK tells the model of a call that a person has rejected. */
export const REJECTED = "Tool execution was not approved.";
const PARSED_INPUT = "openai.agents.functionToolParsedInputCallback";

const GATED_KEYS = ["invoke", "needsApproval", "inputGuardrails", "outputGuardrails"] as const;

/** Ends a tool's `invoke` once it has parsed. It is made once, since each new error captures a stack. */
const STOP = new Error("the arguments have been read");

const areMadeByTool = new WeakMap<Invoke, boolean>();
const patched = new WeakSet<object>();
let madeByTool: string | undefined;

const probe = (execute: () => unknown) =>
  tool({
    name: "probe",
    description: "",
    parameters: { type: "object", properties: {} } as never,
    strict: false,
    execute,
  }).invoke;
const newState = () => new RunState(new RunContext(), "", new Agent({ name: "probe" }), 1);
const PROBES = {
  "the parsed input of a tool": async () => {
    let hasRun = false;
    const invoke = probe(() => (hasRun = true));
    return (
      Boolean(await parse(invoke, {} as RunContext, "{}")) && !(await parse(invoke, {} as RunContext, "")) && !hasRun
    );
  },
  "the span's error for a failed tool": async () => {
    let failures = 0;
    const work = () => probe(() => Promise.reject(new Error()))({} as RunContext, "{}");
    await sdk.withTraceContext(undefined, () => watchingFailure("probe", work, () => failures++));
    return failures === 1;
  },
  "Agent.getAllTools": () => "getAllTools" in Agent.prototype && "getEnabledHandoffs" in Agent.prototype,
  "RunState.getToolSearchRuntimeTools": () => Array.isArray(newState().getToolSearchRuntimeTools({} as never)),
  "the fields of RunState": () =>
    [
      "_context",
      "_currentAgent",
      "_generatedItems",
      "_lastProcessedResponse",
      "_lastTurnResponse",
      "_currentStep",
    ].every((key) => key in newState()),
};

export function verifySdk(): Promise<void> {
  return selfTestAsync("@openai/agents", PROBES);
}

/** What the adapter reads of a run's state. `response` is saved with the state and never sent back, so it can hold a note. */
export function insideOf(state: State) {
  const { _context: context, _currentAgent: agent, _generatedItems: items, _currentStep: step } = state;
  const { _lastTurnResponse: response, _lastProcessedResponse: processed } = state;
  const pending: { functions: { tool: Tool }[]; handoffs: { handoff: Handoff }[] } | undefined = processed;
  const ids = { conversationId: state._conversationId, previousResponseId: state._previousResponseId };
  return { context, agent, items, step, response, pending, ...ids };
}

/** Whether the SDK asks for this agent's tools to start a `RealtimeSession`, which adds `history` to the context. */
export function isRealtime(agent: AnyAgent, { context }: RunContext): boolean {
  return "voice" in agent && Array.isArray(Object(context).history);
}

/** Only the tool of an `asTool()` has events. */
export function isAgentTool(tool: FunctionTool): boolean {
  return "on" in tool;
}

/** What a person answered about a call, if anything. The SDK keeps answers under a key for the tool. */
export function answerTo(context: RunContext, agent: object, tool: FunctionTool, callId: string): boolean | undefined {
  const symbol = Object.getOwnPropertySymbols(tool).find(({ description }) => description === "functionToolNamespace");
  const kind = symbol ? ["namespaced", Object(tool)[symbol]] : [tool.deferLoading ? "deferred_top_level" : "bare"];
  return context.isToolApproved(Object({ toolName: JSON.stringify([...kind, tool.name]), callId, agent }));
}

export function isRejected(context: RunContext, item: RunToolApprovalItem): boolean {
  const { functionToolStateKey, name, rawItem, agent } = Object(item);
  return (
    context.isToolApproved(Object({ toolName: functionToolStateKey ?? name, callId: rawItem.callId, agent })) === false
  );
}

/** The SDK shows the parsed arguments to a callback in the details, just before the body. */
export function watchingInput(details: Details, see: (parsed: unknown) => void): Details {
  const given: Record<PropertyKey, unknown> = details ?? {};
  const get = (_: object, key: PropertyKey) => {
    if (typeof key !== "symbol" || key.description !== PARSED_INPUT) return given[key];
    return (parsed: unknown) => {
      see(parsed);
      (given[key] as typeof see | undefined)?.(parsed);
    };
  };
  return new Proxy(given, { get });
}

/** Only `tool()` is known to stop at that callback. Any other `invoke` is itself the body. */
export function isMadeByTool(invoke: Invoke): boolean {
  const known = areMadeByTool.get(invoke);
  if (known !== undefined) return known;
  // The name is in both of the SDK's builds. A minifier takes it out, and leaves the same source in every tool.
  madeByTool ??= String(probe(() => {}));
  const source = String(invoke);
  const isMade = source === madeByTool || source.includes("FUNCTION_TOOL_TIMEOUT_ALREADY_ENFORCED");
  areMadeByTool.set(invoke, isMade);
  return isMade;
}

/** What the body would get, or undefined if the input does not parse. The body is not reached. */
export async function parse(
  invoke: Invoke,
  context: RunContext,
  input: string,
): Promise<{ args: unknown } | undefined> {
  if (!isMadeByTool(invoke)) return parseJson(input);
  let found: { args: unknown } | undefined;
  const details = watchingInput({}, (args) => {
    found = { args };
    throw STOP;
  });
  // After any error the SDK first looks at the signal. Stopping there too keeps the tool's `errorFunction` out of it.
  const quiet = (_: object, key: PropertyKey) => {
    if (key === "signal") throw STOP;
    const isTimed = typeof key === "symbol" && /timeout/i.test(String(key.description));
    return isTimed || (details as Record<PropertyKey, unknown>)[key];
  };
  await invoke(context, input, new Proxy({}, { get: quiet })).catch(() => {});
  return found;
}

export function parseJson(input: string): { args: unknown } | undefined {
  try {
    return { args: JSON.parse(input || "{}") };
  } catch {
    return undefined;
  }
}

/** The SDK turns a body's error into an ordinary result, and tells only the current span. */
export function watchingFailure<T>(name: string, work: () => Promise<T>, onFailure: () => void): Promise<T> {
  const span = getCurrentSpan() ?? new NoopSpan({ type: "function", name, input: "", output: "" }, undefined as never);
  const setError: Span<never>["setError"] = (error) => {
    if (error.data?.tool_name === name) onFailure();
    span.setError(error);
  };
  const get = (_: object, key: PropertyKey) => {
    const member = key === "setError" ? setError : Reflect.get(span, key);
    return typeof member === "function" && key !== "constructor" ? member.bind(span) : member;
  };
  const trace = getCurrentTrace() ?? new NoopTrace();
  return sdk.withTraceContext({ trace, span: new Proxy<typeof span>(span, { get }) }, work);
}

export interface AgentHooks {
  tools(agent: AnyAgent, context: RunContext, tools: Tool[]): Promise<Tool[]>;
  handoffs(agent: AnyAgent, context: RunContext, handoffs: Handoff[]): Promise<Handoff[]>;
  /** For the tools that a client-side search has loaded, which are no agent's own. */
  loaded(tools: Tool[]): Tool[];
}

/** Passes the tools and handoffs of every agent of this one's build through the hooks. */
export function patchAgents(sample: AnyAgent, hooks: AgentHooks): void {
  const base = baseWith(sample as Agent, "getAllTools");
  if (patched.has(base)) return;
  const { getAllTools, getEnabledHandoffs } = base;
  patched.add(base);
  base.getAllTools = async function (this: AnyAgent, context, ...rest) {
    return hooks.tools(this, context, await getAllTools.call(this, context, ...rest));
  };
  base.getEnabledHandoffs = async function (this: AnyAgent, context) {
    return hooks.handoffs(this, context, await getEnabledHandoffs.call(this, context));
  };
  if (patched.has(RunState.prototype)) return;
  patched.add(RunState.prototype);
  const { getToolSearchRuntimeTools } = RunState.prototype;
  RunState.prototype.getToolSearchRuntimeTools = function (agent) {
    return hooks.loaded(getToolSearchRuntimeTools.call(this, agent));
  };
}

/** While `isGated` holds, the tool has the gated parts. It changes in place, as the SDK knows an `asTool()` by identity. */
export function patchTool(tool: FunctionTool, isGated: () => boolean, gate: (own: GatedParts) => GatedParts): void {
  if (patched.has(tool) || patched.has(tool.invoke)) return;
  const own: GatedParts = { ...tool, invoke: tool.invoke, needsApproval: tool.needsApproval };
  const gated = gate(own);
  patched.add(tool).add(gated.invoke);
  for (const key of GATED_KEYS) {
    const get = () => (isGated() ? gated : own)[key];
    Object.defineProperty(tool, key, { get, set: (value) => Object.assign(own, { [key]: value }) });
  }
}

/** The SDK drops an MCP result's `isError`. */
export function patchServer(server: MCPServer, onFailure: () => void): void {
  if (patched.has(server)) return;
  patched.add(server);
  for (const key of ["callTool", "callToolResult"].filter((key) => key in server)) {
    const method = Object(server)[key].bind(server);
    Object(server)[key] = async (...given: unknown[]) => {
      const result = await method(...given);
      if (result?.isError === true) onFailure();
      return result;
    };
  }
}
