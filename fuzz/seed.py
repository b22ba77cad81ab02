"""Writes each target's first inputs, from the project's own cases: seed.py FOLDER DRAFT."""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]


def found(value: Any, keys: set[str]) -> Iterator[Any]:
    """What stands under these keys, at any depth."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if key in keys:
            yield inner
        yield from found(inner, keys)


def quoted(folder: str) -> set[str]:
    """The short strings of the Rust sources in a folder."""
    sources = "".join(path.read_text() for path in (ROOT / folder).rglob("*.rs"))
    return set(re.findall(r'"([\w$*:|?. -]{2,40})"', sources, re.ASCII))


def payloads() -> Iterator[str]:
    names = ["command", "file_path", "path", "content", "file_text", "url", "prompt", "query", "pattern"]
    args = {**dict.fromkeys(names, "https://example.com/a"), "input": "*** Begin Patch\n*** Add File: a\n+b\n"}
    result = {"llmContent": "a", "textResultForLlm": "a", "content": [{"type": "text", "text": "\ud83d"}]}
    for tool in sorted(quoted("cli/src/hook")):
        yield json.dumps({"session_id": "s", "tool_name": tool, "tool_input": args, "tool_response": result})
        yield json.dumps({"sessionId": "s", "toolName": tool, "toolArgs": json.dumps(args), "toolResult": result})


def main() -> None:
    folder, draft = map(Path, sys.argv[1:])
    cases = [case for path in (ROOT / "tests/cases").glob("*.json") for case in json.loads(path.read_text())]
    catalogs = [json.loads(path.read_text()) for path in (ROOT / "tests/catalogs").glob("*.json")]
    schemas = found(catalogs, {"inputSchema", "parameters", "input_schema"})
    seeds = {
        "rules": [line for case in cases for line in case.get("rules", [])],
        "catalog": [json.dumps([{"name": "t", "inputSchema": schema}]) for schema in schemas],
        "draft": [f"{path.name}\n{path.read_text()}" for path in draft.iterdir()],
        "hook": list(payloads()),
        "content": [str(text) for text in found(cases, {"command", "query", "url", "path", "body"})],
    }
    sources = {"rules": "lang", "catalog": "catalog", "draft": "draft", "content": "content"}
    for target, texts in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for seed in (text.encode(errors="replace") for text in texts):
            (folder / target / hashlib.sha256(seed).hexdigest()).write_bytes(seed)
        phrases = quoted(f"core/src/{sources[target]}" if target in sources else "cli/src/hook")
        words = {word for phrase in phrases for word in re.split(r"[|? ]", phrase) if word}
        (folder / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in sorted(words)))


if __name__ == "__main__":
    main()
