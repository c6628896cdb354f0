"""Loki, and a Fluent Bit on each node that sends it the containers' output."""

from math import ceil

from rackwright.plan.platform.components import namespace_of
from rackwright.plan.platform.data_places import places_in_use, pod_placement
from rackwright.render.jinja import fill
from rackwright.render.workloads.quantities import canonical

from ..data_volumes import claim_suffix, declare_claims
from ..objects import After, Declarer, Manifest, from_field, host_path, manifest, mount
from .isolation import closed_to_tenants


def declare_logs(declarer: Declarer) -> None:
    if declarer.installs("loki"):
        namespace = declarer.namespace("loki", "baseline", keep=True)
        closed = declarer.add(closed_to_tenants(namespace, "loki"))
        persistence, claim = _persistence(declarer, namespace)
        declarer.release(
            *("loki", _values(declarer, persistence), closed, claim),
            # A StatefulSet's claim templates cannot change. Its claims outlast it.
            replace_on_changes=["values.singleBinary.persistence.storageClass"],
            delete_before_replace=True,
        )
    if declarer.installs("log-shipper"):
        _shipper(declarer)


def _persistence(declarer: Declarer, namespace: str) -> tuple[Manifest, After]:
    """Return the chart's settings for its volume, and the claim if that is not the chart's own."""
    place, size = (
        places_in_use(declarer.plan).get("logs"),
        declarer.plan.spec.platform.monitoring.size,
    )
    if place is None:  # the site's values give the volume
        return {"enabled": False}, None
    if place.storage_class and not claim_suffix(declarer, "logs"):
        return {"storageClass": place.storage_class, "size": canonical(size)}, None
    volume: Manifest = {"emptyDir": {"sizeLimit": canonical(size)}}
    made = None
    if place.medium != "pod":
        (claim,) = declare_claims(declarer, "logs", namespace, size)
        volume, made = {"persistentVolumeClaim": {"claimName": claim.name}}, claim.resource
    return {"enabled": False, "dataVolumeParameters": volume}, made


def _values(declarer: Declarer, persistence: Manifest) -> Manifest:
    platform, off = declarer.plan.spec.platform, {"enabled": False}
    schema = {"from": "2026-01-01", "store": "tsdb", "schema": "v13", "object_store": "filesystem"}
    loki = {
        "auth_enabled": False,
        "commonConfig": {"replication_factor": 1},
        "storage": {"type": "filesystem"},
        "schemaConfig": {"configs": [schema | {"index": {"prefix": "index_", "period": "24h"}}]},
        "limits_config": {"retention_period": f"{ceil(platform.monitoring.retention / 86400)}d"},
        "compactor": {"retention_enabled": True, "delete_request_store": "filesystem"},
    }
    single = pod_placement(declarer.plan, "logs") | {"replicas": 1, "persistence": persistence}
    return (
        {"deploymentMode": "Monolithic", "loki": loki, "singleBinary": single}
        | {part: {"replicas": 0} for part in ("read", "write", "backend")}
        | dict.fromkeys(("gateway", "chunksCache", "resultsCache", "lokiCanary", "test"), off)
    )


def _shipper(declarer: Declarer) -> None:
    name, namespace = "log-shipper", declarer.namespace("log-shipper")
    loki = f"loki.{namespace_of(declarer.plan, 'loki')}.svc"
    data = {"fluent-bit.yaml": fill("monitoring/fluent-bit.yaml.j2", loki=loki)}
    container = {
        "name": "fluent-bit",
        "image": declarer.tool("fluent-bit"),
        "args": ["--config=/etc/rackwright/fluent-bit.yaml"],
        "env": [from_field("NODE", "spec.nodeName")],
        "resources": {"requests": {"cpu": "20m", "memory": "64M"}, "limits": {"memory": "500M"}},
        "volumeMounts": [
            mount("config", "/etc/rackwright"),
            mount("logs", "/var/log/pods", readOnly=True),
            mount("state", "/state"),
        ],
    }
    volumes = [
        {"name": "config", "configMap": {"name": name}},
        host_path("logs", "/var/log/pods"),
        host_path("state", "/var/lib/rackwright/log-shipper", "DirectoryOrCreate"),
    ]
    config = declarer.add(manifest("v1", "ConfigMap", name, namespace, data=data))
    declarer.pods(
        name, "DaemonSet", name, {"containers": [container], "volumes": volumes}, config, reads=data
    )
