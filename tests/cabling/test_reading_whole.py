"""Each form of discovery is read whole or refused, however it reached the file."""

import json
import re

import pytest

from rackwright.core.errors import BadInputError
from rackwright.plan.cabling.files import read_files

from support import reference

GUIDS = {"leaf": 0xA1, "spine": 0xB1, "n1 mlx5_0": 0xC1, "n2 mlx5_0": 0xC2}
CABLES = [
    (("leaf", 1), ("n1 mlx5_0", 1)),
    (("leaf", 2), ("n2 mlx5_0", 1)),
    (("leaf", 21), ("spine", 1)),
    (("leaf", 22), ("spine", 2)),
]
RULE = "-" * 79 + "\n"


def sweep(header, line):
    """As the tools do, it lists each device and then each link from that device's end."""
    ends = [*CABLES, *((far, near) for near, far in CABLES)]
    return "".join(
        header(name) + "".join(line(*near, *far) for near, far in ends if near[0] == name)
        for name in GUIDS
    )


def kind(name, switch, adapter):
    return adapter if " " in name else switch


def key(name):
    return f'"{kind(name, "S", "H")}-{GUIDS[name]:016x}"'


def ports_end(name, port):
    return f"{kind(name, 'SW', 'CA')} {GUIDS[name]:5} {port:2} 0x{GUIDS[name]:016x}"


def link_info(a, port, b, far_port, far_guid=""):
    return (
        f"{GUIDS[a]:6} {port:4}[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>  "
        f'{far_guid}{GUIDS[b]:6} {far_port:4}[  ] "{b}" ( )\n'
    )


SWEEPS = {
    "topology": sweep(
        lambda n: f'\nvendid=0x2c9\n{kind(n, "Switch", "Ca")}\t41 {key(n)}\t\t# "{n}"\n',
        lambda a, p, b, q: f'[{p}]\t{key(b)}[{q}]\t\t# "{b}" lid {GUIDS[b]} 4xHDR\n',
    ),
    "ports": sweep(
        lambda _: "",
        lambda a, p, b, q: f"{ports_end(a, p)} 4x HDR - {ports_end(b, q)} ( '{a}' - '{b}' )\n",
    ),
    "iblinkinfo": sweep(
        lambda n: kind(n, f"Switch: 0x{GUIDS[n]:016x} {n}:\n", f"CA: {n}:\n"),
        lambda a, *rest: f"      {kind(a, '', f'0x{GUIDS[a]:016x} ')}{link_info(a, *rest)}",
    ),
    "iblinkinfo -l": sweep(
        lambda _: "",
        lambda a, p, b, q: (
            f'0x{GUIDS[a]:016x} "{a:>30}" ' + link_info(a, p, b, q, f"0x{GUIDS[b]:016x} ")
        ),
    ),
}
HEARD = {"eth0": "swp11", "eth1": "swp12"}
NEIGHBOURS = {
    "plain": f"{RULE}LLDP neighbors:\n{RULE}"
    + "".join(
        f"Interface:    {near}, via: LLDP, RID: 1, Time: 0 day, 00:10:00\n  Chassis:     \n"
        f"    SysName:      leaf\n  Port:        \n    PortID:       ifname {far}\n{RULE}"
        for near, far in HEARD.items()
    ),
    "keyvalue": "".join(
        f"lldp.{near}.via=LLDP\nlldp.{near}.chassis.name=leaf\nlldp.{near}.port.ifname={far}\n"
        for near, far in HEARD.items()
    ),
    "eos": json.dumps(
        {
            "lldpNeighbors": [
                {"port": near, "neighborDevice": "leaf", "neighborPort": far}
                for near, far in HEARD.items()
            ]
        },
        indent=2,
    ),
}
FORMS = SWEEPS | NEIGHBOURS


def prefixed(prefix):
    return lambda text: re.sub(r"(?m)^(?=.|\n)", prefix, text)


