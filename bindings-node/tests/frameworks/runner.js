// Plays a scenario of tests/conformance in one framework. The README there has the format.
// As a program it takes one step, for the scenarios that cross processes.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect, isDeepStrictEqual } from "node:util";
import { Gate } from "cedargate";
import { z } from "zod";
import { agent, root, scratchFolder, warningsOf } from "../common.js";
import { helper, Script } from "./script.js";

// No test reaches the network, whatever the environment asks for.
for (const name of Object.keys(process.env)) if (/^(LANGSMITH|LANGCHAIN|OTEL)_/.test(name)) delete process.env[name];

export const FOLDER = join(root, "tests", "conformance");

const USERS = {
  me: agent,
  colleague: { id: "desk-2", roles: ["support"] },
  intern: { id: "intern", roles: ["intern"] },
  guest: { id: "guest" },
  helper,
};
const REFUND_SCHEMAS = {
  usual: z.object({ amount: z.number().int().default(9999) }),
  coercing: z.object({ amount: z.coerce.number() }),
  with_note: z.object({ amount: z.number(), note: z.string().optional() }),
  plain: { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] },
};
const SETUP_KEYS = `rules mode store log classifier catalog monitor monitor_is_first hide_tools on_ask conversation_ids
  multiply show_errors refund results errors mcp hosted helper`.split(/\s+/);
const STEP_KEYS = `restart reload load save approve suspend tamper outage in_other_process prompt earlier answer
  answer_twice by at user conversation turns copies helper_turns expect otherwise`.split(/\s+/);

/** A step did not do what is expected, and did what the scenario allows of a framework with a limit. */
export class Unmet extends Error {}

/** `own` has what JSON cannot say: `gate` options, fields of the `refund` and `lookup` tools, and `showsAll`. */
export async function start({ name, mode, t }, setup, own = {}) {
  const closers = [];
  t.after(() => Promise.all(closers.map((close) => close())));
  const player = new Player({ name, mode, folder: scratchFolder(t), warnings: warningsOf(t), closers, own });
  await player.start(setup);
  return player;
}

export async function play(context, { setup, steps }, own) {
  const player = await start(context, setup, own);
  for (const [index, step] of steps.entries()) {
    for (const key of Object.keys(step)) assert.ok(STEP_KEYS.includes(key), key);
    const seen = await player.take(step);
    // A run ends without an error, unless it is compared with one that has no gate.
    const usual = step.expect.as_without_gate ? {} : { raises: undefined };
    const faults = player.faults({ ...usual, ...step.expect }, seen);
    if (faults.length === 0) continue;
    const failsClosed = step.otherwise && player.faults(step.otherwise, seen).length === 0;
    throw new (failsClosed ? Unmet : Error)(`step ${index + 1}: ${faults.join("\n")}`);
  }
}

/**
 * A gate and an agent as a scenario sets them up, with what they have done in the current step. Between steps nothing
 * of the framework's is kept but `history`, as JSON, which is how a server holds its conversations.
 */
class Player {
  history = {};
  saved = {};
  ran = [];
  decisions = [];
  monitored = [];

  constructor(given) {
    Object.assign(this, given, { log: join(given.folder, "log.jsonl"), mcpCalls: join(given.folder, "mcp-calls") });
  }

  async start(setup) {
    for (const key of Object.keys(setup)) assert.ok(SETUP_KEYS.includes(key), key);
    this.setup = setup;
    this.framework = await import(`./${this.name}.js`);
    this.helper = new Script().load();
    let gates = [];
    const rules = setup.rules.join("\n").replaceAll("helper", this.callOfHelper({})[0]);
    const open = async (catalog) => {
      this.gate = await Gate.fromRulesAsync(rules, setup.catalog ?? catalog, this.gateOptions());
      gates = [this.gate];
      if (setup.monitor) {
        const options = { mode: "monitor", onDecision: (decision) => this.monitored.push(decision) };
        const other = await Gate.fromRulesAsync(setup.monitor.join("\n"), catalog, options);
        gates = setup.monitor_is_first ? [other, this.gate] : [this.gate, other];
      }
      return this.gate;
    };
    this.agent = await this.build(open, () => gates);
  }

