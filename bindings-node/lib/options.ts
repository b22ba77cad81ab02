/** A gate's options, checked and split between the native module and JavaScript. */

import { type Check, isCheck, type ReadingCheck } from "./checks.js";
import { type Classifier, Classifying } from "./classifier.js";
import { CedarGateError, messageOf } from "./errors.js";
import { isText, pathOf } from "./inputs.js";
import type { Settings, Time } from "./native.js";
import { emitter, type Telemetry } from "./telemetry.js";
import type { Decision } from "./types.js";
import { isPlainObject } from "./values.js";

/** How a gate works. */
export interface GateOptions {
  /**
   * Where sessions are kept: `memory`, `sqlite:PATH` or `postgresql://…`. Rules with a sliding window or `Labels follow`
   * need it. For other rules the default is `memory`.
   */
  store?: string | undefined;
  /** Gates on one store share sessions and windows only within one namespace. */
  namespace?: string | undefined;
  /** In `monitor` mode every call is allowed, and has the verdict that the rules give it. */
  mode?: "enforce" | "monitor" | undefined;
  /** Milliseconds after which an idle session is forgotten, with its labels and counts. By default those stay. */
  idleTimeout?: number | undefined;
  /** A JSON Lines file that gets every event and verdict. A call that cannot be logged is denied. */
  log?: string | URL | undefined;
  /** Logs arguments, results and messages themselves, beside their digests. */
  logContent?: boolean | undefined;
  /** A secret of at least 16 bytes that authenticates the log and what a database holds. */
  key?: string | Uint8Array | undefined;
  /** Gives the time in milliseconds, as `Date.now` does. A call is denied if it fails. */
  clock?: (() => number) | undefined;
  /** The checks that rules name. Only the async methods wait for one that gives a promise. */
  checks?: Readonly<Record<string, Check | ReadingCheck>> | undefined;
  /** Milliseconds for which a check's promise is awaited. The default is 30 seconds. */
  checkTimeout?: number | undefined;
  /** Answers `is classified as`. If it fails, the test is unknown. Only the async methods wait for a promise. */
  classifier?: Classifier | undefined;
  /** Milliseconds for which the classifier's promise is awaited. The default is 30 seconds. */
  classifierTimeout?: number | undefined;
  /** A `.yar` file of your own signatures, or a folder of them. A draft's folder holds its own. */
  signatures?: string | URL | undefined;
  /** Is shown the decision of every check. It cannot change one. */
  onDecision?: ((decision: Decision) => unknown) | undefined;
  /** Reloads the rules when their file or their draft changes. After an error it warns, and the old rules stay. */
  watch?: boolean | undefined;
  /** Opens the store and the log at the first step, and not when the gate is built. During `next build` that is the default. */
  lazy?: boolean | undefined;
  /** Gives a span and counts for every decision to the OpenTelemetry SDK that the program has set up. */
  telemetry?: boolean | undefined;
}

/** The options that stay in JavaScript. */
export interface Host {
  readonly isMonitor: boolean;
  readonly checks: ReadonlyMap<string, ReadingCheck>;
  readonly checkTimeout: number;
  /** @internal */
  readonly classifying: Classifying | undefined;
  readonly onDecision: GateOptions["onDecision"];
  readonly watches: boolean;
  /** @internal */
  readonly emit: ((told: Telemetry) => void) | undefined;
  time(): Time | undefined;
}

type Kind = [description: string, fits: (value: unknown) => boolean];

const TEXT: Kind = ["text", isText];
const PATH: Kind = ["a path or a `file:` URL", (value) => isText(value) || value instanceof URL];
const FLAG: Kind = ["true or false", (value) => typeof value === "boolean"];
const FUNCTION: Kind = ["a function", (value) => typeof value === "function"];
/** A longer timer would fire at once. */
const TIMEOUT: Kind = [
  "from 1 to 2,147,483,647 milliseconds",
  (value) => typeof value === "number" && value >= 1 && value < 2 ** 31,
];

const KINDS: Record<keyof GateOptions, Kind> = {
  store: TEXT,
  namespace: TEXT,
  mode: TEXT,
  idleTimeout: ["a number of milliseconds", Number.isFinite],
  log: PATH,
  logContent: FLAG,
  key: ["text or bytes", (value) => isText(value) || value instanceof Uint8Array],
  clock: FUNCTION,
  checks: [
    "an object of functions, or of `{ reads, check }`",
    (value) => isPlainObject(value) && Object.values(value).every(isCheck),
  ],
  checkTimeout: TIMEOUT,
  classifier: FUNCTION,
  classifierTimeout: TIMEOUT,
  signatures: PATH,
  onDecision: FUNCTION,
  watch: FLAG,
  lazy: FLAG,
  telemetry: FLAG,
};

export const OPTIONS = Object.keys(KINDS) as (keyof GateOptions)[];

export function readOptions(options: GateOptions): [Settings, Host] {
  for (const name of OPTIONS) {
    const [description, fits] = KINDS[name];
    if (options[name] !== undefined && !fits(options[name])) {
      throw new CedarGateError(`\`${name}\` must be ${description}`);
    }
  }
  const { store, namespace, mode, idleTimeout, log, logContent = false, key, clock, onDecision } = options;
  const { classifier, classifierTimeout = 30_000, checkTimeout = 30_000, signatures } = options;
  // Next.js imports each route to build it, on a machine that should not reach the database.
  const { lazy = process.env.NEXT_PHASE === "phase-production-build", watch = false, telemetry = false } = options;
  const classifying = classifier && new Classifying(classifier, classifierTimeout);
  const checks = new Map<string, ReadingCheck>();
  for (const [name, given] of Object.entries(options.checks ?? {})) {
    const isPlain = typeof given === "function";
    checks.set(
      name,
      isPlain ? { reads: [], check: given } : { reads: [...given.reads], check: given.check.bind(given) },
    );
  }
  const settings: Settings = {
    store,
    namespace,
    mode,
    idleTimeout,
    log: log === undefined ? undefined : pathOf(log),
    logContent,
    key: typeof key === "string" ? Buffer.from(key) : key,
    hasClock: clock !== undefined,
    checks: [...checks].map(([name, { reads }]) => [name, reads]),
    hasClassifier: classifier !== undefined,
    signatures: signatures === undefined ? undefined : pathOf(signatures),
    lazy,
    telemetry,
  };
  const time = () => clock && timeOf(clock);
  const [isMonitor, emit] = [mode === "monitor", telemetry ? emitter() : undefined];
  return [settings, { isMonitor, checks, checkTimeout, classifying, onDecision, watches: watch, emit, time }];
}

function timeOf(clock: () => number): Time {
  try {
    const milliseconds = clock();
    return Number.isFinite(milliseconds) ? milliseconds / 1000 : "it did not give a finite number of milliseconds";
  } catch (thrown) {
    return messageOf(thrown);
  }
}
