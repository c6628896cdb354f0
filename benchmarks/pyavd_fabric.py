"""Has pyavd configure the wiring of a Rackwright plan. Usage: pyavd_fabric.py PLAN_JSON OUT

It follows pyavd's own steps, and gives each switch only the inputs that concern it, which is the
quickest way to use it.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import pyavd
from pyavd.api.schemas import AVDDesign


def inputs_by_switch(plan):
    tiers = {s["name"]: s["tier"] for s in plan["switches"] if s["fabric"] == "compute"}
    uplinks, hosts = defaultdict(list), defaultdict(list)
    for cable in plan["cables"]:
        a, b = cable["a"], cable["b"]
        if cable["fabric"] == "compute" and a["device"] in tiers:
            uplinks[a["device"]].append((a["port"], b["device"], b["port"]))
        elif cable["fabric"] == "compute":
            port = {"name": b["port"], "ip_address": b["address"], "peer": a["device"]}
            hosts[b["device"]].append(port | {"peer_interface": a["port"]})
    for number, (name, tier) in enumerate(tiers.items(), 1):
        node = {
            "name": name,
            "id": number,
            "loopback_ipv4_pool": "10.200.0.0/24",
            "bgp_as": "65000",
        }
        if tier == "leaf":
            ports, switches, far_ports = map(list, zip(*uplinks[name], strict=True))
            node |= {
                "bgp_as": str(65000 + number),
                "vtep": False,
                "uplink_interfaces": ports,
                "uplink_switches": switches,
                "uplink_switch_interfaces": far_ports,
                "l3_interfaces": hosts[name],
            }
        kind = "l3leaf" if tier == "leaf" else "spine"
        shared = {"fabric_name": "A", "underlay_rfc5549": True, "overlay_routing_protocol": "none"}
        yield name, shared | {"type": kind, kind: {"nodes": [node]}}


def main(plan, out):
    designs = {}
    for name, inputs in inputs_by_switch(json.loads(plan.read_text())["clusters"]["a"]):
        result = pyavd.validate_inputs(inputs)
        if result.validated_data is None:
            sys.exit(str([v.message for v in result.validation_result.violations]))
        designs[name] = AVDDesign._from_dict(result.validated_data)
    facts = pyavd.get_avd_facts(designs)
    out.mkdir(exist_ok=True)
    for name, design in designs.items():
        structured = pyavd.get_device_structured_config(name, design, facts)
        (out / f"{name}.cfg").write_text(pyavd.get_device_config(structured))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
