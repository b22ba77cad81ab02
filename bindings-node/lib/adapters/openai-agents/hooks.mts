/**
 * The OpenAI Agents SDK has no hook for all of a run's tools, and hides the agent behind `asTool()`. So agents, tools
 * and MCP servers get hooks of ours, which act only inside a gated run.
 */

import { AsyncLocalStorage } from "node:async_hooks";
import { isDeepStrictEqual } from "node:util";
import type { Agent, FunctionTool, Handoff, HandoffInputData, MCPServer, RunContext } from "@openai/agents";
import type { Driver } from "../../driver.js";
import { CedarGateError } from "../../errors.js";
import type { Run } from "../../run.js";
import { runAsync } from "../../steps.js";
import type { AgentContext } from "./index.mjs";
import {
  answerTo,
  type Details,
  type Invoke,
  isMadeByTool,
  parse,
  parseJson,
  watchingFailure,
  watchingInput,
} from "./tools.mjs";

type AnyAgent = AgentContext["agent"];

/** What the scopes of one gated run share. */
interface Shared {
  /** The ids of the pending asks, by the model's id for the call. */
  asks: Map<string, string>;
  isOnServer: boolean;
  /** The runner's own filter for handoffs. */
  filter: Handoff["inputFilter"];
}

export const scopes = new AsyncLocalStorage<Scope>();
const hooked = new WeakSet<object>();

/** A gated run, or one call of a tool in it, with the agents that take turns there. */
export class Scope {
  readonly driver: Driver<AgentContext>;
  readonly shared: Shared;
  callId: string | undefined;
  hasFailed = false;
  hasPaused = false;
  onPause: (() => void) | undefined;
  readonly #outer: Scope | undefined;
  readonly #caller: Run | undefined;
  readonly #runs = new Map<AnyAgent, Run>();
  readonly #agents = new WeakMap<RunContext, AnyAgent>();
  #latest: AnyAgent | undefined;

  constructor(driver: Driver<AgentContext>, shared: Shared, outer?: Scope, caller?: Run) {
    this.driver = driver;
    this.shared = shared;
    this.#outer = outer;
    this.#caller = caller;
  }

  get asks(): Map<string, string> {
    return this.shared.asks;
  }

  begin(agent: AnyAgent, run: Run): void {
    this.#runs.set(agent, run);
  }

  /** It is this agent's turn. */
  enter(agent: AnyAgent, context: RunContext): Run {
    this.#agents.set(context, agent);
    this.#latest = agent;
    const [first] = this.#runs.values();
    const place = this.#caller ? { parent: this.#caller, isInsideTool: true } : { parent: first };
    const run = this.#runs.get(agent) ?? this.driver.open({ context: context.context, agent }, place);
    this.#runs.set(agent, run);
    return run;
  }

