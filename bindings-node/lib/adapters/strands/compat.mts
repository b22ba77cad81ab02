/** All that rests on Strands' private names, and its patches. Each patch does nothing outside a gated run. */

import { Agent, Message, type Tool, type ToolContext, tool } from "@strands-agents/sdk";
import { z } from "zod";
import { selfTest } from "../../compat.js";
import type { ControlFlow } from "../../running-call.js";

/** The model calls it to give its reply. */
export const STRUCTURED_OUTPUT = "strands_structured_output";

const patched = new WeakSet<object>();

const PROBES = {
  "Agent._streamCore": () => typeof Object(Agent.prototype)._streamCore === "function",
  "Agent._normalizeInput": () => Object(Agent.prototype)._normalizeInput("text")[0].role === "user",
  "ZodTool._inputSchema": () => {
    const probe = tool({ name: "probe", description: "probe", inputSchema: z.object({}), callback: () => "" });
    return split(probe)[1] !== probe && "_callback" in probe && "_callback" in Object(probe)._functionTool;
  },
};

export function verifyStrands(agent?: Agent): void {
  selfTest(
    "@strands-agents/sdk",
    agent ? { "Agent._interruptState": () => "interrupts" in Object(agent)._interruptState } : PROBES,
  );
}

export const controlFlow: ControlFlow = (thrown) => (Object(thrown).name === "InterruptError" ? "paused" : undefined);

/** Its class is not exported, and a minifier renames it, so it is known by its own members. */
export function isStructuredOutput(tool: Tool): boolean {
  return tool.name === STRUCTURED_OUTPUT && "_schema" in tool && "_buildSpec" in tool;
}

/** `interrupt` gives an answer only by asking, and a refusal must hold even where the rules no longer ask. */
export function answerTo({ agent, toolUse }: ToolContext, name: string): unknown {
  return Object(agent)._interruptState.interrupts[`tool:${toolUse.toolUseId}:${name}`]?.response;
}

/** The calls of a paused turn that have run, with their results. They join the agent's messages only when it ends. */
export function pausedTurnOf(agent: Agent): Message[] {
  const { assistantMessageData: asked, completedToolResults: results } =
    Object(agent)._interruptState.pendingToolExecution ?? {};
  if (!asked) return [];
  const calls = asked.content.filter((block: object) => "toolUse" in block);
  return [
    { ...asked, content: calls },
    { role: "user", content: Object.values(results) },
  ].map((data) => Message.fromMessageData(data));
}

/** A zod tool's parser, and the tool without it, so that what is parsed once is both judged and run. */
export function split(tool: Tool): [parse: (input: unknown) => unknown, body: Tool] {
  const { _inputSchema: schema, _functionTool: inner, _callback: callback } = Object(tool);
  if (!schema || !inner || schema.type === "void") return [(input) => input ?? {}, tool];
  const value = Object.create(inner, { _callback: { value: callback } });
  return [(input) => schema.parse(input), Object.create(tool, { _functionTool: { value } })];
}

/** No hook sees an invocation's whole input before its first message is saved. `screen` may change the messages. */
export function patchInput(agent: Agent, screen: (input: Message[], isContinued: boolean) => Promise<void>): void {
  const own = Object(agent);
  const start = own._streamCore.bind(agent);
  own._streamCore = async function* (args: unknown, options: unknown, continuation: unknown) {
    const input = own._normalizeInput(args);
    await screen(input, continuation !== undefined);
    return yield* start(input.length > 0 ? input : args, options, continuation);
  };
}

/** `agent.tool.NAME.invoke()` skips hooks and middleware, and is the only user of the registry's `resolve`. */
export function patchDirectCalls({ toolRegistry: registry }: Agent, gated: (tool: Tool) => Tool): void {
  const resolve = registry.resolve.bind(registry);
  registry.resolve = (name) => gated(resolve(name));
}

/** Each invocation begins with `initialize`, which is the only sign of an agent that a tool's own code invokes. */
export function patchStarts(onStart: (agent: Agent) => void): void {
  if (patched.has(Agent.prototype)) return;
  patched.add(Agent.prototype);
  const { initialize } = Agent.prototype;
  Agent.prototype.initialize = async function (this: Agent) {
    await initialize.call(this);
    onStart(this);
  };
}

/** Lets `before` stop an `A2AAgent`. Its module needs an optional package, without which there is no such agent. */
export async function patchRemoteAgents(before: (name: string) => Promise<void>): Promise<void> {
  const found = await import("@strands-agents/sdk/a2a").catch((error) =>
    error.code === "ERR_MODULE_NOT_FOUND" ? undefined : Promise.reject(error),
  );
  const prototype = found?.A2AAgent.prototype;
  if (!prototype || patched.has(prototype)) return;
  patched.add(prototype);
  const { stream } = prototype;
  prototype.stream = async function* (...given) {
    await before(this.name ?? this.id);
    return yield* stream.apply(this, given);
  };
}
