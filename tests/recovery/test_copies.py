"""Copies of the state folder, kept in a folder. tests/validators/test_recovery.py has the nodes."""

import io
import json
import shutil
import stat
import sys
import tarfile
from dataclasses import replace

import pyrage
import pytest

from rackwright.core.errors import StepFailedError
from rackwright.operations.bringup.kubernetes import Operations
from rackwright.operations.bringup.rollout import BringupResult
from rackwright.operations.recovery import etcd
from rackwright.operations.recovery.copies import KEPT
from rackwright.operations.recovery.holders import OnNode
from rackwright.operations.up.stages import SKIPPABLE, STAGES, design
from rackwright.project import Project
from rackwright.runners.tools.cache import run

from support import CONTROL, cluster, fleet, gpus

CHECKPOINT = "pulumi/.pulumi/stacks/rackwright/a.json"
STATE = {
    "pulumi-passphrase": "the passphrase",
    "authority/0123.pem": "the authority's key",
    "clusters/a/kubeconfig": "the administrator's key",
    "added/by/a/later/release": "anything",
    CHECKPOINT: '{"version": 3}',
}
KUBERNETES = cluster({"gpu": gpus(1), "control": CONTROL})


def only(stage):
    return f"--skip={','.join(other for other in SKIPPABLE if other != stage)}"


@pytest.fixture
def site(rackwright, spec, tmp_path, monkeypatch):
    """A fleet whose control node never answers. Returns its state folder."""

    def silent(_):
        raise StepFailedError("no route to host")

    monkeypatch.setattr(OnNode, "names", silent)
    for name in ("BACKEND_URL", "CONFIG_PASSPHRASE", "CONFIG_PASSPHRASE_FILE"):
        monkeypatch.delenv(f"PULUMI_{name}", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "share").mkdir()
    path = spec(fleet(KUBERNETES, recovery={"recipients": "recovery.pub", "folder": "share"}))
    rackwright("lock", path)
    (tmp_path / "key").write_text(rackwright("recovery", "key", path).out)
    for name, text in STATE.items():
        Project(path).state(name).parent.mkdir(parents=True, exist_ok=True)
        Project(path).state(name).write_text(text)
    monkeypatch.setattr(etcd, "root_transfer", lambda *_: lambda *_: packed({"pki/ca.key": "CA"}))
    return tmp_path / ".rackwright"


