"""`up`, from blank machines."""

from xml.etree import ElementTree

from health_lab import SECRETS


def test_up_killed_twice_resumes_and_ends_clean(lab):
    statuses = {name: stage["status"] for name, stage in lab.stages.items()}
    assert statuses == {
        **dict.fromkeys(("switches", "boot", "bringup", "cabling"), "resumed"),
        **dict.fromkeys(("check", "lock", "pulumi", "backup", "screen", "verify"), "done"),
        "platform": "done",
        "warm": "skipped",
    }
    verdict = lab.stages["verify"]["figures"]
    assert (verdict["faults"], verdict["warnings"], verdict["untested"]) == ([], [], [])
    cases = {case.get("name") for case in ElementTree.parse(lab.root / "up.xml").iter("testcase")}
    parts = ("pods-kueue", "pods-central-database", "volume-central", "volume-scratch", "job-gpu")
    assert {f"test_platform[lab-platform-{part}]" for part in parts} <= cases


def test_a_second_up_changes_nothing(lab):
    stages = lab.up("--mitogen", "--skip=screen", yes=False)
    assert stages["verify"]["status"] == "done"
    assert {name: stage["changes"] for name, stage in stages.items()} == dict.fromkeys(stages, 0)


def test_no_credential_is_in_the_project(lab):
    files = [path for path in lab.root.rglob("*") if path.is_file()]
    assert any(path.name == "lab.json" for path in files), "Pulumi's state is among them"
    for path in files:
        text = path.read_text(errors="replace")
        assert not [name for name, secret in SECRETS.items() if secret in text], path
