"""Jobs that open a new Ceph or NVMe-oF volume to its pods, whichever user they run as.

Such a volume starts with a top folder that only root can write to. A pod's `fsGroup` would cure
that, but the kubelet would then also walk every shared folder that the pod has.
"""

from collections.abc import Mapping

import pulumi

from rackwright.plan.platform.components import pool_tolerations, pools_affinity
from rackwright.plan.storage.stores import csi_stores
from rackwright.plan.storage.volumes import Claim
from rackwright.render.workloads.pods import literal

from ..objects import UNPRIVILEGED, Declarer, manifest, mount, with_metadata
from .claims import claimed, no_devices

_OPEN = """cd /volume
if [ "$(stat -c %u:%a .)" = 0:755 ] && [ -z "$(ls -A | grep -vx lost+found)" ]; then
    chmod 1777 .
fi
"""
"""A volume that has been used keeps its mode."""


def declare_opening(declarer: Declarer, claims: Mapping[Claim, pulumi.Resource]) -> None:
    """Declare a Job for each Ceph or NVMe-oF claim that opens its top folder, if that is new."""
    plan, cephs = declarer.plan, csi_stores(declarer.plan, "ceph")
    workers = [name for name, pool in plan.spec.pools.items() if pool.role == "worker"]
    for claim, resource in claims.items():
        if claim.access_mode != "device" and claim.storage not in cephs:
            continue
        container = {
            "name": "open",
            "image": declarer.tool("busybox"),
            "command": ["sh", "-ec", literal(_OPEN)],
            "resources": {"requests": {"cpu": "10m", "memory": "16M"}},
            "securityContext": UNPRIVILEGED,
            "volumeMounts": [mount("volume", "/volume")],
        }
        pod = {
            "restartPolicy": "OnFailure",
            "automountServiceAccountToken": False,
            "containers": [container | no_devices(plan)],
            "volumes": [claimed("volume", claim.name)],
            "affinity": pools_affinity(plan, workers),
            "tolerations": [
                toleration for pool in workers for toleration in pool_tolerations(plan, pool)
            ],
        }
        spec = {"template": {"spec": pod}}
        job = manifest("batch/v1", "Job", f"open-{claim.name}", claim.tenant, spec=spec)
        # A tenant's pod may hold a one-node volume for weeks, and no update should wait for that.
        declarer.add(with_metadata(job, annotations={"pulumi.com/skipAwait": "true"}), resource)
