"""The purchase order, and the labels."""

import csv
import html
import io
import re
from math import ceil

import pytest

from rackwright.plan.racks.materials import cost, materials
from rackwright.render import cable_labels, sheets
from rackwright.render.inputs import Inputs

from support import cluster, fleet, plan_of, planned, refusal

FIBRE, MODULE = "multimode-mpo12-apc", "osfp-flat-top-2x400g-sr4"


def order(catalog=None, **sections):
    plan = plan_of(fleet(cluster(25, **sections), catalog=catalog)).clusters["a"]
    ((_, text),) = sheets.bill_of_materials(Inputs(plan))
    return plan, list(csv.DictReader(io.StringIO(text)))


def having(rows, **cells):
    return [row for row in rows if cells.items() <= row.items()]


def test_part_numbers_and_cords():
    plan, rows = order()
    (module,) = having(rows, id=MODULE)
    assert [module[key] for key in ("quantity", "maker", "part_number")] == [
        *("100", "NVIDIA", "MMA4Z00-NS-FLT")
    ]
    fibres = having(rows, id=FIBRE)
    assert fibres
    assert all(row["part_number"] == f"MFP7E10-N{int(row['length_m']):03}" for row in fibres)
    assert {row["part_number"] for row in having(rows, id="cat6")} == {""}
    cords = {row["id"]: int(row["quantity"]) for row in having(rows, kind="power-cord")}
    assert cords == {"c20-c19": 6 * 25, "c14-c13": 2 * len(plan.switches)}
    assert not having(rows, kind="cable")


def test_spares_are_added_to_parts_and_not_to_machines():
    (_, plain), (_, rows) = order(), order(materials={"spares": "7%"})
    for before, row in zip(plain, rows, strict=True):
        needed, is_machine = int(before["quantity"]), row["kind"] in ("server", "switch", "rack")
        spares = 0 if is_machine else ceil(needed * 7 / 100)
        assert (int(row["quantity"]), int(row["spares"])) == (needed + spares, spares)
    assert having(rows, id=MODULE, spares="7")


@pytest.mark.parametrize("spares", ["1", "0.05", "150%", "-3%", "some"])
def test_spares_are_a_percentage(spares):
    assert "materials.spares" in refusal(fleet(cluster(1, materials={"spares": spares})))


def test_prices_by_part_and_by_length():
    parts = {MODULE: {"price": 900}, FIBRE: {"price": 50, "prices": {"5m": 30}}}
    plan, rows = order({"parts": parts}, materials={"spares": "2%"})
    assert having(rows, id=MODULE, cost="91800.0", part_number="MMA4Z00-NS-FLT")
    prices = {row["length_m"]: row["price"] for row in having(rows, id=FIBRE)}
    assert (prices.pop("5"), set(prices.values())) == ("30.0", {"50.0"})
    costs = [float(row["cost"]) for row in rows if row["cost"]]
    assert cost(materials(plan)) == (sum(costs), len(rows) - len(costs))


def test_a_mediums_price_is_for_a_link_with_its_parts():
    plan, rows = order({"media": {"multimode": {"price": 10}}, "parts": {MODULE: {"price": 900}}})
    links = sum(run.medium == "multimode" for run in plan.cable_runs)
    assert cost(materials(plan)).total == 10 * links
    assert having(rows, id=MODULE, quantity="100", price="")


def test_each_end_of_each_link_has_one_label():
    plan = planned(12)
    pages = dict(cable_labels.files(Inputs(plan)))
    heads = [html.unescape(h) for page in pages.values() for h in re.findall("<b>(.*?)</b>", page)]
    border = sum(len(network.border_links) for network in plan.networks.values())
    own = [head for head in heads if not head.startswith("site-border")]
    assert len(own) == len(set(own)) == 2 * len(plan.cables) + border
    assert not any("mlx5" in page for page in pages.values())
    page = pages[f"labels/{plan.nodes[6].rack}.html"]
    assert re.search(r"<b>a-gpu-007 OSFP3P1</b>.*to a-compute-leaf-003 IB1/4/1, ", page)
