/** The AI SDK's messages: what a history tells the gate, and what the model is shown in their place. */

import type { Definition } from "../../catalog.js";
import type { CallMessage, Message } from "../../messages.js";
import { native } from "../../native.js";
import type { Run } from "../../run.js";
import type { Recorded } from "../../types.js";
import { CALL_FREE } from "../history.js";

/** The fields of any kind of part that are read here. */
export interface Part {
  type: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  output?: { type: string; value?: unknown };
  approvalId?: string;
  approved?: boolean;
  /** Who answered. The SDK has no such field, so no chat client's answer comes with one. */
  by?: unknown;
  isAutomatic?: boolean;
  providerOptions?: Record<string, Definition>;
}

export interface SdkMessage {
  role: string;
  content: string | Part[];
}

export function partsOf({ content }: SdkMessage): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

/** The messages since the model last spoke. */
export function latestOf(messages: SdkMessage[]): SdkMessage[] {
  return messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
}

/** Whether the conversation is known to have made no call. */
export function isCallFree(messages: SdkMessage[]): boolean {
  const last = messages.findLast(({ role }) => role === "assistant");
  return !last || partsOf(last).some(({ providerOptions }) => providerOptions?.cedargate?.[CALL_FREE] === true);
}

/** The calls that a person has just answered, and that have not run. */
export function answersOf(messages: SdkMessage[] = []): { call: Part; approved: boolean; by: unknown }[] {
  const isResponse = ({ type }: Part) => type === "tool-approval-response";
  const sinceModel = latestOf(messages);
  if (!sinceModel.some((message) => partsOf(message).some(isResponse))) return [];
  const [latest, parts] = [sinceModel.flatMap(partsOf), messages.flatMap(partsOf)];
  return latest.filter(isResponse).flatMap(({ approvalId, approved, by }) => {
    const request = parts.findLast((part) => part.type === "tool-approval-request" && part.approvalId === approvalId);
    const isFor = (type: string) => (part: Part) => part.type === type && part.toolCallId === request?.toolCallId;
    const call = request && !request.isAutomatic && parts.findLast(isFor("tool-call"));
    return call && !(approved && latest.some(isFor("tool-result"))) ? [{ call, approved: approved === true, by }] : [];
  });
}

/** What there is to adopt, and the calls that a person refused. */
export function historyOf(messages: SdkMessage[] = []): Message[] {
  const [calls, refusals, history] = [new Map<unknown, Part>(), new Map<unknown, Message>(), [] as Message[]];
  const callOf = ({ toolName, toolCallId }: Part): CallMessage => {
    const { toolName: tool = toolName, input } = calls.get(toolCallId) ?? {};
    return { kind: "Call", tool: String(tool), args: input, callId: toolCallId };
  };
  const firstNew = messages.length - latestOf(messages).length;
  for (const [index, message] of messages.entries()) {
    for (const part of message.role === "system" ? [] : partsOf(message)) {
      const { type, text: content, output } = part;
      if (type === "text" && message.role !== "user") history.push({ kind: "EarlierReply", content });
      else if (type === "text") history.push({ kind: index < firstNew ? "EarlierPrompt" : "Prompt", content });
      else if (type === "tool-call") {
        calls.set(part.toolCallId, part);
        // Some models use an id again, and the ask that has it is then the later call's.
        refusals.delete(part.toolCallId);
      } else if (output?.type === "execution-denied") {
        refusals.set(part.toolCallId, { ...callOf(part), refused: true });
        // It stays in its turn as a denial too, or that turn would seem to have lost its calls.
        history.push({ ...callOf(part), content: native.NOT_RUN });
      } else if (output) {
        // Only an error can be a denial, whatever a tool's `toModelOutput` makes its result say.
        history.push({ ...callOf(part), content: output.type === "error-text" ? output.value : null });
      }
    }
  }
  for (const { call, approved } of answersOf(messages)) {
    if (!approved) refusals.set(call.toolCallId, { ...callOf(call), refused: true });
  }
  // The core reads the refusals after the last reply. `wrap` may first hear of one many turns later, so they go last.
  return [...history, ...refusals.values()];
}

export async function recordPrompts(run: Run, messages: SdkMessage[]): Promise<void> {
  const parts = messages.filter(({ role }) => role === "user").flatMap(partsOf);
  for (const { type, text } of parts) if (type === "text") await run.prompt(String(text));
}

/** The host keeps the history, with each text as it was before the gate changed it. */
export async function screened(run: Run, messages: SdkMessage[]): Promise<SdkMessage[]> {
  const all: SdkMessage[] = [];
  for (const message of messages) {
    const content: Part[] = [];
    for (const part of message.role === "system" ? [] : partsOf(message)) {
      const shown = shownBy(message.role, part);
      const recorded = shown && (run.recall(shown) ?? (await run.screen(shown)));
      content.push(recorded ? withContent(part, recorded) : part);
    }
    all.push(message.role === "system" ? message : { ...message, content });
  }
  return all;
}

function shownBy(role: string, { type, text, toolName, output }: Part): Message | undefined {
  if (type === "text") return { kind: role === "user" ? "EarlierPrompt" : "EarlierReply", content: String(text) };
  // A result among the model's own parts is the provider's.
  if (role !== "tool" || output?.value === undefined) return undefined;
  return { kind: "Call", tool: String(toolName), content: output.value };
}

function withContent(part: Part, { content: value, withheld }: Recorded): Part {
  const { type, output } = part;
  if (type === "text") return { ...part, text: value as string };
  if (!output || value === output.value) return part;
  const kind = `${withheld || output.type.startsWith("error") ? "error-" : ""}${typeof value === "string" ? "text" : "json"}`;
  // As JSON, an image beside the text would reach the model as base64.
  return { ...part, output: { type: output.type === "content" && Array.isArray(value) ? "content" : kind, value } };
}
