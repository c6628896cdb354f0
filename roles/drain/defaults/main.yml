---
drain_reason: Maintenance
drain_allow_eviction: false
drain_allow_reboot: false
drain_timeout: 600
drain_tasks: "{{ rackwright_drain_tasks | default('kubernetes') }}"
