"""Keeps the system's packages from changing by themselves, and upgrades them when asked."""

from __future__ import annotations

import json
import os
import re
import time
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: system_updates
short_description: Hold packages where they are, or upgrade the system past those holds
description:
  - The node remembers which holds this module has set. An upgrade lifts those alone, so the GPU
    driver, Kubernetes and whatever the site holds stay as they are.
  - With dnf, holding also turns off dnf-automatic's timers.
options:
  hold:
    description: A pattern. Installed packages whose whole name matches it are held.
    type: str
  action:
    description:
      - C(look) reads the package lists, also in check mode, and returns C(due) if there is
        something to upgrade or the node has not been rebooted since an upgrade.
      - C(upgrade) removes no package, and leaves the reboot to the caller.
    choices: [hold, look, upgrade]
    type: str
    default: hold
"""

STATE = Path("/var/lib/rackwright")
OURS, UPGRADED = STATE / "held.json", STATE / "upgraded-in-boot"
BOOT = Path("/proc/sys/kernel/random/boot_id")
LOCK_WAIT = 600
ENVIRONMENT = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1", "LC_ALL": "C"}


class Manager:
    def __init__(self, module: AnsibleModule) -> None:
        self.module = module

    def run(self, *command: str, statuses: tuple[int, ...] = (0,)) -> tuple[int, str]:
        """Run a command and return its status and output, or fail on any other status.

        It waits out another package manager, such as the upgrade that a first boot starts.
        """
        deadline = time.monotonic() + LOCK_WAIT
        while True:
            status, out, err = self.module.run_command(list(command), environ_update=ENVIRONMENT)
            if status in statuses:
                return status, out
            locked = re.search(r"locked by another|Could not get lock", err)
            if not locked or time.monotonic() > deadline:
                self.module.fail_json(msg=f"{command[0]} failed: {err.strip()}", stdout=out[-3000:])
            time.sleep(2)


class Apt(Manager):
    GET = ("apt-get", "-qy", "-oDPkg::Lock::Timeout=600", "-oDpkg::Options::=--force-confold")
    UPGRADE = ("upgrade", "--with-new-pkgs", "--no-install-recommends")

    def installed(self) -> dict[str, bool]:
        """Map each installed package to whether it is held."""
        rows = self.run("dpkg-query", "-Wf", "${db:Status-Abbrev}${Package}\\n")[1].splitlines()
        return {row[3:]: row[0] == "h" for row in rows if row[1] == "i"}

    def hold(self, names: list[str], held: bool) -> None:
        """Put the packages on hold, or release them."""
        self.run("apt-mark", "hold" if held else "unhold", *names)

    def timers(self) -> list[str]:
        """Return the upgrade timers that have to be disabled, of which apt has none."""
        return []  # a file in apt.conf.d turns unattended-upgrades off

    def has_upgrades(self, held: list[str]) -> bool:
        """Update the lists, and return whether a free package or one of `held` has an upgrade."""
        # Lists that could not be read would pass for "nothing to upgrade".
        self.run(*self.GET, "-oAPT::Update::Error-Mode=any", "update")
        free = self.run(*self.GET, "--simulate", *self.UPGRADE)[1]
        table = self.run("apt-cache", "policy", *held)[1] if held else ""
        versions = re.findall(r"Installed: (\S+)\s+Candidate: (\S+)", table)
        return "\nInst " in free or any(now != newest for now, newest in versions)

    def upgrade(self) -> None:
        """Upgrade every free package, and install the new kernel's headers if the old had any."""
        self.run("dpkg", "--configure", "-a")
        self.run(*self.GET, *self.UPGRADE)
        if f"linux-headers-{os.uname().release}" in (present := self.installed()):
            images = (re.fullmatch(r"linux-image-(\d.*?)(-unsigned)?", name) for name in present)
            releases = sorted((image[1] for image in images if image), key=numbers)
            headers = [f"linux-headers-{release}" for release in releases[-1:]]
            self.run(*self.GET, "install", "--no-install-recommends", *headers)


