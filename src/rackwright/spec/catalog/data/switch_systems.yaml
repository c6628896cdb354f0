# {port} counts front-panel ports from 1 and {part} a split port's links from 0, as {letter} does
# from a. {lane} counts the switch's lanes from 0, {sublane} one port's lanes from 1, {number} links from 1.
infiniband: &numbered  # MLNX-OS
  single_lane: "{number}"
  whole: "{number}"
  split: "{number}"
  management: mgmt0
  source: The numbers that ibnetdiscover and iblinkinfo print.
nvos:
  <<: *numbered
  management: eth0
  source: The same numbers. The management port from the NetBox device-type library.
cumulus: &linux
  single_lane: swp{port}
  whole: swp{port}
  split: swp{port}s{part}
  management: eth0
  source: Cumulus Linux documentation.
frr: *linux
sonic:
  single_lane: Ethernet{lane}
  whole: Ethernet{lane}
  split: Ethernet{lane}
  management: eth0
  source: port_config.ini files in sonic-buildimage.
eos:
  single_lane: Ethernet{port}
  whole: Ethernet{port}/1
  split: Ethernet{port}/{sublane}
  management: Management1
  source: Expected configurations in aristanetworks/avd.
