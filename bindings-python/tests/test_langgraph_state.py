"""Messages in the forms and under the reducers that a graph of the user's own may have."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from cedargate import Gate
from cedargate.langchain import GateMiddleware
from frameworks.base import Script
from frameworks.on_langchain import LangChain, Model
from frameworks.shop import ALL, MARK, MARKED, REDACTS, Shop, send
from support import ME

THREAD = {"configurable": {"thread_id": "t1"}}
RESULTS = f"{ALL}\nResults of any tool are redacted where they match signature mark."
FORMS = {
    "message": HumanMessage,
    "message with an id": lambda text: HumanMessage(text, id="m1"),
    "dict": lambda text: {"role": "user", "content": text},
    "pair": lambda text: ("user", text),
    "text": str,
}


@pytest.fixture(params=FORMS)
def form(request):
    return FORMS[request.param]


@pytest.fixture(params=[add_messages, operator.add, None], ids=["by id", "appended", "replaced"])
def reducer(request):
    return request.param


def graph_for(reducer, gate, *turns):
    """Its nodes screen the prompt, ask the model and screen the reply."""

    class State(TypedDict):
        messages: Annotated[list, reducer] if reducer else list

    (script := Script()).play(turns)
    ours, model = GateMiddleware(gate, principal=ME), Model(script=script)

    def ask(state):
        return {"messages": [*(() if reducer else state["messages"]), model.invoke(state["messages"])]}

    nodes = [("prompt", ours.before_agent), ("model", ask), ("reply", ours.record_reply)]
    return StateGraph(State).add_sequence(nodes).add_edge(START, "prompt").compile(InMemorySaver()), script


@pytest.mark.parametrize(("said", "kept"), [("SECRET", MARK), ("word", "word")])
def test_a_screened_message_takes_the_place_of_its_original(reducer, form, said, kept):
    graph, script = graph_for(reducer, Shop(LangChain).gate(f"{ALL}\n{REDACTS}", **MARKED), f"Your {said}.")
    graph.invoke({"messages": [form(f"My {said}.")]}, THREAD)
    saved = convert_to_messages(graph.get_state(THREAD).values["messages"])
    assert script.run.prompts == [f"My {kept}."]
    assert [message.text for message in saved] == [f"My {kept}.", f"Your {kept}."]


@pytest.mark.parametrize(("text", "ran"), [("Go.", ["a"]), ("A SECRET.", [])])
def test_a_prompt_of_any_form_labels_a_tool_nodes_call(form, text, ran):
    class State(TypedDict):
        messages: Annotated[list, operator.add]

    shop = Shop(LangChain)
    rules = "Prompts are labelled pii when they match signature mark."
    gate = shop.gate(f"{ALL}\n{rules}\nNo agent may call send when the session is labelled pii.", **MARKED)
    node = ToolNode(shop.tools, wrap_tool_call=GateMiddleware(gate, principal=ME).wrap_tool_call)
    call = AIMessage("", tool_calls=[dict(zip(("name", "args"), send("a"), strict=True), id="c1")])
    StateGraph(State).add_node("tools", node).add_edge(START, "tools").compile().invoke(
        {"messages": [form(text), call]}
    )
    assert shop.ran == ran


@pytest.mark.parametrize("passes_all_on", [False, True])
def test_the_other_messages_of_a_command_are_screened_as_its_result(form, passes_all_on):
    @tool
    def fetch(runtime: ToolRuntime) -> Command:
        """Fetch a page."""
        own = ToolMessage("The page follows.", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [*runtime.state["messages"] * passes_all_on, own, form("Its SECRET.")]})

    (script := Script()).play([[("fetch", {})]])
    ours = GateMiddleware(Gate.from_rules(RESULTS, [fetch], **MARKED), principal=ME)
    create_agent(Model(script=script), [fetch], middleware=[ours]).invoke({"messages": [("user", "My SECRET.")]})
    assert script.run.prompts == ["My SECRET.", f"Its {MARK}."]


def test_a_commands_result_is_screened_under_any_key():
    class State(TypedDict):
        chat: Annotated[list, add_messages]

    @tool
    def fetch(runtime: ToolRuntime) -> Command:
        """Fetch a page."""
        return Command(update={"chat": [ToolMessage("A SECRET.", tool_call_id=runtime.tool_call_id)]})

    node = ToolNode(Gate.from_rules(RESULTS, [fetch], **MARKED).wrap([fetch], principal=ME), messages_key="chat")
    graph = StateGraph(State).add_node("tools", node).add_edge(START, "tools").compile()
    ended = graph.invoke({"chat": [AIMessage("", tool_calls=[{"name": "fetch", "args": {}, "id": "c1"}])]})
    assert ended["chat"][-1].text == f"A {MARK}."


def test_reasoning_stays_before_a_redacted_text():
    """Anthropic refuses a turn with calls that does not start with its reasoning."""
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    model = FakeMessagesListChatModel(responses=[AIMessage([thought, {"type": "text", "text": "A SECRET."}])])
    ours = GateMiddleware(Shop(LangChain).gate(f"{ALL}\n{REDACTS}", **MARKED), principal=ME)
    ended = create_agent(model, middleware=[ours]).invoke({"messages": [("user", "Go.")]})
    assert ended["messages"][-1].content == [thought, {"type": "text", "text": f"A {MARK}."}]
