/** Finds the agents that start inside a gated tool, to gate them or else to stop them. */

import { randomUUID } from "node:crypto";
import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { RunnablePassthrough } from "@langchain/core/runnables";
import { Command, GraphInterrupt } from "@langchain/langgraph";
import { RemoteGraph } from "@langchain/langgraph/remote";
import { tool as defineTool, ToolMessage } from "langchain";
import { z } from "zod/v4";
import { selfTest } from "../../compat.js";
import type { Guard } from "../../guard.js";
import type { RunningCall } from "../../running-call.js";
import { stopInsideTool } from "../remote.js";
import * as compat from "./compat.js";
import { GATED, gateInnerTools, innerAgentOf } from "./tools.js";

let isPatched = false;

/** The patches do nothing outside a gated call. */
export function patchLangChain(): void {
  if (isPatched) return;
  const fields = { name: "probe", description: "", schema: z.object({}) };
  const [tool, remote] = [defineTool(() => "", fields), RemoteGraph.prototype];
  const message = new ToolMessage({ content: "", tool_call_id: "" });
  const made = {
    tool,
    headless: defineTool(fields),
    message,
    command: new Command({}),
    interrupt: new GraphInterrupt(),
    remote,
  };
  selfTest("langchain", compat.probesOf(made));
  for (const sample of [tool, new RunnablePassthrough().asTool(fields)]) gateInnerTools(sample as compat.Tool);
  compat.patchRemoteGraphs(remote, stopInsideTool);
  isPatched = true;
}

/** Callbacks are handed down, so this one sees the tools that no patch reaches, as in another copy of LangChain. */
export class Watcher<Context> extends BaseCallbackHandler {
  /** LangChain tells handlers apart by name, and each call has a watcher of its own. */
  name = randomUUID();
  override awaitHandlers = true;
  override raiseError = true;

  constructor(guard: Guard<Context>, running: () => RunningCall | undefined) {
    super();
    this.copy = () => new Watcher(guard, running);
    this.handleToolStart = async ({ id: path }, _input, _run, _parent, _tags, metadata, name, id) => {
      const call = running();
      if (metadata?.[GATED] || !call) return;
      // A tool that is a class of its own is announced by the class's name alone.
      const [tool, inner] = [name ?? String(path.at(-1)), innerAgentOf(call, { metadata, toolCall: { id } })];
      if (!inner) return guard.warnUnseen([tool]);
      const denial = await call.stopUngated({ agent: inner.agent, tool, wayOut: "Give it a `gateMiddleware`" });
      if (denial) throw denial;
    };
  }
}
