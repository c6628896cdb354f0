version: 1
name: autonomous-driving
description: Training, inference, simulation and the storage for a test fleet's recordings, in one air-cooled hall.

clusters:
  drive:
    pools:
      train: {server: v100-sxm2-8x, count: 8}
      infer: {server: t4-4x, count: 31}
      cpu: {server: cpu-80, count: 25}
      hot: {server: storage-ssd, count: 20, role: storage}
      archive: {server: storage-hdd, count: 280, role: storage, per_rack: 9}
      ceph: {server: storage-ssd, count: 6, role: storage}
    fabrics:
      # Each NIC has two 100G ports, one to each switch.
      compute: {type: roce, switch: sn3700c, planes: 2, speed: 100G}
      management: {switch: sn3420, bond: true}
    racks:
      gpu: {count: 5, power: 17.3kW, cooling: air, row: a, holds: [train, infer, network]}
      net: {count: 1, power: 17.3kW, cooling: air, row: a, holds: network}
      cpu: {count: 4, power: 17.3kW, cooling: air, row: a, holds: [cpu, hot, ceph, network]}
      hdd-b: {count: 16, power: 17.3kW, cooling: air, row: b, holds: [archive, network]}
      hdd-c: {count: 16, power: 17.3kW, cooling: air, row: c, holds: [archive, network]}
    floor: {load: 16kN/m2}
    facility: {power_chain: ups, pue: 1.4}
    storage:
      recordings: {type: gpfs, pool: hot, throughput: 40GB/s, files: 1B, iops: 1M}
      volumes: {type: ceph, pool: ceph, replicas: 3}
    workload:
      checkpoint: {size: 40GB, to: recordings}
      datasets:
        camera-frames: {storage: recordings, files: 600M, iops: 400k}
    software:
      nvidia: {driver: 580.178.04, cuda: 12.6}
