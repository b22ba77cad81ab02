import asyncio
import itertools
import pickle
import uuid
from dataclasses import dataclass, field
from typing import ClassVar

from cedargate import Principal
from support import ME

USERS = {
    "me": ME,
    "colleague": Principal("desk-2", roles=["support"]),
    "intern": Principal("intern", roles=["intern"]),
    "guest": Principal("guest"),
}
SENIOR = Principal("senior", roles=["senior"])


def principal_of(user):
    if user == "unlisted":
        raise LookupError("the directory refused the password hunter2")
    return USERS.get(user)


@dataclass
class Run:
    """What the model was shown on its last turn, and how the run ended."""

    prompts: list = field(default_factory=list)
    replies: list = field(default_factory=list)
    told: list = field(default_factory=list)
    # Whether each result was marked as an error, or `None` where the framework has no such mark.
    errors: list = field(default_factory=list)
    offered: list = field(default_factory=list)
    # Every request of the run as text, if the script keeps them.
    requests: list = field(default_factory=list)
    reply: str | None = None
    asks: int = 0


class Script:
    """A model's turns: each a list of calls, or a reply. The last is a reply."""

    keeps_requests = False

    def play(self, turns):
        self.turns, self.run = itertools.chain(turns, itertools.repeat("The end.")), Run()

    def see(self, serialise, replies=()):
        """`serialise` gives the whole request as a provider would be sent it, and `replies` are the history's."""
        self.run.replies = [reply for reply in replies if reply]
        if self.keeps_requests:
            self.run.requests.append(serialise())

    def next(self, prompts, results, offered):
        """A reply, or calls that each have an id, a name and arguments."""
        self.run.prompts, self.run.offered = list(prompts), sorted(offered)
        self.run.told, self.run.errors = [text for text, _ in results], [is_error for _, is_error in results]
        turn = next(self.turns)
        return turn if isinstance(turn, str) else [(uuid.uuid4().hex, name, args) for name, args in turn]


class Agent:
    """`memory` is all that the framework keeps of conversations, as a host would store it."""

    title: str
    earlier = ()
    # Who gives the answers of the latest resume, if they are named.
    by = None
    modes = ("sync", "async", "stream")
    # What the framework does not have, and which scenarios it fails, each with the reason for the support table.
    lacks: ClassVar = {}
    limits: ClassVar = {}

    def __init__(self, gate, tools, *, edit=None, principal=None, gates=None, show_error=None, **options):
        """`gate` may be `None`, and `gates` lists several in its place.

        `edit` changes arguments at the last place that the framework offers. `show_error` makes the text that the
        model gets for a tool's exception, where the framework leaves that to its user.
        """
        self.script, self.memory, self.show_error = Script(), {}, show_error
        self.script.play([])
        options["principal"] = principal or (lambda context: principal_of(self.user_of(context)))
        self.build(gates or ([gate] if gate else []), tools, edit, options)

    def run(self, *turns, prompt="Go.", earlier=(), user="me", conversation="c1", mode="async"):
        """`earlier` is a prompt and its reply that a client sends along as plain text."""
        self.earlier = list(zip(("user", "assistant"), earlier, strict=False))
        return self._drive(turns, mode, prompt=prompt, user=user, conversation=conversation, approved=None, edit=None)

    def resume(self, approved, *turns, user="me", conversation="c1", mode="async", edit=None, by=None):
        """Answer every ask. `edit` is other arguments, put into what the framework has stored."""
        self.by = by
        return self._drive(turns, mode, prompt=None, user=user, conversation=conversation, approved=approved, edit=edit)

    def save(self):
        return pickle.dumps(self.memory)

    def load(self, saved):
        self.memory = pickle.loads(saved)
        return self

    def _drive(self, turns, mode, **request):
        self.script.play(turns)
        run = self.script.run
        run.reply, run.asks = self.call(**request) if mode == "sync" else asyncio.run(self.acall(mode, **request))
        return run

    @classmethod
    def failing_tool(cls, function, show_error):
        """A tool for an agent with `show_error`."""
        return cls.tool(function)

    @staticmethod
    def delegation(text):
        return "helper", {"input": text}
