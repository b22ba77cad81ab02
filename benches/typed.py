"""How long 1,000 typed rules take to draft over a real catalog, beside the same rules in the fixed grammar."""

import argparse
import json
import random
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cedargate

GRANT = "Any agent may call any tool."
TOOL_FRAMES = [
    "No more than {number} calls to {name} per hour.",
    "Interns cannot use {name} on Fridays (UTC).",
    "{name} needs approval from a manager.",
    "Ask before you {words}.",
    "No uses {name} los domingos (UTC).",
]
ARGUMENT_FRAMES = [
    'Never {words} if {argument} is "v{number}".',
    '{name}: {argument} must start with "team-{number}".',
    'Block {name} when {argument} contains "x{number}".',
    'En {name}, {argument} no puede ser "v{number}".',
]


def sentences(tools: list[dict[str, Any]]) -> Iterator[str]:
    """Sentences without end. Some name a tool by its words, which is the slower way."""
    chance = random.Random(1)
    while True:
        tool = chance.choice(tools)
        properties = tool["inputSchema"].get("properties", {})
        texts = [name for name, schema in properties.items() if schema.get("type") == "string" and "enum" not in schema]
        yield chance.choice(TOOL_FRAMES + ARGUMENT_FRAMES * bool(texts)).format(
            name=tool["name"],
            words=tool["name"].replace("_", " "),
            argument=chance.choice(texts or [""]),
            number=chance.randint(2, 999),
        )


def drafts(sentence: str, tools: list[dict[str, Any]]) -> bool:
    try:
        cedargate.draft(f"{GRANT}\n{sentence}", tools)
    except cedargate.RuleError:
        return False
    return True


def seconds(rules: str, tools: list[dict[str, Any]]) -> float:
    start = time.perf_counter()
    cedargate.draft(rules, tools)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path, help="a tools/list result")
    parser.add_argument("--rules", type=int, nargs="+", default=[1_000, 4_000])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    tools = json.loads(options.catalog.read_bytes())["tools"]
    accepted = (sentence for sentence in sentences(tools) if drafts(sentence, tools))
    pool = [next(accepted) for _ in range(max(options.rules))]
    for count in options.rules:
        typed = "\n".join([GRANT, *pool[:count]])
        fixed = "\n".join(rule.reading for rule in cedargate.draft(typed, tools).rules)
        rounds = [(seconds(typed, tools), seconds(fixed, tools)) for _ in range(options.rounds)]
        own, other = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"{count:,} rules: typed {own * 1000:.0f} ms, fixed {other * 1000:.0f} ms, {own / other:.2f} times")


if __name__ == "__main__":
    main()
