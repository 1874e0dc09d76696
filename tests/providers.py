"""Loopback servers that speak three providers' wire formats. Their replies are scripted: no model is behind them."""

import json
import threading
from dataclasses import dataclass, field
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "plainwordsthatnopatternknows"
SIGNATURE = "c2stMTIzNDU2Nzg5MDEyMzQ1Njc4OTA/+key=sk-Ab12Cd34Ef56Gh78"  # Looks like a secret, and must survive.
UNBOUND = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    trickle: bool = False  # Send a space now and then, and never the body.


def failure(status, message="no", **headers):
    error = {"message": message, "type": "error", "code": status}
    return Reply({"error": error}, status, {name.replace("_", "-"): value for name, value in headers.items()})


def openai_error(status, message, type, code):
    return Reply({"error": {"message": message, "type": type, "param": None, "code": code}}, status)


def anthropic_error(status, message, type="invalid_request_error", **more):
    return Reply({"type": "error", "error": {"type": type, "message": message, **more}, "request_id": "r"}, status)


def gemini_error(status, message, name, **details):
    typed = [{"@type": f"type.googleapis.com/google.rpc.{kind}", **fields} for kind, fields in details.items()]
    return Reply({"error": {"code": status, "message": message, "status": name, "details": typed}}, status)


def signing(*steps):
    """Claude's documented checks, before each scripted reply: it signs its thinking with all that came before it."""
    waiting = list(steps)

    def signature(sent, turns):
        past = [sent.get("system"), sent.get("tools"), sent["messages"][:turns]]
        return sha256(json.dumps(past, sort_keys=True).encode()).hexdigest()

    def reply(sent):
        for n, message in enumerate(sent["messages"]):
            for block in message["content"]:
                if block["type"] == "thinking" and block["signature"] != signature(sent, n):
                    return anthropic_error(400, f"messages.{n}.content.0: {UNBOUND}")
                if block["type"] == "tool_use" and not sent.get("tools"):
                    return anthropic_error(400, "Requests which include `tool_use` blocks must define `tools`.")
        said = waiting.pop(0)
        thought = {"type": "thinking", "thinking": "", "signature": signature(sent, len(sent["messages"]))}
        said.body["content"] = [thought, *(block for block in said.body["content"] if block["type"] != "thinking")]
        return said

    return [reply]


def openai(text=None, calls=(), finish="stop", usage=True):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": f"id{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for n, (name, arguments) in enumerate(calls)
        ]
    reason = "tool_calls" if calls else finish
    body = {"id": "r", "object": "chat.completion", "created": 1, "model": "gpt-4o-mini"}
    body["choices"] = [{"index": 0, "message": message, "finish_reason": reason}]
    if usage:
        body["usage"] = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    return Reply(body)


def anthropic(text=None, calls=(), finish="stop", usage=True):
    blocks = [{"type": "thinking", "thinking": "I should look.", "signature": SIGNATURE}] if calls else []
    blocks += [{"type": "text", "text": text}] if text else []
    blocks += [{"type": "tool_use", "id": f"id{n}", "name": c[0], "input": c[1]} for n, c in enumerate(calls)]
    reason = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[finish]
    body = {"id": "r", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": blocks}
    counts = {"input_tokens": 100, "output_tokens": 20} if usage else {}
    return Reply({**body, "stop_reason": "tool_use" if calls else reason, "usage": counts})


def gemini(text=None, calls=(), finish="stop", usage=True):
    parts = [{"text": text}] if text else []
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
    if calls:
        parts[-len(calls)]["thoughtSignature"] = SIGNATURE
    reason = {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}[finish]
    counts = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120} if usage else {}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
    return Reply({"candidates": [candidate], "usageMetadata": counts})


FORMATS = {
    "openai": ("openai/gpt-4o-mini", openai),
    "anthropic": ("anthropic/claude-sonnet-4-5", anthropic),
    "gemini": ("gemini/gemini-3.8-flash", gemini),
}


class Provider(ThreadingHTTPServer):
    """Plays `replies` in order and then repeats the last. One may be a function of the request, which `sent` keeps."""

    def __init__(self, name):
        super().__init__(("127.0.0.1", 0), Handler)
        self.name, self.replies, self.sent, self.closing = name, [], [], threading.Event()
        model, self.say = FORMATS[name]
        self.settings = {
            "USE_REAL_MODEL": "1",
            "LLM_MODEL": model,
            f"{name.upper()}_API_BASE": f"http://127.0.0.1:{self.server_port}",
            f"{name.upper()}_API_KEY": KEY,
        }
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.sent.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        reply = server.replies[min(len(server.sent), len(server.replies)) - 1]
        reply = reply(server.sent[-1]) if callable(reply) else reply
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        while reply.trickle and not server.closing.wait(0.02):
            self.wfile.write(b" ")
        self.wfile.write((reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode())

    def log_message(self, *_):
        pass
