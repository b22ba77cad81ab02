"""A model on the loopback interface that makes the tool calls it is told to, in Anthropic's API and OpenAI's two."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel:
    """`calls` are pairs of a tool and its arguments, one for each request."""

    def __init__(self, calls):
        self.calls, self.requests = list(calls), []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                model.requests.append(request)
                # A request with no tools is the host's own, for a title or a summary.
                call = model.calls.pop(0) if model.calls and request.get("tools") else None
                events = {"completions": _openai, "responses": _responses}.get(self.path.split("/")[-1], _anthropic)(
                    call
                )
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                self.wfile.write("".join(f"{event}\n\n" for event in events).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def heard(self):
        """The conversation as the model was last sent it."""
        last = [request for request in self.requests if request.get("tools")][-1]
        return json.dumps(last.get("messages") or last["input"])

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def claude_environment(url):
    """Points Claude Code at the model, and turns off all its other traffic."""
    off = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none", **dict.fromkeys(off, "1")}


def _anthropic(call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "model": "scripted", "content": []}
    events = [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events]


def _openai(call):
    delta = {"role": "assistant", "content": "Done."}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        calls = [{"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}]
        delta = {"role": "assistant", "tool_calls": calls}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    chunk = {"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "model": "scripted", "choices": [choice]}
    return [f"data: {json.dumps(chunk)}", "data: [DONE]"]


def _responses(call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call:
        namespace, _, name = call[0].rpartition(".")
        item = {"call_id": f"call_{uuid.uuid4().hex}", "name": name} | ({"namespace": namespace} if namespace else {})
        if isinstance(call[1], str):
            item |= {"type": "custom_tool_call", "input": call[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call[1])}
    response = {"id": uuid.uuid4().hex}
    events = [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events]
