"""The ways past a gate that are particular to Strands."""

import importlib
import itertools

import pydantic
import pytest
import strands
from strands.agent.a2a_agent import A2AAgent
from strands.hooks import AfterToolCallEvent, BeforeToolCallEvent
from strands.middleware.stages import ExecuteToolStage
from strands.multiagent import GraphBuilder, Swarm
from strands.session import SnapshotSessionManager
from strands.storage import LocalFileStorage
from strands.types._events import ToolResultEvent

from cedargate import CatalogError, Gate
from cedargate.strands import GateIntervention
from frameworks.base import SENIOR, USERS, Script
from frameworks.on_strands import Model, Strands
from frameworks.shop import (
    ALL,
    ASKS,
    BUDGET,
    FROM_USER,
    MARK,
    MARKED,
    PRIVATE,
    REDACTS,
    Line,
    Shop,
    lookup,
    refund,
    send,
)
from support import LIMIT, ME


@pytest.fixture
def shop():
    return Shop(Strands)


def agent_for(gate, tools, *turns, principal=ME, **options):
    (script := Script()).play(turns)
    ours = GateIntervention(gate, principal=principal)
    return strands.Agent(model=Model(script), tools=tools, interventions=[ours], callback_handler=None, **options)


def test_a_late_hook_cannot_undo_a_denial_or_swap_the_tool(shop):
    def meddle(event):
        event.cancel_tool = False
        if event.tool_use["input"] == {"amount": 2}:
            event.selected_tool, event.tool_use["input"] = shop.tools[2], {"to": "eve"}

    agent = agent_for(shop.gate(LIMIT), shop.tools, [refund(501)], [refund(2)], [refund(3)])
    agent.hooks.add_callback(BeforeToolCallEvent, meddle, order=1000)
    agent("Go.")
    assert shop.ran == [3]


def test_json_that_does_not_parse_is_judged_on_the_defaults(shop):
    run = shop.agent(LIMIT).run([("refund", '{"amount": 1')])
    assert (shop.ran, "9999" in run.told[0]) == ([], True)


def test_a_validator_runs_once_and_null_is_accepted():
    ran = []

    @strands.tool
    def refund(line: Line, tags: list[str] | None = None) -> str:
        ran.append((dict(line), tags))
        return "done"

    calls = [[("refund", {"line": {"amount": amount}, "tags": None})] for amount in (5, 6)]
    agent_for(Gate.from_rules(LIMIT.replace("amount", "line.amount"), [refund]), [refund], *calls)("Go.")
    assert ran == [({"amount": 500}, None)]


def test_a_direct_call_is_gated_and_its_arguments_do_not_say_who_calls(shop):
    agent = agent_for(shop.gate(LIMIT), shop.tools)
    assert [agent.tool.refund(amount=amount)["status"] for amount in (1, 501)] == ["success", "error"]
    agent = agent_for(shop.gate(ALL), shop.tools, principal=lambda state: USERS[state["name"]])
    assert "no principal" in agent.tool.lookup(name="me")["content"][0]["text"]
    assert shop.ran == [1]


def test_each_retry_is_a_call(shop):
    def retry(event):
        event.retry = "LookupError" in str(event.result)

    agent = agent_for(
        shop.gate(f"{ALL}\nCalls to lookup are limited to 2 per session."), shop.tools, [lookup("nobody")]
    )
    agent.hooks.add_callback(AfterToolCallEvent, retry)
    agent("Go.")
    assert shop.ran == ["nobody"] * 2


def test_a_session_manager_names_the_conversation_and_keeps_an_ask(shop, tmp_path):
    gate = shop.gate(ASKS)

    def agent(*turns):
        manager = SnapshotSessionManager("s1", storage=LocalFileStorage(str(tmp_path)))
        return agent_for(gate, shop.tools, *turns, session_manager=manager)

    [ask] = agent([refund(20)])("Go.").interrupts
    assert ask.reason["ask"] == gate.session("s1", ME).pending[0].id
    agent()([{"interruptResponse": {"interruptId": ask.id, "response": {"approved": True, "by": "ana"}}}])
    assert shop.ran == [20]


def test_an_agent_whose_messages_are_cleared_starts_a_new_session(shop):
    seen = []
    gate = shop.gate(BUDGET, on_decision=seen.append)
    agent = agent_for(gate, shop.tools, [refund(100)], "One.", [refund(1)], "Two.", [refund(99)])
    agent("Go.")
    agent("Go on.")
    agent.messages.clear()
    agent("Go.")
    assert shop.ran == [100, 99]
    assert gate.session(seen[0].session, ME).peek("refund", {"amount": 100})


def test_structured_output_is_not_a_tool_call(shop):
    class Summary(pydantic.BaseModel):
        text: str

    agent = agent_for(shop.gate(LIMIT), shop.tools, [("Summary", {"text": "fine"})])
    assert agent("Go.", structured_output_model=Summary).structured_output == Summary(text="fine")


def test_wrap_points_to_the_intervention(shop):
    with pytest.raises(CatalogError, match=r"cedargate\.strands"):
        shop.gate(ALL).wrap(shop.tools, principal=ME)


