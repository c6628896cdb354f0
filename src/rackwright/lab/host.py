"""Whether this machine can run the lab."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from rackwright.lab import cgroups

_PROGRAMS = {
    "unshare": "util-linux",
    "nsenter": "util-linux",
    "losetup": "mount",
    "ip": "iproute2",
    "ssh": "openssh-client",
    "ssh-keygen": "openssh-client",
    "apt-get": "apt",
    "dpkg-deb": "dpkg",
}


def obstacle() -> str | None:
    """Return why the lab cannot run here, or None if it can."""
    if sys.platform != "linux":
        return f"it needs Linux namespaces, and this is {platform.system()}"
    if os.geteuid() != 0:
        return "it needs root, for namespaces, cgroups and loop devices"
    if platform.machine() != "x86_64":
        return f"its images are built for x86-64, and this is {platform.machine()}"
    if missing := {pkg for program, pkg in _PROGRAMS.items() if not shutil.which(program)}:
        return f"it needs these packages: {', '.join(sorted(missing))}"
    trial = ["unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "true"]
    if subprocess.run(trial, capture_output=True, check=False).returncode:
        return "root may not make namespaces here, as in a container that is not privileged"
    if not Path("/dev/loop-control").exists():
        return "the kernel offers no loop devices"
    if controllers := cgroups.missing_controllers():
        return f"the cgroup controllers {', '.join(controllers)} are not available"
    return None
