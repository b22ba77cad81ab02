// Bundles programs that use the installed package. `scripts/try-node-bundlers` runs this in an app of its own.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { buildSync } from "esbuild";
import tracer from "next/dist/compiled/@vercel/nft/index.js";

const NATIVE = `node_modules/cedargate-${process.platform}-${process.arch}/cedargate.node`;
const TOLD = /^Ran: a refund of 120 on INV-1\nTold: Refunded 120.\nTold: .*at most 500.*\n$/;

/** A folder from which no `node_modules` can be found. */
function elsewhere(t) {
  const folder = mkdtempSync(join(tmpdir(), "cedargate-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

for (const bundler of ["turbopack", "webpack"]) {
  test(`a standalone Next.js build by ${bundler} gates a route's calls`, async (t) => {
    rmSync(".next", { recursive: true, force: true });
    // A build may have no address for the store, or one that it cannot reach.
    const unreachable = bundler === "webpack" ? { STORE: `sqlite:${join(elsewhere(t), "missing", "s.db")}` } : {};
    const building = { encoding: "utf8", env: { ...process.env, ...unreachable } };
    const built = spawnSync("node_modules/.bin/next", ["build", `--${bundler}`], building);
    assert.equal(built.status, 0, built.stdout + built.stderr);
    assert.doesNotMatch(built.stdout + built.stderr, /warning/i);

    const [app, port] = [join(elsewhere(t), "app"), await freePort()];
    renameSync(".next/standalone", app);
    const env = { ...process.env, HOSTNAME: "127.0.0.1", PORT: port, STORE: `sqlite:${join(app, "s.db")}` };
    const server = spawn(process.execPath, [join(app, "server.js")], { env, stdio: ["ignore", "pipe", "inherit"] });
    t.after(() => server.kill());
    for await (const text of server.stdout.iterator({ destroyOnReturn: false })) if (/Ready/.test(text)) break;

    const response = await fetch(`http://127.0.0.1:${port}/api/refund`, { method: "POST" });
    const { ran, told, name } = await response.json();
    assert.deepEqual([ran, name], [[120], "RuleError"]);
    assert.match(told, /at most 500/);
  });
}

test("Next.js traces the native module of a package that is kept out of the bundle", async () => {
  const { fileList } = await tracer.nodeFileTrace(["node_modules/cedargate/bindings-node/dist/index.mjs"]);
  assert.ok(fileList.has("node_modules/cedargate/bindings-node/dist/addon.js") && fileList.has(NATIVE));
});

const run = (path) => spawnSync(process.execPath, [path], { encoding: "utf8" });

function bundle(outfile, options) {
  const contents = `
    import { Gate } from "cedargate";
    const tools = [{ name: "refund", inputSchema: { properties: { amount: { type: "number" } } } }];
    const gate = Gate.fromRules("Any agent may call refund when amount is at most 500.", tools);
    console.log([500, 501].map((amount) => gate.session("s", { id: "a" }).check("refund", { amount }).verdict).join());`;
  const source = options?.entryPoints ? {} : { stdin: { contents, resolveDir: "." } };
  const { warnings } = buildSync({ ...source, bundle: true, platform: "node", outfile, ...options });
  assert.deepEqual(warnings, []);
  return outfile;
}

function assertDecides(path) {
  const { stdout, stderr } = run(path);
  assert.equal(stdout, "allow,deny\n", stderr);
}

test("a default esbuild bundle finds the installed module", () => assertDecides(bundle("out/default.cjs")));

test("a bundle with no node_modules names the setting, and works with the module beside it", (t) => {
  const folder = elsewhere(t);
  const path = bundle(join(folder, "index.cjs"));
  assert.match(run(path).stderr, /^Error: cedargate has been bundled.*--external:cedargate/m);
  cpSync(NATIVE, join(folder, "cedargate.node"));
  assertDecides(path);
});

test("an ES module with no `require` names the setting, and works with it", () => {
  assert.match(run(bundle("out/bare.mjs", { format: "esm" })).stderr, /^Error: cedargate .*--external:cedargate/m);
  assertDecides(bundle("out/external.mjs", { format: "esm", external: ["cedargate"] }));
});

test("a bundle refuses the module of another version", (t) => {
  const [path, manifest] = [bundle("out/stale.cjs"), "node_modules/cedargate/package.json"];
  const text = readFileSync(manifest, "utf8");
  t.after(() => writeFileSync(manifest, text));
  writeFileSync(manifest, JSON.stringify({ ...JSON.parse(text), version: "99.0.0" }));
  assert.match(run(path).stderr, /^Error: .*version 99.0.0 is installed/m);
});

test("the OpenAI Agents adapter works in a minified bundle", () => {
  const js = 'import { createRequire as requireAt } from "node:module"; const require = requireAt(import.meta.url);';
  const options = { entryPoints: ["openai-agents.js"], format: "esm", minify: true, banner: { js } };
  assert.match(execFileSync(process.execPath, [bundle("out/minified.mjs", options)], { encoding: "utf8" }), TOLD);
});
