"""An adopted cluster's nodes: found through its API, and probed from a pod on each."""

import json
import time
import uuid
from collections.abc import Iterator
from typing import Any

import urllib3
from kubernetes import client, config

from rackwright.agent.check import checks_for, needs_of
from rackwright.agent.checks.kubernetes import NODE
from rackwright.agent.facts import Facts, probe_arguments
from rackwright.agent.kube import condition
from rackwright.agent.node_pools import pool_of
from rackwright.agent.state.node import NodeState
from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.state import adopted_state
from rackwright.plan.platform.adoption import pool_selectors
from rackwright.project import Project

PATIENCE = 180
_HOPELESS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerError")
_ERRORS = (client.ApiException, urllib3.exceptions.HTTPError, OSError)
_connect: Any = config.new_client_from_config


class AdoptedNodes:
    def __init__(self, project: Project, cluster: ClusterPlan) -> None:
        assert cluster.spec.adopt
        self.cluster, self.adopt, path = cluster, cluster.spec.adopt, project.kubeconfig_of(cluster)
        try:
            connection = _connect(str(path), self.adopt.context)
        except config.ConfigException as error:
            raise BadInputError.of(path, f"is no usable kubeconfig: {error}") from None
        self.api: Any = client.CoreV1Api(connection)
        try:
            listed = self._call("list_node")["items"]
        except _ERRORS as error:
            raise StepFailedError(
                f"{cluster.name}'s nodes cannot be listed: {_why(error)}"
            ) from None

        self.nodes = {node["metadata"]["name"]: node for node in listed}

    def _call(self, method: str, *arguments: object, **options: object) -> Any:
        answer = getattr(self.api, method)(*arguments, **options, _request_timeout=30)
        return self.api.api_client.sanitize_for_serialization(answer)

    def states(self) -> Iterator[NodeState]:
        pools = pool_selectors(self.cluster)
        for name, node in self.nodes.items():
            if pool := pool_of(node, pools):
                yield adopted_state(self.cluster, pool, name)

    def probe(self, state: NodeState) -> Facts:
        namespace, name = self.adopt.probe_namespace, f"rackwright-probe-{uuid.uuid4().hex[:12]}"
        if condition(self.nodes[state.name], "Ready").get("status") == "Unknown":
            return Facts.unreachable("unreachable: its kubelet has stopped reporting")
        sent = time.time()
        try:
            self._call("create_namespaced_pod", namespace, self._pod(name, state))
            try:
                if failure := self._wait(name):
                    return Facts.unreachable(f"the probe's pod {failure}")
                log = self._call("read_namespaced_pod_log", name, namespace)
            finally:
                self._call("delete_namespaced_pod", name, namespace, grace_period_seconds=0)
        except _ERRORS as error:
            return Facts.unreachable(f"the probe's pod: {_why(error)}")
        facts = Facts.from_output(log, sent)
        return facts.with_output(NODE, json.dumps(self.nodes[state.name]))

    def _wait(self, name: str) -> str | None:
        deadline, why = time.monotonic() + PATIENCE, "Pending"
        while time.monotonic() < deadline:
            status = self._call("read_namespaced_pod", name, self.adopt.probe_namespace)["status"]
            if status["phase"] in ("Succeeded", "Failed"):
                return f"was refused: {status['message']}" if status.get("message") else None
            waiting = [c["state"].get("waiting", {}) for c in status.get("containerStatuses", ())]
            why = next((state.get("reason") for state in waiting if state), status["phase"])
            if why in _HOPELESS:
                return f"cannot start: {why}"
            time.sleep(0.5)
        return f"is still {why} after {PATIENCE} s"

    def _pod(self, name: str, state: NodeState) -> dict[str, Any]:
        container = {
            "name": "probe",
            "image": self.adopt.probe_image,
            "command": [
                word.replace("$", "$$")  # Kubernetes would expand $(NAME), and halve $$
                for word in probe_arguments(needs_of(state, checks_for(state)), root="/host")
            ],
            "securityContext": {"privileged": True},  # to open the GPUs without being given one
            "volumeMounts": [{"name": "host", "mountPath": "/host", "readOnly": True}],
        }
        return {
            "metadata": {"name": name, "labels": {"app.kubernetes.io/name": "rackwright-probe"}},
            "spec": {
                "nodeName": state.name,
                "restartPolicy": "Never",
                "activeDeadlineSeconds": PATIENCE,
                "hostNetwork": True,
                "automountServiceAccountToken": False,
                "tolerations": [{"operator": "Exists"}],
                "containers": [container],
                "volumes": [{"name": "host", "hostPath": {"path": "/"}}],
            },
        }


def _why(error: Exception) -> str:
    try:
        return str(json.loads(getattr(error, "body", ""))["message"])
    except (ValueError, TypeError, KeyError):
        return " ".join(str(getattr(error, "reason", error)).split())[:300]
