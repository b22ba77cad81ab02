/** The gate in the OpenAI Agents SDK's loop. */

import { isDeepStrictEqual } from "node:util";
import {
  type Agent,
  type AgentInputItem,
  type FunctionTool,
  getHandoff,
  RunContext,
  type RunItem,
  type Runner,
  type RunState,
  type Session,
  type SessionInputCallback,
} from "@openai/agents";
import { type AdapterOptions, Driver, runToken } from "../../driver.js";
import { CedarGateError } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { isRefusal } from "../../refusals.js";
import type { Run } from "../../run.js";
import type { PastCall } from "../../types.js";
import { hookAgents, hookHandoff, hookTool, Scope, scopes } from "./hooks.mjs";
import { answerTo, parseJson, verifySdk } from "./tools.mjs";

// biome-ignore lint/suspicious/noExplicitAny: each host has its own context and output
type Any = any;

/** The `context` that was given to `run`, and the agent whose turn it is. */
export interface AgentContext {
  context: Any;
  agent: Agent<Any, Any>;
}

type State = RunState<Any, Agent<Any, Any>>;
type Input = string | AgentInputItem[] | State;

interface Options {
  context?: unknown;
  session?: Session;
  sessionInputCallback?: SessionInputCallback;
  conversationId?: string;
  previousResponseId?: string;
  stream?: boolean;
  toolNotFoundBehavior?: string;
}

/** What a paused run needs again. It is kept with the latest response, which is saved and never sent back. */
interface Mark {
  run?: string;
  asks?: Record<string, string>;
}

/** The tools and handoffs of an agent, its MCP servers and the agents that it hands off to, for `Gate.fromRules`. */
export async function toolsOf(...roots: Agent<Any, Any>[]): Promise<object[]> {
  const [agents, found] = [new Set(roots), new Map<string, object>()];
  for (const agent of agents) {
    for (const tool of [...agent.tools, ...(await agent.getMcpTools(new RunContext()))]) {
      if (tool.type === "function") found.set(tool.name, tool);
    }
    for (const handoff of agent.handoffs.map(getHandoff)) {
      found.set(handoff.toolName, handoff);
      agents.add(handoff.agent);
    }
  }
  return [...found.values()];
}

/** Gives a gated copy of `run` or of a `Runner`. Every agent that a run reaches is gated. */
export function withGate(gate: Gate, options: AdapterOptions<AgentContext>): <T extends object>(target: T) => T {
  const driver = new Driver(gate, options);
  return <T extends object>(target: T) => {
    const runner = typeof target === "function" ? undefined : (target as unknown as Runner);
    const start = (typeof target === "function" ? target : runner?.run?.bind(runner)) as Start | undefined;
    if (!start) throw new CedarGateError("expected `run` or a `Runner`");
    const gated: Start = (agent, input, given) => gatedRun(driver, start, runner, agent, input, given ?? {});
    return (
      runner ? new Proxy(runner, { get: (_, key) => (key === "run" ? gated : Reflect.get(runner, key)) }) : gated
    ) as T;
  };
}

type Start = (
  agent: Agent<Any, Any>,
  input: Input,
  options?: Options,
) => Promise<{ state: State; completed?: Promise<void> }>;

async function gatedRun(
  driver: Driver<AgentContext>,
  start: Start,
  runner: Runner | undefined,
  agent: Agent<Any, Any>,
  given: Input,
  options: Options,
) {
  await verifySdk();
  hookAgents(agent);
  const state = typeof given === "string" || Array.isArray(given) ? undefined : given;
  const mark: Mark = state?._lastTurnResponse?.providerData?.cedargate ?? {};
  const outer = state?._context ?? options.context;
  const context = isRunContext(outer) ? (outer as RunContext).context : outer;
  const token = runToken(mark.run);
  const conversation = options.conversationId ?? state?._conversationId ?? (await options.session?.getSessionId());
  const kept = state ? state.history : ((await options.session?.getItems()) ?? []);
  const history = () => historyOf([...kept, ...(Array.isArray(given) ? given : [])]);
  const run = driver.open({ context, agent }, { conversation, token, history });

  const isOnServer = Boolean(
    options.conversationId ?? options.previousResponseId ?? state?._conversationId ?? state?._previousResponseId,
  );
  const scope = new Scope(driver, {
    asks: new Map(Object.entries(mark.asks ?? {})),
    isOnServer,
    filter: runner?.config.handoffInputFilter,
  });
  scope.begin(agent, run);
  // The SDK's session holds each reply as the model wrote it, and may be older than the rules.
  const isClean = isDeepStrictEqual(await screened(run, kept, Infinity), kept);
  const combine = options.sessionInputCallback ?? runner?.config.sessionInputCallback;
  const sessionInputCallback: SessionInputCallback = async (earlier, added) => {
    // In place, or the SDK would take them for new items and save them again.
    for (const [index, item] of (await screened(run, earlier, Infinity)).entries())
      Object.assign(earlier[index] ?? {}, item);
    return combine ? combine(earlier, added) : [...earlier, ...added];
  };
  if (state) await resume(scope, run, state, context);
  const input = state ?? (await recordPrompts(run, given as string | AgentInputItem[]));

  const seen = new Set(state?._generatedItems);
  const markPause = ({ _lastTurnResponse: response }: State) => {
    const cedargate: Mark = { run: token, asks: Object.fromEntries(scope.asks) };
    if (response) response.providerData = { ...response.providerData, cedargate };
  };
  const finish = async (ended: State) => {
    const isPaused = ended.getInterruptions().length > 0;
    if (isPaused) markPause(ended);
    await recordReplies(
      run,
      ended,
      ended._generatedItems.filter((item) => !seen.has(item)),
    );
    if (!isPaused) await run.end();
  };
  const fail = async (thrown: unknown) => {
    await run.end();
    throw thrown;
  };
  // A hidden tool that is called anyway would otherwise end the run.
  const hiding = driver.options.hideTools ? { toolNotFoundBehavior: "return_error_to_model" } : {};
  const result = await scopes
    .run(scope, () => start(agent, input, { ...hiding, ...options, ...(!isClean && { sessionInputCallback }) }))
    .catch(fail);
  if (!options.stream) return finish(result.state).then(() => result);
  // A stream's reader may save the state before `completed` settles.
  scope.onPause = () => markPause(result.state);
  const completed = result.completed?.then(() => finish(result.state), fail);
  completed?.catch(() => {});
  return Object.defineProperty(result, "completed", { value: completed });
}

