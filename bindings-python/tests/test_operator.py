"""What an operator does: answers and suspensions across gates, watched rules, telemetry, and the example service."""

import asyncio
import json
import logging
import os
import subprocess
import sys
import time

import pytest

from cedargate import CedarGateError, Gate, Principal, StoreError
from support import LIMIT, ME, ROOT, SUPPORT, refund_of

ASKING = "Any agent may call refund with approval from role manager."
MANAGER = Principal("duty-manager", roles=["manager"])


def eventually(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def run(script, *args, **environment):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    command = [sys.executable, *(["-c", script] if isinstance(script, str) else [script]), *args]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True, timeout=600).stdout


def test_another_gate_lists_and_answers_asks(database):
    worker, desk = (Gate.from_rules(ASKING, SUPPORT, **database) for _ in range(2))
    first, second = (worker.session(chat, ME).check("refund", refund_of(900)) for chat in ("b", "a"))
    assert [(ask.id, ask.session, ask.args) for ask in desk.pending()] == [
        (first.id, "b", refund_of(900)),
        (second.id, "a", refund_of(900)),
    ]
    with pytest.raises(CedarGateError, match="has no role"):
        desk.approve(first.id, by="somebody")
    assert asyncio.run(desk.aapprove(first, by=MANAGER)) is True
    asyncio.run(desk.arefuse(second.id))
    assert asyncio.run(desk.apending()) == []
    assert [worker.session(chat, ME).check("refund", refund_of(900)).verdict for chat in "ba"] == ["allow", "ask"]


def test_a_wrapped_tool_waits_for_the_operator_and_runs_once(store):
    ran = []

    def refund(amount: int):
        ran.append(amount)

    gate = Gate.from_rules(ASKING, [refund], **store)
    gated = gate.wrap(refund, principal=ME, on_ask="wait")
    told = [gated(900), gated(900)]
    [ask] = gate.pending()
    assert all(ask.id in text for text in told)
    assert ran == []
    gate.approve(ask.id, by=MANAGER)
    gated(900)
    gated(900)
    assert ran == [900]


@pytest.mark.parametrize("mode", ["enforce", "monitor"])
@pytest.mark.parametrize("target", [{"agent": ME.id}, {"session": "chat"}, {}])
def test_a_suspended_tool_does_not_run(database, mode, target):
    ran = []

    def refund(amount: int):
        ran.append(amount)

    gated = Gate.from_rules(LIMIT, [refund], mode=mode, **database).wrap(refund, principal=ME, session="chat")
    desk = Gate.from_rules(LIMIT, [refund], **database)
    gated(1)
    asyncio.run(desk.asuspend(**target, by="on-call", reason="a loop"))
    assert "suspended" in gated(2)
    [found] = asyncio.run(desk.asuspensions())
    assert (found.agent, found.session, found.reason) == (target.get("agent"), target.get("session"), "a loop")
    assert (asyncio.run(desk.aresume(**target)), desk.resume(**target)) == (True, False)
    gated(3)
    assert ran == [1, 3]


def test_a_suspension_names_one_target():
    gate = Gate.from_rules(LIMIT, SUPPORT)
    with pytest.raises(CedarGateError, match="not both"):
        gate.suspend(agent="a", session="s")
    with pytest.raises(TypeError):
        gate.suspend(agent=ME)


@pytest.mark.parametrize("name", ["agent", "session"])
def test_a_missing_id_does_not_stand_for_everything(name):
    gate = Gate.from_rules(LIMIT, SUPPORT)
    gate.suspend()
    for order in (gate.suspend, gate.resume, lambda **target: asyncio.run(gate.aresume(**target))):
        with pytest.raises(TypeError, match="give an id"):
            order(**{name: None})
    [found] = gate.suspensions()
    assert gate.resume(agent=found.agent, session=found.session)


def test_watched_rules_follow_their_file_and_outlast_an_error(tmp_path, caplog):
    path = tmp_path / "rules.txt"
    path.write_text(LIMIT)
    session = Gate.from_rules(path, SUPPORT, watch=True).session("s", ME)
    path.write_text(LIMIT.replace("amount", "amout"))
    eventually(lambda: "the old rules stay" in caplog.text)
    assert (caplog.records[-1].levelno, "amout" in caplog.text) == (logging.ERROR, True)
    assert session.peek("refund", refund_of(500))
    path.write_text(LIMIT.replace("500", "100"))
    eventually(lambda: not session.peek("refund", refund_of(500)))
    with pytest.raises(CedarGateError, match="give their file"):
        Gate.from_rules(LIMIT, SUPPORT, watch=True)


