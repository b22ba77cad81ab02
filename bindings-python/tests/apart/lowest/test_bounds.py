"""A resolver takes a later release where the lowest has a conflict, and the lowest would then go untested."""

import importlib.metadata
import re

import pytest
import tomllib

from support import ROOT

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]


@pytest.mark.parametrize("extra", ["langchain", "strands", "adk", "openai-agents", "pydantic-ai", "agent-framework"])
def test_the_declared_lowest_release_is_installed(extra):
    for need in EXTRAS[extra]:
        name, lowest = re.match(r"(.*)>=([\d.]+)", need).groups()
        assert importlib.metadata.version(name) == lowest
