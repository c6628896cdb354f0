"""Finds and stops whatever has the central store open in one cluster, and lets it start again."""

import json
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

from rackwright.core.errors import StepFailedError
from rackwright.core.labels import CORDONED_FOR
from rackwright.operations.storage.executors import Site
from rackwright.plan import Node
from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.plan.storage.stores import mount_point
from rackwright.runners.kubectl import Kubectl, cluster_kubectl
from rackwright.runners.ssh import root_shell
from rackwright.spec.storage import CENTRAL

T = TypeVar("T")
R = TypeVar("R")
Item = dict[str, Any]

_HOLD = "the central store's migration"
_END_SECONDS, _RETURN_SECONDS = 900, 180
_PROCESSES = (
    "find /proc/[0-9]*/cwd /proc/[0-9]*/fd -maxdepth 1 '(' -lname {0} -o -lname '{0}/*' "
    "-o -lname '/volumes/*' ')' -print -quit 2>/dev/null; true"
)


def _each(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(64) as pool:
        return list(pool.map(work, items))


def _name(item: Item) -> str:
    return f"{item['metadata']['namespace']}/{item['metadata']['name']}"


class Writers:
    def __init__(self, site: Site) -> None:
        self.site, self.cluster = site, site.cluster
        self._path = mount_point(site.cluster, CENTRAL)
        self.nodes = site.nodes(site.workers) if self._path and site.cluster.spec.managed else []

    @cached_property
    def _kubectl(self) -> Kubectl:
        return cluster_kubectl(self.site.project, self.cluster, None, self.site.progress)

    def _items(self, kind: str, *options: str) -> list[Item]:
        return self._kubectl.items(kind, *options) if self.cluster.has_api else []

    def on_nodes(self, command: str, nodes: Iterable[Node] | None = None) -> list[str]:
        def run(node: Node) -> str:
            try:
                return root_shell(self.site.project, self.cluster, node.ip)(command, "")
            except StepFailedError as error:
                fix = "Repair it, or set its state to maintenance."
                raise StepFailedError(f"{node.name} failed: {error}\n{fix}") from None

        return _each(run, self.nodes if nodes is None else nodes)

    def in_use(self) -> list[str]:
        """Return the pods that claim the store, and the nodes on which a process has it open."""
        said = self.on_nodes(_PROCESSES.format(self._path))
        hosts = [f"a process on {n.name}" for n, text in zip(self.nodes, said, strict=True) if text]
        return [*map(_name, self._pods()), *hosts]

    def _pods(self) -> list[Item]:
        claims = {
            (claim["metadata"]["namespace"], claim["metadata"]["name"])
            for claim in self._items("persistentvolumeclaims", "--all-namespaces")
            if claim["spec"].get("storageClassName") == CENTRAL
        }
        return [
            pod
            for pod in self._items("pods", "--all-namespaces")
            if pod["spec"].get("nodeName")
            and pod["status"].get("phase") not in ("Succeeded", "Failed")
            and any(
                (pod["metadata"]["namespace"], volume["persistentVolumeClaim"]["claimName"])
                in claims
                for volume in pod["spec"].get("volumes", ())
                if "persistentVolumeClaim" in volume
            )
        ]

    def stop(self) -> None:
        """Pods get their grace period with the store still theirs. Those that replace them wait,
        since a node no longer shows the store, and a driver already has the new database."""
        for node in self._items("nodes") if self.nodes else ():
            if not node["spec"].get("unschedulable"):  # or the missing mount would fence it
                self._note(node, _HOLD)
        self._scale_gateways(0)
        self.on_nodes(f"! findmnt --mountpoint {self._path} || umount --lazy {self._path}")
        self._evict(self._pods())
        self.on_nodes(f"systemctl stop storage-{CENTRAL}")

    def _evict(self, pods: list[Item]) -> None:
        """Evict the pods, which unlike deleting them costs a job no retry."""
        left = {pod["metadata"]["uid"] for pod in pods}
        deadline, shown = time.monotonic() + _END_SECONDS, 0
        while pods := [pod for pod in self._pods() if pod["metadata"]["uid"] in left]:
            if len(pods) != shown:
                shown = len(pods)
                self.site.progress(f"{self.cluster.name}: waiting for pods to end: {shown}")
            said = _each(self._ask, [p for p in pods if "deletionTimestamp" not in p["metadata"]])
            if time.monotonic() > deadline:
                names = ", ".join(map(_name, pods[:10]))
                raise StepFailedError("\n".join([f"These pods did not end: {names}", *said[:1]]))
            time.sleep(1)

    def _ask(self, pod: Item) -> str:
        """Return why not, if a disruption budget refuses or the pod has just gone."""
        about = pod["metadata"]
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": about["name"]},
            "deleteOptions": {"preconditions": {"uid": about["uid"]}},
        }
        path = f"/api/v1/namespaces/{about['namespace']}/pods/{about['name']}/eviction"
        try:
            self._kubectl.run("create", f"--raw={path}", "--filename=-", stdin=json.dumps(eviction))
        except StepFailedError as error:
            return str(error)
        return ""

    def resume(self) -> None:
        self._scale_gateways(1)
        deadline, ask = (
            time.monotonic() + _RETURN_SECONDS,
            f"findmnt --mountpoint {self._path}; true",
        )
        waiting = self.nodes
        while waiting := [
            n for n, t in zip(waiting, self.on_nodes(ask, waiting), strict=True) if not t
        ]:
            if time.monotonic() > deadline:
                names = ", ".join(node.name for node in waiting[:10])
                raise StepFailedError(
                    f"{names} did not mount it; see: journalctl -u storage-central"
                )
            time.sleep(1)
        # An agent's report of the missing mount stands until its next look.
        while any(map(_is_faulty, held := self._held())) and time.monotonic() < deadline:
            time.sleep(2)
        _each(lambda node: self._note(node, None), held)

    def _held(self) -> list[Item]:
        return [
            node
            for node in (self._items("nodes") if self.nodes else ())
            if node["metadata"].get("annotations", {}).get(CORDONED_FOR) == _HOLD
        ]

    def _note(self, node: Item, reason: str | None) -> None:
        patch = json.dumps({"metadata": {"annotations": {CORDONED_FOR: reason}}})
        self._kubectl.run("patch", "node", node["metadata"]["name"], "--type=merge", "-p", patch)

    def _scale_gateways(self, replicas: int) -> None:
        """A rolling update would keep the old gateway until the new one could serve."""
        ours, login = f"--namespace={SYSTEM_NAMESPACE}", {"secretRef": {"name": f"{CENTRAL}-s3"}}
        for found in self._items("deployments", ours):
            if login in found["spec"]["template"]["spec"]["containers"][0].get("envFrom", ()):
                name = f"deployment/{found['metadata']['name']}"
                self._kubectl.run("scale", ours, name, f"--replicas={replicas}")


def _is_faulty(node: Item) -> bool:
    conditions = node["status"].get("conditions", ())
    return any((c["type"], c["status"]) == ("HardwareFault", "True") for c in conditions)
