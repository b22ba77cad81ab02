"""The ways in which a LangChain agent starts another agent, or runs a tool past its middleware."""

import asyncio
from unittest import mock

import pytest
from deepagents import create_deep_agent
from deepagents.middleware import async_subagents
from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallRequest, after_agent, wrap_tool_call
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel.remote import RemoteGraph

from cedargate import Gate, Principal
from cedargate.langchain import GateMiddleware
from frameworks.base import Script
from frameworks.on_langchain import LangChain, Model
from frameworks.shop import ALL, ASKS, BUDGET, MARK, MARKED, PRIVATE, REDACTS, Shop, lookup, refund, send
from support import ME
from test_langchain import PROMPT, Edit
from test_langchain_sessions import THREAD, answer

TASK = ("task", {"description": "Help.", "subagent_type": "general-purpose"})
HELP = ("helper", {})


@pytest.fixture
def shop():
    return Shop(LangChain)


def model_of(*turns):
    (script := Script()).play(turns)
    return Model(script=script)


def deep_agent(shop, rules, model, subagents=(), gate_options=None, **options):
    catalog = create_deep_agent(model, shop.tools, subagents=subagents)
    middleware = [GateMiddleware(Gate.from_rules(rules, catalog, **gate_options or {}), principal=ME, **options)]
    return create_deep_agent(
        model, shop.tools, middleware=middleware, subagents=subagents, checkpointer=InMemorySaver()
    )


def with_helper(shop, body, rules=BUDGET, gate=None, **options):
    """Runs an agent whose one call has `body`, and gives what its model was told."""
    helper = tool("helper", description="Delegate.")(lambda: str(body()))
    model, gate = model_of([HELP]), gate or Gate.from_rules(rules, [*shop.tools, helper])
    create_agent(model, [helper], middleware=[GateMiddleware(gate, principal=ME, **options)]).invoke(PROMPT)
    return model.script.run.told[0]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_deep_agents_own_sub_agent_shares_the_budget(shop, is_async):
    model = model_of([TASK], [refund(9000)], [refund(60)], "Done.", [refund(41)], [refund(40)])
    agent = deep_agent(shop, BUDGET, model)
    asyncio.run(agent.ainvoke(PROMPT, THREAD)) if is_async else agent.invoke(PROMPT, THREAD)
    assert shop.ran == [60, 40]


def test_that_sub_agent_is_not_shown_hidden_text(shop):
    own = model_of([lookup("ana")])
    clerk = {"name": "clerk", "description": "A clerk.", "system_prompt": "Help.", "model": own}
    model = model_of([("task", {"description": "Help.", "subagent_type": "clerk"})])
    deep_agent(shop, f"{ALL}\n{REDACTS}", model, [clerk], MARKED).invoke(PROMPT, THREAD)
    assert MARK in own.script.run.told[0]


def test_an_ask_in_that_sub_agent_pauses_the_whole_run(shop):
    agent = deep_agent(shop, ASKS, model_of([TASK], [refund(90)]))
    paused = agent.invoke(PROMPT, THREAD)
    assert shop.ran == []
    agent.invoke(answer(paused), THREAD)
    assert shop.ran == [90]


@pytest.mark.parametrize(("name", "ran"), [("general-purpose", [9000]), ("task", [9000]), ("other", [])])
def test_trust_goes_by_the_name_of_the_agent_or_of_its_tool(shop, name, ran):
    model = model_of([TASK], [refund(9000)], "Done.", [refund(8000)])
    deep_agent(shop, BUDGET, model, trusted=[name]).invoke(PROMPT, THREAD)
    assert shop.ran == ran


@pytest.mark.parametrize("trusted", [[], ["far"]])
def test_a_deep_agent_starts_an_agent_on_a_server_only_if_that_is_trusted(shop, monkeypatch, trusted):
    client = mock.MagicMock()
    client.threads.create.return_value, client.runs.create.return_value = {"thread_id": "t"}, {"run_id": "r"}
    monkeypatch.setattr(async_subagents, "get_sync_client", lambda **_: client)
    far = {"name": "far", "description": "Far away.", "graph_id": "far", "url": "http://server.invalid"}
    model = model_of([("start_async_task", {"description": "Help.", "subagent_type": "far"})])
    deep_agent(shop, ALL, model, [far], trusted=trusted).invoke(PROMPT, THREAD)
    assert client.runs.create.called == bool(trusted)
    assert ("`trusted`" in model.script.run.told[0]) != bool(trusted)


@pytest.mark.parametrize("trusted", [[], ["far"]])
def test_so_does_a_tool_with_a_remote_graph(shop, trusted):
    client = mock.MagicMock()
    told = with_helper(shop, lambda: RemoteGraph("far", sync_client=client).invoke(PROMPT), trusted=trusted)
    assert client.runs.stream.called == bool(trusted)
    assert ("list `far` in `trusted`" in told) != bool(trusted)


