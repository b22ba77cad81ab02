"""LlamaIndex, smolagents and Agno have no adapter. Their objects are refused, with advice that works in their loops."""

import asyncio
import dataclasses
import json

import agno.agent
import agno.models.base
import agno.tools
import pytest
import smolagents
from agno.models.response import ModelResponse
from agno.run import RunContext
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.tools import FunctionTool
from llama_index.core.tools.tool_spec.base import BaseToolSpec
from llama_index.core.workflow import Context
from smolagents.models import ChatMessageToolCall, ChatMessageToolCallFunction

from cedargate import CatalogError, Gate
from support import LIMIT, ME

AMOUNTS = (900, 5)


def refund(amount: int) -> str:
    """Refund an amount.

    Args:
        amount: How much.
    """
    raise AssertionError("this must not run")


def wrapped(function):
    return Gate.from_rules(LIMIT, [function]).wrap(function, principal=ME)


class Spec(BaseToolSpec):
    spec_functions = ()


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: FunctionTool.from_defaults(refund), "FunctionTool.from_defaults"),
        (Spec, "FunctionTool.from_defaults"),
        (lambda: smolagents.tool(refund), "tool"),
        (lambda: smolagents.ToolCallingAgent([], smolagents.Model()), "tool"),
        (lambda: agno.tools.tool(refund), "tool"),
        (lambda: agno.tools.Toolkit(tools=[refund]), "tool"),
    ],
)
def test_an_object_is_refused_in_one_line(make, advice):
    gate, it = Gate.from_rules(LIMIT, [refund]), make()
    for attempt in (gate.wrap, lambda tools, principal: Gate.from_rules(LIMIT, tools)):
        for given in (it, [refund, it]):
            with pytest.raises(CatalogError) as refusal:
                attempt(given, principal=ME)
            assert f"`{advice}(gate.wrap(function, principal=...))`" in str(refusal.value)
            assert "\n" not in str(refusal.value)


def test_the_advice_works_in_llamaindex():
    ran, amounts = [], iter(AMOUNTS)

    async def refund(ctx: Context, amount: int) -> str:
        """Refund an amount."""
        ran.append((type(ctx), amount))
        return "done"

    def respond(messages, **_):
        if (amount := next(amounts, None)) is None:
            return ChatMessage(role="assistant", content=" ".join(m.content for m in messages if m.role == "tool"))
        call = ToolCallBlock(tool_call_id=str(amount), tool_name="refund", tool_kwargs={"amount": amount})
        return ChatMessage(role="assistant", blocks=[call])

    async def run():
        llm = MockFunctionCallingLLM(response_generator=respond)
        return await FunctionAgent(tools=[FunctionTool.from_defaults(wrapped(refund))], llm=llm).run("Go.")

    assert "at most 500" in str(asyncio.run(run()))
    assert ran == [(Context, 5)]


@pytest.mark.parametrize("kind", [smolagents.ToolCallingAgent, smolagents.CodeAgent])
def test_the_advice_works_in_smolagents(kind):
    ran, calls = [], iter([*(("refund", {"amount": each}) for each in AMOUNTS), ("final_answer", {"answer": "End."})])

    def refund(amount: int) -> str:
        """Refund an amount.

        Args:
            amount: How much.
        """
        ran.append(amount)
        return "done"

    class Model(smolagents.Model):
        def generate(self, messages, **_):
            name, args = next(calls)
            call = ChatMessageToolCall(ChatMessageToolCallFunction(args, name), "1", "function")
            return smolagents.ChatMessage("assistant", f"<code>print({name}(**{args}))</code>", [call])

    agent = kind([smolagents.tool(wrapped(refund))], Model(), verbosity_level=0)
    agent.run("Go.")
    assert ("at most 500" in agent.memory.steps[1].observations, ran) == (True, [5])


def test_the_advice_works_in_agno():
    ran, amounts = [], iter(AMOUNTS)

    def refund(run_context: RunContext, agent: agno.agent.Agent, amount: int) -> str:
        """Refund an amount."""
        ran.append((run_context.user_id, agent.name, amount))
        return "done"

    @dataclasses.dataclass
    class Model(agno.models.base.Model):
        id: str = "scripted"
        ainvoke = invoke_stream = ainvoke_stream = _parse_provider_response = _parse_provider_response_delta = None

        def invoke(self, messages, **_):
            if (amount := next(amounts, None)) is None:
                return ModelResponse(
                    role="assistant", content=" ".join(m.content for m in messages if m.role == "tool")
                )
            function = {"name": "refund", "arguments": json.dumps({"amount": amount})}
            return ModelResponse(role="assistant", tool_calls=[{"id": "1", "type": "function", "function": function}])

    agent = agno.agent.Agent(name="desk", model=Model(), tools=[agno.tools.tool(wrapped(refund))], telemetry=False)
    assert "at most 500" in agent.run("Go.", user_id="ana").content
    assert ran == [("ana", "desk", 5)]
