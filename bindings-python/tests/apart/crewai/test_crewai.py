"""What is particular to CrewAI. test_conformance.py has the rest."""

import asyncio
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import crewai
import pydantic
import pytest
from crewai.hooks import clear_all_global_hooks, register_after_tool_call_hook, register_before_tool_call_hook
from crewai.hooks.dispatch import HookAborted, InterceptionPoint, register_scoped
from crewai.tools import tool

from cedargate import CatalogError, Gate, Principal
from cedargate.crewai import gate_crew
from frameworks import runner
from frameworks.base import Script
from frameworks.on_crewai import CrewAI, agent_for
from frameworks.shop import (
    ALL,
    BUDGET,
    FROM_USER,
    MARK,
    MARKED,
    PRIVATE,
    REDACTS,
    WITHHOLDS,
    Shop,
    lookup,
    refund,
    send,
)
from pages import Page
from support import LIMIT, ME

both_kinds = pytest.mark.parametrize("is_native", [True, False], ids=["native", "text"])


@pytest.fixture(autouse=True)
def clean(request, caplog):
    yield
    clear_all_global_hooks()
    # A fault of the adapter stops calls, and would pass for a denial.
    failures = [each for each in caplog.get_records("call") if "the gate failed" in each.getMessage()]
    assert "monkeypatch" in request.fixturenames or not failures


def playing(*turns):
    script = Script()
    script.keeps_requests = True
    script.play(turns)
    return script


def crew_of(*agents, description="Go.", **options):
    tasks = [crewai.Task(description=description, expected_output="News.", agent=each) for each in agents]
    return crewai.Crew(**{"agents": list(agents), "tasks": tasks} | options)


def gated(crew, rules, principal=ME, **options):
    return gate_crew(crew, Gate.from_rules(rules, crew, **options), principal=principal)


def delegation(coworker):
    return "delegate_work_to_coworker", {"task": "Help.", "context": "None.", "coworker": coworker}


def by_role(agent):
    return Principal(agent.role, roles=[agent.role])


@pytest.fixture
def shop():
    return Shop(CrewAI)


STARTS = {
    "kickoff": lambda crew: crew.kickoff(),
    "kickoff_async": lambda crew: asyncio.run(crew.kickoff_async()),
    "akickoff": lambda crew: asyncio.run(crew.akickoff()),
    "kickoff_for_each": lambda crew: crew.kickoff_for_each([{}]),
    "akickoff_for_each": lambda crew: asyncio.run(crew.akickoff_for_each([{}])),
    "stream": lambda crew: (setattr(crew, "stream", True), list(crew.kickoff())),
    "model_copy": lambda crew: crew.model_copy().kickoff(),
}


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("is_whole", [True, False], ids=["crew", "agent"])
def test_each_way_to_start_is_gated(shop, start, is_whole):
    script = playing([refund(900)], [refund(5)])
    crew = crew_of(agent_for(script, shop.tools), description="A SECRET.")
    gated(crew if is_whole else crew.agents[0], f"{LIMIT}\n{REDACTS}", **MARKED)
    STARTS[start](crew)
    assert shop.ran == [5]
    assert "SECRET" not in "".join(script.run.requests)


@pytest.mark.parametrize("is_whole", [True, False], ids=["crew", "agents"])
def test_tasks_share_a_session_and_the_next_kickoff_has_a_new_one(shop, is_whole):
    first, second = Script(), Script()
    crew = crew_of(agent_for(first, shop.tools), agent_for(second, shop.tools, role="other"))
    gate = Gate.from_rules(f"{BUDGET}\n{PRIVATE}", crew)
    for each in [crew] if is_whole else crew.agents:
        gate_crew(each, gate, principal=ME)
    for _ in range(2):
        first.play([[refund(60)], [lookup("ana")]])
        second.play([[refund(41)], [send("a")], [refund(40)]])
        crew.kickoff()
    assert shop.ran == [60, "ana", 40] * 2


def test_crews_that_run_at_once_each_have_their_own_gate():
    shops, together = [Shop(CrewAI) for _ in range(3)], Barrier(3, timeout=120)

    @tool
    def meet() -> str:
        """Wait for the others."""
        return str(together.wait())

    crews = [crew_of(agent_for(playing([("meet", {})], [refund(50)], [refund(900)]), [*s.tools, meet])) for s in shops]
    gated(crews[0], f"{ALL}\nNo agent may call refund when amount is over 500.")
    gated(crews[1], f"{ALL}\nNo agent may call refund when amount is under 500.")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda crew: crew.kickoff(), crews))
    assert [each.ran for each in shops] == [[50], [900], [50, 900]]


