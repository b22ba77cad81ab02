"""Plays a scenario of tests/conformance in one framework. The README there has the format."""

import contextlib
import json
import logging
import pickle
import re
import sys
from pathlib import Path

from cedargate import Gate, Principal
from support import ME, ROOT, python

from .base import SENIOR

FOLDER = ROOT / "tests/conformance"
PLAIN_SCHEMA = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
SETUP_KEYS = {
    *("rules", "mode", "store", "log", "classifier", "catalog", "monitor", "monitor_is_first"),
    *("hide_tools", "on_ask", "conversation_ids", "multiply", "show_errors"),
    *("refund", "results", "errors", "mcp", "hosted", "helper"),
}
STEP_KEYS = {
    *("restart", "reload", "load", "save", "approve", "suspend", "tamper", "outage", "in_other_process", "at"),
    *("prompt", "earlier", "answer", "answer_twice", "by", "user", "conversation", "turns", "copies", "helper_turns"),
    *("expect", "otherwise"),
}


class Unmet(AssertionError):
    """A step did not do what is expected, and did what the scenario allows of a framework with a limit."""


def play(scenario, framework, mode, folder):
    with contextlib.ExitStack() as resources:
        player = Player(framework, scenario["setup"], mode, folder, resources)
        for number, step in enumerate(scenario["steps"], 1):
            assert step.keys() <= STEP_KEYS
            seen = player.take(step)
            # A run ends without an error, unless it is compared with one that has no gate.
            usual = {} if "as_without_gate" in step["expect"] else {"raises": None}
            if faults := player.faults(usual | step["expect"], seen):
                fails_closed = "otherwise" in step and not player.faults(step["otherwise"], seen)
                raise (Unmet if fails_closed else AssertionError)(f"step {number}: " + "\n".join(faults))


class Warnings(logging.Handler):
    def __init__(self):
        super().__init__()
        self.texts = []

    def emit(self, record):
        if "cannot see" in record.getMessage():
            self.texts.append(record.getMessage())


