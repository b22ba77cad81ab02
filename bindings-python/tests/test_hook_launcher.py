"""The coding agents' hook, installed from a project's own virtual environment."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import cedargate


@pytest.mark.skipif(sys.platform == "win32", reason="the script is made as on POSIX")
def test_it_still_judges_calls_after_the_environment_is_removed(tmp_path: Path) -> None:
    project = tmp_path / "app"
    environment = project / ".venv"
    venv.create(environment, symlinks=True)
    [packages] = environment.glob("lib/python*/site-packages")
    (packages / "cedargate").symlink_to(Path(cedargate.__file__).parent)
    script = environment / "bin/cedargate"
    script.write_text(f"#!{environment}/bin/python\nfrom cedargate.__main__ import main\nraise SystemExit(main())\n")
    script.chmod(0o755)

    def run(line: str, event: object = None) -> str:
        variables = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
        return subprocess.check_output(line, shell=True, cwd=project, env=variables, input=json.dumps(event), text=True)

    def decide(command: str) -> object:
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(project), "tool_name": "Bash"}
        answer = run(hooks["PreToolUse"][0]["hooks"][0]["command"], {**event, "tool_input": {"command": command}})
        return json.loads(answer).get("hookSpecificOutput", {}).get("permissionDecision")

    run(".venv/bin/cedargate hook install claude-code")
    hooks = json.loads((project / ".claude/settings.local.json").read_text())["hooks"]
    assert decide("rm -rf .venv") is None
    shutil.rmtree(environment)
    assert decide("uv sync") is None
    assert decide("git push --force") == "deny"
