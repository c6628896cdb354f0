"""The node agent. Usage: python3 -m rackwright.agent.health.agent SETTINGS_FILE

It changes nothing but its own Node's conditions, with the kubelet's credentials, which the API
server allows no other Node.
"""

import json
import queue
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from rackwright.agent.health import reporting
from rackwright.agent.health.check_runner import COMMANDS, QUICK, REST, CheckRunner
from rackwright.agent.health.finding_store import CONFIRM_SECONDS, FindingStore
from rackwright.agent.health.findings import Finding
from rackwright.agent.health.host import THIS_MACHINE, Host
from rackwright.agent.health.kernel_log import Classifier, Reader
from rackwright.agent.health.trends import Trends
from rackwright.agent.kube import Api, ApiError, HttpApi, log
from rackwright.agent.state.node import NodeState
from rackwright.core.decoding import decode
from rackwright.core.files import write_atomic
from rackwright.core.labels import REPAIRED

FOLDER = Path("/var/lib/rackwright/health")
BOOT_ID = "/proc/sys/kernel/random/boot_id"
_TLS = Path("/etc/rackwright/health-tls")
_KUBELET = (
    Path("/etc/kubernetes/pki/ca.crt"),
    Path("/var/lib/kubelet/pki/kubelet-client-current.pem"),
)
_OLD_SECONDS, _HANG_SECONDS, _RETRY_SECONDS = 600, 120, 3


