/** Mastra's stored messages: what they tell the gate, and the note that ties a paused call to its ask. */

import type { MastraDBMessage } from "@mastra/core/agent";
import type { CallMessage, Message } from "../../messages.js";
import { native } from "../../native.js";
import type { Run } from "../../run.js";
import type { Loose } from "../ai/compat.js";
import { CALL_FREE } from "../history.js";
import { pausedIn } from "./compat.mjs";

export type Stored = MastraDBMessage;

/** A gate's latest pause of a call. One that is approved stays, as the call may pause again for another reason. */
export interface Pause {
  ask: string;
  turn: number;
  isApproved?: boolean;
}

/** A call's pauses, by the name of their gate. */
export type Note = Record<string, Pause>;

const NOTES = "cedargateAsks";
const SHOWN = "cedargateShown";

function partsOf(message: Stored | undefined): Loose[] {
  return message?.content.parts ?? [];
}

export function callsOf(message: Stored | undefined): Loose[] {
  return partsOf(message).flatMap(({ toolInvocation }) => toolInvocation ?? []);
}

function notesOf(message: Stored | undefined): Record<string, Note> {
  return Object(message?.content.metadata?.[NOTES]);
}

function holderOf(messages: Stored[], callId: string): Stored | undefined {
  return messages.findLast((message) => callsOf(message).some(({ toolCallId }) => toolCallId === callId));
}

/** Mastra saves the messages with a paused run, so the note reaches whichever process resumes it. */
function save(key: string, messages: Stored[], callId: string, value: unknown): void {
  const content = holderOf(messages, callId)?.content;
  if (content)
    content.metadata = { ...content.metadata, [key]: { ...Object(content.metadata?.[key]), [callId]: value } };
}

export function leaveNote(messages: Stored[], callId: string, note: Note): void {
  save(NOTES, messages, callId, note);
}

/** A sub-agent may wait for several calls, and the pause of the call that started it shows the host only one. */
export function noteShown(messages: Stored[], callId: string, shown: string): void {
  save(SHOWN, messages, callId, shown);
}

export function shownBy(messages: Stored[], callId: string): string | undefined {
  return Object(holderOf(messages, callId)?.content.metadata?.[SHOWN])[callId];
}

export function noteOf(messages: Stored[], callId: string): Note {
  return notesOf(holderOf(messages, callId))[callId] ?? {};
}

function isWaiting(message: Stored | undefined, callId: string): boolean {
  return Object.values(notesOf(message)[callId] ?? {}).some(({ isApproved }) => !isApproved);
}

/** A message that is sent to a thread while its agent runs is stored as a signal. */
export function isUsers({ role, content }: Stored): boolean {
  return role === "user" || (role === "signal" && /^user(-message)?$/.test(Object(content.metadata?.signal).type));
}

export function lastReply(messages: Stored[]): Stored | undefined {
  return messages.findLast(({ role }) => role === "assistant");
}

/** Whether the conversation is known to have made no call. */
export function isCallFree(messages: Stored[]): boolean {
  const last = lastReply(messages);
  return !last || partsOf(last).some(({ providerMetadata }) => providerMetadata?.cedargate?.[CALL_FREE] === true);
}

function callOf({ toolName, args, toolCallId }: Loose): CallMessage {
  return { kind: "Call", tool: String(toolName), args, callId: toolCallId };
}

/** What there is to adopt. `resumed` is the call that is about to be judged, and `prompts` are the run's new messages. */
export function historyOf(messages: Stored[], prompts: Stored[], resumed?: string): Message[] {
  return messages.flatMap((message) => {
    const paused = [resumed, ...pausedIn(message.content.metadata)];
    return partsOf(message).flatMap(({ type, text: content, toolInvocation: call }): Message[] => {
      if (type === "text" && message.role === "assistant") return [{ kind: "EarlierReply", content }];
      if (type === "text" && isUsers(message))
        return [{ kind: prompts.includes(message) ? "Prompt" : "EarlierPrompt", content }];
      if (!call) return [];
      // Only an error can be a denial. A call with no result that is not paused may have run beside one that is.
      if (call.state === "output-error") return [{ ...callOf(call), content: call.errorText ?? null }];
      const isNotRun =
        call.state === "output-denied" ||
        (call.state !== "result" && (paused.includes(call.toolCallId) || isWaiting(message, call.toolCallId)));
      return [{ ...callOf(call), content: isNotRun ? native.NOT_RUN : null }];
    });
  });
}

/** Mastra declines a call with no word to its tool, so these are the paused calls of a resumed run that never came back. */
export function refusalsIn(messages: Stored[]): Message[] {
  const message = lastReply(messages);
  const isRefused = ({ state, toolCallId }: Loose) =>
    isWaiting(message, toolCallId) && state !== "result" && state !== "output-error";
  return callsOf(message)
    .filter(isRefused)
    .map((call) => ({ ...callOf(call), refused: true }));
}

/** Records a new message of the user's, and changes it before the agent's memory saves it. */
export async function recordPrompt(run: Run, message: Stored): Promise<void> {
  const texts = partsOf(message).filter(({ type }) => type === "text");
  for (const part of texts) {
    const text = await run.prompt(part.text);
    if (text === part.text) continue;
    part.text = text;
    if (message.content.content) message.content.content = texts.map((each) => each.text).join("\n");
  }
}
