#!/usr/bin/python3
"""Backs up, restores and prunes this control node's etcd. Written by Rackwright.

etcd's tools come from its own image, through containerd, so they match its version and need no
API server.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import uuid
from pathlib import Path

MANIFESTS = Path("/etc/kubernetes/manifests")
PKI = Path("/etc/kubernetes/pki")
BACKUPS = Path("/var/backups/etcd")
KEYS = (
    "ca.crt",
    "ca.key",
    "sa.pub",
    "sa.key",
    "front-proxy-ca.crt",
    "front-proxy-ca.key",
    "etcd/ca.crt",
    "etcd/ca.key",
    "encryption.json",
)
CTR = ("ctr", "--namespace=k8s.io")
CLIENT = (
    "etcdctl",
    "--endpoints=https://127.0.0.1:2379",
    f"--cacert={PKI}/etcd/ca.crt",
    f"--cert={PKI}/etcd/healthcheck-client.crt",
    f"--key={PKI}/etcd/healthcheck-client.key",
    "--command-timeout=10m",
)


def run(*command: str) -> str:
    """Run a command and return its output, or exit with the end of its errors."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{command[0]}: {(done.stderr or done.stdout).strip()[-1500:]}")
    return done.stdout


def in_image(image: str, folders: list[Path], *command: str) -> str:
    """Run a command in a container of the image, with these folders, and return its output."""
    mounts = [f"--mount=type=bind,src={path},dst={path},options=rbind:rw" for path in folders]
    return run(*CTR, "run", "--rm", "--net-host", *mounts, image, f"etcd-{uuid.uuid4()}", *command)


def image_of(component: str) -> str:
    """Return the image in a control-plane component's static pod manifest."""
    return str(re.findall(r"image: (\S+)", (MANIFESTS / f"{component}.yaml").read_text())[0])


def client(folders: list[Path], *words: str) -> str:
    """Run etcdctl against this node's member, and return its output."""
    return in_image(image_of("etcd"), [PKI / "etcd", *folders], *CLIENT, *words)


def backup(keep: int) -> None:
    """Archive a snapshot with the cluster's keys, print its path, and keep the newest `keep`."""
    BACKUPS.mkdir(parents=True, exist_ok=True)
    admin = Path("/etc/kubernetes/admin.conf").read_text()
    about = {
        "image": image_of("etcd"),
        "version": image_of("kube-apiserver").rpartition(":v")[2],
        "endpoint": re.findall(r"server: https://(\S+)", admin)[0],
    }
    with tempfile.TemporaryDirectory(dir=BACKUPS) as work:
        client([Path(work)], "snapshot", "save", f"{work}/snapshot.db")
        Path(work, "about.json").write_text(json.dumps(about))
        with tarfile.open(f"{work}/archive", "w:gz") as archive:
            for name in ("about.json", "snapshot.db"):
                archive.add(f"{work}/{name}", name)
            for name in KEYS:
                archive.add(PKI / name, f"pki/{name}")
        path = BACKUPS / time.strftime("etcd-%Y%m%dT%H%M%SZ.tar.gz", time.gmtime())
        os.rename(f"{work}/archive", path)
    for old in sorted(BACKUPS.glob("etcd-*.tar.gz"))[:-keep]:
        old.unlink()
    sys.stdout.write(f"{path}\n")


def forget(name: str) -> None:
    """Remove the member of this name from etcd, and any learner that never started."""
    members = json.loads(client([], "member", "list", "--write-out=json"))["members"]
    # A learner that never started has no name, and would keep every other from joining.
    for member in members:
        if member.get("name") == name or (member.get("isLearner") and not member.get("name")):
            sys.stdout.write(client([], "member", "remove", f"{member['ID']:x}"))


def read(path: str) -> dict[str, bytes]:
    """Return a backup's files. Only the expected names are read, so it can write nowhere else."""
    try:
        with tarfile.open(path) as archive:
            names = ("about.json", "snapshot.db", *(f"pki/{name}" for name in KEYS))
            return {name: (archive.extractfile(name) or io.BytesIO()).read() for name in names}
    except (OSError, EOFError, KeyError, tarfile.TarError) as error:
        sys.exit(f"This is not a whole backup: {error}")


def unpack_snapshot(files: dict[str, bytes], work: str, name: str, address: str) -> None:
    """Restore a backup's snapshot into `work/data`, as the one member of a new cluster."""
    image = json.loads(files["about.json"])["image"]
    if image not in run(*CTR, "images", "list", "--quiet").split():
        run(*CTR, "images", "pull", "--hosts-dir=/etc/containerd/certs.d", image)
    version = tuple(map(int, re.findall(r"\d+", image.rpartition(":")[2])[:3]))
    # A revision that goes back would leave every controller's cache believing the lost future.
    jump = ["--bump-revision=1000000000", "--mark-compacted"] if version >= (3, 5, 10) else []
    peer = f"https://{address}:2380"
    Path(work, "snapshot.db").write_bytes(files["snapshot.db"])
    in_image(
        image,
        [Path(work)],
        "etcdutl" if version >= (3, 5) else "etcdctl",
        "snapshot",
        "restore",
        f"{work}/snapshot.db",
        f"--data-dir={work}/data",
        *jump,
        f"--name={name}",
        f"--initial-cluster={name}={peer}",
        f"--initial-advertise-peer-urls={peer}",
    )


def check(path: str, endpoint: str, version: str) -> None:
    """Exit with an error unless the backup is of this endpoint and version, and can be restored."""
    files = read(path)
    about = json.loads(files["about.json"])
    if (about["endpoint"], about["version"]) != (endpoint, version):
        sys.exit(
            f"The backup is of Kubernetes {about['version']} at {about['endpoint']}, "
            f"and the spec has {version} at {endpoint}."
        )
    with tempfile.TemporaryDirectory(dir="/var/lib") as work:
        unpack_snapshot(files, work, "trial", "127.0.0.1")


def restore(path: str, name: str, address: str) -> None:
    """Put a backup's data and keys where `kubeadm init` will find them."""
    files, data = read(path), Path("/var/lib/etcd")
    data.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=data) as work:
        unpack_snapshot(files, work, name, address)
        os.rename(f"{work}/data/member", data / "member")
    (PKI / "etcd").mkdir(parents=True, exist_ok=True)
    for key in KEYS:
        (PKI / key).write_bytes(files[f"pki/{key}"])


def main() -> None:
    """Run the command that the arguments name. Only root can read what it writes."""
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for command, arguments in (
        (forget, ["name"]),
        (check, ["path", "endpoint", "version"]),
        (restore, ["path", "name", "address"]),
        (backup, ["--keep"]),
    ):
        one = commands.add_parser(command.__name__)
        one.set_defaults(command=command)
        for argument in arguments:
            if argument == "--keep":
                one.add_argument(argument, type=int, default=7)
            else:
                one.add_argument(argument)
    chosen = vars(parser.parse_args())
    os.umask(0o077)
    chosen.pop("command")(**chosen)


if __name__ == "__main__":
    main()
