// Runs the scenarios of tests/conformance and the rows of checks.js in every framework, and compares the docs' support
// table with what came of it. With CEDARGATE_UPDATE=1 it writes the table instead.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { here, needsNode, readJson, root } from "../common.js";
import { checks } from "./checks.js";
import { FRAMEWORKS } from "./every.js";
import { FOLDER, play, Unmet } from "./runner.js";

const sections = readdirSync(join(FOLDER, "scenarios")).map((file) => readJson(join(FOLDER, "scenarios", file)));
const rows = [
  ...sections.flatMap(({ title: section, scenarios }) =>
    Object.entries(scenarios).map(([key, each]) => ({ ...each, key, section, check: (it) => play(it, each) })),
  ),
  ...Object.entries(checks).map(([key, row]) => ({ ...row, key })),
];
/** For each row and framework, the cell's word and its reason. A cell is set once all of its tests have passed, or one has failed. */
const cells = new Map(rows.map((row) => [row, {}]));

for (const { name, title, node } of FRAMEWORKS) {
  const skip = needsNode(node);
  const { lacks, limits, modes = ["async", "stream"] } = skip ? {} : await import(`./${name}.js`);

  describe(title, { skip }, () => {
    const lackOf = ({ needs = [] }) => needs.map((need) => lacks[need]).find(Boolean);
    for (const key of Object.keys(limits))
      assert.ok(
        rows.some((row) => row.key === key && !lackOf(row)),
        key,
      );
    for (const row of rows) {
      if (lackOf(row)) {
        cells.get(row)[name] = ["n/a", lackOf(row)];
        continue;
      }
      const [limit, left] = [limits[row.key], new Set(modes.filter((mode) => (row.modes ?? ["async"]).includes(mode)))];
      for (const mode of left) {
        test(`${row.key}-${name}-${mode}`, { skip: row.skip }, async (t) => {
          const run = row.check({ name, mode, t });
          // A limit is run too, so that the table claims none that has gone.
          await (limit ? assert.rejects(run, Unmet) : run).catch((thrown) => {
            cells.get(row)[name] = ["**FAILED**"];
            throw thrown;
          });
          left.delete(mode);
          if (left.size === 0) cells.get(row)[name] = limit ? ["**no**", limit] : ["yes"];
        });
      }
    }
  });
}

function page() {
  const line = (texts) => `| ${texts.join(" | ")} |`;
  const table = (head, body) => [line(head), `|${"---|".repeat(head.length)}`, ...body.map(line)].join("\n");
  const versionOf = (folder) => {
    const { name, version } = readJson(join(here, "node_modules", folder, "package.json"));
    return `\`${name}\` ${version}`;
  };
  const versions = FRAMEWORKS.map(({ name, title, packages, node }) => [
    `[${title}](${name === "functions" ? "../node.md#wrap-tools" : `${name.replace(/\d$/, "")}.md`})`,
    packages.map(versionOf).join(", "),
    node,
  ]);
  const reasons = [];
  const cell = ([word, reason]) => {
    if (reason && !reasons.includes(reason)) reasons.push(reason);
    return reason ? `${word} (${reasons.indexOf(reason) + 1})` : word;
  };
  const tables = sections.flatMap(({ title }) => [
    `## ${title}`,
    table(
      ["", ...FRAMEWORKS.map(({ title }) => title)],
      rows
        .filter(({ section }) => section === title)
        .map((row) => [row.title, ...FRAMEWORKS.map(({ name }) => cell(cells.get(row)[name]))]),
    ),
  ]);
  const intro = `# What each Node framework supports

Each row is a [scenario](../../tests/conformance/README.md), run in the framework's real agent loop with a scripted model.
No model provider is called. \`CEDARGATE_UPDATE=1 scripts/test-node\` writes this page from the outcomes.

A **no** is a scenario that fails there, and the suite checks what happens instead. An n/a needs something that the framework
lacks. The number leads to the reason.

The table is of these versions. The scenarios also run in [the lowest that are supported](../install.md#versions-of-frameworks).
The suite runs on Node 22, and the examples also on 20.`;
  const notes = reasons.map((reason, index) => `${index + 1}. ${reason}`).join("\n");
  const parts = [intro, table(["Framework", "Packages", "Lowest Node"], versions), ...tables, "## Reasons", notes];
  return `${parts.join("\n\n")}\n`;
}

test("the support table is current", (t) => {
  const isComplete = [...cells.values()].every((row) => FRAMEWORKS.every(({ name }) => row[name]));
  if (!isComplete) return t.skip("skipped: only a part of the conformance suite ran");
  const path = join(root, "docs", "node", "support.md");
  if (process.env.CEDARGATE_UPDATE) writeFileSync(path, page());
  assert.equal(readFileSync(path, "utf8"), page(), "run CEDARGATE_UPDATE=1 scripts/test-node");
});
