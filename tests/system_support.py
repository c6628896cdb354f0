"""Runs the roles' modules and task files outside the lab: imported, or in a Debian root."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import ansible.module_utils
import yaml

from rackwright.agent.check import checks_for, needs_of
from rackwright.agent.facts import Facts, probe_command
from rackwright.core import assets
from rackwright.lab.images.recipes import SUITE, cache_name
from rackwright.runners.tools.cache import cached, run
from rackwright.runners.tools.debian import debian_mirror, debian_program

PACKAGES = (
    "python3,procps,iproute2,dbus-daemon,dbus-system-bus-common,firewalld,ufw,unattended-upgrades"
)


def library(name):
    """A module of playbooks/library."""
    shared = str(assets.locate("playbooks", "module_utils"))
    if shared not in ansible.module_utils.__path__:
        ansible.module_utils.__path__.append(shared)
    found = importlib.util.spec_from_file_location(
        name, assets.locate("playbooks", "library", f"{name}.py")
    )
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


def part_of(role, words, folder):
    """A play's tasks that run only those of the role whose names have these words."""
    copy = shutil.copytree(assets.locate("roles", role), folder / role, dirs_exist_ok=True)
    tasks = yaml.safe_load((copy / "tasks/main.yml").read_text())
    chosen = [task for task in tasks if words in task["name"]]
    assert chosen
    (copy / "tasks/part.yml").write_text(yaml.safe_dump(chosen))
    return [{"include_role": {"name": str(copy), "tasks_from": "part"}}]


def debian_image(suite, packages=PACKAGES):
    def build(folder):
        program, mirror = debian_program("mmdebstrap", "mmdebstrap", print), debian_mirror(SUITE)
        options = ["--quiet", "--mode=root", "--variant=apt", f"--include={packages}"]
        root = folder / "root"
        run(["unshare", "--mount", program, *options, suite, root, *([mirror] if mirror else [])])
        (root / "etc/apt/sources.list").unlink(missing_ok=True)

    return cached(cache_name(suite, packages), build) / "root"


class Root:
    """A throw-away copy of Debian with no network. Ansible runs outside, and its modules inside."""

    def __init__(self, folder, image):
        self.folder, self.path = folder, folder / "root"
        run(["cp", "-a", image, self.path])
        self.python = folder / "python"
        self.python.write_text(f'#!/bin/sh\nHOME=/root exec {self._enter} /usr/bin/python3 "$@"\n')
        self.python.chmod(0o755)

    @property
    def _enter(self):
        return f"unshare --net --pid --fork --kill-child --mount-proc --root={self.path}"

    def write(self, path, text):
        (self.path / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        (self.path / path.lstrip("/")).write_text(text)

    def shell(self, script, check=True):
        done = subprocess.run(
            [*self._enter.split(), "sh", "-ec", script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert not (check and done.returncode), done.stdout
        return done.stdout

    def faults(self, state, *names):
        """Of those checks, by the real probe."""
        checks = [check for check in checks_for(state) if check.name in names]
        facts = Facts.from_output(self.shell(probe_command(needs_of(state, checks))))
        return {(f.check, f.found) for check in checks for f in check.faults(state, facts)}

    def play(self, tasks, **variables):
        """Ansible's output. It holds `failed=0` if every task passed."""
        play = {"hosts": "localhost", "gather_subset": ["!all", "!min", "distribution", "platform"]}
        (self.folder / "play.yml").write_text(yaml.safe_dump([play | {"tasks": tasks}]))
        done = subprocess.run(
            [
                *(Path(sys.executable).with_name("ansible-playbook"), "-ilocalhost,", "-clocal"),
                *(self.folder / "play.yml", "--extra-vars", json.dumps(variables)),
            ],
            env=os.environ
            | {
                "ANSIBLE_CONFIG": str(assets.locate("playbooks/ansible.cfg")),
                "ANSIBLE_PYTHON_INTERPRETER": str(self.python),
                "ANSIBLE_INVENTORY_ENABLED": "host_list",
                "ANSIBLE_PIPELINING": "1",
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        return done.stdout + done.stderr
