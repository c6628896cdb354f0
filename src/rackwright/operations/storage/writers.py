"""Finds and stops whatever has the central store open in one cluster, and lets it start again."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

from rackwright.core.errors import StepFailedError
from rackwright.core.labels import CORDONED_FOR
from rackwright.core.waiting import is_empty, wait_until
from rackwright.operations.storage.executors import Site
from rackwright.plan import Node
from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.plan.storage.stores import mount_point
from rackwright.runners.cluster_api import ClusterApi, connect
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
    def _api(self) -> ClusterApi:
        return connect(self.site.project, self.cluster)

    def _items(self, path: str) -> list[Item]:
        return self._api.items(path) if self.cluster.has_api else []

    def on_nodes(self, command: str, nodes: Iterable[Node] | None = None) -> list[str]:
        """Run a command as root on these nodes, or on all, and return each one's output."""

        def run(node: Node) -> str:
            try:
                return root_shell(self.site.project, self.cluster, node.ip)(command, "")
            except StepFailedError as error:
                fix = "Repair it, or set its state to maintenance."
                raise StepFailedError(f"{node.name} failed: {error}\n{fix}") from None

        return _each(run, self.nodes if nodes is None else nodes)

    def in_use(self) -> list[str]:
        """Return the pods that claim the store, and the nodes on which a process has it open."""
        outputs = self.on_nodes(_PROCESSES.format(self._path))
        hosts = [
            f"a process on {n.name}" for n, text in zip(self.nodes, outputs, strict=True) if text
        ]
        return [*map(_name, self._pods()), *hosts]

    def _pods(self) -> list[Item]:
        claims = {
            (claim["metadata"]["namespace"], claim["metadata"]["name"])
            for claim in self._items("/api/v1/persistentvolumeclaims")
            if claim["spec"].get("storageClassName") == CENTRAL
        }
        return [
            pod
            for pod in self._items("/api/v1/pods")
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
        """Unmount the store on the nodes, evict the pods that use it, and stop its clients.

        The pods keep the store during their grace period. The pods that replace them wait, since a
        node no longer shows the store, and a driver already has the new database.
        """
        for node in self._items("/api/v1/nodes") if self.nodes else ():
            if not node["spec"].get("unschedulable"):  # or the missing mount would fence it
                self._annotate(node, _HOLD)
        self._scale_gateways(0)
        self.on_nodes(f"! findmnt --mountpoint {self._path} || umount --lazy {self._path}")
        self._evict(self._pods())
        self.on_nodes(f"systemctl stop storage-{CENTRAL}")

    def _evict(self, pods: list[Item]) -> None:
        """Evict the pods, which unlike deleting them costs a job no retry."""
        left = {pod["metadata"]["uid"] for pod in pods}
        shown = 0

        def evict_the_rest() -> tuple[list[Item], list[str]]:
            nonlocal shown
            pods = [pod for pod in self._pods() if pod["metadata"]["uid"] in left]
            if pods and len(pods) != shown:
                shown = len(pods)
                self.site.progress(f"{self.cluster.name}: waiting for pods to end: {shown}")
            unasked = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
            return pods, _each(self._request_eviction, unasked)

        pods, refusals = wait_until(evict_the_rest, lambda rest: not rest[0], timeout=_END_SECONDS)
        if pods:
            names = ", ".join(map(_name, pods[:10]))
            raise StepFailedError("\n".join([f"These pods did not end: {names}", *refusals[:1]]))

    def _request_eviction(self, pod: Item) -> str:
        """Ask for a pod's eviction, and return the refusal, or "" if there is none.

        A disruption budget may refuse, or the pod may have just gone.
        """
        metadata = pod["metadata"]
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": metadata["name"]},
            "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
        }
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/eviction"
        try:
            self._api.request("POST", path, eviction)
        except StepFailedError as error:
            return str(error)
        return ""

    def resume(self) -> None:
        """Start the gateways, wait until each node has the store, and allow fencing again."""
        self._scale_gateways(1)
        deadline, waiting = time.monotonic() + _RETURN_SECONDS, list(self.nodes)

        def unmounted() -> list[Node]:
            mounts = self.on_nodes(f"findmnt --mountpoint {self._path}; true", waiting)
            waiting[:] = [node for node, mount in zip(waiting, mounts, strict=True) if not mount]
            return waiting

        if wait_until(unmounted, is_empty, timeout=_RETURN_SECONDS):
            names = ", ".join(node.name for node in waiting[:10])
            raise StepFailedError(f"{names} did not mount it; see: journalctl -u storage-central")
        # An agent's report of the missing mount stands until its next look.
        annotated = wait_until(
            self._annotated_nodes,
            lambda nodes: not any(map(_is_faulty, nodes)),
            timeout=deadline - time.monotonic(),
            interval=2,
        )
        _each(lambda node: self._annotate(node, None), annotated)

    def _annotated_nodes(self) -> list[Item]:
        return [
            node
            for node in (self._items("/api/v1/nodes") if self.nodes else ())
            if node["metadata"].get("annotations", {}).get(CORDONED_FOR) == _HOLD
        ]

    def _annotate(self, node: Item, reason: str | None) -> None:
        patch = {"metadata": {"annotations": {CORDONED_FOR: reason}}}
        self._api.request("PATCH", f"/api/v1/nodes/{node['metadata']['name']}", patch)

    def _scale_gateways(self, replicas: int) -> None:
        """Set the replicas of the store's S3 gateways.

        A rolling update would keep the old gateway until the new one could serve.
        """
        deployments = f"/apis/apps/v1/namespaces/{SYSTEM_NAMESPACE}/deployments"
        login = {"secretRef": {"name": f"{CENTRAL}-s3"}}
        for deployment in self._items(deployments):
            if login in deployment["spec"]["template"]["spec"]["containers"][0].get("envFrom", ()):
                scale = f"{deployments}/{deployment['metadata']['name']}/scale"
                self._api.request("PATCH", scale, {"spec": {"replicas": replicas}})


def _is_faulty(node: Item) -> bool:
    conditions = node["status"].get("conditions", ())
    return any((c["type"], c["status"]) == ("HardwareFault", "True") for c in conditions)
