/** The public types, apart from the modules that only the adapter uses. */

import type { Agent, AgentOutputType } from "@openai/agents";
import type { Unstated } from "../../guard.js";

// biome-ignore lint/suspicious/noExplicitAny: each host has its own context and output
export type Any = any;
export type AnyAgent = Agent<Any, Any>;

/** The `context` that was given to `run`, and the agent whose turn it is. */
export interface AgentContext<Context = Unstated> {
  context: Context;
  agent: Agent<Context, AgentOutputType>;
}
