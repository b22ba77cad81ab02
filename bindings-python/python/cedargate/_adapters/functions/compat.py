"""The frameworks' classes that a plain function may meet, by package and name, so that none has to be imported."""

from typing import Any

# Types and marks of the parameters that a framework fills in, and that the model never sees.
CONTEXTS = {
    ("langchain_core", "_DirectlyInjectedToolArg"),
    ("strands", "ToolContext"),
    ("google", "ReadonlyContext"),
    ("agents", "RunContextWrapper"),
    ("pydantic_ai", "RunContext"),
    ("agent_framework", "FunctionInvocationContext"),
    ("workflows", "Context"),  # LlamaIndex
    ("agno", "RunContext"),
}
INJECTED = CONTEXTS | {
    ("langchain_core", "InjectedToolArg"),
    ("langchain_core", "RunnableConfig"),
    ("agno", "Agent"),
    ("agno", "Team"),
}

# A wrapped function may be any framework's tool, and raise what that one uses to pause, hand over or answer later.
SIGNALS: dict[Any, Any] = {
    ("langgraph", "GraphInterrupt"): "paused",
    ("langgraph", "ParentCommand"): "returned",
    ("strands", "InterruptException"): "paused",
    ("google", "NodeInterruptedError"): "paused",
    ("pydantic_ai", "ApprovalRequired"): "paused",
    ("pydantic_ai", "CallDeferred"): "deferred",
}
