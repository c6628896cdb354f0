import csv
import datetime
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from rackwright import api
from rackwright.errors import BadInputError
from rackwright.hosts import read_hosts

from host_samples import INI, ROWS, YAML, as_csv, as_xlsx
from support import cluster, fleet

CLEAN = [
    {
        key: value.split() if key == "macs" else value
        for key, value in zip(ROWS[0], row, strict=True)
        if value
    }
    for row in ROWS[1:]
]


def edited(*changes):
    rows = [list(row) for row in ROWS]
    for row, column, value in changes:
        rows[row][ROWS[0].index(column)] = value
    return rows


@pytest.fixture
def read(tmp_path):
    def values(content, name="hosts.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [host.values for host in read_hosts(tmp_path / name, **options).hosts]

    return values


CHINESE = ["主机名", "机柜", "U位", "IP地址", "带外IP", "MAC地址", "序列号", "备注"]
TYPED = [
    "Host Name",
    "Rack #",
    "U",
    "IP Address",
    "IP (iDRAC)",
    "MAC-Address",
    "Service Tag",
    "Notes",
]
SAME = {
    **{f"separator {mark!r}": as_csv(ROWS, mark) for mark in ",;\t|"},
    **{name: as_csv(ROWS).encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "gbk")},
    "Chinese headings": as_csv([CHINESE, *ROWS[1:]]).encode("gbk"),
    "typed headings": as_csv([TYPED, *ROWS[1:]], quoting=csv.QUOTE_ALL),
    "titles": "sep=;\n"
    + as_csv([["Hosts, hall 2"], ["Name", "Ann"], [], *ROWS, [], ["Total", "3"]], ";"),
    "gaps": as_csv([["", *row, ""] for row in (ROWS[0], [""] * 8, ROWS[1], ROWS[0], *ROWS[2:])])
    + "# end\n",
    "other columns": as_csv(
        [[*row, more] for row, more in zip(ROWS, ["BMC MAC", "0c42a1ffffff", "", ""], strict=True)]
    ),
    "Markdown": "".join(f"| {' | '.join(row)} |\n" for row in (ROWS[0], ["---"] * 8, *ROWS[1:])),
    "spellings": as_csv(
        edited(
            (1, "name", " N1.Example.COM"),
            (1, "macs", "0C42.A100.0001; 0c-42-a1-0-0-2"),
            (1, "address", "010.000.000.011/24"),
            (1, "bmc", "https://10.1.0.11/"),
            (1, "serial", '="0123"'),
            (2, "macs", "\uff10\uff101122334455\xa0"),
            (2, "unit", "U11-U18"),
            (2, "rack", "r01"),
            (3, "bmc", "N/A"),
        )
    ),
    "xlsx": as_xlsx([["Read me"]], [["Hall 2"], [], *edited((2, "unit", 11.0))]),
    "merged cells": as_xlsx(edited((2, "rack", None)), merge="B2:B3"),
}


@pytest.mark.parametrize("name", SAME)
def test_it_reads_as_the_clean_file_does(read, name):
    assert read(SAME[name]) == CLEAN


def test_western_text_is_not_taken_for_chinese_and_another_encoding_can_be_named(read):
    assert read("name|notes|rack\nn1|café|R1\n".encode("cp1252"))[0]["description"] == "café"
    assert (
        read("name,notes\nn1,стойка\n".encode("cp1251"), encoding="cp1251")[0]["description"]
        == "стойка"
    )


def bomb():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x", bytes(51_000_000))
    return content.getvalue()


REFUSED = {
    ":3: macs: 1122334455 is not a MAC address; a spreadsheet drops": lambda: as_xlsx(
        edited((2, "macs", 1122334455))
    ),
    ":2: serial: a spreadsheet has rounded this": lambda: as_csv(edited((1, "serial", "1.65E+12"))),
    ":2: rack: the spreadsheet has made a date": lambda: as_xlsx(
        edited((1, "rack", datetime.date(2026, 1, 2)))
    ),
    ":2: address: its formula has never": lambda: as_xlsx(
        edited((1, "address", '="10.0.0."&ROW()'))
    ),
    ":3: name: is empty": lambda: as_csv(edited((2, "name", ""))),
    "both 'IP' and 'Mgmt IP' could be it": lambda: "name,IP,Mgmt IP\nn1,10.0.0.1,10.1.0.1\n",
    "the column 'VLAN 20' has addresses": lambda: "name,VLAN 20\nn1,10.0.0.1\n",
    ":2: the row has 3 cells, and the heading 2": lambda: (
        "name,mac\nn1,001122334455,001122334456\n"
    ),
    ":2: the row has 2 cells, and the heading 3": lambda: "name rack serial\nn1        S1\n",
    ":2: is not valid CSV: a quote is not closed": lambda: (
        'name,rack,notes\nn1,R1,"19 in\nn2,R1,\nn3,R1,\n'
    ),
    "has a heading for the name": lambda: "n1,R1\nn2,R1\n",
    "lists no host": lambda: "name,rack\n",
    "hosts on several sheets": lambda: as_xlsx(ROWS, ROWS),
    "is damaged": lambda: as_xlsx(ROWS)[:900],
    "is an .xls file": lambda: b"\xd0\xcf\x11\xe0" + bytes(99),
    "unpacks to over the limit": bomb,
    ":2: is over the limit of 200,000 nodes": lambda: "[gpu]\nn[0:999][0:999999]\n",
    ":2: bmc_ip: a template is not worked out": lambda: "[gpu]\nn1 bmc_ip='{{ x }}'\n",
}


