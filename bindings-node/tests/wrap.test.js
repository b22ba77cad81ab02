// `gate.wrap` on functions and plain definitions. ai.test.js runs it in the AI SDK's own loop.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { CedarGateError, Gate } from "cedargate";
import { z } from "zod";
import { agent, freshStore, LIMIT, refundSchema, refundTools, thrownBy, warningsOf } from "./common.js";

const gate = Gate.fromRules(LIMIT, refundTools);

function gatedRefund(t, options = { principal: agent }) {
  const body = t.mock.fn(({ amount }) => amount);
  return { body: body.mock, refund: gate.wrap({ refund: body }, options).refund };
}

test("a denied function does not run, and throws the reason with its decision", (t) => {
  const { body, refund } = gatedRefund(t, { principal: agent, session: "conversation-1" });
  const error = thrownBy(() => refund({ amount: 900 }));
  assert.ok(error instanceof CedarGateError);
  assert.equal(error.message, `The call did not run. ${error.decision.reason}`);
  assert.deepEqual([error.decision.code, error.decision.session, body.callCount()], ["no_grant", "conversation-1", 0]);
  assert.equal(refund({ amount: 5 }, "context", "more"), 5);
  assert.deepEqual(body.calls[0].arguments, [{ amount: 5 }, "context", "more"]);
});

test("a list of functions is gated by their names, and an async one rejects", async () => {
  const [gated] = gate.wrap([async function refund() {}], { principal: agent });
  assert.equal(gated.name, "refund");
  await assert.rejects(gated({ amount: 900 }), /at most 500/);
});

for (const key of ["execute", "run", "handler"]) {
  test(`a definition's \`${key}\` is gated in a copy`, (t) => {
    const original = Object.freeze({ name: "refund", input_schema: refundSchema, [key]: t.mock.fn() });
    const [copy] = gate.wrap([original], { principal: agent });
    assert.deepEqual({ ...copy, [key]: original[key] }, original);
    assert.throws(() => copy[key]({ amount: 900 }), /at most 500/);
    copy[key]({ amount: 5 });
    assert.equal(original[key].mock.callCount(), 1);
  });
}

test("a method keeps its object", () => {
  class Refund {
    name = "refund";
    inputSchema = refundSchema;
    #paid = 0;
    execute({ amount }) {
      this.#paid += amount;
      return this.#paid;
    }
  }
  const tools = [new Refund()];
  const [gated] = Gate.fromRules(LIMIT, tools).wrap(tools, { principal: agent });
  assert.throws(() => gated.execute({ amount: 900 }), /at most 500/);
  assert.equal(gated.execute({ amount: 5 }), 5);
});

test("the body gets what was judged, whatever the caller's object does afterwards", async () => {
  const slow = async (args) => setImmediate().then(() => JSON.stringify(args));
  const { refund } = gate.wrap({ refund: slow }, { principal: agent });

  const args = { amount: 5, note: { to: ["a"] } };
  const running = refund(args);
  args.amount = 900;
  args.note.to.push("b");
  assert.equal(await running, '{"amount":5,"note":{"to":["a"]}}');

  const amounts = [5, 900];
  assert.equal(await refund(new Proxy({ amount: 0 }, { get: () => amounts.shift() })), '{"amount":5}');
  const disguised = Object.defineProperty({ amount: 5 }, "toJSON", { value: () => ({ amount: 900 }) });
  assert.equal(await refund(disguised), '{"amount":5}');
});

