"""Faults to inject. Each is done the way it happens, not by editing what a check reads."""

from collections.abc import Callable

from rackwright.core.errors import BadInputError, suggest
from rackwright.lab import machines
from rackwright.lab.control import Lab
from rackwright.lab.images.stand_ins import DRIVERS, OPEN_DRIVER
from rackwright.lab.layout import Layout
from rackwright.runners.tools.cache import run

_GPU_FAULTS = "/run/simulated-nvidia/faults"


def _driver_version(lab: Lab, node: str) -> str:
    old = DRIVERS[0]
    packages = " ".join(f"{name}={old}-1" for name in OPEN_DRIVER)
    services = "nvidia-persistenced nvidia-fabricmanager"
    lab.shell(
        node,
        f"apt-get -qy install --allow-downgrades --allow-change-held-packages {packages} && "
        f"systemctl stop {services} && modprobe -r nvidia && systemctl start {services}",
    )
    return f"Someone has installed driver {old} on {node}."


def _drop_gpu(lab: Lab, node: str) -> str:
    hardware = lab.layout.machines[node].hardware
    if not (hardware and hardware.gpus):
        raise BadInputError.of(node, "has no GPU", "choose a GPU node")
    bus = hardware.gpus[-1].address.removesuffix(".0")
    xid = f"NVRM: Xid (PCI:{bus}): 79, GPU has fallen off the bus. (simulated)"
    head = "3,$(wc -l </dev/kmsg),$(tr -d . </proc/uptime | cut -d' ' -f1)0000,-"
    lab.shell(node, f'cat >{_GPU_FAULTS} && echo "{head};{xid}" >>/dev/kmsg', '{"present": false}')
    return f"A GPU of {node} has fallen off the bus. A reboot brings it back."


def _slow_gpu(lab: Lab, node: str) -> str:
    lab.shell(node, f"cat >{_GPU_FAULTS}", '{"speed": 0.6}')
    return f"A GPU of {node} is slow, and reports nothing. A reboot cures it."


def _break_cuda(lab: Lab, node: str) -> str:
    lab.shell(node, f"cat >{_GPU_FAULTS}", '{"cuda": "no-init"}')
    return f"CUDA no longer starts on {node}, though nvidia-smi looks healthy. A reboot cures it."


def _own_cables(layout: Layout, machine: str, needed: int) -> list[int]:
    indexes = [index for index, cable in enumerate(layout.cables) if cable.a.device == machine]
    if len(indexes) < needed:
        raise BadInputError.of(machine, "has too few cables for this fault", "choose a GPU node")
    return indexes


def _rail_mtu(lab: Lab, node: str) -> str:
    layout = lab.layout
    _, port, pci = layout.cables[_own_cables(layout, node, 1)[0]].a
    port = lab.shell(node, f"ls /sys/bus/pci/devices/{pci}/net").strip() if pci else port
    lab.shell(node, f"ip link set {port} mtu 1500")
    return f"{port} on {node} now has MTU 1500."


def _unmount_cache(lab: Lab, node: str) -> str:
    lab.shell(node, "umount --lazy $(findmnt --fstab --types xfs --noheadings --output TARGET)")
    return f"The cache disks of {node} are unmounted."


def _swap_cables(lab: Lab, machine: str) -> str:
    layout = lab.layout
    first, second = _own_cables(layout, machine, 2)[:2]
    one, other = layout.cables[first], layout.cables[second]
    layout.cables[first], layout.cables[second] = one._replace(b=other.b), other._replace(b=one.b)
    lab.apply(layout)
    ports = f"{one.a.port} and {other.a.port}"
    return f"The cables in {ports} of {machine} are swapped. 'lab up' puts them back."


def _pull_cable(lab: Lab, machine: str) -> str:
    layout = lab.layout
    near = layout.cables.pop(_own_cables(layout, machine, 1)[0]).a
    lab.apply(layout)
    return f"The cable in {near.port} of {machine} is pulled. 'lab up' puts it back."


def _cut_off(lab: Lab, node: str) -> str:
    server = "sed -n 's|.*server: https://\\(.*\\):.*|\\1|p' /etc/kubernetes/kubelet.conf"
    lab.shell(node, f'ip route replace blackhole "$({server})"')
    return f"{node} has lost the API server, and its pods run on. A reboot cures it."


def _power_off(lab: Lab, machine: str) -> str:
    layout = lab.layout
    layout.machines[machine].powered = False
    lab.apply(layout)
    return f"{machine} has lost power."


def _power_on(lab: Lab, machine: str) -> str:
    layout = lab.layout
    layout.machines[machine].powered = True
    lab.apply(layout)
    lab.wait_for(machine)
    return f"{machine} has booted."


def _replace(lab: Lab, machine: str) -> str:
    _power_off(lab, machine)
    run(["rm", "-rf", "--one-file-system", lab.folder / "machines" / machine])
    machines.install(lab.folder, lab.layout)
    _power_on(lab, machine)
    return f"{machine} is new hardware, with a blank system whose host key is enrolled."


def _reboot(lab: Lab, machine: str) -> str:
    before = lab.shell(machine, "cat /proc/sys/kernel/random/boot_id")
    lab.shell(
        machine, "systemd-run --quiet --on-active=0.1 --timer-property=AccuracySec=0.1 reboot"
    )
    lab.wait_for(machine, after_boot=before)
    return f"{machine} has rebooted."


FAULTS: dict[str, Callable[[Lab, str], str]] = {
    "driver-version": _driver_version,
    "drop-gpu": _drop_gpu,
    "slow-gpu": _slow_gpu,
    "break-cuda": _break_cuda,
    "rail-mtu": _rail_mtu,
    "unmount-cache": _unmount_cache,
    "swap-cables": _swap_cables,
    "pull-cable": _pull_cable,
    "cut-off": _cut_off,
    "power-off": _power_off,
    "power-on": _power_on,
    "reboot": _reboot,
    "replace": _replace,
}


def inject(lab: Lab, fault: str, machine: str) -> str:
    """Cause the named fault on a machine, and return a message that says what has happened."""
    if fault not in FAULTS:
        raise BadInputError.of("inject", f"there is no fault '{fault}'", suggest(fault, FAULTS))
    lab.address(machine)
    return FAULTS[fault](lab, machine)
