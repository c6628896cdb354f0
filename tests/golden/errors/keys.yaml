version: 1
name: acme
clusters:
  a:
    pools:
      gpu:
        server: dgx-h100
        cuont: 8
        server: dgx-a100
    tenant: {vision: {}}
  Train_B: {pools: {}}
