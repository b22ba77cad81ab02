/** An AI SDK tool for `gate.wrap`, which sees each call and no run. */

import type { Definition } from "../../catalog.js";
import type { Guard } from "../../guard.js";
import type { Attempt } from "../../run.js";
import { historyOf } from "./messages.js";
import { watchInside } from "./nested.js";
import { gatedTool, type ToolOptions } from "./tools.js";

export function wrapAiTool<Context>(
  guard: Guard<Context>,
  key: string,
  attempt: Omit<Attempt, "args">,
  tool: Definition,
): object {
  const runFor = (options: ToolOptions) =>
    guard.open(options as Context, { history: () => historyOf(options?.messages) });
  const mayWait = guard.gate.canBlock || guard.options.onAsk || attempt.parser;
  return gatedTool(
    { gate: guard.gate, key, attempt, runFor, runNowFor: mayWait ? undefined : runFor, onRun: watchInside },
    tool,
  );
}
