"""Installs packages at exact versions and holds them there."""

from __future__ import annotations

import os
import re
import time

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
"""

APT = ["apt-get", "-qy", "-oDPkg::Lock::Timeout=600", "-oDpkg::Options::=--force-confold"]
LOCK_WAIT = 600


def installed(module: AnsibleModule) -> dict[str, tuple[str, bool]]:
    """Each package's upstream version, and whether it is held."""
    query = ["dpkg-query", "-Wf", "${db:Status-Abbrev}|${Package}|${Version}\n"]
    rows = [line.split("|") for line in module.run_command(query, check_rc=True)[1].splitlines()]
    return {
        name: (re.sub(r"^\d+:|-[^-]*$", "", version), status[0] == "h")
        for status, name, version in rows
        if status[1] == "i"
    }


def run(module: AnsibleModule, command: list[str]) -> None:
    """Waits out another package manager, such as one that an interrupted run left behind."""
    deadline = time.monotonic() + LOCK_WAIT
    while True:
        status, out, err = module.run_command(
            command, environ_update={"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C"}
        )
        if status == 0:
            return
        if (
            not re.search(r"locked by another|Could not get lock", err)
            or time.monotonic() > deadline
        ):
            module.fail_json(msg=f"{command[0]} failed: {err.strip()}", stdout=out[-3000:])
        time.sleep(2)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "names": {"type": "list", "elements": "str", "required": True},
            "version": {"type": "str"},
            "family": {"type": "str"},
        },
        supports_check_mode=True,
    )
    names, version, family = (module.params[key] for key in ("names", "version", "family"))

    def kin(present: dict[str, tuple[str, bool]]) -> list[str]:
        return [name for name in present if name in names or (family and re.search(family, name))]

    present = installed(module)
    wrong = [n for n in names if n not in present or version not in (None, present[n][0])]
    if wrong and not module.check_mode:
        if os.listdir("/var/lib/dpkg/updates") or module.run_command(["dpkg", "--audit"])[1]:
            run(module, ["dpkg", "--configure", "-a"])
        run(module, [*APT, "update"])
        if version and (held := [name for name in kin(present) if present[name][1]]):
            run(module, ["apt-mark", "unhold", *held])
        wanted = [f"{name}={version}-*" for name in names] if version else wrong
        run(module, [*APT, "install", "--no-install-recommends", "--allow-downgrades", *wanted])
        present = installed(module)
    loose = [name for name in kin(present) if present[name] == (version, False)]
    if loose and not module.check_mode:
        run(module, ["apt-mark", "hold", *loose])
    module.exit_json(changed=bool(wrong or loose), installed=wrong, held=loose)


if __name__ == "__main__":
    main()
