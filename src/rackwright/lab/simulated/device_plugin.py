"""SIMULATED NVIDIA device plugin. It offers the real kubelet the GPUs that nvidia-smi lists.

The few messages are encoded here, so that the image needs no generated code.
"""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

SOCKETS = Path("/var/lib/kubelet/device-plugins")
OURS = SOCKETS / "simulated-nvidia.sock"
MOUNTS = b"/var/run/nvidia-container-devices"
UUID = re.compile(rb"GPU-[0-9a-f-]{36}")
CONFIG = (
    json.loads(Path(os.environ["CONFIG_FILE"]).read_text()) if "CONFIG_FILE" in os.environ else {}
)
SHARES = CONFIG["sharing"]["timeSlicing"]["resources"][0]["replicas"] if CONFIG else 0
RESOURCE = b"nvidia.com/gpu.shared" if SHARES else b"nvidia.com/gpu"


def field(number: int, content: bytes) -> bytes:
    """Encode a length-delimited protobuf field."""
    length, size = bytearray(), len(content)
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + content


def gpus() -> list[bytes]:
    """Return the UUIDs of the GPUs that nvidia-smi lists."""
    return UUID.findall(
        subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout
    )


def list_and_watch(request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
    """Send the kubelet every GPU or share as healthy, and then keep the stream open."""
    known = [b"%s::%d" % (uuid, n) for uuid in gpus() for n in range(SHARES)] or gpus()
    yield b"".join(field(1, field(1, uuid) + field(2, b"Healthy")) for uuid in known)
    while context.is_active():
        time.sleep(1)


def allocate(request: bytes, context: grpc.ServicerContext) -> bytes:
    """Return the response that gives a container its GPUs. The kubelet asks for one at a time."""
    given = list(dict.fromkeys(UUID.findall(request)))
    value, mounts = b",".join(given), b""
    if "volume-mounts" in os.environ.get("DEVICE_LIST_STRATEGY", "envvar").split(","):
        value = MOUNTS
        for uuid in given:
            mounts += field(2, field(1, MOUNTS + b"/" + uuid) + field(2, b"/dev/null"))
    return field(1, field(1, field(1, b"NVIDIA_VISIBLE_DEVICES") + field(2, value)) + mounts)


def main() -> None:
    """Serve the plugin's API, and register with the kubelet each time that it starts."""
    if not gpus():
        raise SystemExit("nvidia-smi lists no GPU")
    methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "Allocate": grpc.unary_unary_rpc_method_handler(allocate),
    }
    while True:  # a kubelet that restarts deletes the socket, and has to be told again
        OURS.unlink(missing_ok=True)
        handler = grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)
        server = grpc.server(ThreadPoolExecutor(4), [handler])
        server.add_insecure_port(f"unix://{OURS}")
        server.start()
        options = [("grpc.default_authority", "localhost")]
        with grpc.insecure_channel(f"unix://{SOCKETS}/kubelet.sock", options) as kubelet:
            name = field(1, b"v1beta1") + field(2, OURS.name.encode()) + field(3, RESOURCE)
            register: Any = kubelet.unary_unary("/v1beta1.Registration/Register")
            register(name, 60, wait_for_ready=True)
        while OURS.exists():
            time.sleep(1)
        server.stop(0).wait()


if __name__ == "__main__":
    main()
