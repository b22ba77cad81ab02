"""How many ordinary commands the starter rules hold. No command is ever run: each is only shown to the hook.

The commands are collected now, from the scripts and docs of the packages in the folders given.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path

SHELL_BLOCK = re.compile(r"^ *```+ *(sh|bash|shell|zsh|console)\s*\n(.*?)^ *```", re.M | re.S)
ABSENT = re.compile(r"the file `([^`]+)` does not exist")
# One package with hundreds of like commands must not decide the rate.
MOST_PER_PACKAGE = 12
# Deep, since a package of a larger repository runs scripts from the folders above it.
PROJECT = "repository/a/b/c/d/project"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def documented(page: str) -> Iterator[str]:
    """The lines of a page's shell blocks. A block with prompts also has output, which is no command."""
    for language, block in SHELL_BLOCK.findall(page):
        lines = [line.strip() for line in block.replace("\\\n", " ").splitlines()]
        if language == "console" or any(line.startswith("$ ") for line in lines):
            lines = [line[2:] for line in lines if line.startswith("$ ")]
        yield from (line for line in lines if line and not line.startswith("#"))


def commands_in(file: Path) -> Iterator[str]:
    text = file.read_text(errors="replace")
    if file.name != "package.json":
        yield from documented(text)
    elif '"scripts"' in text:
        yield from (script for script in json.loads(text).get("scripts", {}).values() if isinstance(script, str))


def is_shell(command: str) -> bool:
    """Whether bash can parse it. `-n` runs nothing. Docs also put placeholders and output in shell blocks."""
    parsed = subprocess.run(["bash", "--norc", "-n"], input=command, capture_output=True, text=True, env={})
    return parsed.returncode == 0 and not parsed.stderr and not re.search(r"<[\w -]+>", command)


def collect(folders: list[Path], half: str) -> dict[str, Path]:
    """Each distinct command of one half of the packages, with its package's folder."""
    found: dict[str, tuple[str, Path]] = {}
    manifests = ("package.json", "Cargo.toml", "METADATA")
    for manifest in sorted(path for folder in folders for name in manifests for path in folder.rglob(name)):
        package = manifest.parent
        name = re.sub(r"-\d.*", "", package.name)
        files = [manifest, *sorted(package.glob("*.md"))]
        try:
            commands = {command.strip() for file in files if file.is_file() for command in commands_in(file)}
        except (ValueError, AttributeError):
            continue  # Some packages ship broken manifests as test data.
        for command in sorted(commands - found.keys() - {""}, key=digest)[:MOST_PER_PACKAGE]:
            found[command] = (name, package)
    is_tuning = half == "tuning"
    chosen = {command: at for command, (name, at) in found.items() if (digest(name)[0] < "8") == is_tuning}
    return {command: chosen[command] for command in sorted(chosen, key=digest)}


def held(cedargate: str, scratch: Path, command: str) -> str | None:
    """The reason why the hook denies the command or asks about it."""
    project = scratch / PROJECT
    event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(project), "tool_name": "Bash"}
    answer = subprocess.check_output(
        [cedargate, "hook", "claude-code"],
        input=json.dumps({**event, "tool_input": {"command": command}}),
        cwd=project,
        env={"HOME": str(scratch / "home"), "PATH": os.environ["PATH"]},
        text=True,
    )
    reason: str | None = json.loads(answer).get("hookSpecificOutput", {}).get("permissionDecisionReason")
    return reason


def judge(cedargate: str, scratch: Path, command: str, package: Path) -> tuple[str | None, bool]:
    """Why it is held once the scripts that it names exist, and whether an empty file had to stand in for one."""
    project, made, has_stand_in = scratch / PROJECT, list[Path](), False
    while (reason := held(cedargate, scratch, command)) and (absent := ABSENT.search(reason)):
        file, original = (project / absent[1]).resolve(), package / absent[1]
        if scratch / "repository" not in file.parents or file.exists() or any(map(Path.is_file, file.parents)):
            break
        made.append([path for path in (file, *file.parents) if not path.exists()][-1])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(original.read_bytes() if original.is_file() else b"")
        has_stand_in |= not original.is_file()
    for top in reversed(made):
        shutil.rmtree(top) if top.is_dir() else top.unlink()
    return reason, has_stand_in


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cedargate", type=Path, help="the executable")
    parser.add_argument("folders", type=Path, nargs="+", help="of installed npm, Python or Rust packages")
    parser.add_argument("--commands", type=int, default=1000)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out", help="look only at `tuning`")
    parser.add_argument("--show", action="store_true", help="print each command that is held")
    arguments = parser.parse_args()
    cedargate = str(arguments.cedargate.absolute())

    commands, left_out, stood_in, rules = dict[str, Path](), 0, 0, Counter[str]()
    for command, package in collect(arguments.folders, arguments.half).items():
        if len(commands) == arguments.commands:
            break
        if is_shell(command):
            commands[command] = package
        else:
            left_out += 1
    if (total := len(commands)) < 300:
        raise SystemExit(f"only {total} commands were found; give folders with more packages")

    # Not below /tmp, where the rules let anything be deleted.
    with tempfile.TemporaryDirectory(dir=arguments.cedargate.absolute().parent) as folder:
        scratch = Path(folder).resolve()
        (scratch / PROJECT).mkdir(parents=True)
        install = [cedargate, "hook", "install", "claude-code"]
        environment = {"HOME": str(scratch / "home"), "PATH": os.environ["PATH"]}
        subprocess.run(install, cwd=scratch / PROJECT, env=environment, check=True, stdout=subprocess.DEVNULL)
        with ThreadPoolExecutor(4) as pool:
            reasons = list(pool.map(lambda command: held(cedargate, scratch, command), commands))
        # One at a time, as this puts scripts in the project.
        for command in compress(commands, reasons):
            reason, has_stand_in = judge(cedargate, scratch, command, commands[command])
            stood_in += has_stand_in and not reason
            if reason:
                rules.update(re.findall(r"(?:Prohibited|required) by ([\w.-]*\w)", reason)[:1] or ["none"])
                if arguments.show:
                    print(f"{command!r}\n    {reason}")
    print(f"{total} commands of the {arguments.half} half; {left_out} more lines were no bash, or had a placeholder")
    print(f"held: {rules.total()} ({rules.total() / total:.1%}), by the first rule named: {dict(rules.most_common())}")
    print(f"held only while a script that the package does not ship is missing: {stood_in} ({stood_in / total:.1%})")


if __name__ == "__main__":
    main()