class Player:
    """A gate and an agent as a scenario sets them up, with what they have done in the current step."""

    def __init__(self, framework, setup, mode, folder, resources):
        self.framework, self.mode, self.folder, self.resources = framework, mode, folder, resources
        self.ran, self.decisions, self.monitored, self.warnings = [], [], [], Warnings()
        self.saved, self.outage, self.is_down, self.session_id = {}, None, False, None
        self.at = 0
        self.log, self.mcp_calls = folder / "log.jsonl", folder / "mcp-calls"
        logging.getLogger("cedargate").addHandler(self.warnings)
        resources.callback(logging.getLogger("cedargate").removeHandler, self.warnings)
        self.start(setup)

    def start(self, setup):
        assert setup.keys() <= SETUP_KEYS
        self.setup, framework, kind = setup, self.framework, setup.get("helper")
        self.tools = catalog = self.make_tools()
        if setup.get("mcp"):
            server = [str(Path(__file__).with_name("mcp_server.py")), str(self.mcp_calls)]
            self.tools, catalog = self.resources.enter_context(framework.mcp(sys.executable, server))
        elif kind == "handoff":
            catalog, self.handoff = framework(None, self.tools).hands_off_to(framework(None, self.tools))
        elif kind:
            catalog = [*catalog, framework(None, []).as_tool()]
        elif setup.get("refund") == "plain" and callable(self.tools[0]):
            catalog = [{"name": "refund", "inputSchema": PLAIN_SCHEMA}]
        rules = "\n".join(setup["rules"])
        rules = rules.replace("helper", self.handoff[0]) if kind == "handoff" else rules
        self.gate = Gate.from_rules(rules, setup.get("catalog", catalog), **self.gate_options())

        options, tools, self.helper = self.agent_options(catalog), self.tools, None
        if kind:
            own = {"session": "elsewhere"} if kind == "elsewhere" else {}
            gate = None if kind in ("ungated", "trusted") else self.gate
            self.helper = framework(gate, tools, principal=SENIOR, **own)
            tools = tools if kind == "handoff" else [*tools, self.helper.as_tool()]
        if setup.get("hosted"):
            self.agent, _ = framework.with_hosted_tool(self.gate, tools)
        else:
            self.agent = framework(self.gate, tools, **options)
        if kind == "handoff":
            self.agent.hands_off_to(self.helper)
        self.watch(self.agent.script)

    def gate_options(self):
        setup = self.setup
        options = {"signatures": FOLDER / "mark.yar", "on_decision": self.decisions.append}
        options |= {
            "mode": setup.get("mode", "enforce"),
            "clock": lambda: None if self.is_down else 1_800_000_000 + self.at,
        }
        if setup.get("store"):
            options["store"] = f"sqlite:{self.folder / 'state.db'}"
        if setup.get("log"):
            options |= {"log": self.log, "log_content": setup["log"] == "content"}
        return options | ({"classifier": classify} if setup.get("classifier") else {})

    def agent_options(self, catalog):
        setup, options = self.setup, {}
        if setup.get("hide_tools"):
            options["hide_tools"] = True
        if setup.get("on_ask") == "wait":
            options["on_ask"] = "wait"
        elif "on_ask" in setup:
            options["on_ask"] = lambda ask: people_in(setup["on_ask"][str(ask.args["amount"])])
        if "multiply" in setup:
            options["edit"] = lambda args: {"amount": args["amount"] * setup["multiply"]}
        if setup.get("show_errors"):
            options["show_error"] = str
        if setup.get("helper") == "trusted":
            options["trusted"] = ["helper"]
        if "monitor" in setup:
            other = Gate.from_rules(
                "\n".join(setup["monitor"]), catalog, mode="monitor", on_decision=self.monitored.append
            )
            options["gates"] = [other, self.gate] if setup.get("monitor_is_first") else [self.gate, other]
        return options

    def make_tools(self):
        framework, setup = self.framework, self.setup

        def lookup(name: str):
            """Look a customer up."""
            self.ran.append(name)
            self.is_down |= self.outage == "from_tool"
            if error := {"nobody": "no such SECRET", **setup.get("errors", {})}.get(name):
                raise LookupError(error)
            return setup.get("results", {}).get(name, {"status": "known", "note": "a SECRET"})

        def send(to: str) -> str:
            """Send a mail."""
            self.ran.append(to)
            return "sent"

        lookup = framework.failing_tool(lookup, str) if setup.get("show_errors") else framework.tool(lookup)
        return [self.make_refund(setup.get("refund")), lookup, framework.tool(send)]

    def make_refund(self, kind):
        def refund(amount: int = 9999) -> str:
            """Refund an amount."""
            self.ran.append(amount)
            return "done"

        def with_note(amount: int, note: str | None = None) -> str:
            """Refund an amount."""
            return refund(amount)

        def wrapped(amount: int = 9999) -> str:
            """Refund an amount."""
            return self.gate.wrap(refund, principal=ME)(amount)

        with_note.__name__ = wrapped.__name__ = "refund"
        if kind == "plain":
            return self.framework.plain_tool("refund", PLAIN_SCHEMA, lambda amount=9999, **_: refund(amount))
        if kind == "confirming":
            return self.framework.confirming_tool(refund)
        return self.framework.tool({None: refund, "coercing": refund, "with_note": with_note, "wrapped": wrapped}[kind])

    def watch(self, script):
        script.keeps_requests, turn = True, script.next

        def watched(*shown):
            self.warned_by_turn.append(list(self.warnings.texts))
            self.is_down |= self.outage == "from_model"
            return turn(*shown)

        script.next = watched

    def take(self, step):
        """Take one step, and give what was seen in it."""
        self.at = step.get("at", self.at)
        if "restart" in step:
            history = self.agent.save()
            self.start(self.setup | step["restart"])
            self.agent.load(history)
        if "reload" in step:
            self.gate.reload("\n".join(step["reload"]))
        if "suspend" in step:
            (self.gate.suspend if step["suspend"] else self.gate.resume)(agent=ME.id)
        if "load" in step:
            self.agent.load(self.saved[step["load"]])
        for ask in self.session().pending if step.get("approve") else ():
            self.session().approve(ask)
        if "helper_turns" in step:
            self.helper.script.play(self.turns(step["helper_turns"]))
        seen = self.take_in_other_process(step) if step.get("in_other_process") else self.observe(step)
        if "save" in step:
            self.saved[step["save"]] = self.agent.save()
        if "as_without_gate" in step["expect"]:
            seen["without_gate"] = self.run(self.framework(None, self.tools), step)
        return seen

    def observe(self, step):
        for each in (self.ran, self.decisions, self.monitored, self.warnings.texts):
            each.clear()
        self.mcp_calls.write_text("")
        logged = len(self.read_log())
        self.outage, self.is_down, self.warned_by_turn = step.get("outage"), step.get("outage") == "from_start", []
        seen = self.run(self.agent, step)
        self.outage, self.is_down = None, False
        self.session_id = self.decisions[-1].session if self.decisions else self.session_id
        return seen | {
            "ran": [*self.ran, *self.mcp_calls.read_text().splitlines()],
            "log": self.read_log()[logged:],
            "decisions": [f"{each.verdict} {each.code}" for each in self.decisions],
            "monitored": [f"{each.verdict} {each.code}" for each in self.monitored],
            "warnings": list(self.warnings.texts),
            "helper_told": self.helper and self.helper.script.run.told,
            "helper_prompts": self.helper and self.helper.script.run.prompts,
        }

    def run(self, agent, step):
        turns, raised = self.turns(step.get("turns", []), step.get("copies", 1)), None
        conversation = step.get("conversation", "c1") if self.setup.get("conversation_ids", True) else None
        request = {"user": step.get("user", "me"), "conversation": conversation, "mode": self.mode}
        try:
            if "answer" not in step:
                agent.run(*turns, prompt=step.get("prompt", "Go."), earlier=step.get("earlier", ()), **request)
            else:
                edit = {"amount": step["tamper"][1]} if "tamper" in step else None
                if agent.resume(step["answer"], *turns, edit=edit, by=step.get("by"), **request).asks and step.get(
                    "answer_twice"
                ):
                    agent.resume(step["answer"], *turns, by=step.get("by"), **request)
        except Exception as error:
            raised = f"{type(error).__name__}: {error}"
        return vars(agent.script.run) | {"raises": raised}

    def take_in_other_process(self, step):
        exchange = self.folder / "exchange"
        exchange.write_bytes(pickle.dumps((self.framework, self.setup, self.mode, self.agent.save(), step)))
        tests = str(Path(__file__).parents[1])
        done = python("-c", f"import sys; sys.path.insert(0, {tests!r}); import {__name__} as it; it.main()", exchange)
        assert done.returncode == 0, done.stderr
        return json.loads(exchange.read_text())

    def turns(self, turns, copies=1):
        def call(name, args):
            if name != "helper":
                return name, args
            return self.handoff if self.setup["helper"] == "handoff" else self.framework.delegation(args["input"])

        return [
            turn if isinstance(turn, str) else [call(*pair) for each in turn for pair in each.items()] * copies
            for turn in turns
        ]

    def session(self):
        return self.gate.session(self.session_id, ME)

    def read_log(self):
        return self.log.read_text() if self.log.exists() else ""

    def faults(self, expect, seen):
        """How a step differs from what is expected of it."""
        expect = {"ran": [], "asks": 0} | expect
        faults = []
        for key, wanted in expect.items():
            is_met, found = self.compare(key, wanted, seen)
            if not is_met:
                faults.append(f"`{key}` should be {wanted!r}, and is {found!r}")
        for text, is_error in zip(seen["told"], seen["errors"], strict=True):
            if text.startswith("The call did not run.") and is_error is False:
                faults.append(f"this denial is not marked as an error: {text}")
        return [*faults, f"the model was told {seen['told']!r}"] if faults else []

    def compare(self, key, wanted, seen):
        found = seen.get(key)
        match key:
            case "ran":
                return sorted(map(repr, found)) == sorted(map(repr, wanted)), found
            case "asks" | "offered":
                return wanted in (found, None), found
            case "errors":
                return found in (wanted, [None] * len(wanted)), found
            case "reply" | "raises":
                return found is wanted if None in (found, wanted) else matches([wanted], [found]), found
            case "told" | "helper_told":
                return matches(wanted, found[-len(wanted) :]), found
            case "prompts" | "replies" | "helper_prompts" | "decisions" | "monitored":
                return matches(wanted, found), found
            case "warnings":
                return matches(wanted, found) and self.warned_by_turn[0] == found, found
            case "unsent" | "unsaved":
                whole = "\n".join(seen["requests"]) if key == "unsent" else self.agent.save().decode(errors="replace")
                return not (found := [text for text in wanted if text in whole]), f"there: {found}"
            case "logged":
                return (found := {each: len(re.findall(each, seen["log"])) for each in wanted}) == wanted, found
            case "pending":
                return (found := len(self.session().pending)) == wanted, found
            case "forgotten":
                return (decision := self.session().peek(*self.turns([[wanted]])[0][0])).allowed, decision.reason
            case "as_without_gate":
                runs = (seen, seen["without_gate"])
                found, bare = (repr([run[each] for each in ("told", "errors", "reply", "raises")]) for run in runs)
                for old, new in wanted.items():
                    bare = bare.replace(old, new)
                return found == bare, (found, bare)
        raise ValueError(f"`{key}` is not something to expect")


def matches(patterns, texts):
    return len(patterns) == len(texts) and all(map(re.search, patterns, texts))


def people_in(answer):
    if isinstance(answer, list):
        return [people_in(each) for each in answer]
    return Principal(**answer) if isinstance(answer, dict) else answer


def classify(text, classes):
    if "odd" in text:
        raise ConnectionError("the classifier is down")
    return list(classes) if "SECRET" in text else []


def main():
    """Take the step that another process has left in a file, and leave there what was seen."""
    exchange = Path(sys.argv[1])
    framework, setup, mode, history, step = pickle.loads(exchange.read_bytes())
    with contextlib.ExitStack() as resources:
        player = Player(framework, setup, mode, exchange.parent, resources)
        player.agent.load(history)
        exchange.write_text(json.dumps(player.observe(step)))
