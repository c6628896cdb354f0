"""`init`, `doctor`, `discover`, the schema and the API."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pulumi
import pytest
import yaml

from rackwright import api
from rackwright.agent.check import checks_for
from rackwright.agent.facts import Facts
from rackwright.core import assets
from rackwright.core.errors import StepFailedError
from rackwright.operations.onboarding import discovered_nodes, survey
from rackwright.plan.nodes.state import node_state
from rackwright.plan.vendors import vendors
from rackwright.spec import parse_spec
from rackwright.spec.components import COMPONENTS
from rackwright.spec.editors import job_schema, spec_schema
from rackwright.spec.storage_kinds import STORAGE_KINDS

import stack_support
from lab_support import health_spec, platform_spec, storage_spec
from node_facts import healthy
from node_facts.system import DMI
from stores import community
from support import CONTROL, ROCE, cluster, fleet, gpus, planned, refusal

BIN = Path(sys.executable).parent


def test_a_new_project_plans_checks_and_works_with_plain_ansible(rackwright, tmp_path):
    rackwright("init", "site")
    for command in ("plan", "check", "lock"):
        rackwright(command, "site/fleet.yaml")
    env = {key: value for key, value in os.environ.items() if key != "ANSIBLE_CONFIG"}
    listed = subprocess.run(
        [BIN / "ansible-playbook", "site.yml", "--list-hosts"],
        cwd=tmp_path / "site",
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "train-a-gpu-008" in listed.stdout, listed.stderr
    for path in (tmp_path / "site").glob("[!.]*.*"):
        assert str(assets.root()) not in path.read_text(), path


def test_init_replaces_nothing_of_the_users(rackwright, spec, tmp_path):
    spec("mine")
    assert "Left as they are: fleet.yaml" in rackwright("init").out
    assert "never replaced" in rackwright("init", "--example=lab", expect=2).err
    assert (tmp_path / "fleet.yaml").read_text() == "mine"


def test_a_project_starts_from_a_host_list_and_is_not_touched_until_asked(rackwright, tmp_path):
    (tmp_path / "h.csv").write_text(
        "name,role,ip,bmc\nn1,gpu,10.4.1.7,10.5.0.7\nn2,login,10.4.2.7,10.5.0.8\n"
    )
    rackwright("init", "site", "--hosts=h.csv")
    nodes = api.plan(tmp_path / "site").clusters["main"].nodes
    assert [(n.pool, n.address, n.bmc) for n in nodes] == [
        ("gpu", "10.4.1.7/22", "10.5.0.7/24"),
        ("login", "10.4.2.7/22", "10.5.0.8/24"),
    ]
    rackwright("lock", "site")
    assert "main is left alone" in rackwright("bringup", "site", "--dry-run").err


def test_init_replaces_only_its_own_schema(rackwright, tmp_path):
    assert "fleet.schema.json" in rackwright("init").out.partition("\n")[0]
    assert "fleet.schema.json" in rackwright("init").out.partition("\n")[0]
    (tmp_path / "fleet.schema.json").write_text('{"title": "mine"}')
    rackwright("init")
    assert (tmp_path / "fleet.schema.json").read_text() == '{"title": "mine"}'


def test_init_keeps_its_options_and_leaves_a_partly_addressed_list_alone(rackwright, tmp_path):
    (tmp_path / "h.csv").write_text("name,blue\nn1,10.4.1.7\nn2,\n")
    said = rackwright("init", "--hosts=h.csv", "--column=Address=blue", "--server=CPU-80")
    plan = api.plan(tmp_path).clusters["main"]
    assert (plan.nodes[0].ip, plan.spec.managed) == ("10.4.1.7", False)
    assert "no address for 1 host" in said.err


def test_init_makes_no_network_of_addresses_that_are_far_apart(rackwright, tmp_path):
    (tmp_path / "h.csv").write_text("name,ip\nn1,10.4.1.7\nn2,192.168.0.7\n")
    assert "too far apart" in rackwright("init", "site", "--hosts=h.csv", expect=2).err
    assert not (tmp_path / "site").exists()


def test_a_sites_program_adds_to_the_cluster_through_the_api(rackwright, tmp_path, monkeypatch):
    rackwright("init")
    rackwright("lock", "fleet.yaml")
    program = tmp_path / "stacks/__main__.py"
    own = "\nimport pulumi_kubernetes as k\nk.core.v1.ConfigMap('mine', data={'n': str(stack.plan.gpus)}, opts=pulumi.ResourceOptions(provider=stack.provider))\n"
    program.write_text(program.read_text() + own)
    from rackwright.runners.pulumi import _run_program

    monkeypatch.setattr(stack_support, "main", lambda: _run_program(tmp_path))
    made = stack_support.run_program(tmp_path / "fleet.yaml", "train-a", preview=True)
    assert (made["ConfigMap", "mine"]["data"], made.outputs["gpus"]) == ({"n": "64"}, 64)
    assert issubclass(api.Platform, pulumi.ComponentResource)


def test_the_api_loads_plans_and_checks(spec):
    path = spec(fleet(cluster(4, facility={"pue": 2})))
    assert api.load(str(path)).fleet.name == "acme"
    assert "pue" in {finding.rule for finding in api.check(path).findings}
    with pytest.raises(api.BadInputError, match="does not exist yet"):
        api.plan(path, locked=True)


def test_doctor_names_what_is_missing_and_its_cure(rackwright, spec, tmp_path, monkeypatch):
    spec(fleet(cluster(1, access={"ssh_key": "key", "known_hosts": "known", "bmc": {}})))
    (tmp_path / "key").touch(0o644)
    monkeypatch.setenv("PATH", str(tmp_path))
    items = json.loads(rackwright("doctor", "--json", expect=1).out)["items"]
    missing = {item["subject"]: item["detail"] for item in items if item["status"] == "missing"}
    assert list(missing) == ["ssh", "key", "known", "$RACKWRIGHT_BMC_PASSWORD"]
    assert ("openssh-client" in missing["ssh"], "chmod 600" in missing["key"]) == (True, True)


def test_the_shell_completes_commands_and_options():
    def complete(*words):
        env = {
            "_RACKWRIGHT_COMPLETE": "complete_bash",
            "COMP_WORDS": " ".join(words),
            "COMP_CWORD": str(len(words) - 1),
        }
        return subprocess.run(
            [BIN / "rackwright"], env=env, capture_output=True, text=True, check=True
        ).stdout.split()

    assert (complete("rackwright", "disc"), complete("rackwright", "up", "--dry")) == (
        ["discover"],
        ["--dry-run"],
    )


def test_the_schema_takes_every_example_and_no_misspelt_key():
    jsonschema.Draft7Validator.check_schema(spec_schema())
    validator = jsonschema.Draft7Validator(spec_schema())
    texts = [path.read_text() for path in assets.locate("inventories").glob("*/fleet.yaml")]
    for text in (
        *texts,
        (Path(__file__).parents[1] / "every_key.yaml").read_text(),
        platform_spec(),
        storage_spec(),
        health_spec(),
        community(),
        fleet(stack_support.everything()),
    ):
        validator.validate(yaml.safe_load(text))
    for wrong in (
        cluster({"gpu": gpus(1, grow_too=2)}),
        cluster(1, ROCE | {"type": "rocky"}),
        cluster({"gpu": gpus("many")}),
    ):
        assert not validator.is_valid(yaml.safe_load(fleet(wrong)))
    assert "dgx-b200" in json.dumps(spec_schema()["definitions"]["Pool"]["properties"]["server"])
    job, jobs = (
        {"kind": "training", "name": "j", "image": "x:1", "command": "true"},
        jsonschema.Draft7Validator(job_schema()),
    )
    assert (jobs.is_valid(job), jobs.is_valid(job | {"shards": 2})) == (True, False)


@pytest.mark.parametrize(
    "written",
    [
        {"fabrics": {"oob": "off", "compute": ROCE | {"oversubscription": 2, "mtu": None}}},
        {"fabrics": {"compute": ROCE | {"prefixes": "172.16.0.0/14", "speed": "200 Gb/s"}}},
        {"pools": {"gpu": {"server": "DGX-H100", "nodes": ["one", {"name": "two", "serial": 7}]}}},
        {"switches": {"syslog": "log.example.com"}, "software": None},
        {"platform": {"images": {"origins": f"{'long-' * 10}name.example.com"}}},
        {"platform": {"components": {"Loki": False}}, "health": {"screen": {"tolerance": "5%"}}},
    ],
)
def test_the_schema_takes_a_short_spelling_that_the_reader_takes(written):
    text = fleet(cluster(1) | written)
    parse_spec(text)
    assert list(jsonschema.Draft7Validator(spec_schema()).iter_errors(yaml.safe_load(text))) == []


def test_the_reader_and_the_schema_refuse_a_list_that_is_too_long():
    origins = [f"registry-{number}.example.com" for number in range(51)]
    text = fleet(cluster(1) | {"platform": {"images": {"origins": origins}}})
    assert "origins: has too many entries\n  fix: keep to 50" in refusal(text)
    assert not jsonschema.Draft7Validator(spec_schema()).is_valid(yaml.safe_load(text))


def test_the_schema_offers_the_members_of_each_seam():
    sections = spec_schema()["definitions"]

    def offered(section, key):
        return set(re.findall(r'"([^"]+)"', json.dumps(sections[section]["properties"][key])))

    assert offered("Platform", "components") >= set(COMPONENTS)
    assert offered("Accelerator", "vendor") >= set(vendors())
    assert "clos" in offered("RdmaFabric", "topology")
    for name, kind in STORAGE_KINDS.items():
        assert f"#/definitions/{kind.__name__}" in offered("Cluster", "storage")
        assert name in offered(kind.__name__, "type")


def test_the_schema_has_each_keys_note_and_refuses_a_quantity_without_a_unit():
    schema = spec_schema()
    assert "fewest" in schema["definitions"]["RdmaFabric"]["properties"]["tiers"]["description"]
    bare = yaml.safe_load(fleet(cluster(1, ROCE | {"speed": 400})))
    assert not jsonschema.Draft7Validator(schema).is_valid(bare)


def test_netbox_gets_every_object_after_those_that_it_names(rackwright, spec, tmp_path):
    plan = api.plan(spec(fleet(cluster({"gpu": gpus(40), "control": CONTROL}, ROCE)))).clusters["a"]
    rackwright("render", "fleet.yaml", "--out=out", "--only=netbox")
    found = {
        p.stem[3:]: list(csv.DictReader(p.read_text().splitlines()))
        for p in sorted(tmp_path.glob("out/a/netbox/*"))
    }
    devices, ports = (
        {d["name"] for d in found["devices"]},
        {(p["device"], p["name"]) for p in found["interfaces"]},
    )
    ends = [
        (c[f"side_{side}_device"], c[f"side_{side}_name"]) for c in found["cables"] for side in "ab"
    ]
    addresses = [row["address"].partition("/")[0] for row in found["ip-addresses"]]
    assert (len(devices), len(set(ends)), len(set(addresses))) == (
        41 + len(plan.switches),
        2 * len(plan.cables),
        len(addresses),
    )
    assert {device for device, _ in ports} == devices
    assert {*ends, *((row["device"], row["interface"]) for row in found["ip-addresses"])} == ports
    for key, kind, name in (
        ("rack", "racks", "name"),
        ("device_type", "device-types", "model"),
        ("role", "device-roles", "name"),
    ):
        assert {d[key] for d in found["devices"]} == {row[name] for row in found[kind]}
    assert len(addresses) > 40 * 8 * 2


def running_nodes():
    """By address, what the probe finds on each node of a cluster."""
    pools = {"gpu": gpus(5), "amd": gpus(1, "mi300x-8x"), "control": CONTROL}
    plan, found = planned(pools, ROCE), {}
    for number, node in enumerate(plan.nodes):
        facts = found[node.ip] = healthy(node_state(plan, node))
        link = {
            "ifname": "bond0",
            "address": f"0c:42:a1:00:00:{number:02}",
            "addr_info": [{"family": "inet", "local": node.ip, "prefixlen": 24}],
        }
        said = {"addresses": json.dumps([link]), "routes": "[]", "cpus": "224"}
        said["bmc"] = (
            f"IP Address Source : Static\nIP Address : 192.168.9.{number + 1}\nSubnet Mask : 255.255.255.0\n"
        )
        facts["commands"] |= {name: {"status": 0, "out": out} for name, out in said.items()}
        for tool in {"nvidia-smi", "rocm-smi", "npu-smi"} - {
            {"gpu": "nvidia-smi", "amd": "rocm-smi"}.get(node.pool)
        }:
            facts["commands"][tool] = {"status": 127, "out": "", "err": "No such file or directory"}
        facts["links"][discovered_nodes._API_SERVER] = ["x"] * (node.pool == "control")
        facts["files"][f"{DMI}/product_name"] = node.server
    return found


@pytest.fixture
def nodes(monkeypatch):
    found = running_nodes()

    def discover_node(ssh, user, target):
        assert "StrictHostKeyChecking=yes" in ssh
        if target not in found:
            raise StepFailedError(f"{target}: Host key verification failed.")
        return discovered_nodes.node_from_facts(Facts(found[target]), target)

    monkeypatch.setattr(survey, "discover_node", discover_node)
    return found


def test_a_discovered_spec_is_one_that_the_nodes_pass(rackwright, nodes):
    found = json.loads(rackwright("discover", f"--hosts={','.join(nodes)}", "--json").out)
    assert {pool: len(names) for pool, names in found["pools"].items()} == {
        "gpu": 5,
        "gpu-2": 1,
        "control": 1,
    }
    plan = api.plan("fleet.yaml").clusters["main"]
    assert (plan.gpus, plan.server("gpu").compute.count, plan.spec.software.nvidia.driver) == (
        48,
        9,
        "580.178.04",
    )
    assert (plan.nodes[0].bmc, plan.nodes[0].serial, api.check("fleet.yaml").errors) == (
        "192.168.9.1/24",
        None,
        [],
    )
    for node in plan.nodes:
        state = node_state(plan, node)
        assert [
            fault
            for check in checks_for(state)
            for fault in check.faults(state, Facts(nodes[node.ip]))
        ] == []
    assert "never replaced" in rackwright("discover", "--hosts=x", expect=2).err


def test_discover_keeps_the_nvlinks_that_no_node_reports(rackwright, nodes):
    for facts in nodes.values():
        facts["commands"]["nvlink"] = {"status": 1, "out": "", "err": "no answer"}
    rackwright("discover", f"--hosts={','.join(nodes)}")
    plan = api.plan("fleet.yaml").clusters["main"]
    assert node_state(plan, plan.nodes[0]).gpus.nvlinks == 18


def test_discover_connects_by_the_name_that_ansible_would(rackwright, nodes, tmp_path):
    (tmp_path / "hosts").write_text("a.example.com\nb ansible_host=b-mgmt.example.com\n")
    said = rackwright("discover", "--from=hosts", expect=1).err
    assert ("a.example.com: Host key" in said, "b-mgmt.example.com: Host" in said) == (True, True)


def test_discover_lists_the_odd_nodes_and_those_that_it_cannot_reach(rackwright, nodes):
    reports = [facts["commands"]["nvidia-smi"] for facts in nodes.values()]
    reports[0]["out"] = reports[0]["out"].replace("580.178.04", "570.1.2")
    reports[1]["out"] = reports[1]["out"].rpartition("<gpu ")[0] + "</nvidia_smi_log>"
    reports[2] |= {"status": 9, "err": "no driver"}
    said = rackwright("discover", f"--hosts={','.join(nodes)},stranger", "--json", expect=1)
    found = json.loads(said.out)
    assert {(d["node"], d["subject"], d["found"]) for d in found["differences"]} == {
        ("a-gpu-001", "driver", "570.1.2"),
        ("a-gpu-002", "GPUs", "7"),
        ("a-gpu-003", "driver", "no answer (nvidia-smi: no driver)"),
    }
    assert (len(found["pools"]["gpu"]), "stranger: Host key" in said.err) == (5, True)


def test_a_description_is_printed_under_an_ascii_locale(tmp_path):
    (tmp_path / "hosts.csv").write_text("name,description\nn1,机房\n", encoding="utf-8")
    env = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    printed = subprocess.check_output(
        [BIN / "rackwright", "hosts", tmp_path / "hosts.csv"], env=env
    )
    assert "机房" in printed.decode()
