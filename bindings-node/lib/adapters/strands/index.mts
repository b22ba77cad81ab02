/** The gate as an intervention for Strands Agents. */

import {
  AfterInvocationEvent,
  AfterToolCallEvent,
  type Agent,
  BeforeInvocationEvent,
  ExecuteToolStage,
  HookOrder,
  InterruptEvent,
  InterventionHandler,
  InvokeModelStage,
  type LocalAgent,
  type Tool,
} from "@strands-agents/sdk";
import type { Gate } from "../../gate.js";
import { type AdapterOptions, Guard, runToken } from "../../guard.js";
import type { Run } from "../../run.js";
import { callersOf, pluginName } from "../gates.js";
import { catchUp, screenAnswer, screenEach } from "../history.js";
import { stopInsideTool } from "../remote.js";
import * as compat from "./compat.mjs";
import { entriesOf, isCallFree, markIfCallFree, screened, textsOf } from "./history.mjs";
import { gatedTool, subAgentOf } from "./tools.mjs";

/** One invocation of an agent or a sub-agent. */
export interface Invocation {
  agent: LocalAgent;
  // biome-ignore lint/suspicious/noExplicitAny: each host has its own state
  invocationState: Record<string, any>;
}

/** What gates an invocation. An agent inside a tool has its caller's for that call, as many callers may share it. */
interface Source {
  guard: Guard<Invocation>;
  parent?: Run;
  inherited?: Invocation["invocationState"];
}

/** Where an agent keeps the name of a run that has paused, so that a snapshot has it. */
const PAUSED_RUN = "cedargate.run";
const [FIRST, LAST] = [{ order: HookOrder.SDK_FIRST - 1 }, { order: HookOrder.SDK_LAST + 1 }];

/** For each agent that has the hooks, the guards of its own interventions. */
const ownGuards = new WeakMap<LocalAgent, Guard<Invocation>[]>();
/** For each run, what gates an agent that one of its tools invokes. */
const handedDown = new WeakMap<object, Source>();

/** The tools of an agent, of its MCP clients and of the agents that it uses as tools, for `Gate.fromRules`. */
export async function toolsOf(agent: Agent): Promise<object[]> {
  await agent.initialize();
  const inner = await Promise.all(agent.tools.flatMap((tool) => subAgentOf(tool) ?? []).map(toolsOf));
  return [...new Map(([...inner.flat(), ...agent.tools] as Tool[]).map((tool) => [tool.name, tool])).values()];
}

/** An intervention's own hooks come before other middleware, so this one puts the gate around each tool's body. */
export class GateIntervention extends InterventionHandler {
  readonly name: string;
  readonly #guard: Guard<Invocation>;

