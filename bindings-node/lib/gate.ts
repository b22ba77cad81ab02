/** Decides tool calls in the caller's own process. */

import { catalogOf } from "./catalog.js";
import { CedarGateError, messageOf, RuleError, translated, translating, warn } from "./errors.js";
import { type AdapterOptions, Guard, gateStates } from "./guard.js";
import { checkOptions, pathOf, textOf } from "./inputs.js";
import { type Building, type NativeGate, native, type Source } from "./native.js";
import { Operator } from "./operator.js";
import { type GateOptions, type Host, OPTIONS, readOptions } from "./options.js";
import { buildStep, Queue } from "./queue.js";
import { Session } from "./session.js";
import { type GateState, SessionSteps } from "./session-steps.js";
import { runAsync, runNow, type Steps } from "./steps.js";
import type { ToolNames } from "./tool-names.js";
import type { Diagnostic, Principal, Rules, Tools } from "./types.js";
import { Wrapper } from "./wrap.js";

export interface LoadOptions extends GateOptions {
  /** The tools as they are now. A schema that has changed where a rule reads it is refused. */
  tools?: Tools | undefined;
}

/** `Context` is the second argument of a tool's function. In the AI SDK that is the options of `execute`. */
// biome-ignore lint/suspicious/noExplicitAny: each framework has its own context, which the caller may annotate
export interface WrapOptions<Context = any> extends Omit<AdapterOptions<Context>, "hideTools"> {}

/** Enforces proven rules. `Names` are its tools' names, where the catalog's type gives them. */
export class Gate<Names extends string = string> extends Operator {
  readonly #state: GateState;
  #reloads: Promise<unknown> = Promise.resolve();

  private constructor(inner: NativeGate, host: Host) {
    if (host === undefined) throw new CedarGateError("build a gate with `Gate.fromRules` or `Gate.load`");
    const state = {
      ...host,
      native: inner,
      canBlock: inner.canBlock(),
      reloads: 0,
      queue: new Queue(),
      scansResults: undefined,
      opened: new Map(),
    };
    super(state);
    this.#state = state;
    gateStates.set(this, state);
    warnOfFindings(state);
    if (host.watches) watch(new WeakRef(state));
  }

  /** Drafts Cedar policies from sentences, proves them, and builds a gate. */
  static fromRules<const T extends Tools>(rules: Rules, tools: T, options: GateOptions = {}): Gate<ToolNames<T>> {
    return runNow(Gate.#fromRules(rules, tools, options));
  }

  /** Proves, and connects to the store, on another thread. */
  static fromRulesAsync<const T extends Tools>(
    rules: Rules,
    tools: T,
    options: GateOptions = {},
  ): Promise<Gate<ToolNames<T>>> {
    return runAsync(Gate.#fromRules(rules, tools, options));
  }

  /** Proves the draft in a folder, and builds a gate. */
  static load(folder: string | URL, options: LoadOptions = {}): Gate {
    return runNow(Gate.#load(folder, options));
  }

  /** Proves, and connects to the store, on another thread. */
  static loadAsync(folder: string | URL, options: LoadOptions = {}): Promise<Gate> {
    return runAsync(Gate.#load(folder, options));
  }

  /** The warnings about the rules. */
  get findings(): readonly Diagnostic[] {
    return JSON.parse(this.#state.native.findings());
  }

  /**
   * Swaps in other rules, other tools or both, and keeps all state. With neither, it reads its rules file or its
   * draft's folder again. After an error nothing has changed.
   */
  reload(rules?: Rules, tools?: Tools): void {
    runNow(this.#reload(rules, tools));
  }

  /** Proves on another thread. Reloads take effect in the order of their calls. */
  reloadAsync(rules?: Rules, tools?: Tools): Promise<void> {
    const reloaded = this.#reloads.then(() => runAsync(this.#reload(rules, tools)));
    this.#reloads = reloaded.catch(() => {});
    return reloaded;
  }

  /** Opens or resumes a conversation. With no principal, each of its calls is denied. */
  session(id: string, principal: Principal | null | undefined): Session<Names> {
    return new Session(SessionSteps.open(this.#state, id ?? "", principal));
  }

  /** Gated copies of tools. A call that is not allowed throws its reason, and the tool's function does not run. */
  wrap<T extends object>(tools: T, options: WrapOptions): T {
    checkOptions(options, ["principal", "session", "onAsk", "trusted"]);
    const wrapper = new Wrapper(new Guard(this, options, { seesMessages: false }));
    const gated = wrapper.wrap(tools);
    const catalog = catalogOf({ servers: Object.fromEntries(wrapper.schemas) });
    translating(() => this.#state.native.checkTools(catalog));
    return gated as T;
  }

  static *#fromRules(rules: Rules, tools: Tools, options: GateOptions): Steps<Gate> {
    checkOptions(options, OPTIONS);
    const [settings, host] = readOptions(options);
    const source = sourceOf(rules);
    if (host.watches && source.kind === "Text") {
      throw new CedarGateError("the rules are to be watched, and are given as text: give the `URL` of their file");
    }
    return yield* Gate.#build([source, catalogOf(tools), settings], host);
  }

  static *#load(folder: string | URL, options: LoadOptions): Steps<Gate> {
    checkOptions(options, ["tools", ...OPTIONS]);
    const [settings, host] = readOptions(options);
    const catalog = options.tools === undefined ? undefined : catalogOf(options.tools);
    return yield* Gate.#build([{ kind: "Folder", path: pathOf(folder) }, catalog, settings], host);
  }

  static *#build(building: Building, host: Host): Steps<Gate> {
    const inner = yield* buildStep(
      () => native.Gate.build(...building),
      () => native.Gate.buildAsync(...building),
    );
    return new Gate(inner, host);
  }

  *#reload(rules: Rules | undefined, tools: Tools | undefined): Steps<void> {
    const source = rules === undefined ? undefined : sourceOf(rules);
    const catalog = tools === undefined ? undefined : catalogOf(tools);
    yield* buildStep(
      () => this.#state.native.reload(source, catalog),
      () => this.#state.native.reloadAsync(source, catalog),
    );
    noteReload(this.#state);
  }
}

function sourceOf(rules: Rules): Source {
  return rules instanceof URL
    ? { kind: "File", path: pathOf(rules, RuleError) }
    : { kind: "Text", text: textOf(rules) };
}

function noteReload(state: GateState): void {
  state.reloads++;
  state.scansResults = undefined;
  state.canBlock = state.native.canBlock();
  warnOfFindings(state);
}

function warnOfFindings(state: GateState): void {
  for (const warning of state.native.warnings()) warn(warning);
}

/** The timer keeps neither the process nor the gate alive. */
function watch(watched: WeakRef<GateState>): void {
  const look = async () => {
    const state = watched.deref();
    if (!state) return;
    try {
      if (await state.native.reloadIfChanged()) noteReload(state);
    } catch (cause) {
      warn(messageOf(translated(cause)));
    }
    watch(watched);
  };
  setTimeout(look, native.WATCH_INTERVAL).unref();
}
