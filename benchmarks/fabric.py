"""The fabric's speed targets. Usage: python benchmarks/fabric.py [PYTHON_WITH_PYAVD]

Without the argument, pyavd is installed into Rackwright's cache. Exits 1 if a target is missed.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rackwright.runners.tools.cache import cached

from measure import RACKWRIGHT, median, once, verdict

PYAVD = "pyavd==6.4.0"
RUNS = 3
SPEC = """\
version: 1
name: bench
clusters:
  a:
    pools:
      gpu: {{server: dgx-h100, count: {nodes}}}
    fabrics:
      compute: {{type: roce, switch: {switch}}}
"""


def pyavd_python():
    def build(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", PYAVD], check=True)

    return cached(f"tools/{PYAVD.replace('==', '-')}", build) / "bin/python"


def write_spec(work, nodes, switch):
    path = work / str(nodes) / "fleet.yaml"
    path.parent.mkdir()
    path.write_text(SPEC.format(nodes=nodes, switch=switch))
    return path


def ports(folder):
    """Each compute switch's configured front-panel ports."""
    return {
        path.stem: set(re.findall(r"^interface (Ethernet\S+)", path.read_text(), re.MULTILINE))
        for path in folder.glob("a-compute-*")
    }


def against_pyavd(work, python):
    spec = write_spec(work, 256, "7060dx5-64s")
    once([RACKWRIGHT, "plan", spec, "--json"], work / "plan.json")
    ours = [RACKWRIGHT, "render", spec, "--out", work / "ours", "--only", "switches"]
    theirs = [python, Path(__file__).with_name("pyavd_fabric.py"), work / "plan.json", work / "avd"]
    once(ours)
    quick, slow = [], []
    for _ in range(RUNS):  # in turn, so that both meet the same background noise
        for _ in range(RUNS):
            shutil.rmtree(work / "ours")
            quick.append(once(ours))
        slow.append(once(theirs))
    rackwright, avd = median(quick), median(slow)
    wiring = ports(work / "ours/a/switches")
    if len(wiring) != 96 or wiring != ports(work / "avd"):
        sys.exit("The two tools did not configure the same ports.")
    files = len(list((work / "ours/a/switches").iterdir()))
    print("256 nodes on 7060dx5-64s")
    print(f"  rackwright render --only switches, {files} switches: {rackwright.seconds:.2f} s")
    print(f"  {PYAVD}, the 96 compute switches: {avd.seconds:.1f} s")
    ratio = avd.seconds / rackwright.seconds
    return verdict(f"{ratio:.0f} times as fast; the target is 25", ratio >= 25)


def at_scale(work):
    results = {}
    for nodes in (1280, 12_800):
        command = [RACKWRIGHT, "plan", write_spec(work, nodes, "sn5600"), "--json"]
        results[nodes] = result = median([once(command, work / "plan.json") for _ in range(RUNS)])
        cost = f"{result.seconds:.2f} s, {result.megabytes:.0f} MB"
        print(f"{nodes:,} nodes on sn5600: plan --json {cost}")
    plan = json.loads((work / "plan.json").read_text())["clusters"]["a"]
    print(f"  {plan['gpus']:,} GPUs, {len(plan['cables']):,} cables")
    large, growth = results[12_800], results[12_800].seconds / results[1280].seconds
    return [
        verdict("within 10 s", large.seconds <= 10),
        verdict("under 1.5 GB", large.megabytes < 1500),
        verdict(f"{growth:.1f} times the time of 1,280 nodes; the limit is 13", growth <= 13),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        interpreter = sys.argv[1] if sys.argv[1:] else pyavd_python()
        sys.exit(not all([against_pyavd(Path(folder), interpreter), *at_scale(Path(folder))]))
