/** ADK's events and contents, as the core reads them. */

import type { Event, LlmResponse } from "@google/adk";
import type { Recorded } from "../../types.js";
import type { Entry, TextKind } from "../history.js";
import { CONFIRMATION } from "./compat.mjs";

export type Content = NonNullable<LlmResponse["content"]>;
export type Part = NonNullable<Content["parts"]>[number];

/** ADK's own requests to the host, which are made and answered as calls are. */
const OWN_REQUEST = /^adk_request_/;

/** ADK drops the results of a turn that pauses, so a call with no result counts too, unless it waits for a person. */
export function entriesOf(events: Event[]): Entry[] {
  const [entries, latest, waiting] = [[] as Entry[], new Map<unknown, Entry>(), new Set<unknown>()];
  for (const { author, content = {} } of events) {
    entries.push(...textsOf(content, author === "user" ? "EarlierPrompt" : "EarlierReply"));
    for (const [index, { functionCall, functionResponse }] of content.parts?.entries() ?? []) {
      const { id, name = "" } = functionCall ?? functionResponse ?? {};
      if (name === CONFIRMATION) waiting.add(latest.get(Object(functionCall?.args?.originalFunctionCall).id));
      if (name === "" || OWN_REQUEST.test(name)) continue;
      // A model may use one id twice, and a long-running call has several results.
      const open = functionResponse && latest.get(id)?.content === undefined ? latest.get(id) : undefined;
      const entry = open ?? { kind: "Call", tool: name, args: functionCall?.args, callId: id };
      if (!open) entries.push(entry);
      if (functionResponse) Object.assign(entry, responseOf(content, index));
      latest.set(id, entry);
    }
  }
  return entries.filter((entry) => entry.content !== undefined || !waiting.has(entry));
}

/** What a host sends: the user's words, the answer to a request for input, or the result of a call that it has run. */
export function inputOf(content: Content): Entry[] {
  const responses = (content.parts ?? []).flatMap(({ functionResponse }, index): Entry[] => {
    const { name = "" } = functionResponse ?? {};
    if (name === "adk_request_input") return [{ kind: "Prompt", ...responseOf(content, index) }];
    return functionResponse && !OWN_REQUEST.test(name) ? [{ kind: "LateResult", ...responseOf(content, index) }] : [];
  });
  return [...textsOf(content, "Prompt"), ...responses];
}

export function textsOf(content: Content, kind: TextKind, skipped?: WeakSet<Part>): Entry[] {
  return (content.parts ?? []).flatMap((part, index) => {
    const replace = ({ content: text }: Recorded) => setPart(content, index, { ...part, text: String(text) });
    return part.text && !part.thought && !skipped?.has(part) ? { kind, content: part.text, replace } : [];
  });
}

/** In live mode, what the user and the model have said aloud. */
export function transcriptsOf(event: Event): Entry[] {
  if (!event.inputTranscription && !event.outputTranscription) return [];
  const kinds = [
    ["inputTranscription", "Prompt"],
    ["outputTranscription", "Reply"],
  ] as const;
  return kinds.flatMap(([key, kind]) => {
    const replace = ({ content: text }: Recorded) => Object.assign(event, { [key]: { ...event[key], text } });
    return event[key]?.text ? { kind, content: event[key].text, replace } : [];
  });
}

export function asResponse({ content, withheld }: Recorded): Record<string, unknown> {
  if (withheld) return { error: content };
  return typeof content === "string" ? { result: content } : Object(content);
}

function responseOf(content: Content, index: number): Required<Pick<Entry, "content" | "replace">> {
  const part = content.parts?.[index];
  const replace = (recorded: Recorded) =>
    setPart(content, index, {
      ...part,
      functionResponse: { ...part?.functionResponse, response: asResponse(recorded) },
    });
  return { content: part?.functionResponse?.response ?? null, replace };
}

function setPart(content: Content, index: number, part: Part): void {
  content.parts = (content.parts ?? []).with(index, part);
}
