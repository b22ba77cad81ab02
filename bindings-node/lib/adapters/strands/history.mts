/** Strands' messages and results, as the core reads them. */

import { type JSONValue, JsonBlock, type Message, TextBlock, ToolResultBlock } from "@strands-agents/sdk";
import type { CallMessage } from "../../messages.js";
import type { Recorded } from "../../types.js";
import { CALL_FREE, type Entry, type TextKind } from "../history.js";

/** The user's messages from `firstNew` on are new prompts. Each entry writes to its own message. */
export function entriesOf(messages: Message[], firstNew = Infinity): Entry[] {
  const calls = new Map<string, Partial<CallMessage>>();
  return messages.flatMap((message, index) => {
    const { role, content } = message;
    const results = content.flatMap((block, place): Entry[] => {
      if (block.type === "toolUseBlock") calls.set(block.toolUseId, { tool: block.name, args: block.input });
      if (block.type !== "toolResultBlock") return [];
      const replace = (recorded: Recorded) => content.splice(place, 1, withContent(block, recorded));
      const callId = block.toolUseId;
      return [{ kind: "Call", tool: "", ...calls.get(callId), callId, content: contentOf(block), replace }];
    });
    const prompt = index < firstNew ? "EarlierPrompt" : "Prompt";
    return [...results, ...textsOf(message, role === "user" ? prompt : "EarlierReply")];
  });
}

export function textsOf({ content }: Message, kind: TextKind): Entry[] {
  return content.flatMap((block, index) => {
    const replace = ({ content: text }: Recorded) => content.splice(index, 1, new TextBlock(String(text)));
    return block.type === "textBlock" ? { kind, content: block.text, replace } : [];
  });
}

/** Whether the messages are known to lack no call. The host may have set them, and Strands trims them. */
export function isCallFree(messages: Message[]): boolean {
  const last = messages.findLast(({ role }) => role === "assistant");
  return !last || last.metadata?.custom?.[CALL_FREE] === true;
}

/** For the end of an invocation that began call-free. */
export function markIfCallFree(messages: Message[]): void {
  const last = messages.findLast(({ role }) => role === "assistant");
  if (!last || messages.some(({ content }) => content.some(({ type }) => type === "toolUseBlock"))) return;
  const custom = { ...last.metadata?.custom, [CALL_FREE]: true };
  Object.assign(last, { metadata: { ...last.metadata, custom } });
}

/** The result itself, unless `screen` changes what it holds. */
export async function screened(
  result: ToolResultBlock,
  screen: (given: unknown) => Promise<Recorded>,
): Promise<ToolResultBlock> {
  const given = contentOf(result);
  const recorded = await screen(given);
  return recorded.content === given ? result : withContent(result, recorded);
}

function contentOf({ content }: ToolResultBlock): unknown {
  const values = content.map((block) => {
    if (block.type === "jsonBlock") return Object(block.json).$value ?? block.json;
    return block.type === "textBlock" ? block.text : block;
  });
  if (values.length === 1) return values[0];
  const isText = content.every(({ type }) => type === "textBlock" || type === "jsonBlock");
  const asBlock = (value: unknown) => ({
    type: "text",
    text: typeof value === "string" ? value : JSON.stringify(value),
  });
  return isText ? values.map(asBlock) : values;
}

function withContent({ toolUseId, status }: ToolResultBlock, { content, withheld }: Recorded): ToolResultBlock {
  const json = (Array.isArray(content) ? { $value: content } : content) as JSONValue;
  const block = typeof content === "string" ? new TextBlock(content) : new JsonBlock({ json });
  return new ToolResultBlock({ toolUseId, status: withheld ? "error" : status, content: [block] });
}
