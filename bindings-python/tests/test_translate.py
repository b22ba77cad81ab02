"""Prose to rules: with a function for a model, and with the package's command."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cedargate import CedarGateError, RuleError, atranslate, translate
from support import LIMIT, SUPPORT, python, refund_of, session_for

PROSE = "Support is trusted with refunds to 500.\n\nAny agent may call get_invoice.\n\nNever be rude.\n"
ANSWERS = [LIMIT.replace("amount", "amout"), LIMIT, "CANNOT: tone"]


def scripted(answers=ANSWERS):
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return answers[len(prompts) - 1]

    return model, prompts


def test_prose_is_repaired_into_rules_that_gate():
    model, prompts = scripted()
    translation = translate(PROSE, SUPPORT, model)
    assert [(passage.line, passage.status, passage.sentences) for passage in translation.passages] == [
        (1, "translated", [LIMIT]),
        (3, "kept", ["Any agent may call get_invoice."]),
        (5, "not_enforced", []),
    ]
    assert "did you mean `amount`?" in prompts[1]
    assert "nothing enforces it" in translation.findings[0].message
    session = session_for(translation.rules)
    assert [session.check("refund", refund_of(amount)).verdict for amount in (500, 501)] == ["allow", "deny"]
    assert len(prompts) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_and_an_async_model_give_the_same(tmp_path, encoding):
    path = tmp_path / "handbook.md"
    path.write_text(PROSE, encoding=encoding, newline="\r\n")
    model, _ = scripted()

    async def later(prompt):
        return model(prompt)

    assert asyncio.run(atranslate(path, SUPPORT, later)).rules == translate(PROSE, SUPPORT, scripted()[0]).rules


def test_with_no_model_what_the_drafter_reads_is_kept():
    passages = translate("Never refund more than 500.\n\nNever be rude.", SUPPORT).passages
    assert [(passage.status, passage.sentences) for passage in passages] == [
        ("kept", ["No agent may call refund when amount is over 500."]),
        ("not_enforced", []),
    ]


@pytest.mark.parametrize("repairs", [0, 3])
def test_repairs_are_bounded(repairs):
    model, prompts = scripted(["Sure!"] * 9)
    assert translate("Never be hasty.", SUPPORT, model, repairs=repairs).passages[0].status == "not_enforced"
    assert len(prompts) == repairs + 1


def test_mistakes_are_named_and_a_models_error_is_raised_on():
    async def later(prompt):
        return LIMIT

    for prose, model, options, error, cause in [
        (PROSE, "gpt", {}, TypeError, "a function from text to text"),
        (PROSE, lambda _: None, {}, TypeError, "must return a str"),
        (PROSE, later, {}, TypeError, "atranslate"),
        (PROSE, lambda _: 1 / 0, {}, ZeroDivisionError, "zero"),
        (PROSE.encode(), str, {}, TypeError, "not bytes"),
        (" ", str, {}, RuleError, "no words"),
        (PROSE, str, {"repairs": -1}, ValueError, "negative"),
        (PROSE, str, {"repairs": 11}, CedarGateError, "10 repairs"),
    ]:
        with pytest.raises(error, match=cause):
            translate(prose, SUPPORT, model, **options)


@pytest.fixture
def endpoint():
    """A local server's address, and its requests. It answers `LIMIT` in either protocol."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body.pop("generationConfig", None)
            requests.append((self.path, self.headers["Authorization"], self.headers["x-goog-api-key"], body))
            choice = {"index": 0, "message": {"role": "assistant", "content": LIMIT}, "finish_reason": "stop"}
            candidate = {"content": {"role": "model", "parts": [{"text": LIMIT}]}, "finishReason": "STOP"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(
                json.dumps({"choices": [choice]} if "messages" in body else {"candidates": [candidate]}).encode()
            )

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def openai_model(url):
    client = pytest.importorskip("openai").OpenAI(base_url=f"{url}/v1beta", api_key="test-key", max_retries=0)

    def model(prompt):
        messages = [{"role": "user", "content": prompt}]
        completion = client.chat.completions.create(model="small", messages=messages, store=False)
        return completion.choices[0].message.content

    return model


def gemini_model(url):
    genai = pytest.importorskip("google.genai")
    client = genai.Client(vertexai=False, api_key="test-key", http_options={"base_url": url, "api_version": "v1beta"})
    return lambda prompt: client.models.generate_content(model="small", contents=prompt, config={"store": False}).text


@pytest.mark.parametrize(("provider", "official"), [("openai", openai_model), ("gemini", gemini_model)])
def test_the_command_asks_as_the_providers_own_sdk_does(tmp_path, monkeypatch, endpoint, provider, official):
    url, requests = endpoint
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("MODEL_KEY", "test-key")
    path = tmp_path / "handbook.md"
    path.write_text("Support is trusted with refunds to 500.")
    flags = ["--provider", provider, "--model", "small", "--url", f"{url}/v1beta", "--key-env", "MODEL_KEY"]
    ran = python("-m", "cedargate", "draft", "--prose", path, "--catalog", SUPPORT, *flags)
    assert ran.returncode == 0, ran.stderr
    assert LIMIT in ran.stdout
    assert ran.stdout == translate(path, SUPPORT, official(url)).rules
    ours, theirs = requests
    assert ours == theirs
