/** The public types, apart from the modules that only the adapter uses. */

import type { Agent } from "@openai/agents";

// biome-ignore lint/suspicious/noExplicitAny: each host has its own context and output
export type Any = any;
export type AnyAgent = Agent<Any, Any>;

/** The `context` that was given to `run`, and the agent whose turn it is. */
export interface AgentContext {
  context: Any;
  agent: AnyAgent;
}
