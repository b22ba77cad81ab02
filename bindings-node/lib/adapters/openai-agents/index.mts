/** The gate in the OpenAI Agents SDK's loop. */

import "./version.mjs";
import { isDeepStrictEqual } from "node:util";
import {
  type AgentInputItem,
  getHandoff,
  RunContext,
  type Runner,
  type Session,
  type SessionInputCallback,
  type ToolErrorFormatter,
} from "@openai/agents";
import { overriding } from "../../compat.js";
import { CedarGateError } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { type AdapterOptions, Guard, runToken, type Unstated } from "../../guard.js";
import type { Run } from "../../run.js";
import { savedName } from "../gates.js";
import { catchUp, type Entry, screenEach } from "../history.js";
import { withApprovers } from "./approvers.mjs";
import { insideOf, isRejected, parseJson, patchAgents, type State, verifySdk } from "./compat.mjs";
import { entriesOf, isCallFree, isCompacted, markIfCallFree, recordReplies } from "./history.mjs";
import { Scope, scopes } from "./scope.mjs";
import { explainingHidden, gatedHandoff, hooks } from "./tools.mjs";
import type { AgentContext, AnyAgent } from "./types.mjs";

export { approve } from "./approvers.mjs";
export type { AgentContext };

type Input = string | AgentInputItem[] | State;
type Start = (agent: AnyAgent, input: Input, options?: Options) => Promise<{ state: State; completed?: Promise<void> }>;

interface Options {
  context?: unknown;
  session?: Session;
  sessionInputCallback?: SessionInputCallback;
  conversationId?: string;
  previousResponseId?: string;
  stream?: boolean;
  toolNotFoundBehavior?: string;
  toolErrorFormatter?: ToolErrorFormatter;
}

/** Stands for the turns before a `previousResponseId`, whose calls only the provider knows. */
const UNSEEN_TURN: Entry[] = [
  { kind: "EarlierPrompt", content: null },
  { kind: "EarlierReply", content: null },
];

