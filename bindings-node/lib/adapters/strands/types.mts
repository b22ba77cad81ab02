/** The public types, apart from the modules that only the adapter uses. */

import type { LocalAgent } from "@strands-agents/sdk";
import type { Unstated } from "../../guard.js";

/** One invocation of an agent or a sub-agent. */
export interface Invocation<State = Record<string, Unstated>> {
  agent: LocalAgent;
  invocationState: State;
}
