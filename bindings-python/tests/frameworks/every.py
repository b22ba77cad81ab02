"""The frameworks that this environment plays, and the support table's columns where it is the one to write them."""

import os

from .apart import CrewAIColumn

ENVIRONMENT = os.environ.get("CEDARGATE_ENVIRONMENT")

if ENVIRONMENT == "crewai":
    from .on_crewai import CrewAI

    FRAMEWORKS, COLUMNS = [CrewAI], []
else:
    from .on_adk import Adk
    from .on_agent_framework import AgentFramework
    from .on_functions import Functions
    from .on_langchain import LangChain, LangGraph
    from .on_openai import OpenAI
    from .on_pydantic import Pydantic
    from .on_strands import Strands

    FRAMEWORKS = [LangChain, LangGraph, Strands, Adk, OpenAI, Pydantic, AgentFramework, Functions]
    COLUMNS = [] if ENVIRONMENT else [*FRAMEWORKS[:-1], CrewAIColumn, Functions]
