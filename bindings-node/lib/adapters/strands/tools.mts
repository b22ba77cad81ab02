/** Puts the gates around a Strands tool's body. */

import {
  Agent,
  type JSONValue,
  TextBlock,
  type Tool,
  type ToolContext,
  ToolResultBlock,
  ToolStreamEvent,
} from "@strands-agents/sdk";
import { answerOfResume } from "../../approvers.js";
import { overriding } from "../../compat.js";
import { CedarGateError, isDenial, messageOf } from "../../errors.js";
import { type Attempt, payloadOf, type Run } from "../../run.js";
import type { RunningCall } from "../../running-call.js";
import type { Decision } from "../../types.js";
import { CallGroup, savedName } from "../gates.js";
import { answerTo, controlFlow, split } from "./compat.mjs";
import { screened } from "./history.mjs";

type Stream = ReturnType<Tool["stream"]>;

/** `onReached` is told when a call reaches the gate. A direct call has none, and cannot pause. */
export function gatedTool(tool: Tool, runs: Run[], onReached?: () => void): Tool {
  async function* stream(context: ToolContext): Stream {
    onReached?.();
    const { toolUse, cancelSignal: signal } = context;
    const [parse, body] = split(tool);
    let args: unknown;
    try {
      args = parse(toolUse.input);
    } catch (error) {
      return failure(toolUse.toolUseId, error);
    }
    const call = await CallGroup.admit(runs, (run) => {
      const name = savedName(
        run.gate,
        runs.slice(0, runs.indexOf(run)).map(({ gate }) => gate),
      );
      // Strands does not pass a sub-agent's pause on.
      const pausing = onReached && !run.isInsideTool && pausingOf(context, name);
      return { tool: tool.name, args, callId: toolUse.toolUseId, definition: tool, controlFlow, signal, ...pausing };
    });
    if (call instanceof Error) return failure(toolUse.toolUseId, call);

    // What a sub-agent streams is its own events, whose results its own calls have screened.
    const screen = async (event: ToolStreamEvent) => {
      const { content: data } = subAgentOf(tool) ? { content: event.data } : await call.partial(event.data);
      return data === event.data ? event : new ToolStreamEvent({ data });
    };
    async function* follow(events: Stream, one: RunningCall, index: number): Stream {
      return (yield* one.follow(events, index === 0 ? screen : async (event) => event)).returned as ToolResultBlock;
    }
    const events = body.stream({ ...context, toolUse: { ...toolUse, input: call.args as JSONValue } });
    let result = yield* call.calls.reduce(follow, events);

    // Hooks get the error, and may show the model its properties and its cause.
    if (result.error && (await call.partial(result.error)).content !== result.error) {
      result = new ToolResultBlock({
        ...result,
        error: new CedarGateError("A rule hides a part of the tool's error."),
      });
    }
    return await screened(result, (given) => call.finish(given, result.status === "error"));
  }
  return overriding(tool, { stream });
}

/** An interrupt keeps its response, so an ask that awaits more people pauses under another name. */
function pausingOf(context: ToolContext, first: string): Partial<Attempt> {
  const name = (turn: number) => (turn === 1 ? first : `${first}.${turn}`);
  const interrupt = (ask: Decision, turn: number) =>
    context.interrupt({ name: name(turn), reason: payloadOf(ask) as JSONValue });
  let turn = 0;
  while (answerTo(context, name(turn + 1)) !== undefined) turn++;
  if (turn === 0) return { interrupt };
  const { approved, by } = answerOfResume(answerTo(context, name(turn)));
  return { interrupt, answer: approved, by, turn };
}

export function subAgentOf(tool: Tool): Agent | undefined {
  const { agent } = tool as { agent?: unknown };
  return agent instanceof Agent ? agent : undefined;
}

function failure(toolUseId: string, error: unknown): ToolResultBlock {
  const content = [new TextBlock(isDenial(error) ? error.message : `Error: ${messageOf(error)}`)];
  return new ToolResultBlock({ toolUseId, status: "error", content, ...(error instanceof Error && { error }) });
}
