"""Screens what goes to a model of CrewAI, and what comes from it.

CrewAI ignores any exception of a hook but `HookAborted`, so each failure here becomes that one.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from crewai.hooks import LLMCallHookContext
from crewai.hooks.dispatch import HookAborted

from ..._calls import run_sync
from ..._guard import Kind, Message, PastCall, Run
from ..history import Entry, adopt_unseen, catch_up
from .scopes import Scope, scopes_for, ungated_fault


def before_model(context: LLMCallHookContext) -> None:
    try:
        for scope in scopes_for(context.agent):
            if context.agent is not None and (fault := ungated_fault(scope.guard, context.agent)):
                raise PermissionError(fault)
            for kind in getattr(context.llm, "builtin_tools", None) or ():
                scope.guard.report_unseen(f"`{kind}`, which the model's provider runs")
            if not (scope.is_over or (run := scope.open(context.agent)).is_nested):
                _screen_request(scope, run, context)
    except Exception as error:
        raise HookAborted(str(error), "cedargate") from error


def after_model(context: LLMCallHookContext) -> str | None:
    reply = original = context.response
    # A model with no native calls writes them as text, and those are judged as calls.
    if not reply or context.agent is None or ("Action Input:" in reply and "Final Answer:" not in reply):
        return None
    try:
        for scope in scopes_for(context.agent):
            reply = run_sync(screen_reply(scope, scope.open(context.agent), reply))
        if reply is not original and (model := getattr(context.executor, "response_model", None)):
            _refuse_unless_fits(model, original or "", reply)
    except Exception as error:
        raise HookAborted(str(error), "cedargate") from error
    return reply


async def screen_reply(scope: Scope, run: Run, reply: str) -> str:
    kept: str = (await run.screen("reply", reply)).content
    scope.replies.append(kept)
    return kept


def start(scope: Scope, run: Run) -> None:
    """Show the session what the caller gave, before anything else. CrewAI names its execution only once it runs."""
    with scope.lock:
        if not (scope.is_started or run.is_nested):
            if scope.is_resumed:
                run_sync(adopt_unseen(run))
            run_sync(catch_up(run, _history(scope), is_complete=False))
            scope.is_started = True


def _screen_request(scope: Scope, run: Run, context: LLMCallHookContext) -> None:
    """A task's message also holds what models wrote in earlier tasks. So only its description is the user's."""
    with scope.lock:
        start(scope, run)
        task = context.task
        if task is not None and task.id not in scope.tasks and _is_users(task, context.crew):
            scope.kept[task.description] = run_sync(run.screen("prompt", task.description)).content
            scope.tasks.add(task.id)
        for index, message in enumerate(context.messages):
            text = kept = _text_of(message)
            if message["role"] == "user" and text not in scope.kept:
                for part, replacement in scope.kept.items():
                    kept = kept.replace(part, replacement) if part else kept
                kept = run_sync(run.screen("earlier_prompt", kept)).content
                scope.kept |= {text: kept, kept: kept}
            if (kept := scope.kept.get(text, text)) != text:
                context.messages[index] = _with_text(message, kept)


def _is_users(task: Any, crew: Any) -> bool:
    """A model writes the task that it delegates, and a crew that plans adds a model's plan to each description."""
    return crew is None or (not crew.planning and any(each is task for each in crew.tasks))


def _history(scope: Scope) -> Iterator[Entry]:
    messages, calls = scope.given, dict[object, PastCall]()
    last_reply = max((n for n, each in enumerate(messages) if each.get("role") == "assistant"), default=-1)
    for index, message in enumerate(messages):
        role, text = message.get("role"), _text_of(message)
        keep = partial(scope.kept.__setitem__, text)
        if role == "tool":
            call = calls.pop(message.get("tool_call_id"), None) or PastCall(message.get("name", ""), None)
            yield call._replace(result=text, has_result=True), keep
        elif role in ("user", "assistant") and text:
            kind: Kind = "prompt" if index > last_reply else "earlier_prompt"
            yield Message(kind if role == "user" else "earlier_reply", text), keep
        for each in message.get("tool_calls") or ():
            function = each["function"]
            calls[each.get("id")] = PastCall(function["name"], function.get("arguments"), each.get("id"), None, False)
    yield from ((call, None) for call in calls.values())


def _refuse_unless_fits(model: Any, original: str, kept: str) -> None:
    """CrewAI passes on the original of a structured reply whose replacement does not fit."""

    def fits(text: str) -> bool:
        try:
            return model.model_validate_json(text) is not None
        except ValueError:
            return False

    if fits(original) and not fits(kept):
        raise ValueError(f"the reply no longer fits `{model.__name__}` after the rules: {kept}")


def _text_of(message: Any) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


def _with_text(message: Any, text: str) -> Any:
    if isinstance(message["content"], str):
        return {**message, "content": text}
    others = [part for part in message["content"] if "text" not in part]
    return {**message, "content": [{"type": "text", "text": text}, *others]}
