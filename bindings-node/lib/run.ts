/** One run of one agent. The core decides; this keeps the context, calls the host's functions and throws. */

import { answerOfOnAsk, answerOfResume, approversIn } from "./approvers.js";
import { type CedarGateError, denial, isDenial, messageOf, warn } from "./errors.js";
import type { Message } from "./messages.js";
import type { Circumstances } from "./native.js";
import { readResult, wireOf } from "./results.js";
import { type Caller, type ControlFlow, RunningCall, runningCalls } from "./running-call.js";
import { type StandardSchema, settledArguments } from "./schemas.js";
import { type Admission, copyOfDecision, type GateState, SessionSteps, textOrNone } from "./session-steps.js";
import { host, runAsync, type Steps } from "./steps.js";
import type { Decision, Diagnostic, Recorded } from "./types.js";

/** A call, with its arguments as the body will get them. */
export interface Attempt {
  tool: string;
  args: unknown;
  /** The framework's id for the call, which ties an ask to it. */
  callId?: string | undefined;
  /** The framework's tool, whose schema is compared with the proven one. */
  definition?: object | undefined;
  /** The tool's schema, if the tool may parse its arguments again. */
  parser?: StandardSchema | undefined;
  /** Why the call cannot be put to the rules. It is then denied. */
  fault?: string | undefined;
  /** Advice that follows the denial if the catalog lacks the tool. */
  wayOut?: string | undefined;
  /** What a person answered when the framework paused for this call. */
  answer?: boolean | undefined;
  /** Who gave `answer`, as the host names them. */
  by?: unknown;
  /** Which of the call's pauses `answer` is to, in a framework that keeps its answers. */
  turn?: number | undefined;
  /** The ask that `answer` is to, if the pause carried its id. */
  askId?: string | undefined;
  /** For a framework that pauses by throwing, and later starts the call again: this then gives that turn's answer. */
  interrupt?: ((ask: Decision, turn: number) => unknown) | undefined;
  /** For a host in which an ask stays pending when its call ends: this gets the ask, and throws. */
  pause?: ((ask: Decision) => never) | undefined;
  controlFlow?: ControlFlow | undefined;
  signal?: AbortSignal | undefined;
}

export interface History {
  /** It is read before the run's first step, to adopt its calls and close the asks that were refused. */
  history?: (() => Message[] | PromiseLike<Message[]>) | undefined;
  /** Set where the framework itself keeps the history, tool calls included, so that no client can have sent it. */
  isHistoryComplete?: boolean | undefined;
}

interface Settings extends History {
  onAsk: ((decision: Decision) => unknown) | "wait" | undefined;
  isInsideTool: boolean;
  endsWithRun?: boolean;
  isBrief?: boolean | undefined;
}

/** What a run needs of the guard that opened it. */
interface Owner {
  readonly gate: GateState;
  readonly seesMessages: boolean;
  readonly options: { hideTools?: boolean | undefined; trusted?: readonly string[] | undefined };
  inspect(name: string, tool: object): void;
}

/** What an approval shows a person, in a framework that carries data with a pause. */
export function payloadOf({ id, tool, args, reason, rules, awaits, approvedBy }: Decision): object {
  return { ask: id, tool, args, reason, rules, ...(awaits.length > 0 && { awaits, approvedBy }) };
}

export class Run implements Caller {
  /** The session's id. */
  readonly id: string;
  readonly guard: Owner;
  readonly gate: GateState;
  /** Whether it runs inside a tool, and so speaks to a model. An agent that is handed over to speaks to the user. */
  readonly isInsideTool: boolean;
  /** Whether it has no conversation id, so that its session is its own. */
  readonly endsWithRun: boolean;
  /** Whether its session ends with this run, or with one above it. */
  readonly isBrief: boolean;
  readonly #settings: Settings;
  #session: SessionSteps | (() => Steps<SessionSteps>);
  #history: History["history"];
  #hasEnded = false;
  /** What stands for each message that this run has screened, as the model is sent them with every step. */
  readonly #screened = new Map<string, Recorded | undefined>();

