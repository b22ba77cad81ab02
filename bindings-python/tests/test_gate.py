import json
import logging
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import cedargate
from cedargate import CatalogError, CedarGateError, Gate, Principal, ProofError, RuleError, draft, prove
from support import LIMIT, ME, SUPPORT, python, refund_of, session_for


def test_a_decision_says_what_was_judged():
    session = session_for(LIMIT)
    args = refund_of(12.5)
    decision = session.check("refund", args)
    args["amount"] = 9000
    assert decision
    assert (decision.verdict, decision.code, decision.rules) == ("allow", "permitted", ["rule-1"])
    assert (decision.tool, decision.session, decision.principal) == ("billing.refund", "main", ME)
    assert decision.args == refund_of(12.5)
    assert decision.id != session.check("refund", args).id


def test_a_deny_and_an_ask_are_falsy():
    session = session_for(f"{LIMIT}\nCalls to refund need approval when amount is over 100.")
    deny, ask = session.check("refund", refund_of(501)), session.check("refund", refund_of(101))
    assert (deny.verdict, bool(deny), deny.allowed) == ("deny", False, False)
    assert (ask.verdict, bool(ask), ask.allowed) == ("ask", False, False)
    assert "500" in deny.reason


@pytest.mark.parametrize("nobody", [None, Principal("")])
def test_no_principal_is_a_deny(nobody):
    gate = Gate.from_rules("Any agent may call any tool.", SUPPORT)
    decision = gate.session("s", nobody).check("refund", refund_of(1))
    assert not decision
    assert "no principal" in decision.reason


def test_a_principal_is_a_value():
    principal = Principal("a", roles={"x"}, task="t", attributes={"team": "red"})
    assert pickle.loads(pickle.dumps(principal)) == eval(repr(principal)) == principal != Principal("a")
    assert len({principal, eval(repr(principal))}) == 1
    with pytest.raises(TypeError, match="list of names"):
        Principal("a", roles="support")
    with pytest.raises(TypeError, match="attribute `level` must be a str"):
        Principal("a", attributes={"level": 3})


def test_a_path_is_a_file_and_a_str_is_text(tmp_path):
    path = tmp_path / "rules.txt"
    path.write_bytes(f"{LIMIT}\r\n".encode("utf-8-sig"))
    assert session_for(path).check("refund", refund_of(500))
    with pytest.raises(RuleError):
        session_for(str(path))
    with pytest.raises(RuleError, match="cannot read"):
        session_for(tmp_path / "absent.txt")
    with pytest.raises(RuleError, match="not Unicode"):
        session_for("\ud800")


def test_an_error_has_diagnostics_and_survives_pickling():
    with pytest.raises(RuleError) as caught:
        session_for("\nAny agent may call refnud.")
    error = pickle.loads(pickle.dumps(caught.value))
    [diagnostic] = error.diagnostics
    assert isinstance(error, CedarGateError)
    assert (diagnostic.line, diagnostic.column) == (2, 20)
    assert "refnud" in diagnostic.message
    assert "refund" in diagnostic.help
    assert "^^^^^^" in str(error) == str(diagnostic)


def test_warnings_are_logged_and_kept(caplog):
    with caplog.at_level(logging.WARNING, "cedargate"):
        gate = Gate.from_rules("Any agent may call deploy.\nCalls to refund need approval.", SUPPORT)
    assert gate.findings
    assert caplog.messages == [str(finding) for finding in gate.findings]


@pytest.mark.parametrize("clock", [lambda: 1 / 0, lambda: "noon"])
def test_a_clock_that_fails_denies(clock):
    decision = session_for(LIMIT, clock=clock).check("refund", refund_of(1))
    assert (decision.code, "clock" in decision.reason) == ("error", True)


def test_a_draft_is_saved_proved_and_loaded(tmp_path):
    drafted = draft(LIMIT, SUPPORT)
    drafted.save(tmp_path)
    assert (tmp_path / "policies.cedar").read_text() == drafted.policies
    for proof in (prove(drafted), prove(tmp_path), prove(str(tmp_path))):
        assert proof.accepted
        assert ("table", "passed") in [(stage.name, stage.status) for stage in proof.stages]
    session = Gate.load(tmp_path, SUPPORT).session("s", ME)
    assert [session.check("refund", refund_of(amount)).allowed for amount in (500, 501)] == [True, False]


