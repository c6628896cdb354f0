version: 1
name: superpod
description: Four scalable units of DGX H100 on InfiniBand, with one node's slot given to UFM.

clusters:
  superpod:
    pools:
      gpu:
        server: dgx-h100
        count: 127
        cache: {disks: /dev/disk/by-id/nvme-*3T8*}
      store: {server: storage-nvme, count: 8, role: storage}
    fabrics:
      compute: {type: infiniband, switch: qm9700, ufm: true, sharp: true}
      storage: {type: infiniband, switch: qm9700, oversubscription: 4:3}
    storage:
      lustre: {type: lustre, pool: store, throughput: 250GB/s, iops: 5M, files: 2B}
    workload:
      checkpoint: {size: 5.7TB, to: lustre}
      datasets:
        web-text: {storage: lustre, files: 40M, iops: 300k}
    software:
      nvidia: {driver: 580.178.04, cuda: 13.0}
