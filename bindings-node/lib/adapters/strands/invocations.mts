/** Which gates guard each invocation of a Strands agent, and when its runs begin and end. */

// Older versions lack some names, and importing one by name would fail before the version is checked.
import * as sdk from "@strands-agents/sdk";
import { AfterInvocationEvent, type Agent, BeforeInvocationEvent, type LocalAgent } from "@strands-agents/sdk";
import { hostedName } from "../../declarations.js";
import { type Guard, runToken } from "../../guard.js";
import type { Run } from "../../run.js";
import { callersOf } from "../gates.js";
import { catchUp } from "../history.js";
import * as compat from "./compat.mjs";
import { entriesOf, isCallFree, markIfCallFree } from "./history.mjs";
import type { Invocation } from "./types.mjs";

/** One gate of an invocation. An agent inside a tool gets its caller's for that call alone, as callers may share the agent. */
interface Source {
  guard: Guard<Invocation>;
  parent?: Run;
  inherited?: Invocation["invocationState"];
}

/** Where an agent keeps the name of a run that has paused, so that a snapshot has it. */
const PAUSED_RUN = "cedargate.run";
export const [FIRST, LAST] = [{ order: sdk.HookOrder.SDK_FIRST - 1 }, { order: sdk.HookOrder.SDK_LAST + 1 }];

/** For each agent that has the hooks, the guards of its own interventions. */
export const ownGuards = new WeakMap<LocalAgent, Guard<Invocation>[]>();
/** For each run, what gates an agent that one of its tools invokes. */
const handedDown = new WeakMap<object, Source>();

export function sourcesOf(agent: Agent): Source[] {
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

/** Opens and ends the runs of each invocation. It gives a function that finds them by the invocation's state. */
export function followInvocations(agent: Agent): (state: object) => Run[] {
  let current: Run[] | undefined;
  let ending: Run[] = [];
  let state = {};
  let [token, isPaused, isResumedByHook, wasCallFree] = ["", false, false, false];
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
    wasCallFree = isCallFree(messages);
    if (current.some(({ id }) => id === token)) agent.appState.set(PAUSED_RUN, token);
    // What a hook goes on with is not the user's words. The input may also hold earlier turns.
    const firstNew = Math.max(agent.messages.length, messages.findLastIndex(({ role }) => role === "assistant") + 1);
    for (const run of current)
      await catchUp(run, entriesOf(messages, isResumedByHook || isContinued ? Infinity : firstNew));
  });
  agent.addHook(sdk.InterruptEvent, () => {
    isPaused = true;
  });
  // This comes first, so that no hook's error leaves the runs to the next invocation.
  const leave = () => {
    [ending, current, resumedState] = [current ?? [], undefined, undefined];
    if (ending.length === 0 || isPaused) return;
    agent.appState.delete(PAUSED_RUN);
    if (wasCallFree) markIfCallFree(agent.messages);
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

/** The provider's own tools are part of a model's configuration. */
function hostedTools(agent: Agent): string[] {
  const { builtInTools = [], params } = Object(agent.model.getConfig());
  return [...builtInTools, ...(params?.tools ?? [])].map(hostedName);
}
