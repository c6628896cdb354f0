"""Reads a spec as an inventory: `ansible-playbook -i fleet.yaml`."""

import re
import shlex
from pathlib import Path
from typing import Any

from ansible.plugins.inventory import BaseInventoryPlugin

from rackwright.document.text import read_text
from rackwright.errors import BadInputError
from rackwright.project import Project
from rackwright.render.inventory import groups, host_variables
from rackwright.runners.ssh import ssh_options

DOCUMENTATION = """
name: fleet
short_description: A Rackwright spec and its lock
description:
  - Lists every node with its desired state in C(rackwright_node).
  - Refuses a lock that is behind the spec.
"""
_IS_SPEC = re.compile(r"""(^|[{,]\s*)["']?clusters["']?\s*:""", re.MULTILINE)


class InventoryModule(BaseInventoryPlugin):  # type: ignore[misc]
    NAME = "fleet"

    def verify_file(self, path: str) -> bool:
        try:
            return bool(_IS_SPEC.search(read_text(Path(path))))
        except BadInputError:
            return False

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        project = Project(Path(path))
        try:
            plan = project.locked_plan()
        except BadInputError as error:
            # Ansible would go on to try the spec as a YAML or INI inventory after an Exception.
            raise SystemExit(str(error)) from None
        project.state()  # bring-up leaves kubeconfigs there
        # Ansible evaluates no template in a value that a plugin sets, so spec text stays text.
        for cluster in plan.clusters.values():
            shared = {
                "ansible_ssh_common_args": shlex.join(ssh_options(project, cluster)),
                "rackwright_kubeconfig": str(project.kubeconfig(cluster.name)),
                "rackwright_control_nodes": len(cluster.control_nodes),
            }
            for node in cluster.nodes:
                inventory.add_host(node.name)
                for key, value in (host_variables(cluster, node) | shared).items():
                    inventory.set_variable(node.name, key, value)
        inventory.add_group("state_maintenance")  # the playbook names it, so it must exist
        for group, names in groups(plan.clusters.values()).items():
            inventory.add_group(group)
            for name in names:
                inventory.add_child(group, name)
