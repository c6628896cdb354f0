#!/bin/bash
# Written by Rackwright. The next line is what makes Cumulus Linux run this file.
# CUMULUS-AUTOPROVISIONING
set -euo pipefail
until nv show system >/dev/null 2>&1; do sleep 5; done
file=$(mktemp --suffix=.yaml)
trap 'rm -f "$file"' EXIT
patch() { cat >"$file" && nv config patch "$file"; }

# The logins come first, and are the same in every release. If the rest fails, a push can finish it.
# NVUE cannot lock an account, so the factory's password gives way to one that nobody knows.
hash=$(openssl rand -base64 48 | openssl passwd -6 -stdin)
logins=$(cat <<'END'
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      aaa:
        user:
          ops:
            role: system-admin
          cumulus:
            role: system-admin
            hashed-password: "@UNKNOWN@"
            ssh:
              authorized-key:
                zero-touch-1:
                  type: ssh-ed25519
                  key: AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB
END
)
patch <<<"${logins/@UNKNOWN@/$hash}"
nv config apply -y
nv config save
for user in ops cumulus; do
    # SSH runs no command for an account whose password has expired, as the factory's has.
    chage --lastday "$(date +%F)" --maxdays 99999 "$user"
    echo "$user ALL=(ALL) NOPASSWD: ALL" | install -m 440 /dev/stdin "/etc/sudoers.d/rackwright-${user//./_}"
done

release=$(. /etc/os-release && echo "$VERSION_ID")
IFS=. read -r major minor _ <<<"$release"
# NVUE keeps no order within a patch, so what is unset and what is set are two.
if [ "$major" = 5 ] && [ "$minor" -ge 15 ]; then
patch <<'END'
# Written by Rackwright. Change the spec, not this file.
- unset:
    bridge: null
    mlag: null
    router: null
    qos: null
    evpn: null
    nve: null
    vrf:
      default: null
    system:
      ntp:
        server: null
      dns:
        server: null
      syslog:
        server: null
    interface:
      eth0:
        ipv4:
          dhcp-client: null
END
patch <<'END'
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: a100-legacy-management-aggregation-001
      ntp:
        server:
          "192.0.2.10":
            iburst: enabled
          "192.0.2.11":
            iburst: enabled
        vrf: mgmt
        state: enabled
      dns:
        server:
          "192.0.2.53":
            vrf: mgmt
            priority: 1
      syslog:
        server:
          "192.0.2.14":
            port: 514
            protocol: udp
            vrf: mgmt
      aaa:
        user:
          ops:
            role: system-admin
      message:
        pre-login: "Authorised use only.\nSessions are logged."
      control-plane:
        acl:
          rackwright:
            inbound: {}
          rackwright-v6:
            inbound: {}
    interface:
      lo:
        type: loopback
        ipv4:
          address:
            10.1.58.16/32: {}
      eth0:
        type: eth
        ipv4:
          address:
            10.1.58.219/26: {}
          gateway:
            "10.1.58.193": {}
        vrf: mgmt
      swp1:
        type: swp
        description: "a100-legacy-management-access-001:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: enabled
      swp2:
        type: swp
        description: "a100-legacy-management-access-002:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: enabled
      swp63:
        type: swp
        description: site-border-1
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: enabled
        ipv4:
          address:
            10.1.58.33/31: {}
      swp64:
        type: swp
        description: site-border-2
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: enabled
        ipv4:
          address:
            10.1.58.35/31: {}
    router:
      bgp:
        state: enabled
        autonomous-system: 4200000063
        router-id: "10.1.58.16"
    vrf:
      default:
        router:
          bgp:
            state: enabled
            path-selection:
              multipath:
                aspath-ignore: enabled
            peer-group:
              FABRIC:
                remote-as: external
            neighbor:
              swp1:
                peer-group: FABRIC
                type: unnumbered
              swp2:
                peer-group: FABRIC
                type: unnumbered
              "10.1.58.32":
                remote-as: external
                type: numbered
              "10.1.58.34":
                remote-as: external
                type: numbered
            address-family:
              ipv4-unicast:
                state: enabled
                network:
                  10.1.58.16/32: {}
                multipaths:
                  ebgp: 64
    acl:
      rackwright:
        type: ipv4
        rule:
          "10":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
                source-ip: 127.0.0.0/8
            action:
              permit: {}
          "20":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
                source-ip: 192.0.2.0/24
            action:
              permit: {}
          "30":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
            action:
              deny: {}
          "40":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
                source-ip: 127.0.0.0/8
            action:
              permit: {}
          "50":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
                source-ip: 192.0.2.0/24
            action:
              permit: {}
          "60":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
            action:
              deny: {}
      rackwright-v6:
        type: ipv6
        rule:
          "10":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
                source-ip: "::1/128"
            action:
              permit: {}
          "20":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
            action:
              deny: {}
          "30":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
                source-ip: "::1/128"
            action:
              permit: {}
          "40":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
            action:
              deny: {}
