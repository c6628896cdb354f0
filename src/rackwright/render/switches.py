"""A configuration for each switch, and the files that a new switch fetches by itself."""

from collections import defaultdict
from collections.abc import Iterator

from netaddr import IPNetwork

from rackwright.plan import ClusterPlan
from rackwright.plan.network import End, Network
from rackwright.plan.switch_state import switch_states
from rackwright.render.folder import File, Inputs
from rackwright.render.jinja import fill
from rackwright.switch_systems import system_for


def configs(inputs: Inputs) -> Iterator[File]:
    for state in switch_states(inputs.cluster):
        system = system_for(state.nos)
        yield f"switches/{state.name}{system.suffix}", system.config(state)
    for network in inputs.cluster.networks.values():
        if network.lock.type == "infiniband":
            yield from _infiniband(inputs.cluster, network)


def _infiniband(cluster: ClusterPlan, network: Network) -> Iterator[File]:
    ports: dict[str, list[tuple[int, End]]] = defaultdict(list)
    switches = {switch.name for switch in network.switches}
    for cable in network.cables:
        for near, far in ((cable.a, cable.b), (cable.b, cable.a)):
            if near.device in switches:
                ports[near.device].append((int(near.port), far))
    system = "nvos" if "nvos" in network.hardware.access.systems else "infiniband"
    for switch in network.switches:
        address, gateway = cluster.management_of(switch)
        yield (
            f"switches/{switch.name}.cfg",
            fill(
                f"switches/{system}.cfg.j2",
                name=switch.name,
                address=address,
                gateway=gateway,
                split=any(port.split > 1 for port in network.ports(switch.level)),
                ports=sorted(ports[switch.name]),
            ),
        )


def zero_touch(inputs: Inputs) -> Iterator[File]:
    settings = inputs.cluster.spec.zero_touch
    url = settings.url and settings.url.rstrip("/")
    leases, subnets = [], {}
    for state in switch_states(inputs.cluster):
        system = system_for(state.nos)
        files = system.zero_touch(state, url, settings.public_key)
        yield from ((f"ztp/{name}", content) for name, content in files.items())
        if state.management:
            address = IPNetwork(state.management)
            subnets[address.cidr] = state.management_gateway
            lease = {
                "name": state.name,
                "address": address.ip,
                "mac": settings.macs.get(state.name),
            }
            leases.append(lease | {"option": system.dhcp_option, "file": next(iter(files))})
    if leases:
        yield (
            "ztp/dnsmasq.conf",
            fill("ztp/dnsmasq.conf.j2", leases=leases, subnets=subnets, url=url),
        )
