import csv
import datetime
import io
import json
import zipfile

import pytest

from rackwright import api
from rackwright.core.errors import BadInputError
from rackwright.spec.hosts import read_hosts

from host_samples import ROWS, as_csv, as_xlsx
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
    "the column 'Ethernet' has addresses": lambda: "name,IP (IB),Ethernet\nn1,10.2.0.1,10.0.0.1\n",
    "the column 'IP .blue.' has addresses": lambda: "name,IP (blue)\nn1,10.2.0.1\n",
    "the column 'Net' has addresses": lambda: "name,IP,Net\nn1,,eth0: 10.0.0.1\n",
    ":1: this looks like a host": lambda: "gpu1,R1\nname,rack\nnode2,R1\ngpu3,R1\n",
    ":2: this looks like a host": lambda: "name,ip\nlogin,10.0.0.1\nname,ip,rack\nn1,10.0.0.2,R1\n",
    ":3: these headings differ": lambda: "name,rack,serial\nn1,R1,S1\nname,serial,rack\nn2,S2,R1\n",
    ":2: is not valid CSV: a quote is not": lambda: 'name,notes\nn1,"19 in\nn2\nn3\n',
    ":2: is over the limit of 16,384 columns": lambda: "name,rack\nn1" + ",x" * 16_384,
    "is over the limit of 16,384 columns": lambda: as_xlsx(
        [["name"], ["n1", *[None] * 16_383, "x"]]
    ),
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
    monkeypatch.setattr("rackwright.spec.hosts.limits.MAX_HOSTS", 3)
    assert len(read(written(["n1", "n2", "n3"]))) == 3
    with pytest.raises(BadInputError, match="over the limit of 3 nodes"):
        read(written(["n1", "n2", "n3", "n4"]))


def test_empty_rows_do_not_count_towards_the_limit(read):
    assert read("name,rack\nn1,R1\n" + ",\n" * 250_000) == [{"name": "n1", "rack": "R1"}]


