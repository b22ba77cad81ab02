/** LangChain's messages, as the core reads them. */

import type { Place } from "../../guard.js";
import type { CallMessage } from "../../messages.js";
import type { Recorded } from "../../types.js";
import { CALL_FREE, type Entry, type TextKind } from "../history.js";
import { type Config, hasCheckpointer, isResuming, type Message, update } from "./compat.js";

/** The place of a step in the middle of a run. */
export function placeOf(config: Config, given: unknown, callId = config.toolCall?.id): Place {
  const thread = config.configurable?.thread_id;
  const messages: Message[] = Array.isArray(given) ? given : [];
  // The model's latest message is no earlier turn while its calls run. After a pause, the other calls may have run.
  const running = messages.at(-1)?.tool_calls ?? [];
  const others = running.filter(({ id }) => id !== callId && isResuming(config));
  return {
    conversation: thread == null ? undefined : String(thread),
    history: () => [
      ...entriesOf(running.length > 0 ? messages.slice(0, -1) : messages),
      ...others.map(({ name, args, id }): Entry => ({ kind: "Call", tool: name, args, callId: id })),
    ],
    isHistoryComplete: hasCheckpointer(config),
  };
}

/** Whether the conversation is known to have made no call. */
export function isCallFree(messages: Message[]): boolean {
  const last = messages.findLast(({ type }) => type === "ai");
  return !last || last.response_metadata?.[CALL_FREE] === true;
}

export function mark(message: Message, key: string, value: unknown): void {
  update(message, { response_metadata: { ...message.response_metadata, [key]: value } });
}

/** The human messages from `firstNew` on are new prompts. Each entry writes to its own message. */
export function entriesOf(messages: Message[], firstNew = Infinity): Entry[] {
  const calls = new Map<unknown, Partial<CallMessage>>();
  return messages.flatMap((message, index): Entry[] => {
    if (message.type === "human") return textsOf(message, index < firstNew ? "EarlierPrompt" : "Prompt");
    for (const { id, name, args } of message.tool_calls ?? []) calls.set(id, { tool: name, args });
    if (message.type === "ai") return textsOf(message, "EarlierReply");
    const { tool_call_id: callId, content } = message;
    const replace = (recorded: Recorded) => setResult(message, recorded);
    return callId === undefined ? [] : [{ kind: "Call", tool: "", ...calls.get(callId), callId, content, replace }];
  });
}

export function textsOf(message: Message, kind: TextKind): Entry[] {
  if (!Array.isArray(message.content)) {
    return [{ kind, content: message.content, replace: ({ content }) => update(message, { content }) }];
  }
  return message.content.flatMap((block, index) => {
    const replace = ({ content: text }: Recorded) =>
      update(message, { content: (message.content as unknown[]).with(index, { ...block, text }) });
    return block.type === "text" ? { kind, content: block.text, replace } : [];
  });
}

export function setResult(message: Message, { content, withheld }: Recorded): void {
  if (content !== message.content) update(message, { content, ...(withheld && { status: "error" }) });
}