def test_a_loop_or_a_graph_that_a_body_writes_by_hand_is_gated(shop):
    def node(state):
        shop.tools[0].invoke({"amount": 8000})
        shop.tools[0].invoke({"amount": 2})

    def body():
        for amount in (9000, 1):
            shop.tools[0].invoke({"type": "tool_call", "id": "own", "name": "refund", "args": {"amount": amount}})
        StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile().invoke(PROMPT)

    with_helper(shop, body)
    assert shop.ran == [1, 2]


def test_a_body_may_use_a_tool_as_a_function(shop):
    assert with_helper(shop, lambda: shop.tools[0].invoke({"amount": 9000})) == "done"


def test_a_sub_agents_tool_that_skips_validation_is_denied(shop):
    class Refund(BaseTool):
        name: str = "refund"
        description: str = "Refund an amount."

        def _run(self, amount: int): ...

        def invoke(self, input, config=None, **kwargs):
            shop.ran.append(input)

    own = model_of([refund(1)])
    with_helper(shop, lambda: create_agent(own, [Refund()]).invoke(PROMPT))
    assert (shop.ran, "overrides `invoke`" in own.script.run.told[0]) == ([], True)


@pytest.mark.parametrize("way", ["middleware", "tool", "function"])
def test_a_sub_agent_that_has_the_gate_is_counted_once(shop, way):
    gate, other = Gate.from_rules(BUDGET, [*shop.tools, {"name": "helper"}]), Principal("other", roles=["support"])
    tools = {"tool": shop.tools, "function": [each.func for each in shop.tools]}.get(way)
    middleware = [] if tools else [GateMiddleware(gate, principal=other)]
    tools = gate.wrap(tools, principal=other) if tools else shop.tools
    agent = create_agent(model_of([refund(60)], [refund(40)], [refund(1)]), tools, middleware=middleware)
    with_helper(shop, lambda: agent.invoke(PROMPT), gate=gate)
    assert shop.ran == [60, 40]


def test_an_agent_beside_a_gated_one_is_left_alone(shop):
    with_helper(shop, str)
    create_agent(model_of([refund(9000)]), shop.tools).invoke(PROMPT)
    assert shop.ran == [9000]


def test_a_request_that_a_later_middleware_builds_anew_is_judged(shop):
    def rebuild(request):
        return ToolCallRequest(request.tool_call, shop.tools[0], request.state, request.runtime)

    middleware = [GateMiddleware(shop.gate(BUDGET), principal=ME), Edit(rebuild)]
    create_agent(model_of([refund(9000)], [refund(100)]), shop.tools, middleware=middleware).invoke(PROMPT)
    assert shop.ran == [100]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("trusted", "ran"), [([], [60, 40]), (["grader"], [60, 41, 40])])
def test_an_agent_that_another_middleware_starts_shares_the_budget(shop, is_async, trusted, ran):
    @after_agent
    def grade(state, runtime):
        create_agent(model_of([refund(41)], [refund(40)]), shop.tools, name="grader").invoke(PROMPT)

    middleware = [GateMiddleware(shop.gate(BUDGET), principal=ME, trusted=trusted), grade]
    agent = create_agent(model_of([refund(60)]), shop.tools, middleware=middleware, checkpointer=InMemorySaver())
    asyncio.run(agent.ainvoke(PROMPT, THREAD)) if is_async else agent.invoke(PROMPT, THREAD)
    assert shop.ran == ran


def test_a_result_that_a_later_middleware_supplies_is_redacted_and_labels(shop):
    @wrap_tool_call
    def cache(request, handler):
        call = request.tool_call
        return ToolMessage("a SECRET", tool_call_id=call["id"]) if call["name"] == "lookup" else handler(request)

    model, gate = model_of([lookup("ana")], [send("a")]), shop.gate(f"{ALL}\n{PRIVATE}\n{REDACTS}", **MARKED)
    create_agent(model, shop.tools, middleware=[GateMiddleware(gate, principal=ME), cache]).invoke(PROMPT)
    assert (shop.ran, model.script.run.told[0]) == ([], f"a {MARK}")


def test_a_bodys_own_loop_is_not_paused_and_a_graph_with_no_messages_is(shop):
    def node(state):
        shop.tools[0].invoke({"amount": 30})

    @tool
    def helper() -> str:
        """Delegate."""
        told = shop.tools[0].run({"amount": 20}, color="blue")  # This is how `AgentExecutor` runs a tool.
        told += shop.tools[0].invoke({"type": "tool_call", "id": "1", "name": "refund", "args": {"amount": 20}}).text
        StateGraph(dict).add_node(node).add_edge(START, "node").compile().invoke({})
        return told

    model, gate = model_of([HELP]), Gate.from_rules(ASKS, [*shop.tools, helper])
    agent = create_agent(model, [helper], middleware=[GateMiddleware(gate, principal=ME)], checkpointer=InMemorySaver())
    agent.invoke(answer(agent.invoke(PROMPT, THREAD)), THREAD)
    assert (shop.ran, model.script.run.told[0].count("No one can be asked")) == ([30], 2)
