/** Judges the calls of tools and handoffs inside a gated run. Outside one, they are as they were. */

import { isDeepStrictEqual } from "node:util";
import type {
  FunctionTool,
  Handoff,
  HandoffInputData,
  RunContext,
  Tool,
  ToolErrorFormatter,
  ToolInputGuardrailDefinition,
  ToolOutputGuardrailData,
  ToolOutputGuardrailDefinition,
} from "@openai/agents";
import { CedarGateError } from "../../errors.js";
import type { Run } from "../../run.js";
import type { RunningCall } from "../../running-call.js";
import { CallGroup } from "../gates.js";
import { stopInsideTool } from "../remote.js";
import { approversFor } from "./approvers.mjs";
import type { Details, Invoke } from "./compat.mjs";
import * as compat from "./compat.mjs";
import { Scope, scopes, turnsOf } from "./scope.mjs";
import type { AnyAgent } from "./types.mjs";

const originals = new WeakMap<Handoff, Handoff>();

export const hooks: compat.AgentHooks = {
  async tools(agent, context, tools) {
    if (scopes.getStore() && compat.isRealtime(agent, context)) return stopInsideTool(agent.name).then(() => tools);
    let offered = hooks.loaded(tools);
    for (const { scope, run } of turnsOf(context, agent)) {
      for (const server of agent.mcpServers) compat.patchServer(server, noteFailure);
      refuseLocalTools(run, tools);
      scope.shared.guard.warnUnseen(tools.filter(({ type }) => type !== "function").map(({ name }) => name));
      offered = await run.offered(offered, ({ type, name }) => (type === "function" ? name : undefined));
    }
    return offered;
  },
  async handoffs(agent, context, handoffs) {
    let offered = handoffs;
    for (const { run } of turnsOf(context, agent)) offered = await run.offered(offered, ({ toolName }) => toolName);
    return scopes.getStore() ? offered.map((handoff) => gatedHandoff(agent, handoff)) : offered;
  },
  loaded(tools: Tool[]) {
    for (const tool of scopes.getStore() ? tools : []) if (tool.type === "function") gateTool(tool);
    return tools;
  },
};

/** The SDK runs a shell, an editor or a computer in this process, in a form that no rule can judge. */
function refuseLocalTools(run: Run, tools: Tool[]): void {
  const isLocal = (tool: Tool) =>
    tool.type === "shell" ? tool.shell !== undefined : tool.type === "apply_patch" || tool.type === "computer";
  const name = tools.find((tool) => isLocal(tool) && !run.trusts(tool.name))?.name;
  if (name === undefined || run.gate.isMonitor) return;
  const help = `offer its actions as function tools, or list \`${name}\` in \`trusted\``;
  throw new CedarGateError(`\`${name}\` runs in this process, and its calls cannot be judged`, { help });
}

/** A guardrail may give a text in the place of a tool's result. It is screened as that tool's result would be. */
function screening<T extends ToolInputGuardrailDefinition | ToolOutputGuardrailDefinition>(
  tool: string,
  guardrail: T,
): T {
  const run = async (data: ToolOutputGuardrailData) => {
    const output = await guardrail.run(data);
    if (output.behavior?.type !== "rejectContent") return output;
    let content: unknown = output.behavior.message;
    for (const { run } of turnsOf(data.context, data.agent))
      ({ content } = await run.screen({ kind: "Call", tool, content }));
    return { ...output, behavior: { ...output.behavior, message: content } };
  };
  return { ...guardrail, run };
}

function noteFailure(): void {
  for (const scope of scopes.getStore() ?? []) scope.hasFailed = true;
}

function gateTool(tool: FunctionTool): void {
  compat.patchTool(
    tool,
    () => scopes.getStore() !== undefined,
    (own) => ({
      invoke: (context, input, details) => invoke(tool, own.invoke, context, input, details),
      get inputGuardrails() {
        return (own.inputGuardrails ?? []).map((guardrail) => screening(tool.name, guardrail));
      },
      get outputGuardrails() {
        return (own.outputGuardrails ?? []).map((guardrail) => screening(tool.name, guardrail));
      },
      // The SDK parses only for an `invoke` of its own, so these arguments are the model's.
      needsApproval: async (context, raw, callId = "") => {
        const parsed = await compat.parse(own.invoke, context, JSON.stringify(raw));
        if (!parsed) return false;
        let mustPause = await own.needsApproval(context, parsed.args as never, callId);
        for (const { run, agent } of turnsOf(context)) {
          // The SDK asks again on resuming. An ask that was opened then would take an answer that was never given to it.
          if (compat.answerTo(context, agent, tool, callId) !== undefined) return true;
          if (await run.ask({ tool: tool.name, args: parsed.args, callId, definition: tool })) mustPause = true;
        }
        if (mustPause) for (const scope of scopes.getStore() ?? []) scope.pause();
        return mustPause;
      },
    }),
  );
}

