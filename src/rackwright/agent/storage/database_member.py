"""Runs beside Patroni in the metadata database's image, on its Python and standard library alone.

start   publishes the settings that all members share, and becomes Patroni
create  is Patroni's bootstrap method, which makes a database only if no member has one
roll    restarts the members whose pods are out of date, one at a time and the primary last
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

ACCOUNT, FILES = Path("/var/run/secrets/kubernetes.io/serviceaccount"), Path(__file__).parent
PATRONI = json.loads((FILES / "patroni.json").read_text())
SCOPE, LABELS = PATRONI["scope"], PATRONI["kubernetes"]["labels"]
NAMESPACE = f"namespaces/{PATRONI['kubernetes']['namespace']}"
MEMBERS = (FILES / "members").read_text().split()
ROLL_SECONDS = 480


def log(text: str) -> None:
    """Write a line to standard error, which is the pod's log."""
    sys.stderr.write(f"{text}\n")


def api(path: str, method: str = "GET", body: object = None, group: str = "api/v1") -> Any:
    """Send a request to Kubernetes about the database's namespace, and return its answer."""
    server = f"{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
    headers = {
        "Authorization": f"Bearer {(ACCOUNT / 'token').read_text().strip()}",
        "Content-Type": f"application/{'merge-patch+' if method == 'PATCH' else ''}json",
    }
    data = None if body is None else json.dumps(body).encode()
    url = f"https://{server}/{group}/{NAMESPACE}/{path}"
    request = urllib.request.Request(url, data, headers, method=method)
    trust = ssl.create_default_context(cafile=str(ACCOUNT / "ca.crt"))
    trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # an old EKS authority has no key identifier
    with urllib.request.urlopen(request, context=trust, timeout=10) as answer:
        return json.load(answer)


def by_name(kind: str, group: str = "api/v1") -> dict[str, Any]:
    """Return the database's objects of one kind, by name."""
    selector = ",".join(f"{key}={value}" for key, value in LABELS.items())
    items = api(f"{kind}?labelSelector={selector}", group=group)["items"]
    return {item["metadata"]["name"]: item for item in items}


def reported(pod: dict[str, Any]) -> Any:
    """Return what the pod's Patroni last said of itself."""
    return json.loads(pod["metadata"].get("annotations", {}).get("status", "{}"))


def program(name: str) -> Path:
    """Return the path of a program of the newest PostgreSQL in the image."""
    return Path(str(shutil.which("initdb"))).resolve().with_name(name)


def start() -> None:
    """Prepare this member's settings and disk, and become Patroni."""
    first = os.environ["PATRONI_NAME"] == MEMBERS[0]
    while True:
        try:
            publish_settings(first)
            break
        except OSError as error:
            log(f"waiting for Kubernetes: {error}")
            time.sleep(2)
    discard_unfinished_copy(Path(PATRONI["postgresql"]["data_dir"]))
    postgres = PATRONI["postgresql"] | {"bin_dir": str(program("initdb").parent)}
    settings = PATRONI | {"postgresql": postgres}
    if first:  # Patroni makes a database only on a member that has this section
        command = f"{sys.executable} {__file__} create"
        settings["bootstrap"] = {"method": "new", "new": {"command": command, "no_params": True}}
    path = Path(os.environ["HOME"], "patroni.yaml")
    path.write_text(json.dumps(settings))
    if os.fork() == 0:
        watch()
    os.execvp("patroni", ["patroni", str(path)])


def discard_unfinished_copy(data: Path) -> None:
    """Remove the data folder if it holds half a copy.

    Patroni neither starts nor replaces what is left of an interrupted pg_basebackup.

    A copy gets its label before any table, and its control file last.
    """
    is_copy = (data / "backup_label").exists() or not (data / "base").exists()
    if data.exists() and is_copy and not (data / "global/pg_control").exists():
        log("discarding an unfinished copy of the database")
        shutil.rmtree(data)


def publish_settings(first: bool) -> None:
    """Write the members' shared settings to Kubernetes.

    Patroni would take them from its own file only once, when it makes the database.
    """
    name, shared = f"{SCOPE}-config", json.loads((FILES / "shared.json").read_text())
    if (found := by_name("endpoints").get(name)) is None:
        labels, notes = LABELS | {"cluster-name": SCOPE}, {"config": json.dumps(shared)}
        api(
            "endpoints",
            "POST",
            {"metadata": {"name": name, "labels": labels, "annotations": notes}},
        )
        return
    before = found["metadata"].get("annotations", {})
    changes: dict[str, object] = {
        "config": json.dumps(json.loads(before.get("config", "{}")) | shared)
    }
    if first and before.get("initialize") == "":  # left by this member, killed while it created
        changes["initialize"] = None
    version = found["metadata"]["resourceVersion"]
    api(
        f"endpoints/{name}",
        "PATCH",
        {"metadata": {"resourceVersion": version, "annotations": changes}},
    )


