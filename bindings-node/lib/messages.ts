/** The messages of a conversation, as an adapter gives them to the core. */

/** A call in a history. `content` is what the model was shown for it, and is left out if there is nothing yet. */
export interface CallMessage {
  kind: "Call";
  tool: string;
  args?: unknown;
  callId?: string | undefined;
  content?: unknown;
  /** A person refused the call, or the framework skipped it. */
  refused?: boolean | undefined;
}

export type Message =
  | { kind: "Prompt" | "Reply" | "EarlierPrompt" | "EarlierReply" | "LateResult"; content: unknown }
  | { kind: "Partial"; tool: string; content: unknown }
  | CallMessage;
