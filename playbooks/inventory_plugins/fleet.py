"""Reads a spec as an inventory: `ansible-playbook -i fleet.yaml`."""

import gc
import os
import re
import shlex
from pathlib import Path
from typing import Any

from ansible.plugins.inventory import BaseInventoryPlugin

from rackwright.core.errors import BadInputError
from rackwright.document.text import read_text
from rackwright.plan import ClusterPlan
from rackwright.plan.schedulers import scheduler_of
from rackwright.project import Project
from rackwright.render.inventory import (
    boot_host,
    boot_servers,
    groups,
    host_variables,
    subnet_variables,
)
from rackwright.runners.ansible import HOSTS_VARIABLE
from rackwright.runners.ssh import ssh_options

DOCUMENTATION = """
name: fleet
short_description: A Rackwright spec and its lock
description:
  - Lists every node with its desired state in C(rackwright_node).
  - Refuses a lock that is behind the spec.
"""
_IS_SPEC = re.compile(r"""(^|[{,]\s*)["']?clusters["']?\s*:""", re.MULTILINE)
_NAMED_BY_PLAYBOOKS = ("state_maintenance", "role_control_plane", "boot_servers")


class InventoryModule(BaseInventoryPlugin):  # type: ignore[misc]
    NAME = "fleet"

    def verify_file(self, path: str) -> bool:
        """Return whether the file looks like a spec, which it does if it has the key `clusters`."""
        try:
            return bool(_IS_SPEC.search(read_text(Path(path))))
        except BadInputError:
            return False

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        """Add the spec's nodes and groups to the inventory, or exit with the spec's errors."""
        super().parse(inventory, loader, path, cache)
        gc.disable()  # millions of small objects, none of them garbage
        try:
            self._fill(inventory, Project(Path(path)))
        except BadInputError as error:
            # Ansible would go on to try the spec as a YAML or INI inventory after an Exception.
            raise SystemExit(str(error)) from None
        finally:
            gc.freeze()
            gc.enable()

    def _fill(self, inventory: Any, project: Project) -> None:
        plan = project.locked_plan()
        only = os.environ.get(HOSTS_VARIABLE)
        for group in _NAMED_BY_PLAYBOOKS:
            inventory.add_group(group)
        for cluster in plan.clusters.values():
            self._add(
                inventory, project, cluster, set(Path(only).read_text().split()) if only else None
            )
        for group, names in groups(plan.clusters.values()).items():
            inventory.add_group(group)
            for name in names:
                inventory.add_child(group, name)

    def _add(
        self, inventory: Any, project: Project, cluster: ClusterPlan, only: set[str] | None
    ) -> None:
        kubeconfig, subnets = project.kubeconfig(cluster.name), subnet_variables(project, cluster)
        if cluster.control_nodes:
            project.state("clusters", cluster.name).mkdir(0o700, parents=True, exist_ok=True)
        site = cluster.fleet.authority
        shared = {
            "rackwright_authority": {
                "folder": str(project.folder),
                "fleet": cluster.fleet.name,
                "cluster": cluster.name,
                "site": site and site.model_dump(),
            },
            "ansible_user": cluster.spec.access.user,
            "ansible_ssh_common_args": shlex.join(ssh_options(project, cluster)),
            "rackwright_kubeconfig": str(kubeconfig),
            "rackwright_boot_servers": boot_servers(cluster),
            "rackwright_controls": list(cluster.serving_controls),
            "rackwright_drain_tasks": scheduler_of(cluster).drain_tasks,
        }
        hosts = {
            node.name: host_variables(cluster, node) | subnets.get(node.name, {})
            if only is None or node.name in only
            else {"ansible_host": node.ip}
            for node in cluster.nodes
        }
        if cluster.spec.boot:
            name = f"{cluster.name}.boot"
            hosts[name] = boot_host(cluster) if only is None or name in only else {}
            inventory.add_host(name, "boot_servers")
        # Ansible evaluates no template in a value that a plugin sets, so spec text stays text.
        # The host's own setter spares each value a copy with its origin, four fifths of the time.
        for name, variables in hosts.items():
            inventory.add_host(name)
            host = inventory.get_host(name)
            for key, value in (variables | shared).items():
                host.set_variable(key, value)
