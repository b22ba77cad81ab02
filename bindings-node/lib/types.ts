/** The plain data that the package takes and gives. */

/** The agent that calls. It comes from the host, never from the model. */
export interface Principal {
  readonly id: string;
  /** What `agents with role R` reads. */
  readonly roles?: readonly string[] | undefined;
  /** What `Task T is limited to` reads. */
  readonly task?: string | null | undefined;
  /** What `the agent's ATTR` reads. */
  readonly attributes?: Readonly<Record<string, string>> | undefined;
}

/** A person who has approved a call. */
export interface Approver {
  readonly id: string;
  readonly roles: readonly string[];
}

/** A number of people, none of whom is the agent that calls or an agent above it. */
export interface Quorum {
  readonly people: number;
  /** Each must have one of these. If there are none, anyone will do. */
  readonly roles: readonly string[];
}

/** Sentences as text, or the `file:` URL of a rules file. A string is never a path. */
export type Rules = string | URL;

/**
 * AI SDK tools by name; a list of MCP, OpenAI or Anthropic tool definitions; an MCP `tools/list` result or response;
 * the path or `file:` URL of a JSON file with one of those; or `{ servers: { NAME: any of those } }`.
 */
export type Tools = string | URL | object;

/** What should happen to a call. */
export type Verdict = "allow" | "deny" | "ask";

/** Why a call got its verdict. */
export type Code =
  | "permitted"
  | "needs_approval"
  | "forbidden"
  | "no_grant"
  | "unknown_tool"
  | "invalid_arguments"
  | "suspended"
  | "error";

/** The gate's answer about one call. Like any object it is truthy: test `allowed`. */
export interface Decision<Args = unknown> {
  readonly verdict: Verdict;
  /** Whether to run the call. In monitor mode it is true unless the call is suspended. */
  readonly allowed: boolean;
  readonly code: Code;
  /** The ids of the rules that decided, in file order. */
  readonly rules: readonly string[];
  /** Why, in words that let a model correct itself. */
  readonly reason: string;
  /** Names this decision, and no other. */
  readonly id: string;
  /** `server.tool`, or an unknown tool's name as it was given. */
  readonly tool: string;
  /** The copy of the arguments that was judged: run the tool with it. Undefined if they could not be read. */
  readonly args: Args;
  /** The session's id. */
  readonly session: string;
  readonly principal: Principal;
  /** Who must still approve an ask whose rules say who does: every entry, and of each entry any one quorum. */
  readonly awaits: readonly (readonly Quorum[])[];
  /** Who has approved the call so far, as far as they were named. */
  readonly approvedBy: readonly Approver[];
  /** The ids of the rules on trial that would have denied the call or asked about it, in file order. */
  readonly trial: readonly string[];
}

/** A call with valid arguments, as a check of the host's sees it. */
export interface Call {
  /** `server.tool`. */
  readonly tool: string;
  // biome-ignore lint/suspicious/noExplicitAny: each tool has its own arguments
  readonly args: Record<string, any>;
  /** The session's id. */
  readonly session: string;
  /** Who calls. In a child session the check is asked about each ancestor too. */
  readonly principal: Principal;
  /** The latest result of each tool that the check reads, by the name that its `reads` gives. */
  readonly results: Readonly<Record<string, EarlierResult>>;
}

/** What a session has of a tool's latest result. A value is as the model was given it, with JSON text parsed. */
export type EarlierResult =
  // biome-ignore lint/suspicious/noExplicitAny: each tool has its own results
  | { readonly status: "fresh" | "error"; readonly value: any }
  | { readonly status: "none" | "stale" | "withheld" | "unknown"; readonly value?: undefined };

/** A check's answer with its reason, which the model is told where the answer stands in the call's way. */
export interface CheckOutcome {
  readonly passed: boolean;
  readonly reason?: string | undefined;
}

/** A call in a conversation's history. */
export interface PastCall {
  readonly tool: string;
  readonly args: unknown;
}

/** What to pass on in the place of a result or a message that was recorded. */
export interface Recorded<T = unknown> {
  /** The original itself if the rules changed nothing; otherwise a notice, or a changed copy as plain data. */
  readonly content: T | string;
  /** Whether `content` is a notice, and none of the original. */
  readonly withheld: boolean;
}

/** One error or warning. */
export interface Diagnostic {
  readonly severity: "error" | "warning";
  readonly message: string;
  /** What to write or do instead. */
  readonly help: string | null;
  /** The line of the rules, from 1. */
  readonly line: number | null;
  /** The character in that line, from 1. */
  readonly column: number | null;
  /** The ids of the rules involved. */
  readonly rules: readonly string[];
}

/** One stage of a proof. */
export interface Stage {
  readonly name: string;
  readonly status: "passed" | "failed" | "skipped";
  /** What it covered, or why it did not pass. */
  readonly detail: string;
}

/** What the prover found. */
export interface Proof {
  readonly accepted: boolean;
  readonly stages: readonly Stage[];
  /** Warnings. They never refuse a draft. */
  readonly findings: readonly Diagnostic[];
  /** Why the draft was refused. */
  readonly errors: readonly Diagnostic[];
  readonly guarantees: readonly Guarantee[];
}

/** One rule or guarantee, as it was written and as it was read. */
export interface Reading {
  readonly id: string;
  readonly sentence: string;
  /** What it means, in the fixed grammar of its language. */
  readonly reading: string;
}

/** What became of one `Guarantee:` sentence. */
export interface Guarantee {
  readonly id: string;
  readonly sentence: string;
  readonly status: "proved" | "broken" | "not_proved";
  /** For one that is broken, the steps that break it. */
  readonly example: readonly string[];
}
