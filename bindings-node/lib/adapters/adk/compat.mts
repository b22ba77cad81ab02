/** All that rests on ADK's private names, and its patches. Each patch does nothing for a run with no gate's plugin. */

import {
  AgentTool,
  BaseAgent,
  type BasePlugin,
  type BaseTool,
  type Context,
  type Event,
  FunctionTool,
  getFunctionCalls,
  type InvocationContext,
  isFunctionTool,
  isLlmAgent,
  LlmAgent,
  PluginManager,
  RemoteA2AAgent,
} from "@google/adk";
import { baseWith, overriding, selfTest } from "../../compat.js";
import { messageOf } from "../../errors.js";

export type Request = Parameters<BaseTool["runAsync"]>[0];
type RunTool = (tool: BaseTool, request: Request, body: BaseTool["runAsync"]) => Promise<unknown>;
type OnStart = (context: InvocationContext) => Promise<Event | undefined>;

export const CONFIRMATION = "adk_request_confirmation";
/** The model calls it to give its reply, and ADK turns that call into text. */
export const MODEL_RESPONSE = "set_model_response";

const patched = new WeakSet<object>();

const probeAgent = () => new LlmAgent({ name: "probe" });
const probeTool = () => new FunctionTool({ name: "probe", description: "", execute: () => true });
const PROBES = {
  "BaseAgent.handleBeforeAgentCallback": () =>
    typeof Object(BaseAgent.prototype).handleBeforeAgentCallback === "function",
  "FunctionTool.validateArgs": () => parse(probeTool(), true) === true,
  "FunctionTool.execute": () => Object(probeTool()).execute(),
  "BaseTool.checkRequireConfirmation": () => "checkRequireConfirmation" in probeTool(),
  "AgentTool.agent": () => isLlmAgent(agentOf(new AgentTool({ agent: probeAgent() }))),
  "RemoteA2AAgent.a2aConfig": () => isRemote(new RemoteA2AAgent({ name: "probe", client: {} as never })),
  "PluginManager.plugins": () => Object(new PluginManager()).plugins instanceof Set,
};

export function verifyAdk(): void {
  selfTest("@google/adk", PROBES);
}

export function agentOf(tool: BaseTool): BaseAgent {
  return Object(tool).agent;
}

export function isRemote(agent: BaseAgent | undefined): agent is BaseAgent {
  return Object(agent).a2aConfig !== undefined;
}

/** A tool that the provider runs declares no function. */
export function isHosted(tool: BaseTool): boolean {
  return tool._getDeclaration() === undefined;
}

/** The tools by which a model gives its answer. */
export function isReply({ invocationContext: { agent } }: Context, tool: BaseTool | undefined): boolean {
  if (!isLlmAgent(agent) || !tool) return false;
  if (agent.mode === "task" && tool === agent.finishTaskTool) return true;
  return tool.name === MODEL_RESPONSE && !patched.has(tool) && isFunctionTool(tool) && !agent.tools.includes(tool);
}

/** The id of the gate's ask, if that is the latest confirmation that was requested for this call. */
export function askOf({ invocationContext, functionCallId }: Context): string | undefined {
  const latest = invocationContext.session.events
    .flatMap(getFunctionCalls)
    .findLast(({ name, args }) => name === CONFIRMATION && Object(args?.originalFunctionCall).id === functionCallId);
  const { ask, rules } = Object(Object(latest?.args?.toolConfirmation).payload);
  return typeof ask === "string" && Array.isArray(rules) ? ask : undefined;
}

export function pluginsOf({ pluginManager }: InvocationContext): BasePlugin[] {
  return [...(Object(pluginManager).plugins ?? [])];
}

/** A plugin that gives any value, even null, keeps the later ones from being called. The gate's gives none. */
export function putFirst(plugin: BasePlugin, context: InvocationContext): void {
  Object.assign(context.pluginManager, { plugins: new Set([plugin, ...pluginsOf(context)]) });
}

/** It throws the error that the tool itself would give. */
export function parse(tool: BaseTool, args: unknown): unknown {
  try {
    return isFunctionTool(tool) ? Object(tool).validateArgs(args) : args;
  } catch (cause) {
    throw new Error(`Error in tool '${tool.name}': ${messageOf(cause)}`, { cause });
  }
}

/** The tool without its parser, which tells when its body starts. A function tool may ask for confirmation first. */
export function withoutParser(tool: BaseTool, onStart: () => void): BaseTool {
  if (!isFunctionTool(tool)) {
    onStart();
    return tool;
  }
  const execute = (...given: unknown[]) => {
    onStart();
    return Object(tool).execute(...given);
  };
  return overriding(tool, { execute, validateArgs: (args: unknown) => args });
}

/** ADK has no callback just before a body, so `around` takes the place of the tool's `runAsync`. */
export function patchTool(tool: BaseTool, around: RunTool): void {
  if (patched.has(tool)) return;
  patched.add(tool);
  const { runAsync: body, checkRequireConfirmation: needsConfirmation } = tool;
  tool.runAsync = function (request) {
    return around(this, request, body);
  };
  // ADK resumes only a call whose tool says that it needs confirming.
  tool.checkRequireConfirmation = async function (args, context) {
    return (context !== undefined && askOf(context) !== undefined) || needsConfirmation.call(this, args, context);
  };
}

/** A toolset makes new tools each time, and ADK asks them about a confirmation before any callback. */
export function patchToolsOf(agent: BaseAgent, around: RunTool): void {
  if (patched.has(agent) || !isLlmAgent(agent)) return;
  patched.add(agent);
  const list = agent.canonicalTools.bind(agent);
  agent.canonicalTools = async (context) => {
    const tools = await list(context);
    for (const tool of tools) patchTool(tool, around);
    return tools;
  };
}

/**
 * ADK tells no plugin that an agent starts, so the class that all agents extend calls `onStart`. An event that it gives
 * takes the agent's place. An agent may be of ADK's CommonJS build, which has a class of its own.
 */
export function patchStarts(sample: object, onStart: OnStart): void {
  const base = baseWith(sample as { handleBeforeAgentCallback: OnStart }, "handleBeforeAgentCallback");
  if (patched.has(base)) return;
  patched.add(base);
  const { handleBeforeAgentCallback: own } = base;
  base.handleBeforeAgentCallback = async function (context) {
    const event = await onStart(context);
    if (event) context.endInvocation = true;
    return event ?? own.call(this, context);
  };
}
