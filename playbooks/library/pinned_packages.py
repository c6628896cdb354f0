"""Installs packages at exact versions and holds them there, with apt or dnf."""

from __future__ import annotations

import os
import re
import shlex
import time
from pathlib import Path
from typing import Any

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
    description:
      - A pattern, in the syntax that Python and POSIX share.
      - Packages that match it are taken at O(version) wherever the repositories have it, and held.
    type: str
  replaces:
    description: A pattern. Other packages that match it are purged, even if they are held.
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
  vault:
    description: For dnf, the C(url) and C(key) of a repository that keeps older kernel packages.
    type: dict
  fetch:
    description: Only prove that the change can be made. With apt, this downloads the packages.
    type: bool
    default: false
"""

LOCK_WAIT = 600
KERNEL_PACKAGES = ("kernel-", "linux-headers-", "linux-modules-")
Installed = dict[str, tuple[str, bool]]
"""Each package's upstream version, and whether it is held."""


class PackageError(Exception):
    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


class Manager:
    unreachable = ""
    """Why some of the site's own sources could not be read."""

    def __init__(self, module: AnsibleModule) -> None:
        self.module = module
        self.version, self.family = module.params["version"], module.params["family"]

    def run(self, *command: str) -> list[str]:
        """Run a command and return its output's lines, or raise PackageError.

        It waits out another package manager, such as one that an interrupted run left behind.
        """
        deadline = time.monotonic() + LOCK_WAIT
        environment = {
            "DEBIAN_FRONTEND": "noninteractive",
            "NEEDRESTART_SUSPEND": "1",
            "LC_ALL": "C",
        }
        while True:
            status, out, err = self.module.run_command(list(command), environ_update=environment)
            if status == 0:
                return str(out).splitlines()
            locked = re.search(r"locked by another|Could not get lock", err)
            if not locked or time.monotonic() > deadline:
                raise PackageError(f"{command[0]} failed: {err.strip()}", out[-3000:])
            time.sleep(2)


class Apt(Manager):
    GET = ("apt-get", "-qy", "-oDPkg::Lock::Timeout=600", "-oDpkg::Options::=--force-confold")
    QUERY = ("dpkg-query", "-Wf", "${db:Status-Abbrev}|${Package}|${Version}\\n")
    PREFERENCES, SOURCES = Path("/etc/apt/preferences"), Path("/etc/apt/sources.list.d")
    broken: frozenset[str] = frozenset()
    """A driver that does not build fails every run of dpkg, until another version replaces it."""

    @staticmethod
    def failed(error: PackageError) -> frozenset[str]:
        """Return the packages that dpkg's error says it could not process."""
        return frozenset(re.findall(r"error processing package ([^\s:]+)", str(error)))

    @staticmethod
    def upstream(version: str) -> str:
        """Return a Debian version without its epoch and its revision."""
        return re.sub(r"^\d+:|-[^-]*$", "", version.strip())

    def installed(self, states: str = "i") -> Installed:
        """Return the packages that are in one of these dpkg states, with versions and holds."""
        return {
            name: (self.upstream(version), status[0] == "h")
            for status, name, version in (line.split("|") for line in self.run(*self.QUERY))
            if status[1] in states
        }

    def removable(self) -> Installed:
        """Return the packages that can be purged.

        A removed package keeps its files in /etc, such as a pin, until it is purged.
        """
        return self.installed("ic")

    def prepare(self) -> None:
        """Finish an interrupted run of dpkg, and update the package lists.

        Only a source of ours that cannot be read is an error.
        """
        if os.listdir("/var/lib/dpkg/updates") or self.module.run_command(["dpkg", "--audit"])[1]:
            try:
                self.run("dpkg", "--configure", "-a")
            except PackageError as error:
                self.broken = self.failed(error)
        try:
            self.run(*self.GET, "-oAPT::Update::Error-Mode=any", "update")
        except PackageError as error:
            # A factory image has sources that a closed site cannot reach, and does not need.
            ours = "".join(path.read_text() for path in self.SOURCES.glob("rackwright.*"))
            if any(url in str(error) for url in re.findall(r"://(?:[^/\s]*@)?(\S*[^/\s])", ours)):
                raise
            self.unreachable = str(error)

    def offered(self, names: list[str]) -> list[str]:
        """Return those of the packages that a repository has, at the wanted version if any."""
        rows = (line.split("|") for line in self.run("apt-cache", "madison", *names))
        available = {
            row[0].strip() for row in rows if self.version in (None, self.upstream(row[1]))
        }
        return [name for name in names if name in available]

    def pin(self) -> list[str]:
        """Write preferences that pin the family's version, and return apt's option that names them.

        apt takes a dependency at its newest unless it is pinned, and reads this file first.
        """
        if not (self.version and self.family):
            return []
        stanza = f"Package: /{self.family}/\nPin: version {self.version}-*\nPin-Priority: 1001\n\n"
        path = Path(self.module.tmpdir, "preferences")
        path.write_text(
            stanza + (self.PREFERENCES.read_text() if self.PREFERENCES.exists() else "")
        )
        return [f"-oDir::Etc::Preferences={path}"]

    def install(self, names: list[str], purged: list[str], *options: str) -> None:
        """Install `names` and purge `purged` in one transaction."""
        wanted = [f"{name}={self.version}-*" for name in names] if self.version else names
        options += ("--no-install-recommends", "--allow-downgrades")
        if purged:
            options += ("--purge",)
        wanted = wanted + [f"{name}-" for name in purged]
        try:
            self.run(*self.GET, *self.pin(), "install", *options, *wanted)
        except PackageError as error:
            failed = self.failed(error)
            if not failed or not failed <= self.broken - set(names):
                raise

    def fetch(self, names: list[str], purged: list[str]) -> None:
        """Download what the change needs, and install nothing."""
        options = ("--download-only", "--ignore-hold", "--allow-change-held-packages")
        self.install(names, purged, *options)

    def hold(self, names: list[str], held: bool) -> None:
        """Put the packages on hold, or release them."""
        self.run("apt-mark", "hold" if held else "unhold", *names)

    def watch(self, names: list[str]) -> str:
        """Return a command that prints the state and the version of these packages."""
        return shlex.join([*self.QUERY, *names])


