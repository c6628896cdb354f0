"""Waits for a platform's components to become ready."""

import math
import time

from rackwright.conformance.platform.findings import Finding
from rackwright.conformance.platform.session import PODS, PlatformChecks
from rackwright.core.events import Waiting
from rackwright.core.progress import Progress, counted
from rackwright.core.waiting import wait_until

_SHOWN_EVERY = 20


def await_components(checks: PlatformChecks, progress: Progress) -> list[Finding]:
    """Wait until no component has a fault or time runs out, and return the last findings.

    A few nodes that lag get less time than a whole component does.
    """
    settings, name = checks.cluster.spec.platform.verify, checks.cluster.name
    local_deadline, shown, shown_at = math.inf, "", -math.inf

    def is_over(findings: list[Finding]) -> bool:
        nonlocal local_deadline, shown, shown_at
        faults, now = (
            [finding for finding in findings if finding.level == "fault"],
            time.monotonic(),
        )
        is_local = all(finding.node for finding in faults)
        local_deadline = min(local_deadline, now + settings.timeout) if is_local else math.inf
        if not faults or now >= local_deadline:
            return True
        first = min(faults, key=lambda finding: bool(finding.node)).as_fault(name, PODS)
        more = f" (and {counted(len(faults) - 1, 'other')})" if faults[1:] else ""
        line = f"{name}: {first.detail}{more}"
        if line != shown and now - shown_at > _SHOWN_EVERY:
            progress(Waiting(shown := line))
            shown_at = now
        return False

    return wait_until(
        checks.read_components, is_over, timeout=settings.ready_timeout, max_interval=15
    )
