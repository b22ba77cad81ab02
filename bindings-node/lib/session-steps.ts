/** A session's steps, each written once. `Session` and the adapters run them at once, or asynchronously. */

import { randomUUID } from "node:crypto";
import { approversIn, type By } from "./approvers.js";
import { answerOf } from "./checks.js";
import { CedarGateError, messageOf, translated, translating, warn } from "./errors.js";
import { isText } from "./inputs.js";
import type { Message } from "./messages.js";
import type {
  CallRequest,
  CheckAnswer,
  Circumstances,
  Ending,
  Inputs,
  NativeGate,
  NativeMessage,
  NativeSession,
  Query,
  Request,
  Wire,
} from "./native.js";
import { native } from "./native.js";
import type { Host } from "./options.js";
import type { Queue } from "./queue.js";
import { readResult, wireOf } from "./results.js";
import { isPromise, perform, runAsync, runNow, type Steps } from "./steps.js";
import type { Telemetry } from "./telemetry.js";
import type { Approver, Call, Code, Decision, PastCall, Principal, Quorum, Recorded, Verdict } from "./types.js";
import { snapshot } from "./values.js";

/** These three are written by `src/session.rs`, in this order. */
type Fields = [
  Verdict,
  allowed: boolean,
  Code,
  rules: string[],
  reason: string,
  id: string,
  tool: string,
  awaits: Quorum[][],
  approvedBy: Approver[],
  trial: string[],
];
type Decided = [fields: Fields | null, stop: string | null, isNew: boolean, telemetry?: Telemetry | null];
type Screened = [withheld: boolean, changed: boolean, content: unknown, failure: string | null];

/** What the core made of an attempt. A call that is neither allowed nor stopped waits for a person. */
export interface Admission<Args = unknown> {
  decision: Decision<Args>;
  /** The text for the model, if the call is stopped. */
  stop: string | null;
  /** False for a peek, and for an ask that was open already. */
  isNew: boolean;
}

/** A gate, as its sessions and the adapters see it. */
export interface GateState extends Host {
  readonly native: NativeGate;
  readonly queue: Queue;
  canBlock: boolean;
  /** How many times its rules have been swapped. */
  reloads: number;
  /** Whether any of its rules scans results. It is undefined until a session has asked about the present rules. */
  scansResults: boolean | undefined;
  /** The sessions that were opened last, as an adapter opens its session again for every step. */
  readonly opened: Map<string, SessionSteps>;
}

/** The classifier is always asked about these, as they are no part of a history yet. */
const NEW_TEXTS = new Set(["Prompt", "Reply"]);

/** How often the checks are asked about one call, while what they read keeps changing. */
const MOST_ROUNDS = 3;

/** How many sessions a gate keeps open, and how long the principal and the id of each may be. */
const MOST_OPENED = 256;
const LONGEST_KEY = 2048;

/** The core denies every call of a principal with an empty id. */
const NOBODY: Principal = { id: "" };

export class SessionSteps {
  readonly gate: GateState;
  readonly id: string;
  readonly principal: Principal;
  readonly native: NativeSession;

  private constructor(gate: GateState, inner: NativeSession, id: string = inner.id()) {
    this.gate = gate;
    this.id = id;
    this.principal = frozen(JSON.parse(inner.principal()));
    this.native = inner;
  }

  /** With no id, it is the one session that the principal has outside any conversation. */
  static open(gate: GateState, id: string | undefined, principal: Principal | null | undefined): SessionSteps {
    if (id !== undefined && (!isText(id) || id === ""))
      throw new CedarGateError("a session's id must be text that is not empty, and has no lone surrogate");
    const { wire } = snapshot(principal ?? NOBODY);
    // A session holds no state of its own, so an equal one serves. JSON has no line break, so each key has one reading.
    const key = typeof wire === "string" ? `${wire}\n${id ?? ""}` : undefined;
    const known = key === undefined ? undefined : gate.opened.get(key);
    if (known) return known;
    const inner = translating(() => gate.native.session(id, wire));
    const session = new SessionSteps(gate, inner, id);
    if (gate.opened.size === MOST_OPENED) gate.opened.clear();
    if (key !== undefined && key.length <= LONGEST_KEY) gate.opened.set(key, session);
    return session;
  }