class Dnf(Manager):
    LOCKS = Path("/etc/dnf/plugins/versionlock.list")
    TIMERS = ("dnf-automatic.timer", "dnf-automatic-install.timer")

    def installed(self) -> dict[str, bool]:
        """Map each installed package to whether it has a version lock."""
        locks = self.LOCKS.read_text() if self.LOCKS.exists() else ""
        held = set(re.findall(r"^([^#!\s]\S*)-\d+:", locks, re.MULTILINE))
        return {n: n in held for n in self.run("rpm", "-qa", "--qf", "%{NAME}\\n")[1].split()}

    def hold(self, names: list[str], held: bool) -> None:
        """Add a version lock for the packages, or delete it."""
        self.run("dnf", "-qy", "versionlock", "add" if held else "delete", *names)

    def timers(self) -> list[str]:
        """Return the timers of dnf-automatic that are enabled or active."""
        return [
            timer
            for timer in self.TIMERS
            for question in ("is-enabled", "is-active")
            if self.module.get_bin_path("systemctl")
            and self.module.run_command(["systemctl", question, timer])[0] == 0
        ]

    def has_upgrades(self, held: list[str]) -> bool:
        """Return whether a free package or one of `held` has an upgrade. dnf then exits 100."""
        asked = [["--refresh"], *([["--disableplugin=versionlock", *held]] if held else [])]
        return any(self.run("dnf", "-qy", "check-update", *a, statuses=(0, 100))[0] for a in asked)

    def upgrade(self) -> None:
        """Upgrade every free package, including kernel-devel where that is installed.

        `--nobest` passes over the packages that are held.
        """
        self.run("dnf", "-qy", "upgrade", "--nobest", "--setopt=install_weak_deps=False")


def numbers(release: str) -> list[int]:
    """Return the numbers in a kernel's release, as a key to sort by."""
    return [int(number) for number in re.findall(r"\d+", release)]


class Updates:
    def __init__(self, module: AnsibleModule) -> None:
        self.module = module
        self.manager = Apt(module) if module.get_bin_path("apt-get") else Dnf(module)
        self.present = self.manager.installed()
        recorded = json.loads(OURS.read_text()) if OURS.exists() else []
        self.ours: list[str] = [name for name in recorded if name in self.present]

    def write(self, path: Path, text: str) -> None:
        """Replace a file in the node's state folder atomically."""
        STATE.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_text(text)
        draft.replace(path)

    def hold(self) -> dict[str, object]:
        """Hold the packages that match, turn automatic upgrades off, and return the result."""
        names = sorted(n for n in self.present if re.fullmatch(self.module.params["hold"], n))
        loose, timers = [n for n in names if not self.present[n]], self.manager.timers()
        if loose and not self.module.check_mode:
            self.write(OURS, json.dumps(sorted({*self.ours, *loose})))
            self.manager.hold(loose, True)
            self.release_old_kernels(names)
        if timers and not self.module.check_mode:
            self.manager.run("systemctl", "disable", "--now", *sorted(set(timers)))
        return {"changed": bool(loose or timers), "held": loose}

    def release_old_kernels(self, current: list[str]) -> None:
        """Release the holds on earlier kernels, which would otherwise fill /boot."""
        kernels = [name for name in self.ours if re.match(r"linux-(image|modules)-\d", name)]
        old = [name for name in kernels if name not in current]
        if old and any(name.startswith("linux-") for name in current):
            self.manager.hold(old, False)
            self.write(OURS, json.dumps(sorted({*json.loads(OURS.read_text())} - {*old})))

    def look(self) -> dict[str, object]:
        """Return as `due` whether there is an upgrade to install, or one that awaits a reboot."""
        unbooted = UPGRADED.exists() and UPGRADED.read_text() == BOOT.read_text()
        return {"changed": False, "due": self.manager.has_upgrades(self.ours) or unbooted}

    def upgrade(self) -> dict[str, object]:
        """Upgrade the system with our own holds lifted, and then set them again."""
        if not self.module.check_mode:
            self.write(UPGRADED, BOOT.read_text())
            if held := [name for name in self.ours if self.present[name]]:
                self.manager.hold(held, False)
            try:
                self.manager.upgrade()
            finally:
                if remaining := sorted(self.manager.installed().keys() & self.ours):
                    self.manager.hold(remaining, True)
        return {"changed": True}


def main() -> None:
    """Run the module's action, and exit with its result."""
    module = AnsibleModule(
        argument_spec={
            "hold": {"type": "str"},
            "action": {"type": "str", "choices": ["hold", "look", "upgrade"], "default": "hold"},
        },
        required_if=[("action", "hold", ["hold"])],
        supports_check_mode=True,
    )
    updates = Updates(module)
    actions = {"hold": updates.hold, "look": updates.look, "upgrade": updates.upgrade}
    module.exit_json(**actions[module.params["action"]]())


if __name__ == "__main__":
    main()
