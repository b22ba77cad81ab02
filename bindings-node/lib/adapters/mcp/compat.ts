/** What the adapter uses of both major versions of the MCP SDK, by shape, so that it imports neither. */

import { overriding } from "../../compat.js";
import { CatalogError, CedarGateError, messageOf } from "../../errors.js";

export type Fields = Record<string, unknown>;

/** A tool as `tools/list` gives it. */
export interface ListedTool {
  name: string;
  inputSchema?: Fields;
  outputSchema?: Fields;
}

export interface CallRequest {
  params?: { name?: unknown; arguments?: unknown };
}

/** A handler's second argument. Version 2 has `mcpReq` and `http`, and version 1 the rest. */
export interface Context {
  mcpReq?: {
    id: unknown;
    signal: AbortSignal;
    envelope?: Fields;
    inputResponses?: Fields | undefined;
    requestState?: () => unknown;
  };
  http?: { authInfo?: unknown };
  requestId?: unknown;
  signal?: AbortSignal;
  authInfo?: unknown;
}

export type Handler = (request: CallRequest, context: Context) => Promise<Fields>;

export interface LowLevelServer {
  _requestHandlers: Map<string, Handler>;
  _jsonSchemaValidator: { getValidator(schema: object): (value: unknown) => { valid: boolean } };
  /** Version 2 puts its middleware around a handler here. */
  _resolveRequestHandler?(method: string): Handler | undefined;
  fallbackRequestHandler?: Handler;
  getClientCapabilities(): Fields | undefined;
  getNegotiatedProtocolVersion?(): string | undefined;
  elicitInput(params: object, options: object): Promise<unknown>;
}

export interface RegisteredTool {
  enabled: boolean;
  handler: object;
  inputSchema?: unknown;
  outputSchema?: unknown;
}

export interface HighLevelServer {
  server: LowLevelServer;
  _registeredTools: Record<string, RegisteredTool>;
  setToolRequestHandlers(): void;
  validateToolInput(tool: RegisteredTool, args: unknown, name: string): Promise<unknown>;
}

export function isHighLevel(server: unknown): server is HighLevelServer {
  return typeof Object(server).registerTool === "function" && isLowLevel(Object(server).server);
}

export function isLowLevel(server: unknown): server is LowLevelServer {
  const { setRequestHandler, getClientCapabilities } = Object(server);
  return typeof setRequestHandler === "function" && typeof getClientCapabilities === "function";
}

/** What `registerTool` returns. The server keeps that very object, and never calls a copy. */
export function isRegisteredTool(tool: unknown): boolean {
  const fields = Object(tool);
  return "handler" in fields && ["enable", "disable", "update"].every((key) => typeof fields[key] === "function");
}

/** A change to a name that has moved would do nothing, and calls would then run unchecked. */
export function requireNames(low: LowLevelServer, high: HighLevelServer | undefined): void {
  const names = {
    _requestHandlers: low._requestHandlers instanceof Map,
    _jsonSchemaValidator: typeof low._jsonSchemaValidator?.getValidator === "function",
    _registeredTools: !high || typeof high._registeredTools === "object",
    setToolRequestHandlers: !high || typeof high.setToolRequestHandlers === "function",
    validateToolInput: !high || typeof high.validateToolInput === "function",
  };
  const [missing] = Object.entries(names).find(([, isThere]) => !isThere) ?? [];
  if (!missing) return;
  const help = "use a version that docs/mcp-servers.md lists, and keep a bundler from renaming its members";
  throw new CedarGateError(`this version of the MCP SDK cannot be gated: it lacks \`${missing}\``, { help });
}

/** Whether a tool of version 1 answers with a task, whose result the client fetches later. */
export function startsTask(tool: RegisteredTool): boolean {
  return "createTask" in tool.handler;
}

/** The tools of a server that is given as a catalog, or undefined for anything else. */
export function toolsOfServer(server: unknown): ListedTool[] | undefined {
  if (isLowLevel(server)) {
    const help = "give the list of tools that its `tools/list` handler returns";
    throw new CatalogError("a low-level MCP server lists its tools only to a client", { help });
  }
  if (!isHighLevel(server)) return undefined;
  requireNames(server.server, server);
  try {
    return listed(server, server._registeredTools);
  } catch (cause) {
    throw new CatalogError(`the server cannot list its tools: ${messageOf(cause)}`, { cause });
  }
}

/**
 * Tools as the SDK itself lists them, whichever schema library they use, and those that are disabled too.
 * The handler that it installs can only be awaited, so this has it install another on a stand-in.
 */
export function listed(server: HighLevelServer, tools: Record<string, RegisteredTool>): ListedTool[] {
  const handlers: (() => { tools: ListedTool[] })[] = [];
  const low = overriding(server.server, {
    assertCanSetRequestHandler() {},
    registerCapabilities() {},
    setRequestHandler: (_: unknown, handler: never) => handlers.push(handler),
  });
  const enabled = Object.entries(tools).map(([name, tool]) => [name, overriding(tool, { enabled: true })]);
  const members = { server: low, _registeredTools: Object.fromEntries(enabled), _toolHandlersInitialized: false };
  (Object.assign(Object.create(server), members) as HighLevelServer).setToolRequestHandlers();
  return JSON.parse(JSON.stringify(handlers[0]?.().tools));
}

/** The SDK's error for a tool that wants its user to open a URL, and to be called again. */
export function controlFlowOf(thrown: unknown): "paused" | undefined {
  return Object(thrown).code === -32042 ? "paused" : undefined;
}