  *check<Args>(step: "Check" | "Peek", tool: string, args: Args): Steps<Decision<Args>> {
    const { copy, wire } = snapshot(args);
    return ((yield* this.#decide({ step, tool: nameOf(tool), args: wire }, copy)) as Admission<Args>).decision;
  }

  /** `check`, run at once. Generators are slow beside a decision, so it uses none unless the host has checks. */
  checkNow<Args>(step: "Check" | "Peek", tool: string, args: Args): Decision<Args> {
    if (this.gate.checks.size > 0) return runNow(this.check(step, tool, args));
    const { copy, wire } = snapshot(args);
    const request = { step, tool: nameOf(tool), args: wire };
    let decided: Decided;
    try {
      decided = this.#runNow(request);
    } catch (thrown) {
      decided = this.#undecided(request, thrown);
    }
    return (this.#admission(decided, copy) as Admission<Args>).decision;
  }

  admit(tool: string, args: unknown, circumstances: Circumstances): Steps<Admission> {
    const { copy, wire } = snapshot(args);
    return this.#decide({ step: "Admit", tool: nameOf(tool), args: wire, circumstances }, copy) as Steps<Admission>;
  }

  *ask(tool: string, args: unknown, circumstances: Circumstances): Steps<Decision | undefined> {
    const { copy, wire } = snapshot(args);
    const admission = yield* this.#decide({ step: "Ask", tool: nameOf(tool), args: wire, circumstances }, copy);
    return admission?.decision.verdict === "ask" ? admission.decision : undefined;
  }

  /** Whether any rule scans the tool's results. For a name that is not known, whether one scans any tool's. */
  scansResults(tool: string): boolean {
    this.gate.scansResults ??= this.native.scansResults("");
    return this.gate.scansResults && this.native.scansResults(tool);
  }

  /** `data` is plain data, as `readResult` gives it. It comes back as the very same value if nothing changes. */
  *finish<T>({ id }: Decision, ending: Ending, data: T): Steps<Recorded<T>> {
    return recorded(yield* this.#run({ step: "Finish", id, ending, result: wireOf(data) }), data);
  }

  *screen(message: Message): Steps<Recorded> {
    return recorded(yield* this.#run({ step: "Screen", message: nativeMessage(message) }), message.content);
  }

  *catchUp(messages: Message[], isComplete: boolean, screen: boolean): Steps<Recorded[]> {
    const all = yield* this.#run<Screened[]>({
      step: "CatchUp",
      messages: messages.map(nativeMessage),
      isComplete,
      screen,
    });
    return all.map((screened, index) => recorded(screened, messages[index]?.content));
  }

  /** A result has other forms than the data that is recorded, and `content` keeps none that a rule hides. */
  *record<T>(decision: Decision | string, result: T, failed: boolean): Steps<Recorded<T>> {
    const id = idOf(decision);
    const save = (data: unknown) => this.#run<Screened>({ step: "Record", id, result: wireOf(data), failed });
    const tool = typeof decision === "string" ? "" : decision.tool;
    return yield* this.screenResult(tool, result, function* (data) {
      return recorded(yield* save(data), data);
    });
  }

  /** Screens every form in which `result` may be shown. `step` records or screens the main one, its data. */
  *screenResult<T>(tool: string, result: T, step: (data: unknown) => Steps<Recorded>): Steps<Recorded<T>> {
    const { data, otherForms } = readResult(result, this.scansResults(tool) ? "all" : "data");
    const others =
      otherForms.length > 0 ? yield* this.screen({ kind: "Partial", tool, content: otherForms }) : undefined;
    const isHiding = others && others.content !== otherForms;
    const given = isHiding ? readResult(result, "decoded").data : data;
    const { content, withheld } = yield* step(given);
    if (others?.withheld && !withheld) return others as Recorded<T>;
    return { content: isHiding || !Object.is(content, given) ? (content as T) : result, withheld };
  }

  *recordText(step: "RecordPrompt" | "RecordReply", text: string): Steps<Recorded<string>> {
    return recorded(yield* this.#run({ step, text: wireOf(readResult(text, "data").data) }), text);
  }

  *answer(step: "Approve" | "Refuse", decision: Decision | string, by?: By | undefined): Steps<boolean> {
    return (yield* this.#run({ step, id: idOf(decision), by: personOf(by) })) === true;
  }

  *release(decision: Decision | string): Steps<void> {
    yield* this.#run({ step: "Release", id: idOf(decision) });
  }

  *adopt(history: Iterable<PastCall>): Steps<void> {
    const calls = Symbol.iterator in Object(history) ? [...history] : undefined;
    if (!calls?.every((call) => typeof call?.tool === "string" && "args" in call)) {
      throw new CedarGateError("`adopt` takes a list of `{ tool, args }`");
    }
    const [tools, args] = [calls.map(({ tool }) => tool), calls.map(({ args }) => snapshot(args).wire)];
    yield* this.#run({ step: "Adopt", tools, args });
  }

  *note(kind: string): Steps<void> {
    if (!isText(kind)) throw new CedarGateError("a note's kind must be text");
    yield* this.#run({ step: "Note", kind });
  }

  *pending(): Steps<Decision[]> {
    return (yield* this.#run<StoredAsk[]>({ step: "Pending" })).map(askFrom);
  }

  labels(): Steps<string[]> {
    return this.#run({ step: "Labels" });
  }

  *end(): Steps<void> {
    yield* this.#run({ step: "End" });
  }

  *child(principal: Principal | null | undefined): Steps<SessionSteps> {
    const { wire } = snapshot(principal ?? NOBODY);
    const inner = yield* nativeStep(
      this.gate,
      (inputs) => this.native.child(wire, inputs),
      (inputs) => this.native.childAsync(wire, inputs),
    );
    return new SessionSteps(this.gate, inner, this.id);
  }

  /** Whether a decision is about this very call. */
  isSameCall(decision: Decision, tool: string, args: unknown): boolean {
    const fields = JSON.stringify({ ...decision, args: null });
    return this.native.isSameCall(fields, snapshot(decision.args).wire, tool, snapshot(args).wire);
  }

  /** It never throws. Only the step `Ask` may come to no decision. */
  *#decide(request: CallRequest, copy: unknown): Steps<Admission | undefined> {
    let decided: Decided;
    try {
      const checks = this.gate.checks.size > 0 ? yield* this.#askChecks(request.tool, copy, request.args) : undefined;
      decided = yield* this.#run<Decided>(request, checks);
    } catch (thrown) {
      decided = this.#undecided(request, thrown);
    }
    return this.#admission(decided, copy);
  }

  #undecided({ step, tool }: CallRequest, thrown: unknown): Decided {
    const reason = `The call is denied because it could not be decided: ${messageOf(thrown)}.`;
    const { isMonitor } = this.gate;
    const fields: Fields = ["deny", isMonitor, "error", [], reason, randomUUID(), tool, [], [], []];
    return [fields, isMonitor ? null : native.NOT_RUN + reason, step !== "Peek"];
  }

  #admission([fields, stop, isNew, telemetry]: Decided, args: unknown): Admission | undefined {
    if (telemetry) this.gate.emit?.(telemetry);
    if (!fields) return undefined;
    const [verdict, allowed, code, rules, reason, id, tool, awaits, approvedBy, trial] = fields;
    const { id: session, principal } = this;
    const decision = {
      verdict,
      allowed,
      code,
      rules,
      reason,
      id,
      tool,
      args,
      session,
      principal,
      awaits,
      approvedBy,
      trial,
    };
    if (isNew) this.#show(decision);
    return { decision, stop, isNew };
  }

  /** The core takes no answer about a result that has changed since, so a check that meets one is asked again. */
  *#askChecks(name: string, args: unknown, wire: Wire): Steps<CheckAnswer[]> {
    const { checks, checkTimeout } = this.gate;
    const questions: [check: string, tool: string, Principal][] = JSON.parse(this.native.questions(name, wire));
    const readsResults = questions.some(([check]) => checks.get(check)?.reads.length);
    let shown = readsResults ? yield* this.#resultsForChecks(name, wire) : new Map<string, string>();
    for (let round = 1; shown; round++) {
      const answers: CheckAnswer[] = [];
      for (const [check, tool, principal] of questions) {
        const results = shown.get(check) ?? "{}";
        const call = { tool, args: snapshot(args).copy, session: this.id, principal };
        // A check that reads nothing may copy or send its call whole, so it finds no key that it did not ask for.
        Object.defineProperty(call, "results", { value: JSON.parse(results), enumerable: shown.has(check) });
        const said = yield* answerOf(checks.get(check)?.check, call as Call, checkTimeout);
        answers.push({ check, agent: principal.id, results, ...said });
      }
      if (!readsResults || round === MOST_ROUNDS) return answers;
      const present = yield* this.#resultsForChecks(name, wire);
      if (!present || answers.every(({ check, results }) => results === (present.get(check) ?? "{}"))) return answers;
      shown = present;
    }
    return [];
  }

  /** It is undefined if the store fails. The decision then meets that failure too, and logs it with the call. */
  *#resultsForChecks(tool: string, args: Wire): Steps<Map<string, string> | undefined> {
    try {
      return new Map(yield* this.#run<[string, string][]>({ step: "Results", tool, args }));
    } catch {
      return undefined;
    }
  }

  #show(decision: Decision): void {
    const { onDecision } = this.gate;
    if (!onDecision) return;
    const report = (thrown: unknown) => warn(`\`onDecision\` failed: ${messageOf(thrown)}`);
    try {
      const shown = onDecision(copyOfDecision(decision));
      if (isPromise(shown)) shown.then(undefined, report);
    } catch (thrown) {
      report(thrown);
    }
  }

  *#run<T>(request: Request, checks?: CheckAnswer[]): Steps<T> {
    if (!this.gate.canBlock) return this.#runNow(request, checks);
    return yield* perform<T>({
      now: () => this.#runNow(request, checks),
      later: () => this.#runLater(request, checks),
    });
  }

