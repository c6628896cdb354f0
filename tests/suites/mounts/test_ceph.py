"""Debian's Ceph, laid out from the stack's objects and mounted with its classes' parameters.

Ceph and both kernels are real. Rook and ceph-csi are simulated.
"""

import re
from urllib.parse import urlsplit

import pytest
import yaml
from ceph_cluster import ceph_cluster
from mounts_support import read, write
from simulated_mounter import CephCsi, run_job
from simulated_rook import Rook, s3
from storage_site import ADDRESSES, BRIDGE, debian_root

from rackwright.conformance.platform.operators import KINDS
from rackwright.core import assets
from rackwright.core.errors import StepFailedError
from rackwright.runners.tools.cache import run

from lab_support import eventually

MIB, BUCKETS = 1 << 20, "bulk.rgw.buckets.data"


@pytest.fixture(scope="module")
def rook(design, network):
    with ceph_cluster(design.folder / "ceph", debian_root(), network.inside, BRIDGE) as ceph:
        operator = Rook(ceph, design.labels)
        operator.apply(design.stack.objects())
        ceph.await_clean()
        yield operator


@pytest.fixture(scope="module")
def csi(rook):
    return CephCsi(rook)


def new_volume(site, csi, name):
    """Mounted on the node at /pods/NAME, and opened by the stack's job."""
    claim = site.stack["PersistentVolumeClaim", f"vision/{name}"]
    volume = csi.provision(site.stack["StorageClass", claim["spec"]["storageClassName"]], claim)
    csi.mount(site.node, volume, f"/pods/{name}")
    with pytest.raises(StepFailedError, match="Permission denied"):
        write(site.node, f"/pods/{name}/sample")
    run_job(site.node, site.stack["Job", f"vision/open-{name}"], f"/pods/{name}")
    return volume


def fill(guest, folder):
    """Write a MiB at a time. Return how many were taken, and the error that stopped the next."""
    said = guest.shell(
        f"cd {folder}; for n in $(seq 0 63); do\n"
        "dd if=/dev/zero of=fill-$n bs=1M count=1 conv=fsync status=none 2>&1 || break; done; echo $n"
    )
    *error, count = said.splitlines()
    return int(count), " ".join(error)


def objects_in(rook, pool, prefix=""):
    return [name for name in rook.ceph.run("rados", "-p", pool, "ls").split() if prefix in name]


def test_each_copy_or_chunk_is_in_a_rack_of_its_own(rook):
    tree = {node["id"]: node for node in rook.ceph.ask("osd", "tree")["nodes"]}
    racks = {
        osd: rack["name"]
        for rack in tree.values()
        if rack["type"] == "rack"
        for host in rack["children"]
        for osd in tree[host]["children"]
    }
    groups = rook.ceph.ask("pg", "ls")["pg_stats"]
    assert len(groups) >= 16
    assert {len({racks[osd] for osd in group["acting"]}) for group in groups} == {3}


@pytest.mark.parametrize(("name", "pool"), [("fast", "fast-replicated"), ("bulk", "bulk-coded")])
def test_a_file_volume_is_shared_by_two_nodes_and_held_to_its_size(site, rook, csi, name, pool):
    volume, path = new_volume(site, csi, name), f"/pods/{name}"
    csi.mount(site.filer, volume, path)
    digest = write(site.node, f"{path}/sample")
    assert read(site.filer, f"{path}/sample") == digest
    inode = int(site.node.shell(f"stat -c %i {path}/sample"))
    assert objects_in(rook, pool, f"{inode:x}.")
    count, error = fill(site.node, path)
    assert "Disk quota exceeded" in error
    assert 7 <= count < 40  # Ceph adds up a folder's use some seconds late
    csi.expand(volume, 128 * MIB)
    size = f"df --output=size -BM {path} | tail -1"
    assert eventually(lambda: site.filer.shell(size).strip() == "128M")
    write(site.filer, f"{path}/more")
    for guest in (site.node, site.filer):
        csi.unmount(guest, path)


@pytest.mark.parametrize(
    ("name", "pool"), [("fast-disk", "fast-block"), ("bulk-disk", "bulk-block-data")]
)
def test_a_block_volume_is_held_to_its_size_and_moves_to_a_second_node(site, rook, csi, name, pool):
    volume, path = new_volume(site, csi, name), f"/pods/{name}"
    digest = write(site.node, f"{path}/sample")
    count, error = fill(site.node, path)
    assert "No space left" in error
    assert 8 < count < 16
    assert objects_in(rook, pool, "rbd_data.")
    csi.unmount(site.node, path)
    csi.mount(site.filer, volume, path)
    assert read(site.filer, f"{path}/sample") == digest
    csi.unmount(site.filer, path)


