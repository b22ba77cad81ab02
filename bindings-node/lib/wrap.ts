/** Gated copies of AI SDK and LangChain tools, tool definitions that hold a function, and functions. */

import { copyOfTool, isRunElsewhere } from "./adapters/ai/compat.js";
import { historyOf } from "./adapters/ai/messages.js";
import { watchInside } from "./adapters/ai/nested.js";
import { gatedTool, gatesOf, type ToolOptions } from "./adapters/ai/tools.js";
import { controlFlowOf, isLangChainTool } from "./adapters/langchain/compat.js";
import { wrapLangChainTool } from "./adapters/langchain/tools.js";
import { isHighLevel, isLowLevel, isRegisteredTool } from "./adapters/mcp/compat.js";
import {
  BODY_KEYS,
  type Definition,
  declarationOf,
  definitionOf,
  fieldsOf,
  hasSchema,
  isBody,
  schemaOf,
  serversOf,
} from "./catalog.js";
import { CatalogError } from "./errors.js";
import { type Body, gatedFunction, signalOf } from "./functions.js";
import type { Guard } from "./guard.js";
import type { Attempt } from "./run.js";
import { parserOf } from "./schemas.js";
import { isPlainObject } from "./values.js";

const FORMS = "give tools or functions by name, a list of definitions that hold a function, or `{ servers }` of those";

export class Wrapper<Context> {
  /** The schemas of the tools wrapped so far, by server, to compare with the proven ones. */
  readonly schemas = new Map<string, Definition[]>();
  readonly #guard: Guard<Context>;

  constructor(guard: Guard<Context>) {
    this.#guard = guard;
  }

  /** Gated copies, in the shape in which the tools came. */
  wrap(tools: unknown): unknown {
    const servers = serversOf(tools);
    if (!servers) return this.#server(undefined, tools);
    return { servers: Object.fromEntries(servers.map(([server, listed]) => [server, this.#server(server, listed)])) };
  }

  #server(server: string | undefined, tools: unknown): unknown {
    refuseServed([tools, ...Object.values(Object(tools))]);
    if (Array.isArray(tools)) {
      return tools.map((tool) => this.#tool(server, isBody(tool) ? tool.name : declarationOf(tool).name, tool));
    }
    if (!isPlainObject(tools)) throw new CatalogError("found no tools to wrap", { help: FORMS });
    return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, this.#tool(server, name, tool)]));
  }

  #tool(server: string | undefined, name: unknown, tool: unknown): unknown {
    if (typeof name !== "string" || name === "") throw new CatalogError("a tool has no name", { help: FORMS });
    const fullName = server === undefined ? name : `${server}.${name}`;
    if (isBody(tool)) return this.#gated({ tool: fullName }, tool, undefined);
    const copy = this.#copy(name, fullName, tool);
    if (hasSchema(tool)) this.#schemasOf(server ?? "local").push(definitionOf(tool, name));
    return copy;
  }

  #copy(name: string, fullName: string, tool: unknown): object {
    const fields = fieldsOf(tool);
    if (isLangChainTool(tool)) return wrapLangChainTool(this.#guard, fullName, fields);
    const keys = BODY_KEYS.filter((key) => isBody(fields[key]));
    refuseUnseen(fullName, fields, keys);

    // The AI SDK's tools have no name of their own, and the SDK parses for them. Other objects, such as Mastra's, may
    // parse inside their function.
    const isAiShaped = keys.join() === "execute" && "inputSchema" in fields && !("name" in fields);
    const isAiTool = isAiShaped && isPlainObject(fields) && (!("id" in fields) || fields.type === "provider");
    const parser = isAiTool ? undefined : parserOf(schemaOf(tool));
    if (isAiShaped) return this.#aiTool(name, { tool: fullName, parser }, fields);
    const gated = (key: string) => [key, this.#gated({ tool: fullName, parser }, fields[key] as Body, tool)];
    return copyOfTool(fields, Object.fromEntries(keys.map(gated)), (bound) => this.#copy(name, fullName, bound));
  }

  #aiTool(key: string, attempt: Omit<Attempt, "args">, tool: Definition): object {
    const { gate, options } = this.#guard;
    const runFor = (given: ToolOptions) =>
      this.#guard.open(given as Context, { history: () => historyOf(given?.messages) });
    const runNowFor = gate.canBlock || options.onAsk || attempt.parser ? undefined : runFor;
    return gatedTool({ gate, key, attempt, runFor, runNowFor, onRun: watchInside }, tool);
  }

  #schemasOf(server: string): Definition[] {
    const schemas = this.schemas.get(server) ?? [];
    this.schemas.set(server, schemas);
    return schemas;
  }

  #gated(attempt: Omit<Attempt, "args">, body: Body, owner: unknown): Body {
    const admit = (args: unknown, context: unknown) => {
      const run = this.#guard.open(context as Context);
      watchInside(run);
      return run.admit({ ...attempt, args, controlFlow: controlFlowOf, signal: signalOf(context) });
    };
    const gated = gatedFunction(admit, body, owner);
    gatesOf.set(gated, [this.#guard.gate]);
    return gated;
  }
}

/** Passing on a tool that runs out of the gate's sight would look like protection and be none. */
function refuseUnseen(name: string, tool: Definition, bodyKeys: string[]): void {
  if (isRunElsewhere(tool)) {
    const message = `the provider or the framework runs \`${name}\` itself, so it cannot be gated`;
    throw new CatalogError(message, { help: "leave it out of `wrap`" });
  }
  if (bodyKeys.length === 0) {
    const help = "use the framework's adapter, or leave it out of `wrap` and call `session.check` where it runs";
    throw new CatalogError(`\`${name}\` has no \`execute\`, \`run\` or \`handler\` function to gate`, { help });
  }
}

/** An MCP server keeps the tools that it was given, so gated copies would guard nothing. */
function refuseServed(found: unknown[]): void {
  if (!found.some((each) => isHighLevel(each) || isLowLevel(each) || isRegisteredTool(each))) return;
  const help = "use `gateServer` from `cedargate/mcp`";
  throw new CatalogError("an MCP server would go on calling its own tools, with no gate", { help });
}
