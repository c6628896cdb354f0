"""Jobs that move each volume's old files to its next tier, or delete them."""

from collections.abc import Mapping

import pulumi

from rackwright.agent.storage import script
from rackwright.plan.platform.components import pool_tolerations, pools_affinity
from rackwright.plan.storage.stores import stores
from rackwright.plan.storage.volumes import Claim
from rackwright.render.workloads.pods import literal
from rackwright.spec.file_systems import DAY, HOUR, cron

from ..objects import Declarer, mount
from .claims import claimed, no_devices


def declare_ageing(declarer: Declarer, claims: Mapping[Claim, pulumi.Resource]) -> None:
    """Declare a CronJob for each of the tenants' own volumes whose store has a `retention`."""
    plan = declarer.plan
    workers = [name for name, pool in plan.spec.pools.items() if pool.role == "worker"]
    for claim, resource in claims.items():
        store = stores(plan)[claim.storage]
        if not (store.retention and claim.is_own):
            continue
        used = {"volume": claim.name} | ({"older": claim.older} if claim.older else {})
        words = [f"{store.retention:.0f}", "delete" if store.delete_expired else "move"]
        container = {
            "name": "age",
            "image": declarer.tool("rclone"),
            "command": ["sh", "-c", literal(script("age.sh")), "age", *words],
            "resources": {"requests": {"cpu": "100m", "memory": "200M"}},
            "volumeMounts": [mount(name, f"/{name}") for name in used],
        }
        pod = {
            "containers": [container | no_devices(plan)],
            "volumes": [claimed(name, claim_name) for name, claim_name in used.items()],
            "affinity": pools_affinity(plan, workers),
            "tolerations": [
                toleration for pool in workers for toleration in pool_tolerations(plan, pool)
            ],
        }
        every = cron(DAY if store.retention >= 7 * DAY else HOUR)
        declarer.scheduled(f"age-{claim.name}", claim.tenant, every, pod, resource)
