"""The base system's tasks, with the real apt, unattended-upgrades and firewalld of Debian 12 and 13."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from jinja2 import Template

from rackwright.core import assets
from rackwright.lab.images.debs import Package, write_index
from rackwright.lab.images.recipes import kubernetes_programs
from rackwright.plan.nodes.state import as_data, node_state

from support import CONTROL, gpus, planned
from system_support import Root, debian_image, library, part_of

PLAN = planned({"control": CONTROL, "gpu": gpus(1, taints="a=b:NoSchedule")})
LEADER, WORKER = (node_state(PLAN, node) for node in PLAN.nodes)
OURS = "/etc/apt/sources.list.d/rackwright"
SOURCES = [{"include_role": {"name": "base", "tasks_from": "sources"}}]
HOLD = [
    {"system_updates": {"hold": f"{{{{ ansible_facts | rackwright_held('{what}') }}}}"}}
    for what in ("kernel", "runtime")
]


@pytest.fixture(params=["bookworm", "trixie"])
def root(request, tmp_path):
    made = Root(tmp_path, debian_image(request.param))
    yield made
    subprocess.run(["rm", "-rf", made.path], check=True)


def play(root, tasks, **variables):
    said = root.play(tasks, rackwright_node=as_data(WORKER), **variables)
    assert "failed=0" in said, said
    return said


def publish(root, name, *packages):
    """A signed repository, with its key in both forms. Returns it as the spec would name it."""
    folder, home = root.path / "srv" / name, root.folder / f"gpg-{name}"
    folder.mkdir(exist_ok=True)
    for package in packages:
        package.build(folder)
    write_index(folder)
    script = f"""
        export GNUPGHOME={home}; trap 'gpgconf --kill all' EXIT
        [ -d {home} ] || {{ mkdir -m700 {home}; gpg -q --batch --passphrase= --quick-gen-key {name} ed25519; }}
        gpg --export >key.gpg; gpg --armor --export >Release.key
        printf 'Origin: Debian\\nDate: %s\\nSHA256:\\n %s %s Packages\\n' "$(date -Ru)" \\
            $(sha256sum <Packages | cut -c-64) $(stat -c%s Packages) | gpg --clearsign >InRelease
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
    url = f"file:///srv/{name}"
    return {"url": url, "suite": "/", "key": f"{url}/Release.key", "trusted": False}


def test_apt_works_on_a_node_that_came_with_the_vendors_source(root):
    cuda = publish(root, "cuda", Package("cuda", "1", "x"))
    site = "deb [signed-by=/srv/cuda/key.gpg] file:///srv/cuda/ /\n"
    root.write("/etc/apt/sources.list.d/cuda.list", site)
    play(root, part_of("base", "package sources", root.folder), base_repositories={"cuda": cuda})
    root.shell("apt-get -qq update; apt-get -qy install cuda")


def test_unattended_upgrades_are_turned_off(root):
    root.write("/etc/apt/apt.conf.d/20auto-upgrades", 'APT::Periodic::Unattended-Upgrade "1";\n')
    play(root, part_of("base", "package sources", root.folder), base_repositories={})
    assert root.shell("apt-config shell days APT::Periodic::Unattended-Upgrade") == "days='0'\n"


