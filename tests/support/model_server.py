"""A stand-in for a hosted model: it plays a `Script` over a wire, such as `anthropic_wire`.

A wire has `serves(path)`, `read(headers, body)`, `stream(request, step, usage)` and `error(step)`.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.script import Fail


class ModelServer(ThreadingHTTPServer):
    def __init__(self, listener, wire, script):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.wire, self.script = listener, wire, script
        self.url = "http://{}:{}".format(*self.server_address)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        wire, body = self.server.wire, self.rfile.read(int(self.headers["content-length"]))
        if not wire.serves(urlsplit(self.path).path):
            self.send_error(404)
            return
        request = wire.read(self.headers, json.loads(body))
        step, usage = self.server.script.answer(request)
        if isinstance(step, Fail):
            self._reply(step.status, {"content-type": "application/json", **step.headers}, json.dumps(wire.error(step)))
        else:
            self._reply(200, {"content-type": "text/event-stream"}, wire.stream(request, step, usage))

    def _reply(self, status, headers, text):
        self.send_response(status)
        for name, value in {**headers, "content-length": len(text.encode())}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