@pytest.mark.parametrize(
    "written",
    [
        lambda names: "\n".join(["Our nodes", "name", *names]),
        lambda names: as_xlsx([["name"], *([name] for name in names)]),
        lambda names: "\n".join(["[a]", *names, "[b]", *names]),
    ],
    ids=["csv", "xlsx", "ini"],
)
def test_a_list_may_reach_the_limit_and_not_pass_it(read, monkeypatch, written):
    monkeypatch.setattr("rackwright.hosts.records.MAX_HOSTS", 3)
    assert len(read(written(["n1", "n2", "n3"]))) == 3
    with pytest.raises(BadInputError, match="over the limit of 3 nodes"):
        read(written(["n1", "n2", "n3", "n4"]))


def test_empty_rows_do_not_count_towards_the_limit(read):
    assert read("name,rack\nn1,R1\n" + ",\n" * 250_000) == [{"name": "n1", "rack": "R1"}]


@pytest.mark.parametrize("said", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(read, said):
    with pytest.raises(BadInputError, match=said):
        read(REFUSED[said]())


@pytest.mark.parametrize(
    ("name", "text"), [("hosts", INI), ("hosts.yml", YAML.replace("!vault ", ""))]
)
def test_an_inventory_reads_as_ansible_reads_it(read, tmp_path, name, text):
    (tmp_path / "host_vars").mkdir()
    (tmp_path / "host_vars/g09.yml").write_text("{ansible_host: 10.0.0.9, rack: R2}")
    ours = read(text, name)
    command = [Path(sys.executable).with_name("ansible-inventory"), "--list", "-i", name]
    done = subprocess.run(
        command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    theirs = json.loads(done.stdout)["_meta"]["hostvars"]
    assert {host["name"]: host.get("rack") for host in ours} == {
        n.partition(".")[0]: v.get("rack") for n, v in theirs.items()
    }
    assert [host.get("address") for host in ours] == [None, None, "10.0.0.9", None, "10.0.0.5"]
    assert (ours[-1]["bmc"], ours[-1]["serial"]) == ("10.1.0.5", "S 5")
    assert read_hosts(tmp_path / name).hosts[-1].groups == ["gpu-a", "workers"]


def test_a_vault_does_not_hide_the_hosts(read):
    assert len(read(YAML)) == 5


@pytest.fixture
def planned_with(spec, tmp_path):
    def plan(content, **pools):
        (tmp_path / "hosts.csv").write_text(content)
        pools = {
            name: {"server": "cpu-80", "hosts": "hosts.csv"} | own
            for name, own in (pools or {"p": {}}).items()
        }
        networks = {
            name: {"existing": {"prefix": f"10.{n}.0.0/24"}}
            for n, name in enumerate(("management", "oob"))
        }
        return api.plan(spec(fleet(cluster(pools, None, fabrics=networks)))).clusters["a"]

    return plan


def test_names_and_addresses_are_kept_and_the_plan_goes_around_them(planned_with):
    nodes = planned_with(as_csv(ROWS), p={"nodes": [{"name": "n2", "state": "spare"}]}).nodes
    assert [(n.name, n.ip, n.rack, n.unit, n.state) for n in nodes] == [
        ("n1", "10.0.0.11", "R01", 1, "active"),
        ("n2", "10.0.0.1", "R01", 11, "spare"),
        ("n3", "10.0.0.2", "R02", 1, "active"),
    ]


def test_sorting_the_rows_moves_nothing(planned_with, rackwright):
    before = planned_with(as_csv(ROWS)).nodes
    rackwright("lock", "fleet.yaml")
    assert planned_with(as_csv([ROWS[0], *ROWS[:0:-1]])).nodes == before


def test_rows_go_to_their_pools_and_none_is_lost(planned_with):
    text = "name,role\nn1,GPU\nn2,cpu\nn3,gpu\n"
    assert [(n.name, n.pool) for n in planned_with(text, gpu={}, cpu={}).nodes] == [
        ("n1", "gpu"),
        ("n3", "gpu"),
        ("n2", "cpu"),
    ]
    with pytest.raises(BadInputError, match=r"hosts\.csv:3: pool: no pool takes 'cpu'"):
        planned_with(text, gpu={})
    assert len(planned_with(text, p={"hosts": {"file": "hosts.csv", "group": "gpu"}}).nodes) == 2


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ((2, "name", "gpu_2"), "hosts.csv:3: name: 'gpu_2' is not a host name"),
        (
            (2, "macs", "0c42a1000001"),
            "hosts.csv:3: macs: the MAC 0c:42:a1:00:00:01 already belongs to n1",
        ),
        ((3, "address", "10.9.0.1"), "hosts.csv:4: address: 10.9.0.1 is not a free host address"),
        ((3, "macs", "0c:42:a1"), "hosts.csv:4: macs: '0c:42:a1' is not a MAC address"),
    ],
)
def test_a_mistake_is_shown_on_its_row(planned_with, change, said):
    with pytest.raises(BadInputError, match=said):
        planned_with(as_csv(edited(change)))


def test_a_rendered_node_list_reads_back(rackwright, spec, tmp_path):
    plan = api.plan(spec(fleet(cluster(3)))).clusters["a"]
    rackwright("render", "fleet.yaml", "--out=out", "--only=nodes")
    found = json.loads(rackwright("hosts", "out/a/nodes.csv", "--json").out)["hosts"]
    assert [(h["name"], h["address"], h["unit"], h["groups"]) for h in found] == [
        (n.name, n.ip, n.unit, ["gpu"]) for n in plan.nodes
    ]
