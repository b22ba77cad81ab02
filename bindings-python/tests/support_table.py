"""The rows of the conformance suite, and docs/python/support.md, which is written from their outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import tomllib

from support import ROOT

PATH = ROOT / "docs/python/support.md"

HEAD = """# What each Python framework supports

Each row is a [scenario](../../tests/conformance/README.md), run in the framework's real agent loop with a scripted
model. No model provider is called. `CEDARGATE_UPDATE=1 scripts/test-python` writes this page from the outcomes.

A **no** is a scenario that fails there, and the suite checks what happens instead. An n/a needs something that the
framework lacks. The number leads to the reason.

These are the lowest supported releases. CI plays the scenarios on the newest ones, and most of their async runs on the
lowest releases of the first six. Most adapters use some of their frameworks' private names, so run your own agent's
tests when you upgrade one.
"""


@dataclass
class Row:
    key: str
    section: str
    title: str
    # A function of a framework, a mode and an empty folder.
    check: Callable
    needs: Sequence[str]
    modes: Sequence[str] | None

    def __post_init__(self):
        if self.modes == ["stream"]:
            self.needs = [*self.needs, "streams"]

    def lack_in(self, framework):
        """Why the row cannot be set up in a framework, if it cannot."""
        return next((framework.lacks[need] for need in self.needs if need in framework.lacks), None)

    def modes_in(self, framework):
        return [] if self.lack_in(framework) else [mode for mode in self.modes or ["async"] if mode in framework.modes]


def page(rows, frameworks, outcomes):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    lines = [HEAD, "| Extra | Release |", "|---|---|"]
    for extra, needs in extras.items():
        lines.append(f"| `cedargate[{extra}]` | {', '.join(need.split(',')[0].replace('>=', ' ') for need in needs)} |")
    numbers = {}

    def cell(row, framework):
        # A framework in another environment has no outcomes here. Its own run fails if a cell of its column is wrong.
        if not all(outcomes.get((row.key, framework, mode), True) for mode in row.modes_in(framework)):
            return "**FAILED**"
        lack = row.lack_in(framework)
        if reason := lack or framework.limits.get(row.key):
            return f"{'n/a' if lack else '**no**'} ({numbers.setdefault(reason, len(numbers) + 1)})"
        assert row.modes_in(framework), f"{row.key} never ran in {framework.title}"
        return "yes"

    for section in dict.fromkeys(row.section for row in rows):
        lines += ["", f"## {section}", "", f"| | {' | '.join(each.title for each in frameworks)} |"]
        lines.append("|---" * (len(frameworks) + 1) + "|")
        for row in (row for row in rows if row.section == section):
            lines.append(f"| {row.title} | {' | '.join(cell(row, each) for each in frameworks)} |")
    lines += ["", "## Reasons", "", *(f"{number}. {reason}" for reason, number in numbers.items())]
    return "\n".join(lines) + "\n"
