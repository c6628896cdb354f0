"""The Ansible inventory: groups by cluster, pool, rack and purpose, and each node's state."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from rackwright.plan import ClusterPlan, Node
from rackwright.plan.node_state import as_data, node_state
from rackwright.render.folder import File, Inputs


def groups(clusters: Iterable[ClusterPlan]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for cluster in clusters:
        for node in cluster.nodes:
            rack = node.rack.removeprefix(f"{cluster.name}-")
            names = [
                f"cluster_{cluster.name}",
                f"pool_{cluster.name}_{node.pool}",
                f"rack_{cluster.name}_{rack}",
                f"role_{node.role}",
                f"state_{node.state}",
            ]
            for name in names:
                found[re.sub(r"\W", "_", name)].append(node.name)
    return dict(found)


def host_variables(cluster: ClusterPlan, node: Node) -> dict[str, Any]:
    return {
        "ansible_host": node.ip,
        "ansible_user": cluster.spec.access.user,
        "rackwright_node": as_data(node_state(cluster, node)),
    }


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Ansible evaluates `{{ }}` in an inventory file unless the value is marked."""
        tag = "!unsafe" if "{" in text else "tag:yaml.org,2002:str"
        node: yaml.ScalarNode = self.represent_scalar(tag, text)
        return node


_Dumper.add_representer(str, _Dumper.represent_text)


def files(inputs: Inputs) -> Iterator[File]:
    """A snapshot for a site's own playbooks. Rackwright's read the spec through its plugin."""
    cluster = inputs.cluster
    hosts = {node.name: host_variables(cluster, node) for node in cluster.nodes}
    children = {
        group: {"hosts": dict.fromkeys(names)} for group, names in groups([cluster]).items()
    }
    document = {"all": {"hosts": hosts, "children": children}}
    yield "inventory.yml", yaml.dump(document, Dumper=_Dumper, sort_keys=False)