class Dnf(Manager):
    LOCKS = Path("/etc/dnf/plugins/versionlock.list")
    vault: tuple[str, ...] = ()

    def installed(self) -> Installed:
        """Return each installed package's version, and whether it has a version lock."""
        locks = self.LOCKS.read_text() if self.LOCKS.exists() else ""
        held = set(re.findall(r"^([^#!\s]\S*)-\d+:", locks, re.MULTILINE))
        packages = {}
        for line in self.run("rpm", "-qa", "--qf", "%{NAME}|%{VERSION}|%{RELEASE}.%{ARCH}\\n"):
            name, version, rest = line.split("|")
            packages[name] = version, name in held
            if name.startswith("kernel"):  # several are installed at once, and asked for in full
                packages[f"{name}-{version}-{rest}"] = packages[name]
        return packages

    removable = installed

    def prepare(self) -> None:
        """Refresh the metadata, choose the module stream, and add the vault if it is needed."""
        self.run("dnf", "-qy", "makecache", "--refresh")
        if (stream := self.module.params["stream"]) and not self.module.params["fetch"]:
            self.run("dnf", "-qy", "module", "reset", stream.partition(":")[0])
            self.run("dnf", "-qy", "module", "enable", stream)
        # The vault has a release only once the mirrors have dropped it.
        exact = [name for name in self.module.params["names"] if name.startswith("kernel-devel-")]
        if (vault := self.module.params["vault"]) and self.offered(exact) != exact:
            self.vault = (
                f"--repofrompath=rackwright-vault,{vault['url']}",
                f"--setopt=rackwright-vault.gpgkey={vault['key']}",
                "--setopt=rackwright-vault.gpgcheck=1",
                "--setopt=rackwright-vault.includepkgs=kernel-devel*",
            )

    def wanted(self, names: list[str]) -> list[str]:
        """Return the names as dnf takes them, with the wanted version if there is one."""
        return [f"{name}-{self.version}" for name in names] if self.version else names

    def offered(self, names: list[str]) -> list[str]:
        """Return those of the packages that a repository has, at the wanted version if any."""
        query = ("repoquery", "--disableplugin=versionlock", "--disable-modular-filtering")
        form = "--queryformat=%{name} %{name}-%{version}-%{release}.%{arch}"
        lines = self.run("dnf", "-qy", *self.vault, *query, form, *self.wanted(names))
        available = set(" ".join(lines).split())
        return [name for name in names if name in available]

    def install(self, names: list[str], purged: list[str]) -> None:
        """Remove `purged` and install `names`, and with `newest` upgrade them too."""
        options = ["--setopt=install_weak_deps=False"]
        if self.version:
            options.append("--allowerasing")
        if purged:
            self.run("dnf", "-qy", "remove", *purged)
        if names:
            self.run("dnf", "-qy", *self.vault, "install", *options, *self.wanted(names))
        if self.module.params["newest"]:
            self.run("dnf", "-qy", "upgrade", *names)

    def fetch(self, names: list[str], purged: list[str]) -> None:
        """Raise an error unless the repositories have these packages, and download nothing.

        dnf cannot resolve another stream's packages without switching to it.
        """
        if missing := sorted(set(names) - set(self.offered(names))):
            raise PackageError(f"no repository has {', '.join(self.wanted(missing))}")

    def hold(self, names: list[str], held: bool) -> None:
        """Add a version lock for the packages, or delete it."""
        self.run("dnf", "-qy", "versionlock", "add" if held else "delete", *names)

    def watch(self, names: list[str]) -> str:
        """Return a command whose output changes when these packages or the version locks do."""
        return f"rpm -q {shlex.join(names)} && cat {self.LOCKS.parent}/versionlock.* | cksum"