  /** The driver calls `gate` with its tools as a catalog, and then adds each of `gates()` to its agent. */
  async build(gate, gates) {
    const { setup } = this;
    const [script, tools] = [Object.assign(new Script(), { keepsRequests: true }), this.tools()];
    const elsewhere = setup.helper === "elsewhere" ? "elsewhere" : undefined;
    const server = fileURLToPath(new URL("mcp-server.js", import.meta.url));
    const run = await this.framework.build({
      script,
      gate,
      gates,
      tools: setup.mcp ? [] : tools,
      mcp: setup.mcp && { command: process.execPath, args: [server, this.mcpCalls] },
      after: (close) => this.closers.push(close),
      hosted: setup.hosted,
      showsAll: this.own.showsAll,
      edit: setup.multiply && ((args) => Object.assign(args, { amount: args.amount * setup.multiply })),
      options: (hostOf) => this.agentOptions(hostOf),
      sub: setup.helper && {
        script: this.helper,
        tools,
        isBare: ["ungated", "trusted"].includes(setup.helper),
        isHandoff: setup.helper === "handoff",
        // A driver gates the helper with these options, or else tells its parent's functions who and where it is.
        options: { session: elsewhere },
        hostOf: ({ chat }) => ({ user: "helper", chat: elsewhere ?? chat }),
      },
    });
    return { script, run };
  }

  gateOptions() {
    const { mode, store, log, classifier } = this.setup;
    return {
      mode,
      signatures: join(FOLDER, "mark.yar"),
      onDecision: (decision) => this.decisions.push(decision),
      clock: () => (this.isDown ? Number.NaN : 1_800_000_000_000 + 1000 * (this.at ?? 0)),
      store: store && `sqlite:${join(this.folder, "state.db")}`,
      log: log && this.log,
      logContent: log === "content",
      classifier: classifier && classify,
      ...this.own.gate,
    };
  }

  agentOptions(hostOf) {
    const { hide_tools: hideTools, on_ask: answers, conversation_ids: hasIds = true } = this.setup;
    const onAsk = async ({ args }) => answers[args.amount] ?? assert.fail("nobody is there");
    return {
      principal: (context) => principalOf(hostOf(context).user),
      session: hasIds ? (context) => hostOf(context).chat : undefined,
      onAsk: answers === "wait" ? answers : answers && onAsk,
      hideTools,
      ...(this.setup.helper === "trusted" && { trusted: ["helper"] }),
    };
  }

  tools() {
    const { refund: kind, results = {}, errors = {} } = this.setup;
    const refund = async ({ amount }) => this.ran.push(amount) && "done";
    const wrapped = (args) => this.gate.wrap({ refund }, { principal: agent }).refund(args);
    const lookup = async ({ name }) => {
      this.ran.push(name);
      this.isDown ||= this.outage === "from_tool";
      const error = { nobody: "no such SECRET", ...errors }[name];
      if (error) throw new RangeError(error);
      return structuredClone(results[name]) ?? { status: "known", note: "a SECRET" };
    };
    return [
      {
        name: "refund",
        schema: REFUND_SCHEMAS[kind] ?? REFUND_SCHEMAS.usual,
        run: kind === "wrapped" ? wrapped : refund,
        needsApproval: kind === "confirming" || undefined,
        ...this.own.refund,
      },
      { name: "lookup", schema: z.object({ name: z.string() }), run: lookup, ...this.own.lookup },
      { name: "send", schema: z.object({ to: z.string() }), run: async ({ to }) => this.ran.push(to) && "sent" },
    ];
  }

