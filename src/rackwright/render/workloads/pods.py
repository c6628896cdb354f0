"""What every workload's pods have: GPUs, the fabric's settings, volumes and a place in a queue."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from rackwright.core.labels import KIND as KIND
from rackwright.core.labels import LABEL
from rackwright.core.labels import NAME as NAME
from rackwright.plan.nodes.collectives import NCCL_NET, chooses_network
from rackwright.plan.platform.fitting import Fit
from rackwright.plan.platform.images import SAVED_HOST
from rackwright.plan.platform.profile import rdma_request
from rackwright.plan.platform.queues import DEFAULT_QUEUE, FLEET_QUEUE
from rackwright.render.workloads.quantities import canonical, cores
from rackwright.spec.workloads import Batch, DevMachine, Training, Workload

Manifest = dict[str, Any]

KUEUE = "kueue.x-k8s.io/"
CONFIG = "rackwright"
"""The ConfigMap, in each tenant's namespace, of its profile and these scripts."""
SCRIPTS = "/rackwright"
SSH_SECRET, REGISTRY_SECRET = "rackwright-ssh", "saved-images"
MAIN = "main"
MEMBERS = f"{LABEL}members"
"""An annotation with the users and groups who may enter the pod, one a line."""
_LITTLE_MEMORY = 10**9
_SCRATCH = "ephemeral-storage"
_SMALL = {
    "requests": {"cpu": "10m", "memory": "16M", _SCRATCH: "0"},
    "limits": {"memory": "128M", _SCRATCH: "128M"},
}


def scripts() -> dict[str, str]:
    """Return the text of each script that the pods run, by its name without a suffix."""
    return {path.stem: path.read_text() for path in sorted(Path(__file__).parent.glob("scripts/*"))}


def literal(text: str) -> str:
    """Return text escaped for Kubernetes, which would expand `$(NAME)` and halve `$$`."""
    return text.replace("$", "$$")


def command_of(workload: Batch) -> list[str]:
    """Return the workload's command, escaped so that Kubernetes expands nothing in it."""
    return list(map(literal, workload.command))


def metadata(name: str, kind: str, workload: Workload, fit: Fit) -> Manifest:
    """Return a workload's name, namespace and labels, with Kueue's if the cluster has it."""
    labels = {NAME: name, KIND: kind}
    if "kueue" in fit.profile.components:
        labels[f"{KUEUE}queue-name"] = FLEET_QUEUE if fit.fleet else DEFAULT_QUEUE
        labels[f"{KUEUE}priority-class"] = workload.priority
    if isinstance(workload, Training) and workload.time_limit:
        labels[f"{KUEUE}max-exec-time-seconds"] = str(max(1, round(workload.time_limit)))
    return {"name": name, "namespace": fit.profile.tenant, "labels": labels}


