"""Every parser of a file that people handle gives a result or a clear error, whatever it is fed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rackwright import api
from rackwright.agent.parsers.lldp import parse_lldp
from rackwright.agent.screening.nccl_log import judge
from rackwright.core import assets
from rackwright.core.errors import BadInputError
from rackwright.plan.cabling.files import read_files
from rackwright.project.lockfile import read_lock
from rackwright.render.workloads.job_file import load_job

from host_samples import INI, ROWS, YAML, as_csv, as_xlsx

SPEC = """\
version: 1
name: acme
clusters:
  a:
    pools:
      gpu: {server: cpu-80, hosts: {file: input, group: all}, nodes: [{name: n1, state: spare}]}
    fabrics: {management: {existing: {prefix: 10.0.0.0/24}}, oob: {existing: {prefix: 10.1.0.0/24}}}
"""
LLDP = '{"lldp": [{"interface": [{"name": "e0", "chassis": [{"id": [], "name": [{"value": "s"}]}], "port": [{"id": [{"type": "ifname", "value": "swp1"}]}]}]}]}'
FABRIC = 'Switch\t65 "S-0002c90300000001"\t\t# "leaf" base port 0 lid 1 lmc 0\n[1]\t"H-0002c90300000002"[1](2c90300000002) \t\t# "n1 mlx5_0" lid 2 4xNDR\nCa\t1 "H-0002c90300000002"\n[1]\t"S-0002c90300000001"[1]\n'


def through_a_spec(path):
    path.with_name("fleet.yaml").write_text(SPEC.replace(", nodes: [{name: n1, state: spare}]", ""))
    return api.plan(path.with_name("fleet.yaml"))


def beside_its_hosts(path):
    text = path.read_bytes().replace(b"file: input", b"file: hosts.csv")
    path.with_name("hosts.csv").write_text(as_csv(ROWS))
    path.with_name("fleet.yaml").write_bytes(text)
    return api.plan(path.with_name("fleet.yaml"))


def example(*parts):
    return assets.locate("inventories", *parts).read_bytes()


PARSERS = {
    "spec": (api.plan, example("lab", "fleet.yaml")),
    "spec with hosts": (beside_its_hosts, SPEC.encode()),
    "lock": (read_lock, example("lab", "fleet.lock")),
    "csv": (through_a_spec, as_csv(ROWS).encode()),
    "xlsx": (through_a_spec, as_xlsx(ROWS)),
    "ini": (through_a_spec, INI.encode()),
    "yaml inventory": (through_a_spec, YAML.encode()),
    "job": (
        load_job,
        b"kind: training\nname: j\nimage: x:1\ncommand: [a, b]\nenv: {A: b}\nmemory: 1GB\n",
    ),
    "lldp": (
        lambda path: parse_lldp(path.read_text(errors="replace"), "file", "n1"),
        LLDP.encode(),
    ),
    "ibnetdiscover": (lambda path: read_files([path]), FABRIC.encode()),
    "nccl-tests": (
        lambda path: judge(path.read_text(errors="replace"), 0, ["a"]),
        b"# busbw #wrong\n8 2 float sum -1 9 0.1 0.2 0 9 0.1 0.2 0\n",
    ),
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n \"'#&*,-./019:=[]{|}\xff"),
    b"9" * 30,
    b"null",
    b"[]",
    b"{}",
    "²".encode(),
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 9999), st.sampled_from([0, 1, 3, 12, 9999]), st.sampled_from([b"", *PIECES])
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("name", PARSERS)
def test_broken_input_gives_a_result_or_a_located_error(tmp_path, name):
    parse, whole = PARSERS[name]
    path = tmp_path / "input"
    path.write_bytes(whole)
    assert parse(path)

    @settings(max_examples=150)
    @given(EDITS)
    def feed(edits):
        data = whole
        for place, length, piece in edits:
            at = place * 7919 % (len(data) + 1)
            data = data[:at] + piece + data[at + length :]
        path.write_bytes(data)
        try:
            parse(path)
        except BadInputError as error:
            assert error.problems
            assert all(problem.file and problem.message for problem in error.problems)

    feed()
