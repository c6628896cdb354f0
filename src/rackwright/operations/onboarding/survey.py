"""`discover`: probes the nodes, and writes the spec only if it plans."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rackwright.core.errors import BadInputError, StepFailedError
from rackwright.core.files import write_atomic
from rackwright.document.schema import validate
from rackwright.document.tree import Document
from rackwright.operations.onboarding import discovery
from rackwright.operations.onboarding.discovered_nodes import DiscoveredNode, discover_node
from rackwright.plan import make_plan
from rackwright.project import Project
from rackwright.runners.ssh import options_for
from rackwright.spec import parse_spec
from rackwright.spec.access import Access


@dataclass(frozen=True)
class DiscoveryResult:
    pools: dict[str, list[str]]
    differences: list[discovery.Difference]
    unreached: dict[str, str]


def survey(
    targets: Mapping[str, Mapping[str, Any]], cluster: str, access: Mapping[str, str], out: Path
) -> DiscoveryResult:
    """Probe the targets, write a spec of them to `out`, and return its pools and their outliers.

    `targets` maps each SSH address to a host list's other fields for that machine.
    """
    login = validate(Access, Document("discover", dict(access)))
    out.parent.mkdir(parents=True, exist_ok=True)  # the paths in `access` lead through it
    ssh = ["ssh", *options_for(Project(out), login)]

    def probe(target: str) -> DiscoveredNode | str:
        try:
            return discover_node(ssh, login.user, target)
        except StepFailedError as error:
            return " ".join(str(error).split())

    with ThreadPoolExecutor(64) as threads:
        results = dict(zip(targets, threads.map(probe, targets), strict=True))
    unreached = {target: why for target, why in results.items() if isinstance(why, str)}
    discovered = {
        target: node for target, node in results.items() if isinstance(node, DiscoveredNode)
    }
    if not discovered:
        raise StepFailedError("\n  ".join(["No node answered:", *unreached.values()]))
    pools = discovery.pools_of(list({node.address: node for node in discovered.values()}.values()))
    text = discovery.spec_of(
        cluster, pools, access, {node.name: targets[t] for t, node in discovered.items()}
    )
    try:
        make_plan(parse_spec(text, str(out)))
    except BadInputError as error:
        lines = text.splitlines()
        problems = [
            f"{p.key}: {p.message}, in: {lines[p.line - 1].strip()}" for p in error.problems
        ]
        raise StepFailedError(
            "\n  ".join(["What was found makes no valid spec:", *problems])
        ) from None
    write_atomic(out, text)
    names = {pool: [node.name for node in members] for pool, members in pools.items()}
    return DiscoveryResult(names, list(discovery.differences(pools)), unreached)
