"""Gates a LangChain agent, or the `ToolNode` of a graph of your own."""

from ._adapters.langchain.middleware import GateMiddleware

__all__ = ["GateMiddleware"]
