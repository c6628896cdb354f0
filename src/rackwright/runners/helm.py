"""What an interrupted update leaves in Helm's records, which would stop every later one."""

from collections.abc import Iterable
from typing import Any

import urllib3
from kubernetes import client, config

from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.project import Project

_RELEASE = "kubernetes:helm.sh/v3:Release"
_UNFINISHED = "status in (pending-install, pending-upgrade, pending-rollback)"
_connect: Any = config.new_client_from_config


def forget_unfinished(project: Project, cluster: ClusterPlan, pending: Iterable[Any]) -> None:
    """Only the record goes. The release's objects stay, and the next install takes them over.

    `pending` is the stack's open operations, so a release that someone else made is never touched.
    """
    adopt = cluster.spec.adopt
    for operation in (found for found in pending if found["resource"]["type"] == _RELEASE):
        release = operation["resource"]["inputs"]
        # The stack does not know of a first install, even if Helm saw it to its end.
        which = "version=1" if operation["type"] == "creating" else _UNFINISHED
        connection = _connect(str(project.kubeconfig_of(cluster)), adopt.context if adopt else None)
        api: Any = client.CoreV1Api(connection)
        try:
            api.delete_collection_namespaced_secret(
                release["namespace"],
                label_selector=f"owner=helm, name={release['name']}, {which}",
                _request_timeout=30,
            )
        except (client.ApiException, urllib3.exceptions.HTTPError) as error:
            reason = getattr(error, "reason", error)
            raise StepFailedError(f"{release['name']} cannot be settled: {reason}") from None
