"""The gate, and the steps that lead to one. What only some callers need is imported when they call."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _native
from ._errors import Diagnostic
from ._native import Draft, Principal, Proof
from ._operator import Operator
from ._options import Options, native
from ._session import Session, Steps

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._catalog import Catalog
    from ._guard import OnAsk, PrincipalSource, SessionSource

_Tool = TypeVar("_Tool")
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Gate(Operator):
    """Enforces proven rules. Any thread may use one. `Gate.from_rules` and `Gate.load` make it."""

    def __init__(self, core: _native.Gate, catalog: Catalog | None, options: Options, /) -> None:
        if not isinstance(core, _native.Gate):
            raise TypeError("make a gate with `Gate.from_rules(rules, tools)` or `Gate.load(folder)`")
        self._core = core
        self._catalog = catalog
        has_classifier = options.get("classifier") is not None
        self._steps = Steps(core, has_checks=bool(options.get("checks")), has_classifier=has_classifier)
        self._warn()

    @classmethod
    def from_rules(cls, rules: str | PathLike[str], tools: object, **options: Unpack[Options]) -> Gate:
        """Draft, prove and build. A `str` is the rules themselves, and a `Path` is their file."""
        source, catalog = rules if isinstance(rules, PathLike) else _text_of(rules), _catalog_of(tools)
        if isinstance(source, str):
            return cls(_native.Gate.from_rules(source, catalog.core, native(options)), catalog, options)
        return cls(_native.Gate.from_file(source, catalog.core, native(options)), catalog, options)

    @classmethod
    def load(cls, folder: str | PathLike[str], tools: object = None, **options: Unpack[Options]) -> Gate:
        """Prove a saved draft and build. With `tools`, refuse a schema that changed where a rule reads it."""
        catalog = None if tools is None else _catalog_of(tools)
        return cls(_native.Gate.load(folder, catalog.core if catalog else None, native(options)), catalog, options)

    def reload(self, rules: str | PathLike[str] | None = None, tools: object = None) -> None:
        """Swap in other rules, other tools or both, and keep all state. After an error nothing has changed.

        With neither, a gate that came from a file or a folder reads it again.
        """
        catalog = None if tools is None else _catalog_of(tools)
        if isinstance(rules, PathLike):
            self._core.reload_from(rules, catalog.core if catalog else None)
        else:
            self._core.reload(None if rules is None else _text_of(rules), catalog.core if catalog else None)
        self._catalog = catalog or self._catalog
        self._warn()

    def _warn(self) -> None:
        for finding in self.findings:
            import logging

            logging.getLogger("cedargate").warning("%s", finding)

    @property
    def findings(self) -> list[Diagnostic]:
        """The warnings about the rules."""
        return self._core.findings

    def __deepcopy__(self, memo: object) -> Gate:
        # Frameworks copy agents and tools, and the copies must answer to the same gate.
        return self

    def session(self, id: str, principal: Principal | None) -> Session:
        """Open or resume a conversation. With no principal, every call is denied."""
        if not isinstance(id, str):
            raise TypeError(f"a session's id is a str, not {type(id).__name__}")
        return Session(self._steps, self._core.session(id, principal))

    @overload
    def wrap(
        self, tools: _Function, *, principal: PrincipalSource, session: SessionSource = None, on_ask: OnAsk = None
    ) -> _Function: ...
    @overload
    def wrap(  # A LangChain tool is iterable too, as every pydantic model is.
        self,
        tools: list[_Tool] | tuple[_Tool, ...],
        *,
        principal: PrincipalSource,
        session: SessionSource = None,
        on_ask: OnAsk = None,
    ) -> list[_Tool]: ...
    @overload
    def wrap(
        self, tools: object, *, principal: PrincipalSource, session: SessionSource = None, on_ask: OnAsk = None
    ) -> Any: ...
    def wrap(
        self, tools: object, *, principal: PrincipalSource, session: SessionSource = None, on_ask: OnAsk = None
    ) -> Any:
        """Gated copies of functions or LangChain tools: one for one, and a list for several.

        A call that is not allowed does not run, and its result is the reason. `principal` and `session`
        are values, or functions that give them on each call. `on_ask` approves an ask by returning `True`,
        or the `Principal` of each person who approves. With `on_ask="wait"`, an ask waits for `Gate.approve`.
        """
        from ._adapters.functions.compat import SIGNALS
        from ._guard import Guard
        from ._wrap import wrapped

        return wrapped(tools, Guard(self, principal, session, on_ask, signals=SIGNALS, wraps=True))


def draft(rules: str | PathLike[str], tools: object, *, signatures: str | PathLike[str] | None = None) -> Draft:
    """Draft Cedar policies from sentences. A `str` is the rules themselves, and a `Path` is their file.

    `signatures` is the path of a `.yar` file, or of a folder of them. The draft keeps their text.
    """
    return Draft._write(_text_of(rules), _catalog_of(tools).core, signatures)


def prove(draft: Draft | str | PathLike[str]) -> Proof:
    """Prove that the Cedar of a draft, or of its folder, says what its sentences do, and that its guarantees hold.

    A folder whose draft needs the solver gets a `proof.json`, with which it loads where there is none.
    """
    return draft._prove(None) if isinstance(draft, Draft) else Draft._load(draft)._prove(draft)


def _text_of(rules: str | PathLike[str]) -> str:
    if isinstance(rules, PathLike):
        return _native.read_rules(rules)
    if not isinstance(rules, str):
        raise TypeError(f"`rules` is a str of sentences or the Path of a file, not {type(rules).__name__}")
    return rules


def _catalog_of(tools: object) -> Catalog:
    from ._catalog import Catalog

    return Catalog(tools)
