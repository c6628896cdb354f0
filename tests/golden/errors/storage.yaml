version: 1
name: acme
clusters:
  a:
    pools:
      control: {server: cpu-80, count: 3, role: control-plane}
      gpu: {server: dgx-h100, count: 4}
    storage:
      fast: {type: ceph, pool: osd, disks: /dev/disk/by-id/nvme-OSD_*}
      files: {type: nfs, address: "filer.invalid:/export"}
    tenants:
      vision:
        volumes:
          runs: {storage: fats, size: 1TB}
