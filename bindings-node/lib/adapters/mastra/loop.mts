/** One run of one agent, from its start or from a resume: the options that put the gates in it. */

import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { isBody } from "../../catalog.js";
import { CedarGateError, warn } from "../../errors.js";
import type { Guard } from "../../guard.js";
import { native } from "../../native.js";
import type { Run } from "../../run.js";
import { runAsync } from "../../steps.js";
import { copyOfTool, type Loose } from "../ai/compat.js";
import { screened } from "../ai/messages.js";
import { screenAnswer } from "../history.js";
import { remoteFault } from "../remote.js";
import { gateClientTools } from "./client-tools.mjs";
import { builtToolsOf, hasUsualLoop, hooksOf, isUnbuilt, parsedBy, pausedCallsOf, type Start } from "./compat.mjs";
import {
  callsOf,
  historyOf,
  isCallFree,
  isUsers,
  lastReply,
  noteOf,
  recordPrompt,
  refusalsIn,
  type Stored,
  shownBy,
} from "./messages.mjs";
import { modelFor } from "./model.mjs";
import { type Call, copiesOf, holdsCopy, runCopy, runJudged, runOwn } from "./tools.mjs";
import type { AnyAgent, RunContext } from "./types.mjs";

/** A guard of the agent's, and the run inside whose call the agent starts. */
export interface Source {
  guard: Guard<RunContext>;
  parent: Run | undefined;
}

/** The runs of this adapter. An agent inside another adapter's tool is left alone. */
export const guardsOfRuns = new WeakMap<object, Guard<RunContext>>();

/** The host's function that each of the adapter's stands for. Mastra starts some runs with the options of an earlier one. */
const replaced = new WeakMap<object, unknown>();

/** The run that is under way here, and its call that the gate has taken up. A model can write `resumeData` in a call. */
const current = new AsyncLocalStorage<{
  loop: Loop;
  callId?: string;
  isResumedByModel?: boolean;
  shown?: string | undefined;
}>();

/** The threads whose whole history each guard has read. */
const readThreads = new WeakMap<object, Set<string>>();
const MOST_THREADS = 10_000;

function noteRead({ guard, isInsideTool }: Run, threadId: string | undefined): void {
  if (threadId === undefined || isInsideTool) return;
  const read = readThreads.get(guard) ?? new Set();
  if (read.size >= MOST_THREADS) read.clear();
  readThreads.set(guard, read.add(threadId));
}

/** What Mastra adds to the arguments of a sub-agent or a workflow, and no rule is about. */
const MASTRAS_ARGUMENTS = ["resumeData", "suspendedToolRunId", "suspendedToolCallId", "_background"];

export class Loop {
  readonly #agent: AnyAgent;
  readonly #sources: Source[];
  readonly #start: Start;
  /** What the host resumes the run with. What a model has passed down to a sub-agent is no answer. */
  readonly #answer: unknown;
  /** For a sub-agent, the call at any depth that the host was asked about. */
  readonly #shown = current.getStore()?.shown;
  /** The call of this run that the answer is to. */
  #answered: string | undefined;
  readonly #marks = { onCalls: {}, isCallFree: false };
  /** The ids of the messages that are recorded, or were there before this run. */
  readonly #seen = new Set<string>();
  #options: Loose = {};
  #beforeToolCall: ((event: Loose) => Promise<Loose | undefined>) | undefined;
  #runs: Run[] | undefined;
  #threadId: string | undefined;
  #hasStepped = false;

  constructor(agent: AnyAgent, sources: Source[], start: Start) {
    this.#agent = agent;
    this.#sources = sources;
    this.#start = start;
    this.#answer = start.isResume && !current.getStore()?.isResumedByModel ? start.answer : undefined;
  }

