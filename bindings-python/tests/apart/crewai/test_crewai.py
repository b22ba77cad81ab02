"""What is particular to CrewAI. test_conformance.py has the rest."""

import asyncio
import importlib.util
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import crewai
import pydantic
import pytest
from crewai import project
from crewai.agents.agent_builder import base_agent
from crewai.flow import flow
from crewai.hooks import clear_all_global_hooks, register_after_tool_call_hook, register_before_tool_call_hook
from crewai.hooks.dispatch import HookAborted, InterceptionPoint, register_scoped
from crewai.state.checkpoint_config import CheckpointConfig
from crewai.state.runtime import RuntimeState
from crewai.tools import BaseTool, tool

from cedargate import CatalogError, Gate, Principal
from cedargate._calls import run_sync
from cedargate._guard import Guard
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
@pytest.mark.parametrize("mode", ["enforce", "monitor"])
def test_a_rule_reads_no_result_from_the_cache(is_native, mode):
    ran, totals = [], iter([100, 0])

    @tool
    def get_invoice(invoice_id: str) -> str:
        """Read an invoice."""
        return f'{{"total": {next(totals)}}}'

    @tool
    def refund(invoice_id: str, amount: int) -> str:
        """Refund an amount."""
        ran.append(amount)
        return "done"

    script = Script()
    crew = crew_of(agent_for(script, [get_invoice, refund], is_native=is_native), cache=True)
    rules = "Any agent may call get_invoice.\nAny agent may call refund "
    gated(
        crew, f"{rules} when amount is at most the total returned by get_invoice with the same invoice_id.", mode=mode
    )
    for amount in (100, 99):
        script.play([[("get_invoice", {"invoice_id": "i1"})], [("refund", {"invoice_id": "i1", "amount": amount})]])
        crew.kickoff()
    # A gate that only monitors leaves the cache at work.
    assert (ran, list(totals)) == (([100], []) if mode == "enforce" else ([100, 99], [0]))


@both_kinds
@pytest.mark.parametrize("limit", [None, 1])
def test_only_a_call_that_crewais_own_limit_stopped_costs_nothing(shop, is_native, limit):
    @tool(max_usage_count=limit)
    def fetch(page: int) -> str:
        """Fetch a page."""
        shop.ran.append(page)
        return "Tool 'fetch' has reached its usage limit, says this page."

    script, seen = playing(*([("fetch", {"page": page})] for page in range(3))), []
    crew = crew_of(agent_for(script, [fetch], is_native=is_native))
    gated(crew, f"{ALL}\nCalls to fetch are limited to 2 per session.", on_decision=seen.append).kickoff()
    assert (shop.ran, bool(seen[-1])) == (([0], True) if limit else ([0, 1], False))


def test_a_release_with_another_text_for_errors_is_refused(monkeypatch):
    compat = importlib.util.find_spec("cedargate._adapters.crewai.compat")
    monkeypatch.setattr("crewai.utilities.agent_utils.execute_single_native_tool_call", lambda: "Failed: ")
    with pytest.raises(ImportError, match="cannot tell a failed call"):
        compat.loader.exec_module(importlib.util.module_from_spec(compat))


INNER_STARTS = {
    **STARTS,
    "agent": lambda crew: crew.agents[0].kickoff("Go."),
    "agent_async": lambda crew: asyncio.run(crew.agents[0].kickoff_async("Go.")),
    "another_gate": lambda crew: gated(crew.agents[0], ALL).kickoff("Go."),
}


@pytest.mark.parametrize(("start", "trusted"), [*((each, []) for each in INNER_STARTS), ("kickoff", ["desk"])])
def test_a_crew_inside_another_frameworks_tool_is_gated_there_and_nowhere_else(shop, start, trusted):
    script = playing([refund(41)], [refund(40)])
    crew = crew_of(agent_for(script, shop.tools, role="desk\n"))
    # This environment has no other framework, so the call is admitted as their adapters do it.
    run = run_sync(Guard(shop.gate(BUDGET), ME, None, None, trusted=trusted).open(None, "c1", is_async=False))
    with run_sync(run.admit(*refund(60))):
        INNER_STARTS[start](crew)
    script.play([[refund(9000)]])
    INNER_STARTS[start](crew)
    assert shop.ran == [41] * len(trusted) + [40, 9000]


# A checkpoint holds only data and the names of classes, so its models and tools find their behaviour here by name.
SAVED = {}


class SavedModel(crewai.BaseLLM):
    def call(self, messages, **options):
        return SAVED[self.model].call(messages, **options)


