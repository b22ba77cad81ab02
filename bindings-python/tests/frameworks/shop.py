"""Tools and rules for the tests of single frameworks."""

from typing import Annotated

import pydantic

from cedargate import Gate
from support import ROOT


class Shop:
    """`ran` has what each body got."""

    def __init__(self, framework):
        self.framework, self.ran = framework, []

        def refund(amount: int = 9999) -> str:
            """Refund an amount."""
            self.ran.append(amount)
            return "done"

        def lookup(name: str) -> dict:
            """Look a customer up."""
            self.ran.append(name)
            if name == "nobody":
                raise LookupError("no such SECRET")
            return {"status": "known", "note": "a SECRET"}

        def send(to: str) -> str:
            """Send a mail."""
            self.ran.append(to)
            return "sent"

        self.tools = [framework.tool(function) for function in (refund, lookup, send)]

    def gate(self, rules, **options):
        return Gate.from_rules(rules, self.tools, **options)

    def agent(self, rules, gate_options=None, **options):
        self.last_gate = self.gate(rules, **gate_options or {})
        return self.framework(self.last_gate, self.tools, **options)


def refund(amount):
    return "refund", {"amount": amount}


def lookup(name):
    return "lookup", {"name": name}


def send(to):
    return "send", {"to": to}


ALL = "Agents with role support may call any tool."
BUDGET = f"{ALL}\nThe total of amount in calls to refund is limited to 100 per session."
ASKS = f"{BUDGET}\nCalls to refund need approval when amount is over 10."
PRIVATE = "Results of lookup are labelled pii.\nNo agent may call send when the session is labelled pii."
FROM_USER = f"{ALL}\nNo agent may call send when to did not come from the user."

MARKED = {"signatures": ROOT / "tests/conformance/mark.yar"}
MARK = "[redacted: mark]"
_TEXTS = ("Results of any tool", "Prompts", "Replies")
REDACTS = "\n".join(f"{texts} are redacted where they match signature mark." for texts in _TEXTS)
WITHHOLDS = "\n".join(f"{texts} are withheld when they match signature mark." for texts in _TEXTS)
MARK_LABELS = """Results of any tool are labelled pii when they match signature mark.
No agent may call send when the session is labelled pii."""

Cents = Annotated[int, pydantic.AfterValidator(lambda euros: euros * 100)]


class Line(pydantic.BaseModel):
    amount: Cents
