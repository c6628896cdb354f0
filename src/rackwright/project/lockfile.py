"""`fleet.lock` on disk: sorted JSON with a checksum, written atomically."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rackwright.core.errors import BadInputError
from rackwright.core.files import write_atomic
from rackwright.document.text import read_text
from rackwright.plan.lock.model import LOCK_VERSION, Lock
from rackwright.plan.network.address_space import first_clash
from rackwright.plan.network.topologies import topologies

_WIDTH = 110
_RESTORE = "restore it from version control; deleting it would renumber live clusters"


def _checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]


def dumps(lock: Lock) -> str:
    """Return the text of the lock's file, with a checksum for each cluster."""
    body = lock.model_dump(mode="json")
    # A checksum a cluster: edits by hand are caught, and branches that each change a different
    # cluster still merge.
    for cluster in body["clusters"].values():
        cluster["checksum"] = _checksum(cluster)
    return _layout(body, 0) + "\n"


def _layout(value: Any, depth: int) -> str:
    """Return JSON that breaks a value over lines only when it is long, to keep diffs readable."""
    flat = json.dumps(value, sort_keys=True)
    if not isinstance(value, dict | list) or len(flat) + 2 * depth < _WIDTH:
        return flat
    if isinstance(value, dict):
        lines = [f"{json.dumps(k)}: {_layout(v, depth + 1)}" for k, v in sorted(value.items())]
    else:
        lines = [_layout(item, depth + 1) for item in value]
    inner = ",\n".join("  " * (depth + 1) + line for line in lines)
    return f"{flat[0]}\n{inner}\n{'  ' * depth}{flat[-1]}"


def write_lock(path: Path, lock: Lock) -> None:
    """Write the lock's file atomically."""
    write_atomic(path, dumps(lock))


def read_lock(path: Path) -> Lock | None:
    """Return the lock in a file, or None if there is no file."""
    return loads(read_text(path), path) if path.exists() else None


def loads(text: str, path: Path) -> Lock:
    """Read a lock of any format. Raise `BadInputError` if it is damaged or was edited by hand."""
    if conflict := re.search(r"^<<<<<<<", text, re.MULTILINE):
        raise BadInputError.of(
            path,
            "has a merge conflict",
            "take the side that is already deployed, then run 'rackwright lock'",
            text.count("\n", 0, conflict.start()) + 1,
        )
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 0)
        raise BadInputError.of(path, "is truncated or damaged", _RESTORE, line) from None
    version = body.get("version") if isinstance(body, dict) else None
    if isinstance(version, int) and not 1 <= version <= LOCK_VERSION:
        message = f"has format version {version}, and this Rackwright reads 1 to {LOCK_VERSION}"
        raise BadInputError.of(path, message, "upgrade Rackwright")
    if not isinstance(version, int) or not isinstance(body.get("clusters"), dict):
        raise BadInputError.of(path, "is not a Rackwright lock", _RESTORE)
    for name, cluster in body["clusters"].items():
        if not isinstance(cluster, dict) or cluster.pop("checksum", "") != _checksum(cluster):
            message = f"the part for {name} was edited by hand or merged line by line"
            raise BadInputError.of(path, message, _RESTORE)
        if "versions" not in cluster:  # also a part that was merged in from a lock of format 1
            body["version"] = 1
    try:
        lock = Lock.model_validate(body)
    except ValidationError as error:
        raise _damaged(path, error) from None
    _require_topologies(lock, path)
    if clash := first_clash(lock):
        raise BadInputError.of(
            path,
            f"{clash}, as happens when two branches each allocate",
            "take the lock that is already deployed, then run 'rackwright lock'",
        )
    return lock


def _require_topologies(lock: Lock, path: Path) -> None:
    """Refuse a network whose topology is not here, or does not understand its record."""
    known = topologies()
    for cluster, cluster_lock in lock.clusters.items():
        for name, network in cluster_lock.networks.items():
            if network.topology not in known:
                message = (
                    f"{cluster}'s {name} network has the topology '{network.topology}', "
                    "which this Rackwright does not know"
                )
                raise BadInputError.of(path, message, "upgrade Rackwright")
            try:
                known[network.topology].shape.model_validate(network.shape)
            except ValidationError as error:
                raise _damaged(path, error, "clusters", cluster, "networks", name) from None


def _damaged(path: Path, error: ValidationError, *within: str) -> BadInputError:
    key = ".".join(map(str, (*within, *error.errors()[0]["loc"])))
    return BadInputError.of(path, f"is damaged at {key}", _RESTORE)
