"""`gate.wrap` on plain functions."""

import asyncio
import contextvars
import dataclasses
import functools
import inspect
from typing import Annotated

import pydantic
import pytest

from cedargate import CatalogError, Gate, Principal
from support import LIMIT, ME


class Shop:
    def __init__(self):
        self.ran = []

    def refund(self, amount: int = 9999, *, note: str = "") -> str:
        """Refund an amount."""
        self.ran.append(amount)
        return "done"


@pytest.fixture
def shop():
    return Shop()


def wrapped(function, rules=LIMIT, **options):
    return Gate.from_rules(rules, [function]).wrap(function, **{"principal": ME} | options)


def test_only_an_allowed_body_runs(shop):
    refund = wrapped(shop.refund)
    assert [refund(500), refund(amount=1)] == ["done", "done"]
    assert "at most 500" in refund(501)
    assert "9999" in refund()
    assert "whole number" in refund("1")
    assert "amt" in refund(1, amt=900)
    assert "Invalid arguments" in refund(1, 2)
    assert shop.ran == [500, 1]


def test_a_copy_looks_like_its_function_and_hides_the_body(shop):
    refund = wrapped(shop.refund)
    assert (refund.__name__, refund.__doc__) == ("refund", "Refund an amount.")
    assert inspect.signature(refund) == inspect.signature(shop.refund)
    assert inspect.unwrap(refund) is refund


def test_an_async_function_stays_async():
    ran = []

    async def refund(amount: int):
        ran.append(amount)

    refund = wrapped(refund)
    assert inspect.iscoroutinefunction(refund)
    assert asyncio.run(refund(1)) is None
    assert "at most 500" in asyncio.run(refund(501))
    assert ran == [1]


def test_what_a_partial_supplies_is_judged(shop):
    assert "at most 500" in wrapped(functools.partial(shop.refund, amount=501))()
    assert wrapped(functools.partial(shop.refund, amount=500))() == "done"
    assert shop.ran == [500]


def test_extra_keywords_cannot_stand_in_for_a_parameter():
    def refund(amount: int, /, **others: str):
        return amount, others

    assert wrapped(refund)(1, colour="red") == (1, {"colour": "red"})
    assert "given twice" in wrapped(refund)(900, amount=1)


def test_an_ask_is_refused(shop):
    refund = wrapped(shop.refund, f"{LIMIT}\nCalls to refund need approval.")
    assert "approval" in refund(1)
    assert shop.ran == []


def test_a_tools_own_exception_passes():
    def refund(amount: int):
        raise LookupError(amount)

    with pytest.raises(LookupError):
        wrapped(refund)(1)


@dataclasses.dataclass
class Line:
    amounts: list[int]


def test_a_change_after_the_check_does_not_reach_the_body():
    lines = [Line([1])]

    def refund(lines: list[Line]):
        return lines

    def clock():  # The gate reads it once it holds the arguments.
        lines[0].amounts.append(9000)
        return 0

    gate = Gate.from_rules("Any agent may call refund when every lines.amounts is at most 5.", refund, clock=clock)
    assert gate.wrap(refund, principal=ME)(lines) == [Line([1])]
    assert 9000 in lines[0].amounts


def test_an_object_that_is_not_data_passes_as_it_is_and_a_cycle_is_denied():
    def refund(amount: int, connection):
        return connection

    connection, cycle = object(), []
    cycle += [cycle, cycle]
    assert wrapped(refund)(1, connection) is connection
    assert "nesting" in wrapped(refund)(1, cycle)


def test_the_principal_is_read_on_each_call(shop, caplog):
    user = contextvars.ContextVar("user")
    refund = wrapped(shop.refund, principal=user.get)
    assert "no principal" in refund(1)
    assert "LookupError" in caplog.text
    for principal in (ME, Principal("guest"), None, "desk-1"):
        user.set(principal)
        assert (refund(2) == "done") == (principal is ME)
    assert shop.ran == [2]


def test_a_session_function_that_gives_no_id_denies(shop):
    assert wrapped(shop.refund, session=lambda: "c1")(1) == "done"
    assert "denied" in wrapped(shop.refund, session=lambda: None)(2)
    assert shop.ran == [1]


def test_tools_of_one_name_keep_their_servers():
    ours, theirs = Shop(), Shop()
    gate = Gate.from_rules("Any agent may call a.refund.", {"servers": {"a": [ours.refund], "b": [theirs.refund]}})
    for refund in gate.wrap([ours.refund, theirs.refund], principal=ME):
        refund(1)
    assert (ours.ran, theirs.ran) == ([1], [])


def test_what_cannot_be_gated_is_refused_at_once(shop):
    def stream(amount: int):
        yield amount

    gate = Gate.from_rules(LIMIT, [shop.refund])
    with pytest.raises(CatalogError, match="generator"):
        gate.wrap(stream, principal=ME)
    with pytest.raises(CatalogError, match="not dict"):
        gate.wrap([{"name": "refund"}], principal=ME)
    with pytest.raises(TypeError, match="Principal"):
        gate.wrap(shop.refund, principal="desk-1")


