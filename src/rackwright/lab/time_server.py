"""The site's NTP server: it tells the lab's machines the host's time."""

import socket
import struct
import time
from threading import Thread

_NTP_EPOCH = 2_208_988_800


def _answer(server: socket.socket) -> None:
    while True:
        request, client = server.recvfrom(512)
        now = struct.pack("!Q", int((time.time() + _NTP_EPOCH) * 2**32))
        if len(request) >= 48:
            head = struct.pack("!BBBbII4s", 0x24, 1, request[2], -20, 0, 0, b"LAB")
            server.sendto(head + now + request[40:48] + now + now, client)


def serve() -> None:
    """Serve the time on every address, all of which are in the lab's network namespace."""
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("", 123))
    Thread(target=_answer, args=(server,), daemon=True).start()
