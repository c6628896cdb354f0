import itertools
import json
import threading
import time

import pytest
from simulated_switches import SIMULATED

from rackwright.operations import switches
from rackwright.operations.switch_push import rollout
from rackwright.operations.switch_push.trial import Clock

from support import ROCE, cluster, fleet

EXISTING = {"management": {"existing": {"prefix": "192.0.2.0/24"}}, "oob": "off"}


class InstantClock(Clock):
    """Each thread's waits take no time."""

    class _Time(threading.local):
        now = 0

    _time = _Time()

    def now(self):
        return self._time.now

    def sleep(self, seconds):
        super().sleep(0)
        self._time.now += seconds


class Fabric(dict):
    """Simulated switches by name, and the command that reaches them."""

    def __init__(self, rackwright, make):
        self._rackwright, self._make = rackwright, make

    def __missing__(self, name):
        self[name] = self._make()
        return self[name]

    def run(self, *options, expect=0):
        self.said = self._rackwright("switches", "fleet.yaml", "--json", *options, expect=expect)
        return json.loads(self.said.out)

    def push(self, *options, expect=0):
        return self.run("--push", "--yes", "--rollback-after=15", *options, expect=expect)


@pytest.fixture
def fabric_of(rackwright, spec, monkeypatch):
    """Makes a fabric of two spines and some leaves, all as they left the factory."""
    made, seconds = [], itertools.count(1_800_000_000)

    def make(nos, pools=4, switches=None, **settings):
        model = "7060dx5-64s" if nos == "eos" else "sn4700"
        compute = ROCE | {"nos": nos, "switch": model, "tiers": 2, "layout": "tor"}
        spec(fleet(cluster(pools, compute, fabrics=EXISTING, switches=switches or {})))
        rackwright("lock", "fleet.yaml")
        made.append(Fabric(rackwright, lambda: SIMULATED[nos](**settings)))
        return made[-1]

    monkeypatch.setattr(switches, "switch_shell", lambda _, __, switch: made[-1][switch.name])
    monkeypatch.setattr(rollout, "Clock", InstantClock)
    monkeypatch.setattr(rollout, "gmtime", lambda: time.gmtime(next(seconds)))
    yield make
    for switch in (switch for fabric in made for switch in fabric.values()):
        switch.close()
