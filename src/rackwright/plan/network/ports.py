"""What ports are called, on switches and on servers."""

from string import ascii_lowercase
from typing import NamedTuple

from rackwright.spec.catalog.entries import Nics, SonicPlatform, Switch, SwitchSystem


class Port(NamedTuple):
    """One link of a front-panel port, which a breakout cable may have split."""

    name: str
    number: int
    """The front-panel port, from 1."""
    parent: str
    """Its name when it is not split."""
    split: int
    part: int
    """Which of the port's links this is, from 0."""
    cage: int
    """The cage on the front panel, from 1. A twin-port cage holds two ports."""
    lanes: range
    """As SONiC numbers them. For the other systems only their count matters."""
    alias: str | None
    """SONiC's other name for it, where the catalogue has one."""


def switch_port(
    switch: Switch, system: SwitchSystem, first: int, link: int, split: int, finest: int
) -> Port:
    """Return link number `link`, from 0, of the ports from `first` on, each split `split` ways.

    `finest` is the switch's finest split: InfiniBand numbers every port as if it were so split.
    """
    offset, part = divmod(link, split)
    index, sonic = first + offset, switch.sonic or SonicPlatform()
    lanes = switch.uplinks.lanes if switch.uplinks and index >= switch.ports else switch.lanes
    width = max(lanes // split, 1)

    def start(step: int) -> int:
        before = min(index, switch.ports)
        return before * max(step, switch.lanes) + (index - before) * max(step, lanes)

    def spelled(pattern: str, skipped: int) -> str:
        return pattern.format(
            port=index + 1,
            part=part,
            letter=ascii_lowercase[part % 26],
            number=index * finest + part * finest // split + 1,
            lane=start(sonic.name_step) + skipped,
            sublane=skipped + 1,
        )

    whole, skipped = system.whole if lanes > 1 else system.single_lane, part * width
    is_listed = len(sonic.first_lanes) >= switch.ports + (
        switch.uplinks.ports if switch.uplinks else 0
    )
    lane = (sonic.first_lanes[index] if is_listed else start(sonic.lane_step)) + skipped
    alias = sonic.split_alias if split > 1 else sonic.alias
    return Port(
        name=spelled(system.split if split > 1 else whole, skipped),
        number=index + 1,
        parent=spelled(whole, 0),
        split=split,
        part=part,
        cage=index // switch.ports_per_cage + 1,
        lanes=range(lane, lane + width),
        alias=spelled(alias, skipped) if switch.sonic else None,
    )


class Nic(NamedTuple):
    device: str
    """The RDMA device."""
    interface: str
    pci: str | None = None
    listed: bool = False
    """The catalogue gives the device's name, so it says which port this is."""


def server_nic(nics: Nics | None, fabric: str, infiniband: bool, rail: int, plane: int) -> Nic:
    """Return a NIC's names: the catalogue's, or plain ones.

    The rdma role gives them to the ports.
    """
    stem, other = ("rail", "") if fabric == "compute" else ("stor", "s")
    device = f"mlx5_{other}{rail}{'b' if plane else ''}"
    interface = f"{stem}{rail}{'b' if plane else ''}"
    if nics is None or rail >= nics.count:
        return Nic(device, interface)
    devices = nics.second_devices if plane else nics.devices
    interfaces = nics.second_interfaces if plane else nics.ipoib if infiniband else nics.interfaces
    pci = nics.second_pci if plane else nics.pci
    return Nic(
        devices[rail] if devices else device,
        interfaces[rail] if interfaces else interface,
        pci[rail] if pci else None,
        bool(devices),
    )
