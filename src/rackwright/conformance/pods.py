"""An adopted cluster's nodes: found through its API, and probed from a pod on each."""

import json
import time
import uuid
from collections.abc import Iterator
from typing import Any

from rackwright.agent.check import checks_for, needs_of
from rackwright.agent.checks.kubernetes import NODE
from rackwright.agent.facts import Facts, probe_arguments
from rackwright.agent.kube import ApiError, Item, condition
from rackwright.agent.node_pools import pool_of
from rackwright.agent.state.node import NodeState
from rackwright.core.errors import StepFailedError
from rackwright.core.waiting import wait_until
from rackwright.plan import ClusterPlan
from rackwright.plan.nodes.state import adopted_state
from rackwright.plan.platform.adoption import pool_selectors
from rackwright.project import Project
from rackwright.runners.cluster_api import connect_with

PATIENCE = 180
_ENDED = ("Succeeded", "Failed")
_HOPELESS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerError")


class AdoptedNodes:
    def __init__(self, project: Project, cluster: ClusterPlan) -> None:
        assert cluster.spec.adopt
        self.cluster, self.adopt, path = cluster, cluster.spec.adopt, project.kubeconfig_of(cluster)
        self.api = connect_with(path, self.adopt.context, self.adopt.probe_namespace)
        try:
            listed = self.api.items("/api/v1/nodes")
        except ApiError as error:
            raise StepFailedError(f"{cluster.name}'s nodes cannot be listed: {error}") from None
        self.nodes = {node["metadata"]["name"]: node for node in listed}

    def states(self) -> Iterator[NodeState]:
        """Yield the desired state of each Node that belongs to one of the spec's pools."""
        pools = pool_selectors(self.cluster)
        for name, node in self.nodes.items():
            if pool := pool_of(node, pools):
                yield adopted_state(self.cluster, pool, name)

    def probe(self, state: NodeState) -> Facts:
        """Run the probe in a pod on the node, and return its facts."""
        name = f"rackwright-probe-{uuid.uuid4().hex[:12]}"
        if condition(self.nodes[state.name], "Ready").get("status") == "Unknown":
            return Facts.unreachable("unreachable: its kubelet has stopped reporting")
        path, sent = self.api.path("Pod", name), time.time()
        try:
            self.api.create(self._pod(name, state))
            try:
                if failure := self._wait(path):
                    return Facts.unreachable(f"the probe's pod {failure}")
                log = self.api.text(f"{path}/log")
            finally:
                self.api.request("DELETE", path, {"gracePeriodSeconds": 0})
        except ApiError as error:
            return Facts.unreachable(f"the probe's pod: {error}")
        facts = Facts.from_output(log, sent)
        return facts.with_output(NODE, json.dumps(self.nodes[state.name]))

    def _wait(self, path: str) -> str | None:
        """Wait for the pod to end, and return why it did not run, if it did not."""
        status = wait_until(
            lambda: self.api.request("GET", path)["status"],
            lambda status: status["phase"] in _ENDED or _reason(status) in _HOPELESS,
            timeout=PATIENCE,
            interval=0.5,
        )
        if status["phase"] in _ENDED:
            return f"was refused: {status['message']}" if status.get("message") else None
        if (reason := _reason(status)) in _HOPELESS:
            return f"cannot start: {reason}"
        return f"is still {reason} after {PATIENCE} s"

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
            "apiVersion": "v1",
            "kind": "Pod",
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


def _reason(status: Item) -> str:
    """Return what a pod's container waits for, or else the pod's phase."""
    waiting = [c["state"].get("waiting", {}) for c in status.get("containerStatuses", ())]
    return str(next((state.get("reason") for state in waiting if state), status["phase"]))
