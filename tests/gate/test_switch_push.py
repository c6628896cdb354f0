"""A push that would strand a switch, on the running cluster."""

from lab_switches import snapshot, spec_that_cuts_management

SPINE = "lab-compute-spine-001"


def test_a_push_that_cuts_management_rolls_back_unaided(lab):
    with spec_that_cuts_management(lab, [SPINE]):
        before = snapshot(lab, SPINE)
        result = lab.json("switches", "--push", "--yes", "--rollback-after=15", expect=1)
        assert result["failed"][SPINE].startswith("rolled back: it could not be reached")
        assert snapshot(lab, SPINE) == before
    lab.require_healthy()
