"""Sessions through Python: options, threads, processes and the async twins. The corpus covers what rules mean."""

import asyncio
import contextvars
import dataclasses
import json
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

import pydantic
import pytest

from cedargate import CedarGateError, Gate, Principal, RuleError, StoreError, draft
from support import LIMIT, ME, SUPPORT, python, refund_of, session_for

BUDGET = "Any agent may call any tool.\nThe total of amount in calls to refund is limited to 100 per session."
ASKS = f"{BUDGET}\nCalls to refund need approval."
CHECKED = f"{BUDGET}\nNo agent may call refund unless the call passes check fraud."
PAID = """Any agent may call get_invoice.
Any agent may call refund when the status returned by get_invoice with any invoice_id is "paid"."""


def test_sixteen_threads_spend_exactly_a_budget(store):
    session, together = session_for(BUDGET, **store), threading.Barrier(16)

    def spend(_):
        together.wait()
        return sum(session.check("refund", refund_of(2)).allowed for _ in range(8))

    with ThreadPoolExecutor(16) as pool:
        assert sum(pool.map(spend, range(16))) == 50


def test_tasks_spend_exactly_a_budget(store):
    session = session_for(BUDGET, **store)

    async def spend():
        return await asyncio.gather(*[session.acheck("refund", refund_of(2)) for _ in range(100)])

    assert sum(map(bool, asyncio.run(spend()))) == 50


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_gate_works_on_both_sides_of_a_fork(store, tmp_path):
    session = session_for(BUDGET, **store, log=tmp_path / "log.jsonl")

    def spend():
        assert session.check("refund", refund_of(10))
        assert asyncio.run(session.acheck("refund", refund_of(10)))

    spend()
    child = multiprocessing.get_context("fork").Process(target=spend, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    spend()
    left = 60 if store["store"] == "memory" else 40
    assert [session.peek("refund", refund_of(amount)).allowed for amount in (left, left + 1)] == [True, False]


def test_an_ask_from_one_process_is_resumed_in_another(database):
    script = f"""
from cedargate import Gate, Principal
session = Gate.from_rules({ASKS!r}, {str(SUPPORT)!r}, **{database!r}).session("main", {ME!r})
print(session.check("refund", {refund_of(7)!r}).id)
"""
    asked = python("-c", script).stdout.strip()
    session = session_for(ASKS, **database)
    assert [(ask.id, ask.args) for ask in session.pending] == [(asked, refund_of(7))]
    session.approve(asked, by="ana")
    assert [session.check("refund", refund_of(amount)).verdict for amount in (8, 7, 7)] == ["ask", "allow", "ask"]
    with pytest.raises(CedarGateError, match="no ask"):
        session.approve(asked)


def test_every_async_twin_does_its_step(tmp_path):
    log = tmp_path / "log.jsonl"
    session = session_for(f"{ASKS}\nResults of lookup_customer are labelled pii.", log=log, log_content=True)

    async def converse():
        await session.aadopt([("lookup_customer", {})])
        assert await session.alabels() == session.labels == ["pii"]
        assert (await session.arecord_prompt("Hello")).content == "Hello"
        first, second = [await session.acheck("refund", refund_of(amount)) for amount in (1, 2)]
        assert (await session.apeek("refund", refund_of(1))).id == first.id
        assert [ask.id for ask in await session.apending()] == [first.id, second.id]
        await session.aapprove(first, by="ana")
        await session.arefuse(second.id)
        allowed = await session.acheck("refund", refund_of(1))
        await session.arecord(allowed, "closed", failed=True)
        await session.arelease(allowed)
        assert not await (await session.achild(None)).apeek("get_invoice", {"invoice_id": "i1"})
        await session.arecord_reply("Bye")
        await session.anote("compaction")
        await session.aend()
        assert await session.alabels() == []

    asyncio.run(converse())
    text = log.read_text()
    events = [next(iter(entry.get("entry", entry)["event"])) for entry in map(json.loads, text.splitlines())]
    assert " ".join(events) == "adoption prompt call call approval refusal call result release child reply note end"
    assert '"by":"ana"' in text
    assert '"failed":true' in text


def test_the_loop_runs_while_a_step_waits_on_the_store(tmp_path):
    # The clock is read within the step, so it stands in for a slow store.
    freed = threading.Event()
    session = session_for(
        BUDGET, store=f"sqlite:{tmp_path / 'state.db'}", clock=lambda: 1.0 if freed.wait(20) else None
    )

    async def main():
        asyncio.get_running_loop().call_soon(freed.set)
        return await session.acheck("refund", refund_of(1))

    assert asyncio.run(main())


def test_checks_get_the_call_and_the_callers_context():
    user, seen = contextvars.ContextVar("user"), []

    async def fraud(call):
        seen.append((call.tool, call.args, call.session, call.principal, user.get(), asyncio.get_running_loop()))
        return call.args["amount"] < 10

    session = session_for(CHECKED, checks={"fraud": fraud}, on_decision=lambda _: seen.append(user.get()))

    async def main():
        user.set("ana")
        assert await session.acheck("refund", refund_of(9))
        assert seen == [("billing.refund", refund_of(9), "main", ME, "ana", asyncio.get_running_loop()), "ana"]
        assert not await session.acheck("refund", refund_of(10))
        assert not session.check("refund", refund_of(9))

    asyncio.run(main())


@pytest.mark.parametrize("fraud", [lambda _: 1, lambda _: "yes", lambda _: None, lambda _: 1 / 0])
def test_a_check_that_gives_no_bool_is_unknown(fraud, caplog):
    for rule in ("unless", "when"):
        session = session_for(CHECKED.replace("unless", rule), checks={"fraud": fraud})
        assert not session.check("refund", refund_of(1))
    assert "`fraud` failed" in caplog.text


def test_many_checks_may_wait_for_steps_of_their_own():
    async def main():
        together = asyncio.Barrier(50)

        async def fraud(call):
            await together.wait()
            return await asyncio.to_thread(bool, await session.apending() == [])

        session = session_for(CHECKED, checks={"fraud": fraud})
        return await asyncio.wait_for(asyncio.gather(*[session.acheck("refund", refund_of(1)) for _ in range(50)]), 60)

    assert all(asyncio.run(main()))


def test_a_cancelled_check_gives_its_share_back():
    allowed, cancelled = threading.Event(), threading.Event()
    session = session_for(
        CHECKED, checks={"fraud": lambda _: True}, on_decision=lambda _: (allowed.set(), cancelled.wait())
    )

    async def main():
        task = asyncio.create_task(session.acheck("refund", refund_of(100)))
        await asyncio.to_thread(allowed.wait)
        assert not session.peek("refund", refund_of(1))
        task.cancel()
        await asyncio.wait([task])
        cancelled.set()
        while not await session.apeek("refund", refund_of(100)):
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(main(), 60))