  constructor(gate: Gate, options: AdapterOptions<Invocation>) {
    super();
    this.#guard = new Guard(gate, options);
    this.name = pluginName(this.#guard.gate);
    compat.verifyStrands();
    compat.patchStarts((agent) => sourcesOf(agent).length > 0 && attach(agent));
  }

  /** Strands calls this as the agent initialises. */
  async observeAgent(agent: LocalAgent): Promise<void> {
    const guards = attach(agent as Agent);
    if (!guards.some(({ gate }) => gate === this.#guard.gate)) guards.push(this.#guard);
    await compat.patchRemoteAgents(stopInsideTool);
  }
}

function sourcesOf(agent: Agent): Source[] {
  const own = ownGuards.get(agent) ?? [];
  const callers = callersOf(agent.name, ({ run }) => handedDown.get(run));
  return [
    ...own.map((guard) => ({ guard })),
    ...callers.filter(({ guard }) => !own.some(({ gate }) => gate === guard.gate)),
  ];
}

/** One run for each gate. With none, the agent is as it would be without the hooks. */
function openRuns(
  agent: Agent,
  given: Invocation["invocationState"],
  token?: string,
  messages = agent.messages,
): Run[] {
  return sourcesOf(agent).map(({ guard, parent, inherited }) => {
    const invocationState = inherited ? { ...inherited, ...given } : given;
    const place = { conversation: agent.sessionManager && agent.sessionId, token, parent, isInsideTool: true };
    const history = { history: () => entriesOf(messages), isHistoryComplete: isCallFree(messages) };
    const run = guard.open({ agent, invocationState }, { ...place, ...history });
    handedDown.set(run, { guard, parent: run, inherited: invocationState });
    guard.warnUnseen(hostedTools(agent));
    return run;
  });
}

/** Adds the hooks once, and gives the agent's own guards. */
function attach(agent: Agent): Guard<Invocation>[] {
  const guards = ownGuards.get(agent) ?? [];
  if (ownGuards.has(agent)) return guards;
  compat.verifyStrands(agent);
  ownGuards.set(agent, guards);
  gateSteps(agent, followInvocations(agent));
  return guards;
}

/** Opens and ends the runs of each invocation. It gives a function that finds them by the invocation's state. */
function followInvocations(agent: Agent): (state: object) => Run[] {
  let current: Run[] | undefined;
  let ending: Run[] = [];
  let state = {};
  let [token, isPaused, isResumedByHook] = ["", false, false];
  /** The state with which a hook has asked to go on. An error may still end the invocation before that. */
  let resumedState: object | undefined;
  // A call in the background may start when its invocation is over, and another has begun.
  const byState = new WeakMap<object, Run[]>();

  const begin = ({ invocationState }: BeforeInvocationEvent) => {
    [state, isResumedByHook, isPaused] = [invocationState, resumedState === invocationState, false];
    if (!isResumedByHook) token = runToken(agent.appState.get(PAUSED_RUN));
  };
  agent.addHook(BeforeInvocationEvent, begin, LAST);
  compat.patchInput(agent, async (input, isContinued) => {
    const messages = [...agent.messages, ...compat.pausedTurnOf(agent), ...input];
    current = openRuns(agent, state, token, messages);
    byState.set(state, current);
    if (current.some(({ id }) => id === token)) agent.appState.set(PAUSED_RUN, token);
    // What a hook goes on with is not the user's words. The input may also hold earlier turns.
    const firstNew = Math.max(agent.messages.length, messages.findLastIndex(({ role }) => role === "assistant") + 1);
    for (const run of current)
      await catchUp(run, entriesOf(messages, isResumedByHook || isContinued ? Infinity : firstNew));
  });
  agent.addHook(InterruptEvent, () => {
    isPaused = true;
  });
  // This comes first, so that no hook's error leaves the runs to the next invocation.
  const leave = () => {
    [ending, current, resumedState] = [current ?? [], undefined, undefined];
    if (ending.length > 0 && !isPaused) agent.appState.delete(PAUSED_RUN);
  };
  agent.addHook(AfterInvocationEvent, leave, FIRST);
  // By now Strands has waited for the calls in the background, and a hook may have asked to go on.
  const end = async ({ resume, invocationState }: AfterInvocationEvent) => {
    if (resume !== undefined) resumedState = invocationState;
    else if (!isPaused) for (const run of ending) await run.end();
  };
  agent.addHook(AfterInvocationEvent, end, LAST);
  return (given) => byState.get(given) ?? current ?? openRuns(agent, given);
}

function gateSteps(agent: Agent, runsOf: (state: object) => Run[]): void {
  agent.addMiddleware(InvokeModelStage, async function* (context, next) {
    const runs = runsOf(context.invocationState);
    let { toolSpecs } = context;
    for (const run of runs)
      toolSpecs = await run.offered(toolSpecs, ({ name }) => (name === compat.STRUCTURED_OUTPUT ? undefined : name));
    const answer = yield* next({ ...context, toolSpecs });
    for (const run of runs) await screenEach(run, textsOf(answer.result.message, "Reply"));
    if (runs.length > 0) markIfCallFree(answer.result.message, agent.messages);
    return answer;
  });

  /** The ids of the calls that have reached the gate, until their results are out. */
  const reached = new Set<string>();
  const addToolGate = () =>
    agent.addMiddleware(ExecuteToolStage, (context, next) => {
      const { tool, toolUse, invocationState } = context;
      const runs = runsOf(invocationState);
      if (runs.length === 0 || !tool || compat.isStructuredOutput(tool)) return next(context);
      return next({ ...context, tool: gatedTool(tool, runs, () => reached.add(toolUse.toolUseId)) });
    });
  // The middleware that is added last is nearest to the tool, so no other can replace the tool that is gated.
  let removeToolGate = addToolGate();
  const moveLast = () => {
    removeToolGate();
    removeToolGate = addToolGate();
  };
  agent.addHook(BeforeInvocationEvent, moveLast, LAST);

  const judgeAnswer = async (event: AfterToolCallEvent) => {
    const { tool, toolUse, invocationState } = event;
    if (reached.delete(toolUse.toolUseId) || !tool || compat.isStructuredOutput(tool)) return;
    const attempt = { tool: tool.name, args: toolUse.input, callId: toolUse.toolUseId };
    for (const run of runsOf(invocationState)) {
      event.result = await screened(event.result, (given) =>
        screenAnswer(run, attempt, given, event.result.status === "error"),
      );
    }
  };
  agent.addHook(AfterToolCallEvent, judgeAnswer, FIRST);

  compat.patchDirectCalls(agent, (tool) => {
    const runs = runsOf({});
    return runs.length > 0 ? gatedTool(tool, runs) : tool;
  });
}

/** The provider's own tools are part of a model's configuration. */
function hostedTools(agent: Agent): string[] {
  const { builtInTools = [], params } = Object(agent.model.getConfig());
  const nameOf = (tool: { name?: string; type?: string }) => tool.name ?? tool.type ?? Object.keys(tool).join();
  return [...builtInTools, ...(params?.tools ?? [])].map(nameOf);
}
