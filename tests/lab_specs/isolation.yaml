# Laid over the lab of health.yaml, less its fencing: two guarded tenants, a store and shared GPUs.
catalog:
  servers:
    lab-gpu: {memory: 2GB, system_disk: 2GB}  # so that a pod soon reaches its share
clusters:
  lab:
    pools:
      gpu: {count: 2}
      dev: {server: lab-gpu, count: 1, gpu_shares: 2, fabrics: [], cache: {disks: /dev/disk/by-id/nvme-LAB_*}}
    tenants:
      research:
        quota: {guaranteed: {h100-sxm: 2}}
        volumes:
          home: {storage: central, size: 64MiB}
          desks: {storage: central, size: 64MiB, users: {ann: {}, bob: {}}, common: models}
        accounts: ann
      speech:
        quota: {guaranteed: {h100-sxm: 2}}
        volumes:
          own: {storage: central, size: 1GB}
        accounts: sam
    software:
      users:
        ann: {keys: ssh-ed25519 AAAA, uid: 20001}
        sam: {keys: ssh-ed25519 AAAA, uid: 20002}
      kubernetes:
        kubelet: {podPidsLimit: 200}  # the machines share the host's process ids
    platform:
      components: {tenant-guard: "on"}
      device_plugin: {image: lab.invalid/nvidia-device-plugin:0.20.2}
      images:
        tools: {crane: lab.invalid/crane:0.21, ttyd: lab.invalid/ttyd:1.7}
