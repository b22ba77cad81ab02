/** The OpenAI Agents SDK's items, as the core reads them. */

import type { RunItem } from "@openai/agents";
import type { CallMessage } from "../../messages.js";
import type { Run } from "../../run.js";
import type { Recorded } from "../../types.js";
import { CALL_FREE, type Entry, screenEach, type TextKind } from "../history.js";
import { insideOf, REJECTED, type State } from "./compat.mjs";
import type { Any } from "./types.mjs";

/** The user's items from `firstNew` on are new prompts. Each entry writes to its own item. */
export function entriesOf(items: Any[], firstNew = Infinity): Entry[] {
  const calls = new Map<string, Partial<CallMessage>>();
  return items.flatMap((item, index): Entry[] => {
    const { type, role, callId, name: tool, output } = item;
    if (role === "user") return textsOf(item, index < firstNew ? "EarlierPrompt" : "Prompt");
    if (role === "assistant") return textsOf(item, "EarlierReply");
    if (type === "function_call") calls.set(callId, { tool, args: item.arguments });
    if (type !== "function_call_result") return [];
    const replace = ({ content }: Recorded) => {
      item.output = { type: "text", text: typeof content === "string" ? content : JSON.stringify(content) };
    };
    const content = output?.type === "text" ? output.text : output;
    return [{ kind: "Call", tool, ...calls.get(callId), callId, content, refused: content === REJECTED, replace }];
  });
}

/** Whether the conversation is known to have made no call. */
export function isCallFree(items: Any[]): boolean {
  return (
    items.findLast(({ role }) => role === "assistant")?.[CALL_FREE] === true ||
    items.every(({ role }) => role && role !== "assistant")
  );
}

/** Whether the first turns are there only as the provider's summary, which hides what they called. */
export function isCompacted(items: Any[]): boolean {
  return items.find(({ type }) => type === "compaction" || type === "function_call")?.type === "compaction";
}

/** For the end of a run that began call-free. The mark is not in `providerData`, which the SDK sends to the provider. */
export function markIfCallFree(items: RunItem[]): void {
  if (!items.every(({ type }) => type === "message_output_item" || type === "reasoning_item")) return;
  for (const item of items) if (item.type === "message_output_item") Object.assign(item.rawItem, { [CALL_FREE]: true });
}

/** A final output that is a tool's result has been recorded as one. */
export async function recordReplies(run: Run, state: State, items: RunItem[]): Promise<void> {
  for (const item of items) {
    if (item.type !== "message_output_item") continue;
    const [before, { step }] = [item.content, insideOf(state)];
    await screenEach(run, textsOf(item.rawItem, "Reply"));
    if (step?.type === "next_step_final_output" && before !== item.content && before.includes(step.output))
      step.output = item.content;
  }
}

function textsOf(item: { content: Any }, kind: TextKind): Entry[] {
  if (!Array.isArray(item.content))
    return [{ kind, content: item.content, replace: ({ content }) => Object.assign(item, { content }) }];
  return item.content.flatMap((part, index) => {
    const replace = ({ content: text }: Recorded) =>
      Object.assign(item, { content: item.content.with(index, { ...part, text }) });
    return typeof part.text === "string" ? { kind, content: part.text, replace } : [];
  });
}
