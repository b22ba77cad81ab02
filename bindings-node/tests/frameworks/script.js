// What every framework's scripted model does.

import { randomUUID } from "node:crypto";

export class Script {
  /** Each turn is a list of `[tool, args]`. After the last, the model replies. */
  load(turns = [], { reply = "Done.", onTurn } = {}) {
    Object.assign(this, { turns: [...turns], reply, onTurn, ids: [], results: new Map() });
    return Object.assign(this, { heard: [], replies: [], offered: [], lastResults: [], requests: [] });
  }

  /**
   * Takes what the model is sent: the user's texts, its own earlier replies, `[id, text, isError]` for each result,
   * the tools' names, and the whole request, which is kept as text if `keepsRequests` is set.
   */
  next({ heard, replies = [], results, offered, request }) {
    Object.assign(this, { heard, offered, replies: replies.filter(Boolean) });
    this.lastResults = results.map(([, text, isError]) => ({ text, isError }));
    for (const [id, text, isError] of results) this.results.set(id, { text, isError });
    if (this.keepsRequests) this.requests.push(JSON.stringify(request));
    this.onTurn?.();
    const calls = (this.turns.shift() ?? []).map(([name, args]) => ({ id: `call_${randomUUID()}`, name, args }));
    this.ids.push(...calls.map(({ id }) => id));
    return calls;
  }

  /** What the model was told of this run's calls, in their order. After a resume, of all calls. */
  get told() {
    return this.ids.length > 0 ? this.ids.map((id) => this.results.get(id)) : [...this.results.values()];
  }
}

/** The reason for a limit that several frameworks share. */
export const STREAMED = "The final reply is made of the text that was streamed, which cannot be recalled.";

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const isZod = (schema) => "_zod" in schema;
export const helper = { id: "helper", roles: ["senior"] };
