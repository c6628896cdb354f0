# Power is the maximum draw. Where a model's NIC names are not listed, bring-up names them rail0,
# rail1, ... and mlx5_0, mlx5_1, ... Without `pci`, it finds them in the node's PCI tree.
dgx-a100:
  units: 6
  power: 6.5kW
  cords: 6
  weight: 123.16kg
  vcpus: 256
  memory: 1TB
  system_disk: 1.92TB
  accelerator: a100-sxm
  gpus: 8
  nvswitch: true
  compute:
    count: 8
    speed: 200G
    ports: 1
    devices: [mlx5_0, mlx5_1, mlx5_2, mlx5_3, mlx5_6, mlx5_7, mlx5_8, mlx5_9]
    pci: ["0000:0c:00.0", "0000:12:00.0", "0000:4b:00.0", "0000:54:00.0",
          "0000:8d:00.0", "0000:94:00.0", "0000:ba:00.0", "0000:cc:00.0"]
    labels: [Slot6, Slot7, Slot0, Slot1, Slot8, Slot9, Slot2, Slot3]
    cage: qsfp56
  storage:
    count: 2
    speed: 200G
    devices: [mlx5_4, mlx5_10]
    pci: ["0000:61:00.0", "0000:e1:00.0"]
    labels: [Slot5 P0, Slot4 P0]
    cage: qsfp56
  management: {speed: 100G}
  disks: {count: 8, size: 3.84TB}
  source: >-
    NetBox device-type library, facebookresearch/gcm and NVIDIA/deepops. PCI addresses from
    the interface names in several sites' scripts and listings.
    vCPUs, memory, system disk, slot numbers, storage and management NICs unconfirmed.
dgx-h100:
  units: 8
  power: 10.2kW
  cords: 6
  weight: 130.45kg
  vcpus: 224
  memory: 2TB
  system_disk: 1.92TB
  accelerator: h100-sxm
  gpus: 8
  nvswitch: true
  compute:
    count: 8
    speed: 400G
    ports: 1
    devices: [mlx5_0, mlx5_3, mlx5_4, mlx5_5, mlx5_6, mlx5_9, mlx5_10, mlx5_11]
    ipoib: [ibp24s0, ibp64s0, ibp79s0, ibp94s0, ibp154s0, ibp192s0, ibp206s0, ibp220s0]
    interfaces: [enp24s0np0, enp64s0np0, enp79s0np0, enp94s0np0, enp154s0np0, enp192s0np0, enp206s0np0, enp220s0np0]
    pci: ["0000:18:00.0", "0000:40:00.0", "0000:4f:00.0", "0000:5e:00.0",
          "0000:9a:00.0", "0000:c0:00.0", "0000:ce:00.0", "0000:dc:00.0"]
    labels: [OSFP4P2, OSFP3P2, OSFP3P1, OSFP4P1, OSFP1P2, OSFP2P2, OSFP2P1, OSFP1P1]
    cage: osfp
    ports_per_cage: 2
  storage:
    count: 2
    speed: 400G
    devices: [mlx5_1, mlx5_7]
    pci: ["0000:29:00.0", "0000:aa:00.0"]
    labels: [Slot2 P1, Slot1 P1]
    cage: qsfp112
  management: {speed: 100G, labels: [Slot1 P2, Slot2 P2], cage: qsfp112}
  disks: {count: 8, size: 3.84TB}
  kernel_arguments: pci=realloc=off
  source: >-
    NVIDIA DGX H100/H200 user guide; names, labels and PCI addresses from its table "Network Port
    Mapping". Management ports as in the DGX BasePOD deployment guide. vCPUs and management speed unconfirmed.