def test_cancelling_reaches_an_async_check():
    async def main():
        started, stopped = asyncio.Event(), asyncio.Event()

        async def fraud(call):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                stopped.set()

        task = asyncio.create_task(session_for(CHECKED, checks={"fraud": fraud}).acheck("refund", refund_of(1)))
        await started.wait()
        task.cancel()
        await stopped.wait()
        return task

    assert asyncio.run(asyncio.wait_for(main(), 60)).cancelled()


class Invoice(pydantic.BaseModel):
    status: str


@dataclasses.dataclass
class Row:
    status: str


@dataclasses.dataclass
class Unfinished:
    total: int = dataclasses.field(default=property(lambda _: 1 / 0))

    def __init__(self): ...


ODD = {None: 1, (1, 2): 2, 1: 3, "1": 4, "\ud800": "\udfff", "b": b"\xff", "o": object(), "u": Unfinished()}


@pytest.mark.parametrize(
    "result", [Invoice(status="paid"), Row("paid"), b'{"status": "paid"}', {"status": "paid"} | ODD]
)
def test_an_ordinary_result_is_read_and_comes_back_itself(result):
    session = session_for(PAID)
    recorded = session.record(session.check("get_invoice", {"invoice_id": "i1"}), result)
    assert (recorded.content is result, recorded.withheld) == (True, False)
    assert session.check("refund", refund_of(1))


def test_a_result_that_cannot_be_read_is_withheld():
    session, cycle = session_for(PAID), {"status": "paid"}
    cycle["again"] = cycle
    recorded = session.record(session.check("get_invoice", {"invoice_id": "i1"}), cycle)
    assert (recorded.withheld, "nesting" in recorded.content) == (True, True)
    assert not session.check("refund", refund_of(1))


def test_monitor_mode_allows_and_tells_the_verdict(caplog):
    seen = []
    session = session_for(LIMIT, mode="monitor", on_decision=lambda decision: seen.append(decision.verdict) or 1 / 0)
    assert session.check("refund", refund_of(501))
    assert seen == ["deny"]
    assert "ZeroDivisionError" in caplog.text


def test_an_idle_session_is_forgotten():
    now = 0
    session = session_for(BUDGET, idle_timeout=60, clock=lambda: now)
    assert session.check("refund", refund_of(100))
    now = 59
    assert not session.peek("refund", refund_of(1))
    now = 200
    assert session.peek("refund", refund_of(100))


def test_a_child_must_pass_for_its_parent():
    gate = Gate.from_rules(LIMIT, SUPPORT)
    assert not gate.session("s", Principal("guest")).child(ME).check("refund", refund_of(1))
    assert gate.session("s", ME).child(ME).check("refund", refund_of(1))


