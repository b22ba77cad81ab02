/** A tool's result as it goes over the wire, and what a redacted one must still fit. */

import { isDeepStrictEqual } from "node:util";
import type { RunningCall } from "../../running-call.js";
import { runAsync } from "../../steps.js";
import { controlFlowOf, type Fields } from "./compat.js";

const UNFIT = "The result is withheld because it no longer fits the tool's output schema once it is redacted.";
const LATER = "The result is withheld because a rule reads it, and it would come later, where the gate cannot see it.";

export interface Ending {
  /** Whether a rule may hide part of the tool's results. */
  isScanned: boolean;
  /** False where other code answered in the place of the tool's body. */
  hasRun: boolean;
  fitsSchema(structured: unknown): boolean;
}

export function toolError(text: unknown): Fields {
  return { content: [{ type: "text", text: String(text) }], isError: true };
}

/** Ends a call, and gives what goes on. One that asks its client for input goes on in a later request. */
export async function end(call: RunningCall, result: Fields, ending: Ending): Promise<Fields> {
  const kind = result.resultType ?? ("task" in result && !("content" in result) ? "task" : "complete");
  const asksForInput = kind === "input_required";
  const failed = result.isError === true || kind !== "complete" || !ending.hasRun;
  const { content, withheld } = await runAsync(asksForInput ? call.partial(result) : call.finish(result, failed));
  if (asksForInput) call.isOver = true;
  else if (kind !== "complete" && ending.isScanned) return toolError(LATER);
  if (content === result) return result;
  if (withheld) return toolError(content);
  return fits(content as Fields, JSON.parse(JSON.stringify(result)), ending) ? (content as Fields) : toolError(UNFIT);
}

/** Throws a body's error on. One that asks to open a URL pauses the call, so no rule has read it as a failure. */
export async function screenPause(call: RunningCall, thrown: unknown): Promise<Fields> {
  if (!controlFlowOf(thrown)) throw thrown;
  const { code, message, data } = Object(thrown);
  const said = { message, data };
  const { content, withheld } = await runAsync(call.partial(said));
  if (withheld) return toolError(content);
  const kept = content as typeof said;
  throw kept === said ? thrown : Object.assign(new Error(kept.message), { code, data: kept.data });
}

function fits(redacted: Fields, original: Fields, { fitsSchema }: Ending): boolean {
  if (!isDeepStrictEqual(outline(redacted), outline(original))) return false;
  try {
    const { structuredContent } = redacted;
    return isDeepStrictEqual(structuredContent, original.structuredContent) || fitsSchema(structuredContent);
  } catch {
    return false;
  }
}

/** What redaction must leave as it is for a client to read the result: its keys, its blocks' kinds and their base64. */
function outline(result: Fields): unknown {
  const blocks = [result.content ?? []].flat().map(Object);
  const shapes = blocks.map((block) => [Object.keys(block).sort(), block.type, block.data, block.resource?.blob]);
  return [Object.keys(result).sort(), result.isError, result.resultType, shapes];
}
