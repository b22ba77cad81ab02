"""A gate's options, checked and put in the form that the native module takes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Literal, TypedDict

from . import _native
from ._checks import Call, Check, CheckOutcome, EarlierResult
from ._native import Decision, Principal


class Options(TypedDict, total=False):
    store: str | None
    namespace: str | None
    mode: Literal["enforce", "monitor"]
    idle_timeout: float | None
    log: str | PathLike[str] | None
    log_content: bool
    key: str | bytes | None
    clock: Callable[[], float] | None
    checks: Mapping[str, Callable[[Call], bool | CheckOutcome | Awaitable[bool | CheckOutcome]]] | None
    on_decision: Callable[[Decision], object] | None
    classifier: Callable[[str, dict[str, str]], Iterable[str] | Awaitable[Iterable[str]]] | None
    check_timeout: float
    classifier_timeout: float
    signatures: str | PathLike[str] | None
    watch: bool
    lazy: bool
    telemetry: bool


def native(options: Options) -> _native.Options:
    given: dict[str, Any] = dict(options)
    for name in given.keys() - Options.__annotations__.keys():
        raise TypeError(f"a gate has no option `{name}`; it has {', '.join(Options.__annotations__)}")
    check_timeout, classifier_timeout = _seconds(given, "check_timeout"), _seconds(given, "classifier_timeout")
    if isinstance(key := options.get("key"), str):
        given["key"] = key.encode()
    if (clock := options.get("clock")) is not None and not callable(clock):
        raise TypeError("`clock` is a function that gives Unix seconds, such as `time.time`")
    if (checks := options.get("checks")) is not None:
        if not (isinstance(checks, Mapping) and all(map(callable, checks.values()))):
            raise TypeError("`checks` maps each name to a function of a call")
        given["checks"] = {
            name: (_answering(name, check, check_timeout), check.reads if isinstance(check, Check) else [])
            for name, check in checks.items()
        }
    if (observer := options.get("on_decision")) is not None:
        given["on_decision"] = _observing(observer)
    if (classifier := options.get("classifier")) is not None:
        given["classifier"] = _classifying(classifier, classifier_timeout)
    if not isinstance(telemetry := given.pop("telemetry", False), bool):
        raise TypeError("`telemetry` is True or False")
    if telemetry:
        from ._telemetry import emitter

        given["on_telemetry"] = emitter()
    return _native.Options(**given)


def _seconds(given: dict[str, Any], name: str) -> float:
    """Take a deadline out of the options, as only Python can wait for an awaitable."""
    seconds = given.pop(name, 30)
    if not (isinstance(seconds, int | float) and 0 < seconds < 1e9):
        raise ValueError(f"`{name}` is a positive number of seconds, not {seconds!r}")
    return seconds


def _answering(name: str, check: Callable[[Call], object], seconds: float) -> Callable[..., tuple[bool, str | None]]:
    def answer(
        tool: str, args: Any, session: str, principal: Principal, earlier: dict[str, Any]
    ) -> tuple[bool, str | None]:
        try:
            results = {read: EarlierResult(status=status, value=value) for read, (status, value) in earlier.items()}
            call = Call(tool=tool, args=args, session=session, principal=principal, results=results)
            said = _settled(check(call), seconds)
            passed, reason = (said.passed, said.reason) if isinstance(said, CheckOutcome) else (said, None)
            if not isinstance(passed, bool):
                raise TypeError(f"it gave {type(passed).__name__}, not a bool")
            if not isinstance(reason, str | None):
                raise TypeError(f"it gave {type(reason).__name__} as its reason, not text")
        except Exception:
            _log_exception(f"the check `{name}` failed, so its test is unknown")
            raise
        # A lone surrogate cannot cross into Rust.
        return passed, reason and reason.encode(errors="replace").decode()

    return answer


def _classifying(classifier: Callable[[str, dict[str, str]], object], seconds: float) -> Callable[..., list[str]]:
    if not callable(classifier):
        raise TypeError("`classifier` is a function of a text and of each class's description by its name")

    def classify(text: str, classes: dict[str, str]) -> list[str]:
        try:
            found = _settled(classifier(text, dict(classes)), seconds)
            # Text and a mapping of scores are iterable too, and would be misread.
            if isinstance(found, str | bytes | Mapping) or not isinstance(found, Iterable):
                raise TypeError(f"it gave {type(found).__name__}, not a list of the names of classes")
            names = list(found)
            if not all(isinstance(name, str) for name in names):
                raise TypeError("it gave a list of something other than the names of classes")
        except Exception:
            _log_exception("the classifier failed, so its tests are unknown")
            raise
        return names

    return classify


def _settled(answer: object, seconds: float) -> object:
    if not isinstance(answer, Awaitable):
        return answer
    from ._threads import awaited

    return awaited(answer, seconds)


def _observing(observer: Callable[[Decision], object]) -> Callable[[Decision], None]:
    import inspect

    if not callable(observer) or inspect.iscoroutinefunction(observer):
        raise TypeError("`on_decision` is a function of a Decision, and cannot be async")

    def observe(decision: Decision) -> None:
        try:
            observer(decision)
        except Exception:
            _log_exception("`on_decision` failed")

    return observe


def _log_exception(message: str) -> None:
    import logging

    logging.getLogger("cedargate").exception("%s", message)
