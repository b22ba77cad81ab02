"""ADK's live mode, over a scripted connection. It calls few of the plugin's callbacks."""

import asyncio
import contextlib
from typing import Any

import pytest
from google.adk.agents import LiveRequestQueue, LlmAgent, SequentialAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models import BaseLlm, LlmResponse
from google.adk.models.base_llm_connection import BaseLlmConnection
from google.adk.runners import InMemoryRunner
from google.genai import types

from cedargate import Gate
from cedargate.adk import GatePlugin
from frameworks.on_adk import Adk
from frameworks.shop import ALL, ASKS, FROM_USER, MARK, MARK_LABELS, MARKED, PRIVATE, REDACTS, WITHHOLDS, Shop
from support import LIMIT, ME

IDS = {"user_id": "ana", "session_id": "c1"}


class Connection(BaseLlmConnection):
    """Answers each thing that it is sent with the model's next turn, and ends when there is none."""

    def __init__(self, model):
        self.model, self.inputs = model, asyncio.Queue()

    async def send_history(self, history):
        self.model.histories.append(repr(history))

    async def send_content(self, content):
        self.model.sent += [part.text or part.function_response.response for part in content.parts]
        self.inputs.put_nowait(True)

    async def send_realtime(self, blob):
        self.inputs.put_nowait(True)

    async def send_context_update(self, **_): ...

    async def close(self):
        self.inputs.put_nowait(False)

    async def receive(self):
        if self.model.turns and await self.inputs.get():
            for response in self.model.turns.pop(0):
                yield response
            yield LlmResponse(turn_complete=True)


class LiveModel(BaseLlm):
    model: str = "scripted"
    turns: Any
    sent: list
    histories: list

    async def generate_content_async(self, llm_request, stream=False):
        raise NotImplementedError
        yield

    @contextlib.asynccontextmanager
    async def connect(self, llm_request):
        yield Connection(self)


def says(text):
    return LlmResponse(content=types.ModelContent(text))


def calls(tool, **args):
    call = types.FunctionCall(id=f"{tool}{args}", name=tool, args=args)
    return LlmResponse(content=types.ModelContent(types.Part(function_call=call)))


def transcript(side, text):
    return LlmResponse(**{f"{side}_transcription": types.Transcription(text=text, finished=True)})


class Live:
    """One live run. `sent` is what the model got, `events` what the client got, and `stored` what ADK kept."""

    def __init__(self, rules, tools, given, *turns, history=(), root=lambda agent: agent, **options):
        model = LiveModel(turns=list(turns), sent=[], histories=[])
        agent = root(LlmAgent(name="desk", model=model, tools=tools))
        plugin = GatePlugin(Gate.from_rules(rules, tools, **MARKED, **options), principal=ME)
        runner = InMemoryRunner(app=App(name="shop", root_agent=agent, plugins=[plugin]))
        self.sent, self.histories = model.sent, model.histories
        asyncio.run(asyncio.wait_for(self._run(runner, given, history), 60))

    async def _run(self, runner, given, history):
        session, queue = await runner.session_service.create_session(app_name="shop", **IDS), LiveRequestQueue()
        for event in history:
            await runner.session_service.append_event(session, event)
        if given is None:
            queue.send_realtime(types.Blob(data=b"\0", mime_type="audio/pcm"))
        else:
            queue.send_content(types.UserContent(given))
        self.events = repr([event async for event in runner.run_live(live_request_queue=queue, **IDS)])
        self.stored = repr((await runner.session_service.get_session(app_name="shop", **IDS)).events)


@pytest.fixture
def shop():
    return Shop(Adk)


@pytest.mark.parametrize(("rules", "expected"), [(REDACTS, f"A {MARK}."), (WITHHOLDS, "withheld by rule-3")])
def test_a_typed_prompt_is_screened(shop, rules, expected):
    live = Live(f"{ALL}\n{rules}", shop.tools, "A SECRET.", [says("Yes.")])
    assert (expected in live.sent[0], expected in live.stored, "SECRET" in live.stored) == (True, True, False)


@pytest.mark.parametrize("is_spoken", [False, True])
def test_a_prompt_labels_and_is_the_users(shop, is_spoken):
    def run(rules, text):
        first = [transcript("input", text)] * is_spoken
        turns = [*first, calls("send", to="ana@example.com")], [calls("send", to="eve@example.com")], []
        Live(rules, shop.tools, None if is_spoken else text, *turns)

    run(f"{ALL}\n{PRIVATE}\nPrompts are labelled pii when they match signature mark.", "A SECRET.")
    assert shop.ran == []
    run(FROM_USER, "Mail ana@example.com")
    assert shop.ran == ["ana@example.com"]


