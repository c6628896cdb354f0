"""Helm, which renders charts so that they can be checked. Pulumi's provider installs them."""

import shutil

from rackwright.core.progress import Progress

VERSION = "3.18.5"
"""A release from the series of Helm that Pulumi's provider has built in."""


def find_helm(progress: Progress) -> str:
    """Return the helm on PATH, or else one that is installed into the cache."""
    if program := shutil.which("helm"):
        return program
    from rackwright.runners.tools.conda import conda_programs

    specs = [f"kubernetes-helm =={VERSION}"]
    return str(conda_programs(f"helm-{VERSION}", specs, progress) / "helm")
