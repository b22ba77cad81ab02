/** The gate as a plugin for Google's Agent Development Kit. */

import {
  BaseAgent,
  BasePlugin,
  type BaseTool,
  Context,
  getFunctionCalls,
  getFunctionResponses,
  type InvocationContext,
  isAgentTool,
  isFunctionTool,
  isLlmAgent,
  type LlmRequest,
  type LlmResponse,
} from "@google/adk";
import { type AdapterOptions, Driver } from "../../driver.js";
import { messageOf } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { isRefusal } from "../../refusals.js";
import { payloadOf, type Run } from "../../run.js";
import { nearest } from "../../running.js";
import { runAsync } from "../../steps.js";
import type { PastCall } from "../../types.js";

type Content = NonNullable<LlmResponse["content"]>;
type Request = Parameters<BaseTool["runAsync"]>[0];
type RunTool = (this: BaseTool, request: Request) => Promise<unknown>;

const NAME = "cedargate";
const CONFIRMATION = "adk_request_confirmation";
const TRANSFER = {
  name: "transfer_to_agent",
  inputSchema: { type: "object", properties: { agentName: { type: "string" } }, required: ["agentName"] },
};

/** ADK has no callback just before a body, so tools and agents get hooks. Without a gate's plugin these do nothing. */
const hooked = new WeakSet<object>();
const guards = new WeakMap<Context, (tool: BaseTool, body: RunTool, request: Request) => Promise<unknown>>();
/** For each plugin, what it does as an agent starts. A workflow's agents are not known before that. */
const meeters = new WeakMap<object, (context: InvocationContext) => void>();
/** For each run, what gates an agent that one of its tools starts. Many plugins may share that agent. */
const joiners = new WeakMap<Run, (context: InvocationContext) => void>();

/** The tools of agents, their toolsets and their sub-agents, with `transfer_to_agent`, for `Gate.fromRules`. */
export async function toolsOf(...roots: BaseAgent[]): Promise<object[]> {
  const found = new Map<string, object>();
  for (const agent of roots.flatMap(treeOf)) {
    if (agent.subAgents.length > 0) found.set(TRANSFER.name, TRANSFER);
    for (const tool of isLlmAgent(agent) ? await agent.canonicalTools() : []) {
      const inner = isAgentTool(tool) ? await toolsOf(agentOf(tool)) : [];
      for (const one of [...inner, tool] as BaseTool[]) found.set(one.name, one);
    }
  }
  return [...found.values()];
}

/** `principal`, `session` and `onAsk` get ADK's `Context`, whose `agentName` tells sub-agents apart. */
export class GatePlugin extends BasePlugin {
  readonly #driver: Driver<Context>;
  /** Each run loads its own copy of ADK's session. */
  readonly #runs = new WeakMap<object, Map<BaseAgent | undefined, Run>>();
  /** For the session of a runner inside a tool, the run that called the tool. */
  readonly #callers = new WeakMap<object, Run>();
  readonly #recorded = new WeakSet<InvocationContext>();

