"""What the lab cannot run, given to the checker of the program that would."""

import json
import subprocess

import pytest
from jinja2 import Environment

from rackwright.core import assets
from rackwright.lab.images.recipes import kubernetes_programs
from rackwright.lab.images.roots import machine_root
from rackwright.plan.nodes.state import as_data, node_state
from rackwright.render.boot import BootFiles
from rackwright.render.software.downloads import kubernetes_images

from support import CONTROL, gpus, planned


def in_image(kind, script, stdin):
    """In a machine's image, with no network and nothing kept."""
    enter = 'mount -t tmpfs tmpfs "$1/tmp" && exec chroot "$1" sh -c "$2"'
    return subprocess.run(
        ["unshare", "--mount", "--net", "sh", "-c", enter, "-", machine_root(kind, print), script],
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )


def test_netplan_accepts_ipoib_rails():
    plan = planned({"eight": gpus(4), "four": gpus(4, "h100-4x")})
    state = node_state(plan, plan.nodes[-1])
    jinja = Environment(trim_blocks=True)
    jinja.filters |= {"to_json": json.dumps, "split": str.split}
    template = jinja.from_string(assets.locate("roles/rails/templates/netplan.yaml.j2").read_text())
    script = (
        "mkdir -p /tmp/etc/netplan && cat >/tmp/etc/netplan/rails.yaml && "
        "/lib/netplan/generate --root-dir /tmp; cat /tmp/run/systemd/network/*rail0.network"
    )
    done = in_image("node", script, template.render(rails_links=as_data(state.rails)))
    assert f"Address={state.rails[0].address}" in done.stdout, done.stderr
    assert "Destination=0.0.0.0/0\nScope=link\nTable=101" in done.stdout


def test_kubeadm_accepts_the_default_configuration(tmp_path):
    plan = planned({"control": CONTROL}, None)
    documents = node_state(plan, plan.nodes[0]).kubernetes.init
    (tmp_path / "kubeadm.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    kubeadm = kubernetes_programs(print) / "kubeadm"
    command = [
        "unshare",
        "--net",
        kubeadm,
        "config",
        "validate",
        "--config",
        tmp_path / "kubeadm.yaml",
    ]
    assert subprocess.run(command, capture_output=True, text=True, check=False).stdout == "ok\n"


@pytest.mark.parametrize("version", ["1.33.4", "1.34.3"])
def test_downloads_lists_the_images_that_kubeadm_does(version):
    plan = planned({"control": CONTROL}, None, software={"kubernetes": {"version": version}})
    kubeadm = kubernetes_programs(print, version) / "kubeadm"
    command = [
        "unshare",
        "--net",
        kubeadm,
        "config",
        "images",
        "list",
        "--kubernetes-version",
        version,
    ]
    assert set(kubernetes_images(plan)) == set(subprocess.check_output(command, text=True).split())


def test_debconf_accepts_the_preseed():
    boot = {
        "server": "192.0.2.1",
        "public_key": "ssh-ed25519 AAAA",
        "source": "http://example.com/d",
    }
    plan = planned(1, None, boot=boot, software={"os": "debian-12"}, access={"known_hosts": "k"})
    text = BootFiles(plan).for_node(plan.nodes[0])["preseed.cfg"]
    check = "debconf-set-selections --checkonly"
    assert in_image("node", check, text).stderr == ""
    assert "Unknown type" in in_image("node", check, text.replace("boolean", "bool")).stderr