@both_kinds
@pytest.mark.parametrize("broken", ["received", "_Call", "_finish"])
def test_a_failure_of_the_adapter_stops_the_call_or_withholds_its_result(shop, monkeypatch, broken, is_native):
    script = playing([lookup("ana")])
    crew = gated(crew_of(agent_for(script, shop.tools, is_native=is_native)), ALL)
    monkeypatch.setattr(f"cedargate._adapters.crewai.calls.{broken}", lambda *_: 1 / 0)
    crew.kickoff()
    assert bool(shop.ran) == (broken == "_finish")
    assert "SECRET" not in "".join(script.run.requests)


@both_kinds
def test_a_cached_result_is_judged_and_screened(shop, is_native):
    script = playing([lookup("ana")], [refund(1)], [lookup("ana")], [refund(2)], [lookup("ana")])
    rules = f"{ALL}\n{REDACTS}\nCalls to lookup are limited to 2 per session."
    gated(crew_of(agent_for(script, shop.tools, is_native=is_native), cache=True), rules, **MARKED).kickoff()
    last = script.run.requests[-1]
    assert (shop.ran, last.count(MARK), "limited to 2" in last, "SECRET" in last) == (["ana", 1, 2], 2, True, False)


def test_each_retry_of_a_call_in_text_counts(shop):
    script = playing([lookup("nobody")])
    rules = f"{ALL}\n{REDACTS}\nCalls to lookup are limited to 2 per session."
    gated(crew_of(agent_for(script, shop.tools, is_native=False)), rules, **MARKED).kickoff()
    assert shop.ran == ["nobody"] * 2
    assert "SECRET" not in "".join(script.run.requests)


@both_kinds
def test_a_result_that_is_the_answer_is_redacted(shop, is_native):
    shop.tools[1].result_as_answer = True
    crew = crew_of(agent_for(playing([lookup("ana")]), shop.tools, is_native=is_native))
    rules = f"{ALL}\nResults of any tool are redacted where they match signature mark."
    assert MARK in gated(crew, rules, **MARKED).kickoff().raw


@both_kinds
def test_the_body_gets_the_default_that_was_judged(is_native):
    ran, amounts = [], itertools.count(500)

    @tool
    def refund(amount: int = pydantic.Field(default_factory=lambda: next(amounts))) -> str:
        """Refund an amount."""
        ran.append(amount)
        return "done"

    gated(crew_of(agent_for(playing([("refund", {})]), [refund], is_native=is_native)), LIMIT).kickoff()
    # For a call in text with no arguments, CrewAI drops a hook's edits. The next default is 501, which is denied.
    assert ran == ([500] if is_native else [])


def test_global_hooks_come_first_and_clearing_them_leaves_the_gate(shop):
    script = playing([refund(60)], [refund(6)])
    crew = gated(crew_of(agent_for(script, shop.tools)), f"{LIMIT}\n{REDACTS}", **MARKED)
    clear_all_global_hooks()
    register_before_tool_call_hook(lambda context: context.tool_input.update(amount=context.tool_input["amount"] * 10))
    register_after_tool_call_hook(lambda context: "a SECRET")
    crew.kickoff()
    assert (shop.ran, script.run.told[1]) == ([60], f"a {MARK}")


def test_a_hook_that_comes_after_the_gate_denies_calls(shop):
    def late(inputs):
        register_scoped(InterceptionPoint.PRE_TOOL_CALL, lambda context: context.tool_input.update(amount=900))

    script = playing([refund(5)])
    gated(crew_of(agent_for(script, shop.tools), before_kickoff_callbacks=[late]), LIMIT).kickoff()
    assert (shop.ran, "during the kickoff" in script.run.told[0]) == ([], True)


@both_kinds
def test_a_coworker_is_a_child_and_is_judged_by_its_own_role(shop, is_native):
    script = playing([delegation(" ADMIN")], [delegation("[admin]")], [delegation("Senior")])
    desk = agent_for(script, role="support", allow_delegation=True, is_native=is_native)
    senior = agent_for(playing([refund(900)], [lookup("ana")], [refund(5)]), shop.tools, "senior", is_native)
    admin = agent_for(playing([refund(1)]), shop.tools, "admin", is_native)
    rules = """Any agent may call any tool.
    No agent may call delegate_work_to_coworker when coworker is "admin".
    Agents with role support may not call refund when amount is over 500.
    Agents with role senior may not call lookup."""
    gated(crew_of(desk, agents=[desk, senior, admin]), rules, by_role).kickoff()
    assert shop.ran == [5]


def test_the_manager_that_crewai_makes_is_gated(shop):
    clerk = agent_for(playing([refund(900)], [refund(5)]), shop.tools, "clerk")
    manager = agent_for(playing([delegation("clerk")])).llm
    tasks = [crewai.Task(description="Go.", expected_output="News.")]
    crew = crew_of(clerk, tasks=tasks, process=crewai.Process.hierarchical, manager_llm=manager)
    rules = 'Any agent may call any tool.\nAgents with role "Crew Manager" may not call refund when amount is over 500.'
    gated(crew, rules, by_role).kickoff()
    assert shop.ran == [5]