  constructor(gate: Gate, options: AdapterOptions<Context>) {
    super(NAME);
    this.#driver = new Driver(gate, options);
    hookStarts(BaseAgent.prototype);
    meeters.set(this, (context) => this.#meet(context));
  }

  /** A prompt that is recorded here is changed before ADK saves it. The run's `stateDelta` is not applied yet. */
  override async onUserMessageCallback({ invocationContext }: { invocationContext: InvocationContext }) {
    this.#goFirst(invocationContext);
    if (this.#driver.knows(new Context({ invocationContext }))) await this.#recordPrompt(invocationContext);
    this.#runs.delete(invocationContext.session);
    return undefined;
  }

  override async beforeRunCallback({ invocationContext }: { invocationContext: InvocationContext }) {
    this.#goFirst(invocationContext);
    this.#meet(invocationContext);
    await this.#recordPrompt(invocationContext);
    await this.#screenHistory(invocationContext);
    return undefined;
  }

  /** A hidden tool stays in `toolsDict`, so that a call to it reaches the gate. */
  override async beforeModelCallback({
    callbackContext,
    llmRequest,
  }: {
    callbackContext: Context;
    llmRequest: LlmRequest;
  }) {
    const run = this.#run(callbackContext.invocationContext);
    const offered = [];
    for (const group of llmRequest.config?.tools ?? []) {
      const { functionDeclarations: declared, ...hosted } = group as { functionDeclarations?: { name?: string }[] };
      this.#driver.nameUnseen(Object.keys(hosted));
      const nameOf = ({ name = "" }) => (isReply(callbackContext, llmRequest.toolsDict[name]) ? undefined : name);
      const functionDeclarations = await run.offered(declared ?? [], nameOf);
      if (functionDeclarations.length > 0) offered.push({ ...hosted, functionDeclarations });
      else if (Object.keys(hosted).length > 0) offered.push(declared ? hosted : group);
    }
    if (llmRequest.config?.tools) llmRequest.config.tools = offered;
    return undefined;
  }

  override async afterModelCallback({
    callbackContext,
    llmResponse,
  }: {
    callbackContext: Context;
    llmResponse: LlmResponse;
  }) {
    const run = this.#run(callbackContext.invocationContext);
    if (llmResponse.content && !llmResponse.partial) await replaceText(llmResponse.content, (text) => run.reply(text));
    return undefined;
  }

  /** Other callbacks come after this one and may edit the arguments, so it only sets the guard. */
  override async beforeToolCallback({ tool, toolContext }: { tool: BaseTool; toolContext: Context }) {
    if (isReply(toolContext, tool)) return undefined;
    hookTool(tool);
    guards.set(toolContext, (...given) => this.#call(...given));
    return undefined;
  }

  /** A guard that is still there was not reached: a callback has answered for the tool. */
  override async afterToolCallback({
    tool,
    toolArgs,
    toolContext,
    result,
  }: Parameters<BasePlugin["afterToolCallback"]>[0]) {
    if (!guards.delete(toolContext) || result == null || "error" in result) return undefined;
    const { content, withheld } = await this.#run(toolContext.invocationContext).answered(tool.name, toolArgs, result);
    if (content === result) return undefined;
    return withheld ? { error: content } : Object(content);
  }

  async #call(tool: BaseTool, body: RunTool, { args: raw, toolContext }: Request): Promise<unknown> {
    const run = this.#run(toolContext.invocationContext);
    const attempt = { tool: tool.name, args: parsed(tool, raw), definition: tool, signal: toolContext.abortSignal };
    const { toolConfirmation, actions, functionCallId = "" } = toolContext;

    // The runner inside an `AgentTool` cannot pause.
    const ask = toolConfirmation || run.isInsideTool ? undefined : await run.ask(attempt);
    if (ask) {
      toolContext.requestConfirmation({ hint: ask.reason, payload: payloadOf(ask) });
      actions.skipSummarization = true;
      return { error: ask.reason };
    }
    const answer = toolConfirmation && wasAsked(toolContext) ? toolConfirmation.confirmed : undefined;
    const call = await run.tryAdmit({ ...attempt, answer });
    if (call instanceof Error) return { error: call.message };

    if (isAgentTool(tool)) hookAgent(agentOf(tool));
    joiners.set(run, (context) => this.#join(context, run));
    let hasRun = !isFunctionTool(tool);
    const execute = (...given: unknown[]) => {
      hasRun = true;
      return (tool as unknown as { execute(...given: unknown[]): unknown }).execute(...given);
    };
    const own: Record<PropertyKey, unknown> = { execute, validateArgs: () => call.args };
    const runner = hasRun
      ? tool
      : new Proxy(tool, { get: (_, key) => (Object.hasOwn(own, key) ? own[key] : Reflect.get(tool, key)) });
    const result = await call.perform(() => body.call(runner, { args: call.args as Request["args"], toolContext }));

    if (
      !hasRun ||
      functionCallId in actions.requestedToolConfirmations ||
      functionCallId in actions.requestedAuthConfigs
    ) {
      await runAsync(call.undo());
      return result;
    }
    const { content, withheld } = await runAsync(call.settle(result));
    return withheld ? { error: content } : content;
  }

  /** A runner inside a tool, such as an `AgentTool`'s, lacks the plugin. The runner may be shared, so it is not changed. */
  #join(context: InvocationContext, caller: Run): void {
    if (context.pluginManager.getPlugin(NAME)) return;
    Object.assign(context, { pluginManager: Object.create(context.pluginManager) });
    this.#goFirst(context);
    this.#callers.set(context.session, caller);
  }

  #meet({ agent }: InvocationContext): void {
    const agents = agent ? treeOf(agent.rootAgent) : [];
    for (const one of agents) hookAgent(one);
    const runsCode = (one: BaseAgent) => isLlmAgent(one) && one.codeExecutor;
    this.#driver.nameUnseen(agents.filter(runsCode).map(({ name }) => `${name}.codeExecutor`));
  }

  /** A sub-agent's session is a child of that of the agent above it. */
  #run(invocation: InvocationContext, agent = invocation.agent): Run {
    const runs = this.#runs.get(invocation.session) ?? new Map();
    this.#runs.set(invocation.session, runs);
    if (!runs.has(agent)) {
      const { appName, userId, id } = invocation.session;
      const conversation = [appName, userId, id].map(encodeURIComponent).join("/");
      const caller = this.#callers.get(invocation.session);
      const parent = agent?.parentAgent ? this.#run(invocation, agent.parentAgent) : caller;
      const place = { conversation, parent, ...(caller && { isInsideTool: true }) };
      const context = new Context({ invocationContext: agent ? invocation.clone({ agent }) : invocation });
      runs.set(agent, this.#driver.open(context, { ...place, history: () => historyOf(invocation) }));
    }
    return runs.get(agent);
  }

  async #recordPrompt(invocation: InvocationContext): Promise<void> {
    if (this.#recorded.has(invocation) || !invocation.userContent) return;
    this.#recorded.add(invocation);
    const run = this.#run(invocation, invocation.agent?.rootAgent);
    await replaceText(invocation.userContent, (text) => run.prompt(text));
  }

  /** The events of this run's own copy of the session, from which each request is made. */
  async #screenHistory(invocation: InvocationContext): Promise<void> {
    const run = this.#run(invocation, invocation.agent?.rootAgent);
    const { events } = invocation.session;
    for (const [index, event] of events.entries()) {
      if (!event.content) continue;
      const content = { ...event.content };
      await replaceText(content, (text) => run.earlier(event.author === "user" ? "Prompt" : "Reply", text));
      for (const [place, part] of content.parts?.entries() ?? []) {
        const { name, response } = part.functionResponse ?? {};
        // ADK's own requests are answered in the same form.
        if (!response || name?.startsWith("adk_request_") || isRefusal(response.error)) continue;
        const { content: shown, withheld } = await run.earlierResult(name, response);
        if (shown === response) continue;
        const functionResponse = { ...part.functionResponse, response: withheld ? { error: shown } : Object(shown) };
        content.parts = (content.parts ?? []).with(place, { ...part, functionResponse });
      }
      if (content.parts !== event.content.parts) events[index] = { ...event, content };
    }
  }

