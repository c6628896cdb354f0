"""Text from a spec or a host list stays text in every output."""

import csv
import io
import json
import shlex
import typing

import openpyxl
import pytest
import yaml

from rackwright import api
from rackwright.document.json_schema import sections
from rackwright.spec.fleet import Fleet
from rackwright.spec.storage_kinds import STORAGE_KINDS

from stack_support import declare_fleet
from support import CONTROL, ROCE, cluster, fleet, gpus

LINE = (
    """=1+1 HOSTILE " ' $(touch x) `id` {{ 7*191 }} {% if %} </script><script>alert(1)</script>"""
)
TEXT = f"{LINE}\nINJECTED: \x1b[2J\r\n"
FREE = {
    *("Fleet.description", "Cluster.description", "Pool.description", "NodeRecord.description"),
    *(
        "NodeRecord.serial",
        "Rack.description",
        "Tenant.description",
        "Tenant.groups",
        "Tenant.viewers",
    ),
    *(
        "Accelerator.names",
        "Accelerator.source",
        "Server.source",
        "Switch.source",
        "Medium.source",
        "SwitchSystem.source",
    ),
    *(f"{kind.__name__}.description" for kind in STORAGE_KINDS.values()),
    *("DevMachine.env", "Inference.env", "Inference.args"),
    *("Product.source", "Product.maker", "Product.number", "Product.numbers"),
}
MEANT = {
    "Screen.command",
    "Kubernetes.corefile",
    "Checks.thresholds",
    "HostList.group",
    "HostList.sheet",
    "HostList.columns",
}
"""Code by design, parsed, or never written anywhere."""


def design():
    text, work = {"description": TEXT}, {"image": "x:1", "env": {"A": TEXT}}
    node = {"name": "a-gpu-001", "serial": TEXT} | text
    tenant = {"groups": TEXT, "viewers": TEXT, "dev": {"d": work | {"user": "ann"}}}
    tenant["volumes"] = {"home": {"storage": "homes", "size": "1TB"}}
    tenant["inference"] = {"i": work | {"model": LINE, "args": [TEXT]}}
    boot = {
        "server": "10.9.0.1",
        "public_key": "ssh-ed25519 AAAA",
        "source": "https://example.com/a.iso",
    }
    own = cluster(
        {"gpu": gpus(2, nodes=[node], cache={"model": LINE}, **text), "control": CONTROL},
        ROCE,
        racks={"r": {"count": 4} | text},
        tenants={"t": tenant | text},
        checks={"waive": {"control-plane-single": TEXT}},
        software={"os": "ubuntu-24.04", "nccl": {"NCCL_X": LINE}, "sysctls": {"vm.x": LINE}},
        access={"known_hosts": "known", "bmc": {"user": LINE}},
        boot=boot,
        health={},
        storage={
            "s": {"type": "local-nvme", "pool": "gpu", "quotas": False} | text,
            "homes": {"type": "existing", "storage_class": "s", "quotas": True},
        },
        **text,
    )
    source = {"source": TEXT}
    catalog = {
        "accelerators": {"h100-sxm": source | {"names": TEXT}},
        "servers": {"dgx-h100": source},
    }
    catalog |= {"switches": {"sn5600": source}, "switch_systems": {"cumulus": source}}
    product = source | {"maker": TEXT, "number": TEXT}
    catalog["parts"] = {"c20-c19": product, "c14-c13": {"numbers": {"2m": TEXT}}}
    return fleet(
        own, catalog=catalog | {"media": {"m": source | {"reach": {"400G": "1m"}}}}, **text
    )


def test_every_free_text_field_is_known_here():
    def is_free(kind):
        if typing.get_origin(kind) is typing.Annotated:
            return typing.get_args(kind)[0] is not str and is_free(typing.get_args(kind)[0])
        return kind is str or (
            typing.get_origin(kind) is not typing.Literal
            and any(map(is_free, typing.get_args(kind)))
        )

    found = {
        f"{model.__name__}.{key}"
        for model in sections(Fleet).values()
        for key, field in model.model_fields.items()
        if is_free(field.annotation)
        and not (field.metadata and field.annotation is str)
        and "Any" not in str(field.annotation)
    }
    assert found == FREE | MEANT


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!unsafe", lambda loader, node: "(marked)")


def test_each_rendered_file_holds_it_as_text_or_not_at_all(rackwright, spec, tmp_path):
    spec(design())
    rackwright("render", "fleet.yaml", "--out=out")
    rackwright("render", "fleet.yaml", "--out=out", "--only=netbox")
    holding = set()
    for path in (path for path in (tmp_path / "out").rglob("*") if path.is_file()):
        if path.suffix == ".xlsx":
            assert "f" not in {
                cell.data_type for row in openpyxl.load_workbook(path).active for cell in row
            }
        elif "HOSTILE" in (text := path.read_bytes().decode()):
            holding.add(path.name)
            if path.suffix == ".csv":
                header, *rows = csv.reader(io.StringIO(text, newline=""))
                assert {len(row) for row in rows} == {len(header)}
                assert {cell[:5] for row in rows for cell in row if "HOSTILE" in cell} == {"'=1+1"}
            elif path.suffix == ".yml":
                assert "HOSTILE" not in str(yaml.load(text, Loader))
            else:
                assert ("<script>alert" in text, "7*191" in text) == (False, True)
    sheets = {"nodes.csv", "materials.csv", "06-devices.csv"}
    assert holding == sheets | {"inventory.yml", "report.html"}


@pytest.mark.parametrize("command", ["plan", "check", "lock", "doctor", "downloads"])
def test_it_cannot_drive_the_terminal_or_enter_the_lock(rackwright, spec, tmp_path, command):
    said = rackwright(command, spec(design()), expect=int(command == "doctor"))
    assert ("\x1b" in said.out, "1337" in said.out) == (False, False)
    assert "HOSTILE" not in "".join(path.read_text() for path in tmp_path.glob("*.lock"))


def test_json_and_the_stack_carry_it_whole(rackwright, spec, tmp_path, monkeypatch):
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", "a BMC's password")
    waived = json.loads(rackwright("check", spec(design()), "--json").out)["waived"]
    assert [finding["waiver"] for finding in waived] == [TEXT]
    stack = declare_fleet(tmp_path, design())["a"]
    assert stack["RoleBinding", "t-edit"]["subjects"][0]["name"] == TEXT
    main = stack.of_kind("Deployment")["t/i"]["spec"]["template"]["spec"]["containers"][0]
    literal = TEXT.replace("$", "$$")  # which Kubernetes reads as `$`
    assert (literal in main["args"], {"name": "A", "value": literal} in main["env"]) == (
        True,
        True,
    )


def test_it_passes_through_a_host_list_and_a_folders_name(rackwright, tmp_path):
    folder = tmp_path / "a 'b' $(c)"
    folder.mkdir()
    with (folder / "h.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["name", "serial", "description"], ["n1", LINE, LINE]])
    rackwright("init", folder, f"--hosts={folder}/h.csv")
    (node,) = api.plan(folder).clusters["main"].nodes
    assert (node.serial, node.description) == (LINE, LINE)
    exported = [shlex.split(line) for line in rackwright("env", folder).out.splitlines()]
    assert ["export", f"ANSIBLE_CONFIG={folder}/ansible.cfg"] in exported
