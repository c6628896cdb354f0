"""The lab's floor plan: which machines exist, and how the plan has them cabled."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from uuid import NAMESPACE_DNS, uuid5

from netaddr import IPNetwork
from pydantic import BaseModel

from rackwright.core.errors import BadInputError, Key
from rackwright.core.files import write_atomic
from rackwright.lab.hardware.description import Description, described, description
from rackwright.lab.hardware.generic import generic
from rackwright.plan import ClusterPlan, Node, Plan
from rackwright.plan.platform.components import vip_route
from rackwright.project import Project

KEYS_FOLDER = ".rackwright/lab"
SSH_KEY = f"{KEYS_FOLDER}/id_ed25519"
KNOWN_HOSTS = f"{KEYS_FOLDER}/known_hosts"
BMC_AUTHORITY = f"{KEYS_FOLDER}/bmc-ca.pem"
"""A cluster whose `access.bmc.ca` is this gets simulated BMCs."""
MIRROR_PORT, BMC_PORT = 8080, 443
MAX_MACHINES = 60


class Plug(NamedTuple):
    device: str
    port: str
    """The port's name in the plan."""
    pci: str | None = None
    """Where that port is on a node."""


class Cable(NamedTuple):
    """`a` is the node, or the lower switch."""

    a: Plug
    b: Plug
    speed: int
    subnet: str | None = None
    """Its InfiniBand subnet. An InfiniBand switch is no machine: ibsim plays it."""


class Machine(BaseModel):
    kind: str
    port: str
    """The port on the lab's own network, over which the machine is managed."""
    address: str
    gateway: str
    hardware: Description | None = None
    """A node's hardware. A switch has only the ports that the plan uses."""
    powered: bool = True
    bmc: str | None = None
    """The address of its simulated BMC."""
    bmc_login: str | None = None
    """The SHA-256 digest of USER:PASSWORD."""


class Layout(BaseModel):
    spec: Path
    clusters: list[str]
    images: dict[str, Path] = {}
    mirror: list[Path] = []
    gateways: list[str] = []
    routes: dict[str, str] = {}
    """Pod ranges and VIPs, with their next hops: what a site's routers would have."""
    machines: dict[str, Machine] = {}
    cables: list[Cable] = []

    @classmethod
    def read(cls, folder: Path) -> "Layout":
        """Load the layout that is saved in the lab's folder."""
        return cls.model_validate_json((folder / "layout.json").read_text())

    def write(self, folder: Path) -> None:
        """Save the layout in the lab's folder, where the supervisor takes it up."""
        write_atomic(folder / "layout.json", self.model_dump_json(indent=1))


def lay_out(project: Project, plan: Plan) -> Layout:
    """Return the machines and cables for a plan, or refuse a spec that the lab cannot run."""
    layout = Layout(spec=project.spec_path.absolute(), clusters=list(plan.clusters))
    for cluster in plan.clusters.values():
        _require_lab_spec(plan, cluster)
        hardware = {pool: _hardware(cluster, pool) for pool in cluster.spec.pools}
        for node in cluster.nodes:
            layout.machines[node.name] = Machine(
                kind="node",
                port=str(hardware[node.pool].ports_for("management")[0].ethernet_name),
                address=node.address,
                gateway=str(node.gateway),
                hardware=hardware[node.pool],
            )
            _add_bmc(layout.machines[node.name], cluster, node)
            if node.pods:
                layout.routes[node.pods] = node.ip
        if route := vip_route(cluster):
            layout.routes[route[0]] = route[1]
        for switch in cluster.switches:
            if cluster.networks[switch.fabric].lock.type == "infiniband":
                continue
            address, gateway = cluster.management_of(switch)
            layout.machines[switch.name] = Machine(
                kind="switch", port="eth0", address=str(address), gateway=str(gateway)
            )
        layout.cables += _cables(project, cluster, layout.machines)
    gateways = {f"{m.gateway}/{IPNetwork(m.address).prefixlen}" for m in layout.machines.values()}
    layout.gateways = sorted(gateways)
    if len(layout.machines) > MAX_MACHINES:
        message = f"has {len(layout.machines)} machines, and the lab runs up to {MAX_MACHINES}"
        raise BadInputError.of(project.spec_path, message, "use fewer nodes or smaller switches")
    return layout


def _add_bmc(machine: Machine, cluster: ClusterPlan, node: Node) -> None:
    login = cluster.spec.access.bmc
    if login and login.ca == BMC_AUTHORITY and node.bmc and machine.hardware:
        from rackwright.operations.boot.redfish import require_password

        machine.bmc = node.bmc.partition("/")[0]
        machine.bmc_login = sha256(f"{login.user}:{require_password(cluster)}".encode()).hexdigest()
        dmi = machine.hardware.dmi | {"product_uuid": str(uuid5(NAMESPACE_DNS, node.name))}
        machine.hardware = machine.hardware.model_copy(update={"dmi": dmi})


def _hardware(cluster: ClusterPlan, pool: str) -> Description:
    server = cluster.spec.pools[pool].server
    return description(server) if server in described() else generic(cluster, pool)


def _cables(
    project: Project, cluster: ClusterPlan, machines: dict[str, Machine]
) -> Iterator[Cable]:
    """Yield the cables as an installer plugs them: rail 0 to the maker's first port, and so on."""
    for cable in cluster.cables:
        lock, plane, pci = cluster.networks[cable.fabric].lock, cable.plane or 0, None
        if cable.a.device in machines and (hardware := machines[cable.a.device].hardware):
            ports, index = hardware.ports_for(cable.fabric), (cable.rail or 0) * lock.planes + plane
            if index >= len(ports):
                message = f"{cable.a.device} has only {len(ports)} {cable.fabric} ports in the lab"
                raise BadInputError.of(project.spec_path, message, "use fewer rails or planes")
            pci = ports[index].address
        subnet = f"{cluster.name}/{cable.fabric}/{plane}" if lock.type == "infiniband" else None
        yield Cable(Plug(*cable.a[:2], pci), Plug(*cable.b[:2]), cable.speed, subnet)


def _require_lab_spec(plan: Plan, cluster: ClusterPlan) -> None:
    """Refuse a spec that is not plainly a lab's, since `lab down` deletes its state folder."""
    access, fabrics = cluster.spec.access, cluster.spec.fabrics
    wanted: list[tuple[bool, Key, str]] = [
        (not cluster.spec.adopt, ("adopt",), "a cluster that Rackwright builds"),
        (access.ssh_key == SSH_KEY, ("access", "ssh_key"), f"'{SSH_KEY}'"),
        (access.known_hosts == KNOWN_HOSTS, ("access", "known_hosts"), f"'{KNOWN_HOSTS}'"),
    ]
    for name in ("management", "oob"):
        network = fabrics.access().get(name)
        bridged = bool(network and network.existing and network.existing.gateway)
        wanted.append((bridged, ("fabrics", name), "an existing network with a gateway"))
    for name in fabrics.rdma().keys() & cluster.networks:
        runs = cluster.networks[name].hardware.nos in ("frr", "infiniband")
        wanted.append((runs, ("fabrics", name), "InfiniBand, or RoCE with 'nos: frr'"))
    problems = [
        plan.spec.document.problem(
            ("clusters", cluster.name, *key), "this is not a spec for the lab", f"make it {what}"
        )
        for met, key, what in wanted
        if not met
    ]
    if problems:
        raise BadInputError(problems)
