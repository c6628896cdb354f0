"""Which roles a node gets, and a digest of everything that decides what each does to it."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from rackwright.agent.state.node import NodeState
from rackwright.core import assets, availability, systems
from rackwright.core.errors import StepFailedError
from rackwright.core.extensions import VENDORS, extension_folders
from rackwright.plan import vendors
from rackwright.plan.schedulers import scheduler_roles
from rackwright.render import agent_bundle, management, software
from rackwright.render.role_reads import Reads


def _needs_driver(vendor: str) -> Callable[[NodeState], object]:
    return lambda state: state.gpus and state.gpus.vendor == vendor


DRIVER_ROLES = {vendor.role: _needs_driver(name) for name, vendor in vendors.vendors().items()}
ROLES: dict[str, Callable[[NodeState], object]] = {
    "base": lambda state: True,
    "management": lambda state: state.management,
    "rdma": lambda state: state.rails,
    "rails": lambda state: any(rail.address for rail in state.rails),
    **DRIVER_ROLES,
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
"""These roles leave nothing to maintain, so a node's applied state has no entry for them."""

DISRUPTIVE = frozenset(
    {"management", "rdma", *DRIVER_ROLES, "storage_clients", "cleanup", "drain"}
    | {role.name for role in scheduler_roles() if role.disruptive}
)
"""These roles may take a node out of service."""


def roles_for(state: NodeState) -> list[str]:
    """Return the roles that a node gets, in the order in which they run."""
    return [name for name, applies in ROLES.items() if applies(state) and not state.adopted]


def role_folder(role: str) -> Path:
    """Return the folder of one of Rackwright's roles, or of one that a vendor's package adds."""
    for parent in (assets.locate("roles"), *map(Path, extension_folders(VENDORS, "roles"))):
        if (parent / role).is_dir():
            return parent / role
    raise StepFailedError(f"The role {role} is not installed.")


def _files(*folders: Path) -> list[Path]:
    """Return the files under these folders. It follows links to folders, as Ansible does."""
    walks = (sorted(os.walk(folder, followlinks=True)) for folder in folders)
    paths = (Path(top, name) for walk in walks for top, _, names in walk for name in sorted(names))
    return [p for p in paths if p.is_file() and p.suffix not in (".pyc", ".md")]


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(repr([(p.name, p.read_bytes()) for p in files]).encode()).hexdigest()


@cache
def _source_digest(role: str) -> str:
    digest = _digest(_files(role_folder(role)))
    if role == "health_agent":  # it installs our own code
        code = repr(agent_bundle.sources(agent_bundle.AGENT)).encode()
        digest += hashlib.sha256(code).hexdigest()
    return digest


@cache
def _role_reads(role: str) -> Reads:
    return Reads(_files(role_folder(role)), UNRECORDED)


@cache
def uses_authority(role: str) -> bool:
    """Return whether a role has work whenever the trust bundle or the certificates are renewed."""
    return any(b"fleet_tls" in path.read_bytes() for path in _files(role_folder(role)))


class Inputs:
    """Digests of what decides each role's work. A role runs again when its digest changes."""

    def __init__(self, spec_folder: Path) -> None:
        # Ansible takes role variables from group_vars and host_vars beside the inventory.
        site = _files(spec_folder / "group_vars", spec_folder / "host_vars")
        ours = _files(
            assets.locate("playbooks"),
            assets.locate("templates", "management"),
            *map(Path, software.__path__),
            *map(Path, vendors.__path__),
        )
        modules = [Path(str(module.__file__)) for module in (systems, availability, management)]
        # The name of a file's folder says which group or host its variables are for.
        scopes = [str(path.relative_to(spec_folder)) for path in site]
        self._shared = [_digest([*site, *ours, *modules]), scopes]
        self._site_reads = Reads(site, UNRECORDED)

    def of(self, role: str, variables: Mapping[str, Any], more: str = "") -> str:
        """Return the digest of the role's files, the site's variables and what either reads.

        `variables` are the node's, and `more` is anything else that the role's work depends on.
        """
        values = [reads.values(variables) for reads in (_role_reads(role), self._site_reads)]
        inputs = [self._shared, _source_digest(role), values, more]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
