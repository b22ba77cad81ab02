import asyncio
import contextlib
import json
from typing import ClassVar

import agent_framework as af
from agent_framework import AgentSession, ChatResponse, ChatResponseUpdate, Content, Message, ResponseStream

from cedargate.agent_framework import GateProvider

from .base import Agent


class Client(af.FunctionInvocationLayer, af.ChatMiddlewareLayer, af.BaseChatClient):
    def __init__(self, script, **options):
        super().__init__(**options)
        self.script = script

    def _inner_get_response(self, *, messages, stream, options, **_):
        def said(role):
            return [each.text for each in messages if each.role == role and each.text]

        results = [c for each in messages for c in each.contents if c.type == "function_result"]
        self.script.see(lambda: json.dumps([each.to_dict() for each in messages], default=str), said("assistant"))
        offered = [each.name for each in options.get("tools") or () if isinstance(each, af.FunctionTool)]
        turn = self.script.next(said("user"), [(each.result, each.exception is not None) for each in results], offered)
        if isinstance(turn, str):
            contents = (
                [Content.from_text(turn[:3]), Content.from_text(turn[3:])] if stream else [Content.from_text(turn)]
            )
        else:
            contents = [Content.from_function_call(id, name, arguments=json.dumps(args)) for id, name, args in turn]

        async def respond():
            return ChatResponse(
                messages=[Message("assistant", contents)], response_format=options.get("response_format")
            )

        async def updates():
            for each in contents:
                yield ChatResponseUpdate(role="assistant", contents=[each])

        return ResponseStream(updates(), finalizer=ChatResponse.from_updates) if stream else respond()


class AgentFramework(Agent):
    title = "Microsoft Agent Framework"
    modes = ("async", "stream")
    lacks: ClassVar = {
        "handoffs": "A handoff is a step of a workflow, and the gate does not see which agent made it. Its tool is "
        "checked, and each agent's calls are checked for its own principal.",
    }
    limits: ClassVar = {
        "ask_in_a_sub_agent": "`as_tool` cannot pause, and fails the call. An ask there needs `on_ask`.",
        "run_is_a_session": "Agent Framework makes a session for a run that has none, and a provider cannot tell. "
        "So its labels and counts are kept, unless you set `idle_timeout`.",
    }
    tool = staticmethod(af.tool)

    @staticmethod
    def plain_tool(name, schema, body):
        return af.FunctionTool(name=name, func=body, input_model=schema)

    @staticmethod
    def confirming_tool(body):
        return af.tool(body, approval_mode="always_require")

    @staticmethod
    def user_of(session):
        return session.state["user"]

    def build(self, gates, tools, edit, options):
        @af.function_middleware
        async def host(context, call_next):
            context.arguments = edit(context.arguments) if edit else context.arguments
            try:
                await call_next()
            except Exception as error:
                if not self.show_error:
                    raise
                context.result = self.show_error(error)

        self.servers = [each for each in tools if isinstance(each, af.MCPStdioTool)]
        providers = [GateProvider(gate, **options) for gate in gates]
        self.agent = af.Agent(
            Client(self.script), name="helper", tools=tools, middleware=[host], context_providers=providers
        )

    @classmethod
    def with_hosted_tool(cls, gate, tools):
        return cls(gate, [*tools, {"type": "web_search"}]), "web_search"

    @staticmethod
    @contextlib.contextmanager
    def mcp(command, args):
        async def listed():
            async with af.MCPStdioTool("shop", command, args=args) as server:
                return list(server.functions)

        yield [af.MCPStdioTool("shop", command, args=args)], asyncio.run(listed())

    def as_tool(self):
        return self.agent.as_tool(arg_name="input")

    async def acall(self, mode, prompt, user, conversation, approved, edit):
        if prompt and not conversation:
            self.memory.pop(None, None)
        saved, asks = self.memory.get(conversation, (None, ()))
        if edit:
            saved = saved.replace("7070707", str(edit["amount"]))
        session = AgentSession.from_dict(json.loads(saved)) if saved else AgentSession(session_id=conversation)
        session.state["user"] = user
        if prompt:
            messages = [*(Message(role, [text]) for role, text in self.earlier), Message("user", [prompt])]
        else:
            messages = [Message("user", [self._answer(Content.from_dict(each), approved) for each in asks])]
        async with contextlib.AsyncExitStack() as stack:
            for server in self.servers:
                await stack.enter_async_context(server)
            running = self.agent.run(messages, session=session, stream=mode == "stream")
            response = await (running.get_final_response() if mode == "stream" else running)
        asks = [each.to_dict() for each in response.user_input_requests]
        if conversation or asks:
            self.memory[conversation] = (json.dumps(session.to_dict()), asks)
        return None if asks else response.text, len(asks)

    def _answer(self, request, approved):
        answer = request.to_function_approval_response(approved)
        answer.additional_properties["by"] = self.by
        return answer