END
elif [ "$major" = 5 ] && [ "$minor" -ge 13 ]; then
patch <<'END'
# Written by Rackwright. Change the spec, not this file.
- unset:
    bridge: null
    mlag: null
    router: null
    qos: null
    evpn: null
    nve: null
    vrf:
      default: null
    service:
      ntp: null
      dns:
        default:
          server: null
        mgmt:
          server: null
    system:
      dns:
        server: null
      syslog:
        server: null
    interface:
      eth0:
        ip:
          address:
            dhcp: null
END
patch <<'END'
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: a100-legacy-management-aggregation-001
      syslog:
        server:
          "192.0.2.14":
            port: 514
            protocol: udp
            vrf: mgmt
      aaa:
        user:
          ops:
            role: system-admin
      message:
        pre-login: "Authorised use only.\nSessions are logged."
      control-plane:
        acl:
          rackwright:
            inbound: {}
          rackwright-v6:
            inbound: {}
    interface:
      lo:
        type: loopback
        ip:
          address:
            10.1.58.16/32: {}
      eth0:
        type: eth
        ip:
          address:
            10.1.58.219/26: {}
          gateway:
            "10.1.58.193": {}
          vrf: mgmt
      swp1:
        type: swp
        description: "a100-legacy-management-access-001:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp2:
        type: swp
        description: "a100-legacy-management-access-002:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp63:
        type: swp
        description: site-border-1
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.1.58.33/31: {}
      swp64:
        type: swp
        description: site-border-2
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.1.58.35/31: {}
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000063
        router-id: "10.1.58.16"
    vrf:
      default:
        router:
          bgp:
            enable: "on"
            path-selection:
              multipath:
                aspath-ignore: "on"
            peer-group:
              FABRIC:
                remote-as: external
            neighbor:
              swp1:
                peer-group: FABRIC
                type: unnumbered
              swp2:
                peer-group: FABRIC
                type: unnumbered
              "10.1.58.32":
                remote-as: external
                type: numbered
              "10.1.58.34":
                remote-as: external
                type: numbered
            address-family:
              ipv4-unicast:
                enable: "on"
                network:
                  10.1.58.16/32: {}
                multipaths:
                  ebgp: 64
    service:
      ntp:
        mgmt:
          server:
            "192.0.2.10":
              iburst: "on"
            "192.0.2.11":
              iburst: "on"
      dns:
        mgmt:
          server:
            "192.0.2.53": {}
    acl:
      rackwright:
        type: ipv4
        rule:
          "10":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
                source-ip: 127.0.0.0/8
            action:
              permit: {}
          "20":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
                source-ip: 192.0.2.0/24
            action:
              permit: {}
          "30":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
            action:
              deny: {}
          "40":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
                source-ip: 127.0.0.0/8
            action:
              permit: {}
          "50":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
                source-ip: 192.0.2.0/24
            action:
              permit: {}
          "60":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
            action:
              deny: {}
      rackwright-v6:
        type: ipv6
        rule:
          "10":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
                source-ip: "::1/128"
            action:
              permit: {}
          "20":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
            action:
              deny: {}
          "30":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
                source-ip: "::1/128"
            action:
              permit: {}
          "40":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
            action:
              deny: {}
