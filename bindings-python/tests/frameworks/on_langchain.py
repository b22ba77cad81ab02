import asyncio
import contextlib
import json
from typing import Any, ClassVar

from fastmcp.client.transports import StdioTransport
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ToolErrorMiddleware
from langchain.mcp import MCPAdapter
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

from cedargate.langchain import GateMiddleware

from .base import Agent


class Model(BaseChatModel):
    script: Any
    offered: list = []  # noqa: RUF012
    _llm_type: ClassVar = "scripted"

    def bind_tools(self, tools, **kwargs):
        return self.model_copy(update={"offered": [getattr(each, "name", "hosted") for each in tools]})

    def _generate(self, messages, *args, **kwargs):
        prompts = [message.text for message in messages if message.type == "human"]
        results = [(message.text, message.status == "error") for message in messages if message.type == "tool"]
        self.script.see(
            lambda: json.dumps(convert_to_openai_messages(messages), default=repr),
            [message.text for message in messages if message.type == "ai"],
        )
        turn = self.script.next(prompts, results, self.offered)
        calls = [] if isinstance(turn, str) else [{"id": id, "name": name, "args": args} for id, name, args in turn]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else turn, tool_calls=calls))])


class Edit(AgentMiddleware):
    def __init__(self, edit):
        self.edit = edit

    def wrap_tool_call(self, request, handler):
        return handler(request.override(tool_call={**request.tool_call, "args": self.edit(request.tool_call["args"])}))

    async def awrap_tool_call(self, request, handler):
        return await self.wrap_tool_call(request, handler)


class LangChain(Agent):
    title = "LangChain"
    lacks: ClassVar = {
        "handoffs": "A handoff is a jump in your graph, and the gate does not see which agent made it. "
        "The tool that jumps is checked, and each agent's calls are checked for its own principal in the same session.",
    }
    limits: ClassVar = dict.fromkeys(
        ("run_keeps_its_session", "paused_history_without_calls"),
        "LangGraph pauses only with a `thread_id`, so an ask in a run without one is refused.",
    )
    tool = staticmethod(tool)

    @staticmethod
    def plain_tool(name, schema, body):
        return StructuredTool(name=name, description=name, args_schema=schema, func=body)

    @staticmethod
    def confirming_tool(body):
        def refund(amount: int) -> str:
            """Refund an amount."""
            return body(amount) if interrupt({"question": "Sure?"}) is True else "Refused."

        return tool(refund)

    @staticmethod
    def user_of(runtime):
        return runtime.context["user"]

    def build(self, gates, tools, edit, options, **extras):
        middleware = [*(GateMiddleware(gate, **options) for gate in gates), *([Edit(edit)] if edit else [])]
        if self.show_error:
            middleware.insert(0, ToolErrorMiddleware(lambda error, request: self.show_error(error)))
        self.graph = create_agent(Model(script=self.script), tools, middleware=middleware, **extras)

    @classmethod
    def with_hosted_tool(cls, gate, tools):
        return cls(gate, [*tools, {"type": "web_search"}]), "web_search"

    @staticmethod
    @contextlib.contextmanager
    def mcp(command, args):
        tools = asyncio.run(MCPAdapter(StdioTransport(command, args, keep_alive=False)).list_tools())
        yield tools, tools

    def as_tool(self):
        async def helper(input: str) -> str:
            return (await self.graph.ainvoke({"messages": [("user", input)]}))["messages"][-1].text

        return StructuredTool.from_function(coroutine=helper, description="Delegate.")

    def call(self, **request):
        with self._request(**request) as (graph, given, options, ended):
            ended.append(graph.invoke(given, **options))
        return ended[-1]

    async def acall(self, mode, **request):
        with self._request(**request) as (graph, given, options, ended):
            if mode == "async":
                ended.append(await graph.ainvoke(given, **options))
            else:
                events = [event async for event in graph.astream(given, stream_mode=["messages", "values"], **options)]
                ended.append([state for kind, state in events if kind == "values"][-1])
        return ended[-1]

    @contextlib.contextmanager
    def _request(self, prompt, user, conversation, approved, edit):
        saver = InMemorySaver()
        for thread, spaces in self.memory.get("storage", {}).items():
            saver.storage[thread].update(spaces)
        saver.writes.update(self.memory.get("writes", {}))
        saver.blobs.update(self.memory.get("blobs", {}))
        graph = self.graph.copy({"checkpointer": saver}) if conversation else self.graph
        config = {"configurable": {"thread_id": conversation}} if conversation else {}
        given = {"messages": [*self.earlier, ("user", prompt)]}
        if prompt is None:
            asks = graph.get_state(config).interrupts
            answers = {
                each.id: {"ask": each.value["ask"], "approved": approved, "by": self.by}
                for each in asks
                if "ask" in each.value
            }
            given = Command(resume={each.id: approved for each in asks} | answers)
        if edit:
            self._edit_checkpoint(saver, config, edit)
        ended = []
        yield graph, given, {"config": config, "context": {"user": user}}, ended
        storage = {thread: dict(spaces) for thread, spaces in saver.storage.items()}
        self.memory = {"storage": storage, "writes": dict(saver.writes), "blobs": dict(saver.blobs)}
        asks = graph.get_state(config).interrupts if conversation else ()
        ended.append((None if asks else ended[0]["messages"][-1].text, len(asks)))

    @staticmethod
    def _edit_checkpoint(saver, config, args):
        stored = saver.get_tuple(config)
        values = stored.checkpoint["channel_values"]
        for call in [*values["messages"][-1].tool_calls, *(send.arg[0] for send in values.get("__pregel_tasks", ()))]:
            call["args"] = args
        saver.put(stored.parent_config, stored.checkpoint, stored.metadata, stored.checkpoint["channel_versions"])