/** The tools and handoffs of an agent, its MCP servers and the agents that it hands off to, for `Gate.fromRules`. */
export async function toolsOf(...roots: AnyAgent[]): Promise<object[]> {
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
export function withGate<Context = Unstated>(
  gate: Gate,
  options: AdapterOptions<AgentContext<Context>>,
): <T extends object>(target: T) => T {
  const guard = new Guard(gate, options);
  return <T extends object>(target: T) => {
    if ("initialAgent" in Object(target)) {
      throw new CedarGateError("a `RealtimeSession` cannot be gated", {
        help: "make its tools of functions from `gate.wrap`",
      });
    }
    const runner = typeof target === "function" ? undefined : (target as unknown as Runner);
    const start = (typeof target === "function" ? target : runner?.run?.bind(runner)) as Start | undefined;
    if (!start) throw new CedarGateError("expected `run` or a `Runner`");
    const gated: Start = (agent, input, given) => gatedRun(guard, start, runner, agent, input, given ?? {});
    return (runner ? overriding(runner, { run: gated }) : gated) as T;
  };
}

async function gatedRun(
  guard: Guard<AgentContext>,
  start: Start,
  runner: Runner | undefined,
  agent: AnyAgent,
  given: Input,
  options: Options,
) {
  await verifySdk();
  patchAgents(agent, hooks);
  const state = typeof given === "string" || Array.isArray(given) ? undefined : given;
  const saved = state && insideOf(state);
  const outer = saved?.context ?? options.context;
  // A `RunContext` of the SDK's CommonJS build is of another class.
  const context = Object(outer).isToolApproved ? (outer as RunContext).context : outer;
  const conversationId = options.conversationId ?? saved?.conversationId;
  const conversation = conversationId ?? (await options.session?.getSessionId());
  const others = (scopes.getStore() ?? []).filter(({ shared }) => shared.guard.gate !== guard.gate);
  const noteKey = savedName(
    guard.gate,
    others.map(({ shared }) => shared.guard.gate),
  );
  const token = runToken(saved?.response?.providerData?.[noteKey]?.run);

  // The gate changes copies, since the items are the host's.
  const kept = state ? state.history : ((await options.session?.getItems()) ?? []);
  const items = typeof given === "string" ? [{ role: "user", content: given }] : Array.isArray(given) ? given : [];
  const earlier = kept.map((item) => ({ ...item }));
  const added = items.map((item) => ({ ...item }) as AgentInputItem);
  const firstNew = added.findLastIndex((item) => !("role" in item) || item.role === "assistant") + 1;
  const hidesCalls = Boolean(options.previousResponseId) || isCompacted([...earlier, ...added]);
  // A saved state holds the input of its run, which a client may have sent.
  const isAllSeen = !state && !hidesCalls;
  const wasCallFree = isAllSeen && isCallFree([...earlier, ...added]);
  const isHistoryComplete = wasCallFree || (isAllSeen && firstNew === 0);
  const run = guard.open({ context, agent }, { conversation, token, isHistoryComplete });
  // Beside the calls of later turns, the hidden ones would pass for turns that called nothing.
  if (hidesCalls) await catchUp(run, UNSEEN_TURN);
  await catchUp(run, entriesOf([...earlier, ...added], earlier.length + firstNew));
  const input = state ?? (typeof given === "string" ? Object(added[0]).content : added);

  // The SDK's session holds each reply as the model wrote it, and may be older than the rules.
  const combine = options.sessionInputCallback ?? runner?.config.sessionInputCallback;
  const sessionInputCallback: SessionInputCallback = async (history, fresh) => {
    // In place, or the SDK would take them for new items and save them again.
    await screenEach(run, entriesOf(history));
    return combine ? combine(history, fresh) : [...history, ...fresh];
  };
  // A hidden tool that is called anyway would otherwise end the run.
  const hiding = guard.options.hideTools && {
    toolNotFoundBehavior: options.toolNotFoundBehavior ?? "return_error_to_model",
    toolErrorFormatter: explainingHidden(options.toolErrorFormatter ?? runner?.config.toolErrorFormatter),
  };
  const settings = { ...options, ...hiding, ...(!isDeepStrictEqual(earlier, kept) && { sessionInputCallback }) };

  const isOnServer = Boolean(conversationId ?? options.previousResponseId ?? saved?.previousResponseId);
  const scope = new Scope({ guard, isOnServer, filter: runner?.config.handoffInputFilter }, { agent, run });
  const seen = new Set(saved?.items);
  const notePause = (paused: State) => {
    const { response } = insideOf(paused);
    if (response) response.providerData = { ...response.providerData, [noteKey]: { run: token } };
  };
  const finish = async (ended: State) => {
    const isPaused = ended.getInterruptions().length > 0;
    if (isPaused) notePause(ended);
    const fresh = insideOf(ended).items.filter((item) => !seen.has(item));
    await recordReplies(run, ended, fresh);
    if (wasCallFree && run.endsWithRun) markIfCallFree(fresh);
    if (!isPaused) await run.end();
  };
  const fail = (thrown: unknown) => run.end().then(() => Promise.reject(thrown));
  const result = await scopes
    .run([...others, scope], async () => {
      if (state) await resume(scope, run, state, context);
      return withApprovers(state, () => start(agent, input, settings));
    })
    .catch(fail);
  if (!options.stream) return finish(result.state).then(() => result);
  // A stream's reader may save the state before `completed` settles.
  scope.onPause = () => notePause(result.state);
  const completed = result.completed?.then(() => finish(result.state), fail);
  completed?.catch(() => {});
  return Object.defineProperty(result, "completed", { value: completed, configurable: true });
}

/** A state that was read from text holds tools that no hook has seen, and the SDK skips a call that was rejected. */
async function resume(scope: Scope, run: Run, state: State, context: unknown): Promise<void> {
  const { items, agent: current, context: runContext, pending } = insideOf(state);
  for (const item of items)
    if (item.type === "handoff_output_item") scope.handOver(item.sourceAgent, item.targetAgent, context);
  const parent = scope.enter(current, runContext) ?? run;
  hooks.loaded(pending?.functions.map(({ tool }) => tool) ?? []);
  for (const call of pending?.handoffs ?? []) call.handoff = gatedHandoff(current, call.handoff);
  for (const item of state.getInterruptions()) {
    const { rawItem, agent } = item;
    if (rawItem.type !== "function_call" || !isRejected(runContext, item)) continue;
    const asker = agent === current ? parent : scope.shared.guard.open({ context, agent }, { parent });
    await asker.tryAdmit({
      tool: rawItem.name,
      args: parseJson(rawItem.arguments)?.args,
      callId: rawItem.callId,
      answer: false,
    });
  }
}
