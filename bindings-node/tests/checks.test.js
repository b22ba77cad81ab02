// Checks that give a reason, and read earlier results.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Gate, RuleError } from "cedargate";
import { agent, catalogNamed, freshStore, STORES, skipOf } from "./common.js";

const RULES = "Any agent may call get_invoice. Any agent may call refund when the call passes check paid.";
const reads = ["get_invoice with the same invoice_id"];
const refund = { invoice_id: "i1", amount: 1, currency: "USD" };

function isPaid({ results: { get_invoice: invoice } }) {
  const passed = invoice.status === "fresh" && invoice.value.state === "paid";
  return { passed, reason: `${invoice.status} ${invoice.value?.state}` };
}

function sessionFor(paid, options = {}) {
  return Gate.fromRules(RULES, catalogNamed("support"), { ...options, checks: { paid } }).session("s", agent);
}

function lookUp(session, result) {
  session.record(session.check("get_invoice", { invoice_id: "i1" }), result);
}

for (const store of STORES) {
  test(`a check reads the latest result and gives its reason: ${store}`, { skip: skipOf(store) }, async (t) => {
    const session = sessionFor({ reads, check: isPaid }, freshStore(t, store));
    assert.match(session.check("refund", refund).reason, /said no: "none undefined"/);
    lookUp(session, '{"state": "open"}');
    assert.match((await session.checkAsync("refund", refund)).reason, /said no: "fresh open"/);
    lookUp(session, { state: "paid", total: 12345678901234567890n });
    const decisions = await Promise.all([1, 2, 3].map(() => session.checkAsync("refund", refund)));
    assert.equal(decisions.filter(({ allowed }) => allowed).length, 1);
    assert.match(session.check("refund", refund).reason, /said no: "stale undefined"/);
  });
}

test("an async check is asked again when its result changes meanwhile", async () => {
  const check = async (call) => {
    await null;
    lookUp(session, { state: "refunded" });
    return isPaid(call);
  };
  const session = sessionFor({ reads, check });
  lookUp(session, { state: "paid" });
  assert.match((await session.checkAsync("refund", refund)).reason, /said no: "fresh refunded"/);
});

test("an answer about a result that keeps changing does not count", async () => {
  let asked = 0;
  const check = (call) => {
    lookUp(session, { state: "paid", round: ++asked });
    return isPaid(call);
  };
  const session = sessionFor({ reads, check });
  lookUp(session, { state: "paid" });
  const { allowed, reason } = await session.checkAsync("refund", refund);
  assert.deepEqual([allowed, asked], [false, 3]);
  assert.match(reason, /gave no answer/);
});

test("only a boolean or an outcome is an answer", () => {
  for (const [said, told] of [
    [true, /^Granted/],
    [{ passed: true }, /^Granted/],
    [false, /said no\. /],
    [{ passed: false, reason: "a\nb \ud800" }, /said no: "a b \ufffd"/],
    [{ passed: "yes" }, /gave no answer/],
    [{ passed: true, reason: 5 }, /gave no answer/],
    [null, /gave no answer/],
  ]) {
    assert.match(sessionFor(() => said).check("refund", refund).reason, told);
  }
});

test("what a check reads must be a tool", () => {
  assert.throws(() => sessionFor({ reads: ["get_invoce"], check: isPaid }), RuleError);
  assert.throws(() => sessionFor({ reads: "get_invoice", check: isPaid }), /`checks` must be/);
});