def test_a_sites_source_survives_and_a_bad_one_of_ours_is_rolled_back(root):
    ours = {name: publish(root, name, Package(name, "1", "x")) for name in ("cuda", "kubeadm")}
    site = "deb [signed-by=/srv/cuda/key.gpg] file:///srv/cuda/ /\n"
    root.write("/etc/apt/sources.list.d/cuda.list", site)
    # What the release of one-line sources left on such a node.
    root.write(f"{OURS}.list", "deb [signed-by=/usr/share/keyrings/x.asc] file:///srv/cuda /\n")
    record = {"files": {f"{OURS}.list": {"sha256": "0"}}, "applied": True}
    root.write("/var/lib/rackwright/files/base-sources.json", json.dumps(record))
    assert root.faults(WORKER, "apt-sources")

    play(root, SOURCES, base_repositories=ours)
    assert not root.faults(WORKER, "apt-sources")
    assert "changed=0" in play(root, SOURCES, base_repositories=ours)
    look = f"cat /etc/apt/sources.list.d/cuda.list {OURS}.*; ls /usr/share/keyrings"
    before = root.shell(look)
    assert before.startswith(site)

    forged = publish(root, "doca", Package("doca", "1", "x")) | {"key": ours["cuda"]["key"]}
    said = root.play(SOURCES, rackwright_node={}, base_repositories=ours | {"doca": forged})
    assert "The files were put back" in said
    assert "is not signed" in said
    assert root.shell(look) == before
    root.shell("apt-get -qq -oAPT::Update::Error-Mode=any update; apt-get -qy install cuda kubeadm")


def test_the_kernel_and_containerd_change_only_in_an_upgrade_that_is_asked_for(root):
    release = root.shell("uname -r").strip().lower()

    def packages(version, kernel):
        image = f"linux-image-{kernel}"
        yield from (Package(name, version, "x") for name in (image, f"linux-headers-{kernel}"))
        yield Package("linux-image-amd64", version, "x", fields={"Depends": image})
        yield from (Package(name, version, "x") for name in ("containerd", "nvidia-open", "other"))

    def versions():
        names = "containerd linux-image-amd64 nvidia-open other"
        return root.shell(f"dpkg-query -Wf '${{Version}} ' {names}").replace("-1", "").split()

    ours = {"main": publish(root, "main", *packages("1", release))}
    root.write("/etc/apt/sources.list", "deb [signed-by=/srv/main/key.gpg] file:///srv/main /\n")
    root.write("/etc/apt/apt.conf.d/99site", 'APT::Periodic::Unattended-Upgrade "1";\n')
    names = f"linux-image-amd64 linux-headers-{release} containerd nvidia-open other"
    root.shell(f"apt-get -qq update; apt-get -qy install {names}")
    checks = ("unattended-upgrades", "kernel-hold", "runtime-hold", "driver-hold")
    assert {check for check, _ in root.faults(WORKER, *checks)} == set(checks)

    root.shell("apt-mark hold nvidia-open")
    due = [{"system_updates": {"action": "look"}, "register": "r"}, {"debug": {"var": "r.due"}}]
    assert '"r.due": false' in play(root, SOURCES + HOLD + due, base_repositories=ours)
    assert not root.faults(WORKER, *checks)
    publish(root, "main", *packages("2", "99.0.0-1-amd64"))
    root.shell("apt-get -qq update; apt-get -qy dist-upgrade")
    assert versions() == ["1", "1", "1", "2"]

    assert '"r.due": true' in play(root, [*due, {"system_updates": {"action": "upgrade"}}])
    assert versions() == ["2", "2", "1", "2"]
    root.shell("dpkg -s linux-headers-99.0.0-1-amd64")
    assert not root.faults(WORKER, *checks)
    assert '"r.due": true' in play(root, due), "until the node has been rebooted"


def test_only_a_new_and_idle_node_may_be_rebooted_without_the_flag(root):
    asking = [{"include_role": {"name": "drain", "tasks_from": "permission"}}]
    play(root, asking)
    root.write("/var/lib/rackwright/applied/base.seen", "")
    assert "Pass --allow-reboot, since the node is in service" in root.play(
        asking, rackwright_node=as_data(WORKER)
    )


def test_secure_boot_takes_the_certificate_from_the_settings_of_dkms(root):
    variable = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
    assert not root.faults(WORKER, "secure-boot")
    root.write(variable, "\6\0\0\0\1")
    root.write("/etc/dkms/framework.conf.d/site.conf", 'mok_certificate="/etc/site.der"\n')
    root.write("/etc/site.der", "0\2 a certificate")
    found = "Secure Boot on, and /etc/site.der not enrolled"
    assert root.faults(WORKER, "secure-boot") == {("secure-boot", found)}
    root.write("/sys/firmware/efi/mok-variables/MokListRT", "a heading 0\2 a certificate, another")
    assert not root.faults(WORKER, "secure-boot")


