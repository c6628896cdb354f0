"""Discoveries from files, or from the live devices over SSH."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rackwright.cabling.discovered import Discovery
from rackwright.cabling.infiniband import looks_like_infiniband, parse_infiniband
from rackwright.cabling.lldp import parse_lldp
from rackwright.document.text import read_text
from rackwright.errors import BadInputError, StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.project import Project
from rackwright.runners.ssh import run_over_ssh, ssh_options
from rackwright.runners.switches import switch_shell
from rackwright.switch_systems import system_for

_PARALLEL = 32


def parse(text: str, source: str, reporter: str) -> Discovery:
    if looks_like_infiniband(text):
        return parse_infiniband(text, source)
    if discovery := parse_lldp(text, source, reporter):
        return discovery
    raise BadInputError.of(
        source,
        "is not complete output of ibnetdiscover, iblinkinfo or lldpctl",
        "save the command's output as it is",
    )


def read_files(paths: Sequence[Path], device: str | None = None) -> list[Discovery]:
    """LLDP output does not say who printed it, so the file is named after that device."""
    files = [
        file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])
    ]
    if not files:
        raise BadInputError.of(paths[0], "has no files")
    return [parse(read_text(f), str(f), device or f.name.partition(".")[0]) for f in files]


def gather(project: Project, cluster: ClusterPlan) -> list[Discovery]:
    """LLDP from every Ethernet switch, and a sweep of each InfiniBand subnet from a node on it."""

    def ask(name: str) -> Discovery:
        switch = switches[name]
        system = system_for(cluster.networks[switch.fabric].hardware.nos)
        return parse(switch_shell(project, cluster, switch)(system.lldp_command), name, name)

    switches = {
        switch.name: switch
        for switch in cluster.switches
        if cluster.networks[switch.fabric].lock.type != "infiniband"
    }
    with ThreadPoolExecutor(_PARALLEL) as pool:
        return [*pool.map(ask, switches), *_sweeps(project, cluster)]


def _sweeps(project: Project, cluster: ClusterPlan) -> Iterator[Discovery]:
    user, ssh = cluster.spec.access.user, ["ssh", *ssh_options(project, cluster)]
    for network in cluster.networks.values():
        nodes = [n for n in cluster.nodes if n.pool in network.slots and n.state != "maintenance"]
        for plane in range(
            network.lock.planes if network.lock.type == "infiniband" and nodes else 0
        ):
            failures = []
            for node in nodes[:3]:  # the first may be the one that is miscabled
                device = network.attached[node.pool].ports[plane][0]
                command = f"{'' if user == 'root' else 'sudo -n '}ibnetdiscover -C {device}"
                try:
                    text = run_over_ssh(ssh, user, node.ip, command)
                except StepFailedError as error:
                    failures.append(str(error))
                    continue
                yield parse_infiniband(text, f"ibnetdiscover on {node.name}")
                break
            else:
                raise StepFailedError(f"No node could sweep {network.name}: {'; '.join(failures)}")