def test_a_draft_shows_each_reading_in_its_own_language():
    rules = draft(
        "Allow refunds.\n[tope] Nunca reembolses más de 500.\nGuarantee: No agent may call shell.", SUPPORT
    ).rules
    assert [(rule.id, rule.sentence, rule.reading) for rule in rules] == [
        ("rule-1", "Allow refunds.", "Any agent may call refund."),
        ("tope", "Nunca reembolses más de 500.", "Ningún agente puede llamar a refund cuando amount es mayor que 500."),
        ("rule-3", "Guarantee: No agent may call shell.", "Guarantee: No agent may call shell."),
    ]


def test_an_edited_draft_is_refused(tmp_path):
    draft(LIMIT, SUPPORT).save(tmp_path)
    policies = tmp_path / "policies.cedar"
    policies.write_text(policies.read_text().replace('decimal("500', 'decimal("900'))
    proof = prove(tmp_path)
    assert (bool(proof), proof.accepted, bool(proof.errors)) == (False, False, True)
    with pytest.raises(ProofError):
        Gate.load(tmp_path)
    with pytest.raises(ProofError, match="no draft"):
        prove(tmp_path / "absent")


def test_load_refuses_a_tool_that_changed(tmp_path):
    def refund(amount: str): ...

    draft(LIMIT, SUPPORT).save(tmp_path)
    with pytest.raises(CatalogError, match="changed at `amount`"):
        Gate.load(tmp_path, [refund])


def test_threads_share_a_session():
    session = session_for(LIMIT, clock=lambda: 0)
    amounts = range(300, 700)
    with ThreadPoolExecutor(16) as pool:
        decisions = list(pool.map(lambda amount: session.check("refund", refund_of(amount)), amounts))
    assert [(each.args["amount"], each.allowed) for each in decisions] == [(n, n <= 500) for n in amounts]


def test_other_threads_run_while_a_draft_is_proved():
    drafted = draft("\n".join(f"Agents with role r{n} may call refund." for n in range(50)), SUPPORT)
    proofs, interval = [], sys.getswitchinterval()
    prover = threading.Thread(target=lambda: proofs.append(prove(drafted)))
    # With no forced switches, this thread resumes early only if the prover lets go of the GIL.
    sys.setswitchinterval(1000)
    try:
        prover.start()
        was_running = not proofs
    finally:
        sys.setswitchinterval(interval)
    prover.join()
    assert was_running
    assert proofs[0].accepted


def test_a_small_thread_stack_is_enough():
    script = f"""
import threading, cedargate
def work():
    session = cedargate.Gate.from_rules({LIMIT!r}, {str(SUPPORT)!r}).session("s", cedargate.{ME!r})
    cycle = []
    cycle.append({{"again": cycle}})
    print(session.check("refund", {refund_of(1)!r}).code, session.check("refund", {{"note": cycle}}).code)
threading.stack_size(192 * 1024)
threading.Thread(target=work).start()
"""
    assert python("-c", script).stdout.split() == ["permitted", "invalid_arguments"]


def test_import_loads_no_framework_and_nothing_heavy():
    script = "import sys; before = set(sys.modules); import cedargate; print(*set(sys.modules) - before)"
    loaded = set(python("-c", script).stdout.split())
    assert "cedargate._native" in loaded
    assert loaded.isdisjoint({"langchain_core", "pydantic", "asyncio", "inspect", "logging", "decimal", "json"})


def test_the_command_runs_from_python(tmp_path):
    draft(LIMIT, SUPPORT).save(tmp_path)
    call = ["-m", "cedargate", "gate", tmp_path, "--agent", "a", "--role", "support", "--tool", "refund", "--args"]
    assert [python(*call, json.dumps(refund_of(amount))).returncode for amount in (500, 501)] == [0, 2]
    assert cedargate.__version__ in python("-m", "cedargate", "--version").stdout
