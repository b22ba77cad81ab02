"""Whether a check slows down as a session grows, what a shared limit costs, and what ended sessions leave."""

import argparse
import multiprocessing
import os
import re
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from cedargate import Gate, Principal, Session

RULES = """
Any agent may call get_invoice and fetch_url.
Results of get_invoice are labelled billing.
No agent may call fetch_url when the session is labelled billing.
Any agent may call refund
    when get_invoice was called with the same invoice_id
    and amount is at most the total returned by get_invoice with the same invoice_id
    and currency came from the user.
Calls to refund with the same invoice_id are limited to 1 per session.
Calls to refund are limited to 1,000,000 per hour.
The total of amount in calls to refund is limited to 100,000,000 per session.
The total of amount in calls to refund with the same currency is limited to 100,000,000 per week.
The number of different invoice_id in calls to refund is limited to 1,000,000 per day.
No agent may call refund unless get_invoice was called with any invoice_id since the last call to refund.
"""
BUDGET = "Any agent may call refund. The total of amount in calls to refund is limited to {limit} per week{whose}."
PROCESSES = 6
SAMPLE = 300


def tool(name: str, **types: str) -> dict[str, object]:
    properties = {argument: {"type": kind} for argument, kind in types.items()}
    return {"name": name, "inputSchema": {"properties": properties, "required": list(types)}}


TOOLS = [
    tool("get_invoice", invoice_id="string"),
    tool("refund", invoice_id="string", amount="number", currency="string"),
    tool("fetch_url", url="string"),
]


def begin(gate: Gate) -> Session:
    name = uuid.uuid4().hex
    session = gate.session(name, Principal(name))
    session.record_prompt("Refund these invoices in USD.")
    return session


def refund_one(session: Session, number: int) -> float:
    """Makes two calls about a new invoice, and gives the seconds that the refund's check took."""
    invoice = f"invoice-{number}"
    session.record(session.check("get_invoice", {"invoice_id": invoice}), {"total": 100})
    args = {"invoice_id": invoice, "amount": number % 97 + 0.25, "currency": "USD"}
    started = time.perf_counter()
    decision = session.check("refund", args)
    took = time.perf_counter() - started
    if not decision:
        raise SystemExit(decision.reason)
    session.record(decision, "refunded")
    return took


def grown(gate: Gate, calls: int) -> Callable[[], float]:
    """Makes a session of this many calls. The function that it gives times one more."""
    session, numbers = begin(gate), iter(range(2**62))
    for _ in range(calls // 2):
        refund_one(session, next(numbers))
    return lambda: refund_one(session, next(numbers))


def growth(store: str, calls: int) -> tuple[float, float]:
    """The median check at call 100 and at call `calls`, timed in turns so that both meet the same noise."""

    def fresh() -> Gate:
        """A namespace of its own gives a gate empty windows."""
        return Gate.from_rules(RULES, TOOLS, store=store, namespace=uuid.uuid4().hex)

    old = grown(fresh(), calls)
    pairs = []
    for _ in range(SAMPLE // 10):
        young = grown(fresh(), 90)
        pairs += [(young(), old()) for _ in range(10)]
    early, late = zip(*pairs, strict=True)
    return statistics.median(early), statistics.median(late)


def spend(rules: str, store: str, namespace: str, start: float) -> tuple[int, float]:
    """Asks for refunds of 1 as a new agent until one is denied. Gives how many passed, and when it stopped."""
    session = begin(Gate.from_rules(rules, TOOLS, store=store, namespace=namespace))
    time.sleep(max(start - time.time(), 0))
    allowed = 0
    while decision := session.check("refund", {"invoice_id": "i", "amount": 1, "currency": "USD"}):
        session.record(decision, "refunded")
        allowed += 1
    if decision.code != "forbidden":
        raise SystemExit(decision.reason)
    return allowed, time.time()


def calls_a_second(store: str, calls: int, *, shared: bool) -> float:
    """How fast several processes spend this many calls, from one budget or from one each."""
    rules = BUDGET.format(limit=calls if shared else calls // PROCESSES, whose="" if shared else " for each agent")
    job = (rules, store, uuid.uuid4().hex, time.time() + 3)
    with ProcessPoolExecutor(PROCESSES, multiprocessing.get_context("spawn")) as pool:
        runs = [pool.submit(spend, *job) for _ in range(PROCESSES)]
        allowed, ends = zip(*(run.result() for run in runs), strict=True)
    if sum(allowed) != calls:
        raise SystemExit(f"{sum(allowed)} calls passed a budget of {calls}")
    return float(calls / (max(ends) - job[-1]))


def resident_megabytes() -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


def memory(sessions: int) -> None:
    gate = Gate.from_rules(re.sub("per (hour|day|week)", "per session", RULES), TOOLS)
    print("| Sessions ended | Resident memory |\n|---|---|")
    for number in range(1, sessions + 1):
        session = begin(gate)
        refund_one(session, number)
        session.end()
        if number in (sessions // 100, sessions // 10, sessions):
            print(f"| {number:,} | {resident_megabytes():.1f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=50_000)
    parser.add_argument("--sessions", type=int, default=1_000_000)
    parser.add_argument("--postgres", metavar="URL", help="a server to measure too; `scripts/postgres` starts one")
    options = parser.parse_args()

    memory(options.sessions)
    print(f"\n| Store | At call 100 | At call {options.calls:,} | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        stores = {"memory": "memory", "SQLite": f"sqlite:{folder}/sessions.db", "PostgreSQL": options.postgres}
        for name, store in stores.items():
            if store:
                early, late = growth(store, options.calls)
                print(f"| {name} | {early * 1e6:,.0f} µs | {late * 1e6:,.0f} µs | {late / early:.2f} |", flush=True)
        print("\n| Store | A budget for each agent | One for all |\n|---|---|---|")
        for name, store in stores.items():
            if store and store != "memory":
                own, one = (calls_a_second(store, SAMPLE * PROCESSES * 2, shared=shared) for shared in (False, True))
                print(f"| {name} | {own:,.0f} calls/s | {one:,.0f} calls/s |", flush=True)


if __name__ == "__main__":
    main()