  #runNow<T>(request: Request, checks: CheckAnswer[] = []): T {
    const { gate } = this;
    const { classifying } = gate;
    const ask = classifying && ((query: Query) => runNow(classifying.answer(query, mayRecall(request))));
    try {
      const time = gate.time();
      const isPlain = time === undefined && checks.length === 0 && !ask;
      const json = isPlain ? runPlain(this.native, request) : undefined;
      return JSON.parse(json ?? this.native.run(request, { time, checks, waited: 0 }, ask));
    } catch (cause) {
      throw translated(cause);
    }
  }

  async #runLater<T>(request: Request, checks: CheckAnswer[] = []): Promise<T> {
    const { gate } = this;
    const { classifying, queue } = gate;
    const ask =
      classifying && ((query: Query) => void queue.uncounted(runAsync(classifying.answer(query, mayRecall(request)))));
    try {
      const start = (waited: number) => this.native.runAsync(request, { time: gate.time(), checks, waited }, ask);
      return JSON.parse(await queue.run(start));
    } catch (cause) {
      throw translated(cause);
    }
  }
}

/** Takes a step that needs no inputs through a native method of its own. It is undefined if the step has none. */
function runPlain(session: NativeSession, request: Request): string | undefined {
  if (request.step === "Check") return session.check(request.tool, request.args);
  if (request.step === "Finish") return session.finish(request.id, request.ending, request.result);
  if (request.step !== "Admit" && request.step !== "Ask") return undefined;
  const { step, tool, args } = request;
  const { answer, fault, callId, whyNoAsk, interrupts, leavesAsk, seesMessages } = request.circumstances;
  if (answer !== undefined || fault !== undefined) return undefined;
  return session.attempt(step === "Admit", tool, args, callId, whyNoAsk, interrupts, leavesAsk, seesMessages);
}