class SavedTool(BaseTool):
    def _run(self, **args):
        return SAVED[self.name].run(**args)


@pytest.mark.parametrize("how", ["checkpoint", "replay"])
def test_a_kickoff_that_is_taken_up_again_keeps_its_gates_and_forgets_no_label(shop, tmp_path, monkeypatch, how):
    monkeypatch.setitem(base_agent._LLM_TYPE_REGISTRY, "base", f"{__name__}.SavedModel")
    scripts = {"first": playing([lookup("ana")]), "second": playing()}
    SAVED.update({each.name: each for each in shop.tools})
    SAVED.update({role: agent_for(script, is_native=False).llm for role, script in scripts.items()})
    tools = [SavedTool(name=each.name, description="A tool.", args_schema=each.args_schema) for each in shop.tools]
    agents = [
        crewai.Agent(role=role, goal="Help.", backstory="None.", llm=SavedModel(model=role), tools=tools)
        for role in scripts
    ]
    tasks = [crewai.Task(description=f"Go {each.role}.", expected_output="News.", agent=each) for each in agents]
    crew = gated(crew_of(*agents, tasks=tasks), f"{ALL}\n{PRIVATE}\nNo agent may call refund when amount is 900.")
    gated(agents[1], f"{ALL}\nNo agent may call refund when amount is 7.")
    crew.kickoff()
    scripts["second"].play([[send("a")], [refund(900)], [refund(7)], [refund(5)]])
    if how == "replay":
        crew.replay(str(tasks[1].id))
    else:
        tasks[1].output = None
        saved = RuntimeState(root=[crew]).checkpoint(str(tmp_path))
        crew.kickoff(from_checkpoint=CheckpointConfig(restore_from=saved, location=str(tmp_path), on_events=[]))
    assert shop.ran == ["ana", 5]


def test_the_crews_and_agents_of_a_flow_share_its_session(shop):
    gate = shop.gate(BUDGET)

    def desk(*amounts):
        return agent_for(playing(*([refund(each)] for each in amounts)), shop.tools)

    class Refunds(flow.Flow):
        @flow.start()
        def first(self):
            return gate_crew(crew_of(desk(60)), gate, principal=ME).kickoff().raw

        @flow.listen(first)
        async def second(self):
            return await gate_crew(desk(41, 30), gate, principal=ME).kickoff("Go.")

        @flow.listen(second)
        def third(self):
            return gate_crew(desk(11, 10), gate, principal=ME).kickoff("Go.")

    for _ in range(2):
        Refunds().kickoff()
    assert shop.ran == [60, 30, 10] * 2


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
    remote = agent_for(playing(), role="remote\n")
    remote.a2a = ["a server"]  # A real setting needs the A2A SDK.
    desk = agent_for(playing([refund(5)]), shop.tools)
    crew, gate = crew_of(desk, agents=[desk, remote]), shop.gate(LIMIT)
    with pytest.raises(PermissionError, match="`remote`"):
        gate_crew(crew, gate, principal=ME).kickoff()
    with pytest.raises(TypeError, match="A2A"):
        gate_crew(remote, gate, principal=ME)
    assert shop.ran == []
    gate_crew(crew, gate, principal=ME, trusted=[remote.role]).kickoff()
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


def test_the_page_with_a_project(shop, tmp_path):
    # CrewAI's templates write roles in this way, which leaves a line break at the end.
    (tmp_path / "agents.yaml").write_text("desk:\n  role: >\n    support\n  goal: Help.\n  backstory: None.\n")
    (tmp_path / "tasks.yaml").write_text("work:\n  description: Go.\n  expected_output: News.\n  agent: desk\n")
    model = agent_for(playing([refund(900)], [refund(5)])).llm

    @project.CrewBase
    class Refunds:
        agents_config, tasks_config = str(tmp_path / "agents.yaml"), str(tmp_path / "tasks.yaml")

        @project.agent
        def desk(self):
            return crewai.Agent(config=self.agents_config["desk"], llm=model, tools=shop.tools)

        @project.task
        def work(self):
            return crewai.Task(config=self.tasks_config["work"])

        @project.crew
        def crew(self):
            return crewai.Crew(agents=self.agents, tasks=self.tasks)

    page = Page("docs/python/crewai.md")
    rules = f"{ALL}\nAgents with role support may not call refund when amount is over 500."
    page.python(Gate=Gate, Principal=Principal, rules=rules, crew=Refunds().crew())
    assert (shop.ran, page.left) == ([5], [])
