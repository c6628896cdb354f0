"""The controller and a silent node's BMC: recorded ones, and OpenStack's emulator."""

import hashlib
import ssl
from contextlib import ExitStack
from uuid import UUID

import pytest
from controlled_cluster import SETTINGS, ControlledCluster

from rackwright.agent.fencing.bmc import Bmc
from rackwright.agent.fencing.cluster_state import Node
from rackwright.agent.fencing.settings import BmcLogin
from rackwright.core import labels
from rackwright.operations.node_status import ClusterHealth
from rackwright.plan.nodes.kubernetes import kubernetes_state

from bmcs import PASSWORD, emulated_bmc, free_port
from certificates import self_signed
from fake_cluster import NODES
from lab_support import eventually
from recorded_bmcs import LOOPBACK, RECORDINGS, recorded, served
from support import cluster, fleet, plan_of

EMULATED = "27946b59-9e44-4fa7-8e91-f3527a1ef094"
OTHER = "8d1c0a52-6f3e-4b7a-9c11-5e2f7a9b3c44"
FORCE_OFF = {"ResetType": "ForceOff"}


def design(login, **record):
    pools = {
        "control": {"server": "cpu-80", "count": 1, "role": "control-plane"},
        "gpu": {"server": "dgx-h100", "nodes": [{"name": "n1", "bmc": LOOPBACK} | record]},
    }
    fabrics = {"oob": {"existing": {"prefix": "127.0.0.0/24"}}}
    return fleet(cluster(pools, None, access={"bmc": login}, fabrics=fabrics, health={}))


def planned_labels(**record):
    (plan,) = plan_of(design({}, **record)).clusters.values()
    return kubernetes_state(plan, next(n for n in plan.nodes if n.name == "n1")).labels


def fingerprint(certificate):
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).hexdigest()


@pytest.fixture
def controlled(monkeypatch, chat):
    """Return a cluster whose node n1 runs a job, a shard and a dev machine."""

    def make(port, certificate, uuid, password=PASSWORD, **record):
        ca = certificate and certificate.read_text()
        login = {"user": "admin", "password": password, "port": port, "ca": ca}
        receiver = {"audience": "operators", "type": "webhook", "events": ["fenced", "warning"]}
        receiver |= {"url": chat.url("webhook"), "secret": "the key"}
        world = ControlledCluster(monkeypatch, SETTINGS, {"one": receiver}, login)
        world.add_node("n1", planned_labels(**record), uuid)
        for kind in ("training", "data", "dev"):
            world.add_pod(kind, "n1", kind)
        return world

    return make


@pytest.fixture
def serve(tmp_path):
    """Return a recorded BMC, its port and certificate, and the UUID that Linux would show."""
    with ExitStack() as stack:

        def start(name="dell"):
            bmc = recorded(name)
            port, certificate = stack.enter_context(served(bmc, tmp_path / name))
            return bmc, port, certificate, bmc.resources[bmc.system]["UUID"].lower()

        yield start


def go_silent(world, seconds=30):
    world.report("n1", "Ready", "Unknown")
    world.wait(seconds)


def said(chat, topic):
    events = (event for message in chat.messages for event in message["body"]["events"])
    return "\n".join(event["text"] for event in events if event["event"] == topic)


@pytest.mark.parametrize("name", RECORDINGS)
def test_each_makers_bmc_powers_the_node_off_before_its_pods_end(serve, controlled, chat, name):
    bmc, port, certificate, uuid = serve(name)
    world, running_then = controlled(port, certificate, uuid), []
    bmc.before_request = lambda _: running_then.append(len(world.running()))
    world.wait(4)
    go_silent(world)
    assert bmc.writes == [("POST", f"{bmc.system}/Actions/ComputerSystem.Reset", FORCE_OFF)]
    assert (set(running_then), world.running()) == ({3}, [])
    assert chat.events() == [("fenced", "n1"), ("powered-off", "n1")]

    bmc.resources[bmc.system]["PowerState"] = "On"  # for its repair, which takes a while to boot
    world.restart()
    world.wait(300, 30)
    assert (len(bmc.writes), len(chat.events())) == (1, 2)


