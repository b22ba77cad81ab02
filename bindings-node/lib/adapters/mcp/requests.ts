/** The `tools/call` request that is being served, and the question that its client may be asked. */

import { messageOf, warn } from "../../errors.js";
import type { Decision } from "../../types.js";
import type { Context, Fields, LowLevelServer } from "./compat.js";

/** A question's key is this and its ask's id, so that any worker can take the answer, with no key to share. */
const KEY = "cedargate-";

/** Some clients accept a form with no fields without showing it. */
const FORM = {
  type: "object",
  properties: { approve: { type: "boolean", title: "Allow this call" } },
  required: ["approve"],
};

/** From this version on a server sends no requests, and a question is a kind of result. */
const STATELESS_SINCE = "2026-07-28";

/** The SDK's own minute is too short for a person. */
const ANSWER_MS = 10 * 60 * 1000;

/** What a client says of an ask. `approved` is undefined where its user dismissed the question. */
export interface Reply {
  ask: string;
  approved: boolean | undefined;
}

export class Request {
  /** Without the gate's reply, which a tool would take for the answer to a question of its own. */
  readonly context: Context;
  readonly reply: Reply | undefined;
  /** The verified token. */
  readonly token: unknown;
  readonly signal: AbortSignal | undefined;
  /** What goes to the client in the place of the result, under the newest protocol. */
  question: Fields | undefined;
  /** Whether the call has reached the gate behind the server's middleware. */
  isTakenUp = false;
  readonly #server: LowLevelServer;

  constructor(server: LowLevelServer, context: Context) {
    const { mcpReq } = context;
    const responses = Object.entries(mcpReq?.inputResponses ?? {});
    const own = responses.find(([key]) => key.startsWith(KEY));
    const others = responses.filter(([key]) => !key.startsWith(KEY));
    const inputResponses = others.length > 0 ? Object.fromEntries(others) : undefined;
    this.context = own && mcpReq ? { ...context, mcpReq: { ...mcpReq, inputResponses } } : context;
    this.reply = own && replyOf(own[0].slice(KEY.length), own[1]);
    this.token = context.http?.authInfo ?? context.authInfo;
    this.signal = mcpReq?.signal ?? context.signal;
    this.#server = server;
  }

  get canElicit(): boolean {
    const capabilities = this.#isStateless
      ? this.context.mcpReq?.envelope?.["io.modelcontextprotocol/clientCapabilities"]
      : this.#server.getClientCapabilities();
    const modes = Object(capabilities).elicitation;
    // A client that names no mode has forms.
    return Boolean(modes && (modes.form || !modes.url));
  }

  /** Puts an ask to the client. Under the newest protocol, the reply comes with a later request. */
  async elicit({ id, reason, tool, args }: Decision): Promise<Reply | undefined> {
    const shown = JSON.stringify(args, (_, part) => (typeof part === "bigint" ? String(part) : part));
    const params = { mode: "form", message: `${reason}\n\n${tool} ${shown}`, requestedSchema: FORM };
    if (this.#isStateless) {
      const inputRequests = { [KEY + id]: { method: "elicitation/create", params } };
      this.question = { resultType: "input_required", inputRequests };
      return undefined;
    }
    const relatedRequestId = this.context.mcpReq?.id ?? this.context.requestId;
    try {
      const options = { relatedRequestId, signal: this.signal, timeout: ANSWER_MS };
      return replyOf(id, await this.#server.elicitInput(params, options));
    } catch (thrown) {
      warn(`the client could not be asked, so the ask waits: ${messageOf(thrown)}`);
      return undefined;
    }
  }

  get #isStateless(): boolean {
    return (this.#server.getNegotiatedProtocolVersion?.() ?? "") >= STATELESS_SINCE;
  }
}

function replyOf(ask: string, result: unknown): Reply {
  const { action, content } = Object(result);
  return { ask, approved: action === "cancel" ? undefined : action === "accept" && Object(content).approve === true };
}
