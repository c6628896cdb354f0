"""Linux's NFS server, mounted by the role and as the kubelet mounts the stack's volumes."""

import pytest
from linux_filer import SECOND, export
from mounts_support import read, write
from simulated_mounter import mount_volume

from rackwright.core.errors import StepFailedError

from lab_support import eventually

FILES, APPLIANCE = "/storage/files", "/storage/appliance"


def source(site, path):
    return site.node.shell(f"findmnt --nocanonicalize -no SOURCE --mountpoint {path}").strip()


def test_a_second_bringup_has_no_work_and_verify_no_fault(site):
    assert site.faults() == set()
    assert site.bringup()["ran"] == {}
    assert site.bringup("--full")["changed"] == {}


def test_what_one_client_writes_another_reads_and_a_sharing_tenant_cannot_change(site):
    mount_volume(site.filer, site.stack["PersistentVolume", "files.vision.files"], "/pods/own")
    shared = site.stack["PersistentVolume", "files.speech.vision-files"]
    mount_volume(site.node, shared, "/pods/shared")
    digest = write(site.filer, "/pods/own/sample")
    assert read(site.node, f"{FILES}/volumes/vision/files/sample") == digest
    assert read(site.node, "/pods/shared/sample") == digest
    assert site.node.shell("runuser -u ops -- cat /volumes/vision/files/sample | md5sum") == digest
    with pytest.raises(StepFailedError, match="Read-only file system"):
        write(site.node, "/pods/shared/more")
    site.node.shell("umount /pods/shared")
    site.filer.shell("umount /pods/own")


def test_a_folder_of_the_nodes_own_mount_is_a_volume_over_nfs_3(site):
    volume = site.stack["PersistentVolume", "appliance.vision.appliance"]
    mount_volume(site.node, volume, "/pods/appliance")
    assert ",vers=3," in site.node.shell("findmnt -no OPTIONS /pods/appliance")
    digest = write(site.node, "/pods/appliance/sample")
    site.node.shell("umount /pods/appliance")
    site.filer.shell(f"mount -t nfs {SECOND}:/srv/appliance /mnt")
    assert read(site.filer, "/mnt/volumes/vision/appliance/sample") == digest
    site.filer.shell("umount /mnt")


def test_a_lost_mount_and_a_lost_folder_are_caught_and_mended(site):
    site.node.shell(f"rm -r {FILES}/volumes/vision/files; umount {APPLIANCE}")
    assert site.faults() >= {
        ("storage-mount", APPLIANCE, "not mounted"),
        ("storage-folders", f"{FILES}/volumes/vision/files", "missing"),
    }
    site.bringup()
    assert site.faults() == set()


def test_another_export_and_other_options_are_caught(site):
    site.node.shell(f"mount -t nfs -o soft,nosuid,nodev 192.0.2.3:/srv/other {FILES}")
    found = site.faults()
    site.node.shell(f"umount {FILES}")
    assert found >= {
        ("storage-export", f"{FILES}'s export", "192.0.2.3:/srv/other"),
        ("storage-export", f"{FILES}'s options", "without hard"),
    }


def test_a_busy_mount_is_never_taken_for_the_new_one_and_a_squashed_root_is_explained(site):
    site.node.shell(f"systemd-run --quiet --unit=job --working-directory={FILES} sleep 3000")
    site.edit("/srv/files", "/srv/other")
    assert "device is busy" in site.bringup("--drain", expect=1)["failed"]["node"]
    site.node.shell("systemctl stop job")
    export(site.filer, "/srv/other", "rw,root_squash")
    assert "no_root_squash" in site.bringup(expect=1)["failed"]["node"]
    assert source(site, FILES) == "192.0.2.3:/srv/other"
    site.edit()
    site.bringup()
    assert source(site, FILES) == "192.0.2.3:/srv/files"


def test_a_dead_server_is_named_and_the_spec_can_leave_it(site):
    site.filer.shell(f"ip route add blackhole 192.0.2.2 table 9; ip rule add from {SECOND} table 9")
    try:
        assert ("storage-answers", APPLIANCE, "no answer in 30 s") in site.faults()
        said = site.bringup("--full", expect=1)["failed"]["node"]
        assert f"{SECOND}:/srv/appliance, at {APPLIANCE}, does not answer" in said
        site.edit(f"{SECOND}:/srv/appliance", "192.0.2.3:/srv/appliance")
        site.bringup()
        assert source(site, APPLIANCE) == "192.0.2.3:/srv/appliance"
    finally:
        site.filer.shell(f"ip rule delete from {SECOND} table 9; ip route flush table 9")
    site.edit()
    site.bringup()
    assert eventually(lambda: not site.faults(), 120), site.faults()
