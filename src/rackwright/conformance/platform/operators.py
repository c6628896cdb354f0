"""What each operator says of its own custom resource, and whether that means that it works."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from rackwright.agent.kube import Item, condition
from rackwright.conformance.platform.reasons import reason_of

Health = Literal["ready", "degraded", "waiting", "idle", "failed", "unknown"]
"""`waiting`: some operand is not ready, as one dead node can cause. `idle`: there is no GPU."""
Opinion = tuple[Health, str]
_NO_STATUS: Opinion = ("unknown", "no status from its operator")
_CEPH_CANNOT_SERVE = {"PG_AVAILABILITY", "POOL_FULL", "TOO_FEW_OSDS"}
"""Ceph only warns of these, though some reads and writes then hang."""


def _nvidia(item: Item) -> Opinion:
    state, error = item["status"].get("state"), condition(item, "Error")
    if state == "ready":
        # It is also ready while it has found no node to work on.
        ready = condition(item, "Ready")
        is_idle = ready.get("reason") in ("NoGPUNodes", "NFDLabelsMissing")
        return ("idle", reason_of(ready)) if is_idle else ("ready", "")
    waits = error.get("reason") in ("OperandNotReady", "DriverNotReady")
    return (
        ("waiting" if waits else "failed", _joined(state, reason_of(error)))
        if state
        else _NO_STATUS
    )


def _nics(item: Item) -> Opinion:
    status = item["status"]
    behind = [
        _joined(f"{operand['name']} is {operand['state']}", operand.get("message"))
        for operand in status.get("appliedStates", ())
        if operand["state"] in ("notReady", "error")
    ]
    text = _joined(status.get("state"), status.get("reason"), ", ".join(behind))
    states: dict[str, Health] = {"ready": "ready", "notReady": "waiting"}
    return (states.get(status["state"], "failed"), text) if "state" in status else _NO_STATUS


def _phase(item: Item) -> Opinion:
    status = item["status"]
    phases: dict[str, Health] = {"Progressing": "waiting", "Installing": "waiting"}
    phases |= dict.fromkeys(("Ready", "Connected", "Succeeded"), "ready")
    text = _joined(status.get("phase"), status.get("message"), status.get("readyStr"))
    return (phases.get(status["phase"], "failed"), text) if status.get("phase") else _NO_STATUS


def _ceph(item: Item) -> Opinion:
    """Judge a CephCluster.

    Rook's phase tells whether it has made the daemons. Ceph's health tells whether they work.
    """
    (phase, text), ceph = _phase(item), item["status"].get("ceph", {})
    health, details = ceph.get("health"), ceph.get("details", {})
    report = _joined(health, "; ".join(f"{k}: {v['message']}" for k, v in details.items()))
    if phase in ("failed", "unknown"):
        return phase, text
    if health not in ("HEALTH_OK", "HEALTH_WARN") or _CEPH_CANNOT_SERVE & details.keys():
        return ("failed", report) if health else ("unknown", f"{text}; no word of Ceph's health")
    if phase == "waiting":
        return phase, f"{text}; {report}"
    return "ready" if health == "HEALTH_OK" else "degraded", report


def _condition(kind: str) -> Callable[[Item], Opinion]:
    def judge(item: Item) -> Opinion:
        wanted, error = condition(item, kind), condition(item, "Error")
        if wanted.get("status") == "True":
            return "ready", ""
        if wanted.get("status") != "False" and not error:
            return ("unknown", reason_of(wanted)) if reason_of(wanted) else _NO_STATUS
        return (
            "failed",
            f"not {kind}: {reason_of(error if error.get('status') == 'True' else wanted)}",
        )

    return judge


def _prometheus(item: Item) -> Opinion:
    reconciled, available = _condition("Reconciled")(item), condition(item, "Available")
    if reconciled[0] == "ready" and available.get("status") in ("False", "Degraded"):
        return "waiting", f"not Available: {available.get('reason', '')}"
    return _condition("Available")(item) if reconciled[0] == "ready" else reconciled


def _joined(*parts: str | None) -> str:
    return ": ".join(filter(None, parts))


@dataclass(frozen=True)
class Kind:
    api: str
    plural: str
    judge: Callable[[Item], Opinion] | None
    """None for one that has no status, and is judged by the workloads that it owns."""
    is_namespaced: bool = True
    follows_generation: bool = True
    """Whether its operator renews `observedGeneration` in a status that has not changed."""

    def path(self, namespace: str | None = None) -> str:
        """Return the API path of the kind's objects, in one namespace or in all."""
        where = f"/namespaces/{namespace}" if namespace and self.is_namespaced else ""
        return f"/apis/{self.api}{where}/{self.plural}"

    def opinion(self, item: Item) -> Opinion:
        """Return the health that an object's operator reports, with the operator's words."""
        if self.judge is None:
            return "ready", ""
        if not item.get("status"):
            return _NO_STATUS
        status, generation = item["status"], item["metadata"]["generation"]
        health, text = self.judge(item)
        seen = [part.get("observedGeneration") for part in (status, *status.get("conditions", ()))]
        is_old = max(filter(None, seen), default=generation) < generation
        if health == "ready" and is_old and self.follows_generation:
            return "unknown", "a status from before its last change"
        return health, text


_KUEUE, _CEPH = "kueue.x-k8s.io/v1beta2", "ceph.rook.io/v1"
_MONITORING = "monitoring.coreos.com/v1"
SUBSCRIPTION = Kind("operators.coreos.com/v1alpha1", "subscriptions", None)
KINDS = {
    "ClusterServiceVersion": Kind(SUBSCRIPTION.api, "clusterserviceversions", _phase),
    "ClusterPolicy": Kind("nvidia.com/v1", "clusterpolicies", _nvidia, False),
    "NVIDIADriver": Kind("nvidia.com/v1alpha1", "nvidiadrivers", _nvidia, False),
    "NicClusterPolicy": Kind("mellanox.com/v1alpha1", "nicclusterpolicies", _nics, False),
    "DeviceConfig": Kind("amd.com/v1alpha1", "deviceconfigs", _condition("Ready")),
    "Prometheus": Kind(_MONITORING, "prometheuses", _prometheus),
    "Alertmanager": Kind(_MONITORING, "alertmanagers", _prometheus),
    "CephCluster": Kind(_CEPH, "cephclusters", _ceph),
    "CephBlockPool": Kind(_CEPH, "cephblockpools", _phase),
    "CephFilesystem": Kind(_CEPH, "cephfilesystems", _phase),
    "CephObjectStore": Kind(_CEPH, "cephobjectstores", _phase),
    "Driver": Kind("csi.ceph.io/v1", "drivers", None),
    "CSIScaleOperator": Kind("csi.ibm.com/v1", "csiscaleoperators", _condition("Success")),
    "CacheGroup": Kind("juicefs.io/v1", "cachegroups", _phase),
    "ClusterQueue": Kind(_KUEUE, "clusterqueues", _condition("Active"), False),
    "LocalQueue": Kind(_KUEUE, "localqueues", _condition("Active")),
    "MultiKueueCluster": Kind(
        _KUEUE, "multikueueclusters", _condition("Active"), False, follows_generation=False
    ),
}
