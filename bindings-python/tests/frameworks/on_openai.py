import asyncio
import contextlib
import dataclasses
import json
from typing import ClassVar

import agents
from agents.mcp import MCPServer, MCPServerStdio
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from cedargate.openai_agents import approve, gate_agent

from .base import Agent

agents.set_tracing_disabled(True)


def model_for(script):
    def respond(call):
        prompts = [item["content"] for item in call.input if item.get("role") == "user"]
        results = [(str(item["output"]), None) for item in call.input if item.get("type") == "function_call_output"]
        offered = [*(tool.name for tool in call.tools), *(each.tool_name for each in call.handoffs)]
        said = [item["content"] for item in call.input if item.get("role") == "assistant"]
        replies = [each if isinstance(each, str) else each[0]["text"] for each in said]
        script.see(lambda: json.dumps(call.input, default=repr), replies)
        turn = script.next(prompts, results, offered)
        if isinstance(turn, str):
            return [assistant_message(turn)]
        return [function_call(name, args, call_id=id) for id, name, args in turn]

    return ScriptedModel([ModelStep.respond(respond) for _ in range(250)])


class OpenAI(Agent):
    title = "OpenAI Agents"
    limits: ClassVar = {
        "hidden_tool_is_denied": "The SDK raises `ModelBehaviorError` for a call to a hidden tool, unless "
        "`RunConfig.tool_not_found_behavior` says otherwise. The body does not run.",
        **dict.fromkeys(
            ("pauses_for_each_approver", "approver_lapses"),
            "The SDK pauses a call once. It is stopped, its ask stays pending, and the model's retry pauses for the "
            "rest.",
        ),
    }
    tool = staticmethod(agents.function_tool)

    @staticmethod
    def plain_tool(name, schema, body):
        async def invoke(context, text):
            return body(**json.loads(text))

        return agents.FunctionTool(name, name, schema, invoke, strict_json_schema=False)

    @staticmethod
    def confirming_tool(body):
        return agents.function_tool(body, needs_approval=True)

    @staticmethod
    def failing_tool(function, show_error):
        return agents.function_tool(function, failure_error_function=lambda context, error: show_error(error))

    @staticmethod
    def user_of(context):
        return context.context["user"]

    def build(self, gates, tools, edit, options):
        model = model_for(self.script)
        self.servers = [each for each in tools if isinstance(each, MCPServer)]
        tools = [each for each in tools if each not in self.servers]

        agent = agents.Agent(name="desk", model=model, tools=tools, mcp_servers=self.servers)
        session = {"session": lambda context: context.context["conversation"]}
        self.agent = self.without_session = agent
        for gate in reversed(gates):
            self.agent = gate_agent(self.agent, gate, **session | options)
            self.without_session = gate_agent(self.without_session, gate, **options)

        if edit:  # A guardrail cannot rewrite arguments, so code that does wraps each tool's invoker.
            listed = self.agent.get_all_tools

            def edited(tool):
                def invoke(context, text):
                    return tool.on_invoke_tool(context, json.dumps(edit(json.loads(text))))

                return dataclasses.replace(tool, on_invoke_tool=invoke)

            async def get_all_tools(context):
                return [edited(tool) for tool in await listed(context)]

            self.agent.get_all_tools = get_all_tools

    @classmethod
    def with_hosted_tool(cls, gate, tools):
        return cls(gate, [*tools, agents.WebSearchTool()]), "web_search"

    @staticmethod
    @contextlib.contextmanager
    def mcp(command, args):
        server = MCPServerStdio({"command": command, "args": args}, client_session_timeout_seconds=60)

        async def listed():
            async with server:
                return await server.list_tools()

        yield [server], asyncio.run(listed())

    def as_tool(self):
        self.agent.name = "helper"
        return self.agent.as_tool("helper", "Delegate.")

    def hands_off_to(self, other):
        other.agent.name = "helper"
        self.agent.handoffs.append(other.agent)
        return self.agent, ("transfer_to_helper", {})

    def call(self, conversation, **request):
        agent, given, options = asyncio.run(self._request(conversation, **request))
        return self._ended(conversation, agents.Runner.run_sync(agent, given, **options))

    async def acall(self, mode, conversation, **request):
        async with contextlib.AsyncExitStack() as stack:
            for server in self.servers:
                await stack.enter_async_context(server)
            agent, given, options = await self._request(conversation, **request)
            if mode == "async":
                return self._ended(conversation, await agents.Runner.run(agent, given, **options))
            result = agents.Runner.run_streamed(agent, given, **options)
            async for _ in result.stream_events():
                pass
            return self._ended(conversation, result)

    async def _request(self, conversation, prompt, user, approved, edit):
        agent, kept = self.agent if conversation else self.without_session, self.memory.get(conversation, [])
        context = {"user": user, "conversation": conversation}
        if prompt:
            new = [{"role": role, "content": text} for role, text in (*self.earlier, ("user", prompt))]
            return agent, [*(kept if conversation else []), *new], {"context": context}
        state = await agents.RunState.from_json(agent, json.loads(kept), context_override=context)
        for ask in state.get_interruptions():
            if approved and self.by:
                approve(state, ask, by=self.by)
            else:
                state.approve(ask) if approved else state.reject(ask)
        if self.by:  # Who approves must outlast a save.
            state = await agents.RunState.from_json(agent, json.loads(state.to_string()), context_override=context)
        return agent, state, {}

    def resume(self, *args, edit=None, **options):
        if edit:  # The SDK binds an approval to the stored call, so whoever edits the one must edit the other.
            from agents._tool_invocation import tool_invocation_identity

            call = next(each for each in json.loads(self.memory["c1"])["model_responses"][-1]["output"])
            edited = {**call, "arguments": json.dumps(edit)}
            swaps = [(json.dumps(call["arguments"]), json.dumps(edited["arguments"]))]
            swaps.append(tuple(tool_invocation_identity(each)[-1] for each in (call, edited)))
            for old, new in swaps:
                self.memory["c1"] = self.memory["c1"].replace(old, new)
        return super().resume(*args, **options)

    def _ended(self, conversation, result):
        self.memory[conversation] = result.to_state().to_string() if result.interruptions else result.to_input_list()
        return result.final_output, len(result.interruptions)
