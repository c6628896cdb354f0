---
- name: Install containerd
  pinned_packages:
    names: "{{ ansible_facts | rackwright_packages('containerd', containerd_nvidia and 'toolkit') }}"

- name: Hold containerd
  system_updates:
    hold: "{{ ansible_facts | rackwright_held('runtime') }}"

- name: Configure NVIDIA's runtime
  ansible.builtin.include_tasks: gpu_access.yml
  when: containerd_nvidia_settings | length > 0

- name: Give pods processes for each GPU
  ansible.builtin.include_tasks: process_limits.yml
  when: containerd_gpu_resource | length > 0

- name: Resolve the name of the cluster's registry and caches
  image_sources:
    routes: "{{ containerd_pull_routes }}"
    trust: "{{ containerd_trust }}"
  register: containerd_sources

- name: Configure containerd
  managed_files:
    owner: containerd
    files: "{{ lookup('ansible.builtin.template', 'files.json.j2') | from_json }}"

# containerd does not notice a CNI file that is renamed into place, so it is restarted for that too.
- name: See what containerd needs
  current_service:
    name: containerd
    files: &containerd_files
      - /etc/containerd/config.toml
      - /etc/cni/net.d/10-routed*.conflist
      - /etc/systemd/system/containerd.service.d/*.conf
  check_mode: true
  changed_when: false
  register: containerd_plan
  when: containerd_nvidia

# A reload of systemd can cut running containers off from their GPUs. A member whose pods have the
# right limits already can do without one.
- name: Read the limits that a member's pods get
  ansible.builtin.command:
    cmd: "{{ rackwright_node | rackwright_probe('containerd') }}"
    removes: /etc/kubernetes/kubelet.conf
  register: containerd_probe
  changed_when: false
  check_mode: false
  when: "'daemon-reload' in containerd_plan.steps | default([])"

- name: Note whether systemd has to be reloaded
  ansible.builtin.set_fact:
    containerd_reloads: >-
      {{ not containerd_probe.start | default(none)
         or 'pod-limits' in rackwright_node | rackwright_faults('containerd', containerd_probe.stdout) | map(attribute='check') }}

- name: Drain the node
  ansible.builtin.include_role:
    name: drain
  vars:
    drain_reason: A change to containerd's limits
  when: containerd_reloads and 'daemon-reload' in containerd_plan.steps | default([])

- name: Run containerd
  current_service:
    name: containerd
    files: *containerd_files
    reload: "{{ containerd_reloads }}"
