/** What every adapter shares: who calls, in which conversation, and what the gate cannot see. */

import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { definitionOf } from "./catalog.js";
import { CedarGateError, messageOf, translating, warn } from "./errors.js";
import { checkOptions, isText } from "./inputs.js";
import { native } from "./native.js";
import { type History, Run } from "./run.js";
import { type Caller, runningCalls } from "./running-call.js";
import { type GateState, SessionSteps } from "./session-steps.js";
import type { Steps } from "./steps.js";
import type { Approver, Decision, Principal } from "./types.js";
import { snapshot } from "./values.js";

/** A value, or a function that finds it in the framework's context. */
export type FromContext<T, Context> = T | null | undefined | ((context: Context) => T | null | undefined);

/** The type of the host's own part of a context, until the host states it as an adapter's type argument. */
// biome-ignore lint/suspicious/noExplicitAny: an adapter is built apart from the run that is given the context, so nothing can be inferred
export type Unstated = any;

type OnAskAnswer = boolean | Approver | readonly Approver[];

/** Who calls, and in which conversation, come from the host and never from the model. */
export interface AdapterOptions<Context> {
  /** With no principal, every call is denied. */
  principal: FromContext<Principal, Context>;
  /** The conversation's id. Without this option it is the framework's own, or else one run is one session. */
  session?: FromContext<string, Context>;
  /**
   * Asks a person, in place of the framework's own approval. Only `true`, or who approves, approves the call.
   * With `"wait"` the call is stopped, and its ask waits for `gate.approve`.
   */
  onAsk?: ((decision: Decision, context: Context) => OnAskAnswer | PromiseLike<OnAskAnswer>) | "wait" | undefined;
  /** Keeps from the model the tools that the principal can never call. */
  hideTools?: boolean | undefined;
  /** Names of agents, or of the tools that start them, which may run with no gate. */
  trusted?: readonly string[] | undefined;
}

/** @internal What the framework says about where a run takes place. */
export interface Place extends History {
  /** The framework's own id for the conversation. */
  conversation?: string | undefined;
  /** Names this run, and is its session's id if there is no conversation. */
  token?: string | undefined;
  /** The run that handed over to this one, or started it. A run inside a gated tool can find its own. */
  parent?: Run | undefined;
  /** Set where `parent` calls this run as a tool. */
  isInsideTool?: boolean;
}

/** @internal Each gate's state, which adapters may reach and users may not. */
export const gateStates = new WeakMap<object, GateState>();

/** @internal A new run's name. One that comes back from a client is taken only if it has this form. */
export function runToken(paused?: unknown): string {
  return typeof paused === "string" && /^run-[0-9a-f-]{36}$/.test(paused) ? paused : `run-${randomUUID()}`;
}

/** @internal */
export class Guard<Context> {
  readonly gate: GateState;
  readonly options: AdapterOptions<Context>;
  /** False for `wrap`, which sees calls and no prompts or replies. */
  readonly seesMessages: boolean;
  readonly #named = new Set<string>();
  readonly #inspected = new WeakMap<object, number>();

  constructor(
    gate: object,
    options: AdapterOptions<Context>,
    { seesMessages = true, ownOptions = [] as string[] } = {},
  ) {
    const state = gateStates.get(gate);
    if (!state) throw new CedarGateError("expected a gate, from `Gate.fromRules` or `Gate.load`");
    checkOptions(options, ["principal", "session", "onAsk", "hideTools", "trusted", ...ownOptions]);
    const { principal, session, onAsk, hideTools = false, trusted = [] } = options;
    if (onAsk !== undefined && onAsk !== "wait" && typeof onAsk !== "function")
      throw new CedarGateError('`onAsk` must be a function, or "wait"');
    if (typeof hideTools !== "boolean") throw new CedarGateError("`hideTools` must be true or false");
    if (!Array.isArray(trusted) || !trusted.every(isText))
      throw new CedarGateError("`trusted` must be a list of names");
    this.gate = state;
    this.seesMessages = seesMessages;
    this.options = { principal, session, onAsk, hideTools: hideTools && !state.isMonitor, trusted: [...trusted] };
    // Values are read now, so that a mistake in one shows when the agent is built.
    const id = typeof session === "function" ? undefined : (session ?? undefined);
    SessionSteps.open(state, id, typeof principal === "function" ? undefined : principal);
  }

