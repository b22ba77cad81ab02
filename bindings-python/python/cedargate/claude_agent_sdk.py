"""Gates an agent of the Claude Agent SDK in process, as `cedargate hook claude-code` gates Claude Code."""

from __future__ import annotations

import json
import logging
from os import PathLike
from typing import Any, Literal, cast

try:
    from claude_agent_sdk import HookContext, HookInput, HookJSONOutput, HookMatcher
    from claude_agent_sdk.types import HookEvent
except ImportError as error:
    raise ImportError("`cedargate.claude_agent_sdk` needs the SDK: run `pip install claude-agent-sdk`") from error

from ._gate import _text_of
from ._native import ClaudeHooks
from ._options import native
from ._threads import in_thread

__all__ = ["STARTER_RULES", "gate_hooks"]

STARTER_RULES: str = ClaudeHooks.STARTER_RULES


def gate_hooks(
    project: str | PathLike[str] = ".",
    *,
    rules: str | PathLike[str] | None = None,
    mode: Literal["enforce", "monitor"] = "enforce",
    log: str | PathLike[str] | None = None,
    log_content: bool = False,
    key: str | bytes | None = None,
) -> dict[HookEvent, list[HookMatcher]]:
    """Prove the rules, and give the value for `ClaudeAgentOptions(hooks=...)`.

    A `str` is the rules themselves, and a `Path` is their file. By default they are the project's
    `.cedargate/rules.txt`.
    """
    options = native({"log": log, "log_content": log_content, "key": key})
    hooks = ClaudeHooks(project, None if rules is None else _text_of(rules), mode, options)
    for finding in hooks.findings:
        logging.getLogger("cedargate").warning("%s", finding)

    async def answer(event: HookInput, _call_id: str | None, _context: HookContext) -> HookJSONOutput:
        reply: Any = json.loads(await in_thread(lambda: hooks.answer(json.dumps(event))))
        return cast(HookJSONOutput, reply)

    timeout = ClaudeHooks.TIMEOUT_SECONDS
    return {
        cast(HookEvent, name): [HookMatcher(hooks=[answer], timeout=timeout, on_failure="block" if blocks else None)]
        for name, blocks in ClaudeHooks.events()
    }