  /** An agent that is handed back to keeps the session that it had. */
  handOver(from: AnyAgent, agent: AnyAgent, context: unknown): void {
    const [first] = this.#runs.values();
    if (!this.#runs.has(agent))
      this.#runs.set(agent, this.driver.open({ context, agent }, { parent: this.#runs.get(from) ?? first }));
  }

  turn(context: RunContext): [AnyAgent, Run] {
    const agent = this.#agents.get(context) ?? this.#latest;
    if (!agent) throw new CedarGateError("a run that resumes inside a tool needs a `withGate` of its own");
    return [agent, this.enter(agent, context)];
  }

  /** Whether it is this call's own body that invokes a tool, and no agent. */
  isOwnCall(details: Details): boolean {
    return this.#latest === undefined && (details?.toolCall?.callId ?? this.callId) === this.callId;
  }

  pause(): void {
    this.hasPaused = true;
    this.onPause?.();
    this.#outer?.pause();
  }
}

export function hookAgents(agent: AnyAgent): void {
  let base = agent;
  while ("getAllTools" in Object.getPrototypeOf(base)) base = Object.getPrototypeOf(base);
  if (hooked.has(base)) return;
  hooked.add(base);
  const { getAllTools, getEnabledHandoffs } = base as Agent;

  base.getAllTools = async function (this: AnyAgent, context, ...rest) {
    const tools = await getAllTools.call(this, context, ...rest);
    const scope = scopes.getStore();
    if (!scope) return tools;
    for (const server of this.mcpServers) hookServer(server);
    for (const tool of tools) if (tool.type === "function") hookTool(tool);
    scope.driver.nameUnseen(tools.filter(({ type }) => type !== "function").map(({ name }) => name));
    return scope.enter(this, context).offered(tools, ({ type, name }) => (type === "function" ? name : undefined));
  };
  base.getEnabledHandoffs = async function (this: AnyAgent, context) {
    const handoffs = await getEnabledHandoffs.call(this, context);
    const scope = scopes.getStore();
    if (!scope) return handoffs;
    const offered = await scope.enter(this, context).offered(handoffs, ({ toolName }) => toolName);
    return offered.map((handoff) => hookHandoff(scope, this, handoff));
  };
}

/** In place, since the SDK knows an `asTool()` by its identity. */
export function hookTool(tool: FunctionTool): void {
  if (hooked.has(tool) || hooked.has(tool.invoke)) return;
  hooked.add(tool);
  const own = { invoke: tool.invoke, needsApproval: tool.needsApproval };
  const gated: typeof own = {
    invoke: (context, input, details) => {
      const scope = scopes.getStore();
      return scope && !scope.isOwnCall(details)
        ? invoke(scope, tool, own.invoke, context, input, details)
        : own.invoke(context, input, details);
    },
    // The SDK parses only for an `invoke` of its own, so these arguments are the model's.
    needsApproval: async (context, raw, callId = "") => {
      const scope = scopes.getStore();
      const parsed = await parse(own.invoke, context, JSON.stringify(raw));
      if (!parsed || !scope) return parsed ? own.needsApproval(context, parsed.args as never, callId) : false;
      const isAsked = await own.needsApproval(context, parsed.args as never, callId);
      const attempt = { tool: tool.name, args: parsed.args, definition: tool };
      const ask = scope.asks.get(callId) ?? (await scope.turn(context)[1].ask(attempt))?.id;
      if (ask) scope.asks.set(callId, ask);
      if (ask || isAsked) scope.pause();
      return ask !== undefined || isAsked;
    },
  };
  hooked.add(gated.invoke);
  for (const key of ["invoke", "needsApproval"] as const) {
    const get = () => (scopes.getStore() ? gated : own)[key];
    Object.defineProperty(tool, key, { get, set: (value) => Object.assign(own, { [key]: value }) });
  }
}

async function invoke(
  scope: Scope,
  tool: FunctionTool,
  body: Invoke,
  context: RunContext,
  input: string,
  details: Details,
) {
  const [agent, run] = scope.turn(context);
  const parsed = await parse(body, context, input);
  const refuse = () => {
    throw new CedarGateError("The call is denied because its arguments changed after they were judged.");
  };
  // The tool reports input that it cannot parse in its own way.
  if (!parsed && isMadeByTool(body)) return body(context, input, watchingInput(details, refuse));

  const { callId = "", namespace } = details?.toolCall ?? {};
  const toolName = namespace ? `${namespace}.${tool.name}` : tool.name;
  const answer = answerTo(context, agent, toolName, callId);
  const attempt = { tool: tool.name, args: parsed?.args ?? input, definition: tool, answer, signal: details?.signal };
  scope.asks.delete(callId);
  const call = await run.tryAdmit(attempt);
  if (call instanceof Error)
    return tool.outputSchema && tool.errorFunction ? tool.errorFunction(context, call, details) : call.message;

  // The SDK parses again, and a default may come out otherwise. A wrapper of the user's hides the parser.
  const bind = (args: unknown) => {
    if (isDeepStrictEqual({ ...Object(args) }, { ...Object(call.args) })) return;
    if (!isMadeByTool(body)) return call.core.isMonitor ? undefined : refuse();
    for (const key of Object.keys(Object(args))) delete Object(args)[key];
    Object.assign(Object(args), call.args);
  };
  const inner = new Scope(scope.driver, scope.shared, scope, run);
  inner.callId = callId;
  const work = () => scopes.run(inner, () => body(context, input, watchingInput(details, bind)));
  const result = await call.perform(() =>
    watchingFailure(tool.name, work, () => Object.assign(inner, { hasFailed: true })),
  );
  // The SDK starts an `asTool()` again when its agent resumes.
  if (inner.hasPaused && "on" in tool) return runAsync(call.undo()).then(() => result);
  return (await runAsync(call.settle(result, inner.hasFailed))).content;
}

/** The SDK drops an MCP result's `isError`. */
function hookServer(server: MCPServer): void {
  if (hooked.has(server)) return;
  hooked.add(server);
  for (const key of ["callTool", "callToolResult"] as const) {
    const method = server[key]?.bind(server) as ((...given: unknown[]) => Promise<{ isError?: boolean }>) | undefined;
    if (!method) continue;
    const watching = async (...given: unknown[]) => {
      const [result, scope] = [await method(...given), scopes.getStore()];
      if (scope && result?.isError === true) scope.hasFailed = true;
      return result;
    };
    Object.assign(server, { [key]: watching });
  }
}

const originals = new WeakMap<Handoff, Handoff>();

/** A handoff must give an agent. One that is denied gives the same agent again, and its result becomes the reason. */
export function hookHandoff(scope: Scope, from: AnyAgent, given: Handoff): Handoff {
  const handoff = originals.get(given) ?? given;
  let denial: string | undefined;
  const onInvokeHandoff: Handoff["onInvokeHandoff"] = async (context, input) => {
    const args = Object.keys(handoff.inputJsonSchema.properties ?? {}).length > 0 ? parseJson(input)?.args : {};
    const attempt = { tool: handoff.toolName, args, definition: handoff };
    const call = await scope.enter(from, context).tryAdmit(attempt);
    if (call instanceof Error) {
      denial = call.message;
      return from;
    }
    const agent = await call.perform(() => handoff.onInvokeHandoff(context, input));
    await runAsync(call.settle(null));
    scope.handOver(from, agent, context.context);
    return agent;
  };
  const own = handoff.inputFilter ?? scope.shared.filter;
  const inputFilter = (data: HandoffInputData) => {
    if (denial === undefined) return own ? own(data) : data;
    const item = data.newItems.findLast(({ type }) => type === "handoff_output_item");
    if (item) Object.assign(item.rawItem as object, { output: { type: "text", text: denial } });
    return data;
  };
  // The SDK refuses a filter where the provider keeps the conversation.
  const gated = handoff.clone({ onInvokeHandoff, ...(!scope.shared.isOnServer && { inputFilter }) });
  originals.set(gated, handoff);
  return gated;
}
