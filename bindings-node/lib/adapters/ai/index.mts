/** The gate in the Vercel AI SDK's loop. */

import "./version.js";
import * as sdk from "ai";
import { type Definition, fieldsOf, isBody } from "../../catalog.js";
import { CedarGateError } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { type AdapterOptions, Guard, runToken, type Unstated } from "../../guard.js";
import type { Run } from "../../run.js";
import { zodConverters } from "../../schemas.js";
import { isPromise, runAsync } from "../../steps.js";
import { isCaller, isRunElsewhere, type Loose, settingsOf, testAgent, testSdk, withSettings } from "./compat.js";
import { gatedHostTool, labelResults, renamingInvalid } from "./host-tools.mjs";
import {
  answersOf,
  historyOf,
  isCallFree,
  latestOf,
  type Part,
  recordPrompts,
  type SdkMessage,
  screened,
} from "./messages.js";
import { gatedModel } from "./model.js";
import { startGated, watchInside } from "./nested.js";
import { gatedTool, type Route, requestFor } from "./tools.js";

/** The settings of one call. An agent's also hold the call's `options`. */
export type CallSettings<Context = Unstated, Options = Context> = Omit<
  Parameters<typeof sdk.generateText>[0] & Pick<sdk.ToolLoopAgentSettings, "id" | "instructions">,
  "runtimeContext" | "experimental_context" | "toolsContext"
> & {
  runtimeContext: Context;
  /** What version 6 has in the place of `runtimeContext`. */
  experimental_context: Context;
  options: Options;
  /** Each tool's own context. */
  toolsContext: Record<string, Unstated>;
};

zodConverters.push((schema) => sdk.asSchema(schema).jsonSchema);

/** How many gates have been put on each set of tools, so that each keeps its own run's name in the history. */
const layers = new WeakMap<object, number>();

/** Gives a gated copy of `generateText`, of `streamText` or of a `ToolLoopAgent`. */
export function withGate<Context = Unstated, Options = Context>(
  gate: Gate,
  options: AdapterOptions<CallSettings<Context, Options>>,
): <T extends object>(target: T) => T {
  testSdk(sdk);
  const guard = new Guard(gate, options as AdapterOptions<Loose>);
  const gated = (start: (loop: Loop) => unknown) => {
    const loop = new Loop(guard);
    const result = startGated(guard.gate, () => start(loop));
    return isPromise(result) ? Promise.resolve(result).catch((thrown) => loop.fail(thrown)) : result;
  };
  return <T extends object>(target: T) => {
    if (isBody(target)) return ((settings: Loose) => gated((loop) => target(loop.gate(settings, settings)))) as T;
    const agent = target as Loose;
    if (!isBody(agent?.generate) || !settingsOf(agent)) {
      throw new CedarGateError("expected `generateText`, `streamText` or a `ToolLoopAgent`");
    }
    let tested: Promise<void> | undefined;
    const method = (name: string) => ({
      // A second gate around this copy calls it on an object with that gate's settings.
      async value(this: Loose | undefined, call: Loose) {
        tested ??= testAgent(agent);
        await tested;
        const self = Object.prototype.isPrototypeOf.call(agent, this as object) ? (this as Loose) : agent;
        return gated((loop) => agent[name].call(loop.agent(self, call), call));
      },
    });
    return Object.create(agent, { generate: method("generate"), stream: method("stream") });
  };
}

/** One call of the SDK. */
class Loop {
  readonly #guard: Guard<Loose>;
  #run: Run | undefined;

  constructor(guard: Guard<Loose>) {
    this.#guard = guard;
  }

