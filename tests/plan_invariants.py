"""What must hold of any plan. It is judged from the public JSON alone."""

from collections import Counter, defaultdict
from ipaddress import ip_interface, ip_network
from itertools import pairwise

from rackwright.render.plan_json import plan_document


def document(plan):
    return plan_document(plan, plan.clusters.values())["clusters"]


def ends(cluster):
    return [end for cable in cluster["cables"] for end in (cable["a"], cable["b"])]


def assert_nothing_is_used_twice(clusters):
    everything = list(clusters.values())
    plugs = [(end["device"], end["port"]) for cluster in everything for end in ends(cluster)]
    plugs += [(c["a"]["device"], c["a"]["port"]) for one in everything for c in one["border_links"]]
    assert len(plugs) == len(set(plugs))

    prefixes = sorted(
        ip_network(p) for one in everything for held in one["ranges"].values() for p in held
    )
    assert not [(a, b) for a, b in pairwise(prefixes) if a.overlaps(b)]
    addresses = []
    for cluster in everything:
        rdma = [c for c in cluster["cables"] if c["fabric"] in ("compute", "storage")]
        addresses += [end["address"] for end in ends({"cables": rdma + cluster["border_links"]})]
        addresses += [node[key] for node in cluster["nodes"] for key in ("address", "bmc")]
        addresses += [s[key] for s in cluster["switches"] for key in ("loopback", "management")]
    hosts = [address.partition("/")[0] for address in addresses if address]
    assert len(hosts) == len(set(hosts))
    for cluster in everything:
        for cable in cluster["cables"]:
            near, far = cable["a"]["address"], cable["b"]["address"]
            assert not (near and far) or ip_interface(near).network == ip_interface(far).network

    leaves = [s for one in everything for s in one["switches"] if s["tier"] in ("leaf", "access")]
    asns = [switch["asn"] for switch in leaves if switch["asn"]]
    assert len(asns) == len(set(asns))


def assert_no_switch_is_over_its_radix(cluster, catalog):
    carried = Counter()
    for cable in cluster["cables"]:
        carried[cable["a"]["device"]] += cable["gbps"]
        carried[cable["b"]["device"]] += cable["gbps"]
    links = Counter(end["device"] for end in ends(cluster))
    for switch in cluster["switches"]:
        model, managed = catalog.switches[switch["model"]], bool(switch["management"])
        uplinks = (model.uplinks.ports, model.uplinks.speed) if model.uplinks else (0, 0)
        assert (
            carried[switch["name"]] - managed <= model.ports * model.speed + uplinks[0] * uplinks[1]
        )
        assert links[switch["name"]] - managed <= model.ports * max(model.splits) + uplinks[0]


def assert_ratio_is_met(cluster, ratios):
    """`ratios` is by tier."""
    down, up = Counter(), Counter()
    for cable in cluster["cables"]:
        if cable["fabric"] == "compute":
            up[cable["a"]["device"]] += cable["gbps"]
            down[cable["b"]["device"]] += cable["gbps"]
    for switch in cluster["switches"]:
        if switch["fabric"] == "compute" and up[switch["name"]]:
            assert down[switch["name"]] <= ratios[switch["tier"]] * up[switch["name"]]


def assert_rails_are_aligned(cluster):
    rails, leaves = defaultdict(set), defaultdict(set)
    for cable in cluster["cables"]:
        if cable["fabric"] == "compute" and cable["rail"] is not None:
            rails[cable["b"]["device"]].add(cable["rail"])
            leaves[cable["a"]["device"]].add(cable["b"]["device"])
    assert all(len(found) == 1 for found in rails.values())
    # Nodes that share one leaf share them all.
    groups = {frozenset(leaves[node["name"]]) for node in cluster["nodes"]}
    assert sum(map(len, groups)) == len(set().union(*groups))


def assert_all_are_connected(cluster, fabric):
    """Any two leaves of a plane meet at a switch above both: no path relays through a host."""
    tier = {s["name"]: s["tier"] for s in cluster["switches"] if s["fabric"] == fabric}
    above, planes = defaultdict(set), defaultdict(set)
    for cable in cluster["cables"]:
        a, b = cable["a"]["device"], cable["b"]["device"]
        if cable["fabric"] == fabric and a not in tier:
            planes[cable.get("plane")].add(b)
        elif cable["fabric"] == fabric and tier[a] != tier[b]:
            above[a].add(b)

    def tops(switch):
        return frozenset().union(*map(tops, above[switch])) if above[switch] else {switch}

    reach = [{frozenset(tops(leaf)) for leaf in leaves} for leaves in planes.values()]
    assert reach
    assert all(len(found) == 1 for found in reach)
    assert len(set().union(*reach)) == len(planes)


def assert_only_added(before, after, gone=()):
    for name, old in before.items():
        for key in ("nodes", "switches", "cables", "border_links"):
            now = set(map(repr, after[name][key]))
            lost = [item for item in old[key] if repr(item) not in now]
            assert not [
                item
                for item in lost
                if item.get("name", item.get("a", {}).get("device")) not in gone
            ]
