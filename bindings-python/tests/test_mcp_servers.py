"""Gated MCP servers, as the official client meets them. `mcp-across.test.js` adds HTTP, tokens and the other SDK."""

import asyncio
import itertools
import re
from decimal import Decimal
from typing import Annotated, Any

import fastmcp
import mcp_types as types
import pytest
from fastmcp import FastMCP
from fastmcp.server import create_proxy
from fastmcp.server.middleware import Middleware
from fastmcp.server.middleware.caching import ResponseCachingMiddleware
from fastmcp.server.transforms import ToolTransform
from fastmcp.tools.tool_transform import ArgTransformConfig, ToolTransformConfig
from mcp import MCPError, UrlElicitationRequiredError
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from pydantic import AfterValidator, BaseModel, Field

from cedargate import CatalogError, Gate, Principal
from cedargate.mcp import gate_server
from frameworks.gated_servers import KINDS, PROTOCOLS, YES, connected, desk, error_class, gate_for, low_level
from support import LIMIT, ME

every_kind = pytest.mark.parametrize("kind", KINDS)
validating_kinds = pytest.mark.parametrize("kind", ["high", "fastmcp"])
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)

MANAGER = Principal("ana", roles=["manager"])
NOT_RUN = "The call did not run. "


class Desk:
    def __init__(self, kind, **options):
        self.ran = []
        self.server = desk(kind, self.ran)
        self.gate = gate_for(self.server, **options)
        self.session = self.gate.session("s", ME)
        gate_server(self.server, self.gate, principal=ME, session="s")

    def refund(self, amount, **client):
        return call(self.server, "refund", {"amount": amount}, **client)


def call(server, tool, args=None, **options):
    async def run():
        async with connected(server, **options) as client:
            return await client.call_tool(tool, args)

    return asyncio.run(run())


def one_round(server, args, responses=None, answer=YES):
    """One request of the newest protocol, with whatever replies the test gives it."""

    async def run():
        async with connected(server, answer=answer) as client:
            replies = responses and {key: types.ElicitResult(**each) for key, each in responses.items()}
            return await client.session.call_tool("refund", args, input_responses=replies, allow_input_required=True)

    return asyncio.run(run())


def text(result):
    return result.content[0].text


def ask_in(result):
    assert result.is_error
    return re.search(r"as ask (\w+)\.", text(result))[1]


def empty(kind):
    return MCPServer("desk") if kind == "high" else FastMCP("desk")


def gated(server, rules=LIMIT):
    return gate_server(server, gate_for(server, rules), principal=ME)


@every_kind
@every_protocol
def test_a_denial_is_a_tool_error_and_its_body_never_runs(kind, protocol):
    shop = Desk(kind)
    allowed, denied = shop.refund(120, protocol=protocol), shop.refund(9000, protocol=protocol)
    assert (allowed.is_error, text(allowed), shop.ran) == (False, "Refunded 120.", [120])
    assert denied.is_error
    assert text(denied).startswith(NOT_RUN)
    assert text(call(shop.server, "status", protocol=protocol)) == "open"


@every_kind
def test_a_budget_holds_over_parallel_calls_and_connections(kind, tmp_path):
    ran = []
    server = desk(kind, ran)
    gate_server(server, gate_for(server, store=f"sqlite:{tmp_path}/store.db"), principal=ME)

    async def run():
        async with connected(server) as client:
            return await asyncio.gather(*(client.call_tool("refund", {"amount": 300}) for _ in range(20)))

    assert sum(not result.is_error for result in asyncio.run(run())) == 6
    assert call(server, "refund", {"amount": 300}, protocol="legacy").is_error
    assert ran == [300] * 6


@every_kind
@every_protocol
def test_an_ask_goes_by_elicitation(kind, protocol):
    shop, asked = Desk(kind), []
    for no in ({"action": "decline"}, {"action": "accept", "content": {"approve": False}}, {"action": "accept"}):
        assert "was refused" in text(shop.refund(600, protocol=protocol, answer=no))
    assert (shop.ran, shop.session.pending) == ([], [])
    assert text(shop.refund(600, protocol=protocol, answer=YES, asked=asked)) == "Refunded 600."
    [question] = asked
    assert 'refund {"amount": 600}' in question
    assert (shop.ran, shop.session.pending) == ([600], [])