  constructor(guard: Owner, id: string, session: SessionSteps | (() => Steps<SessionSteps>), settings: Settings) {
    this.id = id;
    this.guard = guard;
    this.gate = guard.gate;
    this.isInsideTool = settings.isInsideTool;
    this.endsWithRun = settings.endsWithRun ?? false;
    this.isBrief = settings.isBrief ?? this.endsWithRun;
    this.#settings = settings;
    this.#session = session;
    this.#history = settings.history;
  }

  /** The session, once it has adopted the history. Until that works this throws, as labels would be lost. */
  *session(): Steps<SessionSteps> {
    if (this.#history) yield* this.#catchUp(yield* host(this.#history), false);
    return this.#ready ?? (yield* this.#opened());
  }

  trusts(name: string | undefined): boolean {
    return name !== undefined && this.guard.options.trusted?.includes(name) === true;
  }

  /** Decides a call that is about to run, and reserves its share. If it may not run, this throws the reason. */
  *admit(attempt: Attempt): Steps<RunningCall> {
    const { tool, signal, controlFlow } = attempt;
    const { session, args, circumstances } = yield* this.#prepare(attempt);
    const outer = runningCalls().find(({ gate }) => gate === this.gate);
    const inner = circumstances.fault === undefined && outer?.secondLayer(this, session, tool, args);
    if (inner) return inner;

    const { onAsk } = this.#settings;
    const interrupt = onAsk ? undefined : attempt.interrupt;
    const canAsk = onAsk || interrupt || attempt.pause;
    const whyNoAsk = onAsk === "wait" && this.isBrief ? CANNOT_WAIT : canAsk ? undefined : NO_ONE;
    circumstances.interrupts = Boolean(interrupt);
    circumstances.whyNoAsk = whyNoAsk;
    let admission = yield* session.admit(tool, args, circumstances);
    // An interrupt throws once it has no more answers, and any other way to ask has one turn.
    for (let turn = (attempt.turn ?? 0) + 1; !admission.decision.allowed && admission.stop === null; turn++) {
      attempt.pause?.(admission.decision);
      const answer = yield* this.#answerTo(session, admission, interrupt, turn);
      admission = yield* session.admit(tool, args, {
        ...circumstances,
        answer,
        whyNoAsk: interrupt ? undefined : NO_ONE,
      });
    }
    const { decision, stop } = admission;
    const advice = decision.code === "unknown_tool" && attempt.wayOut;
    if (!decision.allowed) throw denial(decision, advice ? `${stop} ${advice}` : String(stop));

    // Arguments that could not be read have no copy, and only monitor mode lets them by.
    const call = new RunningCall(this, session, decision, { name: tool, args: decision.args ?? args, controlFlow });
    if (!signal?.aborted) return call;
    yield* call.release();
    throw signal.reason;
  }

  /** The same, for an adapter that answers a denial with a value. Only a pause or an abort is thrown. */
  tryAdmit(attempt: Attempt): Promise<RunningCall | CedarGateError> {
    return runAsync(orDenial(this.admit(attempt)));
  }

  /** The next round of a call that is still running, if this attempt is that very call. It takes no second share. */
  *carryOn(decision: Decision, attempt: Attempt): Steps<RunningCall | undefined> {
    const { session, args, circumstances } = yield* this.#prepare(attempt);
    if (circumstances.fault !== undefined || !session.isSameCall(decision, attempt.tool, args)) return undefined;
    // A client decides when a round comes, so a suspension must stop it.
    const { code } = yield* session.check("Peek", attempt.tool, args);
    if (code === "suspended" || code === "error") return undefined;
    return new RunningCall(this, session, decision, { name: attempt.tool, args, controlFlow: attempt.controlFlow });
  }

  /** A call that was admitted earlier, perhaps in another process, so that it can be finished. */
  async reopen({ id, tool }: Pick<Decision, "id" | "tool">): Promise<RunningCall> {
    const session = await runAsync(this.#opened());
    const fields = { verdict: "allow", allowed: true, code: "permitted", rules: [], reason: "", args: {} } as const;
    const decision = {
      ...fields,
      id,
      tool,
      session: session.id,
      principal: session.principal,
      awaits: [],
      approvedBy: [],
      trial: [],
    };
    return new RunningCall(this, session, decision, { name: tool, args: decision.args });
  }

  /** Judges a call that other code answered, as a cache does. No body ran, so it labels and proves nothing. */
  async answered<T>(attempt: Attempt, result: T): Promise<Recorded<T>> {
    warn(`a middleware or a callback answered for \`${attempt.tool}\`, so the call could only be judged afterwards`);
    const call = await this.tryAdmit(attempt);
    return call instanceof Error ? { content: call.message, withheld: true } : runAsync(call.finish(result, true));
  }

  /** For a framework that wants to know beforehand whether to pause: the open ask, if the call needs one. */
  ask(attempt: Attempt): Promise<Decision | undefined> {
    return runAsync(this.#ask(attempt));
  }

  /** Adopts a history, closes refused asks, records new prompts and screens the rest. If it fails the run must stop. */
  catchUp(messages: Message[]): Promise<Recorded[]> {
    return runAsync(this.#catchUp(messages, true));
  }

  /** What stands for one message. It fails only for a prompt or a message of the history, and the run must then stop. */
  screen(message: Message): Promise<Recorded> {
    return runAsync(this.#screen(message));
  }

  /** The same, where that is known without a step. */
  recall(message: Message): Recorded | undefined {
    if (!this.#concerns(message)) return unchanged(message);
    if (message.kind === "Call" && this.#ready?.scansResults(String(message.tool)) === false) return unchanged(message);
    const key = keyOf(message.kind, message, message.content);
    return key !== undefined && this.#screened.has(key) ? (this.#screened.get(key) ?? unchanged(message)) : undefined;
  }

  /** What goes to the model in the place of the user's words. */
  async prompt(content: string): Promise<string> {
    return (await this.screen({ kind: "Prompt", content })).content as string;
  }

  /** What goes to the user in the place of the model's words. */
  async reply(content: string): Promise<string> {
    return (await this.screen({ kind: "Reply", content })).content as string;
  }

  /** The tools to offer the model. */
  async offered<T>(tools: readonly T[], nameOf: (tool: T) => string | undefined): Promise<T[]> {
    const session = this.#ready ?? (await runAsync(this.session()).catch(() => undefined));
    if (!this.guard.options.hideTools) return [...tools];
    const isOffered = (name: string | undefined) => name === undefined || session?.native.canEverCall(name) !== false;
    return tools.filter((tool) => isOffered(nameOf(tool)));
  }

  /** Forgets the session, if it was this run's alone. */
  async end(): Promise<void> {
    if (!this.endsWithRun || this.#hasEnded) return;
    this.#hasEnded = true;
    await runAsync((this.#session as SessionSteps).end()).catch((thrown) => warn(messageOf(thrown)));
  }

  /** The session, if it is open and has no history left to adopt. */
  get #ready(): SessionSteps | undefined {
    return !this.#history && this.#session instanceof SessionSteps ? this.#session : undefined;
  }

  *#ask(attempt: Attempt): Steps<Decision | undefined> {
    if (this.#settings.onAsk || this.gate.isMonitor) return undefined;
    const { session, args, circumstances } = yield* this.#prepare(attempt);
    return circumstances.fault === undefined ? yield* session.ask(attempt.tool, args, circumstances) : undefined;
  }

  *#screen(message: Message): Steps<Recorded> {
    const known = this.recall(message);
    if (known) return known;
    let session: SessionSteps;
    try {
      session = this.#ready ?? (yield* this.session());
    } catch (thrown) {
      // A reply is recorded even if the history cannot be adopted, and nothing stops a run in monitor mode.
      if (!this.gate.isMonitor && message.kind !== "Reply") throw thrown;
      session = yield* this.#opened();
    }
    return this.#remember(message, yield* session.screen(message));
  }

  *#opened(): Steps<SessionSteps> {
    if (!(this.#session instanceof SessionSteps)) this.#session = yield* this.#session();
    return this.#session;
  }

  /** A sub-agent's prompt is a model's and not the user's, and its reply is recorded as a tool's result. */
  #concerns({ kind, content }: Message): boolean {
    return !(this.isInsideTool || content === "") || !/Prompt|Reply/.test(kind);
  }

  *#catchUp(messages: Message[], screen: boolean): Steps<Recorded[]> {
    const session = yield* this.#opened();
    const own = messages.filter((message) => this.#concerns(message));
    const all = yield* session.catchUp(own, this.#settings.isHistoryComplete ?? false, screen);
    this.#history = undefined;
    if (!screen) return [];
    const byMessage = new Map(own.map((message, index) => [message, this.#remember(message, all[index] as Recorded)]));
    return messages.map((message) => byMessage.get(message) ?? unchanged(message));
  }

  /** Notes both the original and the screened form of a message, as either may come back in the history. */
  #remember(message: Message, recorded: Recorded): Recorded {
    const kind = message.kind === "Prompt" || message.kind === "Reply" ? `Earlier${message.kind}` : message.kind;
    const note = (content: unknown, standIn: Recorded | undefined) => {
      const key = keyOf(kind, message, content);
      if (key !== undefined) this.#screened.set(key, standIn);
    };
    if (recorded.content !== message.content) note(message.content, recorded);
    note(recorded.content, undefined);
    return recorded;
  }

  /** Whatever fails here becomes the attempt's fault, for which the core denies the call and logs it. */
  *#prepare(attempt: Attempt): Steps<{ session: SessionSteps; args: unknown; circumstances: Circumstances }> {
    const { tool, definition, parser, answer: approved, askId, by, turn } = attempt;
    let { args, fault } = attempt;
    try {
      if (this.#hasEnded) throw new Error("its run has ended");
      if (definition) this.guard.inspect(tool, definition);
      if (!this.#ready) yield* this.session();
      if (parser) {
        const settled = yield* settledArguments(parser, args);
        if (!this.gate.isMonitor) args = settled;
      }
    } catch (thrown) {
      fault = (Object(thrown).diagnostics as Diagnostic[] | undefined)?.[0]?.message ?? messageOf(thrown);
      warn(`a call to \`${tool}\` could not be decided: ${fault}`);
    }
    const answer = approved === undefined ? undefined : { approved, by: approversIn(by), ask: textOrNone(askId), turn };
    const circumstances: Circumstances = {
      callId: textOrNone(attempt.callId),
      answer,
      whyNoAsk: undefined,
      interrupts: false,
      leavesAsk: this.#settings.onAsk === "wait" && !this.isBrief,
      fault,
      seesMessages: this.guard.seesMessages,
    };
    return { session: this.#ready ?? (yield* this.#opened()), args, circumstances };
  }

  *#answerTo(
    session: SessionSteps,
    { decision, isNew }: Admission,
    interrupt: Attempt["interrupt"],
    turn: number,
  ): Steps<Circumstances["answer"]> {
    if (interrupt) {
      // This throws to pause. An answer that is there before its ask is from an earlier one, and approves nothing.
      const answer = answerOfResume(interrupt(decision, turn));
      if (answer.approved && isNew) yield* session.answer("Refuse", decision);
      return { ...answer, ask: decision.id, turn };
    }
    try {
      const { onAsk } = this.#settings;
      const said = yield* host(() => typeof onAsk === "function" && onAsk(copyOfDecision(decision)));
      return { ...answerOfOnAsk(said), ask: decision.id };
    } catch (thrown) {
      warn(`\`onAsk\` failed, so the call is refused: ${messageOf(thrown)}`);
      return { approved: false, by: [], ask: decision.id };
    }
  }
}

const CANNOT_WAIT = "It cannot wait for an answer, as its session ends with this run: the host must give `session`.";
const NO_ONE = "No one can be asked here.";

function* orDenial<T>(steps: Steps<T>): Steps<T | CedarGateError> {
  try {
    return yield* steps;
  } catch (thrown) {
    if (isDenial(thrown)) return thrown;
    throw thrown;
  }
}

function unchanged({ content }: Message): Recorded {
  return { content, withheld: false };
}

/** Only the messages of a history have a key, since every new one must be recorded. */
function keyOf(kind: string, message: Message, content: unknown): string | undefined {
  if (kind !== "Call" && !kind.startsWith("Earlier")) return undefined;
  const { data } = readResult(content, "data");
  const wire = wireOf(data);
  return typeof wire === "string" ? `${kind} ${"tool" in message ? message.tool : ""}\n${wire}` : undefined;
}
