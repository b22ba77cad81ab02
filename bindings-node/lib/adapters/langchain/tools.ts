/** Gates LangChain's tools: those that it is given, and those that an agent inside one of them calls. */

import { AsyncLocalStorage } from "node:async_hooks";
import { CedarGateError, denial } from "../../errors.js";
import { isAsyncGenerator } from "../../functions.js";
import type { Guard } from "../../guard.js";
import { type Attempt, payloadOf, type Run } from "../../run.js";
import type { RunningCall } from "../../running-call.js";
import { runAsync } from "../../steps.js";
import type { Decision } from "../../types.js";
import { callersOf, INNER_WAY_OUT } from "../gates.js";
import { remoteFault } from "../remote.js";
import * as compat from "./compat.js";
import { type Config, controlFlowOf, type Message, type Tool } from "./compat.js";
import { placeOf, setResult } from "./history.js";

/** One gate around a tool. */
export interface Layer {
  gate: object;
  runFor(config: Config): Run;
  /** The name that `wrap` has for the tool, whose schema it has compared already. */
  name?: string;
  wayOut?: string;
  onAdmit?(call: RunningCall): void;
}

/** Marks a gated tool in the metadata that callbacks get. */
export const GATED = "cedargate";
/** The layers whose middleware has passed a call on. A later middleware may yet replace that call's tool. */
export const awaitingLayers = new AsyncLocalStorage<(Layer & { callId: string })[]>();

const gatesOf = Symbol("the gates around a tool");
const origins = new WeakMap<RunningCall, ReturnType<typeof compat.originOf> & { run: Run }>();

export function wrapLangChainTool<Context>(guard: Guard<Context>, name: string, tool: object): object {
  const runFor = (config: Config) => guard.open(config as Context, placeOf(config, config.state?.messages));
  return gatedTool(tool as Tool, { gate: guard.gate, runFor, name });
}

export function gatedTool(tool: Tool, { gate, runFor, name, wayOut, onAdmit }: Layer): Tool {
  gateInnerTools(tool);
  const copy = compat.withBody(tool, async (parsed, config, body) => {
    const [run, origin] = [runFor(config), compat.originOf(config)];
    // A tool of one string declares `{ input }`, and gets the string.
    const isBare = typeof parsed !== "object";
    const canPause = config.interrupt && compat.hasCheckpointer(config);
    const remote = compat.remoteAgentOf(tool.name, parsed);
    const attempt: Attempt = {
      tool: name ?? tool.name,
      args: isBare ? { input: parsed } : parsed,
      callId: origin.callId,
      definition: name ? undefined : tool,
      fault: remote && remoteFault(run, remote, tool.name),
      wayOut,
      interrupt: canPause ? (ask: Decision) => config.interrupt?.(payloadOf(ask)) : undefined,
      controlFlow: controlFlowOf,
      signal: config.signal,
    };
    const isHandedOver = canPause && compat.isHeadless(tool);
    const call = await (isHandedOver ? admitOnce(run, attempt, config) : runAsync(run.admit(attempt)));
    origins.set(call, { ...origin, run });
    onAdmit?.(call);
    // A tool that the body itself invokes with this call's configuration is not the tool that the model called.
    const start = (args: unknown) => awaitingLayers.run([], () => body(args));
    const output = await (isHandedOver ? start(parsed) : call.perform(() => start(isBare ? parsed : call.args)));
    const hasArtifact = tool.responseFormat === "content_and_artifact";
    if (!isAsyncGenerator(output)) return finished(call, output, config, hasArtifact);
    return (async function* () {
      return await finished(call, (yield* call.follow(output)).returned, config, hasArtifact);
    })();
  });
  const [metadata, gates] = [{ ...tool.metadata, [GATED]: true }, [...(Object(tool)[gatesOf] ?? []), gate]];
  return Object.defineProperties(copy, { metadata: { value: metadata }, [gatesOf]: { value: gates } });
}

