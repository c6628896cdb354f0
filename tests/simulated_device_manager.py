"""The kubelet's side of the device plugin API, SIMULATED from k8s.io/kubelet's api.proto."""

import queue
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _encode(number, value):
    if isinstance(value, int):
        return bytes([number << 3]) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _decode(message):
    """Each field's values, by its number."""
    fields, rest = defaultdict(list), iter(message)

    def varint():
        byte = next(rest)
        return byte if byte < 128 else byte & 127 | varint() << 7

    for key in rest:
        number = varint()
        fields[key >> 3].append(bytes(next(rest) for _ in range(number)) if key & 7 else number)
    return fields


def _pair(message):
    fields = _decode(message)
    return fields[1][0].decode(), fields[2][0].decode()


class DeviceManager:
    def __init__(self, folder):
        self._folder, self._registered, self._lists = folder, queue.Queue(), queue.Queue()
        self.resource, self.health, self._taken = None, {}, set()
        self._serve()

    def _serve(self):
        register = grpc.unary_unary_rpc_method_handler(
            lambda said, _: self._registered.put(said) or b""
        )
        handler = grpc.method_handlers_generic_handler(
            "v1beta1.Registration", {"Register": register}
        )
        self._server = grpc.server(ThreadPoolExecutor(2), [handler])
        self._server.add_insecure_port(f"unix://{self._folder}/kubelet.sock")
        self._server.start()

    def stop(self):
        self._server.stop(0).wait()

    def restart(self):
        """A kubelet that starts removes every socket."""
        self.stop()
        for path in self._folder.glob("*.sock"):
            path.unlink()
        self._serve()

    def await_plugin(self):
        request = _decode(self._registered.get(timeout=300))
        self.resource, self._lists = request[3][0].decode(), queue.Queue()
        options = [("grpc.default_authority", "localhost")]
        self._channel = grpc.insecure_channel(
            f"unix://{self._folder}/{request[2][0].decode()}", options
        )
        lists = self._channel.unary_stream("/v1beta1.DevicePlugin/ListAndWatch")(b"")

        def follow(put):
            with suppress(grpc.RpcError):
                for listed in lists:
                    put(dict(map(_pair, _decode(listed)[1])))

        threading.Thread(target=follow, args=[self._lists.put], daemon=True).start()
        self.await_change()

    def await_change(self):
        self.health = self._lists.get(timeout=120)

    def _ask(self, method, request):
        call = self._channel.unary_unary(f"/v1beta1.DevicePlugin/{method}")
        return _decode(_decode(call(_encode(1, request), 120))[1][0])

    def allocate(self, count):
        """Return a container's variables, and its mounts by their paths in it."""
        free = [
            name
            for name, state in self.health.items()
            if state == "Healthy" and name not in self._taken
        ]
        offer = b"".join(_encode(1, name) for name in free) + _encode(3, count)
        chosen = self._ask("GetPreferredAllocation", offer)[1]
        answer = self._ask("Allocate", b"".join(_encode(1, name) for name in chosen))
        self._taken |= {name.decode() for name in chosen}
        return dict(map(_pair, answer[1])), dict(map(_pair, answer[2]))
