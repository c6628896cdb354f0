#!/usr/bin/python3 -IS
"""SIMULATED nvidia-smi, nvidia-modprobe, nvidia-persistenced and nv-fabricmanager.

The "kernel module" is a file that holds the version that was loaded. As with the real one, it stays
until it is unloaded, cannot be unloaded while in use, and must match the tools' version.
"""

import json
import os
import sys
import time
from pathlib import Path

VERSION = "@VERSION@"
MODULE = Path("/run/simulated-nvidia/module")
USERS = MODULE.with_name("processes")
"""A process id a line. Each uses every GPU."""
FAULTS = MODULE.with_name("faults")
"""JSON: what the last GPU reports in place of the values in HEALTHY. See also libcuda.c."""
VISIBLE = Path("/dev/simulated-visible-gpus")
"""In a container, the GPUs that the runtime has given it."""
BANNER = Path("/proc/driver/nvidia/version")
PERSISTENCE = Path("/run/nvidia-persistenced/on")
FABRIC = Path("/run/nvidia-fabricmanager/on")
HARDWARE = json.loads(Path("/dev/simulated-hardware.json").read_text())
LINK_SPEEDS = {"V100": 25.781, "H100": 26.562, "H200": 26.562, "H800": 26.562, "B200": 53.125}
"""In GB/s, as real drivers print them. An A100 prints 25."""
HEALTHY = {
    "name": HARDWARE["gpu_name"],
    "memory": HARDWARE["memory_mib"],
    "links": HARDWARE["nvlinks"],
    "present": True,
    "vbios": "96.00.00.00.01",
    "width": "16x",
    "ecc": "Enabled",
    "uncorrected": 0,
    "remap_pending": "No",
    "remap_failure": "No",
    "compute_mode": "Default",
    "mig": "Disabled",
    "instances": 0,
}
GPU = """<gpu id="{bus}">
<product_name>{name}</product_name><uuid>{uuid}</uuid><vbios_version>{vbios}</vbios_version>
<persistence_mode>{persistence}</persistence_mode>
<compute_mode>{compute_mode}</compute_mode><mig_mode><current_mig>{mig}</current_mig></mig_mode>
<mig_devices>{mig_devices}</mig_devices>
<pci><pci_gpu_link_info><link_widths><max_link_width>16x</max_link_width>
<current_link_width>{width}</current_link_width></link_widths></pci_gpu_link_info></pci>
<fb_memory_usage><total>{memory} MiB</total></fb_memory_usage>
<ecc_mode><current_ecc>{ecc}</current_ecc></ecc_mode>
<ecc_errors><volatile><dram_uncorrectable>{uncorrected}</dram_uncorrectable></volatile></ecc_errors>
{repair}
<fabric><state>{fabric}</state><status>Success</status></fabric></gpu>
"""
REMAPPING = """<remapped_rows><remapped_row_pending>{remap_pending}</remapped_row_pending>
<remapped_row_failure>{remap_failure}</remapped_row_failure></remapped_rows>"""
RETIREMENT = """<retired_pages><pending_retirement>{remap_pending}</pending_retirement>
</retired_pages><remapped_rows>N/A</remapped_rows>"""


def load() -> str:
    """Load the simulated module if it is not loaded, and return the loaded version."""
    if not MODULE.exists():
        MODULE.parent.mkdir(exist_ok=True)
        MODULE.write_text(VERSION)
        kind = Path("/usr/share/simulated-modules/nvidia").read_text()
        BANNER.parent.mkdir(exist_ok=True)
        BANNER.write_text(f"NVRM version: NVIDIA UNIX {kind}  {VERSION}  Simulated\n")
    return MODULE.read_text()


def require_match() -> None:
    """Exit with NVML's error if the loaded module has another version than this tool."""
    if load() != VERSION:
        print("Failed to initialize NVML: Driver/library version mismatch")
        sys.exit(18)


def visible() -> list[dict[str, object]]:
    """Return the GPUs that this process can see, with any injected fault on the last."""
    chosen = VISIBLE.read_text().split(",") if VISIBLE.exists() else ["all"]
    last = HARDWARE["gpus"] - 1
    gpus = [
        HEALTHY
        | {"bus": f"0000{bus.upper()}", "uuid": f"GPU-51a1a7ed-0000-0000-0000-{index:012}"}
        | (json.loads(FAULTS.read_text()) if index == last and FAULTS.exists() else {})
        for index, bus in enumerate(HARDWARE["gpu_buses"])
    ]
    return [
        gpu
        for index, gpu in enumerate(gpus)
        if gpu["present"] and {"all", str(index), gpu["uuid"]}.intersection(chosen)
    ]


