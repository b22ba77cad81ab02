/**
 * Tools with no `execute`, whose calls the SDK hands to the host or to a chat's client.
 *
 * A streamed call goes out before the SDK asks for any approval, so such a call is judged while its input is parsed.
 * One that is denied becomes an invalid call, which no client runs, and the model is told why.
 */

// Older versions lack some names, and importing one by name would fail before the version is checked.
import * as sdk from "ai";
import { jsonSchema } from "ai";
import { type Definition, isBody } from "../../catalog.js";
import { isDenial } from "../../errors.js";
import type { Run } from "../../run.js";
import { copyOfTool, type Loose } from "./compat.js";
import { latestOf, partsOf, type SdkMessage } from "./messages.js";

/** `refine` is the user's `experimental_refineToolInput`, which would otherwise change the input after it is judged. */
export function gatedHostTool(started: Promise<Run>, name: string, tool: Definition, refine: unknown): Definition {
  const schema = sdk.asSchema(tool.inputSchema as never);
  const validate = async (given: unknown) => {
    const parsed = (await schema.validate?.(given)) ?? { success: true, value: given };
    if (!parsed.success) return parsed;
    const args = isBody(refine) ? await refine(parsed.value) : parsed.value;
    const call = await (await started).tryAdmit({ tool: name, args, definition: tool });
    return call instanceof Error
      ? { success: false as const, error: call }
      : { success: true as const, value: call.args };
  };
  return copyOfTool(tool, { inputSchema: jsonSchema(() => schema.jsonSchema, { validate }) }, (bound) => bound);
}

/**
 * The SDK lists invalid calls beside the others, and a host's own loop may run whatever has a name that it knows. So
 * an invalid call of such a tool gets another name. The SDK's hook for repairs is the one place that has the call.
 */
export function renamingInvalid(hostTools: string[], repair: unknown): (given: Loose) => Promise<unknown> {
  return async (given) => {
    const { toolCall, error } = given;
    try {
      const mayRepair = isBody(repair) && !isDenial(error.cause?.cause);
      return mayRepair ? await repair({ ...given, toolCall: { ...toolCall } }) : null;
    } finally {
      // Providers take names of up to 64 characters.
      if (hostTools.includes(toolCall.toolName)) toolCall.toolName = `not_run_${toolCall.toolName}`.slice(0, 64);
    }
  };
}

/** The results that the host has just handed in set labels. A client may have written them, so they prove nothing. */
export async function labelResults(run: Run, hostTools: string[], messages: SdkMessage[]): Promise<void> {
  for (const { toolName: tool = "", output } of latestOf(messages).flatMap(partsOf)) {
    if (output && hostTools.includes(tool)) await run.screen({ kind: "Partial", tool, content: output.value });
  }
}
