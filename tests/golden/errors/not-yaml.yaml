version: 1
name: acme
clusters:
  a:
    pools: {gpu: {server: dgx-h100, count: 8}
