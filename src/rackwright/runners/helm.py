"""Clears the Helm records of an interrupted update, which would stop every later update."""

from collections.abc import Iterable
from typing import Any

from rackwright.agent.kube import ApiError
from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.project import Project
from rackwright.runners.cluster_api import connect

_RELEASE = "kubernetes:helm.sh/v3:Release"
_UNFINISHED = "status in (pending-install, pending-upgrade, pending-rollback)"


def forget_unfinished(project: Project, cluster: ClusterPlan, pending: Iterable[Any]) -> None:
    """Delete Helm's record of each unfinished release. The next install takes over its objects.

    `pending` is the stack's open operations, so a release that someone else made is never touched.
    """
    for operation in (step for step in pending if step["resource"]["type"] == _RELEASE):
        release = operation["resource"]["inputs"]
        # The stack does not know of a first install, even if Helm saw it to its end.
        which = "version=1" if operation["type"] == "creating" else _UNFINISHED
        api = connect(project, cluster, release["namespace"])
        selector = f"owner=helm, name={release['name']}, {which}"
        try:
            api.request("DELETE", api.path("Secret"), labelSelector=selector)
        except ApiError as error:
            raise StepFailedError(f"{release['name']} cannot be settled: {error}") from None
