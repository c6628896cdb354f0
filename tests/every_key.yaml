# One cluster that states every key, each with another value than its default.
version: 1
name: acme
description: The fleet
currency: EUR
addressing: {prefixes: 10.64.0.0/10, exclude: 10.64.0.0/16, first_asn: 4210000000, last_asn: 4220000000}
phases: {first: {a: {gpu: 1}}}
central:
  cluster: a
  queue: b
  store:
    objects: {url: "https://s3.example.com/fleet", region: eu, ca: ca.pem}
    name: acme-data
    metadata_memory: 20GB
    metadata_size: 800GB
    trash: 8d
    encryption: {key: key.pem, passphrase_env: OTHER}
    backups: {every: 2h, keep: 3d}
    snapshots: {every: 6h, keep: 1d}
    offsite: {url: "https://far.example.com/copy", every: 12h, region: ap, ca: ca.pem, access_key_env: OTHER, secret_key_env: OTHER}
clusters:
  b:
    scheduler: kubernetes
    adopt: {kubeconfig: cloud, context: cloud-a100, probe_image: "python:3", probe_namespace: probes,
            distribution: gke, nvidia_driver: operator}
    pools:
      gpu:
        server: dgx-h100
        count: 1
        selector: {kind: h100}
        rdma: {type: roce, resources: {rdma/roce: 1}, networks: default/rail, gke_networks: rdma-0, devices: mlx5_0, env: {NCCL_IB_TC: "106"}}
      ib: {server: dgx-h100, count: 1, selector: {kind: ib}, rdma: {type: infiniband, interfaces: ib0}}
    tenants: {t: {}}
  a:
    description: The cluster
    pools:
      gpu:
        server: dgx-h100
        description: The pool
        count: 2
        grow_to: 4
        fabrics: [compute]
        isolate: true
        per_rack: 1
        nodes:
          - {name: a-gpu-001, state: spare, rack: r-02, unit: 20, bmc: 192.168.0.50, macs: "0c:42:a1:00:00:01", serial: S1, description: The node,
             bmc_fingerprint: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
        cache: {disks: /dev/disk/by-id/nvme-*, size: 2TB, kind: ssd, model: X, count: 2, raid: true, mount: /fast}
        os_disk: /dev/disk/by-id/boot
        power_cap: 9kW
        labels: {team: a}
        taints: team=a:NoSchedule
        selector: {kind: h100}
      shared: {server: dgx-h100, count: 1, gpu_shares: 4, selector: {kind: shared}}
      amd: {server: mi300x-8x, count: 1, selector: {kind: amd}}
      npu: {server: ascend-910b-8x, count: 1, selector: {kind: npu}}
      osd: {server: storage-nvme, count: 2, role: storage, per_rack: 1, selector: {kind: osd}}
      control: {server: cpu-80, count: 1, role: control-plane}
    fabrics:
      compute:
        type: roce
        switch: sn5600
        nos: sonic
        nos_version: "4.1"
        prefixes: 172.16.0.0/14
        topology: clos
        layout: tor
        tiers: 2
        oversubscription: {leaf: "2:1", spine: "2:1"}
        speed: 200G
        uplink_speed: 400G
        mtu: 8000
        switch_links: numbered
        pods_per_rail: 8
        vfs: 2
        adaptive_routing: false
        qos: {dscp: 24, priority: 4, cnp_dscp: 46, cnp_priority: 7, ecn_min_kb: 200, ecn_max_kb: 2000, ecn_probability: 50, watchdog_ms: 300}
      storage: {type: infiniband, switch: qm9700, breakout: false, planes: 1, ufm: true, sharp: true, ipoib: false, mtu: 4000}
      management: {switch: sn4600c, core_switch: sn4700, nos: cumulus, nos_version: "5.9", prefixes: 172.24.0.0/16, border_asn: 65001, bond: false}
      oob:
        existing: {prefix: 192.168.0.0/22, gateway: 192.168.0.9, exclude: 192.168.0.0/28, fixed: {a-management-access-001: 192.168.0.99}, carried_by: compute}
    racks:
      r: {count: 8, description: The racks, units: 52, power: 50kW, feeds: 3, phases: "1", cooling: cold-plate, cooling_capacity: 60kW,
          max_weight: 900kg, price: 900, row: north, holds: [gpu, shared, amd, npu, osd, control, network]}
    floor: {racks_per_row: 2, rack_width: 800mm, row_pitch: 4m, load: 12kN/m2}
    facility: {power_chain: hvdc, pue: 1.1}
    materials: {spares: 5%}
    access:
      user: ops
      switch_user: net
      ssh_key: key.pem
      known_hosts: ca.pem
      bmc: {user: bmc, password_env: OTHER, ca: ca.pem, port: 8443}
    boot: {server: 10.9.0.1, port: 8070, public_key: ssh-ed25519 AAAA, source: "https://example.com/a.iso",
           kernel: "https://example.com/k", initrd: "https://example.com/i"}
    switches:
      ntp: ntp.example.com
      dns: 192.0.2.53
      syslog: [{host: 192.0.2.14, port: 6514, protocol: tcp}]
      snmp: {location: Hall 1, contact: The NOC, users: {monitor: {auth_password_env: OTHER, privacy_password_env: OTHER}}}
      tacacs: {servers: 192.0.2.49, key_env: OTHER, port: 4949}
      users:
        ops: {role: admin, password_hash_env: OTHER, keys: ssh-ed25519 AAAA}
        guest: {password_hash: "$6$salt$aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
        gone: {absent: true}
      banner: Authorised use only.
      management_acl: 192.0.2.0/24
      management_vrf: mgmt
      extra: {cumulus: {system: {timezone: UTC}}, sonic: {LLDP: {GLOBAL: {hello_time: 5}}}, eos: event-monitor, frr: log syslog,
              nvos: nv set system timezone UTC, infiniband: clock timezone UTC}
      by_fabric: {management: {radius: {servers: 192.0.2.18, key_env: OTHER}}}
      by_name: {a-management-access-001: {banner: The first switch.}}
    zero_touch: {password_hash: "$6$salt$aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
                 url: "https://example.com/ztp", public_key: ssh-ed25519 AAAA, macs: {a-management-access-001: "0c:42:a1:00:00:02"}}
    checks: {thresholds: {pue: "1.05"}, waive: {control-plane-single: A test.}}
    software:
      os: ubuntu-24.04
      mirror: https://mirror.example.com
      repositories: {site: {url: "https://example.com/apt", suite: noble main, key: "https://example.com/key", trusted: true}}
      image_mirrors: {registry: "https://images.example.com"}
      time_servers: ntp.example.com
      name_servers: 10.9.0.2
      users: {ann: {keys: ssh-ed25519 AAAA, uid: 2000, sudo: true}}
      harden_ssh: false
      audit: false
      tuning: false
      sysctls: {vm.swappiness: "1"}
      kernel_arguments: quiet
      pcie_acs: keep
      nvidia: {driver: 575.51.02, source: nvidia, modules: proprietary, gpudirect: peermem, storage: true, fabric_manager: 575.51.01, cuda: "13.0"}
      amd: {driver: 6.4.3, rocm: 6.4.3}
      ascend: {driver: 24.1.0, url: "https://example.com/a.run", sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
      rdma: {stack: doca, doca: 3.1.0}
      nccl: {NCCL_DEBUG: INFO}
      ucx: {UCX_TLS: rc}
      hccl: {HCCL_BUFFSIZE: "100"}
      juicefs: {version: 1.3.0, url: "https://example.com/j.tar.gz", sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
      containerd: {restrict_oom_score: true, apparmor: false}
      kubernetes:
        version: 1.33.1
        image_repository: images.example.com
        load_balancer: api.example.com
        cni: {manifests: [{url: "https://example.com/cni.yaml", sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]}
        oidc: {issuer: "https://login.example.com", client_id: k, username_claim: sub, groups_claim: roles,
               ca: "-----BEGIN CERTIFICATE-----AAAA-----END CERTIFICATE-----"}
        etcd_backups: 3
        cluster: {clusterName: x}
        kubelet: {maxPods: 50}
        proxy: {mode: ipvs}
        patches: {etcd: {a: b}}
        corefile: ".:53 {}"
    tenants:
      u: {}
      t:
        description: The tenant
        groups: g
        viewers: v
        accounts: ann
        privileged: true
        rotation: 1
        notify: {type: slack, url_env: OTHER}
        quota: {gpus: 12, cpus: 9, memory: 1TB, guaranteed: {h100-sxm: 4}, borrow: false, lend: false, shares: 3}
        volumes:
          data: {storage: central, size: 1TB, files: 1M, shared_with: u, s3: true, users: {ann: {size: 1GB, files: 5, login: ann@example.com}}, common: models}
          disk: {storage: ceph, size: 1TB, block: true}
          old: {storage: nfs, size: 1TB}
        dev: {d: {image: "a:1", user: ann, home: old, priority: low}}
    storage:
      local: {type: local-nvme, pool: gpu, size: 2TB, description: The store}
      ceph: {type: ceph, pool: osd, disks: /dev/disk/by-id/osd-*, replicas: 2, serves: block, device_class: ssd, key_type: aes256k, plain_http: true, size: 2TB, heads: 2}
      nfs: {type: nfs, address: "filer:/x", options: soft, heads: 2, quotas: true, retention: 2d, delete_expired: true, tier: hot,
            throughput: 1GB/s, iops: 1k, files: 1k, replicas: 2, pool: osd}
      gpfs: {type: gpfs, address: fs1, mount: /fs1, client: gpfs, api: a.example.com, user: me, password_env: OTHER, ca: ca.pem, cluster_id: "1"}
      vast: {type: vast, address: "v:/x", vip_pool: main, view_policy: own, user: me, password_env: OTHER, ca: ca.pem}
      disks: {type: nvme-of, targets: 10.9.0.3, transport: rdma}
      theirs: {type: existing, storage_class: theirs, shared: false}
      planned: {type: juicefs, name: planned, metadata: "redis://db.example.com/1", metadata_ca: ca.pem, password_env: OTHER, trash: 2d, rpo: 1h}
    central:
      lines: [100G, 10G]
      addresses: [{objects: 10.9.0.4, metadata: 10.9.0.5}, {objects: 10.9.0.6, metadata: 10.9.0.7}]
      read_ahead: 64MiB
      readers_per_gpu: 100000
      warm_limit: 1GB/s
    workload:
      checkpoint: {size: 1TB, to: nfs}
      datasets:
        text: {storage: central, size: 100TB, warm: t/data/text, pools: gpu}
        small: {storage: nfs, files: 1M, iops: 1M}
    health:
      fence: false
      limit: "3"
      silent_after: 90s
      power_off: false
      alertmanager: "https://alerts.example.com"
      xids: {"63": fence}
      findings: {gpu-ecc: warn}
      notify: {type: feishu, url_env: OTHER, secret_env: OTHER, ca: ca.pem, events: fenced}
      tickets: {type: slack, url_env: OTHER}
      screen: {image: "a:1", command: x, floor: 1GB/s, tolerance: 20%, timeout: 1min}
    platform:
      device_plugin: {enabled: true, image: "a:1"}
      default: "on"
      components:
        loki: {state: "on", version: 1.0.0, chart: "oci://example.com/c", namespace: logs, values: {a: b}}
        jobset: {state: site, version: 1.0.0, chart: "oci://example.com/c", namespace: sets, values: {a: b}}
        tenant-guard: {namespace: guard, values: {a: b}}
        gpfs-csi: {namespace: scale, values: {a: b}}
        weka-csi: {state: "on"}
      charts: oci://example.com/charts
      pool: osd
      storage_class: block
      images: {origins: registry, cache_size: 1GB, preheat: "a:1", saved: images.example.com/saved, saved_size: 2TB, tools: {nginx: "a:1", ceph: "a:1", juicefs-enterprise: "a:1"}}
      gateway: {tls_secret: tls}
      monitoring: {retention: 7d, size: 1GB}
      verify: {ready_timeout: 30m, timeout: 10m, skip_classes: block}
