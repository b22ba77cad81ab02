"""Readers of the pages about Python. Each framework is the real one, with the conformance suite's scripted model."""

import asyncio
import json
import os
import re
from pathlib import Path

import agent_framework
import agents
import pydantic_ai
import pytest
import strands
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.runners import InMemoryRunner
from google.genai import types
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from mcp.server.auth.middleware.auth_context import auth_context_var
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken

import cedargate
from cedargate import Gate, Principal, draft
from cedargate.langchain import GateMiddleware
from frameworks import gated_servers, on_adk, on_agent_framework, on_langchain, on_openai, on_pydantic, on_strands
from frameworks.base import Script
from pages import SUPPORT, pattern_of, read, reads, sh, write
from support import LIMIT, ME

RULES = f"{LIMIT}\nAgents with role support may call refund with approval when amount is between 501 and 1,000."
MESSAGES = [("user", "Go.")]


class Desk(Script):
    """A model that refunds 120, then 9,000, which is denied, then 900, which needs approval. `ran` has what ran."""

    def __init__(self, page, amounts=(120, 9000, 900)):
        self.ran = []
        self.play([[("refund", {"amount": amount})] for amount in amounts])

        def refund(amount: int) -> str:
            """Refund an amount."""
            self.ran.append(amount)
            return "done"

        self.refund = refund
        page.names.update(Gate=Gate, rules=RULES, me=ME)


def lookup_customer(name: str) -> str:
    """Look a customer up."""
    return "known"


def send_email(to: list[str]) -> str:
    """Send a mail."""
    raise AssertionError("this must not run")


@reads("README.md")
def _(page):
    desk = Desk(page, amounts=())
    desk.play([[("refund", {"amount": 9000}), ("send_email", {"to": ["a@example.org"]}), ("refund", {"amount": 120})]])
    write("rules.txt", "\n".join(sentence for sentence, _ in page.readings()))
    tools, model = list(map(tool, [desk.refund, lookup_customer, send_email])), on_langchain.Model(script=desk)
    assert [(rule.sentence, rule.reading) for rule in draft(Path("rules.txt"), tools).rules] == page.readings()
    names = page.python(model=model, tools=tools)
    names["agent"].invoke({"messages": MESSAGES})
    assert desk.ran == [120]
    assert "at most 500" in desk.run.told[0]
    assert "example.com" in desk.run.told[1]
    assert not names["gate"].findings


@reads("docs/tutorial.md")
def _(page):
    def add_rule(words):
        write("rules.txt", read("rules.txt") + page.take("text", words))

    def run(script, words):
        write(script, page.take("python", words))
        page.console(f"python {script}")

    # The scripts run in processes of their own, which must find the package that is under test.
    os.environ["PYTHONPATH"] = str(Path(cedargate.__file__).parents[1])
    write("rules.txt", page.take("text", "Support can"))
    write("desk.py", page.take("python", "def refund"))
    run("deny.py", "9000")
    add_rule("Total refunds")
    run("budget.py", "400")
    add_rule("Refunds over")
    run("approve.py", "pending")
    broken = page.take("text", "ProofError")
    add_rule("Guarantee")
    run("save.py", "drafted")
    page.console("cedargate prove")
    add_rule("Managers")
    assert re.search(pattern_of(broken), sh("python deny.py", exits=1))
    page.console("cedargate report")


@reads("docs/python.md")
def _(page):
    assert "at most 500" in page.python("def refund")["decision"].reason


@reads("docs/stores.md")
def _(page):
    rules, tools = f"{LIMIT}\nCalls to refund are limited to 1 per day.", [Desk(page).refund]
    first = page.python(rules=rules, tools=tools)["gate"]
    second = Gate.from_rules(rules, tools, store="sqlite:gate.db", namespace="support")
    assert [gate.session("s", ME).check("refund", {"amount": 1}).allowed for gate in (first, second)] == [True, False]


