"""Cable sheets, scheduler topology and OpenSM's files."""

import csv
import io

import openpyxl

from rackwright.plan.lock.runs import unpack_names
from rackwright.render import opensm, sheets, topology
from rackwright.render.inputs import Inputs

from support import INFINIBAND, gpus, planned


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_each_cable_is_pulled_once_and_is_on_the_sheet_of_both_its_racks():
    plan = planned(40)
    files = dict(sheets.cable_sheets(Inputs(plan)))
    by_rack = {rack.name: rows(files[f"cables/{rack.name}.csv"]) for rack in plan.racks}
    labels = {rack: {row["label_here"] for row in sheet} for rack, sheet in by_rack.items()}
    inside = [row for sheet in by_rack.values() for row in sheet if row["to_rack"]]
    assert sum(row["pull_from_here"] == "yes" for row in inside) == len(plan.cables)
    for rack, sheet in by_rack.items():
        for row in sheet:
            assert row["to_rack"] in ("", rack) or row["label_there"] in labels[row["to_rack"]]
    assert {row["medium"] for row in inside} == {"cat6", "dac", "multimode"}

    book = openpyxl.load_workbook(io.BytesIO(files["cables/a-r001.xlsx"]))
    header, *cells = book.active.values
    assert header == sheets.CABLE_COLUMNS
    assert [row[0] for row in cells] == [row["label_here"] for row in by_rack["a-r001"]]


def test_length_follows_the_rows():
    def metres(**floor):
        racks = {"gpu": {"row": "a", "holds": "gpu"}, "net": {"row": "b", "holds": "network"}}
        plan = planned(1, racks=racks, floor=floor)
        return plan.cable_runs[0][:2]

    # Up 47 units, two drops of 0.5 m, across the rows, and 0.8 m of slack; then the next stock size.
    assert metres(row_pitch="3m") == (7, "multimode")
    assert metres(row_pitch="60m") == (70, "single-mode")
    assert metres(row_pitch="600m") == (610, None)


def test_free_text_cannot_become_a_formula():
    nodes = [{"name": "n1", "serial": "=1+1", "description": 'a "b",\n@c'}]
    (row,) = rows(
        next(sheets.node_list(Inputs(planned({"gpu": {"server": "dgx-h100", "nodes": nodes}}))))[1]
    )
    assert (row["serial"], row["description"]) == ("'=1+1", 'a "b",\n@c')


def test_slurm_and_kubernetes_get_the_same_tree():
    plan = planned({"gpu": gpus(288), "secret": gpus(8, isolate=True)})
    files = dict(topology.files(Inputs(plan)))
    lines = files["topology/topology.conf"].splitlines()[1:]
    assert "SwitchName=group-002 Nodes=a-gpu-[033-064]" in lines
    assert "SwitchName=pod-001 Switches=group-[001-004]" in lines
    assert "SwitchName=core Switches=pod-[001-003]" in lines
    assert "SwitchName=secret-pod-003 Switches=secret-group-010" in lines
    listed = [n for line in lines if "Nodes=" in line for n in unpack_names([line.split("=")[2]])]
    assert listed == [node.name for node in plan.nodes]
    assert (
        "a-gpu-033:\n  rackwright.io/rack: " in files["topology/kubernetes-labels.yaml"]
        and files["topology/kubernetes-labels.yaml"].count("leaf-group: group-002") == 32
    )


def test_opensm_has_a_folder_for_each_subnet_and_sharp_only_when_asked():
    compute = INFINIBAND | {"planes": 2, "sharp": True}
    plan = planned({"gpu": gpus(40, "h800-8x")}, compute, fabrics={"storage": INFINIBAND})
    files = dict(opensm.files(Inputs(plan)))
    assert {path.split("/")[1] for path in files} == {"compute-a", "compute-b", "storage"}
    assert "sharp_enabled 2" in files["opensm/compute-b/opensm.conf"]
    assert "sharp" not in files["opensm/storage/opensm.conf"]
    assert "Default=0x7fff,ipoib" in files["opensm/storage/partitions.conf"]