WRAPPERS = ("wrap_tool_call", "awrap_tool_call")


def nested(wrappers):
    """One wrapper of tool calls from several, the first outermost."""
    first, *rest = wrappers
    return (lambda call, run: first(call, lambda it: nested(rest)(it, run))) if rest else first


class LangGraph(LangChain):
    title = "LangGraph `ToolNode`"
    _ALONE = (
        "A plain `ToolNode` runs all of a message's calls again on resume. So a call that needs approval pauses "
        "only if it is alone, and the model is otherwise told to make it alone."
    )
    _YOUR_NODE = "Your own node calls the model, so the gate does not see which tools it offers."
    lacks: ClassVar = LangChain.lacks | {"model_calls": _YOUR_NODE}
    limits: ClassVar = LangChain.limits | {
        "asks_beside_other_calls": _ALONE,
        "restart_while_paused": _ALONE,
        "run_is_a_session": "A `ToolNode` does not show a run. With no `thread_id` or `session`, "
        "the calls of one principal share one session.",
    }

    def build(self, gates, tools, edit, options):
        graph, model = StateGraph(MessagesState), Model(script=self.script).bind_tools(tools)
        ours = [GateMiddleware(gate, **options) for gate in gates]
        layers = [*ours, Edit(edit or dict)]
        settings = {name: nested([getattr(each, name) for each in layers]) for name in WRAPPERS} if ours else {}
        if self.show_error:
            settings["handle_tool_errors"] = lambda error: self.show_error(error)
        prompts = [(f"prompt-{number}", each.before_agent) for number, each in enumerate(ours)]
        replies = [(f"reply-{number}", each.record_reply) for number, each in enumerate(ours)]
        nodes = [*prompts, ("model", lambda state: {"messages": [model.invoke(state["messages"])]}), *replies]
        graph.add_sequence(nodes).add_edge(START, nodes[0][0]).add_conditional_edges(nodes[-1][0], tools_condition)
        graph.add_node("tools", ToolNode(tools, **settings)).add_edge("tools", "model")
        self.graph = graph.compile()
