---
- name: Install containerd
  pinned_packages:
    names: "{{ ['containerd', 'runc'] + (['nvidia-container-toolkit'] if containerd_nvidia else []) }}"

- name: Make containerd's folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: >-
    {{ ['/etc/systemd/system/containerd.service.d', '/etc/cni/net.d']
       + containerd_mirrors | map('regex_replace', '^', '/etc/containerd/certs.d/') | list }}

- name: Point registries at their mirrors
  ansible.builtin.template:
    src: hosts.toml.j2
    dest: /etc/containerd/certs.d/{{ item.key }}/hosts.toml
    mode: "0644"
  loop: "{{ containerd_mirrors | dict2items }}"
  loop_control:
    label: "{{ item.key }}"

- name: Let containers lock memory
  ansible.builtin.copy:
    src: memlock.conf
    dest: /etc/systemd/system/containerd.service.d/memlock.conf
    mode: "0644"

# containerd does not notice a file that is renamed into place, so it is restarted for this one too.
- name: Give pods the node's routed range
  ansible.builtin.template:
    src: routed.conflist.j2
    dest: /etc/cni/net.d/10-routed.conflist
    mode: "0644"

- name: Configure containerd
  ansible.builtin.template:
    src: config.toml.j2
    dest: /etc/containerd/config.toml
    mode: "0644"

- name: Run containerd
  current_service:
    name: containerd
    files:
      - /etc/containerd/config.toml
      - /etc/cni/net.d/10-routed.conflist
      - /etc/systemd/system/containerd.service.d/*.conf