/** A `RunContext` of the SDK's CommonJS build is of another class. */
function isRunContext(value: unknown): boolean {
  return typeof (value as RunContext | undefined)?.isToolApproved === "function";
}

/** A state that was read from text holds tools that no hook has seen, and the SDK skips a call that was rejected. */
async function resume(scope: Scope, run: Run, state: State, context: unknown): Promise<void> {
  for (const item of state._generatedItems) {
    if (item.type === "handoff_output_item") scope.handOver(item.sourceAgent, item.targetAgent, context);
  }
  scope.enter(state._currentAgent, state._context);
  for (const { tool } of state._lastProcessedResponse?.functions ?? []) hookTool(tool as FunctionTool);
  for (const pending of state._lastProcessedResponse?.handoffs ?? []) {
    pending.handoff = hookHandoff(scope, state._currentAgent, pending.handoff);
  }
  for (const { rawItem, name = "", agent } of state.getInterruptions()) {
    if (rawItem.type !== "function_call") continue;
    const ask = scope.asks.get(rawItem.callId);
    if (ask && answerTo(state._context, agent, name, rawItem.callId) === false) {
      scope.asks.delete(rawItem.callId);
      await run.refuse(ask);
    }
  }
}

async function recordPrompts(run: Run, input: string | AgentInputItem[]) {
  if (typeof input === "string") return run.prompt(input);
  return screened(run, input, input.findLastIndex((item) => !("role" in item) || item.role === "assistant") + 1);
}

/** The items from `start` on are new. The host may have kept the others as they were before the gate changed them. */
async function screened(run: Run, given: AgentInputItem[], start: number): Promise<AgentInputItem[]> {
  const screen = async (item: Any, isNew: boolean) => {
    if (item.type === "function_call_result") {
      const { content } = await run.earlierResult(item.name, plain(item.output));
      if (content === plain(item.output)) return item;
      return {
        ...item,
        output: { type: "text", text: typeof content === "string" ? content : JSON.stringify(content) },
      };
    }
    if (item.role !== "user" && item.role !== "assistant") return item;
    const replace = (text: string) =>
      isNew ? run.prompt(text) : run.earlier(item.role === "user" ? "Prompt" : "Reply", text);
    return { ...item, content: await mapText(item.content, replace) };
  };
  const items: AgentInputItem[] = [];
  for (const [index, item] of given.entries()) items.push(await screen(item, index >= start));
  return items;
}

/** A final output that is a tool's result has been recorded as one. */
async function recordReplies(run: Run, state: State, items: RunItem[]): Promise<void> {
  for (const item of items) {
    if (item.type !== "message_output_item") continue;
    const before = item.content;
    item.rawItem.content = await mapText(item.rawItem.content, (text) => run.reply(text));
    const step = state._currentStep;
    if (step?.type === "next_step_final_output" && before !== item.content && before.includes(step.output))
      step.output = item.content;
  }
}

async function mapText<T>(content: T, replace: (text: string) => string | Promise<string>): Promise<T> {
  if (typeof content === "string") return (await replace(content)) as T;
  const parts = [];
  for (const part of content as { text?: unknown }[]) {
    parts.push(typeof part.text === "string" ? { ...part, text: await replace(part.text) } : part);
  }
  return parts as T;
}

function historyOf(items: AgentInputItem[]): PastCall[] {
  const open = new Map<string, PastCall>();
  return items.flatMap((item) => {
    if (item.type === "function_call")
      open.set(item.callId, { tool: item.name, args: parseJson(item.arguments)?.args });
    return (item.type === "function_call_result" && !isRefusal(plain(item.output)) && open.get(item.callId)) || [];
  });
}

function plain(output: Any): unknown {
  return output?.type === "text" ? output.text : output;
}