CHANGES = {
    "no tabs": lambda text: text.replace("\t", ""),
    "spaces for tabs": str.expandtabs,
    "single spaces": lambda text: re.sub(r"[ \t]+", " ", text),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "indented": prefixed("    "),
    "two terminals": lambda text: text.replace("\n", "\r\r\n"),
    "colour": lambda text: prefixed("\x1b[32m")(text).replace("\n", "\x1b[0m\n"),
    "prompts": lambda text: f"root@n1:~# the command\n{text}\nroot@n1:~# ",
    "pdsh": prefixed("n1: "),
    "srun --label": prefixed(" 0: "),
    "mpirun --tag-output": prefixed("[1,0]<stdout>:"),
    "kubectl logs": prefixed("[pod/sweep/main] 2026-01-06T03:04:05.123456789Z "),
}


@pytest.fixture
def read(tmp_path):
    def links(text, **options):
        (tmp_path / "n1.txt").write_bytes(text.encode())
        found = read_files([tmp_path / "n1.txt"], **options)
        return {(k.a[:2], k.b[:2], k.gbps) for discovery in found for k in discovery.links}

    return links


@pytest.mark.parametrize("form", FORMS)
def test_what_a_terminal_or_launcher_does_changes_nothing(read, form):
    whole = read(FORMS[form])
    assert len(whole) == len(CABLES if form in SWEEPS else HEARD)
    assert {name: read(change(FORMS[form])) for name, change in CHANGES.items()} == dict.fromkeys(
        CHANGES, whole
    )


def test_a_real_sweep_reads_the_same_after_each_change(read):
    text = reference("ibnetdiscover/small-mixed-speed.txt").read_text()
    assert all(read(change(text)) == read(text) for change in CHANGES.values())


def outcome(read, text):
    try:
        return read(text)
    except BadInputError:
        return None


@pytest.mark.parametrize("form", SWEEPS)
def test_a_sweep_that_is_cut_wrapped_or_short_of_a_line_is_whole_or_refused(read, form):
    text = SWEEPS[form]
    lines = text.splitlines(keepends=True)
    damaged = [text[:end] for end in range(0, len(text), 23)]
    damaged += [text[start:] for start in range(0, len(text), 23)]
    damaged += ["".join(lines[:n] + lines[n + 1 :]) for n in range(len(lines))]
    damaged += [re.sub(rf"(.{{{width}}})(?=.)", "\\1\n", text) for width in (40, 50, 60, 80)]
    whole = read(text)
    assert [own for own in damaged if outcome(read, own) not in (None, whole)] == []


def test_a_damaged_line_is_named(read):
    with pytest.raises(BadInputError, match=r"n1.txt:4: this line is damaged: \[1\]"):
        read(SWEEPS["topology"].replace(" 4xHDR", "\n4xHDR", 1))


def test_a_part_of_a_sweep_is_summarised_as_a_part(rackwright, tmp_path):
    (tmp_path / "file").write_text("".join(SWEEPS["ports"].splitlines(keepends=True)[:3]))
    assert "only a part of a sweep" in rackwright("cabling", "--from", "file").out


def test_adapters_that_have_no_lid_yet_are_told_apart(read):
    text = SWEEPS["iblinkinfo"]
    assert read(re.sub(r"   19[34] ", " 65535 ", text)) == read(text)


@pytest.mark.parametrize("form", NEIGHBOURS)
def test_neighbours_that_are_cut_inside_an_entry_are_refused(read, form):
    text = NEIGHBOURS[form]
    for end in (text.rindex("leaf") + 2, text.rindex("leaf") + 5, text.index("swp12") + 4):
        assert outcome(read, text[:end]) is None


@pytest.mark.parametrize("form", NEIGHBOURS)
def test_one_file_from_pdsh_holds_several_devices(read, form):
    first, second = (prefixed(f"{n}: ")(NEIGHBOURS[form] + "\n").splitlines() for n in ("x", "y"))
    mixed = "".join(f"{one}\n{other}\n" for one, other in zip(first, second, strict=True))
    assert {near for near, *_ in read(mixed)} == {(n, port) for n in "xy" for port in HEARD}
    with pytest.raises(BadInputError, match=r"\(z\): is not complete output"):
        read(f"{mixed}z: lldpctl: command not found\n")
    with pytest.raises(BadInputError, match="leave out --device"):
        read(mixed, device="x")


@pytest.mark.parametrize("form", ["plain", "eos"])
def test_several_devices_without_their_names_are_refused(read, form):
    with pytest.raises(BadInputError, match="does not say whose"):
        read(f"{NEIGHBOURS[form]}\n{NEIGHBOURS[form]}")
