// Every form in which tools come.

import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { jsonSchema, tool, zodSchema } from "ai";
import { CatalogError, draft, Gate } from "cedargate";
import * as v from "valibot";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import {
  agent,
  here,
  LIMIT,
  readJson,
  realCatalogs,
  refundSchema,
  refundTools,
  root,
  runNode,
  scratchFolder,
} from "./common.js";

const CODES = ["permitted", "no_grant", "invalid_arguments"];

function codesWith(tools) {
  const session = Gate.fromRules(LIMIT, tools).session("s", agent);
  return [500, 501, "500"].map((amount) => session.check("refund", { amount }).code);
}

const zod = z.object({ amount: z.number(), when: z.coerce.date().optional() });
const toolWith = (inputSchema) => ({ refund: tool({ inputSchema, execute: () => "done" }) });

const forms = {
  "MCP definitions": refundTools,
  "an MCP result": { tools: refundTools },
  "an MCP response": { jsonrpc: "2.0", id: 1, result: { tools: refundTools } },
  "OpenAI chat definitions": [{ type: "function", function: { name: "refund", parameters: refundSchema } }],
  "OpenAI responses definitions": [{ type: "function", name: "refund", parameters: refundSchema }],
  "Anthropic definitions": [{ name: "refund", input_schema: refundSchema }],
  "definitions with zod and a function": [{ name: "refund", inputSchema: zod, execute() {} }],
  "servers of different forms": { servers: { billing: toolWith(zod), crm: { tools: [{ name: "search" }] } } },
  "AI SDK tools with zod": toolWith(zod),
  "AI SDK tools with jsonSchema()": toolWith(jsonSchema(refundSchema)),
  "AI SDK tools with a deferred jsonSchema()": toolWith(jsonSchema(() => refundSchema)),
  "AI SDK tools with a lazy schema": toolWith(() => jsonSchema(refundSchema)),
  "AI SDK tools with zodSchema() of zod 3": toolWith(zodSchema(z3.object({ amount: z3.number() }))),
  "AI SDK tools with valibot": toolWith(toStandardJsonSchema(v.object({ amount: v.number() }))),
  "AI SDK tools with no execute": { refund: tool({ inputSchema: zod, description: () => "varies" }) },
  "AI SDK tools named like a catalog's keys": {
    ...toolWith(zod),
    servers: tool({ inputSchema: z.object({}) }),
    result: tool({ inputSchema: z.object({}) }),
  },
};

for (const [name, tools] of Object.entries(forms)) test(name, () => assert.deepEqual(codesWith(tools), CODES));

test("a path, a file URL, and a file for each server", (t) => {
  const path = join(scratchFolder(t), "tools.json");
  writeFileSync(path, JSON.stringify({ tools: refundTools }));
  for (const tools of [path, pathToFileURL(path), { servers: { billing: path } }]) {
    assert.deepEqual(codesWith(tools), CODES);
  }
});

test("zod 3 and zod/mini are converted by the AI SDK, where it is installed", (t) => {
  const copy = scratchFolder(t);
  for (const path of ["package.json", "bindings-node/dist"]) {
    cpSync(join(root, path), join(copy, path), { recursive: true });
  }
  for (const zodModule of ["zod/v3", "zod/mini"]) {
    const program = `
      const z = require("${zodModule}");
      const tools = { refund: { inputSchema: z.object({ amount: z.number() }) } };
      const { Gate } = require(${JSON.stringify(copy)});
      const session = Gate.fromRules("${LIMIT}", tools).session("s", ${JSON.stringify(agent)});
      console.log([500, 501, "500"].map((amount) => session.check("refund", { amount }).code).join());`;
    // The copy sees only the modules that it is shown.
    const run = (NODE_PATH) => runNode(["--input-type=commonjs", "-e", program], { env: { NODE_PATH } });
    assert.equal(run(join(here, "node_modules")).stdout.trim(), CODES.join());
    assert.match(run("").stderr, /CatalogError: the schema of `refund` .* use zod 4.2/);
  }
});

test("what is no catalog gives a CatalogError that names the cause", () => {
  const cycle = { type: "object" };
  cycle.properties = { self: cycle };
  const cases = [
    [undefined, /no list of tools/],
    [new Map(), /no list of tools/],
    ["missing.json", /cannot read `missing.json`/],
    [[{ inputSchema: refundSchema }], /no `name`/],
    [[...refundTools, ...refundTools], /two tools named `refund`/],
    [[{ name: "refund", inputSchema: cycle }], /contains itself/],
    [{ ...toolWith(zod), other: 5 }, /`other` is not a tool/],
    [toolWith(z.string()), /arguments must be an object/],
    [toolWith(jsonSchema(Promise.resolve(refundSchema))), /`refund`.* await it/],
    [toolWith(v.object({ amount: v.number() })), /valibot schema does not implement Standard JSON Schema/],
  ];
  for (const [tools, cause] of cases) {
    assert.throws(
      () => Gate.fromRules(LIMIT, tools),
      (error) => error instanceof CatalogError && assert.match(error.diagnostics[0].message, cause) === undefined,
    );
  }
});

const skip = !existsSync(realCatalogs) && "skipped: ../shared/catalogs is absent";

test("each real catalog drafts the same from its file as from its parsed JSON", { skip }, (t) => {
  const files = readdirSync(realCatalogs).filter((name) => name.endsWith(".json"));
  assert.ok(files.length > 0);
  for (const path of files.map((name) => join(realCatalogs, name))) {
    const [fromFile, fromValue] = [path, readJson(path)].map((tools) => {
      const folder = scratchFolder(t);
      draft("Any agent may call any tool.", tools).save(folder);
      return { folder, catalog: readJson(join(folder, "catalog.json")) };
    });
    assert.deepEqual(fromValue.catalog, fromFile.catalog, path);
    const session = Gate.load(fromValue.folder, { tools: path }).session("s", agent);
    for (const [server, { tools }] of Object.entries(fromValue.catalog.servers)) {
      for (const { name } of tools) {
        assert.match(session.check(`${server}.${name}`, {}).code, /permitted|invalid_arguments/, name);
      }
    }
  }
});