class Packages:
    def __init__(self, module: AnsibleModule, manager: Apt | Dnf) -> None:
        self.manager = manager
        self.names, self.version, self.family, self.replaces, self.newest = (
            module.params[key] for key in ("names", "version", "family", "replaces", "newest")
        )
        self.holding = bool(self.version or self.newest or module.params["hold"])
        self.present = self.manager.installed()

    def family_members(self) -> list[str]:
        """Return the installed packages that are named or in the family, but not the kernel's."""
        return [
            name
            for name in self.present
            if (name in self.names or (self.family and re.search(self.family, name)))
            and not name.startswith(KERNEL_PACKAGES)
        ]

    def has(self, name: str) -> bool:
        """Return whether a package is installed, at the wanted version if there is one."""
        return name in self.present and self.version in (None, self.present[name][0])

    def superseded(self) -> list[str]:
        """Return the packages that match `replaces` and are not wanted."""
        others = self.manager.removable() if self.replaces else {}
        return [n for n in others if n not in self.names and re.search(self.replaces, n)]

    def require_headers(self, wanted: list[str]) -> None:
        """Raise an error if no repository has the kernel headers that are wanted."""
        headers = [name for name in wanted if name.startswith(("kernel-devel-", "linux-headers-"))]
        if headers and (gone := sorted(set(headers) - set(self.manager.offered(headers)))):
            cure = "Install a kernel that the repositories have, and reboot into it."
            raise PackageError(
                f"No repository has {gone[0]}, so no driver can be built for the running kernel. "
                + ("Some sources could not be read:" if self.manager.unreachable else cure)
            )

    def change(self, wrong: list[str], purged: list[str]) -> None:
        """Install and purge the packages, with their holds lifted only for that time."""
        freed = (self.family_members() if self.holding else []) + purged
        held = [name for name in freed if name in self.present and self.present[name][1]]
        if held:
            self.manager.hold(held, False)
        try:
            wanted = self.names if self.version else wrong
            self.manager.install(
                sorted({*wanted, *self.family_members()}) if self.newest else wanted, purged
            )
            self.present = self.manager.installed()
            behind = [name for name in self.family_members() if not self.has(name)]
            if behind and (behind := self.manager.offered(behind)):
                self.manager.install(self.names + behind, [])
        finally:  # a failed change leaves the old version as well guarded as it was
            self.present = self.manager.installed()
            if kept := [name for name in held if name in self.present]:
                self.manager.hold(kept, True)
                self.present = self.manager.installed()

    def fetch(self, dry_run: bool) -> dict[str, Any]:
        """Prove that the change can be made, and return the module's result."""
        wrong = [name for name in self.names if not self.has(name)]
        if wrong and not dry_run:
            self.manager.prepare()
            self.require_headers(wrong)
            self.manager.fetch(self.names if self.version else wrong, self.superseded())
        return {"changed": False}

    def apply(self, dry_run: bool) -> dict[str, Any]:
        """Install, purge and hold the packages, and return the module's result."""
        wrong = [name for name in self.names if self.newest or not self.has(name)]
        purged = self.superseded()
        if (wrong or purged) and not dry_run:
            self.manager.prepare()
            self.require_headers([name for name in wrong if name not in self.present])
            self.change(wrong, purged)
        pinned = [name for name in self.family_members() if self.holding and self.has(name)]
        loose = [name for name in pinned if not self.present[name][1]]
        if loose and not dry_run:
            self.manager.hold(loose, True)
        return {
            "changed": bool(wrong or purged or loose),
            "installed": wrong,
            "purged": purged,
            "held": loose,
            "watch": [self.manager.watch(sorted({*self.names, *pinned}))] if self.names else [],
        }


def main() -> None:
    """Run the module with apt if the node has it, and otherwise with dnf."""
    module = AnsibleModule(
        argument_spec={
            "names": {"type": "list", "elements": "str", "required": True},
            "version": {"type": "str"},
            "family": {"type": "str"},
            "replaces": {"type": "str"},
            "stream": {"type": "str"},
            "newest": {"type": "bool", "default": False},
            "hold": {"type": "bool", "default": False},
            "vault": {"type": "dict"},
            "fetch": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    manager = Apt(module) if module.get_bin_path("apt-get") else Dnf(module)
    try:
        packages = Packages(module, manager)
        step = packages.fetch if module.params["fetch"] else packages.apply
        module.exit_json(**step(module.check_mode))
    except PackageError as error:
        module.fail_json(msg=f"{error}\n{manager.unreachable}".strip(), stdout=error.output)


if __name__ == "__main__":
    main()