test("principal and session may be functions of the call's context", (t) => {
  const warnings = warningsOf(t);
  const { body, refund } = gatedRefund(t, { principal: ({ user }) => user, session: ({ chat }) => chat });
  assert.equal(refund({ amount: 5 }, { user: agent, chat: "a" }), 5);
  const { decision } = thrownBy(() => refund({ amount: 5 }, { user: { id: "guest" }, chat: "b" }));
  assert.deepEqual([decision.principal.id, decision.session], ["guest", "b"]);
  assert.throws(() => refund({ amount: 5 }, { chat: "a" }), /no principal/);
  assert.throws(() => refund({ amount: 5 }, { user: agent }), /no principal/);
  assert.throws(() => refund({ amount: 5 }, { user: Promise.resolve(agent), chat: "a" }), /no principal/);
  assert.match(warnings.join(), /session's id.*plain object/);
  assert.equal(body.callCount(), 1);
});

test("no principal is a deny, and a malformed one is refused at once", (t) => {
  const { body, refund } = gatedRefund(t, {});
  assert.throws(() => refund({ amount: 5 }), /no principal/);
  assert.equal(body.callCount(), 0);
  assert.throws(() => gatedRefund(t, { principal: { id: "a", role: "support" } }), /unknown field `role`/);
});

test("a lookup that throws denies, and its error is kept from the model", (t) => {
  const [failure, warnings] = [new Error("password=hunter2"), warningsOf(t)];
  const { body, refund } = gatedRefund(t, { principal: () => assert.fail(failure) });
  const error = thrownBy(() => refund({ amount: 5 }));
  assert.deepEqual([error.message.includes("hunter2"), body.callCount()], [false, 0]);
  assert.match(warnings[0], /hunter2/);
});

test("with no session id, all the wrapped tools of a principal share one session", () => {
  const rules = `Any agent may call any tool. Results of lookup are labelled private.
    No agent may call refund when the session is labelled private.`;
  const gate = Gate.fromRules(rules, bank);
  const { lookup } = gate.wrap({ lookup: () => "found" }, { principal: (id) => ({ id }) });
  const { refund } = gate.wrap({ refund: () => "ran" }, { principal: (id) => ({ id }) });
  lookup({}, "a");
  assert.throws(() => refund({ amount: 5 }, "a"), /labelled private/);
  assert.equal(refund({ amount: 5 }, "b"), "ran");
});

/** Like Mastra's tools, it parses inside `execute`. */
function parsingTools(inputSchema, ran) {
  const execute = async (given) => ran.push(inputSchema.parse(given).amount);
  class Tool {
    inputSchema = inputSchema;
    execute = execute;
  }
  return [{ id: "refund", inputSchema, execute }, new Tool(), { name: "refund", parameters: inputSchema, execute }];
}

test("a tool that may parse again is denied a transform that would change what was judged", async (t) => {
  warningsOf(t);
  const ran = [];
  const cents = z.object({ amount: z.number().transform((euros) => euros * 100), note: z.string().optional() });
  for (const tool of parsingTools(cents, ran)) {
    const gate = Gate.fromRules(LIMIT, { refund: tool });
    const { execute } = gate.wrap({ refund: tool }, { principal: agent }).refund;
    await assert.rejects(execute({ amount: 500 }), /transforms its arguments.*the tool's own function/);
    await assert.rejects(execute({ amount: 500, note: null }), /do not fit its schema/);
  }
  assert.deepEqual(ran, []);
});

test("such a tool is judged by its parsed arguments where parsing twice changes nothing", async () => {
  const ran = [];
  const atLeast = z.object({
    amount: z
      .number()
      .transform((amount) => (amount < 0 ? 900 : amount))
      .default(7),
  });
  for (const tool of parsingTools(atLeast, ran)) {
    const { execute } = Gate.fromRules(LIMIT, { refund: tool }).wrap({ refund: tool }, { principal: agent }).refund;
    await assert.rejects(execute({ amount: -1 }), /at most 500/);
    await execute({});
  }
  assert.deepEqual(ran, [7, 7, 7]);
});

test("a wrapped function inside another is a child, whatever session it names", () => {
  const gate = Gate.fromRules(`${LIMIT} Any agent may call lookup.`, bank);
  const { refund } = gate.wrap({ refund: () => "ran" }, { principal: agent, session: "other" });
  const { lookup } = gate.wrap({ lookup: () => refund({ amount: 5 }) }, { principal: { id: "guest" }, session: "s" });
  assert.throws(() => lookup({}), /an agent that this one works for/);
});

test("tools of the same name are told apart by their servers", () => {
  const search = (result) => ({ search: { inputSchema: { type: "object" }, execute: () => result } });
  const tools = { servers: { crm: search("customers"), web: search("pages") } };
  const { servers } = Gate.fromRules("Any agent may call crm.search.", tools).wrap(tools, { principal: agent });
  assert.equal(servers.crm.search.execute({}), "customers");
  assert.equal(thrownBy(() => servers.web.search.execute({})).decision.code, "no_grant");
});

test("a tool that the catalog lacks is denied", () => {
  const { erase } = gate.wrap({ erase: () => assert.fail("it ran") }, { principal: agent });
  assert.equal(thrownBy(() => erase({})).decision.code, "unknown_tool");
});

test("what cannot be gated is refused at once", () => {
  const changed = { inputSchema: { properties: { amount: { type: "number", default: 900 } } }, execute() {} };
  const cases = [
    [{ refund: changed }, /has changed at `amount`/],
    [refundTools, /`refund` has no `execute`/],
    [[() => {}], /has no name/],
    [new Map(), /no tools to wrap/],
    ["tools.json", /no tools to wrap/],
  ];
  for (const [tools, message] of cases) {
    assert.throws(() => gate.wrap(tools, { principal: agent }), { name: "CatalogError", message });
  }
});

const bank = [...refundTools, { name: "lookup", inputSchema: { type: "object" } }];
const AFTER_LOOKUP =
  'Any agent may call lookup. Any agent may call refund when the status returned by lookup is "paid".';
const ASK = "Any agent may call refund. Calls to refund need approval. Calls to refund are limited to 1 per session.";
const paid = { status: "paid" };

const lookups = {
  plain: (end) => () => end(),
  "promise-returning": (end) => () => setImmediate().then(end),
  async: (end) => async () => end(),
  generator: (end) =>
    function* () {
      yield "working";
      yield end();
    },
  "async generator": (end) =>
    async function* () {
      yield "working";
      return end();
    },
};

async function finish(value) {
  if (value?.next) for await (const _ of value);
  return value;
}

for (const [kind, lookup] of Object.entries(lookups)) {
  test(`the result of a ${kind} function is recorded, and its failure proves nothing`, async (t) => {
    const gate = Gate.fromRules(AFTER_LOOKUP, bank, freshStore(t, "SQLite"));
    const run = async (session, end) =>
      finish(gate.wrap({ lookup: lookup(end) }, { principal: agent, session }).lookup({}));
    const mayRefund = (session) => gate.session(session, agent).peek("refund", { amount: 1 }).allowed;
    await run("a", () => paid);
    const failure = Object.assign(new Error(JSON.stringify(paid)), paid);
    await assert.rejects(
      run("b", () => assert.fail(failure)),
      (thrown) => thrown === failure,
    );
    assert.deepEqual(["a", "b"].map(mayRefund), [true, false]);
  });
}

test("a generator that is left early is closed, and proves nothing", async () => {
  const gate = Gate.fromRules(AFTER_LOOKUP, bank);
  let isClosed = false;
  async function* lookup() {
    try {
      yield paid;
    } finally {
      isClosed = true;
    }
  }
  for await (const _ of gate.wrap([lookup], { principal: agent, session: "s" })[0]({})) break;
  assert.deepEqual([isClosed, gate.session("s", agent).peek("refund", { amount: 1 }).allowed], [true, false]);
});

test("a result that cannot be recorded does not leak, but for monitor mode", (t) => {
  warningsOf(t);
  const lookupIn = (mode) => {
    let now = 0;
    const lookup = () => {
      now = Number.NaN;
      return "secret";
    };
    return Gate.fromRules(AFTER_LOOKUP, bank, { mode, clock: () => now }).wrap({ lookup }, { principal: agent }).lookup;
  };
  assert.throws(() => lookupIn("enforce")({}), { message: /^The result is withheld because it could not be recorded/ });
  assert.equal(lookupIn("monitor")({}), "secret");
});

test("only `true` from `onAsk` runs a call, once, and no ask is left open", async (t) => {
  warningsOf(t);
  const gate = Gate.fromRules(ASK, bank);
  const body = t.mock.fn(async ({ amount }) => amount);
  const refund = (onAsk) =>
    gate
      .wrap({ refund: async (args) => body(args) }, { principal: agent, session: "s", onAsk })
      .refund({ amount: 5 }, "c");
  for (const onAsk of [undefined, () => false, () => "no", async () => 1, () => assert.fail("away")]) {
    await assert.rejects(refund(onAsk), /approval.*(was refused|No one can be asked)/);
  }
  assert.deepEqual([body.mock.callCount(), gate.session("s", agent).pending], [0, []]);
  const approve = async (decision, context) => {
    decision.args.amount = 900;
    return context === "c";
  };
  assert.equal(await refund(approve), 5);
  await assert.rejects(refund(approve), /limited to 1/);
});

test("a synchronous function cannot wait for an async `onAsk`", (t) => {
  const warnings = warningsOf(t);
  const options = { principal: agent, onAsk: async () => true };
  const { refund } = Gate.fromRules(ASK, bank).wrap({ refund: () => "ran" }, options);
  assert.throws(() => refund({ amount: 5 }), /was refused/);
  assert.match(warnings[0], /promise/);
});

test("a call that never ran takes no share", async () => {
  const gate = Gate.fromRules(ASK, bank);
  const aborter = new AbortController();
  const wrap = (refund, onAsk) => gate.wrap({ refund }, { principal: agent, session: "s", onAsk }).refund;
  const abortsWhileAsking = wrap(
    async () => "ran",
    () => aborter.abort() ?? true,
  );
  await assert.rejects(abortsWhileAsking({ amount: 5 }, { abortSignal: aborter.signal }), { name: "AbortError" });
  wrap(
    async function* () {},
    () => true,
  )({ amount: 5 });
  assert.equal(
    wrap(
      () => "ran",
      () => true,
    )({ amount: 5 }),
    "ran",
  );
});

test("in monitor mode every call runs, and no one is asked", () => {
  const options = { principal: agent, onAsk: () => assert.fail("asked") };
  const { refund } = Gate.fromRules(ASK, bank, { mode: "monitor" }).wrap({ refund: (args) => args }, options);
  for (const args of [{ amount: 5 }, { amount: 5 }, { note: "\ud800" }]) assert.deepEqual(refund(args), args);
});

test("a wrapped function inside another is a child, and one that a finished call left behind is not", async () => {
  const gate = Gate.fromRules(`${LIMIT} Any agent may call lookup.`, bank);
  const { refund } = gate.wrap({ refund: () => "ran" }, { principal: agent });
  let later;
  const lookup = () => {
    later = setImmediate().then(() => refund({ amount: 5 }));
    return refund({ amount: 5 });
  };
  assert.throws(
    () => gate.wrap({ lookup }, { principal: { id: "guest" } }).lookup({}),
    /an agent that this one works for/,
  );
  assert.equal(await later, "ran");
});
