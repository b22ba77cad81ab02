/** The public types, apart from the modules that only the adapter uses. */

import type { Agent } from "@mastra/core/agent";
import type { RequestContext } from "@mastra/core/request-context";
import type { Unstated } from "../../guard.js";

export type AnyAgent = Agent<string, Unstated, Unstated, Unstated>;

/** One run of an agent or a sub-agent. `Values` is the type of what its request context holds. */
export interface RunContext<Values = Record<string, Unstated>> {
  agent: AnyAgent;
  requestContext: RequestContext<Values>;
  threadId: string | undefined;
  resourceId: string | undefined;
}
