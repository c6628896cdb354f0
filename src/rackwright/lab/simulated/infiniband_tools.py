#!/usr/bin/python3 -IS
"""Runs the real smpquery or ibnetdiscover on a SIMULATED fabric, from this machine.

ibsim is given the cables that are plugged in now. Its fastest link is HDR, so the fabric's speeds
are run as the fastest ones that it has, and renamed in the output.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

FABRIC = Path("/dev/simulated/fabric")
NAMES = {100: "EDR", 200: "HDR", 400: "NDR", 800: "XDR"}
IBSIM_SPEEDS = ("HDR", "EDR", "FDR", "QDR")


def adapter(arguments: list[str]) -> str:
    """Return the PCI address of the device that -C names, and take -C out of the arguments."""
    device = min(os.listdir("/sys/class/infiniband"))
    if "-C" in arguments:
        at = arguments.index("-C")
        device, arguments[at : at + 2] = arguments[at + 1], []
    return Path("/sys/class/infiniband", device, "device").resolve().name


def topology(cables: list[dict[str, list[str]]], speeds: list[str]) -> dict[str, str]:
    """Return each node's record in ibsim's format, by id. An end is a device, a port and a kind."""
    ports, headings = defaultdict(list), {}

    def node(device: str, port: str, kind: str) -> tuple[str, str]:
        if kind == "switch":
            headings[device] = f'Switch\t128 "{device}"\t# "MF0;{device}:MQM9700/U1"'
            return device, port
        announced = FABRIC / f"{device}.json"
        names = json.loads(announced.read_text()) if announced.exists() else {}
        description = names.get(port, f"{device} {port}")
        headings[f"{device}/{port}"] = f'Hca\t1 "{device}/{port}"\t# "{description}"'
        return f"{device}/{port}", "1"

    for cable, speed in zip(cables, speeds, strict=True):
        a, b = node(*cable["a"]), node(*cable["b"])
        for near, far in ((a, b), (b, a)):
            ports[near[0]].append(f'[{near[1]}]\t"{far[0]}"[{far[1]}]\t# lid 0 4x{speed}')
    return {name: "\n".join([headings[name], *lines, "\n"]) for name, lines in ports.items()}


def main(program: str, arguments: list[str]) -> int:
    """Run the real program against an ibsim of its own, and return its exit status."""
    machine = json.loads(Path("/dev/simulated/board/nics.json").read_text())["machine"]
    origin = f"{machine}/{adapter(arguments)}"
    cables = json.loads((FABRIC / "cables.json").read_text())
    run_as = dict(zip(sorted({c["speed"] for c in cables})[::-1], IBSIM_SPEEDS, strict=False))
    records = topology(cables, [run_as[cable["speed"]] for cable in cables])
    if origin not in records:
        sys.exit(f"{program}: iberror: failed: the port is down")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "topology").write_text("".join([records.pop(origin), *records.values()]))
        os.chdir(folder)
        os.environ["IBSIM_SOCKNAME"] = f"sim{os.getpid()}"
        start = ["stdbuf", "-oL", "ibsim", "-n", "-s", "topology"]
        with subprocess.Popen(start, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as ibsim:
            any(b"simulator ready" in line for line in ibsim.stdout or ())
            command = ["ibsim-run", f"/usr/sbin/{program}", *arguments]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            ibsim.kill()
    real = {f"4x{ran}": f"4x{NAMES[speed]}" for speed, ran in run_as.items()}
    sys.stdout.write(re.sub(r"4x[A-Z]DR", lambda match: real.get(match[0], match[0]), done.stdout))
    sys.stderr.write(done.stderr if done.returncode else "")
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[0]).name, sys.argv[1:]))
