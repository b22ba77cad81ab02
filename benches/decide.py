"""Times one decision from Python, beside cedarpy. `benches/run` builds in release and runs this."""

import argparse
import itertools
import os
import platform
import random
import statistics
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from typing import Any

import cedarpy

import cedargate

RULES_PER_TOOL = 5
WARMING_CALLS = 50_000
FIRST = "cedargate, its first round"
CURRENCIES = ["USD", "EUR", "MXN", "GBP", "JPY"]
SCHEMA = {
    "type": "object",
    "properties": {"amount": {"type": "integer"}, "currency": {"type": "string"}},
    "required": ["amount", "currency"],
}

Call = tuple[str, dict[str, Any]]
Decider = Callable[[str, dict[str, Any]], bool]


def grants(tool: str) -> list[tuple[str, int]]:
    """The currency and limit of each grant on a tool. Its last rule is a prohibition."""
    return [(CURRENCIES[n], 200 * (n + 1) - zlib.crc32(tool.encode()) % 100) for n in range(RULES_PER_TOOL - 1)]


def sentences(tool: str) -> list[str]:
    return [
        *(
            f'Agents with role support may call {tool} when currency is "{currency}" and amount is at most {limit}.'
            for currency, limit in grants(tool)
        ),
        f"No agent may call {tool} when amount is under 10.",
    ]


def policies(tool: str) -> list[str]:
    """The same rules as a person would write them in Cedar."""
    scope = f'action == Action::"{tool}", resource'
    return [
        *(
            f'permit (principal in Role::"support", {scope}) '
            f'when {{ context.currency == "{currency}" && context.amount <= {limit} }};'
            for currency, limit in grants(tool)
        ),
        f"forbid (principal, {scope}) when {{ context.amount < 10 }};",
    ]


def tools_for(rules: int) -> list[str]:
    return [f"tool_{n}" for n in range(rules // RULES_PER_TOOL)]


def gate_for(tools: list[str]) -> cedargate.Gate:
    rules = "\n".join(sentence for tool in tools for sentence in sentences(tool))
    return cedargate.Gate.from_rules(rules, [{"name": tool, "inputSchema": SCHEMA} for tool in tools])


def with_cedargate(tools: list[str]) -> Decider:
    session = gate_for(tools).session("bench", cedargate.Principal("desk-1", roles=["support"]))
    return lambda tool, args: session.check(tool, args).allowed


def with_cedarpy(tools: list[str], *, sliced: bool) -> Decider:
    def parsed(tools: list[str]) -> cedarpy.PolicySet:
        return cedarpy.PolicySet.from_str("\n".join(policy for tool in tools for policy in policies(tool)))

    sets = {tool: parsed([tool]) for tool in tools} if sliced else dict.fromkeys(tools, parsed(tools))
    entities = cedarpy.Entities.from_json_str(
        '[{"uid": {"type": "Agent", "id": "desk-1"}, "attrs": {}, "parents": [{"type": "Role", "id": "support"}]}]'
    )
    # The structured form of an entity's id spares cedarpy its parser.
    principal, resource = {"type": "Agent", "id": "desk-1"}, {"type": "Server", "id": "local"}
    actions = {tool: {"type": "Action", "id": tool} for tool in tools}

    def decide(tool: str, args: dict[str, Any]) -> bool:
        request = {"principal": principal, "action": actions[tool], "resource": resource, "context": args}
        return cedarpy.is_authorized(request, sets[tool], entities).allowed

    return decide


def rounds_of(rules: int, call_count: int) -> Iterator[dict[str, float]]:
    """Each decider's microseconds a call, round after round. In the first, cedargate has no answer of Cedar's yet."""
    tools = tools_for(rules)
    deciders = {
        "cedargate": with_cedargate(tools),
        "cedarpy, pre-parsed": with_cedarpy(tools, sliced=False),
        "cedarpy, pre-parsed and sliced by tool": with_cedarpy(tools, sliced=True),
    }
    dice = random.Random(rules)

    def call() -> Call:
        return dice.choice(tools), {"amount": dice.randrange(800), "currency": dice.choice(CURRENCIES)}

    for number in itertools.count():
        for _ in range(WARMING_CALLS if number == 1 else 0):
            deciders["cedargate"](*call())
        calls = [call() for _ in range(call_count)]
        answers, times = [], {}
        for name, decide in deciders.items():
            started = time.perf_counter()
            answers.append([decide(tool, args) for tool, args in calls])
            times[name] = (time.perf_counter() - started) / call_count * 1e6
        if any(each != answers[0] for each in answers):
            raise SystemExit(f"the deciders disagree at {rules} rules")
        if len(set(answers[0])) < 2:
            raise SystemExit("every call got the same verdict: use more calls")
        yield times


def medians(rounds: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000, help="calls in a round (default: 2000)")
    parser.add_argument("--rounds", type=int, default=7, help="timed rounds (default: 7)")
    options = parser.parse_args()

    # The two sizes take turns, so that both meet the same noise.
    turns = zip(rounds_of(10, options.calls), rounds_of(1000, options.calls), strict=True)
    first = next(turns)
    few, many = map(medians, zip(*itertools.islice(turns, options.rounds), strict=True))
    few[FIRST], many[FIRST] = (times["cedargate"] for times in first)
    print(
        f"cedargate {cedargate.__version__}, cedarpy {version('cedarpy')}, Python {platform.python_version()}, "
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores. All verdicts agree.\n"
    )
    print("| µs a decision | 10 rules | 1,000 rules | Growth |\n|---|--:|--:|--:|")
    for name in few:
        print(f"| {name} | {few[name]:.2f} | {many[name]:.2f} | {many[name] / few[name]:.2f}x |")


if __name__ == "__main__":
    main()
