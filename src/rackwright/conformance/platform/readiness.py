"""Waits for a platform's components to become ready."""

import time

from rackwright.conformance.platform.findings import Finding
from rackwright.conformance.platform.session import PODS, PlatformChecks
from rackwright.core.progress import Progress, counted

_SHOWN_EVERY = 20


def await_components(checks: PlatformChecks, progress: Progress) -> list[Finding]:
    """Return the last findings. A few nodes that lag get less time than a whole component."""
    settings, name = checks.cluster.spec.platform.verify, checks.cluster.name
    deadline = patience = time.monotonic() + settings.ready_timeout
    pause, shown, shown_at = 1.0, "", -float("inf")
    while True:
        findings, now = checks.read_components(), time.monotonic()
        faults = [own for own in findings if own.level == "fault"]
        is_local = all(own.node for own in faults)
        patience = min(patience, now + settings.timeout) if is_local else deadline
        if not faults or now >= patience:
            return findings
        first = min(faults, key=lambda own: bool(own.node)).as_fault(name, PODS)
        more = f" (and {counted(len(faults) - 1, 'other')})" if faults[1:] else ""
        line = f"waiting: {name}: {first.detail}{more}"
        if line != shown and now - shown_at > _SHOWN_EVERY:
            progress(shown := line)
            shown_at = now
        time.sleep(min(pause := min(pause * 1.2, 15), patience - now))
