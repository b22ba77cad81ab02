"""Gates an agent of Microsoft Agent Framework."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from itertools import dropwhile
from typing import Any

try:
    from agent_framework import AgentSession, ContextProvider, SessionContext
except ImportError as error:
    raise ImportError(
        "`cedargate.agent_framework` needs Agent Framework: run `pip install 'agent-framework-core>=1.26'`"
    ) from error
from agent_framework import ChatMiddlewareLayer, FunctionInvocationLayer, RawAgent

from ..._gate import Gate
from ..._guard import Guard, OnAsk, PrincipalSource, SessionSource
from ..._values import lineage
from ..nesting import inherited_by, refuse_start
from ..patching import patch
from . import compat
from .calls import SIGNALS, CallCheck
from .turns import TurnCheck


class GateProvider(ContextProvider):
    """Runs a tool only if the gate allows the call, and otherwise gives the model the reason as its result.

    It goes last in an agent's `context_providers`. There it has the history before any call runs, and its middleware
    comes after all other. `principal` and `session` are values, or functions of the `AgentSession`. With no principal
    every call is denied. With no `session`, the conversation is the `AgentSession`'s id. `trusted` names the agents and
    the tools with no function which may run with no gate.
    """

    def __init__(
        self,
        gate: Gate,
        *,
        principal: PrincipalSource,
        session: SessionSource = None,
        on_ask: OnAsk = None,
        hide_tools: bool = False,
        trusted: Iterable[str] = (),
    ) -> None:
        super().__init__("cedargate")
        self._guard = Guard(gate, principal, session, on_ask, hide_tools, trusted, signals=SIGNALS)

    async def before_run(
        self, *, agent: Any, session: AgentSession, context: SessionContext, state: dict[str, Any]
    ) -> None:
        if fault := _fault_of(agent, context.get_middleware()):
            raise TypeError(f"`GateProvider` cannot gate `{agent.name or type(agent).__name__}`: {fault}")
        run = await self._guard.open(session, session.session_id)
        # The gates of one agent are given the same state, and each must get the answers to its own asks.
        place = _gates_of(agent).index(self)
        calls = CallCheck(run, state.setdefault(f"gate-{place}", {}))
        turns = context.metadata[f"cedargate-{id(self)}"] = TurnCheck(run, calls)
        messages, inputs = context.get_messages(include_input=True), context.input_messages
        is_on_server = bool(context.service_session_id or context.options.get("conversation_id"))
        await turns.start(messages, inputs, is_on_server=is_on_server and len(messages) == len(inputs))
        # The history keeps these.
        context.input_messages = [turns.kept.apply(each) for each in inputs]
        context.extend_middleware(self.source_id, [calls, turns])

    async def after_run(
        self, *, agent: Any, session: AgentSession, context: SessionContext, state: dict[str, Any]
    ) -> None:
        if context.response is not None:
            await context.metadata[f"cedargate-{id(self)}"].end(context.response.messages)


def install() -> None:
    patch(RawAgent, "run", _run)


def _run(original: Callable[..., Any], agent: Any, *args: Any, **options: Any) -> Any:
    """Give an agent the gates of the calls that it starts in. Other runs may share it, so this one gets a copy."""
    own = _gates_of(agent)
    if added := inherited_by(agent.name, own, GateProvider, SIGNALS):
        if not (fault := _fault_of(agent, ())):
            agent = copy.copy(agent)
            agent.context_providers = [*agent.context_providers, *added]
        elif agent.default_options.get("tools") or agent.mcp_tools or agent.context_providers or options.get("tools"):
            refuse_start(agent.name or type(agent).__name__, [each._guard.gate for each in own], f"change it ({fault})")
    return original(agent, *args, **options)


def _gates_of(agent: Any) -> list[GateProvider]:
    return [each for each in agent.context_providers if isinstance(each, GateProvider)]


def _fault_of(agent: Any, added: Iterable[object]) -> str | None:
    """Why calls would go past the gate, or change after it."""
    client: Any = getattr(agent, "client", None)
    if not all(isinstance(client, layer) for layer in (FunctionInvocationLayer, ChatMiddlewareLayer)):
        return "it does not run its tools through a chat client with middleware"
    if not client.function_invocation_configuration.get("enabled", True):
        return "its client hands calls to your code past all middleware, since function invocation is not enabled"
    later = dropwhile(lambda each: not isinstance(each, GateProvider), agent.context_providers)
    if not all(isinstance(each, GateProvider) or compat.answers_handoffs(each) for each in later):
        return "put it last in `context_providers`, as a later one could change a call after its check"
    middleware = [*client.function_middleware, *(agent.middleware or ()), *added]
    if any(("agent_framework", "LabelTrackingFunctionMiddleware") in lineage(type(each)) for each in middleware):
        return "`agent_framework.security` puts hidden values into a call after its check"
    return None