async function invoke(tool: FunctionTool, body: Invoke, context: RunContext, input: string, details: Details) {
  const [all, callId] = [scopes.getStore() ?? [], details?.toolCall?.callId];
  const turns = turnsOf(
    context,
    undefined,
    all.filter((scope) => !scope.isOwnCall(callId)),
  );
  if (!turns[0]) return body(context, input, details);
  const parsed = await compat.parse(body, context, input);
  const refuse = () => {
    throw new CedarGateError("The call is denied because its arguments changed after they were judged.");
  };
  // The tool reports input that it cannot parse in its own way.
  if (!parsed && compat.isMadeByTool(body)) return body(context, input, compat.watchingInput(details, refuse));

  const answer = compat.answerTo(context, turns[0].agent, tool, callId ?? "");
  const attempt = {
    tool: tool.name,
    args: parsed?.args ?? input,
    callId,
    definition: tool,
    answer,
    by: approversFor(callId),
    signal: details?.signal,
  };
  const call = await CallGroup.admit(
    turns.map(({ run }) => run),
    () => attempt,
  );
  if (call instanceof Error)
    return tool.outputSchema && tool.errorFunction ? tool.errorFunction(context, call, details) : call.message;

  // The SDK parses again, and a default may come out otherwise. A wrapper of the user's hides the parser.
  const bind = (args: unknown) => {
    if (isDeepStrictEqual({ ...Object(args) }, { ...Object(call.args) })) return;
    if (!compat.isMadeByTool(body)) return turns.every(({ run }) => run.gate.isMonitor) ? undefined : refuse();
    for (const key of Object.keys(Object(args))) delete Object(args)[key];
    Object.assign(Object(args), call.args);
  };
  const inner = turns.map(({ scope: outer, run }, index) => {
    const trusts = (agent: string) => (call.calls.at(-1 - index) as RunningCall).trusts(agent);
    return new Scope(outer.shared, { id: callId ?? "", run, outer, trusts });
  });
  const others = all.filter((scope) => !turns.some((turn) => turn.scope === scope));
  const work = () => body(context, input, compat.watchingInput(details, bind));
  const result = await call.perform(() =>
    scopes.run([...others, ...inner], () =>
      compat.watchingFailure(tool.name, work, () => inner.map((scope) => (scope.hasFailed = true))),
    ),
  );
  // The SDK starts an `asTool()` again when its agent resumes.
  if (inner[0]?.hasPaused && compat.isAgentTool(tool)) return call.giveBack("pause").then(() => result);
  const { content } = await call.finish(result, inner[0]?.hasFailed);
  // A history would take these words for a call that never ran.
  return (Object(content).text ?? content) === compat.REJECTED ? `The tool said: ${compat.REJECTED}` : content;
}

/** The SDK answers a call to a hidden tool itself, and does not show its arguments. The gate logs it and says why. */
export function explainingHidden(own: ToolErrorFormatter | undefined): ToolErrorFormatter {
  return async (error) => {
    if (error.kind !== "tool_not_found") return own?.(error);
    const { toolName: tool, callId, runContext } = error;
    for (const { run } of turnsOf(runContext)) {
      if ((await run.offered([tool], String)).length > 0) continue;
      const call = await run.tryAdmit({
        tool,
        args: {},
        callId,
        fault: `the rules never let this agent call \`${tool}\``,
      });
      if (call instanceof Error) return call.message;
    }
    return own?.(error);
  };
}

/** A handoff must give an agent. One that is denied gives the same agent again, and its result becomes the reason. */
export function gatedHandoff(from: AnyAgent, given: Handoff): Handoff {
  const [handoff, all] = [originals.get(given) ?? given, scopes.getStore() ?? []];
  let denial: string | undefined;
  const onInvokeHandoff: Handoff["onInvokeHandoff"] = async (context, input) => {
    const args = Object.keys(handoff.inputJsonSchema.properties ?? {}).length > 0 ? compat.parseJson(input)?.args : {};
    const turns = turnsOf(context, from, all);
    const call = await CallGroup.admit(
      turns.map(({ run }) => run),
      () => ({ tool: handoff.toolName, args, definition: handoff }),
    );
    denial = call instanceof Error ? call.message : undefined;
    if (call instanceof Error) return from;
    const agent = await call.perform(() => handoff.onInvokeHandoff(context, input));
    await call.finish(null);
    for (const { scope } of turns) scope.handOver(from, agent, context.context);
    return agent;
  };
  const own = handoff.inputFilter ?? all.at(-1)?.shared.filter;
  const inputFilter = (data: HandoffInputData) => {
    if (denial === undefined) return own ? own(data) : data;
    const item = data.newItems.findLast(({ type }) => type === "handoff_output_item");
    if (item) Object.assign(item.rawItem as object, { output: { type: "text", text: denial } });
    return data;
  };
  // The SDK refuses a filter where the provider keeps the conversation.
  const gated = handoff.clone({ onInvokeHandoff, ...(!all.at(-1)?.shared.isOnServer && { inputFilter }) });
  originals.set(gated, handoff);
  return gated;
}