  async run(): Promise<unknown> {
    const given = this.#start.options;
    const defaults: Loose = await this.#agent.getDefaultOptions({ requestContext: given.requestContext });
    const own = (...choices: unknown[]) => {
      const chosen = choices.find(isBody);
      return (chosen && replaced.has(chosen) ? replaced.get(chosen) : chosen) as
        | ((event: Loose) => Promise<Loose>)
        | undefined;
    };
    const around = (name: string, gated: (event: Loose, inner: ReturnType<typeof own>) => unknown) => {
      const inner = own(given[name], defaults[name]);
      const outer = (event: Loose) => gated(event, inner);
      replaced.set(outer, inner);
      return { [name]: outer };
    };
    const ending = (name: string) => around(name, (event, inner) => this.#end().then(() => inner?.(event)));

    this.#beforeToolCall = own(
      ...[given.hooks, defaults.hooks, hooksOf(this.#agent)].map((hooks) => hooks?.beforeToolCall),
    );
    const beforeToolCall = (event: Loose) => this.#onToolCall(event);
    replaced.set(beforeToolCall, this.#beforeToolCall);
    const toolset = (name: string) => [name, copiesOf({ ...defaults.toolsets?.[name], ...given.toolsets?.[name] })];
    this.#options = {
      ...given,
      runId: given.runId ?? defaults.runId ?? this.#newRunId(),
      ...around("prepareStep", (step, inner) => this.#prepareStep(step, inner)),
      ...ending("onFinish"),
      ...ending("onAbort"),
      hooks: { ...given.hooks, beforeToolCall },
      toolsets: Object.fromEntries(Object.keys({ ...defaults.toolsets, ...given.toolsets }).map(toolset)),
      // A call that starts before its message is whole has nowhere to note a pause.
      eagerToolExecution: false,
      // A worker may run a background task from the bare tool, in a process that has no run.
      disableBackgroundTasks: true,
    };
    if (this.#answer !== undefined) this.#answered = given.toolCallId ?? this.#shown ?? (await this.#onlyPaused());
    try {
      return await current.run({ loop: this }, () => this.#start.proceed(this.#options));
    } catch (thrown) {
      // A resume that fails can be tried again.
      if (!this.#start.isResume) await this.#end();
      throw thrown;
    }
  }

  /** Mastra would make the same, but tells it to no hook. */
  #newRunId(): string {
    const kind = { idType: "run", source: "agent", entityId: this.#agent.id } as const;
    return this.#agent.getMastraInstance()?.generateId(kind) ?? randomUUID();
  }

  async #end(): Promise<void> {
    for (const run of this.#runs ?? []) await run.end();
  }

  /** Mastra settles a run's thread and request context only once the run is under way. */
  #open(
    context: Omit<RunContext, "agent">,
    messages: Stored[],
    more: { prompts?: Stored[]; isKept?: boolean; callId?: string },
  ): Run[] {
    const { prompts = [], isKept = false, callId } = more;
    this.#threadId = context.threadId;
    this.#marks.isCallFree = isCallFree(messages);
    const history = historyOf(messages, prompts, callId);
    for (const message of messages) if (!prompts.includes(message)) this.#seen.add(message.id);
    return this.#sources.map(({ guard, parent }) => {
      const run = guard.open(
        { ...context, agent: this.#agent },
        {
          conversation: context.threadId,
          token: `run-${this.#options.runId}`,
          history: async () =>
            parent ? history : [...historyOf(await this.#beyond(guard, context, messages), []), ...history],
          isHistoryComplete: isKept || this.#marks.isCallFree,
          ...(parent && { parent, isInsideTool: true }),
        },
      );
      guardsOfRuns.set(run, guard);
      return run;
    });
  }

  /** A run is given only a thread's latest messages, and after a restart the calls before those must count too. */
  async #beyond(
    guard: object,
    { threadId, requestContext }: Omit<RunContext, "agent">,
    given: Stored[],
  ): Promise<Stored[]> {
    if (threadId === undefined || readThreads.get(guard)?.has(threadId)) return [];
    const memory = await this.#agent.getMemory({ requestContext: requestContext as never });
    if (!(await memory?.getThreadById({ threadId }))) return [];
    const { messages = [] } = (await memory?.recall({ threadId, perPage: false })) ?? {};
    const ids = new Set(given.map(({ id }) => id));
    return messages.filter(({ id }) => !ids.has(id));
  }

  /** This comes after every processor, so it has the last word on a step's tools and model. */
  async #prepareStep(step: Loose, own: ((step: Loose) => Promise<Loose | undefined>) | undefined): Promise<Loose> {
    const prepared = await own?.(step);
    const tools = Object.entries<Loose>(prepared?.tools ?? step.tools ?? {});
    const isHosted = ({ type, execute }: Loose) => /^provider/.test(type) && !execute;
    const clientTools = tools.filter(([, tool]) => !tool.execute && !isHosted(tool));
    const runs = await this.#catchUp(
      step,
      clientTools.map(([name]) => name),
    );
    for (const { guard } of this.#sources)
      guard.warnUnseen(tools.filter(([, tool]) => isHosted(tool)).map(([name]) => name));

    const gated = ([name, tool]: [string, Loose]) => {
      if (!tool.execute) return [name, tool];
      const execute = (input: Loose, context: Loose) => {
        // A process that resumes its own run still has the tools of the step that paused.
        const { loop = this } = current.getStore() ?? {};
        const isResumed = loop !== this && loop.#options.runId === this.#options.runId;
        const own = isUnbuilt(tool) ? { ...context, ...context.agent } : context;
        const call = isResumed ? loop.#resumed(name, own) : { runs, name };
        if (isUnbuilt(tool)) return loop.#takeUp(call, own, () => runOwn(call, tool, input, context));
        return isResumed ? loop.#resume(call, tool, input, context) : this.#call(call, tool, input, context);
      };
      return [name, copyOfTool(tool, { execute }, (bound) => bound)];
    };
    const { standIns, filter } = gateClientTools(runs, clientTools);
    const activeTools: string[] | undefined = prepared?.activeTools ?? step.activeTools;
    const { requestContext } = step;
    const model = prepared?.model
      ? await this.#agent.getModel({ requestContext, modelConfig: prepared.model })
      : step.model;
    return {
      ...prepared,
      model: modelFor(model, runs, this.#marks, filter, Object.keys(standIns)),
      tools: { ...standIns, ...Object.fromEntries(tools.map(gated)) },
      ...(activeTools && { activeTools: [...activeTools, ...Object.keys(standIns)] }),
    };
  }

  /** Adopts the history, closes the asks that were declined, and records the user's new messages. */
  async #catchUp({ messageList, requestContext }: Loose, clientTools: string[]): Promise<Run[]> {
    const messages: Stored[] = messageList.get.all.db();
    if (!this.#runs) {
      const { threadId, resourceId } = messageList.serialize().memoryInfo ?? {};
      const sent = new Set(messageList.get.input.db().map(({ id }: Stored) => id));
      const latest = this.#start.isResume
        ? []
        : messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
      const prompts = latest.filter(({ id }) => sent.has(id));
      const isKept = messageList.get.remembered.db().length > 0 && prompts.length === sent.size;
      this.#runs = this.#open({ requestContext, threadId, resourceId }, messages, { prompts, isKept });
    }
    const refusals = this.#start.isResume && !this.#hasStepped ? refusalsIn(messages) : [];
    const handedIn = this.#hasStepped ? [] : callsOf(lastReply(messages));
    const sent: Stored[] = messageList.get.input.db();
    const prompts = sent.filter((message) => isUsers(message) && !this.#seen.has(message.id));
    for (const run of this.#runs) {
      // Nothing stops a run in monitor mode.
      await runAsync(run.session()).then(
        () => noteRead(run, this.#threadId),
        (thrown) => run.gate.isMonitor || Promise.reject(thrown),
      );
      if (refusals.length > 0) await run.catchUp(refusals);
      // A client may have written the results of its own tools, so they set labels and prove nothing.
      for (const { toolName: tool, result: content } of handedIn) {
        if (content !== undefined && clientTools.includes(tool)) await run.screen({ kind: "Partial", tool, content });
      }
      for (const message of prompts) await recordPrompt(run, message);
    }
    for (const { id } of prompts) this.#seen.add(id);
    this.#hasStepped = true;
    return this.#runs;
  }

  /** A call that another process resumes runs before any step is prepared, so this hook runs it and answers in its place. */
  async #onToolCall({ toolName: name, input, context }: Loose): Promise<Loose | undefined> {
    if (current.getStore()?.callId === context.toolCallId) return undefined;
    const { requestContext, outputWriter } = context;
    const runMessages: Stored[] = context.getMessages();
    const { threadId, resourceId } = lastReply(runMessages) ?? {};
    const place = { threadId, resourceId, requestContext, outputWriter, runMessages };
    const tool = (await builtToolsOf(this.#agent, { ...this.#options, ...place }))[name];
    if (!tool)
      throw new CedarGateError(`${native.NOT_RUN} The gate cannot resume \`${name}\`, as the agent does not list it.`);
    return { proceed: false, output: await this.#resume(this.#resumed(name, context), tool, input, context) };
  }

  /** Mastra gives an answer that names no call to every paused one, though a person may have seen only one of them. */
  async #onlyPaused(): Promise<string | undefined> {
    const paused = await pausedCallsOf(this.#agent, this.#options.runId);
    if (paused.length > 1) warn("several calls are paused, so the gate takes an answer only with a `toolCallId`");
    return paused.length === 1 ? paused[0]?.toolCallId : undefined;
  }

  #resumed(name: string, { toolCallId: callId, requestContext, getMessages }: Loose): Call {
    const messages: Stored[] = getMessages();
    const { threadId, resourceId } = lastReply(messages) ?? {};
    this.#runs ??= this.#open({ requestContext, threadId, resourceId }, messages, { callId });
    const shown = shownBy(messages, callId);
    const isAnswered = this.#answered !== undefined && [callId, shown].includes(this.#answered);
    return {
      runs: this.#runs,
      name,
      note: noteOf(messages, callId),
      ...(isAnswered && { answer: this.#answer, shown }),
    };
  }

  /** Mastra parses no arguments for a tool that gets `resumeData`, so an approval is passed on only to what asked for it. */
  #resume(call: Call, tool: Loose, input: Loose, context: Loose): Promise<unknown> {
    const { note = {}, answer } = call;
    const isWaiting = context.suspendedToolRunId || context.suspendPayload;
    const isGates = Object.values(note).some(({ isApproved }) => !isApproved);
    const isApproval = isGates || (!isWaiting && Object.keys(Object(answer)).sort().join() === "approved,by");
    // Mastra would put what the model wrote as `resumeData` before the host's answer.
    const resumeData = isApproval || context.resumeData === undefined ? undefined : (answer ?? context.resumeData);
    return this.#call(call, tool, input, { ...context, resumeData });
  }

  /** The host's hook runs first, so that the gate judges the arguments that it leaves. */
  async #call(call: Call, tool: Loose, input: Loose, context: Loose): Promise<unknown> {
    const { toolCallId: callId } = context;
    const answered = async (output: unknown) => {
      const isError = Object(output).error === true;
      for (const run of call.runs) {
        const { content, withheld } = await screenAnswer(
          run,
          { tool: call.name, args: input, callId },
          output,
          isError,
        );
        if (withheld) throw new CedarGateError(String(content));
        output = content;
      }
      return output;
    };
    const metadata = { agentId: this.#agent.id, agentName: this.#agent.name };
    const early = await this.#beforeToolCall?.({ toolName: call.name, input, context, metadata });
    if (early?.proceed === false) return answered(early.output);

    return this.#takeUp(call, context, () =>
      holdsCopy(tool)
        ? runCopy(call, tool, input, context, answered)
        : this.#callBuilt(call, tool, input, { ...context }),
    );
  }

  #takeUp<T>({ answer, shown }: Call, { toolCallId: callId, resumeData }: Loose, work: () => T): T {
    const isResumedByModel = resumeData != null && !isDeepStrictEqual(resumeData, answer);
    return current.run({ loop: this, callId, isResumedByModel, shown }, work);
  }

  /** For Mastra's own tools: sub-agents, workflows, and those of the memory, the workspace and the like. */
  async #callBuilt(call: Call, tool: Loose, given: Loose, context: Loose): Promise<unknown> {
    const { requestContext, abortSignal: signal } = context;
    const [, kind, key = ""] = /^(agent|workflow)-(.*)$/s.exec(tool.id ?? "") ?? [];
    const input = structuredClone(given);
    const parsed = parsedBy(tool, input) as Loose;
    const args = kind
      ? Object.fromEntries(Object.entries(parsed).filter(([name]) => !MASTRAS_ARGUMENTS.includes(name)))
      : parsed;

    const workflow = kind === "workflow" ? (await this.#agent.listWorkflows({ requestContext }))[key] : undefined;
    // A workflow parses its input once more, with a schema of its own.
    const own = await workflow?.inputSchema?.["~standard"].validate(structuredClone(args.inputData));
    if (own && !own.issues) args.inputData = own.value;

    const agent = kind === "agent" ? (await this.#agent.listAgents({ requestContext }))[key] : undefined;
    const faultIn = agent && !hasUsualLoop(agent) ? (run: Run) => remoteFault(run, agent.id, call.name) : undefined;
    // A sub-agent's model is sent the caller's history, and its own run takes none of that for the user's words.
    if (agent) for (const run of call.runs) context.messages = await screened(run, context.messages);

    // With `resumeData` Mastra may parse nothing, and the function would then get other arguments than were judged.
    const passed = context.resumeData == null || kind ? input : parsed;
    return runJudged({ ...call, faultIn }, { args, signal }, context, () => tool.execute(passed, context));
  }
}
