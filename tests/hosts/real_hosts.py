"""Each real host, with a home of its own and all its own prompts off, so that only the hook can stop a call."""

import json
import os
import subprocess
from contextlib import closing
from pathlib import Path

from scripted_model import ScriptedModel, claude_environment

PACKAGES = Path(os.environ["HOSTS"]) / "node_modules"


class Host:
    def __init__(self, folder):
        self.project, self.home, self.programs = folder / "project", folder / "home", folder / "bin"
        for each in (self.project, self.home, self.programs):
            each.mkdir()
        self.environment = {"HOME": str(self.home), "PATH": f"{self.programs}:{os.environ['PATH']}"}
        self.start(["git", "init", "--quiet"])

    def start(self, line, **environment):
        ran = subprocess.run(
            line,
            cwd=self.project,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr

    def install(self, *flags, program=os.environ["CEDARGATE"]):
        self.start([program, "hook", "install", self.name, "--log", "../audit.jsonl", "--log-content", *flags])

    def shell(self, command):
        return self.shell_tool, {"command": command, "description": "Runs it"}

    def read(self, name):
        return self.read_tool, {self.path_key: str(self.project / name)}

    def write(self, name):
        return self.write_tool, {self.path_key: str(self.project / name), self.content_key: "new"}

    def converse(self, calls, *flags):
        """Has the model make these calls in one turn, and gives what it was told."""
        with closing(ScriptedModel(calls)) as model:
            self.run(model.url, flags)
            return model.heard()


class ClaudeCode(Host):
    name = "claude-code"
    shell_tool, read_tool, write_tool = "Bash", "Read", "Write"
    path_key, content_key = "file_path", "content"
    resume = ("--continue",)
    packages = PACKAGES

    def spawn(self):
        return "Agent", {"description": "Look", "prompt": "Look.", "run_in_background": False}

    def run(self, url, flags):
        program = next(self.packages.glob("@anthropic-ai/claude-agent-sdk-*/claude"))
        mode = () if "--permission-mode" in flags else ("--permission-mode", "default")
        line = [program, "-p", "Go.", "--allowedTools", "Bash,Read,Write,Agent", *mode, *flags]
        self.start(line, **claude_environment(url))


class OlderClaudeCode(ClaudeCode):
    """It does not know `onFailure`."""

    packages = PACKAGES.parent / "older/node_modules"


class Copilot(Host):
    name = "copilot"
    shell_tool, read_tool, write_tool = "bash", "view", "create"
    path_key, content_key = "path", "file_text"
    resume = ("--continue",)

    def spawn(self):
        return "task", {"agent_type": "general-purpose", "name": "look", "description": "Look", "prompt": "Look."}

    def run(self, url, flags):
        self.start(
            [next(PACKAGES.glob("@github/copilot-*/copilot")), "-p", "Go.", "--allow-all", "--no-auto-update", *flags],
            COPILOT_OFFLINE="true",
            COPILOT_PROVIDER_BASE_URL=url,
            COPILOT_MODEL="scripted",
            COPILOT_ALLOW_ALL="true",
            # It unpacks itself there, which is slow.
            XDG_CACHE_HOME=str(PACKAGES.parent / "cache"),
        )


class Gemini(Host):
    name = "gemini"
    shell_tool, read_tool, write_tool = "run_shell_command", "read_file", "write_file"
    path_key, content_key = "file_path", "content"
    resume = ("--resume", "latest")

    def spawn(self):
        return "invoke_agent", {"agent_name": "generalist", "prompt": "Look."}

    def converse(self, calls, *flags):
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "tools": {"useRipgrep": False},
        }
        (self.home / ".gemini").mkdir(exist_ok=True)
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings))
        parts = [{"functionCall": {"name": name, "args": args}} for name, args in calls] + [{"text": "Done."}] * 5
        chunks = [
            {"candidates": [{"content": {"role": "model", "parts": [it]}, "finishReason": "STOP"}]} for it in parts
        ]
        script = self.home / "responses.jsonl"
        script.write_text("\n".join(json.dumps({"method": "generateContentStream", "response": [it]}) for it in chunks))
        line = ["-p", "Go.", "--yolo", "--model", "gemini-2.5-pro", "--fake-responses-non-strict", script, *flags]
        self.start([PACKAGES / ".bin/gemini", *line], GEMINI_API_KEY="none", GEMINI_CLI_TRUST_WORKSPACE="true")
        # The fake model keeps no requests, so this is read from Gemini's own record of the chat.
        lines = [line for chat in self.home.glob(".gemini/tmp/*/chats/**/*.jsonl") for line in chat.open()]
        return json.dumps([call.get("result") for line in lines for call in json.loads(line).get("toolCalls", [])])


class Codex(Host):
    name = "codex"
    resume = ("resume", "--last")

    def shell(self, command):
        # A login shell would drop the stand-ins from its PATH.
        return "exec_command", {"cmd": command, "login": False}

    def read(self, name):
        return self.shell(f"cat {name}")

    def write(self, name):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+new\n*** End Patch\n"

    def spawn(self):
        return "multi_agent_v1.spawn_agent", {"message": "Look."}

    def run(self, url, flags):
        (self.home / ".codex").mkdir(exist_ok=True)
        (self.home / ".codex/config.toml").write_text(
            f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            otel.metrics_exporter = "none"
            features.plugins = false
            features.apps = false
            model_providers.scripted = {{ name = "scripted", base_url = "{url}" }}
            projects."{self.project}".trust_level = "trusted"
            """
        )
        program = next(PACKAGES.glob("@openai/codex-*/vendor/*/bin/codex"))
        # A person would trust the hook in `/hooks`, which a headless run lacks.
        unattended = ["--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust"]
        self.start([program, "exec", *unattended, *flags, "Go."])
