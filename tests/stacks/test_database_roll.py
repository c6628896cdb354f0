"""The job that restarts the database's members, while Kubernetes does not answer."""

import json
import runpy

import pytest

from rackwright.agent.storage import script

OWNER = {"metadata": {"generation": 1}, "status": {"observedGeneration": 1, "updateRevision": "a"}}
OBJECTS = {
    "statefulsets": {"db": OWNER},
    "pods": {"db-0": {"metadata": {"labels": {"controller-revision-hash": "a"}}}},
}


@pytest.fixture
def roll(tmp_path):
    """Runs the job after an outage of so many seconds, on a clock that only its sleep moves."""
    patroni = {"scope": "db", "kubernetes": {"labels": {}, "namespace": "central"}}
    (tmp_path / "patroni.json").write_text(json.dumps(patroni))
    (tmp_path / "members").write_text("db-0")
    (tmp_path / "member.py").write_text(script("database_member.py"))
    job = runpy.run_path(str(tmp_path / "member.py"))["roll"]

    class Clock:
        now = 0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    def run(outage):
        clock = Clock()

        def by_name(kind, group=None):
            if clock.now < outage:
                raise OSError(101, "Network is unreachable")
            return OBJECTS[kind]

        job.__globals__.update(by_name=by_name, time=clock)
        job()
        return clock.now

    return run


def test_it_waits_for_kubernetes(roll):
    assert roll(outage=70) == 70


def test_it_says_why_it_gave_up(roll):
    with pytest.raises(SystemExit, match=r"Kubernetes does not answer: .*Network is unreachable"):
        roll(outage=1000)
