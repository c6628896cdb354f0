"""What this machine, and a project, lack. It installs nothing and reaches no node."""

import importlib.util
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rackwright.core.errors import BadInputError
from rackwright.plan import ClusterPlan
from rackwright.plan.platform.credentials import (
    central_variables,
    secret_variables,
    stack_variables,
)
from rackwright.project import Project
from rackwright.runners.tools.cache import cache_root
from rackwright.runners.tools.pulumi import expected_engine


@dataclass(frozen=True)
class Item:
    subject: str
    status: Literal["ok", "note", "missing"]
    """`note` marks something that is optional, or that is installed when first needed."""
    detail: str


def _item(subject: str, present: object, fix: str, *, needed: bool = True) -> Item:
    if present:
        return Item(subject, "ok", "" if present is True else str(present))
    return Item(subject, "missing" if needed else "note", fix)


def of_machine() -> Iterator[Item]:
    """Yield the state of each program that Rackwright runs, and of its cache folder."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    yield _item("ssh", shutil.which("ssh"), "install your system's OpenSSH client (openssh-client)")
    yield _item(
        "ansible-playbook", shutil.which("ansible-playbook", path=path), "pip install ansible-core"
    )
    engine = expected_engine()
    later = f"it is installed into {cache_root()} when first needed; offline, put it on PATH"
    yield _item("pulumi", shutil.which("pulumi", path=engine.path), later, needed=False)
    if shutil.which("pulumi", path=engine.path) and not engine.has_language_host:
        fix = "'rackwright up' does without; for plain 'pulumi up', install Pulumi's own release"
        yield Item("Pulumi's Python host", "note", fix)
    yield _item("kubectl", shutil.which("kubectl"), later, needed=False)
    yield _item("helm", shutil.which("helm"), later, needed=False)
    faster = "for --mitogen: pip install mitogen"
    yield _item("mitogen", bool(importlib.util.find_spec("mitogen")), faster, needed=False)
    nearest = next(folder for folder in (cache_root(), *cache_root().parents) if folder.exists())
    yield _item(
        "cache",
        os.access(nearest, os.W_OK) and cache_root(),
        "set RACKWRIGHT_CACHE to a folder you can write",
    )


def of_project(project: Project) -> Iterator[Item]:
    """Yield the state of the spec, its lock, and the files and variables that it names."""
    try:
        plan = project.plan()
    except BadInputError as error:
        yield Item("spec", "missing", " ".join(str(error.problems[0]).split()))
        return
    yield Item("spec", "ok", str(project.spec_path))
    yield _item("lock", plan.is_locked, f"run: rackwright lock {project.spec_path}", needed=False)
    if recovery := plan.spec.fleet.recovery:
        fix = f"before 'up', run: rackwright recovery key {project.spec_path}"
        exists = project.resolve(recovery.recipients).exists()
        yield _item(recovery.recipients, exists, fix, needed=False)
    items = (item for cluster in plan.clusters.values() for item in _of_cluster(project, cluster))
    yield from dict.fromkeys(items)


def _of_cluster(project: Project, cluster: ClusterPlan) -> Iterator[Item]:
    access, adopt = cluster.spec.access, cluster.spec.adopt
    files = {
        "ssh_key": access.ssh_key,
        "known_hosts": access.known_hosts,
        "kubeconfig": adopt and adopt.kubeconfig,
    }
    for key, name in files.items():
        if not isinstance(name, str):
            continue
        path = project.resolve(name)
        if key == "ssh_key" and path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o77:
            yield Item(name, "missing", "ssh refuses a key that others can read: chmod 600 it")
        else:
            yield _item(name, path.exists(), f"create it, or correct '{key}'")
    names = secret_variables(cluster) | stack_variables(cluster) | central_variables(cluster)
    for name in sorted(names | ({access.bmc.password_env} if access.bmc else set())):
        yield _item(
            f"${name}", bool(os.environ.get(name)), "export it; the spec names it as a secret"
        )
