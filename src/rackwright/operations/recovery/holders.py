"""The places that keep a fleet's copies. They see only what is encrypted."""

import base64
import shlex
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path

from rackwright.core.errors import StepFailedError
from rackwright.core.files import write_atomic
from rackwright.plan import ClusterPlan, Node, Plan
from rackwright.project import Project
from rackwright.runners.cluster_api import ClusterApi, connect
from rackwright.runners.ssh import root_shell, root_transfer

ON_NODES = "/var/backups/rackwright"
_BARE_METAL_HOLDERS = 3
_FLEET, _COPY = "rackwright.io/recovery", "rackwright.io/copy"
_PART_BYTES = 900_000
"""A Secret holds at most 1 MiB."""


class Holder(ABC):
    name: str

    @abstractmethod
    def names(self) -> list[str]:
        """Return the names of the copies that are whole."""

    @abstractmethod
    def put(self, name: str, content: bytes) -> None:
        """Store a copy, so that `names` lists it only once it is whole."""

    @abstractmethod
    def get(self, name: str) -> bytes:
        """Return the content of the named copy, which is still encrypted."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Delete the named copy, if it is there."""


class OnNode(Holder):
    def __init__(self, project: Project, cluster: ClusterPlan, node: Node) -> None:
        self.name, self._folder = node.name, f"{ON_NODES}/{cluster.fleet.name}"
        self._shell = root_shell(project, cluster, node.ip)
        self._transfer = root_transfer(project, cluster, node.ip)

    def _path(self, name: str) -> str:
        return shlex.quote(f"{self._folder}/{name}")

    def names(self) -> list[str]:
        return self._shell(f"if [ -e {self._folder} ]; then ls {self._folder}; fi", "").split()

    def put(self, name: str, content: bytes) -> None:
        draft = self._path(".draft")
        steps = (
            "umask 077",
            f"mkdir -p {self._folder}",
            f"cat >{draft}",
            f"[ $(wc -c <{draft}) = {len(content)} ]",  # a lost connection ends the input too
            f"sync {draft}",
            f"mv {draft} {self._path(name)}",
        )
        self._transfer(" && ".join(steps), content)

    def get(self, name: str) -> bytes:
        return self._transfer(f"cat {self._path(name)}", b"")

    def remove(self, name: str) -> None:
        self._shell(f"rm -f {self._path(name)}", "")


class InFolder(Holder):
    def __init__(self, folder: Path, fleet: str) -> None:
        self.name, self._root, self._folder = str(folder), folder, folder / fleet

    def names(self) -> list[str]:
        # It is never made: a share that is not mounted would become a folder of this machine.
        if not self._root.is_dir():
            raise StepFailedError("the folder does not exist")
        return [path.name for path in self._folder.glob("*")]

    def put(self, name: str, content: bytes) -> None:
        write_atomic(self._folder / name, content, 0o600)

    def get(self, name: str) -> bytes:
        return (self._folder / name).read_bytes()

    def remove(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)


class InSecrets(Holder):
    """Keeps the copies in Secrets of an adopted cluster, whose nodes are not ours."""

    def __init__(self, project: Project, cluster: ClusterPlan) -> None:
        self.name, self._fleet = f"the cluster {cluster.name}", cluster.fleet.name
        self._project, self._cluster = project, cluster

    @cached_property
    def _api(self) -> ClusterApi:
        assert self._cluster.spec.adopt
        return connect(self._project, self._cluster, self._cluster.spec.adopt.probe_namespace)

    def _parts(self, name: str) -> str:
        return f"{_FLEET}={self._fleet},{_COPY}={name}"

    def names(self) -> list[str]:
        # The first part is made last, and removed first.
        parts = self._api.metadata(
            self._api.path("Secret"), labelSelector=f"{_FLEET}={self._fleet}"
        )
        return [part["labels"][_COPY] for part in parts if part["name"].endswith("-0000")]

    def put(self, name: str, content: bytes) -> None:
        for number, start in reversed(list(enumerate(range(0, len(content), _PART_BYTES)))):
            secret = {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {
                    "name": f"rackwright-{name.partition('.')[0].lower()}-{number:04}",
                    "labels": {_FLEET: self._fleet, _COPY: name},
                },
                "data": {"part": base64.b64encode(content[start : start + _PART_BYTES]).decode()},
            }
            self._api.create(secret)

    def get(self, name: str) -> bytes:
        parts = self._api.objects("Secret", labelSelector=self._parts(name))
        parts.sort(key=lambda secret: secret["metadata"]["name"])
        return b"".join(base64.b64decode(secret["data"]["part"]) for secret in parts)

    def remove(self, name: str) -> None:
        self._api.delete(sorted(self._api.labelled("Secret", self._parts(name))))


def holders(project: Project, plan: Plan) -> list[Holder]:
    """Return the places that keep this fleet's copies.

    Whoever can write a copy decides what a restore puts on the operator's machine. So the holders
    are the control nodes, from which the kubeconfigs come anyway, and others only while the fleet
    has none.
    """
    fleet, clusters = plan.spec.fleet, plan.clusters.values()
    places: list[Holder] = [
        OnNode(project, cluster, node)
        for cluster in clusters
        for node in cluster.control_nodes
        if node.name in cluster.serving_controls
    ]
    if not any(project.kubeconfig(c.name).exists() for c in clusters if c.control_nodes):
        places += [InSecrets(project, c) for c in clusters if c.spec.adopt]
    places = places or [
        OnNode(project, cluster, node)
        for cluster in clusters
        if cluster.spec.managed
        for node in [n for n in cluster.nodes if n.state == "active"][:_BARE_METAL_HOLDERS]
    ]
    if fleet.recovery and fleet.recovery.folder:
        places.append(InFolder(project.resolve(fleet.recovery.folder), fleet.name))
    return places