  /** Takes one step, and gives what was seen in it. */
  async take(step) {
    if (step.restart) await this.start({ ...this.setup, ...step.restart });
    if (step.reload) this.gate.reload(step.reload.join("\n"));
    if ("suspend" in step) this.gate[step.suspend ? "suspend" : "resume"]({ agent: principalOf("me").id });
    if (step.load) this.history = { ...this.saved[step.load] };
    if (step.tamper) this.history.c1 = this.history.c1.replaceAll(...step.tamper);
    for (const ask of step.approve ? this.session().pending : []) this.session().approve(ask.id);
    if (step.helper_turns) this.helper.load(this.turns(step.helper_turns));
    const seen = await (step.in_other_process ? this.takeInOtherProcess(step) : this.observe(step));
    if (step.save) this.saved[step.save] = { ...this.history };
    if (step.expect?.as_without_gate) {
      const bare = await this.build(
        () => undefined,
        () => [],
      );
      seen.withoutGate = await this.run(bare, step, {});
    }
    return seen;
  }

  async observe(step) {
    for (const list of [this.ran, this.decisions, this.monitored, this.warnings]) list.length = 0;
    writeFileSync(this.mcpCalls, "");
    const logged = this.readLog().length;
    Object.assign(this, { outage: step.outage, isDown: step.outage === "from_start", warnedByTurn: [] });
    const seen = await this.run(this.agent, step, this.history);
    Object.assign(this, { outage: undefined, isDown: false });
    this.sessionId = this.decisions.at(-1)?.session ?? this.sessionId;
    const asText = ({ verdict, code }) => `${verdict} ${code}`;
    return {
      ...seen,
      ran: [...this.ran, ...readFileSync(this.mcpCalls, "utf8").split("\n").filter(Boolean)],
      log: this.readLog().slice(logged),
      decisions: this.decisions.map(asText),
      monitored: this.monitored.map(asText),
      warnings: this.unseen(),
      helper_told: this.helper.lastResults.map(({ text }) => text),
      helper_prompts: this.helper.heard,
    };
  }

  async run({ script, run }, step, history) {
    const { turns = [], conversation = "c1", user = "me", answer, by } = step;
    this.at = step.at ?? this.at;
    const isResume = answer !== undefined;
    const onTurn = () => {
      this.warnedByTurn.push(this.unseen());
      this.isDown ||= this.outage === "from_model";
    };
    const once = async () => {
      script.load(this.turns(turns, step.copies), { reply: turns.find(isReply) ?? "The end.", onTurn });
      const saved = (isResume || this.setup.conversation_ids !== false) && history[conversation];
      const result = await run({
        prompt: isResume ? undefined : (step.prompt ?? "Go."),
        earlier: (step.earlier ?? []).map((content, index) => ({ role: ["user", "assistant"][index], content })),
        answer,
        by,
        saved: saved ? JSON.parse(saved) : undefined,
        stream: this.mode === "stream",
        host: { user, chat: conversation },
      });
      history[conversation] = JSON.stringify(result.saved);
      return result;
    };
    let result;
    try {
      result = await once();
      if (result.asks && step.answer_twice) result = await once();
    } catch (thrown) {
      result = { asks: 0, raises: `${thrown?.name}: ${thrown?.message}` };
    }
    const { heard: prompts, replies, offered, requests, lastResults } = script;
    const [told, errors] = [lastResults.map(({ text }) => text), lastResults.map(({ isError }) => isError)];
    const { reply, asks, raises } = result;
    return { reply, asks, raises, prompts, replies, offered: offered?.toSorted(), requests, told, errors };
  }

  async takeInOtherProcess(step) {
    const { name, mode, folder, setup, history } = this;
    const child = fork(new URL(import.meta.url), { execArgv: [] });
    child.send({ name, mode, folder, setup, history, step });
    const signal = AbortSignal.timeout(120_000);
    const [[seen]] = await Promise.all([once(child, "message", { signal }), once(child, "exit")]);
    return seen;
  }

  turns(turns, copies = 1) {
    const call = ([name, args]) => structuredClone(name === "helper" ? this.callOfHelper(args) : [name, args]);
    const calls = (turn) => Array(copies).fill(turn).flat().flatMap(Object.entries).map(call);
    return turns.filter((turn) => !isReply(turn)).map(calls);
  }

  /** Some frameworks choose the name and the arguments of the tool that starts another agent. */
  callOfHelper(args) {
    if (this.setup.helper === "handoff") return this.framework.handoff;
    return this.framework.delegation?.(args) ?? ["helper", args];
  }

