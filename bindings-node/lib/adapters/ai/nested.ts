/**
 * Gates a `generateText` or `streamText` that a gated tool starts with no gate of its own.
 *
 * Nothing can be added to such a call's settings, so its tools are changed in place. They behave as before for
 * anyone who uses them outside that gated tool.
 */

import { AsyncLocalStorage } from "node:async_hooks";
import { type Definition, fieldsOf, isBody } from "../../catalog.js";
import type { Body } from "../../functions.js";
import type { Run } from "../../run.js";
import { enclosingCall, type RunningCall, runningCalls } from "../../running-call.js";
import type { GateState } from "../../session-steps.js";
import { runAsync } from "../../steps.js";
import { isRunElsewhere, type Loose, type Start, watchCalls } from "./compat.js";
import { gatedExecute, gatesOf, type Route } from "./tools.js";

/** The runs of this adapter and of `wrap`. An agent inside another adapter's tool is left alone. */
const runs = new WeakSet<object>();
/** For each gated call, the gated function of each tool of the agents that it has started. */
const replacements = new WeakMap<RunningCall, Map<Definition, Body>>();
/** For each gated call that has started an agent whose tools cannot be reached, the calls that must stop it. */
const ungated = new WeakMap<RunningCall, { callers: RunningCall[]; hostTool: string | undefined }>();
const patched = new WeakSet<object>();
/** Holds the enclosing call while `withGate` runs the SDK, which tells a gated call from one inside its tools. */
const gatedStart = new AsyncLocalStorage<RunningCall | undefined>();
let isWatching = false;

/** The SDK is first watched when a gated tool runs, so that importing the adapter changes nothing. */
export function watchInside(run: Run): void {
  runs.add(run);
  if (!isWatching) watchCalls({ onStart, stop });
  isWatching = true;
}

/** An agent that only another gate monitors still counts as having no gate. */
export function startGated<T>(gate: GateState, start: () => T): T {
  const here = enclosingCall();
  return !gate.isMonitor || gate === here?.gate ? gatedStart.run(here, start) : start();
}

function onStart({ tools: given, recordInputs, functionId, callId }: Start): void {
  const tools = given ?? {};
  const here = enclosingCall();
  const callers = runningCalls().filter((call) => runs.has(call.run) && !call.trusts(functionId));
  if (!here || callers.length === 0 || gatedStart.getStore() === here) return;
  const unreached = Object.keys(tools).filter((name) => {
    // Version 6 cannot stop a tool, but it announces the very set that it uses, so a frozen tool can be replaced there.
    if (callId === undefined && Object.isSealed(tools[name])) Reflect.set(tools, name, { ...tools[name] });
    return !gateInPlace(here, callers, name, fieldsOf(tools[name]));
  });
  // Nothing announces the call of a tool with no function, so an agent that has one is stopped before its model.
  const hostTool = unreached.find((name) => !isBody(tools[name]?.execute));
  if (unreached.length > 0 || recordInputs === false) ungated.set(here, { callers, hostTool });
}

/** Gives false if the tool cannot be changed. Its calls are judged in the run of the tool that started the agent. */
function gateInPlace(here: RunningCall, callers: RunningCall[], name: string, tool: Definition): boolean {
  const own = replacements.get(here) ?? new Map<Definition, Body>();
  replacements.set(here, own);
  if (own.has(tool) || isRunElsewhere(tool)) return true;
  // A tool with no function is judged when its input is complete, and a denial then ends the agent's run.
  const key = isBody(tool.execute) ? "execute" : "onInputAvailable";
  let gated = tool[key] as Body;
  for (const { gate, run: caller, decision } of callers) {
    if (gatesOf.get(gated)?.some((other) => other === gate || !other.isMonitor)) continue;
    const [run, before] = [caller as Run, gated];
    const wayOut = `To let the agent inside \`${decision.tool}\` run with no gate, list that tool in \`trusted\`.`;
    const attempt = { tool: name, definition: tool, wayOut };
    const route: Route = { gate, key: name, attempt, runFor: () => run, onRun: watchInside };
    const handOver = async (given: Loose) => {
      await before?.call(tool, given);
      await runAsync(run.admit({ ...attempt, args: given.input }));
    };
    gated = key === "execute" ? gatedExecute(route, tool, before) : (handOver as Body);
  }
  if (gated === tool[key]) return true;
  if (!patch(tool, key)) return false;
  own.set(tool, gated);
  return true;
}

function patch(tool: Definition, key: string): boolean {
  if (patched.has(tool)) return true;
  let own = tool[key];
  const get = function (this: Definition) {
    const here = enclosingCall();
    return (here && replacements.get(here)?.get(this)) ?? own;
  };
  const set = (value: unknown) => {
    own = value;
  };
  const enumerable = Object.prototype.propertyIsEnumerable.call(tool, key);
  return Reflect.defineProperty(tool, key, { get, set, enumerable, configurable: true }) && Boolean(patched.add(tool));
}

/** Such an agent's model cannot be told why, so the denial ends the call that started the agent. */
function stop(calledTool?: string): Promise<void> | undefined {
  const here = enclosingCall();
  const found = here && gatedStart.getStore() !== here ? ungated.get(here) : undefined;
  const tool = calledTool ?? found?.hostTool;
  if (!found || tool === undefined) return undefined;
  const deny = async (call: RunningCall) => {
    const denial = await call.stopUngated({ tool, wayOut: "Start it through `withGate`" });
    if (denial) call.abandon(denial);
  };
  const denied = Promise.allSettled(found.callers.map(deny)).then(() => {});
  return found.callers.some(({ gate }) => !gate.isMonitor) ? denied : undefined;
}
