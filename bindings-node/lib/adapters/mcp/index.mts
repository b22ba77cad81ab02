/** Gates an MCP server of the official SDK: `@modelcontextprotocol/server`, or `@modelcontextprotocol/sdk` before it. */

import { CedarGateError } from "../../errors.js";
import type { Gate } from "../../gate.js";
import { type AdapterOptions, type FromContext, Guard } from "../../guard.js";
import { checkOptions, isText } from "../../inputs.js";
import { isHighLevel, isLowLevel, requireNames } from "./compat.js";
import { GatedServer } from "./server.js";

/** The SDK's `AuthInfo`: a token that the server has verified. A verifier puts its claims in `extra`. */
export interface VerifiedToken<Claims = Record<string, unknown>> {
  token: string;
  clientId: string;
  scopes: string[];
  expiresAt?: number;
  extra: Claims;
}

/** `principal` and `session` are values, or functions of the token. With a function, a call that has none is denied. */
export interface ServerOptions<Claims = Record<string, unknown>>
  extends Pick<AdapterOptions<VerifiedToken<Claims>>, "principal" | "trusted"> {
  /** The conversation's id. Without this option, each principal has one session. */
  session?: FromContext<string, VerifiedToken<Claims>>;
  /** The server's name in a catalog of several. */
  name?: string | undefined;
}

const gated = new WeakSet<object>();

/** Puts the gate in front of every tool that the server has or will have. It changes `server`, and returns it. */
export function gateServer<Server extends object, Claims = Record<string, unknown>>(
  server: Server,
  gate: Gate,
  options: ServerOptions<Claims>,
): Server {
  checkOptions(options, ["principal", "session", "name", "trusted"]);
  const { principal, session, name, trusted } = options;
  if (name !== undefined && !isText(name)) throw new CedarGateError("`name` must be text");
  const high = isHighLevel(server) ? server : undefined;
  const low = high?.server ?? server;
  if (!isLowLevel(low)) throw new CedarGateError("expected an `McpServer` or a `Server` of the MCP SDK");
  requireNames(low, high);
  if (gated.has(low)) {
    throw new CedarGateError("this server has a gate already", { help: "to change its rules, call `gate.reload`" });
  }
  const sources = { principal: needingToken(principal), session: needingToken(session), trusted };
  new GatedServer(new Guard(gate, sources, { seesMessages: false }), name, low, high).install();
  gated.add(low);
  return server;
}

function needingToken<T, Claims>(source: FromContext<T, VerifiedToken<Claims>>): FromContext<T, unknown> {
  if (typeof source !== "function") return source;
  const read = source as (token: unknown) => T;
  return (token: unknown) => (token ? read({ extra: {}, ...token }) : null);
}
