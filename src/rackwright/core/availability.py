"""Comparisons of versions and of kernel releases."""

import re

from rackwright.core.systems import System


def numbers(version: str) -> tuple[int, ...]:
    """Return a version's numbers, for comparing: `6.8.0-85-generic` gives (6, 8, 0, 85)."""
    leading = re.match(r"[\d.-]*", version)
    return tuple(map(int, re.findall(r"\d+", leading[0] if leading else "")))


def kernel_is_too_old(system: System, release: str, first_kernel: str) -> bool:
    """Return whether the release is older than `first_kernel`, on a system with apt.

    Red Hat backports to one kernel series for ten years, so its number says nothing.
    """
    return system.apt and numbers(release) < numbers(first_kernel)
