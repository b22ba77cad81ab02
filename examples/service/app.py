"""One worker of a service whose agents refund for several tenants. Start as many as you like on one database.

`POST /refund` stands for the tool call that a model asked for. `tour.py` starts two workers and tries them.
"""

import os
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

from fastapi import FastAPI, Header, HTTPException
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from pydantic import BaseModel

from cedargate import Gate, Principal

# Your own sign-in takes the place of this table. The tenant must never come from the model or the request's body.
AGENTS = {
    "north-token": Principal("north-desk", roles=["support"], attributes={"tenant": "north"}),
    "south-token": Principal("south-desk", roles=["support"], attributes={"tenant": "south"}),
}

provider = TracerProvider()
provider.add_span_processor(
    SimpleSpanProcessor(ConsoleSpanExporter(formatter=lambda span: span.to_json(indent=None) + "\n"))
)
trace.set_tracer_provider(provider)
tracer = trace.get_tracer("refunds")


async def refund(invoice_id: str, amount: int) -> str:
    """Refund an amount of an invoice."""
    with tracer.start_as_current_span("refund"):
        return f"Refunded {amount} of {invoice_id}."


gate = Gate.from_rules(
    Path(__file__).with_name("rules.txt"),
    [refund],
    store=os.environ["CEDARGATE_STORE"],
    namespace=os.environ["NAMESPACE"],
    key=os.environ["CEDARGATE_KEY"],
    watch=True,
    telemetry=True,
)
caller: ContextVar[Principal] = ContextVar("caller")
conversation: ContextVar[str] = ContextVar("conversation")
gated_refund = gate.wrap(refund, principal=caller.get, session=conversation.get, on_ask="wait")

app = FastAPI()


class Request(BaseModel):
    chat: str
    invoice_id: str
    amount: int


@app.post("/refund")
async def post_refund(request: Request, authorization: Annotated[str, Header()]) -> str:
    agent = AGENTS.get(authorization.removeprefix("Bearer "))
    if agent is None:
        raise HTTPException(401)
    caller.set(agent)
    # Two tenants may choose the same name for a chat, and must not share its session.
    conversation.set(f"{agent.id}/{request.chat}")
    with tracer.start_as_current_span("request"):
        return await gated_refund(request.invoice_id, request.amount)
