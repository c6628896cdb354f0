"""Compares an adopted cluster with its plan, before anything in it changes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import yaml

from rackwright.agent.node_pools import allocatable, pool_of
from rackwright.core.errors import StepFailedError
from rackwright.operations.adoption.reader import Reader
from rackwright.operations.adoption.survey import Survey, is_ours
from rackwright.plan import ClusterPlan
from rackwright.plan.lock.model import SiteLock
from rackwright.plan.nodes.pod_rdma import rdma_resources
from rackwright.plan.platform import components
from rackwright.plan.platform.adoption import distribution, is_openshift, pool_selectors, site_of
from rackwright.plan.platform.components import SYSTEM_NAMESPACE
from rackwright.project import Project
from rackwright.render.workloads.inference import LOAD_METRIC

_VERSIONS = {"kueue": "v1beta2", "jobset": "v1alpha2"}
_RDMA = re.compile(r"rdma/.+|vpc\.amazonaws\.com/efa|networking\.gke\.io\.networks/[^.]*rdma[^.]*")


@dataclass(frozen=True)
class Review:
    cluster: str
    site: SiteLock
    errors: tuple[str, ...]
    warnings: tuple[str, ...]


def review_sites(project: Project, names: Iterable[str]) -> list[Review]:
    """Survey these adopted clusters. The project's plans then leave alone what their sites run."""
    plan = project.plan()
    surveys = {n: Survey(Reader(project, plan.clusters[n]), plan.clusters[n]) for n in names}
    project.sites |= {name: survey.site() for name, survey in surveys.items()}
    plan = project.plan()
    return [
        Review(
            name,
            project.sites[name],
            (*_clashes(plan.clusters[name], survey), *_absent(plan.clusters[name], survey)),
            (*_pools(plan.clusters[name], survey), *_monitoring(plan.clusters[name], survey)),
        )
        for name, survey in surveys.items()
    ]


def require_no_errors(reviews: Iterable[Review]) -> None:
    """Raise `StepFailedError` with every error that the reviews have found, if there is one."""
    if lines := [f"  {review.cluster}: {error}" for review in reviews for error in review.errors]:
        raise StepFailedError("\n".join(["The spec does not fit what is in the cluster:", *lines]))


def _clashes(cluster: ClusterPlan, survey: Survey) -> Iterator[str]:
    surveyed, stated = site_of(cluster).distribution, distribution(cluster)
    if surveyed != stated and "kubernetes" not in (surveyed, stated):
        yield f"it is {surveyed}, but 'adopt.distribution' says {stated}"
    installed = [n for n in components.COMPONENTS if components.installs(cluster, n)]
    for name in (name for name in installed if components.COMPONENTS[name].runs_pods):
        key, home = f"platform.components.{name}", components.namespace_of(cluster, name)
        if name in survey.theirs:
            yield f"the site runs {name}, and a second would clash with it; set '{key}' to site"
        elif name == "kueue" and name in site_of(cluster).crds:  # its chart cannot leave them out
            yield f"Kueue's CRDs are the site's; set '{key}' to site, or have them removed"
        elif (
            home != "kube-system" and (taken := survey.namespaces.get(home)) and not is_ours(taken)
        ):
            yield f"the namespace {home} is the site's; name another in '{key}.namespace'"


def _absent(cluster: ClusterPlan, survey: Survey) -> Iterator[str]:
    """Yield what the stack or a job would need of the site, and not find."""
    for name, version in _VERSIONS.items():
        if components.state(cluster, name) == "site":
            versions = survey.crds[name]["spec"]["versions"] if name in survey.crds else ()
            if not any(entry["name"] == version and entry["served"] for entry in versions):
                key = f"platform.components.{name}"
                yield f"the site has no {name} with the API {version}; ask for one, or set '{key}'"
    yield from _absent_rdma(cluster, survey)


