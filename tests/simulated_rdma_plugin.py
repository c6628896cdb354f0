"""SIMULATED k8s-rdma-shared-dev-plugin, for the real kubelet. Usage: RESOURCE FOLDER_OF_DEVICES

As the real one, it offers 63 places, and each gives a pod the verbs files of all the node's
devices. Those are /dev/null under their names, since the lab has no RDMA driver.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from device_plugin import SOCKETS, field

RESOURCE, DEVICES = sys.argv[1].encode(), sorted(Path(sys.argv[2]).iterdir())
SOCKET = SOCKETS / "simulated-rdma.sock"


def places(request, context):
    yield b"".join(field(1, field(1, b"%d" % n) + field(2, b"Healthy")) for n in range(63))
    while context.is_active():
        time.sleep(1)


def files(request, context):
    names = [b"rdma_cm", *(b"uverbs%d" % number for number in range(len(DEVICES)))]
    specs = (field(1, b"/dev/infiniband/" + n) + field(2, b"/dev/null") for n in names)
    return field(1, b"".join(field(3, spec + field(3, b"rwm")) for spec in specs))


HANDLER = grpc.method_handlers_generic_handler(
    "v1beta1.DevicePlugin",
    {
        "Allocate": grpc.unary_unary_rpc_method_handler(files),
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(places),
    },
)

while True:
    SOCKET.unlink(missing_ok=True)
    server = grpc.server(ThreadPoolExecutor(4), [HANDLER])
    server.add_insecure_port(f"unix://{SOCKET}")
    server.start()
    channel = grpc.insecure_channel(
        f"unix://{SOCKETS}/kubelet.sock", [("grpc.default_authority", "localhost")]
    )
    with channel:
        request = field(1, b"v1beta1") + field(2, SOCKET.name.encode()) + field(3, RESOURCE)
        channel.unary_unary("/v1beta1.Registration/Register")(request, 60, wait_for_ready=True)
    while SOCKET.exists():  # until a kubelet that has restarted deletes it
        time.sleep(1)
    server.stop(0).wait()
