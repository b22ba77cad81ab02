// What an operator does: answers and suspensions across gates, watched rules, and telemetry.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { context, metrics, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { Gate } from "cedargate";
import { agent, freshStore, LIMIT, refundTools, runNode, scratchFolder, skipOf, warningsOf } from "./common.js";

const ASKING = "Any agent may call refund with approval from role manager.";
const manager = { id: "duty-manager", roles: ["manager"] };
const check = (gate, amount, chat = "s") => gate.session(chat, agent).check("refund", { amount });

async function eventually(holds) {
  for (let tries = 0; !holds(); tries++) {
    assert.ok(tries < 2400);
    await sleep(50);
  }
}

function wrapped(gate, options) {
  const ran = [];
  const tools = { refund: async ({ amount }) => ran.push(amount) };
  const { refund } = gate.wrap(tools, { principal: agent, session: "chat", ...options });
  return { ran, refund: (amount) => refund({ amount }) };
}

for (const store of ["SQLite", "PostgreSQL"]) {
  test(`another gate lists and answers asks, in ${store}`, { skip: skipOf(store) }, async (t) => {
    const options = freshStore(t, store);
    const [worker, desk] = [0, 1].map(() => Gate.fromRules(ASKING, refundTools, options));
    const [first, second] = ["b", "a"].map((chat) => check(worker, 900, chat));
    assert.deepEqual(await desk.pendingAsync(), [first, second]);
    assert.throws(() => desk.approve(first.id, { by: "somebody" }), /has no role/);
    assert.equal(await desk.approveAsync(first, { by: manager }), true);
    await desk.refuseAsync(second.id);
    assert.deepEqual(desk.pending(), []);
    assert.deepEqual([check(worker, 900, "b").verdict, check(worker, 900, "a").verdict], ["allow", "ask"]);
  });

  test(`a suspended tool does not run, in ${store}`, { skip: skipOf(store) }, async (t) => {
    const options = freshStore(t, store);
    const desk = Gate.fromRules(LIMIT, refundTools, options);
    for (const mode of ["enforce", "monitor"]) {
      for (const target of [{ agent: agent.id }, { session: "chat" }, {}]) {
        const { ran, refund } = wrapped(Gate.fromRules(LIMIT, refundTools, { ...options, mode }));
        await desk.suspendAsync({ ...target, by: "on-call" });
        await assert.rejects(refund(1), /suspended/);
        const [{ time, ...found }] = await desk.suspensionsAsync();
        assert.deepEqual(found, { agent: null, session: null, by: "on-call", reason: null, ...target });
        assert.equal(Math.round(time / Date.now()), 1);
        assert.deepEqual([await desk.resumeAsync(target), desk.resume(target)], [true, false]);
        await refund(2);
        assert.deepEqual(ran, [2]);
      }
    }
  });
}

test("a wrapped tool waits for the operator, and runs once", async () => {
  const gate = Gate.fromRules(ASKING, refundTools);
  const { ran, refund } = wrapped(gate, { onAsk: "wait" });
  await assert.rejects(refund(900), /waits/);
  const [{ id }] = gate.pending();
  await assert.rejects(refund(900), new RegExp(id));
  gate.approve(id, { by: manager });
  await refund(900);
  await assert.rejects(refund(900), /waits/);
  assert.deepEqual(ran, [900]);
});

test("a target that is missing or misspelt does not stand for everything", () => {
  const gate = Gate.fromRules(LIMIT, refundTools);
  assert.throws(() => gate.resume({ agent: undefined }), /`agent` must be text/);
  assert.throws(() => gate.suspend({ agentId: "a" }), /no option `agentId`/);
  assert.throws(() => gate.suspend("a"), /must be an object/);
  assert.throws(() => gate.suspend({ agent: "a", session: "s" }), /not both/);
  assert.deepEqual(gate.suspensions(), []);
});

test("watched rules follow their file, outlast an error, and let the process end", async (t) => {
  const [path, warnings] = [join(scratchFolder(t), "rules.txt"), warningsOf(t)];
  writeFileSync(path, LIMIT);
  const gate = Gate.fromRules(pathToFileURL(path), refundTools, { watch: true });
  writeFileSync(path, LIMIT.replace("amount", "amout"));
  await eventually(() => warnings.length > 0);
  assert.match(warnings[0], /the old rules stay.*amout/s);
  assert.ok(check(gate, 500).allowed);
  writeFileSync(path, LIMIT.replace("500", "100"));
  await eventually(() => !check(gate, 500).allowed);
  assert.throws(() => Gate.fromRules(LIMIT, refundTools, { watch: true }), /the `URL` of their file/);

  const [url, tools] = [pathToFileURL(path), refundTools].map((value) => JSON.stringify(value));
  const program = `globalThis.gate = require("cedargate").Gate.fromRules(new URL(${url}), ${tools}, { watch: true })`;
  assert.equal(runNode(["--input-type=commonjs", "-e", program], { timeout: 120_000 }).status, 0);
});

test("while Next.js builds, a gate opens its store at its first step", (t) => {
  const data = join(scratchFolder(t), "data");
  const options = { store: `sqlite:${join(data, "s.db")}`, log: join(data, "log.jsonl") };
  assert.throws(() => Gate.fromRules(LIMIT, refundTools, options), /cannot be opened/);
  process.env.NEXT_PHASE = "phase-production-build";
  t.after(() => delete process.env.NEXT_PHASE);
  const gate = Gate.fromRules(LIMIT, refundTools, options);
  assert.equal(check(gate, 1).code, "error");
  mkdirSync(data);
  assert.ok(check(gate, 1).allowed && existsSync(options.log));
});

test("telemetry goes to the host's SDK, with nothing of the call", async (t) => {
  const log = join(scratchFolder(t), "log.jsonl");
  const gate = Gate.fromRules(`[small] ${LIMIT}`, refundTools, { telemetry: true, log });
  const [exporter, reader] = [new InMemorySpanExporter(), new (class extends MetricReader {})()];
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  const request = await trace.getTracer("host").startActiveSpan("request", async (span) => {
    gate.session("private", agent).check("refund", { amount: 5, note: "private" });
    await gate.session("private", agent).checkAsync("refund", { amount: 5 });
    gate.session("private", null).check("refund", { amount: 5 });
    gate.session("private", agent).peek("refund", { amount: 5 });
    return span.spanContext().spanId;
  });

  const spans = exporter.getFinishedSpans();
  const { UNSET, ERROR } = SpanStatusCode;
  assert.deepEqual(
    spans.map(({ parentSpanContext, status, attributes }) => [
      parentSpanContext.spanId,
      status.code,
      attributes["cedargate.rules"],
    ]),
    [
      [request, UNSET, ["small"]],
      [request, UNSET, ["small"]],
      [request, ERROR, []],
    ],
  );
  assert.equal(spans[0].attributes["cedargate.draft"], JSON.parse(readFileSync(log, "utf8").split("\n")[0]).draft);
  const counters = (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics;
  const sums = counters.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints.map(({ value }) => value)]);
  assert.deepEqual(Object.fromEntries(sums), { "cedargate.decisions": [2, 1], "cedargate.rule.decisions": [2] });
  assert.doesNotMatch(JSON.stringify([spans.map(({ attributes }) => attributes), counters]), /private/);
});
