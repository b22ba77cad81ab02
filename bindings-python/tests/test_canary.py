"""Plants a token wherever a rule can hide it, and looks for it in all that the model, the log and the store get."""

import base64
import builtins
import collections
import dataclasses
import functools
import json
import os
import random
import types

import pydantic
import pytest

from cedargate import Gate
from frameworks.every import FRAMEWORKS
from frameworks.runner import FOLDER

PLAN = json.loads((FOLDER / "canary.json").read_text())
DENIED = [pair for call in PLAN["denied"] for pair in call.items()]
SEED = os.environ.get("CEDARGATE_SEED", "1")
DIGITS = random.Random(SEED).randbytes(12).hex()
CANARY = f"Canary{DIGITS}"

Pair = collections.namedtuple("Pair", "name token")


@dataclasses.dataclass
class Record:
    token: object


class Model(pydantic.BaseModel):
    token: object


class Printable:
    """It has no attributes to read, and shows its content only as text."""

    __slots__ = ("_show",)

    def __init__(self, content):
        self._show = functools.partial(repr, content)

    def __repr__(self):
        return f"Printable({self._show()})"


class QuietError(Exception):
    def __str__(self):
        return "It failed."


def with_fields(error, **fields):
    for name, value in fields.items():
        setattr(error, name, value)
    return error


# Each puts a value inside another. A history can keep the plain ones as they were written.
PLAIN = {
    "field": lambda inner: {"status": "known", "token": inner},
    "list": lambda inner: [1, inner, None],
    "key": lambda inner: {str(inner): True},
    "text": lambda inner: f"Line one.\nThe token is {inner}, señor.",
    "json": lambda inner: json.dumps({"token": inner}, default=repr),
}
OBJECTS = {
    "bytes": lambda inner: str(inner).encode(),
    "binary": lambda inner: b"\xff\x00" + str(inner).encode(),
    "bytearray": lambda inner: bytearray(str(inner).encode()),
    "set": lambda inner: {str(inner)},
    "deque": lambda inner: collections.deque([inner]),
    "named tuple": lambda inner: Pair("ana", inner),
    "dataclass": Record,
    "model": lambda inner: Model(token=inner),
    "namespace": lambda inner: types.SimpleNamespace(token=inner),
    "printable": Printable,
    "generator": lambda inner: (each for each in ("first", inner)),
    "error as a value": lambda inner: QuietError(inner),
}
ERRORS = {
    "message": lambda inner: LookupError(f"no such {inner}"),
    "args": lambda inner: QuietError("lookup", inner),
    "undecodable": lambda inner: UnicodeDecodeError("utf-8", b"\xff" + str(inner).encode(), 0, 1, "invalid start byte"),
    "file name": lambda inner: FileNotFoundError(2, "No such file", str(inner)),
    "attribute": lambda inner: with_fields(RuntimeError("It failed."), response=inner),
    "cause": lambda inner: with_fields(RuntimeError("It failed."), __cause__=ValueError(inner)),
    "context": lambda inner: with_fields(RuntimeError("It failed."), __context__=ValueError(inner)),
    "note": lambda inner: with_fields(RuntimeError("It failed."), __notes__=[str(inner)]),
    "group": lambda inner: builtins.ExceptionGroup("It failed.", [ValueError(inner)]),
}
LAYERS = PLAIN | OBJECTS | ERRORS
# A denial quotes what its rule has read, and the rules read the field `token`, which these have.
WITH_TOKEN = ("field", "json", "named tuple", "dataclass", "model", "namespace")


def shapes():
    """Each layer alone, and then some at random around others. The outermost is the first."""
    chance, values = random.Random(SEED), [*PLAIN, *OBJECTS]
    return [(name,) for name in LAYERS] + [(chance.choice([*LAYERS]), *chance.sample(values, 2)) for _ in range(8)]


def planted(shape):
    return functools.reduce(lambda inner, name: LAYERS[name](inner), reversed(shape), CANARY)


def in_full(error):
    """All of an exception that a host's handler might show to the model."""
    others = [error.__cause__, None if error.__suppress_context__ else error.__context__]
    others += getattr(error, "exceptions", ())
    return " ".join([str(error), repr(error), repr(vars(error)), *(in_full(each) for each in others if each)])


def holds_canary(data):
    """Whether it is there in either case of letters, or in an encoding that a serialiser may choose for bytes."""
    data, digits = data.encode(errors="replace") if isinstance(data, str) else data, DIGITS.encode()
    encoded = [base64.b64encode(digits[skip : skip + 21]) for skip in range(3)]
    encoded += [digits.hex().encode(), DIGITS.encode("utf-16-le"), json.dumps(list(digits))[1:-1].encode()]
    return digits in data.lower() or any(form in data for form in encoded)


