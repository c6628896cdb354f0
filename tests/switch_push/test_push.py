"""`rackwright switches --push` on simulated Cumulus Linux, SONiC and EOS."""

import copy
from pathlib import Path

import pytest
from simulated_switches.base import ROUTE

from rackwright.core.errors import StepFailedError
from rackwright.core.files import exclusive
from rackwright.operations.switch_push import rollout
from rackwright.operations.switch_push.trial import Trial

LEAF, SPINE = "a-compute-leaf-001", "a-compute-spine-001"
ONE, TWO = f"--limit={LEAF}", f"--limit={LEAF},{SPINE}"


@pytest.fixture(params=["cumulus", "sonic", "eos"])
def new(request, fabric_of):
    return fabric_of(request.param)


@pytest.fixture
def live(new):
    """A leaf and a spine that follow the plan, but for a route that someone has added."""
    new.push(TWO)
    new[LEAF].add_route()
    new[SPINE].add_route()
    return new


def configurations(fabric):
    return copy.deepcopy({name: (s.running, s.saved) for name, s in fabric.items()})


def test_a_new_switch_is_configured_and_saved_and_keeps_the_sites_login(new):
    before = copy.deepcopy(new[LEAF].running)
    assert list(new.push(ONE, "--dry-run", expect=1)["drift"]) == [LEAF]
    assert new[LEAF].running == before

    assert new.push(ONE)["pushed"] == [LEAF]
    new[LEAF].wait(30)
    assert LEAF in str(new[LEAF].running)
    assert new[LEAF].saved == new[LEAF].running
    assert "site" in str(new[LEAF].running)
    assert new.run(ONE)["drift"] == {}


@pytest.mark.parametrize(
    ("carried", "reason"),
    [("management", "could not be reached"), ("bgp", "BGP with"), ("link", "is down")],
)
def test_a_harmful_change_rolls_back_and_reaches_no_second_switch(live, carried, reason):
    live[LEAF].route_carries = carried
    before = configurations(live)
    result = live.push(TWO, expect=1)
    assert (result["pushed"], list(result["failed"])) == ([], [LEAF])
    assert result["failed"][LEAF].startswith("rolled back: ")
    assert reason in result["failed"][LEAF]
    assert "1 other switch was left alone" in live.said.err
    assert configurations(live) == before


@pytest.fixture
def slow_to_notice(live, monkeypatch):
    """The leaf's sessions have a long hold time, and its clock keeps up with the push's."""
    leaf, sleep = live[LEAF], rollout.Clock.sleep
    leaf.hold_time = 60
    if "vrf" in leaf.running:
        leaf.running["vrf"]["default"]["router"]["bgp"]["timers"] = {"hold": 60}
    monkeypatch.setattr(rollout.Clock, "sleep", lambda own, s: (sleep(own, s), leaf.wait(s)))
    return live


def test_a_session_that_dies_silently_is_watched_until_its_hold_time_is_over(slow_to_notice):
    fabric = slow_to_notice
    fabric[LEAF].route_carries = "keepalives"
    result = fabric.push(TWO, "--rollback-after=83", expect=1)
    assert result["failed"][LEAF].startswith("rolled back: BGP with")
    assert ROUTE in str(fabric[LEAF].running)
    fabric[LEAF].route_carries = None
    assert fabric.push(ONE, "--rollback-after=83")["pushed"] == [LEAF]


def test_a_timer_that_ends_before_the_hold_time_changes_nothing(slow_to_notice):
    before = configurations(slow_to_notice)
    reason = slow_to_notice.push(TWO, "--rollback-after=82", expect=1)["failed"][LEAF]
    assert reason.startswith("was not changed: its BGP sessions take 60 s")
    assert "--rollback-after=83" in reason
    assert configurations(slow_to_notice) == before


def test_a_connection_that_stalls_until_the_rollback_is_reported_as_lost(live):
    leaf, answer = live[LEAF], live[LEAF].answer

    def stalling(command, stdin):
        output = answer(command, stdin)
        leaf.catch_up()
        if ROUTE not in str(leaf.running):
            leaf.wait(15)
        return output

    leaf.answer = stalling
    reason = live.push(TWO, expect=1)["failed"][LEAF]
    assert reason == "rolled back: it could not be reached while the change was live"


def test_an_outage_can_be_allowed_but_not_the_loss_of_management(live):
    live[LEAF].route_carries, live[SPINE].route_carries = "bgp", "management"
    result = live.push(TWO, "--allow-outage", expect=1)
    assert (result["pushed"], list(result["failed"])) == ([LEAF], [SPINE])
    assert ROUTE in str(live[SPINE].running)


@pytest.fixture
def interrupted(live, monkeypatch, rackwright):
    """The push is stopped once the leaf has applied its change."""

    def die(_):
        raise KeyboardInterrupt

    live.before = configurations(live)
    with monkeypatch.context() as patch:
        patch.setattr(Trial, "_holds", die)
        rackwright(
            "switches", "fleet.yaml", TWO, "--push", "--yes", "--rollback-after=15", expect=130
        )
    assert ROUTE not in str(live[LEAF].running)
    return live


