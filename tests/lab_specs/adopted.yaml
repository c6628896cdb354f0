# Adopts the lab's cluster. The lab's server, the RDMA devices' names and Kueue's version are added.
version: 1
name: customer
recovery: {recipients: recovery.pub}
clusters:
  cloud:
    adopt: {kubeconfig: kubeconfig, probe_image: lab.invalid/python:3}
    pools:
      system: {server: cpu-80, count: 1, role: control-plane, selector: {site.example.com/pool: control}}
      gpu:
        server: lab-gpu
        count: 3
        selector: {site.example.com/pool: gpu}
        rdma: {type: roce, resources: {rdma/site_roce: 1}, env: {NCCL_IB_TC: "106"}}
    tenants:
      # The lab cannot lift its limit on locked memory, so the tenant needs IPC_LOCK.
      research: {groups: [researchers], privileged: true}
    health:
      silent_after: 1s
      screen: {image: lab.invalid/simulated-nccl-tests:1, timeout: 1m, floor: 2GB/s}
    platform:
      pool: system
      charts: http://192.0.2.1:8080/charts
      # gpu-operator is left on. The lab has no chart for it, so `up` has to find the site's plugin.
      components:
        gateway: "off"
        loki: "off"
        monitoring: "off"
        network-policy: "off"
        jobset: {values: {controller: {replicas: 1}}}
        kueue: {values: {controllerManager: {replicas: 1}}}
      images:
        tools: {busybox: lab.invalid/busybox:1.35, python: lab.invalid/python:3}
