# For Cumulus Linux 5.14, since the spec gives no nos_version.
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
      snmp-server:
        state: enabled
        listening-address:
          all:
            vrf: mgmt
        username:
          monitor:
            auth-sha:
              "${SNMP_AUTH}":
                encrypt-aes:
                  "${SNMP_PRIVACY}": {}
        system-contact: "noc@example.com"
      aaa:
        tacacs:
          vrf: mgmt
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
