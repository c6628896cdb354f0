# For Cumulus Linux 5.14, since the spec gives no nos_version.
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: superpod-management-aggregation-001
    interface:
      lo:
        type: loopback
        ip:
          address:
            10.0.11.16/32: {}
      eth0:
        type: eth
        ip:
          address:
            10.0.13.20/26: {}
          gateway:
            "10.0.13.1": {}
          vrf: mgmt
      swp1:
        type: swp
        description: "superpod-management-access-001:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp2:
        type: swp
        description: "superpod-management-access-002:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp3:
        type: swp
        description: "superpod-management-access-003:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp4:
        type: swp
        description: "superpod-management-access-004:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp5:
        type: swp
        description: "superpod-management-access-005:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp6:
        type: swp
        description: "superpod-management-access-006:swp49"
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
            10.0.11.33/31: {}
      swp64:
        type: swp
        description: site-border-2
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.11.35/31: {}
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000006
        router-id: "10.0.11.16"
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
              swp6:
                peer-group: FABRIC
                type: unnumbered
              "10.0.11.32":
                remote-as: external
                type: numbered
              "10.0.11.34":
                remote-as: external
                type: numbered
            address-family:
              ipv4-unicast:
                enable: "on"
                network:
                  10.0.11.16/32: {}
                multipaths:
                  ebgp: 64
