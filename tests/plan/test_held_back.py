"""A new Rackwright adds no component to a running cluster unasked."""

import json

import pytest

from rackwright.plan.platform import components
from rackwright.project import Project
from rackwright.project.lockfile import write_lock

from support import CONTROL, cluster, fleet, gpus


def site(**sections):
    return cluster({"ctl": CONTROL, "gpu": gpus(2)}, None, **sections)


@pytest.fixture
def older(spec):
    """A project that was locked by a Rackwright which did not have these components."""

    def make(*unknown):
        project = Project(spec(fleet(site())))
        lock = project.plan().lock
        known = tuple(name for name in lock.clusters["a"].components if name not in unknown)
        part = lock.clusters["a"].model_copy(update={"components": known})
        write_lock(project.lock_path, lock.model_copy(update={"clusters": {"a": part}}))
        return project

    return make


def installs(project, name, at="a"):
    return components.installs(project.locked_plan().clusters[at], name)


def test_it_is_held_back_until_an_upgrade_names_it(rackwright, older):
    project = older("metallb", "dragonfly")
    path = project.spec_path
    rackwright("lock", path)
    assert not installs(project, "metallb")
    assert "lock --upgrade component/metallb" in rackwright("plan", path, "--check").out
    findings = json.loads(rackwright("check", path, "--json").out)["findings"]
    held = [found["message"] for found in findings if found["rule"] == "component-held-back"]
    assert held == ["metallb is not installed", "dragonfly is not installed"]

    said = rackwright("lock", path, "--upgrade", "component/metallb").out
    assert "a gains the component metallb" in said
    assert installs(project, "metallb")
    assert not installs(project, "dragonfly")


@pytest.mark.parametrize("state", ["on", "off", "site"])
def test_the_spec_can_decide(spec, older, state):
    project = older("metallb")
    spec(fleet(site(platform={"components": {"metallb": state}})))
    planned = project.locked_plan().clusters["a"]
    assert components.state(planned, "metallb") == state
    assert not components.held_back(planned)


def test_one_of_no_use_today_comes_with_the_edit_that_needs_it(spec, older):
    project = older("gateway")
    project.lock()
    spec(fleet(site(tenants={"v": {}})))
    assert installs(project, "gateway")


def test_a_new_cluster_gets_everything(spec, older):
    project = older("metallb")
    spec(fleet(site(), site()))
    project.lock()
    assert (installs(project, "metallb"), installs(project, "metallb", "b")) == (False, True)
