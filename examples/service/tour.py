"""Starts two workers of `app.py` on one database, and shows a budget, an approval, a suspension and their spans.

pip install fastapi uvicorn opentelemetry-sdk
CEDARGATE_STORE=postgresql://USER:PASSWORD@HOST/DATABASE python examples/service/tour.py
"""

import contextlib
import http.client
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

NAMESPACE = f"tour-{secrets.token_hex(4)}"
ENVIRONMENT = {**os.environ, "NAMESPACE": NAMESPACE, "CEDARGATE_KEY": secrets.token_hex(16)}


@contextlib.contextmanager
def worker(spans: IO[bytes]) -> Iterator[int]:
    """Gives its port. Requests wait in the socket's queue until it has started."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        command = [sys.executable, "-m", "uvicorn", "app:app", f"--fd={descriptor}", "--log-level=warning"]
        folder = f"--app-dir={Path(__file__).parent}"
        process = subprocess.Popen([*command, folder], env=ENVIRONMENT, stdout=spans, pass_fds=[descriptor])
    try:
        yield port
    finally:
        process.terminate()
        process.wait()


def refund(port: int, tenant: str, amount: int, chat: str = "chat") -> str:
    headers = {"Authorization": f"Bearer {tenant}-token", "Content-Type": "application/json"}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as server:
        server.request("POST", "/refund", json.dumps({"chat": chat, "invoice_id": "INV-1", "amount": amount}), headers)
        return str(json.load(server.getresponse()))


def cedargate(*words: str) -> str:
    command = [sys.executable, "-m", "cedargate", *words, "--namespace", NAMESPACE]
    printed = subprocess.run(command, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(f"$ cedargate {' '.join(words)}\n{printed}", end="")
    return printed


def tour(one: int, other: int) -> None:
    with ThreadPoolExecutor(20) as threads:
        told = list(threads.map(lambda n: refund([one, other][n % 2], "north", 400, f"chat-{n}"), range(20)))
    print(f"North asked for 20 refunds of 400 at once, and {sum(text.startswith('Refunded') for text in told)} ran.")
    print(f"South has a budget of its own: {refund(one, 'south', 400)}\n")

    print(f"South asks one worker for 900: {refund(one, 'south', 900)}")
    ask = cedargate("approvals").split()[0]
    cedargate("approvals", "approve", ask, "--by", "duty-manager", "--role", "manager")
    print(f"South asks the other worker: {refund(other, 'south', 900)}\n")

    cedargate("suspend", "--agent", "south-desk", "--by", "on-call")
    for port in (one, other):
        print(f"While suspended: {refund(port, 'south', 10)}")
    cedargate("resume", "--agent", "south-desk")
    print(f"Afterwards: {refund(other, 'south', 10)}\n")


def main() -> None:
    if "CEDARGATE_STORE" not in os.environ:
        raise SystemExit("Set CEDARGATE_STORE to a PostgreSQL URL.")
    with tempfile.TemporaryFile("a+b") as exported:
        with worker(exported) as one, worker(exported) as other:
            tour(one, other)
        exported.seek(0)
        spans = [json.loads(line) for line in exported]
    requests = {span["context"]["span_id"] for span in spans if span["name"] == "request"}
    decisions = [span for span in spans if span["name"] == "cedargate.decision" and span["parent_id"] in requests]
    codes = Counter(span["attributes"]["cedargate.code"] for span in decisions)
    print(f"Decisions' spans, each inside its request's: {dict(sorted(codes.items()))}")
    print(f"Spans of the tool's body: {sum(span['name'] == 'refund' for span in spans)}")


if __name__ == "__main__":
    main()
