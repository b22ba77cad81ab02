/** Which agent's turn it is, and in which session, wherever a gated run of the OpenAI Agents SDK has reached. */

import { AsyncLocalStorage } from "node:async_hooks";
import type { Handoff, RunContext } from "@openai/agents";
import { CedarGateError } from "../../errors.js";
import type { Guard } from "../../guard.js";
import type { Run } from "../../run.js";
import type { AgentContext, AnyAgent } from "./types.mjs";

/** What all the scopes of one gated run share. */
interface Shared {
  guard: Guard<AgentContext>;
  isOnServer: boolean;
  /** The runner's own filter for handoffs. */
  filter: Handoff["inputFilter"];
}

/** The call of a tool that a scope is for. */
interface Call {
  id: string;
  run: Run;
  outer: Scope;
  /** Whether an agent that the call starts may run with no gate. */
  trusts(agent: string): boolean;
}

/** One scope for each gate. */
export const scopes = new AsyncLocalStorage<Scope[]>();

/** A gated run, or one call of a tool in it, with the agents that take turns there. */
export class Scope {
  readonly shared: Shared;
  hasFailed = false;
  hasPaused = false;
  onPause: (() => void) | undefined;
  readonly #call: Call | undefined;
  readonly #runs: Map<AnyAgent, Run>;
  readonly #agents = new WeakMap<RunContext, AnyAgent>();
  #latest: AnyAgent | undefined;

  constructor(shared: Shared, start: { agent: AnyAgent; run: Run } | Call) {
    this.shared = shared;
    this.#call = "id" in start ? start : undefined;
    this.#runs = new Map("id" in start ? [] : [[start.agent, start.run]]);
  }

  /** It is this agent's turn. A trusted agent has no run. */
  enter(agent: AnyAgent, context: RunContext): Run | undefined {
    const isTrusted = this.#call?.trusts(agent.name);
    // Agents that run side by side may share a context, and the calls of a gated one must not pass as a trusted one's.
    if (!isTrusted || !this.#agents.has(context)) this.#agents.set(context, agent);
    this.#latest = agent;
    if (isTrusted) return undefined;
    const [first] = this.#runs.values();
    const place = this.#call ? { parent: this.#call.run, isInsideTool: true } : { parent: first };
    const run = this.#runs.get(agent) ?? this.shared.guard.open({ context: context.context, agent }, place);
    this.#runs.set(agent, run);
    return run;
  }

  /** An agent that is handed back to keeps the session that it had. */
  handOver(from: AnyAgent, agent: AnyAgent, context: unknown): void {
    const [first] = this.#runs.values();
    const parent = this.#runs.get(from) ?? first;
    if (!this.#runs.has(agent)) this.#runs.set(agent, this.shared.guard.open({ context, agent }, { parent }));
  }

  agentOf(context: RunContext): AnyAgent {
    const agent = this.#agents.get(context) ?? this.#latest;
    if (!agent) throw new CedarGateError("a run that resumes inside a tool needs a `withGate` of its own");
    return agent;
  }

  /** Whether it is this call's own body that invokes a tool, and no agent. */
  isOwnCall(callId: string | undefined): boolean {
    return this.#latest === undefined && (callId ?? this.#call?.id) === this.#call?.id;
  }

  pause(): void {
    this.hasPaused = true;
    this.onPause?.();
    this.#call?.outer.pause();
  }
}

export interface Turn {
  scope: Scope;
  agent: AnyAgent;
  run: Run;
}

/** For each gate here, the run of this agent, or else of the agent that has this context. */
export function turnsOf(context: RunContext, given?: AnyAgent, among = scopes.getStore() ?? []): Turn[] {
  return among.flatMap((scope) => {
    const agent = given ?? scope.agentOf(context);
    const run = scope.enter(agent, context);
    return run ? { scope, agent, run } : [];
  });
}