  /** A plugin that gives any value, even null, keeps the later ones from being called. This one gives none. */
  #goFirst({ pluginManager }: InvocationContext): void {
    const manager = pluginManager as unknown as { plugins: Set<BasePlugin> };
    manager.plugins = new Set([this, ...manager.plugins]);
  }
}

function hookTool(tool: BaseTool): void {
  if (hooked.has(tool)) return;
  hooked.add(tool);
  const { runAsync: body, checkRequireConfirmation: needsConfirmation } = tool;
  tool.runAsync = function (request) {
    const guard = guards.get(request.toolContext);
    // A tool that hands its context on to another is judged once.
    guards.delete(request.toolContext);
    return guard ? guard(this, body, request) : body.call(this, request);
  };
  // ADK resumes only a call whose tool says that it needs confirming.
  tool.checkRequireConfirmation = async function (args, context) {
    return (context !== undefined && wasAsked(context)) || needsConfirmation.call(this, args, context);
  };
}

function hookAgent(agent: BaseAgent): void {
  if (hooked.has(agent)) return;
  hooked.add(agent);
  hookStarts(Object.getPrototypeOf(agent));
  if (!isLlmAgent(agent)) return;
  // A toolset makes new tools each time, and ADK asks them about a confirmation before any callback.
  const list = agent.canonicalTools.bind(agent);
  agent.canonicalTools = async (context) => {
    const tools = await list(context);
    for (const tool of tools) hookTool(tool);
    return tools;
  };
}