ONCE = "Any agent may call refund.\nCalls to refund are limited to 1 per session."


def test_an_async_on_ask_is_awaited_only_by_an_async_function(shop):
    async def approve(ask):
        return True

    async def refund(amount: int):
        return shop.refund(amount)

    rules = f"{LIMIT}\nCalls to refund need approval."
    assert asyncio.run(wrapped(refund, rules, on_ask=approve)(1)) == "done"
    assert asyncio.run(wrapped(refund, rules, on_ask=lambda ask: approve(ask))(2)) == "done"
    assert "refused" in wrapped(shop.refund, rules, on_ask=approve)(3)
    assert shop.ran == [1, 2]


def test_an_ask_that_is_not_approved_is_not_left_pending(shop):
    async def refund(amount: int): ...

    async def cancelled(ask):
        raise asyncio.CancelledError

    gate = Gate.from_rules(f"{LIMIT}\nCalls to refund need approval.", [refund])
    for on_ask in (None, lambda _: False, lambda _: 1 / 0):
        assert "did not run" in asyncio.run(gate.wrap(refund, principal=ME, session="s", on_ask=on_ask)(1))
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(gate.wrap(refund, principal=ME, session="s", on_ask=cancelled)(1))
    assert gate.session("s", ME).pending == []


def test_a_function_that_returns_a_coroutine_is_recorded_when_that_ends():
    async def fetch():
        raise LookupError

    def lookup():
        return fetch()

    gate = Gate.from_rules(
        "Any agent may call lookup.\nAny agent may call send when lookup was called.", [lookup, {"name": "send"}]
    )
    with pytest.raises(LookupError):
        asyncio.run(gate.wrap(lookup, principal=ME, session="s")())
    assert not gate.session("s", ME).check("send", {})


def test_a_function_that_calls_itself_is_counted_each_time():
    def refund(amount: int):
        return [gate.wrap(refund, principal=ME)(amount)]

    gate = Gate.from_rules(ONCE, [refund])
    [inner] = gate.wrap(refund, principal=ME)(1)
    assert "limited to 1" in inner


def test_a_task_that_outlives_a_call_is_no_child_of_it():
    async def main():
        later, sessions = asyncio.Event(), []

        async def refund(amount: int):
            async def background():
                await later.wait()
                return await gate.wrap(refund, principal=ME, session="other")(0)

            return amount and asyncio.create_task(background())

        gate = Gate.from_rules(ONCE, [refund], on_decision=lambda decision: sessions.append(decision.session))
        task = await gate.wrap(refund, principal=ME, session="first")(1)
        later.set()
        assert (await task, sessions) == (0, ["first", "other"])

    asyncio.run(main())


def test_monitor_mode_runs_a_call_that_cannot_be_read():
    def refund(amount: int, /, **others: str):
        return amount, others

    refund = Gate.from_rules(LIMIT, [refund], mode="monitor").wrap(refund, principal=None)
    assert refund(900, amount=1) == (900, {"amount": 1})
    with pytest.raises(TypeError):
        refund()


def test_all_wraps_of_a_principal_share_one_session():
    def lookup() -> str:
        return "found"

    def fetch() -> str:
        return "fetched"

    rules = """Any agent may call any tool.
    Results of lookup are labelled pii.
    No agent may call fetch when the session is labelled pii."""
    gate = Gate.from_rules(rules, [lookup, fetch])
    ours, theirs = gate.wrap(fetch, principal=ME), gate.wrap(fetch, principal=Principal("other"))
    assert (ours(), gate.wrap(lookup, principal=ME)()) == ("fetched", "found")
    assert ("labelled pii" in ours(), theirs()) == (True, "fetched")


@pytest.mark.parametrize(("default", "ran"), [(10, [10, 5]), (900, [5])])
@pytest.mark.parametrize("form", ["field", "factory", "annotated", "annotated factory", "required"])
def test_a_fields_default_is_judged_and_is_what_the_body_gets(form, default, ran):
    field = pydantic.Field(default_factory=lambda: default) if "factory" in form else pydantic.Field(default)
    got = []

    def in_default(amount: float = pydantic.Field(description="Euros.") if form == "required" else field):
        got.append(amount)

    def in_hint(amount: Annotated[float, field]):
        got.append(amount)

    refund = in_hint if "annotated" in form else in_default
    refund.__name__ = "refund"
    gated = Gate.from_rules(LIMIT, [refund]).wrap(refund, principal=ME)
    gated()
    gated(5)
    assert got == ([5] if form == "required" else ran)


def test_a_factory_runs_once_and_gets_the_arguments_before_it():
    counter = iter(range(1, 9))

    def refund(count: int, amount: int = pydantic.Field(default_factory=lambda data: data["count"] * next(counter))):
        return amount

    gated = Gate.from_rules(LIMIT, [refund]).wrap(refund, principal=ME)
    assert (gated(400), "800" in gated(400)) == (400, True)
