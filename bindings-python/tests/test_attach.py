"""An agent of another framework inside a gated tool, each in a process that has used one adapter alone."""

from pathlib import Path

import pytest

from support import python

PROGRAM = """
import asyncio, importlib, sys
sys.path.insert(0, {tests!r})
from cedargate import Gate
from frameworks.shop import BUDGET, Shop, refund

def driver(module, name):
    return getattr(importlib.import_module("frameworks." + module), name)

outer, shop = driver(*{outer!r}), Shop(driver(*{inner!r}))
helper = shop.framework(None, shop.tools)

async def delegate() -> str:
    "Delegate."
    await asyncio.to_thread(helper.run, [refund(9000)], [refund(30)])
    return "helped"

tools = [outer.tool(delegate)]
outer(Gate.from_rules(BUDGET, [*shop.tools, *tools]), tools).run([("delegate", {{}})])
helper.run([refund(9001)], conversation="alone")
print(shop.ran)
"""
ADK, LANGCHAIN, OPENAI = ("on_adk", "Adk"), ("on_langchain", "LangChain"), ("on_openai", "OpenAI")
PYDANTIC, STRANDS = ("on_pydantic", "Pydantic"), ("on_strands", "Strands")
MICROSOFT = ("on_agent_framework", "AgentFramework")


@pytest.mark.parametrize(
    ("outer", "inner"),
    [*((PYDANTIC, inner) for inner in (ADK, LANGCHAIN, MICROSOFT, OPENAI, STRANDS)), (LANGCHAIN, PYDANTIC)],
    ids=lambda driver: driver[1],
)
def test_it_is_gated_inside_the_call_and_not_after_it(outer, inner):
    done = python("-c", PROGRAM.format(tests=str(Path(__file__).parent), outer=outer, inner=inner))
    assert done.stdout == "[30, 9001]\n", done.stderr