@reads("docs/checks.md")
def _(page):
    names = page.python("def was_paid", rules=page.take("rules"), tools=SUPPORT, Gate=Gate)
    session = names["gate"].session("s", Principal("desk-1"))
    refund = {"invoice_id": "i1", "amount": 60, "currency": "USD"}
    assert "Look the invoice up first" in session.check("refund", refund).reason
    session.record(session.check("get_invoice", {"invoice_id": "i1"}), {"payments": [20, 30]})
    page.excerpt("text", "said no", session.check("refund", refund).reason)
    assert session.check("refund", refund | {"amount": 50})
    assert page.python("def classify")["session"].check("send", {"body": "Hello."})


@reads("docs/sessions.md")
def _(page):
    desk = Desk(page)
    gate = Gate.from_rules(LIMIT, [desk.refund])
    names = page.python(gate=gate, Principal=Principal, refund=desk.refund, text="Go.", args={"amount": 120})
    assert (desk.ran, names["prompt"], names["for_the_model"]) == ([120], "Go.", "done")


@reads("docs/hooks.md")
def _(page):
    [hook] = page.python("gate_hooks", project=Path.cwd())["options"].hooks["PreToolUse"][0].hooks
    call = {"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "git push --force"}}
    answer = asyncio.run(hook(call | {"hook_event_name": "PreToolUse"}, None, {"signal": None}))
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"


@reads("docs/mcp-servers.md")
def _(page):
    server = gated_servers.desk("high", ran := [])
    page.python("import gate_server", server=server, rules=page.take("rules"), me=ME)
    asyncio.run(server.call_tool("refund", {"amount": 120}))
    with pytest.raises(Exception, match="waits for approval") as waits:
        asyncio.run(server.call_tool("refund", {"amount": 900}))
    page.excerpt("text", "as ask", str(waits.value))
    ask_id, manager = re.search(r"as ask (\w+)", str(waits.value))[1], Principal("ana", roles=["manager"])
    page.python("approve(", ask_id=ask_id, manager=manager)
    asyncio.run(server.call_tool("refund", {"amount": 900}))

    names = page.python("claims", server=gated_servers.desk("high", ran), Principal=Principal)
    token = AccessToken(token="t", client_id="app", scopes=[], claims={"sub": "bo", "roles": ["support"]})
    reset = auth_context_var.set(AuthenticatedUser(token))
    asyncio.run(names["server"].call_tool("refund", {"amount": 30}))
    auth_context_var.reset(reset)
    assert ran == [120, 900, 30]


@reads("docs/python/functions.md")
def _(page):
    desk = Desk(page)
    refund = page.python(refund=desk.refund, lookup=lookup_customer)["refund"]
    assert (refund(120), "at most 500" in refund(9000), desk.ran) == ("done", True, [120])


@reads("docs/adapters.md")
def _(page):
    desk = Desk(page)
    tools = [tool(desk.refund)]
    middleware = [GateMiddleware(Gate.from_rules(RULES, tools), principal=ME)]
    agent = create_agent(on_langchain.Model(script=desk), tools, middleware=middleware, checkpointer=InMemorySaver())
    [pause] = agent.invoke({"messages": MESSAGES}, {"configurable": {"thread_id": "t"}})["__interrupt__"]
    page.excerpt("json", '"ask"', json.dumps(pause.value))


@reads("docs/python/langchain.md")
def _(page):
    desk = Desk(page)
    tools, model = [tool(desk.refund)], on_langchain.Model(script=desk)
    agent = page.python("create_agent", create_agent=create_agent, model=model, tools=tools)["agent"]
    agent.checkpointer, config = InMemorySaver(), {"configurable": {"thread_id": "t"}}
    page.python("__interrupt__", Command=Command, messages=MESSAGES, config=config, context=None)
    assert desk.ran == [120, 900]

    graph = StateGraph(MessagesState).add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", page.python("ToolNode", ToolNode=ToolNode, graph=graph)["tools"])
    graph.add_edge(START, "prompt").add_edge("prompt", "model").add_edge("model", "reply").add_edge("reply", "tools")
    desk.play([[("refund", {"amount": 9000}), ("refund", {"amount": 30})]])
    graph.compile().invoke({"messages": MESSAGES})
    assert desk.ran == [120, 900, 30]


@reads("docs/python/openai-agents.md")
def _(page):
    desk = Desk(page)
    agent = agents.Agent(name="desk", model=on_openai.model_for(desk), tools=[agents.function_tool(desk.refund)])
    result = asyncio.run(agents.Runner.run(page.python("gate_agent", agent=agent)["agent"], "Go."))
    assert desk.ran == [120]
    page.python("to_state", Runner=agents.Runner, result=result)
    assert desk.ran == [120, 900]


@reads("docs/python/pydantic-ai.md")
def _(page):
    desk = Desk(page)
    tools, model = [pydantic_ai.Tool(desk.refund)], on_pydantic.model_for(desk)
    agent = page.python("GateCapability", Agent=pydantic_ai.Agent, model=model, tools=tools)["agent"]
    result = agent.run_sync("Go.", output_type=[str, pydantic_ai.DeferredToolRequests])
    assert desk.ran == [120]
    page.python("approvals", DeferredToolResults=pydantic_ai.DeferredToolResults, result=result, deps=None)
    assert desk.ran == [120, 900]


@reads("docs/python/strands.md")
def _(page):
    desk = Desk(page)
    tools, model = [strands.tool(desk.refund)], on_strands.Model(desk)
    page.python("GateIntervention", Agent=strands.Agent, model=model, tools=tools)
    page.python("interrupts", state={})
    assert desk.ran == [120, 900]


@reads("docs/python/agent-framework.md")
def _(page):
    desk = Desk(page)
    tools, client = [agent_framework.tool(desk.refund)], on_agent_framework.Client(desk)
    page.python("GateProvider", Agent=agent_framework.Agent, client=client, tools=tools)
    page.python("user_input_requests")
    assert desk.ran == [120, 900]


@reads("docs/python/crewai.md")
def _(page):
    # CrewAI is in another environment, where `test_the_page` in bindings-python/tests/apart/crewai runs these.
    page.take_all("python")


@reads("docs/python/adk.md")
def _(page):
    desk = Desk(page)
    agent = LlmAgent(name="desk", model=on_adk.Model(script=desk), tools=[desk.refund])
    runner = InMemoryRunner(app=page.python("GatePlugin", App=App, agent=agent)["app"])
    [call] = [
        call
        for event in asyncio.run(runner.run_debug("Go.", user_id="u", session_id="s"))
        for call in event.get_function_calls()
        if call.name == on_adk.CONFIRM
    ]
    assert desk.ran == [120]
    answer = types.Content(role="user", parts=[page.python("confirmed", types=types, call=call)["part"]])
    list(runner.run(user_id="u", session_id="s", new_message=answer))
    assert desk.ran == [120, 900]

    agent = LlmAgent(name="desk", sub_agents=[LlmAgent(name="billing"), LlmAgent(name="admin")])
    session = Gate.from_rules(page.take("text", "transfer_to_agent"), agent).session("s", ME)
    verdicts = [session.check("transfer_to_agent", {"agent_name": name}).verdict for name in ("billing", "admin")]
    assert verdicts == ["allow", "deny"]


@reads("docs/operations.md")
def _(page):
    desk = Desk(page)
    gate = Gate.from_rules(RULES, [desk.refund], store="sqlite:gate.db")
    names = page.python("gate.pending()", gate=gate, refund=desk.refund, Principal=Principal)
    assert (desk.ran, "waits" in names["told"]) == ([900], True)
    page.python("gate.suspend(")
    names["refund"](700)
    page.console("cedargate approvals")
