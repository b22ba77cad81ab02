// How the package's own modules import each other.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { root } from "./common.js";

/** Each module's imports, also those of types alone. */
function importsIn(folder) {
  const files = readdirSync(folder, { recursive: true }).filter((file) => /\.m?ts$/.test(file));
  const importsOf = (file) =>
    [...readFileSync(join(folder, file), "utf8").matchAll(/(?:from |import ?\(?|require\()"(\.[^"]*)js"/g)].map(
      ([, path]) => join(dirname(file), `${path}ts`),
    );
  return new Map(files.map((file) => [file, importsOf(file)]));
}

function circleIn(imports) {
  const cleared = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) return [...path.slice(path.indexOf(file)), file];
    for (const next of cleared.has(file) ? [] : (imports.get(file) ?? [])) {
      const circle = visit(next, [...path, file]);
      if (circle) return circle;
    }
    cleared.add(file);
  };
  return [...imports.keys()].map((file) => visit(file, [])).find(Boolean);
}

test("no module imports itself through others", () => {
  const imports = importsIn(join(root, "bindings-node", "lib"));
  assert.equal(circleIn(imports)?.join(" -> "), undefined);
  imports.get("types.ts").push("gate.ts");
  assert.ok(circleIn(imports), "the search finds a circle where there is one");
});
