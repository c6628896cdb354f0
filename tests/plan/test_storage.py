"""What the plan decides about stores, and the mistakes that it finds."""

import pytest

from rackwright.core.systems import system_of
from rackwright.plan.nodes.state import pool_states
from rackwright.plan.platform.profile import profiles
from rackwright.render.software.downloads import downloads

from stores import BUCKET, DISK, POOLS, community, user
from support import fleet, plan_of, refusal


def spec(*clusters, **store):
    return fleet(*clusters, central={"cluster": "a", "store": {"objects": BUCKET} | store})


def pool(settings, volume=None, **sections):
    volumes = {"v": {"storage": "s", "size": "1TB"} | (volume or {})}
    return spec(user(storage={"s": settings}, volumes=volumes, **sections))


def access(**keys):
    return user(central={"lines": ["100G", "10G"]} | keys)


def warm(path, **keys):
    return spec(user(workload={"datasets": {"d": {"storage": "central", "warm": path} | keys}}))


def cephs(**pools):
    nodes = {"osd": {"server": "storage-nvme", "count": 1, "role": "storage"}}
    own = {"type": "ceph", "pool": "osd", "disks": "/dev/disk/by-id/nvme-*"}
    return spec(user(pools=nodes, storage={name: own | keys for name, keys in pools.items()}))


def on_gateways(url, **keys):
    nodes = {"osd": {"server": "storage-nvme", "count": 3, "role": "storage"}}
    own = {"type": "ceph", "pool": "osd", "disks": "/dev/disk/by-id/nvme-*", "serves": "object"}
    return spec(user(pools=nodes, storage={"s3": own | keys}), objects={"url": url})


def test_a_store_on_cephs_gateways_is_not_cut_off_by_their_tls():
    locked = plan_of(on_gateways("http://elsewhere:7480/abc"))
    node = next(node for node in locked.clusters["a"].nodes if node.pool == "osd")
    for host in (node.ip, f"{node.name}.example.com", "rook-ceph-rgw-s3.rook-ceph.svc"):
        said = refusal(on_gateways(f"http://{host}:7480/abc"), locked)
        assert "its gateways speak only TLS" in said
    assert plan_of(on_gateways(f"https://{node.ip}:7480/abc"), locked)
    assert plan_of(on_gateways(f"http://{node.ip}:7480/abc", plain_http=True), locked)


NFS, WEKA = {"type": "nfs", "address": "f:/e"}, POOLS["weka"]
ENDS = [{"objects": "10.0.0.1"}, {"objects": "10.0.0.2"}]
MISTAKES = [
    (spec(access(cache_group="control")), "this is no pool of workers with a cache"),
    (spec(access(mirror={"name": "abc"})), "only JuiceFS's Enterprise edition has mirror"),
    (
        spec(user(), edition="enterprise", name="abc", snapshots={"every": "1d"}),
        "the vendor's service",
    ),
    (spec(user(), backups={"every": "7h"}), "a schedule cannot keep this interval"),
    (spec(user(), offsite=BUCKET), "this is the store's own bucket"),
    (spec(user(), trash="36h"), "whole days"),
    (spec(access(addresses=ENDS[:1])), "these do not match the lines"),
    (
        spec(access(addresses=ENDS), objects={"url": "http://10.0.0.1/abc"}),
        "cannot give 10.0.0.1 another",
    ),
    (
        spec(user(), user(volumes={"home": {"storage": "central", "size": "2TB"}})),
        "vision/home different limits",
    ),
    (warm("vision/dat"), "did you mean 'vision/data'?"),
    (warm("vision/data/../../speech"), "is not a volume, or a folder in one"),
    (warm("vision/data", pools="control"), "'control' is no pool of workers with a cache"),
    (pool(NFS | {"erasure": "4+2"}), "this does not apply to nfs"),
    (pool(NFS | {"address": "f:/e; reboot"}), "write it like files.example.com:/export"),
    (pool({"type": "ceph", "disks": "/dev/nvme0n1"}), "is not a stable disk name"),
    (pool(POOLS["fast"] | {"pool": "gpu", "ages_to": "central"}), "could take the same disks"),
    (pool({"type": "vast", "api": "v", "address": "v:/e"}), "with 'api' it needs 'vip_pool'"),
    (pool({"type": "existing"}), "it names no class"),
    (pool(NFS | {"retention": "30d"}), "it is not clear what happens to old files"),
    (pool(NFS | {"retention": "30d", "ages_to": "s"}), "files would go round for ever"),
    (pool(NFS, {"files": "1M"}), "only JuiceFS limits a volume's files"),
    (pool(NFS, {"shared_with": "speach"}), "did you mean 'speech'?"),
    (pool(WEKA, {"shared_with": "speech"}), "a driver makes cannot be shared"),
    (pool(POOLS["disks"]), "add 'namespace:'"),
    (pool(NFS, {"namespace": DISK}), "no NVMe-oF 'targets'"),
    (cephs(**{"2nd": {}}), "cannot start with a digit"),
    (cephs(**{"fast": {}, "fast-block": {}}), "its class 'fast-block' is also that pool's"),
    (cephs(a={"serves": "object"}, b={"serves": "object"}), "needs a node for its gateway"),
]


