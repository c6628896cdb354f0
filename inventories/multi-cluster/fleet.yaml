version: 1
name: multi-cluster
description: Ten unlike clusters, on premises and in clouds, that share one central store.
recovery: {recipients: recovery.pub}

central:
  cluster: hub
  store:
    objects: {url: https://s3.example.com/central}  # a bucket of yours
    offsite: {url: https://s3.far.example.com/central-copy}
    metadata_memory: 128GB
    metadata_size: 6TB
    throughput: 80GB/s
    files: 5B
    iops: 2M
  queue: [h100-east, h200-west, b200-north]

x-control: &control {server: cpu-80, count: 3, role: control-plane}
x-cache: &cache {disks: /dev/disk/by-id/nvme-*3T8*}

defaults:
  central: {lines: [100G, 100G]}
  switches:
    ntp: [192.0.2.10, 192.0.2.11]
    dns: [192.0.2.53]
    syslog: [192.0.2.14]
    tacacs: {servers: [192.0.2.49, 192.0.2.50], key_env: TACACS_KEY}
    users:
      ops: {role: admin, password_hash_env: SWITCH_OPS_HASH}
    banner: |
      Authorised use only.
      Sessions are logged.
    management_acl: [192.0.2.0/24]
    by_fabric:
      management:
        snmp:
          contact: noc@example.com
          users:
            monitor: {auth_password_env: SNMP_AUTH, privacy_password_env: SNMP_PRIVACY}
  zero_touch:
    public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB replace-me
  tenants:
    language:
      groups: [llm-researchers]
      volumes:
        corpus: {storage: central, size: 500TB, files: 200M, shared_with: vision}
        checkpoints: {storage: central, size: 200TB}
        home: {storage: central, size: 10TB}
    vision:
      groups: [vision-researchers]
      volumes:
        images: {storage: central, size: 300TB, files: 1B}
        home: {storage: central, size: 10TB}
  workload:
    checkpoint: {size: 1TB, to: central}
    datasets:
      corpus: {storage: central, files: 100M, iops: 50k}

clusters:
  hub:
    description: Hosts the central store
    pools:
      control: *control
      ceph: {server: storage-nvme, count: 12, role: storage}
      gpu: {server: h100-4x, count: 8, cache: *cache, gpu_shares: 4}
    fabrics:
      compute: {type: roce, switch: sn4700}
      storage: {type: roce, switch: sn4700}
    central: {lines: [400G, 400G]}
    storage:
      ceph: {type: ceph, pool: ceph, disks: /dev/disk/by-id/nvme-KIOXIA_*, replicas: 3}
    platform: {storage_class: ceph-block}  # for the store's database too
    tenants:
      vision:
        dev:
          notebook: {image: nvcr.io/nvidia/pytorch:25.06-py3, user: vision, members: vision-researchers}

  h100-east:
    pools:
      control: *control
      gpu: {server: dgx-h100, count: 127, grow_to: 255, cache: *cache}
    fabrics:
      compute: {type: infiniband, switch: qm9700, ufm: true}
    storage:
      scratch: {type: local-nvme, pool: gpu, quotas: false}
    tenants:
      language:
        quota: {guaranteed: {h100-sxm: 768}}
    platform:
      images: {preheat: nvcr.io/nvidia/pytorch:25.06-py3}

  h200-west:
    pools:
      control: *control
      gpu: {server: dgx-h200, count: 64, cache: *cache}
      restricted: {server: dgx-h200, count: 16, isolate: true, cache: *cache}
    fabrics:
      compute: {type: roce, switch: sn5600, nos: cumulus}

  b200-north:
    pools:
      control: *control
      gpu: {server: dgx-b200, count: 32, per_rack: 3, cache: *cache}
    fabrics:
      compute: {type: infiniband, switch: q3400, sharp: true}
    facility: {power_chain: hvdc, pue: 1.12}

  a100-legacy:
    pools:
      control: *control
      gpu: {server: dgx-a100, count: 40, cache: *cache}
    fabrics:
      compute: {type: infiniband, switch: qm8700}
    facility: {pue: 1.45}
    central: {lines: 100G}

  h800-south:
    pools:
      control: *control
      h800: {server: h800-8x, count: 48, cache: *cache}
      a800: {server: a800-8x, count: 24, cache: *cache}
    fabrics:
      compute: {type: roce, switch: 7060dx5-64s, nos: eos}

  ascend-one:
    pools:
      control: *control
      npu: {server: ascend-910b-8x, count: 64}
    fabrics:
      compute: {type: roce, switch: sn4700, nos: sonic, layout: tor, host_links: subnet}

  inference:
    pools:
      control: *control
      gpu: {server: t4-4x, count: 40, per_rack: 10}
    tenants:
      language:
        inference:
          chat: {image: vllm/vllm-openai:v0.10.0, model: Qwen/Qwen2.5-3B-Instruct, max_replicas: 40}

  cloud-h100:
    description: Rented, managed Kubernetes
    adopt: {kubeconfig: ~/.kube/cloud-h100, distribution: eks}
    platform: &enforced {components: {network-policy: site}}  # its CNI enforces policies
    pools:
      gpu:
        server: dgx-h100
        count: 32
        rdma: {type: efa, resources: {vpc.amazonaws.com/efa: 32}}
    health: {}

  cloud-a100:
    description: Rented, OpenShift
    adopt: {kubeconfig: ~/.kube/config, context: cloud-a100, distribution: openshift}
    platform: *enforced
    pools:
      gpu: {server: dgx-a100, count: 16, rdma: {type: infiniband}}
