---
- name: Prepare each machine
  hosts: all:!state_maintenance
  become: "{{ ansible_user != 'root' }}"
  gather_subset: ["!all", "!min", distribution, platform]
  roles:
    - role: preflight
      tags: [always]
    - role: base
      tags: [base]
    - role: rdma
      when: rackwright_node.rails | length > 0
      tags: [rdma]
    - role: rails
      when: rackwright_node.rails | selectattr('address') | list | length > 0
      tags: [rails]
    - role: nvidia_driver
      when: rackwright_node.gpus is not none and rackwright_node.gpus.vendor == 'nvidia'
      tags: [nvidia_driver]
    - role: nccl
      when: rackwright_node.nccl | length > 0
      tags: [nccl]
    - role: cache_disks
      when: rackwright_node.cache is not none
      tags: [cache_disks]
    - role: containerd
      when: rackwright_node.runtime is not none
      tags: [containerd]
    - role: kubeadm
      when: rackwright_node.kubernetes is not none
      tags: [kubeadm]
