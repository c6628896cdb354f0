"""What the agent publishes: its Node's conditions, its metrics, and a bundle for debugging."""

import io
import json
import socket
import ssl
import subprocess
import tarfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from rackwright.agent import probe
from rackwright.agent.health.findings import Finding
from rackwright.agent.health.host import THIS_MACHINE, Host
from rackwright.agent.kube import UNREADABLE, Api, log, stamp
from rackwright.core.labels import FAULT, FENCED, WARNING

METRICS_PORT = 9405
FAULTED_HEARTBEAT, HEARTBEAT = 10, 300
_KEPT_BUNDLES = 5
_HEAD = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\nContent-Length: %d\r\n\r\n"
_BUNDLED = {
    "dmesg.txt": ["dmesg"],
    "journal.txt": ["journalctl", "--no-pager", "--lines=5000"],
    "nvidia-smi.txt": ["nvidia-smi", "-q"],
    "lspci.txt": ["lspci", "-vv"],
    "ipmi-events.txt": ["ipmitool", "sel", "elist", "last", "200"],
}


@dataclass(frozen=True)
class Condition:
    """A Node's condition, without its times."""

    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str


class Conditions(NamedTuple):
    fault: Condition
    warning: Condition


@dataclass(frozen=True)
class StatusFile:
    """The content of status.json, which `rackwright status` reads where there is no Kubernetes."""

    since: float
    conditions: tuple[Condition, Condition]
    """The fault and the warning."""


def _condition(kind: str, findings: Sequence[Finding]) -> Condition:
    if not findings:
        return Condition(kind, "False", "NoFinding", "")
    more = [f"and {len(findings) - 3} more"] if len(findings) > 3 else []
    message = "; ".join([*map(str, findings[:3]), *more])
    return Condition(kind, "True", findings[0].kind.title().replace("-", ""), message)


def conditions(findings: Sequence[Finding], undecided: bool) -> Conditions:
    """Return the node's two conditions. While a fault may be there, it is not called healthy."""
    fault = _condition(FAULT, [finding for finding in findings if finding.level == "fence"])
    if undecided and fault.status == "False":
        is_unreadable = any(finding.kind == "unreadable" for finding in findings)
        fault = Condition(FAULT, "Unknown", UNREADABLE if is_unreadable else fault.reason, "")
    return Conditions(fault, _condition(WARNING, [f for f in findings if f.level == "warn"]))


class Publisher:
    def __init__(self, api: Api, node: str) -> None:
        self._api, self._path = api, f"/api/v1/nodes/{node}"
        self._sent: Conditions | None = None
        self._at, self._fenced = 0.0, False

    def is_due(self, wanted: Conditions, now: float) -> bool:
        """Return whether the conditions have changed, or it is time to repeat them."""
        # An unreadable answer may last, and on every node at once.
        is_settled = wanted.fault.status == "False" or wanted.fault.reason == UNREADABLE
        period = FAULTED_HEARTBEAT if self._fenced or not is_settled else HEARTBEAT
        return wanted != self._sent or now - self._at >= period

    def publish(self, wanted: Conditions, now: float) -> dict[str, str]:
        """Write the conditions, stamped with the time of day, and return the Node's annotations."""
        timestamp, before, listed = stamp(time.time()), self._statuses(), []
        for condition in wanted:
            times = {"lastHeartbeatTime": timestamp}
            if before.get(condition.type) != condition.status:
                times["lastTransitionTime"] = timestamp
            listed.append(asdict(condition) | times)
        self._sent = None  # a write may take effect although its answer is lost
        patch = {"status": {"conditions": listed}}
        node = self._api.request("PATCH", f"{self._path}/status", patch)
        annotations: dict[str, str] = node["metadata"].get("annotations", {})
        self._sent, self._at, self._fenced = wanted, now, FENCED in annotations
        return annotations

    def _statuses(self) -> dict[str, str]:
        """Return the status that each of the Node's conditions has now."""
        if self._sent:
            return {condition.type: condition.status for condition in self._sent}
        listed = self._api.request("GET", self._path)["status"].get("conditions", [])
        return {condition["type"]: condition["status"] for condition in listed}