def test_reload_keeps_state_and_reads_a_file_or_folder_again(tmp_path):
    file, folder = tmp_path / "rules.txt", tmp_path / "draft"

    def write(rules):
        file.write_text(rules)
        draft(rules, SUPPORT).save(folder)

    write(BUDGET)
    gates = [Gate.from_rules(file, SUPPORT), Gate.load(folder)]
    assert all(gate.session("s", ME).check("refund", refund_of(100)) for gate in gates)
    write(BUDGET.replace("100", "150"))
    for gate in gates:
        session = gate.session("s", ME)
        gate.reload()
        with pytest.raises(RuleError):
            gate.reload("Any agent may call refnud.")
        assert [session.peek("refund", refund_of(amount)).allowed for amount in (50, 51)] == [True, False]
        gate.reload("Any agent may call ping.", [{"name": "ping"}])
        assert session.check("ping", {})


def test_a_store_that_cannot_be_opened_is_a_store_error(tmp_path):
    (tmp_path / "state.db").write_text("This is no database, though it is long enough to have a header.\n" * 20)
    with pytest.raises(StoreError):
        session_for(BUDGET, store=f"sqlite:{tmp_path / 'state.db'}")


def test_state_under_another_key_is_denied(database):
    assert session_for(BUDGET, **database, key="a secret of 16 bytes").check("refund", refund_of(1))
    assert session_for(BUDGET, **database, key=b"a secret of 16 bytes").check("refund", refund_of(1))
    assert not session_for(BUDGET, **database, key="another secret of 16").check("refund", refund_of(1))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"stor": "memory"}, TypeError, "no option `stor`"),
        ({"mode": "audit"}, CedarGateError, "`monitor`"),
        ({"idle_timeout": -1}, ValueError, "seconds"),
        ({"key": "short"}, CedarGateError, "16"),
        ({"checks": {"fraud": True}}, TypeError, "function"),
        ({"on_decision": asyncio.sleep}, TypeError, "async"),
        ({"check_timeout": 0}, ValueError, "`check_timeout` is a positive"),
    ],
)
def test_a_bad_option_is_named(options, error, words):
    with pytest.raises(error, match=words):
        session_for(BUDGET, **options)


@pytest.mark.parametrize("option", ["check_timeout", "classifier_timeout"])
def test_an_async_check_or_classifier_that_is_late_is_unknown_and_cancelled(option, caplog):
    rules = f"""{BUDGET}\nClass odd is "odd".\nNo agent may call refund when invoice_id is classified as odd."""

    async def main():
        stopped = asyncio.Event()

        async def never(*_):
            try:
                await asyncio.Event().wait()
            finally:
                stopped.set()

        is_check = option == "check_timeout"
        given = {"checks": {"fraud": never}} if is_check else {"classifier": never}
        session = session_for(CHECKED if is_check else rules, **given, **{option: 0.05})
        decision = await session.acheck("refund", refund_of(1))
        await stopped.wait()
        return decision.code

    assert asyncio.run(asyncio.wait_for(main(), 20)) == "forbidden"
    assert "no answer within 0.05 s" in caplog.text


def test_a_stalled_store_costs_a_queue_one_time_out_and_another_gate_nothing(tmp_path):
    stalled, other = [session_for(BUDGET, store=f"sqlite:{tmp_path / name}") for name in ("stalled", "other")]
    # SQLite's locks belong to a process.
    hold = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('begin immediate'); "
    hold += "print(flush=True); sys.stdin.read()"
    holder = subprocess.Popen([sys.executable, "-c", hold, tmp_path / "stalled"], stdin=PIPE, stdout=PIPE)

    async def main():
        queue = [asyncio.create_task(stalled.acheck("refund", refund_of(1))) for _ in range(320)]
        await asyncio.sleep(0)
        assert await other.acheck("refund", refund_of(1))
        assert not any(each.done() for each in queue)
        return {decision.code for decision in await asyncio.gather(*queue)}

    # The time-out is 10 s. Ten turns of the pool's threads would take 100 s.
    with holder:
        holder.stdout.readline()
        assert asyncio.run(asyncio.wait_for(main(), 40)) == {"error"}


def test_approve_takes_principals_and_says_whether_more_are_needed():
    tools = [{"name": "pay", "inputSchema": {"type": "object"}}]
    gate = Gate.from_rules("Any agent may call pay with approval from 2 people with role finance.", tools)
    session, people = gate.session("s", Principal("desk")), [Principal(id, ["finance"]) for id in ("fe", "gus")]
    ask = session.check("pay", {})
    with pytest.raises(CedarGateError, match="`fe` has no role"):
        session.approve(ask, by="fe")
    with pytest.raises(TypeError):
        session.approve(ask, by=7)
    assert session.approve(ask, by=people[0]) is False
    [pending] = session.pending
    assert (pending.awaits, pending.approved_by) == ([[{"people": 1, "roles": ["finance"]}]], people[:1])
    assert session.approve(ask, by=people[1]) is True
    assert session.check("pay", {}).approved_by == people