def test_plain_ansible_refuses_a_disk_with_data_before_any_role(root):
    plan = planned({"cpu": gpus(1, "cpu-80", cache={"disks": "/dev/disk/by-id/a"})}, None)
    root.write("/dev/disk/by-id/a", "precious")
    said = root.play(
        [{"include_role": {"name": "preflight"}}],
        rackwright_node=as_data(node_state(plan, plan.nodes[0])),
        rackwright_roles=["base", "cache_disks"],
        rackwright_kubeconfig="unused",
    )
    assert "holds data of an unknown kind; --wipe-disks would erase it" in said, said


FIREWALLD = """
mkdir -p /run/dbus; dbus-daemon --system; firewalld --nofork --nopid --log-target console >/tmp/log 2>&1 &
unshare --net sleep 300 & far=$!
for n in $(seq 120); do firewall-cmd -q --state && break; sleep 1; done
firewall-cmd --state || cat /tmp/log
ip link add near type veth peer name far netns $far
ip address add 192.0.2.1/24 dev near; ip address add {own} dev near; ip link set near up
there() {{ nsenter -t $far -n "$@"; }}
there ip address add 192.0.2.2/24 dev far; there ip link set far up; there ip route add default via 192.0.2.1
for port in 6443 2379; do
    there python3 -c "import socket; s = socket.socket(); s.settimeout(5); print($port, s.connect_ex(('{own}', $port)) == 111)"
done
"""


def test_firewalld_lets_a_workstation_reach_the_api_and_nothing_else(root):
    """Nothing listens, so the kernel answers "connection refused" to what the firewall lets in."""
    play(
        root,
        part_of("kubeadm", "Write the node's files", root.folder),
        kubeadm_node=as_data(LEADER.kubernetes),
        kubeadm_link={"stdout": "2: eth0"},
    )
    root.shell("firewall-offline-cmd --check-config")
    said = root.shell(FIREWALLD.format(own=LEADER.address.partition("/")[0]))
    assert said.endswith("6443 True\n2379 False\n"), said


def test_ufw_gets_the_same_rules(root):
    template = Template(assets.locate("roles/kubeadm/templates/firewall.sh.j2").read_text())
    script = template.render(
        kubeadm_node=as_data(LEADER.kubernetes),
        kubeadm_api_addresses=[LEADER.kubernetes.vip.address],
    )
    added = root.shell(f"ufw --force enable || :\n{script}\n{script}\nufw show added")
    assert f"ufw route allow from {LEADER.kubernetes.trusted[0]}" in added
    assert f"to {LEADER.kubernetes.endpoint.replace(':', ' port ')} proto tcp" in added


def test_kubeadm_accepts_our_documents_and_refuses_a_sites_misspelt_key(tmp_path):
    member, program = library("kubeadm_member"), kubernetes_programs(print) / "kubeadm"

    def run_command(words):
        done = subprocess.run(
            ["unshare", "--net", program, *words[1:]], capture_output=True, text=True, check=False
        )
        return done.returncode, done.stdout, done.stderr

    def fail_json(msg):
        sys.exit(msg)

    module = SimpleNamespace(tmpdir=tmp_path, run_command=run_command, fail_json=fail_json)
    invitation = {"token": "abcdef.0123456789abcdef", "authority": "sha256:" + "0" * 64}
    for state in (LEADER, WORKER):
        member.checked_option(module, [member.join_document(as_data(state.kubernetes), invitation)])
    member.checked_option(module, LEADER.kubernetes.init)
    for part in ("cluster", "kubelet", "proxy"):
        plan = planned({"control": CONTROL}, None, software={"kubernetes": {part: {"maxPod": 1}}})
        with pytest.raises(SystemExit, match='unknown field "maxPod"'):
            member.checked_option(module, node_state(plan, plan.nodes[0]).kubernetes.init)
