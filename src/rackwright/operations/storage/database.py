"""Lets the central store's PostgreSQL start afresh, for a restore after every disk was lost."""

import json

from rackwright.core.progress import Progress
from rackwright.plan.storage.metadata import POSTGRES
from rackwright.runners.cluster_api import ClusterApi


def forget_lost_database(api: ClusterApi, progress: Progress) -> None:
    """Make Patroni forget a database that every member has lost, so that it makes a new one.

    Patroni would otherwise wait for a member that has the data. Nothing is done while any member
    has a database or has not answered, and the member that makes the new one asks the others again.
    """
    selector = f"cluster-name={POSTGRES}"
    members = api.request("GET", api.path("ConfigMap", POSTGRES))["data"]["members"].split()
    roles = {
        pod["metadata"]["name"]: json.loads(notes.get("status", "{}")).get("role")
        for pod in api.objects("Pod", labelSelector=selector)
        for notes in [pod["metadata"].get("annotations", {})]
    }
    if any(roles.get(name) != "uninitialized" for name in members):
        return
    progress("every member of the database has lost its data, so an empty one is made")
    # A Patroni that outlived its disk would record the old database's id for the new one, and at
    # its next start refuse that as a stranger's.
    api.delete(api.labelled("Pod", selector), timeout=180)
    api.delete(api.path("Endpoints", name) for name in (POSTGRES, f"{POSTGRES}-sync"))
    forgotten = {"metadata": {"annotations": {"initialize": None, "history": None}}}
    api.request("PATCH", api.path("Endpoints", f"{POSTGRES}-config"), forgotten)
