version: 1
name: acme
clusters:
  a:
    pools:
      gpu: {server: dgx-h100, count: many}
    racks:
      r1: {power: 45}
    health: {limit: lots}
