---
argument_specs:
  main:
    short_description: Cordons and drains the node, if it is a member of a cluster
    options:
      drain_reason:
        type: str
        description: What the node is drained for.
      drain_allow_eviction:
        type: bool
        description: Evict workloads. Without this, a node that runs any is refused.
      drain_allow_reboot:
        type: bool
        description: Let a role reboot a node that is in use. It allows eviction too.
      drain_timeout:
        type: int
        description: Seconds to wait for pods to end, and later for the node to be Ready.
      drain_tasks:
        type: str
        description: The folder with the scheduler's drain.yml and resume.yml. Empty on bare metal.
