"""What each adapter's `compat.py` uses to reach into its framework."""

from __future__ import annotations

import functools
import importlib.metadata
import inspect
import pkgutil
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")


def require(distribution: str, *names: str) -> None:
    """Fail at the start if the framework lacks one of these names, each written `module:Class.attribute`.

    A patch of a name that has moved would change nothing, and calls would then run unchecked.
    """
    for name in names:
        try:
            owner, _, attribute = name.rpartition(".") if "." in name.partition(":")[2] else (name, "", "")
            found = pkgutil.resolve_name(owner)
            if attribute and not _has(found, attribute):
                raise AttributeError(attribute)
        except (ImportError, AttributeError) as error:
            raise ImportError(
                f"cedargate needs `{name}`, which {distribution} {importlib.metadata.version(distribution)} lacks: "
                "upgrade cedargate, or install a release that its support table lists"
            ) from error


def _has(cls: type, attribute: str) -> bool:
    """Whether a class has the attribute, declares it as a field, or sets it in `__init__`."""
    return hasattr(cls, attribute) or any(
        attribute in getattr(base, "__annotations__", ()) or attribute in _names_in(vars(base).get("__init__"))
        for base in cls.__mro__
    )


def _names_in(function: Any) -> tuple[str, ...]:
    return function.__code__.co_names if hasattr(function, "__code__") else ()


def once_per_function(read: Callable[[Any], _T]) -> Callable[[Any], _T]:
    """Keep what `read` finds in the signature of a function or method, for as long as that function lives."""
    known: weakref.WeakKeyDictionary[object, _T] = weakref.WeakKeyDictionary()

    def kept(given: Any) -> _T:
        function = given.__func__ if inspect.ismethod(given) else given
        if not inspect.isfunction(function):
            return read(given)
        if function not in known:
            known[function] = read(given)
        return known[function]

    return kept


def patch(owner: object, name: str, replacement: Callable[..., Any]) -> None:
    """Send calls of a function to `replacement`, which gets the original first. A second patch changes nothing.

    A replacement must behave as the original does wherever no gate is at work.
    """
    original = getattr(owner, name)
    if not hasattr(original, "_cedargate"):

        def call(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        async def acall(*args: Any, **kwargs: Any) -> Any:
            return await replacement(original, *args, **kwargs)

        # Tracing libraries and mocks look at whether a function is async.
        patched = functools.wraps(original)(acall if inspect.iscoroutinefunction(original) else call)
        vars(patched)["_cedargate"] = True
        setattr(owner, name, patched)
