# For Cumulus Linux 5.14, since the spec gives no nos_version.
# Written by Rackwright. Change the spec, not this file.
- set:
    system:
      hostname: drive-compute-b-leaf-001
    interface:
      lo:
        type: loopback
        ip:
          address:
            10.0.0.129/32: {}
      eth0:
        type: eth
        ip:
          address:
            10.0.5.231/26: {}
          gateway:
            "10.0.5.193": {}
          vrf: mgmt
      swp1:
        type: swp
        description: "drive-train-001:rail0b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.64/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp2:
        type: swp
        description: "drive-train-001:rail1b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.80/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp3:
        type: swp
        description: "drive-train-001:rail2b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.96/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp4:
        type: swp
        description: "drive-train-001:rail3b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.112/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp5:
        type: swp
        description: "drive-train-002:rail0b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.66/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp6:
        type: swp
        description: "drive-train-002:rail1b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.82/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp7:
        type: swp
        description: "drive-train-002:rail2b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.98/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp8:
        type: swp
        description: "drive-train-002:rail3b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.114/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp9:
        type: swp
        description: "drive-train-003:rail0b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.68/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp10:
        type: swp
        description: "drive-train-003:rail1b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.84/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp11:
        type: swp
        description: "drive-train-003:rail2b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.100/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp12:
        type: swp
        description: "drive-train-003:rail3b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.116/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp13:
        type: swp
        description: "drive-train-004:rail0b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.70/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp14:
        type: swp
        description: "drive-train-004:rail1b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.86/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp15:
        type: swp
        description: "drive-train-004:rail2b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.102/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp16:
        type: swp
        description: "drive-train-004:rail3b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.118/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp17:
        type: swp
        description: "drive-train-005:rail0b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.72/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp18:
        type: swp
        description: "drive-train-005:rail1b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.88/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp19:
        type: swp
        description: "drive-train-005:rail2b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.104/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp20:
        type: swp
        description: "drive-train-005:rail3b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.120/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp21:
        type: swp
        description: "drive-train-006:rail0b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.74/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp22:
        type: swp
        description: "drive-train-006:rail1b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.90/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp23:
        type: swp
        description: "drive-train-006:rail2b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.106/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp24:
        type: swp
        description: "drive-train-006:rail3b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.122/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp25:
        type: swp
        description: "drive-train-007:rail0b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.76/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp26:
        type: swp
        description: "drive-train-007:rail1b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.92/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp27:
        type: swp
        description: "drive-train-007:rail2b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.108/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp28:
        type: swp
        description: "drive-train-007:rail3b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.124/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp29:
        type: swp
        description: "drive-train-008:rail0b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.78/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp30:
        type: swp
        description: "drive-train-008:rail1b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.94/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp31:
        type: swp
        description: "drive-train-008:rail2b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.110/31: {}
        qos:
          pfc-watchdog:
            state: enable
      swp32:
        type: swp
        description: "drive-train-008:rail3b"
        link:
          mtu: 9216
          speed: "100G"
          auto-negotiate: "on"
        ip:
          address:
            10.0.0.126/31: {}
        qos:
          pfc-watchdog:
            state: enable
    router:
      bgp:
        enable: "on"
        autonomous-system: 4200000001
        router-id: "10.0.0.129"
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
                  10.0.0.129/32: {}
                  10.0.0.64/28: {}
                  10.0.0.80/28: {}
                  10.0.0.96/28: {}
                  10.0.0.112/28: {}
                multipaths:
                  ebgp: 64
          static:
            10.0.0.64/28:
              address-family: ipv4-unicast
              via:
                blackhole:
                  type: blackhole
            10.0.0.80/28:
              address-family: ipv4-unicast
              via:
                blackhole:
                  type: blackhole
            10.0.0.96/28:
              address-family: ipv4-unicast
              via:
                blackhole:
                  type: blackhole
            10.0.0.112/28:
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
