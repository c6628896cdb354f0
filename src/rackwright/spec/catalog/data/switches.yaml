# Power is an allowance for a switch with all its optics, and is unconfirmed throughout.
# The system `frr` is Linux with the mlxsw driver, which drives NVIDIA's Spectrum ASICs.
qm8700:
  type: infiniband
  ports: 40
  speed: 200G
  splits: [1, 2]
  slower: [100G]
  cage: qsfp56
  asic: quantum
  systems: [infiniband]
  sharp: true
  units: 1
  power: 780W
  weight: 12.5kg
  source: >-
    Ports from the NetBox device-type library. Split and weight unconfirmed.
qm9700:
  type: infiniband
  ports: 64
  speed: 400G
  splits: [1, 2]
  slower: [200G, 100G]
  cage: osfp
  ports_per_cage: 2
  asic: quantum-2
  systems: [infiniband]
  sharp: true
  units: 1
  power: 1.72kW
  weight: 14.8kg
  source: >-
    NVIDIA QM97xx manual. Split unconfirmed.
q3400:
  type: infiniband
  ports: 144
  speed: 800G
  slower: [400G, 200G]
  cage: osfp
  ports_per_cage: 2
  asic: quantum-3
  systems: [nvos]
  sharp: true
  units: 4
  power: 7kW
  cords: 8
  inlet: c20
  weight: 60kg
  source: >-
    NetBox device-type library; NVOS from NVIDIA's XDR switch manual. Slower speeds unconfirmed.
sn4700:
  type: ethernet
  ports: 32
  speed: 400G
  lanes: 8
  splits: [1, 2, 4]
  slower: [200G, 100G]
  nos: cumulus
  cage: qsfp-dd
  asic: spectrum-3
  systems: [cumulus, sonic, frr]
  sonic:
    packet_buffer: 60817392B
    breakout_modes:
      - "1x400G[200G,100G,50G,40G,25G,10G,1G]"
      - "2x200G[100G,50G,40G,25G,10G,1G]"
      - "4x100G[50G,25G,10G,1G]"
  units: 1
  power: 1kW
  weight: 11.6kg
  source: >-
    Ports, lanes, breakout and buffer from sonic-buildimage 202511, hardware SKU ACS-MSN4700. The
    rest unconfirmed.
sn5600:
  type: ethernet
  ports: 64
  speed: 800G
  lanes: 8
  splits: [1, 2, 4]
  slower: [400G, 200G, 100G]
  nos: cumulus
  cage: osfp
  asic: spectrum-4
  systems: [cumulus, sonic, frr]
  sonic:
    packet_buffer: 158229504B
    breakout_modes:
      - "1x800G[400G,200G,100G,50G,40G,25G,10G]"
      - "2x400G[200G,100G,50G,40G,25G,10G]"
      - "4x200G[100G,50G,25G,10G]"
  units: 2
  power: 2kW
  weight: 23.5kg
  source: >-
    NVIDIA SN5000 manual. Lanes, breakout and buffer from sonic-buildimage 202511, hardware SKU
    ACS-SN5600.
7060dx5-64s:
  type: ethernet
  ports: 64
  speed: 400G
  lanes: 8
  splits: [1, 2, 4]
  slower: [200G, 100G]
  nos: eos
  cage: qsfp-dd
  asic: tomahawk-4
  systems: [eos, sonic]
  sonic:
    alias: Ethernet{port}/1
    split_alias: Ethernet{port}/{sublane}
    first_lanes: [
      17, 9, 49, 33, 81, 65, 113, 97, 145, 129, 177, 161, 209, 193, 241, 233,
      281, 257, 305, 289, 337, 321, 369, 353, 401, 385, 433, 417, 465, 449, 481, 505,
      1, 25, 57, 41, 89, 73, 121, 105, 153, 137, 185, 169, 217, 201, 249, 225,
      273, 265, 313, 297, 345, 329, 377, 361, 409, 393, 441, 425, 473, 457, 497, 489]
    breakout_modes:
      - "1x400G[200G,100G,50G,40G,25G,10G]"
      - "2x200G[100G,50G,40G,25G,10G]"
      - "4x100G[50G,40G,25G,10G]"
  units: 2
  power: 1.5kW
  weight: 20kg
  source: >-
    Ports, lanes, breakout and ASIC from sonic-buildimage 202511, hardware SKU Arista-7060DX5-64S,
    which has no buffer tables. The rest unconfirmed.
