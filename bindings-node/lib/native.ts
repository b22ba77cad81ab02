/** Loads the native module, whose source is in `../src`. Results typed `string` are JSON unless they say otherwise. */

import type { Approver } from "./types.js";
import { installed, installedAddon, turbopackAddon } from "./unbundled.js";

/** A value on its way to the core. `src/wire.rs` reads it. */
export type Wire = string | { json: string; nulls: (string | null)[] } | { past: "depth" | "size" } | { fault: string };

/** Unix seconds, or why the clock failed. */
export type Time = number | string;

export interface Settings {
  store: string | undefined;
  namespace: string | undefined;
  mode: string | undefined;
  idleTimeout: number | undefined;
  log: string | undefined;
  logContent: boolean;
  key: Uint8Array | undefined;
  hasClock: boolean;
  checks: [name: string, reads: readonly string[]][];
  hasClassifier: boolean;
  signatures: string | undefined;
  lazy: boolean;
  telemetry: boolean;
}

/** A text that a step waits to have classified. Only its first answer counts; text says why the classifier failed. */
export interface Query {
  question(): string;
  answer(given: string[] | string): void;
}

type Ask = ((query: Query) => void) | undefined;

/** What a check said about one agent. `passed` is text where it failed. */
export interface CheckAnswer {
  check: string;
  agent: string;
  passed: boolean | string;
  reason?: string | undefined;
  /** The JSON of the earlier results that it was shown. */
  results: string;
}

/** What JavaScript found out before a step, since the step may run on another thread. */
export interface Inputs {
  time: Time | undefined;
  /** In the order of the session's `questions`. */
  checks: CheckAnswer[];
  /** Milliseconds that the step has spent in the gate's queue. */
  waited: number;
}

/** The core's `Attempt`, apart from the tool and the arguments. */
export interface Circumstances {
  callId?: string | undefined;
  answer?: { approved: boolean; by: Approver[]; ask?: string | undefined; turn?: number | undefined } | undefined;
  /** Why nobody can be asked, if that is so. */
  whyNoAsk?: string | undefined;
  interrupts?: boolean;
  /** Whether an ask stops the call, and stays pending for an operator. */
  leavesAsk?: boolean;
  fault?: string | undefined;
  seesMessages: boolean;
}

export interface NativeMessage {
  kind: string;
  content: Wire | undefined;
  tool?: string | undefined;
  args?: Wire | undefined;
  callId?: string | undefined;
  refused?: boolean | undefined;
}

export type Ending = "Returned" | "Failed" | "Paused" | "NeverRan";

/** A step that decides a call. */
export type CallRequest =
  | { step: "Check" | "Peek"; tool: string; args: Wire }
  | { step: "Admit" | "Ask"; tool: string; args: Wire; circumstances: Circumstances };

/** One step of a session. */
export type Request =
  | CallRequest
  | { step: "Results"; tool: string; args: Wire }
  | { step: "Finish"; id: string; ending: Ending; result: Wire }
  | { step: "Screen"; message: NativeMessage }
  | { step: "CatchUp"; messages: NativeMessage[]; isComplete: boolean; screen: boolean }
  | { step: "Record"; id: string; result: Wire; failed: boolean }
  | { step: "RecordPrompt" | "RecordReply"; text: Wire }
  | { step: "Approve" | "Refuse"; id: string; by: Approver | undefined }
  | { step: "Release"; id: string }
  | { step: "Adopt"; tools: string[]; args: Wire[] }
  | { step: "Note"; kind: string }
  | { step: "Pending" | "Labels" | "End" };

/** One of an operator's steps. */
export type Operation =
  | { step: "Pending" | "Suspensions" }
  | { step: "Approve" | "Refuse"; id: string; by: Approver | undefined }
  | ({ step: "Suspend" | "Resume" } & Record<"agent" | "session" | "by" | "reason", string | undefined>);

/** Rules as text, a rules file, or a draft's folder. */
export type Source = { kind: "Text"; text: string } | { kind: "File" | "Folder"; path: string };

export type Building = [source: Source, tools: NativeCatalog | undefined, settings: Settings];

