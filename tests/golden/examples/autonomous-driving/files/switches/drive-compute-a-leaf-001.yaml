# For Cumulus Linux 5.14, since the spec gives no nos_version.
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: drive-compute-a-leaf-001
    interface:
      lo:
        type: loopback
        ip:
          address:
            10.0.0.128/32: {}
      eth0:
        type: eth
        ip:
          address:
            10.0.5.230/26: {}
          gateway:
            "10.0.5.193": {}
          vrf: mgmt
      swp1:
        type: swp
        description: "drive-train-001:rail0"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.0/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp2:
        type: swp
        description: "drive-train-001:rail1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.16/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp3:
        type: swp
        description: "drive-train-001:rail2"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.32/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp4:
        type: swp
        description: "drive-train-001:rail3"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.48/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp5:
        type: swp
        description: "drive-train-002:rail0"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.2/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp6:
        type: swp
        description: "drive-train-002:rail1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.18/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp7:
        type: swp
        description: "drive-train-002:rail2"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.34/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp8:
        type: swp
        description: "drive-train-002:rail3"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.50/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp9:
        type: swp
        description: "drive-train-003:rail0"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.4/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp10:
        type: swp
        description: "drive-train-003:rail1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.20/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp11:
        type: swp
        description: "drive-train-003:rail2"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.36/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp12:
        type: swp
        description: "drive-train-003:rail3"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.52/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp13:
        type: swp
        description: "drive-train-004:rail0"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.6/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp14:
        type: swp
        description: "drive-train-004:rail1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.22/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp15:
        type: swp
        description: "drive-train-004:rail2"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.38/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp16:
        type: swp
        description: "drive-train-004:rail3"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.54/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp17:
        type: swp
        description: "drive-train-005:rail0"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.8/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp18:
        type: swp
        description: "drive-train-005:rail1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.24/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp19:
        type: swp
        description: "drive-train-005:rail2"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.40/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp20:
        type: swp
        description: "drive-train-005:rail3"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.56/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp21:
        type: swp
        description: "drive-train-006:rail0"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.10/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp22:
        type: swp
        description: "drive-train-006:rail1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.26/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp23:
        type: swp
        description: "drive-train-006:rail2"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.42/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp24:
        type: swp
        description: "drive-train-006:rail3"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.58/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp25:
        type: swp
        description: "drive-train-007:rail0"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.12/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp26:
        type: swp
        description: "drive-train-007:rail1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.28/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp27:
        type: swp
        description: "drive-train-007:rail2"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.44/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp28:
        type: swp
        description: "drive-train-007:rail3"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.60/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp29:
        type: swp
        description: "drive-train-008:rail0"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.14/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp30:
        type: swp
        description: "drive-train-008:rail1"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.30/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp31:
        type: swp
        description: "drive-train-008:rail2"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.46/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp32:
        type: swp
        description: "drive-train-008:rail3"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.62/31: {}
        qos:
          pfc-watchdog:
            state: enable
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000000
        router-id: "10.0.0.128"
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
            neighbor: {}
            address-family:
              ipv4-unicast:
                enable: "on"
                network:
                  10.0.0.128/32: {}
                  10.0.0.0/28: {}
                  10.0.0.16/28: {}
                  10.0.0.32/28: {}
                  10.0.0.48/28: {}
                multipaths:
                  ebgp: 64
          static:
            10.0.0.0/28:
              address-family: ipv4-unicast
              via:
                blackhole:
                  type: blackhole
            10.0.0.16/28:
              address-family: ipv4-unicast
              via:
                blackhole:
                  type: blackhole
            10.0.0.32/28:
              address-family: ipv4-unicast
              via:
                blackhole:
                  type: blackhole
            10.0.0.48/28:
              address-family: ipv4-unicast
              via:
                blackhole:
                  type: blackhole
    qos:
      roce:
        enable: "on"
        mode: lossless
      mapping:
        default-global:
          trust: both
          dscp:
            "26":
              switch-priority: 3
            "48":
              switch-priority: 6
      egress-queue-mapping:
        default-global:
          switch-priority:
            "3":
              traffic-class: 3
            "6":
              traffic-class: 6
      pfc:
        default-global:
          switch-priority:
            "3": {}
          cable-length: 7
      congestion-control:
        default-global:
          traffic-class:
            "3":
              ecn: enable
              min-threshold: 150000
              max-threshold: 1500000
              probability: 100
      pfc-watchdog:
        polling-interval: 100
        robustness: 2
      traffic-pool:
        default-lossy:
          memory-percent: 10
        roce-lossless:
          memory-percent: 90