def test_a_change_that_nobody_confirms_is_reported_and_rolls_back(interrupted):
    Path(f".rackwright/switches.started/{LEAF}").write_text("another change")
    assert "unconfirmed change" in interrupted.push(TWO, expect=1)["unreadable"][LEAF]
    interrupted[LEAF].wait(15)
    assert configurations(interrupted) == interrupted.before


def test_an_interrupted_push_can_be_repeated_at_once(interrupted):
    assert list(interrupted.push(TWO, "--dry-run", expect=1)["unreadable"]) == [LEAF]
    assert interrupted.push(TWO)["pushed"] == [LEAF, SPINE]
    assert ROUTE not in str(configurations(interrupted))


def test_a_confirmation_that_comes_too_late_is_not_taken_for_success(live, monkeypatch):
    monkeypatch.setattr(Trial, "_holds", lambda _: live[LEAF].wait(15) or True)
    before = configurations(live)
    assert "still differs" in live.push(TWO, expect=1)["failed"][LEAF]
    assert configurations(live) == before


def test_going_back_gives_each_switch_what_it_ran_at_that_time(live):
    before = configurations(live)
    first = live.push(ONE)["kept"]
    assert f"--limit={LEAF} --restore {first} --push" in live.said.err
    second = live.push(TWO)["kept"]
    assert ROUTE not in str(configurations(live))
    history = live.run(TWO, "--history")["history"]
    assert (history[first], history[second]) == ([LEAF], [SPINE])

    shown = live.run(TWO, "--restore", first, expect=1)["drift"]
    assert ROUTE in shown[LEAF]
    assert ROUTE not in str(configurations(live))
    assert live.push(TWO, "--restore", first)["pushed"] == [LEAF, SPINE]
    assert configurations(live) == before


def test_no_secret_of_the_sites_leaves_the_switch(new):
    new[LEAF].refuses = LEAF if "TACPLUS" in new[LEAF].running else None
    new.push(ONE, expect=1 if new[LEAF].refuses else 0)
    files = [path.read_text() for path in Path().rglob("*") if path.is_file()]
    for text in (new.said.out, new.said.err, *files, *new[LEAF].commands):
        assert "site-secret" not in text
        assert "$6$site" not in text
    if root := getattr(new[LEAF], "root", None):
        (kept,) = root.rglob("kept/2*")
        assert "site" in kept.read_text()
        assert kept.stat().st_mode & 0o077 == 0


def test_a_configuration_that_the_switch_refuses_leaves_it_as_it_was(new):
    before = copy.deepcopy(new[LEAF].running)
    new[LEAF].refuses = LEAF
    result = new.push(ONE, expect=1)
    reason = (result["failed"] | result["unreadable"])[LEAF]
    assert "Invalid" in reason
    assert new[LEAF].running == new[LEAF].saved == before


def test_a_whole_fabric_is_pushed_in_waves(fabric_of):
    fabric = fabric_of("eos")
    assert fabric.push()["pushed"] == sorted(fabric)
    assert f"wave 1 of 3: {LEAF}\n{LEAF}: configured\nwave 2" in fabric.said.err


def test_nothing_is_pushed_while_a_switch_cannot_be_read(fabric_of):
    fabric = fabric_of("eos")
    fabric[SPINE].route_carries = "management"
    result = fabric.push(expect=1)
    assert (result["pushed"], list(result["unreadable"])) == ([], [SPINE])
    assert not fabric[LEAF].flash


def test_a_switch_that_never_comes_back_is_named(fabric_of):
    fabric = fabric_of("eos")
    fabric[LEAF].add_route()
    fabric[LEAF].route_carries, fabric[LEAF].catch_up = "management", lambda: None
    assert "has not come back" in fabric.push(expect=1)["failed"][LEAF]


def test_a_lost_answer_to_the_confirmation_does_no_harm(fabric_of):
    fabric = fabric_of("eos", version="4.33.1F")
    answer = fabric[LEAF].answer

    def lossy(command, stdin):
        output = answer(command, stdin)
        if stdin.endswith(" commit\n"):
            raise StepFailedError("Connection reset by peer")
        return output

    fabric[LEAF].answer = lossy
    assert fabric.push(ONE)["pushed"] == [LEAF]
    assert fabric[LEAF].saved == fabric[LEAF].running


def test_two_pushes_do_not_run_at_once(fabric_of, rackwright):
    fabric = fabric_of("eos")
    fabric.push(ONE)
    with exclusive(Path(".rackwright/switches.lock")):
        said = rackwright("switches", "fleet.yaml", "--push", "--yes", expect=1)
    assert "Another push" in said.err
    assert not fabric[SPINE].flash


@pytest.mark.parametrize(
    "options",
    [["--restore=20200101T000000Z"], ["--restore="], ["--history"], ["--rollback-after=0"]],
)
def test_bad_options_change_nothing(fabric_of, rackwright, options):
    fabric = fabric_of("eos")
    said = rackwright("switches", "fleet.yaml", "--push", "--yes", *options, expect=2)
    assert options[0].partition("=")[0] in said.err
    assert not fabric[LEAF].flash