def metrics(
    findings: Sequence[Finding],
    xids: Mapping[str, int],
    counters: Mapping[tuple[str, str], int],
    examined: float,
    undecided: bool,
) -> str:
    """Return the page for Prometheus. An undecided node is called neither healthy nor faulty."""
    is_faulty = any(finding.level == "fence" for finding in findings)

    def lines() -> Iterator[str]:
        yield "# TYPE rackwright_node_healthy gauge"
        if is_faulty or not undecided:
            yield f"rackwright_node_healthy {int(not is_faulty)}"
        yield "# TYPE rackwright_node_findings gauge"
        for (kind, level), count in Counter((f.kind, f.level) for f in findings).items():
            yield f'rackwright_node_findings{{kind="{kind}",level="{level}"}} {count}'
        yield "# TYPE rackwright_node_xids_total counter"
        for code, count in xids.items():
            yield f'rackwright_node_xids_total{{code="{code}"}} {count}'
        yield "# TYPE rackwright_node_trend_total counter"
        for (kind, subject), count in counters.items():
            yield f'rackwright_node_trend_total{{kind="{kind}",subject="{subject}"}} {count}'
        yield "# TYPE rackwright_node_examined_timestamp_seconds gauge"
        yield f"rackwright_node_examined_timestamp_seconds {examined:.0f}"

    return "\n".join([*lines(), ""])


def serve(address: str, port: int, tls: Path, page: Callable[[], str]) -> None:
    """Answer a client that has a certificate of the fleet's with the page, one at a time."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    try:
        context.load_cert_chain(tls / "server.pem")
        context.load_verify_locations(tls / "ca.crt")
    except OSError as error:
        log(f"no metrics are served, since the certificates in {tls} cannot be used: {error}")
        return
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    while True:
        with suppress(OSError), socket.create_server((address, port), family=family) as server:
            while True:
                connection, _ = server.accept()
                connection.settimeout(2)
                with suppress(OSError), context.wrap_socket(connection, server_side=True) as client:
                    client.recv(8192)
                    body = page().encode()
                    client.sendall(_HEAD % len(body) + body)
        time.sleep(5)  # the address is not up yet


def keep_bundle(
    folder: Path, findings: Sequence[Finding], facts: object, host: Host = THIS_MACHINE
) -> None:
    """Save the findings, the facts and the node's logs, and delete all but the newest bundles."""
    name = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    files = {"findings.txt": "\n".join(map(str, findings)), "facts.json": json.dumps(facts)}
    commands = {path: host.command(words) for path, words in _BUNDLED.items()}
    files |= {n: r["out"] + r["err"] for n, r in probe.run_all(commands, probe.TIMEOUT).items()}
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with tarfile.open(draft := folder / ".draft", "w:gz") as archive:
        for path, text in files.items():
            entry, content = tarfile.TarInfo(f"{name}/{path}"), text.encode(errors="replace")
            entry.size, entry.mtime = len(content), int(time.time())
            archive.addfile(entry, io.BytesIO(content))
    draft.rename(folder / f"{name}.tar.gz")
    with suppress(OSError, subprocess.SubprocessError):  # what NVIDIA asks for with a return
        report = [
            "nvidia-bug-report.sh",
            "--safe-mode",
            "--output-file",
            f"{folder}/{name}.nvidia.log",
        ]
        subprocess.run(report, capture_output=True, timeout=600, check=False)
    # If the clock has been set back, the newest is not the last by name.
    earlier = sorted(set(folder.glob("*.tar.gz")) - {folder / f"{name}.tar.gz"})
    for old in earlier[: 1 - _KEPT_BUNDLES]:
        for file in folder.glob(f"{old.name.partition('.')[0]}.*"):
            file.unlink()
