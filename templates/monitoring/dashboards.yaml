# By dashboard, each panel's title: [unit, legend, query]. One with no legend is a table of totals.
# Per-device panels show the worst ten, since a cluster can have tens of thousands.
gpus:
  title: GPUs
  panels:
    Mean utilisation: [percent, "{{modelName}}", avg by (modelName) (DCGM_FI_DEV_GPU_UTIL)]
    Tensor cores busy: [percentunit, "{{modelName}}", avg by (modelName) (DCGM_FI_PROF_PIPE_TENSOR_ACTIVE)]
    Power: [watt, "{{modelName}}", sum by (modelName) (DCGM_FI_DEV_POWER_USAGE)]
    Memory in use: [mbytes, "{{modelName}}", sum by (modelName) (DCGM_FI_DEV_FB_USED)]
    Hottest: [celsius, "{{node}} {{gpu}}", "topk(10, rackwright:gpu_temperature:celsius)"]
    Slowest clocks under load:
      [rotmhz, "{{node}} {{gpu}}", "bottomk(10, DCGM_FI_DEV_SM_CLOCK and DCGM_FI_DEV_GPU_UTIL > 90)"]
    Corrected memory errors an hour:
      [short, "{{node}} {{gpu}}", "topk(10, increase(rackwright:gpu_corrected_errors:total[1h]) > 0)"]
    Latest Xid: [none, "{{node}} {{gpu}}", "rackwright:gpu_xid > 0"]
fabric:
  title: Fabric
  panels:
    Sent, by device: [bps, "{{device}}", "8 * sum by (device) (rate(node_infiniband_port_data_transmitted_bytes_total[5m]))"]
    Ports that are not active: [short, "{{device}}", count by (device) (node_infiniband_state_id != 4)]
    Retransmits: [percentunit, "{{node}} {{device}}", "topk(10, rackwright:rdma_retransmits:ratio)"]
    Link errors an hour: [short, "{{node}} {{device}}", "topk(10, rackwright:link_errors:increase1h > 0)"]
    Out of order: [pps, "{{node}} {{device}}", "topk(10, rate(node_infiniband_out_of_sequence_packets_received_total[5m]))"]
    Waiting to send: [short, "{{node}} {{device}}", "topk(10, rate(node_infiniband_port_transmit_wait_total[5m]))"]
storage:
  title: Storage
  panels:
    Fullest volumes: [percentunit, &claim "{{namespace}}/{{persistentvolumeclaim}}", "topk(10, rackwright:volume_bytes:ratio)"]
    Most files, of the limit: [percentunit, *claim, "topk(10, rackwright:volume_files:ratio)"]
    Checkpoint time: [s, &job "{{namespace}}/{{workload}}", "rackwright:job_checkpoint:seconds"]
    Fullest local disks:
      - percentunit
      - "{{node}} {{device}}"  # one disk may be mounted in many places
      - topk(10, max by (node, device) (1 - node_filesystem_avail_bytes{fstype=~"xfs|ext4"} / node_filesystem_size_bytes))
queues:
  title: Queues and jobs
  panels:
    # Every replica of Kueue reports the gauges, and only the leader's count.
    Waiting: [short, &queue "{{cluster_queue}}", 'sum by (cluster_queue) (kueue_pending_workloads{replica_role!="follower"})']
    Running: [short, *queue, 'sum by (cluster_queue) (kueue_admitted_active_workloads{replica_role!="follower"})']
    GPUs held:
      - short
      - &flavor "{{cluster_queue}} {{flavor}}"
      - >-
        max by (cluster_queue, flavor)
        (kueue_cluster_queue_resource_usage{resource=~"GPU_RESOURCES", replica_role!="follower"}) > 0
    GPUs guaranteed:
      - short
      - *flavor
      - >-
        max by (cluster_queue, flavor)
        (kueue_cluster_queue_nominal_quota{resource=~"GPU_RESOURCES", replica_role!="follower"}) > 0
    # Kueue's counters appear with their first event, which `increase` misses. So a new one counts whole.
    Wait of nine in ten:
      - s
      - *queue
      - >-
        histogram_quantile(0.9, sum by (cluster_queue, le) (
        max_over_time(kueue_admission_wait_time_seconds_bucket[1h])
        unless last_over_time(kueue_admission_wait_time_seconds_bucket[1d] offset 1h)
        or increase(kueue_admission_wait_time_seconds_bucket[1h])))
    Evictions an hour:
      - short
      - "{{cluster_queue}} {{reason}}"
      - >-
        sum by (cluster_queue, reason) (
        max_over_time(kueue_evicted_workloads_total[1h])
        unless last_over_time(kueue_evicted_workloads_total[1d] offset 1h)
        or increase(kueue_evicted_workloads_total[1h]))
    Steps a second: [short, *job, "rackwright:job_steps:rate10m"]
    Power of a job's GPU: [watt, *job, "rackwright:job_power:watts"]
tenants:
  title: GPU-hours
  panels:
    GPU-hours in this period: [short, null, "sum_over_time(rackwright:tenant_gpus[$__range:1m]) / 60"]
    GPUs in use: [short, "{{namespace}}", "rackwright:tenant_gpus"]
    Mean utilisation:
      [percent, "{{exported_namespace}}", 'avg by (exported_namespace) (DCGM_FI_DEV_GPU_UTIL{exported_namespace!=""})']
