// The cases in tests/cases, which every language runs.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { CedarGateError, Gate } from "cedargate";
import { catalogNamed, freshStore, noSolver, root, STORES, skipOf, thrownBy } from "./common.js";

const STEP_KEYS =
  "session as at prompt call args expect rules trial by approval_holds result failed then withheld content_has content_lacks labels".split(
    " ",
  );
const VERDICTS = { permitted: "allow", needs_approval: "ask" };
/** A verdict stands for the codes that a valid call can get. */
const CODES = { allow: ["permitted"], ask: ["needs_approval"], deny: ["forbidden", "no_grant"] };
const START = Date.parse("2027-01-04T10:00:00Z");

/** Stands for a decimal that no JavaScript value holds. */
const INEXACT = Symbol("inexact");

/** Reads cases without rounding their numbers: a whole one that is too large becomes a BigInt. */
function readCases(path) {
  const digits = (text) =>
    text
      .replace(/e.*/i, "")
      .replace(/\D/g, "")
      .replace(/^0+|0+$/g, "");
  const marked = readFileSync(path, "utf8").replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) =>
    token.startsWith('"') || digits(token) === digits(String(Number(token))) ? token : `{"$exact":"${token}"}`,
  );
  return JSON.parse(marked, (_, value) => {
    if (value?.$exact === undefined) return value;
    return /^-?\d+$/.test(value.$exact) ? BigInt(value.$exact) : INEXACT;
  });
}

function isInexact(value) {
  return value === INEXACT || (typeof value === "object" && value !== null && Object.values(value).some(isInexact));
}

function checkRefusal({ rules, refused }, tools) {
  const error = thrownBy(() => Gate.fromRules(rules.join("\n"), tools, { store: "memory" }));
  assert.ok(error instanceof CedarGateError, error);
  assert.ok(error.message.includes(refused.mentions), error.message);
  if (refused.line) assert.ok(error.diagnostics.map(({ line }) => line).includes(refused.line), error.message);
}

/** `suffix` picks the synchronous methods or their async twins. */
async function checkSteps(t, { rules, steps, as }, tools, options, suffix) {
  let now = START;
  const clock = () => now;
  const gate = await Gate[`fromRules${suffix}`](rules.join("\n"), tools, { ...options, clock });
  for (const [index, step] of steps.entries()) {
    const unknown = Object.keys(step).filter((key) => !STEP_KEYS.includes(key));
    assert.deepEqual(unknown, [], "this runner does not know these keys of a step");
    if (isInexact(step)) {
      t.diagnostic(`skipped step ${index + 1}: JavaScript cannot hold its number`);
      continue;
    }
    if ("at" in step) now = typeof step.at === "string" ? Date.parse(step.at) : START + 1000 * step.at;
    const principal = step.as ?? as;
    const session = gate.session(JSON.stringify([step.session ?? "main", principal]), principal);
    await play(step, `step ${index + 1}`, (name, ...args) => session[name + suffix](...args));
    if (step.labels) assert.deepEqual(suffix ? await session.labelsAsync() : session.labels, step.labels);
  }
}

async function play(step, place, take) {
  let recorded;
  if ("prompt" in step) recorded = await take("recordPrompt", step.prompt);
  if ("call" in step) {
    let decision = await take("check", step.call, step.args);
    const code = CODES[step.expect]?.includes(decision.code) ? decision.code : step.expect;
    const verdict = VERDICTS[code] ?? "deny";
    assert.deepEqual(
      [decision.code, decision.verdict, decision.allowed, decision.rules],
      [code, verdict, verdict === "allow", step.rules ?? decision.rules],
      `${place} gave ${decision.code} [${decision.rules}]: ${decision.reason}`,
    );
    assert.deepEqual(decision.trial, step.trial ?? decision.trial, `${place} gave the trial rules [${decision.trial}]`);
    if ("by" in step) {
      for (const by of step.by) {
        await (async () => take("approve", decision, { by }))().catch((error) =>
          assert.ok(error instanceof CedarGateError),
        );
      }
      decision = await take("check", step.call, step.args);
      assert.equal(decision.allowed, step.approval_holds, `${place}: ${decision.reason}`);
    }
    if ("result" in step) recorded = await take("record", decision, step.result, { failed: step.failed });
    // The people of `by` have given the approval already.
    if (step.then && !(step.then === "approve" && "by" in step)) await take(step.then, decision);
  }
  if ("withheld" in step) assert.equal(recorded.withheld, step.withheld, place);
  const content =
    typeof recorded?.content === "string" ? recorded.content : inspect(recorded?.content, { depth: null });
  for (const text of [step.content_has ?? []].flat()) assert.ok(content.includes(text), `${place}: ${content}`);
  for (const text of [step.content_lacks ?? []].flat()) assert.ok(!content.includes(text), `${place}: ${content}`);
}

// Some cases have rules that earn a warning, which gate.test.js covers.
process.removeAllListeners("warning");

const folder = join(root, "tests", "cases");
const files = readdirSync(folder).filter((name) => name.endsWith(".json"));
assert.ok(files.length >= 2, "the corpus is missing");

for (const file of files) {
  const hasSessions = file.startsWith("sessions");
  for (const store of hasSessions ? STORES : ["memory"]) {
    for (const suffix of hasSessions ? ["", "Async"] : [""]) {
      const skipped = skipOf(store) || (file.startsWith("guarantees") && noSolver);
      describe(`${file} on ${store} ${suffix}`.trim(), { skip: skipped }, () => {
        for (const item of readCases(join(folder, file))) {
          const tools = catalogNamed(item.catalog);
          const skip = !tools && `skipped: the catalog ${item.catalog} is not in ../shared/catalogs`;
          test(item.name, { skip }, (t) =>
            item.refused ? checkRefusal(item, tools) : checkSteps(t, item, tools, freshStore(t, store), suffix),
          );
        }
      });
    }
  }
}
