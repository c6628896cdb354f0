version: 1
name: acme
clusters:
  a:
    pools:
      gpu:
        server: dgx-h100
        nodes:
          - {name: n1, address: 10.0.0.300}
          - {name: n1, state: broken}
