"""A platform component from outside the package works as Rackwright's own do."""

import json
import sys
from graphlib import TopologicalSorter

import jsonschema
import pytest
import yaml

from rackwright.plan.platform import components as planned
from rackwright.plan.platform.state import component_states
from rackwright.project import Project
from rackwright.spec import components
from rackwright.spec.components import COMPONENTS, default_images
from rackwright.spec.editors import spec_schema
from rackwright.stacks.components import platform

from stack_support import declare_fleet, everything, run_program
from support import CONTROL, cluster, fleet, gpus, plan_of, refusal


@pytest.fixture
def add_notebooks(extend):
    def add():
        extend(components, "components")
        extend(platform, "component_stacks")

    return add


def site(**own):
    pools = {"control": CONTROL, "gpu": gpus(2)}
    return fleet(cluster(pools, None, tenants={"vision": {}}, platform=own))


def test_it_is_planned_locked_and_rendered(add_notebooks, rackwright, spec, tmp_path):
    add_notebooks()
    path = spec(site(components={"Notebooks": {"version": "1.3.0"}}))
    rackwright("plan", path)
    rackwright("lock", path)
    locked = Project(path).locked_plan().clusters["a"]
    assert "notebooks" in locked.lock.components
    assert locked.lock.versions["chart/notebooks"] == "1.3.0"
    assert locked.lock.versions["image/notebook"] == "registry.example.com/notebook:4.1"
    (verified,) = [state for state in component_states(locked) if state.name == "notebooks"]
    assert (verified.namespace, verified.release) == ("notebook-hub", "notebook-hub")
    rackwright("render", path, "--out=out")
    assert (tmp_path / "out/a/nodes.csv").exists()
    listed = rackwright("downloads", path, "--os=ubuntu-24.04").out
    assert "https://charts.example.com notebook-hub 1.3.0" in listed
    assert "registry.example.com/notebook:4.1" in listed


def test_its_names_become_choices_of_the_spec(add_notebooks):
    text = site(components={"notebooks": "on"}, images={"tools": {"notebook": "a.example/n:1"}})
    assert refusal(text).count("is not a choice here") == 2
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text), spec_schema())
    add_notebooks()
    assert planned.tool(plan_of(text).clusters["a"], "notebook") == "a.example/n:1"
    jsonschema.validate(yaml.safe_load(text), spec_schema())
    assert "did you mean 'notebooks'?" in refusal(site(components={"notbooks": "on"}))


@pytest.mark.parametrize("state", ["on", "site", "off"])
def test_it_is_declared_after_what_it_comes_after(add_notebooks, tmp_path, state):
    add_notebooks()
    text = site(default="off", components={"notebooks": state, "kueue": "on"})
    stack = declare_fleet(tmp_path, text)["a"]
    release, setting = ("Release", "notebooks"), ("ConfigMap", "vision/notebooks")
    assert (release in stack.resources, setting in stack.resources) == (
        state == "on",
        state != "off",
    )
    if state == "on":
        assert stack[release]["values"] == {"image": "registry.example.com/notebook:4.1"}
        assert stack.waits[release] >= {("Release", "kueue"), ("Namespace", "notebook-hub")}
        assert release in stack.waits[setting]
        assert (
            "notebooks"
            in json.loads(stack["ConfigMap", "vision/rackwright"]["data"]["profile.json"])[
                "components"
            ]
        )


def test_a_running_cluster_does_not_gain_it_unasked(add_notebooks):
    before = plan_of(site())
    add_notebooks()
    assert planned.held_back(plan_of(site(), before).clusters["a"]) == ["notebooks"]


def test_after_is_the_only_order_that_matters(tmp_path, monkeypatch):
    """A stack module that reads the release of a component which it does not name would differ."""
    usual = declare_fleet(tmp_path, fleet(everything()))["a"]

    class Reversed(TopologicalSorter):
        def static_order(self):
            """Each component comes as early as its `after` allows, last names first."""
            self.prepare()
            ready = []
            while self.is_active():
                ready += self.get_ready()
                yield (name := ready.pop())
                self.done(name)

    monkeypatch.setattr(planned, "TopologicalSorter", Reversed)
    assert run_program(tmp_path / "fleet.yaml", "a").waits == usual.waits


def test_every_component_has_its_stack_module_and_known_images():
    for name, component in COMPONENTS.items():
        assert set(component.tools) <= set(default_images()), name
        if component.parent != "storage":
            assert callable(COMPONENTS.counterpart(name, platform.__name__).declare)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ('name="kueue"', "are both called 'kueue'"),
        ('name="x", images={"nginx": "a:1"}', "x pins the image 'nginx' a second time"),
        ('name="x", after=("rook",)', "x comes after rook, which is no platform component"),
    ],
)
def test_a_member_that_clashes_is_refused(extend, tmp_path, fields, message):
    source = f'from rackwright.spec.components import Component\nCOMPONENT = Component({fields}, namespace="x")'
    (tmp_path / "clashing.py").write_text(source)
    sys.modules.pop(f"{components.__name__}.clashing", None)
    extend(components, tmp_path)
    with pytest.raises(ValueError, match=message):
        planned.in_order(plan_of(site()).clusters["a"], "platform")
