// Gates, sessions, drafts, proofs and errors.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { CatalogError, CedarGateError, draft, Gate, ProofError, prove, RuleError } from "cedargate";
import { agent, LIMIT, refundTools, scratchFolder, thrownBy } from "./common.js";

const gate = Gate.fromRules(LIMIT, refundTools);
const codeOf = (gate, amount) => gate.session("s", agent).check("refund", { amount }).code;

test("a decision says what was decided, about what, and why", () => {
  const session = gate.session("conversation-1", agent);
  const { id, reason, ...rest } = session.check("refund", { amount: 5 });
  assert.deepEqual(rest, {
    verdict: "allow",
    allowed: true,
    code: "permitted",
    rules: ["rule-1"],
    tool: "local.refund",
    args: { amount: 5 },
    session: "conversation-1",
    principal: { ...agent, task: null, attributes: {} },
    awaits: [],
    approvedBy: [],
    trial: [],
  });
  const denied = session.check("refund", { amount: 900 });
  assert.notEqual(denied.id, id);
  assert.match(denied.reason, /900/);
  assert.match(denied.reason, /at most 500/);
});

test("a session keeps the principal that it was opened with", () => {
  const principal = { id: "a", roles: [] };
  const session = gate.session("s", principal);
  principal.roles.push("support");
  assert.throws(() => session.principal.roles.push("support"), TypeError);
  assert.equal(session.check("refund", { amount: 5 }).code, "no_grant");
  assert.equal(gate.session(session.id, session.principal).principal.id, "a");
});

test("no principal is a deny", () => {
  const open = Gate.fromRules("Any agent may call refund.", refundTools);
  for (const nobody of [undefined, null, { id: "" }]) {
    const { code, reason } = open.session("s", nobody).check("refund", { amount: 5 });
    assert.equal(code, "error");
    assert.match(reason, /no principal/);
  }
});

