/** Decides tool calls in the caller's own process. */

import { catalogOf } from "./catalog.js";
import { CedarGateError, translating, warn } from "./errors.js";
import { type AdapterOptions, Guard, gateStates } from "./guard.js";
import { checkOptions, pathOf, textOf } from "./inputs.js";
import { type Building, type NativeGate, native } from "./native.js";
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
export class Gate<Names extends string = string> {
  readonly #state: GateState;
  /** Where the rules came from, if that is a file. */
  #file: URL | undefined;
  #reloads: Promise<unknown> = Promise.resolve();

  private constructor(inner: NativeGate, host: Host) {
    if (host === undefined) throw new CedarGateError("build a gate with `Gate.fromRules` or `Gate.load`");
    this.#state = { ...host, native: inner, canBlock: inner.canBlock(), reloads: 0, queue: new Queue() };
    gateStates.set(this, this.#state);
    this.#warn();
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
    const gate = yield* Gate.#build([textOf(rules), false, catalogOf(tools), settings], host);
    gate.#file = fileOf(rules);
    return gate;
  }

  static *#load(folder: string | URL, options: LoadOptions): Steps<Gate> {
    checkOptions(options, ["tools", ...OPTIONS]);
    const [settings, host] = readOptions(options);
    const catalog = options.tools === undefined ? undefined : catalogOf(options.tools);
    return yield* Gate.#build([pathOf(folder), true, catalog, settings], host);
  }

  static *#build(building: Building, host: Host): Steps<Gate> {
    const inner = yield* buildStep(
      () => native.Gate.build(...building),
      () => native.Gate.buildAsync(...building),
    );
    return new Gate(inner, host);
  }

  *#reload(given: Rules | undefined, tools: Tools | undefined): Steps<void> {
    const rules = given === undefined && tools === undefined ? this.#file : given;
    const text = rules === undefined ? undefined : textOf(rules);
    const catalog = tools === undefined ? undefined : catalogOf(tools);
    yield* buildStep(
      () => this.#state.native.reload(text, catalog),
      () => this.#state.native.reloadAsync(text, catalog),
    );
    this.#state.reloads++;
    this.#state.canBlock = this.#state.native.canBlock();
    // The file stays the gate's source through a reload from text, as a draft's folder does.
    this.#file = fileOf(rules) ?? this.#file;
    this.#warn();
  }

  #warn(): void {
    for (const warning of this.#state.native.warnings()) warn(warning);
  }
}

function fileOf(rules: Rules | undefined): URL | undefined {
  return rules instanceof URL ? new URL(rules) : undefined;
}
