"""Every role says what it takes."""

import pytest
import yaml

from rackwright.agent.check import all_checks
from rackwright.core import assets
from rackwright.render.roles import DRIVER_ROLES, ROLES

FOLDERS = sorted(assets.locate("roles").iterdir())


@pytest.mark.parametrize("role", FOLDERS, ids=lambda role: role.name)
def test_each_variable_has_a_spec_and_a_place_in_the_readme(role):
    defaults = yaml.safe_load((role / "defaults/main.yml").read_text())
    specs = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
    assert defaults.keys() == specs["main"]["options"].keys()
    assert [name for name in defaults if f"`{name}`" not in (role / "README.md").read_text()] == []


def test_the_playbook_runs_the_roles_in_their_order():
    tasks = yaml.safe_load(assets.locate("playbooks/tasks/roles.yml").read_text())
    names = [task["ansible.builtin.include_role"]["name"] for task in tasks]
    roles = [role for name in names for role in (DRIVER_ROLES if "driver" in name else [name])]
    assert roles == ["preflight", *ROLES]


def test_every_check_names_real_roles():
    assert {role for check in all_checks() for role in check.roles} <= {"preflight", *ROLES}