def test_the_emulator_powers_off_in_its_own_time(controlled, tmp_path):
    port = free_port()
    with emulated_bmc(tmp_path / "bmc", LOOPBACK, port) as certificate:
        world = controlled(port, None, EMULATED, bmc_fingerprint=fingerprint(certificate))
        node = Node(world.objects[f"{NODES}/n1"])
        bmc = Bmc(BmcLogin("admin", PASSWORD, port, None), node.labels, node.system_uuid)
        reset = f"/redfish/v1/Systems/{EMULATED}/Actions/ComputerSystem.Reset"
        bmc._request("POST", reset, {"ResetType": "On"})
        assert eventually(lambda: not bmc.is_off())
        go_silent(world, 12)

        def ended():
            world.wait(2)
            return not world.running()

        assert eventually(ended)
        assert bmc.is_off()


def test_an_accepted_request_is_no_proof(serve, controlled, chat):
    bmc, *place = serve()
    bmc.post = lambda *_: bmc.resources[bmc.system].update(PowerState="PoweringOff")
    world = controlled(*place)
    go_silent(world, 100)
    assert (len(bmc.writes), len(world.running())) == (2, 3)
    assert "its BMC still shows it as on" in said(chat, "waiting")
    bmc.resources[bmc.system]["PowerState"] = "Off"
    world.wait(8)
    assert world.running() == []


SWAPPED = str(UUID(bytes_le=UUID("4c4c4544-0035-3410-8050-c6c04f314733").bytes))
UNSET = "03000200-0400-0500-0006-000700080009"


@pytest.mark.parametrize(
    ("own", "shown", "serial", "refusal"),
    [
        (SWAPPED, None, None, None),
        (None, None, "f54p1g3", None),  # Dell's service tag is its SKU
        ("", None, "CNIVC0014M0388", None),
        (OTHER, None, None, "another machine's UUID"),
        (OTHER, None, "F54P1G3", "another machine's UUID"),
        (None, None, "OTHER/1", "another machine's serial number"),
        ("", None, None, "neither a UUID nor a serial number"),
        (UNSET, UNSET, None, "neither a UUID nor a serial number"),
    ],
)
def test_only_the_nodes_own_machine_is_powered_off(
    serve, controlled, chat, own, shown, serial, refusal
):
    bmc, port, certificate, uuid = serve()
    bmc.resources[bmc.system]["UUID"] = shown or uuid
    record = {"serial": serial} if serial else {}
    world = controlled(port, certificate, uuid if own is None else own, **record)
    world.wait(6)
    go_silent(world)
    assert (len(bmc.writes), len(world.running())) == ((0, 3) if refusal else (1, 0))
    for topic in ("warning", "waiting"):
        assert refusal in said(chat, topic) if refusal else not said(chat, topic)


def test_another_machine_that_is_off_proves_nothing(serve, controlled):
    bmc, port, certificate, _ = serve()
    bmc.resources[bmc.system]["PowerState"] = "Off"
    world = controlled(port, certificate, OTHER)
    go_silent(world)
    assert len(world.running()) == 3


def test_a_uuid_that_two_nodes_have_names_neither(serve, controlled):
    bmc, port, certificate, uuid = serve()
    world = controlled(port, certificate, uuid)
    world.add_node("n2", {}, uuid)
    go_silent(world)
    assert (bmc.writes, len(world.running())) == ([], 3)


@pytest.mark.parametrize("trust", ["none", "another authority", "another pin"])
def test_the_password_goes_to_no_bmc_that_is_not_trusted(serve, controlled, chat, tmp_path, trust):
    (bmc, port, certificate, uuid), asked = serve(), []
    bmc.before_request, other = asked.append, self_signed(tmp_path, LOOPBACK)
    pin = {"bmc_fingerprint": fingerprint(other)} if trust == "another pin" else {}
    ca = {"none": None, "another authority": other, "another pin": certificate}[trust]
    world = controlled(port, ca, uuid, **pin)
    go_silent(world)
    assert (asked, len(world.running())) == ([], 3)
    assert "its BMC is not trusted" in said(chat, "waiting")


