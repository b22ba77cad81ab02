// The package as a whole: its module systems, threads, command, types and example.

import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import * as imported from "cedargate";
import { agent, LIMIT, needsNode, readJson, refundTools, root, runNode, scratchFolder } from "./common.js";

const require = createRequire(import.meta.url);
const manifest = readJson(join(root, "package.json"));
const command = (...args) => runNode([join(root, manifest.bin.cedargate), ...args]);

test("`import` and `require` give the same public names, and one copy of each", () => {
  const classes = ["CatalogError", "CedarGateError", "Gate", "ProofError", "RuleError", "StoreError"];
  assert.deepEqual(Object.keys(imported), [...classes, "draft", "prove", "proveAsync", "translate", "translateAsync"]);
  assert.deepEqual({ ...require("cedargate") }, { ...imported });
});

test("the version is Cargo's", () => {
  assert.equal(manifest.version, readFileSync(join(root, "Cargo.toml"), "utf8").match(/^version = "(.*)"/m)[1]);
  assert.equal(command("--version").stdout.trim(), `cedargate ${manifest.version}`);
});

test("no lock file names a registry", () => {
  for (const folder of [".", "bindings-node/tests", "bindings-node/tests/lowest"]) {
    assert.doesNotMatch(readFileSync(join(root, folder, "package-lock.json"), "utf8"), /"resolved": "http/, folder);
  }
});

// npm resolves an optional peer's own peers too, so even a range of `*` refuses some apps. pnpm and Yarn take each name
// in `peerDependenciesMeta` as an optional peer of any version, and npm passes over it.
test("the package asks npm for no version of anything", () => {
  assert.deepEqual([manifest.dependencies, manifest.peerDependencies], [undefined, undefined]);
});

test("a missing native module says how to build it", (t) => {
  const folder = scratchFolder(t);
  for (const path of ["package.json", "bindings-node/dist"]) {
    cpSync(join(root, path), join(folder, path), { recursive: true, filter: (path) => !path.endsWith(".node") });
  }
  assert.throws(() => require(folder), /--omit=optional.*install Rust.*--ignore-scripts/);
});

test("gates work in worker threads, on a small stack too, and outlive each other", async () => {
  const program = `
    const { parentPort, workerData: { path, rules, tools, agent } } = require("node:worker_threads");
    const session = require(path).Gate.fromRules(rules, tools, { clock: Date.now }).session("s", agent);
    parentPort.postMessage([500, 501].map((amount) => session.check("refund", { amount }).code));`;
  const workerData = { path: require.resolve("cedargate"), rules: LIMIT, tools: refundTools, agent };
  const session = imported.Gate.fromRules(LIMIT, refundTools).session("s", agent);
  const work = async (stackSizeMb) => {
    const worker = new Worker(program, { eval: true, workerData, resourceLimits: { stackSizeMb } });
    const [[codes], [exit]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
    assert.deepEqual([codes, exit], [["permitted", "no_grant"], 0]);
  };
  await Promise.all([4, 4, 0.5].map(work));
  await work(4);
  assert.equal(session.check("refund", { amount: 500 }).code, "permitted");
});

test("the command drafts and gates, with its exit codes", (t) => {
  const [rules, tools, folder] = ["rules.txt", "tools.json", "draft"].map((name) => join(scratchFolder(t), name));
  writeFileSync(rules, LIMIT);
  writeFileSync(tools, JSON.stringify(refundTools));
  assert.equal(command("draft", "--file", rules, "--catalog", tools, "--out", folder).status, 0);
  const gate = (amount) =>
    command("gate", folder, "--agent=a", "--role=support", "--tool=refund", `--args={"amount":${amount}}`, "--json");
  const outcomes = [500, 501].map(gate).map(({ status, stdout }) => [status, JSON.parse(stdout).verdict]);
  assert.deepEqual(outcomes.flat(), [0, "allow", 2, "deny"]);
  assert.equal(command("nonsense").status, 1);
});

test("the types serve a consumer of either module system", () => {
  const tsc = join(root, "node_modules", "typescript", "bin", "tsc");
  // The package's own declarations are checked in full. The frameworks' need packages that they do not install.
  for (const files of [
    ["consumer.cts", "consumer.mts", "tool-names.mts"],
    ["--skipLibCheck", "ai-consumer.mts", "adapters.mts", "contexts.mts", "mcp.mts"],
  ]) {
    const flags = ["--ignoreConfig", "--noEmit", "--strict", "--module", "node16", "--target", "es2022"];
    const { status, stdout } = runNode([tsc, ...flags, ...files], { cwd: new URL("types", import.meta.url) });
    assert.equal(status, 0, stdout);
  }
});

for (const [name, node] of Object.entries({
  functions: 20,
  ai: 22,
  langchain: 20,
  "openai-agents": 20,
  strands: 22,
  adk: 20,
  mastra: 22,
  mcp: 20,
})) {
  test(`the ${name} example runs one refund, and tells the model why not the other`, { skip: needsNode(node) }, () => {
    const path = join(root, "examples", "node", `${name}.js`);
    const { stdout, stderr } = runNode([path], { env: {} });
    assert.match(stdout, /^Ran: a refund of 120 on INV-1\nTold: Refunded 120.\nTold: .*at most 500.*\n$/, stderr);
    assert.ok(readFileSync(path, "utf8").match(/\/\/ gate$/gm).length <= 5);
  });
}
