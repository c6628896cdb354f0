# Part numbers, by the ids of plan/part_names.py. A part or a length that no source gave is left out.
osfp-finned-2x400g-sr4:
  maker: NVIDIA
  number: MMA4Z00-NS
  source: NVIDIA's product specification. The DGX SuperPOD H100 reference architecture orders it as 980-9I510-00NS00.
osfp-flat-top-2x400g-sr4:
  maker: NVIDIA
  number: MMA4Z00-NS-FLT
  source: &copy A third party's table of NVIDIA's LinkX product pages.
osfp-flat-top-400g-sr4: {maker: NVIDIA, number: MMA4Z00-NS400, source: *copy}
qsfp112-400g-sr4: {maker: NVIDIA, number: MMA1Z00-NS400, source: *copy}
osfp-finned-2x400g-dr4: {maker: NVIDIA, number: MMS4X00-NM, source: *copy}
osfp-flat-top-2x400g-dr4: {maker: NVIDIA, number: MMS4X00-NM-FLT, source: *copy}
osfp-finned-2x800g-dr4: {maker: NVIDIA, number: 980-9IAH1-00XM00, source: *copy}
osfp-flat-top-800g-dr4: {maker: NVIDIA, number: 980-9IAT0-00XM00, source: *copy}
qsfp-dd-400g-dr4: {maker: NVIDIA, number: MMS1V00-WM, source: *copy}
qsfp28-100g-sr4: {maker: NVIDIA, number: MMA1B00-C100D, source: *copy}
sfp28-25g-sr: {maker: NVIDIA, number: MMA2P00-AS, source: *copy}
qsfp28-to-sfp28: {maker: NVIDIA, number: MAM1Q00A-QSA28, source: *copy}
sfp-1g-base-t:
  maker: NVIDIA
  number: 980-9I251-00IS00
  source: NVIDIA's DGX SuperPOD H100 reference architecture.
multimode-mpo12-apc:
  maker: NVIDIA
  numbers: {3m: MFP7E10-N003, 5m: MFP7E10-N005, 7m: MFP7E10-N007, 10m: MFP7E10-N010,
            15m: MFP7E10-N015, 20m: MFP7E10-N020, 30m: MFP7E10-N030, 50m: MFP7E10-N050}
  source: *copy
multimode-mpo12-apc-to-2x-mpo12-apc:
  maker: NVIDIA
  numbers: {3m: MFP7E20-N003, 5m: MFP7E20-N005, 10m: MFP7E20-N010, 20m: MFP7E20-N020,
            30m: MFP7E20-N030}
  source: &lists Several sites' parts lists. NVIDIA may sell other lengths too.
single-mode-mpo12-apc:
  maker: NVIDIA
  numbers: {3m: MFP7E30-N003, 15m: MFP7E30-N015, 30m: MFP7E30-N030, 50m: MFP7E30-N050}
  source: *lists
single-mode-mpo12-apc-to-2x-mpo12-apc:
  maker: NVIDIA
  numbers: {3m: MFP7E40-N003, 5m: MFP7E40-N005, 7m: MFP7E40-N007, 10m: MFP7E40-N010,
            15m: MFP7E40-N015, 20m: MFP7E40-N020, 30m: MFP7E40-N030, 50m: MFP7E40-N050}
  source: *copy
dac-800g-osfp-finned:
  maker: NVIDIA
  numbers: {1m: MCP4Y10-N001, 1.5m: MCP4Y10-N01A, 2m: MCP4Y10-N002}
  source: *copy
dac-800g-osfp-finned-to-2x-osfp-flat-top:
  maker: NVIDIA
  numbers: {1m: MCP7Y00-N001, 1.5m: MCP7Y00-N01A, 2m: MCP7Y00-N002}
  source: NVIDIA's product specification.
dac-100g-qsfp28:
  maker: NVIDIA
  numbers: {1m: MCP1600-C001E30N, 1.5m: MCP1600-C01AE30N, 2m: MCP1600-C002E30N, 3m: MCP1600-C003E26N}
  source: &tests The list of cables in NVIDIA's tests of SONiC.
dac-100g-qsfp28-ib:
  maker: NVIDIA
  numbers: {1m: MCP1600-E001E30, 1.5m: MCP1600-E01AE30, 2m: MCP1600-E002E30, 3m: MCP1600-E003E26}
  source: *tests
dac-200g-qsfp56:
  maker: NVIDIA
  numbers: {1m: MCP1650-V001E30, 1.5m: MCP1650-V01AE30, 2m: MCP1650-V002E26}
  source: *tests
dac-200g-qsfp56-ib:
  maker: NVIDIA
  numbers: {1m: MCP1650-H001E30, 1.5m: MCP1650-H01AE30, 2m: MCP1650-H002E26}
  source: *tests
dac-25g-sfp28:
  maker: NVIDIA
  numbers: {1m: MCP2M00-A001E30N, 1.5m: MCP2M00-A01AE30N, 2m: MCP2M00-A002E30N, 3m: MCP2M00-A003E26N}
  source: *tests
