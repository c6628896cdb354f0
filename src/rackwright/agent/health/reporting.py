"""What the agent says: its Node's conditions, Prometheus metrics, and a bundle for debugging."""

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
from pathlib import Path

from rackwright.agent import probe
from rackwright.agent.health.findings import Finding
from rackwright.agent.health.host import THIS_MACHINE, Host
from rackwright.agent.kube import UNREADABLE, Api, Item, log, stamp
from rackwright.core.labels import FAULT, WARNING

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


def summary(findings: Sequence[Finding]) -> str:
    more = [f"and {len(findings) - 3} more"] if len(findings) > 3 else []
    return "; ".join([*map(str, findings[:3]), *more])


def conditions(findings: Sequence[Finding], undecided: bool) -> list[Item]:
    """While a fault may be there, the node is not called healthy."""
    made = []
    for kind, level in ((FAULT, "fence"), (WARNING, "warn")):
        own = [finding for finding in findings if finding.level == level]
        status = "True" if own else "Unknown" if undecided and kind == FAULT else "False"
        reason = own[0].kind.title().replace("-", "") if own else "NoFinding"
        if status == "Unknown" and any(finding.kind == "unreadable" for finding in findings):
            reason = UNREADABLE
        made.append({"type": kind, "status": status, "reason": reason, "message": summary(own)})
    return made


class Publisher:
    def __init__(self, api: Api, node: str) -> None:
        self._api, self._path = api, f"/api/v1/nodes/{node}"
        self._sent: list[Item] = []
        self._at, self._fenced = 0.0, False

    def is_due(self, wanted: list[Item], now: float) -> bool:
        # An unreadable answer may last, and on every node at once.
        is_settled = wanted[0]["status"] == "False" or wanted[0]["reason"] == UNREADABLE
        watched = self._fenced or not is_settled
        return wanted != self._sent or now - self._at >= (
            FAULTED_HEARTBEAT if watched else HEARTBEAT
        )

    def publish(self, wanted: list[Item], now: float, fenced: str) -> Item:
        """Write the conditions, stamped with the time of day, and return the Node's annotations."""
        said_at = stamp(time.time())
        before = self._sent or self._api.request("GET", self._path)["status"].get("conditions", [])
        statuses = {found["type"]: found["status"] for found in before}
        listed = [
            found
            | {"lastHeartbeatTime": said_at}
            | (
                {}
                if statuses.get(found["type"]) == found["status"]
                else {"lastTransitionTime": said_at}
            )
            for found in wanted
        ]
        self._sent = []  # a write may take effect although its answer is lost
        node = self._api.request(
            "PATCH", f"{self._path}/status", {"status": {"conditions": listed}}
        )
        annotations: Item = node["metadata"].get("annotations", {})
        self._sent, self._at, self._fenced = wanted, now, fenced in annotations
        return annotations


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
        for path_of in folder.glob(f"{old.name.partition('.')[0]}.*"):
            path_of.unlink()
