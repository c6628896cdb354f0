"""The environment in which plain `pulumi`, `ansible-playbook` and `kubectl` act on a fleet."""

import os
import sys
from pathlib import Path

from rackwright.core import assets
from rackwright.plan import ClusterPlan
from rackwright.project import Project
from rackwright.runners.pulumi_project import pulumi_environment
from rackwright.runners.tools.pulumi import expected_engine

HOME = ".rackwright/home"


def link_home(project: Project) -> None:
    """Make the link through which a project's own files reach the installed roles and playbooks."""
    link = project.state("home")
    if link.resolve() != assets.root():
        link.unlink(missing_ok=True)
        link.symlink_to(assets.root())


def native_environment(project: Project, cluster: ClusterPlan | None) -> dict[str, str]:
    """Return the variables for the native tools, with `KUBECONFIG` if a cluster is given."""
    env = pulumi_environment(project) | expected_engine().environment()
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    env["PULUMI_PYTHON_CMD"] = sys.executable
    config = project.folder / "ansible.cfg"
    if is_ours := config.exists() and HOME.encode() in config.read_bytes():
        link_home(project)
    env["ANSIBLE_CONFIG"] = str(config if is_ours else assets.locate("playbooks", "ansible.cfg"))
    if cluster:
        env["KUBECONFIG"] = str(project.kubeconfig_of(cluster))
    return env
