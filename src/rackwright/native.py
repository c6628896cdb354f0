"""The environment in which plain `pulumi`, `ansible-playbook` and `kubectl` act on a fleet."""

import os
import sys
from pathlib import Path

from rackwright import assets
from rackwright.plan import ClusterPlan
from rackwright.project import Project
from rackwright.runners.pulumi_project import pulumi_environment
from rackwright.tools.pulumi import expected_engine


def native_environment(project: Project, cluster: ClusterPlan | None) -> dict[str, str]:
    env = pulumi_environment(project) | expected_engine().environment()
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    env["PULUMI_PYTHON_CMD"] = sys.executable
    env["ANSIBLE_CONFIG"] = str(assets.locate("playbooks", "ansible.cfg"))
    if cluster:
        env["KUBECONFIG"] = str(project.kubeconfig_of(cluster))
    return env
