version: 1
name: acme
clusters:
  a:
    pools:
      gpu: {server: dgx-h10, count: 8}
    fabrics:
      compute: {type: infinband, switch: qm970}
