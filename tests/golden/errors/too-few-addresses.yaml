version: 1
name: acme
addressing: {prefixes: [10.0.0.0/26]}
clusters:
  a:
    pools:
      gpu: {server: dgx-h100, count: 64}
    fabrics:
      compute: {type: roce, switch: sn5600, nos: cumulus}