class Pod:
    """A pod's template, to which each kind of workload adds its own parts."""

    def __init__(self, name: str, kind: str, workload: Workload, fit: Fit) -> None:
        self._workload, self._fit, pool = workload, fit, fit.pool
        self.labels = {NAME: name, KIND: kind}
        self.annotations: dict[str, str] = {}
        if scc := pool.scc if fit.fleet else fit.profile.scc:
            self.annotations["openshift.io/required-scc"] = scc
        if isinstance(workload, DevMachine):
            self.annotations[MEMBERS] = "\n".join(workload.members or [workload.user])
        # An image may ask for every GPU of the node, and a site's runtime would hand them over.
        self._no_gpus = dict.fromkeys(fit.profile.void, "void")
        with_gpus = pool.env | dict.fromkeys(pool.void, "void")
        self.env: dict[str, str | Manifest] = dict(with_gpus if fit.gpus else self._no_gpus)
        self.devices = {pool.resource: str(fit.gpus)} if pool.resource and fit.gpus else {}
        self.main: Manifest = {"name": MAIN, "image": workload.image, "volumeMounts": []}
        self.spec: Manifest = {
            "containers": [self.main],
            "volumes": [],
            "enableServiceLinks": False,
            # As process 1, a program would ignore the signal to stop unless it handles it.
            "shareProcessNamespace": True,
        }
        self._place()
        self.mount("scripts", SCRIPTS, {"configMap": {"name": CONFIG, "defaultMode": 0o555}})
        size = {"sizeLimit": canonical(fit.limits.memory)} if fit.limits else {}
        self.mount("shm", "/dev/shm", {"emptyDir": {"medium": "Memory", **size}})
        for volume in fit.volumes:
            if volume in pool.personal:
                # This kind is read-only, so a file beside the folders is refused and not lost.
                self.mount("empty", f"/mnt/{volume}", {"downwardAPI": {"defaultMode": 0o444}})
                personal = [f"users/{fit.folders[volume]}"] if volume in fit.folders else []
                for folder in (*personal, *pool.common.get(volume, ())):
                    self.claim(volume, f"/mnt/{volume}/{folder}", subPath=folder)
            else:
                self.claim(volume, f"/mnt/{volume}")
        if pool.driver_claim and fit.gpus:
            self.claim(pool.driver_claim, "/usr/local/Ascend/driver", readOnly=True)
        if workload.image.startswith(fit.profile.saved or SAVED_HOST):
            self.spec["imagePullSecrets"] = [{"name": REGISTRY_SECRET}]

    def _place(self) -> None:
        pool, workload = self._fit.pool, self._workload
        tolerations = list(pool.tolerations)
        if pool.resource and self._fit.gpus:  # as clouds taint their GPU nodes
            tolerations.append({"key": pool.resource.removesuffix(".shared"), "operator": "Exists"})
        resting = {"key": f"{LABEL}state", "operator": "NotIn", "values": ["maintenance"]}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [resting]}]}
        self.spec["affinity"] = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        }
        stated = workload.pool or workload.accelerator
        if self._fit.gpus or stated or self._fit.volumes or not self._fit.fits_any_pool:
            self.spec["nodeSelector"] = pool.selector
        if tolerations:
            self.spec["tolerations"] = tolerations

    def mount(self, name: str, path: str, source: Manifest, **options: object) -> None:
        """Mount a volume in the main container, and add the volume if the pod lacks it."""
        if all(volume["name"] != name for volume in self.spec["volumes"]):
            self.spec["volumes"].append({"name": name, **source})
        self.main["volumeMounts"].append({"name": name, "mountPath": path, **options})

    def claim(self, claim: str, path: str, **options: object) -> None:
        """Mount one of the tenant's claims, read-only if the profile says so."""
        only_read = {"readOnly": True} if claim in self._fit.profile.read_only else {}
        source = {"persistentVolumeClaim": {"claimName": claim, **only_read}}
        # A file system that is mounted again, after its client's restart, then comes back.
        self.mount(f"volume-{claim}", path, source, mountPropagation="HostToContainer", **options)

    def join_fabric(self) -> None:
        """Give the pod the pool's RDMA devices, networks and settings.

        Where Rackwright builds the nodes, their runtime lifts the limit on pinned memory.
        """
        pool = self._fit.pool
        self.devices |= {name: str(count) for name, count in rdma_request(pool).items()}
        if site := pool.site_rdma:
            self.env |= site.env
            self.annotations |= site.annotations
            if site.ipc_lock:
                self.main.setdefault("securityContext", {})["capabilities"] = {"add": ["IPC_LOCK"]}
        if pool.nccl_net and not chooses_network(self._workload.env):
            self.env[NCCL_NET] = pool.nccl_net
        if pool.networks:
            self.annotations["k8s.v1.cni.cncf.io/networks"] = ",".join(pool.networks)

    def serve_ssh(self) -> None:
        """Give the main container the tenant's SSH key, and run it as root for sshd."""
        key = {"secret": {"secretName": SSH_SECRET, "defaultMode": 0o400}}
        self.mount("ssh", "/run/rackwright-key", key)
        self.main.setdefault("securityContext", {})["runAsUser"] = 0

    def helper(self, tool: str, command: Sequence[str], volume: str, **more: object) -> None:
        """Add a container that starts before the main one, and shares one of its volumes."""
        mount = next(m for m in self.main["volumeMounts"] if m["name"] == volume)
        container = {
            "name": tool,
            "image": self._fit.profile.tools[tool],
            "command": list(map(literal, command)),
            "env": variables(self._no_gpus),
            "resources": _SMALL,
            "volumeMounts": [mount],
        }
        self.spec.setdefault("initContainers", []).append(container | more)

    def _resources(self) -> Manifest:
        """Return the main container's requests and limits.

        Memory is reserved in full. Scratch space is not, since disks are often smaller.
        """
        share, limits = self._fit.limits, dict(self.devices)
        memory = share.memory if share else self._workload.memory
        requests = {"cpu": cores(self._workload.cpus)} | self.devices
        requests["memory"] = canonical(memory or _LITTLE_MEMORY)
        if memory:
            limits["memory"] = canonical(memory)
        if share:
            requests[_SCRATCH], limits[_SCRATCH] = "0", canonical(share.scratch)
        return {"requests": requests} | ({"limits": limits} if limits else {})

    def template(self) -> Manifest:
        """Complete the main container's variables and resources, and return the pod template."""
        workload, pool = self._workload, self._fit.pool
        self.main["env"] = variables(self.env | workload.env)
        sources = [{"configMapRef": {"name": pool.env_from}}] if pool.env_from else []
        if sources := sources + [{"secretRef": {"name": name}} for name in workload.secrets]:
            self.main["envFrom"] = sources
        self.main["resources"] = self._resources()
        annotations = {"kubectl.kubernetes.io/default-container": MAIN} | self.annotations
        return {"metadata": {"labels": self.labels, "annotations": annotations}, "spec": self.spec}


def variables(env: Mapping[str, str | Manifest]) -> list[Manifest]:
    """Return a container's `env`, in which text reaches the program as it is."""
    return [
        {"name": name, "value": literal(value)}
        if isinstance(value, str)
        else {"name": name, "valueFrom": value}
        for name, value in env.items()
    ]


def away_from(affinity: Manifest, nodes: Collection[str]) -> Manifest:
    """Return a pod's `affinity`, changed so that it also keeps off these nodes."""
    if not nodes:
        return affinity
    key = "requiredDuringSchedulingIgnoredDuringExecution"
    terms = affinity.get("nodeAffinity", {}).get(key, {}).get("nodeSelectorTerms", [{}])
    others = [{"key": "metadata.name", "operator": "NotIn", "values": [n]} for n in sorted(nodes)]
    required = {"nodeSelectorTerms": [term | {"matchFields": others} for term in terms]}
    return affinity | {"nodeAffinity": {key: required}}


def index_field() -> Manifest:
    """Return the source of a variable that holds the pod's index in its Job."""
    path = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
    return {"fieldRef": {"fieldPath": path}}


def on_disruption(action: str) -> Manifest:
    """Return a failure policy that takes `action` when a pod ends through no fault of the job's.

    Such a pod was drained, preempted, or lost with its node.
    """
    # Kueue sets the second when it preempts, and the third when the pod's node has been fenced.
    kinds = ("DisruptionTarget", "TerminationTarget", "TerminatedByKueue")
    causes = [{"type": kind, "status": "True"} for kind in kinds]
    return {"rules": [{"action": action, "onPodConditions": causes}]}
