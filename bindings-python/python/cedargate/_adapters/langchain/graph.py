"""LangGraph's interrupts, as the way to ask. A program that has not imported LangGraph is in no graph."""

from __future__ import annotations

import logging
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

from ..._calls import Answer, Approvals, Signals
from ..._errors import CedarGateError
from ..._guard import Run
from .compat import has_checkpointer, is_own_task, read_messages, resume_values
from .state import messages_of

SIGNALS: Signals = {("langgraph", "GraphInterrupt"): "paused", ("langgraph", "ParentCommand"): "returned"}


def current_runtime() -> object:
    langgraph = sys.modules.get("langgraph.runtime")
    try:
        return langgraph.get_runtime() if langgraph else None
    except (RuntimeError, KeyError):  # called outside a graph
        return None


def thread_id(config: Mapping[str, Any] | None) -> object:
    return (config or {}).get("configurable", {}).get("thread_id")


async def take_approvals(run: Run, tool: str, config: Mapping[str, Any], state: object) -> Approvals:
    """How the call that runs under `config` can pause, and the answer with which it resumes. Call it once."""
    if not has_checkpointer(config):
        return Approvals()
    if _shares_its_node(config, state):
        # On resume the whole node starts again, and the bodies of the other calls would run twice.
        return Approvals(why_not="Make this call alone, with no other beside it, so that a person can be asked.")
    from langgraph.types import interrupt

    def pause(ask: dict[str, Any]) -> NoReturn:
        while True:
            interrupt(ask)
            logging.getLogger("cedargate").warning("an ask is answered with a dict that has `ask` and `approved`")

    # `interrupt` pauses if there is no answer to take, so look first. Later answers are for the tool's own questions.
    answers = resume_values(config)
    ours = [n for n, answer in enumerate(answers) if isinstance(answer, Mapping) and {"ask", "approved"} <= set(answer)]
    if not ours or await _is_a_sub_agents(run, tool, answers[ours[-1]]["ask"]):
        return Approvals(pause)
    for _ in range(ours[-1] + 1):
        said = interrupt(None)
    return Approvals(pause, Answer.of(said["approved"], said, str(said["ask"]))._replace(turn=len(ours)))


async def _is_a_sub_agents(run: Run, tool: str, ask_id: object) -> bool:
    """A resume that names no interrupt comes first to the call that started the sub-agent, which must leave it."""
    try:
        pending = await run.session.apending() if run.is_async else run.session.pending
    except CedarGateError:
        return False  # The call itself then fails on the store.
    return any(ask.id == ask_id and not f".{ask.tool}".endswith(f".{tool}") for ask in pending)


def _shares_its_node(config: Mapping[str, Any], state: object) -> bool:
    """`create_agent` sends each call to a task of its own. A plain `ToolNode` runs all of a message's in one."""
    if is_own_task(config):
        return False
    messages = messages_of(read_messages(config) if state is None else state)
    calls = next((message.tool_calls for message in reversed(messages) if hasattr(message, "tool_calls")), ())
    return len(calls) > 1
