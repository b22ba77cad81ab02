"""Every block of code in the README, the manual and the skill is run, and every link leads somewhere.

`rules` blocks, diagrams and commands' synopses need no code of their own. Any other block needs a reader in
`commands.py` or `libraries.py`. `bindings-node/tests/docs.test.js` does the same for `js` blocks.
"""

import functools
import json
import os
import re
import shutil
import sys
from pathlib import Path
from unittest import mock

import pytest

pytest.register_assert_rewrite("pages", "commands", "libraries")

import commands  # noqa: E402, F401
import libraries  # noqa: E402, F401
from pages import FENCE, PAGES, READERS, ROOT, Page, draft, read, sh  # noqa: E402

# `sh` blocks whose every line starts so are not run here.
NOT_RUN = {
    "benches/": "the benchmarks need a release build or a download, and take minutes",
    "scripts/": "these set up and run the tests, this one among them",
}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty folder with `examples`, the command on `PATH`, and none of the user's keys or settings."""
    built = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
    folders = [built, ROOT / ".tools/bin", Path(sys.executable).parent, os.environ["PATH"]]
    kept = {name: os.environ[name] for name in ("CI", "CVC5") if name in os.environ}
    if not shutil.which("cvc5"):
        kept.setdefault("CVC5", str(ROOT / "scripts/cvc5-wheel"))
    (tmp_path / "app").mkdir()
    (tmp_path / "app/examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path / "app")
    with mock.patch.dict(os.environ, kept, clear=True, PATH=os.pathsep.join(map(str, folders)), HOME=str(tmp_path)):
        yield


@pytest.mark.parametrize("name", sorted({*PAGES, *READERS}))
def test_every_block_is_run(name, scratch):
    page = Page(name)
    for reader in READERS[name]:
        reader(page)
    for rules in page.take_all("rules"):
        check_rules(rules)
    for synopsis in page.take_all("synopsis"):
        check_synopsis(synopsis)
    page.take_all("js")
    page.take_all("diagram")
    unread = [f"{name}:{block.line}" for block in page.left if not is_excused(block)]
    assert not unread, "nothing runs these blocks: add a reader in tests/docs"


def is_excused(block):
    lines = block.code.replace("\\\n", "").splitlines()
    programs = [line.split()[0] for line in lines if line and not line.startswith("#")]
    return block.language == "sh" and all(
        program.startswith(tuple(NOT_RUN)) and os.access(ROOT / program, os.X_OK) for program in programs
    )


def check_rules(rules):
    """They must prove with no warning, unless they start with `# error: TEXT` or `# warning: TEXT`."""
    message = re.match(r"# ((error|warning): .*)", rules)
    catalogs = "examples/support/catalog.json examples/workspace/catalog.json"
    printed = draft(rules, catalogs, out="example", exits=int(rules.startswith("# error: ")))
    if message:
        assert re.search(f"^{re.escape(message[1])}", printed, re.MULTILINE), printed
        return
    findings = json.loads(sh("cedargate prove example --json"))["findings"]
    # An example of a prohibition starts from `any tool`, which is open on purpose.
    assert all("to everyone" in finding["message"] for finding in findings), rules


def check_synopsis(synopsis):
    """Each command must exist, and have each flag."""
    for line in synopsis.replace("\n ", " ").splitlines():
        command = re.match(r"cedargate( [a-z]+)+", line)[0]
        assert flags_of(line) <= flags_of(sh(f"{command} --help")), line


def flags_of(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


@functools.cache
def prose_of(path):
    return FENCE.sub("", read(path))


def anchors_of(path):
    titles = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(name):
    """The file and the anchor of each relative link."""
    prose = re.sub(r"`[^`\n]*`", "", prose_of(ROOT / name))
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        yield ((ROOT / name).parent / target).resolve() if target else ROOT / name, anchor


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links_of(name)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert not broken


def test_the_index_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) - {path for path, _ in links_of("docs/README.md")} == {ROOT / "docs/README.md"}