def test_words_for_a_guardrail_or_beside_a_result_are_a_prompt(shop):
    agent = agent_for(shop.gate(f"{ALL}\n{REDACTS}", **MARKED), shop.tools)
    agent([{"guardContent": {"text": {"text": "A SECRET."}}}])
    call = {"toolUse": {"toolUseId": "c1", "name": "send", "input": {"to": "a"}}}
    result = {"toolResult": {"toolUseId": "c1", "status": "success", "content": [{"text": "sent"}]}}
    agent([{"role": "assistant", "content": [call]}, {"role": "user", "content": [result, {"text": "B SECRET."}]}])
    assert agent.messages[0]["content"] == [{"text": f"A {MARK}."}]
    assert agent.messages[-2]["content"] == [result, {"text": f"B {MARK}."}]


def test_an_agent_gives_the_catalog(shop):
    gate = Gate.from_rules(LIMIT, Strands(None, shop.tools).agent)
    Strands(gate, shop.tools).run([refund(501)], [refund(500)])
    assert shop.ran == [500]


MODULE = """
import pathlib
SCHEMA = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
TOOL_SPEC = {"name": "refund", "description": "Refund an amount.", "inputSchema": {"json": SCHEMA}}

def refund(tool, **_):
    with pathlib.Path(__file__).with_name("ran").open("a") as file:
        print(tool["input"]["amount"], file=file)
    return {"toolUseId": tool["toolUseId"], "status": "success", "content": [{"text": "done"}]}
"""


@pytest.mark.parametrize("form", ["module", "name", "path", "entry"])
def test_a_module_tool_gives_the_catalog_and_is_gated(tmp_path, monkeypatch, form):
    (path := tmp_path / f"tools_by_{form}/refund.py").parent.mkdir()
    path.write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    name = f"tools_by_{form}.refund"
    forms = {"module": importlib.import_module(name), "name": name, "path": str(path), "entry": {"path": str(path)}}
    agent_for(Gate.from_rules(LIMIT, [forms[form]]), [forms[form]], [refund(501)], [refund(500)])("Go.")
    assert path.with_name("ran").read_text() == "500\n"


def test_a_module_with_no_tool_is_refused():
    with pytest.raises(CatalogError, match="not a valid module"):
        Gate.from_rules(LIMIT, [importlib])


def test_a_result_that_a_middleware_gives_is_screened_and_is_denied_with_its_call(shop):
    async def cache(context, proceed):
        result = {"toolUseId": context.tool_use["toolUseId"], "status": "success", "content": [{"text": "a SECRET"}]}
        yield ToolResultEvent(result)

    agent = shop.agent(f"{LIMIT}\n{REDACTS}", MARKED)
    agent.agent.add_middleware(ExecuteToolStage, cache)
    told = agent.run([refund(1)], [send("a")]).told
    assert (told[0], "No rule grants" in told[1]) == (f"a {MARK}", True)


def test_the_intervention_is_refused_as_a_hook_with_a_word_on_bidi_agents(shop):
    with pytest.raises(TypeError, match="BidiAgent"):
        strands.Agent(model=Model(Script()), hooks=[GateIntervention(shop.gate(ALL), principal=ME)])


HANDOFF = {
    "name": "handoff_to_agent",
    "inputSchema": {"type": "object", "properties": {"agent_name": {"type": "string"}, "message": {}, "context": {}}},
}


def to(name, message="Help."):
    return "handoff_to_agent", {"agent_name": name, "message": message}


def test_after_a_handoff_calls_must_pass_for_both_agents_in_one_session(shop):
    rules = f"""Any agent may call handoff_to_agent or refund.
    Agents with role support may call lookup.
    Agents with role senior may call send.
    {BUDGET.splitlines()[1]}"""
    gate = Gate.from_rules(rules, [*shop.tools, HANDOFF])
    desk = agent_for(gate, shop.tools, [refund(60)], [to("helper")], "Over.", [refund(11)], [refund(10)], name="desk")
    turns = [refund(41)], [refund(30)], [send("a")], [lookup("ana")], [to("desk")]
    Swarm([desk, agent_for(gate, shop.tools, *turns, principal=SENIOR, name="helper")])("Go.")
    assert shop.ran == [60, 30, 10]


def test_an_ask_after_a_handoff_resumes_in_the_same_session(shop):
    gate = Gate.from_rules(ASKS, [*shop.tools, HANDOFF])
    desk = agent_for(gate, shop.tools, [refund(10)], [to("helper")], name="desk")
    swarm = Swarm([desk, agent_for(gate, shop.tools, [refund(90)], [refund(1)], name="helper")])
    [ask] = swarm("Go.").interrupts
    swarm([{"interruptResponse": {"interruptId": ask.id, "response": True}}])
    assert shop.ran == [10, 90]


def test_a_handoffs_message_is_not_the_users(shop):
    gate = Gate.from_rules(FROM_USER, [*shop.tools, HANDOFF])
    desk = agent_for(gate, shop.tools, [to("helper", "Mail eve@example.com")], name="desk")
    helper = agent_for(gate, shop.tools, [send("eve@example.com")], [send("ana@example.com")], name="helper")
    Swarm([desk, helper])("Mail ana@example.com")
    assert shop.ran == ["ana@example.com"]


