/** Judges a call of an ADK tool, just before its body or before the host is handed it. */

import { type BaseTool, type Context, isAgentTool } from "@google/adk";
import { type Attempt, payloadOf, type Run } from "../../run.js";
import { runAsync } from "../../steps.js";
import { CallGroup } from "../gates.js";
import { remoteFault } from "../remote.js";
import { agentOf, askOf, isRemote, MODEL_RESPONSE, parse, type Request, withoutParser } from "./compat.mjs";
import type { Part } from "./history.mjs";

export const TRANSFER = {
  name: "transfer_to_agent",
  inputSchema: { type: "object", properties: { agentName: { type: "string" } }, required: ["agentName"] },
};

/** For each call on its way to its tool, the runs that must judge it: one for each gate. */
export const runsToConsult = new WeakMap<Context, Run[]>();

export async function runTool(tool: BaseTool, request: Request, body: BaseTool["runAsync"]): Promise<unknown> {
  const { toolContext } = request;
  const runs = runsToConsult.get(toolContext);
  // A tool that hands its context on to another is judged once.
  if (!runsToConsult.delete(toolContext) || !runs) return body.call(tool, request);

  const { toolConfirmation, actions, functionCallId: callId = "", abortSignal: signal } = toolContext;
  const args = parse(tool, request.args);
  const shownAsk = toolConfirmation && askOf(toolContext);
  const answer = shownAsk === undefined ? undefined : toolConfirmation?.confirmed;
  const { by } = Object(toolConfirmation?.payload);
  // A pause carries one ask's id. Where several gates may have asked, each finds its own ask by the call's id.
  const askId = runs.filter(({ gate }) => !gate.isMonitor).length > 1 ? undefined : shownAsk;
  const attemptFor = (run: Run): Attempt => {
    const fault = faultOf(run, tool, args, toolContext);
    return { tool: tool.name, args, callId, definition: tool, fault, answer, by, askId, signal };
  };
  // Neither a live run nor the runner inside a tool can pause.
  const canPause = !toolConfirmation && !toolContext.invocationContext.liveRequestQueue;
  const askers = runs.filter(({ isInsideTool }) => canPause && !isInsideTool);
  const asks = (await Promise.all(askers.map((run) => run.ask(attemptFor(run))))).filter((ask) => ask !== undefined);
  if (asks[0]) {
    const hint = asks.map(({ reason }) => reason).join(" ");
    toolContext.requestConfirmation({ hint, payload: payloadOf({ ...asks[0], reason: hint }) });
    actions.skipSummarization = true;
    return { error: hint };
  }
  const call = await CallGroup.admit(runs, attemptFor);
  if (call instanceof Error) return { error: call.message };

  let hasStarted = false;
  const parsedTool = withoutParser(tool, () => {
    hasStarted = true;
  });
  const result = await call.perform(() => body.call(parsedTool, { args: call.args as Request["args"], toolContext }));
  const isPaused = callId in actions.requestedToolConfirmations || callId in actions.requestedAuthConfigs;
  if (isPaused || !hasStarted) return call.giveBack(isPaused ? "pause" : "release").then(() => result);
  const { content, withheld } = await call.finish(result);
  return withheld ? { error: content } : content;
}

/** With `pauseOnToolCalls` the host runs each call that it finds. One that is denied becomes the reason, as text. */
export async function handOver(run: Run, part: Part, context: Context): Promise<Part> {
  if (!part.functionCall || part.functionCall.name === MODEL_RESPONSE) return part;
  const { name = "", args = {}, id } = part.functionCall;
  const call = await run.tryAdmit({ tool: name, args, callId: id, signal: context.abortSignal });
  if (call instanceof Error) return { text: call.message };
  // Its result comes later, from the host, and so proves nothing.
  await runAsync(call.finish(null, true));
  return part;
}

function faultOf(run: Run, tool: BaseTool, args: unknown, { invocationContext }: Context): string | undefined {
  const target =
    tool.name === TRANSFER.name ? invocationContext.agent?.rootAgent.findAgent(Object(args).agentName) : undefined;
  const agent = isAgentTool(tool) ? agentOf(tool) : target;
  return isRemote(agent) ? remoteFault(run, agent.name, tool.name) : undefined;
}