def test_a_prompt_that_cannot_be_recorded_ends_the_run(shop):
    times = []

    class Break(LlmAgent):
        async def _run_live_impl(self, context):
            times.append("broken")
            async for event in super()._run_live_impl(context):
                yield event

    def root(agent):
        times.append(agent.model.sent)
        return Break(name="desk", model=agent.model)

    with pytest.raises(Exception, match="the clock failed"):
        Live(ALL, shop.tools, "Go.", [], root=root, clock=lambda: None if "broken" in times else 1_800_000_000)
    assert times[0] == []


def test_speech_that_a_rule_hides_starts_the_model_afresh(shop, caplog):
    turn = [transcript("input", "A SECRET."), calls("send", to="a")]
    live = Live(f"{ALL}\n{REDACTS}", shop.tools, None, turn)
    assert (shop.ran, "SECRET" in live.events + live.stored + live.histories[0]) == ([], False)
    assert MARK in live.histories[0]
    assert "cannot see speech" in caplog.text


@pytest.mark.parametrize("reply", [says("A SECRET."), transcript("output", "A SECRET.")], ids=["text", "speech"])
def test_a_reply_is_screened(shop, reply):
    live = Live(f"{ALL}\n{REDACTS}", shop.tools, "Go.", [reply.model_copy(deep=True)])
    assert (MARK in live.events, "SECRET" in live.events + live.stored) == (True, False)


def test_transcripts_in_the_history_are_screened(shop):
    spoken = types.Transcription(text="A SECRET.", finished=True)
    history = [Event(author="user", input_transcription=spoken), Event(author="desk", output_transcription=spoken)]
    [sent] = Live(f"{ALL}\n{REDACTS}", shop.tools, "Go.", [], history=history).histories
    assert (sent.count(MARK), "SECRET" in sent) == (2, False)


def test_calls_are_judged_and_each_result_is_recorded_once(shop, tmp_path):
    turns = [calls("refund", amount=501)], [calls("lookup", name="ana")], []
    live = Live(f"{LIMIT}\nAny agent may call lookup.\n{REDACTS}", shop.tools, "Go.", *turns, log=tmp_path / "log")
    assert (shop.ran, live.sent[1]["error"].startswith("The call did not run.")) == (["ana"], True)
    assert (live.sent[2]["note"], (tmp_path / "log").read_text().count('"failed":false')) == (f"a {MARK}", 1)


def test_a_result_that_the_client_sends_is_screened(shop):
    result = types.FunctionResponse(id="c1", name="lookup", response={"note": "a SECRET"})
    live = Live(f"{ALL}\n{REDACTS}", shop.tools, types.Part(function_response=result), [])
    assert live.sent == [{"note": f"a {MARK}"}]


async def watch(name: str):
    yield "all is well"
    yield f"a SECRET of {name}"


@pytest.mark.parametrize(("rules", "expected"), [(REDACTS, f"a {MARK} of ana"), (WITHHOLDS, "withheld by rule-2")])
def test_a_streaming_tool_runs_and_what_it_yields_is_screened(rules, expected):
    live = Live(f"{ALL}\n{rules}", [watch], "Go.", [calls("watch", name="ana")], [], [], [])
    assert ("all is well" in str(live.sent), expected in str(live.sent), "SECRET" in str(live.sent)) == (1, 1, 0)


@pytest.mark.parametrize(("rules", "ran"), [(MARK_LABELS, []), (PRIVATE, ["a"])])
def test_a_streaming_tool_labels_as_itself(shop, rules, ran):
    turns = [calls("watch", name="ana")], [], [], [calls("send", to="a")], []
    Live(f"{ALL}\n{rules}", [*shop.tools, watch], "Go.", *turns)
    assert shop.ran == ran


def test_a_streaming_tool_can_be_denied(shop):
    live = Live(LIMIT, [*shop.tools, watch], "Go.", [calls("watch", name="ana")], [], [])
    assert ("No rule grants" in str(live.sent), "all is well" in str(live.sent)) == (True, False)


def test_an_agent_of_a_sequence_can_end_its_turn(shop):
    def root(agent):
        return SequentialAgent(name="steps", sub_agents=[agent])

    live = Live(LIMIT, shop.tools, "Go.", [calls("task_completed")], [], root=root)
    assert ("Task completion" in live.events, "did not run" in live.events) == (True, False)


def test_an_ask_is_refused_as_the_run_cannot_pause(shop):
    live = Live(ASKS, shop.tools, "Go.", [calls("refund", amount=20)], [])
    assert (shop.ran, "No one can be asked" in live.sent[1]["error"]) == ([], True)
