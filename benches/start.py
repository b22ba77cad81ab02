"""What it takes to start, beside cedarpy: the import, and drafting, proving and loading rules."""

import compileall
import statistics
import subprocess
import sys
import time

import cedarpy
from decide import gate_for, policies, tools_for

import cedargate

ROUNDS = 5
IMPORT = """
import os, time
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
before, started = resident(), time.perf_counter()
import {}
print((time.perf_counter() - started) * 1e3, resident() - before, resident())
"""


def importing(module: str) -> list[float]:
    """Milliseconds, megabytes added and megabytes in all, each the median of fresh processes."""
    runs = [subprocess.check_output([sys.executable, "-c", IMPORT.format(module)]).split() for _ in range(ROUNDS)]
    return [statistics.median(map(float, figures)) for figures in zip(*runs, strict=True)]


def building(rules: int) -> float:
    started = time.perf_counter()
    gate = gate_for(tools_for(rules))
    took = time.perf_counter() - started
    del gate
    return took


def validating(rules: int) -> float:
    """cedarpy parses the same rules as Cedar, and validates them against a schema of the same tools."""
    tools = tools_for(rules)
    text = "\n".join(policy for tool in tools for policy in policies(tool))
    applies = "appliesTo { principal: Agent, resource: Server, context: { amount: Long, currency: String } };"
    schema = "entity Role, Server; entity Agent in Role;" + "".join(f'action "{tool}" {applies}' for tool in tools)
    started = time.perf_counter()
    if not cedarpy.validate_policies(text, schema).validation_passed:
        raise SystemExit("cedarpy refused the policies")
    return time.perf_counter() - started


def main() -> None:
    # As pip does when it installs a package.
    compileall.compile_dir(cedargate.__path__[0], quiet=1)
    print("| Import | ms | MB added | MB in all |\n|---|--:|--:|--:|")
    for module in ("cedargate", "cedarpy"):
        print(f"| {module} | " + " | ".join(f"{figure:.1f}" for figure in importing(module)) + " |")
    rounds = [(building(1_000), building(10_000), validating(1_000)) for _ in range(ROUNDS)]
    few, many, peer = map(statistics.median, zip(*rounds, strict=True))
    print(f"\nDraft, prove and load: 1,000 rules in {few:.2f} s, 10,000 in {many:.2f} s ({many / few:.1f}x)")
    print(f"cedarpy parses and validates the 1,000 in {peer:.2f} s ({peer / few:.1f}x)")


if __name__ == "__main__":
    main()
