import os
import subprocess
import sys

import pytest

from rackwright.agent import probe
from rackwright.agent.facts import Facts, Needs, UnreadableError, probe_command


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


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc/sys")
def test_the_kernels_settings_are_read():
    path = "/proc/sys/kernel/osrelease"
    assert probe.read_all([path]) == ({path: f"{os.uname().release}\n"}, {})
