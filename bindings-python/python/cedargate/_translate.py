"""Free prose to a rules file for a person to review, through a model that is not trusted."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from os import PathLike
from types import SimpleNamespace
from typing import Literal

from ._errors import Diagnostic
from ._gate import _catalog_of, _text_of
from ._native import Translator


class Passage(SimpleNamespace):
    """One sentence, heading, table row or block of code of the prose, and what became of it.

    `not_enforced` means that it may be a rule, and that all or part of it has no sentence.
    """

    text: str
    line: int
    status: Literal["kept", "translated", "heading", "no_rule", "not_enforced"]
    sentences: list[str]
    reason: str | None


class Translation(SimpleNamespace):
    """`rules` is a rules file, with each sentence under its passage. Nothing has checked what it means."""

    rules: str
    passages: list[Passage]
    findings: list[Diagnostic]


def translate(
    prose: str | PathLike[str],
    tools: object,
    model: Callable[[str], str] | None = None,
    *,
    repairs: int = Translator.REPAIRS,
) -> Translation:
    """Have `model` write sentences for each passage that the drafter cannot read. With none, those are not enforced.

    A `str` is the prose itself, and a `Path` is its file.

    The drafter's errors go back to the model up to `repairs` times for a passage. What `model` raises is raised on.
    """
    translator = _start(prose, tools, model, repairs)
    while model is not None and (prompt := translator.prompt()) is not None:
        translator.answer(_as_text(model(prompt)))
    translator.skip_rest()
    return _finish(translator)


async def atranslate(
    prose: str | PathLike[str],
    tools: object,
    model: Callable[[str], Awaitable[str] | str],
    *,
    repairs: int = Translator.REPAIRS,
) -> Translation:
    """As `translate`, for a model that may be async."""
    if model is None:
        raise TypeError("`model` is a function from text to text, not None")
    translator = _start(prose, tools, model, repairs)
    while (prompt := translator.prompt()) is not None:
        answer = model(prompt)
        translator.answer(_as_text(await answer if isinstance(answer, Awaitable) else answer))
    return _finish(translator)


def _start(prose: str | PathLike[str], tools: object, model: object, repairs: int) -> Translator:
    if model is not None and not callable(model):
        raise TypeError(f"`model` is a function from text to text, not {type(model).__name__}")
    if not isinstance(prose, str | PathLike):
        raise TypeError(f"`prose` is a str or the Path of a file, not {type(prose).__name__}")
    if repairs < 0:
        raise ValueError("`repairs` cannot be negative")
    return Translator(_text_of(prose), _catalog_of(tools).core, repairs)


def _as_text(answer: object) -> str:
    if isinstance(answer, Coroutine):
        answer.close()
        raise TypeError("the model returned a coroutine: use `atranslate`")
    if not isinstance(answer, str):
        raise TypeError(f"the model must return a str, not {type(answer).__name__}")
    return answer


def _finish(translator: Translator) -> Translation:
    rules, rows, findings = translator.finish()
    names = ("text", "line", "status", "sentences", "reason")
    passages = [Passage(**dict(zip(names, row, strict=True))) for row in rows]
    return Translation(rules=rules, passages=passages, findings=findings)