@pytest.mark.parametrize("said", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(read, said):
    with pytest.raises(BadInputError, match=said):
        read(REFUSED[said]())


KEPT = {
    "a note that starts like a total": "notes,name,ip\nCount is off,n1,10.0.0.1\nTotal loss,n2,\n",
    "a note that starts like a comment": "notes,name\n#2 PSU replaced,n1\n// was n9,n2\n",
    "a row's number": "no,name\n#1,n1\n#2b,n2\n",
    "names that start like a total": "name,rack\nsum-1,R1\ncount.example.com,R1\nTotal: 2,\n",
    "a name that is its heading": "server,ip\nserver,10.0.0.1\nnode,10.0.0.2\nserver,ip\n",
    "a title with spaces": "Our hosts\nname\nn1\nn2\nTotal 2 nodes\n",
    "a title that could be a heading": "Server,hall 2\nname,owner\nn1,Ann\nn2,Ann\n",
    "a title in brackets": "[draft]\nname,rack\nn1,R1\nn2,R1\n",
    "a title that is a key": "hosts:\nname,rack\nn1,R1\nn2,R1\n",
    "every column that Excel has": "".join(f"{n}{',' * 16_383}\n" for n in ("name", "n1", "n2")),
}


@pytest.mark.parametrize("name", KEPT)
def test_no_row_with_a_host_is_dropped(read, name):
    assert len(read(KEPT[name])) == 2


def test_a_column_far_to_the_right_is_read(read):
    rows = [["name", *[None] * 300, "ip"], ["n1", *[None] * 300, "10.0.0.1"]]
    assert read(as_xlsx(rows)) == read(as_csv(rows)) == [{"name": "n1", "address": "10.0.0.1"}]


@pytest.mark.parametrize(
    ("heading", "field"),
    [
        *((heading, "address") for heading in ("IP (mgmt)", "IP (VLAN 20)", "Admin IP", "eth0 IP")),
        *((heading, "bmc") for heading in ("iBMC IP", "XCC", "IP (iLO)", "OOB IP")),
        *((heading, None) for heading in ("IP (IB)", "IP (storage)", "RoCE IP", "Gateway")),
    ],
)
def test_a_heading_says_which_network_an_address_is_on(read, heading, field):
    assert read(f"name,{heading}\nn1,10.0.0.1\n") == [
        {"name": "n1"} | ({field: "10.0.0.1"} if field else {})
    ]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("name,ip,Fast,Owner\nn1,10.0.0.1,10.2.0.1,Ann\n", "addresses that are not read: Fast\n"),
        ("name,ip,\nn1,10.0.0.1,ib0 10.2.0.1\n", "addresses that are not read: no. 3\n"),
        ("name,ip\nn1,10.0.0.1\n#n2,10.0.0.2\n# end\nTBD,\n", "not read as hosts: 3, 5\n"),
        (as_xlsx(ROWS, [["name"], ["n9"]], [["Read me"]]), "are not read: Sheet2\n"),
    ],
    ids=["column", "unheaded column", "lines", "sheet"],
)
def test_what_is_passed_over_is_named(rackwright, tmp_path, content, said):
    (tmp_path / "h").write_bytes(content.encode() if isinstance(content, str) else content)
    assert said in rackwright("hosts", "h").err
    assert said in rackwright("init", "--hosts=h").err
    assert said.strip() in " ".join(rackwright("check", "fleet.yaml").out.split())


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("hosts h.csv --sheet=a", "has no 'sheet'"),
        ("hosts h.xlsx --encoding=gbk", "'encoding' does not apply"),
        ("hosts h.csv --column=address", "address takes one heading"),
        ("hosts h.csv --column=address=a --column=address=b", "address takes one heading"),
        ("hosts h.csv --column=address=bmc --column=bmc=BMC", "for both address and bmc"),
        ("hosts h.csv --column=name=Id", "no column is headed 'Id'"),
        ("init --server=cpu-80", "--server: has no effect without --hosts"),
        ("discover --hosts=n1 --sheet=a", "--sheet: has no effect without --from"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(rackwright, tmp_path, words, said):
    (tmp_path / "h.csv").write_text(as_csv(ROWS))
    (tmp_path / "h.xlsx").write_bytes(as_xlsx(ROWS))
    assert said in rackwright(*words.split(), expect=2).err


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


def test_a_node_is_not_renumbered_for_want_of_a_heading(planned_with):
    text = "name,ip,Lights-out\nn1,10.0.0.7,10.1.0.7\n"
    with pytest.raises(
        BadInputError, match=r"csv:2: 'Lights-out' is not read, but its 10\.1\.0\.7"
    ):
        planned_with(text)

    def bmc(heading):
        hosts = {"file": "hosts.csv", "columns": {"bmc": heading}}
        return planned_with(text, p={"hosts": hosts}).nodes[0].bmc

    assert bmc("Lights-out") == "10.1.0.7/24" != bmc("none")


@pytest.mark.parametrize(
    "text",
    [
        "name,role,ip,gateway\nn1,p,,10.0.0.2\nlogin,site,10.0.0.3,\n#old,p,10.0.0.4,\n",
        "[p]\nn1\n[site]\nlogin ip=10.0.0.3\n[all:vars]\nntp=['10.0.0.2', '10.0.0.4']\n",
    ],
    ids=["table", "inventory"],
)
def test_no_node_gets_an_address_that_the_list_gives_to_something_else(planned_with, text):
    (node,) = planned_with(text, p={"hosts": {"file": "hosts.csv", "group": "p"}}).nodes
    assert node.ip == "10.0.0.5"


@pytest.mark.parametrize(
    ("group", "names"),
    [
        ("gpu_a", "n1"),
        ("gpu-a", "n2"),
        ("GPU A", "n1 n2"),
        ("ungrouped", "n0"),
        ("all", "n0 n1 n2"),
    ],
)
def test_a_pool_takes_the_group_that_ansible_would(planned_with, group, names):
    hosts = {"file": "hosts.csv", "group": group}
    nodes = planned_with("n0\n[gpu_a]\nn1\n[gpu-a]\nn2\n", p={"hosts": hosts}).nodes
    assert [node.name for node in nodes] == names.split()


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
