"""Specs that have every kind of store."""

import copy
import os
from unittest import mock

from stack_support import SECRETS, declare_fleet
from support import CONTROL, ROCE, cluster, fleet, gpus

BUCKET = {"url": "https://s3.example.com/fleet"}
DATABASE = "postgres://jfs@db.example.com/jfs?sslmode=verify-full"
DISK = "1b4e28ba-2fa1-11d2-883f-0016d3cca427"
API = {"api": "admin.example.com", "ca": "ca.pem"}
POOLS = {
    "fast": {"type": "ceph", "pool": "osd", "disks": "/dev/disk/by-id/nvme-KIOXIA_*"}
    | {"device_class": "nvme", "tier": "hot", "retention": "30d", "ages_to": "bulk"},
    "bulk": {"type": "ceph", "pool": "osd", "disks": "/dev/disk/by-id/nvme-KIOXIA_*"}
    | {"erasure": "4+2", "serves": ["file", "block", "object"]}
    | {"tier": "warm", "retention": "1y", "ages_to": "central"},
    "lustre": {"type": "lustre", "address": "10.0.0.1@o2ib:/fs", "client": "lustre-client"},
    "scale": {"type": "gpfs", "address": "fs1", "cluster_id": "1234", **API},
    "weka": {"type": "weka", "address": "b1,b2/default", **API},
    "vast": {"type": "vast", "address": "vip.example.com:/k8s", "vip_pool": "main", **API},
    "nfs": {"type": "nfs", "address": "filer:/export", "retention": "2d", "delete_expired": True},
    "disks": {"type": "nvme-of", "targets": ["10.0.1.1", "10.0.1.2"]},
    "mapr": {"type": "existing", "storage_class": "mapr"},
    "own": {"type": "juicefs", "objects": BUCKET, "metadata": DATABASE, "metadata_ca": "ca.pem"},
}
for _name in ("lustre", "nfs", "mapr"):
    POOLS[_name]["quotas"] = False
STORE = {
    "objects": BUCKET | {"ca": "ca.pem"},
    "encryption": {"key": "key.pem"},
    "snapshots": {"every": "6h", "keep": "1d"},
    "offsite": {"url": "https://far.example.com/copy"},
}
ON_CENTRAL = {
    "data": {
        "storage": "central",
        "size": "9TB",
        "files": "1M",
        "shared_with": "speech",
        "s3": True,
    },
    "home": {"storage": "central", "size": "1TB", "users": {"ann": {"size": "1GB", "files": 500}}},
}
WARM = {"datasets": {"text": {"storage": "central", "warm": "vision/data/text", "size": "2TB"}}}


def user(nodes=4, volumes=(), **sections):
    """A cluster that has the central store."""
    pools = {"control": CONTROL, "gpu": gpus(nodes, cache={})} | sections.pop("pools", {})
    tenants = {"vision": {"volumes": ON_CENTRAL | dict(volumes)}, "speech": {}}
    usual = {"tenants": tenants, "central": {"lines": ["100G", "10G"]}, "workload": WARM}
    return copy.deepcopy(cluster(pools, ROCE, **usual | sections))


def with_every_pool(nodes=4):
    volumes = {name: {"storage": name, "size": "2TB"} for name in POOLS}
    volumes["disks"]["namespace"] = DISK
    volumes["nfs"]["shared_with"] = volumes["lustre"]["shared_with"] = "speech"
    volumes["rbd"] = {"storage": "block-only", "size": "1TB", "block": True}
    only_block = {key: POOLS["fast"][key] for key in ("type", "pool", "disks")} | {
        "serves": "block"
    }
    return user(
        *(nodes, volumes),
        pools={"osd": {"server": "storage-nvme", "count": 6, "role": "storage", "per_rack": 1}},
        fabrics={"storage": ROCE},
        storage=POOLS | {"block-only": only_block},
        workload=WARM | {"checkpoint": {"size": "100GB", "to": "fast"}},
    )


def adopted():
    design = user(storage={"nfs": POOLS["nfs"]}, volumes={"nfs": {"storage": "nfs", "size": "1TB"}})
    pools = {"gpu": gpus(4, cache={}, selector={"kind": "h100"})}
    design["platform"] = {"components": {"network-policy": "site"}}
    return design | {"pools": pools, "fabrics": {}, "adopt": {"kubeconfig": "~/cloud"}}


def community(nodes=4):
    return fleet(with_every_pool(nodes), adopted(), central={"cluster": "a", "store": STORE})


def enterprise():
    store = {"objects": BUCKET, "edition": "enterprise", "name": "acme-data"}
    volumes = {"data": ON_CENTRAL["data"] | {"s3": False}}
    near = {"name": "acme-mirror", "objects": {"url": "https://near.example.com/copy"}}
    return fleet(
        user(volumes=volumes, central={"lines": "100G", "cache_group": "gpu"}),
        user(volumes=volumes, central={"lines": "100G", "mirror": near}),
        central={"cluster": "a", "store": store},
    )


def declare_stores(folder, text):
    (folder / "ca.pem").write_text("AUTHORITY")
    (folder / "key.pem").write_text("-----BEGIN ENCRYPTED PRIVATE KEY-----\nhidden-key\n")
    with mock.patch.dict(os.environ, SECRETS):
        return declare_fleet(folder, text)


def declare_editions(folders):
    """By `EDITION STACK`."""
    return {
        f"{make.__name__} {name}": stack
        for make in (community, enterprise)
        for name, stack in declare_stores(folders.mktemp("stores"), make()).items()
    }