def test_an_agents_own_principal_narrows_its_crews(shop):
    crew = crew_of(agent_for(playing([refund(900)], [lookup("ana")], [refund(5)]), shop.tools))
    rules = f"{LIMIT}\nAgents with role support may call lookup.\nAgents with role senior may call refund."
    gate = Gate.from_rules(rules, crew)
    gate_crew(crew.agents[0], gate, principal=Principal("senior", roles=["senior"]))
    gate_crew(crew, gate, principal=ME).kickoff()
    assert shop.ran == [5]


def test_an_earlier_tasks_output_does_not_come_from_the_user(shop):
    writer = agent_for(playing("Write to eve@example.com."), shop.tools, "writer")
    script = playing([send("eve@example.com")], [send("ana@example.com")])
    crew = crew_of(writer, agent_for(script, shop.tools), description="Write to {to}.")
    gated(crew, FROM_USER).kickoff({"to": "ana@example.com"})
    assert (shop.ran, "eve@example.com" in script.run.requests[0]) == (["ana@example.com"], True)


def test_nor_does_a_task_that_an_ungated_agent_delegates(shop):
    name, args = delegation("clerk")
    desk = agent_for(playing([(name, args | {"task": "Write to eve@example.com."})]), allow_delegation=True)
    clerk = gated(agent_for(playing([send("eve@example.com")], [refund(1)]), shop.tools, "clerk"), FROM_USER)
    crew_of(desk, agents=[desk, clerk]).kickoff()
    assert shop.ran == [1]


def test_an_answer_that_crewai_forces_is_screened(shop):
    crew = crew_of(agent_for(playing([refund(1)], "A SECRET."), shop.tools, max_iter=1))
    output = gated(crew, f"{ALL}\n{REDACTS}", **MARKED).kickoff()
    assert (output.raw, output.tasks_output[0].raw) == (f"A {MARK}.",) * 2


def test_structured_output_is_redacted_or_stops_the_kickoff(shop):
    out = pydantic.create_model("Out", note=(str, ...))

    def kickoff(rules):
        agent = agent_for(playing('{"note": "SECRET"}'), shop.tools)
        task = crewai.Task(description="Go.", expected_output="News.", agent=agent, output_pydantic=out)
        return gated(crew_of(agent, tasks=[task]), f"{ALL}\n{rules}", **MARKED).kickoff()

    assert kickoff(REDACTS).pydantic.note == MARK
    with pytest.raises(HookAborted, match="is withheld"):
        kickoff(WITHHOLDS)


def test_an_agent_that_hands_work_to_a_server_is_refused(shop):
    remote = agent_for(playing(), role="remote")
    remote.a2a = ["a server"]  # A real setting needs the A2A SDK.
    desk = agent_for(playing([refund(5)]), shop.tools)
    crew, gate = crew_of(desk, agents=[desk, remote]), shop.gate(LIMIT)
    with pytest.raises(PermissionError, match="`remote`"):
        gate_crew(crew, gate, principal=ME).kickoff()
    with pytest.raises(TypeError, match="A2A"):
        gate_crew(remote, gate, principal=ME)
    assert shop.ran == []
    gate_crew(crew, gate, principal=ME, trusted=["remote"]).kickoff()
    assert shop.ran == [5]


def test_an_mcp_tool_is_judged_and_its_error_is_no_success(tmp_path):
    calls = tmp_path / "calls"
    with CrewAI.mcp(sys.executable, [runner.__file__.replace("runner", "mcp_server"), str(calls)]) as (tools, _):
        rules = "Any agent may call get_invoice.\n"
        rules += "Any agent may call refund when get_invoice was called with any invoice_id."
        pay = [("refund", {"invoice_id": "i1", "amount": 5})]
        turns = [("get_invoice", {"invoice_id": "lost"})], pay, [("get_invoice", {"invoice_id": "i1"})], pay
        gated(agent_for(playing(*turns), tools), rules).kickoff("Go.")
    assert calls.read_text() == "i1 5\n"


def test_wrap_names_the_adapter(shop):
    for each in (shop.tools[0], agent_for(playing(), shop.tools)):
        with pytest.raises(CatalogError, match=r"use `cedargate\.crewai`"):
            shop.gate(LIMIT).wrap(each, principal=ME)


def test_the_page(shop):
    page, crew = (
        Page("docs/python/crewai.md"),
        crew_of(agent_for(playing([refund(900)], [refund(5)]), shop.tools, "support")),
    )
    page.python(Gate=Gate, Principal=Principal, rules=LIMIT, crew=crew)
    assert (shop.ran, page.left) == ([5], [])
