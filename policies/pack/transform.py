"""Holds a Pulumi program to the rules when the engine was not given the pack.

The engine passes each resource to a stack transform before it creates or changes it, and stops if
the transform fails. The SDK's own transforms will not do: they show a whole mapping as secret when
one of its values is, so a chart's plain password could hide beside a secret one.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import grpc
from google.protobuf.json_format import MessageToDict
from pulumi.runtime import settings
from pulumi.runtime.proto import callback_pb2, callback_pb2_grpc, resource_pb2, resource_pb2_grpc
from pulumi_policy.proxy import _is_unknown

from rackwright.policies.pack.rules import HIDDEN, RULES, Resource

# How the engine marks a value that is not plain data, and one that came from another resource.
_MARK, _OUTPUT = "4dabf18193072939515e22adb298388d", "d0e6a833031e9bbcd3f4e8bde6ca49a4"
_LARGEST_MESSAGE = 400 << 20


def under_engine() -> bool:
    """Return whether Pulumi's engine runs this process, which under mocks it does not."""
    return isinstance(settings.get_monitor(), resource_pb2_grpc.ResourceMonitorStub)


def enforce() -> None:
    """Hold every later resource to the rules. Outside a run of the engine, do nothing."""
    root, monitor = settings.get_root_resource(), settings.get_monitor()
    if root is None or not isinstance(monitor, resource_pb2_grpc.ResourceMonitorStub):
        return
    if not vars(root).get("_held_to_policies"):
        vars(root)["_held_to_policies"] = True
        monitor.RegisterStackTransform(callback_pb2.Callback(target=_server()[1], token="policies"))


@cache
def _server() -> tuple[grpc.Server, str]:
    """Start the transform's server, and return it with its address.

    It lasts as long as this process, which may run several programs.
    """
    limits = [
        (f"grpc.max_{direction}_message_length", _LARGEST_MESSAGE)
        for direction in ("send", "receive")
    ]
    server = grpc.server(ThreadPoolExecutor(4), options=limits)
    callback_pb2_grpc.add_CallbacksServicer_to_server(_Transform(), server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    return server, address


class _Transform(callback_pb2_grpc.CallbacksServicer):
    def __init__(self) -> None:
        self._protected: dict[tuple[str, ...], bool] = {}
        """By type and name."""

    def _is_protected(self, request: resource_pb2.TransformRequest) -> bool:
        """Return whether the resource is protected, itself or through its parent.

        The engine passes a parent's `protect` on only after the transforms.
        """
        types, _, name = request.parent.split("::", 2)[-1].partition("::")
        inherited = self._protected.get((types.rpartition("$")[2], name), False)
        is_protected = request.options.protect if request.options.HasField("protect") else inherited
        self._protected[request.type, request.name] = is_protected
        return is_protected

    def Invoke(  # noqa: N802
        self, request: callback_pb2.CallbackInvokeRequest, context: grpc.ServicerContext
    ) -> callback_pb2.CallbackInvokeResponse:
        """Abort the call if the resource breaks a rule, and otherwise return it unchanged."""
        asked = resource_pb2.TransformRequest.FromString(request.request)
        inputs = _plain(MessageToDict(asked.properties))
        resource = Resource(asked.type, inputs, self._is_protected(asked))
        if violations := [
            f"{rule.name}: {message}" for rule in RULES for message in rule.test(resource)
        ]:
            heading = f"The policies refuse the {resource.kind} {asked.name}:"
            context.abort(
                grpc.StatusCode.FAILED_PRECONDITION, "\n  ".join([heading, *violations[:20]])
            )
        same = resource_pb2.TransformResponse(properties=asked.properties, options=asked.options)
        return callback_pb2.CallbackInvokeResponse(response=same.SerializeToString())


def _plain(value: Any) -> Any:
    """Return plain data, in which a secret or a value that is not known yet is HIDDEN."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if not isinstance(value, dict):
        return HIDDEN if _is_unknown(value) else value
    if _MARK not in value:
        return {key: _plain(item) for key, item in value.items()}
    is_open = value[_MARK] == _OUTPUT and "value" in value and not value.get("secret")
    return _plain(value["value"]) if is_open else HIDDEN