test("a malformed principal or session id is refused by name", () => {
  const principals = [
    [{ id: "a", role: "intern" }, /unknown field `role`/],
    [{ id: "a", roles: "support" }, /expected a sequence/],
    [{ id: 7 }, /expected a string/],
    [{ id: "a", attributes: new Map([["team", "x"]]) }, /Map/],
    [{ id: "a\ud800" }, /lone surrogate/],
    [{}, /missing field `id`/],
    ["desk-1", /plain object/],
    [["desk-1"], /plain object/],
    [Promise.resolve(agent), /plain object/],
  ];
  for (const [principal, message] of principals) {
    assert.throws(() => gate.session("s", principal), { name: "CedarGateError", message });
  }
  for (const id of [undefined, "", 5, "\ud800"]) assert.throws(() => gate.session(id, agent), /session's id/);
});

test("a clock that fails denies, for as long as it fails", () => {
  let now = Date.now;
  const timed = Gate.fromRules(LIMIT, refundTools, { clock: () => now() });
  for (now of [() => assert.fail("stopped"), () => Number.NaN, () => new Date(), async () => 0]) {
    const { code, reason } = timed.session("s", agent).check("refund", { amount: 5 });
    assert.equal(code, "error");
    assert.match(reason, /the clock failed: (stopped|.*milliseconds)/);
  }
  now = Date.now;
  assert.equal(codeOf(timed, 5), "permitted");
});

test("an unknown option is refused", () => {
  assert.throws(() => Gate.fromRules(LIMIT, refundTools, { clok: Date.now }), /no option `clok`/);
  assert.throws(() => Gate.fromRules(LIMIT, refundTools, { clock: 5 }), /must be a function/);
  assert.throws(() => Gate.load("draft", refundTools), /the options are `tools`/);
  assert.throws(() => gate.wrap({}, { principal: agent, sesion: "s" }), /no option `sesion`/);
  assert.throws(() => gate.wrap({}), /must be an object/);
  assert.throws(() => new Gate({}), /Gate.fromRules/);
});

test("bad rules give a RuleError with diagnostics", () => {
  const error = thrownBy(() => Gate.fromRules(`${LIMIT}\nAny agent may call refnud.`, refundTools));
  assert.ok(error instanceof RuleError && error instanceof CedarGateError && error instanceof Error);
  assert.match(error.stack, /^RuleError: .*refnud[\s\S]*\^\^\^/);
  const [{ severity, message, help, line, column }] = error.diagnostics;
  assert.deepEqual([severity, line, column], ["error", 2, 20]);
  assert.match(message, /refnud/);
  assert.match(help, /refund/);
  for (const rules of [undefined, [LIMIT], Buffer.from(LIMIT), "\ud800", new URL("https://example.com/rules.txt")]) {
    assert.throws(() => Gate.fromRules(rules, refundTools), RuleError);
  }
});

test("rules come from a file URL, as Windows saves them too", (t) => {
  const file = pathToFileURL(join(scratchFolder(t), "reglas del año.txt"));
  assert.throws(() => Gate.fromRules(file, refundTools), { name: "RuleError", message: /cannot read/ });
  writeFileSync(file, `\ufeff${LIMIT}\r\n`);
  assert.equal(codeOf(Gate.fromRules(file, refundTools), 500), "permitted");
});

test("warnings are logged, and kept in findings", async () => {
  const logged = once(process, "warning");
  const rules = `${LIMIT}\n# NOT ENFORCED: tone`;
  const { findings } = Gate.fromRules(rules, refundTools);
  assert.equal(findings[0].severity, "warning");
  const [warning] = await logged;
  assert.equal(warning.name, "CedarGateWarning");
  assert.ok(warning.message.includes(findings[0].message));
  assert.deepEqual(draft(rules, refundTools).findings, findings);
  assert.deepEqual(gate.findings, []);
});

test("a draft is proved, saved and loaded", (t) => {
  const folder = join(scratchFolder(t), "draft");
  const drafted = draft(LIMIT, refundTools);
  drafted.save(pathToFileURL(folder));
  assert.equal(readFileSync(join(folder, "policies.cedar"), "utf8"), drafted.policies);

  const proof = prove(drafted);
  assert.deepEqual([proof.accepted, proof.errors, proof.findings], [true, [], []]);
  assert.equal(proof.stages.find(({ name }) => name === "table").status, "passed");
  assert.deepEqual(prove(folder), proof);

  const loaded = Gate.load(folder);
  assert.deepEqual([codeOf(loaded, 500), codeOf(loaded, 501)], ["permitted", "no_grant"]);
});

test("a draft shows each rule's reading", () => {
  assert.deepEqual(draft("Allow refunds.\n[cap] Never refund more than 500.", refundTools).rules, [
    { id: "rule-1", sentence: "Allow refunds.", reading: "Any agent may call refund." },
    {
      id: "cap",
      sentence: "Never refund more than 500.",
      reading: "No agent may call refund when amount is over 500.",
    },
  ]);
});

test("an edited or missing draft is not enforced", (t) => {
  const folder = scratchFolder(t);
  assert.throws(() => Gate.load(folder), ProofError);
  const drafted = draft(LIMIT, refundTools);
  drafted.save(folder);
  writeFileSync(join(folder, "policies.cedar"), drafted.policies.replace("lessThanOrEqual", "greaterThan"));
  const proof = prove(folder);
  assert.deepEqual([proof.accepted, proof.errors[0].rules], [false, ["rule-1"]]);
  assert.throws(() => Gate.load(folder), ProofError);
});

test("`load` refuses tools that changed where a rule reads them, and knows no added tool", (t) => {
  const folder = scratchFolder(t);
  draft(LIMIT, refundTools).save(folder);
  const changed = [{ name: "refund", inputSchema: { properties: { amount: { type: "string" } } } }];
  assert.throws(() => Gate.load(folder, { tools: changed }), CatalogError);
  const grown = Gate.load(folder, { tools: [...refundTools, { name: "erase" }] });
  assert.equal(grown.session("s", agent).check("erase", {}).code, "unknown_tool");
});