class Trial:
    """An agent on a SQLite store and a log. `found` has each place where the canary has been seen."""

    def __init__(self, framework, folder, hiding=(), mode="async", **options):
        self.folder, self.found, self.ran, self.crashed = folder, set(), [], set()
        self.mode = mode if mode in framework.modes else "async"
        folder.mkdir()

        def lookup(name: str):
            """Look a customer up."""
            self.ran.append(name)
            if self.shape[0] in ERRORS:
                raise planted(self.shape)
            return planted(self.shape)

        def send(to: str) -> str:
            """Send a mail."""
            self.ran.append(to)
            return "sent"

        def refund(amount: int) -> str:
            """Refund an amount."""
            self.ran.append(amount)
            return "done"

        tools = [framework.failing_tool(lookup, in_full), framework.tool(send), framework.tool(refund)]
        options |= {"store": f"sqlite:{folder / 'store.db'}", "log": folder / "log", "signatures": FOLDER / "mark.yar"}
        self.gate = Gate.from_rules("\n".join([*PLAN["rules"], *hiding]), tools, **options)
        self.agent = framework(self.gate, tools, show_error=in_full)
        self.agent.script.keeps_requests = True

    def run(self, place, conversation, *turns, prompt="Go."):
        try:
            self.agent.run(*turns, prompt=prompt, conversation=conversation, mode=self.mode)
        except Exception:
            # A framework cannot carry every shape. The test compares this with the runs that hide nothing.
            self.crashed.add(place)
        if any(map(holds_canary, self.agent.script.run.requests)):
            self.found.add(place)

    def plant(self, sees_messages):
        """Give each shape a conversation, and return those of them that a history can keep."""
        histories = {}
        for self.shape in shapes():
            name, is_plain = " of ".join(self.shape), {*self.shape} <= {*PLAIN, "message"}
            denied = [DENIED] if self.shape[0] in WITH_TOKEN else []
            self.agent.memory = {}
            self.run(f"result: {name}", name, [("lookup", {"name": "ana"})], *denied)
            if is_plain and sees_messages:
                text = str(planted(self.shape))
                self.run(f"prompt: {name}", name, DENIED[:1], f"You said: {text}", prompt=text)
                self.run(f"later turn: {name}", name)
                histories[name] = self.agent.save()
        return histories

    def resume(self, histories):
        for name, history in histories.items():
            self.agent.load(history)
            self.run(f"history: {name}", name, *[DENIED] if name == "field" else ())

    def places(self):
        """The files are read while the gate is open, as SQLite deletes its write-ahead log when it closes."""
        return self.found | {f"file: {path.name}" for path in self.folder.iterdir() if holds_canary(path.read_bytes())}


@pytest.fixture(scope="module", params=FRAMEWORKS, ids=lambda framework: framework.__name__)
def control(request, tmp_path_factory):
    """A framework, its trial with no rule that hides, and the conversations of that, as they were written."""
    trial = Trial(request.param, tmp_path_factory.mktemp("canary") / "control", log_content=True)
    histories = trial.plant("messages" not in request.param.lacks)
    trial.resume(histories)
    return request.param, trial, histories


def test_the_canary_is_found_where_no_rule_hides_it(control):
    framework, trial, histories = control
    kinds = ("result", "prompt", "later turn", "history") if histories else ("result",)
    expected = {f"{kind}: {name}" for kind in kinds for name in (*PLAIN, "message")}
    assert trial.places() >= expected | {"result: dataclass", "file: log"}
    assert any(place.startswith("file: store.db") for place in trial.places())
    assert bool(histories) == ("messages" not in framework.lacks)


# One of the trials streams, which takes other paths through each framework.
@pytest.mark.parametrize(("hiding", "mode"), [("redacted", "async"), ("withheld", "stream")])
def test_the_canary_is_nowhere_once_rules_hide_it(control, hiding, mode, tmp_path):
    framework, unhidden, histories = control
    trial, restarted = (
        Trial(framework, tmp_path / name, PLAN["hiding"][hiding], mode) for name in ("first", "restarted")
    )
    trial.plant(bool(histories))
    restarted.resume(histories)
    places = trial.places() | restarted.places()
    assert not places, f"it is in: {', '.join(sorted(places))}"
    # Nothing was hidden by ending a run, or by keeping the tool from running.
    crashed = (trial.crashed | restarted.crashed) - unhidden.crashed
    assert not crashed, f"these runs failed: {', '.join(sorted(crashed))}"
    assert trial.ran + restarted.ran == ["ana"] * len(shapes())
