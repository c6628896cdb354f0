# For Cumulus Linux 5.14, since the spec gives no nos_version.
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: superpod-oob-access-001
    interface:
      lo:
        type: loopback
        ip:
          address:
            10.0.11.48/32: {}
      swp1:
        type: swp
        description: "superpod-gpu-001:bmc"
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
        description: "superpod-gpu-002:bmc"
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
        description: "superpod-gpu-003:bmc"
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
        description: "superpod-gpu-004:bmc"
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
        description: "superpod-gpu-005:bmc"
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
        description: "superpod-gpu-006:bmc"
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
        description: "superpod-gpu-007:bmc"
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
        description: "superpod-gpu-008:bmc"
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
        description: "superpod-gpu-009:bmc"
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
        description: "superpod-gpu-010:bmc"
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
        description: "superpod-gpu-011:bmc"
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
        description: "superpod-gpu-012:bmc"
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
        description: "superpod-gpu-013:bmc"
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
        description: "superpod-gpu-014:bmc"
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
        description: "superpod-gpu-015:bmc"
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
        description: "superpod-gpu-016:bmc"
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
        description: "superpod-gpu-017:bmc"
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
        description: "superpod-gpu-018:bmc"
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
        description: "superpod-gpu-019:bmc"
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
        description: "superpod-gpu-020:bmc"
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
        description: "superpod-gpu-021:bmc"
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
        description: "superpod-gpu-022:bmc"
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
        description: "superpod-gpu-023:bmc"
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
        description: "superpod-gpu-024:bmc"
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
        description: "superpod-gpu-025:bmc"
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
        description: "superpod-gpu-026:bmc"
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
        description: "superpod-gpu-027:bmc"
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
        description: "superpod-gpu-028:bmc"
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
        description: "superpod-gpu-029:bmc"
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
        description: "superpod-gpu-030:bmc"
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
        description: "superpod-gpu-031:bmc"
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
        description: "superpod-gpu-032:bmc"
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
        description: "superpod-gpu-033:bmc"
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
        description: "superpod-gpu-034:bmc"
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
        description: "superpod-gpu-035:bmc"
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
        description: "superpod-gpu-036:bmc"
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
        description: "superpod-gpu-037:bmc"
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
        description: "superpod-gpu-038:bmc"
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
        description: "superpod-gpu-039:bmc"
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
        description: "superpod-gpu-040:bmc"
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
        description: "superpod-gpu-041:bmc"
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
        description: "superpod-gpu-042:bmc"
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
        description: "superpod-gpu-043:bmc"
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
        description: "superpod-gpu-044:bmc"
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
        description: "superpod-gpu-045:bmc"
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
        description: "superpod-gpu-046:bmc"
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
        description: "superpod-gpu-047:bmc"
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
        description: "superpod-gpu-048:bmc"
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
        description: "superpod-oob-aggregation-001:swp1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp50:
        type: swp
        description: "superpod-oob-aggregation-002:swp1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      vlan100:
        type: svi
        vlan: 100
        ip:
          address:
            10.0.12.1/26: {}
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000007
        router-id: "10.0.11.48"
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
                  10.0.11.48/32: {}
                  10.0.12.0/26: {}
                multipaths:
                  ebgp: 64
    bridge:
      domain:
        br_default:
          vlan:
            "100": {}
