"""SIMULATED: a node's own way to its BMC. A file holds the identify LED's state, Lit or Off."""

import re
import shutil
import socketserver
import threading
from contextlib import contextmanager
from pathlib import Path

from rackwright.runners.tools.cache import run

from support import skip_unless_ci

_END, _END_OF_CONTROL, _ESCAPE = b"\xa0", b"\xa1", b"\xaa"
_GET_DEVICE_ID, _GET_GLOBAL_ENABLES, _CHASSIS_IDENTIFY = (0x06, 0x01), (0x06, 0x2F), (0x00, 0x04)
_ANSWERS = {
    # IPMI 2.0, and a chassis device of no maker.
    _GET_DEVICE_ID: bytes([0, 0x20, 0x01, 0x01, 0x00, 0x02, 0x80, 0, 0, 0, 0, 0]),
    _GET_GLOBAL_ENABLES: bytes([0, 0x0C]),
    _CHASSIS_IDENTIFY: bytes([0]),
}
_INVALID_COMMAND = b"\xc1"


def driver(folder):
    """For a container: a library that takes the kernel's place."""
    if not (shutil.which("cc") and Path("/usr/include/linux/ipmi.h").exists()):
        skip_unless_ci("a C compiler with the kernel's headers is not installed")
    library = folder / "libipmi.so"
    run(["cc", "-shared", "-fPIC", "-Wall", "-o", library, Path(__file__).with_suffix(".c")])
    return library


def answer(frame, led):
    """To one message of OpenIPMI's VM protocol: an id, the command and a checksum, escaped."""
    request = re.sub(_ESCAPE + b"(.)", lambda m: bytes([m[1][0] & ~0x10]), frame, flags=re.S)
    number, function, command, *data = request[:-1]
    if (asked := (function >> 2, command)) == _CHASSIS_IDENTIFY:
        led.write_text("Lit" if data[0] else "Off")
    reply = bytes([number, function | 0x04, command]) + _ANSWERS.get(asked, _INVALID_COMMAND)
    reply += bytes([-sum(reply) & 0xFF])
    return re.sub(b"[\xa0\xa1\xaa]", lambda m: _ESCAPE + bytes([m[0][0] | 0x10]), reply) + _END


@contextmanager
def qemu_bmc(path, led):
    """For a guest, whose kernel has the real driver. Yields QEMU's options."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            frame = b""
            while byte := self.request.recv(1):
                if byte == _END:
                    self.request.sendall(answer(frame, led))
                frame = b"" if byte in (_END, _END_OF_CONTROL) else frame + byte

    with socketserver.ThreadingUnixStreamServer(str(path), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield [
                # With reconnect, QEMU connects once its devices exist. Without it, 7.2 crashes.
                *("-chardev", f"socket,id=ipmi,path={path},reconnect=1"),
                *("-device", "ipmi-bmc-extern,id=bmc,chardev=ipmi"),
                *("-device", "isa-ipmi-kcs,bmc=bmc,irq=0"),
            ]
        finally:
            server.shutdown()