@pytest.mark.parametrize(("text", "said"), MISTAKES, ids=[said for _, said in MISTAKES])
def test_a_mistake_is_named_with_its_line(text, said):
    found = refusal(text)
    assert said in found
    assert found.split(":")[1].isdigit()


@pytest.mark.parametrize(
    "store",
    [
        {"metadata": "redis://:hunter2@db/1"},
        {"metadata": "postgres://jfs@db/jfs?sslmode=verify-full&password=hunter2"},
        {"objects": {"url": "https://k:hunter2@s3/b"}},
        {"password_env": "hunter2"},
    ],
)
def test_a_password_in_the_spec_is_refused_and_not_repeated(store):
    assert "hunter2" not in refusal(spec(user(), **store))


def test_the_plan_sizes_the_cache_and_times_the_warming(rackwright, tmp_path):
    (tmp_path / "fleet.yaml").write_text(spec(user(100)))
    shown = rackwright("plan", tmp_path / "fleet.yaml").out
    assert "24.6 TB of cache a gpu node" in shown  # 80% of 8 x 3.84TB
    assert "2 TB, to 100 caches at 6.25 GB/s: 8 h 53 min" in shown


def test_each_node_gets_the_clients_of_its_part():
    cluster = plan_of(community()).clusters["a"]
    states = pool_states(cluster)
    gpu, osd = states["gpu"].storage, states["osd"].storage
    assert {mount.path: mount.type for mount in gpu.mounts} == {
        "/storage/lustre": "lustre",
        "/gpfs/fs1": "gpfs",
        "/storage/weka": "wekafs",
        "/storage/vast": "nfs",
        "/storage/nfs": "nfs",
    }
    assert [(m.name, m.cache_size) for m in gpu.file_systems] == [
        ("own", 12_288e9),
        ("central", 12_288e9),
    ]
    assert (osd.purposes, osd.mounts, osd.file_systems) == (("lvm",), (), ())
    assert "topology.rook.io/rack" in states["osd"].kubernetes.labels
    listed = " ".join(
        d.source for d in downloads(cluster, system_of("Debian", "12", "x86_64", "6"))
    )
    assert all(
        word in listed
        for word in ("nfs-common", "lustre-client", "juicefs-1.4.1", "spilo-17:", "ceph:")
    )


def test_a_worker_without_a_cache_can_format_an_nvme_volume():
    text = pool(
        POOLS["disks"], {"namespace": DISK}, pools={"cpu": {"server": "cpu-80", "count": 1}}
    )
    assert pool_states(plan_of(text).clusters["a"])["cpu"].storage.purposes == ("xfs", "nvme")


def test_a_shared_volume_is_in_its_readers_profile_as_read_only():
    profile = profiles(plan_of(spec(user())).clusters["a"])["speech"]
    assert (profile.pools["gpu"].volumes, profile.read_only) == (
        {"vision-data": True},
        ["vision-data"],
    )


def test_a_store_whose_host_loses_its_control_plane_is_refused():
    host = user()
    del host["pools"]["control"]
    text = spec(host, user())
    assert "run in Kubernetes, and a has none" in refusal(text)
