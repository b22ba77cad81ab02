/** Drafting and proving as steps of their own. */

import { catalogOf } from "./catalog.js";
import { translating } from "./errors.js";
import { checkOptions, pathOf, textOf } from "./inputs.js";
import { type NativeDraft, native } from "./native.js";
import { type GateOptions, readOptions } from "./options.js";
import { buildStep } from "./queue.js";
import { runAsync, runNow, type Steps } from "./steps.js";
import type { Diagnostic, Proof, Reading, Rules, Tools } from "./types.js";

/** Cedar policies drafted from sentences, and not yet proved. */
export interface Draft {
  /** Each rule and guarantee, in file order. */
  readonly rules: readonly Reading[];
  /** The text of `policies.cedar`. */
  readonly policies: string;
  /** The drafter's warnings. */
  readonly findings: readonly Diagnostic[];
  /** Writes the folder that you review, commit and give to `Gate.load`. */
  save(folder: string | URL): void;
}

const drafts = new WeakMap<object, NativeDraft>();

/** Drafts Cedar policies from sentences. Equal input gives equal bytes. */
export function draft(rules: Rules, tools: Tools, options: Pick<GateOptions, "signatures"> = {}): Draft {
  checkOptions(options, ["signatures"]);
  const [{ signatures }] = readOptions(options);
  const [text, catalog] = [textOf(rules), catalogOf(tools)];
  const inner = translating(() => native.Draft.fromRules(text, catalog, signatures));
  let readings: readonly Reading[] | undefined;
  const drafted: Draft = Object.freeze({
    get rules(): readonly Reading[] {
      readings ??= JSON.parse(translating(() => inner.rules())) as Reading[];
      return readings;
    },
    policies: inner.policies(),
    findings: JSON.parse(inner.findings()),
    save(folder: string | URL): void {
      const path = pathOf(folder);
      translating(() => inner.save(path));
    },
  });
  drafts.set(drafted, inner);
  return drafted;
}

/**
 * Proves that a draft's Cedar says what its sentences do, and that its guarantees hold. A refusal is a proof that is
 * not `accepted`. A folder whose draft needs the solver gets a `proof.json`, with which it loads where there is none.
 */
export function prove(draftOrFolder: Draft | string | URL): Proof {
  return runNow(proving(draftOrFolder));
}

/** Proves on another thread. */
export function proveAsync(draftOrFolder: Draft | string | URL): Promise<Proof> {
  return runAsync(proving(draftOrFolder));
}

function* proving(draftOrFolder: Draft | string | URL): Steps<Proof> {
  const drafted = drafts.get(draftOrFolder as object);
  const folder = drafted ? undefined : pathOf(draftOrFolder as string | URL);
  const inner = drafted ?? translating(() => native.Draft.load(folder as string));
  return JSON.parse(
    yield* buildStep(
      () => inner.prove(folder),
      () => inner.proveAsync(folder),
    ),
  );
}
