"""Judges an EOS configuration with Arista's AVD.

AVD validates a data model, not text. So each command is read into that model, AVD validates the
model and renders it, and every command of ours has to be in what AVD rendered.
"""

import re

import pyavd

_ACCESS = {
    r"switchport access vlan (\S+)": "switchport.access_vlan=$1",
    "spanning-tree portfast": "spanning_tree_portfast=edge",
}
_ROUTED = {
    r"description (.+)": "description=$1",
    r"mtu (\S+)": "mtu=$1",
    r"vrf (\S+)": "vrf=$1",
    r"ip address (\S+)": "ip_address=$1",
}
_QUEUE = {
    "no priority": "priority=$0",
    r"bandwidth percent (\S+)": "bandwidth_percent=$1",
    r"random-detect ecn minimum-threshold (\S+) (\S+) maximum-threshold (\S+) \2 "
    r"max-mark-probability (\S+)": " ".join(
        f"random_detect.ecn.threshold.{key}=${group}"
        for group, key in enumerate(("min", "units", "max", "max_probability"), 1)
    ),
}
_BGP = {
    r"router-id (\S+)": "router_id=$1",
    "no bgp default ipv4-unicast": "bgp.default.ipv4_unicast=false",
    r"timers bgp (\S+) (\S+)": "timers.keepalive_time=$1 timers.hold_time=$2",
    r"maximum-paths (\S+) ecmp (\S+)": "maximum_paths.paths=$1 maximum_paths.ecmp=$2",
    r"neighbor (\S+) peer group": "peer_groups[name=$1]",
    r"neighbor (\S+) send-community": "peer_groups[name=$1].send_community=all",
    r"neighbor (\S+) peer group (\S+)": "neighbors[ip_address=$1].peer_group=$2",
    r"neighbor (\S+) remote-as (\S+)": "neighbors[ip_address=$1].remote_as=$2",
    r"neighbor interface (\S+) peer-group (\S+) remote-as (\S+)": (
        "neighbor_interfaces[name=$1].peer_group=$2 neighbor_interfaces[name=$1].remote_as=$3"
    ),
    "address-family ipv4": (
        "address_family_ipv4",
        {
            r"neighbor (\S+) activate": "peer_groups[name=$1].activate=true",
            r"neighbor (\S+) next-hop address-family ipv6 originate": (
                "peer_groups[name=$1].next_hop.address_family_ipv6.enabled=true "
                "peer_groups[name=$1].next_hop.address_family_ipv6.originate=true"
            ),
            r"network (\S+)": "networks[prefix=$1]",
        },
    ),
    "address-family evpn": (
        "address_family_evpn",
        {
            r"neighbor (\S+) activate": "peer_groups[name=$1].activate=true",
            "bgp next-hop-unchanged": "next_hop_unchanged=true",
        },
    ),
    r"vrf (\S+)": (
        "vrfs[name=$1]",
        {
            r"rd (\S+)": "rd=$1",
            r"route-target (import|export) evpn (\S+)": (
                "route_targets.$1[address_family=evpn].route_targets+=$2"
            ),
            r"redistribute (\S+)": "redistribute.$1.enabled=true",
        },
    ),
}
_VRF = r"(?: vrf (\S+))?"
_USER = "local_users[name=$1]"
_SETTINGS = {
    r"ntp server (\S+) iburst": "ntp.servers[name=$1].iburst=true",
    r"ntp server vrf (\S+) (\S+) iburst": "ntp.vrf=$1 ntp.servers[name=$2].iburst=true",
    r"ip name-server vrf (\S+) (\S+)": "ip_name_server.vrfs[name=$1].servers[ip_address=$2]",
    rf"logging{_VRF} host (\S+)": "logging.vrfs[name=$1].hosts[name=$2]",
    rf"logging{_VRF} host (\S+) (\d+) protocol (\S+)": " ".join(
        f"logging.vrfs[name=$1].hosts[name=$2].{key}" for key in ("ports+=$3", "protocol=$4")
    ),
    r"snmp-server contact (.+)": "snmp_server.contact=$1",
    r"snmp-server location (.+)": "snmp_server.location=$1",
    r"snmp-server group (\S+) (\S+) (\S+)": " ".join(
        f"snmp_server.groups[name=$1].{key}" for key in ("version=$2", "authentication=$3")
    ),
    r"snmp-server user (\S+) (\S+) (\S+) auth (\S+) (\S+) priv (\S+) (\S+)": " ".join(
        f"snmp_server.users[name=$1].{key}=${group}"
        for group, key in enumerate(
            ("group", "version", "auth", "auth_passphrase", "priv", "priv_passphrase"), 2
        )
    ),
    r"snmp-server vrf (\S+)": "snmp_server.vrfs[name=$1].enable=true",
    r"snmp-server ipv4 access-list (\S+)": "snmp_server.ipv4_acls[name=$1]",
    r"snmp-server ipv6 access-list (\S+)": "snmp_server.ipv6_acls[name=$1]",
    r"snmp-server ipv4 access-list (\S+) vrf (\S+)": "snmp_server.ipv4_acls[vrf=$2].name=$1",
    r"snmp-server ipv6 access-list (\S+) vrf (\S+)": "snmp_server.ipv6_acls[vrf=$2].name=$1",
    rf"tacacs-server host (\S+){_VRF} key (\d) (\S+)": " ".join(
        f"tacacs_servers.hosts[host=$1].{key}" for key in ("vrf=$2", "key_type=$3", "key=$4")
    ),
    r"radius-server host (\S+) key (\d) (\S+)": " ".join(
        f"radius_server.servers[host=$1].{key}" for key in ("key_type=$2", "key=$3")
    ),
    r"radius-server host (\S+) vrf (\S+) key (\d) (\S+)": " ".join(
        f"radius_server.vrfs[name=$2].servers[host=$1].{key}" for key in ("key_type=$3", "key=$4")
    ),
    r"aaa authentication login default (.+)": "aaa_authentication.login.default=$1",
    r"aaa authorization exec default (.+)": "aaa_authorization.exec.default=$1",
    r"username (\S+) privilege (\S+) role (\S+)": f"{_USER}.privilege=$2 {_USER}.role=$3",
    r"username (\S+) privilege (\S+) role (\S+) secret sha512 (\S+)": (
        f"{_USER}.privilege=$2 {_USER}.role=$3 {_USER}.sha512_password=$4"
    ),
    r"username (\S+) ssh-key secondary (.+)": f"{_USER}.secondary_ssh_key=$2",
    r"username (\S+) ssh-key (.+)": f"{_USER}.ssh_key=$2",
    r"(?s)banner login\n(.*)": "banners.login=$1",
    r"ip access-list standard (\S+)": (
        "standard_access_lists[name=$1]",
        {
            r"(\d+) (permit) (?:host )?(\S+)": (
                "entries[sequence=$1].action=$2 entries[sequence=$1].source=$3"
            )
        },
    ),
    r"ipv6 access-list standard (\S+)": (
        "ipv6_standard_access_lists[name=$1]",
        {r"(\d+) (.+)": "sequence_numbers[sequence=$1].action=$2"},
    ),
    "management ssh": (
        "management_ssh",
        {
            r"ip access-group (\S+) in": "ip_access_group_in=$1",
            r"ipv6 access-group (\S+) in": "ipv6_access_group_in=$1",
            r"ip access-group (\S+) vrf (\S+) in": "vrfs[name=$2].ip_access_group_in=$1",
            r"ipv6 access-group (\S+) vrf (\S+) in": "vrfs[name=$2].ipv6_access_group_in=$1",
        },
    ),
}
COMMANDS = {
    **_SETTINGS,
    r"hostname (\S+)": "hostname=$1",
    r"service routing protocols model (\S+)": "service_routing_protocols_model=$1",
    "ip routing ipv6 interfaces": "ip_routing_ipv6_interfaces=true",
    "ipv6 unicast-routing": "ipv6_unicast_routing=true",
    r"qos map dscp ((?:[1-5]?\d|6[0-3]) to traffic-class [0-7])": "qos.map.dscp+=$1",
    r"priority-flow-control pause watchdog default timeout (\S+)": (
        "priority_flow_control.watchdog.timeout=$1"
    ),
    r"priority-flow-control pause watchdog action (\S+)": "priority_flow_control.watchdog.action=$1",
    r"qos profile (\S+)": (
        "qos_profiles[name=$1]",
        {
            r"qos trust (\S+)": "trust=$1",
            "priority-flow-control on": "priority_flow_control.enabled=true",
            r"priority-flow-control priority (\S+) no-drop": (
                "priority_flow_control.priorities[priority=$1].no_drop=true"
            ),
            "priority-flow-control pause watchdog": "priority_flow_control.watchdog.enabled=true",
            r"uc-tx-queue (\S+)": ("uc_tx_queues[id=$1]", _QUEUE),
        },
    ),
    r"platform trident mmu queue profile (\S+)": (
        "platform.trident.mmu.queue_profiles[name=$1]",
        {r"ingress headroom (\S+) (\S+)": "ingress.headroom.unit=$1 ingress.headroom.memory=$2"},
    ),
    r"platform trident mmu queue profile (\S+) apply": "platform.trident.mmu.active_profile=$1",
    "ip hardware fib load-balance distribution dynamic": (
        "ip_hardware.fib.load_balance_distribution.dynamic.enabled=true"
    ),
    r"vrf instance (\S+)": "vrfs[name=$1]",
    r"ip routing vrf (\S+)": "vrfs[name=$1].ip_routing=true",
    r"vlan (\S+)": ("vlans[id=$1]", {r"trunk group (\S+)": "trunk_groups+=$1"}),
    r"ip virtual-router mac-address (\S+)": "ip_virtual_router_mac_address=$1",
    r"no spanning-tree vlan-id (\S+)": "spanning_tree.no_spanning_tree_vlan=$1",
    "mlag configuration": (
        "mlag_configuration",
        {
            r"domain-id (\S+)": "domain_id=$1",
            r"local-interface (\S+)": "local_interface=$1",
            r"peer-address (\S+)": "peer_address=$1",
            r"peer-link (\S+)": "peer_link=$1",
        },
    ),
    r"interface (Vlan\d+)": (
        "vlan_interfaces[name=$1]",
        {
            **_ROUTED,
            r"ip helper-address (\S+)": "ip_helpers[ip_helper=$1]",
            r"ip virtual-router address (\S+)": "ip_virtual_router_addresses+=$1",
            "no autostate": "no_autostate=true",
        },
    ),
    r"interface (Port-Channel\d+)": (
        "port_channel_interfaces[name=$1]",
        {
            **_ACCESS,
            r"switchport mode (\S+)": "switchport.mode=$1",
            r"switchport trunk group (\S+)": "switchport.trunk.groups+=$1",
            r"port-channel lacp fallback timeout (\S+)": "lacp_fallback_timeout=$1",
            r"port-channel lacp fallback (\S+)": "lacp_fallback_mode=$1",
            r"mlag (\S+)": "mlag=$1",
        },
    ),
    r"interface (Ethernet[\d/]+)": (
        "ethernet_interfaces[name=$1]",
        {
            **_ACCESS,
            **_ROUTED,
            "shutdown": "shutdown=true",
            r"speed (.+)": "speed=$1",
            r"channel-group (\S+) mode (\S+)": "channel_group.id=$1 channel_group.mode=$2",
            "no switchport": "switchport.enabled=false",
            "ipv6 enable": "ipv6_enable=true",
            r"service-profile (\S+)": "service_profile=$1",
        },
    ),
    r"interface (Loopback\d+)": ("loopback_interfaces[name=$1]", _ROUTED),
    r"interface (Management\S+)": ("management_interfaces[name=$1]", _ROUTED),
    "interface Vxlan1": (
        "vxlan_interface.vxlan1.vxlan",
        {
            r"vxlan source-interface (\S+)": "source_interface=$1",
            r"vxlan vrf (\S+) vni (\S+)": "vrfs[name=$1].vni=$2",
            "vxlan qos ecn propagation": "qos.ecn_propagation=true",
            "vxlan qos dscp propagation encapsulation": "qos.dscp_propagation_encapsulation=true",
            "vxlan qos map dscp to traffic-class decapsulation": (
                "qos.map_dscp_to_traffic_class_decapsulation=true"
            ),
        },
    ),
    r"ip route ([\d./]+) Null0": "static_routes[prefix=$1].interface=Null0",
    r"ip route ([\d./]+) ([\d.]+)": "static_routes[prefix=$1].next_hop=$2",
    r"ip route vrf (\S+) ([\d./]+) ([\d.]+)": (
        "static_routes[prefix=$2].vrf=$1 static_routes[prefix=$2].next_hop=$3"
    ),
    r"router bgp (\S+)": ("router_bgp.as=$1 router_bgp", _BGP),
}
"""What each command sets in AVD's model. A mode's commands are set below its last path."""