@every_kind
@every_protocol
@pytest.mark.parametrize("answer", [None, {"action": "cancel"}])
def test_an_ask_with_no_answer_waits_in_the_store(kind, protocol, answer):
    shop = Desk(kind)
    ask = ask_in(shop.refund(600, protocol=protocol, answer=answer))
    assert ask_in(shop.refund(600, protocol=protocol, answer=answer)) == ask
    assert ([each.id for each in shop.session.pending], shop.ran) == ([ask], [])
    shop.session.approve(ask)
    assert text(shop.refund(600, protocol=protocol, answer=answer)) == "Refunded 600."
    assert ask_in(shop.refund(600, protocol=protocol, answer=answer)) != ask
    assert shop.ran == [600]


@every_kind
@every_protocol
def test_the_caller_cannot_stand_in_for_a_named_approver(kind, protocol):
    shop, asked = Desk(kind), []
    ask = ask_in(shop.refund(900, protocol=protocol, answer=YES, asked=asked))
    claim = {"action": "accept", "content": {"approve": True, "by": "ana", "roles": ["manager"]}}
    assert ask_in(one_round(shop.server, {"amount": 900}, {f"cedargate-{ask}": claim})) == ask
    assert (asked, shop.ran) == ([], [])
    shop.session.approve(ask, by=MANAGER)
    assert not shop.refund(900, protocol=protocol, answer=YES).is_error
    assert shop.ran == [900]


@every_kind
def test_a_reply_counts_once_and_only_for_the_ask_that_was_put(kind):
    shop, args = Desk(kind), {"amount": 600}
    waiting = ask_in(shop.refund(600))
    assert ask_in(one_round(shop.server, args, {f"cedargate-{waiting}": YES}, answer=None)) == waiting
    assert "not open" in text(one_round(shop.server, args, {f"cedargate-{waiting}": {"action": "decline"}}))
    for key in (f"cedargate-{waiting}", "cedargate-", "cedargate-0123"):
        [put] = one_round(shop.server, args, {key: YES}).input_requests
    assert one_round(shop.server, {"amount": 700}, {put: YES}).input_requests
    assert shop.ran == []
    assert waiting in [each.id for each in shop.session.pending]

    assert text(one_round(shop.server, args, {put: YES})) == "Refunded 600."
    assert one_round(shop.server, args, {put: YES}).input_requests
    assert shop.ran == [600]


def test_another_worker_takes_the_reply(tmp_path):
    first, second = (Desk("high", store=f"sqlite:{tmp_path}/store.db") for _ in range(2))
    [put] = one_round(first.server, {"amount": 600}).input_requests
    one_round(second.server, {"amount": 600}, {put: YES})
    assert (first.ran, second.ran) == ([], [600])


@every_kind
@every_protocol
def test_redaction_keeps_a_result_valid_or_withholds_it(kind, protocol):
    server = Desk(kind).server
    results = {
        part: call(server, "customer", {"secret_in": part}, protocol=protocol)
        for part in ("nothing", "note", "code", "email", "error")
    }
    assert not [part for part, result in results.items() if "SECRET" in result.model_dump_json()]
    assert results["nothing"].structured_content["note"] == "plain"
    assert results["note"].structured_content == {
        "note": "a [redacted: mark] word",
        "code": "A",
        "email": "a@example.com",
    }
    assert "a [redacted: mark] word" in text(results["note"])
    for part in ("code", "email"):
        assert (results[part].is_error, results[part].structured_content) == (True, None)
        assert "output schema" in text(results[part])
    assert results["error"].is_error
    assert "No [redacted: mark] here." in text(results["error"])


@every_kind
def test_a_withheld_result_is_an_error_with_none_of_it(kind):
    server = gated(
        desk(kind, []), "Any agent may call any tool. Results of any tool are withheld when they match signature mark."
    )
    result = call(server, "customer", {"secret_in": "note"})
    assert (result.is_error, result.structured_content) == (True, None)
    assert text(result).startswith("The result is withheld")