dgx-h200: {like: dgx-h100, accelerator: h200-sxm}
dgx-b200:
  units: 10
  power: 14.3kW
  cords: 6
  weight: 142.4kg
  vcpus: 224
  memory: 2TB
  system_disk: 1.92TB
  accelerator: b200
  gpus: 8
  nvswitch: true
  compute:
    count: 8
    speed: 400G
    ports: 1
    devices: [mlx5_4, mlx5_7, mlx5_8, mlx5_9, mlx5_10, mlx5_13, mlx5_14, mlx5_15]
    pci: ["0000:18:00.0", "0000:40:00.0", "0000:4f:00.0", "0000:5e:00.0",
          "0000:9a:00.0", "0000:c0:00.0", "0000:ce:00.0", "0000:dc:00.0"]
    labels: [OSFP4P2, OSFP3P2, OSFP3P1, OSFP4P1, OSFP1P2, OSFP2P2, OSFP2P1, OSFP1P1]
    cage: osfp
    ports_per_cage: 2
  storage:
    count: 2
    speed: 400G
    devices: [mlx5_5, mlx5_11]
    pci: ["0000:29:00.0", "0000:aa:00.0"]
    labels: [Slot2 P1, Slot1 P1]
    cage: qsfp112
  management: {speed: 100G, labels: [Slot1 P2, Slot2 P2], cage: qsfp112}
  disks: {count: 8, size: 3.84TB}
  kernel_arguments: pci=realloc=off
  source: >-
    NVIDIA DGX B200 user guide; device names and PCI addresses from several sites' listings.
    vCPUs, management NICs and the storage ports' labels unconfirmed.
a800-8x:
  units: 6
  power: 6.5kW
  cords: 6
  weight: 100kg
  vcpus: 128
  memory: 1TB
  system_disk: 960GB
  accelerator: a800-sxm
  gpus: 8
  nvswitch: true
  compute: {count: 4, speed: 200G}
  storage: {count: 1, speed: 200G}
  disks: {count: 4, size: 3.84TB}
  source: &typical A typical configuration, not one vendor's product. Unconfirmed.
h800-8x:
  units: 8
  power: 10.2kW
  cords: 6
  weight: 120kg
  vcpus: 192
  memory: 1TB
  system_disk: 960GB
  accelerator: h800-sxm
  gpus: 8
  nvswitch: true
  compute: {count: 8, speed: 400G}
  storage: {count: 2, speed: 200G}
  disks: {count: 4, size: 3.84TB}
  source: *typical
h100-4x:
  units: 4
  power: 5kW
  cords: 4
  weight: 65kg
  vcpus: 128
  memory: 512GB
  system_disk: 960GB
  accelerator: h100-sxm
  gpus: 4
  compute: {count: 4, speed: 400G}
  storage: {count: 1, speed: 200G}
  disks: {count: 4, size: 3.84TB}
  source: *typical
v100-sxm2-8x:
  units: 4
  power: 3.5kW
  cords: 4
  weight: 60kg
  vcpus: 80
  memory: 384GB
  system_disk: 960GB
  accelerator: v100-sxm2
  gpus: 8
  compute: {count: 4, speed: 100G}
  storage: {count: 2, speed: 100G}
  disks: {count: 4, size: 1.92TB}
  source: *typical
t4-4x:
  units: 2
  power: 1kW
  weight: 28kg
  vcpus: 64
  memory: 192GB
  accelerator: t4
  gpus: 4
  disks: {count: 2, size: 1.92TB}
  source: *typical
ascend-910b-8x:
  units: 4
  power: 5.2kW
  cords: 4
  weight: 75kg
  vcpus: 192
  memory: 1TB
  system_disk: 960GB
  accelerator: ascend-910b
  gpus: 8
  compute: {count: 8, speed: 200G}
  storage: {count: 2, speed: 100G}
  disks: {count: 4, size: 3.84TB}
  source: Compute ports from Ascend/ascend-deployer. The rest is a typical configuration, unconfirmed.
mi300x-8x:
  units: 8
  power: 10kW
  cords: 6
  weight: 120kg
  vcpus: 192
  memory: 2TB
  system_disk: 960GB
  accelerator: mi300x
  gpus: 8
  compute: {count: 8, speed: 400G}
  storage: {count: 2, speed: 200G}
  disks: {count: 8, size: 3.84TB}
  source: *typical
cpu-80: {units: 2, power: 700W, weight: 25kg, vcpus: 80, memory: 192GB, source: *typical}
storage-nvme:
  units: 2
  power: 1.2kW
  weight: 32kg
  vcpus: 64
  storage: {count: 2, speed: 200G}
  disks: {count: 24, size: 15.36TB}
  source: *typical
storage-ssd:
  units: 2
  power: 700W
  weight: 30kg
  vcpus: 48
  storage: {count: 2, speed: 100G}
  disks: {count: 24, size: 3.84TB, kind: ssd}
  source: *typical
storage-hdd:
  units: 4
  power: 1.1kW
  weight: 90kg
  vcpus: 48
  disks: {count: 60, size: 18TB, kind: hdd}
  source: *typical
