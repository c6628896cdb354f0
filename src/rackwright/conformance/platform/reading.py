"""One reading of a cluster. It lists workloads by namespace or label, and nodes as rows alone."""

import base64
import gzip
import json
import re
from dataclasses import dataclass
from functools import cached_property

import yaml

from rackwright.agent.kube import Item
from rackwright.core import labels
from rackwright.plan import ClusterPlan
from rackwright.plan.platform.components import pool_selector
from rackwright.runners.cluster_api import ClusterApi, node_states

OURS = "app.kubernetes.io/managed-by=rackwright"
WORKLOADS = {"Deployment": "deployments", "StatefulSet": "statefulsets", "DaemonSet": "daemonsets"}
_WITHOUT_STATUS = {"CustomResourceDefinition", "ConfigMap", "Secret", "ClusterRole"}


@dataclass(frozen=True)
class Release:
    status: str
    description: str
    objects: tuple[tuple[str, str, str], ...]
    """The kind, namespace and name of each."""


class Reading:
    def __init__(self, api: ClusterApi, cluster: ClusterPlan, releases: dict[str, Release]) -> None:
        """`releases` is a cache for one reading after another."""
        self.api, self.cluster, self._releases = api, cluster, releases
        self._workloads: dict[str, list[Item]] = {}

    @cached_property
    def down(self) -> dict[str, str]:
        """Map each node that runs nothing to the reason, in words that follow 'which'."""
        states = node_states(self.api)
        absent = {n.name: "has not joined" for n in self.cluster.nodes if n.name not in states}
        return absent | {name: f"is {state}" for name, state in states.items() if state != "Ready"}

    @cached_property
    def out_of_service(self) -> dict[str, str]:
        """Map each node that is down, fenced or in maintenance to the reason."""
        resting = [node.name for node in self.cluster.nodes if node.state == "maintenance"]
        fenced = dict.fromkeys(node_states(self.api, labels.FENCED), "is fenced")
        return fenced | self.down | dict.fromkeys(resting, "is in maintenance")

    @cached_property
    def ours(self) -> list[Item]:
        """The workloads that the stacks declare themselves, other than the tenants'."""
        return self.without_tenants(self._list("", labelSelector=f"{OURS},!{labels.KIND}"))

    def without_tenants(self, items: list[Item]) -> list[Item]:
        """Return the items that are outside the tenants' namespaces.

        A tenant can give its own objects any label, and they are not the platform's.
        """
        tenants = self.cluster.spec.tenants
        return [item for item in items if item["metadata"]["namespace"] not in tenants]

    @cached_property
    def has_nvidia_node(self) -> bool:
        """Whether a pool with NVIDIA's GPUs has a Ready node."""
        cluster = self.cluster
        selectors = (
            ",".join(f"{k}={v}" for k, v in pool_selector(cluster, pool).items())
            for pool in cluster.spec.pools
            if (accelerator := cluster.accelerator(pool)) and accelerator.vendor == "nvidia"
        )
        return any("Ready" in node_states(self.api, selector).values() for selector in selectors)

    def workloads_in(self, namespace: str) -> list[Item]:
        """Return a namespace's Deployments, StatefulSets and DaemonSets, which are listed once."""
        if namespace not in self._workloads:
            self._workloads[namespace] = self._list(f"/namespaces/{namespace}")
        return self._workloads[namespace]

    def _list(self, where: str, **query: str) -> list[Item]:
        return [
            item | {"kind": kind}
            for kind, plural in WORKLOADS.items()
            for item in self.api.items(f"/apis/apps/v1{where}/{plural}", **query)
            if "deletionTimestamp" not in item["metadata"]
        ]

    def release(self, namespace: str, name: str) -> Release | None:
        """Return Helm's record of the latest revision."""
        secrets = f"/api/v1/namespaces/{namespace}/secrets"
        rows = self.api.rows(secrets, labelSelector=f"owner=helm,name={name}")
        revisions = {int(row["Name"].rpartition(".v")[2]): row["Name"] for row in rows}
        if not revisions:
            return None
        path = f"{secrets}/{revisions[max(revisions)]}"
        if path not in self._releases or self._releases[path].status != "deployed":
            self._releases[path] = _decode(self.api.request("GET", path), namespace)
        return self._releases[path]


def _decode(secret: Item, namespace: str) -> Release:
    packed = base64.b64decode(base64.b64decode(secret["data"]["release"]))
    try:
        record = json.loads(gzip.decompress(packed))
        documents = re.split(r"^---.*$", record.get("manifest", ""), flags=re.MULTILINE)
        objects = [yaml.load(text, yaml.CBaseLoader) for text in documents if _may_run(text)]
    except (OSError, EOFError, yaml.YAMLError):  # the error could quote a secret
        raise ValueError("Helm's record cannot be read") from None
    named = tuple(
        (item["kind"], item["metadata"].get("namespace") or namespace, item["metadata"]["name"])
        for item in objects
        if item and "name" in item.get("metadata", ())
    )
    return Release(record["info"]["status"], record["info"].get("description", ""), named)


def _may_run(text: str) -> bool:
    """Return whether a manifest's text is worth parsing.

    Parsing a chart's CRDs and dashboards would take seconds.
    """
    top = re.search(r"^kind: *[\"']?(\w+)", text, re.MULTILINE)
    return not (top and top[1] in _WITHOUT_STATUS)
