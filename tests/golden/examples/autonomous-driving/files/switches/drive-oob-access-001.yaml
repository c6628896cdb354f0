# For Cumulus Linux 5.14, since the spec gives no nos_version.
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: drive-oob-access-001
    interface:
      lo:
        type: loopback
        ip:
          address:
            10.0.0.192/32: {}
      swp1:
        type: swp
        description: "drive-train-001:bmc"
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
        description: "drive-train-002:bmc"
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
        description: "drive-train-003:bmc"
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
        description: "drive-train-004:bmc"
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
        description: "drive-train-005:bmc"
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
        description: "drive-train-006:bmc"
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
        description: "drive-train-007:bmc"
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
        description: "drive-train-008:bmc"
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
        description: "drive-infer-001:bmc"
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
        description: "drive-infer-002:bmc"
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
        description: "drive-infer-003:bmc"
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
        description: "drive-infer-004:bmc"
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
        description: "drive-infer-005:bmc"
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
        description: "drive-infer-006:bmc"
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
        description: "drive-infer-007:bmc"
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
        description: "drive-infer-008:bmc"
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
        description: "drive-infer-009:bmc"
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
        description: "drive-infer-010:bmc"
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
        description: "drive-infer-011:bmc"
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
        description: "drive-infer-012:bmc"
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
        description: "drive-infer-013:bmc"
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
        description: "drive-infer-014:bmc"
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
        description: "drive-infer-015:bmc"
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
        description: "drive-infer-016:bmc"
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
        description: "drive-infer-017:bmc"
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
        description: "drive-infer-018:bmc"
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
        description: "drive-infer-019:bmc"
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
        description: "drive-infer-020:bmc"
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
        description: "drive-infer-021:bmc"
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
        description: "drive-infer-022:bmc"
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
        description: "drive-infer-023:bmc"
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
        description: "drive-infer-024:bmc"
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
        description: "drive-infer-025:bmc"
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
        description: "drive-infer-026:bmc"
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
        description: "drive-infer-027:bmc"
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
        description: "drive-infer-028:bmc"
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
        description: "drive-infer-029:bmc"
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
        description: "drive-infer-030:bmc"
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
        description: "drive-infer-031:bmc"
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
        description: "drive-cpu-001:bmc"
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
        description: "drive-cpu-002:bmc"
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
        description: "drive-cpu-003:bmc"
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
        description: "drive-cpu-004:bmc"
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
        description: "drive-cpu-005:bmc"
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
        description: "drive-cpu-006:bmc"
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
        description: "drive-cpu-007:bmc"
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
        description: "drive-cpu-008:bmc"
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
        description: "drive-cpu-009:bmc"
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
        description: "drive-oob-aggregation-001:swp1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp50:
        type: swp
        description: "drive-oob-aggregation-002:swp1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      vlan100:
        type: svi
        vlan: 100
        ip:
          address:
            10.0.4.1/26: {}
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000019
        router-id: "10.0.0.192"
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
                  10.0.0.192/32: {}
                  10.0.4.0/26: {}
                multipaths:
                  ebgp: 64
    bridge:
      domain:
        br_default:
          vlan:
            "100": {}
