"""Training: a JobSet of one pod a node, which starts and restarts as a whole."""

from rackwright.core.labels import LABEL, SCREEN_GATE
from rackwright.plan.platform.fitting import Fit
from rackwright.render.workloads.pods import (
    KUEUE,
    SCRIPTS,
    Manifest,
    Pod,
    command_of,
    index_field,
    metadata,
    on_disruption,
)
from rackwright.spec.workloads import Training

RANKS = "rank"
METRICS_PORT = 9404
METRICS_PATH = "/metrics.txt"
"""The ending makes the server call it plain text, as Prometheus demands."""
_REPORTS = "/run/rackwright-metrics"


def training_job(name: str, training: Training, fit: Fit) -> Manifest:
    """Return the JobSet. A restart that a disruption causes does not count against `retries`."""
    job = {
        "completionMode": "Indexed",
        "completions": training.nodes,
        "parallelism": training.nodes,
        "backoffLimit": 0,  # one failed rank fails them all
        "podFailurePolicy": on_disruption("FailJob"),
        "podReplacementPolicy": "Failed",  # never beside a pod that may still run
        "template": _pod(name, training, fit).template(),
    }
    free_restart = {
        "name": "disrupted",
        "action": "RestartJobSetAndIgnoreMaxRestarts",
        "onJobFailureReasons": ["PodFailurePolicy"],
    }
    return {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": metadata(name, "training", training, fit),
        "spec": {
            "failurePolicy": {
                "maxRestarts": training.retries,
                # A new rank must not meet an old one, or write beside it.
                "restartStrategy": "BlockingRecreate",
                "rules": [free_restart],
            },
            "network": {"enableDNSHostnames": True, "publishNotReadyAddresses": True},
            "replicatedJobs": [{"name": RANKS, "replicas": 1, "template": {"spec": job}}],
        },
    }


def _pod(name: str, training: Training, fit: Fit) -> Pod:
    pod, host = Pod(name, "training", training, fit), f"{name}-{RANKS}-0-%d.{name}"
    pod.spec["restartPolicy"] = "Never"
    pod.main["command"] = command_of(training)
    # torchrun takes each of its options from a variable, so the command needs none.
    pod.env |= {
        "PET_NNODES": str(training.nodes),
        "PET_NPROC_PER_NODE": str(max(1, fit.gpus)),
        "PET_NODE_RANK": index_field(),
        "PET_MASTER_ADDR": host % 0,
        "PET_MASTER_PORT": "29500",
    }
    if training.nodes > 1 and fit.gpus:
        pod.join_fabric()
    if training.launcher == "mpi":
        pod.serve_ssh()
        pod.main["command"] = [f"{SCRIPTS}/mpi", host, *pod.main["command"]]
    if training.within:
        pod.annotations[f"{KUEUE}podset-required-topology"] = f"{LABEL}{training.within}"
    elif fit.pool.levels and fit.gpus and "kueue" in fit.profile.components:
        pod.annotations[f"{KUEUE}podset-preferred-topology"] = fit.pool.levels[-1]
    if training.screen:
        pod.labels[SCREEN_GATE] = str(training.nodes)
        pod.spec["schedulingGates"] = [{"name": SCREEN_GATE}]
    _export_reports(pod)
    return pod


def _export_reports(pod: Pod) -> None:
    pod.mount("metrics", _REPORTS, {"emptyDir": {"medium": "Memory", "sizeLimit": "1M"}})
    serve = f"touch {_REPORTS}{METRICS_PATH}; exec busybox httpd -f -p {METRICS_PORT} -h {_REPORTS}"
    ports = [{"name": "reports", "containerPort": METRICS_PORT}]
    pod.helper(
        "busybox", ["busybox", "sh", "-c", serve], "metrics", restartPolicy="Always", ports=ports
    )
