// Prose to rules: with a function for a model, and with the package's command.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { Gate, translate, translateAsync } from "cedargate";
import { agent, LIMIT, readJson, refundTools, root, scratchFolder, warningsOf } from "./common.js";

const PROSE =
  "Support is trusted with refunds to 500.\n\nNo agent may call refund when amount is under 1.\n\nNever be rude.\n";

function scripted(prompts = [], answers = [LIMIT.replace("amount", "amout"), LIMIT, "CANNOT: tone"]) {
  return (prompt) => answers[prompts.push(prompt) - 1];
}

test("prose is repaired into rules that gate", (t) => {
  const [prompts, warnings] = [[], warningsOf(t)];
  const { rules, passages, findings } = translate(PROSE, refundTools, scripted(prompts));
  assert.deepEqual(
    passages.map(({ line, status }) => `${line} ${status}`),
    ["1 translated", "3 kept", "5 not_enforced"],
  );
  assert.match(prompts[1], /did you mean `amount`\?/);
  assert.match(findings[0].message, /nothing enforces it/);
  const session = Gate.fromRules(rules, refundTools).session("s", agent);
  const verdict = (amount) => session.check("refund", { amount }).verdict;
  assert.deepEqual([0, 500, 501].map(verdict), ["deny", "allow", "deny"]);
  assert.match(warnings.join(), /nothing enforces it/);
  assert.equal(prompts.length, 3);
});

test("a file and an async model give the same", async (t) => {
  const [path, model] = [join(scratchFolder(t), "handbook.md"), scripted()];
  writeFileSync(path, `\ufeff${PROSE.replaceAll("\n", "\r\n")}`);
  const translation = await translateAsync(pathToFileURL(path), refundTools, async (prompt) => model(prompt));
  assert.deepEqual(translation, translate(PROSE, refundTools, scripted()));
});

test("with no model, what the drafter reads is kept", () => {
  const [kept, left] = translate("Never refund more than $500.\n\nNever be rude.", refundTools).passages;
  assert.deepEqual(kept.sentences, ["No agent may call refund when amount is over 500."]);
  assert.deepEqual([kept.status, left.status], ["kept", "not_enforced"]);
});

test("repairs are bounded", () => {
  for (const repairs of [0, 3]) {
    const prompts = [];
    const { passages } = translate("No haste.", refundTools, scripted(prompts, Array(9).fill("Sure!")), { repairs });
    assert.deepEqual([passages[0].status, prompts.length], ["not_enforced", repairs + 1]);
  }
});

test("mistakes are named, and a model's error is thrown on", async () => {
  const fails = () => Promise.reject(new Error("no credit"));
  for (const [prose, model, options, cause] of [
    [PROSE, "gpt", {}, /a function from text to text/],
    [PROSE, () => null, {}, /must give a string, and gave null/],
    [PROSE, fails, {}, /gave a promise/],
    [" ", String, {}, /no words/],
    [PROSE, String, { repairs: -1 }, /whole number/],
    [PROSE, String, { repairs: 11 }, /10 repairs/],
    [PROSE, String, { repair: 1 }, /repair/],
  ]) {
    assert.throws(() => translate(prose, refundTools, model, options), cause);
  }
  await assert.rejects(translateAsync(PROSE, refundTools, fails), /no credit/);
});

test("the package's command scores a model", async (t) => {
  const choices = [{ message: { content: "No agent may call shell." }, finish_reason: "stop" }];
  const server = createServer((request, response) => {
    request.resume().on("end", () => response.end(JSON.stringify({ choices })));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const cli = join(root, readJson(join(root, "package.json")).bin.cedargate);
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const args = [cli, "score", "--only", "en-never", "en-ceiling", "--model", "m", "--url", url];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: { ...process.env, OPENAI_API_KEY: "" } });
  assert.match(stdout, /2 rules, 2 requests: 1 right, 1 too wide/);
});
