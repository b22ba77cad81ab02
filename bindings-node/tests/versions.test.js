// The lowest version of each framework: that it is enforced, that it is the one that is tested, and that the docs give it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkVersion, LOWEST } from "../dist/versions.js";
import { here, needsNode, readJson, root, runNode } from "./common.js";

test("a version is compared by its numbers", () => {
  for (const version of ["6.0.111", "6.0.1000", "6.1.0", "10.0.0", "7.0.0-beta.1"])
    checkVersion({ name: "ai", version });
  for (const version of ["6.0.110", "6.0.99", "5.0.299"]) {
    assert.throws(() => checkVersion({ name: "ai", version }), /use `ai` 6.0.111 or later/);
  }
});

test("each lowest version is locked for the tests, and is in the docs", () => {
  const locked = [".", "lowest"].flatMap((folder) =>
    Object.entries(readJson(join(here, folder, "package-lock.json")).packages)
      .filter(([path]) => path.lastIndexOf("node_modules/") === 0)
      .map(([path, { name = path.replace("node_modules/", ""), version }]) => `\`${name}\` ${version}`),
  );
  const page = readFileSync(join(root, "docs", "install.md"), "utf8");
  for (const text of Object.entries(LOWEST).map(([name, version]) => `\`${name}\` ${version}`)) {
    assert.deepEqual([locked.includes(text), page.includes(text)], [true, true], text);
  }
});

test("the run in the lowest versions gets them, by `import` and by `require`", { skip: needsNode(22) }, () => {
  const program = `
    const { version } = require("ai/package.json");
    import("langchain/package.json", { with: { type: "json" } }).then((it) => console.log(version, it.default.version));`;
  const { stdout, stderr } = runNode(["--import", "./lowest/register.js", "--input-type=commonjs", "-e", program]);
  assert.equal(stdout, `7.0.0 ${LOWEST.langchain}\n`, stderr);
});
