"""The lab's floor plan: which machines exist and how they are cabled. It comes from the plan."""

from pathlib import Path
from typing import Any

from netaddr import IPNetwork
from pydantic import BaseModel

from rackwright.errors import BadInputError, Key
from rackwright.files import write_atomic
from rackwright.plan import ClusterPlan, Plan
from rackwright.plan.components import vip_route
from rackwright.plan.rails import node_rails
from rackwright.project import Project

KEYS_FOLDER = ".rackwright/lab"
SSH_KEY = f"{KEYS_FOLDER}/id_ed25519"
KNOWN_HOSTS = f"{KEYS_FOLDER}/known_hosts"
MIRROR_PORT = 8080
MAX_MACHINES = 60

Plug = tuple[str, str]
"""A machine and one of its ports."""


class Machine(BaseModel):
    kind: str
    port: str
    """The port on the lab's own network, over which the machine is managed."""
    address: str
    gateway: str
    disks: int = 0
    hardware: dict[str, Any] = {}
    """What the simulated GPU and NIC tools report."""
    powered: bool = True


class Layout(BaseModel):
    spec: Path
    clusters: list[str]
    images: dict[str, Path] = {}
    mirror: list[Path] = []
    gateways: list[str] = []
    routes: dict[str, str] = {}
    """Pod ranges and VIPs, with their next hops: what a site's routers would have."""
    machines: dict[str, Machine] = {}
    cables: list[tuple[Plug, Plug]] = []

    @classmethod
    def read(cls, folder: Path) -> "Layout":
        return cls.model_validate_json((folder / "layout.json").read_text())

    def write(self, folder: Path) -> None:
        write_atomic(folder / "layout.json", self.model_dump_json(indent=1))


def lay_out(project: Project, plan: Plan) -> Layout:
    layout = Layout(spec=project.spec_path.absolute(), clusters=list(plan.clusters))
    for cluster in plan.clusters.values():
        _require_lab_spec(plan, cluster)
        for node in cluster.nodes:
            server, accelerator = cluster.server(node.pool), cluster.accelerator(node.pool)
            hardware = {
                "gpus": server.gpus,
                "gpu_name": accelerator.names[0] if accelerator else None,
                "memory_mib": accelerator and (accelerator.memory_mib or accelerator.memory >> 20),
                "nvlinks": (accelerator and accelerator.nvlinks) or 0,
                "nics": {
                    rail.device: {
                        "speed": rail.speed,
                        "address": str(rail.address).partition("/")[0],
                    }
                    for rail in node_rails(cluster, node)
                },
            }
            layout.machines[node.name] = Machine(
                kind="node",
                port="mgmt0",
                address=node.address,
                gateway=str(node.gateway),
                disks=server.disks.count if server.disks else 0,
                hardware=hardware,
            )
            if node.pods:
                layout.routes[node.pods] = node.ip
        if route := vip_route(cluster):
            layout.routes[route[0]] = route[1]
        for switch in cluster.switches:
            address, gateway = cluster.management_of(switch)
            layout.machines[switch.name] = Machine(
                kind="switch", port="eth0", address=str(address), gateway=str(gateway)
            )
        layout.cables += [(cable.a[:2], cable.b[:2]) for cable in cluster.cables]
    gateways = {f"{m.gateway}/{IPNetwork(m.address).prefixlen}" for m in layout.machines.values()}
    layout.gateways = sorted(gateways)
    if len(layout.machines) > MAX_MACHINES:
        message = f"has {len(layout.machines)} machines, and the lab runs up to {MAX_MACHINES}"
        raise BadInputError.of(project.spec_path, message, "use fewer nodes or smaller switches")
    return layout


def _require_lab_spec(plan: Plan, cluster: ClusterPlan) -> None:
    """`lab down` deletes a spec's state folder, so the spec has to say that it is a lab's."""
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
        frr = cluster.networks[name].hardware.nos == "frr"
        wanted.append((frr, ("fabrics", name), "RoCE with 'nos: frr'"))
    problems = [
        plan.spec.document.problem(
            ("clusters", cluster.name, *key), "this is not a spec for the lab", f"make it {what}"
        )
        for met, key, what in wanted
        if not met
    ]
    if problems:
        raise BadInputError(problems)
