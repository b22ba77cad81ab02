"""Screens what ADK sends to the model and to the user: new content, the history, and a live run's input."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

from google.adk.agents import LiveRequest, LiveRequestQueue
from google.adk.events import Event
from google.genai import types

from ..._errors import CedarGateError
from ..._guard import Message, PastCall, Run
from ..history import Entry, rewrite


async def screen(run: Run, kind: Any, content: types.Content) -> None:
    """Change content in place, since a plugin that returns other content keeps it from the plugins after it."""
    entries: list[Entry] = [
        (Message("late_result", result.response), partial(_set_result, result)) for result in _results(content)
    ]
    if text := _text_of(content):
        entries.append((Message(kind, text), partial(_set_text, content)))
    await rewrite(run, entries)


def history(events: list[Event]) -> Iterator[Entry]:
    calls: dict[object, PastCall] = {}
    for index, event in enumerate(events):

        def change(setter: Callable[[Event, Any], None], kept: object, index: int = index) -> None:
            # The session service may hold the same event, and its record stays as it is.
            events[index] = events[index].model_copy(deep=True)
            setter(events[index], kept)

        kind: Any = "earlier_prompt" if event.author == "user" else "earlier_reply"
        if text := _text_of(event.content):
            yield Message(kind, text), partial(change, lambda copy, kept: _set_text(copy.content, kept))
        if spoken := transcript_of(event):
            yield Message(kind, spoken.text), partial(change, lambda e, kept: setattr(transcript_of(e), "text", kept))
        for call in event.get_function_calls():
            if not _is_question(call):
                calls[call.id] = PastCall(call.name or "", call.args or {}, call.id, has_result=False)
        for place, result in enumerate(_results(event.content)):
            past = calls.pop(result.id, None) or PastCall(result.name or "", None, result.id)
            if result.id in event.actions.requested_tool_confirmations:
                calls[result.id] = past._replace(refused=True)  # It has not run, unless a later result says so.
                continue
            setter = partial(lambda n, copy, kept: _set_result(_results(copy.content)[n], kept), place)
            yield past._replace(result=result.response, has_result=True, refused=False), partial(change, setter)
    yield from ((call, None) for call in calls.values() if not call.refused)


class LiveInput(LiveRequestQueue):
    """Stands between a live run and its client's queue, whose content ADK shows to no plugin before it is stored."""

    def __init__(self, queue: LiveRequestQueue, open_run: Callable[[], Awaitable[Run]]) -> None:
        self._client, self._open_run = queue, open_run
        self._own: dict[int, types.Content] = {}
        # The inputs of two gates stand one behind the other, and share this list.
        self.failures: list[CedarGateError] = getattr(queue, "failures", [])
        self.has_heard_hidden_text = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def close(self) -> None:
        self._client.close()

    def send_content(self, content: types.Content, partial: bool = False) -> None:
        """ADK sends the results of calls this way, and those are recorded already."""
        self._own[id(content)] = content
        self._client.send_content(content, partial)

    async def get(self) -> LiveRequest:
        request = await self._client.get()
        if request.blob and (request.blob.mime_type or "").startswith("audio"):
            (await self._open_run()).guard.report_unseen("speech before the model has it: only its transcript is read")
        if request.content is None or self._own.pop(id(request.content), None) is not None:
            return request
        try:
            await screen(await self._open_run(), "prompt", content := request.content.model_copy(deep=True))
        except CedarGateError as error:
            # ADK would not notice an exception here until the model next ends the connection.
            self.failures.append(error)
            self.close()
            return LiveRequest(close=True)
        return request.model_copy(update={"content": content})


def transcript_of(event: Event) -> types.Transcription | None:
    spoken = event.input_transcription or event.output_transcription
    return spoken if spoken and spoken.text else None


def _is_question(part: Any) -> bool:
    """ADK's own questions to the client, and their answers, have the form of calls."""
    return bool((part.name or "").startswith("adk_request_"))


def _results(content: Any) -> list[types.FunctionResponse]:
    results = [part.function_response for part in (content and content.parts) or () if part.function_response]
    return [result for result in results if not _is_question(result)]


def _text_of(content: Any) -> str:
    return "\n".join(part.text for part in (content and content.parts) or () if part.text and not part.thought)


def _set_text(content: Any, text: str) -> None:
    content.parts = [types.Part(text=text), *(part for part in content.parts if not part.text or part.thought)]


def _set_result(result: types.FunctionResponse, kept: Any) -> None:
    result.response = kept if isinstance(kept, dict) else {"result": kept}
