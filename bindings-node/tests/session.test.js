// Sessions and a gate's options, as far as the corpus does not cover them.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { draft, Gate, RuleError, StoreError } from "cedargate";
import { agent, freshStore, LIMIT, refundTools, scratchFolder, warningsOf } from "./common.js";

const tools = [...refundTools, { name: "lookup", inputSchema: { type: "object" } }];
const ONCE = "Any agent may call any tool. Calls to refund are limited to 1 per session.";
const CHECKED = "Any agent may call refund when the call passes check solvent.";
const five = { amount: 5 };

test("a session that is opened again has the principal and the id that are given then", () => {
  const gate = Gate.fromRules(`${LIMIT} Calls to refund are limited to 1 per session.`, tools);
  const principal = { id: "desk-1", roles: [] };
  const codeIn = (id) => gate.session(id, principal).check("refund", five).code;
  assert.equal(codeIn("s"), "no_grant");
  principal.roles.push("support");
  assert.deepEqual([codeIn("s"), codeIn("s"), codeIn("t")], ["permitted", "forbidden", "permitted"]);
  for (let count = 0; count < 300; count++) assert.equal(codeIn(`other ${count}`), "permitted");
  assert.equal(codeIn("s"), "forbidden");
  assert.throws(() => gate.session("s", principal).principal.roles.push("admin"), TypeError);
});

for (const suffix of ["", "Async"]) {
  const on = (target, name, ...args) => target[name + suffix](...args);

  test(`a peek${suffix} reserves nothing, and an ended session is forgotten`, async (t) => {
    const session = Gate.fromRules(ONCE, tools, freshStore(t, "SQLite")).session("s", agent);
    const allowed = [];
    for (const step of ["peek", "check", "peek", "end", "check"]) {
      allowed.push((await (step === "end" ? on(session, step) : on(session, step, "refund", five)))?.allowed);
    }
    assert.deepEqual(allowed, [true, true, false, undefined, true]);
  });

  test(`a child${suffix} shares the state, and needs its parent's rights`, async (t) => {
    const gate = Gate.fromRules(
      `${LIMIT} Calls to refund are limited to 1 per session.`,
      tools,
      freshStore(t, "SQLite"),
    );
    const helper = { id: "helper", roles: ["support"] };
    assert.equal(
      (await on(gate.session("a", { id: "guest" }), "child", helper)).check("refund", five).code,
      "no_grant",
    );
    const parent = gate.session("b", agent);
    const child = await on(parent, "child", helper);
    assert.deepEqual([child.id, child.principal.id, child.check("refund", five).allowed], ["b", "helper", true]);
    assert.equal(parent.check("refund", five).code, "forbidden");
    await assert.rejects(async () => on(parent, "child", { role: "x" }), /unknown field `role`/);
  });

  test(`calls that are adopted${suffix} count`, async (t) => {
    const session = Gate.fromRules(ONCE, tools, freshStore(t, "SQLite")).session("s", agent);
    await assert.rejects(async () => on(session, "adopt", [["refund", five]]), /list of `{ tool, args }`/);
    await on(session, "adopt", [{ tool: "refund", args: five }]);
    assert.equal(session.check("refund", five).code, "forbidden");
  });

  test(`the log has each step${suffix}, and who approved`, async (t) => {
    const log = pathToFileURL(join(scratchFolder(t), "log.jsonl"));
    const options = { log, logContent: true, key: Buffer.alloc(16, 7) };
    const session = Gate.fromRules(`${ONCE} Calls to refund need approval.`, tools, options).session("s", agent);
    assert.deepEqual(await on(session, "recordPrompt", "a prompt"), { content: "a prompt", withheld: false });
    const ask = session.check("refund", five);
    assert.deepEqual(suffix ? await session.pendingAsync() : session.pending, [ask]);
    await on(session, "approve", ask.id, { by: "a reviewer" });
    await assert.rejects(async () => on(session, "approve", ask), { name: "CedarGateError", message: /is pending/ });
    await on(session, "note", "a compaction");
    await on(session, "recordReply", "a reply");
    assert.match(readFileSync(log, "utf8"), /a prompt.*\n.*\n.*a reviewer.*\n.*\n.*a compaction.*\n.*a reply/);
  });

  test(`a reload${suffix} keeps state, reads its source again, and changes nothing if it fails`, async (t) => {
    const [file, folder] = [pathToFileURL(join(scratchFolder(t), "rules.txt")), scratchFolder(t)];
    const save = (limit) => {
      writeFileSync(file, ONCE.replace("1", limit));
      draft(file, tools).save(folder);
    };
    save(1);
    const gates = [await on(Gate, "fromRules", file, tools), await on(Gate, "load", folder)];
    save(2);
    for (const gate of gates) {
      const session = gate.session("s", agent);
      const allowed = () => [0, 1].map(() => session.check("refund", five).allowed);
      assert.deepEqual(allowed(), [true, false]);
      await on(gate, "reload");
      await assert.rejects(async () => on(gate, "reload", "Any agent may call refnud."), RuleError);
      assert.deepEqual(allowed(), [true, false]);
      await on(gate, "reload", undefined, [...tools, { name: "added" }]);
      assert.equal(session.check("added", {}).allowed, true);
      await on(gate, "reload", "Any agent may call refund.");
      assert.deepEqual(allowed(), [true, true]);
    }
  });

  test(`a rule that a reload${suffix} adds scans every form of the next result`, async () => {
    const gate = Gate.fromRules("Any agent may call any tool.", tools);
    const session = gate.session("s", agent);
    const isWithheld = () => session.record(session.check("lookup", {}), { toString: () => "ana@acme.com" }).withheld;
    assert.equal(isWithheld(), false);
    await on(
      gate,
      "reload",
      "Any agent may call any tool. Results of lookup are withheld when they match signature pii.",
    );
    assert.equal(isWithheld(), true);
  });

  test(`a store that cannot be opened${suffix} is a StoreError`, async (t) => {
    const path = join(scratchFolder(t), "sessions.db");
    writeFileSync(path, "This is no database, however long it goes on. ".repeat(50));
    await assert.rejects(async () => on(Gate, "fromRules", ONCE, tools, { store: `sqlite:${path}` }), StoreError);
  });
}

