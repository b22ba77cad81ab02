import contextlib
import contextvars
import functools
import json
import re
from typing import Any

import crewai
import pydantic
from crewai.hooks.dispatch import InterceptionPoint, scoped_hooks
from crewai.mcp import MCPServerStdio
from crewai.tools import BaseTool, tool

from cedargate.crewai import gate_crew

from .apart import CrewAIColumn

_request = contextvars.ContextVar("request")


class Model(crewai.BaseLLM):
    """A script, as a model with native calls or as one that writes them in its text."""

    model: str = "scripted"
    script: Any = None
    is_native: bool = True

    def supports_function_calling(self):
        return self.is_native

    def call(self, messages, tools=None, **_):
        def said(role):
            return [each["content"] for each in messages if each["role"] == role and each["content"]]

        self.script.see(lambda: json.dumps(messages, ensure_ascii=False), said("assistant"))
        prompts = [re.sub(r"(?s)^\s*Current Task: (.*?)\n*$", r"\1", text) for text in said("user")]
        results = [(text, None) for text in said("tool")]
        turn = self.script.next(prompts, results, [each["function"]["name"] for each in tools or ()])
        if isinstance(turn, str):
            return turn if tools else f"Thought: I know.\nFinal Answer: {turn}"
        if not self.is_native:
            [(_, name, args)] = turn
            return f"Thought: I will act.\nAction: {name}\nAction Input: {json.dumps(args)}"
        return [{"id": id, "function": {"name": name, "arguments": json.dumps(args)}} for id, name, args in turn]


def agent_for(script, tools=(), role="desk", is_native=True, **options):
    model = Model(model="scripted", script=script, is_native=is_native)
    return crewai.Agent(role=role, goal="Help.", backstory="None.", llm=model, tools=list(tools), **options)


class CrewAI(CrewAIColumn):
    @staticmethod
    def tool(function):
        return tool(function)

    @staticmethod
    def failing_tool(function, show_error):
        @functools.wraps(function)
        def call(**args):
            try:
                return function(**args)
            except Exception as error:
                raise RuntimeError(show_error(error)) from None

        return tool(call)

    @staticmethod
    def plain_tool(name, schema, body):
        class Unchecked(pydantic.BaseModel):
            @classmethod
            def model_json_schema(cls, **_):
                return json.loads(json.dumps(schema))

        class Plain(BaseTool):
            def _run(self, **args):
                return body(**args)

        return Plain(name=name, description=name, args_schema=Unchecked)

    @staticmethod
    @contextlib.contextmanager
    def mcp(command, args):
        tools = agent_for(None).get_mcp_tools([MCPServerStdio(command=command, args=args)])
        for each in tools:
            each.name = each.original_tool_name
        yield tools, tools

    @staticmethod
    def user_of(agent):
        return _request.get()["user"]

    def build(self, gates, tools, edit, options):
        options.pop("hide_tools", None)
        self.gates, self.options, self.edit = gates, options, edit
        self.agent = agent_for(self.script, tools, max_retry_limit=0)

    def as_tool(self):
        def helper(input: str) -> str:
            """Delegate."""
            with self._started(None):
                return self.agent.kickoff(input).raw

        return tool(helper)

    def call(self, prompt, user, conversation, **_):
        _request.set({"user": user})
        with self._started(conversation):
            return self._ended(conversation, self.agent.kickoff(self._messages(conversation, prompt)))

    async def acall(self, mode, prompt, user, conversation, **_):
        _request.set({"user": user})
        with self._started(conversation):
            return self._ended(conversation, await self.agent.kickoff_async(self._messages(conversation, prompt)))

    def _started(self, conversation):
        for gate in self.gates:
            gate_crew(self.agent, gate, **{"session": conversation} | self.options)
        if not self.edit:
            return contextlib.nullcontext()
        return scoped_hooks({InterceptionPoint.PRE_TOOL_CALL: [lambda c: c.tool_input.update(self.edit(c.tool_input))]})

    def _messages(self, conversation, prompt):
        earlier = [{"role": role, "content": text} for role, text in self.earlier]
        return [*self.memory.get(conversation, ()), *earlier, {"role": "user", "content": prompt}]

    def _ended(self, conversation, output):
        if conversation:
            self.memory[conversation] = [each for each in output.messages if each["role"] != "system"]
        return output.raw, 0