FORKED = """
import os, pathlib, sys, time
from cedargate import Gate
from support import LIMIT, ME, SUPPORT, refund_of

path = pathlib.Path(sys.argv[1])
path.write_text(LIMIT)
session = Gate.from_rules(path, SUPPORT, watch=True).session("s", ME)
if os.fork() == 0:
    path.write_text(LIMIT.replace("500", "100"))
    os.utime(path, (0, 0))
    print(session.check("refund", refund_of(500)).verdict)
    path.write_text(LIMIT)
    deadline = time.monotonic() + 120
    while not session.peek("refund", refund_of(500)) and time.monotonic() < deadline:
        time.sleep(0.05)
    print(session.check("refund", refund_of(500)).verdict)
else:
    os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_forked_worker_watches_from_its_first_call(tmp_path):
    assert run(FORKED, tmp_path / "rules.txt").split() == ["deny", "allow"]


def test_a_lazy_gate_is_built_without_its_store(tmp_path):
    store = f"sqlite:{tmp_path}/data/s.db"
    with pytest.raises(StoreError):
        Gate.from_rules(LIMIT, SUPPORT, store=store)
    session = Gate.from_rules(LIMIT, SUPPORT, store=store, lazy=True).session("s", ME)
    assert session.check("refund", refund_of(1)).code == "error"
    (tmp_path / "data").mkdir()
    assert session.check("refund", refund_of(1))


# The global providers can be set once in a process.
TRACED = """
import asyncio, json, sys
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from cedargate import Gate
from support import LIMIT, ME, SUPPORT, refund_of

gate = Gate.from_rules(f"[small] {LIMIT}", SUPPORT, telemetry=True, store="sqlite:s.db", log="log.jsonl")
spans, counts, provider = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(spans))
trace.set_tracer_provider(provider)
metrics.set_meter_provider(MeterProvider([counts]))
with trace.get_tracer("host").start_as_current_span("request"):
    gate.session("private", ME).check("refund", refund_of(5, note="private"))
    asyncio.run(gate.session("private", ME).acheck("refund", refund_of(5)))
    gate.session("private", None).check("refund", refund_of(5))
print(json.dumps([
    [json.loads(span.to_json()) for span in spans.get_finished_spans()],
    json.loads(counts.get_metrics_data().to_json())["resource_metrics"][0]["scope_metrics"][0]["metrics"],
]))
"""


def test_telemetry_goes_to_the_hosts_sdk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = run(TRACED)
    (*decisions, request), counters = json.loads(printed)
    assert "private" not in printed
    assert [span["parent_id"] for span in decisions] == [request["context"]["span_id"]] * 3
    assert [span["status"]["status_code"] for span in decisions] == ["UNSET", "UNSET", "ERROR"]
    logged = json.loads((tmp_path / "log.jsonl").read_text().splitlines()[0])
    expected = {"gen_ai.tool.name": "billing.refund", "cedargate.verdict": "allow", "cedargate.rules": ["small"]}
    assert decisions[0]["attributes"].items() >= (expected | {"cedargate.draft": logged["draft"]}).items()
    sums = {counter["name"]: [point["value"] for point in counter["data"]["data_points"]] for counter in counters}
    assert sums == {"cedargate.decisions": [2, 1], "cedargate.rule.decisions": [2]}


def test_the_example_service():
    store = os.environ.get("CEDARGATE_TEST_POSTGRES") or pytest.skip("no PostgreSQL server was given")
    printed = run(ROOT / "examples/service/tour.py", CEDARGATE_STORE=store)
    assert "and 5 ran." in printed
    assert "South asks the other worker: Refunded 900" in printed
    assert printed.count("An operator has suspended this agent") == 2
    assert "{'forbidden': 15, 'needs_approval': 1, 'permitted': 8, 'suspended': 2}" in printed
    assert "Spans of the tool's body: 8" in printed