test("a check sees the call, and cannot change it", () => {
  const seen = [];
  const solvent = (call) => {
    seen.push(structuredClone(call));
    call.args.amount = 900;
    return call.principal.id !== "broke";
  };
  const gate = Gate.fromRules(CHECKED, tools, { checks: { solvent } });
  const { allowed, args, principal } = gate.session("s", agent).check("refund", five);
  assert.deepEqual(
    [allowed, args, seen],
    [true, five, [{ tool: "local.refund", args: five, session: "s", principal }]],
  );
  assert.equal(gate.session("s", { id: "broke" }).child(agent).check("refund", five).allowed, false);
  assert.throws(() => Gate.fromRules(CHECKED, tools), { name: "RuleError", message: /`solvent`/ });
});

test("a check that gives no boolean is unknown, and only the async twins wait for a promise", async () => {
  const rules = `${CHECKED} Any agent may call lookup. No agent may call lookup when the call passes check solvent.`;
  const allowedBy = async (solvent, method) => {
    const session = Gate.fromRules(rules, tools, { checks: { solvent } }).session("s", agent);
    return [(await session[method]("refund", five)).allowed, (await session[method]("lookup", {})).allowed];
  };
  for (const method of ["check", "peek", "checkAsync", "peekAsync"]) {
    for (const solvent of [() => 1, () => "true", () => {}, () => assert.fail(), async () => assert.fail()]) {
      assert.deepEqual(await allowedBy(solvent, method), [false, false]);
    }
    const waits = method.endsWith("Async");
    assert.deepEqual(await allowedBy(() => setImmediate(true), method), [waits, false]);
    assert.deepEqual(await allowedBy(async () => false, method), [false, waits]);
  }
});

test("a check that passes its deadline is unknown, and is told to stop", async () => {
  let signal;
  const solvent = (_, options) => new Promise(() => ({ signal } = options));
  const session = Gate.fromRules(CHECKED, tools, { checks: { solvent }, checkTimeout: 20 }).session("s", agent);
  assert.deepEqual([(await session.checkAsync("refund", five)).allowed, signal.aborted], [false, true]);
});

test("a call with a check is decided once", async (t) => {
  const clock = t.mock.fn(Date.now);
  const session = Gate.fromRules(CHECKED, tools, { checks: { solvent: async () => true }, clock }).session("s", agent);
  assert.deepEqual([(await session.checkAsync("refund", five)).allowed, clock.mock.callCount()], [true, 1]);
});

test("many checks may wait at once, and use the gate themselves", async () => {
  const solvent = async () => (await gate.session("other", agent).checkAsync("lookup", {})).allowed;
  const gate = Gate.fromRules(`${CHECKED} Any agent may call lookup.`, tools, { checks: { solvent } });
  const decisions = await Promise.all(
    Array.from({ length: 100 }, () => gate.session("s", agent).checkAsync("refund", five)),
  );
  assert.ok(decisions.every(({ allowed }) => allowed));
});

test("`onDecision` sees each check and no peek, and cannot change or break one", async (t) => {
  const [seen, warnings] = [[], warningsOf(t)];
  const onDecision = (decision) => {
    seen.push(decision.verdict);
    Object.assign(decision, { allowed: true }).args.amount = 1;
    return seen.length === 1 ? assert.fail("first") : Promise.reject(new Error("second"));
  };
  const session = Gate.fromRules(LIMIT, tools, { onDecision }).session("s", agent);
  session.peek("refund", five);
  assert.deepEqual(session.check("refund", five).args, five);
  assert.equal((await session.checkAsync("refund", { amount: 900 })).allowed, false);
  await setImmediate();
  assert.deepEqual(seen, ["allow", "deny"]);
  assert.match(warnings.join(), /first.*second/);
});

