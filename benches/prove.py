"""How long it takes to prove rules over a real catalog, with guarantees and all findings."""

import argparse
import json
import random
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cedargate

ROLES = ["triage", "developer", "reviewer", "release"]


def tests_of(tool: dict[str, Any], chance: random.Random) -> list[str]:
    """A test of each argument that is a text or a number."""
    tests = []
    for name, schema in tool["inputSchema"].get("properties", {}).items():
        if schema.get("type") == "string" and schema.get("enum"):
            tests.append(f'{name} is "{chance.choice(schema["enum"])}"')
        elif schema.get("type") == "string":
            tests.append(f"{name} " + chance.choice(['is "acme"', 'starts with "team-"', 'is not "main"']))
        elif schema.get("type") in ("number", "integer"):
            tests.append(f"{name} is at most {chance.choice([10, 50, 100])}")
    return tests


def sentences(tools: list[dict[str, Any]]) -> Iterator[str]:
    chance = random.Random(1)
    testable = [tool for tool in tools if len(tests_of(tool, chance)) >= 2]
    first = testable[0]["name"]
    yield "Agents with role admin may call any tool."
    yield f"Results of {first} are labelled untrusted."
    for index, tool in enumerate(chance.sample(testable[1:], len(testable) - 1)):
        name, role = tool["name"], chance.choice(ROLES)
        one, other = chance.sample(tests_of(tool, chance), 2)
        yield f"Agents with role {role} may call {name} when {one} and {other}."
        yield from [
            [f"Calls to {name} need approval when the session is labelled untrusted."],
            [f"Calls to {name} are limited to 5 per hour.", f"Guarantee: calls to {name} are limited to 120 per day."],
            [f"No agent may call {name} unless {one}."],
            [f"Agents with role {role} may call {name} when {other} and {one}."],  # Is redundant.
            [
                f"No agent may call {name} when the session is labelled untrusted.",
                f"Guarantee: no agent may call {name} when {first} was called.",
            ],
            [f"No agent may call {name} when {other}."],  # Cancels it.
        ][index % 6]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path, help="a tools/list result")
    parser.add_argument("--rules", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    tools = json.loads(options.catalog.read_bytes())["tools"]
    rules = list(sentences(tools))[: options.rules]
    draft = cedargate.draft("\n".join(rules), options.catalog)
    seconds = []
    for _ in range(options.rounds):
        started = time.perf_counter()
        proof = cedargate.prove(draft)
        seconds.append(time.perf_counter() - started)
        solver = proof.stages[-1]
        if not proof.accepted or solver.status != "passed" or "did not end" in solver.detail:
            raise SystemExit(f"the proof is not whole: {solver.detail}")
    print(f"{len(rules)} sentences over {len(tools)} tools; {solver.detail}")
    print(f"median {statistics.median(seconds):.2f} s, from {min(seconds):.2f} to {max(seconds):.2f}")


if __name__ == "__main__":
    main()
