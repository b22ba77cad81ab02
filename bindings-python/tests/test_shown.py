"""Results and errors that are no JSON, under a rule that redacts. What a model may be shown of each is scanned."""

import asyncio
import builtins
import collections
import dataclasses
import email
import fractions
import sqlite3
import subprocess
import traceback
import types
import typing

import numpy as np
import pandas as pd
import pydantic
import pytest

from cedargate import Gate
from support import ME

ANY = "Any agent may call any tool."
REDACTS = f"{ANY}\nResults of fetch are redacted where they match signature secret."
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
MARK = "[redacted: secret]"


def fetch(): ...


GATES = {rules: Gate.from_rules(rules, [fetch]) for rules in (ANY, REDACTS)}


def through(make, rules=REDACTS):
    def fetch():
        return make()

    return GATES[rules].wrap(fetch, principal=ME)()


def row_of(text):
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    return connection.execute("select 'Ana' as name, ? as note, 1 as note", [text]).fetchone()


class Person(typing.NamedTuple):
    name: str
    note: str


class Printed:
    def __init__(self, text):
        self._text = text

    def __str__(self):
        return f"note {self._text}"


class Represented(Printed):
    def __str__(self):
        return "a note"

    def __repr__(self):
        return f"Represented({self._text!r})"


class Plain:
    def __init__(self, text):
        self.notes, self.parent = {"first": [text]}, self


class Slotted:
    __slots__ = ("note", "unset")

    def __init__(self, text):
        self.note = text


@dataclasses.dataclass
class Described:
    name: str

    def __str__(self):
        return self._text


def described(text):
    record = Described("Ana")
    record._text = text
    return record


class Revealing(pydantic.BaseModel):
    note: pydantic.SecretStr

    @pydantic.field_serializer("note")
    def reveal(self, note):
        return note.get_secret_value()


HOLDERS = {
    "frame": lambda text: pd.DataFrame({"name": ["Ana"] * 200, "note": ["x"] * 100 + [text] + ["x"] * 99}),
    "frame index": lambda text: pd.DataFrame({"n": [1.5]}, index=[text]),
    "frame column": lambda text: pd.DataFrame({text: [pd.Timestamp("2026-01-01"), pd.NaT]}),
    "empty frame": lambda text: pd.DataFrame(columns=[text]),
    "series": lambda text: pd.Series([text, None], index=["a", "a"]),
    "array": lambda text: np.array([[text, "x"]]),
    "records": lambda text: np.array([(text, 1)], dtype=[("note", "U60"), ("n", "i4")]),
    "row": row_of,
    "bytearray": lambda text: bytearray(text.encode()),
    "memoryview": lambda text: memoryview(text.encode()),
    "named tuple": lambda text: Person("Ana", text),
    "view": lambda text: {"note": text}.values(),
    "user string": collections.UserString,
    "namespace": lambda text: types.SimpleNamespace(note=text),
    "process": lambda text: subprocess.CompletedProcess(["env"], 0, stdout=f"first\n{text}".encode()),
    "str": Printed,
    "repr": Represented,
    "repr with an escape": lambda text: Represented(f"first\n{text}"),
    "attributes": Plain,
    "slots": Slotted,
    "record with a str": described,
    "serializer": lambda text: Revealing(note=text),
    "email": lambda text: email.message_from_string(f"Subject: Hello\n\n{text}"),
    "list with a str": lambda text: type("Lines", (list,), {"__str__": lambda _: text})(["a"]),
    "exception": ValueError,
}


@pytest.mark.parametrize("kind", HOLDERS)
def test_an_object_goes_on_itself_unless_it_holds_hidden_text(kind):
    harmless, hiding = HOLDERS[kind]("hello"), HOLDERS[kind](TOKEN)
    assert through(lambda: harmless) is harmless
    for result in (hiding, {"found": [hiding]}):
        kept = through(lambda result=result: result)
        assert kept is not result
        assert TOKEN not in f"{kept} {kept!r}"


@pytest.mark.parametrize(
    "value",
    [np.int64(7), np.float32(0.5), np.bool_(True), np.datetime64("2026-01-01"), np.array(3), fractions.Fraction(1, 3)],
    ids=repr,
)
def test_numbers_go_on(value):
    result = {"total": value}
    assert through(lambda: result) is result


