/** The gate as an intervention for Strands Agents. */

import {
  AfterInvocationEvent,
  AfterToolCallEvent,
  Agent,
  BeforeInvocationEvent,
  ExecuteToolStage,
  HookOrder,
  InterruptEvent,
  InterventionHandler,
  InvokeModelStage,
  type JSONValue,
  JsonBlock,
  type LocalAgent,
  type Message,
  MessageAddedEvent,
  TextBlock,
  type Tool,
  type ToolContext,
  ToolResultBlock,
} from "@strands-agents/sdk";
import type { Core } from "../../conversation.js";
import { type AdapterOptions, Driver, runToken } from "../../driver.js";
import { messageOf } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { isRefusal } from "../../refusals.js";
import { isDenial, payloadOf, type Run } from "../../run.js";
import { nearest } from "../../running.js";
import { runAsync } from "../../steps.js";
import type { Decision, PastCall, Recorded } from "../../types.js";

/** One invocation of an agent or a sub-agent. */
export interface Invocation {
  agent: LocalAgent;
  // biome-ignore lint/suspicious/noExplicitAny: each host has its own state
  invocationState: Record<string, any>;
}

const NAME = "cedargate";
/** Where an agent keeps the name of a run that has paused, so that a snapshot has it. */
const PAUSED_RUN = "cedargate.run";
/** The model calls it to give its reply. */
const STRUCTURED_OUTPUT = "strands_structured_output";

/** What gates one invocation. An agent inside a tool has that of its caller, as many callers may share the agent. */
interface Guard {
  driver: Driver<Invocation>;
  parent?: Run;
  inherited?: Invocation["invocationState"];
}

/** The gates that each agent has an intervention for. */
const ownGates = new WeakMap<LocalAgent, Set<Core>>();
/** For each run, the guard of an agent that one of its tools invokes. */
const handedDown = new WeakMap<Run, Guard>();
const followed = new WeakSet<object>();

/** The tools of an agent, of its MCP clients and of the agents that it uses as tools, for `Gate.fromRules`. */
export async function toolsOf(agent: Agent): Promise<object[]> {
  await agent.initialize();
  const inner = await Promise.all(agent.tools.flatMap((tool) => subAgentOf(tool) ?? []).map(toolsOf));
  return [...new Map(([...inner.flat(), ...agent.tools] as Tool[]).map((tool) => [tool.name, tool])).values()];
}

/** An intervention's own hooks come before other middleware, so this one puts the gate around each tool's body. */
export class GateIntervention extends InterventionHandler {
  readonly name = NAME;
  readonly #driver: Driver<Invocation>;

  constructor(gate: Gate, options: AdapterOptions<Invocation>) {
    super();
    this.#driver = new Driver(gate, options);
    followSubAgents();
  }

