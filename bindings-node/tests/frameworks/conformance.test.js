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
  ...sections.flatMap(({ scenarios }) =>
    Object.entries(scenarios).map(([key, each]) => ({ ...each, key, check: (it) => play(it, each) })),
  ),
  ...Object.entries(checks).map(([key, row]) => ({ ...row, key })),
];
/** For each row and framework, the outcome and its reason. A cell is set once all of its tests have passed, or one has failed. */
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
        cells.get(row)[name] = ["lacks", lackOf(row)];
        continue;
      }
      const [limit, left] = [limits[row.key], new Set(modes.filter((mode) => (row.modes ?? ["async"]).includes(mode)))];
      for (const mode of left) {
        test(`${row.key}-${name}-${mode}`, { skip: row.skip }, async (t) => {
          const run = row.check({ name, mode, t });
          // A limit is run too, so that the table claims none that has gone.
          await (limit ? assert.rejects(run, Unmet) : run).catch((thrown) => {
            cells.get(row)[name] = ["fails", "**FAILED**"];
            throw thrown;
          });
          left.delete(mode);
          if (left.size === 0) cells.get(row)[name] = limit ? ["fails", limit] : ["passes"];
        });
      }
    }
  });
}

/** A framework's section, with each reason for which it fails scenarios or cannot run them. */
function differences({ name, title }) {
  const outcomes = rows.map((row) => {
    const [outcome, reason] = cells.get(row)[name];
    return { key: `\`${row.key}\``, outcome, reason };
  });
  const [passed, failed, skipped] = ["passes", "fails", "lacks"].map((wanted) =>
    outcomes.filter(({ outcome }) => outcome === wanted),
  );
  const lines = [...new Set([...failed, ...skipped].map(({ reason }) => reason))].map((reason) => {
    const keysIn = (list) => list.filter((each) => each.reason === reason).map(({ key }) => key);
    const [fails, skips] = [keysIn(failed).join(", "), keysIn(skipped).length];
    const notes = [fails && `Fails ${fails}.`, skips && `Skips ${skips}.`];
    return `- ${reason} (${notes.filter(Boolean).join(" ")})`;
  });
  return [`## ${title}\n\nPasses ${passed.length} of ${rows.length} scenarios.\n`, ...lines].join("\n");
}

function page() {
  const versionOf = (folder) => {
    const { name, version } = readJson(join(here, "node_modules", folder, "package.json"));
    return `\`${name}\` ${version}`;
  };
  const versions = FRAMEWORKS.map(({ name, title, packages, node }) => {
    const link = name === "functions" ? "../node.md#wrap-tools" : `${name.replace(/\d$/, "")}.md`;
    return `| [${title}](${link}) | ${packages.map(versionOf).join(", ")} | ${node} |`;
  });
  return `# What each Node framework supports

Every adapter runs the same [scenarios](../../tests/conformance/README.md) in its framework's real agent loop, with a
scripted model. This page lists where a framework differs: it fails a scenario, or skips those that need something
that it lacks. \`CEDARGATE_UPDATE=1 scripts/test-node\` writes the page.

The scenarios run on Node 22, with these versions and with [the lowest supported](../install.md#versions-of-frameworks).

| Framework | Packages | Lowest Node |
|---|---|---|
${versions.join("\n")}

${FRAMEWORKS.map(differences).join("\n\n")}
`;
}

test("the support table is current", (t) => {
  const isComplete = [...cells.values()].every((row) => FRAMEWORKS.every(({ name }) => row[name]));
  if (!isComplete) return t.skip("skipped: only a part of the conformance suite ran");
  const path = join(root, "docs", "node", "support.md");
  if (process.env.CEDARGATE_UPDATE) writeFileSync(path, page());
  assert.equal(readFileSync(path, "utf8"), page(), "run CEDARGATE_UPDATE=1 scripts/test-node");
});
