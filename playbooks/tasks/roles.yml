---
# Included, and not listed under `roles`, so that a role with no work costs one task.
- name: Check the machine first
  ansible.builtin.include_role: {name: preflight, apply: {tags: [always]}}
  when: rackwright_pending is not defined and bringup_roles | length > 0
  tags: [always]

- name: Run base
  ansible.builtin.include_role: {name: base, apply: {tags: [base]}}
  when: "'base' in bringup_roles"
  tags: [base]

- name: Run management
  ansible.builtin.include_role: {name: management, apply: {tags: [management]}}
  when: "'management' in bringup_roles"
  tags: [management]

- name: Run rdma
  ansible.builtin.include_role: {name: rdma, apply: {tags: [rdma]}}
  when: "'rdma' in bringup_roles"
  tags: [rdma]

- name: Run rails
  ansible.builtin.include_role: {name: rails, apply: {tags: [rails]}}
  when: "'rails' in bringup_roles"
  tags: [rails]

# A task's tags cannot depend on the host, so the condition does the work of the role's own tag.
- name: Run the role of the accelerators' driver
  ansible.builtin.include_role:
    name: "{{ bringup_driver | rackwright_role_location }}"
    apply: {tags: [always]}
  vars:
    bringup_driver: "{{ bringup_roles | rackwright_driver_role }}"
  when:
    - bringup_driver != ''
    - ansible_run_tags | intersect(['all', 'tagged', bringup_driver]) | length > 0
    - bringup_driver not in ansible_skip_tags
  tags: [always]

- name: Run nccl
  ansible.builtin.include_role: {name: nccl, apply: {tags: [nccl]}}
  when: "'nccl' in bringup_roles"
  tags: [nccl]

- name: Run cache_disks
  ansible.builtin.include_role: {name: cache_disks, apply: {tags: [cache_disks]}}
  when: "'cache_disks' in bringup_roles"
  tags: [cache_disks]

- name: Run cache_group
  ansible.builtin.include_role: {name: cache_group, apply: {tags: [cache_group]}}
  when: "'cache_group' in bringup_roles"
  tags: [cache_group]

- name: Run storage_clients
  ansible.builtin.include_role: {name: storage_clients, apply: {tags: [storage_clients]}}
  when: "'storage_clients' in bringup_roles"
  tags: [storage_clients]

- name: Run containerd
  ansible.builtin.include_role: {name: containerd, apply: {tags: [containerd]}}
  when: "'containerd' in bringup_roles"
  tags: [containerd]

- name: Run kubeadm
  ansible.builtin.include_role: {name: kubeadm, apply: {tags: [kubeadm]}}
  when: "'kubeadm' in bringup_roles"
  tags: [kubeadm]

- name: Run health_agent
  ansible.builtin.include_role: {name: health_agent, apply: {tags: [health_agent]}}
  when: "'health_agent' in bringup_roles"
  tags: [health_agent]

- name: Run cleanup
  ansible.builtin.include_role: {name: cleanup, apply: {tags: [cleanup]}}
  when: "'cleanup' in bringup_roles"
  tags: [cleanup]

# A cordon that an earlier run left is lifted only by a run that leaves no role out.
- name: Put the node back in service
  ansible.builtin.include_role:
    name: drain
    tasks_from: release
    apply: {tags: [always]}
  when: drain_held | default(false) or ('drain' in bringup_roles and 'all' in ansible_run_tags)
  tags: [always]
