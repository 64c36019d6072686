"""A server on loopback that speaks OpenAI's chat protocol, and misbehaves when it is told to."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    text: str = ""
    finish: str | None = "stop"  # With None, the connection closes in mid-stream.
    status: int = 200
    headers: dict = field(default_factory=dict)
    hangs: bool = False  # It sends its text, if it has any, and then nothing more.
    refusal: str | None = None


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._json(200, {"object": "list", "data": [{"id": each} for each in self.server.models]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"authorization": self.headers["Authorization"], "headers": str(self.headers)}
        self.server.requests.append(request)
        answer = self.server.answer(request)
        answer = Answer(answer) if isinstance(answer, str) else answer
        with suppress(ConnectionError):
            if answer.status != 200:
                return self._json(
                    answer.status, {"error": {"message": answer.text}}, answer.headers
                )
            if answer.text or not answer.hangs:
                self._start(200, {"Content-Type": "text/event-stream"})
            for word in re.findall(r"\s*\S+", answer.text):
                self._chunk({"content": word})
            if answer.hangs:
                self.server.is_over.wait()
            elif answer.finish:
                self._chunk({"refusal": answer.refusal}, answer.finish)
                self.wfile.write(b"data: [DONE]\n\n")
        return None

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _json(self, status, body, headers=None):
        self._start(status, {"Content-Type": "application/json", **(headers or {})})
        self.wfile.write(json.dumps(body).encode())

    def _chunk(self, delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())


@contextmanager
def stand_in(*answers, models=("big",)):
    """Yield a server that gives these answers in turn, the last for ever. A function is called."""
    server, left = ThreadingHTTPServer(("127.0.0.1", 0), _Handler), list(answers)

    def answer(request):
        each = left.pop(0) if left[1:] else left[0]
        return each(request) if callable(each) else each

    server.answer, server.models, server.requests = answer, models, []
    server.url, server.is_over = f"http://127.0.0.1:{server.server_port}/v1", threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.is_over.set()
        server.shutdown()
        server.server_close()


def between(tag, request):
    """Return what a request's prompt has between a pair of tags."""
    return re.search(rf"<{tag}>\n(.*?)\n</{tag}>", request["messages"][-1]["content"], re.S)[1]
