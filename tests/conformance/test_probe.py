import subprocess

import pytest

from rackwright.conformance import probe
from rackwright.conformance.facts import Facts, Needs, UnreadableError, probe_command
from rackwright.conformance.parsers.nvidia_smi import parse_report

from support import reference


def test_one_command_gathers_output_files_and_links(tmp_path):
    (tmp_path / "file").write_text("100% 'quoted'\n")
    (tmp_path / "link").symlink_to("file")
    needs = [
        Needs({"echo": ["echo", "$(id) %s"], "absent": ["no-such-program"]}),
        Needs(files=[f"{tmp_path}/f*", f"{tmp_path}/gone"], links=[f"{tmp_path}/l*"]),
    ]
    printed = subprocess.check_output(
        f"echo Welcome; {probe_command(needs)}", shell=True, text=True
    )
    facts = Facts.from_output(printed)
    assert facts.output("echo") == "$(id) %s\n"
    assert (facts.file(f"{tmp_path}/file"), facts.file(f"{tmp_path}/gone")) == (
        "100% 'quoted'\n",
        None,
    )
    assert facts.targets(f"{tmp_path}/l*") == [str((tmp_path / "file").resolve())]
    with pytest.raises(UnreadableError, match="No such file"):
        facts.output("absent")


def test_a_hung_command_is_a_fact_and_does_not_hang_the_probe():
    results = probe.run_all({"hung": ["sleep", "600"]}, timeout=0.2)
    assert results["hung"] == {"status": None, "out": "", "err": "no answer in 0.2 s"}


@pytest.mark.parametrize(
    ("file", "driver", "count", "name", "mib"),
    [
        ("a100-sxm4-mig-535", "535.54.03", 1, "NVIDIA A100-SXM4-80GB", 81920),
        ("t4-515", "515.105.01", 1, "Tesla T4", 15360),
        ("rtx3060-570", "570.124.04", 1, "NVIDIA GeForce RTX 3060", 12288),
        ("rtx4000-ada-595", "595.84", 1, "NVIDIA RTX 4000 SFF Ada Generation", 20475),
        ("p400-418", "418.43", 1, "Quadro P400", 1998),
        ("2x-rtx2080ti-410", "410.73", 2, "GeForce RTX 2080 Ti", 10989),
        ("gtx1070-384", "384.66", 2, "GeForce GTX 1070", 8112),
    ],
)
def test_captured_nvidia_smi_reports(file, driver, count, name, mib):
    report = parse_report(reference(f"nvidia-smi-xml/{file}.xml").read_text())
    assert (report.driver, len(report.gpus)) == (driver, count)
    assert (report.gpus[0].name, report.gpus[0].memory_mib) == (name, mib)
