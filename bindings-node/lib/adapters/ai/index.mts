/** The gate in the Vercel AI SDK's loop. It imports nothing from the SDK. */

import { subscribe } from "node:diagnostics_channel";
import { type Definition, fieldsOf, isBody } from "../../catalog.js";
import { type AdapterOptions, Driver, runToken } from "../../driver.js";
import { CedarGateError } from "../../errors.js";
import type { Gate } from "../../gate.js";
import type { Run } from "../../run.js";
import { anyCaller } from "../../running.js";
import { isPromise } from "../../steps.js";
import {
  answersOf,
  gatedAiTool,
  gatedBodies,
  historyOf,
  isRunElsewhere,
  latestOf,
  type Message,
  needsPause,
  type Part,
  type Seam,
} from "./tools.js";

// biome-ignore lint/suspicious/noExplicitAny: the SDK's settings are generic in the user's tools and context
type Loose = Record<string, any>;

/** The settings of one call. An agent's also hold the call's `options`. */
export type CallSettings = Loose;

// From version 7 the SDK announces each call here, which is the only sign of an agent inside a tool.
subscribe("tracing:ai:telemetry:start", (message) => {
  const { type, event } = message as Loose;
  const caller = type === "generateText" || type === "streamText" ? anyCaller() : undefined;
  const isUngated = (name: string) => !gatedBodies.has(event.tools[name]?.execute);
  caller?.nameUnseen(Object.keys(event?.tools ?? {}).filter(isUngated));
});

/** Gives a gated copy of `generateText`, of `streamText` or of a `ToolLoopAgent`. */
export function withGate(gate: Gate, options: AdapterOptions<CallSettings>): <T extends object>(target: T) => T {
  const driver = new Driver(gate, options);
  return <T extends object>(target: T) => {
    const gated = (open: (loop: Loop) => unknown) => {
      const loop = new Loop(driver);
      const result = open(loop);
      return isPromise(result) ? Promise.resolve(result).catch((thrown) => loop.fail(thrown)) : result;
    };
    if (isBody(target)) return ((settings: Loose) => gated((loop) => target(loop.gate(settings, settings)))) as T;
    const agent = target as Loose;
    if (!isBody(agent?.generate) || !agent.settings) {
      throw new CedarGateError("expected `generateText`, `streamText` or a `ToolLoopAgent`");
    }
    const method = (name: string) => ({
      value: (call: Loose) => gated((loop) => agent[name].call(loop.agent(agent, call), call)),
    });
    return Object.create(agent, { generate: method("generate"), stream: method("stream") });
  };
}

/** One call of the SDK. */
class Loop {
  readonly #driver: Driver<CallSettings>;
  readonly #outputs: Outputs = new Map();
  #run: Run | undefined;

  constructor(driver: Driver<CallSettings>) {
    this.#driver = driver;
  }