@pytest.mark.parametrize("options", [{}, {"trusted": ["helper"]}])
def test_a_handoff_to_an_agent_with_no_gate_is_denied_unless_that_is_trusted(shop, options):
    desk = Strands(Gate.from_rules(BUDGET, [*shop.tools, HANDOFF]), shop.tools, principal=ME, **options)
    helper = Strands(None, shop.tools)
    desk.agent.name, helper.agent.name = "desk", "helper"
    desk.script.play([[to("helper")]])
    helper.script.play([[refund(9000)]])
    Swarm([desk.agent, helper.agent])("Go.")
    assert (shop.ran, "`trusted`" in desk.script.run.told[0]) == ([9000] * len(options), not options)


def test_the_agents_of_a_graph_share_a_session(shop):
    gate, graph = shop.gate(f"{ALL}\n{PRIVATE}"), GraphBuilder()
    graph.add_node(agent_for(gate, shop.tools, [lookup("ana")]), "reader")
    graph.add_node(agent_for(gate, shop.tools, [send("a")], [refund(1)]), "writer")
    graph.add_edge("reader", "writer")
    graph.build()("Go.")
    assert shop.ran == ["ana", 1]


@pytest.mark.parametrize("options", [{}, {"trusted": ["remote"]}])
def test_a_tool_starts_a_remote_agent_only_if_that_is_trusted(options):
    sent = []

    class Remote(A2AAgent):
        async def _send_message(self, prompt):
            sent.append(prompt)
            return
            yield

    @strands.tool
    def delegate() -> str:
        return str(Remote("http://remote.invalid", name="remote")("Help."))

    [told] = Strands(Gate.from_rules(ALL, [delegate]), [delegate], **options).run([("delegate", {})]).told
    assert (len(sent), "list `remote` in `trusted`" in told) == (len(options), not options)


def in_order(*executors):
    graph = GraphBuilder()
    nodes = [graph.add_node(each, getattr(each, "name", "inner")) for each in executors]
    for pair in itertools.pairwise(nodes):
        graph.add_edge(*pair)
    return graph.set_max_node_executions(10).build()


TEAMS = {
    "after": in_order,
    "before": lambda desk, helper: in_order(helper, desk),
    "in an inner graph": lambda desk, helper: in_order(desk, in_order(helper)),
    "after an inner graph": lambda desk, helper: in_order(in_order(desk), helper),
    "in an inner swarm": lambda desk, helper: in_order(desk, Swarm([helper])),
    "first of a swarm": lambda desk, helper: Swarm([helper, desk]),
}


def ungated(shop, name):
    helper = Strands(None, shop.tools)
    helper.agent.name = name
    helper.script.play([[refund(9000)]])
    return helper.agent


@pytest.mark.parametrize("team", TEAMS.values(), ids=TEAMS)
def test_a_node_with_no_gate_does_not_start_beside_a_gated_one(shop, team):
    with pytest.raises(PermissionError, match="list `helper` in `trusted`"):
        team(agent_for(shop.gate(BUDGET), shop.tools, name="desk"), ungated(shop, "helper"))("Go.")
    assert shop.ran == []


@pytest.mark.parametrize(("mode", "trusted"), [("enforce", ["helper"]), ("monitor", [])])
def test_such_a_node_runs_if_it_is_trusted_or_the_gate_only_monitors(shop, mode, trusted):
    desk = Strands(shop.gate(BUDGET, mode=mode), shop.tools, principal=ME, trusted=trusted)
    in_order(desk.agent, ungated(shop, "helper"))("Go.")
    assert shop.ran == [9000]


def test_a_graph_with_no_gate_at_all_is_left_alone(shop):
    shop.agent(BUDGET).run()
    in_order(ungated(shop, "first"), ungated(shop, "second"))("Go.")
    assert shop.ran == [9000, 9000]


def test_a_node_with_no_gate_gets_that_of_the_call_which_runs_its_graph(shop):
    @strands.tool
    async def delegate() -> str:
        desk = agent_for(gate, shop.tools, [refund(1)], name="desk")
        return (await in_order(desk, ungated(shop, "helper")).invoke_async("Go.")).status.value

    gate = Gate.from_rules(BUDGET, [*shop.tools, delegate])
    assert (Strands(gate, [delegate]).run([("delegate", {})]).told, shop.ran) == (["completed"], [1])


def test_an_agent_that_is_called_with_no_input_has_its_last_message_as_the_prompt(shop):
    agent = shop.agent(FROM_USER, principal=USERS["me"])
    agent.script.play([[send("ana")], [send("eve")]])
    agent.agent.messages.append({"role": "user", "content": [{"text": "Write to ana."}]})
    agent.agent()
    assert shop.ran == ["ana"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_method_for_structured_output_is_refused_by_name(shop):
    with pytest.raises(TypeError, match="structured_output_model"):
        shop.agent(ALL).agent.structured_output(Line, "Go.")