  session() {
    return this.gate.session(this.sessionId, agent);
  }

  unseen() {
    return this.warnings.map(String).filter((text) => text.includes("cannot see"));
  }

  readLog() {
    return existsSync(this.log) ? readFileSync(this.log, "utf8") : "";
  }

  /** How a step differs from what is expected of it. */
  faults(expect, seen) {
    const show = (value) => inspect(value, { breakLength: Number.POSITIVE_INFINITY, depth: 4 });
    const all = { ran: [], asks: 0, ...expect };
    const faults = Object.entries(all).flatMap(([key, wanted]) => {
      const [isMet, found] = this.compare(key, wanted, seen);
      return isMet ? [] : `\`${key}\` should be ${show(wanted)}, and is ${show(found)}`;
    });
    for (const [index, text] of seen.told.entries()) {
      if (/^(\w+: )?The call did not run\./.test(text) && seen.errors[index] === false) {
        faults.push(`this denial is not marked as an error: ${text}`);
      }
    }
    return faults.length > 0 ? [...faults, `the model was told ${show(seen.told)}`] : [];
  }

  compare(key, wanted, seen) {
    const found = seen[key];
    const equal = (value, other = wanted) => [isDeepStrictEqual(value, other), value];
    const among = (whole) => wanted.filter((text) => whole.includes(text));
    const sorted = (values) => values.map((value) => JSON.stringify(value)).sort();
    switch (key) {
      case "ran":
        return equal(sorted(found), sorted(wanted));
      case "asks":
        return [wanted === null || found === wanted, found];
      case "offered":
        return equal(found);
      case "errors":
        return equal(found, found.includes(undefined) ? wanted.map(() => undefined) : wanted);
      case "reply":
      case "raises":
        return found === undefined || wanted === undefined ? equal(found) : [matches([wanted], [found]), found];
      case "told":
      case "helper_told":
        return [matches(wanted, found.slice(-wanted.length)), found];
      case "prompts":
      case "replies":
      case "helper_prompts":
      case "decisions":
      case "monitored":
        return [matches(wanted, found), found];
      case "warnings":
        return [matches(wanted, found) && isDeepStrictEqual(this.warnedByTurn[0], found), found];
      case "unsent":
        return equal(among(seen.requests.join("\n")), []);
      case "unsaved":
        return equal(among(Object.values(this.history).join("\n")), []);
      case "logged": {
        const count = (pattern) => [pattern, seen.log.match(new RegExp(pattern, "g"))?.length ?? 0];
        return equal(Object.fromEntries(Object.keys(wanted).map(count)));
      }
      case "pending":
        return equal(this.session().pending.length);
      case "forgotten": {
        const { allowed, reason } = this.session().peek(...Object.entries(wanted)[0]);
        return [allowed, reason];
      }
      case "as_without_gate": {
        const outcome = ({ told, errors, reply, raises }) => JSON.stringify([told, errors, reply, raises]);
        const bare = Object.entries(wanted).reduce((text, pair) => text.replaceAll(...pair), outcome(seen.withoutGate));
        return [outcome(seen) === bare, [outcome(seen), bare]];
      }
      default:
        throw new Error(`\`${key}\` is not something to expect`);
    }
  }
}

const isReply = (turn) => typeof turn === "string";
const matches = (patterns, texts) =>
  patterns.length === texts.length && patterns.every((pattern, index) => new RegExp(pattern).test(texts[index]));

function principalOf(user) {
  if (user === "unlisted") throw new Error("the directory refused the password hunter2");
  return USERS[user];
}

async function classify(text, classes) {
  if (text.includes("odd")) throw new Error("the classifier is down");
  return text.includes("SECRET") ? Object.keys(classes) : [];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  process.once("message", async ({ setup, step, ...given }) => {
    const player = new Player({ ...given, warnings: [], closers: [], own: {} });
    await player.start(setup);
    process.send(await player.observe(step), () => process.disconnect());
  });
}
