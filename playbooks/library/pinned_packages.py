"""Installs packages at exact versions and holds them there, with apt or dnf."""

from __future__ import annotations

import os
import re
import shlex
import time
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: pinned_packages
short_description: Install packages, and hold those with a version
description:
  - Reads the package lists only when something has to be installed, so a node that is in order
    needs no mirror.
options:
  names:
    description: Packages. With O(version) they are installed at it and held.
    type: list
    elements: str
    required: true
  version:
    description: The upstream version; any packaging revision of it will do.
    type: str
  family:
    description: A pattern. Installed packages that match it and have that version are held too.
    type: str
  stream:
    description: For dnf, the module stream to take them from.
    type: str
  newest:
    description: Bring them and their O(family) to the repositories' newest, and hold them there.
    type: bool
    default: false
  hold:
    description: Hold them, and their O(family), at whichever version they have.
    type: bool
    default: false
"""

LOCK_WAIT = 600
Installed = dict[str, tuple[str, bool]]
"""Each package's upstream version, and whether it is held."""


class Manager:
    def __init__(self, module: AnsibleModule) -> None:
        self.module = module

    def output(self, *command: str) -> list[str]:
        return str(self.module.run_command(list(command), check_rc=True)[1]).splitlines()

    def run(self, *command: str) -> None:
        """Waits out another package manager, such as one that an interrupted run left behind."""
        deadline = time.monotonic() + LOCK_WAIT
        environment = {
            "DEBIAN_FRONTEND": "noninteractive",
            "NEEDRESTART_SUSPEND": "1",
            "LC_ALL": "C",
        }
        while True:
            status, out, err = self.module.run_command(list(command), environ_update=environment)
            if status == 0:
                return
            locked = re.search(r"locked by another|Could not get lock", err)
            if not locked or time.monotonic() > deadline:
                self.module.fail_json(msg=f"{command[0]} failed: {err.strip()}", stdout=out[-3000:])
            time.sleep(2)


class Apt(Manager):
    GET = ("apt-get", "-qy", "-oDPkg::Lock::Timeout=600", "-oDpkg::Options::=--force-confold")
    QUERY = ("dpkg-query", "-Wf", "${db:Status-Abbrev}|${Package}|${Version}\\n")

    def installed(self) -> Installed:
        return {
            name: (re.sub(r"^\d+:|-[^-]*$", "", version), status[0] == "h")
            for status, name, version in (line.split("|") for line in self.output(*self.QUERY))
            if status[1] == "i"
        }

    def prepare(self) -> None:
        if os.listdir("/var/lib/dpkg/updates") or self.module.run_command(["dpkg", "--audit"])[1]:
            self.run("dpkg", "--configure", "-a")
        # Without the option, a source that cannot be reached is only a warning.
        self.run(*self.GET, "-oAPT::Update::Error-Mode=any", "update")

    def install(self, names: list[str], version: str | None, newest: bool) -> None:
        wanted = [f"{name}={version}-*" for name in names] if version else names
        self.run(*self.GET, "install", "--no-install-recommends", "--allow-downgrades", *wanted)

    def hold(self, names: list[str], held: bool) -> None:
        self.run("apt-mark", "hold" if held else "unhold", *names)

    def watch(self, names: list[str]) -> str:
        return shlex.join([*self.QUERY, *names])


class Dnf(Manager):
    LOCKS = Path("/etc/dnf/plugins/versionlock.list")

    def installed(self) -> Installed:
        locks = self.LOCKS.read_text() if self.LOCKS.exists() else ""
        held = set(re.findall(r"^([^#!\s]\S*)-\d+:", locks, re.MULTILINE))
        found = {}
        for line in self.output("rpm", "-qa", "--qf", "%{NAME}|%{VERSION}|%{RELEASE}.%{ARCH}\\n"):
            name, version, rest = line.split("|")
            found[name] = version, name in held
            if name.startswith("kernel"):  # several are installed at once, and asked for in full
                found[f"{name}-{version}-{rest}"] = found[name]
        return found

    def prepare(self) -> None:
        self.run("dnf", "-qy", "makecache", "--refresh")
        if stream := self.module.params["stream"]:
            self.run("dnf", "-qy", "module", "reset", stream.partition(":")[0])
            self.run("dnf", "-qy", "module", "enable", stream)

    def install(self, names: list[str], version: str | None, newest: bool) -> None:
        wanted = [f"{name}-{version}" for name in names] if version else names
        options = ["--setopt=install_weak_deps=False", *(["--allowerasing"] if version else [])]
        self.run("dnf", "-qy", "install", *options, *wanted)
        if newest:
            self.run("dnf", "-qy", "upgrade", *names)

    def hold(self, names: list[str], held: bool) -> None:
        self.run("dnf", "-qy", "versionlock", "add" if held else "delete", *names)

    def watch(self, names: list[str]) -> str:
        return f"rpm -q {shlex.join(names)} && cat {self.LOCKS.parent}/versionlock.* | cksum"


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "names": {"type": "list", "elements": "str", "required": True},
            "version": {"type": "str"},
            "family": {"type": "str"},
            "stream": {"type": "str"},
            "newest": {"type": "bool", "default": False},
            "hold": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    names, version, family, newest = map(
        module.params.get, ("names", "version", "family", "newest")
    )
    manager = Apt(module) if module.get_bin_path("apt-get") else Dnf(module)
    holding = version or newest or module.params["hold"]

    def kin(present: Installed) -> list[str]:
        related = [
            name for name in present if name in names or (family and re.search(family, name))
        ]
        return [name for name in related if not name.startswith(("kernel-", "linux-headers-"))]

    present = manager.installed()
    wrong = [n for n in names if newest or n not in present or version not in (None, present[n][0])]
    if wrong and not module.check_mode:
        manager.prepare()
        if holding and (held := [name for name in kin(present) if present[name][1]]):
            manager.hold(held, False)
        manager.install(
            names + kin(present) if newest else names if version else wrong, version, newest
        )
        present = manager.installed()
    pinned = [name for name in kin(present) if holding and version in (None, present[name][0])]
    loose = [name for name in pinned if not present[name][1]]
    if loose and not module.check_mode:
        manager.hold(loose, True)
    watch = [manager.watch(sorted({*names, *pinned}))] if names else []
    module.exit_json(changed=bool(wrong or loose), installed=wrong, held=loose, watch=watch)


if __name__ == "__main__":
    main()
