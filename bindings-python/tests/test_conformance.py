"""What every adapter promises, in a real agent loop with a scripted model. docs/python/support.md is made from it.

The rows are the scenarios in tests/conformance, and the checks here of what only Python can express.
"""

import asyncio
import functools
import json
import os
from decimal import Decimal

import pytest

import support_table
from cedargate import Gate, RuleError
from frameworks.every import COLUMNS, FRAMEWORKS
from frameworks.runner import FOLDER, Unmet, play
from frameworks.shop import BUDGET, Shop, lookup, refund
from support import LIMIT
from support_table import Row

ROWS = [
    Row(key, functools.partial(play, each), each.get("needs", ()), each.get("modes"))
    for section in (json.loads(path.read_text()) for path in sorted(FOLDER.glob("scenarios/*.json")))
    for key, each in section["scenarios"].items()
]
# Whether each test has passed, by its row's key, its framework and its mode.
OUTCOMES = {}


def row(modes=None):
    """Make a row of a function. Its name is its key in `limits`."""
    return lambda check: ROWS.append(Row(check.__name__, check, (), modes))


@row()
def decimals(framework, mode, folder):
    """A `Decimal` is judged as the number that the tool's validator makes of it"""
    ran = []

    def refund(amount: Decimal = Decimal("500.01"), note: float | str = "") -> str:
        """Refund an amount."""
        ran.append(amount)
        return "done"

    tools = [framework.tool(refund)]
    calls = [{"amount": "499.99", "note": "late"}, {"amount": 500.01}, {}, {"amount": 5}]
    try:
        gate = Gate.from_rules(LIMIT, tools)
    except RuleError as error:
        raise Unmet("the rule is refused, so there is no gate") from error
    framework(gate, tools).run(*[[("refund", args)] for args in calls])
    if ran in ([], [5]):
        raise Unmet("a decimal in a text is denied")
    assert ran == [Decimal("499.99"), 5]


@row()
def stray_keys(framework, mode, folder):
    """A key that the tool does not declare is denied, as pydantic might take it for an alias"""
    shop = Shop(framework)
    shop.agent(LIMIT).run([("refund", {"amount": 1, "amt": 900})], [refund(2)])
    assert shop.ran == [2]


@row(modes=("sync", "async", "stream"))
def event_loop(framework, mode, folder):
    """No step of a store, and no classifier, runs on an event loop"""
    shop, loops = Shop(framework), {"clock": set(), "classifier": set()}

    def clock():
        loops["clock"].add(asyncio._get_running_loop())
        return 1_800_000_000

    def classifier(text, classes):
        loops["classifier"].add(asyncio._get_running_loop())
        return []

    shop.agent(BUDGET, {"store": f"sqlite:{folder / 'state.db'}", "clock": clock}).run([refund(10)] * 20, mode=mode)
    rules = f"""{BUDGET}
    Class private is "what a customer told us in confidence".
    Results of any tool are withheld when they are classified as private."""
    shop.agent(rules, {"classifier": classifier}).run([lookup("ana")], mode=mode)
    assert (shop.ran, loops) == ([*[10] * 10, "ana"], {"clock": {None}, "classifier": {None}})


CASES = [(row, framework, mode) for row in ROWS for framework in FRAMEWORKS for mode in row.modes_in(framework)]


@pytest.mark.parametrize(
    ("row", "framework", "mode"), CASES, ids=[f"{row.key}-{each.__name__}-{mode}" for row, each, mode in CASES]
)
def test_row(row, framework, mode, tmp_path):
    OUTCOMES[row.key, framework, mode] = False
    if row.key in framework.limits:
        # A limit is run too, so that the table claims none that has gone.
        with pytest.raises(Unmet):
            row.check(framework, mode, tmp_path)
    else:
        row.check(framework, mode, tmp_path)
    OUTCOMES[row.key, framework, mode] = True


def test_each_limit_names_a_row_that_runs():
    assert len({row.key for row in ROWS}) == len(ROWS)
    for framework in FRAMEWORKS:
        assert framework.limits.keys() <= {row.key for row in ROWS if row.modes_in(framework)}
        assert framework.lacks.keys() <= {need for row in ROWS for need in row.needs}


def test_the_support_table_shows_these_results():
    if len(OUTCOMES) < len(CASES) or not COLUMNS:
        pytest.skip("only a part of the conformance suite ran")
    page = support_table.page(ROWS, COLUMNS, OUTCOMES)
    if os.environ.get("CEDARGATE_UPDATE"):
        support_table.PATH.write_text(page)
    assert support_table.PATH.read_text() == page, "run `CEDARGATE_UPDATE=1 scripts/test-python`"
