/** A gate in front of one server. A call is admitted before the handler of `tools/call`, whichever that is. */

import { AsyncLocalStorage } from "node:async_hooks";
import { isDeepStrictEqual } from "node:util";
import { isDenial, messageOf, warn } from "../../errors.js";
import type { Guard } from "../../guard.js";
import type { Attempt } from "../../run.js";
import type { RunningCall } from "../../running-call.js";
import { SessionSteps } from "../../session-steps.js";
import { runAsync } from "../../steps.js";
import { snapshot } from "../../values.js";
import { admit, callIdOf } from "./calls.js";
import {
  type CallRequest,
  type Context,
  type Fields,
  type Handler,
  type HighLevelServer,
  type ListedTool,
  type LowLevelServer,
  listed,
  type RegisteredTool,
  startsTask,
} from "./compat.js";
import { filled } from "./defaults.js";
import { Request } from "./requests.js";
import { end, screenPause, toolError } from "./results.js";
import { expectRound } from "./rounds.js";

const CALL = "tools/call";
const TASK = "a rule reads its tool's results, and those of a task come later, where the gate cannot see them";
const CHANGED = "its tool or its arguments were changed after it was judged";

/** A call as the server has it, before it is judged. */
interface Found extends Attempt {
  given: unknown;
  definition?: ListedTool | undefined;
  registered?: RegisteredTool | undefined;
}

/** A call on its way from the handler to its body. */
interface Admitted {
  found: Found;
  call: RunningCall;
  /** Its tool's schema when it was judged. */
  schema: unknown;
  /** The handlers that have had it. Each may have it once. */
  handlers: Set<Handler>;
}

interface Scope {
  gated: GatedServer;
  request: Request;
  admitted?: Admitted;
}

const scopes = new AsyncLocalStorage<Scope>();

export class GatedServer {
  readonly #guard: Guard<unknown>;
  readonly #prefix: string;
  readonly #low: LowLevelServer;
  readonly #high: HighLevelServer | undefined;
  /** The SDK's own parser of a registered tool's arguments. */
  readonly #parse: HighLevelServer["validateToolInput"] | undefined;
  readonly #definitions = new WeakMap<RegisteredTool, { from: unknown[]; definition: ListedTool | undefined }>();

  constructor(guard: Guard<unknown>, name: string | undefined, low: LowLevelServer, high?: HighLevelServer) {
    this.#guard = guard;
    this.#prefix = name === undefined ? "" : `${name}.`;
    this.#low = low;
    this.#high = high;
    this.#parse = high?.validateToolInput.bind(high);
  }

  /** It changes how the server finds a handler, so that one that is set later is gated too. */
  install(): void {
    const [low, handlers] = [this.#low, this.#low._requestHandlers];
    const [get, resolve] = [handlers.get.bind(handlers), low._resolveRequestHandler?.bind(low)];
    handlers.get = (method) => {
      if (method !== CALL) return get(method);
      const handler = get(method) ?? low.fallbackRequestHandler;
      return handler && ((message, context) => this.#handle(handler, message, context));
    };
    if (resolve) {
      low._resolveRequestHandler = (method) => {
        const handler = resolve(method);
        return handler && method === CALL ? (message, context) => this.#serve(handler, message, context) : handler;
      };
    }
    if (this.#high) this.#high.validateToolInput = (tool, args, name) => this.#argumentsFor(tool, args, name);
  }

  /** Around the server's middleware. It also judges a call that middleware answered, as a cache does. */
  async #serve(handler: Handler, message: CallRequest, context: Context): Promise<Fields> {
    const request = new Request(this.#low, context);
    const result = await scopes.run({ gated: this, request }, () => handler(message, request.context));
    if (request.isTakenUp || result.isError === true) return request.question ?? result;
    const answered = await this.#judge(request, message, (call, found) => this.#end(call, found, result, false));
    return request.question ?? answered;
  }

  async #handle(handler: Handler, message: CallRequest, context: Context): Promise<Fields> {
    const scope = scopes.getStore()?.gated === this ? scopes.getStore() : undefined;
    const outer = scope?.admitted;
    if (outer && !outer.call.isOver && !outer.handlers.has(handler) && this.#isSame(outer, message)) {
      // This handler was taken from the gated server, and the one that took its place calls it.
      outer.handlers.add(handler);
      return handler(message, context);
    }
    const served = outer ? undefined : scope?.request;
    const request = served ?? new Request(this.#low, context);
    request.isTakenUp = true;
    const result = await this.#judge(request, message, async (call, found) => {
      const admitted = { found, call, schema: found.registered?.inputSchema, handlers: new Set([handler]) };
      const judged = { ...message, params: { ...message.params, arguments: call.args } };
      const body = () => handler(found.registered ? message : judged, served ? context : request.context);
      return scopes
        .run({ gated: this, request, admitted }, () => call.perform(body))
        .then(
          (returned) => this.#end(call, found, returned, true),
          (thrown) => screenPause(call, thrown),
        );
    });
    return served ? result : (request.question ?? result);
  }

  async #judge(
    request: Request,
    message: CallRequest,
    proceed: (call: RunningCall, found: Found) => Promise<Fields>,
  ): Promise<Fields> {
    const found = await this.#find(message, request.context);
    if (typeof found === "string") return toolError(found);
    const run = this.#guard.open(request.token);
    const callId = callIdOf(run, request, found.tool, found.given);
    let call: RunningCall;
    try {
      call = await admit(run, request, { ...found, callId });
    } catch (thrown) {
      if (isDenial(thrown)) return toolError(thrown.message);
      throw thrown;
    }
    const result = await proceed(call, found);
    if (result.resultType === "input_required") expectRound(run.gate, callId, call.decision, result);
    return result;
  }