  /** Strands calls this as the agent initialises. */
  observeAgent(agent: LocalAgent): void {
    const [driver, cores] = [this.#driver, ownGates.get(agent) ?? new Set<Core>()];
    if (cores.has(driver.core)) return;
    ownGates.set(agent, cores.add(driver.core));
    watch(agent as Agent, () => ({ driver }));
  }
}

/** Each invocation begins with `initialize`, which is the only sign of an agent that a tool's own code invokes. */
function followSubAgents(): void {
  if (followed.has(Agent.prototype)) return;
  followed.add(Agent.prototype);
  const { initialize } = Agent.prototype;
  Agent.prototype.initialize = async function (this: Agent) {
    await initialize.call(this);
    const find = () => {
      const guard = nearest(handedDown);
      return guard && !ownGates.get(this)?.has(guard.driver.core) ? guard : undefined;
    };
    if (followed.has(this) || !find()) return;
    followed.add(this);
    watch(this, find);
  };
}

/** Where `find` gives no guard, the agent is as it was. */
function watch(agent: Agent, find: () => Guard | undefined): void {
  const open = (given: Invocation["invocationState"], token?: string) => {
    const guard = find();
    if (!guard) return undefined;
    const { driver, parent, inherited } = guard;
    const invocationState = inherited ? { ...inherited, ...given } : given;
    const conversation = agent.sessionManager && agent.sessionId;
    const place = { conversation, token, parent, isInsideTool: true, history: () => historyOf(agent.messages) };
    const opened = driver.open({ agent, invocationState }, place);
    handedDown.set(opened, { driver, parent: opened, inherited: invocationState });
    driver.nameUnseen(hostedTools(agent));
    return opened;
  };
  let run: Run | undefined;
  // A call in the background may start when its invocation is over, and another has begun.
  const runs = new WeakMap<object, Run | undefined>();
  const runOf = (state: Invocation["invocationState"]) => (runs.has(state) ? runs.get(state) : (run ?? open(state)));
  /** The ids of the calls that have reached the gate, until their results are out. */
  const reached = new Set<string>();
  let isPaused = false;
  /** What a hook has asked to go on with. An error may still end it, so only the same state continues it. */
  let resumed: { state: object; id: string } | undefined;
  let isResumedByHook = false;
  // Later messages in the user's role are written by hooks and plugins.
  let takesInput = false;
  const [first, last] = [{ order: HookOrder.SDK_FIRST - 1 }, { order: HookOrder.SDK_LAST + 1 }];

  agent.addHook(
    BeforeInvocationEvent,
    async ({ invocationState }) => {
      isResumedByHook = resumed?.state === invocationState;
      const name = runToken(isResumedByHook ? resumed?.id : agent.appState.get(PAUSED_RUN));
      run = open(invocationState, name);
      runs.set(invocationState, run);
      if (!run) return;
      if (run.id === name) agent.appState.set(PAUSED_RUN, name);
      [isPaused, takesInput] = [false, true];
      for (const message of agent.messages) await screen(run, agent.messages, message, false);
    },
    last,
  );
  agent.addHook(
    MessageAddedEvent,
    async ({ message }) => {
      if (run && takesInput) await screen(run, agent.messages, message, !isResumedByHook);
    },
    first,
  );
  agent.addHook(InterruptEvent, () => {
    isPaused = true;
  });
  // This comes first, so that no hook's error leaves the run to the next invocation.
  let ending: Run | undefined;
  agent.addHook(
    AfterInvocationEvent,
    () => {
      [ending, run, resumed] = [run, undefined, undefined];
      if (ending && !isPaused) agent.appState.delete(PAUSED_RUN);
    },
    first,
  );
  // By now Strands has waited for the calls in the background, and a hook may have asked to go on.
  agent.addHook(
    AfterInvocationEvent,
    async ({ resume, invocationState: state }) => {
      if (ending && resume !== undefined) resumed = { state, id: ending.id };
      else if (!isPaused) await ending?.end();
    },
    last,
  );
  agent.addHook(
    AfterToolCallEvent,
    async (event) => {
      const { tool, toolUse, result, invocationState } = event;
      if (reached.delete(toolUse.toolUseId) || !tool || isStructuredOutput(tool) || result.status === "error") return;
      const current = runOf(invocationState);
      if (current) event.result = await replaced(result, (given) => current.answered(tool.name, toolUse.input, given));
    },
    first,
  );

  agent.addMiddleware(InvokeModelStage, async function* (context, next) {
    const current = runOf(context.invocationState);
    takesInput = false;
    if (!current) return yield* next(context);
    const toolSpecs = await current.offered(context.toolSpecs, ({ name }) =>
      name === STRUCTURED_OUTPUT ? undefined : name,
    );
    const answer = yield* next({ ...context, toolSpecs });
    await replaceText(answer.result.message, (text) => current.reply(text));
    return answer;
  });
  agent.addMiddleware(ExecuteToolStage, async function* (context, next) {
    takesInput = false;
    const { tool, toolUse, invocationState } = context;
    const current = runOf(invocationState);
    if (!current || !tool || isStructuredOutput(tool)) return yield* next(context);
    // Strands does not pass a sub-agent's pause on.
    const gated = gatedTool(tool, current, !current.isInsideTool, () => reached.add(toolUse.toolUseId));
    return yield* next({ ...context, tool: gated });
  });

  // `agent.tool.NAME.invoke()` skips hooks and middleware.
  const registry = agent.toolRegistry;
  const resolve = registry.resolve.bind(registry);
  registry.resolve = (name) => {
    const [tool, current] = [resolve(name), run ?? open({})];
    return current ? gatedTool(tool, current, false) : tool;
  };
}

function gatedTool(tool: Tool, run: Run, canPause: boolean, onReached?: () => void): Tool {
  async function* stream(context: ToolContext) {
    onReached?.();
    const { toolUse } = context;
    const failure = (error: unknown) =>
      new ToolResultBlock({
        toolUseId: toolUse.toolUseId,
        status: "error",
        content: [new TextBlock(isDenial(error) ? error.message : `Error: ${messageOf(error)}`)],
        ...(error instanceof Error && { error }),
      });
    const [parse, body] = split(tool);
    let args: unknown;
    try {
      args = parse(toolUse.input);
    } catch (error) {
      return failure(error);
    }

    const pause = (ask: Decision) => context.interrupt({ name: NAME, reason: payloadOf(ask) as JSONValue }) === true;
    const [answer, interrupt] = canPause ? [answerTo(context), pause] : [];
    const signal = context.cancelSignal;
    const call = await run.tryAdmit({ tool: tool.name, args, definition: tool, answer, interrupt, signal });
    if (call instanceof Error) return failure(call);

    const { returned } = yield* call.follow(
      body.stream({ ...context, toolUse: { ...toolUse, input: call.args as JSONValue } }),
    );
    const result = returned as ToolResultBlock;
    return await replaced(result, (given) => runAsync(call.settle(given, result.status === "error")));
  }
  // Getters run on the tool itself, which may have private fields.
  return new Proxy(tool, { get: (target, key) => (key === "stream" ? stream : Reflect.get(target, key)) });
}

/** `interrupt` gives an answer only by asking, and a refusal must hold even where the rules no longer ask. */
function answerTo({ agent, toolUse }: ToolContext): boolean | undefined {
  const state = (agent as { _interruptState?: { interrupts: Record<string, { response?: unknown }> } })._interruptState;
  const response = state?.interrupts[`tool:${toolUse.toolUseId}:${NAME}`]?.response;
  return response === undefined ? undefined : response === true;
}

/** A zod tool's parser, and the tool without it, so that what is parsed once is both judged and run. */
function split(tool: Tool): [parse: (input: unknown) => unknown, body: Tool] {
  const {
    _inputSchema: schema,
    _functionTool: inner,
    _callback: callback,
  } = tool as unknown as {
    _inputSchema?: { type?: string; parse(input: unknown): unknown };
    _functionTool?: Tool;
    _callback?: unknown;
  };
  if (!schema || !inner || schema.type === "void") return [(input) => input ?? {}, tool];
  const value = Object.create(inner, { _callback: { value: callback } });
  return [(input) => schema.parse(input), Object.create(tool, { _functionTool: { value } })];
}

/** An invocation's input may hold a whole history, and the host may have set the agent's messages itself. */
async function screen(run: Run, all: Message[], message: Message, isInput: boolean): Promise<void> {
  const kind = message.role === "user" ? "Prompt" : "Reply";
  await replaceText(message, (text) => (isInput && kind === "Prompt" ? run.prompt(text) : run.earlier(kind, text)));
  for (const [index, block] of message.content.entries()) {
    if (block.type !== "toolResultBlock") continue;
    const uses = all[all.indexOf(message) - 1]?.content.filter((use) => use.type === "toolUseBlock");
    const tool = uses?.find(({ toolUseId }) => toolUseId === block.toolUseId)?.name;
    message.content[index] = await replaced(block, (given) => run.earlierResult(tool, given));
  }
}

async function replaced(
  result: ToolResultBlock,
  replace: (given: unknown) => Promise<Recorded<unknown>>,
): Promise<ToolResultBlock> {
  const values = result.content.map((block) => {
    if (block.type === "jsonBlock") return Object(block.json).$value ?? block.json;
    return block.type === "textBlock" ? block.text : block;
  });
  const asBlock = (value: unknown) => ({
    type: "text",
    text: typeof value === "string" ? value : JSON.stringify(value),
  });
  const isText = result.content.every(({ type }) => type === "textBlock" || type === "jsonBlock");
  const given = values.length === 1 ? values[0] : isText ? values.map(asBlock) : values;
  const { content, withheld } = await replace(given);
  if (content === given) return result;
  const json = (Array.isArray(content) ? { $value: content } : content) as JSONValue;
  return new ToolResultBlock({
    toolUseId: result.toolUseId,
    status: withheld ? "error" : result.status,
    content: [typeof content === "string" ? new TextBlock(content) : new JsonBlock({ json })],
  });
}

async function replaceText({ content }: Message, replace: (text: string) => Promise<string>): Promise<void> {
  for (const [index, block] of content.entries()) {
    if (block.type !== "textBlock") continue;
    const text = await replace(block.text);
    if (text !== block.text) content[index] = new TextBlock(text);
  }
}

function historyOf(messages: Message[]): PastCall[] {
  const open = new Map<string, PastCall>();
  return messages
    .flatMap(({ content }) => content)
    .flatMap((block) => {
      if (block.type === "toolUseBlock") open.set(block.toolUseId, { tool: block.name, args: block.input });
      if (block.type !== "toolResultBlock") return [];
      const { status, content, toolUseId } = block;
      const wasStopped = status === "error" && content.length === 1 && isRefusal(Object(content[0]).text);
      return (!wasStopped && open.get(toolUseId)) || [];
    });
}

function subAgentOf(tool: Tool): Agent | undefined {
  const { agent } = tool as { agent?: unknown };
  return agent instanceof Agent ? agent : undefined;
}

function isStructuredOutput(tool: Tool): boolean {
  return tool.name === STRUCTURED_OUTPUT && tool.constructor.name === "StructuredOutputTool";
}

/** The provider's own tools are part of a model's configuration. */
function hostedTools(agent: Agent): string[] {
  const { builtInTools = [], params } = agent.model.getConfig() as {
    builtInTools?: object[];
    params?: { tools?: object[] };
  };
  const nameOf = (tool: { name?: string; type?: string }) => tool.name ?? tool.type ?? Object.keys(tool).join();
  return [...builtInTools, ...(params?.tools ?? [])].map(nameOf);
}
