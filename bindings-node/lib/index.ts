/** Rules for agents' tool calls in plain English or Spanish, drafted to Cedar, proved, and enforced in process. */

// It comes first, since it says what to do where a bundle cannot load Node's own modules either.
import "./native.js";

export type { Check, ReadingCheck } from "./checks.js";
export type { Classifier } from "./classifier.js";
export { type Draft, draft, prove, proveAsync } from "./draft.js";
export { CatalogError, CedarGateError, ProofError, RuleError, StoreError } from "./errors.js";
export { Gate, type LoadOptions, type WrapOptions } from "./gate.js";
export type { AdapterOptions } from "./guard.js";
export type { ResumeOptions, SuspendOptions, Suspension } from "./operator.js";
export type { GateOptions } from "./options.js";
export type { Session } from "./session.js";
export type { ToolNames } from "./tool-names.js";
export { type Passage, type TranslateOptions, type Translation, translate, translateAsync } from "./translate.js";
export type {
  Approver,
  Call,
  CheckOutcome,
  Code,
  Decision,
  Diagnostic,
  EarlierResult,
  Guarantee,
  Principal,
  Proof,
  Quorum,
  Reading,
  Recorded,
  Rules,
  Stage,
  Tools,
  Verdict,
} from "./types.js";
