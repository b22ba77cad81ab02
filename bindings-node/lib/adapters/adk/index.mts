/** The gate as a plugin for Google's Agent Development Kit. */

import "./version.js";
import {
  BaseAgent,
  BasePlugin,
  Context,
  createEvent,
  type Event,
  type InvocationContext,
  isAgentTool,
  isBaseTool,
  isLlmAgent,
  type LiveRequestQueue,
} from "@google/adk";
import { overriding } from "../../compat.js";
import { CedarGateError } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { type AdapterOptions, Guard } from "../../guard.js";
import type { Run } from "../../run.js";
import { callersOf, pluginName } from "../gates.js";
import { catchUp, screenAnswer, screenEach } from "../history.js";
import { remoteFault } from "../remote.js";
import * as compat from "./compat.mjs";
import { asResponse, entriesOf, inputOf, type Part, textsOf, transcriptsOf } from "./history.mjs";
import { handOver, runsToConsult, runTool, TRANSFER } from "./tools.mjs";

type Given<Callback extends keyof BasePlugin> = BasePlugin[Callback] extends (given: infer T) => unknown ? T : never;

/** The tools of agents, their toolsets and their sub-agents, with `transfer_to_agent`, for `Gate.fromRules`. */
export async function toolsOf(...roots: BaseAgent[]): Promise<object[]> {
  const found = new Map<string, object>();
  for (const agent of roots.flatMap(treeOf)) {
    if (agent.subAgents.length > 0) found.set(TRANSFER.name, TRANSFER);
    for (const tool of isLlmAgent(agent) ? await agent.canonicalTools() : []) {
      const inner = isAgentTool(tool) ? await toolsOf(compat.agentOf(tool)) : [];
      for (const one of [...inner, tool]) found.set(Object(one).name, one);
    }
  }
  return [...found.values()];
}

/** `principal`, `session` and `onAsk` get ADK's `Context`, whose `agentName` tells sub-agents apart. */
export class GatePlugin extends BasePlugin {
  /** The plugin that opened each run, for a runner that one of the run's tools starts. */
  static readonly #owners = new WeakMap<object, [GatePlugin, Run]>();
  readonly #guard: Guard<Context>;
  /** Each agent's run. They are kept by ADK's session object, of which each invocation loads its own copy. */
  readonly #runs = new WeakMap<object, Map<BaseAgent | undefined, Run>>();
  /** For the session of a runner inside a tool, the run that called the tool. */
  readonly #callers = new WeakMap<object, Run>();
  /** The invocations whose prompt is recorded, and the parts of replies that are. */
  readonly #recorded = new WeakSet<InvocationContext | Part>();

