"""The frameworks, in the order of the support table's columns."""

from .on_adk import Adk
from .on_functions import Functions
from .on_langchain import LangChain, LangGraph
from .on_openai import OpenAI
from .on_pydantic import Pydantic
from .on_strands import Strands

FRAMEWORKS = [LangChain, LangGraph, Strands, Adk, OpenAI, Pydantic, Functions]