/** Every agent starts in the class that they all extend. An agent may be of ADK's CommonJS build, which has its own. */
function hookStarts(prototype: object): void {
  let base = prototype as { createInvocationContext(parent: InvocationContext): InvocationContext };
  while ("createInvocationContext" in Object.getPrototypeOf(base)) base = Object.getPrototypeOf(base);
  if (hooked.has(base)) return;
  hooked.add(base);
  const create = base.createInvocationContext;
  base.createInvocationContext = function (parent: InvocationContext) {
    const context = create.call(this, parent);
    nearest(joiners)?.(context);
    meeters.get(context.pluginManager?.getPlugin(NAME) ?? {})?.(context);
    return context;
  };
}

/** With the error that the tool itself would give. */
function parsed(tool: BaseTool, args: unknown): unknown {
  try {
    return isFunctionTool(tool)
      ? (tool as unknown as { validateArgs(args: unknown): unknown }).validateArgs(args)
      : args;
  } catch (cause) {
    throw new Error(`Error in tool '${tool.name}': ${messageOf(cause)}`, { cause });
  }
}

/** Whether the latest confirmation that was requested for this call is the gate's. */
function wasAsked({ invocationContext, functionCallId }: Context): boolean {
  const requests = invocationContext.session.events
    .flatMap(getFunctionCalls)
    .filter(({ name }) => name === CONFIRMATION);
  const latest = requests.findLast(({ args }) => Object(args?.originalFunctionCall).id === functionCallId);
  const { ask, rules } = Object(Object(latest?.args?.toolConfirmation).payload);
  return typeof ask === "string" && Array.isArray(rules);
}

/** The tools by which a model gives its answer. */
function isReply({ invocationContext: { agent } }: Context, tool: BaseTool | undefined): boolean {
  if (!isLlmAgent(agent) || !tool) return false;
  return (
    (agent.mode === "task" && tool === agent.finishTaskTool) ||
    (tool.name === "set_model_response" && !hooked.has(tool) && isFunctionTool(tool) && !agent.tools.includes(tool))
  );
}

/** ADK drops the results of a turn that pauses, so every call counts but those that wait or were stopped. */
function historyOf({ session: { events }, invocationId }: InvocationContext): PastCall[] {
  const earlier = events.filter((event) => event.invocationId !== invocationId);
  const calls = earlier.flatMap(getFunctionCalls);
  const responses = earlier.flatMap(getFunctionResponses);
  const idsOf = (wasStopped: boolean) =>
    new Set(responses.filter(({ response }) => isRefusal(response?.error) === wasStopped).map(({ id }) => id));
  // A model may use one id twice, and then both calls count.
  const [stopped, ran] = [idsOf(true), idsOf(false)];
  const paused = new Set(calls.map(({ name, args }) => name === CONFIRMATION && Object(args?.originalFunctionCall).id));
  return calls
    .filter(({ id }) => ran.has(id) || !(stopped.has(id) || paused.has(id)))
    .map(({ name = "", args = {} }) => ({ tool: name, args }));
}

async function replaceText(content: Content, replace: (text: string) => string | Promise<string>): Promise<void> {
  const parts = [];
  for (const part of content.parts ?? []) {
    const text = part.text && !part.thought ? await replace(part.text) : undefined;
    parts.push(text === undefined || text === part.text ? part : { ...part, text });
  }
  if (parts.some((part, index) => part !== content.parts?.[index])) content.parts = parts;
}

function treeOf(agent: BaseAgent): BaseAgent[] {
  return [agent, ...agent.subAgents.flatMap(treeOf)];
}

function agentOf(tool: BaseTool): BaseAgent {
  return (tool as unknown as { agent: BaseAgent }).agent;
}