class Agent:
    """Watches one node's kernel log, runs its checks, and publishes the findings."""

    def __init__(
        self,
        state: NodeState,
        api: Api | None,
        folder: Path,
        kernel_log: str,
        boot: str,
        host: Host = THIS_MACHINE,
    ) -> None:
        assert state.health
        settings, self._folder, self._host = state.health, folder, host
        self._epoch = time.time() - time.monotonic()
        self._store = FindingStore(folder / "diary.json", boot, settings.findings, time.time())
        self._runner = CheckRunner(state, settings.findings, Trends(self._store.trends), host)
        self._classifier, self._log = Classifier(settings.xids), Reader(kernel_log)
        self._has_amd_gpus = bool(state.gpus and state.gpus.vendor == "amd")
        self._publisher = reporting.Publisher(api, state.name) if api else None
        self._due = dict.fromkeys((QUICK, COMMANDS, REST), 0.0)
        self._started: dict[int, float] = {}
        self._results: queue.SimpleQueue[tuple[int, list[Finding]]] = queue.SimpleQueue()
        self._examined: dict[int, float] = {}
        """By period, the time of day when its checks last answered."""
        self._xids, self._retry = Counter[str](), 0.0
        self._known = self._store.findings(time.time())
        self._status: reporting.Conditions | None = None
        self._since, self.page = 0.0, ""

    def clock(self) -> float:
        """Return a time that began as the time of day, and does not step when that is set."""
        return self._epoch + time.monotonic()

    def run(self) -> None:
        """Make a pass every second, for ever."""
        while True:
            self.tick(self.clock())
            time.sleep(1)

    def tick(self, now: float) -> None:
        """Make one pass. `now` comes from `clock`."""
        self._read_kernel_log(now)
        self._examine(now)
        with suppress(OSError):
            self._store.note_repair((self._folder / "repaired").read_text())
            (self._folder / "repaired").unlink()
        findings = self._store.findings(now)
        self._note(findings, now)
        with suppress(OSError):  # a full disk must not silence the agent
            self._store.save()
        undecided = bool(self._store.unconfirmed("fence") or self._due.keys() - self._examined)
        counters, examined = dict(self._runner.trends.last), self._examined.get(COMMANDS, 0)
        self.page = reporting.metrics(findings, self._xids, counters, examined, undecided)
        conditions = reporting.conditions(findings, undecided)
        self._write_status(conditions)
        self._publish(conditions, now)

    def _read_kernel_log(self, now: float) -> None:
        # A newly installed agent must not act on what an operator dealt with long ago.
        oldest = time.monotonic() - _OLD_SECONDS if self._store.is_new else 0
        for number, seconds, line in self._log.records():
            if number <= self._store.position:
                continue
            if finding := self._classifier.classify(line, seconds):
                self._store.position = number
                if finding.kind == "amdgpu" and not self._has_amd_gpus:
                    continue  # amdgpu drives the graphics of an AMD processor too
                if finding.kind == "xid":
                    self._xids[finding.subject.split()[0]] += 1
                if seconds >= oldest and finding.level != "ignore":
                    self._store.add_event(finding, now)
                    self._soon(COMMANDS, now)

    def _soon(self, period: int, now: float) -> None:
        self._due[period] = min(self._due[period], now + CONFIRM_SECONDS)

    def _examine(self, now: float) -> None:
        """Collect the checks' answers, and start the checks that are due.

        Each period has a thread of its own, so that a tool that hangs holds nothing else up.
        """
        while not self._results.empty():
            period, findings = self._results.get()
            del self._started[period]
            fences = any(finding.level == "fence" for finding in findings)
            self._examined[period] = time.time()
            self._due[period] = now + (min(period, COMMANDS) if fences else period)
            self._store.set_states(str(period), findings, now)
            if str(period) in self._store.unconfirmed():
                self._soon(period, now)
            if {QUICK, COMMANDS} <= self._examined.keys():
                self._store.note_working()
        for period in (p for p, due in self._due.items() if due <= now and p not in self._started):
            self._started[period] = now
            threading.Thread(target=self._run_checks, args=(period, now), daemon=True).start()
        stuck = [since for since in self._started.values() if now - since > _HANG_SECONDS]
        hang = [Finding("fence", "checks-hang", "probe", "a read of the node's state hangs")]
        self._store.set_states("agent", hang if stuck else [], now)
        self._store.set_states("trends", self._runner.trend_findings(now), now)
        self._store.trends = self._runner.trends.saved()

    def _run_checks(self, period: int, now: float) -> None:
        try:
            findings = self._runner.examine(period, now)
        except Exception as error:  # a bug in a check is no fault of the node
            findings = [Finding("warn", "agent", str(period), f"the checks crashed: {error!r}")]
        self._results.put((period, findings))

    def _note(self, findings: list[Finding], now: float) -> None:
        known = {finding.key for finding in self._known}
        for finding in (finding for finding in findings if finding.key not in known):
            log(f"{finding.level}: {finding}")
        if known - {finding.key for finding in findings}:  # one repair may have ended more
            self._soon(REST, now)
        was, is_faulty = (
            any(f.level == "fence" for f in group) for group in (self._known, findings)
        )
        if is_faulty and not was:
            bundle = self._folder / "bundles", findings, dict(self._runner.gathered), self._host
            threading.Thread(target=reporting.keep_bundle, args=bundle, daemon=True).start()
        self._known = findings

    def _write_status(self, conditions: reporting.Conditions) -> None:
        if conditions == self._status:
            return
        if not self._status or conditions.fault.status != self._status.fault.status:
            self._since = time.time()
        with suppress(OSError):
            content = asdict(reporting.StatusFile(self._since, conditions))
            write_atomic(self._folder / "status.json", json.dumps(content))
            self._status = conditions

    def _publish(self, conditions: reporting.Conditions, now: float) -> None:
        if not self._publisher:
            self._store.note_published(now)
        elif now >= self._retry and self._publisher.is_due(conditions, now):
            began = time.monotonic()
            try:
                annotations = self._publisher.publish(conditions, now)
            except ApiError as error:
                log(f"the API server cannot be told: {error}")
                self._retry = now + time.monotonic() - began + _RETRY_SECONDS
                return
            self._store.note_published(now)
            self._store.note_repair(annotations.get(REPAIRED))


def main(path: str) -> None:
    """Run the agent and its metrics server for ever, given the file of the node's state."""
    state = decode(NodeState, json.loads(Path(path).read_text()))
    api = HttpApi(f"https://{state.kubernetes.endpoint}", *_KUBELET) if state.kubernetes else None
    boot = Path(BOOT_ID).read_text().strip()
    agent = Agent(state, api, FOLDER, "/dev/kmsg", boot)
    listening = state.address.partition("/")[0], reporting.METRICS_PORT, _TLS, lambda: agent.page
    threading.Thread(target=reporting.serve, args=listening, daemon=True).start()
    agent.run()


if __name__ == "__main__":
    main(sys.argv[1])