/** Whether the gate threw this for the model to read: a denial, or the notice for a result or error that is withheld. */
export function isNotice(thrown: unknown): thrown is CedarGateError {
  return thrown instanceof CedarGateError && thrown.decision !== undefined && thrown.name === "CedarGateError";
}

/** The agent that has called a tool inside `call`. Undefined means that the body of `call` has invoked the tool itself. */
export function innerAgentOf(call: RunningCall, config: Config): { agent: string | undefined; run: Run } | undefined {
  const [outer, inner] = [origins.get(call), compat.originOf(config)];
  const differs = (key: "step" | "callId" | "agent") => inner[key] !== undefined && inner[key] !== outer?.[key];
  if (!outer || !(differs("step") || differs("callId"))) return undefined;
  // An agent with no name inherits that of its caller.
  return { agent: differs("agent") ? inner.agent : undefined, run: outer.run };
}

/** From here on, any tool of this one's class is gated when an agent calls it inside a gated call. */
export function gateInnerTools(sample: Tool): void {
  compat.patchStarts(sample, async (tool, config, start) => {
    const { agent, callId } = compat.originOf(config);
    const callers = callersOf(agent, (call) => (origins.has(call) ? call : undefined));
    const inner = callers.flatMap((call) => innerAgentOf(call, config)?.run ?? []);
    const layers = [
      ...(awaitingLayers.getStore() ?? []).filter((layer) => layer.callId === callId),
      ...inner.map((run) => ({ gate: run.gate, runFor: () => run, wayOut: INNER_WAY_OUT })),
    ];
    const gated = layers.reduce(
      (one, layer) => (Object(one)[gatesOf]?.includes(layer.gate) ? one : gatedTool(one, layer)),
      tool,
    );
    if (gated === tool) return start(tool);

    // An error would end the run of an agent that has any `wrapToolCall`, so a notice is given as the result.
    let isError = false;
    const answering = compat.withBody(gated, async (parsed, _, body) => {
      try {
        return await body(parsed);
      } catch (thrown) {
        isError = isNotice(thrown);
        if (!isNotice(thrown)) throw thrown;
        return tool.responseFormat === "content_and_artifact" ? [thrown.message, undefined] : thrown.message;
      }
    });
    const output = await start(answering);
    for (const message of isError ? (compat.messagesIn(output) ?? []) : []) compat.update(message, { status: "error" });
    return output;
  });
}

/** The host runs a headless tool's call during a pause, so the call keeps its share and is not judged again. */
async function admitOnce(run: Run, attempt: Attempt, config: Config): Promise<RunningCall> {
  const { decision, stop } = await compat.runOnce(config, async () => {
    const call = await run.tryAdmit(attempt);
    return { decision: call.decision as Decision, stop: call instanceof Error && call.message };
  });
  if (stop) throw denial(decision, stop);
  return run.reopen(decision);
}

async function finished(call: RunningCall, output: unknown, config: Config, hasArtifact = false): Promise<unknown> {
  if (hasArtifact && Array.isArray(output) && output.length === 2)
    return [await finished(call, output[0], config), output[1]];
  const messages = compat.messagesIn(output);
  if (!messages) return runAsync(call.result(output));
  const message = messages.findLast((one) => one?.tool_call_id !== undefined);
  // A handoff passes the conversation on, and only what it adds is the tool's.
  const known = new Set(([config.state?.messages ?? []].flat() as Message[]).map((one) => one.id ?? one));
  for (const [index, other] of messages.entries()) {
    if (other == null || other === message || known.has(other.id ?? other)) continue;
    const isObject = typeof other === "object" && !Array.isArray(other);
    const said = isObject ? other.content : other;
    const { content } = await runAsync(call.partial(said));
    if (content === said) continue;
    if (isObject) compat.update(other, { content });
    else compat.setMessages(output, messages.fill(content as Message, index, index + 1));
  }
  const recorded = await runAsync(call.finish(message?.content, message?.status === "error"));
  if (message) setResult(message, recorded);
  return output;
}