  /** The gate goes in after the agent's own `prepareCall`, which could otherwise drop it. */
  agent(agent: Loose, call: Loose): Loose {
    const own = agent.settings;
    const prepareCall = async (given: Loose) => {
      const settings = (await own.prepareCall?.(given)) ?? given;
      return this.gate(settings, { options: call.options, ...given, ...settings });
    };
    return Object.create(agent, { settings: { value: { ...own, ...this.#endings(own), prepareCall } } });
  }

  gate(settings: Loose, context: CallSettings): Loose {
    const given: string | Message[] = settings.messages ?? settings.prompt ?? [];
    const messages = typeof given === "string" ? [{ role: "user", content: given }] : given;
    const answers = answersOf(messages);
    const token = runToken(answers[0]?.call.providerOptions?.cedargate?.run);
    const run = this.#driver.open(context, { token, history: () => historyOf(messages) });
    this.#run = run;

    // `streamText` cannot wait, so whatever comes first does.
    const started = (async () => {
      for (const { call, approved } of answers) {
        if (!approved) await run.refuse({ tool: String(call.toolName), args: call.input });
      }
      await recordPrompts(run, latestOf(messages));
      // An approved call runs before the model is asked, and the labels of earlier messages must hold by then.
      if (answers.length > 0) await screened(run, messages, this.#outputs);
      return run;
    })();
    started.catch(() => {});

    const prepareStep = async (step: Loose) => {
      await started;
      const prepared = await (settings.prepareStep ?? settings.experimental_prepareStep)?.(step);
      if (typeof prepared?.model === "string") {
        throw new CedarGateError("the gate needs a model object from `prepareStep`", { help: "use `gateway(id)`" });
      }
      await recordPrompts(run, step.experimental_steeringMessages ?? []);
      const mark = run.id === token ? { cedargate: { run: token } } : undefined;
      return { ...prepared, model: this.#model(prepared?.model ?? step.model, run, mark) };
    };
    const tools = this.#tools(settings.tools ?? {}, started);
    const toolApproval = settings.toolApproval && approval(settings.toolApproval, settings.tools, started);
    return { ...settings, ...this.#endings(settings), tools, toolApproval, prepareStep };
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

  #tools(tools: Record<string, Definition>, started: Promise<Run>): Loose {
    const seam: Seam = { runFor: () => started, runNowFor: undefined, comparesSchemas: true };
    this.#driver.nameUnseen(Object.keys(tools).filter((name) => !isSeen(tools[name])));
    const gated = (name: string, tool: Definition) => (isSeen(tool) ? gatedAiTool(seam, name, name, tool) : tool);
    return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, gated(name, tool)]));
  }

  /** A hidden tool stays in the SDK's set, so that a call to it reaches the gate. */
  #model(model: Loose, run: Run, mark: object | undefined): Loose {
    const outputs = this.#outputs;
    const request = async ({ prompt, tools, ...rest }: Loose) => ({
      ...rest,
      prompt: await screened(run, prompt, outputs),
      tools: tools && (await run.offered(tools, (tool: Loose) => (tool.type === "function" ? tool.name : undefined))),
    });
    // The run's name travels in the history, so that an approval finds its session with no conversation id.
    const marked = (part: Loose) =>
      mark && part.type === "tool-call" ? { ...part, providerMetadata: { ...part.providerMetadata, ...mark } } : part;

    const doGenerate = async (params: Loose) => {
      const result = await model.doGenerate(await request(params));
      const content: Loose[] = [];
      for (const part of result.content) {
        content.push(part.type === "text" ? { ...part, text: await run.reply(part.text) } : marked(part));
      }
      return { ...result, content };
    };
    const doStream = async (params: Loose) => {
      const result = await model.doStream(await request(params));
      let text = "";
      const watcher = new TransformStream<Loose, Loose>({
        async transform(part, out) {
          if (part.type === "text-delta") text += part.delta;
          if (part.type === "text-end") {
            await run.reply(text);
            text = "";
          }
          out.enqueue(marked(part));
        },
      });
      return { ...result, stream: result.stream.pipeThrough(watcher) };
    };
    const { specificationVersion, provider, modelId, supportedUrls } = model;
    return { specificationVersion, provider, modelId, supportedUrls, doGenerate, doStream };
  }
}

function isSeen(tool: Definition | undefined): boolean {
  return isBody(fieldsOf(tool).execute) && !isRunElsewhere(fieldsOf(tool));
}

async function recordPrompts(run: Run, messages: Message[]): Promise<void> {
  const parts = messages.filter(({ role }) => role === "user").flatMap(listed);
  for (const { type, text } of parts) if (type === "text") await run.prompt(String(text));
}

/** What stands for each result, by the tool and the result as JSON. The model is sent them with every step. */
type Outputs = Map<string, Part["output"]>;

/** The host keeps the history, with each text as it was before the gate changed it. */
async function screened(run: Run, messages: Message[], outputs: Outputs): Promise<Message[]> {
  const screen = async (role: string, part: Part): Promise<Part> => {
    const { type, text, toolName, output } = part;
    if (type === "text")
      return { ...part, text: await run.earlier(role === "user" ? "Prompt" : "Reply", String(text)) };
    // A result among the model's own parts is the provider's.
    if (role !== "tool" || output?.value === undefined) return part;
    const key = JSON.stringify([toolName, output]);
    if (!outputs.has(key)) {
      const { content: value, withheld } = await run.earlierResult(toolName, output.value);
      const kind = `${withheld || output.type.startsWith("error") ? "error-" : ""}${typeof value === "string" ? "text" : "json"}`;
      // As JSON, an image beside the text would reach the model as base64.
      const type = output.type === "content" && Array.isArray(value) ? "content" : kind;
      outputs.set(key, value === output.value ? undefined : { type, value });
    }
    return { ...part, output: outputs.get(key) ?? output };
  };
  const all: Message[] = [];
  for (const message of messages) {
    const content: Part[] = [];
    if (message.role !== "system") for (const part of listed(message)) content.push(await screen(message.role, part));
    all.push(message.role === "system" ? message : { ...message, content });
  }
  return all;
}

function listed({ content }: Message): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

/** The user's `toolApproval` takes the place of `needsApproval`, where the gate would ask. */
function approval(own: Loose, tools: Record<string, Definition>, started: Promise<Run>): unknown {
  const strictest = async (status: unknown, name: string, args: unknown, options: Loose) => {
    const type = fieldsOf(status).type ?? status;
    if (type === "denied" || !isSeen(tools[name])) return status;
    const isAsked = await needsPause(await started, name, { tool: name, args, definition: tools[name] }, options);
    return isAsked && type !== "user-approval" ? "user-approval" : status;
  };
  if (isBody(own)) {
    return async (given: Loose) => {
      const { toolName, toolCallId, input } = given.toolCall;
      return strictest(await own(given), toolName, input, { toolCallId, messages: given.messages });
    };
  }
  const gated = (name: string, status: unknown) => async (input: unknown, options: Loose) =>
    strictest(isBody(status) ? await status(input, options) : status, name, input, options);
  const entries = Object.entries(own).filter(([, status]) => status != null);
  return Object.fromEntries(entries.map(([name, status]) => [name, gated(name, status)]));
}
