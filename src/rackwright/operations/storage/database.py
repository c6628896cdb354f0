"""Lets the central store's PostgreSQL start afresh, for a restore after every disk was lost."""

import json

from rackwright.core.progress import Progress
from rackwright.plan.storage.metadata import POSTGRES
from rackwright.runners.kubectl import Kubectl


def forget_lost_database(kubectl: Kubectl, progress: Progress) -> None:
    """Patroni remembers the database, and so waits for a member that has it. Nothing is done while
    any member has one or has not answered, and the member that makes a new one asks them again."""
    selector = f"--selector=cluster-name={POSTGRES}"
    members = kubectl.run("get", "configmap", POSTGRES, "-ojsonpath={.data.members}").split()
    roles = {
        pod["metadata"]["name"]: json.loads(notes.get("status", "{}")).get("role")
        for pod in kubectl.items("pods", selector)
        for notes in [pod["metadata"].get("annotations", {})]
    }
    if any(roles.get(name) != "uninitialized" for name in members):
        return
    progress("every member of the database has lost its data, so an empty one is made")
    # A Patroni that outlived its disk would record the old database's id for the new one, and at
    # its next start refuse that as a stranger's.
    kubectl.run("delete", "pods", selector, "--timeout=180s")
    kubectl.run("delete", "endpoints", POSTGRES, f"{POSTGRES}-sync", "--ignore-not-found")
    kubectl.run("annotate", "endpoints", f"{POSTGRES}-config", "initialize-", "history-")