def instances(gpu: dict[str, object]) -> list[str]:
    """Return the UUIDs of a GPU's MIG instances."""
    uuid = str(gpu["uuid"]).replace("GPU-51a1a7ed-0000", "MIG-51a1a7ed-{:04}")
    return [uuid.format(number) for number in range(int(str(gpu["instances"])))]


def repair(gpu: dict[str, object]) -> str:
    """Return the XML about the repair of a GPU's memory.

    GPUs before Ampere retire pages. Later ones remap rows, and say nothing of it in MIG mode.
    """
    if instances(gpu):
        return "<remapped_rows>N/A</remapped_rows>"
    return (RETIREMENT if HARDWARE["gpu_name"].startswith("Tesla") else REMAPPING).format(**gpu)


def print_links(gpu: dict[str, object]) -> None:
    """Print a GPU's NVLinks as `nvidia-smi nvlink --status` does."""
    if gpu["mig"] == "Enabled":
        print("Nvlink queries are not supported for Devices in MIG mode")
        return
    speed = next((s for model, s in LINK_SPEEDS.items() if model in HARDWARE["gpu_name"]), 25)
    for link in range(HARDWARE["nvlinks"]):
        up = link < int(str(gpu["links"]))
        print(f"\t Link {link}: {f'{speed} GB/s' if up else '<inactive>'}")


def query(option: str, fields: list[str]) -> None:
    """Print these fields as CSV, for each GPU or for each process on a GPU."""
    rows = visible()
    if option == "--query-compute-apps":
        pids = USERS.read_text().split() if USERS.exists() else []
        rows = [gpu | {"pid": pid} for gpu in rows for pid in pids]
    keys = {"pci.bus_id": "bus", "gpu_uuid": "uuid", "mig.mode.current": "mig"}
    for row in rows:
        print(*(row[keys.get(field, field)] for field in fields), sep=", ")


def smi(arguments: list[str]) -> None:
    """Answer as nvidia-smi does to these arguments, or exit with status 2 for unknown ones."""
    require_match()
    if arguments == ["-q", "-x"]:
        node = {
            "persistence": "Enabled" if PERSISTENCE.exists() else "Disabled",
            "fabric": "Completed" if FABRIC.exists() else "Not Started",
        }
        print('<?xml version="1.0" ?>\n<!-- simulated -->\n<nvidia_smi_log>')
        print(f"<driver_version>{VERSION}</driver_version>")
        print(f"<attached_gpus>{len(visible())}</attached_gpus>")
        for gpu in visible():
            devices = "<mig_device/>" * len(instances(gpu))
            print(GPU.format(**gpu, **node, mig_devices=devices, repair=repair(gpu)))
        print("</nvidia_smi_log>")
    elif arguments in (["-L"], ["nvlink", "--status"]):
        for number, gpu in enumerate(visible()):
            print(f"GPU {number}: {gpu['name']} (UUID: {gpu['uuid']})")
            for instance, uuid in enumerate(instances(gpu) if arguments == ["-L"] else ()):
                print(f"  MIG 1g.10gb     Device  {instance}: (UUID: {uuid})")
            if arguments != ["-L"]:
                print_links(gpu)
    elif arguments[1:] == ["--format=csv,noheader"]:
        option, _, fields = arguments[0].partition("=")
        query(option, fields.split(","))
    else:
        print("The simulated nvidia-smi does not know these arguments.", file=sys.stderr)
        sys.exit(2)


def serve(program: str, arguments: list[str]) -> None:
    """Start as the persistence daemon or as Fabric Manager, and leave a child that sleeps."""
    require_match()
    if "--persistence-mode" in arguments:
        PERSISTENCE.touch()
    if program == "nv-fabricmanager":
        FABRIC.touch()
        if os.path.exists("/usr/bin/nvlsm"):
            os.spawnl(os.P_NOWAIT, "/usr/bin/nvlsm", "nvlsm", "infinity")
    if os.fork() == 0:
        time.sleep(2**31)


def main(program: str, arguments: list[str]) -> None:
    """Act as the program whose name this file was run under."""
    if program == "nvidia-smi":
        smi(arguments)
    elif program == "nvidia-modprobe" and arguments == ["--unload"]:
        if USERS.exists() or PERSISTENCE.exists():
            sys.exit("Module nvidia is in use.")
        MODULE.unlink(missing_ok=True)
        BANNER.unlink(missing_ok=True)
    elif program == "nvidia-modprobe":
        load()
    elif arguments == ["--version"]:
        print(f"Fabric Manager version is : {VERSION}")
    else:
        serve(program, arguments)


if __name__ == "__main__":
    main(Path(sys.argv[0]).name, sys.argv[1:])
