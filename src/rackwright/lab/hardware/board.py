"""What a machine's simulated hardware shares with the lab's supervisor, as files.

A machine sees its board at /dev/simulated/board, and the lab's InfiniBand cabling at
/dev/simulated/fabric.
"""

import json
import re
import shutil
from pathlib import Path

from rackwright.lab.hardware.description import Description
from rackwright.lab.hardware.pci import write_tree


def _meminfo(size: int) -> str:
    """Return the host's /proc/meminfo, with a total of at least `size` bytes.

    The kubelet offers pods the total that it reads here, and jobs reserve their share of it.
    """
    total = re.compile(r"(?m)^MemTotal: *(\d+)")
    text = Path("/proc/meminfo").read_text()
    return total.sub(lambda host: f"MemTotal: {max(int(host[1]), size // 1024):14}", text)


def power_on(home: Path, machine: Description) -> dict[str, str]:
    """Reset the hardware, and return the mode that each port's firmware has started in."""
    board = home / "board"
    saved = board / "firmware.json"
    configured = json.loads(saved.read_text()) if saved.exists() else {}
    modes = {port.address: configured.get(port.address, port.mode) for port in machine.ports}
    arguments = (home / "upper/boot/grub/cmdline").read_text().split()
    shutil.rmtree(board / "sys", ignore_errors=True)
    write_tree(board / "sys/pci", machine, modes, arguments)
    for name in ("dmi/id", "infiniband", "infiniband_mad"):
        (board / "sys/class" / name).mkdir(parents=True)
    for name, text in machine.dmi.items():
        (board / "sys/class/dmi/id" / name).write_text(f"{text}\n")
    (board / "sys/class/infiniband_mad/abi_version").write_text("5\n")
    (board / "cmdline").write_text(" ".join(["BOOT_IMAGE=/boot/vmlinuz", *arguments]) + "\n")
    (board / "meminfo").write_text(_meminfo(machine.memory))
    ports = [port.model_dump() | {"mode": modes[port.address]} for port in machine.ports]
    nics = {"machine": home.name, "udev_renames": machine.renames_rdma_devices, "ports": ports}
    (board / "nics.json").write_text(json.dumps(nics))
    model = machine.gpu_model
    gpus = {
        "gpus": len(machine.gpus),
        "gpu_name": model and model.name,
        "memory_mib": model and model.memory_mib,
        "nvlinks": model.nvlinks if model else 0,
        "gpu_buses": [gpu.address for gpu in machine.gpus],
    }
    (board / "gpus.json").write_text(json.dumps(gpus))
    return modes
