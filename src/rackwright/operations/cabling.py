"""Asks the live devices for their links, over SSH."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from rackwright.agent.parsers.discovered import Discovery
from rackwright.core.errors import StepFailedError
from rackwright.plan import ClusterPlan
from rackwright.plan.cabling.files import parse
from rackwright.project import Project
from rackwright.render.nos import system_for
from rackwright.runners.ssh import run_over_ssh, ssh_options
from rackwright.runners.switch_shell import switch_shell

_PARALLEL = 32


def gather(project: Project, cluster: ClusterPlan) -> list[Discovery]:
    """Collect LLDP from every Ethernet switch, and sweep each InfiniBand subnet from a node."""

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
                yield parse(text, f"ibnetdiscover on {node.name}", node.name)
                break
            else:
                raise StepFailedError(f"No node could sweep {network.name}: {'; '.join(failures)}")
