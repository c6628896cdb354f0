"""Loki, as one process with one volume."""

from math import ceil

from rackwright.plan.platform.data_places import places_in_use, pod_placement
from rackwright.render.workloads.quantities import canonical

from ...data_volumes import claim_suffix, declare_claims
from ...objects import After, Declarer, Manifest
from ..network.network_policy import closed_to_tenants


def declare(declarer: Declarer) -> None:
    """Declare Loki's release and its volume, closed to tenants, unless the site runs Loki."""
    if not declarer.installs("loki"):
        return
    namespace = declarer.namespace("loki", "baseline", keep=True)
    closed = declarer.add(closed_to_tenants(namespace, "loki"))
    persistence, claim = _persistence(declarer, namespace)
    declarer.release(
        "loki",
        _values(declarer, persistence),
        closed,
        claim,
        # A StatefulSet's claim templates cannot change. Its claims outlast it.
        replace_on_changes=["values.singleBinary.persistence.storageClass"],
        delete_before_replace=True,
    )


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
    resource = None
    if place.medium != "pod":
        (claim,) = declare_claims(declarer, "logs", namespace, size)
        volume, resource = {"persistentVolumeClaim": {"claimName": claim.name}}, claim.resource
    return {"enabled": False, "dataVolumeParameters": volume}, resource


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
