/** The gate as middleware for LangChain's `createAgent`. */

import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { mergeConfigs } from "@langchain/core/runnables";
import { getConfig, isGraphBubbleUp, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware, ToolInvocationError } from "langchain";
import { z } from "zod/v4";
import { type AdapterOptions, Driver, runToken } from "../../driver.js";
import { CedarGateError, warn } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { isDenial, type Run } from "../../run.js";
import { runAsync } from "../../steps.js";
import { GATED, gatedLangChainTool, isLangChainTool, placeOf, setContent, settled } from "./tools.js";

/** The run's configuration, with the `context` and `configurable` that were given to `invoke`. */
// biome-ignore lint/suspicious/noExplicitAny: each agent has its own context
export type RunConfig = LangGraphRunnableConfig & { context?: any };

interface State {
  messages: BaseMessage[];
  _cedargateRun?: string | undefined;
}

/** List it after any middleware that supplies tools, and before any that handles their errors. */
export function gateMiddleware(gate: Gate, options: AdapterOptions<RunConfig>): AgentMiddleware {
  const driver = new Driver(gate, options);
  // A hook's own `runtime` lacks whatever context the middleware does not declare.
  const open = ({ messages, _cedargateRun: token }: State, config = getConfig()) =>
    driver.open(config, { ...placeOf(config, messages), token });

  // Callbacks are handed down, which is the only sign of an agent inside a tool.
  const watcher = BaseCallbackHandler.fromMethods({
    handleToolStart(tool, _input, _run, _parent, _tags, metadata, name) {
      // A tool that is a class of its own is announced by the class's name alone.
      if (!metadata?.[GATED]) driver.nameUnseen([name ?? String(tool.id.at(-1))]);
    },
  });
  watcher.awaitHandlers = true;

  return createMiddleware({
    name: "cedargate",
    stateSchema: z.object({ _cedargateRun: z.string().optional() }),

    async beforeAgent({ messages }) {
      const _cedargateRun = runToken();
      const run = open({ messages, _cedargateRun });
      const start = messages.findLastIndex((message) => AIMessage.isInstance(message)) + 1;
      const changed: BaseMessage[] = [];
      const tools = new Map<unknown, string>();
      const contentFor = async (message: BaseMessage, isNew: boolean) => {
        if (HumanMessage.isInstance(message)) {
          return mapText(message, (text) => (isNew ? run.prompt(text) : run.earlier("Prompt", text)));
        }
        if (AIMessage.isInstance(message)) {
          for (const { id, name } of message.tool_calls ?? []) tools.set(id, name);
          return mapText(message, (text) => run.earlier("Reply", text));
        }
        if (!ToolMessage.isInstance(message)) return undefined;
        return (await run.earlierResult(tools.get(message.tool_call_id), message.content)).content;
      };
      for (const [index, message] of messages.entries()) {
        const content = await contentFor(message, index >= start);
        if (content === undefined || content === message.content) continue;
        // The message may be the host's own object. Its id makes the copy take its place.
        const copy = Object.create(Object.getPrototypeOf(message), Object.getOwnPropertyDescriptors(message));
        setContent(copy, content);
        changed.push(copy);
      }
      return { _cedargateRun, messages: changed };
    },

    async wrapModelCall(request, handler) {
      const run = open(request.state);
      driver.nameUnseen(request.tools.filter((tool) => !isLangChainTool(tool)).map(hostedName));
      const tools = await run.offered(request.tools, (tool) => (isLangChainTool(tool) ? String(tool.name) : undefined));
      return screened(run, await handler({ ...request, tools }));
    },

    async wrapToolCall(request, handler) {
      const { name, args, id = "" } = request.toolCall;
      const run = open(request.state);
      const error = (content: string) => new ToolMessage({ content, name, tool_call_id: id, status: "error" });
      try {
        if (!request.tool) return error(await whyNot(run, name, args));
        let wasReached = false;
        const tool = gatedLangChainTool(
          request.tool,
          (parsed) => ({ tool: String(request.tool?.name), args: parsed, definition: request.tool }),
          () => {
            wasReached = true;
            return run;
          },
        );
        const value = mergeConfigs((tool as { defaultConfig?: object }).defaultConfig, { callbacks: [watcher] });
        const answer = await handler({ ...request, tool: Object.create(tool, { defaultConfig: { value } }) });
        if (wasReached || (ToolMessage.isInstance(answer) && answer.status === "error")) return answer;
        warn(`a middleware after the gate's answered for \`${name}\`, so the call could only be judged afterwards`);
        return (await settled(await runAsync(run.admit({ tool: name, args })), answer)) as ToolMessage;
      } catch (thrown) {
        // A call whose result is withheld has run, and the model must not be told to try again.
        if (isDenial(thrown) || (thrown instanceof CedarGateError && thrown.decision)) return error(thrown.message);
        if (isGraphBubbleUp(thrown) || request.runtime.signal?.aborted || ToolInvocationError.isInstance(thrown))
          throw thrown;
        // With any `wrapToolCall` in place LangChain would end the run. This is what it says without one.
        return error(`${thrown}\n Please fix your mistakes.`);
      }
    },

    async afterAgent(state) {
      await open(state).end();
    },
  }) as AgentMiddleware;
}

/** The gate decides, for the log, a call to a tool that the agent lacks. No later middleware may supply it. */
async function whyNot(run: Run, tool: string, args: unknown): Promise<string> {
  await runAsync((await runAsync(run.admit({ tool, args }))).undo());
  return `Error: ${tool} is not a valid tool. A middleware that supplies it must be listed before the gate's.`;
}

function hostedName(tool: object): string {
  const { name, type, function: declared } = tool as { name?: string; type?: string; function?: { name?: string } };
  return name ?? declared?.name ?? type ?? Object.keys(tool).join();
}

/** A structured response comes with the messages that it was read from, and is dropped if they change. */
async function screened(run: Run, response: AIMessage): Promise<AIMessage> {
  const { structuredResponse, messages } = response as { structuredResponse?: unknown; messages?: BaseMessage[] };
  if (structuredResponse !== undefined && messages) {
    const text = JSON.stringify(structuredResponse);
    const content = await run.reply(text);
    return content === text ? response : new AIMessage(content);
  }
  const content = AIMessage.isInstance(response) ? await mapText(response, (text) => run.reply(text)) : undefined;
  if (content !== undefined) setContent(response, content);
  return response;
}

/** The content with each text replaced, or undefined if none has changed. */
async function mapText({ content }: BaseMessage, replace: (text: string) => string | Promise<string>) {
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const mapped = [];
  for (const block of blocks) {
    const text = block.type === "text" && typeof block.text === "string" ? await replace(block.text) : block.text;
    mapped.push(text === block.text ? block : { ...block, text });
  }
  if (mapped.every((block, index) => block === blocks[index])) return undefined;
  return typeof content === "string" ? String(mapped[0]?.text) : mapped;
}
