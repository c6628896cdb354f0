#!/usr/bin/python3
"""SIMULATED vLLM. It loads no model, and answers each request with how it was started and asked."""

import json
import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        answer = {"arguments": sys.argv[1:], "path": self.path, "pod": socket.gethostname()}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer | {"headers": list(self.headers)}).encode())


if __name__ == "__main__":
    port = int(sys.argv[sys.argv.index("--port") + 1])
    ThreadingHTTPServer(("", port), Handler).serve_forever()
