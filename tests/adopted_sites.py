"""Adopted clusters of each distribution, and what their tenants run."""

from rackwright.plan.platform.profile import Profile
from rackwright.render.workloads import manifests
from rackwright.spec.workloads import Training

from support import cluster, gpus

EFA = {"type": "efa", "resources": {"vpc.amazonaws.com/efa": 32}}
GKE = {"type": "roce", "gke_networks": [f"rdma-{number}" for number in range(8)]}
SITE_IB = {"type": "infiniband", "resources": {"rdma/ib": 8}}
ROCE = {"type": "roce", "interfaces": ["ens1", "ens2"], "networks": ["default/a", "default/b"]}
RDMA = {"eks": EFA, "gke": GKE, "aks": SITE_IB, "openshift": {"type": "infiniband"}}
RDMA["kubernetes"] = ROCE


def adopted(rdma=None, distribution=None, count=4, server="dgx-h100", **sections):
    pool = gpus(count, server, selector={"kind": "gpu"}) | ({"rdma": rdma} if rdma else {})
    adopt = {"kubeconfig": "k"} | ({"distribution": distribution} if distribution else {})
    sections.setdefault("tenants", {"team": {"groups": "members"}})
    return cluster({"gpu": pool}, None, adopt=adopt | sections.pop("adopt", {}), **sections)


def whole(distribution):
    """With all that an adopted cluster can have, stores apart."""
    service = {"image": "a:1", "model": "m", "max_replicas": 2}
    return adopted(
        RDMA[distribution],
        distribution,
        tenants={
            "team": {"groups": "members", "inference": {"chat": service}},
            "admins": {"privileged": True},
        },
        health={"screen": {"image": "nccl-tests:1"}},
        platform={"components": {"network-policy": "site"}},
    )


def profile_of(stack, tenant="team"):
    return Profile.model_validate_json(
        stack["ConfigMap", f"{tenant}/rackwright"]["data"]["profile.json"]
    )


def job_of(profile, name="job", **keys):
    (job,) = manifests(
        name, Training(**{"image": "a:1", "command": "x", "nodes": 2} | keys), profile
    )
    return job


def pod_of(job):
    return job["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