END
elif [ "$major" = 5 ] && [ "$minor" -ge 9 ]; then
patch <<'END'
# Written by Rackwright. Change the spec, not this file.
- unset:
    bridge: null
    mlag: null
    router: null
    qos: null
    evpn: null
    nve: null
    vrf:
      default: null
    service:
      ntp: null
      dns:
        default:
          server: null
        mgmt:
          server: null
      syslog: null
    system:
      dns:
        server: null
    interface:
      eth0:
        ip:
          address:
            dhcp: null
END
patch <<'END'
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: a100-legacy-management-aggregation-001
      aaa:
        user:
          ops:
            role: system-admin
      message:
        pre-login: "Authorised use only.\nSessions are logged."
      control-plane:
        acl:
          rackwright:
            inbound: {}
          rackwright-v6:
            inbound: {}
    interface:
      lo:
        type: loopback
        ip:
          address:
            10.1.58.16/32: {}
      eth0:
        type: eth
        ip:
          address:
            10.1.58.219/26: {}
          gateway:
            "10.1.58.193": {}
          vrf: mgmt
      swp1:
        type: swp
        description: "a100-legacy-management-access-001:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp2:
        type: swp
        description: "a100-legacy-management-access-002:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp63:
        type: swp
        description: site-border-1
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.1.58.33/31: {}
      swp64:
        type: swp
        description: site-border-2
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.1.58.35/31: {}
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000063
        router-id: "10.1.58.16"
    vrf:
      default:
        router:
          bgp:
            enable: "on"
            path-selection:
              multipath:
                aspath-ignore: "on"
            peer-group:
              FABRIC:
                remote-as: external
            neighbor:
              swp1:
                peer-group: FABRIC
                type: unnumbered
              swp2:
                peer-group: FABRIC
                type: unnumbered
              "10.1.58.32":
                remote-as: external
                type: numbered
              "10.1.58.34":
                remote-as: external
                type: numbered
            address-family:
              ipv4-unicast:
                enable: "on"
                network:
                  10.1.58.16/32: {}
                multipaths:
                  ebgp: 64
    service:
      ntp:
        mgmt:
          server:
            "192.0.2.10":
              iburst: "on"
            "192.0.2.11":
              iburst: "on"
      dns:
        mgmt:
          server:
            "192.0.2.53": {}
      syslog:
        mgmt:
          server:
            "192.0.2.14":
              port: 514
              protocol: udp
    acl:
      rackwright:
        type: ipv4
        rule:
          "10":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
                source-ip: 127.0.0.0/8
            action:
              permit: {}
          "20":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
                source-ip: 192.0.2.0/24
            action:
              permit: {}
          "30":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
            action:
              deny: {}
          "40":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
                source-ip: 127.0.0.0/8
            action:
              permit: {}
          "50":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
                source-ip: 192.0.2.0/24
            action:
              permit: {}
          "60":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
            action:
              deny: {}
      rackwright-v6:
        type: ipv6
        rule:
          "10":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
                source-ip: "::1/128"
            action:
              permit: {}
          "20":
            match:
              ip:
                protocol: tcp
                tcp:
                  dest-port:
                    "22": {}
            action:
              deny: {}
          "30":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
                source-ip: "::1/128"
            action:
              permit: {}
          "40":
            match:
              ip:
                protocol: udp
                udp:
                  dest-port:
                    "161": {}
            action:
              deny: {}
END
else
    echo "Rackwright does not support Cumulus Linux $release" >&2
    exit 1
fi
nv config apply -y
nv config save
