"""What kind of Kubernetes an adopted cluster is, and what its owner runs there."""

from typing import Any

from rackwright.plan.cluster import ClusterPlan
from rackwright.plan.lock.model import SiteLock

DISCOVERY = "node-feature-discovery"
"""No component of its own: it comes with the first operator that needs it."""
CATALOGUE_NAMESPACES = {"gpu-operator": "nvidia-gpu-operator"}
"""Where NVIDIA's operator has OpenShift's Prometheus scrape its exporter."""
OPENSHIFT_PROMETHEUS = "openshift-user-workload-monitoring"
TENANT_SCC, PRIVILEGED_SCC = "rackwright-tenant", "rackwright-privileged-tenant"
_OPENSHIFT_OWNS = ("monitoring", "amd-gpu-operator")
"""AMD's operator needs a MachineConfig there, which reboots the nodes."""
_CLOUDS = ("gke", "eks", "aks")


def site_of(cluster: ClusterPlan) -> SiteLock:
    """Return what was found in the cluster, which is nothing until it has been surveyed."""
    return (cluster.lock.site if cluster.spec.adopt else None) or SiteLock()


def distribution(cluster: ClusterPlan) -> str:
    """Return the kind of Kubernetes: the one that the spec states, or the one that was found."""
    adopt = cluster.spec.adopt
    return (adopt and adopt.distribution) or site_of(cluster).distribution


def is_openshift(cluster: ClusterPlan) -> bool:
    """Return whether the spec or the survey says that the cluster is OpenShift."""
    return distribution(cluster) == "openshift"


def owner_runs(cluster: ClusterPlan, component: str) -> bool:
    """Return whether the survey found the site's own installation, or OpenShift provides one."""
    provided = is_openshift(cluster) and component in _OPENSHIFT_OWNS
    return provided or component in site_of(cluster).components


def has_site_driver(cluster: ClusterPlan) -> bool:
    """Return whether NVIDIA's driver comes with the nodes, as it does in the clouds' images."""
    adopt = cluster.spec.adopt
    if adopt and adopt.nvidia_driver:
        return adopt.nvidia_driver == "site"
    return distribution(cluster) in _CLOUDS and not site_of(cluster).operator_driver


def has_site_toolkit(cluster: ClusterPlan) -> bool:
    """Return whether NVIDIA's container runtime comes with the nodes.

    Google's installer brings the driver alone. Other images have NVIDIA's runtime too.
    """
    return has_site_driver(cluster) and distribution(cluster) != "gke"


def pool_selectors(cluster: ClusterPlan) -> dict[str, dict[str, Any]]:
    """Return what tells each pool's nodes, as `conformance.node_pools` takes it."""
    return {
        name: {"selector": dict(pool.selector), "has_gpus": bool(cluster.server(name).gpus)}
        for name, pool in cluster.spec.pools.items()
    }
