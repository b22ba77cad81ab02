import asyncio
import contextlib
import dataclasses
import json
from typing import ClassVar

import pydantic_ai
from fastmcp.client.transports import StdioTransport
from pydantic_ai import DeferredToolRequests, DeferredToolResults, ToolApproved
from pydantic_ai.capabilities import AbstractCapability, NativeTool
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelRequest, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.toolsets import FunctionToolset, WrapperToolset

from cedargate.pydantic_ai import GateCapability

from .base import Agent

pydantic_ai.models.ALLOW_MODEL_REQUESTS = False


def as_sent(part):
    """A part of a message, as Pydantic AI's models put it to a provider."""
    if part.part_kind == "tool-return":
        return part.model_response_str()
    if part.part_kind == "tool-call":
        return part.args_as_json_str()
    return part.model_response() if part.part_kind == "retry-prompt" else str(part.content)


def model_for(script):
    def turn(messages, info):
        parts = [part for message in messages for part in message.parts]
        results = [(str(p.content), p.outcome != "success") for p in parts if p.part_kind == "tool-return"]
        prompts = [part.content for part in parts if part.part_kind == "user-prompt"]
        script.see(lambda: "\n".join(map(as_sent, parts)), [part.content for part in parts if part.part_kind == "text"])
        return script.next(prompts, results, [tool.name for tool in info.function_tools])

    async def respond(messages, info):
        said = turn(messages, info)
        calls = [] if isinstance(said, str) else [ToolCallPart(name, args, id) for id, name, args in said]
        return ModelResponse(calls or [TextPart(said)])

    async def stream(messages, info):
        said = turn(messages, info)
        if isinstance(said, str):
            yield said
        else:
            yield {n: DeltaToolCall(name, json.dumps(args), tool_call_id=id) for n, (id, name, args) in enumerate(said)}

    return FunctionModel(respond, stream_function=stream)


@dataclasses.dataclass
class Edit(WrapperToolset):
    edit: object

    async def call_tool(self, name, tool_args, ctx, tool):
        return await super().call_tool(name, self.edit(tool_args), ctx, tool)


@dataclasses.dataclass
class ShowErrors(AbstractCapability):
    show: object

    async def on_tool_execute_error(self, ctx, *, error, **_):
        raise pydantic_ai.ToolFailed(self.show(error))


class Pydantic(Agent):
    title = "Pydantic AI"
    lacks: ClassVar = {
        "handoffs": "Pydantic AI has no handoffs. Your code starts the next agent, and gives it the same conversation.",
    }
    limits: ClassVar = {
        "ask_in_a_sub_agent": "Your tool runs the sub-agent, and gets its `DeferredToolRequests` to deal with. "
        "`on_ask` needs no such code.",
        "run_is_a_session": "Pydantic AI gives every run a `conversation_id`, which a later run may continue. "
        "So its labels and counts are kept, unless you set `idle_timeout`.",
    }
    tool = pydantic_ai.Tool

    @staticmethod
    def plain_tool(name, schema, body):
        return pydantic_ai.Tool.from_schema(body, name, name, schema)

    @staticmethod
    def confirming_tool(body):
        return pydantic_ai.Tool(body, requires_approval=True)

    @staticmethod
    def user_of(context):
        return context.deps

    def build(self, gates, tools, edit, options):
        functions = FunctionToolset([each for each in tools if isinstance(each, pydantic_ai.Tool)], max_retries=9)
        self.agent = pydantic_ai.Agent(
            model_for(self.script),
            toolsets=[Edit(functions, edit) if edit else functions, *(t for t in tools if isinstance(t, MCPToolset))],
            capabilities=[
                *([ShowErrors(self.show_error)] if self.show_error else []),
                *(GateCapability(gate, **options) for gate in gates),
                *(t for t in tools if isinstance(t, NativeTool)),
            ],
            output_type=[str, DeferredToolRequests],
            retries=9,
        )

    @classmethod
    def with_hosted_tool(cls, gate, tools):
        return cls(gate, [*tools, NativeTool(WebSearchTool())]), "web_search"

    @staticmethod
    @contextlib.contextmanager
    def mcp(command, args):
        toolset = MCPToolset(StdioTransport(command, args, keep_alive=False), init_timeout=60)
        yield [toolset], asyncio.run(toolset.list_tools())

    def as_tool(self):
        async def helper(input: str) -> str:
            """Delegate."""
            return str((await self.agent.run(input, output_type=str)).output)

        return pydantic_ai.Tool(helper)

    def call(self, conversation, **request):
        return self._ended(conversation, self.agent.run_sync(**self._request(conversation, **request)))

    async def acall(self, mode, conversation, **request):
        async def listen(context, events):
            async for _ in events:
                pass

        handler = {"event_stream_handler": listen} if mode == "stream" else {}
        return self._ended(conversation, await self.agent.run(**self._request(conversation, **request), **handler))

    def _request(self, conversation, prompt, user, approved, edit):
        if prompt and not conversation:
            self.memory.pop(None, None)
        history, asks = self.memory.get(conversation, ("[]", ()))
        options = {"deps": user, "conversation_id": conversation}
        options["message_history"] = ModelMessagesTypeAdapter.validate_json(history)
        if prompt:
            for role, text in self.earlier:
                said = ModelRequest.user_text_prompt(text) if role == "user" else ModelResponse([TextPart(text)])
                options["message_history"].append(said)
            return {"user_prompt": prompt, **options}
        answer = ToolApproved(override_args=edit) if edit else approved
        metadata = {id: {"by": self.by} for id in asks if self.by}
        results = DeferredToolResults(approvals=dict.fromkeys(asks, answer), metadata=metadata)
        return {"deferred_tool_results": results, **options}

    def _ended(self, conversation, result):
        asks = [] if isinstance(result.output, str) else [call.tool_call_id for call in result.output.approvals]
        if conversation or asks:
            self.memory[conversation] = (result.all_messages_json(), asks)
        return None if asks else result.output, len(asks)
