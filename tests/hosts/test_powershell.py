"""The lines that hosts run on Windows, in PowerShell for Linux."""

import json
import os
import shutil
import subprocess

import pytest

PWSH = shutil.which("pwsh")
pytestmark = pytest.mark.skipif(not PWSH, reason="pwsh is not on PATH")

# Each host's flags for `install`, its settings, its event, and the key of the line.
HOSTS = {
    "gemini": (["--shared"], ".gemini/settings.json", "BeforeTool", "command"),
    "copilot": ([], ".github/hooks/cedargate.json", "preToolUse", "powershell"),
    "codex": ([], ".codex/hooks.json", "PreToolUse", "commandWindows"),
}


@pytest.mark.parametrize("host", HOSTS)
def test_the_line_gates_and_fails_closed(host, tmp_path):
    flags, file, name, key = HOSTS[host]
    project = tmp_path / "Ana's $project"
    project.mkdir()
    program = shutil.copy(os.environ["CEDARGATE"], project)
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    environment = os.environ | quiet | {"HOME": str(tmp_path), "PATH": f"{project}:/usr/bin:/bin"}
    options = {"cwd": project, "env": environment, "capture_output": True, "text": True}
    subprocess.run([program, "hook", "install", host, *flags], check=True, **options)
    entry = json.loads((project / file).read_text())["hooks"][name][0]
    line = [PWSH, "-NoProfile", "-Command", entry.get("hooks", [entry])[0][key]]
    tool = "run_shell_command" if host == "gemini" else "Bash"
    event = {"hook_event_name": name, "session_id": "s", "tool_name": tool, "tool_input": {"command": "git push -f"}}

    ran = subprocess.run(line, input=json.dumps(event), **options)
    assert ran.returncode == 0
    assert "git.force-push" in json.dumps(json.loads(ran.stdout))
    (project / "cedargate").unlink()
    ran = subprocess.run(line, input=json.dumps(event), **options)
    assert (ran.returncode, ran.stdout) == (2, "")
