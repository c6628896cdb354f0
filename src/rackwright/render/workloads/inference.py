"""Inference: replicas of vLLM or TGI, and the Service by which the gateway finds them."""

from rackwright.plan.platform.fitting import Fit
from rackwright.render.workloads.pods import Manifest, Pod, literal, metadata
from rackwright.render.workloads.quantities import canonical
from rackwright.spec.workloads import Inference

PORT = 8000
SERVICE_PREFIX = "serve-"
LOAD_METRIC = "inference_requests"
_LOADING_MINUTES = 25
"""Within the 30 that Kueue gives a pod to become ready."""


def _arguments(name: str, inference: Inference, gpus: int) -> list[str]:
    shards = str(max(1, gpus))
    if inference.engine == "tgi":
        words = ["--model-id", inference.model, "--num-shard", shards, "--hostname", "0.0.0.0"]
    else:
        words = ["serve", inference.model, "--served-model-name", name]
        words += ["--tensor-parallel-size", shards]
    return [literal(word) for word in (*words, "--port", str(PORT), *inference.args)]


def inference_service(name: str, inference: Inference, fit: Fit) -> list[Manifest]:
    """Return the Deployment and its Service, and with `max_replicas` an autoscaler."""
    pod, health = Pod(name, "inference", inference, fit), {"path": "/health", "port": PORT}
    # TGI's image starts through a script that sets its libraries up.
    pod.main |= {"command": ["vllm"]} if inference.engine == "vllm" else {}
    pod.main |= {
        "args": _arguments(name, inference, fit.gpus),
        "ports": [{"name": "http", "containerPort": PORT}],
        "startupProbe": {
            "httpGet": health,
            "periodSeconds": 5,
            "failureThreshold": _LOADING_MINUTES * 12,
        },
        "readinessProbe": {"httpGet": health, "timeoutSeconds": 5},
        "livenessProbe": {"httpGet": health, "timeoutSeconds": 10, "failureThreshold": 6},
        # Long enough to leave the Service before it stops listening.
        "lifecycle": {"preStop": {"sleep": {"seconds": 5}}},
    }
    queued = metadata(name, "inference", inference, fit)
    plain = queued | {"labels": pod.labels}
    deployment: Manifest = {
        "selector": {"matchLabels": pod.labels},
        # At its quota a tenant has no GPU for an extra replica, and the update would never start.
        "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 1}},
        "template": pod.template(),
    }
    if not inference.max_replicas:
        deployment["replicas"] = inference.replicas
    service = {"selector": pod.labels, "ports": [{"name": "http", "port": PORT}]}
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": queued, "spec": deployment},
        {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": plain | {"name": SERVICE_PREFIX + name},
            "spec": service,
        },
        *([_autoscaler(plain, inference)] if inference.max_replicas else []),
    ]


def _autoscaler(object_metadata: Manifest, inference: Inference) -> Manifest:
    target = {"type": "AverageValue", "averageValue": canonical(inference.requests_per_replica)}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": object_metadata,
        "spec": {
            "scaleTargetRef": {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "name": object_metadata["name"],
            },
            "minReplicas": inference.replicas,
            "maxReplicas": inference.max_replicas,
            "metrics": [
                {"type": "Pods", "pods": {"metric": {"name": LOAD_METRIC}, "target": target}}
            ],
        },
    }