function mayRecall(request: Request): boolean {
  return request.step === "CatchUp" || (request.step === "Screen" && !NEW_TEXTS.has(request.message.kind));
}

function nameOf(tool: unknown): string {
  return isText(tool) ? tool : "";
}

function frozen(principal: Principal): Principal {
  Object.freeze(principal.roles);
  Object.freeze(principal.attributes);
  return Object.freeze(principal);
}

/** Calls the native module at once, or on another thread if it may wait. */
export function* nativeStep<T>(
  gate: GateState,
  run: (inputs: Inputs) => T,
  start: (inputs: Inputs) => Promise<T>,
): Steps<T> {
  const inputs = (waited: number) => ({ time: gate.time(), checks: [], waited });
  const [now, later] = [() => run(inputs(0)), () => gate.queue.run((waited) => start(inputs(waited)))];
  try {
    return gate.canBlock ? yield* perform({ now, later }) : now();
  } catch (cause) {
    throw translated(cause);
  }
}

/** An ask as the core writes it, which leaves out what is empty. */
export type StoredAsk = Decision & { approved_by?: Approver[] };

export function askFrom({ awaits = [], approved_by: approvedBy = [], trial = [], ...ask }: StoredAsk): Decision {
  return { ...ask, awaits, approvedBy, trial };
}

export function personOf(by: By | undefined): Approver | undefined {
  const [person] = Array.isArray(by) ? [] : approversIn(by);
  const { roles = [] } = Object(by);
  if (by !== undefined && !(person && Array.isArray(roles) && roles.every(isText))) {
    throw new CedarGateError("`by` must be text, or a principal with an `id` and a list of `roles`");
  }
  return person;
}

/** For a function of the host's, so that nothing that it does to a decision changes the call. */
export function copyOfDecision(decision: Decision): Decision {
  const { rules, awaits, approvedBy, trial } = decision;
  return { ...decision, ...structuredClone({ rules, awaits, approvedBy, trial }), args: snapshot(decision.args).copy };
}

function recorded<T>([withheld, changed, content, failure]: Screened, original: T): Recorded<T> {
  if (failure !== null) warn(`recording failed: ${failure}`);
  return { content: changed ? (content as T) : original, withheld };
}

function nativeMessage(message: Message): NativeMessage {
  const content = message.content === undefined ? undefined : wireOf(readResult(message.content, "data").data);
  if (message.kind === "Partial") return { kind: message.kind, content, tool: message.tool };
  if (message.kind !== "Call") return { kind: message.kind, content };
  const { kind, tool, args = null, callId, refused } = message;
  // A client may have written the history, so these may be of any type.
  return { kind, content, tool: String(tool), args: snapshot(args).wire, callId: textOrNone(callId), refused };
}

export function textOrNone(id: unknown): string | undefined {
  return isText(id) && id !== "" ? id : undefined;
}

export function idOf(decision: Decision | string): string {
  const id = typeof decision === "string" ? decision : decision?.id;
  if (!isText(id)) throw new CedarGateError("expected a decision, or its id");
  return id;
}