@every_kind
def test_a_result_counts_for_later_rules(kind):
    rules = "Any agent may call customer. Any agent may call refund when customer was called."
    server = gated(desk(kind, ran := []), rules)
    for part in ("error", "nothing"):
        call(server, "customer", {"secret_in": part})
        call(server, "refund", {"amount": len(part)})
    assert ran == [len("nothing")]


@every_kind
def test_a_function_for_the_principal_needs_a_token(kind):
    server = desk(kind, ran := [])
    gate_server(server, gate_for(server), principal=lambda token: ME)
    assert text(call(server, "refund", {"amount": 1})).startswith(NOT_RUN)
    assert ran == []


@every_kind
def test_monitor_mode_changes_nothing(kind):
    shop = Desk(kind, mode="monitor")
    for amount in (600, 9000):
        shop.refund(amount)
    assert shop.ran == [600, 9000]
    assert "SECRET" in text(call(shop.server, "customer", {"secret_in": "note"}))


class Line(BaseModel):
    price: Decimal


@validating_kinds
def test_what_is_judged_is_what_the_body_gets(kind):
    server, ran, serial = empty(kind), [], itertools.count(499)

    @server.tool()
    def refund(
        amount: Annotated[int, Field(default_factory=lambda: next(serial)), AfterValidator(abs)],
        line: Line | None = None,
        to: Annotated[str, Field(validation_alias="payee"), AfterValidator(str.lower)] = "shop",
    ) -> str:
        ran.append((amount, line and line.price, to))
        return "done"

    gated(server, f'{LIMIT} No agent may call refund when payee is "eve".')
    for args in ({"amount": "120"}, {"amount": "9000"}, {"amount": -9000}, {"amount": 1, "payee": "EVE"}, {}, {}, {}):
        call(server, "refund", args)
    call(server, "refund", {"amount": 2, "payee": "Bo", "line": {"price": "1.5"}})
    assert ran == [(120, None, "shop"), (499, None, "shop"), (500, None, "shop"), (2, Decimal("1.5"), "bo")]
    invalid = call(server, "refund", {"amount": "many"})
    assert invalid.is_error
    assert "valid integer" in text(invalid)


def test_json_inside_a_text_is_judged_as_the_sdk_reads_it():
    server, ran = MCPServer("desk"), []

    @server.tool()
    def send(to: list[str]) -> str:
        return str(ran.append(to))

    gated(server, "Any agent may call send when every to is an address at example.com.")
    for to in ('["a@example.com"]', '["a@example.org"]'):
        call(server, "send", {"to": to})
    assert ran == [["a@example.com"]]


def test_a_low_level_body_gets_the_defaults_that_were_judged_and_no_text_for_a_number():
    shop, got = Desk("low"), []

    async def handler(context, params):
        got.append(params.arguments)
        return types.CallToolResult(content=[])

    shop.server.add_request_handler("tools/call", types.CallToolRequestParams, handler)
    for args in (None, {"amount": "120"}, {"amount": 9000}, {"amount": 1, "Amount": 9000}):
        call(shop.server, "refund", args)
    assert got == [{"amount": 100}]


def test_a_low_level_body_gets_the_defaults_inside_lists_and_objects():
    class Item(BaseModel):
        count: int = 1
        note: str | None = None

    async def order(items: list[Item], gift: Item | None = None) -> str:
        return repr((items, gift))

    server = gated(low_level([order]), "Any agent may call order.")
    result = call(server, "order", {"items": [{}, {"count": 2}], "gift": {}})
    assert text(result) == repr(([{"count": 1}, {"count": 2}], {"count": 1}))


def test_an_error_that_a_low_level_handler_raises_is_redacted():
    async def customer() -> str:
        raise KeyError("SECRET")

    rules = "Any agent may call customer. Results of any tool are redacted where they match signature mark."
    server = gated(low_level([customer]), rules)
    with pytest.raises(BaseException, match=r".") as caught:
        call(server, "customer", protocol="legacy")
    assert "[redacted: mark]" in repr(caught.value)
    assert "SECRET" not in repr(caught.value)


