"""What differs in an adopted cluster: its distribution's rules, and what its owner runs already."""

from typing import Any

from rackwright.plan import ClusterPlan
from rackwright.plan.overrides import merged
from rackwright.plan.platform.adoption import (
    DISCOVERY,
    distribution,
    has_site_driver,
    is_openshift,
    owner_runs,
    site_of,
)
from rackwright.plan.platform.components import installs, namespace_of

Manifest = dict[str, Any]

_OFF = {"enabled": False}
_GKE_DRIVER = "/home/kubernetes/bin/nvidia"
_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_RBAC = "rbac.authorization.k8s.io"
_MONITORS = ("PrometheusRule", "ServiceMonitor", "PodMonitor")
_LEAVE_CRDS: dict[str, Manifest] = {
    "monitoring": {"crds": {"upgradeJob": _OFF}},
    "gpu-operator": {"operator": {"upgradeCRD": False}},
    "amd-gpu-operator": {"upgradeCRD": False},
    "network-operator": {"upgradeCRDs": False},
    "cert-manager": {"crds": _OFF},
    "rook": {"crds": _OFF},
}
"""Helm itself passes over a CRD that exists. These charts would replace it, or fail on it."""
_WITHOUT_DISCOVERY: dict[str, Manifest] = {
    "gpu-operator": {"nfd": _OFF},
    "amd-gpu-operator": {"node-feature-discovery": _OFF},
    "network-operator": {"nfd": _OFF},
}
_SCCS = {"privileged": ("anyuid", "privileged"), "baseline": ("anyuid", "nonroot-v2")}
"""By Pod Security level. `anyuid` has priority, so a plain pod keeps its image's user."""


def site_values(plan: ClusterPlan, component: str) -> Manifest:
    """Return what goes over a component's values, or over its pods' spec."""
    if not plan.spec.adopt:
        return {}
    values: Manifest = {}
    for part in (_crds, _discovery, _driver, _prometheus, _selinux):
        values = merged(values, part(plan, component))
    return values


def _crds(plan: ClusterPlan, component: str) -> Manifest:
    # Until the cluster has been surveyed, Prometheus's are more likely the site's than not.
    is_unknown = plan.lock.site is None and component == "monitoring"
    return _LEAVE_CRDS.get(component, {}) if is_unknown or component in site_of(plan).crds else {}


def _discovery(plan: ClusterPlan, component: str) -> Manifest:
    """Return the values that leave the cluster with one Node Feature Discovery."""
    if owner_runs(plan, DISCOVERY):
        return _WITHOUT_DISCOVERY.get(component, {})
    if plan.lock.site is None:
        return {}
    # A GPU operator that is `site` may be a bare device plugin, which brings none.
    if component == "amd-gpu-operator":
        return {"node-feature-discovery": {"enabled": not installs(plan, "gpu-operator")}}
    if component == "network-operator":
        bringers = ("gpu-operator", "amd-gpu-operator")
        return {"nfd": {"enabled": not any(installs(plan, name) for name in bringers)}}
    return {}


def _driver(plan: ClusterPlan, component: str) -> Manifest:
    """Return the GPU operator's values that NVIDIA's guide for the cluster's cloud asks for."""
    if component != "gpu-operator":
        return {}
    kind = distribution(plan)
    # From GKE 1.33, the toolkit breaks containerd unless it reads the configuration's file.
    source = {"env": [{"name": "RUNTIME_CONFIG_SOURCE", "value": "file"}]}
    if not has_site_driver(plan):
        return {"toolkit": source} if kind == "gke" else {}
    if kind == "gke":
        return {
            "driver": _OFF,
            "hostPaths": {"driverInstallDir": _GKE_DRIVER},
            "toolkit": source | {"installDir": _GKE_DRIVER},
        }
    runtime = {"operator": {"runtimeClass": "nvidia-container-runtime"}} if kind == "aks" else {}
    return dict.fromkeys(("driver", "toolkit", "cdi"), _OFF) | runtime


def _prometheus(plan: ClusterPlan, component: str) -> Manifest:
    if installs(plan, "monitoring") or not owner_runs(plan, "monitoring"):
        return {}
    if not is_openshift(plan):  # the operator gives every Prometheus this Service
        url = f"http://prometheus-operated.{namespace_of(plan, 'monitoring')}.svc"
        return {"prometheus": {"url": url}} if component == "autoscaler" else {}
    if component == "kueue":  # its ServiceMonitor reads a token file, which OpenShift refuses
        return {"enablePrometheus": False}
    login = {"token": f"{_ACCOUNT}/token", "ca": f"{_ACCOUNT}/service-ca.crt"}
    querier = {
        "prometheus": {"url": "https://thanos-querier.openshift-monitoring.svc", "port": 9091},
        "extraArguments": [f"--prometheus-{key}-file={path}" for key, path in login.items()],
    }
    return querier if component == "autoscaler" else {}


def _selinux(plan: ClusterPlan, component: str) -> Manifest:
    """Return the SELinux type without which an unprivileged pod cannot read the host's files."""
    reads_host = is_openshift(plan) and component == "log-shipper"
    return {"securityContext": {"seLinuxOptions": {"type": "spc_t"}}} if reads_host else {}


def site_labels(plan: ClusterPlan, kind: str) -> dict[str, str]:
    """Return the labels without which the site's Prometheus would pass over such an object."""
    return site_of(plan).monitor_labels if kind in _MONITORS else {}


def scc_binding(namespace: str, role: str) -> Manifest:
    """Return what lets every service account of a namespace use the SCC of this ClusterRole."""
    accounts = {"apiGroup": _RBAC, "kind": "Group", "name": f"system:serviceaccounts:{namespace}"}
    return {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "RoleBinding",
        "metadata": {"name": f"rackwright-scc-{role.rpartition(':')[2]}", "namespace": namespace},
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [accounts],
    }


def admission_objects(plan: ClusterPlan, namespace: str, security: str) -> list[Manifest]:
    """Return what a namespace of the platform's needs before its pods are admitted."""
    if is_openshift(plan):
        return [scc_binding(namespace, f"system:openshift:scc:{scc}") for scc in _SCCS[security]]
    # Outside kube-system, GKE admits a critical pod only under a quota that names its class.
    critical = ["system-node-critical", "system-cluster-critical"]
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": critical}
    quota = {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {
            "name": "rackwright-critical-pods",
            "namespace": namespace,
            # A pod that comes before the quota has been counted is tried again by its controller.
            "annotations": {"pulumi.com/skipAwait": "true"},
        },
        "spec": {"hard": {"pods": "1G"}, "scopeSelector": {"matchExpressions": [scope]}},
    }
    return [quota] if plan.spec.adopt else []
