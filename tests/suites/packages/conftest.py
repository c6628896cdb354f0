"""A node's root file system, where the roles' package tasks meet the real apt or dnf."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rackwright.core import assets
from rackwright.core.files import write_atomic
from rackwright.plan.nodes.state import as_data, pool_states

from support import gpus, planned

# Enough to unpack and build packages, and too little to load a module, mount or set the clock.
CAPABILITIES = (
    "-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+sys_chroot,+audit_write"
)


class Node:
    """A throw-away layer over an image, with no network. Ansible runs outside, its modules inside."""

    def __init__(self, folder, image, facts, repositories):
        self.folder, self.root, self.facts = folder, folder / "root", facts
        self.changes = folder / "changes"
        for part in (self.root, self.changes, folder / "work"):
            part.mkdir()
        layers = f"lowerdir={image},upperdir={self.changes},workdir={folder / 'work'}"
        mounts = [
            shlex.join(["mount", "-t", "overlay", "-o", layers, "overlay", str(self.root)]),
            shlex.join(["mount", "-t", "proc", "-o", "ro", "proc", str(self.root / "proc")]),
        ]
        for name, source in repositories.items():
            (self.changes / name).mkdir()
            mounts.append(
                shlex.join(["mount", "--bind", "-o", "ro", str(source), str(self.root / name)])
            )
        confined = ["setpriv", f"--bounding-set={CAPABILITIES}", "chroot", str(self.root)]
        inside = "; ".join([*mounts, f'exec {shlex.join(confined)} "$@"'])
        namespaces = "unshare --mount --net --uts --ipc --pid --fork --kill-child"
        clean = (
            "env -i HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        )
        enter = f"#!/bin/sh\nexec {clean} {namespaces} sh -ec {shlex.quote(inside)} enter"
        write_atomic(folder / "enter", f'{enter} "$@"\n', 0o755)
        write_atomic(folder / "python", f'{enter} /usr/bin/python3 "$@"\n', 0o755)

    def write(self, path, text):
        write_atomic(self.changes / path.lstrip("/"), text, 0o755 if text[:2] == "#!" else 0o644)

    def shell(self, script):
        done = subprocess.run(
            [self.folder / "enter", "sh", "-ec", script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def play(self, *tasks, fails=False, **variables):
        variables["ansible_facts"] = self.facts
        play = {
            "hosts": "localhost",
            "gather_facts": False,
            "vars": variables,
            "tasks": list(tasks),
        }
        (self.folder / "play.yml").write_text(yaml.safe_dump([play]))
        program = Path(sys.executable).with_name("ansible-playbook")
        done = subprocess.run(
            ["unshare", "--net", program, "-ilocalhost,", "-clocal", self.folder / "play.yml"],
            env=os.environ
            | {
                "ANSIBLE_CONFIG": str(assets.locate("playbooks/ansible.cfg")),
                "ANSIBLE_PYTHON_INTERPRETER": str(self.folder / "python"),
                "ANSIBLE_INVENTORY_ENABLED": "host_list",
                "ANSIBLE_PIPELINING": "1",
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout

    def driver(self, step, server, fails=False, **nvidia):
        """Runs one task file of the role nvidia_driver, for a spec with these settings."""
        plan = planned(
            {"gpu": gpus(1, server)}, None, software={"os": "debian-12", "nvidia": nvidia}
        )
        task = {"include_role": {"name": "nvidia_driver", "tasks_from": step}}
        return self.play(task, fails=fails, rackwright_node=as_data(pool_states(plan)["gpu"]))

    def packages(self, pattern):
        """Each one's state in dpkg's letters, and its version."""
        listed = self.shell("dpkg-query -Wf '${Package} ${db:Status-Abbrev} ${Version}\\n'")
        rows = map(str.split, listed.splitlines())
        return {row[0]: (row[1], row[2]) for row in rows if re.search(pattern, row[0])}


@pytest.fixture(scope="module")
def new_node(tmp_path_factory):
    folders = []

    def make(image, kernel, distribution=("Debian", "12.11"), **repositories):
        facts = dict(zip(("distribution", "distribution_version"), distribution, strict=True))
        facts |= {"architecture": "x86_64", "kernel": kernel}
        folders.append(tmp_path_factory.mktemp("node"))
        node = Node(folders[-1], image, facts, repositories)
        if distribution[0] == "Debian":
            sources = "".join(f"deb [trusted=yes] file:/{name} ./\n" for name in repositories)
            node.write("/etc/apt/sources.list", sources)
        return node

    yield make
    subprocess.run(["rm", "-rf", "--one-file-system", *folders], check=True)
