"""The way back from a lost operator's machine, with the real engine, API server, sshd and age."""

import base64
import os
import shutil

import pytest

from rackwright.runners.tools.cache import run
from rackwright.runners.tools.debian import debian_program

from engine_site import engine_site

OWN = """
import secrets
made_once = pulumi.ResourceOptions(provider=stack.provider, ignore_changes=["data"])
k8s.core.v1.Secret("own", metadata={"name": "own"}, opts=made_once,
    data=pulumi.Output.secret({"seed": secrets.token_hex()}))
k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"}, data={"a": "%s"}, opts=ours)
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    with engine_site(tmp_path, monkeypatch) as running:
        yield running


def lose_the_machine(site):
    """What is left is a clone of the repository, in another place, without the stack's settings."""
    clone = site.folder.with_name("clone")
    shutil.copytree(site.folder, clone, ignore=shutil.ignore_patterns(".rackwright", "Pulumi.a.*"))
    shutil.rmtree(site.folder)
    site.folder = clone


def assert_way_back(site):
    seed = site.get("secret", "own")["data"]
    lose_the_machine(site)
    assert "rackwright recovery restore" in site.up("--yes", expect=1)["check"]["summary"]
    site.rackwright("recovery", "restore", ".", f"--identity={site.key}")
    site.pulumi("preview", "--stack=a", "--refresh", "--expect-no-changes")
    assert site.up()["pulumi"]["changes"] == 0
    assert site.get("secret", "own")["data"] == seed


def test_the_state_comes_back_from_a_control_node(site, tmp_path):
    site.start()
    site.program(after=OWN % "first")
    assert site.up()["backup"]["figures"] == {"places": 1}
    (copy,) = site.control.root.glob("var/backups/rackwright/acme/*")
    assert copy.stat().st_mode & 0o777 == 0o600
    assert not (site.control.root / "srv/made.tar.gz").exists()

    age = f"{debian_program('age', 'age', print)} --decrypt --identity {site.key}"
    etcd = f"{age} {copy} | tar xzO state/clusters/a/etcd-latest.tar.gz.age"
    opened = run(["sh", "-c", f"{etcd} | {age} | tar xzO pki/ca.key"])
    assert opened == (tmp_path / "api/pki/ca.key").read_text()
    assert_way_back(site)


def test_an_adopted_cluster_keeps_the_copy_in_secrets_and_is_asked_about(site):
    site.start(adopted=True)
    site.program(after=OWN % "first")
    assert "pass --yes" in site.up(expect=1)["pulumi"]["summary"]
    assert "create ConfigMap settings" in site.shown
    assert site.get("configmap", "settings") is None
    large = base64.b64encode(os.urandom(2_000_000))
    (site.folder / ".rackwright/large").write_bytes(large)
    site.up("--yes")
    assert_way_back(site)
    assert (site.folder / ".rackwright/large").read_bytes() == large


def test_up_asks_before_it_changes_a_running_stack(site):
    site.start()
    site.program(after=OWN % "first")
    site.up()
    site.program(after=OWN % "second")
    site.server.kubectl("delete", "secret", "own")
    assert "Make 2 changes to the stack a?" in site.up(expect=1)["pulumi"]["summary"]
    assert "create Secret own\n" in site.shown
    assert "update ConfigMap settings: data.a\n" in site.shown
    assert (site.get("configmap", "settings")["data"], site.get("secret", "own")) == (
        {"a": "first"},
        None,
    )
    site.up("--yes")
    assert site.get("configmap", "settings")["data"] == {"a": "second"}
