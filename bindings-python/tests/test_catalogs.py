import dataclasses
import enum
import json
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, NotRequired, TypedDict

import mcp.types
import pydantic
import pytest
from langchain_core.tools import tool

from cedargate import CatalogError, Gate, RuleError
from support import LIMIT, ME, SHARED_CATALOGS, SUPPORT, catalog_named, session_for

SCHEMA = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
MCP = {"name": "refund", "inputSchema": SCHEMA}


def refund(amount: float):
    """Refund."""


def lookup(id: str):
    """Look up."""


FORMS = {
    "mcp list": [MCP],
    "mcp result": {"tools": [MCP]},
    "mcp response": {"jsonrpc": "2.0", "id": 1, "result": {"tools": [MCP]}},
    "mcp sdk result": mcp.types.ListToolsResult(tools=[mcp.types.Tool(**MCP)]),
    "mcp sdk tools": [mcp.types.Tool(**MCP)],
    "openai": [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}],
    "anthropic": [{"name": "refund", "input_schema": SCHEMA}],
    "json text": json.dumps([MCP]),
    "servers": {"servers": {"billing": {"tools": [MCP]}}},
    "function": refund,
    "langchain tool": tool(refund),
    "mix": (tool(lookup), MCP, {"servers": {"crm": [lookup]}}),
    "servers of objects": {"servers": {"billing": {"tools": [tool(refund)]}, "crm": lookup}},
    "dict values": {"a": refund}.values(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_gate(form):
    session = session_for(LIMIT, FORMS[form])
    codes = [session.check("refund", {"amount": amount}).code for amount in (500, 501, "1")]
    assert codes == ["permitted", "no_grant", "invalid_arguments"]


@pytest.mark.parametrize("path", [SUPPORT, str(SUPPORT)])
def test_a_file_mixes_with_functions(path):
    session = session_for("Any agent may call any tool.", [path, lookup])
    assert session.check("local.lookup", {"id": "1"})
    assert session.check("web.search", {"text": "a"})


def test_every_real_catalog_loads():
    paths = [path for path in SHARED_CATALOGS.glob("*.json") if path.stem != "support"]
    if not paths:
        pytest.skip("../shared/catalogs is absent")
    for path in paths:
        listed = json.loads(path.read_text(encoding="utf-8"))
        for tools in (catalog_named(path.stem), listed):
            session = session_for("Any agent may call any tool.", tools)
            codes = {session.check(each["name"], {}).code for each in listed["tools"]}
            assert codes <= {"permitted", "invalid_arguments"}, path
            assert codes


def variadic(*amounts: int): ...


def unresolved(amount: "Absent"): ...  # noqa: F821


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        (None, "NoneType"),
        ([7], "int"),
        ("absent.json", "cannot read"),
        ("[{", "not JSON"),
        ([{"inputSchema": SCHEMA}], "no `name`"),
        ([refund, MCP], "two tools"),
        ({"servers": {1: []}}, "server's name"),
        ({"servers": {"a": SUPPORT}}, "its own servers"),
        ([variadic], "need names"),
        ([unresolved], "Absent"),
        (LOOP, "nesting"),
    ],
)
def test_bad_tools_are_refused_with_the_cause(tools, cause):
    with pytest.raises(CatalogError, match=cause):
        Gate.from_rules("Any agent may call any tool.", tools)


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


@dataclasses.dataclass
class Box:
    kilos: int
    inner: "Box | None" = None


class Address(TypedDict):
    country: str
    floor: NotRequired[int]


class Payer(pydantic.BaseModel):
    account: str = pydantic.Field(alias="accountId")


def ship(
    boxes: list[Box],
    to: Address,
    payer: Payer,
    label: Path,
    price: Annotated[Decimal, "euros"] = Decimal(5),
    speed: Speed = Speed.SLOW,
    wrap: Literal["paper", "foil"] | None = None,
    anything=None,
):
    return "shipped"


SHIPMENT = {
    "boxes": [Box(1, Box(2))],
    "to": {"country": "ES"},
    "payer": Payer(accountId="a1"),
    "label": Path("/tmp/a"),
}


@pytest.mark.parametrize(
    ("test", "change"),
    [
        ("some boxes.inner.kilos is over 2", {"boxes": [Box(1, Box(3))]}),
        ('to.country is not "ES"', {"to": {"country": "FR", "floor": 1}}),
        ('payer.accountId is "a2"', {"payer": Payer(accountId="a2")}),
        ('label is "/etc/a"', {"label": Path("/etc/a")}),
        ("price is not 5", {"price": Decimal("5.01")}),
        ('speed is not "slow"', {"speed": Speed.FAST}),
        ('wrap is present and wrap is "foil"', {"wrap": "foil"}),
    ],
)
def test_rules_read_typed_arguments(test, change):
    gate = Gate.from_rules(f"Any agent may call ship.\nNo agent may call ship when {test}.", [ship])
    session, wrapped = gate.session("s", ME), gate.wrap(ship, principal=ME)
    assert session.check("ship", SHIPMENT).code == "permitted"
    assert session.check("ship", SHIPMENT | change).code == "forbidden"
    assert wrapped(**SHIPMENT) == "shipped"
    assert test in wrapped(**SHIPMENT | change)


@pytest.mark.parametrize(("test", "cause"), [("anything is 1", "no declared type"), ('speed is "warp"', "warp")])
def test_a_rule_must_fit_the_hints(test, cause):
    with pytest.raises(RuleError, match=cause):
        Gate.from_rules(f"Any agent may call ship when {test}.", [ship])