def _absent_rdma(cluster: ClusterPlan, survey: Survey) -> Iterator[str]:
    pools = {
        p: settings for p in cluster.spec.pools if (settings := components.adopted_rdma(cluster, p))
    }
    attachments = [(pool, name) for pool, rdma in pools.items() for name in rdma.networks]
    of_gke = [(pool, name) for pool, rdma in pools.items() for name in rdma.gke_networks]
    for key, wanted, api, plural in (
        ("networks", attachments, "k8s.cni.cncf.io/v1", "network-attachment-definitions"),
        ("gke_networks", of_gke, "networking.gke.io/v1", "networks"),
    ):
        if wanted:
            listed = (item["metadata"] for item in survey.reader.items(api, plural))
            names = {"/".join(filter(None, (m.get("namespace"), m["name"]))) for m in listed}
            for pool, name in (pair for pair in wanted if pair[1] not in names):
                yield f"'pools.{pool}.rdma.{key}' names {name}, which does not exist"
    if components.state(cluster, "network-operator") == "site":
        for pool in components.plugin_pools(cluster):
            fix = f"name its resource in 'pools.{pool}.rdma.resources'"
            yield f"the site runs network-operator, so the RDMA plugin is the site's too; {fix}"


def _pools(cluster: ClusterPlan, survey: Survey) -> Iterator[str]:
    """Yield warnings about the pools' nodes.

    A pool may be scaled to nothing, or a plugin be starting, so these do not stop an update.
    """
    selectors = pool_selectors(cluster)
    for pool in (pool for pool in selectors if selectors[pool]["has_gpus"]):
        nodes = [node for node in survey.nodes if pool_of(node, selectors) == pool]
        offered = {n for node in nodes for n in node["status"].get("allocatable", ())}
        offered = {name for name in offered if any(_offers(node, name) for node in nodes)}
        rdma_offered = ", ".join(sorted(filter(_RDMA.fullmatch, offered)))
        if not (rdma := components.adopted_rdma(cluster, pool)):
            if rdma_offered:
                yield f"pool {pool} offers {rdma_offered}, which jobs get once its 'rdma' names it"
            continue
        for name, count in () if rdma.needs_plugin else rdma_resources(cluster, pool).items():
            if nodes and all(allocatable(node, name) < count for node in nodes):
                others = f"; they have {rdma_offered}" if rdma_offered else ""
                yield f"no node of pool {pool} offers {count} of {name}, so jobs will wait{others}"


def _offers(node: dict[str, dict[str, dict[str, str]]], name: str) -> bool:
    return node["status"].get("allocatable", {}).get(name, "0") != "0"


def _monitoring(cluster: ClusterPlan, survey: Survey) -> Iterator[str]:
    """Yield warnings about what the site's monitoring lacks, whose settings are the site's."""
    if "autoscaler" in survey.theirs and components.has(cluster, "autoscaler"):
        yield f"inference scales only if the site's metrics adapter serves {LOAD_METRIC}"
    if not (is_openshift(cluster) and components.state(cluster, "monitoring") == "site"):
        return

    def setting(namespace: str, name: str, key: str) -> object:
        data = (survey.reader.config_map(namespace, name) or {}).get("data", {})
        try:
            config = yaml.safe_load(data.get("config.yaml", ""))
        except yaml.YAMLError:
            return None
        return config.get(key) if isinstance(config, dict) else None

    name, key = "cluster-monitoring-config", "enableUserWorkload"
    if setting("openshift-monitoring", name, key) is not True:
        yield f"nothing of Rackwright's is monitored until the ConfigMap {name} sets {key}: true"
    name, key = "user-workload-monitoring-config", "namespacesWithoutLabelEnforcement"
    listed = setting(components.prometheus_namespace(cluster), name, key)
    if not (isinstance(listed, list) and SYSTEM_NAMESPACE in listed):
        yield f"no alert fires until the ConfigMap {name} lists {SYSTEM_NAMESPACE} in {key}"
