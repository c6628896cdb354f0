"""The switches that validators judge: those of the examples, and of seeded random designs."""

from functools import cache
from random import Random

from rackwright.core import assets
from rackwright.core.errors import BadInputError
from rackwright.plan.network.switch_state import switch_states
from rackwright.project import Project

from support import CONTROL, cluster, fleet, gpus, plan_of

NVIDIA = {
    "fabric": ["sn5600", "sn4700", "sn3700c", "sn4600c"],
    "access": ["sn3420", "sn4600c", "sn3700c"],
    "oob": ["sn2201", "sn3420"],
    "core": ["sn4600c", "sn3700c", "sn4700"],
}
MODELS = {
    "cumulus": NVIDIA,
    "frr": NVIDIA,
    "sonic": NVIDIA | {"fabric": [*NVIDIA["fabric"], "7060dx5-64s"]},
    "eos": {
        "fabric": ["7060dx5-64s", "7060dx5-64s", "7260cx3-64"],
        "access": ["7050sx3-48yc8", "7260cx3-64"],
        "oob": ["7010tx-48", "7050sx3-48yc8"],
        "core": ["7260cx3-64"],
    },
}
SERVERS = ["dgx-h100", "dgx-a100", "h100-4x", "a800-8x", "v100-sxm2-8x", "ascend-910b-8x"]
BOOT = {"server": "192.0.2.2", "public_key": "ssh-ed25519 AAAA", "source": "https://a.invalid"}
EXAMPLES = ["lab", "superpod", "multi-cluster", "autonomous-driving", "100k"]


def _qos(random):
    priority, cnp_priority = random.sample(range(1, 8), 2)
    dscp, cnp_dscp = random.sample(range(64), 2)
    low = random.randint(20, 900)
    return {
        "dscp": dscp,
        "priority": priority,
        "cnp_dscp": cnp_dscp,
        "cnp_priority": cnp_priority,
        "ecn_min_kb": low,
        "ecn_max_kb": low + random.randint(1, 3000),
        "ecn_probability": random.randint(1, 100),
        "watchdog_ms": 100 * random.randint(1, 50),
    }


def _fabric(random, nos, model):
    fabric = {
        "type": "roce",
        "switch": model,
        "nos": nos,
        "layout": random.choice(["rail", "tor"]),
        "oversubscription": random.choice(["1:1", "1:1", "3:1"]),
        "planes": random.choice([1, 1, 1, 2]),
        "breakout": random.random() < 0.75,
        "host_links": random.choice(["p2p", "p2p", "subnet"]),
        "switch_links": random.choice(["numbered", "unnumbered"]),
    }
    optional = {
        "tiers": random.choice([2, 2, 3]),
        "speed": random.choice(["50G", "100G", "100G", "200G"]),
        "uplink_speed": random.choice(["100G", "400G", "800G"]),
        "qos": _qos(random),
    }
    return fabric | {key: value for key, value in optional.items() if random.random() < 0.4}


def _draw(random, nos, model):
    models = MODELS[nos]
    compute = _fabric(random, nos, "small" if random.random() < 0.5 else model)
    isolates = compute["host_links"] == "p2p"
    pools = {
        name: gpus(random.randint(1, 9), random.choice(SERVERS))
        | {"isolate": isolates and name != "p" and random.random() < 0.7}
        for name in "pqr"[: random.randint(1, 3)]
    }
    pools |= {"control": CONTROL} if random.random() < 0.5 else {}

    def access(kind):
        chosen = {
            "switch": random.choice(models[kind]),
            "core_switch": random.choice(models["core"]),
        }
        border = {"border_asn": 65000} if random.random() < 0.7 else {}
        return {"nos": nos} | chosen | border

    fabrics = {
        "management": access("access") | {"bond": nos != "frr" and random.random() < 0.7},
        "oob": random.random() < 0.8 and access("oob"),
    }
    if random.random() < 0.25:
        fabrics["storage"] = _fabric(random, nos, random.choice(models["fabric"]))
    booted = {"boot": BOOT, "access": {"known_hosts": "k"}, "software": {"os": "ubuntu-24.04"}}
    sections = booted if random.random() < 0.4 else {}
    small = {"like": model, "ports": random.choice([8, 12, 16])}
    own = cluster(pools, compute, fabrics=fabrics, **sections)
    return fleet(own, catalog={"switches": {"small": small}})


@cache
def random_design(nos, seed):
    """Return the spec's text and the plan of a cluster whose every switch runs `nos`.

    Seeds take the system's fabric switches in turn, so that a few seeds cover them all.
    """
    random, models = Random(f"{nos} {seed}"), MODELS[nos]["fabric"]
    for _ in range(200):
        text = _draw(random, nos, models[seed % len(models)])
        try:
            return text, plan_of(text).clusters["a"]
        except BadInputError as error:  # most often, speeds that do not match
            refusal = error
    raise refusal


def random_switches(nos, seeds=range(12)):
    """Yield a label and the state of each switch."""
    for seed in seeds:
        for state in switch_states(random_design(nos, seed)[1]):
            yield f"seed {seed}: {state.name}", state


@cache
def _example(name):
    return Project(assets.locate("inventories", name)).plan()


def example_switches(nos, examples=EXAMPLES):
    """Yield a label and the state of each switch of the examples that runs `nos`."""
    for name in examples:
        for plan in _example(name).clusters.values():
            if any(network.hardware.nos == nos for network in plan.networks.values()):
                states = (state for state in switch_states(plan) if state.nos == nos)
                yield from ((f"{name}: {state.name}", state) for state in states)