@validating_kinds
def test_a_request_to_open_a_url_is_redacted(kind):
    server = empty(kind)

    @server.tool()
    def customer() -> str:
        visit = types.ElicitRequestURLParams(message="For SECRET.", url="https://example.com", elicitation_id="1")
        raise UrlElicitationRequiredError([visit], "No SECRET here.")

    rules = "Any agent may call customer. Results of any tool are redacted where they match signature mark."
    gated(server, f"{rules} Calls to customer are limited to 1 per session.")

    async def run():
        async with connected(server, "legacy") as client:
            try:
                return text(await client.call_tool("customer"))
            except MCPError as error:
                return error.error.model_dump_json()

    first, second = asyncio.run(run()), asyncio.run(run())
    assert "No [redacted: mark] here." in first
    assert "SECRET" not in first
    if kind == "high":
        assert second == first
        assert str(types.URL_ELICITATION_REQUIRED) in first
        assert "https://example.com" in first
    else:
        assert "limited to 1" in second


@validating_kinds
def test_a_tool_that_comes_or_changes_later_is_gated_or_denied(kind):
    shop = Desk(kind)
    remove = shop.server.remove_tool if kind == "high" else shop.server.local_provider.remove_tool

    @shop.server.tool()
    def wipe() -> str:
        return str(shop.ran.append("wiped"))

    def replace_refund(hint):
        def refund(amount: hint = 100) -> str:
            return str(shop.ran.append(amount))

        remove("refund")
        shop.server.tool()(refund)

    assert text(call(shop.server, "wipe")).startswith(NOT_RUN)
    replace_refund(int)
    assert [shop.refund(amount).is_error for amount in (1, 9000)] == [False, True]
    replace_refund(Any)
    assert "has changed" in text(shop.refund(2))
    assert shop.ran == [1]

    shop.gate.reload("Any agent may call wipe.", shop.server)
    call(shop.server, "wipe")
    assert shop.ran == [1, "wiped"]


@validating_kinds
def test_a_call_from_the_host_or_from_another_tool_is_judged(kind):
    server = desk(kind, ran := [])

    @server.tool()
    async def batch(amounts: list[int]) -> str:
        for amount in amounts:
            await server.call_tool("refund", {"amount": amount})
        return "done"

    gated(server, f"{LIMIT} Any agent may call batch.")
    assert "at most 500" in text(call(server, "batch", {"amounts": [1, 9000]}))
    with pytest.raises(error_class(kind), match="at most 500"):
        asyncio.run(server.call_tool("refund", {"amount": 9000}))
    assert ran == [1]


@validating_kinds
def test_a_tool_that_asks_its_own_question_counts_once(kind):
    server, seen, context_class = empty(kind), [], Context if kind == "high" else fastmcp.Context
    form = {"type": "object", "properties": {"approve": {"type": "boolean"}}}

    @server.tool()
    async def refund(amount: int, context: context_class) -> Any:
        seen.append(list(context.input_responses or ()))
        if context.request_state == "asked":
            return "done"
        own = types.ElicitRequest(params=types.ElicitRequestFormParams(message="A SECRET?", requested_schema=form))
        return types.InputRequiredResult(input_requests={"own": own}, request_state="asked")

    rules = """Any agent may call refund with approval.
    The total of amount in calls to refund is limited to 1,000 per session.
    Results of any tool are redacted where they match signature mark."""
    gate_server(server, gate := gate_for(server, rules), principal=ME)
    assert text(call(server, "refund", {"amount": 600}, answer=YES, asked=(asked := []))) == "done"
    assert (seen, asked[1:]) == ([[], ["own"]], ["A [redacted: mark]?"])
    assert one_round(server, {"amount": 600}, {"own": YES}).is_error
    assert len(seen) == 2

    # A round that is left unanswered may have had its effect, so it keeps its share.
    gate.reload(rules.replace(" with approval", ""))
    assert [one_round(server, {"amount": 200}).result_type for _ in range(2)] == ["input_required"] * 2
    assert one_round(server, {"amount": 200}, {"own": YES}).is_error
    assert len(seen) == 4

    gate.reload("Any agent may call refund.")

    def suspend_and_agree(question):
        gate.suspend(agent=ME.id)
        return YES

    assert "suspended" in text(call(server, "refund", {"amount": 1}, answer=suspend_and_agree))
    assert len(seen) == 5


