"""Times `verify`, a bring-up with nothing to change, and a large inventory. Needs the lab."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rackwright.core import assets

from measure import RACKWRIGHT, median, once, verdict

RUNS = 3
LARGE = """
version: 1
name: large
defaults:
  pools:
    control: {server: cpu-80, count: 5, role: control-plane}
    gpu: {server: dgx-h100, count: 3195, cache: {raid: true}}
  fabrics: {compute: {type: roce, switch: sn5600}}
clusters: {a: {}, b: {}, c: {}, d: {}}
"""
BASELINE = Path(__file__).with_name("verify_by_command.py")


def in_lab(spec):
    inside = [RACKWRIGHT, "lab", "exec", "--"]
    once([*inside, "rackwright", "up", spec, "--mitogen"])
    commands = {
        "verify": ["rackwright", "verify", spec, "--skip-switches", "--skip-platform"],
        "one SSH command a check": [sys.executable, BASELINE, spec],
        "the same, over one connection a node": [sys.executable, BASELINE, spec, "--shared"],
        "bringup": ["rackwright", "bringup", spec],
        "bringup --full": ["rackwright", "bringup", spec, "--full"],
        "bringup --full --mitogen": ["rackwright", "bringup", spec, "--full", "--mitogen"],
    }
    runs = [
        {name: once([*inside, *words]) for name, words in commands.items()} for _ in range(RUNS)
    ]
    seconds = {name: median([run[name] for run in runs]).seconds for name in commands}
    for name, taken in seconds.items():
        print(f"{name}: {taken:.2f} s")
    checks = seconds["one SSH command a check"] / seconds["verify"]
    roles = seconds["bringup --full"] / seconds["bringup"]
    return [
        verdict(f"verify is {checks:.1f} times as fast (5)", checks >= 5),
        verdict(f"a bring-up with no change is {roles:.1f} times as fast (10)", roles >= 10),
    ]


def inventory(work):
    spec = work / "large" / "fleet.yaml"
    spec.parent.mkdir()
    spec.write_text(LARGE)
    once([RACKWRIGHT, "lock", spec])
    os.environ["ANSIBLE_CONFIG"] = str(assets.locate("playbooks", "ansible.cfg"))
    # Listing hosts loads every node's variables, and connects to nothing.
    command = [RACKWRIGHT.with_name("ansible"), "-i", spec, "all", "--list-hosts"]
    result = median([once(command, work / "hosts") for _ in range(RUNS)])
    hosts = len((work / "hosts").read_text().splitlines()) - 1
    print(f"the inventory of {hosts:,} nodes: {result.seconds:.2f} s, {result.megabytes:.0f} MB")
    return [verdict("12,800 nodes in under 10 s", hosts >= 12_800 and result.seconds < 10)]


def main():
    if (
        subprocess.run([RACKWRIGHT, "lab", "status"], capture_output=True, check=False).returncode
        == 0
    ):
        sys.exit("A lab is running. Remove it first: rackwright lab down")
    with tempfile.TemporaryDirectory() as work:
        met = inventory(Path(work))
        spec = shutil.copy(assets.locate("inventories", "lab", "fleet.yaml"), work)
        try:
            once([RACKWRIGHT, "lab", "up", spec])
            met += in_lab(spec)
        finally:
            once([RACKWRIGHT, "lab", "down"])
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
