"""However a role spells its use of a variable, a change to what it uses is seen."""

import pytest

from rackwright.render.role_reads import Reads
from rackwright.render.roles import ROLES, UNRECORDED, role_folder

NODE = {"gpus": {"driver": "1", "count": 8}, "rack": "r1"}
NEW_DRIVER = NODE | {"gpus": {"driver": "2", "count": 8}}
NEW_RACK = NODE | {"rack": "r2"}


def sees(tmp_path, file, text, changed):
    (path := tmp_path / file).parent.mkdir(exist_ok=True)
    path.write_text(text)
    reads = Reads([path], {"drain"})
    return reads.values({"rackwright_node": NODE}) != reads.values({"rackwright_node": changed})


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("defaults/main.yml", 'a: "{{ rackwright_node.gpus.driver }}"'),
        ("defaults/main.yml", """a: "{{ rackwright_node['gpus']['driver'] }}" """),
        ("defaults/main.yml", "a: >-\n  {{ rackwright_node\n  .gpus .driver }}"),
        ("defaults/main.yml", """a: "{{ rackwright_node.gpus.get('driver') }}" """),
        ("defaults/main.yml", 'a: "{{ rackwright_node.gpus[key] }}"'),
        ("defaults/main.yml", 'a: {"{{ rackwright_node.gpus.driver }}": 1}'),
        ("defaults/main.yml", 'a: "{{ rackwright\\x5fnode.gpus.driver }}"'),
        ("tasks/main.yml", "- when: rackwright_node.gpus.driver is version('2')"),
        ("tasks/main.yml", "- include_role: {name: drain}\n  vars: {a: '{{ rackwright_node.gpus }}'}"),
        ("tasks/main.yml", "- command: '{{ rackwright_node | rackwright_probe(rackwright_node.gpus.driver) }}'"),
        ("templates/a.j2", "{% if rackwright_node.gpus.driver %}a{% endif %}"),
    ],
)  # fmt: skip
def test_a_fixed_path_counts_and_the_rest_of_the_state_does_not(tmp_path, file, text):
    assert sees(tmp_path, file, text, NEW_DRIVER)
    assert not sees(tmp_path, file, text, NEW_RACK)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("defaults/main.yml", 'a: "{{ rackwright_node[key] }}"'),
        ("defaults/main.yml", 'a: "{{ rackwright_node.items() }}"'),
        ("defaults/main.yml", 'a: "{{ rackwright_node | some_filter }}"'),
        ("defaults/main.yml", 'a: "{{ facts | some_filter(rackwright_node) }}"'),
        ("defaults/main.yml", 'a: "{{ hostvars[inventory_hostname].rackwright_node.rack }}"'),
        ("defaults/main.yml", """a: "{{ lookup('vars', 'rackwright_' ~ 'node').rack }}" """),
        ("defaults/main.yml", """a: "{{ vars['rackwright_' ~ 'node'].rack }}" """),
        ("defaults/main.yml", "a: [not YAML"),
        ("group_vars/all", "$ANSIBLE_VAULT;1.1;AES256\n6162"),
        ("tasks/main.yml", "- ansible.builtin.include_role: {name: base}"),
        ("tasks/main.yml", "- import_role: name=base"),
        ("tasks/main.yml", "- include_tasks: ../../base/tasks/main.yml"),
        ("meta/main.yml", "dependencies: [base]"),
        ("templates/a.j2", "{% set node = rackwright_node %}{{ node.rack }}"),
        ("templates/a.j2", "{{ rackwright_node.gpus }}{% unknown_tag %}"),
        ("templates/a.j2", "{{ rackwright_node.gpus }} [% rackwright_node.rack %]"),
    ],
)
def test_any_other_use_counts_as_the_whole_state(tmp_path, file, text):
    assert sees(tmp_path, file, text, NEW_DRIVER)
    assert sees(tmp_path, file, text, NEW_RACK)


def test_of_our_roles_only_the_health_agent_runs_again_for_every_edit():
    def files(role):
        return [p for p in role_folder(role).rglob("*.*") if p.suffix not in (".md", ".pyc")]

    reads = {role: Reads(files(role), UNRECORDED) for role in ROLES.keys() - UNRECORDED}
    assert [role for role in reads if reads[role].paths("rackwright_node") == [()]] == [
        "health_agent"
    ]