@pytest.fixture(scope="module")
def bucket(design, rook):
    """From the claim that the manual shows, with a smaller limit."""
    manual = (assets.locate("roles").parent / "docs/storage.md").read_text()
    (text,) = re.findall(r"```yaml\n(apiVersion: objectbucket.*?)```", manual, re.S)
    claim = yaml.safe_load(text)
    claim["spec"]["additionalConfig"]["maxSize"] = "3Mi"
    kind = design.stack["StorageClass", claim["spec"]["storageClassName"]]
    return rook.provision_bucket(kind, claim)


def test_a_bucket_is_read_by_a_second_client_and_held_to_its_limit(design, network, rook, bucket):
    def second(command):
        return run(network.inside("sh", "-ec", command))

    service = urlsplit(bucket.url).netloc
    trust = f"--cacert {design.folder}/fleet-ca.crt --resolve {service}:{BRIDGE}"
    digest = rook.ceph.shell("head -c 2M /dev/urandom >/run/object; md5sum </run/object")
    assert rook.ceph.shell(s3(bucket, "first", "--upload-file /run/object")) == ""
    assert second(f"{s3(bucket, 'first', trust=trust)} | md5sum") == digest
    assert objects_in(rook, BUCKETS, "first")
    assert "QuotaExceeded" in rook.ceph.shell(s3(bucket, "second", "--upload-file /run/object"))
    assert "AccessDenied" in second(f"curl --silent --noproxy '*' {trust} {bucket.url}/first")
    plain = bucket.url.replace("https:", "http:")
    assert second(f"curl --silent --noproxy '*' {trust} {plain}/first || echo no") == "no\n"


def opinion(rook):
    """What `verify` makes of the CephCluster, with Ceph's health in its status."""
    return KINDS["CephCluster"].opinion({"metadata": {"generation": 1}, "status": rook.status()})


def await_opinion(rook, health, words=""):
    def holds():
        found, said = opinion(rook)
        return found == health and words in said

    assert eventually(holds, 300), opinion(rook)


def test_verify_catches_a_pool_of_buckets_that_takes_no_more(rook, bucket):
    small = s3(bucket, "small", "--upload-file /etc/passwd")
    assert rook.ceph.shell(small) == ""
    await_opinion(rook, "ready")
    rook.ceph.command("osd", "pool", "set-quota", BUCKETS, "max_objects", 1)
    await_opinion(rook, "failed", "POOL_FULL")
    assert rook.ceph.shell(f"{small} --fail --max-time 10 || echo refused") == "refused\n"
    rook.ceph.command("osd", "pool", "set-quota", BUCKETS, "max_objects", 0)
    await_opinion(rook, "ready")


def test_verify_catches_a_file_system_without_a_metadata_server(rook):
    rook.ceph.command("fs", "fail", "fast")
    await_opinion(rook, "failed", "MDS_ALL_DOWN")
    rook.ceph.command("fs", "set", "fast", "joinable", "true")
    await_opinion(rook, "ready")


def test_verify_catches_the_mounts_of_a_node_that_ceph_has_evicted(site, rook, csi):
    folder, disk = new_volume(site, csi, "fast"), new_volume(site, csi, "fast-disk")
    assert site.faults() == set()
    clients = site.node.shell(
        "cat /sys/kernel/debug/ceph/*/status /sys/bus/rbd/devices/*/client_addr"
    )
    addresses = re.findall(rf"{ADDRESSES['node'][0]}:0/\d+", clients)
    assert len(addresses) == 2, clients
    for address in addresses:
        rook.ceph.command("osd", "blocklist", "add", address)
    wanted = {
        ("storage-ceph", f"Ceph volume {folder.path}", "Permission denied"),
        ("storage-ceph", "Ceph volume /dev/rbd0", "Input/output error"),
    }
    assert eventually(lambda: site.faults() == wanted, 120), site.faults()
    for name in ("fast", "fast-disk"):
        csi.unmount(site.node, f"/pods/{name}")
    csi.mount(site.node, folder, "/pods/fast")
    csi.mount(site.node, disk, "/pods/fast-disk")
    assert site.faults() == set()
    for name in ("fast", "fast-disk"):
        csi.unmount(site.node, f"/pods/{name}")


def test_a_coded_volume_is_read_with_a_rack_lost(site, rook, csi):
    volume = new_volume(site, csi, "bulk")
    digest = write(site.node, "/pods/bulk/sample")
    csi.unmount(site.node, "/pods/bulk")
    rook.ceph.kill(f"osd.{rook.osds['osd-1']}")
    assert eventually(lambda: rook.ceph.ask("osd", "stat")["num_up_osds"] == 2)
    csi.mount(site.filer, volume, "/pods/bulk")
    assert read(site.filer, "/pods/bulk/sample") == digest
    csi.unmount(site.filer, "/pods/bulk")
    await_opinion(rook, "degraded", "OSD_DOWN")


def test_verify_catches_the_loss_of_two_racks(rook):
    for node in ("osd-1", "osd-2"):
        rook.ceph.kill(f"osd.{rook.osds[node]}")
    await_opinion(rook, "failed", "PG_AVAILABILITY")