  /** The gate goes in after the agent's own `prepareCall`, which could otherwise drop it. */
  agent(agent: Loose, call: Loose): Loose {
    const own = settingsOf(agent) as Loose;
    const prepareCall = async (given: Loose) => {
      const settings = (await own.prepareCall?.(given)) ?? given;
      return this.gate(settings, { options: call.options, ...given, ...settings });
    };
    return withSettings(agent, { ...own, ...this.#endings(own), prepareCall });
  }

  gate(settings: Loose, context: Loose): Loose {
    const given: string | SdkMessage[] = settings.messages ?? settings.prompt ?? [];
    const messages = typeof given === "string" ? [{ role: "user", content: given }] : given;
    const own = Object.entries<Definition>(settings.tools ?? {});
    const namesOf = (fits: (tool: Definition) => boolean) =>
      own.filter(([, tool]) => fits(fieldsOf(tool))).map(([name]) => name);
    const hostTools = namesOf((tool) => !isBody(tool.execute) && !isRunElsewhere(tool));
    this.#guard.warnUnseen(namesOf(isRunElsewhere));

    const layer = layers.get(settings.tools) ?? 0;
    const markKey = layer === 0 ? "run" : `run${layer}`;
    const token = runToken(answersOf(messages)[0]?.call.providerOptions?.cedargate?.[markKey]);
    const marks = { onCalls: { [markKey]: token }, isCallFree: isCallFree(messages) };
    const run = this.#guard.open(context, {
      token,
      history: () => historyOf(messages),
      isHistoryComplete: marks.isCallFree,
    });
    this.#run = run;

    // `streamText` cannot wait, so whatever comes first does.
    const started = (async () => {
      await runAsync(run.session());
      await recordPrompts(run, latestOf(messages));
      await labelResults(run, hostTools, messages);
      // An approved call runs before the model is asked, and the labels of earlier messages must hold by then.
      await screened(run, messages);
      return run;
    })();
    started.catch(() => {});

    const prepareStep = async (step: Loose) => {
      await started;
      const prepared = await (settings.prepareStep ?? settings.experimental_prepareStep)?.(step);
      if (typeof prepared?.model === "string") {
        throw new CedarGateError("the gate needs a model object from `prepareStep`", { help: "use `gateway(id)`" });
      }
      if (step.experimental_steeringMessages?.length) await recordPrompts(run, step.experimental_steeringMessages);
      return { ...prepared, model: gatedModel(prepared?.model ?? step.model, run, marks) };
    };

    const tools = { ...settings.tools };
    const refiners = { ...settings.experimental_refineToolInput };
    const routes = new Map<string, Route>();
    for (const [key, tool] of own) {
      if (hostTools.includes(key)) {
        tools[key] = gatedHostTool(started, key, tool, refiners[key]);
        delete refiners[key];
      } else if (!isRunElsewhere(tool)) {
        const attempt = { tool: key, definition: tool };
        const route = { gate: run.gate, key, attempt, runFor: () => started, onRun: watchInside };
        routes.set(key, route);
        tools[key] = gatedTool(route, tool);
      }
    }
    layers.set(tools, layer + 1);
    const toolApproval = approval(settings.toolApproval, settings.tools, routes);
    const repair = renamingInvalid(hostTools, settings.repairToolCall ?? settings.experimental_repairToolCall);
    const parsing = {
      repairToolCall: repair,
      experimental_repairToolCall: repair,
      experimental_refineToolInput: refiners,
    };
    return {
      ...settings,
      ...this.#endings(settings),
      ...(hostTools.length > 0 && parsing),
      tools,
      toolApproval,
      prepareStep,
    };
  }

  async fail(thrown: unknown): Promise<never> {
    await this.#run?.end();
    throw thrown;
  }

  /** A run that waits for an approval is not over. */
  #endings(own: Loose): Loose {
    const ending = (callback: ((event: Loose) => unknown) | undefined) => async (event: Loose) => {
      const parts: Part[] = event.steps?.at(-1)?.content ?? [];
      if (!parts.some((part) => part.type === "tool-approval-request" && !part.isAutomatic)) await this.#run?.end();
      await callback?.(event);
    };
    const onEnd = ending(own.onEnd ?? own.onFinish);
    return { onEnd, onFinish: onEnd, onAbort: ending(own.onAbort) };
  }
}

/** Version 7 asks `toolApproval` in the place of `needsApproval`, and only its answer can carry a reason. */
function approval(own: Loose | undefined, tools: Record<string, Definition>, routes: Map<string, Route>): unknown {
  const strictest = async (status: unknown, name: string, args: unknown, options: Loose) => {
    const [route, { type = status, reason }] = [routes.get(name), fieldsOf(status)];
    const request = route && type !== "denied" && (await requestFor(route, args, options));
    if (!request) return status;
    const reasons = [request.reason, type === "user-approval" && reason].filter(Boolean);
    return { type: "user-approval", reason: reasons.join(" ") || undefined };
  };
  if (isBody(own)) {
    return async (given: Loose) => {
      const { toolName, toolCallId, input } = given.toolCall;
      return strictest(await own(given), toolName, input, { toolCallId, messages: given.messages });
    };
  }
  const statusOf = async (name: string, input: unknown, options: Loose) => {
    const [status, tool] = [own?.[name], fieldsOf(tools[name])];
    if (status != null) return isBody(status) ? status(input, options) : status;
    const { toolCallId, messages, toolContext: context } = options;
    const isAsked = isBody(tool.needsApproval)
      ? await tool.needsApproval(input, { toolCallId, messages, context })
      : tool.needsApproval;
    return isAsked ? "user-approval" : undefined;
  };
  const gated = (name: string) => async (input: unknown, options: Loose) =>
    strictest(await statusOf(name, input, options), name, input, options);
  // The tool that code mode makes has a `needsApproval` of its own, which an entry here would hide.
  const names = [...routes.keys()].filter((name) => own?.[name] != null || !isCaller(fieldsOf(tools[name])));
  return { ...own, ...Object.fromEntries(names.map((name) => [name, gated(name)])) };
}
