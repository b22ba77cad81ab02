// Sessions under concurrency, across processes, and on a store that makes its callers wait.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { describe, test } from "node:test";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { Gate } from "cedargate";
import { agent, freshStore, here, refundTools, relayed, STORES, skipOf } from "./common.js";

const BUDGET = "Any agent may call refund. The total of amount in calls to refund is limited to 100 per session.";
const ASK = "Any agent may call refund. Calls to refund need approval.";

/** Runs `work` on the session `s` in another process, and gives what it returns. */
async function elsewhere(rules, options, work, ...args) {
  const program = `import { Gate } from "cedargate";
    const [rules, tools, options, agent, args] = JSON.parse(process.argv[1]);
    const session = (await Gate.fromRulesAsync(rules, tools, options)).session("s", agent);
    console.log(JSON.stringify(await (${work})(session, ...args)));`;
  const flags = ["--input-type=module", "-e", program, JSON.stringify([rules, refundTools, options, agent, args])];
  return JSON.parse((await promisify(execFile)(process.execPath, flags, { cwd: here })).stdout);
}

async function spend(session) {
  const decisions = await Promise.all(Array.from({ length: 20 }, () => session.checkAsync("refund", { amount: 10 })));
  return decisions.filter(({ allowed }) => allowed).length;
}

for (const store of STORES) {
  describe(store, { skip: skipOf(store) }, () => {
    test("of 100 parallel calls against a budget for 10, 10 run", async (t) => {
      let ran = 0;
      const gate = await Gate.fromRulesAsync(BUDGET, refundTools, freshStore(t, store));
      const { refund } = gate.wrap({ refund: async () => ran++ }, { principal: agent });
      const ends = await Promise.allSettled(Array.from({ length: 100 }, () => refund({ amount: 10 })));
      assert.deepEqual([ran, ends.filter(({ reason }) => reason?.decision.code === "forbidden").length], [10, 90]);
    });

    if (store === "memory") return;

    test("6 processes spend exactly a budget", async (t) => {
      const options = freshStore(t, store);
      const counts = await Promise.all(Array.from({ length: 6 }, () => elsewhere(BUDGET, options, spend)));
      assert.equal(
        counts.reduce((sum, count) => sum + count),
        10,
      );
    });

    test("an ask from one process is approved in another, and used once in a third", async (t) => {
      const options = { ...freshStore(t, store), key: "sixteen bytes or more" };
      const ask = await elsewhere(ASK, options, (session) => session.checkAsync("refund", { amount: 5 }));
      const session = Gate.fromRules(ASK, refundTools, options).session("s", agent);
      assert.deepEqual(await session.pendingAsync(), [ask]);
      await session.approveAsync(ask);
      const retry = (session) => [6, 5, 5].map((amount) => session.check("refund", { amount }).verdict);
      assert.deepEqual(await elsewhere(ASK, options, retry), ["ask", "allow", "ask"]);
    });
  });
}

describe("a database that does not answer", { skip: skipOf("PostgreSQL") }, () => {
  test("holds up neither the event loop nor the host's files", async (t) => {
    const { options, hold } = await relayed(t);
    const session = (await Gate.fromRulesAsync(BUDGET, refundTools, options)).session("s", agent);
    const { held, letGo } = hold();
    const spending = spend(session);
    await held;
    assert.ok(await readFile(new URL(import.meta.url)));
    letGo();
    assert.equal(await spending, 10);
  });

  test("holds up no other gate, and a call's time in the queue counts", async (t) => {
    const { options, hold } = await relayed(t);
    const store = `${options.store}?connect_timeout=2`;
    const stalled = (await Gate.fromRulesAsync(BUDGET, refundTools, { ...options, store })).session("s", agent);
    const other = (await Gate.fromRulesAsync(BUDGET, refundTools, freshStore(t, "SQLite"))).session("s", agent);
    const { held, letGo } = hold();
    t.after(letGo);
    const [start, ended] = [performance.now(), []];
    const calls = Array.from({ length: 640 }, async () =>
      ended.push(await stalled.checkAsync("refund", { amount: 1 })),
    );
    await held;
    assert.deepEqual([(await other.checkAsync("refund", { amount: 1 })).allowed, ended.length < 320], [true, true]);
    await Promise.all(calls);
    assert.ok(ended.every(({ allowed }) => !allowed));
    // If each 32 calls had a time-out of their own, they would take 40 s.
    assert.ok(performance.now() - start < 20_000);
  });

  test("does not crash a process whose worker is ended meanwhile", async (t) => {
    const { options, hold } = await relayed(t);
    const program = `const { workerData } = require("node:worker_threads");
      require(workerData.pop()).Gate.fromRulesAsync(...workerData);`;
    const { held, letGo } = hold();
    const worker = new Worker(program, { eval: true, workerData: [BUDGET, refundTools, options, `${here}/../..`] });
    await held;
    await Promise.all([once(worker, "exit"), worker.terminate()]);
    letGo();
    assert.equal(await spend((await Gate.fromRulesAsync(BUDGET, refundTools, options)).session("s", agent)), 10);
  });
});