  /** Where the host cannot say who calls or where, this is a run of nobody, whose calls are denied and logged. */
  open(context: Context, place: Place = {}): Run {
    const { principal: who, session: where, onAsk: ask } = this.options;
    const onAsk = typeof ask === "function" ? (decision: Decision) => ask(decision, context) : ask;
    const own = lookUp(() => SessionSteps.open(this.gate, undefined, read(who, context)));
    const principal = own?.principal;

    // An agent inside a gated call is a child whatever session it names, or it could shed the caller's labels.
    const parent = place.parent ?? runningCalls().find(({ gate }) => gate === this.gate)?.run;
    if (parent) {
      function* child(above: Caller): Steps<SessionSteps> {
        const session = yield* above.session();
        return isDeepStrictEqual(session.principal, principal) ? session : yield* session.child(principal);
      }
      const isInsideTool = place.isInsideTool ?? place.parent?.isInsideTool ?? true;
      return new Run(this, parent.id, () => child(parent), { ...place, onAsk, isInsideTool, isBrief: parent.isBrief });
    }

    const hasId = where != null || place.conversation !== undefined;
    const endsWithRun = !hasId && place.token !== undefined;
    // `wrap` first hears of a conversation at its first call, so any turns of small talk come before that.
    const isHistoryComplete = place.isHistoryComplete || (hasId && !this.seesMessages);
    const idOf = () => (where == null ? (place.conversation ?? place.token) : (read(where, context) ?? ""));
    const session =
      lookUp(() => SessionSteps.open(this.gate, idOf(), principal)) ?? SessionSteps.open(this.gate, undefined, null);
    const settings = { history: place.history, isHistoryComplete, onAsk, isInsideTool: false, endsWithRun };
    return new Run(this, session.id, session, settings);
  }

  /** Whether the host can say by now who calls and where. */
  knows(context: Context): boolean {
    const { principal, session } = this.options;
    try {
      return read(principal, context) != null && (session == null || read(session, context) != null);
    } catch {
      return false;
    }
  }

  /** Warns, once for each, of tools that run out of the gate's sight. */
  warnUnseen(names: string[]): void {
    if (names.length === 0) return;
    const listed = names.map((name) => `\`${name}\``).filter((name) => !this.#named.has(name));
    for (const name of listed) this.#named.add(name);
    if (listed.length > 0) warn(`the gate cannot see these tools, so no rule applies to them: ${listed.join(", ")}`);
  }

  /** Throws if a tool's schema is not the proven one where a rule reads it. */
  inspect(name: string, tool: object): void {
    if (this.#inspected.get(tool) === this.gate.reloads) return;
    const catalog = new native.Catalog();
    try {
      catalog.add(undefined, snapshot([definitionOf(tool, name)], native.NESTING + 8).wire);
    } catch {
      // A schema that cannot be read cannot be compared. The arguments must still fit the proven one.
    }
    translating(() => this.gate.native.checkTools(catalog));
    this.#inspected.set(tool, this.gate.reloads);
  }
}

function read<T, Context>(source: FromContext<T, Context>, context: Context): T | null | undefined {
  return typeof source === "function" ? (source as (context: Context) => T)(context) : source;
}

/** The host's own errors may hold what the model should not read, so they go to a warning. */
function lookUp<T>(find: () => T): T | undefined {
  try {
    return find();
  } catch (thrown) {
    warn(`looking up the principal or the session failed: ${messageOf(thrown)}`);
    return undefined;
  }
}
