# Only `node` is a machine. The others have addresses in the test's network, where nothing answers.
version: 1
name: mounts
addressing: {prefixes: [198.18.0.0/15]}
clusters:
  a:
    access: {user: ops, ssh_key: id, known_hosts: known_hosts}
    software: {repositories: {}, time_servers: 192.0.2.1}
    fabrics:
      management: {existing: {prefix: 192.0.2.0/24, gateway: 192.0.2.1}}
    pools:
      control: {server: cpu-80, role: control-plane, nodes: [{name: control, address: 192.0.2.10}]}
      osd:
        server: storage-nvme
        role: storage
        per_rack: 1
        nodes:
          - {name: osd-1, address: 192.0.2.11}
          - {name: osd-2, address: 192.0.2.12}
          - {name: osd-3, address: 192.0.2.13}
      work: {server: cpu-80, nodes: [{name: node, address: 192.0.2.2}]}
    storage:
      files: {type: nfs, address: "192.0.2.3:/srv/files", quotas: false}
      appliance: {type: vast, address: "192.0.2.4:/srv/appliance", quotas: false}  # NFS 3
      disks: {type: nvme-of, targets: [192.0.2.3, 192.0.2.5]}
      fast: {type: ceph, pool: osd, disks: /dev/disk/by-id/nvme-OSD_*, device_class: nvme}
      bulk:
        type: ceph
        pool: osd
        disks: /dev/disk/by-id/nvme-OSD_*
        erasure: 2+1
        serves: [file, block, object]
    tenants:
      vision:
        accounts: ops
        volumes:
          files: {storage: files, size: 1GB, shared_with: speech}
          appliance: {storage: appliance, size: 1GB}
          disk: {storage: disks, size: 320MiB, namespace: 1b4e28ba-2fa1-11d2-883f-0016d3cca427}
          fast: {storage: fast, size: 8MiB}
          bulk: {storage: bulk, size: 8MiB}
          fast-disk: {storage: fast, size: 16MiB, block: true}
          bulk-disk: {storage: bulk, size: 16MiB, block: true}
      speech: {}
