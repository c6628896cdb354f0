"""Data processing: a Job whose pods each give their GPUs back as they end."""

from rackwright.plan.platform.fitting import Fit
from rackwright.render.workloads.pods import (
    Manifest,
    Pod,
    command_of,
    index_field,
    metadata,
    on_disruption,
)
from rackwright.spec.workloads import DataProcessing


def data_job(name: str, data: DataProcessing, fit: Fit) -> Manifest:
    """Return the Job. Its indexes are the queue: a pod for the next shard starts when one ends."""
    pod, count = Pod(name, "data", data, fit), data.shards or data.workers
    pod.spec["restartPolicy"] = "Never"
    pod.main["command"] = command_of(data)
    unit = "SHARD" if data.shards else "WORKER"
    pod.env |= {unit: index_field(), f"{unit}S": str(count)}
    job_metadata = metadata(name, "data", data, fit)
    # The pods go through the queue one by one, and the Job itself does not.
    job_metadata["labels"], pod.labels = pod.labels, job_metadata["labels"]
    deadline = {"activeDeadlineSeconds": max(1, round(data.time_limit))} if data.time_limit else {}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": job_metadata,
        "spec": {
            "completionMode": "Indexed",
            "completions": count,
            "parallelism": min(data.workers, count),
            "backoffLimitPerIndex": data.retries,  # a bad shard does not stop the others
            "podFailurePolicy": on_disruption("Ignore"),
            "podReplacementPolicy": "Failed",  # never beside a pod that may still run
            "template": pod.template(),
            **deadline,
        },
    }
