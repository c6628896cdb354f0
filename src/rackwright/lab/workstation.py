"""The operator's side of the lab: the environment in which commands run in its network."""

import os
import shlex
import sys
from pathlib import Path

from rackwright.core.files import write_atomic
from rackwright.lab.control import Lab
from rackwright.lab.images.recipes import SIMULATED, kubernetes_programs
from rackwright.project import Project
from rackwright.runners.native import native_environment
from rackwright.runners.tools.pulumi import expected_engine


def environment(lab: Lab) -> dict[str, str]:
    """Return the variables for a command in the lab.

    This also removes the proxy and Pulumi back-end variables from this process's environment.
    """
    project = Project(lab.layout.spec)
    # Nothing outside is reachable, and the lab's stacks must never land in a real back end.
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("PULUMI_BACKEND", "PULUMI_CONFIG")):
            del os.environ[name]
    env = dict(os.environ) | native_environment(project, None)
    env["KUBECONFIG"] = str(project.kubeconfig(lab.layout.clusters[0]))
    env["ANSIBLE_SSH_CONTROL_PATH_DIR"] = str(lab.folder / "ssh")
    extra = [kubernetes_programs(lambda _: None)]
    if not expected_engine().has_language_host:
        extra.append(language_host(lab.folder / "bin"))
    return env | {"PATH": os.pathsep.join([env["PATH"], *map(str, extra)])}


def language_host(folder: Path) -> Path:
    """Write the stand-in for `pulumi-language-python` into `folder`, and return the folder."""
    command = shlex.join([sys.executable, "-P", str(SIMULATED / "language_host.py")])
    write_atomic(folder / "pulumi-language-python", f'#!/bin/sh\nexec {command} "$@"\n', 0o755)
    return folder
