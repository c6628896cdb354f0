version: 1
name: acme
clusters:
  a:
    racks:
      r1: {power: 20kW}
    pools:
      gpu: {server: dgx-h100, count: 8}