export interface NativeCatalog {
  add(server: string | undefined, tools: Wire): void;
  addFile(server: string | undefined, path: string): void;
}

export interface NativeDraft {
  save(folder: string): void;
  /** Cedar text. */
  policies(): string;
  rules(): string;
  findings(): string;
  prove(folder: string | undefined): string;
  proveAsync(folder: string | undefined): Promise<string>;
}

export interface NativeGate {
  checkTools(tools: NativeCatalog): void;
  findings(): string;
  warnings(): string[];
  reload(rules: Source | undefined, tools: NativeCatalog | undefined): void;
  reloadAsync(rules: Source | undefined, tools: NativeCatalog | undefined): Promise<void>;
  reloadIfChanged(): Promise<boolean>;
  operate(operation: Operation, inputs: Inputs): string;
  operateAsync(operation: Operation, inputs: Inputs): Promise<string>;
  canBlock(): boolean;
  /** With no id, it is the one session of that principal. */
  session(id: string | undefined, principal: Wire): NativeSession;
}

export interface NativeSession {
  /** Plain text. */
  id(): string;
  principal(): string;
  canEverCall(tool: string): boolean;
  scansResults(tool: string): boolean;
  questions(tool: string, args: Wire): string;
  isSameCall(decision: string, decidedArgs: Wire, tool: string, args: Wire): boolean;
  run(request: Request, inputs: Inputs, ask: Ask): string;
  runAsync(request: Request, inputs: Inputs, ask: Ask): Promise<string>;
  /** These three are steps of `run` with no inputs, and with no object to read. */
  check(tool: string, args: Wire): string;
  attempt(
    admits: boolean,
    tool: string,
    args: Wire,
    callId: string | undefined,
    whyNoAsk: string | undefined,
    interrupts: boolean | undefined,
    leavesAsk: boolean | undefined,
    seesMessages: boolean,
  ): string;
  finish(id: string, ending: Ending, result: Wire): string;
  child(principal: Wire, inputs: Inputs): NativeSession;
  childAsync(principal: Wire, inputs: Inputs): Promise<NativeSession>;
}

export interface NativeHooks {
  describe(): string;
  answer(event: string): Promise<string>;
}

export interface NativeTranslator {
  /** Plain text. */
  prompt(): string | null;
  answer(text: string): void;
  skipRest(): void;
  finish(): string;
}

interface Addon {
  STARTER_RULES: string;
  NOT_RUN: string;
  TELEMETRY_SCOPE: string;
  WATCH_INTERVAL: number;
  ClaudeHooks: new (project: string, rules: string | undefined, settings: Settings) => NativeHooks;
  NESTING: number;
  VALUE_BYTES: number;
  Catalog: new () => NativeCatalog;
  Draft: {
    fromRules(rules: string, catalog: NativeCatalog, signatures: string | undefined): NativeDraft;
    load(folder: string): NativeDraft;
  };
  Gate: {
    build(...building: Building): NativeGate;
    buildAsync(...building: Building): Promise<NativeGate>;
  };
  Translator: new (prose: string, catalog: NativeCatalog, repairs: number | undefined) => NativeTranslator;
  /** The file's text. */
  readRules(path: string): string;
  runCommand(args: string[]): number;
}

const { version } = require("../../package.json");

const ADVICE =
  "Keep it out of the bundle, and deploy it in node_modules: in Next.js set `serverExternalPackages: " +
  '["cedargate"]`, with esbuild pass `--external:cedargate`, and in webpack or Rollup list it as external.';

/** No bundle can hold a native module, so it is either beside the bundle or in the installed package. */
function load(): Addon {
  const near = installed<Addon>("./cedargate.node") ?? turbopackAddon<Addon>(version);
  if (near) return near;
  const found = installedAddon();
  if (!found) throw new Error(`cedargate has been bundled, and cannot reach its native module. ${ADVICE}`);
  if (found.version !== version) {
    throw new Error(`cedargate ${version} has been bundled, and version ${found.version} is installed. ${ADVICE}`);
  }
  return found.addon as Addon;
}

export const native: Addon = load();
