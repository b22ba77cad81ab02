"""What LangChain and LangGraph need beyond the conformance suite, where state and approvals are involved."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

from cedargate import Gate, Principal
from cedargate.langchain import GateMiddleware
from frameworks.base import Script
from frameworks.on_langchain import LangChain, LangGraph, Model
from frameworks.shop import ALL, ASKS, BUDGET, MARK, MARKED, REDACTS, Shop, lookup, refund, send
from support import ME
from test_langchain import PROMPT, Edit

THREAD = {"configurable": {"thread_id": "t1"}}


@pytest.fixture
def shop():
    return Shop(LangChain)


def agent_for(tools, middleware, *turns):
    (script := Script()).play(turns)
    return create_agent(Model(script=script), tools, middleware=middleware, checkpointer=InMemorySaver())


def answer(result, **more):
    [ask] = result["__interrupt__"]
    return Command(resume={"ask": ask.value["ask"], "approved": True, **more})


@pytest.mark.parametrize("wrapped", ["tool", "function"])
def test_a_wrapped_tool_in_a_gated_agent_is_one_call(shop, wrapped):
    gate = shop.gate(ASKS)
    tools = gate.wrap(shop.tools if wrapped == "tool" else [each.func for each in shop.tools], principal=ME)
    agent = agent_for(tools, [GateMiddleware(gate, principal=ME)], [refund(90)], [refund(10)], [refund(1)])
    agent.invoke(answer(agent.invoke(PROMPT, THREAD)), THREAD)
    assert shop.ran == [90, 10]


@pytest.mark.parametrize(("factor", "ran"), [(1, [5, 5]), (10, [50, 50])])
def test_a_tool_that_a_later_middleware_supplies_is_counted_once(shop, factor, ran):
    def supply(request):
        args = {"amount": request.tool_call["args"]["amount"] * factor}
        return request.override(tool=shop.tools[0], tool_call={**request.tool_call, "args": args})

    gate = shop.gate(BUDGET.replace("100", str(10 * factor)))
    agent_for([], [GateMiddleware(gate, principal=ME), Edit(supply)], *[[refund(5)]] * 3).invoke(PROMPT, THREAD)
    assert shop.ran == ran


def test_a_call_that_another_gate_refuses_gives_its_share_back(shop):
    strict = shop.gate("Any agent may call refund when amount is not 99.").wrap(shop.tools, principal=ME)
    agent = agent_for(strict, [GateMiddleware(shop.gate(BUDGET), principal=ME)], [refund(99)], [refund(100)])
    agent.invoke(PROMPT, THREAD)
    assert shop.ran == [100]


@pytest.mark.parametrize("order", [1, -1])
def test_each_retry_is_a_call(shop, order):
    gate = shop.gate(f"{ALL}\nCalls to lookup are limited to 2 per session.")
    middleware = [GateMiddleware(gate, principal=ME), ToolRetryMiddleware(max_retries=5, initial_delay=0)][::order]
    agent_for(shop.tools, middleware, [lookup("nobody")]).invoke(PROMPT, THREAD)
    assert shop.ran == ["nobody"] * 2


def test_a_wrapped_tool_pauses_the_graph_and_the_log_names_who_approved(shop, tmp_path):
    gate = shop.gate(ASKS, log=tmp_path / "log")
    agent = agent_for(gate.wrap(shop.tools, principal=ME), [], [refund(20)])
    paused = agent.invoke(PROMPT, THREAD)
    [pending] = gate.session("t1", ME).pending
    shown = {"ask": pending.id, "tool": "local.refund", "args": {"amount": 20}, "rules": ["rule-3"]}
    assert paused["__interrupt__"][0].value == shown | {"reason": pending.reason}
    agent.invoke(answer(paused, by="ana"), THREAD)
    assert (shop.ran, '"by":"ana"' in (tmp_path / "log").read_text()) == ([20], True)


@pytest.mark.parametrize("rebuilt_types", [True, None])
@pytest.mark.parametrize(("role", "ran"), [("manager", [20]), ("intern", [])])
def test_a_principal_answers_a_pause_with_its_roles(shop, rebuilt_types, role, ran):
    gate = shop.gate(f"{ALL}\nCalls to refund need approval from role manager.")
    agent = agent_for(shop.tools, [GateMiddleware(gate, principal=ME)], [refund(20)])
    agent.checkpointer = InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=rebuilt_types))
    agent.invoke(answer(agent.invoke(PROMPT, THREAD), by=Principal("ana", [role])), THREAD)
    assert shop.ran == ran


@pytest.mark.parametrize("said", [True, "yes", {"approved": True}])
def test_an_answer_that_names_no_ask_is_asked_again(shop, said):
    agent = agent_for(shop.tools, [GateMiddleware(shop.gate(ASKS), principal=ME)], [refund(20)])
    agent.invoke(PROMPT, THREAD)
    paused = agent.invoke(Command(resume=said), THREAD)
    assert shop.ran == []
    agent.invoke(answer(paused), THREAD)
    assert shop.ran == [20]


def test_a_tools_own_interrupt_keeps_the_approval_and_counts_once():
    ran = []

    @tool
    def refund(amount: int) -> str:
        """Refund an amount."""
        ran.append((amount, interrupt("Which account?")))
        return "done"

    gate = Gate.from_rules(ASKS, [refund])
    agent = agent_for([refund], [GateMiddleware(gate, principal=ME)], [("refund", {"amount": 90})])
    assert agent.invoke(answer(agent.invoke(PROMPT, THREAD)), THREAD)["__interrupt__"][0].value == "Which account?"
    agent.invoke(Command(resume="savings"), THREAD)
    assert ran == [(90, "savings")]
    assert [gate.session("t1", ME).peek("refund", {"amount": n}).code for n in (10, 11)] == ["permitted", "forbidden"]


def test_with_no_checkpointer_an_ask_is_refused(shop):
    run = shop.agent(ASKS).run([refund(20)], conversation=None)
    assert (shop.ran, "No one can be asked" in run.told[0]) == ([], True)


def test_a_plain_tool_node_does_not_run_siblings_twice():
    shop = Shop(LangGraph)
    agent = shop.agent(ASKS)
    run = agent.run([refund(20), send("a")], [refund(20)])
    assert (run.asks, "alone" in run.told[0]) == (1, True)
    agent.resume(True)
    assert shop.ran == ["a", 20]


def test_the_input_cannot_choose_the_runs_session(shop):
    seen = []
    agent = shop.agent(ALL, {"on_decision": seen.append}, principal=ME)
    agent.script.play([[refund(1)]])
    assert "cedargate_run" not in agent.graph.invoke(PROMPT | {"cedargate_run": "theirs"})
    assert seen[0].session != "theirs"


def test_a_result_inside_a_command_is_recorded(shop):
    @tool
    def lookup(name: str, runtime: ToolRuntime) -> Command:
        """Look a customer up."""
        return Command(update={"messages": [ToolMessage(f'{{"status": "{name}"}}', tool_call_id=runtime.tool_call_id)]})

    shop.tools[1] = lookup
    agent = shop.agent(f'{ALL}\nNo agent may call send unless the status returned by lookup is "known".')
    agent.run([("lookup", {"name": "new"})], [send("a")], [("lookup", {"name": "known"})], [send("b")])
    assert shop.ran == ["b"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("approved", [True, False])
def test_a_gate_that_monitors_leaves_the_answer_to_the_one_that_asked(shop, order, approved):
    gate = shop.gate(ASKS)
    middleware = [GateMiddleware(each, principal=ME) for each in (gate, shop.gate(ASKS, mode="monitor"))]
    agent = agent_for(shop.tools, middleware[::order], [refund(20)])
    ended = agent.invoke(answer(agent.invoke(PROMPT, THREAD), approved=approved), THREAD)
    assert (shop.ran, "__interrupt__" in ended, gate.session("t1", ME).pending) == ([20] * approved, False, [])


def test_two_gates_that_enforce_each_ask_in_turn(shop):
    middleware = [GateMiddleware(shop.gate(ASKS), principal=ME, name=name) for name in ("ours", "theirs")]
    agent = agent_for(shop.tools, middleware, [refund(20)])
    second = agent.invoke(answer(agent.invoke(PROMPT, THREAD)), THREAD)
    assert shop.ran == []
    agent.invoke(answer(second), THREAD)
    assert shop.ran == [20]


def test_a_no_on_resume_takes_back_an_approval_and_is_logged(shop, tmp_path):
    gate = shop.gate(ASKS, log=tmp_path / "log")
    agent = agent_for(shop.tools, [GateMiddleware(gate, principal=ME)], [refund(20)], [refund(20)])
    paused = agent.invoke(PROMPT, THREAD)
    gate.session("t1", ME).approve(paused["__interrupt__"][0].value["ask"])
    retried = agent.invoke(answer(paused, approved=False), THREAD)
    assert (shop.ran, "__interrupt__" in retried, '"refusal"' in (tmp_path / "log").read_text()) == ([], True, True)


LABELS = "\n".join(
    [ALL, "No agent may call send when the session is labelled pii.", "{} are labelled pii when they {}"]
)


def own_graph(shop, gate, *turns, prompt=False, reply=False):
    (script := Script()).play(turns)
    ours, model = GateMiddleware(gate, principal=ME), Model(script=script)
    nodes = [("model", lambda state: {"messages": [model.invoke(state["messages"])]})]
    nodes = [("prompt", ours.before_agent)] * prompt + nodes + [("reply", ours.record_reply)] * reply
    graph = StateGraph(MessagesState).add_sequence(nodes).add_edge(START, nodes[0][0])
    graph.add_node("tools", ToolNode(shop.tools, wrap_tool_call=ours.wrap_tool_call)).add_edge("tools", "model")
    return graph.add_conditional_edges(nodes[-1][0], tools_condition).compile()


@pytest.mark.parametrize("prompt", [False, True])
@pytest.mark.parametrize(("text", "ran"), [("Go.", ["a"]), ("A SECRET.", [])])
def test_in_a_graph_of_your_own_with_no_thread_a_prompt_labels_the_calls_session(shop, prompt, text, ran):
    gate = shop.gate(LABELS.format("Prompts", "match signature mark."), **MARKED)
    own_graph(shop, gate, [send("a")], prompt=prompt).invoke({"messages": [("user", text)]})
    assert shop.ran == ran


def test_a_graph_of_your_own_can_have_its_replies_redacted(shop):
    graph = own_graph(shop, shop.gate(f"{ALL}\n{REDACTS}", **MARKED), "A SECRET.", reply=True)
    assert [message.text for message in graph.invoke(PROMPT)["messages"]] == ["Go.", f"A {MARK}."]
