"""What is live at a site, learnt from rendered files alone. It never reads a plan or a lock."""

import csv
import io
import re
from collections import defaultdict
from ipaddress import ip_interface, ip_network
from unittest import mock

import yaml

from rackwright.render import inventory, netbox, sheets, switches
from rackwright.render.inputs import Inputs

PARTS = (sheets.cable_sheets, sheets.node_list, sheets.outlet_list)
PARTS += (switches.configs, inventory.files, netbox.files)
OWN_ADDRESS = re.compile(r"(?:address:?\s+|\|)(\d+\.\d+\.\d+\.\d+) ?/\d+")
OWN_AS = re.compile(r'(?:router bgp|autonomous-system:|"bgp_asn":) "?(\d+)')


def rendered(plan):
    """Return each built cluster's files. The workbooks repeat the CSV sheets, and are slow."""
    with mock.patch.object(sheets, "to_xlsx", return_value=b""):
        return {
            name: dict(file for part in PARTS for file in part(Inputs(cluster)))
            for name, cluster in plan.clusters.items()
            if not cluster.spec.adopt
        }


def rows(files, pattern):
    for path, text in files.items():
        if re.fullmatch(pattern, path):
            yield from csv.DictReader(io.StringIO(text))


class Site:
    def __init__(self, clusters):
        self.owners = defaultdict(set)
        """Who has each address, AS number, port and rack unit."""
        self.places = {}
        """Where each device is, and which address it has on each link."""
        self.dialects = {}
        """How each switch spells its ports."""
        self.nics = {}
        """Which link each of a node's ports is on, by the port's name and by its PCI address."""
        for name, files in clusters.items():
            self._read_racks(name, files)
            self._read_cables(files)
            self._read_switches(files)
            self._read_nodes(name, files)

    def _hold(self, device, what, value, resources):
        self.places[device, what] = value
        for resource in resources:
            self.owners[resource].add(device)

    def _hold_address(self, device, what, text):
        if text:
            address = ip_interface(text).ip
            self._hold(device, what, str(address), [("address", int(address))])

    def _hold_range(self, device, what, text):
        if text:
            first, last = (int(ip_network(text)[n]) for n in (0, -1))
            self._hold(device, what, text, (("address", n) for n in range(first, last + 1)))

    def _read_racks(self, cluster, files):
        models = {r["model"]: int(r["u_height"]) for r in rows(files, r".*-device-types\.csv")}
        heights = {r["name"]: models[r["device_type"]] for r in rows(files, r".*-devices\.csv")}
        for row in rows(files, r"power\.csv"):
            device, rack, unit = row["device"], row["rack"], int(row["unit"])
            units = [("unit", cluster, rack, unit + n) for n in range(heights.get(device, 1))]
            self._hold(device, "rack", (cluster, rack, unit), units)

    def _read_cables(self, files):
        plugs = defaultdict(set)
        for row in rows(files, r"cables/.*\.csv"):
            if row["pull_from_here"] == "yes":
                near, far = row["device"], row["to_device"]
                self.owners["port", near, row["os_port"]].add(far)
                if row["to_os_port"]:  # not one of the site's routers
                    self.owners["port", far, row["to_os_port"]].add(near)
                    plugs[near, ("cables", row["network"], row["rail"])].add(
                        (far, row["to_os_port"])
                    )
        self.places |= plugs

    def _read_switches(self, files):
        for path, text in files.items():
            if match := re.fullmatch(r"switches/(.*)\.(\w+)", path):
                switch = match[1]
                for address in OWN_ADDRESS.findall(text):
                    if not address.startswith("169.254."):
                        self.owners["address", int(ip_interface(address).ip)].add(switch)
                if number := OWN_AS.search(text):
                    self._hold(switch, "AS", number[1], [("AS", number[1])])
                assert number or "subnet manager" in text, f"{path} was not understood"
                self.dialects[switch] = match[2]
        for row in rows(files, r".*-ip-addresses\.csv"):
            if row["device"] in self.dialects and (
                row["interface"] == "lo" or row["is_primary"].lower() == "true"
            ):
                self._hold_address(row["device"], row["interface"], row["address"])

    def _read_nodes(self, cluster, files):
        for row in rows(files, r"nodes\.csv"):
            self._hold_address(row["name"], "BMC", row["bmc"])
        hosts = yaml.load(files["inventory.yml"], yaml.CBaseLoader)["all"]["hosts"]
        for name, host in hosts.items():
            node = host["rackwright_node"]
            self._hold_address(name, "address", host["ansible_host"])
            for rail in node["rails"]:
                link = (rail["fabric"], rail["rail"], rail["plane"])
                address, pods = (rail[key].removeprefix("null") for key in ("address", "pods"))
                port = rail["device" if rail["type"] == "infiniband" else "interface"]
                self.nics |= {(name, nic): link for nic in (port, rail["pci"]) if nic != "null"}
                self._hold_address(name, link, address)
                self._hold_range(name, (*link, "pods"), pods)
            if isinstance(kubernetes := node["kubernetes"], dict):
                self._hold_range(name, "pods", kubernetes["pod_range"])
                if isinstance(kubernetes["vip"], dict):
                    self._hold_address(cluster, "API", kubernetes["endpoint"].partition(":")[0])

    def ports(self, device):
        """Return the device's cabled ports in front-panel order, each with what is on it."""
        found = [(r[2], who) for r, who in self.owners.items() if r[:2] == ("port", device)]
        return sorted(found, key=lambda port: [*map(int, re.findall(r"\d+", port[0]))])


class History:
    """Remembers every holder, since a device that has left the files may still be running."""

    def __init__(self, site):
        self.last, self.owners, self.places = site, dict(site.owners), dict(site.places)

    def conflicts(self, site):
        """Return what `site` takes from a live device, and take note of it."""
        self._follow_new_port_names(site)
        found = [
            f"{resource} goes from {self.owners[resource]} to {holders}"
            for resource, holders in site.owners.items()
            if holders.isdisjoint(self.owners.get(resource, holders))
        ]
        found += [
            f"{key} changes from {self.places[key]} to {value}"
            for key, value in site.places.items()
            if _differs(self.places.get(key, value), value)
        ]
        found += [
            f"{nic} goes from the link {self.last.nics[nic]} to {link}"
            for nic, link in site.nics.items()
            if self.last.nics.get(nic, link) != link
        ]
        self.last = site
        self.owners |= site.owners
        self.places |= site.places
        return found

    def _follow_new_port_names(self, site):
        """Another switch OS spells ports differently, with the same cables in the same order."""
        for switch in site.dialects.keys() & self.last.dialects.keys():
            old, new = self.last.ports(switch), site.ports(switch)
            spelling = [
                (one.dialects[switch], {re.sub(r"\d+", "", name) for name, _ in ports})
                for one, ports in ((self.last, old), (site, new))
            ]
            if spelling[0] != spelling[1] and [who for _, who in old] == [who for _, who in new]:
                names = {(switch, a): (switch, b) for (a, _), (b, _) in zip(old, new, strict=True)}
                self.owners = {
                    r: who for r, who in self.owners.items() if r[:2] != ("port", switch)
                }
                for key, value in self.places.items():
                    if isinstance(value, set):
                        self.places[key] = {names.get(plug, plug) for plug in value}


def _differs(old, new):
    """More cables beside the old ones are no change."""
    return not old <= new if isinstance(old, set) else old != new
