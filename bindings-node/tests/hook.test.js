/** The coding agents' hook, installed from a project's own node_modules. */

import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

test("it still judges calls after node_modules is removed", { skip: process.platform === "win32" }, (t) => {
  const home = mkdtempSync(join(tmpdir(), "cedargate-"));
  t.after(() => rmSync(home, { recursive: true }));
  const cwd = join(home, "app");
  const options = { cwd, env: { HOME: home, PATH: process.env.PATH }, encoding: "utf8" };
  const script = join(cwd, "node_modules/.bin/cedargate");
  mkdirSync(join(script, ".."), { recursive: true });
  symlinkSync(fileURLToPath(new URL("../dist/cli.js", import.meta.url)), script);
  execFileSync(process.execPath, [script, "hook", "install", "claude-code"], options);
  const settings = JSON.parse(readFileSync(join(cwd, ".claude/settings.local.json"), "utf8"));
  const decide = (command) => {
    const event = { hook_event_name: "PreToolUse", session_id: "s", cwd, tool_name: "Bash", tool_input: { command } };
    const answer = execSync(settings.hooks.PreToolUse[0].hooks[0].command, {
      ...options,
      input: JSON.stringify(event),
    });
    return JSON.parse(answer).hookSpecificOutput?.permissionDecision;
  };
  assert.equal(decide("rm -rf node_modules"), undefined);
  rmSync(join(cwd, "node_modules"), { recursive: true });
  assert.equal(decide("npm install"), undefined);
  assert.equal(decide("git push --force"), "deny");
});
