"""Pushes to 100 simulated EOS switches that take 5 s each to commit. Exits 1 on a missed target.

One at a time would take at least the sum of those commits, which is what the push is compared with.
The switches belong to all three networks of a cluster. They start blank, so no session is watched.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from rackwright.core.events import WaveStarted
from rackwright.operations import switches
from rackwright.operations.switch_push.rollout import PushOptions
from rackwright.project import Project, Selection

from measure import verdict

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from simulated_switches import Eos

SWITCHES, SECONDS, TARGET = 100, 5, 8
SPEC = """
version: 1
name: bench
clusters:
  a:
    pools:
      gpu: {server: dgx-h100, count: 224}
    fabrics:
      compute: {type: roce, switch: 7060dx5-64s, nos: eos}
      management: {nos: eos, border_asn: 65000}
      oob: {nos: eos, border_asn: 65000}
"""


def main():
    events = []
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(switches, "switch_shell", lambda *_: Eos(commit_seconds=SECONDS)),
    ):
        (Path(folder) / "fleet.yaml").write_text(SPEC)
        project = Project(Path(folder))
        plan = project.lock()
        started, busy = time.perf_counter(), time.process_time()
        drifts = switches.read_drift(project, plan, Selection())[-SWITCHES:]
        switches.push(project, plan, drifts, PushOptions(), events.append)
        elapsed, busy = time.perf_counter() - started, time.process_time() - busy
    saved = Counter(
        d.state.name.split("-")[1] for d in drifts if d.state.name in str(d.shell.saved)
    )
    waves = sum(isinstance(event, WaveStarted) for event in events)
    print(f"{dict(saved)} in {waves} waves and {elapsed:.1f} s, {busy:.1f} s of CPU time")
    ratio = SWITCHES * SECONDS / elapsed
    is_met = saved.total() == SWITCHES and ratio >= TARGET
    sys.exit(not verdict(f"{ratio:.1f} times as fast as one at a time; target {TARGET}", is_met))


if __name__ == "__main__":
    main()
