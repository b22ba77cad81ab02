import asyncio
import contextvars
import functools
import inspect
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from .base import Agent

_request = contextvars.ContextVar("request")


class Functions(Agent):
    """The loop that one writes by hand around `gate.wrap`."""

    title = "Plain functions"
    modes = ("sync", "async")
    _NO_PAUSE = "Functions have no way to pause, so an ask is refused. Use `on_ask`."
    _YOUR_LOOP = "The loop is yours, and the gate sees only calls and results. Use the session's methods for the rest."
    lacks: ClassVar = {"pauses": _NO_PAUSE} | dict.fromkeys(("messages", "handoffs", "sub_agents"), _YOUR_LOOP)
    limits: ClassVar = {
        **dict.fromkeys(("coercion", "decimals"), 'Nothing converts arguments, so `"500"` is denied.'),
        **dict.fromkeys(
            ("prompts", "unseen_messages"),
            "The gate sees no prompt until you record one, so a call whose rules read prompts is denied.",
        ),
        "pause": _NO_PAUSE,
        "run_is_a_session": "A function does not show a run. With no `session`, the calls of one principal "
        "share one session.",
        "ungated_sub_agent": "The gate does not see a function that is not wrapped, so its calls run. "
        "Wrap the sub-agent's too.",
    }

    @staticmethod
    def tool(function):
        return function

    @staticmethod
    def plain_tool(name, schema, body):
        def call(**args):
            return body(**args)

        call.__name__ = name
        return call

    @staticmethod
    def user_of(context):
        return _request.get()["user"]

    def build(self, gates, tools, edit, options):
        options.pop("hide_tools", None)  # There is no list of tools for `wrap` to change.
        session = {"session": options.pop("session", lambda: _request.get()["conversation"])}

        def wrap(tools, **session):
            for gate in reversed(gates):
                tools = gate.wrap(tools, **options, **session)
            return {each.__name__: each for each in tools}

        self.edit = edit or dict
        self.tools = {"sync": wrap(tools, **session), "async": wrap([*map(as_async, tools)], **session)}
        self.without_session = wrap([*map(as_async, tools)])

    def as_tool(self):
        async def helper(input: str) -> str:
            return (await self.acall("async", input, **_request.get()))[0]

        return helper

    def call(self, prompt, user, conversation, **_):
        _request.set({"user": user, "conversation": conversation})
        results = []
        while not isinstance(turn := self._turn(prompt, results, self.tools["sync"]), str):
            with ThreadPoolExecutor(20) as pool:
                calls = [functools.partial(self.tools["sync"][name], **self.edit(args)) for _, name, args in turn]
                started = [pool.submit(contextvars.copy_context().run, call) for call in calls]
                results += [(str(each.result()), None) for each in started]
        return turn, 0

    async def acall(self, mode, prompt, user, conversation, **_):
        _request.set({"user": user, "conversation": conversation})
        tools, results = self.tools["async"] if conversation else self.without_session, []
        while not isinstance(turn := self._turn(prompt, results, tools), str):
            done = await asyncio.gather(*[self._result(tools[name], args) for _, name, args in turn])
            results += [(str(list(result) if isinstance(result, Iterator) else result), None) for result in done]
        return turn, 0

    async def _result(self, tool, args):
        try:
            return await tool(**self.edit(args))
        except Exception as error:
            if not self.show_error:
                raise
            return self.show_error(error)

    def _turn(self, prompt, results, tools):
        # The gate never sees this loop's prompt, so only the results are its business.
        self.script.see(lambda: "\n".join(text for text, _ in results))
        return self.script.next([prompt], results, tools)


def as_async(function):
    @functools.wraps(function)
    async def call(*args, **kwargs):
        return function(*args, **kwargs)

    return function if inspect.iscoroutinefunction(function) else call