  /** The call with the arguments that its body will get, or the SDK's words for arguments that are not valid. */
  async #find({ params }: CallRequest, context: Context): Promise<Found | string> {
    const [name, given] = [String(params?.name), params?.arguments ?? {}];
    const tools = this.#high?._registeredTools ?? {};
    const registered = Object.hasOwn(tools, name) && tools[name]?.enabled ? tools[name] : undefined;
    const found: Found = { tool: this.#prefix + name, args: given, given: snapshot(given).copy, registered };
    try {
      found.definition = registered ? this.#definitionOf(name, registered) : await this.#lookUp(name, context);
    } catch (thrown) {
      warn(`listing the server's tools failed: ${messageOf(thrown)}`);
      found.fault = "the server cannot list its tools";
    }
    if (!registered) {
      // The gate takes a missing argument for its schema's default, so a body that reads raw arguments gets that.
      return this.#guard.gate.isMonitor ? found : { ...found, args: filled(given, found.definition?.inputSchema) };
    }
    if (startsTask(registered) && this.#isScanned(found.tool)) found.fault = TASK;
    try {
      return { ...found, args: (await this.#parse?.(registered, given, name)) ?? {} };
    } catch (thrown) {
      return messageOf(thrown);
    }
  }

  /** The SDK asks this for a body's arguments. A second parse could give other values than those that were judged. */
  async #argumentsFor(tool: RegisteredTool, given: unknown, name: string): Promise<unknown> {
    const scope = scopes.getStore()?.gated === this ? scopes.getStore() : undefined;
    const { found, call, schema } = scope?.admitted ?? {};
    const isSameTool = found?.registered === tool && schema === tool.inputSchema && !call?.isOver;
    const judged = tool.inputSchema ? call?.args : undefined;
    if (isSameTool && isDeepStrictEqual(snapshot(given ?? {}).copy, found.given)) return judged;
    const args = await this.#parse?.(tool, given, name);
    if (isSameTool && isDeepStrictEqual(args, judged)) return judged;
    const attempt = { tool: this.#prefix + name, args: args ?? {}, fault: CHANGED };
    // Only monitor mode lets this by.
    await runAsync((await runAsync(this.#guard.open(scope?.request.token).admit(attempt))).release());
    return args;
  }

  #isSame({ found, call }: Admitted, { params }: CallRequest): boolean {
    const args = found.registered ? found.given : call.args;
    return (
      this.#prefix + params?.name === found.tool && isDeepStrictEqual(snapshot(params?.arguments ?? {}).copy, args)
    );
  }

  #definitionOf(name: string, tool: RegisteredTool): ListedTool | undefined {
    const from = [name, tool.inputSchema, tool.outputSchema];
    const known = this.#definitions.get(tool);
    if (known?.from.every((part, index) => part === from[index])) return known.definition;
    const [definition] = listed(this.#high as HighLevelServer, { [name]: tool });
    this.#definitions.set(tool, { from, definition });
    return definition;
  }

  async #lookUp(name: string, context: Context): Promise<ListedTool | undefined> {
    const list = this.#low._requestHandlers.get("tools/list");
    const cursors = new Set<unknown>();
    for (let cursor: unknown; list && !cursors.has(cursor); ) {
      cursors.add(cursor);
      const page = await list({ method: "tools/list", params: { cursor } } as CallRequest, context);
      const found = (page.tools as ListedTool[]).find((tool) => tool.name === name);
      if (found) return found;
      cursor = page.nextCursor ?? undefined;
    }
    return undefined;
  }

  #end(call: RunningCall, { tool, definition }: Found, result: Fields, hasRun: boolean): Promise<Fields> {
    const schema = definition?.outputSchema;
    const fitsSchema = (structured: unknown) => {
      if (!schema) return true;
      const fits = this.#low._jsonSchemaValidator.getValidator(schema);
      // Older protocols have only objects, so the SDK wraps any other value for them.
      return fits(structured).valid || (schema.type !== "object" && fits(Object(structured).result).valid);
    };
    return end(call, result, { isScanned: this.#isScanned(tool), hasRun, fitsSchema });
  }

  #isScanned(tool: string): boolean {
    const { gate } = this.#guard;
    return !gate.isMonitor && SessionSteps.open(gate, undefined, null).scansResults(tool);
  }
}
