"""What pre-flight refuses, and which machines may be rebooted without asking."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts, probe_arguments
from rackwright.operations.bringup import preflight, runtimes, usage
from rackwright.plan.nodes.state import node_state
from rackwright.render.roles import ROLES

from node_facts import healthy
from node_facts.system import PCI, SECURE_BOOT
from support import CONTROL, gpus, planned

PROCESSES = "".join(
    f"{pid:7} {parent:7} {uid:5} {name:16} 0::{group}\n"
    for pid, parent, uid, name, group in (
        (1, 0, 0, "systemd", "/init.scope"),
        (700, 1, 0, "sshd", "/system.slice/ssh.service"),
        (710, 1, 113, "nvidia-persiste", "/system.slice/nvidia-persistenced.service"),
        (800, 1, 1000, "systemd", "/user.slice/user-1000.slice/user@1000.service/init.scope"),
        (900, 700, 0, "sshd-session", "/user.slice/user-1000.slice/session-4.scope"),
        (901, 900, 1000, "sshd-session", "/user.slice/user-1000.slice/session-4.scope"),
        (902, 901, 1000, "sudo", "/user.slice/user-1000.slice/session-4.scope"),
        (903, 902, 0, "python3", "/user.slice/user-1000.slice/session-4.scope"),
        (904, 903, 0, "ps", "/user.slice/user-1000.slice/session-4.scope"),
        (905, 903, 0, "lspci", "/user.slice/user-1000.slice/session-4.scope"),
    )
)
SOCKETS = """\
LISTEN 0 128 0.0.0.0:22 0.0.0.0:* users:(("sshd",pid=700,fd=3))
LISTEN 0 4096 *:9000 *:* users:(("site-daemon",pid=720,fd=3))
ESTAB 0 0 192.0.2.9:22 192.0.2.1:40000 users:(("sshd-session",pid=901,fd=4))
ESTAB 0 0 [::ffff:127.0.0.1]:9000 [::ffff:127.0.0.1]:40001 users:(("site-daemon",pid=720,fd=4))
ESTAB 0 0 192.0.2.9:40002 192.0.2.1:443 users:(("site-agent",pid=730,fd=4))
TIME-WAIT 0 0 192.0.2.9:9000 192.0.2.7:40003
"""
BROUGHT_UP = "/var/lib/rackwright/applied/base.seen"
V1 = "#subsys_name\thierarchy\tnum_cgroups\tenabled\n" + "".join(
    f"{name}\t{n}\t1\t1\n" for n, name in enumerate(("cpuset", "cpu", "memory", "pids"), 1)
)


class Machine:
    """A DGX H100 that is healthy, idle, and new to Rackwright."""

    def __init__(self, **software):
        pools = {"control": CONTROL, "gpu": gpus(1, cache={"raid": True})}
        plan = planned(pools, software=software)
        self.state = node_state(plan, plan.nodes[-1])
        self.found = healthy(self.state)
        self.files, self.links = self.found["files"], self.found["links"]
        self.links |= {link: [] for need in preflight.needs(self.state) for link in need.links}
        self.says("processes", f"904\n{PROCESSES}")
        self.says("GPU processes", "")
        self.says("sockets", SOCKETS)
        self.says("runtimes", "dnf\n")

    def says(self, command, out, status=0):
        self.found["commands"][command] = {"status": status, "out": out, "err": ""}

    def runs(self, uid, name, group):
        self.says("processes", f"904\n{PROCESSES}   2000       1 {uid:5} {name:16} {group}\n")

    def refusal(self, roles=ROLES, reboot=False):
        return "; ".join(preflight.obstacles(self.state, Facts(self.found), roles, reboot=reboot))

    @property
    def usage(self):
        return usage.usage(Facts(self.found), self.state.role)


def test_a_new_machine_that_lacks_its_kernel_arguments_is_rebooted_only_if_it_is_idle():
    machine = Machine()
    machine.files["/proc/cmdline"] = "ro quiet\n"
    assert (machine.refusal(), machine.usage.in_service) == ("", False)
    machine.runs(1001, "torchrun", "0::/system.slice/train.service")
    assert machine.refusal() == (
        "it needs a reboot for iommu=pt pci=realloc=off, and it runs torchrun. "
        "End that work, or pass --allow-reboot"
    )
    assert machine.refusal(reboot=True) == machine.refusal(roles=["nccl"]) == ""


@pytest.mark.parametrize("mark", [BROUGHT_UP, "/etc/kubernetes/kubelet.conf"])
def test_an_idle_node_in_service_is_neither_rebooted_nor_kept_from_other_changes(mark):
    machine = Machine()
    machine.files["/proc/cmdline"], machine.links[mark] = "ro quiet\n", [mark]
    assert (machine.refusal(), str(machine.usage)) == ("", "is in service")


@pytest.mark.parametrize(
    ("uid", "name", "group", "busy"),
    [
        (0, "python", "0::/user.slice/user-0.slice/session-9.scope", True),
        (0, "vllm serve", "0::/system.slice/docker-0a1b.scope", True),
        (0, "python", "4:memory:/docker/0a1b,1:name=systemd:/docker/0a1b", True),
        (0, "slurmd", "0::/system.slice/slurmd.service", True),
        (0, "ansible-playboo", "-", True),
        (1000, "tmux: server", "0::/user.slice/user-1000.slice/session-2.scope", True),
        (1000, "bash", "0::/user.slice/user-1000.slice/session-2.scope", False),
        (1000, "pipewire", "0::/user.slice/user-1000.slice/user@1000.service/session.slice", False),
        (0, "dockerd", "0::/system.slice/docker.service", False),
        (65534, "dnsmasq", "0::/system.slice/dnsmasq.service", False),
    ],
)
def test_work_is_told_from_what_a_system_runs_by_itself(uid, name, group, busy):
    machine = Machine()
    machine.runs(uid, name, group)
    assert machine.usage.work == ((name,) if busy else ())


@pytest.mark.parametrize(
    ("command", "out", "status"),
    [
        ("GPU processes", "4242\n", 0),
        ("GPU processes", "Driver/library version mismatch", 18),
        ("processes", "", 0),
        ("sockets", "ss: not found", 127),
        ("sockets", "?", 0),
        ("sockets", f"{SOCKETS}ESTAB 0 0 192.0.2.9:9000 192.0.2.7:40003\n", 0),
        ("processes", f"904\n{PROCESSES}?\n", 0),
    ],
)
def test_work_on_the_gpus_a_client_and_work_that_cannot_be_listed_count(command, out, status):
    machine = Machine()
    machine.says(command, out, status)
    assert machine.usage.in_service


@pytest.mark.parametrize(
    ("role", "mount", "work"),
    [
        ("worker", "/ost0 rw - lustre /dev/sdb", ("lustre at /ost0",)),
        ("worker", "/raid rw - ext4 /dev/md1", ()),
        ("storage", "/raid rw - ext4 /dev/md1", ("ext4 at /raid",)),
        ("storage", "/boot/efi rw - vfat /dev/sda1", ()),
    ],
)
def test_a_file_system_that_may_be_served_is_work(role, mount, work):
    machine = Machine()
    machine.files["/proc/self/mountinfo"] = f"40 30 9:1 / {mount} rw\n"
    assert usage.usage(Facts(machine.found), role).work == work


def test_a_server_in_the_kernel_is_work():
    machine = Machine()
    machine.files["/var/lib/nfs/etab"] = "/data\t*(rw)\n"
    machine.links["/sys/kernel/config/nvmet/subsystems/*"] = ["/sys/kernel/config/x"]
    assert str(machine.usage) == "runs an NVMe target, an NFS export"


@pytest.mark.skipif(not (shutil.which("ps") and shutil.which("ss")), reason="no ps or ss")
def test_the_real_ps_and_ss_are_understood(tmp_path):
    (tmp_path / "slurmd").symlink_to("/bin/sleep")
    listener = socket.create_server(("127.0.0.1", 0))
    with listener, subprocess.Popen([tmp_path / "slurmd", "60"]) as daemon:
        try:
            said = subprocess.check_output([sys.executable, *probe_arguments([usage.NEEDS])[1:]])
        finally:
            daemon.kill()
    facts = Facts.from_output(said.decode()).with_output("GPU processes", "")
    # Over SSH the daemon belongs to our own login, which is never work.
    over_ssh = "sshd" in facts.output("processes")
    work = usage.usage(facts, "worker").work
    assert "slurmd" in work or over_ssh
    assert not [name for name in work if "cannot be listed" in name]


@pytest.mark.parametrize(
    ("given", "planned_"),
    [
        (None, "iommu=pt pci=realloc=off"),
        (["hugepages=8"], "iommu=pt pci=realloc=off hugepages=8"),
        (["pci=realloc=on", "iommu=nopt"], "pci=realloc=on iommu=nopt"),
        (["iommu.passthrough=0"], "pci=realloc=off iommu.passthrough=0"),
        ([], ""),
    ],
)
def test_a_sites_kernel_arguments_do_not_displace_the_hardwares(given, planned_):
    state = Machine(kernel_arguments=given).state
    assert " ".join(state.system.kernel_arguments) == planned_
    assert bool(checks_for(state, "iommu")) == ("iommu=pt" in planned_)


def test_an_iommu_that_is_off_passes_and_an_empty_pci_tree_does_not():
    machine = Machine()
    (check,) = checks_for(machine.state, "iommu")
    for remove, faults in (("iommu_group", 0), (PCI, 1)):
        for path in [path for path in machine.files if remove in path]:
            del machine.files[path]
        assert len(check.faults(machine.state, Facts(machine.found))) == faults


@pytest.mark.parametrize(("architecture", "faults"), [("x86_64", 2), ("aarch64", 0)])
def test_an_iommu_may_translate_on_arm_only(architecture, faults):
    machine = Machine()
    (check,) = checks_for(machine.state, "iommu")
    machine.files |= {path: "DMA-FQ\n" for path in machine.files if "iommu_group" in path}
    machine.says("architecture", f"{architecture}\n")
    assert len(check.faults(machine.state, Facts(machine.found))) == faults


@pytest.mark.parametrize(
    ("installed", "configured", "cure"),
    [
        ("apt containerd.io docker-ce docker-ce-cli", 0, "apt-get remove docker-ce containerd.io"),
        ("apt containerd.io docker-ce", 1, "apt-get remove docker-ce containerd.io"),
        ("apt containerd.io", 0, "apt-get remove containerd.io"),
        ("apt containerd runc docker.io", 0, "apt-get remove docker.io"),
        ("apt containerd runc docker.io", 1, None),
        ("apt containerd runc docker-ce-cli docker-registry", 0, None),
        ("dnf runc", 0, "dnf install crun && dnf remove --noautoremove runc"),
        ("dnf containerd.io docker-ce", 0, "dnf remove --noautoremove docker-ce"),
        ("dnf containerd.io docker-ce", 1, None),
        ("dnf containerd.io", 0, None),
    ],
)
def test_a_sites_container_runtime_is_neither_removed_nor_taken_over(installed, configured, cure):
    machine, record = Machine(), "/var/lib/rackwright/files/containerd.json"
    machine.says("runtimes", installed.replace(" ", "\n"))
    machine.links[record] = [record] * configured
    assert machine.refusal().partition(", and run ")[2] == (f"'{cure}'" if cure else "")
    assert bool(machine.refusal()) == bool(cure)
    assert machine.refusal(roles=["base"]) == ""


@pytest.mark.parametrize(("out", "status"), [("apt\n", 2), ("", 0)])
def test_container_runtimes_that_cannot_be_listed_are_refused(out, status):
    machine = Machine()
    machine.says("runtimes", out, status)
    assert "container runtimes cannot be listed" in machine.refusal()


@pytest.mark.skipif(not shutil.which("apt-get"), reason="no apt")
@pytest.mark.parametrize(
    ("status", "refused"),
    [
        ("install ok installed", True),
        ("hold ok installed", True),
        ("install ok unpacked", True),
        ("deinstall ok config-files", False),
    ],
)
def test_the_real_dpkg_shows_docker_until_it_is_removed(tmp_path, status, refused):
    rest = f"Status: {status}\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n\n"
    names = ("containerd.io", "docker-ce")
    (tmp_path / "status").write_text("".join(f"Package: {name}\n{rest}" for name in names))
    said = subprocess.check_output(
        runtimes.NEEDS.commands["runtimes"], env=os.environ | {"DPKG_ADMINDIR": str(tmp_path)}
    )
    machine = Machine()
    machine.says("runtimes", said.decode())
    assert machine.refusal() == refused * (
        "bring-up installs its own containerd, which would remove docker-ce, containerd.io. "
        "Stop or move the containers that need them, "
        "and run 'apt-get remove docker-ce containerd.io'"
    )


def test_secure_boot_is_refused_until_the_key_of_dkms_is_enrolled():
    machine = Machine()
    machine.files[SECURE_BOOT] = "\6\0\0\0\1"
    assert "Secure Boot on, and /var/lib/dkms/mok.pub not made. Turn" in machine.refusal()
    machine.says("certificates", "certificate /var/lib/dkms/mok.pub\n3082aa\na159c03082bb\n")
    assert "not enrolled" in machine.refusal()
    assert "mokutil --import" in machine.refusal()
    machine.says("certificates", "certificate /var/lib/dkms/mok.pub\n3082aa\na159c03082aa\n")
    assert machine.refusal() == ""


def test_a_port_mode_is_not_set_on_a_node_that_may_not_be_rebooted():
    machine = Machine()
    scan = json.loads(machine.found["commands"]["pci scan"]["out"])
    (port,) = (one for one in scan["ports"] if one["address"] == "0000:40:00.0")
    port.update(mode="Ethernet", linked=False)
    machine.says("pci scan", json.dumps(scan))
    assert machine.refusal() == ""
    machine.links[BROUGHT_UP] = [BROUGHT_UP]
    assert machine.refusal() == (
        "it needs a reboot to put mlx5_3 at 0000:40:00.0 in InfiniBand mode, "
        "and it is in service. Pass --allow-reboot"
    )
    assert machine.refusal(reboot=True) == machine.refusal(roles=["base"]) == ""


def test_acs_that_a_locked_down_kernel_keeps_on_is_refused():
    machine = Machine()
    machine.files["/sys/kernel/security/lockdown"] = "none [integrity] confidentiality\n"
    machine.says("certificates", "certificate /var/lib/dkms/mok.pub\n3082aa\n3082aa\n")
    machine.says("virtual", "none\n", 1)
    assert machine.refusal() == ""
    machine.says("lspci", machine.found["commands"]["lspci"]["out"].replace("Valid-", "Valid+"))
    assert "keeps setpci from turning it off" in machine.refusal()
    machine.says("virtual", "kvm\n")
    assert machine.refusal() == ""


@pytest.mark.parametrize(
    ("version", "kubelet", "refused"),
    [
        ("1.34.3", {}, False),
        ("1.34.3", {"failCgroupV1": True}, True),
        ("1.35.0", {}, True),
        ("1.35.0", {"failCgroupV1": False}, False),
    ],
)
def test_cgroup_v1_is_refused_where_the_kubelet_would_not_start(version, kubelet, refused):
    machine = Machine(kubernetes={"version": version, "kubelet": kubelet})
    assert machine.refusal() == ""
    del machine.files["/sys/fs/cgroup/cgroup.controllers"]
    machine.files["/proc/cgroups"] = V1
    assert ("found v1. Boot with systemd.unified_cgroup" in machine.refusal()) == refused
    assert bool(machine.refusal()) == refused


def test_broken_apt_sources_are_refused_unless_they_may_be_ours_to_mend():
    machine = Machine()
    machine.says("apt", "E: Malformed entry 1 in list file /etc/apt/sources.list.", 100)
    assert "Malformed entry 1" in machine.refusal()
    machine.links["/etc/apt/sources.list.d/rackwright.*"] = ["/x/rackwright.list"]
    assert machine.refusal() == ""


def test_missing_cache_disks_are_refused_and_unmounted_ones_are_looked_into():
    machine, asked = Machine(), []

    def shell(command, source):
        asked.append(source)
        return f"Welcome\n{json.dumps(['taken'])}\n"

    def ask():
        return preflight.disk_obstacles(machine.state, Facts(machine.found), shell, wipe=False)

    assert (ask(), asked) == ([], [])
    machine.files["/proc/self/mountinfo"] = "30 1 9:0 / / rw - ext4 /dev/md0 rw\n"
    assert ask() == ["taken"]
    assert "refusals(['/dev/nvme2n1', " in asked[0]
    machine.says("lsblk", '{"blockdevices": []}')
    assert machine.refusal().startswith("cache disks: 0 disks match")
    assert machine.refusal(roles=["base"]) == ""


def test_every_refusal_of_ours_has_a_cure():
    machine = Machine()
    machine.files["/etc/os-release"] = "ID=alpine\n"
    machine.says("df", "Avail\n1G\n")
    assert "found alpine-. Install that system" in machine.refusal()
    assert "found 1 GiB. Free some space" in machine.refusal()


@pytest.mark.parametrize(
    ("more", "fix"),
    [((), "add --allow-reboot"), (("--allow-reboot", "--roles=base"), "remove --roles")],
)
def test_an_upgrade_of_the_system_needs_the_reboot_and_every_role(rackwright, spec, more, fix):
    assert fix in rackwright("bringup", spec(""), "--upgrade-os", *more, expect=2).err.lower()
