import contextlib
import json
from typing import ClassVar

import strands
from mcp import StdioServerParameters, stdio_client
from strands.hooks import BeforeToolCallEvent
from strands.middleware.stages import ExecuteToolStage
from strands.models import Model as BaseModel
from strands.multiagent import Swarm
from strands.tools.mcp import MCPClient
from strands.tools.tools import PythonAgentTool

from cedargate.strands import GateIntervention

from .base import Agent

# A swarm adds this tool to its agents when it is built, which is after the gate.
HANDOFF = {
    "name": "handoff_to_agent",
    "inputSchema": {"type": "object", "properties": {"agent_name": {"type": "string"}, "message": {}, "context": {}}},
}


def text_of(blocks):
    return "".join(block["text"] if "text" in block else json.dumps(block, default=repr) for block in blocks)


class Model(BaseModel):
    def __init__(self, script):
        self.script, self.config = script, {}

    def get_config(self):
        return self.config

    def update_config(self, **config):
        self.config |= config

    def structured_output(self, *args, **kwargs):
        raise NotImplementedError

    async def stream(self, messages, tool_specs=None, *args, **kwargs):
        blocks = [block for message in messages if message["role"] == "user" for block in message["content"]]
        results = [block["toolResult"] for block in blocks if "toolResult" in block]
        results = [(text_of(result["content"]), result["status"] == "error") for result in results]
        prompts = [block["text"] for block in blocks if "text" in block]
        said = [block for message in messages if message["role"] == "assistant" for block in message["content"]]
        self.script.see(lambda: json.dumps(messages, default=repr), [block.get("text") for block in said])
        turn = self.script.next(prompts, results, [spec["name"] for spec in tool_specs or ()])
        yield {"messageStart": {"role": "assistant"}}
        if isinstance(turn, str):
            yield {"contentBlockDelta": {"delta": {"text": turn}}}
            yield {"contentBlockStop": {}}
        for id, name, given in () if isinstance(turn, str) else turn:
            text = given if isinstance(given, str) else json.dumps(given)
            yield {"contentBlockStart": {"start": {"toolUse": {"toolUseId": id, "name": name}}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": text}}}}
            yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "end_turn" if isinstance(turn, str) else "tool_use"}}


class Strands(Agent):
    title = "Strands"
    limits: ClassVar = {
        "run_is_a_session": "An agent object keeps its messages from run to run, so they are the conversation. "
        "Its session ends when the agent next starts with none.",
    }
    tool = staticmethod(strands.tool)

    @staticmethod
    def plain_tool(name, schema, body):
        def call(use, **_):
            return {"toolUseId": use["toolUseId"], "status": "success", "content": [{"text": body(**use["input"])}]}

        return PythonAgentTool(name, {"name": name, "description": name, "inputSchema": {"json": schema}}, call)

    @staticmethod
    def confirming_tool(body):
        @strands.tool(context=True)
        def refund(amount: int, tool_context: strands.ToolContext) -> str:
            """Refund an amount."""
            return body(amount) if tool_context.interrupt("own") is True else "Refused."

        return refund

    @staticmethod
    def user_of(state):
        return state["user"]

    def build(self, gates, tools, edit, options):
        interventions = [GateIntervention(gate, **options) for gate in gates]
        model, self.tools, self.swarm = Model(self.script), tools, None
        self.agent = strands.Agent(model=model, tools=tools, interventions=interventions, callback_handler=None)
        self.blank = self.agent.take_snapshot(preset="session")

        def last(context, proceed):
            return proceed(context.replace(tool_use={**context.tool_use, "input": edit(context.tool_use["input"])}))

        if edit:  # added once the run is under way, and so after the gate's own
            self.agent.hooks.add_callback(
                BeforeToolCallEvent, lambda _: self.memory.setdefault("edits", False) or self._add(last)
            )

    def _add(self, middleware):
        self.memory["edits"] = True
        self.agent.add_middleware(ExecuteToolStage, middleware)

    @classmethod
    def with_hosted_tool(cls, gate, tools):
        agent = cls(gate, tools)
        agent.agent.model.update_config(gemini_tools=["search"])
        return agent, "gemini_tools"

    @staticmethod
    @contextlib.contextmanager
    def mcp(command, args):
        with MCPClient(lambda: stdio_client(StdioServerParameters(command=command, args=args))) as client:
            tools = client.list_tools_sync()
            yield tools, tools

    def as_tool(self):
        return self.agent.as_tool(name="helper", description="Delegate.")

    def hands_off_to(self, other):
        self.agent.name, other.agent.name = "desk", "helper"
        self.swarm, self.swarm_asks = Swarm([self.agent, other.agent]), []
        return [*self.tools, HANDOFF], (HANDOFF["name"], {"agent_name": "helper", "message": "Help."})

    async def _run_swarm(self, user, prompt, approved, edit):
        answers = [{"interruptResponse": {"interruptId": ask.id, "response": approved}} for ask in self.swarm_asks]
        result = await self.swarm.invoke_async(prompt or answers, invocation_state={"user": user})
        self.swarm_asks = result.interrupts
        if result.interrupts:
            return None, len(result.interrupts)
        return str(result.results[result.node_history[-1].node_id].result).strip(), 0

    def call(self, conversation, user, **request):
        return self._ended(
            conversation, self.agent(self._given(conversation, **request), invocation_state={"user": user})
        )

    async def acall(self, mode, conversation, user, **request):
        if self.swarm:
            return await self._run_swarm(user, **request)
        given, state = self._given(conversation, **request), {"user": user}
        if mode == "async":
            return self._ended(conversation, await self.agent.invoke_async(given, invocation_state=state))
        events = [event async for event in self.agent.stream_async(given, invocation_state=state)]
        return self._ended(conversation, events[-1]["result"])

    def _given(self, conversation, prompt, approved, edit):
        if prompt and not conversation:
            self.memory.pop(None, None)
        snapshot, asks = self.memory.get(conversation, (self.blank, ()))
        self.agent.load_snapshot(snapshot)
        if edit:
            self.agent._interrupt_state.pending_tool_execution.assistant_message["content"][0]["toolUse"]["input"] = (
                edit
            )
        if prompt and self.earlier:
            return [{"role": role, "content": [{"text": text}]} for role, text in (*self.earlier, ("user", prompt))]
        named = {"approved": approved, "by": self.by} if self.by else approved
        responses = [{"interruptId": id, "response": approved if name == "own" else named} for id, name in asks]
        return prompt or [{"interruptResponse": response} for response in responses]

    def _ended(self, conversation, result):
        asks = [(each.id, each.name) for each in result.interrupts or ()]
        if conversation or asks:
            self.memory[conversation] = (self.agent.take_snapshot(preset="session"), asks)
        return None if asks else str(result).strip(), len(asks)
