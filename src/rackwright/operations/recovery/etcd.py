"""Encrypted backups of a control plane: etcd's data and the cluster's keys."""

import io
import json
import tarfile
import time
from pathlib import Path

from rackwright.core.errors import StepFailedError
from rackwright.core.files import write_atomic
from rackwright.operations.recovery.keys import Recipients
from rackwright.plan import ClusterPlan
from rackwright.project import Project
from rackwright.runners.ssh import root_transfer

FRESH_SECONDS = 24 * 3600
_LATEST = "etcd-latest.tar.gz.age"
# The node's own daily backups stay as they are: this one neither joins them nor displaces one.
_TAKE = (
    'made=$(/usr/local/sbin/rackwright-etcd backup --keep 1000000) || exit; cat "$made"; '
    'status=$?; rm -f "$made"; exit $status'
)


def back_up(project: Project, cluster: ClusterPlan, path: Path) -> None:
    """Back etcd up on the first control node that can. Nothing plain is written on this machine."""
    recipients, failures = Recipients(project, cluster.fleet), []
    for node in (n for n in cluster.control_nodes if n.name in cluster.serving_controls):
        try:
            plain = root_transfer(project, cluster, node.ip)(_TAKE, b"")
            with tarfile.open(fileobj=io.BytesIO(plain), mode="r:gz") as archive:
                archive.getmember("pki/ca.key")
        except (StepFailedError, KeyError, EOFError, tarfile.TarError) as error:
            failures.append(f"{node.name}: {error}")
            continue
        encrypted = io.BytesIO()
        recipients.encrypt(io.BytesIO(plain), encrypted)
        write_atomic(path, encrypted.getvalue(), 0o600)
        return
    raise StepFailedError(
        "\n  ".join([f"No control node of {cluster.name} made a backup:", *failures])
    )


def keep_fresh(project: Project, cluster: ClusterPlan) -> bool:
    """Back etcd up into the state folder, and return whether a new backup was needed.

    One is needed after a day, and when Kubernetes's version or the recovery keys have changed.
    """
    path = project.state("clusters", cluster.name, _LATEST)
    record = path.with_name("latest-backup.json")
    made_for = json.dumps(
        {
            "version": cluster.spec.software.kubernetes.version,
            "recipients": Recipients(project, cluster.fleet).public,
        }
    )
    is_recent = path.exists() and abs(time.time() - path.stat().st_mtime) < FRESH_SECONDS
    if is_recent and record.exists() and record.read_text() == made_for:
        return False
    back_up(project, cluster, path)
    write_atomic(record, made_for, 0o600)
    return True
