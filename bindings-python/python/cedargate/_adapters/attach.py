"""Lets a gated call reach the agents of frameworks whose adapters the program does not use."""

from __future__ import annotations

import functools
import importlib
import sys

# A module that shows that a framework is in use, and the adapter's module whose `install` patches that framework.
_ADAPTERS = {
    "agent_framework._agents": "agent_framework.provider",
    "agents.run_internal": "openai_agents.agent",
    "crewai.agent.core": "crewai.entry",
    "google.adk.runners": "adk.plugin",
    "langgraph.prebuilt": "langchain.nested",
    "pydantic_ai.agent": "pydantic_ai.capability",
    "strands.agent.agent": "strands.intervention",
    "strands.agent.a2a_agent": "strands.intervention",
}


def attach_imported() -> None:
    """The patches change nothing for an agent that starts outside a gated call."""
    for module in _ADAPTERS:
        if module in sys.modules:
            _attach(module)


@functools.cache
def _attach(module: str) -> None:
    try:
        importlib.import_module(f".{_ADAPTERS[module]}", __package__).install()
    except Exception as error:
        import logging

        # A release that the adapter does not support may be there for another purpose, and must not stop every call.
        logging.getLogger("cedargate").warning("the gate cannot see agents of `%s` inside a tool: %s", module, error)
