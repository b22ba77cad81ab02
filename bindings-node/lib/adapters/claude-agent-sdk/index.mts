/** Gates an agent of the Claude Agent SDK in process, as `cedargate hook claude-code` gates Claude Code. */

import type { HookCallback, HookCallbackMatcher, HookEvent } from "@anthropic-ai/claude-agent-sdk";
import { translated, translating, warn } from "../../errors.js";
import { checkOptions, pathOf, textOf } from "../../inputs.js";
import { native } from "../../native.js";
import { type GateOptions, readOptions } from "../../options.js";
import { Queue } from "../../queue.js";
import type { Rules } from "../../types.js";

/** The rules that `cedargate hook install` writes. */
export const STARTER_RULES: string = native.STARTER_RULES;

export interface HookOptions extends Pick<GateOptions, "mode" | "log" | "logContent" | "key"> {
  /** The folder that the agent works in. The default is the current one. */
  project?: string | URL | undefined;
  /** The sentences, or a `file:` URL of them. The default is the project's `.cedargate/rules.txt`. */
  rules?: Rules | undefined;
}

/** Proves the rules, and gives the `hooks` option of `query`. */
export function gateHooks(options: HookOptions = {}): Partial<Record<HookEvent, HookCallbackMatcher[]>> {
  checkOptions(options, ["project", "rules", "mode", "log", "logContent", "key"]);
  const { project = ".", rules, ...rest } = options;
  const [folder, text, [settings]] = [pathOf(project), rules === undefined ? rules : textOf(rules), readOptions(rest)];
  const hooks = translating(() => new native.ClaudeHooks(folder, text, settings));
  const { events, timeout, warnings } = JSON.parse(hooks.describe());
  for (const warning of warnings) warn(warning);

  const queue = new Queue();
  const answer: HookCallback = (event) =>
    queue.run(() => hooks.answer(JSON.stringify(event))).then(JSON.parse, (cause) => Promise.reject(translated(cause)));
  const register = ([name, blocks]: [HookEvent, boolean]) => [
    name,
    [{ hooks: [answer], timeout, onFailure: blocks ? "block" : "continue" }],
  ];
  return Object.fromEntries(events.map(register));
}
