/** The public types, apart from the modules that only the adapter uses. */

import type { LocalAgent } from "@strands-agents/sdk";

/** One invocation of an agent or a sub-agent. */
export interface Invocation {
  agent: LocalAgent;
  // biome-ignore lint/suspicious/noExplicitAny: each host has its own state
  invocationState: Record<string, any>;
}