@pytest.mark.parametrize("how", ["link", "redirect"])
def test_the_password_follows_nothing_to_another_server(serve, controlled, chat, how):
    (bmc, *place), (other, port, *_), asked = serve(), serve("hpe"), []
    elsewhere, other.before_request = f"https://localhost:{port}/redfish/v1/Systems", asked.append
    if how == "link":
        bmc.resources["/redfish/v1/Systems"]["Members"] = [{"@odata.id": elsewhere}]
    else:
        bmc.before_request = lambda request: request.answer(308, {}, [("Location", elsewhere)])
    go_silent(controlled(*place))
    assert asked == []
    assert ("another server" if how == "link" else "HTTP 308") in said(chat, "waiting")


def test_a_refused_login_is_tried_seldom_and_the_password_is_never_shown(
    serve, controlled, chat, capsys
):
    _, *place = serve()
    world = controlled(*place, password="wrong horse")
    go_silent(world, 280)
    log = capsys.readouterr().err
    assert log.count("n1 cannot be powered off: its BMC refuses the login") == 1
    assert "horse" not in log + str(chat.messages) + str(world.objects)


@pytest.mark.parametrize("meanwhile", ["reports", "is taken into maintenance"])
def test_a_node_is_looked_at_again_just_before_it_is_powered_off(serve, controlled, meanwhile):
    bmc, *place = serve()
    world = controlled(*place)

    def change(_):
        if meanwhile == "reports":
            world.report("n1", "Ready", "True")
        else:
            world.change(f"{NODES}/n1", {"metadata": {"labels": {labels.STATE: "maintenance"}}})

    bmc.before_request = change
    go_silent(world)
    assert (bool(Node(world.objects[f"{NODES}/n1"]).fence), bmc.writes) == (True, [])


def test_an_answer_from_before_an_outage_of_the_api_is_not_used(serve, controlled):
    bmc, *place = serve()
    world, system = controlled(*place), bmc.resources[bmc.system]
    system["PowerState"] = "Off"
    bmc.before_request = lambda _: setattr(world, "down", True)
    go_silent(world, 200)
    system["PowerState"], world.down, bmc.before_request = "On", False, lambda _: None
    world.wait(2)
    assert len(world.running()) == 3


def test_a_silent_node_with_only_a_service_is_left_on(serve, controlled):
    bmc, *place = serve()
    world = controlled(*place)
    world.objects = {path: item for path, item in world.objects.items() if path.startswith(NODES)}
    world.add_pod("chat", "n1", "inference")
    go_silent(world)
    assert (bool(Node(world.objects[f"{NODES}/n1"]).fence), bmc.writes) == (True, [])


def test_a_baseboard_that_does_not_answer_is_passed_over(serve, controlled):
    bmc, *place = serve()
    bmc.resources["/redfish/v1/Systems"]["Members"].insert(0, {"@odata.id": "/redfish/v1/Gone"})
    world = controlled(*place)
    go_silent(world)
    assert (len(bmc.writes), world.running()) == (1, [])


@pytest.mark.parametrize(
    ("power", "own", "left"), [("On", None, 3), ("Off", None, 0), ("On", OTHER, 0)]
)
def test_the_operators_word_is_refused_while_the_nodes_own_bmc_shows_it_as_on(
    serve, controlled, rackwright, spec, monkeypatch, power, own, left
):
    bmc, port, certificate, uuid = serve()
    bmc.resources[bmc.system]["PowerState"] = power
    world = controlled(port, certificate, own or uuid)
    world.report("n1", "Ready", "Unknown")
    monkeypatch.setenv("RACKWRIGHT_BMC_PASSWORD", PASSWORD)
    monkeypatch.setattr(ClusterHealth, "_api", lambda _: world)
    path = spec(design({"port": port, "ca": str(certificate)}))
    rackwright("lock", path)
    said = rackwright("stopped", path, "n1", expect=int(bool(left)))
    assert (len(world.running()), "shows it as on" in said.err) == (left, bool(left))
    assert bmc.writes == []
