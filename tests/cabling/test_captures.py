"""Real output of ibnetdiscover and lldpctl. The figures were counted from the files with grep."""

import json

import pytest

from rackwright.plan.cabling.files import read_files

from support import reference


def summary(rackwright, path):
    return json.loads(rackwright("cabling", "--from", reference(path), "--json").out)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (
            "ndr-40-switches",
            {"switches": 40, "leaves": 31, "host_ports": 542, "unnamed_host_ports": 72},
        ),
        (
            "small-mixed-speed",
            {"switches": 2, "hosts": 5, "host_ports": 12, "switch_links": 3, "self_links": 2},
        ),
        (
            "edr-with-error-line",
            {"switches": 2, "hosts": 5, "host_ports": 6, "links": 10, "self_links": 3}
            | {"speeds": {"100G": 4, "56G": 3, "40G": 2, "10G": 1}},
        ),
        ("ports-mode", {"switches": 3, "hosts": 3, "links": 4, "speeds": {"100G": 4}}),
    ],
)
def test_ibnetdiscover(rackwright, file, expected):
    found = summary(rackwright, f"ibnetdiscover/{file}.txt")
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("file", ["ndr-40-switches", "small-mixed-speed", "edr-with-error-line"])
def test_every_port_line_of_a_topology_is_one_end_of_a_link(rackwright, file):
    text = reference(f"ibnetdiscover/{file}.txt").read_text()
    ends = sum(line.startswith("[") for line in text.splitlines())
    phantoms = text.count("Aggregation Node")  # named twice each, as there are two ends
    assert 2 * summary(rackwright, f"ibnetdiscover/{file}.txt")["links"] == ends - phantoms


def test_names_guids_and_errors_are_read():
    (found,) = read_files([reference("ibnetdiscover/edr-with-error-line.txt")])
    link = next(link for link in found.links if link.b.device == "r-ufm111")
    assert (link.a.port, link.b.port, link.b.guid) == ("35", "HCA-1", 0x2C903003421B2)
    assert "switch-de779e" in {link.a.device for link in found.links}
    assert "Connection timed out" in found.notes[0]


@pytest.mark.parametrize(
    ("file", "links"),
    [
        ("bjg45.json", [("ens11f0", "bj08-m1-a10-40-swl017", "25GE1/0/39", None)]),
        (
            "clnet36.json",
            [
                ("ens14f0np0", "CL-A052A", "Twenty-FiveGigE1/0/16", 25),
                ("eth0", "CL-RLF233", "FourHundredGigE1/0/98", None),
            ],
        ),
        (
            # The second neighbour's name is filed under the first interface, so it has only a MAC.
            "cumulus-keyvalue.txt",
            [
                ("eno1", "toto-chassis.dc42", "swp46", 10),
                ("eno2d1", "e4:f0:04:b6:4e:32", "swp46", 10),
            ],
        ),
    ],
)
def test_lldpctl(file, links):
    (found,) = read_files([reference(f"lldpctl/{file}")])
    assert [(k.a.port, k.b.device, k.b.port, k.gbps) for k in found.links] == links
    assert all(link.b.is_switch for link in found.links)
