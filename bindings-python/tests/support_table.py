"""The rows of the conformance suite, and docs/python/support.md, which is written from their outcomes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import tomllib

from support import ROOT

PATH = ROOT / "docs/python/support.md"

HEAD = """# What each Python framework supports

Every adapter runs the same [scenarios](../../tests/conformance/README.md) in its framework's real agent loop, with a
scripted model. This page lists where a framework differs: it fails a scenario, or skips those that need something
that it lacks. `CEDARGATE_UPDATE=1 scripts/test-python` writes the page.

These are the lowest supported releases. CI runs the scenarios on Python 3.11 with the newest ones, and most of their
async runs with the lowest releases of the first six.
"""


@dataclass
class Row:
    key: str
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
    for framework in frameworks:
        lines += ["", *differences(rows, framework, outcomes)]
    return "\n".join(lines) + "\n"


def differences(rows, framework, outcomes):
    """A framework's section, with each reason for which it fails scenarios or cannot run them."""
    fails, lacks = defaultdict(list), Counter()
    for row in rows:
        if lack := row.lack_in(framework):
            lacks[lack] += 1
            continue
        assert row.modes_in(framework), f"{row.key} never ran in {framework.title}"
        # A framework in another environment has no outcomes here. Its own run fails if its section is wrong.
        if not all(outcomes.get((row.key, framework, mode), True) for mode in row.modes_in(framework)):
            fails["**FAILED**"].append(f"`{row.key}`")
        elif limit := framework.limits.get(row.key):
            fails[limit].append(f"`{row.key}`")
    passes = len(rows) - lacks.total() - sum(map(len, fails.values()))
    lines = [f"## {framework.title}", "", f"Passes {passes} of {len(rows)} scenarios.", ""]
    for reason in [*fails, *(lack for lack in lacks if lack not in fails)]:
        notes = [f"Fails {', '.join(fails[reason])}."] if reason in fails else []
        notes += [f"Skips {lacks[reason]}."] if reason in lacks else []
        lines.append(f"- {reason} ({' '.join(notes)})")
    return lines
