# For Cumulus Linux 5.14, since the spec gives no nos_version.
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: drive-management-aggregation-001
    interface:
      lo:
        type: loopback
        ip:
          address:
            10.0.0.160/32: {}
      eth0:
        type: eth
        ip:
          address:
            10.0.6.8/26: {}
          gateway:
            "10.0.6.1": {}
          vrf: mgmt
      swp1:
        type: swp
        description: "drive-management-access-001:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp2:
        type: swp
        description: "drive-management-access-002:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp3:
        type: swp
        description: "drive-management-access-003:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp4:
        type: swp
        description: "drive-management-access-004:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp5:
        type: swp
        description: "drive-management-access-005:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp6:
        type: swp
        description: "drive-management-access-006:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp7:
        type: swp
        description: "drive-management-access-007:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp8:
        type: swp
        description: "drive-management-access-008:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp9:
        type: swp
        description: "drive-management-access-009:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp10:
        type: swp
        description: "drive-management-access-010:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp11:
        type: swp
        description: "drive-management-access-011:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp12:
        type: swp
        description: "drive-management-access-012:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp13:
        type: swp
        description: "drive-management-access-013:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp14:
        type: swp
        description: "drive-management-access-014:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp15:
        type: swp
        description: "drive-management-access-015:swp49"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
      swp16:
        type: swp
        description: "drive-management-access-016:swp49"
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
            10.0.0.177/31: {}
      swp64:
        type: swp
        description: site-border-2
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.179/31: {}
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000018
        router-id: "10.0.0.160"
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
              swp7:
                peer-group: FABRIC
                type: unnumbered
              swp8:
                peer-group: FABRIC
                type: unnumbered
              swp9:
                peer-group: FABRIC
                type: unnumbered
              swp10:
                peer-group: FABRIC
                type: unnumbered
              swp11:
                peer-group: FABRIC
                type: unnumbered
              swp12:
                peer-group: FABRIC
                type: unnumbered
              swp13:
                peer-group: FABRIC
                type: unnumbered
              swp14:
                peer-group: FABRIC
                type: unnumbered
              swp15:
                peer-group: FABRIC
                type: unnumbered
              swp16:
                peer-group: FABRIC
                type: unnumbered
              "10.0.0.176":
                remote-as: external
                type: numbered
              "10.0.0.178":
                remote-as: external
                type: numbered
            address-family:
              ipv4-unicast:
                enable: "on"
                network:
                  10.0.0.160/32: {}
                multipaths:
                  ebgp: 64
