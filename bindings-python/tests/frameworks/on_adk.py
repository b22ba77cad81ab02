import asyncio
import contextlib
import json
import uuid
from typing import Any, ClassVar

import pydantic_core
from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.apps import App
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, BaseTool, FunctionTool
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from google.genai import types
from mcp import StdioServerParameters

from cedargate.adk import GatePlugin

from .base import Agent

CONFIRM = "adk_request_confirmation"


class Model(BaseLlm):
    model: str = "scripted"
    script: Any

    async def generate_content_async(self, llm_request, stream=False):
        parts = [part for content in llm_request.contents if content.role == "user" for part in content.parts]
        results = [part.function_response.response for part in parts if part.function_response]
        results = [
            (str(each.get("error") or each.get("result") or json.dumps(each, default=repr)), "error" in each)
            for each in results
        ]
        offered = [each.name for group in llm_request.config.tools or () for each in group.function_declarations or ()]
        self.script.see(
            lambda: pydantic_core.to_json(llm_request.contents, bytes_mode="base64", fallback=repr).decode(),
            [part.text for content in llm_request.contents if content.role == "model" for part in content.parts],
        )
        turn = self.script.next([part.text for part in parts if part.text], results, offered)
        if isinstance(turn, str):
            parts = [types.Part(text=turn)]
            if stream:
                yield LlmResponse(content=types.Content(role="model", parts=[types.Part(text=turn)]), partial=True)
        else:
            parts = [
                types.Part(function_call=types.FunctionCall(id=id, name=name, args=args)) for id, name, args in turn
            ]
        yield LlmResponse(content=types.Content(role="model", parts=parts))


class PlainTool(BaseTool):
    def __init__(self, name, schema, body):
        super().__init__(name=name, description=name)
        self.schema, self.body = schema, body

    def _get_declaration(self):
        return types.FunctionDeclaration(name=self.name, parameters_json_schema=self.schema)

    async def run_async(self, *, args, tool_context):
        return self.body(**args)


class Adk(Agent):
    title = "Google ADK"
    _SESSION = "Every run has an ADK session, which is the conversation and holds its history."
    lacks: ClassVar = {"client_history": _SESSION}
    limits: ClassVar = {
        "coercion": 'ADK does not validate arguments, so the body would get the text `"500"`. The gate denies it.',
        "decimals": "ADK makes no `Decimal`, and the body would get a number or a text. Declare a `float`.",
        "ask_in_a_sub_agent": "ADK cannot resume a call inside an `AgentTool`, so an ask there needs `on_ask`.",
        **dict.fromkeys(
            ("pauses_for_each_approver", "approver_lapses"),
            "ADK pauses a call once. It is stopped, its ask stays pending, and the model's retry pauses for the rest.",
        ),
        "run_is_a_session": _SESSION,
    }
    tool = FunctionTool
    plain_tool = PlainTool

    @staticmethod
    def confirming_tool(body):
        return FunctionTool(body, require_confirmation=True)

    @staticmethod
    def user_of(context):
        return context.run_config.custom_metadata["user"]

    def build(self, gates, tools, edit, options):
        def last(tool, args, tool_context):
            args.update(edit(args))

        self.agent = LlmAgent(
            name="desk", model=Model(script=self.script), tools=tools, before_tool_callback=last if edit else None
        )
        if self.show_error:
            self.agent.on_tool_error_callback = lambda error, **_: {"error": self.show_error(error)}
        # One plugin serves all of an app's agents.
        self.principals = {"desk": options["principal"]}
        for each in tools:
            self.principals |= getattr(each, "principals", {})

        self.session = options.get("session")
        if sessions := {name: id for each in tools for name, id in getattr(each, "sessions", {}).items()}:
            options["session"] = lambda context: sessions.get(context.agent_name, context.session.id)

        def principal(context):
            given = self.principals[context.agent_name]
            return given(context) if callable(given) else given

        self.plugins = [GatePlugin(gate, **options | {"principal": principal}) for gate in gates]

    @classmethod
    def with_hosted_tool(cls, gate, tools):
        agent = cls(gate, tools)
        agent.agent.code_executor = UnsafeLocalCodeExecutor()
        return agent, "code"

    @staticmethod
    @contextlib.contextmanager
    def mcp(command, args):
        def toolset():
            server = StdioServerParameters(command=command, args=args)
            return McpToolset(connection_params=StdioConnectionParams(server_params=server, timeout=60))

        async def listed():
            async with contextlib.AsyncExitStack() as stack:
                stack.push_async_callback((opened := toolset()).close)
                return await opened.get_tools()

        yield [toolset()], asyncio.run(listed())

    def as_tool(self):
        self.agent.name = "helper"
        tool = AgentTool(self.agent)
        tool.principals = {"helper": self.principals["desk"]}
        tool.sessions = {"helper": self.session} if self.session else {}
        return tool

    @staticmethod
    def delegation(text):
        return "helper", {"request": text}

    def hands_off_to(self, other):
        other.agent.name, other.agent.parent_agent = "helper", self.agent
        self.agent.sub_agents.append(other.agent)
        self.principals["helper"] = other.principals["desk"]
        return self.agent, ("transfer_to_agent", {"agent_name": "helper"})

    def call(self, **request):
        runner, options = asyncio.run(self._request("sync", **request))
        return self._ended(runner, list(runner.run(**options)))

    async def acall(self, mode, **request):
        runner, options = await self._request(mode, **request)
        async with runner:
            return self._ended(runner, [event async for event in runner.run_async(**options)])

    async def _request(self, mode, prompt, user, conversation, approved, edit):
        runner = InMemoryRunner(app=App(name="shop", root_agent=self.agent, plugins=self.plugins))
        if prompt and not conversation:
            self.unnamed = uuid.uuid4().hex
        service, ids = runner.session_service, {"user_id": "customer", "session_id": conversation or self.unnamed}
        service.sessions = self.memory
        if not await service.get_session(app_name="shop", **ids):
            await service.create_session(app_name="shop", **ids)
        events = self.memory["shop"]["customer"][ids["session_id"]].events
        calls = [call for event in events for call in event.get_function_calls()]
        for call in calls if edit else ():
            if call.name == CONFIRM:
                call.args["originalFunctionCall"]["args"] = edit
            else:
                call.args = edit
        answered = {response.id for event in events for response in event.get_function_responses()}
        waiting = [call for call in calls if call.name == CONFIRM and call.id not in answered]
        response = {"confirmed": approved, "payload": {"by": self.by or "ana"}}
        answers = [types.FunctionResponse(id=call.id, name=CONFIRM, response=response) for call in waiting]
        parts = [types.Part(text=prompt)] if prompt else [types.Part(function_response=each) for each in answers]
        streaming = StreamingMode.SSE if mode == "stream" else StreamingMode.NONE
        config = RunConfig(streaming_mode=streaming, custom_metadata={"user": user})
        return runner, {**ids, "new_message": types.Content(role="user", parts=parts), "run_config": config}

    def _ended(self, runner, events):
        asks = sum(call.name == CONFIRM for event in events for call in event.get_function_calls())
        return None if asks else events[-1].content.parts[0].text, asks
