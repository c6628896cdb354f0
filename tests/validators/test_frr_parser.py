"""Every FRR file, judged by FRR's own parser."""

import subprocess

from random_designs import example_switches, random_switches

from rackwright.lab.images.roots import machine_root
from rackwright.render.nos.frr.config import config, ports

INSIDE = """
for file in /mnt/*.conf; do vtysh --dryrun -f "$file" >"$file.said" 2>&1 || echo "$file"; done
for file in /mnt/*.sh; do sh -n "$file" >"$file.said" 2>&1 || echo "$file"; done
"""


def refused(folder, files):
    """Return what was said of each file that is refused, by its name."""
    for name, text in files.items():
        (folder / name).write_text(text)
    enter = 'mount --bind "$2" "$1/mnt" && exec chroot "$1" sh -c "$3"'
    command = ["unshare", "--mount", "--net", "sh", "-c", enter, "-"]
    out = subprocess.check_output(
        [*command, machine_root("switch", print), folder, INSIDE], text=True
    )
    names = [line.removeprefix("/mnt/") for line in out.splitlines()]
    assert len(list(folder.glob("*.said"))) == len(files)
    return {name: (folder / f"{name}.said").read_text() for name in names}


def files_of(switches):
    return {
        f"{label}{suffix}": spell(switch)
        for label, switch in switches
        for suffix, spell in ((".conf", config), (".sh", ports))
    }


def test_frr_accepts_every_switch(tmp_path):
    files = files_of([*example_switches("frr", ["lab"]), *random_switches("frr")])
    for feature in (
        "advertise-all-vni",
        "interface peer-group",
        "remote-as 65000",
        "interface vlan",
    ):
        assert any(feature in text for text in files.values()), feature
    assert refused(tmp_path, files) == {}


FAULTS = {
    "multipath-relax": "relax",
    "maximum-paths ": "maximum-paths 9",
    "bgp router-id ": "bgp router-id x",
}


def test_frr_refuses_a_planted_fault(tmp_path):
    _, switch = next(example_switches("frr", ["lab"]))
    files = {
        f"{number}.conf": config(switch).replace(right, wrong)
        for number, (right, wrong) in enumerate(FAULTS.items())
    }
    found = refused(tmp_path, files | {"right.conf": config(switch), "right.sh": ports(switch)})
    assert found.keys() == files.keys()
    assert all("Unknown command" in said for said in found.values()), found
