"""The adapter for LangChain and LangGraph."""
