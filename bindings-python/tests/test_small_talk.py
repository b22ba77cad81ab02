"""A history that comes back whole is trusted to hold no call, and one that has lost its calls is not."""

import asyncio
import json
import uuid

import pytest

from cedargate import Gate, Principal

RULES = """Any agent may call any tool.
Results of lookup are labelled pii.
No agent may call send when the session is labelled pii."""
ME = Principal("desk-1")
sent = []


def lookup() -> str:
    """Look a customer up."""
    return "Ana"


def send() -> str:
    """Send a message."""
    sent.append(True)
    return "sent"


TOOLS = {"lookup": lookup, "send": send}


def new_gate():
    """Each turn has a gate of its own, so that only the history can tell it of the others."""
    return Gate.from_rules(RULES, list(TOOLS.values()))


def langchain_turn(history, prompt, streams, own_graph=False):
    pytest.importorskip("langchain")
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage, messages_from_dict, messages_to_dict
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from cedargate.langchain import GateMiddleware

    class Model(FakeMessagesListChatModel):
        def bind_tools(self, *args, **options):
            return self

    call = AIMessage("One moment.", tool_calls=[{"name": prompt, "args": {}, "id": uuid.uuid4().hex}])
    model = Model(responses=[call] * (prompt in TOOLS) + [AIMessage("Hello.")])
    gated = GateMiddleware(new_gate(), principal=ME)
    if own_graph:
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
        graph.add_node("reply", gated.record_reply)
        graph.add_node("tools", ToolNode(list(TOOLS.values()), wrap_tool_call=gated.wrap_tool_call))
        graph.add_edge(START, "model").add_edge("model", "reply").add_edge("tools", "model")
        agent = graph.add_conditional_edges("reply", tools_condition).compile()
    else:
        agent = create_agent(model, list(TOOLS.values()), middleware=[gated])
    given = {"messages": [*messages_from_dict(history), ("user", prompt)]}
    state = [*agent.stream(given, stream_mode="values")][-1] if streams else agent.invoke(given)
    return messages_to_dict(state["messages"])


def langgraph_turn(history, prompt, streams):
    return langchain_turn(history, prompt, streams, own_graph=True)


def openai_turn(history, prompt, streams, **options):
    agents = pytest.importorskip("agents")
    from agents.testing import ScriptedModel, assistant_message, function_call

    from cedargate.openai_agents import gate_agent

    call = [function_call(prompt, {}, call_id=uuid.uuid4().hex)]
    model = ScriptedModel([call] * (prompt in TOOLS) + [[assistant_message("Hello.")]])
    agent = agents.Agent(name="desk", model=model, tools=[agents.function_tool(each) for each in TOOLS.values()])
    agent, given = gate_agent(agent, new_gate(), principal=ME), [*history, {"role": "user", "content": prompt}]
    options["run_config"] = agents.RunConfig(tracing_disabled=True)

    async def run():
        if not streams:
            return await agents.Runner.run(agent, given, **options)
        result = agents.Runner.run_streamed(agent, given, **options)
        async for _ in result.stream_events():
            pass
        return result

    return asyncio.run(run()).to_input_list()


def pydantic_turn(history, prompt, streams):
    pytest.importorskip("pydantic_ai")
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import DeltaToolCall, FunctionModel

    from cedargate.pydantic_ai import GateCapability

    def answer(messages, info):
        return ModelResponse([ToolCallPart(prompt) if messages[-1].parts[-1].content in TOOLS else TextPart("Hello.")])

    async def stream(messages, info):
        yield {0: DeltaToolCall(prompt, "{}")} if messages[-1].parts[-1].content in TOOLS else "Hello."

    model, gated = FunctionModel(answer, stream_function=stream), GateCapability(new_gate(), principal=ME)
    agent = Agent(model, tools=list(TOOLS.values()), capabilities=[gated])
    earlier = ModelMessagesTypeAdapter.validate_json(json.dumps(history))

    async def run():
        if not streams:
            return await agent.run(prompt, message_history=earlier)
        async with agent.run_stream(prompt, message_history=earlier) as result:
            await result.get_output()
        return result

    return json.loads(asyncio.run(run()).all_messages_json())


def strands_turn(history, prompt, streams):
    strands = pytest.importorskip("strands")
    from cedargate.strands import GateIntervention

    class Model(strands.models.Model):
        update_config = structured_output = None

        def get_config(self):
            return {}

        async def stream(self, messages, *args, **options):
            calls = messages[-1]["content"][0].get("text") in TOOLS
            use = {"contentBlockStart": {"start": {"toolUse": {"toolUseId": uuid.uuid4().hex, "name": prompt}}}}
            yield {"messageStart": {"role": "assistant"}}
            yield use if calls else {"contentBlockDelta": {"delta": {"text": "Hello."}}}
            yield {"contentBlockStop": {}}
            yield {"messageStop": {"stopReason": "tool_use" if calls else "end_turn"}}

    tools, gated = [strands.tool(each) for each in TOOLS.values()], GateIntervention(new_gate(), principal=ME)
    agent = strands.Agent(Model(), history, tools, interventions=[gated], callback_handler=None)

    async def run():
        async for _ in agent.stream_async(prompt):
            pass

    asyncio.run(run()) if streams else agent(prompt)
    return agent.messages


@pytest.fixture(autouse=True)
def nothing_is_sent():
    sent.clear()


@pytest.fixture(params=[langchain_turn, langgraph_turn, openai_turn, pydantic_turn, strands_turn])
def turn(request):
    return request.param


@pytest.fixture(params=["whole", "streamed"])
def chat(request, turn):
    def run(*prompts, history=()):
        for prompt in prompts:
            history = json.loads(json.dumps(turn(list(history), prompt, request.param == "streamed")))
        return history

    return run


@pytest.mark.parametrize("small_talk", [[], ["Hi.", "How are you?"]])
def test_a_call_runs_after_small_talk(chat, small_talk):
    chat(*small_talk, "send")
    assert sent == [True]


def test_a_history_that_lost_its_calls_is_unknown_whatever_is_said_later(chat):
    history = chat("Hi.", "lookup")
    history = chat("Thanks.", history=[*history[:3], history[-1]])
    chat("send", history=history)
    chat("send", history=history[-2:])
    assert sent == []


def test_replies_without_their_metadata_are_unknown(chat):
    chat("send", history=json.loads(json.dumps(chat("Hi.")).replace("cedargate_call_free", "other")))
    assert sent == []


def test_an_openai_session_is_whole_when_the_prompt_is_a_list():
    session = pytest.importorskip("agents").SQLiteSession("chat")
    for prompt in ("Hi.", "send"):
        openai_turn([], prompt, streams=False, session=session)
    session.close()
    assert sent == [True]


@pytest.mark.parametrize("streams", [False, True])
def test_the_mark_leaves_the_parts_of_a_pydantic_reply_alone(streams):
    """A model goes on from a response that its provider stored only while a digest of those parts matches."""
    reply = pydantic_turn([], "Hi.", streams)[-1]
    assert reply["metadata"]["cedargate_call_free"] is True
    assert "cedargate" not in json.dumps(reply["parts"])