sn4600c:
  type: ethernet
  ports: 64
  speed: 100G
  slower: [50G, 40G, 25G, 10G]
  nos: cumulus
  cage: qsfp28
  asic: spectrum-3
  systems: [cumulus, sonic, frr]
  sonic:
    lane_step: 8
    packet_buffer: 60817392B
    breakout_modes:
      - "1x100G[50G,40G,25G,10G,1G]"
      - "2x50G[25G,10G,1G]"
  units: 2
  power: 700W
  weight: 14.6kg
  source: >-
    Ports, lanes, speeds and buffer from sonic-buildimage 202511, hardware SKU ACS-MSN4600C. The
    rest unconfirmed.
sn3700c:
  type: ethernet
  ports: 32
  speed: 100G
  splits: [1, 2, 4]
  slower: [50G, 40G, 25G, 10G]
  nos: cumulus
  cage: qsfp28
  asic: spectrum-2
  systems: [cumulus, sonic, frr]
  sonic:
    packet_buffer: 34287552B
    breakout_modes:
      - "1x100G[50G,40G,25G,10G,1G]"
      - "2x50G[25G,10G,1G]"
      - "4x25G[10G,1G]"
  units: 1
  power: 400W
  weight: 11.1kg
  source: >-
    Ports, lanes, breakout and buffer from sonic-buildimage 202511, hardware SKU ACS-MSN3700C. The
    rest unconfirmed.
sn3420:
  type: ethernet
  ports: 48
  speed: 25G
  lanes: 1
  slower: [10G, 1G]
  uplinks: {ports: 12, speed: 100G, cage: qsfp28}
  nos: cumulus
  cage: sfp28
  asic: spectrum-2
  systems: [cumulus, sonic, frr]
  sonic:
    name_step: 4
    lane_step: 4
    packet_buffer: 34287552B
  units: 1
  power: 350W
  weight: 8.5kg
  source: >-
    NetBox device-type library. Lanes, speeds and buffer from sonic-buildimage 202511, hardware SKU
    ACS-MSN3420.
sn2201:
  type: ethernet
  ports: 48
  speed: 1G
  lanes: 1
  uplinks: {ports: 4, speed: 100G, cage: qsfp28}
  nos: cumulus
  cage: rj45
  asic: spectrum
  systems: [cumulus, sonic, frr]
  sonic:
    lane_step: 4
    packet_buffer: 13945824B
  units: 1
  power: 150W
  weight: 7.41kg
  source: >-
    NetBox device-type library. Lanes and buffer from sonic-buildimage 202511, hardware SKU
    ACS-SN2201.
7260cx3-64:
  type: ethernet
  ports: 64
  speed: 100G
  slower: [50G, 40G, 25G, 10G]
  nos: eos
  cage: qsfp28
  asic: tomahawk-2
  systems: [eos]
  units: 2
  power: 700W
  weight: 16kg
  source: Ports and ASIC from sonic-buildimage. The rest unconfirmed.
7050sx3-48yc8:
  type: ethernet
  ports: 48
  speed: 25G
  lanes: 1
  slower: [10G, 1G]
  uplinks: {ports: 8, speed: 100G, cage: qsfp28}
  nos: eos
  cage: sfp28
  asic: trident-3
  systems: [eos]
  units: 1
  power: 301W
  weight: 9.5kg
  source: NetBox device-type library. Slower speeds, ASIC and weight unconfirmed.
7010tx-48:
  type: ethernet
  ports: 48
  speed: 1G
  lanes: 1
  uplinks: {ports: 4, speed: 25G, lanes: 1, cage: sfp28}
  nos: eos
  cage: rj45
  systems: [eos]
  units: 1
  power: 106W
  weight: 4.5kg
  source: NetBox device-type library. Weight unconfirmed.
