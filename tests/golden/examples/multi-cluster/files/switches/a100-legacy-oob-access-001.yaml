# For Cumulus Linux 5.14, since the spec gives no nos_version.
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: a100-legacy-oob-access-001
      syslog:
        server:
          "192.0.2.14":
            port: 514
            protocol: udp
            vrf: default
      aaa:
        tacacs:
          vrf: default
          server:
            "192.0.2.49":
              priority: 1
              port: 49
              secret: "${TACACS_KEY}"
            "192.0.2.50":
              priority: 2
              port: 49
              secret: "${TACACS_KEY}"
        authentication-order:
          "5":
            tacacs: {}
          "10":
            local: {}
        user:
          ops:
            role: system-admin
            hashed-password: "${SWITCH_OPS_HASH}"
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
            10.1.58.48/32: {}
      swp1:
        type: swp
        description: "a100-legacy-control-001:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp2:
        type: swp
        description: "a100-legacy-control-002:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp3:
        type: swp
        description: "a100-legacy-control-003:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp4:
        type: swp
        description: "a100-legacy-gpu-001:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp5:
        type: swp
        description: "a100-legacy-gpu-002:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp6:
        type: swp
        description: "a100-legacy-gpu-003:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp7:
        type: swp
        description: "a100-legacy-gpu-004:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp8:
        type: swp
        description: "a100-legacy-gpu-005:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp9:
        type: swp
        description: "a100-legacy-gpu-006:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp10:
        type: swp
        description: "a100-legacy-gpu-007:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp11:
        type: swp
        description: "a100-legacy-gpu-008:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp12:
        type: swp
        description: "a100-legacy-gpu-009:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp13:
        type: swp
        description: "a100-legacy-gpu-010:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp14:
        type: swp
        description: "a100-legacy-gpu-011:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp15:
        type: swp
        description: "a100-legacy-gpu-012:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp16:
        type: swp
        description: "a100-legacy-gpu-013:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp17:
        type: swp
        description: "a100-legacy-gpu-014:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp18:
        type: swp
        description: "a100-legacy-gpu-015:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp19:
        type: swp
        description: "a100-legacy-gpu-016:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp20:
        type: swp
        description: "a100-legacy-gpu-017:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp21:
        type: swp
        description: "a100-legacy-gpu-018:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp22:
        type: swp
        description: "a100-legacy-gpu-019:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp23:
        type: swp
        description: "a100-legacy-gpu-020:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp24:
        type: swp
        description: "a100-legacy-gpu-021:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp25:
        type: swp
        description: "a100-legacy-gpu-022:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp26:
        type: swp
        description: "a100-legacy-gpu-023:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp27:
        type: swp
        description: "a100-legacy-gpu-024:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp28:
        type: swp
        description: "a100-legacy-gpu-025:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp29:
        type: swp
        description: "a100-legacy-gpu-026:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp30:
        type: swp
        description: "a100-legacy-gpu-027:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp31:
        type: swp
        description: "a100-legacy-gpu-028:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp32:
        type: swp
        description: "a100-legacy-gpu-029:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp33:
        type: swp
        description: "a100-legacy-gpu-030:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp34:
        type: swp
        description: "a100-legacy-gpu-031:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp35:
        type: swp
        description: "a100-legacy-gpu-032:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp36:
        type: swp
        description: "a100-legacy-gpu-033:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp37:
        type: swp
        description: "a100-legacy-gpu-034:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp38:
        type: swp
        description: "a100-legacy-gpu-035:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp39:
        type: swp
        description: "a100-legacy-gpu-036:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp40:
        type: swp
        description: "a100-legacy-gpu-037:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp41:
        type: swp
        description: "a100-legacy-gpu-038:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp42:
        type: swp
        description: "a100-legacy-gpu-039:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp43:
        type: swp
        description: "a100-legacy-gpu-040:bmc"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp44:
        type: swp
        description: "a100-legacy-compute-leaf-001:mgmt0"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp45:
        type: swp
        description: "a100-legacy-compute-leaf-002:mgmt0"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp46:
        type: swp
        description: "a100-legacy-compute-leaf-003:mgmt0"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp47:
        type: swp
        description: "a100-legacy-compute-leaf-004:mgmt0"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp48:
        type: swp
        description: "a100-legacy-compute-leaf-005:mgmt0"
        link:
          mtu: 9216
          speed: "1G"
          auto-negotiate: "on"
        bridge:
          domain:
            br_default:
              access: 100
      swp49:
        type: swp
        description: "a100-legacy-oob-aggregation-001:swp1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp50:
        type: swp
        description: "a100-legacy-oob-aggregation-002:swp1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      vlan100:
        type: svi
        vlan: 100
        ip:
          address:
            10.1.58.129/26: {}
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000064
        router-id: "10.1.58.48"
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
              swp49:
                peer-group: FABRIC
                type: unnumbered
              swp50:
                peer-group: FABRIC
                type: unnumbered
            address-family:
              ipv4-unicast:
                enable: "on"
                network:
                  10.1.58.48/32: {}
                  10.1.58.128/26: {}
                multipaths:
                  ebgp: 64
    bridge:
      domain:
        br_default:
          vlan:
            "100": {}
    service:
      ntp:
        default:
          server:
            "192.0.2.10":
              iburst: "on"
            "192.0.2.11":
              iburst: "on"
      dns:
        default:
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
