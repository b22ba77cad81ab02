/** Agents that run where no gate reaches. Their start is denied unless the option `trusted` names them. */

import type { Run } from "../run.js";
import { runningCalls } from "../running-call.js";

const WAY_OUT = "Use an agent that the adapter can gate";

/** The fault of a call to `tool` that would start this remote agent, if the agent may not start. */
export function remoteFault(run: Run, agent: string, tool = agent): string | undefined {
  if (run.trusts(agent) || run.trusts(tool)) return undefined;
  return `the remote agent \`${agent}\` would run with no gate. ${WAY_OUT}, or list \`${agent}\` in \`trusted\``;
}

/** Throws the denial if a gated call is running here and does not trust the agent. */
export async function stopInsideTool(agent: string): Promise<void> {
  for (const call of runningCalls()) {
    const denial = await call.stopUngated({ agent, tool: agent, wayOut: WAY_OUT });
    if (denial) throw denial;
  }
}
