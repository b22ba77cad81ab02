"""What each kind of value, store and adapter adds to a call, from Python."""

import argparse
import gc
import importlib
import itertools
import logging
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cedargate import Gate, Principal

ROUNDS = 7
TYPES = {"cents": "integer", "amount": "number", "ids": "array"}
SCHEMA = {"properties": {name: {"type": kind, "items": {"type": "integer"}} for name, kind in TYPES.items()}}
PLAIN = "Any agent may call pay when cents is at most 500."
COUNTED = f"{PLAIN} Calls to pay are limited to 1,000,000 per session."
MEGABYTE = ("The parcel left the depot on time, and should arrive by Friday noon. " * 20_000)[: 2**20]
ADAPTERS = {
    "on_langchain": ["LangChain", "LangGraph"],
    "on_strands": ["Strands"],
    "on_adk": ["Adk"],
    "on_openai": ["OpenAI"],
    "on_pydantic": ["Pydantic"],
    "on_functions": ["Functions"],
}

Work = Callable[[int], object]


def microseconds(works: list[Work], times: int, clock: Callable[[], float] = time.perf_counter) -> list[float]:
    """The median time of each. They take turns, so that all meet the same noise, and the first round warms up."""

    def timed(work: Work) -> float:
        started = clock()
        for number in range(times):
            work(number)
        return (clock() - started) / times * 1e6

    rounds = [[timed(work) for work in works] for _ in range(ROUNDS + 1)]
    return [statistics.median(each) for each in zip(*rounds[1:], strict=True)]


def call(rules: str, args: Callable[[int], object] = lambda n: {"cents": n % 500}, **options: Any) -> Work:
    """An allowed call, and with `result` the recording of that."""
    result = options.pop("result", None)
    gate = Gate.from_rules(rules, [{"name": "pay", "inputSchema": SCHEMA}], **options)
    session = gate.session(uuid.uuid4().hex, Principal("desk-1"))

    def work(number: int) -> None:
        decision = session.check("pay", args(number))
        if not decision or (result and session.record(decision, result).withheld):
            raise SystemExit(decision.reason)

    return work


def features(folder: Path, postgres: str | None) -> None:
    ids = list(range(1_000))
    listed = ", ".join(map(str, ids))
    rows = {
        "one bound on an integer": call(PLAIN),
        "one bound on a decimal": call(PLAIN.replace("cents", "amount"), lambda n: {"amount": n % 500 + 0.25}),
        "a rule that lists 1,000 values": call(f"Any agent may call pay when cents is one of {listed}."),
        "an argument of 1,000 values, each tested": call(
            "Any agent may call pay when every ids is at most 1000.", lambda n: {"ids": [n % 500, *ids[1:]]}
        ),
        "a log": call(PLAIN, log=folder / "log.jsonl"),
        "a count, in memory": call(COUNTED),
        "a count, in SQLite": call(COUNTED, store=f"sqlite:{folder / 'store.db'}"),
    }
    if postgres:
        rows["a count, in PostgreSQL"] = call(COUNTED, store=postgres)
    readings = {
        "that no rule reads": "",
        "that labels the session": "Results of pay are labelled paid.",
        "scanned for secrets": "Results of pay are withheld when they match the signature secret.",
    }
    results = {f"a 1 MB result {how}": call(f"{PLAIN} {rule}", result=MEGABYTE) for how, rule in readings.items()}
    print("| A call with | µs |\n|---|--:|")
    for works, times in ((rows, 300), (results, 10)):
        for name, took in zip(works, microseconds(list(works.values()), times), strict=True):
            print(f"| {name} | {took:,.1f} |")


def adapters(calls: int = 8) -> None:
    """Runs the conformance suite's agents, with and without a gate. It counts the processor time of all threads."""
    sys.path.append(str(Path(__file__).parents[1] / "bindings-python" / "tests"))
    importlib.import_module("conftest")
    # ADK warns on each turn that a scripted model counts no tokens.
    logging.disable(logging.WARNING)
    shops, serial = importlib.import_module("frameworks.shop"), itertools.count()

    def run(shop: Any, agent: Any) -> Work:
        def work(_: int) -> None:
            shop.ran.clear()
            agent.run(*([shops.refund(amount)] for amount in range(calls)), conversation=str(next(serial)))
            if len(shop.ran) != calls:
                raise SystemExit(f"{agent.title} ran {len(shop.ran)} calls of {calls}")

        return work

    print("\n| µs a turn of one call | No gate | Gated | Added | Share |\n|---|--:|--:|--:|--:|")
    for module, names in ADAPTERS.items():
        for name in names:
            framework = getattr(importlib.import_module(f"frameworks.{module}"), name)
            shop = shops.Shop(framework)
            works = [run(shop, framework(None, shop.tools)), run(shop, shop.agent(shops.BUDGET))]
            # A full collection would walk every framework's modules, and charge that to whichever turn it fell in.
            gc.freeze()
            bare, gated = (took / calls for took in microseconds(works, 3, time.process_time))
            print(f"| {framework.title} | {bare:,.0f} | {gated:,.0f} | {gated - bare:,.0f} | {gated / bare - 1:.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL", help="also time this store")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        features(Path(folder), options.postgres)
    adapters()


if __name__ == "__main__":
    main()
