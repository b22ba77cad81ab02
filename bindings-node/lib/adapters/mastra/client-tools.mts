/**
 * Tools with no `execute`, whose calls Mastra hands to the host or to a chat's client.
 *
 * Such a call is judged as it leaves the model. One that is denied becomes a call of a tool that fails with the reason.
 */

import type { Run } from "../../run.js";
import type { Loose } from "../ai/compat.js";
import { CallGroup } from "../gates.js";
import type { PartFilter } from "./model.mjs";

/** Gives the tools that stand in for denied calls, and the filter that turns calls to them. */
export function gateClientTools(runs: Run[], tools: [string, Loose][]): { standIns: Loose; filter: PartFilter } {
  const denials = new Map<string, Error>();
  const execute = async (_: unknown, { toolCallId }: Loose) => {
    throw denials.get(toolCallId) ?? new Error("There is no such tool.");
  };
  // Providers take names of up to 64 characters.
  const standInFor = (name: string) => `not_run_${name}`.slice(0, 64);
  const standIns = Object.fromEntries(
    tools.map(([name, { parameters, inputSchema }]) => [
      standInFor(name),
      { inputSchema: parameters ?? inputSchema, execute },
    ]),
  );
  // Mastra also finds a tool by its id.
  const nameOf = ({ toolName, providerExecuted }: Loose) =>
    providerExecuted ? undefined : tools.find(([name, { id }]) => toolName === name || toolName === id)?.[0];

  const held = new Set<string>();
  const filter = async (part: Loose) => {
    // Mastra would make a call of the input's pieces before it is judged.
    if (part.type === "tool-input-start" && nameOf(part)) held.add(part.id);
    if (part.type.startsWith("tool-input-") && held.has(part.id)) return undefined;
    const tool = part.type === "tool-call" ? nameOf(part) : undefined;
    if (tool === undefined) return part;
    const group = await CallGroup.admit(runs, () => ({ tool, callId: part.toolCallId, ...argumentsOf(part.input) }));
    if (!(group instanceof Error)) return part;
    denials.set(part.toolCallId, group);
    return { ...part, toolName: standInFor(tool) };
  };
  return { standIns, filter };
}

function argumentsOf(input: unknown): { args: unknown; fault?: string } {
  try {
    return { args: typeof input === "string" ? JSON.parse(input || "{}") : input };
  } catch {
    return { args: {}, fault: "its arguments are not JSON" };
  }
}
