# Laid over the default lab's spec: the platform, as far as its programs can be had here.
# A second cluster, of one control node and the same settings, hosts what the fleet shares.
central: {cluster: hub, queue: [lab]}
clusters:
  lab:
    pools:
      dev: {server: lab-gpu, count: 1, gpu_shares: 2, fabrics: [], cache: {disks: /dev/disk/by-id/nvme-LAB_*}}
    storage:
      home: {type: local-nvme, pool: dev, size: 500MB, quotas: false}
    tenants:
      research:
        groups: [researchers]
        quota: {guaranteed: {h100-sxm: 2}}
        privileged: false
      speech:
        groups: [linguists]
        quota: {guaranteed: {h100-sxm: 2}}
        inference:
          echo: {image: lab.invalid/simulated-vllm:1, model: /models/echo, gpus: 0, cpus: 0.01, pool: dev}
    software:
      kubernetes:
        # With it on, MultiKueue's watches need a newer etcd than the lab's.
        cluster: {apiServer: {extraArgs: [{name: feature-gates, value: WatchList=false}]}}
    platform:
      charts: http://192.0.2.1:8080/charts
      components:
        jobset: "on"
        kueue: "on"
        tenant-guard: "on"
        network-policy: site  # the host's kernel may not have what the enforcer needs
        gateway: "on"
        image-cache: "on"
        registry: "on"
        preheat: "on"
      images:
        origins: [lab.invalid]
        preheat: [lab.invalid/research:1]
        tools:
          busybox: lab.invalid/busybox:1.35
          crane: lab.invalid/crane:0.21
          nginx: lab.invalid/nginx:1.22
          registry: lab.invalid/registry:2.8
          ttyd: lab.invalid/ttyd:1.7
  hub:
    tenants:
      research: {groups: [researchers]}
    platform:
      charts: http://192.0.2.1:8080/charts
      default: "off"
      components: {jobset: "on", kueue: "on", image-gateway: "on"}
      images:
        origins: [lab.invalid]
        tools: {busybox: lab.invalid/busybox:1.35, registry: lab.invalid/registry:2.8}
