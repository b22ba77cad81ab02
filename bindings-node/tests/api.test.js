// The declarations that the package's entry points reach, against their snapshot in tests/api.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { test } from "node:test";
import { readJson, root } from "./common.js";

function declarations() {
  const entries = Object.values(readJson(join(root, "package.json")).exports).map((entry) => entry.default ?? entry);
  const inDist = (path) => relative("bindings-node/dist", path);
  const modules = new Set(entries.filter((path) => path.endsWith("js")).map(inDist));
  const texts = [];
  // A set's loop also visits what is added on the way.
  for (const module of modules) {
    const file = join(root, "bindings-node/dist", module.replace(/\.(m?)js$/, ".d.$1ts"));
    const text = readFileSync(file, "utf8").replace(/^ *\/\*\*[\s\S]*?\*\/\n/gm, "");
    for (const [, imported] of text.matchAll(/"(\.[\w./-]+\.m?js)"/g)) modules.add(join(dirname(module), imported));
    texts.push(`// ${module}\n${text}`);
  }
  return texts.sort().join("\n");
}

test("the API is as recorded", () => {
  const snapshot = join(root, "tests/api/node.txt");
  if (process.env.CEDARGATE_UPDATE) writeFileSync(snapshot, declarations());
  assert.equal(readFileSync(snapshot, "utf8"), declarations(), "test with CEDARGATE_UPDATE=1, and read `git diff`");
});
