"""Reads the Markdown pages, and runs their blocks of code in the current folder."""

import ast
import asyncio
import os
import re
import subprocess
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "skills/**/*.md")
    for path in ROOT.glob(pattern)
)
FENCE = re.compile(r"^ *(```+|~~~+)(.*)\n((?:.*\n)*?) *\1$", re.MULTILINE)
SUPPORT = ROOT / "examples/support/catalog.json"

# The functions that set each page's scene, run its blocks and assert what came of them.
READERS = defaultdict(list)


def reads(name):
    return READERS[name].append


class Block(NamedTuple):
    line: int
    language: str
    code: str


def blocks_of(text):
    return [
        Block(text.count("\n", 0, fence.start()) + 1, fence[2], textwrap.dedent(fence[3]))
        for fence in FENCE.finditer(text)
    ]


class Page:
    """A block is named by words that it alone holds. `left` has those that nothing has taken."""

    def __init__(self, name):
        self.name, self.names = name, {"__name__": "page"}
        self.text = (ROOT / name).read_text(encoding="utf-8")
        self.left = blocks_of(self.text)

    def readings(self):
        """The sentences of the table that starts with `You write`, each with its reading."""
        rows = self.text.partition("| You write |")[2].partition("\n\n")[0].splitlines()[2:]
        return [tuple(cell.strip(" `") for cell in row.split("|")[1:3]) for row in rows]

    def take_all(self, language, words=""):
        taken = [block for block in self.left if block.language == language and words in block.code]
        self.left = [block for block in self.left if block not in taken]
        return [block.code for block in taken]

    def take(self, language, words=""):
        taken = self.take_all(language, words)
        assert len(taken) == 1, f"{len(taken)} `{language}` blocks of {self.name} hold `{words}`"
        return taken[0]

    def python(self, words="", **names):
        """Runs a block among `names` and those of the blocks before it, and gives them all."""
        self.names.update(names)
        code = compile(self.take("python", words), self.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if awaited := eval(code, self.names):
            asyncio.run(awaited)
        return self.names

    def console(self, words="", exits=0):
        """Runs the line after `$`, which must print the rest."""
        command, _, shown = self.take("console", words).removeprefix("$ ").partition("\n")
        printed = sh(command, exits)
        assert re.fullmatch(pattern_of(shown), printed), f"`{command}` printed:\n{printed}"

    def excerpt(self, language, words, whole):
        """Each paragraph of the block must stand in `whole`."""
        for shown in self.take(language, words).strip().split("\n\n"):
            assert re.search(pattern_of(shown), whole), f"{shown}\nis not in:\n{whole}"


def pattern_of(shown):
    """`…` stands for any text within a line."""
    return ".*".join(map(re.escape, shown.split("…")))


def sh(script, exits=0):
    """Gives both outputs, as a terminal shows them."""
    ran = subprocess.run(
        ["bash", "-ec", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300
    )
    assert ran.returncode == exits, f"{script}\nexited with {ran.returncode}:\n{ran.stdout.decode()}"
    return ran.stdout.decode()


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def read(path):
    return Path(path).read_text(encoding="utf-8")


def draft(rules, catalogs="examples/support/catalog.json", out="draft", exits=0):
    write("rules.txt", rules)
    return sh(f"cedargate draft --file rules.txt --catalog {catalogs} --out {out}", exits)


def skip(why):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
