/** Everything that this adapter knows of the AI SDK's private names, and the self-tests that try them. */

import { AsyncLocalStorage } from "node:async_hooks";
import { channel } from "node:diagnostics_channel";
import { type Definition, fieldsOf, isBody } from "../../catalog.js";
import { baseWith, selfTest, selfTestAsync } from "../../compat.js";

// biome-ignore lint/suspicious/noExplicitAny: the SDK's settings are generic in the user's tools and context
export type Loose = Record<string, any>;

/** Marks `toolSearch()`, whose `execute` the SDK replaces with its own. */
const TOOL_SEARCH = Symbol.for("vercel.ai.toolSearch");
/** For code mode the SDK runs not a tool itself, but the one that the `bind` under this key makes. */
const TOOL_CALLER = "experimental_toolCaller";
/** Version 7 announces each call on this channel. */
const CHANNEL = "ai:telemetry";
/** Both versions keep their global telemetry integrations under this key of `globalThis`. */
const INTEGRATIONS = "AI_SDK_TELEMETRY_INTEGRATIONS";

export function testSdk(sdk: Loose): void {
  const register = sdk.registerTelemetry ?? sdk.registerTelemetryIntegration;
  selfTest("ai", {
    [INTEGRATIONS]: () => String(register).includes(INTEGRATIONS),
    [CHANNEL]: () => !sdk.registerTelemetry || sdk.AI_SDK_TELEMETRY_TRACING_CHANNEL === CHANNEL,
    "vercel.ai.toolSearch": () => !sdk.toolSearch || TOOL_SEARCH in sdk.toolSearch(),
    [TOOL_CALLER]: () => !sdk[TOOL_CALLER] || isCaller(sdk[TOOL_CALLER]({}, { type: "local", bind() {} })),
  });
}

/** The gate goes into an agent through its `settings`, so both of its methods must read them there. */
export function testAgent(agent: Loose): Promise<void> {
  const base = baseWith(agent, "prepareCall");
  const reached = new Error("the probe has been reached");
  const probe = withSettings(agent, { prepareCall: () => Promise.reject(reached) });
  // With no prompt, the call cannot reach a model even if the probe is passed over.
  const reads = (method: string) => () => base[method].call(probe, {}).catch((thrown: unknown) => thrown === reached);
  return selfTestAsync("ai", {
    "generate reads settings": reads("generate"),
    "stream reads settings": reads("stream"),
  });
}

export function settingsOf(agent: Loose): Loose | undefined {
  return agent?.settings;
}

export function withSettings(agent: Loose, settings: Loose): Loose {
  return Object.create(agent, { settings: { value: settings } });
}

export function isRunElsewhere(tool: Definition): boolean {
  return tool.isProviderExecuted === true || TOOL_SEARCH in tool;
}

export function isCaller(tool: Definition): boolean {
  return isBody(fieldsOf(tool[TOOL_CALLER]).bind);
}

/** A copy of a tool with other fields. `gate` is applied to each tool that the SDK makes from it for code mode. */
export function copyOfTool(tool: Definition, fields: Definition, gate: (bound: Definition) => object): Definition {
  const properties: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(tool);
  for (const [key, value] of Object.entries(fields)) {
    properties[key] = { value, enumerable: true, writable: true, configurable: true };
  }
  if (isCaller(tool)) {
    const caller = tool[TOOL_CALLER] as Loose;
    const bind = (...args: unknown[]) => gate(fieldsOf(caller.bind(...args)));
    properties[TOOL_CALLER] = { value: { ...caller, bind } };
  }
  return Object.create(Object.getPrototypeOf(tool), properties);
}

export interface Start {
  /** Undefined if the call has none, or if its telemetry settings hide them. */
  tools?: Record<string, Definition> | undefined;
  recordInputs?: boolean;
  functionId?: string | undefined;
  /** Only version 7 gives one. */
  callId?: string;
}

interface Watcher {
  /** A `generateText` or a `streamText` begins. It may be announced twice, and this must not throw. */
  onStart(start: Start): void;
  /** A tool, or with no name the model, is about to be called. A promise forbids that, and settles once that is logged. */
  stop(tool?: string): Promise<void> | undefined;
}

/**
 * The SDK's telemetry is the only sign of a call that was not given to `withGate`. The SDK ignores a listener's errors,
 * so a tool can be stopped only by not letting the SDK go on to it.
 */
export function watchCalls({ onStart, stop }: Watcher): void {
  const starts = channel(`tracing:${CHANNEL}:start`);
  starts.subscribe((message) => {
    const { type, event } = message as Loose;
    if (type === "generateText" || type === "streamText") onStart(event);
  });
  // Version 7 makes each call through the stores that are bound to the channel, whichever integrations it has.
  const run = ({ type, event }: Loose, next: () => unknown) => {
    if (type === "executeTool") return stop(String(event.toolCall?.toolName)) ?? next();
    return (type === "languageModelCall" && stop()) || next();
  };
  starts.bindStore(Object.assign(new AsyncLocalStorage(), { run }));

  // The SDK waits for these listeners. Version 7 reaches the last one only if the store has failed to stop it.
  const hold = (tool?: string) => stop(tool) && new Promise(() => {});
  const holdTool = ({ toolCall }: Loose) => hold(String(toolCall?.toolName));
  const integration = {
    onStart: (event: Start) => ("tools" in event ? onStart(event) : undefined),
    onStepStart: ({ callId }: Start) => (callId === undefined ? hold() : undefined),
    onToolCallStart: holdTool,
    onToolExecutionStart: holdTool,
  };
  const globals = globalThis as Loose;
  globals[INTEGRATIONS] = [...(globals[INTEGRATIONS] ?? []), integration];
}
