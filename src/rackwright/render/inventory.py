"""The Ansible inventory: groups by cluster, pool, rack and purpose, and each node's state."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from rackwright.agent.state.node import NodeState
from rackwright.plan import ClusterPlan, Node
from rackwright.plan.nodes.state import as_data, node_state
from rackwright.plan.schedulers import scheduler_of
from rackwright.project import Project
from rackwright.render.inputs import File, Inputs
from rackwright.render.roles import roles_for


def groups(clusters: Iterable[ClusterPlan]) -> dict[str, list[str]]:
    """Return the nodes of each Ansible group, by a name that Ansible accepts."""
    by_group: dict[str, list[str]] = defaultdict(list)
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
                by_group[name].append(node.name)
    safe: dict[str, list[str]] = defaultdict(list)
    for name, members in by_group.items():
        safe[re.sub(r"\W", "_", name)] += members
    return dict(safe)


def state_variables(state: NodeState) -> dict[str, Any]:
    """Return the host variables that hold a node's desired state and its roles."""
    return {"rackwright_node": as_data(state), "rackwright_roles": roles_for(state)}


def host_variables(cluster: ClusterPlan, node: Node) -> dict[str, Any]:
    """Return a node's host variables: its address and login, its desired state and its roles."""
    login = {"ansible_host": node.ip, "ansible_user": cluster.spec.access.user}
    return login | state_variables(node_state(cluster, node))


def subnet_variables(project: Project, cluster: ClusterPlan) -> dict[str, dict[str, Any]]:
    """Return the host variables that hold OpenSM's files, for each node that runs it."""
    by_node: dict[str, dict[str, Any]] = {}
    for name, fabric in cluster.spec.fabrics.rdma().items():
        if fabric.subnet_managers:
            from rackwright.plan.cabling.files import read_files
            from rackwright.render.opensm import installed_files

            saved = read_files([project.resolve(fabric.discovery)]) if fabric.discovery else []
            files = installed_files(Inputs(cluster, saved), name)
            for node in fabric.subnet_managers:
                by_node.setdefault(node, {"rackwright_opensm": {}})["rackwright_opensm"] |= files
    return by_node


def boot_servers(cluster: ClusterPlan) -> dict[str, str | None]:
    """Map each cluster of the same fleet to its boot server's address."""
    return {name: cluster.sibling(name).boot_server for name in cluster.fleet.clusters}


def boot_host(cluster: ClusterPlan) -> dict[str, Any]:
    """Return the host variables of the cluster's boot server, with all that it serves."""
    from rackwright.render.boot import served

    return {"ansible_host": cluster.boot_server, "rackwright_boot": served(cluster)}


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Tag text that has a brace as `!unsafe`, or Ansible would evaluate `{{ }}` in it."""
        tag = "!unsafe" if "{" in text else "tag:yaml.org,2002:str"
        node: yaml.ScalarNode = self.represent_scalar(tag, text)
        return node


_Dumper.add_representer(str, _Dumper.represent_text)


def files(inputs: Inputs) -> Iterator[File]:
    """Yield a static inventory for a site's playbooks. Rackwright's own use its plugin instead."""
    cluster = inputs.cluster
    hosts = {node.name: host_variables(cluster, node) for node in cluster.nodes}
    children = {
        group: {"hosts": dict.fromkeys(names)} for group, names in groups([cluster]).items()
    }
    shared = {"rackwright_drain_tasks": scheduler_of(cluster).drain_tasks}
    document = {"all": {"vars": shared, "hosts": hosts, "children": children}}
    yield "inventory.yml", yaml.dump(document, Dumper=_Dumper, sort_keys=False)
