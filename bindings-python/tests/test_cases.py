"""The corpus in tests/cases, which every language runs."""

import contextlib
import json
from datetime import datetime
from decimal import Decimal

import pytest

from cedargate import CedarGateError, Gate, Principal
from support import ROOT, catalog_named, needs_solver

STEP_KEYS = {"session", "as", "at", "prompt", "call", "args", "expect", "rules", "result", "failed", "then", "labels"}
STEP_KEYS |= {"withheld", "content_has", "content_lacks", "by", "approval_holds", "trial"}
START = datetime.fromisoformat("2027-01-04T10:00:00+00:00").timestamp()
# A verdict stands for the codes that a valid call can get.
CODES = {"allow": ["permitted"], "ask": ["needs_approval"], "deny": ["forbidden", "no_grant"]}

CASES = [
    pytest.param(case, id=f"{path.stem}: {case['name']}", marks=[needs_solver] * path.stem.startswith("guarantees"))
    for path in sorted((ROOT / "tests/cases").glob("*.json"))
    for case in json.loads(path.read_text(encoding="utf-8"), parse_float=Decimal)
]


def test_the_corpus_is_found():
    assert len(CASES) > 30


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    run(case, {"store": "memory"})


@pytest.mark.parametrize("case", [case for case in CASES if case.id.startswith("sessions")])
def test_session_case(case, database):
    run(case, database)


def run(case, options):
    rules, tools = "\n".join(case["rules"]), catalog_named(case["catalog"])
    if refused := case.get("refused"):
        with pytest.raises(CedarGateError) as caught:
            Gate.from_rules(rules, tools, **options)
        assert refused["mentions"] in str(caught.value)
        assert "line" not in refused or refused["line"] in [each.line for each in caught.value.diagnostics]
        return
    now = START
    gate = Gate.from_rules(rules, tools, clock=lambda: now, **options)
    for step in case["steps"]:
        assert step.keys() <= STEP_KEYS, "this runner does not know the step"
        now = moment(step["at"]) if "at" in step else now
        principal = Principal(**step.get("as", case.get("as")))
        session = gate.session(f"{step.get('session', 'main')} of {principal!r}", principal)
        play(session, step)


def moment(at):
    return datetime.fromisoformat(at.replace("Z", "+00:00")).timestamp() if isinstance(at, str) else START + float(at)


def play(session, step):
    recorded = session.record_prompt(step["prompt"]) if "prompt" in step else None
    if "call" in step:
        decision = session.check(step["call"], step["args"])
        assert decision.code in CODES.get(step["expect"], [step["expect"]]), (step, decision)
        assert decision.rules == step.get("rules", decision.rules), (step, decision)
        assert decision.trial == step.get("trial", decision.trial), (step, decision.trial)
        if "by" in step:
            for person in step["by"]:
                with contextlib.suppress(CedarGateError):
                    session.approve(decision, by=person if isinstance(person, str) else Principal(**person))
            decision = session.check(step["call"], step["args"])
            assert decision.allowed == step["approval_holds"], (step, decision)
        if "result" in step:
            recorded = session.record(decision, step["result"], failed=step.get("failed", False))
        # The people of `by` have given the approval already.
        if "then" in step and not (step["then"] == "approve" and "by" in step):
            getattr(session, step["then"])(decision)
    assert "withheld" not in step or recorded.withheld == step["withheld"], step
    assert all(text in str(recorded.content) for text in listed(step.get("content_has", []))), step
    assert not any(text in str(recorded.content) for text in listed(step.get("content_lacks", []))), step
    assert "labels" not in step or session.labels == step["labels"], step


def listed(texts):
    return [texts] if isinstance(texts, str) else texts
