"""Which roles a node gets, and a digest of everything that decides what each does to it."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rackwright.agent.state.node import NodeState
from rackwright.core import assets, availability, systems
from rackwright.plan.schedulers import scheduler_roles
from rackwright.render import agent_bundle, software


def _vendor(name: str) -> Callable[[NodeState], object]:
    return lambda state: state.gpus and state.gpus.vendor == name


ROLES: dict[str, Callable[[NodeState], object]] = {
    "base": lambda state: True,
    "management": lambda state: state.management,
    "rdma": lambda state: state.rails,
    "rails": lambda state: any(rail.address for rail in state.rails),
    "nvidia_driver": _vendor("nvidia"),
    "amd_driver": _vendor("amd"),
    "ascend_driver": _vendor("huawei"),
    "nccl": lambda state: state.gpus,
    "cache_disks": lambda state: state.cache,
    "cache_group": lambda state: state.cache_group,
    "storage_clients": lambda state: state.storage,
    **{role.name: role.applies for role in scheduler_roles()},
    "health_agent": lambda state: state.health,
    "cleanup": lambda state: True,
    "drain": lambda state: any(role.applies(state) for role in scheduler_roles()),
}
"""In the playbook's order. As a step, `drain` lifts a cordon that an earlier run left."""

UNRECORDED = frozenset({"cleanup", "drain"})
"""These keep nothing in order, so the ledger has no entry for them."""

DISRUPTIVE = frozenset(
    {"management", "rdma", "nvidia_driver", "amd_driver", "ascend_driver", "drain"}
    | {"storage_clients", "cleanup"}
    | {role.name for role in scheduler_roles() if role.disruptive}
)
"""These may take a node out of service."""

_READ = re.compile(r"\b(rackwright_node(?:\.\w+)+|rackwright_opensm)\b")


def roles_for(state: NodeState) -> list[str]:
    return [name for name, applies in ROLES.items() if applies(state) and not state.adopted]


def _files(folders: Iterable[Path]) -> list[Path]:
    found = (path for folder in folders for path in sorted(folder.rglob("*")))
    return [p for p in found if p.is_file() and p.suffix not in (".pyc", ".md")]


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(repr([(p.name, p.read_bytes()) for p in files]).encode()).hexdigest()


@cache
def _source(role: str) -> tuple[str, tuple[str, ...]]:
    """A digest of the role's files, and the parts of the desired state that they name."""
    files = _files([assets.locate("roles", role)])
    named = {name for path in files for name in _READ.findall(path.read_text())}
    if role == "health_agent":  # it installs our own code, and the whole state
        code = repr(agent_bundle.sources(agent_bundle.AGENT)).encode()
        return _digest(files) + hashlib.sha256(code).hexdigest(), ("rackwright_node",)
    return _digest(files), tuple(sorted(named))


@cache
def uses_authority(role: str) -> bool:
    """Such a role has work whenever the trust bundle or the certificates are renewed."""
    return any("'fleet_tls'" in path.read_text() for path in _files([assets.locate("roles", role)]))


class Inputs:
    def __init__(self, spec_folder: Path) -> None:
        # Ansible takes role variables from group_vars and host_vars beside the inventory.
        site = [spec_folder / "group_vars", spec_folder / "host_vars"]
        ours = [assets.locate("playbooks"), assets.locate("templates", "management")]
        ours.append(Path(software.__file__).parent)
        versions = [Path(systems.__file__), Path(availability.__file__)]
        self._shared = _digest([*_files([*site, *ours]), *versions])

    def of(self, role: str, variables: Mapping[str, Any], more: str = "") -> str:
        source, named = _source(role)
        values = [_at(variables, name.split(".")) for name in named]
        return hashlib.sha256(json.dumps([self._shared, source, values, more]).encode()).hexdigest()


def _at(value: Any, keys: list[str]) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else value
    return value