def _commands(text):
    """Yield each command, after the commands whose modes it is in."""
    modes = []
    for line in re.findall(r"(?m)^banner login\n(?s:.*?)^EOF$|^.+", text):
        if line.strip() and not line.lstrip().startswith("!") and line != "end":
            depth = (len(line) - len(line.lstrip())) // 3
            modes[depth:] = [line.strip()]
            yield tuple(modes)


def _value(word, match):
    text = match[int(word[1:])] if word.startswith("$") else word
    text = text or "default"  # a VRF that is left out
    return int(text) if text.isdecimal() else {"true": True, "false": False}.get(text, text)


def _set(node, setting, match):
    path, operator, value = re.fullmatch(r"(.*?)(?:(\+?=)([^=\]]+))?", setting).groups()
    steps = path.split(".")
    last = steps.pop() if operator else None
    for step in steps:
        name, key, wanted = re.fullmatch(r"([^\[]+)(?:\[(\w+)=(.+)\])?", step).groups()
        name = _value(name, match)
        if not key:
            node = node.setdefault(name, {})
            continue
        items, wanted = node.setdefault(name, []), _value(wanted, match)
        node = next((item for item in reversed(items) if item.get(key) == wanted), None)
        if node is None:
            items.append(node := {key: wanted})
    if operator == "+=":
        node.setdefault(last, []).append(_value(value, match))
    elif operator:
        node[last] = _value(value, match)
    return node


def read(text):
    """Return AVD's structured configuration, and the commands that it has no place for."""
    model, unknown = {}, []
    modes = {(): (model, COMMANDS)}
    for command in _commands(text):
        node, known = modes.get(command[:-1], (None, {}))
        for pattern, meaning in known.items():
            if match := re.fullmatch(pattern, command[-1]):
                settings, inner = meaning if isinstance(meaning, tuple) else (meaning, {})
                modes[command] = [_set(node, s, match) for s in settings.split()][-1], inner
                break
        else:
            unknown.append(command)
    return model, unknown


def mistakes(text):
    # EOS's way to let an account in by its key alone, for which AVD has no word.
    text = text.replace(" secret *\n", "\n")
    model, unknown = read(text)
    if unknown:
        return [f"unknown command: {' > '.join(command)}" for command in unknown]
    result = pyavd.validate_structured_config(model)
    found = [*result.validation_result.violations, *result.validation_result.deprecations]
    if found:
        return [f"{'.'.join(map(str, one.path))}: {one.message}" for one in found]
    theirs = set(_commands(pyavd.get_device_config(result.validated_data)))
    return [f"AVD spells it otherwise: {' > '.join(c)}" for c in _commands(text) if c not in theirs]