  constructor(gate: Gate, options: AdapterOptions<Context>) {
    super(pluginName());
    this.#guard = new Guard(gate, options);
    compat.verifyAdk();
    compat.patchStarts(BaseAgent.prototype, GatePlugin.#onStart);
  }

  /** A prompt that is recorded here is changed before ADK saves it. The run's `stateDelta` is not applied yet. */
  override async onUserMessageCallback({ invocationContext }: Given<"onUserMessageCallback">) {
    compat.putFirst(this, invocationContext);
    if (this.#guard.knows(new Context({ invocationContext }))) await this.#recordPrompt(invocationContext);
    this.#runs.delete(invocationContext.session);
    return undefined;
  }

  override async beforeRunCallback({ invocationContext }: Given<"beforeRunCallback">) {
    const { agent, session, liveRequestQueue: queue } = invocationContext;
    compat.putFirst(this, invocationContext);
    for (const one of agent ? treeOf(agent.rootAgent) : []) compat.patchStarts(one, GatePlugin.#onStart);
    await this.#recordPrompt(invocationContext);
    // Each request is made from the events of this run's own copy of the session.
    for (const [index, event] of session.events.entries()) {
      if (event.content) session.events[index] = { ...event, content: { ...event.content } };
    }
    const run = this.#run(invocationContext, agent?.rootAgent);
    await catchUp(run, entriesOf(session.events));
    if (queue) Object.assign(invocationContext, { liveRequestQueue: screenedQueue(run, queue) });
    return undefined;
  }

  /** A hidden tool stays in `toolsDict`, so that a call to it reaches the gate. */
  override async beforeModelCallback({ callbackContext, llmRequest }: Given<"beforeModelCallback">) {
    const run = this.#run(callbackContext.invocationContext);
    const offered = [];
    for (const group of llmRequest.config?.tools ?? []) {
      const { functionDeclarations: declared, ...hosted } = group as { functionDeclarations?: { name?: string }[] };
      this.#guard.warnUnseen(Object.keys(hosted));
      const nameOf = ({ name = "" }) =>
        compat.isReply(callbackContext, llmRequest.toolsDict[name]) ? undefined : name;
      const functionDeclarations = await run.offered(declared ?? [], nameOf);
      if (functionDeclarations.length > 0) offered.push({ ...hosted, functionDeclarations });
      else if (Object.keys(hosted).length > 0) offered.push(declared ? hosted : group);
    }
    if (llmRequest.config?.tools) llmRequest.config.tools = offered;
    return undefined;
  }

  /** A reply that is recorded here is changed before an agent keeps it under its `outputKey`. */
  override async afterModelCallback({ callbackContext, llmResponse }: Given<"afterModelCallback">) {
    const [{ content, partial }, { invocationContext }] = [llmResponse, callbackContext];
    if (!content?.parts) return undefined;
    const run = this.#run(invocationContext);
    if (!partial) await screenEach(run, textsOf(content, "Reply"));
    if (invocationContext.runConfig?.pauseOnToolCalls) {
      const parts = [];
      for (const part of content.parts)
        if (!partial || !part.functionCall) parts.push(await handOver(run, part, callbackContext));
      content.parts = parts;
    }
    for (const part of partial ? [] : content.parts) this.#recorded.add(part);
    return undefined;
  }

  /** Live models, remote agents and callbacks reply without passing `afterModelCallback`. */
  override async onEventCallback({ invocationContext, event }: Given<"onEventCallback">) {
    const replies = event.author === "user" ? [] : textsOf(event.content ?? {}, "Reply", this.#recorded);
    const run = this.#run(invocationContext, invocationContext.agent?.rootAgent);
    if (!event.partial) await screenEach(run, [...replies, ...transcriptsOf(event)]);
    return undefined;
  }

  /** Other callbacks come after this one and may edit the arguments, so the call is judged when it reaches its tool. */
  override async beforeToolCallback({ tool, toolContext }: Given<"beforeToolCallback">) {
    if (compat.isReply(toolContext, tool)) return undefined;
    compat.patchTool(tool, runTool);
    if (isAgentTool(tool)) compat.patchStarts(compat.agentOf(tool), GatePlugin.#onStart);
    runsToConsult.set(toolContext, [
      ...(runsToConsult.get(toolContext) ?? []),
      this.#run(toolContext.invocationContext),
    ]);
    return undefined;
  }

  /** If the call has not reached its tool, a callback has answered for it. The first plugin here acts for every gate. */
  override async afterToolCallback({ tool, toolArgs, toolContext, result }: Given<"afterToolCallback">) {
    const runs = runsToConsult.get(toolContext) ?? [];
    runsToConsult.delete(toolContext);
    let response = result;
    for (const run of result == null ? [] : runs) {
      const attempt = { tool: tool.name, args: toolArgs, callId: toolContext.functionCallId };
      response = asResponse(await screenAnswer(run, attempt, response, "error" in response));
    }
    return response === result ? undefined : response;
  }

  /** A runner inside a tool lacks its callers' plugins. It may be shared, so only this invocation gets them. */
  static async #onStart(context: InvocationContext): Promise<Event | undefined> {
    const gates = () => compat.pluginsOf(context).filter((plugin) => #guard in plugin);
    for (const [plugin, caller] of callersOf(context.agent?.rootAgent.name, ({ run }) => GatePlugin.#owners.get(run))) {
      if (gates().some((own) => own.#guard.gate === caller.gate)) continue;
      Object.assign(context, { pluginManager: Object.create(context.pluginManager) });
      compat.putFirst(plugin, context);
      plugin.#callers.set(context.session, caller);
    }
    if (new Set(gates().map((plugin) => plugin.#guard.gate)).size < gates().length)
      throw new CedarGateError("a runner takes one `GatePlugin` for each gate");
    for (const plugin of gates()) {
      const text = await plugin.#whyNotStart(context);
      const { invocationId, agent, branch } = context;
      const content = { role: "model", parts: [{ text }] };
      if (text) return createEvent(Object({ invocationId, author: agent?.name, branch, content }));
    }
    return undefined;
  }

  async #whyNotStart(context: InvocationContext): Promise<string | undefined> {
    const { agent } = context;
    if (isLlmAgent(agent)) {
      compat.patchToolsOf(agent, runTool);
      // A live run has no `beforeModelCallback` in which to find the provider's own tools.
      const hosted = context.liveRequestQueue ? agent.tools.filter(isBaseTool).filter(compat.isHosted) : [];
      this.#guard.warnUnseen([
        ...hosted.map(({ name }) => name),
        ...(agent.codeExecutor ? [`${agent.name}.codeExecutor`] : []),
      ]);
    }
    if (!compat.isRemote(agent)) return undefined;
    const run = this.#run(context);
    const fault = remoteFault(run, agent.name);
    const call = fault && (await run.tryAdmit({ tool: agent.name, args: {}, fault }));
    return call instanceof Error ? call.message : undefined;
  }

  /** A sub-agent's session is a child of that of the agent above it. */
  #run(invocation: InvocationContext, agent = invocation.agent): Run {
    const { session, invocationId } = invocation;
    const runs = this.#runs.get(session) ?? new Map();
    this.#runs.set(session, runs);
    if (!runs.has(agent)) {
      const caller = this.#callers.get(session);
      const context = new Context({ invocationContext: agent ? invocation.clone({ agent }) : invocation });
      const run = this.#guard.open(context, {
        conversation: [session.appName, session.userId, session.id].map(encodeURIComponent).join("/"),
        parent: agent?.parentAgent ? this.#run(invocation, agent.parentAgent) : caller,
        history: () => entriesOf(session.events.filter((event) => event.invocationId !== invocationId)),
        isHistoryComplete: true,
        ...(caller && { isInsideTool: true }),
      });
      runs.set(agent, run);
      GatePlugin.#owners.set(run, [this, run]);
    }
    return runs.get(agent);
  }

  async #recordPrompt(invocation: InvocationContext): Promise<void> {
    if (this.#recorded.has(invocation) || !invocation.userContent) return;
    this.#recorded.add(invocation);
    await screenEach(this.#run(invocation, invocation.agent?.rootAgent), inputOf(invocation.userContent));
  }
}

/** What the host sends in a live run goes straight from its queue to the model. */
function screenedQueue(run: Run, queue: LiveRequestQueue): LiveRequestQueue {
  const get: LiveRequestQueue["get"] = async (signal) => {
    const request = await queue.get(signal);
    if (!request.content) return request;
    const content = { ...request.content };
    await screenEach(run, inputOf(content));
    return { ...request, content };
  };
  return overriding(queue, { get });
}

function treeOf(agent: BaseAgent): BaseAgent[] {
  return [agent, ...agent.subAgents.flatMap(treeOf)];
}
