"""The `tools/call` request that is being served, and the question that its client may be asked."""

from __future__ import annotations

import contextvars
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mcp.server import ServerRequestContext
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp_types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ..._calls import RunningCall, open_calls

# A question's key is this and its ask's id, so that any worker can take the answer, with no key to share.
_KEY = "cedargate-"
# Some clients accept a form with no fields without showing it.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Allow this call"}},
    "required": ["approve"],
}

current: contextvars.ContextVar[Request | None] = contextvars.ContextVar("cedargate.mcp", default=None)


class Reply(NamedTuple):
    """What a client says of an ask. `approved` is `None` where its user dismissed the question."""

    ask: str
    approved: bool | None

    @classmethod
    def of(cls, ask: str, result: object) -> Reply:
        fields = result if isinstance(result, Mapping) else {}
        action, content = fields.get("action"), fields.get("content")
        is_yes = action == "accept" and isinstance(content, Mapping) and content.get("approve") is True
        return cls(ask, None if action == "cancel" else is_yes)


@dataclass(eq=False)
class Request:
    context: ServerRequestContext[Any]
    reply: Reply | None = None
    # The `Call` of each gate that has taken the request up.
    calls: list[Any] = field(default_factory=list)
    # What goes to the client in the place of the result, under the newest protocol.
    question: InputRequiredResult | None = None
    enclosing: RunningCall | None = field(default_factory=lambda: next(open_calls(), None))

    @classmethod
    def of(cls, context: ServerRequestContext[Any]) -> Request:
        """Takes the gate's reply out, as a tool would mistake it for the answer to a question of its own."""
        params = dict(context.params or {})
        given = params.pop("inputResponses", None)
        keys = [key for key in given if key.startswith(_KEY)] if isinstance(given, Mapping) else []
        if not keys:
            return cls(context)
        if others := {key: response for key, response in given.items() if key not in keys}:
            params["inputResponses"] = others
        return cls(replace(context, params=params), Reply.of(keys[0].removeprefix(_KEY), given[keys[0]]))

    @property
    def can_elicit(self) -> bool:
        session = self.context.session
        modes = session.client_capabilities.elicitation if session.client_capabilities else None
        # A client that names no mode has forms.
        has_forms = modes is not None and (modes.form is not None or modes.url is None)
        return has_forms and (self.context.protocol_version in MODERN_PROTOCOL_VERSIONS or session.can_send_request)

    async def elicit(self, ask: Mapping[str, Any]) -> Reply | None:
        """Put an ask to the client. Under the newest protocol, the reply comes with a later request."""
        args = json.dumps(ask["args"], ensure_ascii=False, default=str)
        message = f"{ask['reason']}\n\n{ask['tool']} {args}"
        if self.context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            form = ElicitRequest(params=ElicitRequestFormParams(message=message, requested_schema=_FORM))
            self.question = InputRequiredResult(input_requests={_KEY + ask["ask"]: form})
            return None
        try:
            result = await self.context.session.elicit_form(message, _FORM, self.context.request_id)
        except Exception as error:
            logging.getLogger("cedargate").warning("the client could not be asked, so the ask waits: %s", error)
            return None
        return Reply.of(ask["ask"], result.model_dump())


def verified_token() -> AccessToken | None:
    request = current.get()
    scope = getattr(request.context.request, "scope", None) if request else None
    if scope is None:
        return get_access_token()
    # In a transport session, the SDK's context variable may still hold the token of the first request.
    user = scope.get("user")
    return user.access_token if isinstance(user, AuthenticatedUser) else None
