# For Cumulus Linux 5.14, since the spec gives no nos_version.
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: superpod-oob-aggregation-001
    interface:
      lo:
        type: loopback
        ip:
          address:
            10.0.11.64/32: {}
      swp1:
        type: swp
        description: "superpod-oob-access-001:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp2:
        type: swp
        description: "superpod-oob-access-002:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp3:
        type: swp
        description: "superpod-oob-access-003:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp4:
        type: swp
        description: "superpod-oob-access-004:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp5:
        type: swp
        description: "superpod-oob-access-005:swp49"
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
            10.0.11.81/31: {}
      swp64:
        type: swp
        description: site-border-2
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.11.83/31: {}
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000012
        router-id: "10.0.11.64"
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
              swp3:
                peer-group: FABRIC
                type: unnumbered
              swp4:
                peer-group: FABRIC
                type: unnumbered
              swp5:
                peer-group: FABRIC
                type: unnumbered
              "10.0.11.80":
                remote-as: external
                type: numbered
              "10.0.11.82":
                remote-as: external
                type: numbered
            address-family:
              ipv4-unicast:
                enable: "on"
                network:
                  10.0.11.64/32: {}
                multipaths:
                  ebgp: 64
