"""The desired state of one node of each kind, so that between them every check applies."""

from dataclasses import replace
from functools import cache

from rackwright.plan.nodes.state import adopted_state, node_state, pool_states
from rackwright.plan.storage.cache_group import cache_group_of

from stores import STORE, community, user
from support import CONTROL, INFINIBAND, ROCE, fleet, gpus, plan_of, planned

GROUP = {"lines": "100G", "cache_group": "gpu"}


@cache
def states():
    first = {"nodes": [{"name": "a-gpu-001", "serial": "s1"}], "taints": "team=a:NoSchedule"}
    pools = {
        "control": CONTROL,
        "gpu": gpus(2, cache={"raid": True}, **first),
        "amd": gpus(1, "mi300x-8x"),
        "npu": gpus(1, "ascend-910b-8x"),
    }
    ascend = {"driver": "24.1.0", "url": "https://example.com/a.run", "sha256": "0" * 64}
    roce = planned(
        pools,
        ROCE | {"vfs": 4},
        software={"nvidia": {"storage": True}, "ascend": ascend},
        health={},
    )
    managed = planned(
        {"b200": gpus(40, "dgx-b200")}, INFINIBAND | {"subnet_managers": "a-b200-001"}
    )
    found = {n.pool: node_state(plan, n) for plan in (roce, managed) for n in reversed(plan.nodes)}
    cloud = planned({"gpu": gpus(1)}, None, adopt={"kubeconfig": "k"})
    stored = plan_of(community()).clusters["a"]
    found["client"] = replace(found["gpu"], storage=pool_states(stored)["gpu"].storage)
    rdma = {"type": "infiniband", "devices": "mlx5_9"}
    joined = planned(
        {"gpu": gpus(1, rdma=rdma)}, None, adopt={"kubeconfig": "k"}, tenants={"t": {}}
    )
    found["cloud with RDMA"] = adopted_state(joined, "gpu", "n1")
    grouped = plan_of(fleet(user(central=GROUP), central={"cluster": "a", "store": STORE}))
    found["member"] = replace(
        found["gpu"], cache_group=cache_group_of(grouped.clusters["a"], "gpu")
    )
    return found | {"cloud": adopted_state(cloud, "gpu", "n1")}
