/** The gate in a Mastra agent's loop. */

import "./version.js";
import type { AgentExecutionOptions } from "@mastra/core/agent";
import { CedarGateError, warn } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { type AdapterOptions, Guard, type Unstated } from "../../guard.js";
import type { Run } from "../../run.js";
import { type RunningCall, runningCalls } from "../../running-call.js";
import type { Loose } from "../ai/compat.js";
import { builtToolsOf, hasRealtimeVoice, hasUsualLoop, type Wrappers, wrapAgents } from "./compat.mjs";
import { guardsOfRuns, Loop, type Source } from "./loop.mjs";
import { copiesOf } from "./tools.mjs";
import type { AnyAgent, RunContext } from "./types.mjs";

export type { RunContext };

const ownGuards = new WeakMap<object, Guard<RunContext>[]>();

/**
 * The tools of an agent and of its sub-agents, by the names that the model calls them, for `Gate.fromRules`. Among them
 * are those that Mastra makes for sub-agents, workflows, memory and a workspace.
 */
export async function toolsOf(
  agent: AnyAgent,
  options: Pick<AgentExecutionOptions, "requestContext" | "toolsets" | "clientTools"> = {},
): Promise<Record<string, object>> {
  const found: Record<string, object> = {};
  const agents = new Set([agent]);
  const { requestContext } = options as Loose;
  for (const each of agents) {
    const given: Loose = each === agent ? options : { requestContext };
    const { toolsets = {} } = (await each.getDefaultOptions({ requestContext })) as Loose;
    const sets = [await each.listTools({ requestContext }), ...Object.values({ ...toolsets, ...given.toolsets })];
    const own: Loose = Object.assign({}, ...sets, given.clientTools);
    // Memory has tools only for a run with a thread. A built tool's schema has been changed to suit the model's provider.
    const built = await builtToolsOf(each, { ...given, threadId: "catalog", resourceId: "catalog" });
    for (const [name, { type, execute, description, parameters, mcp }] of Object.entries<Loose>(built)) {
      if (/^provider/.test(type) && !execute) continue;
      found[name] ??= own[name]?.inputSchema ? own[name] : { description, inputSchema: parameters, mcp };
    }
    for (const inner of Object.values(await each.listAgents({ requestContext }))) {
      if ("getToolsForExecution" in inner) agents.add(inner as AnyAgent);
    }
  }
  return found;
}

/** Gates every later run of this agent, whatever options the run is given. */
export function gateAgent<Values = Record<string, Unstated>>(
  agent: AnyAgent,
  gate: Gate,
  options: AdapterOptions<RunContext<Values>>,
): void {
  const guard = new Guard(gate, options as AdapterOptions<RunContext>);
  if (typeof Object(agent).listAgents !== "function") throw new CedarGateError("expected a Mastra `Agent`");
  wrapAgents(agent, WRAPPERS);
  if (!hasUsualLoop(agent)) {
    throw new CedarGateError(`the agent \`${agent.id}\` has a loop of its own, so it cannot be gated`, { help: WRAP });
  }
  if (hasRealtimeVoice(agent)) {
    throw new CedarGateError(`the realtime voice of \`${agent.id}\` runs its tools itself, so it cannot be gated`, {
      help: WRAP,
    });
  }
  const guards = ownGuards.get(agent) ?? [];
  if (guards.some((other) => other.gate === guard.gate)) {
    const help = "gate an agent once, with a `principal` that reads the request context";
    throw new CedarGateError(`the agent \`${agent.id}\` already has this gate`, { help });
  }
  ownGuards.set(agent, [...guards, guard]);
}

const WRAP = "make its tools of functions from `gate.wrap`";

/** For each gate, its nearest call that is running here in a Mastra agent, unless that call trusts this agent. */
function callersOf(agent: AnyAgent): RunningCall[] {
  return runningCalls(({ run }) => guardsOfRuns.has(run)).filter(
    (call) => !call.trusts(agent.id) && !call.trusts(agent.name),
  );
}

/** An agent's own guard for a gate comes before that of the call that starts it. */
function sourcesOf(agent: AnyAgent): Source[] {
  const own = ownGuards.get(agent) ?? [];
  const inherited = callersOf(agent).flatMap(({ run }) => guardsOfRuns.get(run) ?? []);
  const guards = [...own, ...inherited.filter(({ gate }) => !own.some((guard) => guard.gate === gate))];
  const parentOf = (guard: Guard<RunContext>) =>
    runningCalls().find(({ gate }) => gate === guard.gate)?.run as Run | undefined;
  return guards.map((guard) => ({ guard, parent: parentOf(guard) }));
}

const WRAPPERS: Wrappers = {
  isGated: (agent) => sourcesOf(agent).length > 0,
  start: (agent, start) => new Loop(agent, sourcesOf(agent), start).run(),
  tools: copiesOf,
  forked: (agent, fork) => void ownGuards.set(fork, ownGuards.get(agent) ?? []),

  async refuse(agent, method) {
    const message = `\`${method}\` would run the tools of \`${agent.id}\` with no gate`;
    const guards = ownGuards.get(agent) ?? [];
    const help = "use `generate` or `stream` on the agent itself, with sub-agents in the place of a network";
    // A durable agent catches the error and goes on with no tools, so it is a warning too.
    if (guards.length > 0) warn(message);
    if (guards.some(({ gate }) => !gate.isMonitor)) throw new CedarGateError(message, { help });
    for (const call of callersOf(agent)) {
      const denial = await call.stopUngated({
        agent: agent.id,
        tool: agent.id,
        wayOut: "Start it with `generate` or `stream`",
      });
      if (denial) throw denial;
    }
  },
};
