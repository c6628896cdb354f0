"""Runs the conformance checks on this node, each as often as it can afford; reads gauges."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from rackwright.agent.check import Check, chassis_port, checks_for, needs_of
from rackwright.agent.checks import cuda
from rackwright.agent.facts import Facts, Needs, UnreadableError, probe_request
from rackwright.agent.faults import Fault
from rackwright.agent.health import sensors
from rackwright.agent.health.findings import UNREADABLE, Finding, Level
from rackwright.agent.health.host import THIS_MACHINE, Host
from rackwright.agent.health.trends import Trends
from rackwright.agent.parsers import nvidia_smi
from rackwright.agent.state.node import NodeState

QUICK, COMMANDS, REST = 5, 60, 600
"""Seconds between the checks that only read files, the others that can fence, and the rest."""
_COSTLY = cuda.cuda
"""This check can fence, but it borrows the idle GPUs for a moment, so it runs least often."""
_NEED_THE_API = (
    "clock",
    "kubernetes-node",
    "kubernetes-cordon",
    "kubernetes-devices",
    "rdma-resources",
)
_PORT = "/sys/class/infiniband/{}/ports/1/counters/{}"
_ERRORS = ("symbol_error", "port_rcv_errors", "local_link_integrity_errors", "link_error_recovery")
_THROTTLED_READINGS, _HOTTER = 3, 20


class CheckRunner:
    def __init__(
        self, state: NodeState, levels: dict[str, Level], trends: Trends, host: Host = THIS_MACHINE
    ) -> None:
        self._host = host
        self._state, self._levels, self.trends = state, levels, trends
        self._groups: dict[int, list[Check]] = {QUICK: [], COMMANDS: [], REST: []}
        for check in checks_for(self._state):
            if check.name not in _NEED_THE_API and self._level(check) != "ignore":
                runs = any(needs.commands for needs in needs_of(self._state, [check]))
                period = REST if self._level(check) != "fence" else COMMANDS if runs else QUICK
                self._groups[REST if check is _COSTLY else period].append(check)
        self.gpus: tuple[nvidia_smi.Gpu, ...] = ()
        self.gathered: dict[int, dict[str, Any]] = {}
        self._throttled = Counter[str]()

    def _level(self, check: Check) -> Level:
        return self._levels.get(check.name, "fence" if check.fences else "warn")

    def _counters(self) -> dict[str, tuple[str, str]]:
        """Map each counter's file to the kind of trend and its subject."""
        counters = {}
        for rail in self._state.rails:
            # RoCE ports have no link_downed.
            flaps = f"/sys/class/net/{rail.interface}/carrier_down_count"
            flaps = flaps if rail.type == "roce" else _PORT.format(rail.device, "link_downed")
            counters[flaps] = "link-flaps", rail.device
            for name in _ERRORS:
                counters[_PORT.format(rail.device, name)] = "link-errors", f"{rail.device} {name}"
        for device in self._state.rdma_offer.devices if self._state.rdma_offer else ():
            counters[_PORT.format(device, "link_downed")] = "link-flaps", device
            counters |= {_PORT.format(device, n): ("link-errors", f"{device} {n}") for n in _ERRORS}
        return counters

    def examine(self, period: int, now: float) -> list[Finding]:
        """Probe the node for the checks of one period, and return their findings."""
        needs = needs_of(self._state, self._groups[period])
        if period == QUICK:
            needs.append(Needs(files=list(self._counters())))
        if _COSTLY in self._groups[period]:
            needs.append(cuda.UNATTENDED)
        if period == COMMANDS and self._host.has(sensors.DEVICE):
            needs.append(Needs({"ipmitool": sensors.COMMAND}))
        self.gathered[period] = self._host.gather(probe_request(needs))
        return self.judge(period, Facts(self.gathered[period]), now)

    def judge(self, period: int, facts: Facts, now: float) -> list[Finding]:
        """Return the findings in the facts of one period, and add its counters to the trends."""
        findings = [
            self._finding(check, fault)
            for check in self._groups[period]
            for fault in check.faults(self._state, facts)
        ]
        for path, (kind, subject) in self._counters().items() if period == QUICK else ():
            if (text := (facts.file(path) or "N/A").strip()).isdigit():
                self.trends.note(kind, subject, int(text), now)
            elif not text.startswith("N/A"):  # which a port without that counter says
                findings.append(
                    Finding("warn", UNREADABLE, f"{kind} {subject}", f"{path}: {text!r}")
                )
        if period == COMMANDS:
            with suppress(UnreadableError, KeyError):  # which the checks have reported
                findings += self._gauges(facts, now)
            with suppress(KeyError):  # there is no BMC to ask
                findings += sensors.read(facts)
        return findings

    def trend_findings(self, now: float) -> Iterator[Finding]:
        """Yield a finding for each error counter that has grown too fast."""
        return self.trends.findings(now, partial(chassis_port, self._state))

    def _finding(self, check: Check, fault: Fault) -> Finding:
        """Return the fault as a finding. An answer that was not understood only warns."""
        if fault.unknown and self._level(check) == "fence":
            subject = f"{check.name} {fault.subject}"
            return Finding("warn", UNREADABLE, subject, f"{check.name}: {fault.detail}")
        return Finding(self._level(check), check.name, fault.subject, fault.detail)

    def _gauges(self, facts: Facts, now: float) -> Iterator[Finding]:
        self.gpus = ()
        self.gpus = nvidia_smi.read_report(facts).gpus
        temperatures = sorted(gpu.celsius for gpu in self.gpus if gpu.celsius and gpu.is_busy)
        for gpu in self.gpus:
            for kind, count in (("ecc-trend", gpu.corrected), ("pcie-trend", gpu.replays)):
                if count is not None:
                    self.trends.note(kind, f"GPU {gpu.bus}", count, now)
            self._throttled[gpu.bus] = self._throttled[gpu.bus] + 1 if gpu.throttles else 0
            if gpu.throttles:
                lasting = self._throttled[gpu.bus] >= _THROTTLED_READINGS
                by_hardware = any(reason.startswith("hw_") for reason in gpu.throttles)
                text = f"GPU {gpu.bus}: {', '.join(gpu.throttles)}"
                yield Finding(
                    "fence" if lasting and by_hardware else "warn", "throttling", gpu.bus, text
                )
            if gpu.unread_throttles:
                text = f"GPU {gpu.bus}: {', '.join(gpu.unread_throttles)} cannot be read"
                yield Finding("warn", UNREADABLE, f"throttling {gpu.bus}", text)
            if len(temperatures) > 2 and gpu.is_busy and gpu.celsius:
                usual = temperatures[len(temperatures) // 2]
                if gpu.celsius >= usual + _HOTTER:
                    text = f"GPU {gpu.bus} is at {gpu.celsius} C, and its busy peers at {usual} C"
                    yield Finding("warn", "temperature", gpu.bus, text)
