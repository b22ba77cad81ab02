/** The error classes, and the way from the core's errors to them. */

import type { Decision, Diagnostic } from "./types.js";

interface Details {
  diagnostics?: readonly Diagnostic[];
  help?: string;
  decision?: Decision;
  cause?: unknown;
}

/** Anything that cedargate refuses. */
export class CedarGateError extends Error {
  /** Each thing that is wrong, in file order. */
  readonly diagnostics: readonly Diagnostic[];
  /** The gate's answer, where a wrapped tool throws because its call was not allowed. */
  declare readonly decision?: Decision;

  constructor(message: string, { diagnostics, help, decision, ...options }: Details = {}) {
    super(help === undefined ? message : `${message}\n  help: ${help}`, options);
    this.diagnostics = diagnostics ?? [
      { severity: "error", message, help: help ?? null, line: null, column: null, rules: [] },
    ];
    if (decision) this.decision = decision;
  }
}

/** The sentences are refused. */
export class RuleError extends CedarGateError {}

/** The tool definitions are refused. */
export class CatalogError extends CedarGateError {}

/** A draft cannot be read or proved. */
export class ProofError extends CedarGateError {}

/** The store of sessions, or the log, cannot be used. */
export class StoreError extends CedarGateError {}

const CLASSES: Record<string, typeof CedarGateError> = {
  rule: RuleError,
  catalog: CatalogError,
  proof: ProofError,
  store: StoreError,
  usage: CedarGateError,
};

// A minifier renames classes, and keeps keys.
for (const [name, errorClass] of Object.entries({ CedarGateError, RuleError, CatalogError, ProofError, StoreError })) {
  errorClass.prototype.name = name;
}

const denials = new WeakSet<object>();

/** @internal The error for a call that the gate stopped. `text` is the core's, and is meant for the model. */
export function denial(decision: Decision, text: string): CedarGateError {
  const error = new CedarGateError(text, { decision });
  denials.add(error);
  return error;
}

/** @internal Tells the gate's own denials from other errors. */
export function isDenial(thrown: unknown): thrown is CedarGateError {
  return denials.has(thrown as object);
}

/** Calls the native module, and throws what it refuses as the class for its kind. */
export function translating<T>(call: () => T): T {
  try {
    return call();
  } catch (cause) {
    throw translated(cause);
  }
}

export function translated(cause: unknown): CedarGateError {
  const text = messageOf(cause);
  if (!text.startsWith('{"kind":')) return new CedarGateError(`internal error: ${text}`, { cause });
  const { kind, message, diagnostics } = JSON.parse(text);
  return new (CLASSES[kind] ?? CedarGateError)(message, { diagnostics });
}

/** What a thrown value says. Anything can be thrown, even a value that throws when it is read. */
export function messageOf(thrown: unknown): string {
  try {
    return String((thrown as Error | null)?.message ?? thrown);
  } catch {
    return "an error that cannot be read";
  }
}

/** Tells the user of something that is accepted but may not mean what they intended. */
export function warn(message: string): void {
  process.emitWarning(message, "CedarGateWarning");
}
