# Power is an allowance for a switch with all its optics, and is unconfirmed throughout.
qm8700:
  type: infiniband
  ports: 40
  speed: 200G
  splits: [1, 2]
  slower: [100G]
  sharp: true
  units: 1
  power: 780W
  weight: 12.5kg
  source: Ports from the NetBox device-type library. Split and weight unconfirmed.
qm9700:
  type: infiniband
  ports: 64
  speed: 400G
  splits: [1, 2]
  slower: [200G, 100G]
  sharp: true
  units: 1
  power: 1.72kW
  weight: 14.8kg
  source: NVIDIA QM97xx manual. Split unconfirmed.
q3400:
  type: infiniband
  ports: 144
  speed: 800G
  slower: [400G, 200G]
  sharp: true
  units: 4
  power: 7kW
  cords: 8
  weight: 60kg
  source: NetBox device-type library. Slower speeds unconfirmed.
sn4700:
  type: ethernet
  ports: 32
  speed: 400G
  lanes: 8
  splits: [1, 2, 4]
  slower: [200G, 100G]
  nos: cumulus
  units: 1
  power: 1kW
  weight: 11.6kg
  source: Ports and lanes from sonic-buildimage. The rest unconfirmed.
sn5600:
  type: ethernet
  ports: 64
  speed: 800G
  lanes: 8
  splits: [1, 2, 4]
  slower: [400G, 200G, 100G]
  nos: cumulus
  units: 2
  power: 2kW
  weight: 23.5kg
  source: NVIDIA SN5000 manual.
7060dx5-64s:
  type: ethernet
  ports: 64
  speed: 400G
  lanes: 8
  splits: [1, 2, 4]
  slower: [200G, 100G]
  nos: eos
  units: 2
  power: 1.5kW
  weight: 20kg
  source: Arista's port count and speed. The rest unconfirmed.
sn4600c:
  type: ethernet
  ports: 64
  speed: 100G
  slower: [50G, 40G, 25G, 10G]
  nos: cumulus
  units: 2
  power: 700W
  weight: 14.6kg
  source: Unconfirmed.
sn3700c:
  type: ethernet
  ports: 32
  speed: 100G
  splits: [1, 2, 4]
  slower: [50G, 40G, 25G, 10G]
  nos: cumulus
  units: 1
  power: 400W
  weight: 11.1kg
  source: Unconfirmed.
sn3420:
  type: ethernet
  ports: 48
  speed: 25G
  lanes: 1
  slower: [10G, 1G]
  uplinks: {ports: 12, speed: 100G}
  nos: cumulus
  units: 1
  power: 350W
  weight: 8.5kg
  source: NetBox device-type library. Slower speeds unconfirmed.
sn2201:
  type: ethernet
  ports: 48
  speed: 1G
  lanes: 1
  uplinks: {ports: 4, speed: 100G}
  nos: cumulus
  units: 1
  power: 150W
  weight: 7.41kg
  source: NetBox device-type library.
