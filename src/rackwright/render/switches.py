"""A configuration for each switch, and the files that a new switch fetches by itself."""

from collections import defaultdict
from collections.abc import Iterator

from netaddr import IPNetwork

from rackwright.plan import ClusterPlan
from rackwright.plan.network.model import End, Network
from rackwright.plan.network.switch_settings import settings_of, system_of
from rackwright.plan.network.switch_state import switch_states
from rackwright.render import infiniband_settings
from rackwright.render.inputs import File, Inputs
from rackwright.render.jinja import fill
from rackwright.render.nos import system_for
from rackwright.render.nos.first_boot import has_way_in, with_logins


def configs(inputs: Inputs) -> Iterator[File]:
    """Yield each Ethernet switch's configuration, and each InfiniBand switch's commands."""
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
    system = system_of(network)
    spell = infiniband_settings.nvos if system == "nvos" else infiniband_settings.mlnx_os
    for switch in network.switches:
        address, gateway = cluster.management_of(switch)
        yield (
            f"switches/{switch.name}.cfg",
            fill(
                f"switches/{system}.cfg.j2",
                name=switch.name,
                settings=spell(settings_of(cluster.spec, network.name, switch.name, system)),
                address=address,
                gateway=gateway,
                split=any(port.split > 1 for port in network.ports(switch.level)),
                ports=sorted(ports[switch.name]),
            ),
        )


def zero_touch(inputs: Inputs) -> Iterator[File]:
    """Yield the files that new switches fetch, and the DHCP configuration that points to them."""
    settings = inputs.cluster.spec.zero_touch
    url = settings.url and settings.url.rstrip("/")
    leases, closed, subnets = [], [], {}
    for state in switch_states(inputs.cluster):
        system = system_for(state.nos)
        if system.has_factory_password and not has_way_in(state, inputs.cluster.spec):
            closed.append(state.name)
            continue
        first = with_logins(state, inputs.cluster.spec, system.administrator)
        files = system.zero_touch(first, url, settings.public_key)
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
    if leases or closed:
        yield (
            "ztp/dnsmasq.conf",
            fill("ztp/dnsmasq.conf.j2", leases=leases, closed=closed, subnets=subnets, url=url),
        )
