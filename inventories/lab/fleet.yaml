# The cluster that `make demo` cold-starts. It is an ordinary spec: only its hardware, its package
# and image sources and a few Kubernetes settings belong to the lab. See docs/lab.md.
version: 1
name: lab
recovery: {recipients: .rackwright/lab/recovery.pub}
addressing:
  prefixes: [198.18.0.0/15]

catalog:
  servers:
    lab-gpu:
      like: dgx-h100
      gpus: 2
      compute: {count: 2, speed: 10G}  # what a veth reports
      disks: {count: 1, size: 1GiB}
  switches:
    lab-switch: {type: ethernet, ports: 8, speed: 10G, nos: frr, units: 1, power: 300W, weight: 8kg}

clusters:
  lab:
    pools:
      control: {server: cpu-80, count: 1, role: control-plane}
      gpu:
        server: lab-gpu
        count: 2
        grow_to: 4
        per_rack: 2
        cache: {disks: /dev/disk/by-id/nvme-LAB_*}
    fabrics:
      compute: {type: roce, switch: lab-switch, tiers: 2}
      management:
        existing: {prefix: 192.0.2.0/24, gateway: 192.0.2.1}
      oob:
        existing: {prefix: 198.51.100.0/24, gateway: 198.51.100.1}
    access:
      ssh_key: .rackwright/lab/id_ed25519
      known_hosts: .rackwright/lab/known_hosts
      switch_user: root
    tenants:
      research:
        groups: [researchers]
        quota: {gpus: 4}
        privileged: true  # its jobs use the host's rails
    storage:
      scratch: {type: local-nvme, pool: gpu, size: 500MB, quotas: false}
    platform:
      default: off  # tests/lab_specs/platform.yaml switches on what can run here
      device_plugin: {image: lab.invalid/simulated-device-plugin:1}
      images: {tools: {busybox: lab.invalid/busybox:1}}
    software:
      os: debian-12
      time_servers: 192.0.2.1
      audit: false   # these two would be the host's kernel's
      tuning: false
      repositories:
        debian: {url: http://192.0.2.1:8080/debian, trusted: true}
        kubernetes: {url: http://192.0.2.1:8080/kubernetes, trusted: true}
        simulated: {url: http://192.0.2.1:8080/simulated, trusted: true}
      image_mirrors:
        lab.invalid: http://192.0.2.1:8080
      containerd: {restrict_oom_score: true, apparmor: false}
      kubernetes:
        image_repository: lab.invalid/kubernetes
        # The lab's etcd and CoreDNS are older than kubeadm expects.
        cluster:
          etcd: {local: {imageTag: 3.4.23-0}}
          dns: {imageTag: v1.8.4}
          controllerManager: {extraArgs: &alone [{name: leader-elect, value: "false"}]}
          scheduler: {extraArgs: *alone}
        patches:
          kube-apiserver: {spec: {terminationGracePeriodSeconds: 2}}  # it would wait out its watches
          etcd:
            spec:
              containers:
                - name: etcd
                  livenessProbe: &health {httpGet: {path: /health}}
                  readinessProbe: *health
                  startupProbe: *health
        corefile: |
          .:53 {
              errors
              health
              ready
              kubernetes cluster.local in-addr.arpa ip6.arpa
          }
        # The machines share the host's kernel and disk, and must leave its settings alone.
        kubelet:
          failCgroupV1: false
          protectKernelDefaults: true
          oomScoreAdj: 0
          imageGCHighThresholdPercent: 100
          evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
        proxy:
          oomScoreAdj: 0
          conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