def test_rows_keep_their_field_names():
    assert through(lambda: [Person("Ana", TOKEN)])[0].note == MARK
    assert through(lambda: row_of(TOKEN)) == {"name": "Ana", "note": MARK, "note_": 1}
    frame = pd.DataFrame({"n": [np.int64(1)], "note": [TOKEN]})
    assert through(lambda: frame) == [{"n": 1, "note": MARK}]
    assert through(lambda: Printed(TOKEN)) == f"note {MARK}"


class Pages:
    def __iter__(self):
        yield TOKEN


async def pages():
    yield TOKEN


LAZY = {
    "generator": lambda: iter(Pages()),
    "map": lambda: map(str, [TOKEN]),
    "iterable": Pages,
    "async generator": pages,
    "function": lambda: lambda: TOKEN,
    "cursor": lambda: sqlite3.connect(":memory:").execute("select ?", [TOKEN]),
    "attribute": lambda: types.SimpleNamespace(rows=iter([TOKEN])),
}


@pytest.mark.parametrize("kind", LAZY)
def test_a_lazy_value_is_replaced_only_where_a_rule_scans(kind):
    lazy = LAZY[kind]()
    assert isinstance(through(lambda: {"rows": lazy})["rows"], str)
    assert through(lambda: lazy, ANY) is lazy


def test_a_table_past_the_limit_goes_on_where_no_rule_scans_it():
    frame = pd.DataFrame({"note": ["x" * 2**20] * 40})
    assert through(lambda: frame, ANY) is frame
    assert "32 MB" in through(lambda: frame)


def test_a_numpy_number_is_judged_as_an_argument():
    def refund(amount: int): ...

    session = Gate.from_rules("Any agent may call refund when amount is at most 500.", [refund]).session("s", ME)
    assert [session.check("refund", {"amount": np.int64(n)}).code for n in (500, 501)] == ["permitted", "no_grant"]


def with_attributes(**attributes):
    error = LookupError("no such page")
    for name, value in attributes.items():
        setattr(error, name, value)
    return error


class Terse(Exception):
    def __str__(self):
        return "failed"


ERRORS = {
    "str": ValueError,
    "repr": lambda text: UnicodeDecodeError("utf-8", b"\xff\n" + text.encode(), 0, 1, "invalid start byte"),
    "escaped str": lambda text: KeyError(f"first\n{text}"),
    "args": Terse,
    "notes": lambda text: with_attributes(__notes__=[text]),
    "cause": lambda text: with_attributes(__cause__=with_attributes(__cause__=OSError(2, "gone", text))),
    "context": lambda text: with_attributes(__context__=Terse(text), __suppress_context__=True),
    "group": lambda text: builtins.ExceptionGroup(
        "several", [ValueError("a"), builtins.ExceptionGroup("more", [Terse(text)])]
    ),
    "attribute": lambda text: with_attributes(body={"detail": [text]}),
    "output": lambda text: subprocess.CalledProcessError(1, ["env"], output=text.encode()),
}


def raised(error, is_async):
    def fetch():
        raise error

    async def afetch():
        raise error

    afetch.__name__ = "fetch"
    gated = GATES[REDACTS].wrap(afetch if is_async else fetch, principal=ME)
    with pytest.raises(Exception) as caught:  # noqa: PT011
        asyncio.run(gated()) if is_async else gated()
    return caught.value


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("kind", ERRORS)
def test_no_form_of_an_error_holds_hidden_text(kind, is_async):
    harmless, hiding = ERRORS[kind]("hello"), ERRORS[kind](TOKEN)
    assert raised(harmless, is_async) is harmless
    error = raised(hiding, is_async)
    assert isinstance(hiding, type(error))
    assert (error.__cause__, error.__context__) == (None, None)
    assert TOKEN not in f"{error} {error!r} {error.args} {vars(error)} {traceback.format_exception(error)}"


def test_a_cleaned_error_keeps_its_message():
    assert str(raised(ERRORS["attribute"](TOKEN), False)) == "no such page"
    assert str(raised(ValueError(f"bad {TOKEN}"), False)) == f"bad {MARK}"