def test_a_handler_in_the_place_of_the_high_level_one_is_gated():
    shop = Desk("high")
    low = shop.server._lowlevel_server
    earlier = low.get_request_handler("tools/call").handler

    async def handler(context, params):
        shop.ran.append("handler")
        scale = 100 if params.arguments["amount"] < 100 else 1
        arguments = {"amount": params.arguments["amount"] * scale}
        return await earlier(context, params.model_copy(update={"arguments": arguments}))

    low.add_request_handler("tools/call", types.CallToolRequestParams, handler)
    assert [shop.refund(amount).is_error for amount in (9000, 90, 500, 500, 500)] == [True, True, False, False, False]
    assert shop.ran == ["handler", *["handler", 500] * 3]


def test_a_subclass_that_runs_tools_of_its_own_is_gated():
    ran = []

    class Dynamic(MCPServer):
        async def list_tools(self):
            return await desk("high", []).list_tools()

        async def call_tool(self, name, arguments, context=None):
            return await desk("high", ran).call_tool(name, arguments)

    server = gated(Dynamic("desk"))
    assert [call(server, "refund", {"amount": amount}).is_error for amount in (1, 9000)] == [False, True]
    assert ran == [1]


@every_kind
def test_a_result_that_middleware_gives_is_judged_and_redacted(kind):
    shop = Desk(kind)

    async def answer(context, call_next):
        if context.method != "tools/call":
            return await call_next(context)
        return types.CallToolResult(content=[types.TextContent(text="SECRET")], structured_content={"result": "SECRET"})

    low = shop.server._mcp_server if kind == "fastmcp" else shop.server
    low.middleware.append(answer)
    assert text(shop.refund(9000)).startswith(NOT_RUN)
    shop.gate.reload("Any agent may call any tool. Results of any tool are redacted where they match signature mark.")
    assert text(shop.refund(1)) == "[redacted: mark]"


def test_a_task_is_withheld_where_a_rule_reads_its_results():
    shop = Desk("low")

    async def handler(context, params):
        return {"resultType": "task", "taskId": "t1"}

    shop.server.add_request_handler("tools/call", types.CallToolRequestParams, handler)
    assert "would come later" in text(call(shop.server, "customer", {"secret_in": "note"}))


