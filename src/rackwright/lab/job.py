"""A two-node job that uses everything the cold start made: quota, GPUs, volume and rails."""

import json
import subprocess
from pathlib import Path
from typing import Any

from rackwright.core.errors import StepFailedError
from rackwright.core.waiting import wait_until
from rackwright.lab.control import Lab
from rackwright.lab.workstation import environment
from rackwright.plan import ClusterPlan
from rackwright.project import Project

NAME = "rail-check"
RANKS = 2
_PATIENCE = 180


def run_job(lab: Lab) -> str:
    """Run the job as a member of the first privileged tenant, and return what the ranks printed."""
    cluster = Project(lab.layout.spec).locked_plan().clusters[lab.layout.clusters[0]]
    pools = [name for name in cluster.spec.pools if cluster.server(name).gpus]
    tenants = [(name, t) for name, t in cluster.spec.tenants.items() if t.groups and t.privileged]
    if not (pools and tenants and cluster.spec.storage):
        raise StepFailedError("The job needs GPUs, a storage pool and a privileged tenant's group.")
    (namespace, tenant), env = tenants[0], environment(lab)

    def kubectl(*words: str, stdin: str = "") -> str:
        """Run kubectl as a researcher would, in the lab's network, which this process is not in."""
        user = ["--as=researcher", f"--as-group={tenant.groups[0]}", f"--namespace={namespace}"]
        command = lab.inside(["kubectl", f"--cache-dir={lab.folder}/kube", *user, *words])
        done = subprocess.run(
            command, input=stdin, env=env, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise StepFailedError(f"kubectl {words[0]}: {done.stderr.strip()}")
        return done.stdout

    kubectl("delete", "job,service", NAME, "--ignore-not-found", "--cascade=foreground")
    objects = {"apiVersion": "v1", "kind": "List", "items": _objects(cluster, pools[0])}
    kubectl("create", "--filename=-", stdin=json.dumps(objects))
    status = wait_until(
        lambda: json.loads(kubectl("get", "job", NAME, "--output=json"))["status"],
        lambda status: status.get("conditions"),
        timeout=_PATIENCE,
    )
    if status.get("succeeded") != RANKS and not status.get("conditions"):
        raise StepFailedError(f"The job did not finish:\n{kubectl('describe', 'pods')[-3000:]}")
    logs = "".join(sorted(kubectl("logs", f"-ljob-name={NAME}", "--tail=-1").splitlines(True)))
    if status.get("failed"):
        raise StepFailedError(f"The job failed:\n{logs}")
    return f"{logs}The job is complete."


def _objects(cluster: ClusterPlan, pool: str) -> list[dict[str, Any]]:
    program = (Path(__file__).parent / "files" / "rank.py").read_text()
    container = {
        "name": "rank",
        "image": "lab.invalid/python:3",
        "command": ["python3", "-c", program, pool, f"{NAME}-0.{NAME}"],
        "resources": {"limits": {"nvidia.com/gpu": cluster.server(pool).gpus}},
        "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in ("fabric", "scratch")],
    }
    claim = {"claimName": next(iter(cluster.spec.storage))}
    pod = {
        "restartPolicy": "Never",
        "hostNetwork": True,
        "dnsPolicy": "ClusterFirstWithHostNet",
        "subdomain": NAME,
        "containers": [container],
        "volumes": [
            {"name": "fabric", "configMap": {"name": "fabric"}},
            {"name": "scratch", "persistentVolumeClaim": claim},
        ],
    }
    job = {
        "completions": RANKS,
        "parallelism": RANKS,
        "completionMode": "Indexed",
        "backoffLimit": 0,
    }
    service = {
        "clusterIP": "None",
        "publishNotReadyAddresses": True,
        "selector": {"job-name": NAME},
    }
    return [
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": NAME}, "spec": service},
        {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": NAME},
            "spec": job | {"template": {"spec": pod}},
        },
    ]
