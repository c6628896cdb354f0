"""The role `cleanup` under the real Ansible, in a Debian root whose systemctl only takes notes."""

import subprocess

import pytest

from rackwright.operations.bringup import applied_state

from system_support import Root, debian_image

UNITS = "/etc/systemd/system"
CLEANUP = [{"include_role": {"name": "cleanup"}}]
OWNERS = {
    "health_agent": {f"{UNITS}/rackwright-health.service": "x", "/etc/rackwright/health.json": "x"},
    "nccl": {"/etc/nccl.conf": "ours"},
    "storage_clients": {f"{UNITS}/storage-old.service": "x", f"{UNITS}/storage-new.service": "x"},
    "juicefs": {"/var/cache/rackwright/juicefs.tar.gz": "x"},
}
BOOT = {
    "boot_server": {f"{UNITS}/rackwright-dhcp.service": "x"},
    **{f"boot_server-{c}": {f"/etc/rackwright/dhcp.d/{c}.conf": "x"} for c in "ab"},
    **{f"boot_server-{c}-installer": {f"/srv/rackwright-boot/{c}/files/iso": "x"} for c in "ab"},
}
DATA = ("/cache/0/volumes/file", "/var/lib/rackwright/health/findings")


@pytest.fixture
def root(tmp_path):
    made = Root(tmp_path, debian_image("bookworm"))
    made.write("/usr/bin/systemctl", '#!/bin/sh\necho "$@" >>/calls\n')
    made.shell("chmod +x /usr/bin/systemctl; touch /calls")
    yield made
    subprocess.run(["rm", "-rf", made.path], check=True)


def play(root, tasks, *, check=False, **variables):
    said = root.play([{"block": tasks, "check_mode": check}], **variables)
    assert "failed=0" in said, said
    return said


def install(root, owners):
    play(root, [{"managed_files": {"owner": o, "files": files}} for o, files in owners.items()])


def present(root, *paths):
    return [path for path in paths if (root.path / path.lstrip("/")).exists()]


def test_services_files_and_credentials_go_and_data_stays(root):
    root.write("/etc/nccl.conf", "the site's")
    install(root, OWNERS)
    own = ["/etc/rackwright/storage/old.secret", "/usr/local/bin/juicefs"]
    own.append("/etc/rackwright/health-tls/server.pem")
    for path in (*own, *DATA):
        root.write(path, "x")
    root.shell(
        applied_state.record(dict.fromkeys(("base", "cache_disks", "health_agent"), ("0", [])))
    )
    own += [path for owner, files in OWNERS.items() for path in files if owner != "nccl"]

    assert "changed=0" not in play(root, CLEANUP, check=True, rackwright_roles=["base"])
    assert present(root, *own) == own
    assert root.shell("cat /calls") == ""

    said = play(root, CLEANUP, rackwright_roles=["base"])
    assert "cache_disks no longer applies" in said
    assert present(root, *own, *DATA) == list(DATA)
    assert root.shell("cat /etc/nccl.conf") == "the site's"
    calls = root.shell("cat /calls")
    assert "stop storage-old.service" in calls
    assert "--no-reload disable --now rackwright-health.service" in calls
    assert list(applied_state.parse(root.shell(applied_state.READ[2]))) == ["base"]
    assert "changed=0" in play(root, CLEANUP, rackwright_roles=["base"])


def test_a_boot_server_goes_on_for_its_other_cluster(root):
    install(root, BOOT)
    paths = [path for files in BOOT.values() for path in files]
    play(root, CLEANUP, rackwright_roles=[], rackwright_boot_servers={"a": None})
    assert present(root, *paths) == [p for p in paths if "/a." not in p and "/a/" not in p]
    assert root.shell("cat /calls") == "try-restart rackwright-dhcp.service\n"

    servers = {"a": None, "b": None}
    play(root, CLEANUP, rackwright_roles=[], rackwright_boot_servers=servers)
    assert not present(root, *paths)
    assert "stop rackwright-boot@*.service" in root.shell("cat /calls")
    assert "changed=0" in play(root, CLEANUP, rackwright_roles=[], rackwright_boot_servers=servers)


def test_one_file_system_of_two_loses_only_its_own_credentials(root):
    install(root, {"juicefs": OWNERS["juicefs"]})
    paths = [f"/etc/rackwright/storage/{name}.secret" for name in ("old", "new")]
    for path in (*paths, "/usr/local/bin/juicefs"):
        root.write(path, "x")
    forget = [{"include_role": {"name": "storage_clients", "tasks_from": "forget"}}]
    play(root, forget, storage_clients_kept=["new"])
    assert present(root, *paths, "/usr/local/bin/juicefs") == [paths[1], "/usr/local/bin/juicefs"]
