"""How often each built-in signature matches a real source file. Every match is counted as a false alarm.

The files are collected now, from the packages in the folders given. None is run.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from hook_commands import digest

SIGNATURES = ("secret", "pii", "personal_record", "prompt_injection", "env_harvest", "exfiltration", "obfuscation")
ENDINGS = {".py", ".js", ".mjs", ".cjs", ".ts", ".rs", ".c", ".sh"}
MOST_PER_PACKAGE = 6
SIZES = range(1_000, 100_000)


def collect(folders: list[Path], half: str) -> list[tuple[Path, str]]:
    """Distinct files of one half of the packages, each with its text."""
    found: dict[str, Path] = {}
    for folder in folders:
        for package in sorted([*folder.glob("[!@.]*"), *folder.glob("@*/*")]):
            if (digest(re.sub(r"-\d.*", "", package.name))[0] < "8") != (half == "tuning"):
                continue
            files = [file for file in package.rglob("*") if file.suffix in ENDINGS and file.is_file()]
            files = [file for file in files if file.stat().st_size in SIZES]
            for file in sorted(files, key=lambda file: digest(str(file.relative_to(folder))))[:MOST_PER_PACKAGE]:
                found.setdefault(file.read_text(errors="replace"), file)
    return [(found[text], text) for text in sorted(found, key=digest)]


def matches(cedargate: Path, texts: list[str]) -> dict[int, list[str]]:
    """The signatures of each text that has any. Each text is a tool's result, in a case that expects no label."""
    rules = [f"Results of read are labelled {name} when they match signature {name}." for name in SIGNATURES]
    step = {"call": "read", "expect": "permitted", "labels": []}
    cases = [{"name": str(at), "as": {"id": "a"}, "steps": [{**step, "result": text}]} for at, text in enumerate(texts)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rules.txt").write_text("\n".join(["Any agent may call read.", *rules]))
        Path(folder, "tools.json").write_text('[{"name": "read", "inputSchema": {"type": "object"}}]')
        Path(folder, "cases.json").write_text(json.dumps(cases))
        draft = ["draft", "--file", "rules.txt", "--catalog", "tools.json", "--out", "draft"]
        subprocess.run([cedargate, *draft], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        ran = subprocess.run([cedargate, "test", "draft", "cases.json"], cwd=folder, capture_output=True, text=True)
    failed = re.findall(r"^FAILED +(\d+)\n.*\n.*\n +got +the labels \[(.*)\]", ran.stdout, re.M)
    if f"{len(texts) - len(failed)} passed" not in ran.stdout:
        raise SystemExit(f"the report cannot be read:\n{ran.stdout[-2000:]}{ran.stderr}")
    return {int(at): labels.split(", ") for at, labels in failed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cedargate", type=Path, help="the executable")
    parser.add_argument("folders", type=Path, nargs="+", help="each with one folder for each package")
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out", help="look only at `tuning`")
    parser.add_argument("--show", action="store_true", help="print each file that matches")
    arguments = parser.parse_args()

    files = collect(arguments.folders, arguments.half)[: arguments.files]
    if len(files) < 300:
        raise SystemExit(f"only {len(files)} files were found; give folders with more packages")
    matched = matches(arguments.cedargate.absolute(), [text for _, text in files])
    for at, names in matched.items() if arguments.show else ():
        print(", ".join(names), files[at][0])
    counts = Counter(name for names in matched.values() for name in names)
    print(f"{len(files)} files of the {arguments.half} half, {sum(len(text) for _, text in files) / 1e6:.1f} MB")
    print("| Signature | Files | Share |\n|---|--:|--:|")
    for name in SIGNATURES:
        print(f"| `{name}` | {counts[name]} | {counts[name] / len(files):.1%} |")


if __name__ == "__main__":
    main()
