/** The gate as an intervention for Strands Agents. */

import "./version.mjs";
// Older versions lack some names, and importing one by name would fail before the version is checked.
import * as sdk from "@strands-agents/sdk";
import { AfterToolCallEvent, type Agent, BeforeInvocationEvent, type LocalAgent, type Tool } from "@strands-agents/sdk";
import { CedarGateError } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { type AdapterOptions, Guard, type Unstated } from "../../guard.js";
import type { Run } from "../../run.js";
import { pluginName } from "../gates.js";
import { screenAnswer, screenEach } from "../history.js";
import { stopInsideTool } from "../remote.js";
import * as compat from "./compat.mjs";
import { screened, textsOf } from "./history.mjs";
import { FIRST, followInvocations, LAST, ownGuards, sourcesOf } from "./invocations.mjs";
import { gatedTool, subAgentOf } from "./tools.mjs";
import type { Invocation } from "./types.mjs";

export type { Invocation };

/** The tools of an agent, of its MCP clients and of the agents that it uses as tools, for `Gate.fromRules`. */
export async function toolsOf(agent: Agent): Promise<object[]> {
  await agent.initialize();
  const inner = await Promise.all(agent.tools.flatMap((tool) => subAgentOf(tool) ?? []).map(toolsOf));
  return [...new Map(([...inner.flat(), ...agent.tools] as Tool[]).map((tool) => [tool.name, tool])).values()];
}

/** An intervention's own hooks come before other middleware, so this one puts the gate around each tool's body. */
export class GateIntervention<State = Record<string, Unstated>> extends sdk.InterventionHandler {
  readonly name = pluginName();
  readonly #guard: Guard<Invocation>;

  constructor(gate: Gate, options: AdapterOptions<Invocation<State>>) {
    super();
    this.#guard = new Guard(gate, options as AdapterOptions<Invocation>);
    compat.verifyStrands();
    compat.patchStarts((agent) => sourcesOf(agent).length > 0 && attach(agent));
  }

  /** Strands calls this as the agent initialises. */
  async observeAgent(agent: LocalAgent): Promise<void> {
    const guards = attach(agent as Agent);
    const same = guards.find(({ gate }) => gate === this.#guard.gate);
    if (same && same !== this.#guard) throw new CedarGateError("an agent takes one `GateIntervention` for each gate");
    if (!same) guards.push(this.#guard);
    await compat.patchRemoteAgents(stopInsideTool);
  }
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

function gateSteps(agent: Agent, runsOf: (state: object) => Run[]): void {
  agent.addMiddleware(sdk.InvokeModelStage, async function* (context, next) {
    const runs = runsOf(context.invocationState);
    let { toolSpecs } = context;
    for (const run of runs)
      toolSpecs = await run.offered(toolSpecs, ({ name }) => (name === compat.STRUCTURED_OUTPUT ? undefined : name));
    const answer = yield* next({ ...context, toolSpecs });
    for (const run of runs) await screenEach(run, textsOf(answer.result.message, "Reply"));
    return answer;
  });

  /** The ids of the calls that have reached the gate, until their results are out. */
  const reached = new Set<string>();
  const addToolGate = () =>
    agent.addMiddleware(sdk.ExecuteToolStage, (context, next) => {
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
