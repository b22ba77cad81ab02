"""Checks that give a reason, and read earlier results."""

import asyncio

import pytest

from cedargate import Check, CheckOutcome, EarlierResult, RuleError
from support import refund_of, session_for

RULES = "Any agent may call get_invoice. Any agent may call refund when the call passes check paid."
READS = ["get_invoice with the same invoice_id"]


def is_paid(call):
    invoice = call.results["get_invoice"]
    return CheckOutcome(
        invoice == EarlierResult(status="fresh", value={"state": "paid"}), f"{invoice.status} {invoice.value}"
    )


def look_up(session, state):
    session.record(session.check("get_invoice", {"invoice_id": "i1"}), {"state": state})


def test_a_check_reads_the_latest_result_and_gives_its_reason(tmp_path):
    session = session_for(RULES, checks={"paid": Check(is_paid, reads=READS)}, store=f"sqlite:{tmp_path}/s.db")
    assert 'said no: "none None"' in session.check("refund", refund_of(1)).reason
    look_up(session, "open")
    assert "fresh {'state': 'open'}" in session.check("refund", refund_of(1)).reason
    look_up(session, "paid")
    assert session.check("refund", refund_of(1))
    assert 'said no: "stale None"' in session.check("refund", refund_of(1)).reason


def test_an_async_check_is_asked_again_when_its_result_changes_meanwhile():
    async def main():
        asked, changed = asyncio.Event(), asyncio.Event()

        async def slow(call):
            asked.set()
            await changed.wait()
            return is_paid(call)

        session = session_for(RULES, checks={"paid": Check(slow, reads=READS)})
        look_up(session, "paid")
        deciding = asyncio.create_task(session.acheck("refund", refund_of(1)))
        await asked.wait()
        look_up(session, "refunded")
        changed.set()
        return await deciding

    decision = asyncio.run(main())
    assert not decision
    assert "refunded" in decision.reason


@pytest.mark.parametrize(
    ("said", "told"),
    [
        (True, "Granted"),
        (CheckOutcome(True, "fine"), "Granted"),
        (False, "said no. "),
        (CheckOutcome(False), "said no. "),
        (CheckOutcome(False, "a\nb \ud800"), 'said no: "a b ?"'),
        (CheckOutcome("yes"), "gave no answer"),
        (CheckOutcome(True, 5), "gave no answer"),
        ((False, "why"), "gave no answer"),
    ],
)
def test_only_a_bool_or_an_outcome_is_an_answer(said, told):
    decision = session_for(RULES, checks={"paid": lambda _: said}).check("refund", refund_of(1))
    assert told in decision.reason
    assert decision.allowed == (told == "Granted")


def test_what_a_check_reads_must_be_a_tool():
    with pytest.raises(RuleError, match="the catalog has no tool `get_invoce`"):
        session_for(RULES, checks={"paid": Check(is_paid, reads=["get_invoce"])})
    with pytest.raises(TypeError, match="names of tools"):
        Check(is_paid, reads=[look_up])
