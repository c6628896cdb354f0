"""Pushes to 100 simulated EOS switches in waves, and then one at a time. Exits 1 on a miss.

Usage: push.py [SECONDS]. Each switch takes that long to commit, 5 by default. They are a whole
cluster's: compute, management and out-of-band. They start blank, so no BGP session is watched.
"""

import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from rackwright.project import Project, Selection
from rackwright.runners import switches
from rackwright.switch_push.rollout import PushOptions

from measure import verdict

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from simulated_switches import Eos

SWITCHES, TARGET = 100, 8
SPEC = """
version: 1
name: bench
clusters:
  a:
    pools:
      gpu: {server: dgx-h100, count: 192}
    fabrics:
      compute: {type: roce, switch: 7060dx5-64s, nos: eos}
      management: {nos: eos, border_asn: 65000}
      oob: {nos: eos, border_asn: 65000}
"""


def timed_push(project, plan, seconds, options):
    lines = []
    with mock.patch.object(switches, "switch_shell", lambda *_: Eos(commit_seconds=seconds)):
        started = time.perf_counter()
        drifts = switches.read_drift(project, plan, Selection())[-SWITCHES:]
        pushed = list(switches.push(project, plan, drifts, options, lines.append))
    elapsed = time.perf_counter() - started
    if len(pushed) != SWITCHES or not all(d.state.name in str(d.shell.saved) for d in drifts):
        sys.exit(f"only {len(pushed)} switches were configured")
    print(f"--parallel {options.parallel}: {len(lines)} waves, {elapsed:.1f} s")
    return elapsed


def main(seconds="5"):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "fleet.yaml").write_text(SPEC)
        project = Project(Path(folder))
        plan = project.lock()
        in_waves = timed_push(project, plan, float(seconds), PushOptions())
        in_turn = timed_push(project, plan, float(seconds), PushOptions(parallel=1))
    ratio = in_turn / in_waves
    sys.exit(not verdict(f"{ratio:.1f} times as fast, of {TARGET}", ratio >= TARGET))


if __name__ == "__main__":
    main(*sys.argv[1:])
