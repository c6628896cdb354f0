"""A receiver of notifications, which checks each signature in its own way.

As a program: chat.py ADDRESS PORT FILE, with the key in CHAT_KEY. It appends messages to FILE.
"""

import base64
import hashlib
import hmac
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Chat(ThreadingHTTPServer):
    def __init__(self, address, key, keep=None):
        super().__init__(address, Handler)
        self.key, self.messages, self.refusals = key, [], []
        self.keep = keep or self.messages.append

    def url(self, path):
        return "http://{}:{}/{}".format(*self.server_address, path)

    def events(self, path="webhook"):
        own = [message for message in self.messages if message["path"] == path]
        return [(e["event"], e["subject"]) for message in own for e in message["body"]["events"]]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        body, key, answer = json.loads(raw), self.server.key, (200, {"code": 0})
        if self.path == "/feishu":
            made = hmac.new(f"{body['timestamp']}\n{key}".encode(), digestmod=hashlib.sha256)
            if base64.b64decode(body["sign"]) != made.digest():
                answer = 200, {"code": 19021}
        elif self.path != "/slack":
            signed = f"{self.headers['X-Rackwright-Timestamp']}.".encode() + raw
            made = hmac.new(key.encode(), signed, hashlib.sha256)
            if self.headers["X-Rackwright-Signature"] != f"sha256={made.hexdigest()}":
                answer = 401, {}
        if self.server.refusals:
            answer = self.server.refusals.pop(0)
        if answer == (200, {"code": 0}):
            self.server.keep({"path": self.path[1:], "body": body, "at": time.time()})
        self.send_response(answer[0])
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(answer[1]).encode())

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with open(sys.argv[3], "a", buffering=1) as log:
        place, secret = (sys.argv[1], int(sys.argv[2])), os.environ["CHAT_KEY"]
        Chat(place, secret, lambda message: log.write(f"{json.dumps(message)}\n")).serve_forever()
