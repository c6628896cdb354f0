version: 1
name: acme
clusters:
  a:
    pools:
      gpu: {server: dgx-h100, count: 4}
    storage:
      files: {type: nfs, erasure: 2+1}
      array: {type: nvme-of}
      other: {type: gluster}
