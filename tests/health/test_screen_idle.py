"""Screening over SSH leaves out a node on whose accelerators something runs."""

import subprocess
from dataclasses import replace

import pytest

from rackwright.agent.vendor import node_vendors
from rackwright.operations.screening import process_listing


def listed(vendor):
    done = subprocess.run(["sh", "-ec", process_listing(vendor)], capture_output=True, check=True)
    return done.stdout.split()


@pytest.mark.parametrize(
    ("command", "processes"),
    [("echo 41; echo 42", 2), ("echo No devices were found", 0), ("no-such-program", 0)],
)
def test_a_vendors_command_lists_processes(command, processes):
    assert len(listed(replace(node_vendors()["nvidia"], process_command=command))) == processes


def test_a_vendors_folder_lists_processes(tmp_path):
    amd = replace(node_vendors()["amd"], process_paths=f"{tmp_path}/*")
    assert listed(amd) == []
    (tmp_path / "41").mkdir()
    assert len(listed(amd)) == 1