def create() -> None:
    """Make a new database, unless another member has one.

    Kubernetes may have forgotten a database that a disk still holds, so each member is asked.
    """
    while True:
        pods = by_name("pods")
        roles = {name: reported(pods[name]).get("role") for name in pods}
        roles.pop(MEMBERS[0], None)
        if full := [name for name, role in roles.items() if role not in (None, "uninitialized")]:
            sys.exit(f"No database is made, since {full[0]} has one.")
        if not (silent := [name for name in MEMBERS[1:] if not roles.get(name)]):
            break
        log(f"waiting to hear that {', '.join(silent)} has no database")
        time.sleep(2)
    options = ["--username=postgres", "--encoding=UTF8", "--locale=C", "--data-checksums"]
    subprocess.run([program("initdb"), *options, PATRONI["postgresql"]["data_dir"]], check=True)


def watch() -> None:
    """Reload a renewed certificate and refill lost replicas, for as long as Patroni runs."""
    patroni, certificate = os.getppid(), Path(PATRONI["restapi"]["certfile"])
    loaded = certificate.read_bytes()
    while os.getppid() == patroni:
        time.sleep(10)
        try:
            if (current := certificate.read_bytes()) != loaded:
                log("loading the renewed certificate")
                os.kill(patroni, signal.SIGHUP)
                loaded = current
            refill_stragglers()
        except OSError as error:
            log(str(error))
    sys.exit()


def query(sql: str) -> list[str]:
    """Run SQL on this member, and return the words of its answer."""
    words = [str(program("psql")), "--no-psqlrc", "--no-align", "--tuples-only", "--command", sql]
    return subprocess.run(words, capture_output=True, text=True, check=False).stdout.split()


def refill_stragglers() -> None:
    """Give a new copy to each replica that is too far behind.

    A replica that was away until the primary gave up its WAL can only start from a new copy.
    """
    lost = "FROM pg_replication_slots WHERE wal_status = 'lost' AND NOT pg_is_in_recovery()"
    for slot in query(f"SELECT slot_name {lost}"):
        pod = by_name("pods").get(slot.replace("_", "-"))
        if not (pod and (url := reported(pod).get("api_url"))):
            continue
        rest = PATRONI["restapi"]
        trust = ssl.create_default_context(cafile=rest["cafile"])
        trust.check_hostname = False  # the members share a certificate, and it names no pod
        trust.load_cert_chain(rest["certfile"], rest["keyfile"])
        url = url.replace("/patroni", "/reinitialize")
        urllib.request.urlopen(url, b"{}", context=trust, timeout=10).close()
        log(f"{pod['metadata']['name']} is too far behind, and takes a new copy")
        query(f"SELECT pg_drop_replication_slot(slot_name) {lost} AND slot_name = '{slot}'")


def roll() -> None:
    """Restart the members that are out of date, one at a time and the primary last.

    The disruption budget refuses an eviction until the member before is streaming again.
    """
    deadline, why = time.monotonic() + ROLL_SECONDS, ""
    while time.monotonic() < deadline:
        try:
            sets, pods = by_name("statefulsets", "apis/apps/v1"), by_name("pods")
        except OSError as error:  # on a node that has just joined, kube-proxy may not run yet
            why = f"Kubernetes does not answer: {error}"
            time.sleep(1)
            continue
        states = {name: rollout_state(sets.get(name[:-2]), pods.get(name)) for name in MEMBERS}
        if set(states.values()) == {"current"}:
            return
        why = ", ".join(f"{name} is {state}" for name, state in states.items())
        if old := [name for name, state in states.items() if state == "out of date"]:
            name = min(old, key=lambda n: (is_ready(pods[n]), is_primary(pods[n])))
            same = {"preconditions": {"uid": pods[name]["metadata"]["uid"]}}
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
            try:
                api(f"pods/{name}/eviction", "POST", eviction | {"deleteOptions": same})
            except urllib.error.HTTPError as error:
                why += f"; restarting {name} has to wait for the others ({error.reason})"
            except OSError as error:
                why = f"Kubernetes does not answer: {error}"
        time.sleep(1)
    sys.exit(f"The database's members could not be restarted in turn: {why}")


def rollout_state(owner: dict[str, Any] | None, pod: dict[str, Any] | None) -> str:
    """Return how far a member is in taking up its StatefulSet's latest revision."""
    if not (owner and owner["status"].get("observedGeneration") == owner["metadata"]["generation"]):
        return "not declared yet"
    if not pod or "deletionTimestamp" in pod["metadata"]:
        return "restarting"
    revision = pod["metadata"]["labels"]["controller-revision-hash"]
    return "current" if revision == owner["status"]["updateRevision"] else "out of date"


def is_ready(pod: dict[str, Any]) -> bool:
    """Return whether Kubernetes holds the pod to be ready."""
    return ("Ready", "True") in [
        (c["type"], c["status"]) for c in pod["status"].get("conditions", ())
    ]


def is_primary(pod: dict[str, Any]) -> bool:
    """Return whether the pod's Patroni says that it is the primary."""
    return reported(pod).get("role") in ("primary", "master")


if __name__ == "__main__":
    {"start": start, "create": create, "roll": roll}[sys.argv[1]]()