def packed(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


def copies(site):
    return sorted(site.parent.glob("share/acme/*"))


def restore(rackwright, *options, expect=0):
    return rackwright("recovery", "restore", ".", "--identity=key", *options, expect=expect)


def test_up_copies_the_whole_folder_and_it_comes_back_private(rackwright, site):
    said = rackwright("up", ".", only("backup"))
    assert "warning: no copy on a-control-001: no route to host" in said.err
    (copy,) = copies(site)
    assert copy.read_bytes().startswith(b"age-encryption.org/v1\n")
    backup = (site / "clusters/a/etcd-latest.tar.gz.age").read_bytes()
    shutil.rmtree(site)
    restore(rackwright, "--dry-run")
    assert not (site / CHECKPOINT).exists()
    restore(rackwright)
    assert {name: (site / name).read_text() for name in STATE} == STATE
    assert (site / "clusters/a/etcd-latest.tar.gz.age").read_bytes() == backup
    assert {stat.S_IMODE((site / name).stat().st_mode) for name in STATE} == {0o600}
    assert stat.S_IMODE(site.stat().st_mode) == 0o700
    rackwright("up", ".", only("backup"))


def test_the_secret_key_is_stored_nowhere(site):
    secret = (site.parent / "key").read_text().strip()
    assert secret.startswith("AGE-SECRET-KEY-1")
    files = [path for path in site.parent.rglob("*") if path.is_file()]
    assert [path.name for path in files if secret.encode() in path.read_bytes()] == ["key"]


def test_check_names_what_is_missing_and_up_does_not_start(rackwright, spec, tmp_path):
    spec(fleet(KUBERNETES, recovery=None))
    assert "recovery: {recipients: recovery.pub}" in rackwright("check", ".", expect=1).out
    assert "recovery-key" in rackwright("up", ".", only("backup"), expect=1).err
    spec(fleet(KUBERNETES))
    assert "run: rackwright recovery key" in rackwright("up", ".", only("backup"), expect=2).err
    assert not (tmp_path / "fleet.lock").exists()


def test_an_ssh_key_of_this_machine_is_not_enough_and_a_colleagues_is(rackwright, site, tmp_path):
    own, theirs = tmp_path / "home/.ssh/id_ed25519", tmp_path / "key"
    own.parent.mkdir(parents=True)
    theirs.unlink()
    for path in (own, theirs):
        run(["ssh-keygen", "-q", "-ted25519", "-N", "", "-C", "some one", "-f", path])
    listed = tmp_path / "recovery.pub"
    listed.write_text(f"# Ann\n{own.with_suffix('.pub').read_text()}")
    assert "would be lost with it" in rackwright("recovery", "save", ".", expect=2).err
    listed.write_text(listed.read_text() + theirs.with_suffix(".pub").read_text())
    rackwright("recovery", "save", ".")
    shutil.rmtree(site)
    restore(rackwright)
    assert (site / "pulumi-passphrase").read_text() == STATE["pulumi-passphrase"]
    run(["ssh-keygen", "-p", "-N", "locked", "-f", theirs])
    assert "passphrase" in restore(rackwright, "--discard-changes", expect=2).err


def test_a_secret_key_among_the_recipients_is_refused_and_not_repeated(rackwright, site):
    (site.parent / "recovery.pub").write_text((site.parent / "key").read_text())
    said = rackwright("recovery", "save", ".", expect=2).err
    assert "recovery.pub:1" in said
    assert "AGE-SECRET" not in said


def test_up_refuses_a_folder_that_is_lost_or_behind(rackwright, site, tmp_path):
    rackwright("recovery", "save", ".")
    shutil.copytree(site, tmp_path / "older")
    rackwright("recovery", "save", ".")
    before = copies(site)
    for older in (None, tmp_path / "older"):
        shutil.rmtree(site)
        if older:
            shutil.copytree(older, site)
        said = rackwright("up", ".", only("backup"), expect=1)
        assert "check failed" in said.err
        assert "rackwright recovery restore" in said.err
    rackwright("recovery", "save", ".", expect=1)
    assert copies(site) == before
    rackwright("recovery", "save", ".", "--replace")
    rackwright("up", ".", only("backup"))


def test_old_copies_go_but_never_those_of_another_folder(rackwright, site):
    rackwright("recovery", "save", ".")
    (first,) = copies(site)
    (site / "copies.json").unlink()
    for _ in range(KEPT + 2):
        rackwright("recovery", "save", ".", "--replace")
    listed = json.loads(rackwright("recovery", "list", ".", "--json").out)["copies"]
    assert [int(name[:6]) for name in sorted(listed)] == [1, 4, 5, 6, 7, 8]
    restore(rackwright, f"--from={first.name}", "--discard-changes")
    rackwright("recovery", "save", ".", "--replace")


def test_state_that_is_here_is_replaced_only_with_a_flag_and_is_set_aside(rackwright, site):
    rackwright("recovery", "save", ".")
    (site / CHECKPOINT).write_text("newer")
    assert "--discard-changes" in restore(rackwright, expect=1).err
    restore(rackwright, "--discard-changes")
    assert (site / CHECKPOINT).read_text() == STATE[CHECKPOINT]
    assert [path.read_text() for path in site.glob("replaced-*/**/a.json")] == ["newer"]


def test_a_back_end_and_a_passphrase_of_the_users_own_are_covered(rackwright, site, monkeypatch):
    backend = site.parent / "elsewhere"
    (site / "pulumi").rename(backend)
    monkeypatch.setenv("PULUMI_BACKEND_URL", backend.as_uri())
    monkeypatch.setenv("PULUMI_CONFIG_PASSPHRASE", "their own")
    rackwright("recovery", "save", ".", "--out=copy.age")
    for folder in (site, backend):
        shutil.rmtree(folder)
    monkeypatch.delenv("PULUMI_CONFIG_PASSPHRASE")
    monkeypatch.setattr(sys, "stdin", io.StringIO((site.parent / "key").read_text()))
    rackwright("recovery", "restore", ".", "--from=copy.age")
    assert (backend / CHECKPOINT.removeprefix("pulumi/")).exists()
    assert (site / "pulumi-passphrase").read_text() == "their own"

    (backend / CHECKPOINT.removeprefix("pulumi/")).write_text("a colleague's update")
    shutil.rmtree(site)
    restore(rackwright, "--from=copy.age")
    assert (backend / CHECKPOINT.removeprefix("pulumi/")).read_text() == "a colleague's update"


@pytest.mark.parametrize("fault", ["another key", "cut short", "one bit"])
def test_a_copy_that_cannot_be_opened_writes_nothing(rackwright, site, fault):
    rackwright("recovery", "save", ".")
    (copy,) = copies(site)
    whole = copy.read_bytes()
    if fault == "another key":
        (site.parent / "key").write_text(str(pyrage.x25519.Identity.generate()))
    else:
        copy.write_bytes(
            whole[:-20] + (fault == "one bit") * (bytes([whole[-20] ^ 1]) + whole[-19:])
        )
    shutil.rmtree(site)
    assert "this key does not open it" in restore(rackwright, expect=1).err
    assert not any((site / name).exists() for name in STATE)


@pytest.mark.parametrize(
    ("name", "fleet_name"),
    [
        *((name, "acme") for name in ("state/../evil", "/evil", "stacks/evil", "backend/evil")),
        ("stacks/Pulumi.x/evil.yaml", "acme"),
        ("state/home/evil", "acme"),
        ("state/evil", "other"),
    ],
)
def test_a_copy_cannot_write_elsewhere_or_into_another_fleet(rackwright, site, name, fleet_name):
    about = json.dumps({"format": 1, "fleet": fleet_name, "places": {}})
    public = pyrage.x25519.Recipient.from_str((site.parent / "recovery.pub").read_text().strip())
    made = pyrage.encrypt(packed({"about.json": about, name: "x"}), [public])
    (site.parent / "made.age").write_bytes(made)
    restore(rackwright, "--from=made.age", "--discard-changes", expect=1)
    assert not list(site.parent.rglob("evil*"))


def test_up_fails_when_no_place_takes_the_copy(rackwright, site):
    (site.parent / "share").rmdir()
    said = rackwright("up", ".", only("backup"), expect=1).err
    assert "no copy off this machine" in said
    assert "the folder does not exist" in said


def test_what_a_failed_update_has_made_is_copied_too(rackwright, site, monkeypatch):
    def fail(_):
        raise StepFailedError("a chart is missing")

    monkeypatch.setattr(design, "_require_sources", lambda *_: None)
    monkeypatch.setitem(STAGES, "pulumi", replace(STAGES["pulumi"], run=fail))
    rackwright("up", ".", only("backup").replace("pulumi,", ""), expect=1)
    assert len(copies(site)) == 1


@pytest.mark.parametrize("failed", [{}, {"a-gpu-001": "no route to host"}])
@pytest.mark.parametrize("made", ["authority/4567.pem", "clusters/a/kubeconfig", "bringup.log"])
def test_bringup_alone_copies_the_keys_that_it_has_made(
    rackwright, site, monkeypatch, made, failed
):
    def bring_up(*_, **__):
        (site / made).write_text("new")
        return BringupResult(2, failed=failed)

    monkeypatch.setattr("rackwright.operations.bringup.rollout.bring_up", bring_up)
    rackwright("bringup", ".", expect=len(failed))
    if made.endswith(".log"):
        assert copies(site) == []
    else:
        shutil.rmtree(site)
        restore(rackwright)
        assert (site / made).read_text() == "new"


def test_the_control_plane_is_backed_up_anew_for_a_new_key_or_version(rackwright, site, spec):
    def backed_up():
        return "etcd and its keys" in rackwright("up", ".", only("backup")).err

    assert (backed_up(), backed_up()) == (True, False)
    rackwright("recovery", "key", ".")
    assert backed_up()
    newer = KUBERNETES | {"software": {"kubernetes": {"version": "1.34.9"}}}
    spec(fleet(newer, recovery={"recipients": "recovery.pub", "folder": "share"}))
    assert (backed_up(), backed_up()) == (True, False)


@pytest.fixture
def sent(monkeypatch):
    """The archives that a restore hands to Ansible."""
    archives = []

    def record(_, operation, _hosts, variables):
        with open(variables["kubeadm_archive"], "rb") as file:
            archives.append(file.read())

    monkeypatch.setattr(Operations, "_run", record)
    return archives


def test_a_backup_of_etcd_is_encrypted_and_restores_with_the_key(rackwright, site, sent):
    rackwright("kubernetes", "backup", ".", "--out=etcd.age")
    assert (site.parent / "etcd.age").read_bytes().startswith(b"age-encryption.org/v1\n")
    assert stat.S_IMODE((site.parent / "etcd.age").stat().st_mode) == 0o600
    rackwright("kubernetes", "restore", ".", "etcd.age", "--identity=key", "--dry-run")
    with tarfile.open(fileobj=io.BytesIO(sent[0])) as archive:
        assert archive.extractfile("pki/ca.key").read() == b"CA"


def test_a_plain_backup_of_the_release_restores_with_no_key(rackwright, site, sent):
    (site.parent / "etcd.tar.gz").write_bytes(plain := packed({"pki/ca.key": "CA"}))
    rackwright("kubernetes", "restore", ".", "etcd.tar.gz", "--dry-run")
    assert sent == [plain]


def test_a_backup_that_came_cut_short_is_not_kept(rackwright, site, monkeypatch):
    monkeypatch.setattr(etcd, "root_transfer", lambda *_: lambda *_: packed({"a": "b"})[:-30])
    rackwright("kubernetes", "backup", ".", "--out=etcd.age", expect=1)
    assert not (site.parent / "etcd.age").exists()
