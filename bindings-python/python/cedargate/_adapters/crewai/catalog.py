"""CrewAI's tools: their definitions, and the arguments that their bodies get."""

from __future__ import annotations

from typing import Any

from crewai import Crew, Process
from crewai.tools.agent_tools.ask_question_tool import AskQuestionTool
from crewai.tools.agent_tools.base_agent_tools import BaseAgentTool
from crewai.tools.agent_tools.delegate_work_tool import DelegateWorkTool
from crewai.tools.memory_tools import RecallMemoryTool, RememberTool
from crewai.utilities.string_utils import sanitize_tool_name
from pydantic_core import to_jsonable_python

from ..._calls import unless_undeclared
from ..._pydantic import validated_schema
from ..._values import Unreadable, record_keys, simplify


def definition(tool: Any) -> dict[str, Any]:
    return _definition(tool.name, tool.description, tool.args_schema)


def tools_of(holder: Any) -> list[object]:
    """The tools of an agent or a crew, with those that CrewAI adds for delegation and memory."""
    agents = agents_of(holder)
    owners = [*agents, *holder.tasks] if isinstance(holder, Crew) else agents
    own = {id(tool): tool for owner in owners for tool in owner.tools or () if not isinstance(tool, BaseAgentTool)}
    added: list[Any] = []
    if getattr(holder, "process", None) == Process.hierarchical or any(each.allow_delegation for each in agents):
        added += [DelegateWorkTool, AskQuestionTool]
    if any(each.memory for each in (holder, *agents)):
        added += [RecallMemoryTool, RememberTool]
    definitions = [definition(tool) for tool in own.values()]
    definitions += [
        _definition(f["name"].default, "", f["args_schema"].default) for f in (c.model_fields for c in added)
    ]
    # Agents often have a copy each of one tool.
    return [each for index, each in enumerate(definitions) if each not in definitions[:index]]


def agents_of(holder: Any) -> list[Any]:
    if not isinstance(holder, Crew):
        return [holder]
    agents = [*holder.agents, holder.manager_agent, *(task.agent for task in holder.tasks)]
    return [each for each in agents if each is not None]


def received(model: Any, given: dict[str, Any]) -> tuple[object, object]:
    """What the body will get for this input: in the shape of the tool's schema, and as its keywords.

    CrewAI validates the input after the hooks. So a default that differs each time is first written into `given`.
    """
    if model is None or not model.model_fields:
        return given, given
    keys = record_keys(model) or {}
    try:
        validated = model.model_validate(given)
        if made := {n for n, f in model.model_fields.items() if f.default_factory} - validated.model_fields_set:
            given |= {keys[name]: to_jsonable_python(getattr(validated, name)) for name in made}
            validated = model.model_validate(given)
    except Exception:
        return Unreadable("they do not fit the tool's parameters"), None
    args = simplify(validated)
    is_open = validated.model_extra is not None
    return args if is_open else unless_undeclared(args, given, keys.values()), validated.model_dump()


def name_coworker(tool: BaseAgentTool, given: dict[str, Any]) -> str | None:
    """Write the coworker's own role into the input, or say why not. CrewAI takes many spellings, and a rule has one."""
    said = tool.sanitize_agent_name(str(given.get("coworker")))
    role = next((each.role for each in tool.agents if tool.sanitize_agent_name(each.role) == said), None)
    if role is None or role.startswith("["):
        return f"`coworker` must be one of {', '.join(f'`{each.role.strip()}`' for each in tool.agents)}"
    given["coworker"] = role.strip()
    return None


def _definition(name: str, description: str, model: Any) -> dict[str, Any]:
    schema = validated_schema(name, model) if model else {"type": "object", "properties": {}}
    return {"name": sanitize_tool_name(name), "description": description, "inputSchema": schema}