test("monitor mode allows everything, with the real verdict", () => {
  const { allowed, verdict } = Gate.fromRules(LIMIT, tools, { mode: "monitor" })
    .session("s", agent)
    .check("lookup", {});
  assert.deepEqual([allowed, verdict], [true, "deny"]);
});

test("the idle time-out is in milliseconds", () => {
  let now = 0;
  const session = Gate.fromRules(ONCE, tools, { idleTimeout: 60_000, clock: () => now }).session("s", agent);
  const allowed = [];
  for (now of [0, 50_000, 200_000]) allowed.push(session.check("refund", five).allowed);
  assert.deepEqual(allowed, [true, false, true]);
});

test("a bad option is refused by name", () => {
  for (const [options, message] of [
    [{ store: 5 }, /`store` must be text/],
    [{ store: "redis://x" }, /sqlite:/],
    [{ mode: "shadow" }, /`enforce` or `monitor`/],
    [{ idleTimeout: -1 }, /`idleTimeout`/],
    [{ key: "short" }, /16 bytes/],
    [{ logContent: true }, /no log/],
    [{ checks: { solvent: true } }, /`checks` must be an object of functions/],
  ]) {
    assert.throws(() => Gate.fromRules(LIMIT, tools, options), message);
  }
  const session = Gate.fromRules(LIMIT, tools).session("s", agent);
  assert.throws(() => session.record("id", "result", true), /must be an object/);
  assert.throws(() => session.release(undefined), /a decision, or its id/);
});

test("an ordinary result is read as JSON would, and handed back as it is", () => {
  const rules = "Any agent may call lookup. Any agent may call refund when note came from lookup.";
  const noted = [{ name: "refund", inputSchema: { properties: { note: { type: "string" } } } }, tools[1]];
  const gate = Gate.fromRules(rules, noted);
  const cyclic = { rows: [] };
  cyclic.rows.push({ owner: cyclic, text: "wanted" });
  const results = [
    cyclic,
    "\ud800 wanted",
    new Map([[1, new Set(["wanted"])]]),
    { toJSON: () => ({ text: "wanted" }) },
    new (class Row {
      text = "wanted";
    })(),
    [10n, Number.NaN, undefined, () => {}, Buffer.alloc(8), new Date(), new Error("wanted")],
  ];
  for (const [index, result] of results.entries()) {
    const session = gate.session(`${index}`, agent);
    const { content, withheld } = session.record(session.check("lookup", {}), result);
    assert.ok(content === result && !withheld && session.check("refund", { note: "wanted" }).allowed, `${index}`);
  }
  const session = gate.session("s", agent);
  assert.deepEqual(session.record(session.check("lookup", {}), undefined), { content: undefined, withheld: false });
  const deep = Array.from({ length: 70 }).reduce((inner) => [inner], "secret");
  const { content, withheld } = session.record(session.check("lookup", {}), deep);
  assert.ok(withheld && /^The result is withheld/.test(content));
});

test("a tool's readOnlyHint decides whether its call makes a field stale", () => {
  const inputSchema = { type: "object", properties: { id: { type: "string" } } };
  const rules = `Any agent may call any tool.
    No agent may call cancel unless the cabin returned by get_booking with the same id is "business".`;
  for (const readOnlyHint of [true, false]) {
    const others = ["get_booking", "cancel"].map((name) => ({ name, inputSchema }));
    const listed = [{ name: "price", inputSchema, annotations: { readOnlyHint } }, ...others];
    const session = Gate.fromRules(rules, listed).session("s", { id: "desk" });
    session.record(session.check("get_booking", { id: "R" }), { cabin: "business" });
    session.record(session.check("price", { id: "R" }), 100);
    assert.equal(session.check("cancel", { id: "R" }).allowed, readOnlyHint);
  }
});

test("approve takes principals, and says whether more are needed", () => {
  const tools = [{ name: "pay", inputSchema: { type: "object" } }];
  const gate = Gate.fromRules("Any agent may call pay with approval from 2 people with role finance.", tools);
  const session = gate.session("s", { id: "desk" });
  const people = ["fe", "gus"].map((id) => ({ id, roles: ["finance"] }));
  const ask = session.check("pay", {});
  assert.throws(() => session.approve(ask, { by: "fe" }), /`fe` has no role/);
  assert.throws(() => session.approve(ask, { by: { id: "fe", roles: "finance" } }), /a list of `roles`/);
  assert.equal(session.approve(ask, { by: people[0] }), false);
  const [{ awaits, approvedBy }] = session.pending;
  assert.deepEqual([awaits, approvedBy], [[[{ people: 1, roles: ["finance"] }]], people.slice(0, 1)]);
  assert.equal(session.approve(ask, { by: people[1] }), true);
  assert.deepEqual(session.check("pay", {}).approvedBy, people);
});