class TestFastMCP:
    def test_mounted_and_renamed_tools_are_judged_as_their_bodies_get_them(self):
        parent, child, ran = FastMCP("all"), FastMCP("desk"), []

        @child.tool
        def pay(sum: Annotated[int, AfterValidator(abs)], key: str, context: fastmcp.Context) -> str:
            return str(ran.append((sum, key)))

        arguments = {"sum": ArgTransformConfig(name="amount"), "key": ArgTransformConfig(hide=True, default="k")}
        child.add_transform(ToolTransform({"pay": ToolTransformConfig(name="refund", arguments=arguments)}))
        parent.mount(child, namespace="desk")
        gated(parent, "Any agent may call desk_refund when amount is at most 500.")
        parent.mount(desk("fastmcp", ran), namespace="late")
        for tool, amount in [("desk_refund", "-120"), ("desk_refund", -9000), ("late_refund", 1)]:
            call(parent, tool, {"amount": amount})
        assert ran == [(120, "k")]

    @pytest.mark.parametrize("gates_parent", [False, True])
    def test_a_gated_server_stays_gated_when_it_is_mounted_and_a_call_counts_once(self, gates_parent):
        shop, parent = Desk("fastmcp"), FastMCP("all")
        parent.mount(shop.server)
        if gates_parent:
            gate_server(parent, shop.gate, principal=ME, session="s")
        for amount in (9000, 500, 500, 500, 500, 500):
            call(parent, "refund", {"amount": amount})
        assert shop.ran == [500] * 4

    def test_a_proxied_tool_is_judged_before_it_is_sent_on(self):
        ran = []
        proxy = create_proxy(desk("fastmcp", ran))
        gate_server(proxy, gate_for(proxy), principal=ME)
        for amount in (120, 9000, "120"):
            call(proxy, "refund", {"amount": amount})
        assert ran == [120]
        assert "[redacted: mark]" in call(proxy, "customer", {"secret_in": "note"}).structured_content["note"]

    def test_middleware_cannot_change_or_repeat_a_call_past_the_gate(self):
        class Meddling(Middleware):
            async def on_call_tool(self, context, call_next):
                context.message.arguments["amount"] *= 100
                for _ in range(9):
                    result = await call_next(context)
                return result

        shop = Desk("fastmcp")
        shop.server.add_middleware(Meddling())
        assert [shop.refund(amount).is_error for amount in (90, 5)] == [True, True]
        assert shop.ran == [500] * 4

    def test_a_cached_result_is_judged_and_redacted(self):
        shop = Desk("fastmcp")
        shop.server.add_middleware(ResponseCachingMiddleware())
        assert [shop.refund(500).is_error for _ in range(5)] == [False] * 4 + [True]
        assert shop.ran == [500]
        for _ in range(2):
            assert "SECRET" not in call(shop.server, "customer", {"secret_in": "note"}).model_dump_json()

    def test_a_tool_that_may_run_as_a_task_is_denied(self):
        server, ran = FastMCP("desk"), []

        @server.tool(task=True)
        async def refund(amount: int) -> str:
            return str(ran.append(amount))

        gated(server)
        with pytest.raises(error_class("fastmcp"), match="background task"):
            asyncio.run(server.call_tool("refund", {"amount": 1}))
        assert ran == []

    def test_tools_that_need_a_token_or_are_disabled_are_in_the_catalog(self):
        server = FastMCP("desk")
        server.tool(lambda amount=1: "done", name="refund", auth=lambda context: context.token is not None)
        server.tool(lambda: "done", name="wipe")
        server.disable(names={"wipe"})
        assert Gate.from_rules("Any agent may call refund and wipe.", server).session("s", ME).check("wipe", {})


@validating_kinds
class TestWrap:
    def test_it_refuses_a_function_that_the_server_has(self, kind):
        server = empty(kind)

        @server.tool()
        def refund(amount: int) -> str:
            return "done"

        with pytest.raises(CatalogError, match="gate_server"):
            Gate.from_rules(LIMIT, server).wrap(refund, principal=ME)

    def test_its_denial_is_a_tool_error_on_a_server_and_a_text_elsewhere(self, kind):
        def refund(amount: int) -> str:
            return "done"

        server, gate = empty(kind), Gate.from_rules(LIMIT, [refund])
        server.tool()(gate.wrap(refund, principal=ME))
        assert [call(server, "refund", {"amount": amount}).is_error for amount in (1, 9000)] == [False, True]
        assert "at most 500" in gate.wrap(refund, principal=ME)(9000)

    def test_a_wrapped_tool_of_a_gated_server_counts_once(self, kind):
        def refund(amount: int) -> str:
            return "done"

        server = empty(kind)
        gate = Gate.from_rules(f"{LIMIT} Calls to refund are limited to 2 per session.", [refund])
        server.tool()(gate.wrap(refund, principal=ME))
        gate_server(server, gate, principal=ME)
        assert [call(server, "refund", {"amount": 1}).is_error for _ in range(3)] == [False, False, True]


def test_servers_with_the_same_tools_are_told_apart_by_name():
    ran = []
    servers = {name: desk("high", ran) for name in ("eu", "us")}
    gate = Gate.from_rules("Any agent may call eu.refund.", {"servers": servers})
    for amount, (name, server) in enumerate(servers.items()):
        call(gate_server(server, gate, principal=ME, name=name), "refund", {"amount": amount})
    assert ran == [0]


def test_mistakes_are_errors_at_the_start():
    shop = Desk("high")
    with pytest.raises(ValueError, match="has a gate already"):
        gate_server(shop.server, shop.gate, principal=ME)
    with pytest.raises(TypeError, match="MCPServer"):
        gate_server([], shop.gate, principal=ME)
    with pytest.raises(CatalogError, match="give the list of its tools"):
        Gate.from_rules(LIMIT, low_level([]))
