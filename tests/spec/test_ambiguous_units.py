"""A quantity that could mean two things is refused, with both meanings."""

import pytest

from rackwright.core.errors import SpecError
from rackwright.document import units

from support import cluster, fleet, refusal


@pytest.mark.parametrize(
    ("parse", "spellings", "said"),
    [
        (units.duration, "6M", "minutes or months"),
        (units.retention, "6M 6m", "minutes or months"),
        (units.size, "512Gb 10Tb 1Gib", "bits or bytes"),
        (units.speed, "10GB 400GBPS 400GB/S", "bits or bytes"),
        (units.throughput, "40gb/s 40GB/S 40GBPS", "bits or bytes"),
        (units.power, "5mW 5mw", "milliwatts or megawatts"),
        (units.speed, "2.5G 600M", "rounded"),
        (units.amount, "1.500", "rounded"),
    ],
)
def test_refused(parse, spellings, said):
    for text in spellings.split():
        with pytest.raises(SpecError, match=said):
            parse(text)


@pytest.mark.parametrize(
    ("parse", "spellings", "value"),
    [
        (units.duration, "6m 6min 6MIN 360S", 360),
        (units.retention, "180d 180D 4320h", 180 * 86400),
        (units.speed, "400GBE 400gb/s 400Gb 400GBIT/S", 400),
        (units.throughput, "1GB/s 1gB/s 1GBps 1000000kB/s 8gbps 8Gb/s 8gbit/s", 10**9),
        (units.amount, "1.5k 1.5K 1500", 1500),
    ],
)
def test_read(parse, spellings, value):
    assert {parse(text) for text in spellings.split()} == {value}


def test_every_time_for_which_data_is_kept(rackwright):
    store = {"type": "juicefs", "retention": "6m", "trash": "6m", "backups": {"keep": "6m"}}
    own = cluster(1, storage={"s": store}, platform={"monitoring": {"retention": "6m"}})
    assert refusal(fleet(own)).count("could be minutes or months") == 4
    assert "or months" in rackwright("size", "--daily=1TB", "--retention=6m", expect=2).err


def test_a_count_with_a_dot_for_thousands():
    assert "count: '1.000' could be 1 or 1000" in refusal(
        fleet(cluster(7)).replace(" 7\n", " 1.000\n")
    )


def test_a_share_without_its_sign(rackwright, spec):
    def check(share, expect):
        own = cluster(1, checks={"thresholds": {"rack-power": share}})
        return rackwright("check", spec(fleet(own)), expect=expect).err

    assert "'80' could be 80% or 8000%" in check("80", 2)
    assert check("0.8", 0) == check("80%", 0) == ""
